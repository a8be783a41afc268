"""The server under test."""

from pathlib import Path

from .cluster import Cluster
from .peers import program
from .process import Process
from .wait import wait_until


class Listwatch(Cluster):
    """`listwatch serve` (or `up`) on a free port, which it keeps over restarts.

    Its data is in `data_dir`, unless `flags` has --in-memory. `with` starts and stops it.
    """

    def __init__(self, folder: Path, *flags: object, command: str = "serve") -> None:
        super().__init__(folder)
        self.command = command
        self.flags = list(flags)
        self.data_dir = folder / "data"
        self.process_env: dict[str, object] = {}
        self.port = 0
        self.running = False

    def __enter__(self) -> "Listwatch":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def log(self) -> str:
        """What the latest process has logged."""
        return self.process.stderr

    def start(self) -> None:
        self.kubeconfig.unlink(missing_ok=True)
        self.process = Process(
            program(),
            self.command,
            *([] if "--in-memory" in self.flags else ["--data-dir", self.data_dir]),
            *("--listen", f"127.0.0.1:{self.port}"),
            *("--write-kubeconfig", self.kubeconfig),
            *("--token-file", self.token_file),
            *self.flags,
            env=self.process_env,
        )
        try:
            wait_until(self._is_serving, "listwatch to start")
        except BaseException:
            self.process.kill()
            raise
        self.running = True
        self._read_kubeconfig()
        self.port = int(self.url.rpartition(":")[2])

    def stop(self) -> None:
        """SIGTERM, which must end it with status 0."""
        if self.running:
            self.running = False
            assert self.process.stop() == 0, f"unclean exit of {self.process}"

    def kill(self) -> None:
        """kill -9."""
        self.check_alive()
        self.running = False
        self.process.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def check_alive(self) -> None:
        if self.process.returncode is not None:
            self.running = False
            self.process.wait()
            raise AssertionError(f"unexpected end of {self.process}")

    def compact(self) -> None:
        """Forgets all history before the current revision."""
        self.api.request("POST", "/listwatch/v1/store/compact").ok()

    def settle_roles(self) -> None:
        """There is nothing to wait for: a role is in force once its write is acknowledged."""

    def _is_serving(self) -> bool:
        self.check_alive()
        return self.kubeconfig.exists()
