"""What format 1 wrote must always open, and what is damaged must never be served."""

import json
import random
import re
import tarfile
from pathlib import Path

import pytest

from harness import Listwatch, program, run, wait_until

FIXTURE = Path(__file__).parent.parent / "fixtures/format-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())
MAPS = "/api/v1/namespaces/kept/configmaps"
EVENTS = "/api/v1/namespaces/kept/events"
PAGE = 4096


@pytest.fixture
def old(tmp_path):
    """A server that has yet to start on a copy. No age limits history, so the date is nothing."""
    server = Listwatch(tmp_path, "--history-age=0")
    (server.data_dir / "store").mkdir(parents=True, mode=0o700)
    with tarfile.open(FIXTURE / "store.tar.xz") as archive:
        (tmp_path / "backup").write_bytes(archive.extractfile("backup").read())
        data_file(server).write_bytes(archive.extractfile("store/data.mdb").read())
    return server


def data_file(server):
    return server.data_dir / "store/data.mdb"


def holds(whole, part):
    """A later release may add defaults, but must lose and change nothing."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def assert_only_the_lasting_event_stays(server):
    def names():
        return [event["metadata"]["name"] for event in server.api.get(EVENTS)["items"]]

    wait_until(lambda: names() == ["lasting"])


def test_a_folder_of_format_1_keeps_its_objects_history_and_expiries(old):
    with old:
        for path, expected in EXPECTED["objects"].items():
            assert holds(old.api.get(path), expected), path
        assert_only_the_lasting_event_stays(old)

        past = {"resourceVersion": EXPECTED["since"], "resourceVersionMatch": "Exact"}
        assert holds(old.api.get(MAPS, **past)["items"], EXPECTED["listed"])
        with old.api.watch(MAPS, resourceVersion=EXPECTED["since"]) as watch:
            assert holds(watch.take(len(EXPECTED["events"])), EXPECTED["events"])
            created = old.api.create(MAPS, {"metadata": {"name": "new"}})
            assert next(watch) == {"type": "ADDED", "object": created}
        assert old.api.request("GET", MAPS, **past | {"resourceVersion": 2}).status == 410

        taken = EXPECTED["objects"]["/api/v1/namespaces/kept/services/web"]["spec"]
        rival = {"metadata": {"name": "rival"}, "spec": taken}
        refusal = old.api.request("POST", "/api/v1/namespaces/kept/services", rival)
        assert "already allocated" in refusal.text


def test_a_backup_of_format_1_is_restored(old, tmp_path):
    data_file(old).unlink()
    run(program(), "store", "restore", tmp_path / "backup", "--data-dir", old.data_dir)
    with old:
        for path, expected in EXPECTED["objects"].items():
            restored = old.api.get(path)
            restored["metadata"]["resourceVersion"] = expected["metadata"]["resourceVersion"]
            assert holds(restored, expected), path
        assert_only_the_lasting_event_stays(old)


def refusal_of(server, content, *command):
    data_file(server).write_bytes(content)
    result = run(program(), *command, "--data-dir", server.data_dir, check=False)
    assert result.returncode == 1, result.stderr
    assert f"{data_file(server)} is damaged" in result.stderr, result.stderr
    return result.stderr


def test_a_changed_value_is_neither_served_nor_copied(old, tmp_path):
    damaged = data_file(old).read_bytes().replace(b"the end of it", b"the End of it")
    key = "/registry/configmaps/kept/large"
    for command in ["get", key], ["backup", tmp_path / "copy"], ["defrag"]:
        assert key in refusal_of(old, damaged, "store", *command)
    assert key in refusal_of(old, damaged, "serve", "--listen=127.0.0.1:0", "--history-age=0")


def test_a_changed_header_or_stamp_is_refused(old):
    whole = data_file(old).read_bytes()
    renamed = whole.replace(b"/registry/secrets/kept/", b"/registry/secrets/kelp/")
    assert "checksum" in refusal_of(old, renamed, "store", "status")
    assert data_file(old).read_bytes() == renamed
    moved = re.sub(rb"(?s)(listwatch store\0.{15}).", lambda m: m[1] + b"\1", whole)
    assert "stamp" in refusal_of(old, moved, "store", "status")


def lasting_keys(server):
    keys = run(program(), "store", "keys", "-o", "json", "--data-dir", server.data_dir)
    return [line for line in keys.lines() if "/events/kept/brief" not in line]


@pytest.mark.parametrize("kind", ["zeroes", "junk", "junk behind a sound start"])
def test_a_ruined_page_is_refused_unless_nothing_uses_it(old, kind):
    whole = data_file(old).read_bytes()
    used = len(whole.rstrip(b"\0")) // PAGE
    chance = random.Random(1)
    sound = lasting_keys(old)
    refusals = 0
    for page in chance.sample(range(2, used), 8):
        start, end = page * PAGE + (16 if "sound" in kind else 0), (page + 1) * PAGE
        filler = bytes(end - start) if kind == "zeroes" else chance.randbytes(end - start)
        data_file(old).write_bytes(whole[:start] + filler + whole[end:])
        result = run(program(), "store", "defrag", "--data-dir", old.data_dir, check=False)
        if result.returncode != 0:
            assert result.returncode == 1 and "is damaged" in result.stderr, result.stderr
            refusals += 1
        else:
            assert lasting_keys(old) == sound
    assert refusals > 0
