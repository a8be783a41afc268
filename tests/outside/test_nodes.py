"""Simulated nodes, and what they do with their pods."""

import datetime
import ipaddress

import pytest

from harness import program, wait_until

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
SIMULATE = "listwatch/simulate"
CONTAINER = {"name": "main", "image": "images.example.com/web:1"}


class Pods:
    """The pods of a new namespace, which are bound to node-1 unless they say otherwise."""

    def __init__(self, cluster):
        self.api = cluster.api
        self.namespace = cluster.new_namespace()
        self.path = f"/api/v1/namespaces/{self.namespace}/pods"

    def create(self, name, simulate=None, metadata=None, **spec):
        annotations = {SIMULATE: simulate} if simulate else {}
        metadata = {"name": name, "annotations": annotations} | (metadata or {})
        spec = {"nodeName": "node-1", "containers": [CONTAINER]} | spec
        return self.api.create(self.path, {"metadata": metadata, "spec": spec})

    def get(self, name):
        return self.api.get(f"{self.path}/{name}")

    def simulate(self, name, value):
        self.api.patch(f"{self.path}/{name}", {"metadata": {"annotations": {SIMULATE: value}}})

    def wait(self, name, holds):
        return wait_until(lambda: holds(pod := self.get(name)) and pod, f"the pod {name}")

    def wait_until_gone(self, name):
        wait_until(lambda: self.api.request("GET", f"{self.path}/{name}").status == 404)

    def wait_for_event(self, reason):
        events = f"/api/v1/namespaces/{self.namespace}/events"
        return wait_until(lambda: self.api.get(events, fieldSelector=f"reason={reason}")["items"])[
            0
        ]


@pytest.fixture
def pods(living):
    return Pods(living)


def condition(thing, type):
    return next((c for c in thing["status"].get("conditions", []) if c["type"] == type), {})


def is_ready(thing):
    return condition(thing, "Ready").get("status") == "True"


def in_phase(phase):
    return lambda pod: pod["status"]["phase"] == phase


def main_container(pod):
    return pod["status"].get("containerStatuses", [{}])[0]


def seconds_between(earlier, later):
    parse = datetime.datetime.fromisoformat
    return (parse(later) - parse(earlier)).total_seconds()


def node_names(cluster):
    return [node["metadata"]["name"] for node in cluster.api.get(NODES)["items"]]


def wait_for_nodes(cluster, count):
    wanted = sorted(f"node-{number + 1}" for number in range(count))
    wait_until(lambda: node_names(cluster) == wanted, f"{count} nodes")


def controlled_by(api_version, kind, owner):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {
        "ownerReferences": [{"apiVersion": api_version, "kind": kind, "controller": True} | names]
    }


def test_nodes_register_and_hold_leases(living):
    wait_for_nodes(living, 3)
    wait_until(
        lambda: all(living.api.request("GET", f"{LEASES}/node-{n}").status == 200 for n in "123")
    )
    wait_until(lambda: not any(n["spec"].get("taints") for n in living.api.get(NODES)["items"]))
    nodes = living.api.get(NODES, labelSelector="listwatch/simulated=true")["items"]
    assert len({node["spec"]["podCIDR"] for node in nodes}) == 3
    for node in nodes:
        name = node["metadata"]["name"]
        assert is_ready(node)
        assert node["status"]["allocatable"]["pods"] == "110"
        assert node["metadata"]["labels"]["kubernetes.io/hostname"] == name
        lease = living.api.get(f"{LEASES}/{name}")
        assert lease["spec"]["holderIdentity"] == name
        assert lease["metadata"]["ownerReferences"][0]["uid"] == node["metadata"]["uid"]


def test_a_pod_starts_with_one_write_and_goes_when_deleted(living, pods):
    sidecar = CONTAINER | {"name": "sidecar", "restartPolicy": "Always"}
    created = pods.create("web", initContainers=[CONTAINER | {"name": "setup"}, sidecar])
    with pods.api.watch(pods.path, resourceVersion=created["metadata"]["resourceVersion"]) as watch:
        pod = next(watch)["object"]
        assert pod["status"]["phase"] == "Running" and is_ready(pod)
        node = pods.api.get(f"{NODES}/node-1")
        assert pod["status"]["hostIP"] == node["status"]["addresses"][0]["address"]
        network = ipaddress.ip_network(node["spec"]["podCIDR"])
        assert ipaddress.ip_address(pod["status"]["podIP"]) in network
        states = [list(status["state"]) for status in pod["status"]["initContainerStatuses"]]
        assert states == [["terminated"], ["running"]]
        row = living.kubectl("get", "pods", "-n", pods.namespace, "--no-headers").stdout.split()
        assert row[:4] == ["web", "2/2", "Running", "0"]

        pods.api.delete(f"{pods.path}/web")
        events = watch.until(lambda event: event["type"] == "DELETED")
        assert all(event["object"]["status"] == pod["status"] for event in events)


def test_a_readiness_gate_holds_a_pod_back(pods):
    pods.create("web", readinessGates=[{"conditionType": "example.com/open"}])
    pod = pods.wait("web", in_phase("Running"))
    assert condition(pod, "ContainersReady")["status"] == "True"
    assert condition(pod, "Ready")["reason"] == "ReadinessGatesNotReady"
    gate = {"status": {"conditions": [{"type": "example.com/open", "status": "True"}]}}
    pods.api.patch(f"{pods.path}/web/status", gate, "strategic")
    pods.wait("web", is_ready)


def test_the_annotation_steers_a_live_pod(pods):
    pods.create("web", "slow=1h")
    pod = pods.wait("web", main_container)
    assert main_container(pod)["state"] == {"waiting": {"reason": "ContainerCreating"}}
    pods.simulate("web", "unready")
    assert not is_ready(pods.wait("web", in_phase("Running")))
    pods.simulate("web", None)
    pods.wait("web", is_ready)
    pods.simulate("web", "failed=42")
    pod = pods.wait("web", in_phase("Failed"))
    assert main_container(pod)["state"]["terminated"]["exitCode"] == 42


def test_time_moves_pods_on(pods):
    pods.create("slow", "slow=1s")
    pods.create("brief", "succeeded, after=1s")
    pods.create("late", activeDeadlineSeconds=1)
    pod = pods.wait("slow", is_ready)
    started = main_container(pod)["state"]["running"]["startedAt"]
    assert seconds_between(pod["status"]["startTime"], started) >= 1
    end = main_container(pods.wait("brief", in_phase("Succeeded")))["state"]["terminated"]
    assert seconds_between(end["startedAt"], end["finishedAt"]) >= 1
    assert pods.wait("late", in_phase("Failed"))["status"]["reason"] == "DeadlineExceeded"


def test_a_controlled_pod_follows_its_restart_policy(pods):
    config_maps = f"/api/v1/namespaces/{pods.namespace}/configmaps"
    owner = pods.api.create(config_maps, {"metadata": {"name": "owner"}})
    pods.create("web", "failed", controlled_by("v1", "ConfigMap", owner))
    pod = pods.wait("web", lambda pod: main_container(pod).get("restartCount", 0) >= 2)
    assert pod["status"]["phase"] == "Running" and not is_ready(pod)
    assert main_container(pod)["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    pods.simulate("web", "running")
    pods.wait("web", is_ready)
    pods.simulate("web", "evicted")
    assert pods.wait("web", in_phase("Failed"))["status"]["reason"] == "Evicted"


def test_a_deleted_pod_tells_the_holder_of_its_finalizer_how_it_ended(pods):
    pods.create("web", "slow-stop=1h", {"finalizers": ["example.com/hold"]})
    pods.wait("web", is_ready)
    pods.api.delete(f"{pods.path}/web", gracePeriodSeconds=3600)
    pods.create("later")
    pods.wait("later", is_ready)
    assert is_ready(pods.get("web"))

    pods.simulate("web", None)
    pod = pods.wait("web", lambda pod: pod["metadata"]["deletionGracePeriodSeconds"] == 0)
    assert pod["status"]["phase"] == "Failed"
    pods.api.patch(f"{pods.path}/web", {"metadata": {"finalizers": None}})
    pods.wait_until_gone("web")


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        ("runing\x1b", '"runing?" is none of'),
        ("slow=5", "slow takes a time"),
        ("after=-1s", "after takes a time"),
        ("failed=256", "exit code from 1 to 255"),
        ("unready=1", "unready takes no value"),
        ("unready,failed", "both unready and failed"),
    ],
)
def test_a_bad_annotation_is_reported(living_listwatch, value, fault):
    pods = Pods(living_listwatch)
    pods.create("web", value)
    assert fault in pods.wait_for_event("InvalidSimulation")["message"]
    assert pods.get("web")["status"]["phase"] == "Pending"
    pods.api.delete(f"{pods.path}/web")
    pods.wait_until_gone("web")


def test_logs_and_exec_say_that_nothing_runs(living_listwatch):
    pods = Pods(living_listwatch)
    pods.create("web")
    pods.wait("web", is_ready)
    for command in (["logs", "web"], ["exec", "web", "--", "true"]):
        result = living_listwatch.kubectl("-n", pods.namespace, *command, check=False)
        assert result.returncode != 0 and "runs no containers" in result.stderr


def test_the_pods_of_a_job_complete_unless_told_to_run(start_server):
    pods = Pods(start_server("--in-memory", "--nodes=1"))
    of_job = controlled_by("batch/v1", "Job", {"metadata": {"name": "job", "uid": "1"}})
    pods.create("quick", None, of_job, restartPolicy="OnFailure")
    pods.create("kept", "running", of_job, restartPolicy="Never")
    pod = pods.wait("quick", in_phase("Succeeded"))
    assert condition(pod, "Ready")["reason"] == "PodCompleted"
    pods.wait("kept", is_ready)
    pods.simulate("kept", None)
    pods.wait("kept", in_phase("Succeeded"))


def test_a_restart_keeps_edits_and_addresses_and_settles_the_count(start_server):
    server = start_server("--nodes=3")
    wait_for_nodes(server, 3)
    pods = Pods(server)
    pods.create("old")
    old = pods.wait("old", is_ready)
    taints = [{"key": "example.com/mine", "effect": "NoSchedule"}]
    server.api.patch(f"{NODES}/node-1", {"spec": {"unschedulable": True, "taints": taints}})
    edited = server.api.patch(f"{NODES}/node-1/status", {"status": {"allocatable": {"cpu": "1"}}})
    server.api.delete(f"{NODES}/node-2")
    pods.create("stranded", nodeName="node-2")
    pods.create("later", nodeName="node-3")
    pods.wait("later", is_ready)
    assert node_names(server) == ["node-1", "node-3"]

    server.flags = ["--nodes=2"]
    server.restart()
    wait_for_nodes(server, 2)
    pods.wait("stranded", is_ready)
    pods.create("new")
    assert pods.wait("new", is_ready)["status"]["podIP"] != old["status"]["podIP"]
    assert pods.get("old") == old
    assert server.api.get(f"{NODES}/node-1") == edited


def test_the_nodes_and_pods_of_others_are_left_alone(server):
    foreign = [server.api.create(NODES, {"metadata": {"name": f"node-{n}"}}) for n in (2, 7)]
    pods = Pods(server)
    theirs = pods.create("theirs", nodeName="node-2")
    with server.spawn(program(), "controllers", "--controllers=none", "--nodes=2") as nodes:
        nodes.wait_for("lacks the label")
        pods.create("ours")
        pods.wait("ours", is_ready)
        assert nodes.stop() == 0
    assert pods.get("theirs") == theirs
    assert [server.api.get(f"{NODES}/node-{n}") for n in (2, 7)] == foreign


def test_addresses_are_reused_but_never_shared(start_server):
    server = start_server()
    pods = Pods(server)

    def plant(name, phase, address):
        pods.create(name)
        status = {"phase": phase, "podIP": address, "podIPs": [{"ip": address}]}
        pods.api.patch(f"{pods.path}/{name}/status", {"status": status})

    def address(name):
        return pods.wait(name, is_ready)["status"]["podIP"]

    # node-1 has 10.64.4.0/22. The first of these makes the search start near the end of that.
    plant("finished", "Succeeded", "10.64.7.252")
    plant("running", "Running", "10.64.4.2")
    plant("deleted", "Running", "10.64.4.3")
    pods.api.delete(f"{pods.path}/deleted", gracePeriodSeconds=0)
    names = [f"pod-{number}" for number in range(20)]
    for name in names:
        pods.create(name)
    server.flags = ["--nodes=1"]
    server.restart()
    expected = {"10.64.7.253", "10.64.7.254"} | {f"10.64.4.{last}" for last in range(3, 21)}
    assert set(map(address, names)) == expected
    assert address("running") == "10.64.4.2"
