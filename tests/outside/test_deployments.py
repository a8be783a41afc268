"""The Deployment controller. The cluster has no nodes, so a test says when a pod is ready."""

import random

import pytest

from harness import Listwatch, peer, program, wait_until
from harness.workloads import (
    Space,
    condition,
    image_of,
    is_ready,
    name_of,
    pod_template,
    workload,
)

REVISION = "deployment.kubernetes.io/revision"


class Web(Space):
    """A namespace for the Deployment "web"."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.path = f"{self.deployments}/web"

    def deploy(self, replicas, **spec):
        self.api.create(self.deployments, workload("web", replicas, **spec))
        self.finish()

    def edit(self, image=None, **spec):
        template = {"template": pod_template("web", image)} if image else {}
        self.api.patch(self.path, {"spec": spec | template})

    def finish(self, choose=list):
        """Makes pods ready, those that `choose` picks at a time, until the rollout is complete."""

        def is_complete():
            for pod in choose([pod for pod in self.active_pods() if not is_ready(pod)]):
                self.make_ready(pod)
            deployment = self.api.get(self.path)
            status, replicas = deployment["status"], deployment["spec"]["replicas"]
            names = "replicas", "updatedReplicas", "availableReplicas"
            return (
                status.get("observedGeneration") == deployment["metadata"]["generation"]
                and all(status.get(name, 0) == replicas for name in names)
                and condition(deployment, "Progressing")["reason"] == "NewReplicaSetAvailable"
            )

        wait_until(is_complete)

    def sets_by_image(self):
        return {image_of(each["spec"]["template"]): each for each in self.items(self.sets)}

    def wait_for_sizes(self, sizes):
        def reached():
            found = self.sets_by_image()
            return {image: found[image]["spec"]["replicas"] for image in found} == sizes

        wait_until(reached, f"sets of {sizes}")
        self.wait_for_status(self.path, replicas=sum(sizes.values()))
        assert reached()

    def wait_for_reason(self, type, reason):
        wait_until(lambda: condition(self.api.get(self.path), type).get("reason") == reason, reason)
        return condition(self.api.get(self.path), type)


@pytest.fixture(scope="module")
def nodeless(tmp_path_factory):
    flags = "--in-memory", "--controllers=replicaset,deployment"
    with Listwatch(tmp_path_factory.mktemp("deployments"), *flags) as server:
        yield server
        assert "will retry" not in server.log


@pytest.fixture
def web(nodeless):
    return Web(nodeless)


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


@pytest.mark.parametrize(
    ("surge", "unavailable", "most", "fewest"),
    [("25%", "25%", 8, 5), (0, 2, 6, 4), (2, 0, 8, 6), (0, "1%", 6, 5), ("100%", "50%", 12, 3)],
)
def test_rollouts_that_interrupt_each_other_stay_in_bounds(web, surge, unavailable, most, fewest):
    chance = random.Random(most * fewest)
    web.deploy(6, strategy=rolling(surge, unavailable))
    start = len(web.pod_history()) + 2
    web.edit("web:2")
    web.wait_for_status(web.path, availableReplicas=fewest)
    for image in "web:3", "web:1", "web:2", "web:3":
        web.edit(image)
        web.wait_for_status(web.path)
        for pod in chance.sample(web.active_pods(), 3):
            web.make_ready(pod)
    web.finish(lambda pods: [pod for pod in pods if chance.random() < 0.8])

    states = web.pod_history()[start:]
    assert max(len(pods) for pods in states) <= most
    assert min(sum(map(is_ready, pods)) for pods in states) == fewest
    assert [image_of(pod) for pod in web.active_pods()] == ["web:3"] * 6


def test_recreate_waits_for_terminating_pods(web):
    web.deploy(2, strategy={"type": "Recreate"})
    slow = f"{web.pods}/{name_of(web.active_pods()[0])}"
    web.api.patch(slow, {"metadata": {"finalizers": ["example.com/hold"]}})
    web.edit("web:2", replicas=3)
    web.wait_for_sizes({"web:1": 0})
    web.api.patch(slow, {"metadata": {"finalizers": None}})
    web.finish()
    assert all(len({image_of(pod) for pod in pods}) <= 1 for pods in web.pod_history())
    assert [image_of(pod) for pod in web.active_pods()] == ["web:2"] * 3


def test_scaling_in_mid_rollout_is_proportional(web):
    web.deploy(10, strategy=rolling(3, 2))
    web.edit("web:2")
    web.wait_for_sizes({"web:1": 8, "web:2": 5})
    web.edit(paused=True, replicas=15)
    web.wait_for_sizes({"web:1": 11, "web:2": 7})
    web.edit(replicas=4)
    web.wait_for_sizes({"web:1": 4, "web:2": 3})
    web.edit(replicas=0)
    web.wait_for_sizes({"web:1": 0, "web:2": 0})
    web.edit(replicas=2)
    web.wait_for_sizes({"web:1": 0, "web:2": 2})


def test_a_broken_revision_times_out_and_does_not_block_its_repair(web):
    web.deploy(4, strategy=rolling(1, 1))
    web.edit("web:broken", progressDeadlineSeconds=1)
    assert web.wait_for_reason("Progressing", "ProgressDeadlineExceeded")["status"] == "False"
    web.wait_for_sizes({"web:1": 3, "web:broken": 2})
    assert condition(web.api.get(web.path), "Available")["status"] == "True"
    status = web.cluster.kubectl("-n", web.name, "rollout", "status", "deploy/web", check=False)
    assert "exceeded its progress deadline" in status.stderr

    web.edit("web:2", progressDeadlineSeconds=600)
    web.wait_for_sizes({"web:1": 3, "web:broken": 0, "web:2": 2})
    assert condition(web.api.get(web.path), "Progressing")["status"] == "True"


def test_a_paused_deployment_scales_but_does_not_roll(web):
    web.deploy(1)
    web.kubectl("rollout", "pause", "deploy/web")
    web.edit("web:2", replicas=2)
    web.wait_for_sizes({"web:1": 2})
    assert web.wait_for_reason("Progressing", "DeploymentPaused")["status"] == "Unknown"
    web.kubectl("rollout", "resume", "deploy/web")
    web.finish()
    web.wait_for_sizes({"web:1": 0, "web:2": 2})


def test_history_is_kept_within_its_limit_and_can_be_returned_to(web):
    web.deploy(1, revisionHistoryLimit=2)
    for number in 2, 3, 4:
        cause = {"annotations": {"kubernetes.io/change-cause": f"to-{number}"}}
        template = pod_template("web", f"web:{number}")
        web.api.patch(web.path, {"metadata": cause, "spec": {"template": template}})
        web.finish()
    web.wait_for_sizes({"web:2": 0, "web:3": 0, "web:4": 1})

    web.kubectl("rollout", "undo", "deploy/web", "--to-revision=2")
    web.finish()
    history = web.kubectl("rollout", "history", "deploy/web").split()
    assert history[-6:] == ["3", "to-3", "4", "to-4", "5", "to-2"]
    assert web.sets_by_image()["web:2"]["metadata"]["annotations"] == {
        REVISION: "5",
        "deployment.kubernetes.io/revision-history": "2",
        "deployment.kubernetes.io/desired-replicas": "1",
        "deployment.kubernetes.io/max-replicas": "2",
        "kubernetes.io/change-cause": "to-2",
    }
    assert web.api.get(web.path)["metadata"]["annotations"][REVISION] == "5"

    web.edit(revisionHistoryLimit=0)
    web.wait_for_sizes({"web:2": 1})


def test_a_name_that_is_taken_counts_as_a_collision(nodeless):
    first, second = Web(nodeless), Web(nodeless)
    first.deploy(0)
    taken = name_of(first.sets_by_image()["web:1"])
    squatter = workload("other", 0, template=pod_template("other", "other:1"))
    second.api.create(second.sets, squatter | {"metadata": {"name": taken}})
    second.deploy(1)
    assert second.api.get(second.path)["status"]["collisionCount"] == 1
    assert name_of(second.sets_by_image()["web:1"]) != taken


def test_the_longest_name_fits(web):
    web.api.create(web.deployments, workload("web", 1) | {"metadata": {"name": "w" * 253}})
    web.wait_for_status(f"{web.deployments}/{'w' * 253}", updatedReplicas=1)


def test_an_orphaned_set_is_adopted_without_a_rollout(web):
    orphan = workload("web", 2)
    orphan["metadata"] = {"name": "older", "labels": {"app": "web"}}
    web.api.create(web.sets, orphan)
    before = [name_of(pod) for pod in web.wait_for_pods(2)]
    web.deploy(2, minReadySeconds=1)
    (adopted,) = web.items(web.sets)
    assert adopted["metadata"]["ownerReferences"][0]["name"] == "web"
    assert adopted["spec"]["minReadySeconds"] == 1
    assert [name_of(pod) for pod in web.active_pods()] == before


def test_a_sets_failure_shows_in_the_deployment(server):
    web = Web(server)
    template = pod_template("web")
    template["spec"]["priorityClassName"] = "missing"
    with server.spawn(program(), "controllers", "--controllers=replicaset,deployment"):
        web.api.create(web.deployments, workload("web", 1, template=template))
        assert "missing" in web.wait_for_reason("ReplicaFailure", "FailedCreate")["message"]
        web.wait_for_reason("Available", "MinimumReplicasUnavailable")
        web.api.patch(web.path, {"spec": {"template": {"spec": {"priorityClassName": None}}}})
        web.finish()
        wait_until(lambda: not condition(web.api.get(web.path), "ReplicaFailure"))


def test_we_and_kube_controller_manager_take_over_from_each_other(server):
    web = Web(server)
    flags = "--controllers=replicaset,deployment", "--leader-elect=false"
    theirs = peer("kube-controller-manager"), "--secure-port=0", "--kubeconfig", server.kubeconfig
    ours = program(), "controllers"

    def take_over(replicas):
        before = {name_of(pod) for pod in web.active_pods()}
        web.edit(replicas=replicas)
        web.finish()
        assert before < {name_of(pod) for pod in web.active_pods()}

    with server.spawn(*theirs, *flags):
        web.deploy(1)
    with server.spawn(*ours, *flags):
        take_over(2)
        web.edit("web:2")
        web.finish()
    with server.spawn(*theirs, *flags):
        take_over(3)
    revisions = [each["metadata"]["annotations"][REVISION] for each in web.items(web.sets)]
    assert sorted(revisions) == ["1", "2"]
