"""JSON patch and strategic merge patch. Merge patch is with the updates."""

from .objects import CONFIGMAPS, DEPLOYMENTS, A, configmap, meta, named
from .play import row, table
from .steps import create, get, patch

FINALIZERS = [f"example.com/{name}" for name in "abc"]
FA, FB, FC = FINALIZERS
FD = "example.com/d"


def op(name, path, *value, source=None):
    members = {"op": name, "path": path} | ({"value": value[0]} if value else {})
    return members | ({"from": source} if source is not None else {})


def on_configmap(name, body, type, **options):
    original = configmap("a", {"k": "v", "l": "w"}, finalizers=FINALIZERS, labels={"a/b": "c"})
    return row(name, create(CONFIGMAPS, original), patch(A, body, type, **options), get(A))


LIST = "/metadata/finalizers"
INDEXES = ["0", "2", "3", "4", "-", "-1", "-3", "-4", "-5", "01", "+1", "x", ""]

JSON_PATCHES = {
    "no operations": [],
    "add a key": [op("add", "/data/new", "x")],
    "add over a key": [op("add", "/data/k", "x")],
    "add below nothing": [op("add", "/binaryData/k", "eA==")],
    "add below a string": [op("add", "/data/k/x", "x")],
    "add null": [op("add", "/data", None)],
    "add without a value": [op("add", "/data")],
    "add the root": [op("add", "", configmap("a"))],
    "add an unknown field": [op("add", "/nonsense", 1)],
    "add the wrong type": [op("add", "/data/k", 1)],
    "add with an escaped key": [op("add", "/metadata/labels/x~1y", "z")],
    "add with no leading slash": [op("add", "x/data/new", "x")],
    "add with no slash": [op("add", "data", {})],
    "remove a key": [op("remove", "/data/k")],
    "remove a missing key": [op("remove", "/data/absent")],
    "remove the root": [op("remove", "")],
    "remove the name": [op("remove", "/metadata/name")],
    "replace a key": [op("replace", "/metadata/labels/a~1b", "d")],
    "replace a missing key": [op("replace", "/data/absent", "x")],
    "replace below nothing": [op("replace", "/binaryData/k", "eA==")],
    "replace the root": [op("replace", "", configmap("a"))],
    "replace the root by a list": [op("replace", "", [])],
    "replace the root by a number": [op("replace", "", 1)],
    "replace the kind": [op("replace", "/kind", "Secret")],
    "replace the version": [op("replace", "/metadata/resourceVersion", "1")],
    "move a key": [op("move", "/data/m", source="/data/k")],
    "move a missing key": [op("move", "/data/m", source="/data/absent")],
    "move within a list": [op("move", f"{LIST}/2", source=f"{LIST}/0")],
    "move into itself": [op("move", "/data/k", source="/data")],
    "move without a source": [op("move", "/data/k")],
    "copy a map": [op("copy", "/metadata/annotations", source="/data"), op("remove", "/data/k")],
    "copy a missing key": [op("copy", "/data/m", source="/data/absent")],
    "copy a missing item": [op("copy", "/data/m", source=f"{LIST}/7")],
    "copy without end": [op("add", "/x", ["x" * 1000]), *[op("copy", "/x/-", source="/x")] * 20],
    "test, then change": [op("test", "/data", {"l": "w", "k": "v"}), op("remove", "/data")],
    "change, then fail a test": [op("remove", "/data/l"), op("test", "/data/k", "other")],
    "test a list": [op("test", LIST, FINALIZERS)],
    "test for nothing": [op("test", "/data/absent", None)],
    "test for something": [op("test", "/data/absent", "")],
    "test below nothing": [op("test", "/binaryData/k", None)],
    "test the root": [op("test", "", {})],
    "an unknown operation": [op("swap", "/data")],
    "no operation": [{"path": "/data"}],
    "no path": [{"op": "remove"}],
    "a path that is a number": [op("remove", 1)],
    "an unknown member": [op("remove", "/data") | {"why": "because"}],
    "a null operation": [None],
    "a number as an operation": [1],
    "an object": {"data": {}},
    "null": "null",
    "broken": "[",
    "the most operations": [op("add", "/data/k", "x")] * 10000,
    "too many operations": [op("add", "/data/k", "x")] * 10001,
}

test_json_patch = table(
    *(on_configmap(name, body, "json") for name, body in JSON_PATCHES.items()),
    on_configmap("dry run", [op("remove", "/data")], "json", dryRun="All"),
    on_configmap(
        "an unknown member, strictly",
        JSON_PATCHES["an unknown member"],
        "json",
        fieldValidation="Strict",
    ),
    row("a missing object", patch(A, [], "json")),
    *(
        row(
            f"{name} at each index",
            create(CONFIGMAPS, configmap("a", finalizers=FINALIZERS)),
            *(patch(A, [op(name, f"{LIST}/{at}", FD)], "json", dryRun="All") for at in INDEXES),
        )
        for name in ["add", "remove", "replace"]
    ),
)

DELETE = {"$patch": "delete"}
REPLACE = {"$patch": "replace"}
DELETE_FINALIZERS = "$deleteFromPrimitiveList/finalizers"
ORDER_FINALIZERS = "$setElementOrder/finalizers"

MAP_AND_SCALAR_PATCHES = {
    "nothing": {},
    "set and remove keys": {"data": {"k": None, "absent": None, "new": "x"}},
    "replace a map": {"data": REPLACE | {"new": "x"}},
    "delete a map": {"data": DELETE},
    "merge a map": {"data": {"$patch": "merge"}},
    "replace a missing map": {"binaryData": REPLACE | {"new": "eA=="}},
    "replace the root": REPLACE | configmap("a"),
    "delete the root": DELETE,
    "retain keys": {"data": {"$retainKeys": ["k", "new"], "new": "x", "other": None}},
    "retain too few keys": {"data": {"$retainKeys": ["k"], "new": "x"}},
    "retain a string": {"data": {"$retainKeys": "k"}},
    "retain in a missing map": {"binaryData": {"$retainKeys": ["k"], "k": "eA=="}},
    "add scalars": meta(finalizers=[FD, FB]),
    "add a scalar twice": meta(finalizers=[FD, FD]),
    "reorder scalars": meta(finalizers=[FC, FA]),
    "add no scalars": meta(finalizers=[]),
    "add a number": meta(finalizers=[1]),
    "add a directive": meta(finalizers=[REPLACE]),
    "delete scalars": meta(**{DELETE_FINALIZERS: [FB, FD]}),
    "delete null": meta(**{DELETE_FINALIZERS: None}),
    "delete a string": meta(**{DELETE_FINALIZERS: FB}),
    "delete from nothing": meta(**{"$deleteFromPrimitiveList/absent": [FB]}),
    "delete without a name": meta(**{"$deleteFromPrimitiveList": [FB]}),
    "order scalars": meta(**{ORDER_FINALIZERS: [FC, FA]}),
    "add, delete and order": meta(
        finalizers=[FD], **{ORDER_FINALIZERS: [FC, FD, FA], DELETE_FINALIZERS: [FB]}
    ),
    "order against the patch": meta(finalizers=[FA, FD], **{ORDER_FINALIZERS: [FD, FA]}),
    "order by a string": meta(**{ORDER_FINALIZERS: FA}),
    "order without a name": meta(**{"$setElementOrder": [FA]}),
    "order an unknown list": meta(**{"$setElementOrder/absent": [FA]}),
    "order a missing list": meta(**{"$setElementOrder/ownerReferences": [{"uid": "u"}]}),
    "order a map": {"$setElementOrder/data": []},
    "an unknown directive": {"$nonsense": 1},
    "an unknown field": {"nonsense": {"a": 1}},
    "the wrong type": {"data": ["k"]},
    "a list": [],
    "null": "null",
    "broken": "{",
}

test_strategic_maps_and_scalars = table(
    *(on_configmap(name, body, "strategic") for name, body in MAP_AND_SCALAR_PATCHES.items()),
    on_configmap("dry run", {"data": DELETE}, "strategic", dryRun="All"),
    row("a missing object", patch(A, {}, "strategic")),
)


def container(name, **members):
    return {"name": name, "image": f"images.example.com/{name}"} | members


def keys(names):
    return [{"name": name} for name in names]


# They merge by number alone, so these have one key twice.
PORTS = [{"containerPort": 53}, {"containerPort": 80}, {"containerPort": 53, "protocol": "UDP"}]
POD_SPEC = {
    "containers": [
        container("a", args=["1", "2"], ports=PORTS),
        *(container(name) for name in "bcd"),
    ],
    "volumes": [{"name": "v", "emptyDir": {}}],
    "tolerations": [{"key": "k", "operator": "Exists"}],
}
ORDER = "$setElementOrder/containers"


def in_first(**members):
    return {"containers": [{"name": "a"} | members]}


POD_SPEC_PATCHES = {
    "change an item": {"containers": [{"name": "c", "tty": True, "imagePullPolicy": None}]},
    "add an item": {"containers": [container("e")]},
    "add around an item": {"containers": [container("e"), {"name": "c"}, container("f")]},
    "add an item twice": {"containers": [container("e"), {"name": "e", "tty": True}]},
    "add an item with null": {"containers": [container("e", tty=None)]},
    "add an item with a directive": {"containers": [container("e", env=[DELETE | {"name": "X"}])]},
    "swap items": {"containers": keys("db")},
    "an item without its key": {"containers": [{"tty": True}]},
    "an item that is a string": {"containers": ["a"]},
    "an item that is a list": {"containers": [[]]},
    "delete an item": {"containers": [DELETE | {"name": "b"}]},
    "delete a missing item": {"containers": [DELETE | {"name": "x"}]},
    "delete without a key": {"containers": [DELETE]},
    "delete and add again": {"containers": [container("a"), DELETE | {"name": "a"}]},
    "replace the list": {"containers": [container("c"), REPLACE, container("a")]},
    "an unknown directive": {"containers": [{"$patch": "shuffle"}]},
    "merge as a directive": {"containers": [{"$patch": "merge"}]},
    "directives in a missing list": {"initContainers": [container("i"), DELETE | {"name": "j"}]},
    "order all": {ORDER: keys("dcba")},
    "order some": {ORDER: keys("dxb")},
    "order none": {ORDER: []},
    "order and add": {ORDER: keys("aec"), "containers": [container("e")]},
    "order, add and delete": {
        ORDER: keys("ae"),
        "containers": [container("e"), DELETE | {"name": "b"}],
    },
    "order and replace": {ORDER: keys("ec"), "containers": [REPLACE, *map(container, "ec")]},
    "order that omits an item": {ORDER: keys("ab"), "containers": [container("e")]},
    "order without keys": {ORDER: [{"image": "x"}]},
    "order a new list": {
        "$setElementOrder/initContainers": keys("ij"),
        "initContainers": [container("i"), container("j")],
    },
    "order and remove the list": {"$setElementOrder/volumes": keys("v"), "volumes": None},
    "merge into duplicates": in_first(ports=[{"containerPort": 53, "name": "dns"}]),
    "merge beside duplicates": in_first(ports=[{"containerPort": 81}]),
    "delete duplicates": in_first(ports=[DELETE | {"containerPort": 53}]),
    "a key that is a number": in_first(
        ports=[{"containerPort": 80, "name": "web"}, {"containerPort": 81}]
    ),
    "a list that does not merge": in_first(args=["3"]) | {"tolerations": [{"operator": "Exists"}]},
    "delete from a list that does not merge": in_first(**{"$deleteFromPrimitiveList/args": ["1"]}),
    "order a list that does not merge": in_first(**{"$setElementOrder/args": ["2", "1"]}),
    "retain keys in an item": {
        "volumes": [{"$retainKeys": ["name", "secret"], "name": "v", "secret": {"secretName": "s"}}]
    },
}

WEB = f"{DEPLOYMENTS}/web"
LABELS = {"app": "web"}
DEPLOYMENT = named("web") | {
    "spec": {
        "selector": {"matchLabels": LABELS},
        "template": meta(labels=LABELS) | {"spec": POD_SPEC},
    }
}
BUDGETS = "/apis/policy/v1/namespaces/<ns>/poddisruptionbudgets"


def on_deployment(name, body, path=WEB):
    return row(name, create(DEPLOYMENTS, DEPLOYMENT), patch(path, body, "strategic"))


def condition(type, **members):
    return {"status": {"conditions": [{"type": type, "status": "True"} | members]}}


test_strategic_lists = table(
    *(
        on_deployment(name, {"spec": {"template": {"spec": body}}})
        for name, body in POD_SPEC_PATCHES.items()
    ),
    on_deployment(
        "another strategy", {"spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}}}
    ),
    on_deployment("the scale", {"spec": {"replicas": 4}}, f"{WEB}/scale"),
    row(
        "conditions",
        create(DEPLOYMENTS, DEPLOYMENT),
        patch(f"{WEB}/status", condition("Available"), "strategic"),
        patch(f"{WEB}/status", condition("Progressing"), "strategic"),
        patch(f"{WEB}/status", condition("Available", reason="Why"), "strategic"),
    ),
    row(
        "a field that is replaced whole",
        create(BUDGETS, named("a") | {"spec": {"selector": {"matchLabels": LABELS}}}),
        patch(f"{BUDGETS}/a", {"spec": {"selector": {"matchLabels": {"b": "c"}}}}, "strategic"),
    ),
    row(
        "a repeated key",
        create(CONFIGMAPS, configmap("a")),
        patch(A, '{"data": {"k": "1", "k": "2"}}', "strategic"),
        patch(A, '{"data": {"k": "1", "k": "3"}}', "strategic", fieldValidation="Strict"),
    ),
)
