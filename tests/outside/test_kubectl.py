"""Real kubectl does everyday work. Each test also runs on the reference, which keeps it honest."""

import json

import pytest
import yaml

from harness import peer, program, wait_until


@pytest.fixture
def kubectl(cluster, namespace):
    return lambda *arguments, **options: cluster.kubectl("-n", namespace, *arguments, **options)


def manifest(*names, **metadata):
    head = {"apiVersion": "v1", "kind": "ConfigMap"}
    return yaml.safe_dump_all(
        head | {"metadata": {"name": name, **metadata}, "data": {"colour": "red"}} for name in names
    )


def create(kubectl, *names, **metadata):
    return kubectl("create", "-f", "-", input=manifest(*names, **metadata))


def listed(kubectl, *arguments):
    lines = kubectl("get", "configmaps", "-o", "name", *arguments).lines()
    return [line.removeprefix("configmap/") for line in lines]


def events_in(text):
    """The complete JSON values in a command's output so far, as what identifies each event."""
    decoder = json.JSONDecoder()
    events = []
    while True:
        try:
            event, end = decoder.raw_decode(text := text.lstrip())
        except ValueError:
            return events
        text = text[end:]
        metadata = event["object"]["metadata"]
        content = event["object"]["data"]["colour"]
        events.append((event["type"], metadata["name"], content, metadata["resourceVersion"]))


def test_creates_from_a_file(kubectl, tmp_path):
    file = tmp_path / "settings.yaml"
    file.write_text(manifest("a", "b"))

    created = kubectl("create", "-f", file)
    assert created.lines() == ["configmap/a created", "configmap/b created"]
    assert kubectl("get", "cm", "a", "-o", "json").json()["data"] == {"colour": "red"}

    again = kubectl("create", "-f", file, check=False)
    assert again.returncode == 1
    assert "(AlreadyExists)" in again.stderr


def test_lists_and_selects(kubectl):
    create(kubectl, "b", "a", labels={"tier": "web"})
    create(kubectl, "c")

    assert listed(kubectl) == ["a", "b", "c"]
    assert listed(kubectl, "-l", "tier in (web, db)") == ["a", "b"]
    assert listed(kubectl, "--field-selector", "metadata.name!=a") == ["b", "c"]
    table = kubectl("get", "configmaps").lines()
    assert [line.split()[0] for line in table] == ["NAME", "a", "b", "c"]


def test_pages(kubectl):
    names = [f"item-{number}" for number in range(7)]
    create(kubectl, *names)

    paged = kubectl("get", "configmaps", "-o", "name", "--chunk-size=3", "-v=6")
    assert paged.lines() == [f"configmap/{name}" for name in names]
    assert paged.stderr.count("configmaps?continue=") == 2


def test_patches_labels_and_replaces(kubectl):
    create(kubectl, "a")
    stale = kubectl("get", "configmap/a", "-o", "json").stdout

    blue = ("patch", "configmap/a", "--type=merge", "-p", '{"data": {"colour": "blue"}}')
    assert kubectl(*blue).stdout == "configmap/a patched\n"
    assert kubectl(*blue).stdout == "configmap/a patched (no change)\n"
    kubectl("label", "configmap/a", "tier=web")
    current = kubectl("get", "configmap/a", "-o", "json").json()
    assert (current["data"], current["metadata"]["labels"]) == ({"colour": "blue"}, {"tier": "web"})

    replace = ("replace", "--validate=false", "-f", "-")
    assert "(Conflict)" in kubectl(*replace, input=stale, check=False).stderr
    kubectl(*replace, input=json.dumps(current | {"data": {"colour": "green"}}))
    assert kubectl("get", "configmap/a", "-o", "jsonpath={.data.colour}").stdout == "green"


def test_deletes(kubectl):
    create(kubectl, "a", "b", labels={"tier": "web"})
    create(kubectl, "c", "d")

    kubectl("delete", "configmap/c")
    kubectl("delete", "configmaps", "-l", "tier=web")
    kubectl("delete", "configmap/d", "--dry-run=server")
    assert listed(kubectl) == ["d"]
    missing = kubectl("delete", "configmap/c", check=False)
    assert missing.stderr == 'Error from server (NotFound): configmaps "c" not found\n'


def test_delete_waits_for_a_finalizer(cluster, namespace, kubectl):
    create(kubectl, "a", finalizers=["example.com/hold"])

    with cluster.spawn(peer("kubectl"), "-n", namespace, "delete", "configmap/a") as deleting:
        deleting.wait_for("deleted")
        assert listed(kubectl) == ["a"]
        assert deleting.returncode is None
        kubectl("patch", "configmap/a", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
        assert deleting.wait() == 0
    assert listed(kubectl) == []


def test_kubectl_and_listwatch_watch_show_the_same_events(cluster, namespace, kubectl):
    create(kubectl, "a")
    what = ("configmaps", "-n", namespace, "-o", "json")

    with (
        cluster.spawn(peer("kubectl"), "get", *what, "-w", "--output-watch-events") as theirs,
        cluster.spawn(program(), "watch", *what) as ours,
    ):
        theirs.wait_for("ADDED")
        ours.wait_for("ADDED")
        create(kubectl, "b")
        kubectl("patch", "configmap/a", "--type=merge", "-p", '{"data": {"colour": "blue"}}')
        kubectl("delete", "configmap/a")
        create(kubectl, "last")
        wait_until(lambda: all(len(events_in(w.stdout)) >= 5 for w in (theirs, ours)), "5 events")
        assert ours.stop() == 0

    assert events_in(ours.stdout) == events_in(theirs.stdout)
    assert [event[:3] for event in events_in(ours.stdout)] == [
        ("ADDED", "a", "red"),
        ("ADDED", "b", "red"),
        ("MODIFIED", "a", "blue"),
        ("DELETED", "a", "blue"),
        ("ADDED", "last", "red"),
    ]
