"""Measures how the server's CPU time grows with each kind of input, and prints a Markdown table.

    LISTWATCH=build/listwatch .peers/venv/bin/python tools/growth.py [--scale N] [WORD]

Exits with 1 if ten times the input costs more than 25 times as much.
"""

import argparse
import ctypes
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/outside"))

from harness import Listwatch, unique_name
from harness.api import Json

ROUNDS = 5
WORST_RATIO = 25
CORE = "/api/v1/namespaces/default"
MAPS = f"{CORE}/configmaps"
PODS = f"{CORE}/pods"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

Request = Callable[[], Json]
Case = Callable[[Listwatch, int], Request]


def pairs(count: int) -> Json:
    return {f"k{i}": "v" for i in range(count)}


def variables(count: int, value: str = "v") -> Json:
    return [{"name": f"V{i}", "value": value} for i in range(count)]


def pod(**container: Json) -> Json:
    return {"spec": {"containers": [{"name": "c", "image": "i", **container}]}}


def named(body: Json) -> Json:
    return body | {"metadata": {"name": unique_name("a")} | body.get("metadata", {})}


def creating(path: str, make: Callable[[int], Json]) -> Case:
    return lambda server, n: lambda: server.api.create(path, named(make(n)), dryRun="All")


def with_metadata(field: str, make: Callable[[int], Json]) -> Case:
    return creating(MAPS, lambda n: {"metadata": {field: make(n)}})


def patching(type: str, make: Callable[[int], Json]) -> Case:
    """Of a Deployment with that many variables."""

    def prepare(server: Listwatch, n: int) -> Request:
        path = "/apis/apps/v1/namespaces/default/deployments"
        template = pod(env=variables(n)) | {"metadata": {"labels": pairs(1)}}
        body = named({"spec": {"selector": {"matchLabels": pairs(1)}, "template": template}})
        server.api.create(path, body)
        query: Json = {"dryRun": "All", "fieldManager": "m", "force": type == "apply" or None}
        name = body["metadata"]["name"]
        return lambda: server.api.patch(f"{path}/{name}", make(n), type, **query)

    return prepare


def new_variables(n: int) -> Json:
    template = pod(env=variables(n, "w")[::-1])
    return {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": template}}


def replacements(n: int) -> Json:
    path = "/spec/template/spec/containers/0/env"
    return [{"op": "replace", "path": f"{path}/{i}/value", "value": "w"} for i in range(n)]


def managers(server: Listwatch, n: int) -> Request:
    entry = {"operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    entries = [
        entry | {"manager": f"m{i}", "fieldsV1": {"f:data": {f"f:k{i}": {}}}} for i in range(n)
    ]
    name = server.api.create(MAPS, named({"data": pairs(n)}))["metadata"]["name"]
    server.api.patch(f"{MAPS}/{name}", {"metadata": {"managedFields": entries}})
    change = {"data": dict.fromkeys(pairs(n), "w")}
    return lambda: server.api.patch(f"{MAPS}/{name}", change, dryRun="All")


def service(n: int, type: str = "ClusterIP") -> Json:
    return {"spec": {"type": type, "ports": [{"name": f"p{i}", "port": i + 1} for i in range(n)]}}


def service_update(server: Listwatch, n: int) -> Request:
    name = server.api.create(f"{CORE}/services", named(service(n)))["metadata"]["name"]
    change = {"spec": {"ports": service(n)["spec"]["ports"][::-1]}}
    return lambda: server.api.patch(f"{CORE}/services/{name}", change, dryRun="All")


def selector(make: Callable[[int], str]) -> Case:
    return lambda server, n: lambda: server.api.get("/api/v1/namespaces", labelSelector=make(n))


def yaml(server: Listwatch, n: int) -> Request:
    text = "metadata: {name: a}\ndata:\n" + "".join(f"  k{i}: v\n" for i in range(n))
    headers = {"Content-Type": "application/yaml"}
    return lambda: server.api.request("POST", MAPS, text, headers, dryRun="All").ok()


def definition(spec: Json) -> Json:
    group = unique_name("g") + ".example.com"
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {
        "metadata": {"name": f"things.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": "things", "kind": "Thing"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def fields(n: int) -> Json:
    properties = {f"k{i}": {"type": "string", "default": "v"} for i in range(n)}
    return {"type": "object", "properties": properties}


def custom(schema: Callable[[int], Json], spec: Callable[[int], Json]) -> Case:
    def prepare(server: Listwatch, n: int) -> Request:
        version = server.api.create(DEFINITIONS, definition(schema(n)))["spec"]["group"] + "/v1"
        body = named({"apiVersion": version, "kind": "Thing", "spec": spec(n)})
        return lambda: server.api.create(f"/apis/{version}/things", body, dryRun="All")

    return prepare


def granting(make: Callable[[int], Json]) -> Case:
    """By a user who holds just those rules, so that each is checked for escalation."""

    def prepare(server: Listwatch, n: int) -> Request:
        namespace = server.new_namespace()
        path = f"{RBAC}/namespaces/{namespace}"
        leave = {"apiGroups": ["*"], "resources": ["roles"], "verbs": ["create"]}
        server.api.create(f"{path}/roles", {"metadata": {"name": "r"}, "rules": [leave, *make(n)]})
        subjects = [{"kind": "User", "name": "alice"}]
        binding = named({"roleRef": {"kind": "Role", "name": "r"}, "subjects": subjects})
        server.api.create(f"{path}/rolebindings", binding)
        alice = server.as_user("alice")
        return lambda: alice.create(f"{path}/roles", named({"rules": make(n)}), dryRun="All")

    return prepare


def rule(*resources: str) -> Json:
    return {"apiGroups": [""], "resources": resources, "verbs": ["get", "list"]}


def each(make: Callable[[int], Json]) -> Callable[[int], Json]:
    return lambda n: [make(i) for i in range(n)]


def owner(i: int) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "name": f"p{i}", "uid": f"u{i}"}


def containers(n: int) -> Json:
    return {"spec": {"containers": [{"name": f"c{i}", "image": "i"} for i in range(n)]}}


def mounts(n: int) -> Json:
    body = pod(volumeMounts=[{"name": f"v{i}", "mountPath": f"/{i}"} for i in range(n)])
    body["spec"]["volumes"] = [{"name": f"v{i}", "emptyDir": {}} for i in range(n)]
    return body


def ports(n: int) -> Json:
    return pod(ports=[{"containerPort": i + 1, "hostPort": i + 1} for i in range(n)])


CASES: dict[str, Case] = {
    "labels": with_metadata("labels", pairs),
    "annotations": with_metadata("annotations", pairs),
    "finalizers": with_metadata("finalizers", each(lambda i: f"example.com/f{i}")),
    "owner references": with_metadata("ownerReferences", each(owner)),
    "containers": creating(PODS, containers),
    "environment variables": creating(PODS, lambda n: pod(env=variables(n))),
    "volumes and mounts": creating(PODS, mounts),
    "a container's ports": creating(PODS, ports),
    "a Service's ports, created": creating(f"{CORE}/services", service),
    "a Service's ports, changed": service_update,
    "a Service's node ports": creating(f"{CORE}/services", lambda n: service(n // 5, "NodePort")),
    "managers in managedFields": managers,
    "JSON patch operations": patching("json", replacements),
    "merge patch of a list": patching("merge", new_variables),
    "strategic patch of a list": patching("strategic", new_variables),
    "apply of a list": patching("apply", new_variables),
    "a selector's terms": selector(lambda n: ",".join(f"k{i}!=v" for i in range(n))),
    "a selector's values": selector(lambda n: f"k in ({','.join(pairs(n))})"),
    "YAML keys": yaml,
    "a CRD's properties": creating(DEFINITIONS, lambda n: definition(fields(n))),
    "defaulted properties": custom(fields, lambda n: {}),
    "defaulted items": custom(lambda n: {"type": "array", "items": fields(5)}, lambda n: [{}] * n),
    "a role's rules": granting(each(lambda i: rule(f"r{i}"))),
    "a rule's resources": granting(lambda n: [rule(*pairs(n))]),
}


def cost_ms(server: Listwatch, request: Request) -> float:
    """The least CPU time, of all the server's threads, over a few rounds."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock))
    costs = []
    for _ in range(ROUNDS):
        before = time.clock_gettime(clock.value)
        request()
        costs.append(time.clock_gettime(clock.value) - before)
    return 1000 * min(costs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=100, help="the smaller count")
    parser.add_argument("word", nargs="?", default="", help="only the rows that have it")
    options = parser.parse_args()
    counts = options.scale, 10 * options.scale
    print(f"| input | {counts[0]:,}: ms | {counts[1]:,}: ms | ratio |\n|---|--:|--:|--:|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder, Listwatch(Path(folder), "--in-memory") as server:
        for name, case in CASES.items():
            if options.word in name:
                small, large = (cost_ms(server, case(server, count)) for count in counts)
                ratios.append(large / small)
                print(f"| {name} | {small:.2f} | {large:.2f} | {ratios[-1]:.1f} |", flush=True)
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
