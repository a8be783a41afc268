"""The namespace, service account, pod clean-up and volume protection controllers."""

from harness import unique_name, wait_until
from test_garbage_collector import HOLD, Objects, Widgets
from test_nodes import CONTAINER, NODES, Pods, condition, in_phase, is_ready, wait_for_nodes

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def wait_until_gone(cluster, path):
    wait_until(lambda: cluster.api.request("GET", path).status == 404, f"{path} to go")


def wait_for_condition(cluster, path, type, text):
    def found():
        current = condition(cluster.api.get(path), type)
        return current.get("status") == "True" and text in current["message"]

    wait_until(found, f"{type} to say {text}")


def test_the_default_service_account_is_made_and_made_again(living):
    path = f"/api/v1/namespaces/{living.new_namespace()}/serviceaccounts/default"

    def uid():
        return living.api.request("GET", path).json["metadata"].get("uid")

    first = wait_until(uid)
    living.api.delete(path)
    wait_until(lambda: uid() not in (None, first))


def test_a_namespace_is_emptied_and_goes(living):
    objects, bystanders = Objects(living), Objects(living)
    path = f"/api/v1/namespaces/{objects.namespace}"
    widgets = Widgets(objects).define()
    objects.create("widget", at=widgets.path())
    objects.create("settings")
    bystanders.create("settings")
    living.api.create(
        f"{path}/persistentvolumeclaims", {"metadata": {"name": "data"}, "spec": CLAIM}
    )
    living.api.create(
        f"{path}/services", {"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
    )
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    spec = {"nodeName": "node-1", "containers": [CONTAINER], "volumes": volumes}
    living.api.create(f"{path}/pods", {"metadata": {"name": "web"}, "spec": spec})

    living.api.delete(path)
    wait_until_gone(living, path)
    for collection in ("pods", "services", "persistentvolumeclaims", "serviceaccounts"):
        assert living.api.get(f"{path}/{collection}")["items"] == []
    assert not objects.exists("widget") and not objects.exists("settings")
    assert bystanders.exists("settings")
    widgets.remove()


def test_a_namespace_says_what_holds_it(living):
    objects = Objects(living)
    path = f"/api/v1/namespaces/{objects.namespace}"
    objects.create("a", finalizers=[HOLD, "example.com/other"])
    objects.create("b", finalizers=[HOLD])
    living.api.delete(path)
    wait_for_condition(living, path, "NamespaceContentRemaining", "configmaps. has 2")
    wait_for_condition(living, path, "NamespaceFinalizersRemaining", f"{HOLD} in 2")
    objects.patch("a", finalizers=["example.com/other"])
    wait_for_condition(living, path, "NamespaceFinalizersRemaining", f"{HOLD} in 1")
    objects.patch("a", finalizers=None)
    objects.patch("b", finalizers=None)
    wait_until_gone(living, path)


def test_the_finalizers_of_others_stay_on_a_namespace(living):
    name = unique_name()
    path = f"/api/v1/namespaces/{name}"
    living.api.create(
        "/api/v1/namespaces", {"metadata": {"name": name}, "spec": {"finalizers": [HOLD]}}
    )
    living.api.delete(path)
    wait_until(lambda: living.api.get(path)["spec"]["finalizers"] == [HOLD])
    assert condition(living.api.get(path), "NamespaceContentRemaining")["status"] == "False"


def test_a_group_that_does_not_answer_holds_namespaces_but_stops_no_collection(living_reference):
    api = living_reference.api
    objects = Objects(living_reference)
    path = f"/api/v1/namespaces/{objects.namespace}"
    services = "/apis/apiregistration.k8s.io/v1/apiservices"
    group = f"{unique_name()}.example.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
    spec["service"] = {"namespace": objects.namespace, "name": "absent"}
    api.create(services, {"metadata": {"name": f"v1.{group}"}, "spec": spec})
    try:
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        wait_until(lambda: "Stale" in api.request("GET", "/apis", None, {"Accept": accept}).text)
        objects.settle()
        objects.create("orphan", objects.create("owner"))
        objects.delete("owner", "Orphan")
        objects.wait_until_gone("owner")
        api.delete(path)
        wait_for_condition(living_reference, path, "NamespaceDeletionDiscoveryFailure", group)
        objects.wait_until_gone("orphan")
    finally:
        api.delete(f"{services}/v1.{group}")
    wait_until_gone(living_reference, path)


def test_a_claim_stays_while_a_pod_uses_it(living):
    pods = Pods(living)
    claims = f"/api/v1/namespaces/{pods.namespace}/persistentvolumeclaims"
    for name in ("used", "unused"):
        living.api.create(claims, {"metadata": {"name": name}, "spec": CLAIM})
    pods.create("web", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "used"}}])
    for name in ("used", "unused"):
        living.api.delete(f"{claims}/{name}")
    wait_until_gone(living, f"{claims}/unused")
    assert living.api.get(f"{claims}/used")["metadata"]["finalizers"]
    living.api.delete(f"{pods.path}/web")
    wait_until_gone(living, f"{claims}/used")


def test_a_class_stays_for_its_volume_and_a_volume_while_bound(living):
    name = unique_name()
    classes, volumes = (
        "/apis/storage.k8s.io/v1/volumeattributesclasses",
        "/api/v1/persistentvolumes",
    )
    named = {"metadata": {"name": name}}
    living.api.create(classes, named | {"driverName": "example.com", "parameters": {"a": "b"}})
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    spec |= {
        "csi": {"driver": "example.com", "volumeHandle": "a"},
        "volumeAttributesClassName": name,
    }
    living.api.create(volumes, named | {"spec": spec})
    living.api.patch(f"{volumes}/{name}/status", {"status": {"phase": "Bound"}})
    living.api.delete(f"{volumes}/{name}")
    Objects(living).settle()
    living.api.delete(f"{classes}/{name}")
    Objects(living).settle()
    assert living.api.get(f"{classes}/{name}")["metadata"]["finalizers"]
    living.api.patch(f"{volumes}/{name}/status", {"status": {"phase": "Released"}})
    wait_until_gone(living, f"{volumes}/{name}")
    wait_until_gone(living, f"{classes}/{name}")


def test_an_unscheduled_pod_fails_when_it_is_deleted(living):
    pods = Pods(living)
    pods.create("waiting", None, {"finalizers": [HOLD]}, nodeName=None, schedulerName="nobody")
    living.api.delete(f"{pods.path}/waiting")
    pods.wait("waiting", in_phase("Failed"))
    living.api.patch(f"{pods.path}/waiting", {"metadata": {"finalizers": None}})


def test_the_pods_and_the_lease_of_a_lost_node_are_cleaned_up(start_server):
    server = start_server("--in-memory", "--nodes=2", command="up")
    wait_for_nodes(server, 2)
    pods = Pods(server)
    pods.create("early", nodeName="late")
    server.api.create(NODES, {"metadata": {"name": "late"}})
    pods.create("safe")
    pods.create("lost", nodeName="node-2")
    pods.create("held", None, {"finalizers": [HOLD]}, nodeName="node-2")
    pods.create("astray", nodeName="nowhere")
    pods.wait("held", is_ready)

    server.api.delete(f"{NODES}/node-2")
    pods.wait_until_gone("lost")
    pods.wait_until_gone("astray")
    held = pods.wait("held", in_phase("Failed"))
    assert condition(held, "DisruptionTarget")["reason"] == "DeletionByPodGC"
    wait_until_gone(server, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node-2")
    assert pods.get("early")["status"]["phase"] == "Pending" and is_ready(pods.get("safe"))
    assert server.api.request("GET", f"{NODES}/node-2").status == 404
