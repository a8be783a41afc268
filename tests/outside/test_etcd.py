"""One server on a real etcd. test_replicas.py has several."""

import base64
import json
import ssl

import pytest

from harness import Etcd, Listwatch, Process, free_port, peer, program, run, wait_until

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
EVENTS = "/api/v1/namespaces/default/events"
STORE = "/listwatch/v1/store"


def named(name, **more):
    return {"metadata": {"name": name}, **more}


def version(thing):
    return thing["metadata"]["resourceVersion"]


def changes(events):
    return [(event["type"], event["object"]["metadata"]["name"]) for event in events]


def metric(server, name):
    lines = server.api.request("GET", "/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def serve(*arguments, cwd):
    return run(program(), "serve", "--listen=127.0.0.1:0", *arguments, cwd=cwd, check=False)


@pytest.mark.parametrize("name", ["etcd", "etcd-debian"])
def test_the_stores_contract_holds(name, tmp_path):
    suite = program("tests/unit/server_store_contract_test")
    tests = run(suite, "--list").lines()
    assert len(tests) >= 9
    for test in tests:
        quick_election = ["--heartbeat-interval=10", "--election-timeout=100"]
        with Etcd(tmp_path / test, *quick_election, name=name) as etcd:
            answer = run(suite, test, etcd.url)
            assert "1 test(s) run" in answer.stdout


def test_objects_outlive_the_server_and_a_watch_resumes(any_store_server):
    server = any_store_server
    first = server.api.create(CONFIGMAPS, named("a"))
    server.api.create(CONFIGMAPS, named("b"))
    server.api.patch(f"{CONFIGMAPS}/a", {"data": {"k": "v"}})
    server.api.delete(f"{CONFIGMAPS}/b")
    server.restart()
    assert server.api.get(f"{CONFIGMAPS}/a")["data"] == {"k": "v"}
    with server.api.watch(CONFIGMAPS, resourceVersion=version(first)) as watch:
        assert changes(watch.take(3)) == [("ADDED", "b"), ("MODIFIED", "a"), ("DELETED", "b")]
    past = server.api.get(CONFIGMAPS, resourceVersion=version(first), resourceVersionMatch="Exact")
    assert past["items"][0]["metadata"] == first["metadata"]


def test_keys_and_values_are_those_of_kubernetes(shared_etcd, etcd_flags, start_server):
    server = start_server(*etcd_flags)
    prefix = etcd_flags[-1]
    server.api.create(CONFIGMAPS, named("a", data={"k": "v"}))
    contents = shared_etcd.contents(f"{prefix}/")
    value = json.loads(contents[f"{prefix}/configmaps/default/a"])
    assert (value["apiVersion"], value["kind"], value["data"]) == ("v1", "ConfigMap", {"k": "v"})
    assert "resourceVersion" not in value["metadata"]
    assert all({"apiVersion", "kind"} <= json.loads(each).keys() for each in contents.values())


def test_writes_under_another_prefix_are_unseen_and_delay_nothing(
    shared_etcd, etcd_flags, start_server
):
    server = start_server(*etcd_flags)
    revision = shared_etcd.put(f"{etcd_flags[-1]}x/configmaps/default/a", json.dumps(named("a")))
    listed = server.api.get(CONFIGMAPS, fieldSelector="metadata.name=a")
    assert listed["items"] == []
    assert int(version(listed)) >= revision


def test_a_revision_in_fragments_arrives_whole_and_once(shared_etcd, etcd_flags, start_server):
    server = start_server(*etcd_flags)
    names = [f"large-{index}" for index in range(7)]
    for name in names:
        last = server.api.create(CONFIGMAPS, named(name, data={"k": "x" * 900_000}))
    with server.api.watch(CONFIGMAPS, resourceVersion=version(last)) as watch:
        shared_etcd.delete(f"{etcd_flags[-1]}/configmaps/default/large-")
        assert changes(watch.take(7)) == [("DELETED", name) for name in names]
    server.api.create(CONFIGMAPS, named("end"))

    server.restart()  # history comes with the previous values, 6 MB in that one revision
    with server.api.watch(CONFIGMAPS, resourceVersion=version(last)) as watch:
        assert changes(watch.take(8)) == [("DELETED", name) for name in names] + [("ADDED", "end")]


@pytest.mark.parametrize("size", [1_700_000, 2_500_000], ids=["for raft", "for grpc"])
def test_a_value_too_large_for_etcd_is_a_413(size, etcd_flags, start_server):
    server = start_server(*etcd_flags)
    path = "/apis/apps/v1/namespaces/default/controllerrevisions"
    answer = server.api.request("POST", path, named("a", revision=1, data={"k": "x" * size}))
    assert answer.status == 413
    assert "--max-request-bytes" in answer.json["message"]
    server.api.create(path, named("a", revision=1, data={}))
    assert metric(server, "listwatch_etcd_connections_total") == 1


def test_more_node_ports_than_a_transaction_holds_are_a_413(etcd_flags, start_server):
    server = start_server(*etcd_flags)
    path = "/api/v1/namespaces/default/services"
    ports = [{"name": f"p{n}", "port": n + 1, "nodePort": 30000 + n} for n in range(127)]
    answer = server.api.request("POST", path, named("a", spec={"type": "NodePort", "ports": ports}))
    assert (answer.status, "--max-txn-ops" in answer.text) == (413, True)
    server.api.create(path, named("b", spec={"type": "NodePort", "ports": ports[1:]}))


def test_a_full_etcd_is_named_and_can_be_compacted(etcd, start_server):
    server = start_server("--etcd", etcd.url)
    member = etcd.call("maintenance/status", {})["header"]["member_id"]
    etcd.call("maintenance/alarm", {"action": "ACTIVATE", "memberID": member, "alarm": "NOSPACE"})
    answer = server.api.request("POST", CONFIGMAPS, named("a"))
    assert (answer.status, "database space exceeded" in answer.text) == (500, True)
    server.compact()
    with pytest.raises(AssertionError, match="compacted"):
        etcd.call("kv/range", {"key": "AA==", "revision": etcd.revision() - 1})


def test_events_share_a_lease_and_survive_its_loss(etcd, start_server):
    server = start_server("--etcd", etcd.url)
    about = {"involvedObject": {"namespace": "default"}}
    for name in "abc":
        last = server.api.create(EVENTS, named(name, **about))
    [lease] = etcd.call("lease/leases", {})["leases"]
    assert etcd.call("lease/timetolive", lease)["grantedTTL"] == "3660"

    with server.api.watch(EVENTS, resourceVersion=version(last)) as watch:
        etcd.call("lease/revoke", lease)
        server.api.create(EVENTS, named("d", **about))
        assert changes(watch.take(4)) == [("DELETED", name) for name in "abc"] + [("ADDED", "d")]


def test_the_store_routes_work_or_refuse_by_name(etcd, start_server):
    server = start_server("--etcd", etcd.url, "--etcd-prefix=/other")
    created = server.api.create(CONFIGMAPS, named("a"))
    key = "/registry/configmaps/default/a"
    assert server.api.get(f"{STORE}/get", key=key)["revision"] == int(version(created))
    keys = server.listwatch("store", "keys").lines()
    assert key in keys
    status = server.api.get(f"{STORE}/status")
    assert status["keys"] == len(keys) == len(etcd.contents("/other/"))
    assert etcd.url in server.listwatch("store", "status").stdout

    server.compact()
    assert etcd.contents("compact_rev_key") == {"compact_rev_key": b"%d" % status["revision"]}
    assert metric(server, "listwatch_store_compacted_revision") == status["revision"]
    for action, advice in [("restore", "restore --etcd"), ("defrag", "etcdctl defrag")]:
        answer = server.api.request("POST", f"{STORE}/{action}")
        assert answer.status == 400
        assert advice in answer.json["message"]


def test_an_old_etcd_works_with_a_warning(tmp_path):
    with (
        Etcd(tmp_path / "etcd", name="etcd-debian") as etcd,
        Listwatch(tmp_path / "server", "--etcd", etcd.url) as server,
    ):
        assert "known faults" in server.log
        assert "stale after a member was paused" in server.log
        created = server.api.create(CONFIGMAPS, named("a"))
        with server.api.watch(CONFIGMAPS, resourceVersion=version(created)) as watch:
            etcd.restart()
            wait_until(lambda: server.api.request("GET", "/readyz").status == 200)
            server.api.delete(f"{CONFIGMAPS}/a")
            assert changes(watch.take(1)) == [("DELETED", "a")]
            etcd.compact()  # at a deletion, which this version then forgets
            etcd.restart()
            wait_until(lambda: server.api.request("GET", "/readyz").status == 200)
            server.api.create(CONFIGMAPS, named("b"))
            assert changes(watch.take(1)) == [("ADDED", "b")]


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("--etcd 127.0.0.1:1", "https://"),
        ("--etcd http://127.0.0.1:1,", "https://"),
        ("--etcd http://127.0.0.1:1/path", "only a host and a port"),
        ("--etcd http://etcd.invalid", "--etcd-allow-plain-text"),
        ("--etcd http://127.0.0.1:1 --etcd-ca ca.crt", "need https://"),
        ("--etcd https://127.0.0.1:1 --etcd-cert a.crt", "--etcd-key"),
        ("--etcd http://127.0.0.1:1 --etcd-prefix registry", "slash"),
        ("--etcd http://127.0.0.1:1 --history-size 1Gi", "--history-size"),
        ("--etcd-prefix /registry", "need --etcd"),
    ],
)
def test_wrong_flags_are_named(arguments, culprit, tmp_path):
    answer = serve(*arguments.split(), cwd=tmp_path)
    assert answer.returncode == 2
    assert culprit in answer.stderr


@pytest.fixture
def secure_etcd(tmp_path):
    """An etcd that wants client certificates, and a function that makes the flags for it."""

    def certify(name, *extra):
        key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        request = f"req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt"
        run(peer("openssl"), *request.split(), *extra, cwd=tmp_path)

    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE".split()
    certify("ca")
    certify("stranger")
    certify("etcd", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("client", *signed)
    serving = [f"--cert-file={tmp_path}/etcd.crt", f"--key-file={tmp_path}/etcd.key"]
    checking = ["--client-cert-auth", f"--trusted-ca-file={tmp_path}/ca.crt"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(tmp_path / "ca.crt")
    tls.load_cert_chain(tmp_path / "client.crt", tmp_path / "client.key")
    with Etcd(tmp_path / "etcd", *serving, *checking, tls=tls) as etcd:

        def flags(url=etcd.url, ca="ca", cert="client", key="client"):
            files = {"ca": f"{ca}.crt", "cert": f"{cert}.crt", "key": f"{key}.key"}
            return ["--etcd", url, *(f"--etcd-{k}={tmp_path / v}" for k, v in files.items())]

        yield etcd, flags


def test_tls_checks_both_ends(secure_etcd, tmp_path):
    etcd, flags = secure_etcd
    with Listwatch(tmp_path / "server", *flags()) as server:
        server.api.create(CONFIGMAPS, named("a"))
        assert "known faults" not in server.log

    for wrong, culprit in [
        (flags(ca="stranger"), "its certificate is not trusted"),
        (flags(url=f"https://localhost:{etcd.port}"), "hostname mismatch"),
        (flags(cert="stranger", key="stranger"), "alert"),
        (flags(key="stranger"), "--etcd-key"),
        (flags(ca="absent"), "absent.crt"),
    ]:
        answer = serve(*wrong, cwd=tmp_path)
        assert answer.returncode == 1
        assert culprit in answer.stderr


def enable_authentication(etcd, /, **users):
    """Each user gets a list of (permission, first key, end of the range)."""
    for name, grants in {"root": [], **users}.items():
        etcd.call("auth/user/add", {"name": name, "options": {"no_password": True}})
        etcd.call("auth/role/add", {"name": name})
        etcd.call("auth/user/grant", {"user": name, "role": name})
        for kind, *bounds in grants:
            key, end = (base64.b64encode(each.encode()).decode() for each in bounds)
            permission = {"permType": kind, "key": key, "range_end": end}
            etcd.call("auth/role/grant", {"name": name, "perm": permission})
    etcd.call("auth/enable", {})


def test_the_documented_permissions_are_enough_and_others_are_named(secure_etcd, tmp_path):
    etcd, flags = secure_etcd
    writing = [("WRITE", "/registry/", "/registry0"), ("WRITE", "compact_rev_key", "")]
    enable_authentication(etcd, client=[("READ", "\0", "\0"), *writing], etcd=writing)
    with Listwatch(tmp_path / "server", *flags()) as server:
        server.api.create(CONFIGMAPS, named("a"))
        server.api.create(EVENTS, named("a", involvedObject={"namespace": "default"}))
        assert "root role" in server.api.request("POST", f"{STORE}/compact").text
    answer = serve(*flags(cert="etcd", key="etcd"), cwd=tmp_path)
    assert (answer.returncode, "can read every key" in answer.stderr) == (1, True)


def test_an_etcd_that_wants_a_user_is_named(etcd, tmp_path):
    enable_authentication(etcd)
    answer = serve("--etcd", etcd.url, cwd=tmp_path)
    assert (answer.returncode, "--etcd-cert must name a user" in answer.stderr) == (1, True)


def test_https_to_a_plain_etcd_is_named(shared_etcd, tmp_path):
    answer = serve("--etcd", shared_etcd.url.replace("http", "https"), cwd=tmp_path)
    assert (answer.returncode, "it expects http://" in answer.stderr) == (1, True)


def test_the_status_tells_of_a_compaction_by_hand(etcd, start_server):
    server = start_server("--etcd", etcd.url)
    compacted = int(version(server.api.create(CONFIGMAPS, named("a"))))
    etcd.call("kv/compaction", {"revision": compacted})
    server.api.create(CONFIGMAPS, named("b"))
    assert server.api.get(f"{STORE}/status")["compactedRevision"] == compacted
    assert metric(server, "listwatch_store_compacted_revision") == compacted


def test_a_server_that_waits_for_etcd_stops_cleanly(tmp_path):
    flags = ["--listen=127.0.0.1:0", f"--etcd=http://127.0.0.1:{free_port()}"]
    with Process(program(), "serve", *flags, cwd=tmp_path) as server:
        server.wait_for("cannot use a member of etcd")
        assert server.stop() == 0
