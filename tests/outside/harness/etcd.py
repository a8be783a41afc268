"""Real etcd, alone or as a cluster."""

import base64
import contextlib
import http.client
import json
import os
import shutil
import signal
import ssl
from pathlib import Path

from .api import Json
from .peers import peer
from .process import Process, free_port
from .wait import PATIENCE, wait_until


def _base64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


class Etcd:
    """One member on loopback, which keeps its ports over restarts. `with` starts and kills it.

    `flags` go to etcd. With `tls`, a client's context, it serves HTTPS, for which it needs flags.
    """

    def __init__(
        self, folder: Path, *flags: object, name: str = "etcd", tls: ssl.SSLContext | None = None
    ) -> None:
        self.folder = folder
        self.flags = list(flags)
        self.program = peer(name)
        self.tls = tls
        self.port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.peer_url = "http://127.0.0.1:0"
        if name == "etcd":  # older versions lack these
            self.flags += ["--watch-progress-notify-interval=5s", "--unsafe-no-fsync"]

    def __enter__(self) -> "Etcd":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self, wait: bool = True) -> None:
        """Without a quorum it never becomes ready: start the others first, with wait=False."""
        self.process = Process(
            self.program,
            f"--data-dir={self.folder}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self.peer_url}",
            *self.flags,
        )
        try:
            if wait:
                self.wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def wait_until_ready(self) -> None:
        self.process.wait_for("ready to serve client requests")

    def kill(self) -> None:
        """kill -9, paused or not."""
        self.process.kill()

    def stop(self) -> None:
        """SIGTERM."""
        self.process.stop()

    def restart(self) -> None:
        self.kill()
        self.start()

    def pause(self) -> None:
        os.kill(self.process.pid, signal.SIGSTOP)

    def resume(self) -> None:
        os.kill(self.process.pid, signal.SIGCONT)

    def wipe(self) -> None:
        """Kills it, and starts it again with no data."""
        self.kill()
        shutil.rmtree(self.folder)
        self.start()

    def call(self, method: str, request: Json) -> Json:
        """Calls a method, such as kv/range, through etcd's JSON gateway."""
        connection = (
            http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self.tls)
            if self.tls
            else http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        )
        with contextlib.closing(connection):
            connection.request("POST", f"/v3/{method}", json.dumps(request))
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            return json.load(answer)

    def revision(self) -> int:
        return int(self.call("kv/range", {"key": _base64("\0")})["header"]["revision"])

    def put(self, key: str, value: str | bytes) -> int:
        """Returns the revision."""
        answer = self.call("kv/put", {"key": _base64(key), "value": _base64(value)})
        return int(answer["header"]["revision"])

    def delete(self, prefix: str) -> None:
        """Deletes every key with a prefix, in one revision."""
        self.call("kv/deleterange", self._range(prefix))

    def contents(self, prefix: str) -> dict[str, bytes]:
        pairs = self.call("kv/range", self._range(prefix)).get("kvs", [])
        return {
            base64.b64decode(pair["key"]).decode(): base64.b64decode(pair.get("value", ""))
            for pair in pairs
        }

    def compact(self) -> None:
        """Forgets all history before the current revision, and tells no API server."""
        self.call("kv/compaction", {"revision": self.revision(), "physical": True})

    def is_leader(self) -> bool:
        status = self.call("maintenance/status", {})
        return bool(status.get("leader") == status["header"]["member_id"])

    @staticmethod
    def _range(prefix: str) -> Json:
        end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        return {"key": _base64(prefix), "range_end": _base64(end)}


class EtcdCluster:
    """`members` are Etcds, and `url` names them all, for --etcd. `with` starts and kills them."""

    def __init__(self, folder: Path, *flags: object, size: int = 3) -> None:
        self.members = [Etcd(folder / f"member-{index}", *flags) for index in range(size)]
        self.url = ",".join(member.url for member in self.members)
        for member in self.members:
            member.peer_url = f"http://127.0.0.1:{free_port()}"
        everyone = ",".join(f"{member.folder.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            # What it has not synced survives kill -9, but not what it has not written at all.
            member.flags.remove("--unsafe-no-fsync")
            member.flags += [
                f"--name={member.folder.name}",
                f"--initial-advertise-peer-urls={member.peer_url}",
                f"--initial-cluster={everyone}",
            ]

    def __enter__(self) -> "EtcdCluster":
        with contextlib.ExitStack() as stack:
            for member in self.members:
                member.start(wait=False)
                stack.callback(member.kill)
            for member in self.members:
                member.wait_until_ready()
            self._processes = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def leader(self) -> Etcd:
        """Waits for one among the members that are alive. None of those may be paused."""

        def find() -> list[Etcd]:
            alive = [member for member in self.members if member.process.returncode is None]
            return [member for member in alive if member.is_leader()]

        found: list[Etcd] = wait_until(find, "etcd to have a leader")
        return found[0]
