"""The Job controller. Most pods are left unscheduled, so that the test says how each ends."""

import random

import pytest

from harness import program, wait_until
from harness.fault_proxy import HttpProxy
from harness.workloads import Space, condition, name_of, pod_template

TRACKING = "batch.kubernetes.io/job-tracking"
INDEX = "batch.kubernetes.io/job-completion-index"
LONG_AGO = "2020-01-01T00:00:00Z"  # so that any back-off is over


class Work(Space):
    """A namespace for the Job "work"."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.jobs = f"/apis/batch/v1/namespaces/{self.name}/jobs"
        self.path = f"{self.jobs}/work"

    def start(self, metadata=None, restart="Never", scheduler="none", **spec):
        template = pod_template("work")
        template["metadata"] |= metadata or {}
        template["spec"] |= {"restartPolicy": restart, "schedulerName": scheduler}
        template["spec"]["terminationGracePeriodSeconds"] = 3600
        job = {"metadata": {"name": "work"}, "spec": {"template": template} | spec}
        return self.api.create(self.jobs, job)

    def start_lingering(self, **spec):
        """Returns a pod that runs, and will not stop when it is deleted."""
        behaviour = {"annotations": {"listwatch/simulate": "running,slow-stop=1h"}}
        self.start(behaviour, scheduler="default-scheduler", **spec)
        self.wait_for(ready=1)
        return self.active_pods()[0]

    def end(self, pod, code=0, at=LONG_AGO, **status):
        state = {"terminated": {"exitCode": code, "finishedAt": at}}
        status["phase"] = "Failed" if code else "Succeeded"
        status["containerStatuses"] = [{"name": "main", "state": state}]
        self.api.patch(f"{self.pods}/{name_of(pod)}/status", {"status": status})

    def at_index(self, index):
        return self.wait_for_pods(1, labelSelector=f"{INDEX}={index}")[0]

    def wait_for(self, **wanted):
        def reached():
            status = self.api.get(self.path)["status"]
            return status if all(status.get(key, 0) == wanted[key] for key in wanted) else None

        return wait_until(reached, f"a status with {wanted}")

    def wait_for_end(self, type, reason):
        wait_until(lambda: condition(self.api.get(self.path), type), type)
        status = self.api.get(self.path)["status"]
        first = {"Complete": "SuccessCriteriaMet", "Failed": "FailureTarget"}[type]
        endings = [(each["type"], each["reason"]) for each in status["conditions"][-2:]]
        assert endings == [(first, reason), (type, reason)]
        assert ("completionTime" in status) == (type == "Complete")
        assert status["uncountedTerminatedPods"] == {}
        assert not self.tracked_pods()
        return status

    def tracked_pods(self):
        pods = self.items(self.pods)
        return [pod for pod in pods if TRACKING in pod["metadata"].get("finalizers", [])]


@pytest.fixture
def work(living):
    return Work(living)


def test_kubectl_creates_a_job_and_waits_for_it(work):
    work.kubectl("create", "job", "work", "--image=images.example.com/work")
    work.kubectl("wait", "--for=condition=complete", "job/work", "--timeout=60s")
    assert work.wait_for_end("Complete", "CompletionsReached")["succeeded"] == 1
    assert work.wait_for_event("Completed")["involvedObject"]["name"] == "work"


def test_no_more_pods_run_than_parallelism_and_completions_allow(work):
    work.start(completions=7, parallelism=3, scheduler="default-scheduler")
    assert work.wait_for_end("Complete", "CompletionsReached")["succeeded"] == 7
    states = [[pod["status"]["phase"] for pod in state] for state in work.pod_history()]
    assert max(len(phases) - phases.count("Succeeded") for phases in states) <= 3
    assert len(states[-1]) == 7


def test_a_work_queue_ends_when_one_pod_has_succeeded_and_all_have_stopped(work):
    work.start(parallelism=3)
    first, second, third = work.wait_for_pods(3)
    work.make_ready(third)
    work.end(first)
    work.end(second, 1)
    assert "conditions" not in work.wait_for(succeeded=1, failed=1, active=1, ready=1)
    work.end(third)
    assert work.wait_for_end("Complete", "CompletionsReached")["succeeded"] == 2
    assert len(work.items(work.pods)) == 3


def test_an_indexed_job_gives_each_pod_its_index(work):
    work.start(completionMode="Indexed", completions=6, parallelism=5)
    pod = work.at_index(4)
    assert name_of(pod).startswith("work-4-")
    assert pod["spec"]["hostname"] == "work-4"
    assert pod["metadata"]["annotations"][INDEX] == "4"
    assert [each["name"] for each in pod["spec"]["containers"][0]["env"]] == [
        "JOB_COMPLETION_INDEX"
    ]

    work.end(work.at_index(3), 1)
    for index in 0, 1, 2, 4:
        work.end(work.at_index(index))
    work.wait_for(completedIndexes="0-2,4", succeeded=4, failed=1, active=2)
    for index in 3, 5:
        work.end(work.at_index(index))
    assert work.wait_for_end("Complete", "CompletionsReached")["completedIndexes"] == "0-5"


def test_an_indexed_job_shrinks(work):
    work.start(completionMode="Indexed", completions=4, parallelism=4)
    for index in 0, 3:
        work.end(work.at_index(index))
    work.wait_for(completedIndexes="0,3")
    work.api.patch(work.path, {"spec": {"completions": 2, "parallelism": 2}})
    work.wait_for(completedIndexes="0", succeeded=1, active=1, failed=0)
    work.end(work.at_index(1))
    work.wait_for_end("Complete", "CompletionsReached")


def test_a_stray_pod_is_adopted_and_then_tracked_or_removed(work):
    work.start(completionMode="Indexed", completions=2, parallelism=2)
    own = work.at_index(0)
    for index in "0", "7":
        metadata = {"generateName": "stray-", "labels": own["metadata"]["labels"]}
        metadata["annotations"] = {INDEX: index}
        work.api.create(work.pods, {"metadata": metadata, "spec": own["spec"]})
        wait_until(lambda: len(work.items(work.pods)) == len(work.tracked_pods()) == 2)
    for index in 0, 1:
        work.end(work.at_index(index))
    assert "failed" not in work.wait_for_end("Complete", "CompletionsReached")


def test_too_many_failures_fail_the_job_and_stop_its_pods(work):
    work.start(completions=2, parallelism=2, backoffLimit=1)
    for _ in range(2):
        work.end(work.wait_for_pods(2)[0], 1)
    assert work.wait_for_end("Failed", "BackoffLimitExceeded")["failed"] == 3
    assert not work.active_pods()
    assert work.wait_for_event("BackoffLimitExceeded")["type"] == "Warning"


def test_restarts_count_under_on_failure(work):
    work.start(restart="OnFailure", backoffLimit=2)
    restarts = [{"name": "main", "restartCount": 2}]
    work.make_ready(work.wait_for_pods(1)[0], containerStatuses=restarts)
    work.wait_for_end("Failed", "BackoffLimitExceeded")


def test_a_deadline_fails_the_job_once_its_pods_have_gone(work):
    pod = work.start_lingering()
    work.api.patch(work.path, {"spec": {"activeDeadlineSeconds": 2}})
    status = work.wait_for(terminating=1, failed=1)
    assert [each["type"] for each in status["conditions"]] == ["FailureTarget"]
    work.api.delete(f"{work.pods}/{name_of(pod)}", gracePeriodSeconds=0)
    assert work.wait_for_end("Failed", "DeadlineExceeded")["failed"] == 1


def test_pods_that_the_job_takes_back_are_no_failures(work):
    work.start(suspend=True, parallelism=3, backoffLimit=0)
    work.wait_for_event("Suspended")
    assert "startTime" not in work.api.get(work.path)["status"]
    for spec, active in ({"suspend": False}, 3), ({"parallelism": 1}, 1), ({"suspend": True}, 0):
        work.api.patch(work.path, {"spec": spec})
        work.wait_for(active=active, terminating=0, failed=0)
    assert not work.items(work.pods)

    work.api.patch(f"{work.path}/status", {"status": {"startTime": LONG_AGO}})
    work.api.patch(work.path, {"spec": {"suspend": False, "activeDeadlineSeconds": 600}})
    work.end(work.wait_for_pods(1)[0])
    assert work.wait_for_end("Complete", "CompletionsReached")["startTime"] > LONG_AGO
    assert condition(work.api.get(work.path), "Suspended")["reason"] == "JobResumed"


def test_a_deleted_pod_is_a_failure_unless_the_policy_waits_for_its_end(work):
    pod = work.start_lingering(podReplacementPolicy="Failed")
    work.api.delete(f"{work.pods}/{name_of(pod)}")
    work.wait_for(terminating=1, active=0, failed=0)
    work.end(pod)
    work.wait_for_end("Complete", "CompletionsReached")
    assert max(map(len, work.pod_history())) == 1

    work = Work(work.cluster)
    work.start(backoffLimit=0)
    work.api.delete(f"{work.pods}/{name_of(work.wait_for_pods(1)[0])}")
    assert work.wait_for_end("Failed", "BackoffLimitExceeded")["failed"] == 1


def test_a_failure_policy_ignores_counts_or_fails(work):
    rules = [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]},
        {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [1, 2]}},
    ]
    work.start(podFailurePolicy={"rules": rules})
    disrupted = [{"type": "DisruptionTarget", "status": "True"}]
    work.end(work.wait_for_pods(1)[0], 42, conditions=disrupted)
    work.end(work.wait_for_pods(1)[0], 2)
    work.end(work.wait_for_pods(1)[0], 42)
    assert work.wait_for_end("Failed", "PodFailurePolicy")["failed"] == 2


def test_each_index_has_its_own_backoff_limit(work):
    rules = [{"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [42]}}]
    indexed = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}
    work.start(backoffLimitPerIndex=1, podFailurePolicy={"rules": rules}, **indexed)
    work.end(work.at_index(0), 1)
    retry = work.at_index(0)
    assert retry["metadata"]["annotations"]["batch.kubernetes.io/job-index-failure-count"] == "1"
    work.end(retry, 1)
    work.end(work.at_index(2), 42)
    work.wait_for(failedIndexes="0,2", failed=3, active=1)
    work.end(work.at_index(1))
    assert work.wait_for_end("Failed", "FailedIndexes")["completedIndexes"] == "1"

    work = Work(work.cluster)
    work.start(backoffLimitPerIndex=0, maxFailedIndexes=0, **indexed)
    work.end(work.at_index(1), 1)
    assert work.wait_for_end("Failed", "MaxFailedIndexesExceeded")["failedIndexes"] == "1"


def test_a_success_policy_ends_the_job_early(work):
    policy = {"rules": [{"succeededIndexes": "0,2-3", "succeededCount": 2}]}
    work.start(completionMode="Indexed", completions=4, parallelism=4, successPolicy=policy)
    for index in 0, 1:
        work.end(work.at_index(index))
    assert "conditions" not in work.wait_for(succeeded=2)
    work.end(work.at_index(3))
    assert "failed" not in work.wait_for_end("Complete", "SuccessPolicy")
    assert not work.active_pods()


def test_a_finished_job_is_deleted_after_its_time_to_live(work):
    work.start(ttlSecondsAfterFinished=1)
    work.end(work.wait_for_pods(1)[0])
    wait_until(lambda: not work.items(work.jobs) and not work.items(work.pods))


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
def test_no_finalizer_outlives_its_job(work, propagation):
    work.start(parallelism=3)
    work.wait_for_pods(3)
    work.api.delete(work.path, propagationPolicy=propagation)
    wait_until(lambda: not work.items(work.jobs) and not work.tracked_pods())
    work.wait_for_pods(3 if propagation == "Orphan" else 0)


def test_a_job_of_another_manager_is_left_alone(start_server):
    server = start_server("--in-memory", "--controllers=job")
    other, own = Work(server), Work(server)
    other.start(managedBy="example.com/queue")
    own.start(managedBy="kubernetes.io/job-controller")
    own.wait_for(active=1)
    assert not other.items(other.pods)
    assert other.api.get(other.path)["status"] == {}


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_each_pod_counts_once_through_kills_and_lost_answers(server, tmp_path, method):
    """Each pod is deleted as soon as it has ended, so only the finalizer keeps the evidence."""
    chance = random.Random(method)
    work = Work(server)
    work.start(completions=24, parallelism=8, backoffLimit=100)
    codes = []

    def end_some(goal):
        for pod in work.active_pods():
            codes.append(chance.choice([0, 0, 1]))
            work.end(pod, codes[-1])
            work.api.request("DELETE", f"{work.pods}/{name_of(pod)}")
        return codes.count(0) >= goal

    with HttpProxy(server, 1, [None, None, None, "cut", "500"]) as proxy:
        proxy.method = method
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "faulty")}
        command = program(), "controllers", "--controllers=job", "--leader-elect=false"
        for goal in 6, 12, 18, 24:
            with server.spawn(*command, env=env) as controllers:
                wait_until(lambda goal=goal: end_some(goal))
                controllers.kill()
        with server.spawn(*command, env=env):
            status = work.wait_for_end("Complete", "CompletionsReached")
    assert (status["succeeded"], status["failed"]) == (24, codes.count(1))
    assert codes.count(0) == 24
    assert proxy.injected["cut"] + proxy.injected["500"] > 0
