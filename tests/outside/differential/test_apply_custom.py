"""Patches and server-side apply on custom resources."""

import pytest

from harness import unique_name, wait_until

from . import gadgets
from .gadgets import DEFINITIONS, GADGET, GROUP, SPEC, atomic, definition
from .objects import meta
from .play import row, table
from .steps import Edited, create, get, merged, patch, put

pytestmark = pytest.mark.usefixtures("gadget_kind")

ITEM = GADGET.item
SCALE = {"apiVersion": "autoscaling/v1", "kind": "Scale"} | meta(name="<id>")


def apply(manager="one", version="v1", force=None, path="", **spec):
    body = GADGET.object() | {"apiVersion": f"{GROUP}/{version}", "spec": spec}
    target = ITEM.replace("/v1/", f"/{version}/") + path
    return patch(target, body, "apply", fieldManager=manager, force=force)


def apply_with(changes, path="", **options):
    body = merged(GADGET.object(), changes)
    return patch(ITEM + path, body, "apply", fieldManager="one", **options)


UNTYPED = [1, "a", None, [], [1], {}, {"a": 1}, {"a": {"b": None}}]

test_untyped_values = table(
    *(
        row(
            f"{first} to {second}",
            apply(anything=first),
            apply("two", anything=second),
            apply("two", anything=second, force=True),
            patch(ITEM, [{"op": "add", "path": "/spec/anything", "value": first}], "json"),
            apply("two"),
        )
        for first in UNTYPED
        for second in UNTYPED
        if first != second
    )
)

ESCAPED = {"anything": {'"\\': {"é": 1, "\n": {"": 1}}}, "tags": ['"é\n\\', "<"]}
FIRST_FIELDS = "/metadata/managedFields/0/fieldsV1"

test_custom_resources = table(
    row("an unknown field", apply(nonsense=1), apply_with({"nonsense": 1})),
    row("an unknown field in metadata", apply_with(meta(nonsense=1))),
    row("an unknown field below an open one", apply(partlyKnown={"x": 1, "pair": {"y": 2}})),
    row("the wrong type", apply(replicas="one"), apply(tags={})),
    row("null", apply(maybe=None, pair=None, mode=None), apply(maybe={"a": "x"}), apply()),
    row("empty values", apply(pair={}, names={}, tags=[], ports=[]), apply(), get(ITEM)),
    row("the last member goes", apply(pair={"a": "x"}, maybe={"a": "x"}, tags=["a"]), apply()),
    row(
        "a repeat conflicts if pruning left null where {} was applied",
        apply(anything={"x": {"a": 1}}),
        patch(ITEM, {"spec": {"anything": {"x": {"a": None}}}}),
        apply("two", anything={"x": {"b": 1}}),
        apply("two", anything={"x": {}}, force=True),
        apply("two", anything={"x": {}}),
        get(ITEM),
    ),
    row(
        "steps that need escapes",
        create(GADGET.collection, GADGET.object() | {"spec": ESCAPED}),
        patch(ITEM, {"spec": {"anything": {'"\\': {"é": None}}, "tags": ["<"]}}),
        patch(ITEM, {"spec": {"anything": None}}),
    ),
    row(
        "a JSON patch reaches into the fields",
        apply(names={"a": "1", "b": "1"}),
        patch(ITEM, [{"op": "remove", "path": f"{FIRST_FIELDS}/f:spec/f:names/f:a"}], "json"),
        patch(ITEM, [{"op": "copy", "from": FIRST_FIELDS, "path": "/spec/anything"}], "json"),
    ),
    row("atoms", apply(whole={"a": "x"}), apply("two", whole={"b": 1}), apply(whole={"b": 1})),
    row(
        "keys",
        apply(ports=[{"port": 80}, {"port": 443, "zone": "b"}]),
        apply("two", ports=[{"port": 80, "zone": "a", "tags": ["x"]}]),
        apply(ports=[{"port": 80}, {"port": 80, "zone": "a"}]),
        apply(ports=[{"zone": "b"}]),
        apply(),
    ),
    row(
        "two versions",
        apply(names={"a": "1", "b": "1"}),
        apply("two", "v2", names={"a": "2"}),
        apply("two", "v2", names={"a": "1"}),
        apply("one", "v2"),
        patch(ITEM, {"spec": {"replicas": 1}}),
        patch(ITEM.replace("/v1/", "/v2/"), {"spec": {"mode": "b"}}),
    ),
    row(
        "status and scale",
        apply_with({"status": {"replicas": 1}}),
        apply_with({"status": {"replicas": 2}} | meta(labels={"a": "b"}), "/status"),
        patch(f"{ITEM}/scale", SCALE | {"spec": {"replicas": 3}}, "apply", fieldManager="two"),
        patch(f"{ITEM}/scale", {"spec": {"replicas": 3}}, fieldManager="two"),
        get(ITEM),
        apply(replicas=1),
    ),
    *(
        row(
            f"managedFields {name}",
            create(GADGET.collection, GADGET.object()),
            put(ITEM, Edited(0, meta(managedFields=entries))),
            apply(replicas=2),
        )
        for name, entries in {
            "[]": [],
            "[{}]": [{}],
            "of an unknown version": [
                {
                    "manager": "x",
                    "operation": "Update",
                    "apiVersion": f"{GROUP}/v9",
                    "fieldsType": "FieldsV1",
                    "fieldsV1": {"f:spec": {"f:replicas": {}}},
                }
            ],
        }.items()
    ),
    row("no strategic merge", apply(), patch(ITEM, {}, "strategic")),
)


def test_a_map_that_becomes_atomic_is_owned_whole(cluster, namespace):
    group = f"{unique_name()}.example.com"
    gadgets.install(cluster, group)
    path = f"/apis/{group}/v1/namespaces/{namespace}/gadgets/a"
    body = {"apiVersion": f"{group}/v1", "kind": "Gadget"} | meta(name="a")
    cluster.api.patch(path, body | {"spec": {"names": {"a": "1"}}}, "apply", fieldManager="one")

    spec = merged(SPEC, {"properties": {"names": atomic({})}})
    cluster.api.patch(f"{DEFINITIONS}/gadgets.{group}", definition(group, spec))

    def is_owned_whole():
        labelled = cluster.api.patch(path, meta(labels={"a": "b"}), dryRun="All")
        return labelled["metadata"]["managedFields"][0]["fieldsV1"] == {"f:spec": {"f:names": {}}}

    wait_until(is_owned_whole)
    cluster.api.delete(f"{DEFINITIONS}/gadgets.{group}")
