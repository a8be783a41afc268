"""`listwatch verify` and tests/go/linearizable pass on clusters that keep their promises, and on
no other."""

import json
import re
import signal

import pytest
import yaml

from harness import Process, free_port, go_program, program, run, wait_until
from harness.lying_proxy import LyingProxy


def scratch_namespace(verify):
    return re.search(r"in the namespace ([\w-]+)", verify.stderr)[1]


def assert_tidied(cluster, verify):
    path = f"/api/v1/namespaces/{scratch_namespace(verify)}"
    assert cluster.api.request("GET", path).status == 404
    assert cluster.api.get(f"{path}/configmaps")["items"] == []


def count(verify, what):
    return int(re.search(rf"(\d+) {what}", verify.stdout)[1])


def version(item):
    return int(item["metadata"]["resourceVersion"])


def failure(code, reason):
    return code, {"kind": "Status", "code": code, "reason": reason, "message": "planted"}


@pytest.fixture
def verify_through(shared_server, tmp_path):
    """Runs it through a liar until that has lied so often, or else for its duration."""

    def verify_through(liar, *flags, lies=0):
        with LyingProxy(shared_server, liar) as proxy:
            kubeconfig = proxy.write_kubeconfig(tmp_path / "kubeconfig")
            duration = "--duration=5m" if lies else "--duration=1s"
            with Process(
                program(), "verify", "--kubeconfig", kubeconfig, duration, *flags
            ) as verify:
                if lies:
                    wait_until(lambda: proxy.lies >= lies, "the lies to be told")
                    verify.stop(signal.SIGINT)
                verify.wait()
        assert_tidied(shared_server, verify)
        return verify

    return verify_through


def test_it_passes_and_leaves_nothing(cluster):
    verify = cluster.listwatch("verify", "--duration=3s")
    assert verify.stdout.startswith("Passed.")
    for what in ("acknowledged writes", "in pages", "events", "of them through a selector"):
        assert count(verify, what) > 0
    assert_tidied(cluster, verify)


def test_a_signal_ends_the_load_and_the_namespace_still_goes(shared_server):
    with shared_server.spawn(program(), "verify", "--duration=5m") as verify:
        verify.wait_for("in the namespace")
        path = f"/api/v1/namespaces/{scratch_namespace(verify)}/configmaps"
        wait_until(lambda: shared_server.api.get(path)["items"])
        status = verify.stop(signal.SIGTERM)
    assert verify.stdout.startswith("Passed." if status == 0 else "Inconclusive")
    assert_tidied(shared_server, verify)


def test_a_server_that_never_answers_is_no_pass(shared_server):
    absent = f"https://127.0.0.1:{free_port()}"
    servers = ("--server", shared_server.url, "--server", absent)
    verify = shared_server.listwatch(
        "verify", "--duration=1s", "--patience=5s", *servers, check=False
    )
    assert verify.returncode == 1
    assert f"{absent} answered no read" in verify.stdout


def test_two_clusters_are_not_one(shared_server, server, tmp_path):
    merged = {"clusters": [], "users": [], "contexts": []}
    for name, each in {"a": shared_server, "b": server}.items():
        config = yaml.safe_load(each.kubeconfig.read_text())
        merged["clusters"].append(config["clusters"][0] | {"name": name})
        merged["users"].append(config["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    (tmp_path / "both").write_text(json.dumps(merged))
    flags = ("--context=a,b", "--duration=1s", "--patience=5s")
    verify = run(program(), "verify", "--kubeconfig", tmp_path / "both", *flags, check=False)
    assert verify.returncode == 1
    assert verify.stdout.startswith("Broken: ")
    assert server.url in verify.stdout
    assert_tidied(shared_server, verify)


def test_a_user_who_may_not_make_a_namespace_is_told(shared_server, tmp_path):
    config = yaml.safe_load(shared_server.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "alice"
    (tmp_path / "alice").write_text(json.dumps(config))
    verify = run(program(), "verify", "--kubeconfig", tmp_path / "alice", check=False)
    assert verify.returncode == 1
    assert "cannot create the namespace" in verify.stderr and "alice" in verify.stderr


@pytest.mark.parametrize(
    "flags", ["--duration=0", "--rate=0", "--context=a,,b", "--context=a,b --server=c", "word"]
)
def test_wrong_usage(flags):
    assert run(program(), "verify", *flags.split(), check=False).returncode == 2


# Lies about watches.


def on_events(change, selected=None):
    """`change` turns each two successive live events into others, or returns None."""

    def edit(request):
        held = None
        for event in request.events():
            if event["type"] in ("BOOKMARK", "ERROR"):
                yield from [held, event] if held else [event]
                held = None
            elif held and (changed := change(held, event)):
                yield from changed
                request.count_lie()
                held = None
            else:
                yield from [held] if held else []
                held = event
        yield from [held] if held else []

    def liar(request):
        is_chosen = selected in (None, "labelSelector" in request.query)
        if request.verb == "watch" and "resourceVersion" in request.query and is_chosen:
            return edit(request)

    return liar


def bookmark_at(event):
    return {"type": "BOOKMARK", "object": {"metadata": event["object"]["metadata"]}}


def hide_deletions(request):
    def edit():
        deleted = set()
        for event in request.events():
            name = event["object"].get("metadata", {}).get("name")
            if event["type"] == "DELETED":
                deleted.add(name)
                continue
            yield event
            if event["type"] == "ADDED" and name in deleted:
                request.count_lie()

    if request.verb == "watch" and "labelSelector" not in request.query:
        return edit()


def resume_early(request):
    def edit(asked):
        for event in request.events():
            yield event
            if event["type"] != "ERROR" and version(event["object"]) == asked:
                request.count_lie()

    if request.verb == "watch" and (asked := int(request.query.get("resourceVersion", 0))):
        request.query["resourceVersion"] = str(asked - 1)
        return edit(asked)


# Lies about reads.


def leave_out_an_item(request):
    if request.verb == "list" and "limit" not in request.query:
        status, body = request.forward()
        if body.get("items"):
            body["items"].pop()
            request.count_lie()
        return status, body


def refresh_later_pages(request):
    if "continue" in request.query:
        status, body = request.forward()
        newest = request.proxy.cluster.api.get(request.path)["items"]
        by_name = {item["metadata"]["name"]: item for item in newest}
        items = [by_name.get(item["metadata"]["name"], item) for item in body["items"]]
        if items != body["items"]:
            request.count_lie()
        return status, body | {"items": items}


def answer_from_the_past(verb):
    """Gives the answer that the same question got before."""

    def liar(request):
        if request.verb == verb and not {"resourceVersion", "limit"} & request.query.keys():
            question = (request.path, str(request.query))
            now = request.forward()
            before = request.proxy.memory.get(question, now)
            request.proxy.memory[question] = now
            if before != now:
                request.count_lie()
            return before

    return liar


# Lies about writes.


def ignore_the_version(request):
    if request.verb == "update" and (answer := request.forward())[0] != 409:
        return answer
    if request.verb == "update":
        del request.body["metadata"]["resourceVersion"]
        request.count_lie()


def acknowledge_without_writing(request):
    if request.verb == "patch":
        request.query["dryRun"] = "All"
        request.count_lie()


def refuse_after_writing(request):
    if request.verb == "patch":
        request.forward()
        request.count_lie()
        return failure(409, "Conflict")


GAP = "a watch has no gap"
RESUMES = "a watch resumes right after its version"
DURABLE = "an acknowledged write is never missing"
FRESH = "a consistent read is never stale"

# Where the watcher breaks off decides what some lies look like to it.
LIES = {
    "a dropped event": (on_events(lambda a, b: [b], selected=True), GAP, RESUMES),
    "deletions that no watch gets": (hide_deletions, GAP),
    "a repeated event": (on_events(lambda a, b: [a, a, b]), "a watch repeats no event"),
    "swapped events": (on_events(lambda a, b: [b, a], True), "a watch is ordered", GAP, RESUMES),
    "an early resumption": (resume_early, RESUMES),
    "an early bookmark": (
        on_events(lambda a, b: [bookmark_at(a), a, b], True),
        "a bookmark is honest",
    ),
    "leaving a selector as MODIFIED": (
        on_events(lambda a, b: a["type"] == "DELETED" and [a | {"type": "MODIFIED"}, b], True),
        "each write happens at most once, in one history",
    ),
    "ADDED for MODIFIED": (
        on_events(lambda a, b: a["type"] == "MODIFIED" and [a | {"type": "ADDED"}, b]),
        "an event says what happened",
    ),
    "a missing item": (leave_out_an_item, "a list is the replay of events up to its version"),
    "pages of different times": (refresh_later_pages, "pages are one snapshot"),
    "a stale list": (answer_from_the_past("list"), FRESH),
    "a stale get": (answer_from_the_past("get"), FRESH),
    "a lost update": (ignore_the_version, "no update is lost"),
    "a lost write": (acknowledge_without_writing, DURABLE),
    "a false refusal": (refuse_after_writing, "each write happens at most once, in one history"),
}


@pytest.mark.parametrize("lie", LIES)
def test_it_catches(verify_through, lie):
    liar, *promises = LIES[lie]
    verify = verify_through(liar, lies=8)
    verdict, *evidence = verify.lines()
    assert verify.returncode == 1
    assert verdict in [f"Broken: {promise}." for promise in promises], verify.stdout
    assert 2 <= len(evidence) <= 6, verify.stdout


def test_failures_that_break_no_promise_raise_no_alarm(verify_through):
    def unreliable(request):
        memory = request.proxy.memory
        mishap = request.proxy.random.randrange(40)
        if late := memory.pop("late", None):
            late.forward()
        if mishap < 3:
            return [failure(410, "Expired"), failure(429, "Busy"), failure(504, "Timeout")][mishap]
        if mishap < 7 and request.method != "GET":
            if mishap == 3:
                memory["late"] = request
            elif mishap < 6:
                request.forward()
            request.count_lie()
            if mishap % 2:
                return failure(504, "Timeout")
            raise ConnectionResetError
        if mishap < 16 and request.verb == "watch":
            return iter([{"type": "ERROR", "object": failure(410, "Expired")[1]}])

    verify = verify_through(unreliable, lies=25)
    assert verify.returncode == 0, verify.stdout
    assert count(verify, "of unknown outcome") >= 25


@pytest.mark.parametrize(
    ("liar", "complaint"),
    [
        (lambda request: iter([]) if request.verb == "watch" else None, "events: 0"),
        (
            lambda request: failure(410, "Expired") if "continue" in request.query else None,
            "lists in pages: 0",
        ),
        (
            lambda request: failure(500, "Broken") if request.verb == "create" else None,
            "no server took a first write: planted",
        ),
    ],
    ids=["empty watches", "no second pages", "no writes"],
)
def test_checking_too_little_is_no_pass(verify_through, liar, complaint):
    verify = verify_through(liar, "--patience=3s", "--rate=30")
    assert verify.returncode == 1
    assert verify.stdout.startswith("Inconclusive") and complaint in verify.stdout


def test_a_cluster_is_linearizable(cluster, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    flags = ("-namespace", namespace, "-duration=5m", "-rate=200")
    linearizable = go_program("tests/go/linearizable")
    with (
        cluster.api.watch(path) as watch,
        Process(linearizable, *flags, cluster.kubeconfig) as check,
    ):
        watch.take(150)
        assert check.stop() == 0, check.stdout
    assert check.stdout.startswith("Linearizable: ")
    assert cluster.api.get(path)["items"] == []


@pytest.mark.parametrize(
    "liar", [answer_from_the_past("get"), ignore_the_version], ids=["a stale get", "a lost update"]
)
def test_one_lying_server_of_two_is_not_linearizable(shared_server, tmp_path, liar):
    with LyingProxy(shared_server, liar) as proxy:
        servers = (shared_server.kubeconfig, proxy.write_kubeconfig(tmp_path / "kubeconfig"))
        flags = ("-namespace", shared_server.new_namespace(), "-duration=5m")
        with Process(go_program("tests/go/linearizable"), *flags, *servers) as check:
            wait_until(lambda: proxy.lies >= 20 or check.returncode, "the lies to be told")
            assert check.stop() == 1
    assert check.stdout.startswith("Not linearizable: ")
    assert "there is no place for" in check.stdout
