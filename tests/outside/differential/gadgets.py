"""A custom kind with every sort of list and map that server-side apply tells apart."""

from harness import wait_until

from .kinds import namespaced

GROUP = "apply.example.com"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
STRING = {"type": "string"}
INTEGER = {"type": "integer"}
OPEN = {"x-kubernetes-preserve-unknown-fields": True}


def struct(**properties):
    return {"type": "object", "properties": properties}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


def list_of(items, type="atomic"):
    return {"type": "array", "items": items, "x-kubernetes-list-type": type}


def keyed(items, *keys):
    required = [key for key in keys if "default" not in items["properties"][key]]
    return list_of(items | {"required": required}, "map") | {"x-kubernetes-list-map-keys": keys}


def atomic(schema):
    return schema | {"x-kubernetes-map-type": "atomic"}


PAIR = struct(a=STRING, b=INTEGER)
SPEC = struct(
    replicas=INTEGER,
    mode=STRING | {"default": "a"},
    maybe=PAIR | {"nullable": True},
    pair=PAIR,
    whole=atomic(PAIR),
    names=map_of(STRING),
    pairs=map_of(PAIR),
    wholeNames=atomic(map_of(STRING)),
    sequence=list_of(PAIR),
    tags=list_of(STRING, "set"),
    ports=keyed(
        struct(
            port=INTEGER, zone=STRING | {"default": "a"}, pair=PAIR, tags=list_of(STRING, "set")
        ),
        "port",
        "zone",
    ),
    anything=OPEN,
    settings={"type": "object"} | OPEN,
    partlyKnown=struct(pair=PAIR) | OPEN,
)
STATUS = struct(replicas=INTEGER, conditions=keyed(struct(type=STRING, status=STRING), "type"))


def definition(group=GROUP, spec=SPEC):
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    version = {
        "served": True,
        "schema": {"openAPIV3Schema": struct(spec=spec, status=STATUS)},
        "subresources": {"status": {}, "scale": scale},
    }
    return {
        "metadata": {"name": f"gadgets.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": "gadgets", "kind": "Gadget"},
            "versions": [
                version | {"name": name, "storage": name == "v1"} for name in ("v1", "v2")
            ],
        },
    }


def install(cluster, group=GROUP):
    cluster.api.request("POST", DEFINITIONS, definition(group))
    wait_until(lambda: cluster.api.request("GET", f"/openapi/v3/apis/{group}/v1").status == 200)


GADGET = namespaced(f"{GROUP}/v1", "Gadget", {"spec": {"replicas": 1}}, {"spec": {"replicas": 2}})
