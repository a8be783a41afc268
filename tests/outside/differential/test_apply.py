"""Server-side apply, and the managedFields of every other write."""

import json

from .kinds import BY_ID, KINDS
from .objects import (
    CONFIGMAPS,
    DEPLOYMENTS,
    LONG_AGO,
    OTHER_UID,
    WORKLOAD,
    A,
    configmap,
    meta,
    named,
)
from .play import row, table
from .steps import Edited, create, delete, get, merged, patch, post, put, watch


def apply(path, body, manager="one", **options):
    return patch(path, body, "apply", fieldManager=manager, **options)


def keys(manager="one", *, force=None, **data):
    return apply(A, configmap("a") | {"data": data}, manager, force=force)


test_ownership = table(
    row("create, change and repeat", keys(a="1"), keys(a="2", b="1"), keys(a="2", b="1")),
    row("what is left out goes", keys(a="1", b="1"), keys(a="1"), keys(), keys(a=None)),
    row("everything is left out", keys(a="1"), apply(A, merged(configmap("a"), {"data": None}))),
    row("null for a map", keys(a="1"), apply(A, configmap("a") | {"data": None}, "two")),
    row("a conflict", keys(a="1"), keys("two", a="2"), keys("two", a="2", force=False), get(A)),
    row("many conflicts", keys(a="1", b="1"), keys("two", c="1"), keys("z", a="", b="", c="")),
    row("force", keys(a="1", b="1"), keys("two", a="2", force=True), keys(a="1"), keys(b="1")),
    row("force takes the last field", keys(a="1"), keys("two", a="2", force=True)),
    row("shared", keys(a="1"), keys("two", a="1"), keys(a="2"), keys(), keys("two")),
    row("an update takes over", keys(a="1"), patch(A, {"data": {"a": "2"}}), keys(a="1"), keys()),
    row("an update removes", keys(a="1", b="1"), patch(A, {"data": {"a": None}}), keys(a="1")),
    row(
        "with its own update",
        create(CONFIGMAPS, configmap("a"), fieldManager="one"),
        keys(k="other"),
        keys(k="v"),
        keys(),
    ),
    row(
        "a repeat makes no event",
        keys(a="1"),
        watch(CONFIGMAPS, events=1, resourceVersion="<0.version>"),
        keys(a="1"),
        keys(a="2"),
    ),
    row(
        "dry run",
        apply(A, configmap("a"), dryRun="All"),
        get(A),
        keys(a="1"),
        apply(A, configmap("a"), dryRun="All"),
        get(A),
    ),
    row(
        "a set",
        apply(A, configmap("a", finalizers=["x.io/a", "x.io/b"])),
        apply(A, configmap("a", finalizers=["x.io/c", "x.io/a"]), "two"),
        apply(A, configmap("a", finalizers=[])),
        delete(A),
        apply(A, configmap("a"), "two"),
        get(A),
    ),
)

BAD_CONFIGURATIONS = {
    "no kind": {"kind": None},
    "another kind": {"kind": "Secret"},
    "no version": {"apiVersion": None},
    "another version": {"apiVersion": "v2"},
    "no metadata": {"metadata": None},
    "no name": meta(name=None),
    "another name": meta(name="b"),
    "another namespace": meta(namespace="default"),
    "a uid": meta(uid=OTHER_UID),
    "a resource version": meta(resourceVersion="1"),
    "a creation time": meta(creationTimestamp=LONG_AGO),
    "a bad time": meta(creationTimestamp="yesterday"),
    "managed fields": meta(managedFields=[{"manager": "x"}]),
    "no managed fields": meta(managedFields=[]),
    "an unknown field": {"nonsense": 1},
    "the wrong type": {"data": {"k": 1}},
    "bad base64": {"binaryData": {"b": "*"}},
    "an invalid label": meta(labels={"-": ""}),
    "a repeated item": meta(finalizers=["x.io/a", "x.io/a"]),
    "a null item": meta(finalizers=[None]),
    "an item without its key": meta(ownerReferences=[{"name": "x"}]),
}
YAML = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  k: v\n"


def new_and_existing(name, step):
    return row(name, step, delete(A), create(CONFIGMAPS, named("a")), step, get(A))


test_requests = table(
    *(
        new_and_existing(name, apply(A, merged(configmap("a"), change)))
        for name, change in BAD_CONFIGURATIONS.items()
    ),
    *(new_and_existing(f"body {text!r}", apply(A, text)) for text in ["", "[]", "{", "null", YAML]),
    *(
        new_and_existing(
            f"a repeated key, {mode}", apply(A, YAML + "  k: w\n", fieldValidation=mode)
        )
        for mode in ["Ignore", "Warn", "Strict"]
    ),
    *(
        new_and_existing(f"manager {name!r:.10}", apply(A, configmap("a"), name))
        for name in [None, "", "x" * 128, "x" * 129, "a\tb", "é <b>"]
    ),
    new_and_existing("force without apply", patch(A, {}, force=True)),
    row("a missing namespace", apply("/api/v1/namespaces/<id>/configmaps/a", configmap("a"))),
)

WEB = f"{DEPLOYMENTS}/web"
HEAD = {"apiVersion": "apps/v1", "kind": "Deployment"} | named("web")
SCALE = {"apiVersion": "autoscaling/v1", "kind": "Scale"} | named("web")


def web(**spec):
    return HEAD | {"spec": merged(WORKLOAD, spec)}


def only(**container):
    return HEAD | {"spec": {"template": {"spec": {"containers": [{"name": "main"} | container]}}}}


def env(names, manager="one"):
    return apply(WEB, only(env=[{"name": name} for name in names]), manager)


def after_create(name, *steps):
    return row(name, create(DEPLOYMENTS, web(), fieldManager="creator"), *steps, get(WEB))


def conditions(type, *reasons):
    items = [{"type": type, "status": "True", "reason": reason} for reason in reasons]
    return HEAD | {"status": {"conditions": items}}


test_lists_and_structs = table(
    after_create("order", env("ABC"), env("XBY", "two"), env("CA"), env("YZX", "two"), env("")),
    after_create("keys with escapes", env(['a<b>&"c\\'])),
    after_create(
        "a key with a default",
        apply(WEB, only(ports=[{"containerPort": 80, "name": "a"}])),
        apply(WEB, only(ports=[{"containerPort": 80, "protocol": "TCP", "name": "b"}]), "two"),
        apply(WEB, only(ports=[{"containerPort": 80, "protocol": "UDP"}]), "two"),
        apply(WEB, only()),
    ),
    after_create(
        "an atomic list",
        apply(WEB, only(args=["a"])),
        apply(WEB, only(args=["a", "b"]), "two"),
        apply(WEB, only(args=[]), "two", force=True),
    ),
    after_create(
        "duplicates",
        patch(f"{WEB}/status", conditions("A", "One")),
        patch(f"{WEB}/status", conditions("A", "One", "Two")),
        patch(f"{WEB}/status", conditions("A", "One", "Three"), fieldManager="other"),
        apply(f"{WEB}/status", conditions("B", "One")),
        apply(f"{WEB}/status", conditions("A", "One"), "two"),
        patch(f"{WEB}/status", conditions("A", "One", "Two")),
        patch(f"{WEB}/status", conditions("A", "Two")),
        apply(f"{WEB}/status", conditions("A", "One", "Two")),
    ),
    after_create(
        "a struct goes with its defaults",
        apply(WEB, only(livenessProbe={"tcpSocket": {"port": 80}})),
        apply(WEB, only()),
    ),
    after_create(
        "a quantity in another form",
        apply(WEB, only(resources={"limits": {"cpu": "0.5"}})),
        apply(WEB, only(resources={"limits": {"cpu": "0.5"}})),
        apply(WEB, only(resources={"limits": {"cpu": "0.5"}}), "two"),
        apply(WEB, only(resources={"limits": {"cpu": "500m"}}), "two"),
    ),
    row("a default returns", apply(WEB, web(replicas=3)), apply(WEB, web())),
    row(
        "a default is nobody's",
        apply(WEB, web()),
        apply(WEB, HEAD | {"spec": {"replicas": 3}}, "two"),
    ),
)


def scale(replicas):
    return SCALE | {"spec": {"replicas": replicas}}


STATUS = {"status": {"replicas": 2, "conditions": [{"type": "Available", "status": "True"}]}}

test_subresources = table(
    row(
        "status",
        apply(f"{WEB}/status", HEAD | STATUS),
        apply(WEB, web() | STATUS),
        apply(f"{WEB}/status", web(replicas=5) | STATUS),
        apply(f"{WEB}/status", HEAD | {"status": {"replicas": 3}}, "two"),
        patch(f"{WEB}/status", {"status": {"replicas": 4}} | meta(managedFields=[{}])),
        patch(f"{WEB}/status", meta(labels={"a": "b"}, annotations={"a": "b"})),
        apply(f"{WEB}/status", HEAD),
    ),
    *(
        row(f"{name} after {first}", start, get(f"{WEB}/scale"), step, get(WEB), step, get(WEB))
        for first, start in {
            "a create": create(DEPLOYMENTS, web(replicas=2)),
            "an apply": apply(WEB, web(replicas=2)),
            "an apply without replicas": apply(WEB, web()),
        }.items()
        for name, step in {
            "put the scale": put(f"{WEB}/scale", scale(3), fieldManager="scaler"),
            "put the same scale": put(f"{WEB}/scale", scale(2), fieldManager="scaler"),
            "patch the scale": patch(f"{WEB}/scale", scale(0), fieldManager="scaler"),
            "apply the scale": apply(f"{WEB}/scale", scale(3), "scaler"),
            "apply the same scale": apply(f"{WEB}/scale", scale(2), "scaler"),
            "force the scale": apply(f"{WEB}/scale", scale(3), "scaler", force=True),
        }.items()
    ),
    row(
        "an apply after scaling",
        apply(WEB, web(replicas=2)),
        patch(f"{WEB}/scale", scale(5), fieldManager="scaler"),
        apply(WEB, web(replicas=2)),
        apply(WEB, web()),
    ),
)

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def client_side(text=None, **data):
    original = configmap("a", data)
    body = merged(original, meta(annotations={LAST_APPLIED: text or json.dumps(original)}))
    return create(CONFIGMAPS, body, fieldManager="kubectl-client-side-apply")


test_from_client_side_apply = table(
    row("kubectl takes over", client_side(a="1", b="1"), keys("kubectl", a="<2> & \u2028")),
    row("others do not", client_side(a="1"), keys(a="2"), keys(a="1")),
    row(
        "not what has changed since",
        client_side(a="1", b="1"),
        patch(A, {"data": {"b": "2"}}),
        keys("kubectl", a="3", b="3"),
        keys("kubectl", a="3", b="3", force=True),
    ),
    row("a broken annotation", client_side("{", a="1"), keys("kubectl", a="2")),
    row("too large to note", client_side(a="1"), keys("kubectl", a="x" * 270000)),
    row("no annotation", create(CONFIGMAPS, configmap("a")), keys("kubectl", k="other")),
)


def entry(manager="x", fields=None, **members):
    base = {"operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "time": LONG_AGO}
    fields = {"f:data": {"f:k": {}}} if fields is None else fields
    return merged(base | {"manager": manager, "fieldsV1": fields}, members)


def old_updaters(*managers):
    return [
        entry(name, {"f:data": {f"f:{name}": {}}}, time=f"2001-01-{day:02}T00:00:00Z")
        for day, name in enumerate(managers, 1)
    ]


SENT_ENTRIES = {
    "none": None,
    "an empty list": [],
    "one empty entry": [{}],
    "two empty entries": [{}, {}],
    "another owner": [entry()],
    "an applier": [entry(), entry(operation="Apply", time=None)],
    "one owner twice": [entry(), entry(fields={"f:immutable": {}})],
    "no fields": [entry(fieldsV1=None), entry("y", {})],
    "no manager": [entry(None)],
    "a long manager": [entry("x" * 129)],
    "an unprintable manager": [entry("a\nb")],
    "a long subresource": [entry(subresource="x" * 257)],
    "a bad operation": [entry(operation="Patch")],
    "a bad type": [entry(fieldsType="FieldsV2")],
    "no version": [entry(apiVersion=None)],
    "an unknown version": [entry(), entry("y", apiVersion="v9")],
    "a bad step": [entry(fields={"data": {}})],
    "a bad key": [entry(fields={"k:[": {}})],
    "a bad node": [entry(fields={"f:data": 1})],
    "steps of a new kind": [entry(fields={"z:x": {}, "f:data": {"z:x": {}}})],
    "untidy steps": [entry(fields={"f:x": {'k:{"b": 1, "a": "<"}': {".": {}}, "i:1": {}}})],
    "part of an atom": [
        entry(fields={"f:metadata": {"f:ownerReferences": {'k:{"uid":"u"}': {"f:name": {}}}}})
    ],
    "too many updaters": old_updaters(*"abcdefghijkl"),
    "too many beside old ones": old_updaters("ancient-changes", *"abcdefghij"),
}

test_entries_that_a_client_sends = table(
    *(
        row(
            name,
            post(CONFIGMAPS, configmap("b", managedFields=entries)),
            create(CONFIGMAPS, configmap("a")),
            put(A, Edited(1, meta(managedFields=entries) | {"data": {"new": "1"}})),
            patch(A, meta(managedFields=entries)),
            patch(A, {"data": {"new": "2"}}),
            keys(k="mine"),
        )
        for name, entries in SENT_ENTRIES.items()
    ),
    *(
        row(f"user agent {agent!r:.20}", post(CONFIGMAPS, configmap("a"), headers=headers))
        for agent in ["tool/1.0 (linux)", "no slash", "", "/1", "x" * 200, "a\tb"]
        for headers in [{"User-Agent": agent}]
    ),
)

OLD, NEW = (BY_ID[f"autoscaling/{version}/horizontalpodautoscalers"] for version in ["v1", "v2"])
CORE_EVENT, EVENT = BY_ID["v1/events"], BY_ID["events.k8s.io/v1/events"]
CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}


def with_spec(kind, **spec):
    return merged(kind.object(), {"spec": spec})


test_across_versions = table(
    row(
        "autoscalers",
        apply(OLD.item, with_spec(OLD, targetCPUUtilizationPercentage=50, minReplicas=2)),
        apply(NEW.item, with_spec(NEW, metrics=[{"type": "Resource", "resource": CPU}]), "two"),
        patch(NEW.item, {"spec": {"metrics": [{"type": "Resource", "resource": CPU}]}}),
        apply(NEW.item, with_spec(NEW)),
        get(OLD.item),
    ),
    row(
        "events",
        apply(EVENT.item, EVENT.object() | {"note": "a"}),
        patch(CORE_EVENT.item, meta(labels={"row": "other"})),
        apply(EVENT.item, EVENT.object() | {"note": "a"}),
    ),
)

test_create_by_apply = table(
    *(row(kind.id, apply(kind.item, kind.object(), dryRun="All")) for kind in KINDS)
)
