"""Faults on purpose: the routes, `listwatch fault`, --chaos and the demo."""

import http.client
import sys

import pytest

from harness import Listwatch, program, run, unique_name, wait_until

FAULTS = "/listwatch/v1/faults"


class Scene:
    """A namespace of ConfigMaps, and a client whose user agent no other test has."""

    def __init__(self, server):
        self.server = server
        self.admin = server.api
        self.agent = unique_name("victim")
        self.victim = server.as_user("root")
        self.victim.headers["User-Agent"] = f"{self.agent}/1.0"
        self.path = f"/api/v1/namespaces/{server.new_namespace()}/configmaps"

    def fault(self, *arguments):
        scope = ("configmaps", "--user-agent", self.agent)
        return self.server.listwatch(
            "fault", arguments[0], *scope, *arguments[1:], "-o", "json"
        ).json()

    def create(self, name):
        return self.admin.create(self.path, {"metadata": {"name": name}})

    def watch(self, client):
        return client.watch(
            self.path, resourceVersion=self.admin.get(self.path)["metadata"]["resourceVersion"]
        )

    def names(self, client):
        return [item["metadata"]["name"] for item in client.get(self.path)["items"]]

    def strikes(self, fault):
        return self.admin.get(f"{FAULTS}/{fault['id']}")["strikes"]

    def watcher(self):
        watchers = self.admin.get("/listwatch/v1/watchers")["watchers"]
        (only,) = [watcher for watcher in watchers if self.agent in watcher["userAgent"]]
        return only


def name_of(event):
    return event["object"]["metadata"]["name"]


@pytest.fixture(scope="module", params=["embedded", "etcd"])
def faulty(request, tmp_path_factory):
    flags = ["--in-memory"]
    if request.param == "etcd":
        etcd = request.getfixturevalue("shared_etcd")
        flags = ["--etcd", etcd.url, "--etcd-prefix", f"/{unique_name()}"]
    with Listwatch(tmp_path_factory.mktemp("faulty"), "--allow-faults", *flags) as server:
        yield server


@pytest.fixture
def scene(faulty):
    return Scene(faulty)


def test_close_ends_the_open_watches_in_scope_and_no_others(scene):
    with scene.watch(scene.victim) as hit, scene.watch(scene.admin) as spared:
        fault = scene.fault("close")
        assert (fault["strikes"], fault["active"]) == (1, False)
        assert list(hit) == []
        with scene.watch(scene.victim) as later:
            scene.create("a")
            assert name_of(next(spared)) == name_of(next(later)) == "a"


def test_expire_is_a_410_and_a_count_waits_for_new_watches(scene):
    fault = scene.fault("expire", "--count=2")
    for _ in range(2):
        with scene.watch(scene.victim) as watch:
            assert [(event["type"], event["object"]["code"]) for event in watch] == [("ERROR", 410)]
    with scene.watch(scene.victim) as watch:
        scene.create("a")
        assert name_of(next(watch)) == "a"
    assert scene.strikes(fault) == 2


@pytest.mark.parametrize("flags", [("silence",), ("delay", "--delay=1h")], ids=["silence", "delay"])
def test_a_held_watch_sends_nothing_and_loses_nothing(scene, flags):
    with scene.watch(scene.victim) as held, scene.watch(scene.admin) as spared:
        fault = scene.fault(*flags, "--for=1h")
        for name in "abc":
            scene.create(name)
        assert [name_of(event) for event in spared.take(3)] == list("abc")
        wait_until(lambda: scene.strikes(fault) == 1)
        first = scene.admin.get(f"{scene.path}/a")["metadata"]["resourceVersion"]
        watcher = scene.watcher()
        assert (watcher["sent"], watcher["behindEvents"]) == (0, 3)
        assert watcher["revision"] < int(first)
        scene.server.listwatch("fault", "clear", fault["id"])
        assert [name_of(event) for event in held.take(3)] == list("abc")


@pytest.mark.parametrize(
    "flags", [("silence", "--for=200ms"), ("delay", "--delay=50ms")], ids=["silence", "delay"]
)
def test_a_hold_ends_by_itself(scene, flags):
    with scene.watch(scene.victim) as held:
        fault = scene.fault(*flags)
        scene.create("a")
        assert name_of(next(held)) == "a"
        assert scene.strikes(fault) == 1


def test_a_short_silence_does_not_end_a_long_one(scene):
    with scene.watch(scene.victim), scene.watch(scene.admin) as spared:
        scene.fault("silence", "--for=1h")
        short = scene.fault("silence", "--for=100ms")
        wait_until(lambda: not scene.admin.get(f"{FAULTS}/{short['id']}")["active"])
        scene.create("a")
        next(spared)
        assert scene.watcher()["behindEvents"] == 1


def test_a_close_among_the_initial_events_does_not_pass_for_their_end(scene):
    for number in range(16):
        body = {"metadata": {"name": str(number)}, "data": {"k": "x" * 1_000_000}}
        scene.admin.create(scene.path, body)
    with scene.victim.watch(scene.path) as unread:
        next(unread)
        assert scene.watcher()["state"] == "listing"
        scene.fault("close")
        with pytest.raises((http.client.IncompleteRead, OSError)):
            unread.stream.read()


def test_no_close_falls_between_the_events_of_one_revision(shared_etcd, start_server):
    prefix = f"/{unique_name()}"
    flags = ("--allow-faults", "--etcd", shared_etcd.url, "--etcd-prefix", prefix)
    scene = Scene(start_server(*flags))
    version = [scene.create(f"a{number}") for number in range(20)][-1]["metadata"][
        "resourceVersion"
    ]
    scene.fault("close", "--for=1h", "--chance=0.5")
    shared_etcd.delete(f"{prefix}/configmaps/")
    while True:
        with scene.victim.watch(scene.path, resourceVersion=version) as watch:
            if next(watch, None):
                assert {event["type"] for event in watch.take(19)} == {"DELETED"}
                return


def test_a_watch_that_ends_while_held_claims_no_progress(scene):
    version = scene.create("a")["metadata"]["resourceVersion"]
    scene.fault("delay", "--delay=1h", "--for=1h")
    scene.create("b")
    query = {"resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": 3}
    with scene.victim.watch(scene.path, **query) as watch:
        assert list(watch) == []


def test_a_stale_list_is_a_true_earlier_state(scene):
    scene.create("a")
    scene.create("b")
    scene.fault("stale", "--count=2")
    assert scene.names(scene.victim) == ["a"]
    scene.create("c")
    stale = scene.victim.get(scene.path)
    assert len(stale["items"]) == 2
    with scene.admin.watch(
        scene.path, resourceVersion=stale["metadata"]["resourceVersion"]
    ) as rest:
        assert name_of(next(rest)) == "c"
    assert scene.names(scene.victim) == ["a", "b", "c"]


@pytest.mark.parametrize("code", [409, 429, 500])
@pytest.mark.parametrize("commits", [False, True])
def test_a_write_fails_before_or_after_it_commits(scene, code, commits):
    scene.admin.create(
        FAULTS, {"type": "error", "userAgent": scene.agent, "code": code, "afterCommit": commits}
    )
    refused = scene.victim.request("POST", scene.path, {"metadata": {"name": "a"}})
    assert (refused.status, refused.json["code"]) == (code, code)
    assert ("retry-after" in refused.headers) == (code == 429)
    assert scene.names(scene.victim) == ["a"] * commits
    scene.victim.create(scene.path, {"metadata": {"name": "b"}})


def test_a_verb_narrows_an_error(scene):
    scene.fault("error", "--verb=delete", "--after-commit")
    scene.victim.create(scene.path, {"metadata": {"name": "a"}})
    assert scene.victim.request("DELETE", f"{scene.path}/a").status == 500
    assert scene.names(scene.admin) == []


def test_a_seed_decides_which_writes_fail(scene):
    def outcomes(seed):
        fault = scene.fault("error", "--for=1h", "--chance=0.5", f"--seed={seed}")
        body = {"metadata": {"generateName": "a"}}
        statuses = [scene.victim.request("POST", scene.path, body).status for _ in range(20)]
        scene.admin.delete(f"{FAULTS}/{fault['id']}")
        return statuses

    first = outcomes(1)
    assert set(first) == {201, 500}
    assert outcomes(1) == first != outcomes(2)


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ({"type": "explode"}, "explode"),
        ({"type": "close", "resource": "pod"}, "pod"),
        ({"type": "error", "resource": "tokenreviews"}, "not stored"),
        ({"type": "close", "resource": "nodes", "namespace": "a"}, "no namespace"),
        ({"type": "close", "cuont": 1}, "cuont"),
        ({"type": "close", "count": "1"}, "count"),
        ({"type": "close", "count": 0}, "count"),
        ({"type": "close", "code": 500}, "code"),
        ({"type": "close", "chance": 2}, "chance"),
        ({"type": "error", "code": 404}, "code"),
        ({"type": "error", "verb": "get"}, "verb"),
        ({"type": "delay", "delayMilliseconds": 2**62}, "delay"),
    ],
)
def test_a_bad_fault_is_refused_by_name(faulty, body, culprit):
    refused = faulty.api.request("POST", FAULTS, body)
    assert refused.status == 400
    assert culprit in refused.json["message"]


def test_faults_are_for_administrators(faulty):
    assert faulty.as_user("alice").request("GET", FAULTS).status == 403


def test_faults_need_listwatch_and_its_flag(shared_server, reference):
    for cluster, cause in [
        (shared_server, "--allow-faults"),
        (reference, "needs a listwatch server"),
    ]:
        refused = cluster.listwatch("fault", "close", "pods", check=False)
        assert refused.returncode == 1
        assert cause in refused.stderr


def test_the_list_shows_a_user_agent_as_text(start_server):
    server = start_server("--in-memory", "--allow-faults")
    server.listwatch("fault", "error", "deploy", "--code=409", "--user-agent=\x1b[2J")
    listed = server.listwatch("fault", "list").stdout
    assert "error 409 before commit" in listed
    assert "deployments.apps" in listed
    assert "\x1b" not in listed
    assert "over" in server.listwatch("fault", "clear").stdout


# Two ways to keep a set of the ConfigMaps that exist. One takes its cue from the state whenever its
# watch starts anew. The other believes that it will see every event.
MIRROR = """
import os, sys
sys.path.insert(0, sys.argv[2])
from harness.cluster import Cluster
from pathlib import Path
cluster = Cluster(Path(sys.argv[3]))
cluster.kubeconfig = Path(os.environ["KUBECONFIG"])
cluster._read_kubeconfig()
api, path, known = cluster.api, "/api/v1/namespaces/default/configmaps", set()

def start(is_first):
    listed = api.get(path)
    if is_first or sys.argv[1] == "level":
        known.update(item["metadata"]["name"] for item in listed["items"])
    return listed["metadata"]["resourceVersion"]

version = start(True)
for number in range(40):
    while api.request("POST", path, {"metadata": {"name": str(number)}}).status not in (201, 409):
        pass
last = int(api.get(path + "/39")["metadata"]["resourceVersion"])
while int(version) < last:
    with api.watch(path, resourceVersion=version) as watch:
        for event in watch:
            if event["type"] == "ERROR":
                version = start(False)
                break
            known.add(event["object"]["metadata"]["name"])
            version = event["object"]["metadata"]["resourceVersion"]
            if int(version) >= last:
                break
sys.exit(0 if known >= {str(number) for number in range(40)} else 7)
"""


@pytest.mark.parametrize(
    ("trigger", "flags", "status"),
    [("edge", [], 0), ("edge", ["--chaos=1"], 7), ("level", ["--chaos=1"], 0)],
)
def test_chaos_finds_an_edge_triggered_controller(trigger, flags, status, tmp_path, request):
    command = [sys.executable, "-c", MIRROR, trigger, request.path.parent, tmp_path]
    finished = run(program(), "serve", *flags, "--", *command, check=False)
    assert finished.returncode == status, finished


def test_our_controllers_converge_under_chaos(start_server):
    cluster = start_server("--in-memory", "--chaos=7", command="up")
    cluster.kubectl("create", "deployment", "web", "--image=one", "--replicas=20")
    cluster.kubectl("rollout", "status", "deployment/web")
    cluster.kubectl("set", "image", "deployment/web", "one=two")
    cluster.kubectl("rollout", "status", "deployment/web")

    def images():
        pods = cluster.api.get("/api/v1/pods")["items"]
        return [pod["spec"]["containers"][0]["image"] for pod in pods]

    wait_until(lambda: images() == ["two"] * 20, "no surplus pod")
    cluster.kubectl("delete", "deployment", "web")
    wait_until(lambda: images() == [], "the garbage collector")
    struck = {fault["type"] for fault in cluster.api.get(FAULTS)["items"] if fault["strikes"]}
    assert struck >= {"expire", "close", "delay", "error"}


def test_chaos_only_slows_what_sets_the_scene(start_server):
    server = start_server("--in-memory", "--chaos=1")
    server.api.headers["User-Agent"] = "Helm/4.0.0"
    scene = Scene(server)
    scene.victim.headers["User-Agent"] = "kubectl/v1.34.3"
    names = [f"{number:02}" for number in range(40)]
    with scene.watch(scene.victim) as watch:
        for count, name in enumerate(names, 1):
            while (
                scene.victim.request("POST", scene.path, {"metadata": {"name": name}}).status == 429
            ):
                pass
            assert len(scene.victim.get(scene.path, resourceVersion=0)["items"]) == count
        assert [name_of(event) for event in watch.take(len(names))] == names

    scene.victim.headers["User-Agent"] = "suite.test"
    hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    body = {"metadata": {"generateName": "a"}}
    assert {scene.victim.request("POST", hooks, body).status for _ in range(100)} <= {201, 429}
    answers = [scene.victim.request("POST", scene.path, body) for _ in range(100)]
    assert "--chaos-agent" in next(answer.text for answer in answers if answer.status == 500)


def test_every_promise_holds_under_chaos(start_server):
    verify = start_server("--in-memory", "--chaos=3").listwatch("verify", "--duration=2s")
    assert "Passed" in verify.stdout


def test_the_demo_tells_its_story():
    story = run(program(), "up", "--allow-faults", "--", program("examples/demo")).stdout
    told = ["made by the ReplicaSet", "by the scheduler", "Running on", "labelled", "missing from"]
    places = [story.index(part) for part in [*told, "The cache equals the server"]]
    assert places == sorted(places)
