"""Whether an operation costs the same with more pods, watchers and cores.

The reference takes only the smaller size of each pair. Repeats share a server.
"""

import contextlib
import os
from collections.abc import Iterator

from .server_rows import broadcast, restart
from .servers import Ours, Server, running
from .session import Session


def _pairs(session: Session, sizes: tuple[int, int]) -> list[tuple[type[Server], int]]:
    small, large = sizes
    return [*((kind, small) for kind in session.servers()), (Ours, large)]


def pods(session: Session) -> None:
    for kind, count in _pairs(session, session.sizes.growing_pods):
        size, side = f"{count:,} pods", kind.side
        with session.step(["pods"], f"{side}, {size}"), running(kind) as server:
            got = server.load("patch", pods=count, n=session.sizes.patches)
            session.record("growth_create_cpu", size, side, got["create"]["server_cpu_us_per_op"])
            session.record("growth_create_rate", size, side, got["create"]["ops_per_s"])
            session.record("growth_patch_cpu", size, side, got["patch"]["server_cpu_us_per_op"])
            for _ in range(session.repeats if kind is Ours else 1):
                seconds, list_seconds = restart(server, "JSON", count, got["digest"])
                session.record("growth_restart", size, side, seconds * 1e6 / count)
                session.record("growth_list_cpu", size, side, list_seconds * 1e6 / count)
                session.record("growth_memory", size, side, server.mebibytes() * 1024 / count)


def watchers(session: Session) -> None:
    for kind, count in _pairs(session, session.sizes.growing_watchers):
        size = f"{count:,} watchers"
        with session.step(["watchers"], f"{kind.side}, {size}"), running(kind) as server:
            for _ in range(session.repeats):
                phase = broadcast(server, "JSON", count, session.sizes.broadcasts // 2)
                cost = phase["server_cpu_us_per_op"]
                session.record("growth_delivery_cpu", size, kind.side, cost)


@contextlib.contextmanager
def _confined(count: int) -> Iterator[None]:
    """As taskset does, for every process that is started inside."""
    allowed = os.sched_getaffinity(0)
    assert len(allowed) >= count, f"this machine has fewer than {count} cores"
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def cores(session: Session) -> None:
    for count, size in [(1, "one core"), (2, "two cores")]:
        for kind in session.servers():
            step = session.step(["cores"], f"{kind.side}, {size}")
            with step, _confined(count), running(kind) as server:
                server.load("create", n=session.sizes.warm_up)
                for _ in range(session.repeats):
                    phase = server.load("create", n=session.sizes.creates // 2)["create"]
                    cost = phase["server_cpu_us_per_op"]
                    session.record("growth_create_cpu", size, kind.side, cost)
                    session.record("growth_create_rate", size, kind.side, phase["ops_per_s"])
