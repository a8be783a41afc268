"""PodDisruptionBudgets, and the drains that they hold back."""

import pytest

from harness import wait_until
from harness.workloads import Space, condition, is_ready, name_of, pod_template, workload


def add_budget(space, app="web", **spec):
    budgets = f"/apis/policy/v1/namespaces/{space.name}/poddisruptionbudgets"
    spec = {"selector": {"matchLabels": {"app": app}}} | spec
    space.api.create(budgets, {"metadata": {"name": "budget"}, "spec": spec})
    return f"{budgets}/budget"


def evict(space, pod):
    name = name_of(pod)
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    return space.api.request("POST", f"{space.pods}/{name}/eviction", body).status


@pytest.mark.parametrize(
    ("spec", "expected", "desired", "allowed"),
    [
        ({"minAvailable": 4}, 5, 4, 1),
        ({"minAvailable": 9}, 5, 9, 0),
        ({"minAvailable": "50%"}, 5, 3, 2),
        ({"maxUnavailable": "50%"}, 5, 2, 3),
        ({"maxUnavailable": 0}, 5, 5, 0),
        ({"maxUnavailable": 1, "selector": {}}, 5, 4, 1),
        ({"maxUnavailable": 1, "selector": None}, 0, 0, 0),
    ],
)
def test_a_budget_counts(living_listwatch, spec, expected, desired, allowed):
    space = Space(living_listwatch)
    space.api.create(space.deployments, workload("web", 5))
    budget = space.wait_for_status(
        add_budget(space, **spec),
        expectedPods=expected,
        currentHealthy=expected,
        desiredHealthy=desired,
        disruptionsAllowed=allowed,
    )
    assert condition(budget, "DisruptionAllowed")["status"] == str(allowed > 0)


def test_an_eviction_is_not_given_back_until_a_replacement_is_ready(living):
    space = Space(living)
    web = workload("web", 3)
    web["spec"]["template"]["metadata"]["annotations"] = {"listwatch/simulate": "unready"}
    space.api.create(space.deployments, web)
    budget = add_budget(space, maxUnavailable=1)

    def make_all_ready():
        space.wait_for_pods(3)
        space.kubectl("annotate", "pods", "--all", "listwatch/simulate-")
        space.wait_for_status(budget, currentHealthy=3, disruptionsAllowed=1)

    make_all_ready()
    first, second, _ = space.active_pods()
    assert [evict(space, first), evict(space, second)] == [201, 429]
    wait_until(lambda: "disruptedPods" not in space.api.get(budget)["status"])
    assert evict(space, second) == 429
    wait_until(lambda: len(space.items(space.pods)) == len(space.active_pods()) == 3)
    make_all_ready()
    assert evict(space, second) == 201


def test_other_owners_are_asked_for_their_scale(living):
    space = Space(living)

    def add_pod(kind, path, owner):
        owner = space.api.create(path, owner)
        reference = {"apiVersion": owner["apiVersion"], "kind": kind, "controller": True}
        reference |= {"name": name_of(owner), "uid": owner["metadata"]["uid"]}
        pod = pod_template("web")
        pod["metadata"] |= {"generateName": "web-", "ownerReferences": [reference]}
        space.api.create(space.pods, pod)

    spec = {"replicas": 4, "template": pod_template("web")}
    path = f"/api/v1/namespaces/{space.name}/replicationcontrollers"
    add_pod("ReplicationController", path, {"metadata": {"name": "old"}, "spec": spec})
    budget = add_budget(space, maxUnavailable=1)
    space.wait_for_status(budget, expectedPods=4, desiredHealthy=3)

    add_pod("ConfigMap", f"/api/v1/namespaces/{space.name}/configmaps", {"metadata": {"name": "a"}})

    def allowance():
        return condition(space.api.get(budget), "DisruptionAllowed")

    wait_until(lambda: allowance()["reason"] == "SyncFailed")
    assert "ConfigMap" in allowance()["message"]


def test_a_drain_ends_within_the_budget(living_listwatch):
    space = Space(living_listwatch)
    space.api.create(space.deployments, workload(space.name, 3))
    space.wait_for_status(add_budget(space, space.name, minAvailable=2), disruptionsAllowed=1)
    node = space.active_pods()[0]["spec"]["nodeName"]
    try:
        living_listwatch.kubectl("drain", node, f"--pod-selector=app={space.name}")
        pods = wait_until(lambda: sum(map(is_ready, pods := space.active_pods())) == 3 and pods)
    finally:
        living_listwatch.kubectl("uncordon", node)
    assert node not in {pod["spec"]["nodeName"] for pod in pods}
