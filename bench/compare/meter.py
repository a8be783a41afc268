"""What a process has cost, read from outside it in the same way for every program."""

import time
from collections.abc import Callable
from pathlib import Path

MEBIBYTE = 1 << 20
PATIENCE = 300.0


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, from the clock of clock_getcpuclockid()."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mebibytes(pid: int, leaving_out: Path | None = None) -> float:
    """Its resident pages, shared and file-backed ones too, but for files under `leaving_out`."""
    kibibytes = 0
    counts = True
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        name, value = line.split(maxsplit=1)
        if not name.endswith(":"):
            counts = leaving_out is None or f" {leaving_out}/" not in line
        elif name == "Rss:" and counts:
            kibibytes += int(value.split()[0])
    return kibibytes / 1024


def poll(condition: Callable[[], object], what: str) -> None:
    """Waits for `condition`, and overshoots by no more than 1% or half a millisecond."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited > PATIENCE:
            raise TimeoutError(f"waited {PATIENCE:g} s for {what}")
        time.sleep(max(waited / 100, 0.0005))
