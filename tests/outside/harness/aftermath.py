"""Cuts the power at each step of a disk's journal, and checks the store that is left."""

import json
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .api import Json
from .disk_model import Folder, Luck, Step
from .peers import program
from .wait import PATIENCE

STORE = "data/store"


class Inspector:
    """Opens stores, many in one process (drivers/store_driver.c)."""

    def __init__(self, folder: Path) -> None:
        self._image = folder / "image"
        self._driver = subprocess.Popen(
            [program("tests/unit/store_driver")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self) -> None:
        self._driver.communicate(timeout=PATIENCE)

    @property
    def status(self) -> int | None:
        return self._driver.poll()

    def open(self, store: Path) -> Json:
        """All that it holds, or an `error`. It takes one more write."""
        assert self._driver.stdin and self._driver.stdout
        print(store, file=self._driver.stdin, flush=True)
        return json.loads(self._driver.stdout.readline() or '{"error": "the process died"}')

    def open_copy(self, files: Path) -> Json:
        return self.open_after_cut(Folder(files), Luck(1))

    def open_after_cut(self, model: Folder, luck: Luck) -> Json:
        shutil.rmtree(self._image, ignore_errors=True)
        model.leave(self._image, luck)
        (self._image / STORE).parent.mkdir(exist_ok=True)
        return self.open(self._image / STORE)


@dataclass
class Promise:
    """A client had its answer after `steps` steps, and the store then held `state`."""

    steps: int
    state: Json


def _of_client(state: Json, prefix: str) -> Json:
    """The server may make writes of its own at any time."""
    return [
        state["compacted"],
        [entry for entry in state["entries"] if entry[1].startswith(prefix)],
        [event for event in state["history"] if event[1].startswith(prefix)],
    ]


def _check_whole(found: Json) -> None:
    assert "error" not in found, found["error"]
    revisions = [event[0] for event in found["history"]]
    first = max(found["compacted"], 1) + 1
    assert revisions == list(range(first, found["revision"] + 1)), "the history has a gap"
    assert found["next"] == found["revision"] + 1, "the next write has another revision"
    replayed = {event[1]: event for event in found["history"]}
    recent = [entry for entry in found["entries"] if entry[0] >= first]
    assert sorted(recent) == sorted(e for e in replayed.values() if e[2] >= 0), (
        "history and keys disagree"
    )


def _check_promises(found: Json, made: list[Promise], pending: list[Promise], prefix: str) -> None:
    """The store is as the last answer left it, or as the one under way would have."""
    if not made:
        return
    allowed = [made[-1].state] + [promise.state for promise in pending[:1]]
    assert found["revision"] >= made[-1].state["revision"], "a revision would be used again"
    mine = _of_client(found, prefix)
    assert mine in [_of_client(state, prefix) for state in allowed], f"not as promised: {mine}"
    values = {(at, key): value for state in allowed for at, key, value in state["entries"]}
    for at, key, value in found["entries"]:
        assert values.get((at, key), value) == value, f"{key} is damaged"


def check_power_cuts(
    inspector: Inspector,
    steps: Sequence[Step | None],
    promises: list[Promise],
    prefix: str,
    cuts: Iterable[int],
    chances: Sequence[float] = (0, 0.5, 1),
) -> int:
    """A cut is a number of steps. A chance of 1 is a crash. Returns how many stores it opened."""
    model = Folder()
    taken = opened = 0
    for cut in sorted(set(cuts)):
        for step in filter(None, steps[taken:cut]):
            model.take(step)
        taken = cut
        made = [promise for promise in promises if promise.steps <= cut]
        pending = promises[len(made) :] if made and made[-1].steps < cut else []
        for chance in chances:
            opened += 1
            luck = Luck(chance, seed=opened)
            try:
                found = inspector.open_after_cut(model, luck)
                _check_whole(found)
                _check_promises(found, made, pending, prefix)
            except AssertionError as broken:
                where = f"{cut} steps, the last of them `{steps[cut - 1]}`, with {luck}"
                raise AssertionError(f"power cut after {where}: {broken}") from broken
    return opened
