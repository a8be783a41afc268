"""Paths and small objects that many tables use."""

from .steps import merged

NAMESPACES = "/api/v1/namespaces"
CONFIGMAPS = f"{NAMESPACES}/<ns>/configmaps"
EVENTS = f"{NAMESPACES}/<ns>/events"
PODS = f"{NAMESPACES}/<ns>/pods"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/<ns>/leases"
DEPLOYMENTS = "/apis/apps/v1/namespaces/<ns>/deployments"
CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
A, B, C = (f"{CONFIGMAPS}/{name}" for name in "abc")

# Not of the random kind, so it is compared as it is.
OTHER_UID = "00000000-0000-0000-0000-000000000001"
LONG_AGO = "2001-02-03T04:05:06Z"
HOLD = "example.com/hold"
FAR_AHEAD = "<0.version+1000000>"

POD_SPEC = {"containers": [{"name": "main", "image": "images.example.com/web:1"}]}
TEMPLATE = {"metadata": {"labels": {"app": "web"}}, "spec": POD_SPEC}
WORKLOAD = {"selector": {"matchLabels": {"app": "web"}}, "template": TEMPLATE}


def meta(**metadata):
    return {"metadata": metadata}


def named(name, **metadata):
    return meta(name=name, **metadata)


def configmap(name, data=None, **metadata):
    kind = {"apiVersion": "v1", "kind": "ConfigMap"}
    return kind | named(name, **metadata) | {"data": data or {"k": "v"}}


def data(value):
    return {"data": {"k": value}}


def pod(name, spec=None, **metadata):
    return named(name, **metadata) | {"spec": merged(POD_SPEC, spec or {})}


def deployment(name, **metadata):
    return named(name, **metadata) | {"spec": WORKLOAD}


def event(name, **metadata):
    subject = {"kind": "Pod", "namespace": "<ns>", "name": "web"}
    return named(name, **metadata) | {"involvedObject": subject, "reason": "Started"}


def names(listed):
    """A view of a list."""
    return [item["metadata"]["name"] for item in listed["items"]]
