"""Clusters that are built to be broken, and the faults that each can suffer."""

import contextlib
import os
import random
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .cable import Cable, Cut
from .disk import Disk
from .disk_model import Luck
from .etcd import Etcd, EtcdCluster
from .process import free_port
from .server import Listwatch

# A small ring and a short history, so that watchers read the store and meet compaction.
SERVER_FLAGS = ("--ring-size=32Ki", "--history-age=3s", "--bookmark-interval=300ms")
ETCD_FLAGS = ("--heartbeat-interval=50", "--election-timeout=500")


@dataclass(frozen=True)
class Fault:
    """It lasts for the `with` of `inject()`. No target has two at once."""

    kind: str
    target: str
    inject: Callable[[], AbstractContextManager[object]]
    longest_seconds: float
    ends_a_server: bool = False


@dataclass
class Rig:
    servers: list[Listwatch]
    faults: list[Fault]


@contextlib.contextmanager
def _paused(owner: Listwatch | Etcd) -> Iterator[None]:
    os.kill(owner.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(owner.process.pid, signal.SIGCONT)


@contextlib.contextmanager
def _between(begin: Callable[[], object], end: Callable[[], object]) -> Iterator[None]:
    begin()
    yield
    end()


def _abandon_watches(server: Listwatch) -> AbstractContextManager[object]:
    """Clients that come, ask for much, read nothing and go."""
    with contextlib.ExitStack() as stack:
        for _ in range(10):
            with contextlib.suppress(OSError):
                stack.enter_context(server.api.watch("/api/v1/configmaps"))
        return stack.pop_all()


def _faults_of_server(server: Listwatch, name: str, seconds: float) -> list[Fault]:
    return [
        Fault("kill a server", name, partial(_between, server.kill, server.start), seconds, True),
        Fault("stop a server", name, partial(_between, server.stop, server.start), seconds, True),
        Fault("pause a server", name, partial(_paused, server), 2 * seconds),
    ]


@contextlib.contextmanager
def embedded_rig(folder: Path, seed: int, cuts_power: bool = False) -> Iterator[Rig]:
    """One server. Power cuts need a build that has the tests' drivers."""
    disk = Disk(folder / "disk") if cuts_power else None
    server = (disk.server if disk else Listwatch)(folder / "server", *SERVER_FLAGS)
    server.port = free_port()
    with server:
        luck = random.Random(seed)

        def cut_power(disk: Disk) -> None:
            server.kill()
            disk.cut_power(Luck(luck.random(), seed=luck.getrandbits(32)))

        def maintain(job: str) -> AbstractContextManager[object]:
            return contextlib.nullcontext(server.api.create(f"/listwatch/v1/store/{job}", None))

        faults = _faults_of_server(server, "server", 0.3) + [
            Fault("compact", "server", partial(maintain, "compact"), 0),
            Fault("defragment", "server", partial(maintain, "defrag"), 0),
            Fault("abandon watches", "server", partial(_abandon_watches, server), 1),
        ]
        if disk:
            outage = partial(_between, partial(cut_power, disk), server.start)
            faults.append(Fault("cut the power", "server", outage, 0, True))
        yield Rig([server], faults)


def _wire_members(cluster: EtcdCluster) -> list[Cable]:
    """Has the members reach each other through cables: one leads to each."""
    cables = [Cable(int(member.peer_url.rpartition(":")[2])) for member in cluster.members]
    everyone = ",".join(
        f"{member.folder.name}={cable.url}"
        for member, cable in zip(cluster.members, cables, strict=True)
    )
    for member, cable in zip(cluster.members, cables, strict=True):
        member.flags = [flag for flag in member.flags if not str(flag).startswith("--initial-")]
        member.flags += [
            f"--initial-advertise-peer-urls={cable.url}",
            f"--initial-cluster={everyone}",
        ]
    return cables


@contextlib.contextmanager
def _cut(cables: list[Cable], how: Cut) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for cable in cables:
            stack.enter_context(cable.cut(how))
        yield


@contextlib.contextmanager
def _isolated(own: Cable, all_cables: list[Cable], how: Cut) -> Iterator[None]:
    """The member hears no other and reaches none, but its clients still reach it."""
    with contextlib.ExitStack() as stack:
        for cable in all_cables:
            stack.enter_context(cable.cut(how, "" if cable is own else own.url))
        yield


def _compact(member: Etcd) -> AbstractContextManager[object]:
    """Behind the replicas' backs. It is refused if one of them was first, or there is no leader."""
    with contextlib.suppress(AssertionError):
        member.compact()
    return contextlib.nullcontext()


def _faults_of_member(member: Etcd, own: Cable, all_cables: list[Cable]) -> list[Fault]:
    name = member.folder.name
    restart = partial(member.start, wait=False)
    return [
        Fault("kill a member", name, partial(_between, member.kill, restart), 2),
        Fault("stop a member", name, partial(_between, member.stop, restart), 2),
        Fault("pause a member", name, partial(_paused, member), 4),
        Fault("cut off a member", name, partial(_isolated, own, all_cables, Cut.CLOSED), 4),
        Fault("silence a member", name, partial(_isolated, own, all_cables, Cut.SILENT), 4),
        Fault("compact", name, partial(_compact, member), 0),
    ]


@contextlib.contextmanager
def etcd_rig(folder: Path) -> Iterator[Rig]:
    """Two replicas on three members, with a cable from each replica to each member."""
    with contextlib.ExitStack() as stack:
        cluster = EtcdCluster(folder / "etcd", *ETCD_FLAGS)
        peer_cables = _wire_members(cluster)
        for cable in peer_cables:
            stack.callback(cable.close)
        stack.enter_context(cluster)
        rig = Rig([], [])
        for member, cable in zip(cluster.members, peer_cables, strict=True):
            rig.faults += _faults_of_member(member, cable, peer_cables)

        for index in range(2):
            name = f"replica-{index}"
            # Each prefers another member.
            members = cluster.members[index:] + cluster.members[:index]
            cables = [stack.enter_context(contextlib.closing(Cable(each.port))) for each in members]
            urls = ",".join(cable.url for cable in cables)
            server = Listwatch(folder / name, "--etcd", urls, *SERVER_FLAGS)
            server.port = free_port()
            rig.servers.append(stack.enter_context(server))
            rig.faults += _faults_of_server(server, name, 2) + [
                Fault("cut off a replica", name, partial(_cut, cables, Cut.CLOSED), 8),
                Fault("silence a replica", name, partial(_cut, cables, Cut.SILENT), 8),
                Fault("lose a replica's answers", name, partial(_cut, cables, Cut.DEAF), 1),
            ]
        yield rig
