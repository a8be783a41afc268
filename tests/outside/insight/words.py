"""What the tests of this folder share."""

import contextlib
import json
import os
import pty
import subprocess
from collections.abc import Iterator

import yaml

from harness import TOKENS, Cluster, Listwatch, program
from harness.api import Json
from harness.wait import PATIENCE
from harness.wire import Http2

RBAC = "/apis/rbac.authorization.k8s.io/v1"


def is_on_etcd(server: Listwatch) -> bool:
    return "--etcd" in server.flags


def configmaps(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps"


def create(cluster: Cluster, namespace: str, name: str, **data: str) -> Json:
    return cluster.api.create(configmaps(namespace), {"metadata": {"name": name}, "data": data})


def change(cluster: Cluster, namespace: str, name: str, **data: str | None) -> Json:
    return cluster.api.patch(f"{configmaps(namespace)}/{name}", {"data": data})


def revision(item: Json) -> int:
    return int(item["metadata"]["resourceVersion"])


def parsed(lines: list[str]) -> list[Json]:
    return [json.loads(line) for line in lines]


def as_user(cluster: Cluster, user: str) -> list[object]:
    """The flags that make a command act as that user."""
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": TOKENS[user]}
    path = cluster.folder / f"kubeconfig-{user}"
    path.write_text(yaml.safe_dump(config))
    return ["--kubeconfig", path]


@contextlib.contextmanager
def granted(cluster: Cluster, user: str, rule: Json, namespace: str = "") -> Iterator[None]:
    """Gives a user one rule for a while, in a namespace or across the cluster."""
    kind = "Role" if namespace else "ClusterRole"
    roles = f"{RBAC}/namespaces/{namespace}/role" if namespace else f"{RBAC}/clusterrole"
    metadata = {"name": "granted"}
    cluster.api.create(f"{roles}s", {"metadata": metadata, "rules": [rule]})
    binding = {
        "metadata": metadata,
        "roleRef": {"kind": kind, **metadata},
        "subjects": [{"kind": "User", "name": user}],
    }
    cluster.api.create(f"{roles}bindings", binding)
    try:
        yield
    finally:
        cluster.api.delete(f"{roles}bindings/granted")
        cluster.api.delete(f"{roles}s/granted")


def on_terminal(cluster: Cluster, *arguments: str, **env: str) -> str:
    """What a command with a short output prints there."""
    reader, writer = pty.openpty()
    usual = {"KUBECONFIG": str(cluster.kubeconfig), "TERM": "xterm", "NO_COLOR": ""}
    with open(reader, "rb", buffering=0) as output, open(writer, "wb") as end:
        command = [str(program()), *arguments]
        subprocess.run(
            command, stdout=end, env=os.environ | usual | env, check=True, timeout=PATIENCE
        )
        end.close()
        text = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while piece := output.read(65536):
                text += piece
    return text.decode()


@contextlib.contextmanager
def stalled(server: Listwatch, path: str, agent: str = "sleeper") -> Iterator[Http2]:
    """A stream whose client takes 64 KiB and no more, until `release`."""
    tls = server.as_user(None).tls
    with contextlib.closing(Http2(server.port, tls)) as wire:
        headers = {"authorization": f"Bearer {TOKENS['root']}", "user-agent": agent}
        wire.begin("GET", path, headers).is_stalled = True
        assert wire.head()[0] == 200
        yield wire


def release(wire: Http2) -> None:
    wire.frames.increment_flow_control_window(1 << 30, wire.id)
    wire.flush()
