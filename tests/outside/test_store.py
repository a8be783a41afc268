"""`listwatch store`, through a running server and on a stopped one's folder."""

import base64
import json
import os
import pty
import stat
import subprocess

import pytest

from harness.peers import program
from harness.process import run

MAPS = "/api/v1/namespaces/default/configmaps"
KEYS = "/registry/configmaps/default/"
ROUTE = "/listwatch/v1/store/"


def create(server, name, value="1", **query):
    return server.api.create(MAPS, {"metadata": {"name": name}, "data": {"v": value}}, **query)


def version(item):
    return int(item["metadata"]["resourceVersion"])


def contents(server):
    return {item["metadata"]["name"]: item["data"]["v"] for item in server.api.get(MAPS)["items"]}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def assert_fails(process, words, status=1):
    assert process.returncode == status, str(process)
    assert words in process.stderr


@pytest.fixture(params=["kubeconfig", "running-folder", "stopped-folder"])
def store(request, server):
    """Runs `listwatch store ...` on `server`. Call server.restart() before using its API again."""

    def command(*arguments, **options):
        if request.param == "kubeconfig":
            return server.listwatch("store", *arguments, **options)
        if request.param == "stopped-folder":
            server.stop()
        return run(program(), "store", *arguments, "--data-dir", server.data_dir, **options)

    return command


def test_looking_at_the_store(server, store):
    first = create(server, "a", "old", fieldManager="maker")
    second = server.api.patch(f"{MAPS}/a", {"data": {"v": "new"}}, fieldManager="mender")
    create(server, "b")

    status = store("status", "-o", "json").json()
    assert status["revision"] > version(second)
    assert status["keys"] == len(store("keys").lines())
    assert f"Revision:    {status['revision']}\n" in store("status").stdout

    assert store("keys", KEYS).lines() == [KEYS + "a", KEYS + "b"]
    assert store("keys", KEYS, "--revision", version(first)).lines() == [KEYS + "a"]
    heading, row, _ = store("keys", KEYS, "-o", "wide").lines()
    columns = dict(zip(heading.split(), row.split(), strict=True))
    assert (columns["REVISION"], columns["MANAGER"]) == (str(version(second)), "mender")

    value = store("get", KEYS + "a").stdout
    assert json.loads(value)["data"] == {"v": "new"}
    assert (
        base64.b64decode(store("get", KEYS + "a", "-o", "json").json()["value"]) == value.encode()
    )
    assert store("get", KEYS + "a", "--revision", version(first)).json()["data"] == {"v": "old"}
    assert_fails(store("get", KEYS, check=False), "no key")


def test_compacting_and_defragmenting(server, store):
    first = create(server, "kept")
    for number in range(12):
        create(server, f"large-{number}", "x" * 700_000)
    for number in range(4, 12):
        server.api.delete(f"{MAPS}/large-{number}")
    expected = contents(server)
    assert len(store("keys", KEYS).lines()) == 5  # more than one page

    assert_fails(store("compact", "--revision", 10**15, check=False), "not been reached")
    store("compact")
    assert_fails(store("keys", "--revision", version(first), check=False), "compacted")
    before = store("status", "-o", "json").json()
    store("defrag")
    after = store("status", "-o", "json").json()
    assert after["historyBytes"] == 0
    assert after["fileBytes"] < before["fileBytes"] * 0.6
    server.restart()
    assert contents(server) == expected


def test_backup_and_restore(server, store, tmp_path):
    for number in range(3):
        create(server, f"large-{number}", "x" * 700_000)
    expected = contents(server)
    backup = tmp_path / "backup"
    store("backup", backup)
    assert mode(backup) == 0o600
    server.restart()
    create(server, "later")

    assert_fails(store("restore", backup, check=False), "--force")
    damaged = tmp_path / "damaged"
    damaged.write_bytes(backup.read_bytes().replace(b"xx", b"xy", 1))
    assert_fails(store("restore", damaged, "--force", check=False), "checksum")
    damaged.write_bytes(b"something else" * 500_000)
    assert_fails(store("restore", damaged, "--force", check=False), "not a listwatch backup")
    assert KEYS + "later" in store("keys").lines()

    store("restore", backup, "--force")
    server.restart()
    assert contents(server) == expected


def test_clients_start_afresh_after_a_restore(server, tmp_path):
    saved = create(server, "saved")
    server.listwatch("store", "backup", tmp_path / "backup")
    later = create(server, "later")

    with server.api.watch(MAPS, resourceVersion=version(later)) as running:
        server.listwatch("store", "restore", tmp_path / "backup", "--force")
        assert [(event["type"], event["object"]["code"]) for event in running] == [("ERROR", 410)]
    with server.api.watch(MAPS, resourceVersion=version(later)) as resumed:
        assert next(resumed)["object"]["code"] == 410

    assert contents(server) == {"saved": "1"}
    restored = server.api.get(f"{MAPS}/saved")
    assert restored["metadata"]["uid"] == saved["metadata"]["uid"]
    assert version(restored) > version(later)
    assert server.api.request("PUT", f"{MAPS}/saved", saved | {"data": {"v": "2"}}).status == 409
    assert version(create(server, "new")) > version(restored)


def test_a_restore_is_in_force_for_the_very_next_request(server):
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    things = "/apis/example.com/v1/things"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"plural": "things", "kind": "Thing"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    before = server.api.request("GET", ROUTE + "backup").body
    server.api.create(definitions, {"metadata": {"name": "things.example.com"}, "spec": spec})
    create(server, "a")
    after = server.api.request("GET", ROUTE + "backup").body

    for backup, status in [(before, 404), (after, 200)] * 2:
        server.api.request("POST", ROUTE + "restore", backup, force=True).ok()
        assert server.api.request("GET", things).status == status
        assert server.api.request("GET", f"{MAPS}/a", resourceVersion="0").status == status


def test_a_backup_from_memory_makes_a_new_folder(start_server, tmp_path):
    source = start_server("--in-memory")
    create(source, "a")
    backup = tmp_path / "backup"
    source.run("sh", "-c", '"$0" store backup - >"$1"', program(), backup)

    folder = tmp_path / "new"
    assert_fails(run(program(), "store", "status", "--data-dir", folder, check=False), "no store")
    assert not folder.exists()
    run(program(), "store", "restore", backup, "--data-dir", folder)
    assert [mode(folder), mode(folder / "store")] == [0o700, 0o700]
    assert [mode(file) for file in (folder / "store").iterdir()] == [0o600]
    assert run(program(), "store", "keys", KEYS, "--data-dir", folder).lines() == [KEYS + "a"]


def test_an_abandoned_backup_does_no_harm(server):
    for number in range(10):
        create(server, f"large-{number}", "x" * 900_000)
    with server.api.watch(ROUTE + "backup", watch=None) as download:
        assert download.stream.read(16) == b"listwatch backup"
        create(server, "meanwhile")
    assert server.api.request("POST", ROUTE + "defrag").status == 200


def test_values_are_safe_on_a_terminal(server):
    create(server, "a", "\x1b[2J\x9b2J\x7f")
    terminal, output = pty.openpty()
    command = [program(), "store", "get", KEYS + "a", "--kubeconfig", server.kubeconfig]
    subprocess.run(command, stdout=output, check=True)
    os.close(output)
    shown = os.read(terminal, 4096).decode()
    os.close(terminal)
    assert "[2J" in shown
    assert shown.replace("\r\n", "").isprintable()


def test_the_routes_refuse_what_they_should(shared_server):
    api = shared_server.api
    assert shared_server.as_user("alice").request("GET", ROUTE + "backup").status == 403
    assert shared_server.as_user(None).request("GET", ROUTE + "backup").status == 403
    assert api.request("GET", ROUTE + "compact").status == 405
    assert api.request("GET", ROUTE + "nonsense").status == 404
    assert api.request("POST", ROUTE + "compact", revison=2).status == 400
    assert api.request("GET", ROUTE + "backup", revision=2).status == 400
    assert api.request("GET", ROUTE + "status", timeout="5s").status == 200
    assert api.request("POST", ROUTE + "compact", revision="two").status == 400
    assert api.request("POST", ROUTE + "restore", b"").status == 409


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["nonsense"],
        ["get"],
        ["status", "-o", "yaml"],
        ["compact", "5"],
        ["status", "--data-dir", "a", "--context", "b"],
    ],
)
def test_wrong_usage(arguments):
    assert_fails(run(program(), "store", *arguments, check=False), "listwatch store", status=2)


def test_another_server_is_named_as_such(reference):
    assert_fails(reference.listwatch("store", "status", check=False), "needs a listwatch server")
