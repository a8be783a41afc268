"""The real server on a disk that loses power, fills up and fails to sync (harness/disk.py)."""

import contextlib
import http.client
import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import program, run, unique_name
from harness.aftermath import Inspector, Promise, check_power_cuts
from harness.disk import Disk, Fault
from harness.disk_model import Luck

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
KEYS = "/registry/configmaps/default/"
# For writes that are meant to fail, and so may or may not outlast a restart.
DOOMED = "/api/v1/namespaces/kube-public/configmaps"
STORE = "/listwatch/v1/store"
LARGE = "x" * 900_000


def files_in(folder):
    """But for the half-written ones, with random endings, that a crash leaves."""
    paths = [p for p in folder.rglob("*") if p.suffix in (".crt", ".key", ".kubeconfig", ".mdb")]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.exists()}


def versions(items):
    return {item["metadata"]["name"]: int(item["metadata"]["resourceVersion"]) for item in items}


class Story:
    """A server on a disk, and what its client has been promised."""

    def __init__(self, folder, inspector):
        self.disk = Disk(folder / "disk")
        self.server = self.disk.server(folder / "server")
        self.inspector = inspector
        self.promises = []

    def promise(self):
        """All that the server shows now must last."""
        steps = len(self.disk.steps())
        listed = versions(self.server.api.get(CONFIGMAPS)["items"])
        state = self.inspector.open_copy(self.disk.files)
        stored = {key: at for at, key, _ in state["entries"] if key.startswith(KEYS)}
        assert stored == {KEYS + name: at for name, at in listed.items()}
        self.promises.append(Promise(steps, state))

    def do(self, method, path, body=None, **query):
        answer = self.server.api.request(method, path, body, **query).ok()
        self.promise()
        return answer

    def put(self, name, value, is_new=True):
        body = {"metadata": {"name": name}, "data": {"k": value}}
        self.do(*(("POST", CONFIGMAPS) if is_new else ("PUT", f"{CONFIGMAPS}/{name}")), body)

    def backup(self):
        return self.server.api.request("GET", f"{STORE}/backup").body

    def attempt(self, action):
        """Any answer to one of the four things that change the store."""
        request = self.server.api.request
        if action == "write":
            body = {"metadata": {"name": unique_name("doomed")}, "data": {"k": "x" * 20_000}}
            return request("POST", DOOMED, body)
        if action == "restore":
            return request("POST", f"{STORE}/restore", self.backup(), force="true")
        return request("POST", f"{STORE}/{action}")

    def check(self, cuts=None, steps=None, **options):
        """By default, cuts the power at each promise."""
        cuts = cuts or [promise.steps for promise in self.promises]
        steps = steps or self.disk.steps()
        return check_power_cuts(self.inspector, steps, self.promises, KEYS, cuts, **options)


@contextlib.contextmanager
def new_story(folder):
    with contextlib.closing(Inspector(folder)) as inspector:
        story = Story(folder, inspector)
        try:
            yield story
        finally:
            story.server.stop()
    assert inspector.status == 0


@pytest.fixture
def story(tmp_path):
    with new_story(tmp_path) as story:
        story.server.start()
        story.promise()
        yield story


def test_a_crash_or_power_cut_at_any_step_loses_nothing(story):
    for name in "abc":
        story.put(name, name * 5000)
    backup = story.backup()
    story.put("a", "again", is_new=False)
    story.do("DELETE", f"{CONFIGMAPS}/b")
    story.do("POST", f"{STORE}/compact")
    size = story.server.api.get(f"{STORE}/status")["fileBytes"]
    story.put("large", LARGE)
    assert story.server.api.get(f"{STORE}/status")["fileBytes"] > size, "the map did not grow"
    story.do("DELETE", f"{CONFIGMAPS}/large")
    story.do("POST", f"{STORE}/compact")
    story.put("c", "again", is_new=False)
    story.do("POST", f"{STORE}/defrag")
    story.put("after-defrag", "")
    story.do("POST", f"{STORE}/restore", backup, force="true")
    story.put("after-restore", "")
    story.server.kill()

    # The first start has many writes, all to files that nobody finds before they are synced.
    steps = story.disk.steps()
    started = story.promises[0].steps
    cuts = [at for at in range(1, started) if steps[at].kind != "write"]
    cuts += range(started, len(steps) + 1)
    print(story.check(cuts), "stores opened")

    # No change went past the journal, and the certificates are as safe as the store.
    before = files_in(story.disk.files)
    story.disk.cut_power(Luck(0))
    assert files_in(story.disk.files) == before


def test_a_copy_in_several_steps_is_as_safe(story):
    for number in range(5):
        story.server.api.create(DOOMED, {"metadata": {"name": f"n{number}"}, "data": {"k": LARGE}})
    story.put("a", "")
    start = story.promises[-1].steps
    for action in "defrag", "restore":
        story.attempt(action).ok()
        story.promise()

    steps = story.disk.steps()
    cuts = [at for at in range(start, len(steps)) if steps[at].kind != "write"] + [len(steps)]
    assert sum(step.kind == "sync" and step.path.name == "draft.mdb" for step in steps[start:]) > 4
    story.check(cuts, chances=[0.5])


def test_the_check_notices_each_sync_that_is_left_out(story):
    story.put("a", "")
    story.do("POST", f"{STORE}/defrag")
    story.put("b", "")
    story.check(chances=[0])

    steps = story.disk.steps()
    for left_out in [
        ("sync", "data/store/data.mdb"),
        ("flush", "data/store/data.mdb"),
        ("sync", "data/store/draft.mdb"),
        ("sync", "data/store"),
        ("sync", "data"),
        ("sync", "."),
    ]:
        fewer = [None if (step.kind, str(step.path)) == left_out else step for step in steps]
        with pytest.raises(AssertionError, match="power cut after"):
            story.check(steps=fewer, chances=[0])


@pytest.mark.parametrize("action", ["defrag", "restore"])
def test_a_rename_that_a_crash_left_unsynced_is_synced_before_it_is_built_on(story, action):
    story.disk.plan(Fault.FOLDER_CRASH)
    with pytest.raises((OSError, http.client.HTTPException)):
        story.attempt(action)
    story.disk.await_crash(story.server)
    story.server.start()
    story.put("a", "")
    story.check()


def starts_despite(story, fault, after):
    story.disk.plan(fault, after)
    try:
        story.server.start()
    except AssertionError:
        story.disk.await_crash(story.server)
    story.disk.plan(Fault.NONE)
    return story.server.running


def test_a_start_syncs_what_a_crashed_first_start_did_not(tmp_path):
    for syncs in itertools.count():
        with new_story(tmp_path / str(syncs)) as story:
            if starts_despite(story, Fault.FOLDER_CRASH, syncs):
                break
            story.server.start()
            story.server.kill()
            before = files_in(story.disk.files)
            story.disk.cut_power(Luck(0))
            assert files_in(story.disk.files) == before, f"after a crash at folder sync {syncs}"
    assert syncs > 3


def test_power_cuts_under_load_lose_nothing(story):
    acknowledged = {}

    def write_until_it_dies(api):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                body = {"metadata": {"generateName": "n"}, "data": {"k": "x" * 3000}}
                acknowledged.update(versions([api.create(CONFIGMAPS, body)]))

    for seed in range(int(os.environ.get("LISTWATCH_POWER_CUTS", 3))):
        story.disk.plan(Fault.CRASH, after=random.Random(seed).randrange(20, 120))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(write_until_it_dies, [story.server.api] * 4))
        story.disk.await_crash(story.server)
        story.disk.cut_power(Luck(0.5, seed))
        story.server.start()
        assert acknowledged.items() <= versions(story.server.api.get(CONFIGMAPS)["items"]).items()
    assert len(set(acknowledged.values())) == len(acknowledged) > 0


def strikes(story, fault, action):
    """Has the fault strike each of the action's calls in turn, and yields each refusal."""
    for after in itertools.count():
        story.put(name := unique_name("kept"), "")
        story.put(name, "history", is_new=False)
        story.disk.plan(fault, after)
        answer = story.attempt(action)
        if not story.disk.has_struck():
            story.disk.plan(Fault.NONE)
            assert after > 0
            answer.ok()
            return
        assert answer.status == 500, answer.text
        yield answer.json["message"]


ACTIONS = ["write", "compact", "defrag", "restore"]


def test_a_full_disk_fails_only_changes_and_only_while_it_is_full(story):
    api = story.server.api
    with api.watch(DOOMED, resourceVersion=api.get(DOOMED)["metadata"]["resourceVersion"]) as watch:
        story.disk.plan(Fault.FULL)
        assert story.attempt("write").status == 500
        story.disk.plan(Fault.NONE)
        created = story.attempt("write").ok()
        assert next(watch)["object"] == created

    for action in ACTIONS:
        for message in strikes(story, Fault.FULL, action):
            assert "No space left on device" in message and ".mdb" in message
            assert api.request("POST", DOOMED, {"metadata": {"generateName": "n"}}).status == 500
            assert api.get(CONFIGMAPS)["items"] and story.backup().startswith(b"listwatch backup")
            assert os.listdir(story.server.data_dir / "store") == ["data.mdb"]
            story.disk.plan(Fault.NONE)
    story.check([promise.steps for promise in story.promises[::2]], chances=[0])


def test_a_store_on_a_full_disk_can_be_backed_up_without_a_server(story, tmp_path):
    story.put("a", "precious")
    story.server.stop()
    story.disk.plan(Fault.FULL)
    with pytest.raises(AssertionError, match="No space left on device"):
        story.server.start()
    folder = story.server.data_dir
    run(program(), "store", "backup", tmp_path / "saved", "--data-dir", folder, env=story.disk.env)
    assert b"precious" in (tmp_path / "saved").read_bytes()


def test_a_failed_sync_is_never_acknowledged_nor_built_on(story):
    server = story.server
    stopped = []
    for action in ACTIONS:
        for message in strikes(story, Fault.FAILED_SYNC, action):
            assert "Input/output error" in message
            assert server.api.get(CONFIGMAPS)["items"]
            if (answer := story.attempt("write")).status != 201:
                assert "until the server is restarted" in answer.json["message"]
                for probe in "/readyz", "/livez":
                    assert server.api.request("GET", probe).status == 500
                stopped.append(action)
                server.restart()
    # A root page in each commit, and the folder after each rename.
    assert stopped == ["write", "compact", "compact", "defrag", "restore"]
    story.check(chances=[0, 0.5])


def test_a_root_page_whose_sync_failed_does_not_come_back_over_other_pages(story):
    story.put("a", "")
    story.disk.plan(Fault.FAILED_SYNC, after=1)
    assert story.attempt("write").status == 500
    story.server.restart()
    start = len(story.disk.steps())
    story.put("b", "y" * 30_000)
    story.check(range(start, len(story.disk.steps())), chances=[0.5] * 8)


def test_a_truncated_or_foreign_file_is_refused_and_left_untouched(server):
    server.api.create(CONFIGMAPS, {"metadata": {"name": "a"}, "data": {"k": LARGE}})
    server.stop()
    data = server.data_dir / "store/data.mdb"
    whole = data.read_bytes()
    used = len(whole.rstrip(b"\0"))
    (data.parent / "draft.mdb").write_bytes(b"what a crash left")

    def assert_refused(words):
        before = files_in(data.parent)
        for command in ["serve", "--listen=127.0.0.1:0"], ["store", "defrag"]:
            refusal = run(program(), *command, "--data-dir", server.data_dir, check=False)
            assert refusal.returncode == 1, refusal.stderr
            assert str(data) in refusal.stderr and words in refusal.stderr, refusal.stderr
        assert files_in(data.parent) == before

    for content, words in [
        *((whole[:size], "truncated") for size in (0, 100, 5000, used // 2, used - 1)),
        (whole.replace(b"/registry/configmaps", b"\0registry/configmaps"), "is damaged"),
        (random.Random(1).randbytes(50_000), "is not a listwatch store"),
        (bytes(len(whole)), "is not a listwatch store"),
    ]:
        data.write_bytes(content)
        assert_refused(words)

    data.unlink()
    data.symlink_to("on-a-disk-that-is-not-mounted")
    assert_refused("No such file")
    assert data.is_symlink()
