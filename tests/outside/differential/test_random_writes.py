"""Seeded random updates, patches and applies by several managers, on an object of every kind.

After each, both servers must hold the same object and managedFields. A write that the reference's
validation refuses is not sent to listwatch, which does not know every kind's rules. Set
LISTWATCH_SEEDS=FIRST-LAST to run more seeds.
"""

import json
import random
import time

import pytest

from harness import unique_name
from harness.api import PATCH_TYPES
from harness.seeds import SEEDS, seeds_times

from .gadgets import GADGET
from .kinds import KINDS
from .play import Player, decoded, difference
from .random_objects import Editor, Shapes, json_patch, merge_patch
from .relations import Relations
from .steps import merged

ATTEMPTS = 30
MANAGERS = ["one", "two", "three"]
WAYS = ["put", "merge", "json", "strategic", "strategic", "apply", "apply", "apply"]
SERVER_METADATA = dict.fromkeys(
    ["managedFields", "resourceVersion", "uid", "creationTimestamp", "generation"]
)
# kube-apiserver's own controllers write to the status of these at moments of their choosing, and a
# changed spec could disturb other tests.
TENDED = {"CustomResourceDefinition", "APIService", "FlowSchema"}
# The reference raises the generation of these for changes that it does not store.
RESTLESS = {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ResourceSlice"}


@pytest.fixture(scope="module")
def shapes_of(reference):
    known = {}

    def look_up(kind):
        root = kind.everywhere.rpartition("/")[0]
        if root not in known:
            known[root] = Shapes(reference.api.get(f"/openapi/v3{root}"))
        return known[root]

    return look_up


class Side:
    """The object on one server."""

    def __init__(self, cluster, kind, shapes, names):
        self.api, self.kind, self.shapes = cluster.api, kind, shapes
        self.schema = shapes.of_kind(kind.api_version, kind.kind)
        self.started = time.time()
        fill = Player(cluster, names).fill
        self.path = fill(kind.item)
        if kind.namespaced:
            self.api.create("/api/v1/namespaces", {"metadata": {"name": names["ns"]}})
        self.first = fill(kind.object())
        self.collection = fill(kind.collection)
        self.object = None

    def create(self, by_apply):
        if by_apply:
            self.object = self.api.patch(self.path, self.first, "apply", fieldManager=MANAGERS[0])
        else:
            self.object = self.api.create(self.collection, self.first, fieldManager=MANAGERS[0])

    def remove(self):
        self.api.request("PATCH", self.path, {"metadata": {"finalizers": None}}, headers("merge"))
        self.api.request("DELETE", self.path)

    def plan(self, seed):
        """A request's method, path, body, headers and query."""
        chance = random.Random(seed)
        editor = Editor(self.shapes, chance)
        old = new = merged(self.object, {"metadata": SERVER_METADATA})
        is_tended = self.kind.kind in TENDED
        if is_tended:
            old = new = merged(old, {"status": None})
        to_status = ("status" in old or self.kind is GADGET) and chance.random() < 0.25
        for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
            if is_tended or (to_status and chance.random() < 0.8):
                new = editor.edit_member(self.schema, new, "metadata" if is_tended else "status")
            else:
                new = editor.edit(self.schema, new, "")

        unfit = "put" if is_tended else "strategic" if self.kind is GADGET else None
        way = chance.choice([way for way in WAYS if way != unfit])
        query = {"fieldManager": chance.choice(MANAGERS)}
        if way == "apply":
            query["force"] = chance.random() < 0.6
        path = self.path + "/status" * to_status
        body = self.body(way, editor, old, new)
        return "PUT" if way == "put" else "PATCH", path, body, headers(way), query

    def body(self, way, editor, old, new):
        match way:
            case "put":
                version = self.object["metadata"]["resourceVersion"]
                return merged(new, {"metadata": {"resourceVersion": version}})
            case "merge":
                return merge_patch(old, new)
            case "json":
                return json_patch(old, new)
            case "strategic":
                patch = editor.strategic_patch(self.schema, old, new)
                # The retained keys would not include those that the server sets.
                for part in (patch, patch.get("metadata", {})):
                    part.pop("$retainKeys", None)
                return patch
        keep = editor.random.choice([0, 0.5, 0.9, 1])
        head = {name: old[name] for name in ("apiVersion", "kind")}
        name = {"metadata": {"name": old["metadata"]["name"]}}
        return merged(editor.configuration(self.schema, old, new, keep), head | name)

    def send(self, request):
        *arguments, query = request
        response = self.api.request(*arguments, **query)
        if response.status < 300:
            self.object = response.json
        return response

    def comparable(self, status, body):
        if status < 300:
            # Whether a write that only moves a time is a no-op depends on the clock.
            body = merged(body, {"metadata": {"resourceVersion": None}})
            if self.kind.kind in RESTLESS:
                body = merged(body, {"metadata": {"generation": None}})
            if self.kind.kind in TENDED:
                entries = body["metadata"].get("managedFields", [])
                ours = [entry for entry in entries if entry["manager"] in MANAGERS]
                body = merged(body, {"status": None, "metadata": {"managedFields": ours}})
        return {"status": status, "body": Relations(self.started, time.time()).rewrite(body)}


def headers(way):
    return {"Content-Type": PATCH_TYPES.get(way, "application/json")}


def run(theirs, ours, seed):
    log = []

    def check(expected, actual):
        expected, actual = theirs.comparable(*expected), ours.comparable(*actual)
        if expected != actual:
            report = [*log[-3:], "(- reference, + listwatch)", difference(expected, actual)]
            pytest.fail("\n".join(report), pytrace=False)

    for side in (theirs, ours):
        side.create(by_apply=random.Random(seed).random() < 0.5)
    check((200, theirs.object), (200, ours.object))

    for attempt in range(ATTEMPTS):
        their_request, our_request = (side.plan(f"{seed} {attempt}") for side in (theirs, ours))
        expected = theirs.send(their_request)
        if expected.status in (403, 422):
            continue
        actual = ours.send(our_request)
        log.append(f"{json.dumps(our_request):.3000} -> {actual.status}")
        if actual.status != expected.status:
            log[-1] += f"\n{expected.text:.500}\n{actual.text:.500}"
        check((expected.status, decoded(expected.text)), (actual.status, decoded(actual.text)))
    assert log, "the reference refused every write"


def compare(kind, seed, reference, candidate, shapes_of):
    names = {"ns": unique_name("ns"), "id": unique_name("id")}
    sides = [Side(cluster, kind, shapes_of(kind), names) for cluster in (reference, candidate)]
    try:
        run(*sides, f"{kind.id} {seed}")
    finally:
        for side in sides:
            side.remove()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.id)
def test_random_writes(kind, seed, reference, candidate, shapes_of):
    compare(kind, seed, reference, candidate, shapes_of)


@pytest.mark.usefixtures("gadget_kind")
@pytest.mark.parametrize("seed", seeds_times(5))
def test_random_writes_to_a_custom_resource(seed, reference, candidate, shapes_of):
    compare(GADGET, seed, reference, candidate, shapes_of)
