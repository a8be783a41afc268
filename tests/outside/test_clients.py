"""Programs that people already have, unchanged: Helm, client-go, the Python client, and
Kubernetes' own scheduler and controller manager."""

import kubernetes
import pytest
import yaml

from harness import go_program, peer, wait_until

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
PODS = "/api/v1/namespaces/default/pods"
PROTOBUF = "application/vnd.kubernetes.protobuf"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def configmap(name, value):
    return {"metadata": {"name": name}, "data": {"k": value}}


def assert_no_complaint(process):
    for words in ("Failed to watch", "nable to decode", "panic"):
        assert words not in process.stderr


@pytest.mark.parametrize("server_side", ["true", "false"])
def test_helm_installs_upgrades_rolls_back_and_uninstalls(server, tmp_path, server_side):
    def helm(*arguments):
        homes = {f"HELM_{kind}_HOME": tmp_path / "helm" for kind in ("CACHE", "CONFIG", "DATA")}
        return server.run(peer("helm"), "-n", "shop", *arguments, cwd=tmp_path, env=homes)

    def replicas():
        return server.api.get(f"{deployments}/web-demo")["spec"]["replicas"]

    deployments = "/apis/apps/v1/namespaces/shop/deployments"
    helm("create", "demo")
    helm("install", "web", "./demo", "--create-namespace", f"--server-side={server_side}")
    assert replicas() == 1
    helm("upgrade", "web", "./demo", "--set", "replicaCount=3")
    assert replicas() == 3
    helm("rollback", "web", "1")
    assert replicas() == 1
    history = helm("history", "web", "-o", "json").json()
    assert [entry["status"] for entry in history] == ["superseded", "superseded", "deployed"]
    helm("uninstall", "web", "--wait")
    assert server.api.get(deployments)["items"] == []


@pytest.mark.parametrize("streams", ["true", "false"], ids=["streaming list", "plain list"])
def test_a_client_go_informer_follows_over_protobuf_and_across_a_restart(server, streams):
    server.api.create(CONFIGMAPS, configmap("a", "1"))
    features = {"KUBE_FEATURE_WatchListClient": streams}
    with server.spawn(go_program("tests/go/informer"), "default", env=features) as informer:
        informer.wait_for("SYNCED")
        server.api.create(CONFIGMAPS, configmap("b", "1"))
        informer.wait_for("ADD b")
        server.restart()
        server.api.patch(f"{CONFIGMAPS}/a", configmap("a", "2"))
        server.api.delete(f"{CONFIGMAPS}/b")
        informer.wait_for("DELETE b")
        assert informer.stop() == 0

    lines = informer.lines()
    calls = [line for line in lines if line.split()[0] in ("ADD", "UPDATE", "DELETE")]
    assert calls == ["ADD a 1", "ADD b 1", "UPDATE a 2", "DELETE b 1"]
    responses = [line for line in lines if line.startswith("RESPONSE")]
    assert all(PROTOBUF in line for line in responses)
    lists = [line for line in responses if "watch=true initial= " not in line]
    assert len(lists) == 1
    assert ("initial=true" in lists[0]) == (streams == "true")


def test_the_python_client_writes_lists_and_watches(server):
    client = kubernetes.config.new_client_from_config(str(server.kubeconfig))
    core = kubernetes.client.CoreV1Api(client)
    assert kubernetes.client.VersionApi(client).get_code().major == "1"

    first = core.create_namespaced_config_map("default", configmap("a", "1"))
    core.patch_namespaced_config_map("a", "default", {"data": {"k": "2"}})
    assert [item.data for item in core.list_namespaced_config_map("default").items] == [{"k": "2"}]
    core.delete_namespaced_config_map("a", "default")
    events = kubernetes.watch.Watch().stream(
        core.list_namespaced_config_map, "default", resource_version=first.metadata.resource_version
    )
    assert [next(events)["type"] for _ in range(2)] == ["MODIFIED", "DELETED"]
    events.close()

    with pytest.raises(kubernetes.client.ApiException) as refusal:
        core.read_namespaced_config_map("a", "default")
    assert refusal.value.status == 404


def add_node(server, name, cpu):
    room = {"cpu": cpu, "memory": "8Gi", "pods": "20"}
    status = {"capacity": room, "allocatable": room, "conditions": READY["conditions"]}
    server.api.create("/api/v1/nodes", {"metadata": {"name": name}, "status": status})
    server.api.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})


def add_pod(server, name, cpu, **spec):
    container = {"name": "main", "image": "app:1", "resources": {"limits": {"cpu": cpu}}}
    spec |= {"containers": [container], "terminationGracePeriodSeconds": 0}
    server.api.create(PODS, {"metadata": {"name": name}, "spec": spec})


def test_the_real_scheduler_binds_explains_and_preempts(server):
    def node_of(name):
        return wait_until(lambda: server.api.get(f"{PODS}/{name}")["spec"].get("nodeName"))

    add_node(server, "small", "1")
    add_node(server, "large", "4")
    flags = ("--kubeconfig", server.kubeconfig, "--secure-port=0")
    with server.spawn(peer("kube-scheduler"), *flags) as scheduler:
        add_pod(server, "hungry", "3")
        assert node_of("hungry") == "large"

        add_pod(server, "giant", "9")
        wait_until(lambda: "Insufficient cpu" in server.kubectl("describe", "pod/giant").stdout)

        server.kubectl("create", "priorityclass", "urgent", "--value=1000")
        add_pod(server, "urgent", "3", priorityClassName="urgent")
        assert node_of("urgent") == "large"
        assert server.api.request("GET", f"{PODS}/hungry").status == 404
        assert_no_complaint(scheduler)


def test_the_real_controller_manager_rolls_out_and_collects_garbage(server):
    def images_once_ready():
        pods = server.api.get(PODS)["items"]
        for pod in pods:
            status = f"{PODS}/{pod['metadata']['name']}/status"
            merge = {"Content-Type": "application/merge-patch+json"}
            server.api.request("PATCH", status, {"status": READY}, merge)
        return [pod["spec"]["containers"][0]["image"] for pod in pods]

    controllers = "deployment,replicaset,job,garbagecollector,namespace,serviceaccount"
    flags = ("--kubeconfig", server.kubeconfig, "--secure-port=0", "--controllers", controllers)
    with server.spawn(peer("kube-controller-manager"), *flags) as manager:
        server.kubectl("create", "namespace", "doomed")
        server.kubectl("-n", "doomed", "create", "job", "once", "--image=app:1")
        server.kubectl("delete", "namespace", "doomed", "--wait=false")

        server.kubectl("create", "deployment", "web", "--image=app:1", "--replicas=2")
        wait_until(lambda: images_once_ready() == ["app:1", "app:1"])
        server.kubectl("set", "image", "deployment/web", "app=app:2")
        server.kubectl("scale", "deployment/web", "--replicas=3")
        wait_until(lambda: images_once_ready() == ["app:2"] * 3)
        server.kubectl("rollout", "status", "deployment/web")

        server.kubectl("delete", "deployment/web", "--cascade=foreground")
        wait_until(lambda: server.api.get(PODS)["items"] == [])
        wait_until(lambda: server.api.request("GET", "/api/v1/namespaces/doomed").status == 404)
        assert_no_complaint(manager)


def test_kubectl_diffs_describes_and_drains(server):
    manifest = {"apiVersion": "v1", "kind": "ConfigMap"} | configmap("a", "old")
    server.kubectl("apply", "-f", "-", input=yaml.safe_dump(manifest))
    changed = yaml.safe_dump(manifest | configmap("a", "new"))
    difference = server.kubectl("diff", "-f", "-", input=changed, check=False)
    assert difference.returncode == 1
    assert {"-  k: old", "+  k: new"} <= set(difference.lines())

    add_node(server, "worn", "1")
    add_pod(server, "tenant", "100m", nodeName="worn")
    assert "tenant" in server.kubectl("describe", "node", "worn").stdout
    assert "pod/tenant evicted" in server.kubectl("drain", "worn", "--force").stdout
    assert "SchedulingDisabled" in server.kubectl("get", "nodes").stdout
    assert server.api.get(PODS)["items"] == []
