"""`listwatch history`, and its route."""

import re
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from differential.definitions import CRDS, condition, crd, version
from harness import wait_until

from .words import (
    as_user,
    change,
    configmaps,
    create,
    granted,
    is_on_etcd,
    on_terminal,
    parsed,
    revision,
)

ROUTE = "/listwatch/v1/history"


def history(server, *arguments, **options):
    return server.listwatch("history", *arguments, **options)


def headings(result):
    return [line for line in result.lines() if re.match(r"[A-Z]+ +revision", line)]


def test_it_holds_what_a_watch_saw_through_deletion_and_a_second_life(either, space):
    start = revision(create(either, space, "a-longer-name"))
    create(either, space, "a", n="1")
    change(either, space, "a-longer-name", n="other")
    change(either, space, "a", n="2")
    either.api.delete(f"{configmaps(space)}/a")
    create(either, space, "a", n="3")
    query = {"resourceVersion": start, "fieldSelector": "metadata.name=a"}
    with either.api.watch(configmaps(space), **query) as watch:
        seen = watch.take(4)

    result = history(either, "cm", "a", "-n", space, "-o", "json")
    assert (parsed(result.lines()), result.stderr) == (seen, "")
    shown = [line.split()[:3] for line in headings(history(either, "cm", "a", "-n", space))]
    assert shown == [[e["type"], "revision", str(revision(e["object"]))] for e in seen]


def test_it_is_whole_when_it_takes_many_batches(either, space):
    filler = "x" * 100_000
    versions = [revision(create(either, space, "a", filler=filler))]
    versions += [revision(change(either, space, "a", n=str(n))) for n in range(25)]
    events = parsed(history(either, "cm", "a", "-n", space, "-o", "json").lines())
    assert [revision(event["object"]) for event in events] == versions


def test_it_names_each_writer_even_within_one_second(either, space):
    path, root = f"{configmaps(space)}/a", either.as_user("root")
    body = {"metadata": {"name": "a"}, "data": {"x": "0", "y": "0"}}
    either.api.create(configmaps(space), body, fieldManager="maker")
    writes = [("zed", "x"), ("abe", "y"), ("zed", "x"), ("abe", "y"), ("abe", "x")]
    for number, (manager, key) in enumerate(writes, 1):
        root.patch(path, {"data": {key: str(number)}}, fieldManager=manager)
    root.patch(path, {"data": {"y": None}}, fieldManager="remover")
    root.request("DELETE", path, headers={"User-Agent": "sweeper/1"}).ok()

    lines = headings(history(either, "cm", "a", "-n", space, env={"TZ": "UTC"}))
    managers = [manager for manager, _ in writes]
    if is_on_etcd(either):
        expected = [f"with {name}" for name in ["maker", *managers]] + ["writer not recorded"] * 2
    else:
        managers += ["remover", "sweeper"]
        expected = ["by admin with maker", *(f"by root with {name}" for name in managers)]
    assert [line.rpartition("  ")[2] for line in lines] == expected
    written = datetime.fromisoformat(lines[1].split("  ")[2]).replace(tzinfo=timezone.utc)
    assert abs(datetime.now(timezone.utc) - written) < timedelta(minutes=10)


def test_at_prints_the_object_as_it_was(either, space):
    first = create(either, space, "a", n="1")
    between = revision(create(either, space, "b"))
    second = change(either, space, "a", n="2")
    either.api.delete(f"{configmaps(space)}/a")
    gone = revision(change(either, space, "b", n="1"))

    def at(number, *flags):
        return history(either, "cm", "a", "-n", space, "--at", number, *flags, check=False)

    assert yaml.safe_load(at(between).stdout) == first
    assert at(revision(second), "-o", "json").json() == second
    for number, words in [(gone, "did not exist"), (gone + 10**6, "in the future")]:
        failed = at(number)
        assert (failed.returncode, failed.stdout) == (1, "")
        assert words in failed.stderr


@pytest.mark.parametrize("store", ["embedded", "etcd"])
def test_it_says_when_older_history_was_compacted(store, request, start_server):
    flags = ["--etcd", request.getfixturevalue("etcd").url] if store == "etcd" else []
    server = start_server(*flags)
    lost = revision(create(server, "default", "a", n="1"))
    kept = change(server, "default", "a", n="2")
    end = revision(create(server, "default", "b"))
    server.api.delete(f"{configmaps('default')}/b")
    server.compact()
    change(server, "default", "a", n="3")

    shown = history(server, "cm", "a")
    notice = re.fullmatch(r"History before revision (\d+) has been compacted\.", shown.lines()[0])
    assert int(notice[1]) >= end
    assert headings(shown)[0].split()[:3] == ["EXISTED", "revision", str(revision(kept))]
    assert shown.lines()[-1] == '  ~ data.n: "2" → "3"'

    result = history(server, "cm", "a", "-o", "json")
    assert [event["type"] for event in parsed(result.lines())] == ["ADDED", "MODIFIED"]
    assert "compacted" in result.stderr
    assert history(server, "cm", "a", "--at", revision(kept), "-ojson").json() == kept
    assert "has been compacted" in history(server, "cm", "a", "--at", lost, check=False).stderr
    gone = history(server, "cm", "b", check=False)
    assert (gone.returncode, gone.stdout) == (1, "")
    assert "compacted" in gone.stderr
    server.stop()


def test_it_notices_when_somebody_else_has_compacted_etcd(etcd, start_server):
    server = start_server("--etcd", etcd.url)
    first = revision(create(server, "default", "a"))

    def compact_after_a_change(value):
        change(server, "default", "a", n="lost")
        end = revision(change(server, "default", "a", n=value))
        etcd.compact()
        return end

    end = compact_after_a_change("1")
    assert f"begins at {end}" in history(server, "cm", "a", "--at", first, check=False).stderr
    end = compact_after_a_change("2")
    shown = history(server, "cm", "a")
    assert shown.lines()[0] == f"History before revision {end} has been compacted."
    assert [line.split()[:3] for line in headings(shown)] == [["EXISTED", "revision", str(end)]]


def test_it_needs_the_right_to_watch_that_very_object(either, space):
    create(either, space, "a")
    create(either, space, "b")
    rule = {"apiGroups": [""], "resources": ["configmaps", "namespaces"]}

    def status(**query):
        usual = {"version": "v1", "resource": "configmaps", "namespace": space, "name": "a"}
        return either.as_user("alice").request("GET", ROUTE, **usual | query).status

    with granted(either, "alice", rule | {"verbs": ["get", "list"]}, space):
        refused = history(either, "cm", "a", "-n", space, *as_user(either, "alice"), check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert 'cannot watch resource "configmaps"' in refused.stderr
    with granted(either, "alice", {"nonResourceURLs": ["*"], "verbs": ["*"]}):
        assert status() == 403
    with granted(either, "alice", rule | {"verbs": ["watch"], "resourceNames": ["a"]}, space):
        assert headings(history(either, "cm", "a", "-n", space, *as_user(either, "alice")))
        assert [status(name="b"), status(name="b", revision=1), status(name="")] == [403] * 3
        assert [status(namespace="default"), status(resource="secrets")] == [403] * 2
    with granted(either, "alice", rule | {"verbs": ["watch"]}, space):
        assert status(resource="namespaces", name="default") == 400
        assert status(name="../../secrets/default/a") == 400


def test_it_serves_every_version_of_a_resource(either, space):
    definition = crd(version("v1"), version("v2"), group=f"{space}.example.com")
    path = f"{CRDS}/{either.api.create(CRDS, definition)['metadata']['name']}"
    wait_until(lambda: condition("Established")(either.api.get(path)))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    cases = [
        (f"{space}.example.com", "widgets", "Widget", {"size": 1}),
        ("autoscaling", "horizontalpodautoscalers", "HorizontalPodAutoscaler",
         {"scaleTargetRef": target, "maxReplicas": 3, "targetCPUUtilizationPercentage": 50}),
    ]  # fmt: skip
    for group, plural, kind, spec in cases:
        body = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec}
        either.api.create(f"/apis/{group}/v1/namespaces/{space}/{plural}", body)
        for name in ("v1", "v2"):
            served = either.api.get(f"/apis/{group}/{name}/namespaces/{space}/{plural}/a")
            result = history(either, f"{plural}.{name}.{group}", "a", "-n", space, "-ojson")
            assert result.json() == {"type": "ADDED", "object": served}


def test_an_object_without_a_namespace_has_one_too(either, space):
    assert history(either, "ns", space, "-ojson").json()["object"]["metadata"]["name"] == space


def test_colour_is_for_terminals_and_text_stays_text(shared_server):
    space = shared_server.new_namespace()
    create(shared_server, space, "a", one="plain", many="a\nb\n")
    change(shared_server, space, "a", one="\x1b[2J\x9b", many="a\n\x1b[2J\r\n")
    arguments = ["history", "cm", "a", "-n", space]

    coloured = on_terminal(shared_server, *arguments)
    assert '\x1b[31m"plain"\x1b[0m' in coloured
    plain = on_terminal(shared_server, *arguments, NO_COLOR="1")
    assert plain == re.sub(r"\x1b\[\d+m", "", coloured)
    assert plain.replace("\r\n", "\n") == shared_server.listwatch(*arguments).stdout
    assert all(line.isprintable() for line in plain.split("\r\n"))
    assert "+ \\x1b[2J\\x0d" in plain
    whole = on_terminal(shared_server, *arguments, "--at", re.findall(r"revision (\d+)", plain)[-1])
    assert all(line.isprintable() for line in whole.split("\r\n"))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["history", "cm"], 2, "RESOURCE NAME"),
        (["history", "cm", ""], 2, "empty"),
        (["history", "v1/configmaps"], 2, "RESOURCE NAME"),
        (["trace", "cm/"], 2, "empty"),
        (["watch", "cm/a", "b"], 2, "has a name already"),
        (["history", "cm", "a", "--at", "0"], 2, "--at takes a revision"),
        (["history", "cm", "a", "-o", "yaml"], 2, "yaml"),
        (["history", "cm", "never-made"], 1, "no history"),
        (["history", "absentees", "a"], 1, "absentees"),
        (["history", "tokenreviews", "a"], 1, "not stored"),
        (["trace", "tokenreviews"], 1, "not stored"),
        (["trace", "pods", "-n", "a/b"], 1, "a/b"),
        (["trace", "pods", "-o", "wide"], 2, "wide"),
        (["watchers", "absentees"], 1, "absentees"),
        (["watch", "pods", "--diff", "-o", "json"], 2, "--diff"),
    ],
)
def test_a_mistake_fails_at_once(shared_server, arguments, status, words):
    result = shared_server.listwatch(*arguments, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_an_object_is_named_as_for_kubectl(shared_server):
    spellings = (["ns", "default"], ["namespace/default"], ["v1/namespaces", "default"])
    (answer,) = {history(shared_server, *words, "-ojson").stdout for words in spellings}
    assert '"name":"default"' in answer


@pytest.mark.parametrize("command", [["history", "ns", "default"], ["trace", "ns"], ["watchers"]])
def test_another_server_is_named_as_the_cause(reference, command):
    for flags in ([], as_user(reference, "alice")):
        result = reference.listwatch(*command, *flags, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"needs a listwatch server, and {reference.url} is not one" in result.stderr
