"""`listwatch watch`, on a pipe and on a terminal."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess

import pytest

from harness import peer, program, wait_until
from harness.wait import PATIENCE


def configmaps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def create(cluster, namespace, name, **metadata):
    return cluster.api.create(configmaps(namespace), {"metadata": {"name": name, **metadata}})


def events(watch):
    return [(e["type"], e["object"]["metadata"]["name"]) for e in map(json.loads, watch.lines())]


@contextlib.contextmanager
def watching(cluster, ends, *arguments, **env):
    """Runs it with its output on a pipe or a terminal, and gives the process and the other end."""
    reader, writer = ends
    env = (
        os.environ | {"KUBECONFIG": str(cluster.kubeconfig), "TERM": "xterm", "NO_COLOR": ""} | env
    )
    with open(reader, "rb", buffering=0) as output:
        with subprocess.Popen([program(), "watch", *arguments], stdout=writer, env=env) as process:
            os.close(writer)
            try:
                yield process, output
            finally:
                process.kill()


def read_lines(output, count):
    data = b""
    while data.count(b"\n") < count:
        assert select.select([output], [], [], PATIENCE)[0], data
        piece = output.read(65536)
        assert piece, data
        data += piece
    return data.decode().splitlines()


def test_it_shows_the_same_events_as_kubectl(cluster, namespace):
    create(cluster, namespace, "a")
    flags = ["configmaps", "-n", namespace, "-o", "json"]
    theirs = [peer("kubectl"), "get", "-w", "--output-watch-events", "--show-managed-fields"]
    with (
        cluster.spawn(program(), "watch", *flags) as watch,
        cluster.spawn(*theirs, *flags) as kubectl,
    ):
        wait_until(lambda: watch.lines() and kubectl.lines())
        for round_number in range(20):
            cluster.api.patch(f"{configmaps(namespace)}/a", {"data": {"n": str(round_number)}})
            create(cluster, namespace, "b")
            cluster.api.delete(f"{configmaps(namespace)}/b")
        wait_until(lambda: len(watch.lines()) == len(kubectl.lines()) == 61)
        assert watch.stop(signal.SIGINT) == 0
    assert list(map(json.loads, watch.lines())) == list(map(json.loads, kubectl.lines()))
    assert watch.stderr == ""


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["b"], ["ADDED b", "MODIFIED b"]),
        (["-l", "tier=web"], ["ADDED b", "DELETED b"]),
        (["--field-selector", "metadata.name!=a"], ["ADDED b", "MODIFIED b"]),
    ],
)
def test_it_selects(cluster, namespace, flags, expected):
    create(cluster, namespace, "a")
    create(cluster, namespace, "b", labels={"tier": "web"})
    with cluster.spawn(program(), "watch", "cm", *flags, "-n", namespace, "-ojson") as watch:
        wait_until(watch.lines)
        for name in "ab":
            cluster.api.patch(f"{configmaps(namespace)}/{name}", {"metadata": {"labels": None}})
        wait_until(lambda: len(watch.lines()) >= 2)
        assert watch.stop() == 0
    assert [" ".join(event) for event in events(watch)] == expected


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["absentees"], 1, "absentees"),
        (["pods", "-l", "a=(b"], 1, "selector"),
        (["pods", "--field-selector", "spec.nonsense=1"], 1, "spec.nonsense"),
        (["pods", "-n", "a/b"], 1, "a/b"),
        (["tokenreviews"], 1, "tokenreviews"),
        (["pods", "-o", "wide"], 2, "wide"),
        ([], 2, "--help"),
    ],
)
def test_a_mistake_fails_at_once(cluster, arguments, status, words):
    watch = cluster.listwatch("watch", *arguments, check=False)
    assert (watch.returncode, watch.stdout) == (status, "")
    assert words in watch.stderr


def test_it_reports_errors_while_it_retries(server):
    create(server, "default", "a")
    with server.spawn(program(), "watch", "cm", "-o", "json") as watch:
        wait_until(watch.lines)
        server.stop()
        watch.wait_for("retrying")
        server.start()
        create(server, "default", "b")
        wait_until(lambda: len(watch.lines()) == 2)
        assert watch.stop() == 0
    assert events(watch) == [("ADDED", "a"), ("ADDED", "b")]


def test_a_terminal_gets_aligned_coloured_and_harmless_lines(cluster, namespace):
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles"
    for name in ("a", "a-name-that-is-longer-than-most", "evil\x1b[2Jé"):
        cluster.api.create(roles, {"metadata": {"name": name, "labels": {"in": namespace}}})
    with watching(cluster, pty.openpty(), "roles", "-A", "-l", f"in={namespace}") as (_, output):
        lines = read_lines(output, 4)
        cluster.api.patch(f"{roles}/a", {"metadata": {"annotations": {"note": "private"}}})
        lines += read_lines(output, 1)

    assert "\x1b[32mADDED\x1b[0m" in lines[1]
    plain = [re.sub(r"\x1b\[\d+m", "", line) for line in lines]
    assert plain[0].split() == ["TIME", "EVENT", "NAMESPACE", "NAME", "VERSION", "CHANGED"]
    assert len({tuple(m.start() for m in re.finditer(r"\S+", line))[:5] for line in plain}) == 1
    assert "evil\\x1b[2Jé" in "".join(plain)
    assert plain[4].endswith(" metadata.annotations.note")


@pytest.mark.parametrize(("ends", "env"), [(pty.openpty, {"NO_COLOR": "1"}), (os.pipe, {})])
def test_colour_is_left_out_where_it_is_unwelcome(shared_server, ends, env):
    with watching(shared_server, ends(), "namespaces", "default", **env) as (_, output):
        assert re.fullmatch(r"[\d:]{8}  ADDED +default +\d+", read_lines(output, 2)[1])


def test_a_closed_pipe_stops_it_even_when_nothing_happens(shared_server):
    with watching(shared_server, os.pipe(), "ns", "default", "-o", "json") as (process, output):
        read_lines(output, 1)
        output.close()
        assert process.wait(PATIENCE) == 0


def test_an_interrupt_stops_it_while_its_reader_stalls(shared_server):
    namespace = shared_server.new_namespace()
    create(shared_server, namespace, "large", annotations={"text": "x" * 200_000})
    with watching(shared_server, os.pipe(), "cm", "-n", namespace, "-ojson") as (process, output):
        assert select.select([output], [], [], PATIENCE)[0]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
