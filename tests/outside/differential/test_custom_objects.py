"""Custom objects: pruning, defaults, validation, subresources, tables and apply."""

import functools

import pytest

from harness import wait_until

from .definitions import (
    BOOLEAN,
    CRDS,
    EMBEDDED,
    INT_OR_STRING,
    INTEGER,
    KEEP,
    LIST_TYPE,
    MAP_TYPE,
    NUMBER,
    OPEN,
    SCALE,
    STRING,
    TABLE,
    apply,
    crd,
    fields,
    keyed,
    list_of,
    map_of,
    version,
)
from .objects import HOLD, LONG_AGO, meta
from .play import row, table
from .steps import Edited, create, delete, get, patch, post, put, watch

GROUP = "shop.example.com"
POD = {"apiVersion": "v1", "kind": "Pod"}
UUID = "6ba7b810-9dad-41d1-80b4-00c04fd430c8"
PORT = fields(name=STRING, protocol=STRING | {"default": "TCP"}, number=INTEGER)
PORTS = keyed(PORT | {"required": ["name"]}, "name", "protocol")
A_OR_B = [{"required": ["a"]}, {"required": ["b"]}]

# Each field of a Sample's spec: its schema, and the values to try.
SAMPLES = {
    "string": (STRING, ["", 1, True, None, [], {"a": 1}]),
    "integer": (INTEGER | {"format": "int32"}, [1, 2**40, 1.0, 1.5, 1e30, "1"]),
    "number": (NUMBER, [1, 1.5, "1"]),
    "boolean": (BOOLEAN, [False, "true"]),
    "intOrString": ({INT_OR_STRING: True}, [1, "50%", 1.5, True, {}]),
    "nullable": (STRING | {"nullable": True, "default": "x"}, [None, "y"]),
    "defaulted": (fields(a=STRING | {"default": "x"}), [{}, {"a": None}, {"a": ""}]),
    "nested": (
        fields(a=fields(b=INTEGER | {"default": 1}) | {"default": {}}),
        [{}, {"a": {"b": 2}}, {"a": "text"}],
    ),
    "nullItems": (list_of(STRING), [["a", None], "a"]),
    "defaultItems": (list_of(STRING | {"default": "x"}), [[None]]),
    "map": (map_of(fields(a=INTEGER)), [{"k": {"a": 1, "b": 2}, "n": None}, {"k": {"a": "1"}}]),
    "defaultValues": (map_of(STRING | {"default": "x"}), [{"k": None}]),
    "anyValues": (map_of(True), [{"k": 1, "n": None, "o": {"a": 1}}]),
    "noValues": (map_of(False), [{}, {"k": 1}]),
    "closed": ({"type": "object"}, [{"a": 1}]),
    "any": ({KEEP: True}, [1, None, [{"a": None}], {"a": {"b": 1}}]),
    "open": (OPEN | fields(known=fields(a=STRING)), [{"other": {"b": 1}, "known": {"b": 1}}]),
    "openItems": (list_of(fields(a=STRING)) | {KEEP: True}, [[{"b": 1}]]),
    "required": (fields(a=STRING, b=STRING) | {"required": ["a", "b"]}, [{"a": "", "b": None}, {}]),
    "choice": (STRING | {"enum": ["a", "b"], "nullable": True}, ["a", "c", 1, None]),
    "numberChoice": (NUMBER | {"enum": [1, 2.5]}, [1, 2.5, 3]),
    "range": (INTEGER | {"minimum": 1, "maximum": 3}, [0, 1, 3, 4]),
    "openRange": (
        NUMBER | {"minimum": 0, "maximum": 1, "exclusiveMinimum": True, "exclusiveMaximum": True},
        [0, 0.5, 1],
    ),
    "multiple": (INTEGER | {"multipleOf": 5}, [0, -10, 7]),
    "fraction": (NUMBER | {"multipleOf": 0.1}, [0.3, 0.35]),
    "length": (STRING | {"minLength": 2, "maxLength": 3, "pattern": "é"}, ["", "ééé", "aaaa"]),
    "pattern": (STRING | {"pattern": r"^[\w-.]+$"}, ["a-b.c", "a b", "a\n", "é"]),
    "search": (STRING | {"pattern": "b.d|^x"}, ["abcde", "a\nb\x00d", "b\nd", "a\nx"]),
    "backtracking": (STRING | {"pattern": "^(a|aa)*$|b"}, ["a" * 99 + "b", "a" * 99 + "c"]),
    "count": (list_of(STRING) | {"minItems": 1, "maxItems": 2}, [[], ["a"], ["a", "a", 1]]),
    "size": (OPEN | {"minProperties": 1, "maxProperties": 1}, [{}, {"a": 1}, {"a": 1, "b": 2}]),
    "set": (list_of(STRING) | {LIST_TYPE: "set"}, [["a", "b"], ["a", "b", "a", "a", "b"]]),
    "sets": (map_of(list_of(INTEGER) | {LIST_TYPE: "set"}), [{"k": [1, 1]}]),
    "keyed": (
        PORTS,
        [[{"name": "a"}, {"name": "a", "protocol": p}] for p in ["TCP", "UDP"]] + [[{}, {}], [1]],
    ),
    "allOf": (INTEGER | {"allOf": [{"minimum": 1}, {"multipleOf": 2}]}, [2, 1, -1]),
    "anyOf": (OPEN | {"anyOf": A_OR_B}, [{"b": 1}, {}]),
    "oneOf": (OPEN | {"oneOf": A_OR_B}, [{"b": 1}, {}, {"a": 1, "b": 1}]),
    "not": (STRING | {"not": {"enum": ["a"]}}, ["a", "b"]),
    "address": (STRING | {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}, ["::1", "a"]),
    "quantity": (
        {INT_OR_STRING: True, "anyOf": [INTEGER, STRING], "pattern": r"^\d+m?$"},
        [1, "1m", "1x", 0.5],
    ),
    "embedded": (
        {EMBEDDED: True} | fields(spec=fields(a=STRING)),
        [
            POD | meta(name="A b", other=1, labels={}, creationTimestamp=None) | {"other": 1},
            {},
            {"apiVersion": "a/b/c", "kind": "a_b"},
            POD | meta(name="a/b", namespace="A", labels={"a b": "c"}),
            POD | meta(labels=1),
            POD | {"kind": 1},
        ],
    ),
}

FORMATS = {
    "bsonobjectid": ["507f1f77bcf86cd799439011", "507f"],
    "byte": ["YQ==", "YQ", "", "a b="],
    "cidr": ["10.0.0.0/8", "::/0", "10.0.0.0/33", "10.0.0.0"],
    "creditcard": ["4111 1111 1111 1111", "4111111111111112"],
    "date": ["2024-02-29", "2023-02-29", "2024-2-1"],
    "date-time": [LONG_AGO, "2001-02-03t04:05:06.789+01:00", "2001-02-03T24:00:00Z", "2001-02-03"],
    "duration": ["1h30m", "1.5s", "0", "3 days", "2w", "10", "soon", "1x", ""],
    "email": ["a.b@example.com", "A B <a@example.com>", "a", "a@", "a b@example.com"],
    "hexcolor": ["#fff", "A0B1C2", "#ffff"],
    "hostname": ["a", "a-b.example.com", "web-one", "-a", "a..com", "a_b.com", "10.0.0.1", ""],
    "ipv4": ["10.0.0.1", "010.0.0.1", "10.0.0.256", "::1", "10.0.0"],
    "ipv6": ["::1", "fe80::1:2", "10.0.0.1", ":::"],
    "isbn": ["0321751043", "978-0321751041", "0321751044"],
    "mac": ["00:1a:2b:3c:4d:5e", "001a.2b3c.4d5e", "00:1a:2b"],
    "password": [""],
    "rgbcolor": ["rgb(0, 128,255)", "rgb(0,0,256)"],
    "ssn": ["111-11-1111", "111111111"],
    "uri": ["https://example.com/a?b", "/a", "mailto:a@example.com", "a/b", "", "http://a b/"],
    "uuid": [UUID, UUID.upper().replace("-", ""), "a"],
    "uuid3": [UUID],
    "uuid4": [UUID],
    "k8s-short-name": ["a", "A"],
    "unknown": ["a"],
}
SAMPLES |= {
    f"format-{name}": (list_of(STRING | {"format": name}), [values])
    for name, values in FORMATS.items()
}

COLUMNS = [
    *((type, ".spec.value") for type in ["string", "integer", "number", "boolean", "date"]),
    *(
        ("string", path)
        for path in [
            r".metadata.labels.example\.com/tier",
            ".metadata.labels['app']",
            '.spec.list[?(@.type=="Ready")].status',
            ".spec.list[?(@.type != 'Ready')].status",
            ".spec.list[?(@.rank>1)].type",
            ".spec.list[?(@.on==true)].type",
            ".spec.list[?(@.on)].type",
            *(f".spec.list[{index}].type" for index in ["*", "1", "-1", "-1:", "0:2", "5", "1,0"]),
            ".spec..rank",
            ".spec.only.*",
        ]
    ),
]
LISTED = [
    {"type": "Synced", "status": "False", "rank": 1},
    {"type": "Ready", "status": "True", "rank": 2, "on": True},
]

MACHINE = fields(
    spec=fields(replicas=INTEGER | {"maximum": 9}, color=STRING, on=BOOLEAN),
    status=fields(replicas=INTEGER, selector=STRING, phase=STRING | {"enum": ["Up"]}),
    extra=STRING,
)
SHAPE = fields(
    ports=PORTS,
    set=list_of(STRING) | {LIST_TYPE: "set"},
    list=list_of(STRING),
    map=map_of(STRING),
    atomic=map_of(STRING) | {MAP_TYPE: "atomic"},
    open=OPEN,
    template=OPEN | {EMBEDDED: True},
    either={INT_OR_STRING: True},
)
DEFINITIONS = [
    crd(
        version(schema=fields(spec=fields(**{name: s for name, (s, _) in SAMPLES.items()}))),
        kind="Sample",
        group=GROUP,
    ),
    crd(
        version(
            schema=MACHINE,
            subresources={"status": {}, "scale": SCALE},
            selectableFields=[{"jsonPath": f".spec.{n}"} for n in ["replicas", "color", "on"]],
        ),
        kind="Machine",
        group=GROUP,
    ),
    crd(
        version(
            additionalPrinterColumns=[
                {"name": f"C{n}", "type": type, "jsonPath": path, "priority": n % 2}
                for n, (type, path) in enumerate(COLUMNS)
            ]
        ),
        kind="Row",
        group=GROUP,
    ),
    crd(version(schema=fields(spec=SHAPE)), kind="Shape", group=GROUP),
    crd(
        version(schema=OPEN | fields(metadata=fields(name=STRING | {"maxLength": 20}))),
        kind="Zone",
        group=GROUP,
        scope="Cluster",
    ),
]


def serves_all(api):
    paths = (f"/apis/{GROUP}/v1/{body['spec']['names']['plural']}" for body in DEFINITIONS)
    return all(api.request("GET", path, limit=1).status == 200 for path in paths)


@pytest.fixture(autouse=True)
def _defined(reference, candidate):
    for api in (reference.api, candidate.api):
        if not serves_all(api):
            for body in DEFINITIONS:
                api.create(CRDS, body)
            wait_until(functools.partial(serves_all, api))


SAMPLES_PATH, MACHINES, ROWS, SHAPES = (
    f"/apis/{GROUP}/v1/namespaces/<ns>/{plural}"
    for plural in ["samples", "machines", "rows", "shapes"]
)
ZONES = f"/apis/{GROUP}/v1/zones"
M = f"{MACHINES}/m"


def custom(kind, name, spec=None, **metadata):
    head = {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": name} | metadata}
    return head | ({} if spec is None else {"spec": spec})


def machine(name="m", **spec):
    return custom("Machine", name, spec)


def scale(replicas):
    return {"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {"replicas": replicas}} | meta(
        name="m"
    )


def cells(body):
    return [entry["cells"] for entry in body["rows"]]


def columns(body):
    return [column | {"description": ""} for column in body["columnDefinitions"]]


test_custom_values = table(
    *(
        row(
            name,
            *(
                post(SAMPLES_PATH, custom("Sample", "a", {name: value}), dryRun="All")
                for value in values
            ),
        )
        for name, (_, values) in SAMPLES.items()
    )
)

test_custom_verbs = table(
    row(
        "kind and apiVersion",
        *(
            post(MACHINES, custom("Machine", "m") | head)
            for head in [
                {"kind": ""},
                {"apiVersion": ""},
                {"kind": "Other"},
                {"apiVersion": f"{GROUP}/v2"},
                {"kind": 1},
            ]
        ),
        create(MACHINES, machine()),
        *(patch(M, head) for head in [{"kind": "Other"}, {"kind": None}]),
    ),
    row(
        "metadata",
        *(
            post(MACHINES, machine() | {"metadata": metadata}, dryRun="All")
            for metadata in [
                None,
                "text",
                {"name": "A"},
                {"name": "m", "labels": {"a": 1}},
                {"name": "m", "other": 1, "labels": {}, "generation": 7, "creationTimestamp": None},
                {"name": "m", "finalizers": ["bare"]},
                {"generateName": "m-"},
            ]
        ),
    ),
    row(
        "unknown fields",
        *(
            post(MACHINES, machine(mode.lower(), other=1), fieldValidation=mode)
            for mode in ["Ignore", "Warn", "Strict"]
        ),
        patch(f"{MACHINES}/warn", {"other": 1}, fieldValidation="Strict"),
        apply(M, machine(other=1)),
    ),
    row(
        "updates and the generation",
        create(MACHINES, machine(color="red")),
        watch(MACHINES, 5, resourceVersion="<0.version>"),
        put(M, machine()),
        put(f"{MACHINES}/absent", custom("Machine", "absent", resourceVersion="<0.version>")),
        put(M, Edited(0)),
        put(M, Edited(0, meta(labels={"a": "b"}))),
        put(M, Edited(0, {"spec": {"color": "blue"}})),
        patch(M, {"extra": "counts"}),
        patch(M, [{"op": "remove", "path": "/spec"}], "json"),
        patch(M, {"spec": {}}, "strategic"),
        patch(M, {"spec": {"replicas": 10}}),
        patch(M, meta(finalizers=[HOLD])),
        delete(M),
        patch(M, meta(finalizers=None)),
    ),
    row(
        "status",
        create(MACHINES, machine() | {"status": {"phase": "Up"}}),
        patch(M, {"status": {"phase": "Up"}}),
        patch(f"{M}/status", {"status": {"phase": "Up"}, "extra": "a"} | meta(labels={"a": "b"})),
        patch(f"{M}/status", {"status": {"phase": "Down", "replicas": -1}}),
        put(f"{M}/status", Edited(2, {"status": {"replicas": 2}, "spec": {"replicas": 99}})),
        apply(f"{M}/status", machine(color="red") | {"status": {"selector": "a=b"}}),
        patch(f"{M}/status", {"status": None}),
        get(f"{M}/status"),
        delete(f"{M}/status"),
        get(f"{M}/other"),
    ),
    row(
        "scale",
        create(MACHINES, machine()),
        get(f"{M}/scale"),
        put(f"{M}/scale", scale(2)),
        patch(f"{M}/status", {"status": {"replicas": 1, "selector": "a=b"}}),
        get(f"{M}/scale"),
        get(f"{M}/scale", headers=TABLE, view=lambda body: cells(body)[0][:-1]),
        *(patch(f"{M}/scale", {"spec": {"replicas": count}}) for count in [0, 10, -1]),
        patch(M, {"spec": {"replicas": -1}}),
        get(M),
    ),
    row(
        "lists",
        create(MACHINES, machine("a", color="red", replicas=1, on=True)),
        create(MACHINES, machine("b")),
        *(
            get(MACHINES, fieldSelector=selector)
            for selector in [
                "spec.color=red",
                "spec.color=",
                "spec.replicas!=1,spec.on!=true",
                "x=y",
            ]
        ),
        get(MACHINES, limit=1),
        get(MACHINES, headers=TABLE, view=columns),
        delete(f"{MACHINES}/a"),
        delete(MACHINES),
    ),
    row(
        "scopes",
        create(ZONES, custom("Zone", "<id>", namespace="<ns>") | {"status": {"a": 1}}),
        patch(f"{ZONES}/<id>", {"status": {"a": 2}}),
        post(ZONES, custom("Zone", "a" * 21)),
        get(f"{ZONES}/<id>/status"),
        get(f"/apis/{GROUP}/v1/namespaces/<ns>/zones"),
        get(f"/apis/{GROUP}/v1/machines/m"),
        post(f"/apis/{GROUP}/v1/machines", machine()),
        post(f"/apis/{GROUP}/v1/namespaces/absent/machines", machine()),
        get(f"/apis/{GROUP}/v1/absent"),
    ),
    row(
        "printer columns",
        *(
            create(ROWS, custom("Row", f"r{n}", {"value": value}))
            for n, value in enumerate(["a", "", 1, 1.5, True, None, ["a"], {"a": 1}, LONG_AGO])
        ),
        create(
            ROWS,
            custom(
                "Row",
                "s",
                {"list": LISTED, "only": {"key": "value"}},
                labels={"example.com/tier": "gold", "app": "web"},
            ),
        ),
        get(ROWS, headers=TABLE, view=cells),
        get(f"{ROWS}/s", headers=TABLE, view=columns),
    ),
)


def applying(name, *specs):
    """Two managers take turns, and then the first gives up all that it has."""
    steps = (
        apply(f"{SHAPES}/a", custom("Shape", "a", {name: spec}), ["first", "second"][turn % 2])
        for turn, spec in enumerate(specs)
    )
    return row(name, *steps, apply(f"{SHAPES}/a", custom("Shape", "a", {})))


test_custom_apply = table(
    applying("ports", [{"name": "a", "number": 1}], [{"name": "b"}], [{"name": "b", "number": 2}]),
    applying("set", ["a", "b"], ["b", "c"], ["d", "d"]),
    applying("list", ["a"], ["b"], ["c"]),
    applying("map", {"a": "1"}, {"b": "2"}, {"b": "3"}, {"a": 1}),
    applying("atomic", {"a": "1"}, {"b": "2"}),
    applying("open", {"a": {"b": 1}, "l": [1]}, {"a": {"c": 2}}, {"a": {"c": 3}}),
    applying("template", POD | meta(finalizers=["a/a"]), POD | meta(finalizers=["a/b"])),
    applying("either", 1, "1", "2"),
)
