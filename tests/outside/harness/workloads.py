"""Making workloads, and following their pods."""

from typing import Any

from .api import Json
from .cluster import Cluster
from .wait import wait_until


def pod_template(app: str, image: str = "web:1") -> Json:
    return {
        "metadata": {"labels": {"app": app}},
        "spec": {"containers": [{"name": "main", "image": f"images.example.com/{image}"}]},
    }


def workload(name: str, replicas: int, **spec: Any) -> Json:
    """A ReplicaSet or a Deployment, whose pods have the label app=NAME."""
    basics = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name)}
    return {"metadata": {"name": name}, "spec": {"replicas": replicas} | basics | spec}


def name_of(item: Json) -> str:
    return str(item["metadata"]["name"])


def condition(item: Json, type: str) -> Json:
    """Empty if there is none."""
    found = [each for each in item["status"].get("conditions", []) if each["type"] == type]
    return found[0] if found else {}


def is_active(pod: Json) -> bool:
    has_ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return not has_ended and "deletionTimestamp" not in pod["metadata"]


def is_ready(pod: Json) -> bool:
    return bool(condition(pod, "Ready").get("status") == "True")


class Space:
    """A new namespace, and the paths of what is in it."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.api = cluster.api
        self.name = cluster.new_namespace()
        self.pods = f"/api/v1/namespaces/{self.name}/pods"
        self.sets = f"/apis/apps/v1/namespaces/{self.name}/replicasets"
        self.deployments = f"/apis/apps/v1/namespaces/{self.name}/deployments"

    def kubectl(self, *arguments: object) -> str:
        return self.cluster.kubectl("-n", self.name, *arguments).stdout

    def items(self, path: str, **query: Any) -> list[Json]:
        return list(self.api.get(path, **query)["items"])

    def active_pods(self, **query: Any) -> list[Json]:
        return [pod for pod in self.items(self.pods, **query) if is_active(pod)]

    def wait_for_pods(self, count: int, **query: Any) -> list[Json]:
        wait_until(lambda: len(self.active_pods(**query)) == count, f"{count} pods")
        return self.active_pods(**query)

    def wait_for_status(self, path: str, **counts: int) -> Json:
        """Returns the object once it has observed its spec and has those counts."""

        def reached() -> Json:
            item = self.api.get(path)
            wanted = counts | {"observedGeneration": item["metadata"]["generation"]}
            has_all = all(item["status"].get(name, 0) == wanted[name] for name in wanted)
            return item if has_all else None

        return wait_until(reached, f"{counts} in {path}")

    def wait_for_event(self, reason: str) -> Json:
        path = f"/api/v1/namespaces/{self.name}/events"
        return wait_until(lambda: self.items(path, fieldSelector=f"reason={reason}"), reason)[0]

    def make_ready(self, pod: Json, since: str = "2020-01-01T00:00:00Z", **status: Any) -> None:
        """What a node would do, in a cluster that has none."""
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
        patch = {"status": {"phase": "Running", "conditions": [ready]} | status}
        self.api.patch(f"{self.pods}/{name_of(pod)}/status", patch)
