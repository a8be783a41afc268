"""`listwatch trace`, and its route."""

import contextlib
import re
import signal
import time

import pytest

from harness import program, wait_until

from .words import (
    as_user,
    change,
    configmaps,
    create,
    granted,
    parsed,
    release,
    revision,
    stalled,
)

ROUTE = "/listwatch/v1/trace"
HOPS = ["received", "submitted", "committed", "cached", "written", "reflector", "fifo", "handler"]


@contextlib.contextmanager
def tracing(server, *arguments):
    with server.spawn(program(), "trace", *arguments) as trace:
        wait_until(trace.lines)
        yield trace


def hops_of(trace, written):
    return [hop for hop in parsed(trace.lines())[1:] if hop["revision"] == revision(written)]


def now_us():
    return time.time_ns() // 1000


def test_an_event_passes_every_hop_in_order(either, space):
    create(either, space, "before")
    with tracing(either, "cm", "a", "-n", space, "-o", "json") as trace:
        create(either, space, "other")
        create(either, either.new_namespace(), "a")
        began = now_us()
        body, agent = {"metadata": {"name": "a"}}, {"User-Agent": "writer/1"}
        written = either.as_user("root").request("POST", configmaps(space), body, agent).ok()
        either.api.delete(f"{configmaps(space)}/a")
        wait_until(lambda: len(trace.lines()) == 1 + 2 * len(HOPS))
        ended = now_us()
        assert trace.stop(signal.SIGINT) == 0

    assert {(hop["namespace"], hop["name"]) for hop in parsed(trace.lines())[1:]} == {(space, "a")}
    hops = {hop["hop"]: hop for hop in hops_of(trace, written)}
    times = [began, *(hops[name]["atMicroseconds"] for name in HOPS), ended]
    assert times == sorted(times)
    assert [hops["received"][key] for key in ("verb", "user", "userAgent")] == [
        "create",
        "root",
        "writer/1",
    ]
    assert hops["written"]["userAgent"].startswith("listwatch/")
    assert trace.stderr == ""


def test_it_draws_each_event_and_names_the_watchers(either, space):
    start = revision(create(either, space, "a"))
    agents = ["scheduler/1", "odd\u00e9 <b>"]
    with contextlib.ExitStack() as parts:
        for agent in agents:
            parts.enter_context(
                either.api.watch(configmaps(space), {"User-Agent": agent}, resourceVersion=start)
            )
        trace = parts.enter_context(tracing(either, "cm", "-n", space))
        written = change(either, space, "a", n="1")
        for words in ["received", "to scheduler/1, as admin", "to odd\ufffd <b>", "handler"]:
            trace.wait_for(words)
        lines = trace.lines()

        with either.api.watch(configmaps(space), {"User-Agent": "late"}, resourceVersion=start):
            trace.wait_for("to late")
        assert trace.stop() == 0

    assert lines[0].startswith(f"Tracing configmaps in namespace {space}, after revision")
    assert re.fullmatch(
        rf"[\d:.]{{12}}  MODIFIED  configmaps {space}/a  revision {revision(written)}.*", lines[2]
    )
    drawn = [re.match(r"  (\w+) +-?\d+\.\d{3} ms +━*●", line) for line in lines]
    assert sorted(hop[1] for hop in drawn if hop) == sorted([*HOPS, "written", "written"])
    assert trace.lines()[-2].endswith(f"revision {revision(written)}  (continued)")


def test_a_crowd_of_watchers_is_counted(shared_server):
    space = shared_server.new_namespace()
    with contextlib.ExitStack() as parts:
        for _ in range(12):
            parts.enter_context(shared_server.api.watch(configmaps(space)))
        trace = parts.enter_context(tracing(shared_server, "-n", space))
        create(shared_server, space, "a")

        def told():
            counted = re.findall(r"to the last of (\d+) more", trace.stdout)
            return trace.stdout.count("to (no user agent)") + sum(map(int, counted))

        wait_until(lambda: told() == 12)
        assert trace.stop() == 0


def test_the_route_follows_all_resources_with_their_objects(either, space):
    first = create(either, space, "a", n="1")
    accounts = f"/api/v1/namespaces/{space}/serviceaccounts"
    with either.api.watch(ROUTE, watch=None, namespace=space, objects=True) as trace:
        assert next(trace)["hop"] == "started"
        second = change(either, space, "a", n="2")
        account = either.api.create(accounts, {"metadata": {"name": "b"}})
        either.api.delete(f"{configmaps(space)}/a")
        hops = trace.until(lambda hop: hop["hop"] == "cached" and hop["type"] == "DELETED")
    assert [
        (hop["resource"], hop["type"], hop.get("previous"), hop.get("object"))
        for hop in hops
        if hop["hop"] == "cached"
    ] == [
        ("configmaps", "MODIFIED", first, second),
        ("serviceaccounts", "ADDED", None, account),
        ("configmaps", "DELETED", second, None),
    ]


def test_a_slow_tracer_is_told_how_much_it_lost(either, space):
    writes, hops_per_write = 12, 4
    create(either, space, "a", filler="x" * 300_000)
    with stalled(either, f"{ROUTE}?namespace={space}&objects=true") as wire:
        for number in range(writes):
            change(either, space, "a", n=str(number))

        def hops():
            return parsed(wire.stream.body.decode().split("\n")[1:-1])

        release(wire)
        wire.pump(lambda: b'"hop":"dropped"' in wire.stream.body and wire.stream.body[-1:] == b"\n")
        assert sum(hop.get("count", 1) for hop in hops()) == writes * hops_per_write
        assert len(hops()) < writes * hops_per_write

        create(either, space, "afterwards")
        wire.pump(lambda: b"afterwards" in wire.stream.body)


def test_a_write_through_another_replica_shows_the_hops_that_are_known(etcd_flags, start_server):
    here, there = start_server(*etcd_flags), start_server(*etcd_flags)
    with tracing(here, "cm") as trace:
        create(there, "default", "a")
        trace.wait_for("handler")
        here.stop()
        assert trace.wait() == 1
    assert "no request seen" in trace.lines()[2]
    assert [line.split()[0] for line in trace.lines() if line.startswith("  ")] == HOPS[2:]
    assert "the server has ended the trace" in trace.stderr


def test_without_a_resource_it_follows_all(either, space):
    with tracing(either) as trace:
        status = {"status": {"conditions": [{"type": "Seen", "status": "True"}]}}
        root = either.as_user("root")
        root.headers["User-Agent"] = "operator/2"
        root.patch(f"/api/v1/namespaces/{space}/status", status, fieldManager="reporter")
        trace.wait_for("patch status from operator/2 (reporter), as root")
        create(either, space, "a")
        trace.wait_for(f"MODIFIED  namespaces {space}  revision")
        trace.wait_for(f"ADDED     configmaps {space}/a  revision")
        assert trace.stop() == 0


@pytest.mark.parametrize("command", ["trace", "watchers"])
def test_it_is_for_administrators(shared_server, command):
    route, bob = f"/listwatch/v1/{command}", shared_server.as_user("bob")
    with granted(shared_server, "bob", {"nonResourceURLs": ["*"], "verbs": ["*"]}):
        refused = shared_server.listwatch(command, *as_user(shared_server, "bob"), check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "is for administrators" in refused.stderr
    everything = {"apiGroups": ["*"], "resources": ["*"]}
    with granted(shared_server, "bob", everything | {"verbs": ["get", "list"]}):
        assert bob.request("GET", route).status == 403
    with granted(shared_server, "bob", everything | {"verbs": ["*"]}):
        with bob.watch(route, watch=None) as answer:
            assert answer.status == 200
        assert bob.request("GET", route, misspelt=1).status == 400
        assert bob.request("POST", route).status == 405
    assert shared_server.as_user(None).request("GET", route).status in (401, 403)
