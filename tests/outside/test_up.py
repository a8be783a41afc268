"""`listwatch up`, `scheduler` and `controllers` as commands."""

import os
import signal

import pytest

from harness import Process, peer, program, run, wait_until
from harness.workloads import Space, condition, workload

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


def leases(cluster):
    items = cluster.api.get(LEASES)["items"]
    return {item["metadata"]["name"]: item["spec"].get("holderIdentity") for item in items}


def test_a_command_finds_the_nodes_and_its_status_is_kept(tmp_path):
    script = f"'{peer('kubectl')}' get nodes -o name; exit 5"
    env = {"KUBECACHEDIR": tmp_path / "cache"}
    finished = run(program(), "up", "--", "sh", "-c", script, check=False, env=env, cwd=tmp_path)
    assert finished.lines() == ["node/node-1", "node/node-2", "node/node-3"]
    assert (finished.returncode, finished.stderr) == (5, "")
    assert not (tmp_path / ".listwatch").exists()


@pytest.mark.parametrize(
    ("prefix", "status"), [(["env", "--default-signal=HUP"], 7), (["nohup"], 9)]
)
def test_a_hangup_reaches_the_command_unless_it_is_ignored(tmp_path, prefix, status):
    script = "trap 'exit 7' HUP; trap 'exit 9' TERM; echo waiting; while :; do sleep 0.05; done"
    env = {"TMPDIR": tmp_path}
    with Process(*prefix, program(), "up", "--", "sh", "-c", script, env=env) as process:
        wait_until(lambda: process.stdout == "waiting\n")
        os.kill(process.pid, signal.SIGHUP)
        assert (process.stop() if prefix == ["nohup"] else process.wait()) == status
    assert not list(tmp_path.glob("listwatch-*"))


def test_after_a_crash_it_leads_again_as_the_same_holder(start_server):
    cluster = start_server(command="up")
    wait_until(lambda: len(leases(cluster)) == 2, "both leases")
    cluster.kill()
    cluster.start()
    cluster.kubectl("create", "deployment", "web", "--image=nginx")
    cluster.kubectl("rollout", "status", "deployment/web")
    assert {item["spec"]["leaseTransitions"] for item in cluster.api.get(LEASES)["items"]} == {0}


def test_a_copy_stands_by_while_up_leads_and_then_takes_over(start_server):
    cluster = start_server("--controllers=none", "--nodes=0", command="up")
    wait_until(lambda: leases(cluster).get("kube-scheduler"), "the scheduler's lease")
    with cluster.spawn(program(), "scheduler", "--lease-duration=6s") as copy:
        cluster.flags.append("--scheduler=false")
        assert "leading" not in copy.stderr
        cluster.restart()
        copy.wait_for("leading")
        assert leases(cluster)["kube-scheduler"] not in ("", "listwatch-server")
        assert copy.stop() == 0
    assert leases(cluster) == {"kube-scheduler": ""}


def test_controllers_go_by_the_names_that_people_guess(start_server):
    names = "Deployments, replicaset-controller,garbagecollector,gc,podgc,service_account,scheduler"
    cluster = start_server("--in-memory", "--controllers", names)
    space = Space(cluster)
    space.api.create(space.deployments, workload("web", 1))
    assert space.wait_for_event("FailedScheduling")["source"]["component"] == "default-scheduler"


def test_the_scheduler_can_be_left_out_by_name(start_server):
    cluster = start_server("--in-memory", "--controllers=-scheduler", command="up")
    space = Space(cluster)
    space.api.create(space.deployments, workload("web", 1))
    space.wait_for_status(f"{space.deployments}/web", replicas=1)
    assert list(leases(cluster)) == ["kube-controller-manager"]


def test_a_node_made_by_hand_gets_pods_once_it_is_ready(start_server):
    cluster = start_server("--in-memory", "--nodes=0", command="up")
    space = Space(cluster)
    taint = {"key": "mine", "effect": "PreferNoSchedule"}
    node = {"metadata": {"name": "mine"}, "spec": {"taints": [taint]}}
    space.api.create("/api/v1/nodes", node | {"status": {"capacity": {"pods": "5"}}})
    space.api.create(space.deployments, workload("web", 1))
    space.wait_for_pods(1)
    wait_until(lambda: "not-ready" in str(condition(space.active_pods()[0], "PodScheduled")))

    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    space.api.patch("/api/v1/nodes/mine/status", ready)
    wait_until(lambda: space.active_pods()[0]["spec"].get("nodeName") == "mine")
    assert space.api.get("/api/v1/nodes/mine")["spec"]["taints"] == [taint]


@pytest.mark.parametrize(
    ("arguments", "status", "culprit"),
    [
        ("controllers --controllers none", 2, "nothing to run"),
        ("controllers --controllers replica", 2, "replicaset,"),
        ("scheduler --lease-duration 1s", 2, "--lease-duration"),
        ("scheduler --lease kube-system/NOT_A_NAME", 1, "NOT_A_NAME"),
        ("scheduler --context absent", 1, "absent"),
        ("up --chaos-agent mine", 2, "--chaos"),
        ("up kubectl get pods", 2, "goes after --"),
    ],
)
def test_what_cannot_work_ends_at_once(shared_server, arguments, status, culprit):
    refused = shared_server.listwatch(*arguments.split(), check=False)
    assert refused.returncode == status
    assert culprit in refused.stderr
