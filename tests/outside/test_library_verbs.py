"""The library's REST and dynamic clients, against listwatch and the reference."""

from urllib.parse import urlsplit

import pytest

from harness import unique_name, wait_until
from harness.cluster import TOKENS
from harness.library import APPLY, JSON_PATCH, MERGE, STRATEGIC, Library, LibraryError

POD = {"spec": {"containers": [{"name": "a", "image": "images.example.com/a"}]}}
GRACE_NONE = -1


@pytest.fixture(params=["json", "protobuf", "http1"])
def wire(request):
    return request.param


@pytest.fixture
def library(cluster, wire):
    with Library(cluster.env | {"DISABLE_HTTP2": "1" if wire == "http1" else ""}) as library:
        library.connect(protobuf=wire == "protobuf")
        yield library


@pytest.fixture
def plain(cluster):
    """For what does not depend on the wire."""
    with Library(cluster.env) as library:
        library.connect()
        yield library


def named(namespace, name, **metadata):
    return {"metadata": {"namespace": namespace, "name": name} | metadata}


def names(objects):
    return [item["metadata"]["name"] for item in objects]


def writes(library):
    return [(write["outcome"], write["key"]) for write in library.last["writes"]]


def test_an_object_goes_through_every_verb(cluster, namespace, library):
    key = f"{namespace}/a"
    created = library.create("v1/configmaps", object=named(namespace, "a") | {"data": {"k": "é\0"}})
    [write] = library.last["writes"]
    metadata = created["metadata"]
    assert write == {
        "resource": "v1/configmaps",
        "outcome": "stored",
        "key": key,
        "uid": metadata["uid"],
        "version": metadata["resourceVersion"],
    }
    assert created == cluster.api.get(f"/api/v1/namespaces/{namespace}/configmaps/a")
    assert library.get("configmap", key=key) == created
    assert library.get("cm", key=key, metadata_only=True)["kind"] == "PartialObjectMetadata"

    updated = library.update("ConfigMap", object=created | {"data": {"k": "2"}})
    assert updated["data"] == {"k": "2"}
    stale = library.fails("update", "configmaps", object=created)
    assert (stale.reason, stale.code, stale.is_unknown) == ("Conflict", 409, False)
    assert stale.status["details"]["name"] == "a"
    assert writes(library) == []

    assert library.fails("delete", "cm", key=key, uid="other").reason == "Conflict"
    assert library.fails("delete", "cm", key=key, version="1").reason == "Conflict"
    library.delete("cm", key=key, dry_run=True)
    assert writes(library) == []
    library.delete("cm", key=key, uid=metadata["uid"])
    assert writes(library) == [("deleted", key)]
    assert library.last["writes"][0]["uid"] == metadata["uid"]
    assert library.fails("get", "cm", key=key).reason == "NotFound"


def test_each_patch_type(namespace, library):
    key = f"{namespace}/a"

    def patch(type, body, **options):
        return library.patch("v1/configmaps", key=key, type=type, object=body, **options)["data"]

    assert patch(APPLY, {"data": {"a": "1"}}, manager="one") == {"a": "1"}
    assert patch(MERGE, {"data": {"b": "2"}}) == {"a": "1", "b": "2"}
    assert patch(JSON_PATCH, [{"op": "remove", "path": "/data/b"}]) == {"a": "1"}
    assert patch(STRATEGIC, {"data": {"c": "3"}}, dry_run=True) == {"a": "1", "c": "3"}
    with pytest.raises(LibraryError, match="Conflict"):
        patch(APPLY, {"data": {"a": "2"}})
    assert patch(APPLY, {"data": {"a": "2"}}, force=True) == {"a": "2"}
    managers = library.last["result"]["metadata"]["managedFields"]
    assert [entry["manager"] for entry in managers] == ["client_driver"]


def test_unknown_fields_draw_a_warning_or_a_refusal(namespace, library):
    body = named(namespace, "a") | {"dota": {}}
    assert library.fails("create", "cm", object=body, validation="Strict").code == 400
    library.create("cm", object=body)
    assert library.last["warnings"] == ['unknown field "dota"']


def test_subresources_and_graceful_deletion(cluster, namespace, library):
    key = f"{namespace}/a"
    pod = library.create("pods", object=named(namespace, "a") | POD)
    pod["status"]["message"] = "hello"
    assert library.update("pods", object=pod, subresource="status")["status"]["message"] == "hello"
    binding = named(namespace, "a") | {"apiVersion": "v1", "kind": "Binding"}
    library.create("pods", object=binding | {"target": {"name": "n"}}, subresource="binding")
    assert writes(library) == [("stored", key)]

    # kube-apiserver gives no grace to a pod that its cache still shows without a node.
    path = f"/api/v1/namespaces/{namespace}/pods/a"
    wait_until(lambda: "nodeName" in cluster.api.request("GET", f"{path}?resourceVersion=0").text)
    assert library.delete("pods", key=key, grace=7)["metadata"]["deletionGracePeriodSeconds"] == 7
    assert writes(library) == [("stored", key)]
    library.delete("pods", key=key, grace=GRACE_NONE)
    assert writes(library) == [("deleted", key)]

    labels = {"a": "b"}
    spec = {"selector": {"matchLabels": labels}, "template": POD | {"metadata": {"labels": labels}}}
    library.create("deploy", object=named(namespace, "a") | {"spec": spec})
    scale = library.get("deploy", key=key, subresource="scale") | {"spec": {"replicas": 3}}
    assert library.update("deploy", object=scale, subresource="scale")["spec"] == {"replicas": 3}
    orphaned = library.delete("deploy", key=key, propagation="Orphan")
    assert orphaned["metadata"]["finalizers"] == ["orphan"]
    library.patch("deploy", key=key, object={"metadata": {"finalizers": None}})
    assert library.fails("get", "deploy", key=key).code == 404


def test_a_list_is_one_snapshot_across_its_pages(namespace, library):
    created = [
        library.create("cm", object=named(namespace, f"n{i}", labels={"odd": str(i % 2)}))
        for i in range(7)
    ]
    library.list_open("cm", namespace=namespace, page_size=3)
    first = library.list_next()
    library.delete("cm", key=f"{namespace}/n6")
    assert [first, *iter(library.list_next, None)] == created
    version = library.list_version()

    library.watch_open("cm", namespace=namespace, version=version)
    assert library.watch_next()["type"] == "DELETED"
    exact = library.items("cm", namespace=namespace, version=version, match="Exact", page_size=2)
    assert exact == created
    newer = library.create("cm", object=named(namespace, "z"))["metadata"]
    assert len(library.items("cm", namespace=namespace, version=newer["resourceVersion"])) == 7
    assert names(library.items("cm", namespace=namespace, labels="odd in (1)")) == [
        "n1",
        "n3",
        "n5",
    ]
    assert library.items("cm", namespace=namespace, fields="metadata.name=none") == []
    partial = library.items("cm", namespace=namespace, metadata_only=True)
    assert {item["kind"] for item in partial} == {"PartialObjectMetadata"}

    library.delete_collection("cm", namespace=namespace, labels="odd=0")
    assert writes(library) == [("collected", f"{namespace}/n{i}") for i in (0, 2, 4)]
    assert "namespace" in library.fails("delete_collection", "cm").message


def test_a_watch_streams_the_state_and_then_changes(namespace, library):
    created = library.create("cm", object=named(namespace, "a") | {"data": {"k": "x" * 300_000}})
    library.watch_open("cm", namespace=namespace, initial_events=True)
    assert library.watch_next() == {"type": "ADDED", "object": created}
    bookmark = library.watch_next()
    assert bookmark["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}
    library.watch_open("cm", id=1, namespace=namespace, metadata_only=True)
    assert library.watch_next(id=1)["object"]["kind"] == "PartialObjectMetadata"
    assert library.fails("watch_next", id=1, timeout_ms=20).reason == "DeadlineExceeded"

    # Together these are more than a stream's window, and nobody reads them yet.
    for i in range(6):
        library.patch("cm", key=f"{namespace}/a", object={"data": {"i": str(i)}})
    events = (event for event in iter(library.watch_next, None) if event["type"] != "BOOKMARK")
    assert [next(events)["object"]["data"]["i"] for _ in range(6)] == list("012345")
    assert library.watch_next(id=1)["type"] == "MODIFIED"


def test_the_server_ends_a_watch_on_time(namespace, plain):
    plain.watch_open("cm", namespace=namespace, timeout_seconds=1)
    assert plain.watch_next() is None
    assert plain.watch_next() is None


def test_resources_are_spelled_as_for_kubectl(plain):
    spellings = {
        "/v1/pods": ["pods", "po", "Pod", "pod", "v1/pods", "v1/Pod", "pods.v1.", "PODS"],
        "apps/v1/deployments": ["deploy", "deploy.apps", "deployments.v1.apps", "apps/v1/deploy"],
        "/v1/events": ["events", "ev"],
        "events.k8s.io/v1/events": ["events.events.k8s.io", "ev.events"],
        "autoscaling/v2/horizontalpodautoscalers": ["hpa"],
        "autoscaling/v1/horizontalpodautoscalers": ["hpa.v1.autoscaling"],
    }
    for expected, ways in spellings.items():
        for way in ways:
            assert "{group}/{version}/{name}".format(**plain.discover(way)) == expected, way
    assert plain.discover("nodes")["namespaced"] is False
    everything = plain.discover_all()
    assert everything["unavailable"] == []
    scalers = [r for r in everything["resources"] if r["name"] == "horizontalpodautoscalers"]
    assert scalers == [plain.discover("hpa")]
    for missing in ["absentees", "v1/absentees", "example.com/v1/absentees", "pods.apps"]:
        assert plain.fails("get", missing, key="a").reason == "NoSuchResource"
    for malformed in ["", "../v1/pods", "a/b/c/d", "v1/", "pods?watch=1"]:
        assert plain.fails("get", malformed, key="a").reason == "BadInput"


def test_a_custom_resource_is_found_once_it_exists(namespace, library):
    group = unique_name("g") + ".example.com"
    resource = f"widget.{group}"
    assert library.fails("list_open", resource).reason == "NoSuchResource"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    library.create("crd", object={"metadata": {"name": f"widgets.{group}"}, "spec": spec})
    create = {"verb": "create", "resource": resource, "object": named(namespace, "a") | {"n": 1}}
    widget = wait_until(lambda: library.together([create])[0].get("result"))
    assert library.items(resource, namespace=namespace) == [widget]
    assert library.list_version() != ""
    library.delete("crd", key=f"widgets.{group}")


def test_a_pod_needs_only_its_service_account(cluster, namespace, tmp_path):
    (tmp_path / "ca.crt").write_bytes(cluster.ca_file.read_bytes())
    (tmp_path / "namespace").write_text(namespace)
    (tmp_path / "token").write_text("expired")
    address = urlsplit(cluster.url)
    env = {
        "KUBECONFIG": tmp_path / "absent",
        "KUBERNETES_SERVICE_HOST": address.hostname,
        "KUBERNETES_SERVICE_PORT": address.port,
        "POD_NAMESPACE": "",
    }
    body = {"metadata": {"name": "a"}}
    with Library(env) as library:
        library.connect(account_folder=str(tmp_path))
        assert library.fails("create", "v1/configmaps", object=body).reason == "Unauthorized"
        (tmp_path / "token").write_text(TOKENS["root"])
        assert library.create("cm", object=body)["metadata"]["namespace"] == namespace


def test_names_stay_names(namespace, plain):
    name = f"{namespace}:a b?c#d&é"
    plain.create("clusterroles", object={"metadata": {"name": name}})
    assert plain.get("clusterroles", key=name)["metadata"]["name"] == name
    assert names(plain.items("clusterroles", fields=f"metadata.name={name}")) == [name]
    plain.delete("clusterroles", key=name)
    for key in ["", f"{namespace}/", "/a", f"{namespace}/..", "a/b/status", "a%2Fb"]:
        assert plain.fails("delete", "cm", key=key).reason == "BadInput"
    assert plain.fails("get", "nodes", key="a/b").reason == "BadInput"


def test_rest_reaches_any_path(plain):
    assert plain.rest(method="GET", path="/readyz")["text"] == "ok"
    assert plain.fails("rest", method="GET", path="/nowhere").code == 404
    table = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
    assert '"Table"' in plain.rest(method="GET", path="/api/v1/nodes", headers=table)["text"]
    huge = plain.fails("rest", method="POST", path="/api/v1/namespaces", body=" " * 8_000_000)
    assert huge.code == 413 or huge.is_unknown


def test_each_allocation_may_fail(cluster, namespace, library, wire):
    key = f"{namespace}/a"
    created = library.create("cm", object=named(namespace, "a"))

    def reconnect():
        library.connect(protobuf=wire == "protobuf")

    def open_list():
        library.list_open("cm", namespace=namespace)

    def open_watch():
        library.watch_open("cm", namespace=namespace)

    library.fail_each_allocation("connect")
    assert library.fail_each_allocation("get", reconnect, resource="v1/cm", key=key) == created
    assert library.fail_each_allocation("update", resource="cm", object=created) == created
    library.fail_each_allocation("patch", resource="cm", key=key, object={})
    library.fail_each_allocation("delete", resource="cm", key=key, dry_run=True)
    library.fail_each_allocation("rest", method="GET", path="/readyz", query={"a": "b"})
    library.fail_each_allocation("list_open", resource="cm", namespace=namespace)
    assert library.fail_each_allocation("list_next", open_list) == created
    library.fail_each_allocation("watch_open", resource="cm", namespace=namespace)
    assert library.fail_each_allocation("watch_next", open_watch)["object"] == created
