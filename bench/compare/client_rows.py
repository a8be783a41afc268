"""The informer against client-go, and the scheduler against kube-scheduler, all on listwatch."""

import json

from harness import Process, go_program, peer, program

from .meter import cpu_seconds, poll, resident_mebibytes
from .results import OURS, THEIRS
from .server_rows import generator_share
from .servers import Ours, Server, running
from .session import ENCODINGS, Session

PATCHED_PODS = 32


def _await_tally(informer: Process, line: int, whole: int, total: int) -> None:
    poll(lambda: len(informer.lines()) > line or informer.returncode is not None, "the informer")
    got = informer.lines()[line:]
    assert got == [f"{whole} {total}"], f"{got} is not {whole} {total}, from {informer}"


def _follow(session: Session, server: Server, side: str, encoding: str) -> dict[str, float]:
    pods, patches = session.sizes.stored, session.sizes.events
    events = PATCHED_PODS + patches
    command = (
        [program("bench/informer"), pods, events, encoding]
        if side == OURS
        else [go_program("tests/go/pod_informer"), pods, events]
    )
    with server.spawn(*command, env={"KUBECONFIG": server.user_kubeconfig}) as informer:
        _await_tally(informer, 0, pods, 0)
        synced, memory = cpu_seconds(informer.pid), resident_mebibytes(informer.pid)
        namespace = server.load("patch", n=patches, pods=PATCHED_PODS)["namespace"]
        _await_tally(informer, 1, pods + events, patches * (patches + 1) // 2)
        followed = cpu_seconds(informer.pid) - synced
    server.api.delete(f"/api/v1/namespaces/{namespace}/pods", gracePeriodSeconds=0)
    return {"sync_cpu": synced * 1e3, "sync_memory": memory, "handler_cpu": followed * 1e6 / events}


def informer(session: Session) -> None:
    """client-go always uses protobuf, and stands against the library in either encoding."""
    with session.step(["informer"], "both sides in turn"), running(Ours) as server:
        server.load("create", n=session.sizes.stored)
        for _ in range(session.repeats):
            for encoding in ENCODINGS:
                for quantity, value in _follow(session, server, OURS, encoding).items():
                    session.record(quantity, encoding, OURS, value)
            if THEIRS in session.sides:
                for quantity, value in _follow(session, server, THEIRS, "protobuf").items():
                    for encoding in ENCODINGS:
                        session.record(quantity, encoding, THEIRS, value)


def _start_scheduler(server: Server, side: str) -> Process:
    if side == OURS:
        return server.spawn(program(), "scheduler", "--leader-elect=false")
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        # A negative rate turns client-go's limiter off.
        "clientConnection": {"kubeconfig": str(server.kubeconfig), "qps": -1},
        "leaderElection": {"leaderElect": False},
    }
    file = server.folder / "scheduler.json"
    file.write_text(json.dumps(configuration))
    return server.spawn(peer("kube-scheduler"), f"--config={file}", "--secure-port=0")


def scheduler(session: Session) -> None:
    pods = session.sizes.pending
    for repeat in range(1, session.repeats + 1):
        for side in session.sides:
            with (
                session.step(["scheduler"], f"{side}, run {repeat}"),
                running(Ours) as server,
                _start_scheduler(server, side) as process,
            ):
                server.processes.append(process)
                phase = server.load("schedule", n=pods, nodes=session.sizes.nodes)["schedule"]
                serving, scheduling = (1e6 * cpu / pods for cpu in phase["server_cpu_s_by_pid"])
                session.record("bind_rate", "", side, phase["ops_per_s"])
                session.record("scheduler_cpu", "", side, scheduling)
                session.record("bind_server_cpu", "", side, serving)
                session.record("bind_generator", "", side, generator_share(phase))
