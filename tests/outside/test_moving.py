"""Backup and restore on etcd, and so between the two stores."""

import base64

from harness import Etcd, program, run

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
EVENTS = "/api/v1/namespaces/default/events"
EVENT = {"metadata": {"name": "e"}, "involvedObject": {"namespace": "default", "name": "a"}}


def store(*arguments, check=True):
    return run(program(), "store", *arguments, check=check)


def configmap(name, size=1):
    return {"metadata": {"name": name}, "data": {"k": "v" * size}}


def contents(server):
    items = server.api.get(CONFIGMAPS)["items"]
    return {item["metadata"]["name"]: (item["metadata"]["uid"], item["data"]) for item in items}


def version(server):
    return int(server.api.get(CONFIGMAPS)["metadata"]["resourceVersion"])


def assert_is_of_the_past(server, seen):
    """`seen` is a ConfigMap as it was before a restore."""
    old = seen["metadata"]["resourceVersion"]
    path = f"{CONFIGMAPS}/{seen['metadata']['name']}"
    assert int(server.api.get(path)["metadata"]["resourceVersion"]) > int(old)
    assert server.api.request("PUT", path, seen | {"data": {}}).status == 409
    with server.api.watch(CONFIGMAPS, resourceVersion=old) as watch:
        assert next(watch)["object"]["code"] == 410


def seconds_left(etcd, key):
    (pair,) = etcd.call("kv/range", {"key": base64.b64encode(key.encode()).decode()})["kvs"]
    return int(etcd.call("lease/timetolive", {"ID": pair["lease"]})["TTL"])


def test_a_store_moves_to_etcd_and_back_and_there_again(
    shared_etcd, etcd_flags, start_server, tmp_path
):
    backup = tmp_path / "backup"
    embedded = start_server("--event-ttl", "30m")
    for index in range(150):
        seen = embedded.api.create(CONFIGMAPS, configmap(f"map-{index}", 3000))
    embedded.api.create(EVENTS, EVENT)
    expected = contents(embedded)
    embedded.listwatch("store", "backup", backup)

    moved = store("restore", backup, *etcd_flags)
    assert "Checking: " in moved.stderr and "Restoring: " in moved.stderr
    on_etcd = start_server(*etcd_flags)
    assert contents(on_etcd) == expected
    assert_is_of_the_past(on_etcd, seen)
    seen = on_etcd.api.get(f"{CONFIGMAPS}/map-0")

    assert "Saving: " in store("backup", backup, *etcd_flags).stderr
    embedded.listwatch("store", "restore", backup, "--force")
    assert contents(embedded) == expected
    assert_is_of_the_past(embedded, seen)
    seen = embedded.api.get(f"{CONFIGMAPS}/map-0")

    embedded.listwatch("store", "backup", backup)
    assert "--force" in store("restore", backup, *etcd_flags, check=False).stderr
    on_etcd.stop()
    store("restore", backup, *etcd_flags, "--force")
    on_etcd.start()
    assert contents(on_etcd) == expected
    assert_is_of_the_past(on_etcd, seen)
    assert 1200 < seconds_left(shared_etcd, f"{etcd_flags[-1]}/events/default/e") < 2000


def test_replicas_follow_a_restore_and_work_on_after_it(etcd, start_server, tmp_path):
    one, other = (start_server("--etcd", etcd.url) for _ in range(2))
    seen = one.api.create(CONFIGMAPS, configmap("kept"))
    one.listwatch("store", "backup", tmp_path / "backup")
    one.api.create(CONFIGMAPS, configmap("dropped"))
    refused = one.listwatch("store", "restore", tmp_path / "backup", "--force", check=False)
    assert refused.returncode == 1 and "restore --etcd" in refused.stderr

    with other.api.watch(CONFIGMAPS, resourceVersion=version(other)) as watch:
        store("restore", tmp_path / "backup", "--etcd", etcd.url, "--force")
        assert next(watch)["object"]["code"] == 410
    for replica in (one, other):
        replica.process.wait_for("rebuilt the watch cache")
        assert list(contents(replica)) == ["kept"]
        assert_is_of_the_past(replica, seen)

    start = version(other)
    kept = one.api.update(f"{CONFIGMAPS}/kept", one.api.get(f"{CONFIGMAPS}/kept") | {"data": {}})
    service = {"metadata": {"name": "guarded"}, "spec": {"ports": [{"port": 80}]}}
    one.api.create("/api/v1/namespaces/default/services", service)
    other.restart()  # so that the watch is served from etcd's history
    with other.api.watch(CONFIGMAPS, resourceVersion=start) as watch:
        assert next(watch) == {"type": "MODIFIED", "object": kept}
    one.compact()
    status = store("status", "--etcd", etcd.url, "-o", "json").json()
    assert start < status["compactedRevision"] <= status["revision"]
    assert status["keys"] == len(store("keys", "--etcd", etcd.url).lines())


def test_what_cannot_be_restored_changes_nothing(shared_etcd, etcd_flags, start_server, tmp_path):
    backup = tmp_path / "backup"
    embedded = start_server()
    embedded.listwatch("store", "backup", backup)
    (tmp_path / "short").write_bytes(backup.read_bytes()[:-1])
    for name in ("large", "larger"):  # JSON spells each of these characters with six
        embedded.api.create(CONFIGMAPS, {"metadata": {"name": name}, "data": {"k": "\1" * 300_000}})
    embedded.listwatch("store", "backup", backup)
    shared_etcd.put(f"{etcd_flags[-1]}/before", "{}")

    assert (
        "truncated"
        in store("restore", tmp_path / "short", *etcd_flags, "--force", check=False).stderr
    )
    result = store("restore", backup, *etcd_flags, "--force", check=False)
    assert result.returncode == 1
    assert "/default/large (" in result.stderr and "/default/larger (" in result.stderr
    assert list(shared_etcd.contents(f"{etcd_flags[-1]}/").values()) == [b"{}"]


def test_an_interrupted_restore_is_not_served(start_server, tmp_path):
    embedded = start_server()
    for index in range(12):
        embedded.api.create(CONFIGMAPS, configmap(f"map-{index}", 200_000))
    embedded.listwatch("store", "backup", tmp_path / "backup")

    # Its quota stops the restore half way. Each value is written to disk before the next comes.
    flags = ("--quota-backend-bytes=1000000", "--backend-batch-limit=1")
    with Etcd(tmp_path / "etcd", *flags) as etcd:
        restore = ("restore", tmp_path / "backup", "--etcd", etcd.url)
        assert "unfinished" in store(*restore, check=False).stderr
        assert 0 < len(etcd.contents("/registry/configmaps/")) < 12
        at_etcd = ("--etcd", etcd.url)
        for command in (["serve", *at_etcd, "--", "true"], ["store", "backup", "-", *at_etcd]):
            result = run(program(), *command, check=False)
            assert result.returncode == 1 and "has not finished" in result.stderr

        for alarm in etcd.call("maintenance/alarm", {"action": "GET"})["alarms"]:
            etcd.call("maintenance/alarm", alarm | {"action": "DEACTIVATE"})
        etcd.stop()
        etcd.flags.remove(flags[0])
        etcd.start()
        store(*restore)
        server = start_server("--etcd", etcd.url)
        assert contents(server) == contents(embedded)
        server.stop()
