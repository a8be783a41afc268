"""The programs of examples/, and the code that docs/library.md takes from them."""

import json
import os
import re

import pytest
import yaml

from harness import ROOT, program, run, wait_until

SPEC = {"containers": [{"name": "app", "image": "images.example.com/app"}]}
FINALIZER = "example.com/note-file"


def example(name):
    return program(f"examples/{name}")


@pytest.fixture
def pods(namespace):
    return f"/api/v1/namespaces/{namespace}/pods"


@pytest.fixture
def in_namespace(cluster, namespace, tmp_path):
    """An environment whose kubeconfig names the test's namespace."""
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    return {"KUBECONFIG": tmp_path / "kubeconfig"}


def test_pod_watcher(cluster, namespace, pods):
    cluster.api.create(pods, {"metadata": {"name": "web"}, "spec": SPEC})
    with cluster.spawn(example("pod_watcher")) as watcher:
        watcher.wait_for(f"ADDED {namespace}/web")
        cluster.api.patch(f"{pods}/web/status", {"status": {"phase": "Running"}})
        cluster.api.delete(f"{pods}/web")
        watcher.wait_for(f"DELETED {namespace}/web")
    seen = [line.split()[::2] for line in watcher.lines() if namespace in line]
    assert seen[:2] == [["ADDED", "Pending"], ["MODIFIED", "Running"]]
    assert seen[-1] == ["DELETED", "Running"]


def test_label_cache(cluster, namespace, pods, tmp_path):
    labels = {"app.kubernetes.io/name": "web", "tier": "a"}
    cluster.api.create(pods, {"metadata": {"name": "web", "labels": labels}, "spec": SPEC})
    key = f"{namespace}/web"
    pipe = tmp_path / "questions"
    os.mkfifo(pipe)

    with cluster.spawn("sh", "-c", 'exec "$0" < "$1"', example("label_cache"), pipe) as cache:
        with pipe.open("w") as questions:

            def ask(question):
                count = len(cache.lines())
                print(question, file=questions, flush=True)
                return wait_until(lambda: cache.lines()[count:])[0]

            assert ask(key) == "app.kubernetes.io/name=web,tier=a"
            assert ask(key + "x" * 10_000) == "no such pod"
            cluster.api.patch(f"{pods}/web", {"metadata": {"labels": {"tier": None}}})
            cache.wait_for(f"{key} has new labels")
            assert ask(key) == "app.kubernetes.io/name=web"
            cluster.api.delete(f"{pods}/web")
            cache.wait_for(f"{key} is gone")
            questions.write(key)
        assert cache.wait() == 0
    assert cache.lines()[3:] == ["no such pod"]


def test_first_controller(cluster, pods, in_namespace):
    def noted(name):
        metadata = cluster.api.get(f"{pods}/{name}")["metadata"]
        return metadata.get("annotations", {}).get("example.com/node")

    cluster.api.create(pods, {"metadata": {"name": "unplaced"}, "spec": SPEC})
    cluster.api.create(pods, {"metadata": {"name": "web"}, "spec": SPEC | {"nodeName": "one"}})
    with cluster.spawn(example("first_controller"), env=in_namespace) as controller:
        wait_until(lambda: noted("web") == "one")
        cluster.api.patch(f"{pods}/web", {"metadata": {"annotations": {"example.com/node": "x"}}})
        wait_until(lambda: noted("web") == "one")
        assert controller.stop() == 0
    assert noted("unplaced") is None


class Notes:
    """One namespace's Notes, and the operators that look after them."""

    def __init__(self, cluster, namespace, env, folder):
        self.cluster = cluster
        self.env = env
        self.folder = folder
        self.path = f"/apis/example.com/v1/namespaces/{namespace}/notes"
        self.core = f"/api/v1/namespaces/{namespace}"

    def operator(self):
        return self.cluster.spawn(example("note_operator"), self.folder, env=self.env)

    def create(self, name, text):
        note = {"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": name}}
        created = self.cluster.api.create(self.path, note | {"spec": {"text": text}})
        return self.folder / created["metadata"]["uid"]

    def wait_for_ready(self, name, status):
        def current():
            note = self.cluster.api.get(f"{self.path}/{name}")
            [ready] = note.get("status", {}).get("conditions", [{}])
            wanted = (status, note["metadata"]["generation"])
            return (ready.get("status"), ready.get("observedGeneration")) == wanted and ready

        return wait_until(current, f"{name} to be Ready={status}")


@pytest.fixture
def notes(cluster, namespace, in_namespace, tmp_path):
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    cluster.api.create(definitions, yaml.safe_load((ROOT / "examples/note_crd.yaml").read_text()))

    def discovered():
        """Each form of discovery learns of a change in its own time."""
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        answers = [
            cluster.api.request("GET", "/apis", headers={"Accept": accept}),
            cluster.api.request("GET", "/apis/example.com/v1"),
        ]
        return ['"notes"' in answer.text for answer in answers]

    wait_until(lambda: all(discovered()))
    notes = Notes(cluster, namespace, in_namespace, tmp_path / "notes")
    notes.folder.mkdir()
    yield notes

    for note in cluster.api.get(notes.path)["items"]:
        name = note["metadata"]["name"]
        cluster.api.patch(f"{notes.path}/{name}", {"metadata": {"finalizers": None}})
    cluster.api.delete(f"{definitions}/notes.example.com")
    wait_until(lambda: cluster.api.request("GET", f"{definitions}/notes.example.com").status == 404)
    wait_until(lambda: not any(discovered()))


def test_operator_publishes_repairs_and_cleans_up(cluster, notes):
    with notes.operator() as operator:
        file = notes.create("a", "milk")
        first = notes.wait_for_ready("a", "True")
        assert file.read_text() == "milk"
        assert cluster.api.get(f"{notes.path}/a")["metadata"]["finalizers"] == [FINALIZER]

        config_map = cluster.api.get(f"{notes.core}/configmaps/a")
        [owner] = config_map["metadata"]["ownerReferences"]
        assert (owner["kind"], owner["uid"], owner["controller"]) == ("Note", file.name, True)
        assert config_map["data"] == {"path": str(file)}
        cluster.api.delete(f"{notes.core}/configmaps/a")
        wait_until(lambda: cluster.api.request("GET", f"{notes.core}/configmaps/a").status == 200)

        cluster.api.patch(f"{notes.path}/a", {"spec": {"text": "eggs"}})
        assert notes.wait_for_ready("a", "True") == first | {"observedGeneration": 2}
        assert file.read_text() == "eggs"

        cluster.api.delete(f"{notes.path}/a")
        wait_until(lambda: not cluster.api.get(notes.path)["items"])
        assert operator.stop() == 0
    assert list(notes.folder.iterdir()) == []


def test_operator_reports_a_failure_and_recovers(cluster, notes):
    cluster.api.create(f"{notes.core}/configmaps", {"metadata": {"name": "a"}})
    with notes.operator() as operator:
        notes.create("a", "milk")
        assert "someone else's" in notes.wait_for_ready("a", "False")["message"]
        event = wait_until(lambda: cluster.api.get(f"{notes.core}/events")["items"])[0]
        assert (event["type"], event["involvedObject"]["kind"]) == ("Warning", "Note")
        assert "data" not in cluster.api.get(f"{notes.core}/configmaps/a")
        cluster.api.delete(f"{notes.core}/configmaps/a")
        notes.wait_for_ready("a", "True")
        assert operator.stop() == 0


def test_a_second_operator_stands_by_and_takes_over(cluster, notes):
    with notes.operator() as first:
        first.wait_for("leading")
        with notes.operator() as second:
            file = notes.create("a", "milk")
            notes.wait_for_ready("a", "True")
            assert "leading" not in second.stderr
            assert first.stop() == 0

            cluster.api.delete(f"{notes.path}/a")
            wait_until(lambda: not cluster.api.get(notes.path)["items"])
            assert not file.exists()
            assert second.stop() == 0


@pytest.mark.parametrize(
    "command", ["pod_watcher", "label_cache", "first_controller", "note_operator notes"]
)
def test_a_bad_kubeconfig_is_named(command, tmp_path):
    name, *arguments = command.split()
    (tmp_path / "broken").write_text("clusters: [")
    ended = run(example(name), *arguments, env={"KUBECONFIG": tmp_path / "broken"}, check=False)
    assert ended.returncode == 1
    assert "broken" in ended.stderr


def test_the_manual_quotes_tested_code():
    def words(text):
        return " ".join(text.split())

    sources = [*ROOT.glob("examples/*.c"), ROOT / "tests/outside/drivers/typed_driver.c"]
    code = words("".join(source.read_text() for source in sources))
    blocks = re.findall(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        assert words(block) in code, block


def test_the_manual_names_only_what_exists():
    headers = [*ROOT.glob("include/listwatch/*.h"), program("include/listwatch/typed.h")]
    name = re.compile(r"\b(?:lw|LW)_\w+")
    declared = set(name.findall("".join(header.read_text() for header in headers)))
    assert set(name.findall((ROOT / "docs/library.md").read_text())) - declared == set()
