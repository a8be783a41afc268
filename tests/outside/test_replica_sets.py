"""The ReplicaSet controller. The cluster has no nodes, so each test says what becomes of a pod."""

import time
from datetime import UTC, datetime

import pytest

from harness import Listwatch, program, wait_until
from harness.fault_proxy import HttpProxy
from harness.workloads import Space, condition, name_of, pod_template, workload


@pytest.fixture(scope="module")
def nodeless(tmp_path_factory):
    flags = "--in-memory", "--controllers=replicaset"
    with Listwatch(tmp_path_factory.mktemp("sets"), *flags) as server:
        yield server


@pytest.fixture
def space(nodeless):
    return Space(nodeless)


def create_pod(space, name, node=None, **metadata):
    pod = pod_template("web")
    pod["metadata"] |= {"name": name} | metadata
    pod["spec"]["nodeName"] = node
    return space.api.create(space.pods, pod)


def owners(space, name):
    references = space.api.get(f"{space.pods}/{name}")["metadata"].get("ownerReferences", [])
    return [reference["name"] for reference in references]


def scale(space, replicas):
    space.api.patch(f"{space.sets}/web", {"spec": {"replicas": replicas}})


def test_pods_are_made_from_the_template_and_counted(space):
    template = pod_template("web")
    template["metadata"] |= {"labels": {"app": "web", "tier": "a"}, "annotations": {"a/b": "c"}}
    made = space.api.create(space.sets, workload("web", 3, template=template))
    first, second, _ = space.wait_for_pods(3)
    assert first["metadata"]["generateName"] == "web-"
    assert first["metadata"]["annotations"] == {"a/b": "c"}
    assert first["metadata"]["ownerReferences"] == [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"}
        | {"uid": made["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}
    ]
    event = space.wait_for_event("SuccessfulCreate")
    assert event["message"].startswith("Created pod: web-")
    assert event["source"]["component"] == "replicaset-controller"

    space.make_ready(first)
    space.api.patch(f"{space.pods}/{name_of(second)}", {"metadata": {"labels": {"tier": None}}})
    counts = {"replicas": 3, "fullyLabeledReplicas": 2, "readyReplicas": 1, "availableReplicas": 1}
    space.wait_for_status(f"{space.sets}/web", **counts)


def test_a_pod_that_fails_or_is_deleted_is_replaced(space):
    space.api.create(space.sets, workload("web", 2))
    failed, deleted = (name_of(pod) for pod in space.wait_for_pods(2))
    space.api.patch(f"{space.pods}/{failed}/status", {"status": {"phase": "Failed"}})
    space.api.delete(f"{space.pods}/{deleted}")
    assert not {failed, deleted} & {name_of(pod) for pod in space.wait_for_pods(2)}


def test_pods_that_keep_failing_are_replaced_ever_more_slowly(space):
    space.api.create(space.sets, workload("web", 1))
    began = time.monotonic()
    for _ in range(8):
        (pod,) = space.wait_for_pods(1)
        space.api.patch(f"{space.pods}/{name_of(pod)}/status", {"status": {"phase": "Failed"}})
    assert time.monotonic() - began > 1  # rests of 50, 100, ... 300 ms


def test_a_large_set_makes_no_pod_too_many(space):
    with space.api.watch(space.pods) as watch:
        space.api.create(space.sets, workload("web", 520))
        space.wait_for_status(f"{space.sets}/web", replicas=520)
        create_pod(space, "last", labels={})
        events = watch.until(lambda event: name_of(event["object"]) == "last")
    assert [event["type"] for event in events] == ["ADDED"] * 521


def test_a_pod_is_available_after_min_ready_seconds(space):
    space.api.create(space.sets, workload("web", 2, minReadySeconds=2))
    now, future = space.wait_for_pods(2)
    space.make_ready(now, since=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    space.make_ready(future, since="2200-01-01T00:00:00Z")
    space.wait_for_status(f"{space.sets}/web", readyReplicas=2, availableReplicas=1)


@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"app": "web"}},
        {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]},
    ],
    ids=["labels", "expressions"],
)
def test_orphans_are_adopted_and_strays_released(space, selector):
    other = {"apiVersion": "v1", "kind": "Node", "name": "other", "uid": "1", "controller": True}
    create_pod(space, "early")
    create_pod(space, "taken", ownerReferences=[other])
    create_pod(space, "unlike", labels={"app": "db"})
    space.api.create(space.sets, workload("web", 1, selector=selector))
    space.wait_for_status(f"{space.sets}/web", replicas=1)
    assert [owners(space, name_of(pod)) for pod in space.active_pods()] == [["web"], ["other"], []]

    space.api.patch(f"{space.pods}/early", {"metadata": {"labels": {"app": "debug"}}})
    space.wait_for_pods(4)
    assert owners(space, "early") == []

    create_pod(space, "late", node="one")  # adopted, and preferred to the unassigned one
    wait_until(lambda: "web-" not in str([name_of(pod) for pod in space.active_pods()]))
    assert owners(space, "late") == ["web"]


def test_a_set_that_is_being_deleted_only_counts(space):
    held = workload("web", 1)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    space.api.create(space.sets, held)
    (pod,) = space.wait_for_pods(1)
    space.api.delete(f"{space.sets}/web")
    space.wait_for_status(f"{space.sets}/web", replicas=1)
    create_pod(space, "orphan")
    space.api.delete(f"{space.pods}/{name_of(pod)}")
    space.wait_for_status(f"{space.sets}/web", replicas=0)
    assert [name_of(pod) for pod in space.active_pods()] == ["orphan"]
    assert owners(space, "orphan") == []


def test_the_least_missed_pods_go_first(space):
    create_pod(space, "unassigned")
    create_pod(space, "pending", "one")
    space.make_ready(create_pod(space, "unready", "one"), conditions=[])
    cheap = {"controller.kubernetes.io/pod-deletion-cost": "-5"}
    space.make_ready(create_pod(space, "cheap", "one", annotations=cheap))
    space.make_ready(create_pod(space, "recent", "one"), since="2200-01-01T00:00:00Z")
    status = {"name": "main", "image": "a", "imageID": "a", "ready": True, "restartCount": 3}
    space.make_ready(create_pod(space, "restarted", "one"), containerStatuses=[status])
    space.make_ready(create_pod(space, "steady", "one"))
    order = ["unassigned", "pending", "unready", "cheap", "recent", "restarted", "steady"]

    space.api.create(space.sets, workload("web", len(order)))
    space.wait_for_status(f"{space.sets}/web", replicas=len(order), readyReplicas=4)
    while order := order[1:]:
        scale(space, len(order))
        assert {name_of(pod) for pod in space.wait_for_pods(len(order))} == set(order)
    assert space.wait_for_event("SuccessfulDelete")["message"] == "Deleted pod: unassigned"


def test_a_deployments_set_thins_out_the_crowded_node(space):
    for name, node in ("a", "one"), ("b", "two"), ("c", "two"), ("d", "three"):
        create_pod(space, name, node)
    parent = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"}
    child = workload("web", 4)
    child["metadata"]["ownerReferences"] = [parent | {"controller": True}]
    space.api.create(space.sets, child)
    scale(space, 2)
    assert [name_of(pod) for pod in space.wait_for_pods(2)] == ["a", "d"]


def test_a_refusal_is_reported_until_it_ends(space):
    template = pod_template("web")
    template["spec"]["priorityClassName"] = space.name
    space.api.create(space.sets, workload("web", 2, template=template))

    def failure():
        return condition(space.api.get(f"{space.sets}/web"), "ReplicaFailure")

    assert wait_until(failure)["reason"] == "FailedCreate"
    assert space.name in space.wait_for_event("FailedCreate")["message"]

    priority_class = {"metadata": {"name": space.name}, "value": 1}
    space.api.create("/apis/scheduling.k8s.io/v1/priorityclasses", priority_class)
    space.wait_for_status(f"{space.sets}/web", replicas=2)
    assert not failure()


def test_a_terminating_namespace_is_no_failure(space):
    space.api.create(space.sets, workload("web", 0))
    space.api.delete(f"/api/v1/namespaces/{space.name}")
    scale(space, 5)
    assert not condition(space.wait_for_status(f"{space.sets}/web", replicas=0), "ReplicaFailure")
    assert f"key={space.name}/" not in space.cluster.log


def test_creates_of_unknown_outcome_leave_no_surplus(server, tmp_path):
    space = Space(server)
    space.api.create(space.sets, workload("web", 12))
    with HttpProxy(server, 1, [None, None, "cut"]) as proxy:
        proxy.method = "POST"
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "faulty")}
        flags = "--controllers=replicaset", "--leader-elect=false"
        with server.spawn(program(), "controllers", *flags, env=env) as controllers:
            space.wait_for_status(f"{space.sets}/web", replicas=12)
            space.wait_for_pods(12)
            assert controllers.stop() == 0
    assert proxy.injected["cut"] > 0
