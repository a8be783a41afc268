"""Making workloads, and following their pods."""

from collections.abc import Iterable, Iterator
from typing import Any

from .api import PATCH_TYPES, Json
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


def image_of(pod: Json) -> str:
    return str(pod["spec"]["containers"][0]["image"]).removeprefix("images.example.com/")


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
        self.first_version = self.api.get(self.pods)["metadata"]["resourceVersion"]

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

    def pod_history(self) -> list[list[Json]]:
        """Each state that its pods have been in."""
        marker = pod_template("marker") | {"metadata": {"generateName": "marker-"}}
        marker["spec"]["schedulerName"] = "none"
        last = name_of(self.api.create(self.pods, marker))
        self.api.delete(f"{self.pods}/{last}")
        with self.api.watch(self.pods, resourceVersion=self.first_version) as watch:
            return list(replay(watch.until(lambda event: name_of(event["object"]) == last)[:-1]))

    def make_ready(self, pod: Json, since: str = "2020-01-01T00:00:00Z", **status: Any) -> None:
        """What a node would do, in a cluster that has none. The pod may have gone."""
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
        patch = {"status": {"phase": "Running", "conditions": [ready]} | status}
        path = f"{self.pods}/{name_of(pod)}/status"
        answer = self.api.request("PATCH", path, patch, {"Content-Type": PATCH_TYPES["merge"]})
        assert answer.status in (200, 404), answer.text


def replay(events: Iterable[Json]) -> Iterator[list[Json]]:
    """The objects that exist after each event of a watch that began with none."""
    state = {}
    for event in events:
        state[event["object"]["metadata"]["uid"]] = event["object"]
        if event["type"] == "DELETED":
            del state[event["object"]["metadata"]["uid"]]
        yield list(state.values())
