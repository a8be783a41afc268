"""The StatefulSet controller. Most pods are left unscheduled, so that the test says when each is
ready."""

import pytest

from harness import wait_until
from harness.workloads import Space, image_of, is_ready, name_of, pod_template, workload

CLAIM = {
    "metadata": {"name": "my-data", "labels": {"tier": "fast"}},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def template(image="web:1", scheduler="none"):
    result = pod_template("db", image)
    result["spec"]["schedulerName"] = scheduler
    result["spec"]["containers"][0]["args"] = ["a && b > c"]  # Go would spell this differently
    return result


class Database(Space):
    """A namespace for the StatefulSet "db"."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.stateful_sets = f"/apis/apps/v1/namespaces/{self.name}/statefulsets"
        self.revisions = f"/apis/apps/v1/namespaces/{self.name}/controllerrevisions"
        self.claims = f"/api/v1/namespaces/{self.name}/persistentvolumeclaims"
        self.path = f"{self.stateful_sets}/db"

    def start(self, replicas, **spec):
        spec = {"serviceName": "peers", "template": template()} | spec
        return self.api.create(self.stateful_sets, workload("db", replicas, **spec))

    def edit(self, **spec):
        self.api.patch(self.path, {"spec": spec})

    def pod(self, ordinal):
        return self.wait_for_pods(1, fieldSelector=f"metadata.name=db-{ordinal}")[0]

    def settle(self, *images):
        """Makes pods ready until they have those images, and the status says so."""

        def has_settled():
            pods = self.active_pods()
            for pod in pods:
                if not is_ready(pod):
                    self.make_ready(pod)
            return all(map(is_ready, pods)) and tuple(map(image_of, pods)) == images

        wait_until(has_settled, f"pods of {images}")
        count = len(images)
        return self.wait_for_status(self.path, replicas=count, availableReplicas=count)["status"]

    def comings_and_goings(self):
        result, before = [], set()
        for state in self.pod_history():
            now = set(map(name_of, state))
            result += [f"+{name}" for name in now - before] + [f"-{name}" for name in before - now]
            before = now
        return " ".join(result)


@pytest.fixture
def db(living):
    return Database(living)


def test_a_pod_has_a_stable_identity_and_its_claims(db):
    own = template()
    own["spec"]["volumes"] = [{"name": name, "emptyDir": {}} for name in ("my-data", "scratch")]
    db.start(1, ordinals={"start": 5}, volumeClaimTemplates=[CLAIM], template=own)
    pod = db.pod(5)
    status = db.wait_for_status(db.path, replicas=1, currentReplicas=1, updatedReplicas=1)["status"]
    labels = {
        "app": "db",
        "apps.kubernetes.io/pod-index": "5",
        "statefulset.kubernetes.io/pod-name": "db-5",
        "controller-revision-hash": status["updateRevision"],
    }
    assert pod["metadata"]["labels"] == labels
    assert (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == ("db-5", "peers")
    assert pod["spec"]["volumes"][:2] == [
        {"name": "my-data", "persistentVolumeClaim": {"claimName": "my-data-db-5"}},
        {"name": "scratch", "emptyDir": {}},
    ]
    claim = db.api.get(f"{db.claims}/my-data-db-5")["metadata"]
    assert claim["labels"] == {"app": "db", "tier": "fast"}
    assert "ownerReferences" not in claim

    unlabel = {"metadata": {"labels": {"apps.kubernetes.io/pod-index": None}}}
    db.api.patch(f"{db.pods}/db-5", unlabel)
    wait_until(lambda: db.pod(5)["metadata"]["labels"] == labels)


def test_ordered_pods_come_one_by_one_and_go_from_the_top(db):
    db.start(3, minReadySeconds=3600)
    db.make_ready(db.pod(0))
    db.make_ready(db.pod(1), since="2999-01-01T00:00:00Z")
    db.wait_for_status(db.path, replicas=2, readyReplicas=2, availableReplicas=1)
    assert len(db.active_pods()) == 2
    db.make_ready(db.pod(1))
    db.settle(*["web:1"] * 3)
    db.edit(replicas=0)
    db.settle()
    assert db.comings_and_goings() == "+db-0 +db-1 +db-2 -db-2 -db-1 -db-0"


def test_parallel_pods_wait_for_nothing(db):
    db.start(4, podManagementPolicy="Parallel")
    db.wait_for_pods(4)
    db.edit(replicas=2, ordinals={"start": 3})
    wait_until(lambda: list(map(name_of, db.active_pods())) == ["db-3", "db-4"])


def test_an_update_goes_down_to_the_partition(db):
    db.start(3, updateStrategy={"rollingUpdate": {"partition": 1}})
    first = db.settle(*["web:1"] * 3)["currentRevision"]
    db.edit(template=template("web:2"))
    status = db.settle("web:1", "web:2", "web:2")
    assert status["currentRevision"] == first != status["updateRevision"]
    db.wait_for_status(db.path, currentReplicas=1, updatedReplicas=2)

    db.api.delete(f"{db.pods}/db-0")
    db.settle("web:1", "web:2", "web:2")
    db.edit(updateStrategy={"rollingUpdate": {"partition": 0}})
    db.settle(*["web:2"] * 3)
    status = db.wait_for_status(db.path, currentReplicas=3, updatedReplicas=3)["status"]
    assert status["currentRevision"] == status["updateRevision"]
    assert db.comings_and_goings().endswith("+db-2 -db-2 +db-2 -db-1 +db-1 -db-0 +db-0 -db-0 +db-0")


def test_on_delete_updates_only_what_is_deleted_or_fails(db):
    db.start(3, updateStrategy={"type": "OnDelete"})
    db.settle(*["web:1"] * 3)
    db.edit(template=template("web:2"))
    db.wait_for_status(db.path, updatedReplicas=0)
    db.api.delete(f"{db.pods}/db-0")
    db.api.patch(f"{db.pods}/db-1/status", {"status": {"phase": "Failed"}})
    db.settle("web:2", "web:2", "web:1")
    assert db.wait_for_event("RecreatingFailedPod")["type"] == "Warning"


def test_claims_follow_the_retention_policy(db):
    db.start(3, podManagementPolicy="Parallel", volumeClaimTemplates=[CLAIM])
    db.wait_for_pods(3)
    db.edit(replicas=2)
    db.wait_for_pods(2)
    policy = {"whenScaled": "Delete", "whenDeleted": "Delete"}
    db.edit(replicas=1, persistentVolumeClaimRetentionPolicy=policy)

    def standing():
        claims = db.items(db.claims)
        return [name_of(each) for each in claims if "deletionTimestamp" not in each["metadata"]]

    wait_until(lambda: standing() == ["my-data-db-0", "my-data-db-2"])
    db.api.delete(db.path)
    wait_until(lambda: standing() == ["my-data-db-2"])


def test_a_pod_waits_for_a_claim_that_is_on_its_way_out(db):
    held = {"name": "my-data-db-0", "finalizers": ["example.com/hold"]}
    old = db.api.create(db.claims, CLAIM | {"metadata": held})
    path = f"{db.claims}/my-data-db-0"
    db.api.delete(path)
    db.start(2, podManagementPolicy="Parallel", volumeClaimTemplates=[CLAIM])
    db.wait_for_status(db.path, replicas=1)
    assert list(map(name_of, db.active_pods())) == ["db-1"]
    db.api.patch(path, {"metadata": {"finalizers": None}})
    db.pod(0)
    assert db.api.get(path)["metadata"]["uid"] != old["metadata"]["uid"]


def test_a_set_made_anew_adopts_its_pods_and_history(db):
    db.start(2)
    revision = db.settle("web:1", "web:1")["updateRevision"]
    db.api.delete(db.path, propagationPolicy="Orphan")
    wait_until(lambda: not db.items(db.stateful_sets))
    uid = db.start(2)["metadata"]["uid"]
    assert db.settle("web:1", "web:1")["updateRevision"] == revision
    assert db.items(db.revisions)[0]["metadata"]["ownerReferences"][0]["uid"] == uid
    assert db.comings_and_goings() == "+db-0 +db-1"


def test_a_taken_revision_name_is_a_collision(db):
    elsewhere = Database(db.cluster)
    elsewhere.start(0)
    name = elsewhere.settle()["updateRevision"]
    db.api.create(db.revisions, {"metadata": {"name": name}, "data": {"a": 1}, "revision": 1})
    db.start(1)
    status = db.settle("web:1")
    assert status["collisionCount"] == 1
    assert status["updateRevision"] != name


def test_kubectl_rolls_it_out_and_back(db):
    def roll(*arguments):
        db.kubectl(*arguments)
        db.kubectl("rollout", "status", "statefulset/db", "--timeout=60s")
        return list(map(image_of, db.active_pods()))

    def numbers():
        return sorted(each["revision"] for each in db.items(db.revisions))

    db.start(2, template=template(scheduler="default-scheduler"), revisionHistoryLimit=1)
    db.wait_for_status(db.path, readyReplicas=2)
    assert roll("set", "image", "statefulset/db", "main=images.example.com/web:2") == ["web:2"] * 2
    assert "web:1" in db.kubectl("rollout", "history", "statefulset/db", "--revision=1")
    assert roll("rollout", "undo", "statefulset/db") == ["web:1"] * 2
    assert numbers() == [2, 3]
    assert roll("rollout", "restart", "statefulset/db") == ["web:1"] * 2
    wait_until(lambda: numbers() == [3, 4])
