"""CustomResourceDefinitions for rows, and the words for their schemas."""

from .steps import create, get, merged, patch

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
GROUP = "<id>.example.com"
CRD = f"{CRDS}/widgets.{GROUP}"
TABLE = {"Accept": "application/json;as=Table;g=meta.k8s.io;v=v1"}

EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
KEEP = "x-kubernetes-preserve-unknown-fields"
LIST_KEYS = "x-kubernetes-list-map-keys"
LIST_TYPE = "x-kubernetes-list-type"
MAP_TYPE = "x-kubernetes-map-type"

STRING, INTEGER, NUMBER, BOOLEAN = ({"type": t} for t in ["string", "integer", "number", "boolean"])
OPEN = {"type": "object", KEEP: True}
SCALE = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}


def fields(**properties):
    return {"type": "object", "properties": properties}


def list_of(items):
    return {"type": "array", "items": items}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


def keyed(items, *keys):
    return list_of(items) | {LIST_TYPE: "map", LIST_KEYS: list(keys)}


def version(name="v1", schema=OPEN, **members):
    usual = {"name": name, "served": True, "storage": name == "v1"}
    return usual | {"schema": {"openAPIV3Schema": schema}} | members


def crd(*versions, kind="Widget", group=GROUP, **spec):
    """`spec` is a merge patch."""
    plural = spec.get("names", {}).get("plural") or kind.lower() + "s"
    usual = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": plural, "kind": kind},
        "versions": list(versions) or [version()],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": merged(usual, spec),
    }


def condition(type, value="True"):
    def holds(body):
        conditions = body["status"]["conditions"] or []
        return any(c["type"] == type and c["status"] == value for c in conditions)

    return holds


def nothing(_):
    return None


def define(body):
    """Two steps, after which it is established."""
    path = f"{CRDS}/{body['metadata']['name']}"
    return create(CRDS, body), get(path, until=condition("Established"))


def listing(path, **query):
    """The reference answers 429 until its cache of a new resource is ready."""
    return get(path, until=lambda body: "items" in body, **query)


def apply(path, body, manager="first", **options):
    """Also the quick way to create: the reference delays a POST to a new resource by seconds."""
    return patch(path, body, "apply", fieldManager=manager, **options)
