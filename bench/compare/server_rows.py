"""listwatch against kube-apiserver and etcd."""

import time
from typing import Any

from .servers import OursOnEtcd, Server, running
from .session import ENCODINGS, Session

WATCHERS_A_CONNECTION = 20
LISTS_A_SAMPLE = 2


def generator_share(phase: Any) -> float:
    own = phase["own_cpu_us_per_op"]
    return float(100 * own / (own + phase["server_cpu_us_per_op"]))


def broadcast(server: Server, encoding: str, watchers: int, writes: int) -> Any:
    conns = max(watchers // WATCHERS_A_CONNECTION, 1)
    return server.load("fanout", encoding, n=writes, watchers=watchers, conns=conns)["fanout"]


def restart(server: Server, encoding: str, pods: int, digest: str) -> tuple[float, float]:
    """The seconds from launch to the first complete list, and the CPU seconds of a later one."""
    server.stop()
    began = server.launch()
    got = server.load("reread", encoding, pods=pods, digest=digest, n=LISTS_A_SAMPLE)
    return got["first_list_unix_s"] - began, got["full_unset"]["server_cpu_us_per_op"] / 1e6


def start(session: Session) -> None:
    for repeat in range(1, session.repeats + 1):
        for kind in session.servers():
            with session.step(["start"], f"{kind.side}, run {repeat}"), running(kind) as server:
                session.record("start", "", kind.side, server.start_seconds * 1000)
                time.sleep(session.sizes.settle_seconds)
                session.record("idle_memory", "", kind.side, server.mebibytes())


def _create(session: Session, server: Server, encoding: str) -> dict[str, float]:
    phase = server.load("create", encoding, n=session.sizes.creates)["create"]
    return {
        "create_cpu": phase["server_cpu_us_per_op"],
        "create_rate": phase["ops_per_s"],
        "create_generator": generator_share(phase),
    }


def _patch(session: Session, server: Server, encoding: str) -> dict[str, float]:
    phase = server.load("patch", encoding, n=session.sizes.patches)["patch"]
    return {"patch_cpu": phase["server_cpu_us_per_op"]}


def _latency(session: Session, server: Server, encoding: str) -> dict[str, float]:
    seconds_before, count_before = server.syncs()
    delay = server.load("latency", encoding, n=session.sizes.timed_writes)["latency"]["event_ms"]
    seconds, count = server.syncs()
    assert count - count_before >= session.sizes.timed_writes, "some writes were not synced"
    sync_ms = 1000 * (seconds - seconds_before) / (count - count_before)
    return {
        "event_p50": delay["p50"],
        "event_p99": delay["p99"],
        "sync_time": sync_ms,
        "sync_share": 100 * sync_ms / delay["mean"],
    }


def _fanout(session: Session, server: Server, encoding: str) -> dict[str, float]:
    phase = broadcast(server, encoding, session.sizes.watchers, session.sizes.broadcasts)
    return {
        "delivery_cpu": phase["server_cpu_us_per_op"],
        "delivery_generator": generator_share(phase),
    }


def _kubelets(session: Session, server: Server, encoding: str) -> dict[str, float]:
    count, writes = session.sizes.kubelets, session.sizes.timed_writes
    got = server.load("kubelets", encoding, n=writes, pods=writes // 4, watchers=count, conns=count)
    return {
        "kubelet_cpu": got["kubelets"]["server_cpu_us_per_op"],
        "connection_cpu": got["open"]["server_cpu_us_per_op"],
    }


def _lists(session: Session, server: Server, encoding: str) -> dict[str, float]:
    sizes = session.sizes
    got = server.load("list", encoding, pods=sizes.listed, concurrent=sizes.concurrent_lists)
    return {"lists_memory": max(got["concurrent_rv0"]["rss_growth_mib"], 0)}


# These share a server, in this order. Lists come first, before there is spare heap to hide them.
SHARED = {
    "lists": _lists,
    "create": _create,
    "patch": _patch,
    "latency": _latency,
    "fanout": _fanout,
    "kubelets": _kubelets,
}


def shared(session: Session) -> None:
    rows = [row for row in SHARED if row in session.rows]
    for repeat in range(1, session.repeats + 1):
        for encoding in ENCODINGS:
            for kind in session.servers():
                what = f"{kind.side}, {encoding}, run {repeat}"
                with session.step(rows, what), running(kind) as server:
                    server.load("patch", encoding, n=session.sizes.warm_up)
                    for row in rows:
                        for quantity, value in SHARED[row](session, server, encoding).items():
                            session.record(quantity, encoding, kind.side, value)


def stored(session: Session) -> None:
    """Each server is loaded once. Each sample is of new processes on that store."""
    pods = session.sizes.stored
    for kind in session.servers():
        with session.step(["stored"], f"{kind.side}, {pods:,} pods"), running(kind) as server:
            digest = server.load("create", "protobuf", n=pods)["digest"]
            session.record("loaded_memory", "", kind.side, server.mebibytes())
            for encoding in ENCODINGS * session.repeats:
                seconds, list_seconds = restart(server, encoding, pods, digest)
                session.record("restart", encoding, kind.side, seconds * 1000)
                session.record("list_cpu", encoding, kind.side, list_seconds * 1000)
                memory = server.mebibytes()
                session.record("stored_memory", encoding, kind.side, memory)
                memory += server.store_mebibytes()
                session.record("stored_memory_and_file", encoding, kind.side, memory)


def on_etcd(session: Session) -> None:
    creates = session.sizes.creates // 2
    for repeat in range(1, session.repeats + 1):
        for kind in session.servers(OursOnEtcd):
            with session.step(["etcd"], f"{kind.side}, run {repeat}"), running(kind) as server:
                server.load("create", n=session.sizes.warm_up)
                for encoding in ENCODINGS:
                    phase = server.load("create", encoding, n=creates)["create"]
                    alone = 1e6 * phase["server_cpu_s_by_pid"][0] / creates
                    session.record("etcd_create_cpu", encoding, kind.side, alone)
                    both = phase["server_cpu_us_per_op"]
                    session.record("etcd_total_cpu", encoding, kind.side, both)
