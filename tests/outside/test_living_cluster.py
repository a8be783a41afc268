"""The scheduler, the controllers and the simulated nodes together, as their users meet them."""

import contextlib
import json
from collections import Counter

from harness import peer, program, wait_until
from harness.fault_proxy import HttpProxy
from harness.workloads import Space, image_of, is_active, is_ready, name_of, pod_template, workload


def node_of(pod):
    return pod["spec"].get("nodeName")


def settled_pods(space, count, image, avoiding=None):
    """Waits until there are just so many pods, none of them terminating, and all are ready."""

    def settled():
        pods = space.items(space.pods)
        fit = [pod for pod in pods if is_active(pod) and is_ready(pod) and node_of(pod) != avoiding]
        return [image_of(pod) for pod in fit] == [image] * count and fit == pods and pods

    return wait_until(settled, f"{count} pods of {image}")


def test_a_deployment_is_created_rolled_drained_and_deleted(living):
    space = Space(living)
    app = space.name  # so that the drain spares the pods of other tests
    space.kubectl("create", "deploy", app, "--image=images.example.com/web:1", "--replicas=50")
    space.kubectl("rollout", "status", "deploy", app)
    pods = settled_pods(space, 50, "web:1")
    assert len({node_of(pod) for pod in pods}) == 3

    space.kubectl("set", "image", "deploy", app, "web=images.example.com/web:2")
    space.kubectl("rollout", "status", "deploy", app)
    drained = node_of(settled_pods(space, 50, "web:2")[0])
    states = [[pod for pod in pods if is_active(pod)] for pods in space.pod_history()]
    rolling = [pods for pods in states if any(image_of(pod) == "web:2" for pod in pods)]
    assert max(len(pods) for pods in rolling) <= 63
    assert min(sum(map(is_ready, pods)) for pods in rolling) >= 38

    try:
        living.kubectl("drain", drained, f"--pod-selector=app={app}")
        settled_pods(space, 50, "web:2", avoiding=drained)
    finally:
        living.kubectl("uncordon", drained)

    living.kubectl("delete", "namespace", space.name)
    assert space.items(space.pods) + space.items(space.sets) + space.items(space.deployments) == []


def test_kubectl_restarts_undoes_scales_describes_and_deletes(living):
    space = Space(living)
    space.api.create(space.deployments, workload("web", 2))
    before = {name_of(pod) for pod in settled_pods(space, 2, "web:1")}
    for command in "restart", "undo":
        space.kubectl("rollout", command, "deploy/web")
        space.kubectl("rollout", "status", "deploy/web")
    space.kubectl("scale", "deploy/web", "--replicas=3")
    assert not before & {name_of(pod) for pod in settled_pods(space, 3, "web:1")}
    assert space.kubectl("rollout", "history", "deploy/web").split()[-4::2] == ["2", "3"]

    space.wait_for_status(f"{space.deployments}/web", availableReplicas=3)
    wait_until(lambda: "from 2 to 3" in space.kubectl("describe", "deploy/web"))
    description = space.kubectl("describe", "deploy/web")
    assert "3 desired | 3 updated | 3 total | 3 available | 0 unavailable" in description
    assert "(3/3 replicas created)" in description

    space.kubectl("delete", "deploy/web", "--cascade=foreground")
    assert space.items(space.pods) + space.items(space.sets) == []


def helm_in(space, folder):
    homes = {f"HELM_{kind}_HOME": folder / kind for kind in ("CACHE", "CONFIG", "DATA")}

    def helm(*arguments):
        return space.cluster.run(peer("helm"), "-n", space.name, *arguments, env=homes).stdout

    return helm


def test_helm_installs_upgrades_and_uninstalls_its_own_chart(living, tmp_path):
    space = Space(living)
    helm = helm_in(space, tmp_path)
    helm("create", tmp_path / "web")
    image = "--set=image.repository=images.example.com/web,image.tag="
    helm("install", "--wait", "web", tmp_path / "web", image + "1")
    assert [is_ready(pod) for pod in space.active_pods()] == [True]

    helm("upgrade", "--wait", "web", tmp_path / "web", image + "2", "--set=replicaCount=3")
    settled_pods(space, 3, "web:2")
    assert json.loads(helm("status", "web", "-o=json"))["info"]["status"] == "deployed"
    assert "Succeeded" in helm("test", "web")
    space.kubectl("delete", "pod", "web-test-connection")

    helm("uninstall", "--wait", "web")
    wait_until(lambda: space.items(space.pods) + space.items(space.sets) == [])


def test_helm_waits_for_a_hook_a_claim_and_a_load_balancer(living, tmp_path):
    space = Space(living)
    helm = helm_in(space, tmp_path)
    helm("create", tmp_path / "web")
    hook = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": pod_template("hook")}}
    hook["metadata"] = {"name": "migrate", "annotations": {"helm.sh/hook": "pre-install"}}
    hook["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    claim["spec"] = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1G"}}}
    for name, item in ("hook", hook), ("claim", claim):
        (tmp_path / "web" / "templates" / f"{name}.yaml").write_text(json.dumps(item))

    claims = f"/api/v1/namespaces/{space.name}/persistentvolumeclaims"
    foreign = claim["spec"] | {"storageClassName": "theirs"}
    space.api.create(claims, {"metadata": {"name": "foreign"}, "spec": foreign})
    helm("install", "--wait", "web", tmp_path / "web", "--set=service.type=LoadBalancer")
    bound, pending = space.items(claims)
    assert (bound["status"]["capacity"], pending["status"]) == (
        {"storage": "1G"},
        {"phase": "Pending"},
    )
    volume = f"/api/v1/persistentvolumes/{bound['spec']['volumeName']}"
    assert space.api.get(volume)["status"]["phase"] == "Bound"

    helm("uninstall", "web")
    wait_until(lambda: space.api.request("GET", volume).status == 404, "the volume to go")


class Candidates:
    """Copies of `listwatch COMMAND`, of which one leads and one stands by."""

    def __init__(self, stack, cluster, env, *command):
        def start():
            process = cluster.spawn(program(), *command, "--lease-duration=3s", env=env)
            return stack.enter_context(process)

        self.leader = start()
        self.leader.wait_for("leading")
        self.standby = start()


def test_lost_leaders_and_cut_watches_leave_no_wrong_pod_or_full_node(start_server, tmp_path):
    """Three nodes of 32 CPUs hold 12 of these pods, and the rollout would like 14."""
    server = start_server("--in-memory", "--nodes=3")
    space = Space(server)
    web = workload("web", 11)
    template = web["spec"]["template"]
    template["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "8"}}

    with contextlib.ExitStack() as stack:
        proxy = stack.enter_context(HttpProxy(server, 5, ["cut", "cut", "close", "lag"]))
        proxy.most_bytes = 150_000
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "faulty")}
        parts = [
            Candidates(stack, server, env, "scheduler"),
            Candidates(stack, server, env, "controllers", "--controllers=replicaset,deployment"),
        ]
        space.api.create(space.deployments, web)
        settled_pods(space, 11, "web:1")

        template["spec"]["containers"][0]["image"] = "images.example.com/web:2"
        template["metadata"]["annotations"] = {"listwatch/simulate": "slow=1s"}
        space.api.patch(f"{space.deployments}/web", {"spec": {"template": template}})
        wait_until(lambda: "web:2" in map(image_of, space.active_pods()), "the rollout to begin")
        for part in parts:
            part.leader.kill()
        settled_pods(space, 11, "web:2")
        space.wait_for_status(f"{space.deployments}/web", replicas=11, availableReplicas=11)
        assert [part.standby.stop() for part in parts] == [0, 0]

    assert any("watch" in query and "sendInitialEvents" not in query for query in proxy.queries)
    assert len(space.items(space.sets)) == 2
    loads = [Counter(filter(None, map(node_of, pods))) for pods in space.pod_history()]
    assert max(count for load in loads for count in load.values()) == 4
