"""One run of the benchmark: how much work it does, and where its samples go."""

import contextlib
import http.client
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .quantities import QUANTITIES
from .results import OURS, THEIRS, Figure, Results
from .servers import Ours, Server, Theirs
from .tables import amount

ENCODINGS = ("JSON", "protobuf")


@dataclass(frozen=True)
class Sizes:
    settle_seconds: float = 2
    warm_up: int = 300
    creates: int = 4000
    patches: int = 2000
    timed_writes: int = 1000
    watchers: int = 1000
    broadcasts: int = 200
    kubelets: int = 2000
    listed: int = 3000
    concurrent_lists: int = 20
    stored: int = 20_000
    events: int = 10_000
    nodes: int = 1000
    pending: int = 10_000
    growing_pods: tuple[int, int] = (15_000, 150_000)
    growing_watchers: tuple[int, int] = (1000, 10_000)


QUICK = Sizes(
    settle_seconds=0,
    warm_up=5,
    creates=40,
    patches=40,
    timed_writes=10,
    watchers=20,
    broadcasts=10,
    kubelets=10,
    listed=40,
    concurrent_lists=2,
    stored=50,
    events=40,
    nodes=10,
    pending=40,
    growing_pods=(40, 80),
    growing_watchers=(10, 20),
)


@dataclass
class Session:
    rows: list[str]
    repeats: int
    sizes: Sizes
    is_alone: bool
    settings: dict[str, str]
    file: Path
    results: Results  # what the file had, and what this run has measured
    began: float = field(default_factory=time.monotonic)
    has_failed: bool = False
    _measured: set[tuple[str, str, str]] = field(default_factory=set)

    @property
    def sides(self) -> list[str]:
        return [OURS] if self.is_alone else [OURS, THEIRS]

    def servers(self, ours: type[Server] = Ours) -> list[type[Server]]:
        return [ours] if self.is_alone else [ours, Theirs]

    def record(self, quantity: str, variant: str, side: str, value: float) -> None:
        figure = self.results.figures.setdefault((quantity, variant), Figure(quantity, variant))
        if (quantity, variant, side) not in self._measured:
            self._measured.add((quantity, variant, side))
            figure.settings[side], figure.samples[side] = self.settings[side], []
        figure.samples[side].append(value)
        described = QUANTITIES[quantity]
        title = ", ".join(filter(None, [described.title, variant]))
        print(f"        {side}: {title}: {amount(value, described.unit)}", flush=True)

    @contextlib.contextmanager
    def step(self, rows: list[str], what: str) -> Iterator[None]:
        """A failure inside is noted against `rows`, and the run goes on with its next step."""
        minutes, seconds = divmod(round(time.monotonic() - self.began), 60)
        print(f"{minutes:3}:{seconds:02}  {', '.join(rows)}: {what}", flush=True)
        try:
            yield
        except (AssertionError, OSError, http.client.HTTPException) as failure:
            print(f"FAILED: {failure}", file=sys.stderr, flush=True)
            self.has_failed = True
            for row in rows:
                self.results.failures[row].append(what)
        self.results.write(self.file)
