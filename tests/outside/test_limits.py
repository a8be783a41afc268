"""The limits of docs/server.md. test_http.py has those of connections, streams and silent peers,
and test_custom_resources.py those of schemas."""

import contextlib
import json
import os
import resource
import socket
import time

import pytest

from harness import Listwatch, program, wait_until
from harness.api import PATCH_TYPES
from harness.wire import Http1, Http2

MEBIBYTE = 1 << 20
MAPS = "/api/v1/namespaces/default/configmaps"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
JSON, YAML = "application/json", "application/yaml"

# Far above what any of these needs, and far below what an input that got through would take.
MOST_MEGABYTES = 1500
MOST_CPU_SECONDS = 120


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Past a cap the process is ended, which fails the test. Only ASan can cap its memory."""
    server = Listwatch(tmp_path_factory.mktemp("capped"), "--in-memory", "--threads=1")
    options = os.environ.get("ASAN_OPTIONS", "")
    server.process_env = {"ASAN_OPTIONS": f"{options}:hard_rss_limit_mb={MOST_MEGABYTES}"}
    with server:
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (MOST_CPU_SECONDS,) * 2)
        server.api.create(MAPS, {"metadata": {"name": "a"}})
        yield server


def nested(depth):
    return '{"metadata": {"name": "b"}, "other": ' + "[" * depth + "]" * depth + "}"


def aliases(levels):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels)]
    return "\n".join(["metadata: {name: b}", "a0: &a0 text", *lines])


def padded(size):
    return '{"metadata": {"name": "b"}}'.ljust(size)


def operations(count):
    return json.dumps([{"op": "test", "path": "/kind", "value": "ConfigMap"}] * count)


def doublings(count):
    copies = [{"op": "copy", "from": "/other", "path": "/other/-"}] * count
    return json.dumps([{"op": "add", "path": "/other", "value": ["text"]}, *copies])


@pytest.mark.parametrize(
    ("type", "make", "within", "beyond", "status", "words"),
    [
        (JSON, padded, 3 * MEBIBYTE, 3 * MEBIBYTE + 1, 413, "limit is 3145728"),
        (JSON, nested, 490, 1_000_000, 400, "deep"),
        (YAML, nested, 490, 1_000_000, 400, "deep"),
        (YAML, aliases, 4, 30, 400, "aliases"),
        (PATCH_TYPES["json"], operations, 10_000, 10_001, 413, "10000"),
        (PATCH_TYPES["json"], doublings, 10, 100, 422, "cop"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_body_is_taken_up_to_a_limit(capped, type, make, within, beyond, status, words):
    target = ("PATCH", f"{MAPS}/a") if "patch" in type else ("POST", MAPS)

    def send(size):
        return capped.api.request(*target, make(size), {"Content-Type": type}, dryRun="All")

    send(within).ok()
    refusal = send(beyond)
    assert (refusal.status, words in refusal.text) == (status, True), refusal.text


def test_a_pattern_that_runs_wild_is_refused(capped):
    schema = {"type": "object", "properties": {"spec": {"type": "string", "pattern": "^(a+)+$"}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"plural": "things", "kind": "Thing"}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    capped.api.create(CRDS, {"metadata": {"name": "things.example.com"}, "spec": spec})

    def send(text):
        thing = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}
        path = "/apis/example.com/v1/things"
        return capped.api.request("POST", path, thing | {"spec": text}, dryRun="All")

    send("a" * 100_000).ok()
    refusal = send("a" * 100_000 + "!")
    assert (refusal.status, "too costly to match" in refusal.text) == (422, True)


def test_a_selector_is_limited_in_terms_but_a_set_is_one(capped):
    def terms(count):
        return ",".join(f"k{i}!=v" for i in range(count))

    assert capped.api.get(MAPS, labelSelector=terms(10_000))["items"]
    values = ",".join(f"v{i}" for i in range(50_000))
    assert capped.api.get(MAPS, labelSelector=f"k notin ({values})")["items"]
    for watch in False, True:
        refusal = capped.api.request("GET", MAPS, labelSelector=terms(10_001), watch=watch)
        assert (refusal.status, "the limit is 10000" in refusal.text) == (400, True)
    assert capped.api.request("GET", MAPS, labelSelector="k" * MEBIBYTE).status == 431


def test_a_scan_that_takes_many_turns_loses_nothing(capped):
    """So many terms leave each turn of the loop a few objects."""
    path = f"/api/v1/namespaces/{capped.new_namespace()}/secrets"
    wanted = ["s10", "s11", "s25"]
    for name in (f"s{i:02}" for i in range(40)):
        labels = {"z": "wanted"} if name in wanted else {}
        metadata = {"name": name, "labels": labels}
        capped.api.create(path, {"metadata": metadata, "stringData": {"k": "x" * 60_000}})
    slow = {"labelSelector": ",".join(f"!k{i}" for i in range(5000)) + ",z"}

    def names(items):
        return [item["metadata"]["name"] for item in items]

    assert names(capped.api.get(path, **slow)["items"]) == wanted
    zipped = capped.api.request("GET", path, headers={"Accept-Encoding": "gzip"}, **slow)
    assert zipped.headers["Content-Encoding"] == "gzip"
    assert names(zipped.json["items"]) == wanted
    assert names(capped.api.get(path, limit=2, **slow)["items"]) == wanted[:2]
    with capped.api.watch(path, **slow) as watch:
        assert names(event["object"] for event in watch.take(3)) == wanted
    assert names(capped.api.delete(path, **slow)["items"]) == wanted


def test_large_bodies_share_a_budget_and_small_ones_still_pass(capped):
    headers = {"content-type": JSON, "content-length": 3 * MEBIBYTE, "expect": "100-continue"}

    def create(size):
        return capped.api.request("POST", MAPS, padded(size), dryRun="All")

    with contextlib.ExitStack() as uploads:
        for _ in range(256 // 3):
            client = Http1(capped.port, capped.api.tls)
            uploads.callback(client.close)
            client.begin("POST", MAPS, headers)
            client.await_invitation()
        refusal = create(2 * MEBIBYTE)
        assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
        assert "too much memory" in refusal.json["message"]
        create(50_000).ok()
    wait_until(lambda: create(3 * MEBIBYTE).status == 201)


def test_a_body_counts_with_its_tree_until_its_answer_is_read(capped):
    """A megabyte of text, whose tree takes up all the room."""
    path = "/apis/apps/v1/namespaces/default/controllerrevisions?dryRun=All"
    body = {"metadata": {"name": "b"}, "revision": 1, "data": {"numbers": [0] * 700_000}}
    with contextlib.closing(Http2(capped.port, capped.api.tls)) as client:
        capped.api.tls.set_alpn_protocols(["http/1.1"])  # Http2 has changed what they share.
        client.begin("POST", path, {"content-type": JSON}).is_stalled = True
        client.send(json.dumps(body, separators=(",", ":")).encode())
        assert client.head()[0] == 201
        assert capped.api.request("POST", MAPS, padded(MEBIBYTE), dryRun="All").status == 429
        capped.api.create(MAPS, padded(1000), dryRun="All")
    wait_until(
        lambda: capped.api.request("POST", MAPS, padded(MEBIBYTE), dryRun="All").status == 201
    )


def test_a_write_is_not_made_after_its_timeout(capped):
    body = json.dumps({"metadata": {"name": "late"}}).encode()
    headers = {"content-type": JSON, "content-length": len(body), "expect": "100-continue"}
    with contextlib.closing(Http1(capped.port, capped.api.tls)) as client:
        client.begin("POST", f"{MAPS}?timeout=20ms", headers)
        client.await_invitation()
        invited = time.monotonic()
        wait_until(lambda: time.monotonic() - invited > 0.03)
        client.send(body)
        assert client.head()[0] == 504
        assert json.loads(client.body())["reason"] == "Timeout"
    assert capped.api.request("GET", f"{MAPS}/late").status == 404
    capped.api.create(MAPS, body, timeout="10m")


def test_a_crowd_leaves_the_store_its_descriptors(tmp_path, monkeypatch):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 64\nexec "{program()}" "$@"\n')
    limited.chmod(0o700)
    monkeypatch.setattr("harness.server.program", lambda: limited)
    with Listwatch(tmp_path, "--threads=2") as server, contextlib.ExitStack() as crowd:
        server.api.get(MAPS)
        for _ in range(100):
            crowd.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        wait_until(lambda: "new connections have to wait" in server.log)
        server.api.request("POST", "/listwatch/v1/store/defrag").ok()
        crowd.close()
        assert server.as_user("root").get(MAPS)["kind"] == "ConfigMapList"


def test_the_store_works_on_without_a_descriptor_to_spare(server):
    server.api.get(MAPS)
    pid = server.process.pid
    former = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, former[1]))
    refusal = server.api.request("POST", "/listwatch/v1/store/defrag")
    created = server.api.request(
        "POST", MAPS, {"metadata": {"name": "a"}, "data": {"k": "x" * 900_000}}
    )
    resource.prlimit(pid, resource.RLIMIT_NOFILE, former)

    assert (refusal.status, "Too many open files" in refusal.text) == (500, True)
    server.api.request("POST", "/listwatch/v1/store/defrag").ok()
    server.restart()
    assert server.api.get(f"{MAPS}/a") == created.ok()


def test_what_the_server_adds_cannot_nest_an_object_too_deeply(capped):
    """A null in fieldsV1 is stored as {}, which is one level more."""

    def create(levels):
        entry = {"operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": 0}
        body = json.dumps({"metadata": {"name": "deep", "managedFields": [entry]}})
        fields = '{"f:a":' * levels + "null" + "}" * levels
        return capped.api.request("POST", MAPS, body.replace(": 0", f": {fields}"))

    refused = create(496)
    assert (refused.status, "would be nested" in refused.text) == (400, True)
    assert create(495).status == 201
    assert capped.api.request("DELETE", f"{MAPS}/deep").status == 200
