"""Two replicas on one etcd, while that works and while it does not."""

import contextlib
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Listwatch, Process, peer, program, run, wait_until
from harness.relay import Relay
from test_etcd import CONFIGMAPS, changes, metric, named, version
from test_services import SERVICES, assert_claims_match, service

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


@pytest.fixture(scope="module")
def _replicas(shared_etcd, tmp_path_factory):
    """Both have their first start at once. The second reaches etcd through `relay`."""
    folder = tmp_path_factory.mktemp("replicas")
    flags = ["--etcd-prefix=/replicas", "--authority-dir", folder / "authority"]
    with Relay(shared_etcd) as relay, contextlib.ExitStack() as stack:
        servers = [
            Listwatch(folder / name, "--etcd", url, *flags)
            for name, url in [("a", shared_etcd.url), ("b", relay.url)]
        ]
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, servers))
        yield *servers, relay


@pytest.fixture
def replicas(_replicas):
    a, b, relay = _replicas
    relay.mend()
    await_ready(b)
    return a, b


@pytest.fixture
def relay(_replicas):
    return _replicas[2]


@pytest.fixture
def configmaps(replicas):
    return f"/api/v1/namespaces/{replicas[0].new_namespace()}/configmaps"


def readiness(server):
    return server.api.request("GET", "/readyz").status


def await_ready(*servers):
    for server in servers:
        wait_until(lambda server=server: readiness(server) == 200, "/readyz to pass")


def assert_retryable(answer, status=503):
    assert (answer.status, answer.headers.get("retry-after")) == (status, "1"), answer.text


def assert_expires(watch):
    event = next(watch)
    assert (event["type"], event["object"].get("code")) == ("ERROR", 410)


def crd(plural):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    versions = [
        {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    ]
    names = {"plural": plural, "kind": plural.title()}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": versions}
    return named(f"{plural}.example.com", spec=spec)


def custom(plural, name):
    return named(name, apiVersion="example.com/v1", kind=plural.title())


def test_replicas_share_an_authority_and_a_token_key(replicas):
    a, b = replicas
    assert a.ca_file.read_text() == b.ca_file.read_text()
    a.kubectl("--server", b.url, "create", "serviceaccount", "robot")
    token = a.kubectl("create", "token", "robot").stdout.strip()
    assert b.with_token(token).request("GET", "/api").status == 200


def test_a_read_sees_every_acknowledged_write(replicas, configmaps):
    replicas[0].api.create(configmaps, named("a"))
    for turn in range(100):
        writer, reader = replicas[turn % 2], replicas[1 - turn % 2]
        written = writer.api.patch(f"{configmaps}/a", {"data": {"turn": str(turn)}})
        assert reader.api.get(f"{configmaps}/a") == written


def test_no_update_is_lost(replicas, configmaps):
    replicas[0].api.create(configmaps, named("a"))

    def add_key(number):
        replicas[number % 2].api.patch(f"{configmaps}/a", {"data": {f"k{number}": ""}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_key, range(64)))
    assert len(replicas[0].api.get(f"{configmaps}/a")["data"]) == 64


def test_versions_and_continue_tokens_carry_over(replicas, configmaps):
    a, b = replicas
    for name in "abc":
        a.api.create(configmaps, named(name))
    whole = a.api.get(configmaps)
    first = a.api.get(configmaps, limit=1)
    a.api.delete(f"{configmaps}/b")
    b.api.create(configmaps, named("d"))
    rest = b.api.get(configmaps, **{"continue": first["metadata"]["continue"]})
    assert first["items"] + rest["items"] == whole["items"]
    with b.api.watch(configmaps, resourceVersion=version(first)) as watch:
        assert changes(watch.take(2)) == [("DELETED", "b"), ("ADDED", "d")]


def test_a_replica_that_is_cut_off_says_so_and_catches_up(replicas, relay, configmaps):
    a, b = replicas
    before = b.api.create(configmaps, named("before"))
    with b.api.watch(configmaps, resourceVersion=version(before)) as watch:
        relay.cut()
        missed = a.api.create(configmaps, named("missed"))
        lagging = b.api.request("GET", f"{configmaps}?resourceVersion={version(missed)}")
        assert_retryable(lagging, 504)
        assert lagging.json["details"]["causes"][0]["reason"] == "ResourceVersionTooLarge"
        assert len(b.api.get(configmaps, resourceVersion="0")["items"]) == 1
        assert readiness(b) == 500
        assert b.api.request("GET", "/livez").status == 200
        assert metric(b, "listwatch_etcd_connected") == 0
        assert_retryable(b.api.request("GET", configmaps))
        assert_retryable(b.api.request("GET", f"{configmaps}?watch=1"))
        assert_retryable(b.api.request("POST", configmaps, named("refused")))

        relay.mend()
        await_ready(b)
        a.api.create(configmaps, named("after"))
        assert changes(watch.take(2)) == [("ADDED", "missed"), ("ADDED", "after")]


def test_a_replica_that_stays_cut_off_sends_its_watchers_away(replicas, relay, configmaps):
    a, b = replicas
    start = version(b.api.create(configmaps, named("before")))
    with b.api.watch(configmaps, resourceVersion=start) as watch:
        relay.cut()
        a.api.create(configmaps, named("missed"))
        assert list(watch) == []
    refusal = b.api.request("GET", configmaps, watch=True, resourceVersion=start)
    assert_retryable(refusal)
    assert refusal.headers["connection"] == "close"

    relay.mend()
    await_ready(b)
    for server in replicas:
        with server.api.watch(configmaps, resourceVersion=start) as watch:
            assert changes(watch.take(1)) == [("ADDED", "missed")]


def test_replicas_that_start_in_one_folder_share_its_authority(etcd_flags, tmp_path):
    command = [program(), "serve", "--listen=127.0.0.1:0", *etcd_flags]
    with Process(*command, cwd=tmp_path) as a, Process(*command, cwd=tmp_path) as b:
        urls, kubeconfigs = [], []
        for server in (a, b):
            server.wait_for("kubectl create")
            urls += re.findall(r"serving at (\S+)\.", server.stdout)
            kubeconfigs += re.findall(r"KUBECONFIG='?([^'\s]+)", server.stdout)
        assert len(set(kubeconfigs)) == 2
        for kubeconfig, url in zip(kubeconfigs, reversed(urls), strict=True):
            run(peer("kubectl"), "--kubeconfig", kubeconfig, "--server", url, "get", "--raw=/api")
        assert (a.stop(), b.stop()) == (0, 0)
    assert list(tmp_path.glob(".listwatch/*kubeconfig")) == []


def test_a_write_whose_answer_is_lost_is_not_sent_again(replicas, relay, configmaps):
    a, b = replicas
    b.api.get(configmaps)
    with ThreadPoolExecutor() as pool:
        relay.answers_flow.clear()
        pending = pool.submit(b.api.request, "POST", configmaps, named("a"))
        wait_until(lambda: a.api.get(configmaps)["items"])
        relay.cut()
        relay.mend()
        answer = pending.result()
    assert (answer.status, answer.headers.get("retry-after")) == (504, None)
    assert "may or may not" in answer.json["message"]


def test_a_write_that_etcd_acknowledged_does_not_wait_out_an_outage(replicas, relay, configmaps):
    _, b = replicas
    writes = metric(b, "listwatch_store_writes_total")
    relay.drop_answers("unannounced")  # its event has its name, and its acknowledgement has not
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(b.api.request, "POST", configmaps, named("unannounced"))
        wait_until(lambda: metric(b, "listwatch_store_writes_total") > writes)
        relay.cut()
        assert pending.result().status == 201
    assert re.search("behind a write .*etcd is unavailable", b.log)
    relay.mend()
    await_ready(b)
    assert b.api.get(f"{configmaps}/unannounced") == pending.result().json


def test_a_replica_that_misses_a_compaction_rebuilds(replicas, relay, configmaps):
    a, b = replicas
    before = b.api.create(configmaps, named("before"))
    with b.api.watch(configmaps, resourceVersion=version(before)) as watch:
        relay.cut()
        a.api.delete(f"{configmaps}/before")
        a.api.create(configmaps, named("missed"))
        a.compact()
        relay.mend()
        assert_expires(watch)
    await_ready(b)
    with b.api.watch(configmaps, resourceVersion=version(before)) as watch:
        assert_expires(watch)
    assert b.api.get(configmaps)["items"] == a.api.get(configmaps)["items"]


def test_a_compaction_by_one_holds_for_all(replicas, configmaps):
    a, b = replicas
    old = a.api.create(configmaps, named("a"))
    a.api.create(configmaps, named("b"))
    a.compact()
    b.api.get(configmaps)
    with b.api.watch(configmaps, resourceVersion=version(old)) as watch:
        assert_expires(watch)


def test_one_replica_compacts_by_age(etcd, start_server):
    a, b = (start_server("--etcd", etcd.url, "--history-age=300ms") for _ in "ab")
    written = int(version(a.api.create(CONFIGMAPS, named("a"))))
    for server in (a, b):
        wait_until(lambda s=server: metric(s, "listwatch_store_compacted_revision") >= written)
    assert int(etcd.contents("compact_rev_key")["compact_rev_key"]) >= written
    assert etcd.revision() <= written + 2
    with pytest.raises(AssertionError, match="compacted"):
        etcd.call("kv/range", {"key": "AA==", "revision": written - 1})


def test_a_crd_takes_effect_on_all(replicas):
    a, b = replicas
    path = "/apis/example.com/v1/widgets"
    a.api.create(CRDS, crd("widgets"))
    b.api.create(path, custom("widgets", "w"))
    assert len(a.api.get(path)["items"]) == 1
    assert b.api.get("/apis/example.com/v1")["resources"][0]["name"] == "widgets"
    b.api.delete(f"{CRDS}/widgets.example.com")
    for server in replicas:
        wait_until(lambda s=server: s.api.request("GET", path).status == 404)


def test_an_object_cannot_outlive_its_crd(replicas, relay, shared_etcd):
    a, b = replicas
    path = "/apis/example.com/v1/gizmos"
    a.api.create(CRDS, crd("gizmos"))
    b.api.get(path)
    relay.hold_request("example.com/gizmos/late")
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(b.api.request, "POST", path, custom("gizmos", "late"))
        wait_until(relay.holding.is_set)
        a.api.delete(f"{CRDS}/gizmos.example.com")
        wait_until(lambda: a.api.request("GET", f"{CRDS}/gizmos.example.com").status == 404)
        relay.released.set()
        assert pending.result().status != 201
    assert shared_etcd.contents("/replicas/example.com/gizmos/") == {}


def test_a_role_takes_effect_on_all(replicas, configmaps):
    a, b = replicas
    alice = b.as_user("alice")
    assert alice.request("GET", configmaps).status == 403
    subjects = [{"kind": "User", "name": "alice"}]
    role = {"kind": "ClusterRole", "name": "view"}
    a.api.create(f"{RBAC}/clusterrolebindings", named("alice", roleRef=role, subjects=subjects))
    assert alice.request("GET", configmaps).status == 200
    a.api.delete(f"{RBAC}/clusterrolebindings/alice")
    wait_until(lambda: alice.request("GET", configmaps).status == 403)


def test_one_of_many_who_ask_for_the_same_address_or_port_gets_it(replicas):
    def post_together(bodies):
        def post(index):
            return replicas[index % 2].api.request("POST", SERVICES, bodies[index]).status

        with ThreadPoolExecutor(8) as pool:
            return sorted(pool.map(post, range(len(bodies))))

    assert post_together([service(f"p{n}", 30001) for n in range(8)]) == [201] + [422] * 7
    rivals = [service(f"a{n}", clusterIP="10.0.0.7") for n in range(8)]
    assert post_together(rivals) == [201] + [422] * 7
    assert post_together([service("same", 30002, clusterIP="10.0.0.8")] * 8).count(201) == 1
    assert_claims_match(replicas[1])


def test_a_starting_replica_does_not_free_what_another_is_about_to_use(replicas, relay):
    a, b = replicas
    relay.hold_request('"kind":"Service"')
    with ThreadPoolExecutor() as pool:
        slow = service("slow", clusterIP="10.0.0.9")
        pending = pool.submit(b.api.request, "POST", SERVICES, slow)
        wait_until(relay.holding.is_set)
        a.restart()
        a.api.create(SERVICES, service("quick", clusterIP="10.0.0.9"))
        relay.released.set()
        assert pending.result().status in (422, 504)
    await_ready(b)
    assert len(a.api.get(SERVICES, fieldSelector="spec.clusterIP=10.0.0.9")["items"]) == 1


def test_the_slower_of_two_first_starts_accepts_what_the_other_made(
    shared_etcd, etcd_flags, start_server
):
    with Relay(shared_etcd) as relay, ThreadPoolExecutor() as pool:
        relay.hold_request('"kind":"Service"')
        slower = pool.submit(start_server, "--etcd", relay.url, "--etcd-prefix", etcd_flags[-1])
        wait_until(relay.holding.is_set)
        quicker = start_server(*etcd_flags)
        relay.released.set()
        assert slower.result().api.get(SERVICES)["items"] == quicker.api.get(SERVICES)["items"]


def test_a_paused_etcd_is_an_outage_like_any_other(etcd, start_server):
    server = start_server("--etcd", etcd.url)
    etcd.pause()
    answer = server.api.request("POST", CONFIGMAPS, named("a"))
    assert answer.status in (503, 504)
    assert "did not answer in time" not in answer.text  # it need not wait for its own deadline
    assert_retryable(server.api.request("GET", CONFIGMAPS))
    etcd.resume()
    await_ready(server)


def test_a_replica_starts_before_etcd(replicas, relay):
    _, b = replicas
    b.stop()
    relay.cut()

    def is_listening():
        with contextlib.suppress(OSError):
            return b.api.request("GET", "/livez").status == 200

    with ThreadPoolExecutor() as pool:
        starting = pool.submit(b.start)
        try:
            wait_until(is_listening)
            assert readiness(b) == 500
            assert_retryable(b.api.request("GET", CONFIGMAPS))
            assert not b.kubeconfig.exists()
        finally:
            relay.mend()
        starting.result()
    assert readiness(b) == 200


def test_members_fail_and_come_back(etcd_cluster, start_server):
    members = etcd_cluster.members
    a = start_server("--etcd", etcd_cluster.url)
    b = start_server("--etcd", ",".join(member.url for member in reversed(members)))
    start = version(a.api.get(CONFIGMAPS))

    def write(name):
        wait_until(lambda: a.api.request("POST", CONFIGMAPS, named(name)).status in (201, 409))

    with b.api.watch(CONFIGMAPS, resourceVersion=start) as watch:
        members[0].pause()
        await_ready(a)
        write("paused")
        members[0].resume()

        members[2].stop()
        write("stopped")
        members[0].kill()
        for server in (a, b):
            wait_until(lambda s=server: readiness(s) == 500, "the loss of the quorum to show")
            wait_until(lambda s=server: metric(s, "listwatch_etcd_connected") == 0)
            assert_retryable(server.api.request("POST", CONFIGMAPS, named("refused")))

        members[2].start()
        write("back")
        assert changes(watch.take(3)) == [("ADDED", name) for name in ("paused", "stopped", "back")]


@pytest.mark.parametrize("later_writes", [0, 5], ids=["behind", "ahead again"])
def test_a_restore_of_etcd_is_noticed(later_writes, etcd, start_server, tmp_path):
    etcd.flags.remove("--unsafe-no-fsync")
    with Relay(etcd) as relay:
        server = start_server("--etcd", relay.url)
        kept = server.api.create(CONFIGMAPS, named("kept"))
        etcd.stop()
        shutil.copytree(etcd.folder, tmp_path / "backup")
        etcd.start()
        await_ready(server)
        server.api.create(CONFIGMAPS, named("lost-1"))
        lost = server.api.create(CONFIGMAPS, named("lost-2"))

        with server.api.watch(CONFIGMAPS, resourceVersion=version(lost)) as watch:
            relay.cut()
            etcd.kill()
            shutil.rmtree(etcd.folder)
            shutil.move(tmp_path / "backup", etcd.folder)
            etcd.start()
            for _ in range(later_writes):
                etcd.put("/elsewhere", "")
            relay.mend()
            answer = wait_until(lambda: server.api.request("GET", CONFIGMAPS).json.get("items"))
            assert [item["metadata"] for item in answer] == [kept["metadata"]]
            assert_expires(watch)
        with server.api.watch(CONFIGMAPS, resourceVersion=version(lost)) as watch:
            assert_expires(watch)


def test_a_wiped_etcd_gets_a_new_cluster(etcd, start_server):
    a, b = (start_server("--etcd", etcd.url) for _ in "ab")
    a.api.create(CRDS, crd("widgets"))
    old = a.api.create(CONFIGMAPS, named("a"))
    with b.api.watch(CONFIGMAPS, resourceVersion=version(old)) as watch:
        etcd.wipe()
        assert_expires(watch)
    for server in (a, b):
        wait_until(lambda s=server: s.api.request("GET", f"{SERVICES}/kubernetes").status == 200)
        wait_until(lambda s=server: s.api.get(f"{RBAC}/clusterroles/view").get("rules"))
        wait_until(lambda s=server: s.api.request("GET", "/apis/example.com/v1").status == 404)
    assert b.api.create(CONFIGMAPS, named("a")) == a.api.get(f"{CONFIGMAPS}/a")
    assert_claims_match(a)
