"""No acknowledged write and no event is lost: not to a crash, a restart or a stalled reader."""

import http.client
import itertools
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from harness import wait_until

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"


def version(item):
    return int(item["metadata"]["resourceVersion"])


def create(api, name, value=""):
    return api.create(CONFIGMAPS, {"metadata": {"name": name}, "data": {"k": value}})


def change(api, name, value):
    return api.patch(f"{CONFIGMAPS}/{name}", {"data": {"k": value}})


def summary(event):
    item = event["object"]
    return event["type"], item["metadata"]["name"], item["data"]["k"]


def write_until_it_dies(api, prefix, acknowledged):
    """Notes the event of each write that was answered. No two writes have the same one."""
    try:
        for number in itertools.count():
            name = f"{prefix}-{number}"
            create(api, name, "first")
            acknowledged.append(("ADDED", name, "first"))
            change(api, name, "second")
            acknowledged.append(("MODIFIED", name, "second"))
            if number % 2:
                api.delete(f"{CONFIGMAPS}/{name}")
                acknowledged.append(("DELETED", name, "second"))
    except (OSError, http.client.HTTPException):
        return


def read_until_it_dies(watch):
    events = []
    try:
        events.extend(watch)
    except (OSError, ValueError, http.client.HTTPException):
        pass
    return events


def crash_under_load(server, prefix, writers, writes):
    """Returns what the writers were told, and what a watcher saw, before the crash."""
    acknowledged = []
    now = version(server.api.get(CONFIGMAPS))
    with (
        server.api.watch(CONFIGMAPS, resourceVersion=now) as watch,
        ThreadPoolExecutor(writers + 1) as threads,
    ):
        reading = threads.submit(read_until_it_dies, watch)
        writing = [
            threads.submit(write_until_it_dies, server.api, f"{prefix}-{writer}", acknowledged)
            for writer in range(writers)
        ]
        try:
            wait_until(lambda: len(acknowledged) >= writes or any(w.done() for w in writing))
        finally:
            server.kill()
        for writer in writing:
            writer.result()
        assert len(acknowledged) >= writes
        return acknowledged, reading.result()


def test_kill_9_under_load_loses_nothing_that_anyone_was_told(server):
    writers, crashes = 8, 4
    start = version(server.api.get(CONFIGMAPS))
    acknowledged, seen = [], []
    for crash in range(crashes):
        told, watched = crash_under_load(server, f"crash-{crash}", writers, writes=100 + 37 * crash)
        acknowledged += told
        seen += watched
        server.start()

    last = create(server.api, "last")
    with server.api.watch(CONFIGMAPS, resourceVersion=start) as watch:
        history = watch.until(lambda event: event["object"] == last)

    by_version = {version(event["object"]): event for event in history}
    assert [version(event["object"]) for event in history] == sorted(by_version)
    assert [by_version.get(version(event["object"])) for event in seen] == seen
    assert set(acknowledged) - set(map(summary, history)) == set()
    # At each crash, each writer had at most one write unanswered.
    assert len(history) <= len(acknowledged) + writers * crashes + 1

    latest = {event["object"]["metadata"]["name"]: event for event in history}
    alive = {name: version(e["object"]) for name, e in latest.items() if e["type"] != "DELETED"}
    items = server.api.get(CONFIGMAPS)["items"]
    assert {item["metadata"]["name"]: version(item) for item in items} == alive


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_watch_resumes_across_a_restart_without_a_relist(server, end):
    resume_from = version(create(server.api, "a", "1"))
    change(server.api, "a", "2")
    create(server.api, "b", "1")
    server.api.delete(f"{CONFIGMAPS}/a")
    getattr(server, end)()
    server.start()
    change(server.api, "b", "2")

    with server.api.watch(CONFIGMAPS, resourceVersion=resume_from) as watch:
        create(server.api, "last", "1")
        assert [summary(event) for event in watch.take(5)] == [
            ("MODIFIED", "a", "2"),
            ("ADDED", "b", "1"),
            ("DELETED", "a", "2"),
            ("MODIFIED", "b", "2"),
            ("ADDED", "last", "1"),
        ]


def test_a_generated_name_that_splits_a_character_finds_its_object(shared_server):
    roles = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{shared_server.new_namespace()}/roles"
    created = shared_server.api.create(roles, {"metadata": {"generateName": "a" + "é" * 40}})
    assert shared_server.api.get(f"{roles}/{quote(created['metadata']['name'])}") == created


def test_pages_continue_across_a_restart(server):
    created = [create(server.api, name) for name in "abc"]
    first = server.api.get(CONFIGMAPS, limit=1)
    change(server.api, "b", "later")
    server.restart()

    rest = server.api.get(CONFIGMAPS, **{"continue": first["metadata"]["continue"]})
    assert list(map(version, first["items"] + rest["items"])) == list(map(version, created))


def test_a_compaction_outlives_a_crash(server):
    expired = version(create(server.api, "a"))
    change(server.api, "a", "1")
    latest = version(change(server.api, "a", "2"))
    server.compact()
    server.kill()
    server.start()

    with server.api.watch(CONFIGMAPS, resourceVersion=expired) as watch:
        assert [(event["type"], event["object"]["code"]) for event in watch] == [("ERROR", 410)]
    assert version(create(server.api, "b")) > latest


def outrun(server, start):
    """Writes far more than sockets and the ring hold, while a healthy watcher keeps step."""
    written = []
    with server.api.watch(CONFIGMAPS, resourceVersion=start) as healthy:
        for number in range(200):
            written.append(version(change(server.api, "a", f"{number:0100000}")))
            assert version(next(healthy)["object"]) == written[-1]
    return written


def test_a_stalled_watcher_delays_nobody_and_misses_nothing(start_server):
    server = start_server("--ring-size", "1Mi")
    start = version(create(server.api, "a"))
    with server.api.watch(CONFIGMAPS, resourceVersion=start) as stalled:
        written = outrun(server, start)
        assert [version(event["object"]) for event in stalled.take(len(written))] == written

        create(server.api, "live")
        assert next(stalled)["object"]["metadata"]["name"] == "live"


def test_a_stalled_watcher_overtaken_by_compaction_gets_410_and_no_gap(start_server):
    server = start_server("--ring-size", "1Mi")
    start = version(create(server.api, "a"))
    with server.api.watch(CONFIGMAPS, resourceVersion=start) as stalled:
        written = outrun(server, start)
        server.compact()
        *events, error = stalled

    assert [version(event["object"]) for event in events] == written[: len(events)]
    assert (error["type"], error["object"]["code"]) == ("ERROR", 410)
