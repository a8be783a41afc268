"""The two servers behind one interface, so that both are started, loaded and judged alike."""

import abc
import contextlib
import http.client
import json
import re
import socket
import ssl
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from harness import (
    ROOT,
    TOKENS,
    Api,
    Cluster,
    Etcd,
    Process,
    Reference,
    free_port,
    go_program,
    peer,
    program,
    wait_until,
)

from .meter import MEBIBYTE, PATIENCE, poll, resident_mebibytes
from .results import OURS, THEIRS

USER = "alice"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def total(metrics: str, name: str) -> float:
    found = re.search(rf"^{name} (\S+)$", metrics, re.MULTILINE)
    assert found, f"no metric {name}"
    return float(found[1])


class Server(Cluster, abc.ABC):
    """`processes` has the API server first. `etcd`, if it is used, syncs its writes."""

    side: str
    uses_etcd: bool
    process: Process

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.processes: list[Process] = []
        self.user_kubeconfig = folder / "user.kubeconfig"
        if self.uses_etcd:
            self.etcd = Etcd(folder / "etcd")
            self.etcd.flags.remove("--unsafe-no-fsync")

    @abc.abstractmethod
    def command(self) -> list[object]: ...

    def launch(self) -> float:
        """Starts its processes, and returns the Unix time just before the first."""
        began = time.time()
        if self.uses_etcd:
            self.etcd.start(wait=False)
            self.processes = [self.etcd.process]
            poll(lambda: self._is_alive() and "ready to serve" in self.etcd.process.stderr, "etcd")
        self.process = Process(*self.command())
        self.processes.insert(0, self.process)
        poll(self._is_listening, "the server to listen")
        return began

    def start(self) -> None:
        """Sets `start_seconds`: until /readyz passes and the default namespace can be read."""
        # listwatch has yet to make the authority that would vouch for it.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
        headers = {"Authorization": f"Bearer {TOKENS['root']}"}
        probe = Api(f"https://127.0.0.1:{self.port}", tls, headers)
        paths = ("/readyz", "/api/v1/namespaces/default")

        began = self.launch()
        poll(lambda: all(probe.request("GET", path).status == 200 for path in paths), "readiness")
        self.start_seconds = time.time() - began
        wait_until(self.kubeconfig.exists)
        self._read_kubeconfig()
        self._admit_user()

    def stop(self) -> None:
        """Closes the store cleanly. An API server on etcd holds nothing worth waiting for."""
        if self.uses_etcd:
            self.process.kill()
        self.processes[-1].stop()
        self.processes = []

    def load(self, scenario: str, encoding: str = "JSON", **sizes: object) -> Any:
        """Runs bench/load, which fails if an answer or an event is wrong."""
        return self.run(
            go_program("bench/load"),
            f"-kubeconfig={self.user_kubeconfig}",
            f"-pids={','.join(str(process.pid) for process in self.processes)}",
            f"-protobuf={encoding == 'protobuf'}",
            f"-timeout={PATIENCE}s",
            scenario,
            *(f"-{name}={size}" for name, size in sizes.items()),
            timeout=2 * PATIENCE,
        ).json()

    def mebibytes(self) -> float:
        """Without the store's file, of which etcd keeps pages mapped and listwatch does not."""
        return sum(resident_mebibytes(process.pid, self.folder) for process in self.processes)

    def store_mebibytes(self) -> float:
        """The most that the store's file can take in the page cache."""
        folder = self.folder / ("etcd/member/snap" if self.uses_etcd else "data")
        return sum(file.stat().st_blocks * 512 for file in folder.rglob("*")) / MEBIBYTE

    def syncs(self) -> tuple[float, float]:
        """The seconds that the store has spent making writes durable, and how many times."""
        if not self.uses_etcd:
            page = self.api.request("GET", "/metrics").text
            name = "listwatch_store_commit"
            return total(page, f"{name}_seconds_total"), total(page, f"{name}s_total")
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.etcd.port)) as etcd:
            etcd.request("GET", "/metrics")
            page = etcd.getresponse().read().decode()
        name = "etcd_disk_wal_fsync_duration_seconds"
        return total(page, f"{name}_sum"), total(page, f"{name}_count")

    def _is_alive(self) -> bool:
        for process in self.processes:
            assert process.returncode is None, f"unexpected end of {process}"
        return True

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return self._is_alive() and probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _admit_user(self) -> None:
        """Gives the load a user who has only what a role grants."""
        user = self.as_user(USER)
        assert user.request("GET", "/api/v1/pods").status == 403, "RBAC is not in force"
        named = {"metadata": {"name": "load"}}
        verbs = ["create", "list", "watch", "patch"]
        rule = {"apiGroups": [""], "resources": ["namespaces", "nodes", "pods"], "verbs": verbs}
        self.api.create(f"{RBAC}/clusterroles", named | {"rules": [rule]})
        role, subject = {"kind": "ClusterRole", "name": "load"}, {"kind": "User", "name": USER}
        binding = named | {"roleRef": role, "subjects": [subject]}
        self.api.create(f"{RBAC}/clusterrolebindings", binding)
        wait_until(lambda: user.request("GET", "/api/v1/pods").status == 200, "the role")

        config = yaml.safe_load(self.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": TOKENS[USER]}
        self.user_kubeconfig.write_text(json.dumps(config))


class Ours(Server):
    side = OURS
    uses_etcd = False

    def command(self) -> list[object]:
        return [
            program(),
            "serve",
            f"--data-dir={self.folder / 'data'}",
            f"--listen=127.0.0.1:{self.port}",
            f"--write-kubeconfig={self.kubeconfig}",
            f"--token-file={self.token_file}",
            *([f"--etcd={self.etcd.url}"] if self.uses_etcd else []),
        ]


class OursOnEtcd(Ours):
    uses_etcd = True


class Theirs(Server, Reference):
    side = THEIRS
    uses_etcd = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # It would queue and refuse a user's load, and listwatch pays for nothing like it.
        self.flags = ["--enable-priority-and-fairness=false"]
        self.program = peer("kube-apiserver")
        self._make_keys()
        self._write_kubeconfig(self.port)

    def command(self) -> list[object]:
        return [self.program, *self._arguments(self.port)]


@contextlib.contextmanager
def running(kind: type[Server]) -> Iterator[Server]:
    """A new server with an empty store. It is under build/, since /tmp may not be on a disk."""
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "build") as folder:
        server = kind(Path(folder).resolve())
        try:
            server.start()
            yield server
        finally:
            for process in server.processes:
                process.kill()
