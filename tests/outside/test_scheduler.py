"""The scheduler, on nodes that the tests make and that run nothing."""

import contextlib
import json
import random
import threading
from collections import Counter

import pytest

from harness import Listwatch, peer, program, unique_name, wait_until
from harness.fault_proxy import HttpProxy

NODES = "/api/v1/nodes"
VOLUMES = "/api/v1/persistentvolumes"
HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
SCHEDULER = "under-test"
SEED = 1


class Yard(contextlib.ExitStack):
    """Nodes and pods that only meet each other, under short names."""

    def __init__(self, cluster, has_scheduler=False):
        super().__init__()
        self.has_scheduler = has_scheduler
        self.api = cluster.api
        self.name = cluster.new_namespace()
        self.pods = f"/api/v1/namespaces/{self.name}/pods"
        self.callback(self.api.delete, self.pods, gracePeriodSeconds=0)

    def node_name(self, name):
        return f"{self.name}-{name}"

    def node(self, name, labels=None, ready="True", spec=None, **allocatable):
        name = self.node_name(name)
        room = {"cpu": "4", "memory": "4Gi", "pods": "100"} | allocatable
        node = {
            "metadata": {"name": name, "labels": {HOST: name} | (labels or {})},
            "status": {"capacity": room, "conditions": [{"type": "Ready", "status": ready}]},
        }
        self.api.create(NODES, node)
        self.callback(self.api.request, "DELETE", f"{NODES}/{name}")
        spec = {"taints": None} | (spec or {})  # admission has tainted it as not ready
        self.api.patch(
            f"{NODES}/{name}", {"metadata": {"labels": {"yard": self.name}}, "spec": spec}
        )
        if self.has_scheduler:
            self.settle(name)

    def change_node(self, name, patch, subresource=""):
        self.api.patch(f"{NODES}/{self.node_name(name)}{subresource}", patch)

    def pod(self, name, labels=None, on=None, **spec):
        spec = {"containers": [container()], "schedulerName": SCHEDULER} | spec
        spec["nodeSelector"] = {"yard": self.name} | spec.get("nodeSelector", {})
        if on:
            spec["nodeName"] = self.node_name(on)
        self.api.create(self.pods, {"metadata": {"name": name, "labels": labels}, "spec": spec})
        return name

    def get(self, name):
        return self.api.get(f"{self.pods}/{name}")

    def remove(self, name):
        self.api.delete(f"{self.pods}/{name}", gracePeriodSeconds=0)

    def where(self, name):
        return self.get(name)["spec"].get("nodeName", "").removeprefix(f"{self.name}-")

    def placed(self, name):
        """Waits until the pod is bound, and gives the node."""
        return wait_until(lambda: self.where(name), f"{name} to be bound")

    def refused(self, name, words):
        """Waits until the pod is unschedulable with those words, and gives the message."""

        def message():
            pod = self.get(name)
            assert "nodeName" not in pod["spec"], f"{name} was bound to {pod['spec']['nodeName']}"
            return words in refusal(pod) and refusal(pod)

        return wait_until(message, f"{name} to be refused with {words!r}")

    def settle(self, node):
        """Waits until the scheduler has seen that node, and all that happened to pods so far."""
        tolerant = [{"operator": "Exists"}]
        probe = self.pod(unique_name("probe"), nodeSelector={HOST: node}, tolerations=tolerant)
        self.placed(probe)
        self.remove(probe)

    def events(self, name, reason):
        selector = f"involvedObject.name={name},reason={reason}"
        path = f"/api/v1/namespaces/{self.name}/events"
        return wait_until(lambda: self.api.get(path, fieldSelector=selector)["items"], reason)


def refusal(pod):
    for condition in pod["status"].get("conditions", []):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            return condition["message"] if condition["reason"] == "Unschedulable" else ""
    return ""


def container(name="main", ports=(), **requests):
    limits = {resource: amount for resource, amount in requests.items() if "/" in resource}
    resources = {"requests": requests, "limits": limits}
    return {"name": name, "image": "none", "resources": resources, "ports": list(ports)}


def asking(**requests):
    return {"containers": [container(**requests)]}


def about(app, key=HOST, **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key} | more


def our_scheduler(cluster, *flags):
    return cluster.spawn(program(), "scheduler", f"--scheduler-name={SCHEDULER}", *flags)


def kube_scheduler(cluster):
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": 1000},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": SCHEDULER}],
    }
    file = cluster.folder / "scheduler.json"
    file.write_text(json.dumps(configuration))
    return cluster.spawn(peer("kube-scheduler"), f"--config={file}", "--secure-port=0")


@pytest.fixture(scope="module", params=["listwatch", "reference", "kube-scheduler"])
def scheduled(request, tmp_path_factory):
    """Ours on either server, and kube-scheduler to show that what is expected here is its way."""
    with contextlib.ExitStack() as stack:
        if request.param == "reference":
            cluster = request.getfixturevalue("reference")
        else:
            cluster = stack.enter_context(Listwatch(tmp_path_factory.mktemp("s"), "--in-memory"))
        if request.param == "kube-scheduler":
            with kube_scheduler(cluster):
                yield cluster
            return
        with our_scheduler(cluster, "--leader-elect=false") as scheduler:
            yield cluster
            assert scheduler.stop() == 0, scheduler


ours_alone = pytest.mark.parametrize("scheduled", ["listwatch", "reference"], indirect=True)


@pytest.fixture
def yard(scheduled):
    with Yard(scheduled, has_scheduler=True) as yard:
        yield yard


def test_a_pod_that_fits_nowhere_is_told_why_and_gets_in_later(yard):
    yard.node("small", cpu="1", memory="1Gi")
    yard.node("tainted", spec={"taints": [{"key": "a", "value": "b", "effect": "NoSchedule"}]})
    yard.node("cordoned", spec={"unschedulable": True})

    message = yard.refused(yard.pod("big", **asking(cpu="2", memory="2Gi")), "nodes are available")
    for reason in ("1 Insufficient cpu", "1 Insufficient memory", "were unschedulable", "taint"):
        assert reason in message
    event = yard.events("big", "FailedScheduling")[0]
    assert (event["type"], "Insufficient cpu" in event["message"]) == ("Warning", True)

    yard.change_node("cordoned", {"spec": {"unschedulable": False}})
    assert yard.placed("big") == "cordoned"
    assert yard.events("big", "Scheduled")[0]["message"].endswith(yard.node_name("cordoned"))


def test_requests_are_counted_as_kubernetes_counts_them(yard):
    def sidecar(cpu):
        return container("sidecar", cpu=cpu) | {"restartPolicy": "Always"}

    def whole_node(extra):
        one, three, four = (f"{cores * 1000 + extra}m" for cores in (1, 3, 4))
        return [
            {"containers": [container("a", cpu="3"), container("b", cpu=one)]},
            asking(cpu="3")
            | {"initContainers": [container("a", cpu=four), container("b", cpu="1")]},
            asking(cpu="3") | {"initContainers": [sidecar(one)]},
            {"initContainers": [sidecar("1"), container("late", cpu=three)]},
            {"initContainers": [container("early", cpu=four), sidecar("1")]},
            asking(cpu="1") | {"resources": {"requests": {"cpu": four}}},
            asking(cpu=three) | {"runtimeClassName": yard.name},
        ]

    classes = "/apis/node.k8s.io/v1/runtimeclasses"
    overhead = {"podFixed": {"cpu": "1"}}
    yard.api.create(
        classes, {"metadata": {"name": yard.name}, "handler": "h", "overhead": overhead}
    )
    yard.callback(yard.api.delete, f"{classes}/{yard.name}")
    yard.node("a")
    for i, spec in enumerate(whole_node(extra=1)):
        yard.refused(yard.pod(f"over-{i}", **spec), "Insufficient cpu")
    for i, spec in enumerate(whole_node(extra=0)):
        assert yard.placed(yard.pod(f"exact-{i}", **spec)) == "a"
        yard.remove(f"exact-{i}")


def test_every_kind_of_resource_runs_out(yard):
    yard.node("a", pods="2", **{"example.com/gpu": "1", "ephemeral-storage": "1Gi"})
    yard.placed(yard.pod("first", **asking(**{"example.com/gpu": "1", "ephemeral-storage": "1Gi"})))
    for i, resource in enumerate(["example.com/gpu", "ephemeral-storage", "example.com/absent"]):
        yard.refused(yard.pod(f"more-{i}", **asking(**{resource: "1"})), f"Insufficient {resource}")
    yard.placed(yard.pod("second"))
    yard.refused(yard.pod("third"), "Too many pods")


def test_a_pod_frees_its_share_when_it_ends_and_not_while_it_terminates(yard):
    yard.node("a", cpu="2")
    yard.pod("ending", on="a", **asking(cpu="1"))
    yard.pod("leaving", on="a", **asking(cpu="1"))
    yard.api.delete(f"{yard.pods}/leaving")
    yard.refused(yard.pod("first", **asking(cpu="1")), "Insufficient cpu")

    yard.api.patch(f"{yard.pods}/ending/status", {"status": {"phase": "Succeeded"}})
    yard.placed("first")
    yard.refused(yard.pod("second", **asking(cpu="1")), "Insufficient cpu")
    yard.remove("leaving")
    yard.placed("second")


def test_selectors_and_node_affinity(yard):
    def term(key, operator, *values, kind="matchExpressions"):
        return {kind: [{"key": key, "operator": operator, "values": values}]}

    def requiring(*terms):
        return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}

    yard.node("a", {"size": "9", "disk": "ssd"})
    yard.node("b", {"size": "10"})
    named_b = term("metadata.name", "In", yard.node_name("b"), kind="matchFields")
    preferring = [
        {"weight": 60, "preference": term("size", "Gt", "9")},
        {"weight": 10, "preference": term("disk", "Exists")},
    ]
    cases = [
        ("a", {"nodeSelector": {"disk": "ssd"}}),
        ("b", requiring(term("size", "Gt", "9"))),
        ("a", requiring(term("size", "Lt", "10"))),
        ("b", requiring(term("disk", "NotIn", "ssd"))),
        ("b", requiring({}, term("size", "In", "1"), term("disk", "DoesNotExist"))),
        ("b", requiring(named_b)),
        ("b", {"affinity": {"nodeAffinity": {PREFERRED: preferring}}}),
    ]
    for i, (node, spec) in enumerate(cases):
        assert yard.placed(yard.pod(f"pod-{i}", **spec)) == node, spec

    yard.pod("both", nodeSelector={"disk": "ssd"}, **requiring(term("size", "Gt", "9")))
    yard.refused("both", "didn't match Pod's node affinity/selector")
    yard.change_node("b", {"metadata": {"labels": {"disk": "ssd"}}})
    assert yard.placed("both") == "b"


def test_taints_and_tolerations(yard):
    yard.node("hard", spec={"taints": [{"key": "k", "value": "v", "effect": "NoExecute"}]})
    yard.pod("wrong-value", tolerations=[{"key": "k", "value": "other"}])
    yard.pod("wrong-effect", tolerations=[{"key": "k", "value": "v", "effect": "NoSchedule"}])
    yard.refused("wrong-value", "untolerated taint")
    yard.refused("wrong-effect", "untolerated taint")
    assert yard.placed(yard.pod("right", tolerations=[{"key": "k", "value": "v"}])) == "hard"

    yard.node("soft", spec={"taints": [{"key": "s", "effect": "PreferNoSchedule"}]})
    assert yard.placed("wrong-value") == "soft"
    for i in range(3):
        yard.pod(f"pod-{i}", tolerations=[{"key": "k", "operator": "Exists"}])
        assert yard.placed(f"pod-{i}") == "hard"


def test_host_ports_clash_by_address_and_protocol(yard):
    def listening(**port):
        return asking(ports=[{"containerPort": 1, "hostPort": 80} | port])

    yard.node("a")
    yard.placed(yard.pod("one", **listening(hostIP="10.0.0.1")))
    yard.placed(yard.pod("two", **listening(hostIP="10.0.0.2")))
    yard.placed(yard.pod("udp", **listening(protocol="UDP")))
    yard.refused(yard.pod("all", **listening()), "free ports")
    yard.refused(yard.pod("udp-one", **listening(protocol="UDP", hostIP="10.0.0.1")), "free ports")
    yard.remove("one")
    yard.remove("two")
    yard.placed("all")


def test_gated_pods_and_those_of_another_scheduler_are_left_alone(yard):
    yard.node("a")
    yard.pod("gated", schedulingGates=[{"name": "wait"}])
    yard.pod("foreign", schedulerName="another")
    before = yard.get("gated"), yard.get("foreign")
    yard.settle(yard.node_name("a"))
    assert (yard.get("gated"), yard.get("foreign")) == before
    yard.api.patch(f"{yard.pods}/gated", {"spec": {"schedulingGates": None}})
    yard.placed("gated")


def test_anti_affinity_binds_both_ways(yard):
    yard.node("a")
    yard.node("b")
    apart = {"podAntiAffinity": {REQUIRED: [about("web")]}}
    replicas = [yard.pod(f"web-{i}", {"app": "web"}, affinity=apart) for i in range(2)]
    assert {yard.placed(name) for name in replicas} == {"a", "b"}
    yard.refused(yard.pod("third", {"app": "web"}, affinity=apart), "pod anti-affinity rules")
    yard.refused(yard.pod("innocent", {"app": "web"}), "existing pods anti-affinity")
    yard.remove("innocent")
    vacated = yard.where("web-0")
    yard.remove("web-0")
    assert yard.placed("third") == vacated


def test_pod_affinity_waits_for_its_peer_unless_it_is_its_own(yard):
    yard.node("a", {"zone": "east"})
    yard.node("b", {"zone": "west"}, pods="1")
    yard.node("c", {"zone": "west"})
    yard.pod("client", affinity={"podAffinity": {REQUIRED: [about("cache", "zone")]}})
    yard.refused("client", "pod affinity rules")
    yard.pod("cache", {"app": "cache"}, on="b")
    assert yard.placed("client") == "c"

    together = {"podAffinity": {REQUIRED: [about("herd")]}}
    herd = [yard.pod(f"herd-{i}", {"app": "herd"}, affinity=together) for i in range(3)]
    assert len({yard.placed(name) for name in herd}) == 1

    shy = {
        "podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": about("cache", "zone")}]}
    }
    assert yard.placed(yard.pod("shy", affinity=shy)) == "a"


def test_topology_spread(yard):
    def replica(name, **more):
        constraint = about("web", "zone", maxSkew=1, whenUnsatisfiable="DoNotSchedule") | more
        return yard.pod(name, {"app": "web"}, topologySpreadConstraints=[constraint])

    yard.node("a", {"zone": "east"})
    yard.node("b", {"zone": "west"}, pods="1")
    yard.node("nowhere")
    assert Counter(yard.placed(replica(f"web-{i}")) for i in range(3)) == {"a": 2, "b": 1}
    assert "missing required label" in yard.refused(replica("skewed"), "topology spread")
    yard.refused(replica("few-zones", maxSkew=2, minDomains=3), "topology spread")
    yard.change_node("b", {"status": {"allocatable": {"pods": "2"}}}, "/status")
    wait_until(lambda: "b" in (yard.where("skewed"), yard.where("few-zones")))


def test_a_bound_claim_leads_to_its_volume(yard):
    def mounting(name):
        return yard.pod(name, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])

    yard.node("a")
    yard.node("b")
    yard.refused(mounting("first"), 'persistentvolumeclaim "c" not found')

    claims = f"/api/v1/namespaces/{yard.name}/persistentvolumeclaims"
    size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOncePod"]}
    on_b = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [yard.node_name("b")]}]}
    volume = {
        "capacity": size,
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_b]}},
    }
    yard.api.create(VOLUMES, {"metadata": {"name": yard.name}, "spec": volume | modes})
    yard.callback(yard.api.delete, f"{VOLUMES}/{yard.name}")
    metadata = {"name": "c", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    claim = {"volumeName": yard.name, "resources": {"requests": size}}
    yard.api.create(claims, {"metadata": metadata, "spec": claim | modes})
    yard.api.patch(f"{claims}/c/status", {"status": {"phase": "Bound"}})
    assert yard.placed("first") == "b"
    yard.refused(mounting("second"), "ReadWriteOncePod")
    yard.remove("first")
    assert yard.placed("second") == "b"


@ours_alone
def test_an_unbound_claim_admits_only_simulated_nodes(yard):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = f"/api/v1/namespaces/{yard.name}/persistentvolumeclaims"
    yard.api.create(claims, {"metadata": {"name": "c"}, "spec": claim})
    yard.node("real")
    yard.pod("pod", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])
    yard.refused("pod", "unbound PersistentVolumeClaims")
    yard.node("simulated", {"listwatch/simulated": "true"})
    assert yard.placed("pod") == "simulated"


@ours_alone
def test_what_cannot_be_checked_is_refused_by_name(yard):
    yard.node("a")
    elsewhere = about("web", namespaceSelector={"matchLabels": {"team": "a"}})
    disk = {"targetPortal": "192.0.2.1", "iqn": "iqn.2001-04.com.example:disk", "lun": 0}
    cases = {
        "resourceClaims": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]},
        "namespaceSelector": {"affinity": {"podAntiAffinity": {REQUIRED: [elsewhere]}}},
        "iscsi": {"volumes": [{"name": "v", "iscsi": disk}]},
    }
    for field, spec in cases.items():
        yard.refused(yard.pod(field.lower(), **spec), f"{field}, which is not supported")

    wish = {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": elsewhere}]}}
    yard.placed(yard.pod("wishful", affinity=wish))
    assert "namespaceSelector" in yard.events("wishful", "UnsupportedField")[0]["message"]


@ours_alone
def test_an_unready_node_is_avoided_without_a_taint_and_the_reason_keeps_up(yard):
    yard.node("a", ready="False")
    yard.refused(yard.pod("small"), "were not ready")
    yard.refused(yard.pod("big", **asking(cpu="5")), "were not ready")
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    yard.change_node("a", ready, "/status")
    yard.placed("small")
    yard.refused("big", "Insufficient cpu")


@ours_alone
def test_pods_without_requests_are_spread(yard):
    for name in "abc":
        yard.node(name)
    pods = [yard.pod(f"pod-{i}") for i in range(9)]
    assert Counter(map(yard.placed, pods)) == {"a": 3, "b": 3, "c": 3}


@ours_alone
def test_a_vacancy_goes_to_the_highest_priority_and_nobody_is_preempted(yard):
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    yard.api.create(classes, {"metadata": {"name": yard.name}, "value": 1000})
    yard.callback(yard.api.delete, f"{classes}/{yard.name}")
    yard.node("a", pods="1")
    yard.placed(yard.pod("resident"))
    yard.refused(yard.pod("humble"), "Too many pods")
    yard.refused(yard.pod("urgent", priorityClassName=yard.name), "Too many pods")
    assert "deletionTimestamp" not in yard.get("resident")["metadata"]
    yard.remove("resident")
    yard.placed("urgent")
    assert not yard.where("humble")


def test_a_backlog_goes_by_priority(server):
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    server.api.create(classes, {"metadata": {"name": "high"}, "value": 1000})
    with Yard(server) as yard:
        yard.node("a", pods="1")
        for i in range(40):
            yard.pod(f"humble-{i}")
        yard.pod("urgent", priorityClassName="high")
        with our_scheduler(server):
            yard.placed("urgent")


class Holder(HttpProxy):
    """Keeps requests by `method` on their way, whatever becomes of their sender."""

    def __init__(self, cluster, method):
        super().__init__(cluster, 0, [])
        self.method = method
        self.held = []
        self.released = threading.Event()
        config = self.write_kubeconfig(cluster.folder / unique_name("proxied"))
        self.flags = ["--leader-elect=false", f"--kubeconfig={config}"]

    def next_fault(self):
        self.held.append(threading.current_thread())
        self.released.wait()

    def deliver(self):
        self.released.set()
        for request in list(self.held):
            request.join()


@pytest.mark.parametrize("winner", ["late", "eager"])
def test_a_dead_scheduler_s_binding_and_its_successor_s_never_both_land(cluster, winner):
    with Yard(cluster) as yard, Holder(cluster, "POST") as old, Holder(cluster, "PATCH") as new:
        yard.node("a", pods="1")
        yard.pod("late")
        with our_scheduler(cluster, *old.flags):
            wait_until(lambda: old.held, "the binding")

        # So that the successor does not itself give the room to the same pod.
        yard.change_node("a", {"metadata": {"labels": {"yard": "moved"}}})
        yard.pod("eager", nodeSelector={"yard": "moved"})
        with our_scheduler(cluster, *new.flags):
            wait_until(lambda: new.held, "the successor's first write")
            for proxy in (old, new) if winner == "late" else (new, old):
                proxy.deliver()
                yard.placed(winner)
            yard.refused("eager" if winner == "late" else "late", "nodes are available")


def test_no_node_is_overcommitted_through_kills_and_faults(cluster, tmp_path):
    """Replays every change to the pods, so a moment's excess would show too."""
    dice = random.Random(SEED)
    nodes = "abc"
    faults = [None, None, None, "cut", "close", "500", "503"]
    with Yard(cluster) as yard, HttpProxy(cluster, SEED, faults) as proxy:
        proxy.method = "POST"
        config = proxy.write_kubeconfig(tmp_path / "proxied")
        for name in nodes:
            yard.node(name, cpu="5", pods="4")
        start = yard.api.get(yard.pods)["metadata"]["resourceVersion"]
        sizes = {}

        def churn():
            name = f"pod-{dice.randrange(20)}"
            if name in sizes:
                yard.remove(name)
            sizes[name] = dice.randint(1, 3)
            yard.pod(name, **asking(cpu=str(sizes[name])))

        def is_settled():
            pods = yard.api.get(yard.pods)["items"]
            loads = [load_of(yard.node_name(name), pods) for name in nodes]
            room = max(5 - sum(load) if len(load) < 4 else 0 for load in loads)
            waiting = [pod for pod in pods if "nodeName" not in pod["spec"]]
            return all(cores(pod) > room and refusal(pod) for pod in waiting)

        with yard.api.watch(yard.pods, resourceVersion=start) as watch:
            for _ in range(4):
                with our_scheduler(cluster, "--leader-elect=false", f"--kubeconfig={config}"):
                    for _ in range(10):
                        churn()
                    wait_until(is_settled, "every pod that fits to be bound")
                    for _ in range(dice.randint(5, 15)):
                        churn()
            yard.pod("end")
            history = watch.until(lambda event: event["object"]["metadata"]["name"] == "end")

        pods = {}
        for event in history:
            pods[event["object"]["metadata"]["uid"]] = event["object"]
            if event["type"] == "DELETED":
                del pods[event["object"]["metadata"]["uid"]]
            for name in nodes:
                load = load_of(yard.node_name(name), pods.values())
                assert sum(load) <= 5, event
                assert len(load) <= 4, event
        assert proxy.injected.total() > proxy.injected[None]


def cores(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def load_of(node, pods):
    return [cores(pod) for pod in pods if pod["spec"].get("nodeName") == node]
