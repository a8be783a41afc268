"""Injects a rig's faults, by a seed, under `listwatch verify` and tests/go/linearizable."""

import contextlib
import http.client
import json
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import yaml

from .api import Json
from .peers import go_program, program
from .process import Process
from .rigs import Fault, Rig
from .server import Listwatch
from .wait import PATIENCE, wait_until

WRITES_BETWEEN_FAULTS = 30
FOR_EVER = "1000h"


def _revision(server: Listwatch) -> int:
    """By a consistent read; 0 unless the server is ready and gives one."""
    server.check_alive()
    with contextlib.suppress(OSError, http.client.HTTPException):
        if server.api.request("GET", "/readyz").status == 200:
            answer = server.api.request("GET", "/api/v1/namespaces", limit=1)
            if answer.status == 200:
                return int(answer.json["metadata"]["resourceVersion"])
    return 0


def _merge_kubeconfigs(servers: list[Listwatch], file: Path) -> str:
    """Returns the contexts, for --context."""
    merged: Json = {"clusters": [], "users": [], "contexts": []}
    for server in servers:
        name = server.folder.name
        config = yaml.safe_load(server.kubeconfig.read_text())
        merged["clusters"].append(config["clusters"][0] | {"name": name})
        merged["users"].append(config["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    file.write_text(json.dumps(merged))
    return ",".join(server.folder.name for server in servers)


class FaultRun:
    """`with` starts the checkers, and kills them unless `finish()` has ended them.

    The seed decides the faults and their lengths. Where they fall is up to the machine.
    """

    def __init__(self, rig: Rig, seed: int, rate: int = 100) -> None:
        self.rig = rig
        self.seed = seed
        self.rate = rate
        self.random = random.Random(seed)
        self.injected: Counter[str] = Counter()
        self.diary: list[str] = []

    def __enter__(self) -> "FaultRun":
        servers = self.rig.servers
        kubeconfig = servers[0].folder / "all.kubeconfig"
        verify = [program(), "verify", "--kubeconfig", kubeconfig]
        verify += [f"--context={_merge_kubeconfigs(servers, kubeconfig)}"]
        linearizable = [go_program("tests/go/linearizable")]
        flags = [f"--seed={self.seed}", f"--rate={self.rate}", f"--duration={FOR_EVER}"]
        with contextlib.ExitStack() as stack:
            self.checkers = [
                stack.enter_context(
                    Process(*linearizable, *flags, *(s.kubeconfig for s in servers))
                ),
                stack.enter_context(Process(*verify, *flags)),
            ]
            for checker in self.checkers:
                checker.wait_for("Checking")
            self.began = time.monotonic()
            self.await_progress()
            self._processes = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._processes.close()

    def strike(self, faults: Sequence[Fault], scale: float = 1) -> None:
        """Injects them together, for up to `scale` times their length, and awaits the recovery."""
        seconds = self.random.random() * scale * max(fault.longest_seconds for fault in faults)
        names = " and ".join(f"{fault.kind} ({fault.target})" for fault in faults)
        self.diary.append(f"{time.monotonic() - self.began:.1f}s: {names} for {seconds:.1f}s")
        with contextlib.ExitStack() as stack:
            # A server starts again last, when etcd is back.
            for fault in sorted(faults, key=lambda fault: not fault.ends_a_server):
                stack.enter_context(fault.inject())
                self.injected[fault.kind] += 1
            time.sleep(seconds)
        self.await_progress()

    def strike_at_random(self, choices: Sequence[Fault]) -> None:
        """One fault or, a third of the time, two. That can cost etcd its quorum."""
        first = self.random.choice(choices)
        others = [fault for fault in choices if fault.target != first.target]
        is_double = others and self.random.randrange(3) == 0
        self.strike([first, self.random.choice(others)] if is_double else [first])

    def await_progress(self, writes: int = WRITES_BETWEEN_FAULTS) -> None:
        """Every server must be ready again, with no help, and see the checkers' writes go on."""

        def least_revision() -> int:
            for checker in self.checkers:
                assert checker.returncode is None, self._failure(checker)
            return min(_revision(server) for server in self.rig.servers)

        what = f"recovery from {self.diary[-1:]}, with seed {self.seed}"
        goal = wait_until(least_revision, what) + writes
        wait_until(lambda: least_revision() >= goal, f"writes after {what}")

    def finish(self) -> str:
        """Both checkers must pass. Returns what they checked."""
        for checker in self.checkers:
            os.kill(checker.pid, signal.SIGINT)
        for checker in self.checkers:
            assert checker.wait(3 * PATIENCE) == 0, self._failure(checker)
        return "".join(checker.stdout for checker in reversed(self.checkers))

    def _failure(self, checker: Process) -> str:
        servers = [f"{server.folder.name} is {server.url}" for server in self.rig.servers]
        return "\n".join([*self.diary, *servers, str(checker), checker.stdout])
