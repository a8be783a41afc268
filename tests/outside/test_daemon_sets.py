"""The DaemonSet controller. Most tests make their own nodes, and say when each pod is ready."""

from collections import Counter

import pytest
import yaml

from harness import peer, wait_until
from harness.workloads import Space, image_of, is_ready, name_of, pod_template, workload

NODES = "/api/v1/nodes"


def daemon_set(**spec):
    result = workload("agent", 0, **spec)
    del result["spec"]["replicas"]
    return result


def node_of(pod):
    required = pod["spec"]["affinity"]["nodeAffinity"]
    (term,) = required["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return term["matchFields"][0]["values"][0]


class Agent(Space):
    """A namespace for the DaemonSet "agent"."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.daemon_sets = f"/apis/apps/v1/namespaces/{self.name}/daemonsets"
        self.path = f"{self.daemon_sets}/agent"

    def add_nodes(self, names, **labels):
        for name in names:
            self.api.create(NODES, {"metadata": {"name": name, "labels": labels}})
            self.api.patch(f"{NODES}/{name}", {"spec": {"taints": None}})  # it began as not ready

    def taint(self, name, key, effect):
        self.api.patch(f"{NODES}/{name}", {"spec": {"taints": [{"key": key, "effect": effect}]}})

    def start(self, **spec):
        self.api.create(self.daemon_sets, daemon_set(**spec))

    def set_image(self, image):
        self.api.patch(self.path, {"spec": {"template": pod_template("agent", image)}})

    def wait_for_nodes(self, names):
        wait_until(lambda: sorted(map(node_of, self.active_pods())) == list(names), names)

    def settle(self, count):
        """Makes pods ready, one at a time, until so many are updated and available."""

        def has_settled():
            pods = self.active_pods()
            for pod in [pod for pod in pods if not is_ready(pod)][:1]:
                self.make_ready(pod)
            found = self.api.get(self.path)
            status = found["status"]
            return (
                status.get("observedGeneration") == found["metadata"]["generation"]
                and status.get("updatedNumberScheduled") == status.get("numberAvailable") == count
                and len(pods) == count
            )

        wait_until(has_settled)


@pytest.fixture
def agent(start_server):
    server = start_server("--in-memory", "--controllers=daemonset")
    yield Agent(server)
    assert "will retry" not in server.log


def test_pods_follow_nodes_labels_and_taints(agent):
    template = pod_template("agent")
    template["spec"]["nodeSelector"] = {"role": "edge"}
    agent.add_nodes("abc", role="edge")
    agent.add_nodes("d")
    agent.start(template=template)
    agent.wait_for_nodes("abc")

    agent.add_nodes("e", role="edge")
    agent.api.patch(f"{NODES}/d", {"metadata": {"labels": {"role": "edge"}}})
    agent.api.patch(f"{NODES}/a", {"metadata": {"labels": None}})
    agent.wait_for_nodes("bcde")

    agent.taint("b", "node.kubernetes.io/unreachable", "NoExecute")
    agent.taint("c", "example.com/full", "NoSchedule")
    agent.taint("d", "example.com/broken", "NoExecute")
    agent.api.delete(f"{NODES}/e")
    agent.wait_for_nodes("bc")
    counts = {"currentNumberScheduled": 1, "numberMisscheduled": 1, "numberUnavailable": 1}
    agent.wait_for_status(agent.path, desiredNumberScheduled=1, **counts)


def test_duplicates_and_failed_pods_are_removed(agent):
    agent.add_nodes("a")
    agent.start()
    first = agent.wait_for_pods(1)[0]
    twin = {"metadata": {"name": "twin", "labels": first["metadata"]["labels"]}}
    agent.api.create(agent.pods, twin | {"spec": first["spec"]})
    wait_until(lambda: list(map(name_of, agent.items(agent.pods))) == [name_of(first)])

    for _ in range(2):  # the second waits out a back-off
        failed = name_of(agent.wait_for_pods(1)[0])
        agent.api.patch(f"{agent.pods}/{failed}/status", {"status": {"phase": "Failed"}})
    agent.wait_for_nodes("a")
    assert len(agent.items(agent.pods)) == 1
    assert agent.wait_for_event("FailedDaemonPod")["type"] == "Warning"


@pytest.mark.parametrize(
    ("surge", "unavailable", "most", "fewest"), [(0, 1, 5, 4), (0, "30%", 5, 3), ("30%", 0, 7, 5)]
)
def test_a_rolling_update_stays_in_bounds(agent, surge, unavailable, most, fewest):
    agent.add_nodes("abcde")
    agent.start(
        updateStrategy={"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    )
    agent.settle(5)
    start = len(agent.pod_history()) + 2
    agent.set_image("web:2")
    wait_until(lambda: Counter(map(image_of, agent.active_pods()))["web:2"] == most - fewest)
    agent.set_image("web:3")
    agent.settle(5)

    states = agent.pod_history()[start:]
    assert max(map(len, states)) == most
    assert min(len({node_of(pod) for pod in state if is_ready(pod)}) for state in states) == fewest
    assert sorted((node_of(pod), image_of(pod)) for pod in states[-1]) == [
        (node, "web:3") for node in "abcde"
    ]


def test_on_delete_updates_only_what_is_deleted(agent):
    agent.add_nodes("ab")
    agent.start(updateStrategy={"type": "OnDelete"}, minReadySeconds=3600)
    first, second = agent.wait_for_pods(2)
    agent.make_ready(second, since="2999-01-01T00:00:00Z")
    agent.set_image("web:2")
    agent.wait_for_status(agent.path, numberReady=1, numberAvailable=0, updatedNumberScheduled=0)
    agent.api.delete(f"{agent.pods}/{name_of(first)}")
    agent.wait_for_status(agent.path, currentNumberScheduled=2, updatedNumberScheduled=1)
    assert name_of(second) in map(name_of, agent.active_pods())


def test_kubectl_rolls_it_out_and_back(living):
    agent = Agent(living)
    nodes = sorted(map(name_of, agent.items(NODES)))

    def roll(*arguments):
        agent.kubectl(*arguments)
        agent.kubectl("rollout", "status", "daemonset/agent", "--timeout=60s")
        pods = agent.active_pods()
        assert sorted(pod["spec"]["nodeName"] for pod in pods) == nodes
        return set(map(image_of, pods))

    agent.start(revisionHistoryLimit=1)
    agent.wait_for_status(agent.path, numberReady=len(nodes))
    assert roll("set", "image", "daemonset/agent", "main=images.example.com/web:2") == {"web:2"}
    assert roll("rollout", "undo", "daemonset/agent") == {"web:1"}
    assert roll("rollout", "restart", "daemonset/agent") == {"web:1"}
    history = agent.kubectl("rollout", "history", "daemonset/agent").splitlines()
    assert [line.split()[0] for line in history[2:] if line] == ["3", "4"]


def test_helm_waits_for_sets_and_jobs(living, tmp_path):
    template = pod_template("setup")
    template["spec"]["restartPolicy"] = "Never"
    job = {"metadata": {"name": "setup"}, "spec": {"template": template}}
    objects = [
        daemon_set() | {"apiVersion": "apps/v1", "kind": "DaemonSet"},
        workload("db", 2) | {"apiVersion": "apps/v1", "kind": "StatefulSet"},
        job | {"apiVersion": "batch/v1", "kind": "Job"},
    ]
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/all.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: sets, version: 1.0.0}")
    space = Space(living)
    flags = "--namespace", space.name, "--wait", "--wait-for-jobs", "--timeout=60s"
    living.run(peer("helm"), "install", "sets", tmp_path, *flags)
    assert sum(map(is_ready, space.items(space.pods))) == len(space.items(NODES)) + 2


@pytest.mark.parametrize(("surge", "unavailable"), [(0, 2), (2, 0)])
def test_a_long_update_notices_what_happens_on_other_nodes(agent, surge, unavailable):
    """With this many nodes, a step reads only a few of them."""
    nodes = [f"node-{number:02}" for number in range(24)]
    agent.add_nodes(nodes)
    agent.start(
        updateStrategy={"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    )
    agent.settle(24)
    old = {node_of(pod): f"{agent.pods}/{name_of(pod)}" for pod in agent.active_pods()}
    start = len(agent.pod_history()) + 2

    def wait_for_updated(*numbers):
        def updated():
            return sorted(node_of(pod) for pod in agent.active_pods() if image_of(pod) == "web:2")

        wait_until(lambda: updated() == [nodes[number] for number in numbers], f"{numbers}")

    agent.set_image("web:2")
    wait_for_updated(0, 1)
    agent.api.delete(old["node-20"])
    wait_for_updated(0, 1, 20)
    agent.api.patch(old["node-10"], {"metadata": {"labels": {"app": "other"}}})
    wait_for_updated(0, 1, 10, 20)
    agent.api.delete(old["node-10"])
    agent.taint("node-15", "example.com/broken", "NoExecute")
    agent.wait_for_status(agent.path, desiredNumberScheduled=23, numberAvailable=21 - unavailable)
    agent.settle(23)

    states = agent.pod_history()[start:]
    assert min(sum(map(is_ready, state)) for state in states) == 21 - unavailable
    assert max(map(len, states)) <= 25 + surge
