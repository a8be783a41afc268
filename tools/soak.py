"""The long fault run, which `make soak` starts. docs/guarantees.md describes it."""

import argparse
import os
import random
import re
import signal
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from harness import Listwatch, program
from harness.fault_run import FaultRun
from harness.rigs import Rig, embedded_rig, etcd_rig

PROGRESS_SECONDS = 15
FEWEST_SAMPLES = 9
MEMORY_ALLOWANCE_KIB = 1024
DESCRIPTOR_ALLOWANCE = 3


class Progress:
    def __init__(self, phase: str) -> None:
        self.phase = phase
        self.began = time.monotonic()
        self.due = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def report(self, text: str) -> None:
        if self.seconds >= self.due:
            self.due = self.seconds + PROGRESS_SECONDS
            print(f"{self.phase}, {self.seconds:.0f}s: {text}", flush=True)


class Footprint:
    """Samples of one process. Mapped files are left out: the kernel takes those back at will."""

    def __init__(self, server: Listwatch) -> None:
        self.name = server.folder.name
        self.folder = Path(f"/proc/{server.process.pid}")
        self.memory: list[int] = []
        self.descriptors: list[int] = []

    def __str__(self) -> str:
        return f"{self.name} has {self.memory[-1]} KiB and {self.descriptors[-1]} descriptors"

    def sample(self) -> None:
        status = (self.folder / "status").read_text()
        self.memory.append(int(re.findall(r"RssAnon:\s*(\d+)", status)[0]))
        self.descriptors.append(len(os.listdir(self.folder / "fd")))

    def judge(self) -> str:
        """The first third is for warming up. The last must be level with the second."""
        text = self.name
        is_flat = True
        for unit, samples, allowance in [
            ("KiB", self.memory, MEMORY_ALLOWANCE_KIB),
            ("descriptors", self.descriptors, DESCRIPTOR_ALLOWANCE),
        ]:
            third = len(samples) // 3
            before = statistics.median_low(samples[-2 * third : -third])
            after = statistics.median_low(samples[-third:])
            text += f", {before} then {after} {unit}"
            is_flat &= after - before <= allowance
        assert is_flat, f"not flat: {text}"
        return f"Flat: {text}\n"


def summary(progress: Progress, run: FaultRun) -> str:
    kinds = "".join(f"{count:9} {kind}\n" for kind, count in run.injected.most_common())
    heading = f"{progress.phase}: {run.injected.total()} faults in {progress.seconds:.0f}s"
    return f"\n{heading}\n{kinds}{run.finish()}"


def crashes(rig: Rig, options: argparse.Namespace) -> str:
    """Every other fault is a crash, so that crashes also follow each kind of upkeep."""
    progress = Progress("Crashes of the embedded store")
    crash = [fault for fault in rig.faults if fault.kind == "kill a server"]
    with FaultRun(rig, options.seed, options.rate) as run:
        while (count := run.injected[crash[0].kind]) < options.crashes:
            progress.report(f"{count} of {options.crashes}")
            run.strike_at_random(rig.faults)
            run.strike(crash)
        return summary(progress, run)


def faults(rig: Rig, options: argparse.Namespace) -> str:
    progress = Progress("Two replicas on three etcd members")
    with FaultRun(rig, options.seed, options.rate) as run:
        while (count := run.injected.total()) < options.faults:
            progress.report(f"{count} of {options.faults} faults")
            run.strike_at_random(rig.faults)
        return summary(progress, run)


def churn(rig: Rig, store: str, options: argparse.Namespace, given_up: Event) -> str:
    """The same processes throughout, under every fault that lets them live."""
    progress = Progress(f"Churn on {store}")
    footprints = [Footprint(server) for server in rig.servers]
    survivable = [fault for fault in rig.faults if not fault.ends_a_server]
    try:
        with FaultRun(rig, options.seed, options.rate) as run:
            while progress.seconds < 60 * options.minutes or len(run.diary) < FEWEST_SAMPLES:
                if given_up.is_set():
                    return ""
                run.strike_at_random(survivable)
                run.await_progress(writes=2 * options.rate)
                for footprint in footprints:
                    footprint.sample()
                progress.report("; ".join(map(str, footprints)))
            return summary(progress, run) + "".join(each.judge() for each in footprints)
    except BaseException:
        given_up.set()
        raise


def soak(folder: Path, options: argparse.Namespace, summaries: list[str]) -> None:
    if options.crashes:
        with embedded_rig(folder / "crashes", options.seed) as rig:
            summaries.append(crashes(rig, options))
    if options.faults:
        with etcd_rig(folder / "faults") as rig:
            summaries.append(faults(rig, options))
    if options.minutes:
        given_up = Event()
        with (
            embedded_rig(folder / "churn", options.seed) as embedded,
            etcd_rig(folder / "churn") as replicas,
            ThreadPoolExecutor() as pool,
        ):
            rigs = {"the embedded store": embedded, "etcd": replicas}
            try:
                summaries += pool.map(lambda name: churn(rigs[name], name, options, given_up), rigs)
            finally:
                given_up.set()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crashes", type=int, default=100, help="of the embedded store")
    parser.add_argument("--faults", type=int, default=200, help="among replicas and etcd members")
    parser.add_argument("--minutes", type=float, default=15, help="of churn")
    parser.add_argument("--rate", type=int, default=100, help="of each checker, a second")
    parser.add_argument("--seed", type=int, default=random.getrandbits(31))
    options = parser.parse_args()
    amounts = (options.crashes, options.faults, options.minutes)
    if min(amounts) < 0 or not any(amounts):
        parser.error("--crashes, --faults and --minutes cannot be negative, or all 0")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Soaking with --seed {options.seed}", flush=True)
    summaries: list[str] = []
    failure = None
    # Not in /tmp, which may be memory, where a sync takes no time.
    with tempfile.TemporaryDirectory(prefix="soak-", dir=program().parent) as folder:
        try:
            soak(Path(folder), options, summaries)
        except (AssertionError, TimeoutError, KeyboardInterrupt) as error:
            failure = str(error) or "interrupted"
    print("".join(summaries))
    print(
        f"The soak FAILED with --seed {options.seed}:\n{failure}" if failure else "The soak passed."
    )
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(main())
