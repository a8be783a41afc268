"""Child processes. Whatever a sanitizer reports in one fails the test."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from typing import IO, Any

from .wait import PATIENCE, wait_until

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+: runtime error: ")

_held_ports: list[socket.socket] = []


def free_port() -> int:
    """It stays bound, so the kernel gives it to nobody else, even while its server is down.

    A server with SO_REUSEADDR can listen on it, and until one does, connections are refused.
    """
    held = socket.socket()
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    _held_ports.append(held)
    return int(held.getsockname()[1])


def _environment(extra: Mapping[str, object] | None) -> dict[str, str]:
    """No test may reach the developer's own cluster, or go through their proxy."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("KUBERNETES_") and not name.lower().endswith("_proxy")
    }
    defaults = {"KUBECONFIG": os.devnull, "UBSAN_OPTIONS": "print_stacktrace=1"}
    return inherited | defaults | {name: str(value) for name, value in (extra or {}).items()}


def _contents(file: IO[bytes]) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), size, 0).decode(errors="replace")


class Process:
    """A command in the background. `with` kills it, and its children, on the way out."""

    def __init__(
        self,
        *command: object,
        env: Mapping[str, object] | None = None,
        input: str = "",
        cwd: os.PathLike[str] | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self._stdout = tempfile.TemporaryFile()
        self._stderr = tempfile.TemporaryFile()
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input.encode())
            stdin.seek(0)
            self._child = subprocess.Popen(
                self.command,
                stdin=stdin,
                stdout=self._stdout,
                stderr=self._stderr,
                env=_environment(env),
                cwd=cwd,
                start_new_session=True,
            )
        self.pid = self._child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def __str__(self) -> str:
        return f"`{' '.join(self.command)}` (status {self.returncode}):\n{self.stderr[-6000:]}"

    @property
    def stdout(self) -> str:
        """All that it has printed so far."""
        return _contents(self._stdout)

    @property
    def stderr(self) -> str:
        return _contents(self._stderr)

    @property
    def returncode(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    def lines(self) -> list[str]:
        """The complete lines of its output so far."""
        return self.stdout.split("\n")[:-1]

    def json(self) -> Any:
        return json.loads(self.stdout)

    def wait_for(self, text: str) -> None:
        """Waits until it has printed `text` on either stream."""

        def printed() -> bool:
            ended = self.returncode is not None
            found = text in self.stdout or text in self.stderr
            assert found or not ended, f"no {text!r} from {self}"
            return found

        wait_until(printed, f"{text!r} from {self.command[0]}")

    def wait(self, timeout: float = PATIENCE) -> int:
        """Waits for it to end, and returns its exit status."""
        try:
            status = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise TimeoutError(f"waited {timeout:g} s for the end of {self}") from None
        stderr = self.stderr
        if report := SANITIZER_REPORT.search(stderr):
            start = stderr.rfind("\n", 0, report.start()) + 1
            raise AssertionError(f"{self.command[0]}:\n{stderr[start : start + 8000]}")
        return status

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self._child.send_signal(how)
        return self.wait()

    def kill(self) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()


def run(*command: object, check: bool = True, timeout: float = PATIENCE, **options: Any) -> Process:
    """Runs a command to its end. `options` are those of Process."""
    with Process(*command, **options) as process:
        status = process.wait(timeout)
    assert status == 0 or not check, str(process)
    return process
