"""CustomResourceDefinitions: which are valid, and their life from creation to deletion."""

from .definitions import (
    BOOLEAN,
    CRD,
    CRDS,
    EMBEDDED,
    GROUP,
    INT_OR_STRING,
    INTEGER,
    KEEP,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    OPEN,
    SCALE,
    STRING,
    TABLE,
    apply,
    condition,
    crd,
    define,
    fields,
    keyed,
    list_of,
    listing,
    map_of,
    nothing,
    version,
)
from .objects import HOLD, meta
from .play import row, table
from .steps import Edited, create, delete, get, merged, patch, post, put, watch

APPROVAL = "api-approved.kubernetes.io"
INT_OR_STRING_BRANCHES = {"anyOf": [INTEGER, STRING]}
COLUMN = {"name": "Size", "type": "integer", "jsonPath": ".spec.size"}


def trying(name, *bodies):
    return row(name, *(post(CRDS, body, dryRun="All") for body in bodies))


def roots(name, *schemas, **members):
    return trying(name, *(crd(version(schema=schema, **members)) for schema in schemas))


def specs(name, *schemas):
    return roots(name, *(fields(spec=schema) for schema in schemas))


def versions(name, key, *values, **members):
    return trying(name, *(crd(version(**members, **{key: value})) for value in values))


def approved(text):
    return merged(crd(group="<id>.example.k8s.io"), meta(annotations={APPROVAL: text}))


def webhook(reviews=("v2",), **client):
    hook = {"clientConfig": client or None, "conversionReviewVersions": list(reviews)}
    return crd(conversion={"strategy": "Webhook", "webhook": hook})


test_valid_definitions = table(
    trying("defaults", crd(), crd(scope="Cluster", names={"singular": "w", "listKind": "Many"})),
    trying("a status is dropped", crd() | {"status": {"storedVersions": ["v0"]}}),
    trying("nothing", {"metadata": {"name": "a.b.c"}}, crd(names={"kind": None})),
    trying("its name", merged(crd(), meta(name="other.example.com"))),
    trying("the group", crd(group="nodot"), crd(group="Upper.example.com")),
    trying("the scope", crd(scope="Global"), crd(scope=None)),
    trying(
        "names",
        *(
            crd(names=names)
            for names in [
                {"plural": "1st"},
                {"singular": "Widget"},
                {"kind": "Wid_get"},
                {"listKind": "Widget"},
                {"shortNames": ["w", "W"], "categories": ["all", "a b"]},
            ]
        ),
    ),
    trying(
        "versions",
        crd(versions=[]),
        crd(version(), version(storage=False)),
        crd(version("v2")),
        crd(version(), version("v2", storage=True)),
        crd(version("V1", storage=True)),
        crd(version(), version("2")),
        crd(version(served=False)),
        crd(version() | {"schema": None}),
        crd(version(), version("v2") | {"schema": {}}),
        crd(preserveUnknownFields=True),
    ),
    trying(
        "where a fault is said to be",
        crd(version(schema=STRING), version("v2", STRING)),
        crd(version(), version("v2", STRING)),
        crd(version(subresources={"scale": {}}), version("v2")),
        crd(version(), version("v2", additionalPrinterColumns=[{}])),
        crd(version(), version("v2", selectableFields=[{"jsonPath": ".a"}])),
        crd(
            *(
                version(name, fields(a=type), selectableFields=[{"jsonPath": ".a"}])
                for name, type in [("v1", STRING), ("v2", INTEGER)]
            )
        ),
    ),
    versions("deprecation", "deprecationWarning", "old", "", "a\nb", "x" * 257, deprecated=True),
    versions("a warning without deprecation", "deprecationWarning", "old"),
    versions(
        "scale paths",
        "subresources",
        {"scale": SCALE},
        {"scale": {}},
        *({"scale": SCALE | {key: path}} for key in SCALE for path in ["spec.a", ".other.a"]),
    ),
    versions(
        "printer columns",
        "additionalPrinterColumns",
        [COLUMN, {}],
        *([COLUMN | c] for c in [{"type": "list"}, {"format": "name"}, {"jsonPath": "spec"}]),
    ),
    versions(
        "selectable fields",
        "selectableFields",
        *(
            [{"jsonPath": path} for path in paths]
            for paths in [
                [".a", ".b", ".m.key"],
                [".a", ".a"],
                ["", "a", ".absent", ".m", ".l[0]", ".a.deeper"],
                [".metadata.name"],
                [f".m.k{n}" for n in range(9)],
            ]
        ),
        schema=fields(
            a=STRING, b=BOOLEAN, m=map_of(INTEGER), l=list_of(STRING), metadata=fields(name=STRING)
        ),
    ),
    trying("approval", *map(approved, [None, "yes", "unapproved", "https://example.com/1"])),
    trying(
        "conversion",
        crd(conversion={"strategy": "Other"}),
        crd(conversion={"strategy": "Webhook"}),
        merged(webhook(url="https://example.com"), {"spec": {"conversion": {"strategy": "None"}}}),
        webhook(url="http://example.com"),
        webhook(["v1", "v1"], url="https://example.com/convert"),
        webhook(service={"name": "a", "port": 0, "path": "convert"}),
    ),
)

test_valid_schemas = table(
    roots("the root", {}, STRING, {KEEP: True}, map_of(STRING), OPEN | {"nullable": True}),
    roots(
        "the root with a status",
        OPEN | {"required": ["spec"], "description": "text"},
        OPEN | {"minProperties": 1},
        OPEN | {"anyOf": [{"required": ["a"]}]},
        STRING,
        subresources={"status": {}},
    ),
    roots(
        "a resource's own fields",
        fields(kind=INTEGER, apiVersion=INTEGER, metadata=STRING),
        fields(metadata=fields(name=STRING | {"maxLength": 5}, generateName=STRING)),
        fields(metadata=fields(labels=map_of(STRING))),
        fields(metadata={"type": "object", "description": "text"}),
        fields(metadata=fields(name=STRING | {"default": "a"})),
        fields(kind=STRING | {"default": "Widget"}),
    ),
    specs("types", {}, {"type": "list"}, {"type": "null"}, {"type": "array"}, list_of({})),
    specs("maps", map_of({}), map_of(True), *(fields(a=STRING) | map_of(v) for v in [True, False])),
    specs(
        "unsupported keywords",
        *(
            OPEN | extra
            for extra in [
                {"$ref": "#/a"},
                {"$schema": "a"},
                {"id": "a"},
                {"definitions": {"a": STRING}},
                {"patternProperties": {"a": STRING}},
                {"dependencies": {"a": ["b"]}},
                {"additionalItems": True},
                {"uniqueItems": True},
                {KEEP: False},
            ]
        ),
        list_of([STRING]),
    ),
    specs(
        "int-or-string",
        {INT_OR_STRING: True},
        {INT_OR_STRING: True} | INT_OR_STRING_BRANCHES,
        {INT_OR_STRING: True, "allOf": [INT_OR_STRING_BRANCHES, {"maxLength": 3}]},
        {INT_OR_STRING: True, "anyOf": [STRING, INTEGER]},
        {INT_OR_STRING: True, KEEP: True},
    ),
    specs(
        "embedded resources",
        *({EMBEDDED: True} | rest for rest in [OPEN, {}, STRING, {"type": "object"}]),
        {EMBEDDED: True} | map_of(STRING),
        {EMBEDDED: True} | fields(kind=INTEGER, metadata=OPEN | {EMBEDDED: True}),
    ),
    specs(
        "branches",
        OPEN | {"oneOf": [{"required": ["a"]}, {"properties": {"b": {"minimum": 1}}}]},
        OPEN | {"allOf": [STRING | {"default": "a", "description": "b", "nullable": True}]},
        OPEN | {"not": {KEEP: True, "properties": {"metadata": {}}, "additionalProperties": {}}},
    ),
    roots(
        "what branches name",
        fields(a=STRING) | {"anyOf": [{"properties": {"a": {"minLength": 1}, "b": {}}}]},
        fields(a=STRING) | {"not": {"properties": {"a": {"items": {}}}}},
    ),
    specs(
        "patterns",
        *(
            STRING | {"pattern": pattern}
            for pattern in [
                *["(", "a)(b", "[a", "a**", "a++", r"(a)\1", "(?=a)", "(?<!a)b", r"\Z", "a\\"],
                *[r"^[\w-.]+$", "(?i)a(?P<n>b)(?<m>c)", "[[:alpha:]-_]", r"\pL\p{Greek}", "[]a]"],
                *[r"\Qa(", r"\x{41}\101\/", "[:a:]", r"\++"],
            ]
        ),
    ),
    specs(
        "formats",
        *(STRING | {"format": name} for name in ["date-time", "other", "k8s-short-name"]),
        INTEGER | {"format": "other"},
    ),
    specs(
        "list and map types",
        *(STRING | extra for extra in [{LIST_TYPE: "set"}, {MAP_TYPE: "atomic"}]),
        OPEN | {MAP_TYPE: "other"},
        *(list_of(STRING) | {LIST_TYPE: name} for name in ["set", "map", "other"]),
        list_of(STRING) | {LIST_KEYS: ["a"]},
        *(
            list_of(items) | {LIST_TYPE: "set"}
            for items in [OPEN, STRING | {"nullable": True}, list_of(STRING) | {LIST_TYPE: "set"}]
        ),
    ),
    specs(
        "list keys",
        keyed(fields(a=STRING | {"default": "x"}), "a"),
        keyed(fields(a=STRING), "a"),
        keyed(fields(a=STRING) | {"required": ["a"]}, "a", "a"),
        keyed(fields(a=OPEN | {"nullable": True}) | {"required": ["a"]}, "a", "b"),
    ),
    specs(
        "defaults",
        STRING | {"default": 1},
        INTEGER | {"default": 1, "minimum": 2},
        fields(a=STRING) | {"default": {"b": 1}},
        fields(a=STRING) | {"default": {"a": 1}},
        fields(a=STRING | {"default": "x"}) | {"default": {}, "required": ["a"]},
        list_of(STRING | {"enum": ["a"], "default": "b"}),
        OPEN | {EMBEDDED: True, "default": {"kind": "Pod"}},
        *(
            {EMBEDDED: True} | fields(metadata=fields(name=STRING | {"default": name}))
            for name in ["a", "a/b"]
        ),
    ),
    specs("a rule without text", OPEN | {"x-kubernetes-validations": [{"rule": " "}]}),
)

WIDGETS = f"/apis/{GROUP}/v1/namespaces/<ns>/widgets"
WIDGETS_V2 = WIDGETS.replace("/v1/", "/v2/")
GADGETS_CRD = f"{CRDS}/gadgets.{GROUP}"
AGGREGATED = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}


def widget(name, api="v1", metadata=None, **spec):
    head = {"apiVersion": f"{GROUP}/{api}", "kind": "Widget"}
    return head | {"metadata": {"name": name} | (metadata or {}), "spec": spec}


def make(name, **options):
    return apply(f"{WIDGETS}/{name}", widget(name, **options), must_succeed=True)


def respecify(*versions, **options):
    return patch(CRD, {"spec": {"versions": list(versions)}}, **options)


def is_missing(body):
    return isinstance(body, str) or body.get("code") == 404


def is_there(body):
    return not is_missing(body)


def rows_and_columns(body):
    columns = [column | {"description": ""} for column in body["columnDefinitions"]]
    return [columns, [entry["cells"] for entry in body["rows"]]]


def finalizers_and_status(body):
    """Who owns a condition's time depends on whether a second has ended meanwhile."""
    return [body["metadata"].get("finalizers"), body["status"]]


def discovered_group(body):
    return [group for group in body["items"] if ".discovered." in group["metadata"]["name"]]


def spec_version(name="v1", **properties):
    return version(name, fields(spec=fields(**properties)))


test_definition_life = table(
    row(
        "established",
        *define(crd(names={"shortNames": ["w"], "categories": ["all"]})),
        get(f"{CRD}/status"),
        get(CRD, headers=TABLE, view=rows_and_columns),
        listing(WIDGETS),
        post(CRDS, crd()),
        put(CRD, crd()),
    ),
    row(
        "applied",
        apply(CRD, crd()),
        get(CRD, until=condition("Established")),
        apply(CRD, crd()),
        apply(CRD, crd(version(), version("v2")), "second"),
    ),
    row(
        "changed",
        *define(crd()),
        patch(CRD, meta(labels={"a": "b"})),
        *(
            patch(CRD, {"spec": spec})
            for spec in [
                {"scope": "Cluster"},
                {"group": "other.example.com"},
                {"names": {"kind": "Other", "plural": "others"}},
            ]
        ),
        respecify(version("v2", storage=True)),
        respecify(version(storage=False), version("v2", storage=True)),
        patch(f"{CRD}/status", {"status": {"storedVersions": ["v2"]}, "spec": {"scope": "x"}}),
        patch(f"{CRD}/status", {"status": {"acceptedNames": {"plural": "A"}}}),
        respecify(version("v2", storage=True)),
        get(WIDGETS, until=is_missing),
        patch(CRD, {"spec": {"names": {"shortNames": ["w"]}}}),
        get(CRD, until=lambda body: "shortNames" in body["status"]["acceptedNames"]),
    ),
    *(
        row(
            f"a clash of {names}",
            *define(crd(names={"shortNames": ["w"]})),
            create(CRDS, crd(kind="Gadget", names=names)),
            get(GADGETS_CRD, until=condition("Established", "False")),
            get(f"/apis/{GROUP}/v1/gadgets"),
            delete(CRD),
            get(GADGETS_CRD, until=condition("Established")),
        )
        for names in [{"singular": "w"}, {"shortNames": ["g", "widgets"]}, {"kind": "Widget"}]
    ),
    row(
        "discovery",
        *define(
            crd(
                version("v1beta1"),
                version(subresources={"status": {}, "scale": SCALE}),
                version("v2", served=False),
                group="<id>.discovered.example.com",
                names={"shortNames": ["w"], "categories": ["all"]},
            )
        ),
        get("/apis/<id>.discovered.example.com", until=is_there),
        *(get(f"/apis/<id>.discovered.example.com/{v}", until=is_there) for v in ["v1", "v1beta1"]),
        get("/apis/<id>.discovered.example.com/v2"),
        get("/apis/<id>.discovered.example.com/v2/widgets"),
        get("/apis", headers=AGGREGATED, view=discovered_group, until=discovered_group),
    ),
    row(
        "deleted",
        *define(crd()),
        make("a"),
        make("b", metadata={"finalizers": [HOLD]}),
        listing(WIDGETS),
        watch(WIDGETS, 2, resourceVersion="<-1.version>"),
        delete(CRD, dryRun="All"),
        delete(CRD, {"propagationPolicy": "Foreground"}),
        get(f"{WIDGETS}/b", until=lambda body: "deletionTimestamp" in body["metadata"]),
        get(CRD),
        apply(f"{WIDGETS}/c", widget("c")),
        patch(f"{WIDGETS}/b", meta(finalizers=None)),
        get(CRD, until=is_missing, view=nothing),
        get(WIDGETS, until=is_missing),
        get(f"/apis/{GROUP}", until=is_missing),
        *define(crd()),
        listing(WIDGETS),
    ),
    row(
        "deleted, with a finalizer of its own",
        *define(merged(crd(), meta(finalizers=["hold"]))),
        delete(CRD),
        get(CRD, until=condition("Terminating", "False"), view=finalizers_and_status),
        patch(CRD, meta(finalizers=None), view=finalizers_and_status),
        get(CRD),
    ),
)

test_schema_changes = table(
    row(
        "stored objects are defaulted and pruned as they are read",
        *define(crd(spec_version(a=STRING, b=STRING))),
        make("a", a="1", b="2"),
        respecify(spec_version(a=STRING, c=INTEGER | {"default": 3})),
        get(f"{WIDGETS}/a", until=lambda body: "c" in body["spec"]),
        listing(WIDGETS),
        put(f"{WIDGETS}/a", Edited(-2), view=lambda body: body["spec"]),
    ),
    row(
        "what has not changed need not pass a stricter schema",
        *define(crd(spec_version(a=STRING, b=STRING, plain=list_of(STRING), keyed=list_of(OPEN)))),
        make("a", a="long", plain=["long"], keyed=[{"k": "1", "v": "long"}]),
        respecify(
            spec_version(
                a=(short := STRING | {"maxLength": 2}),
                b=short | {"default": "b"},
                plain=list_of(short),
                keyed=keyed(fields(k=STRING, v=short) | {"required": ["k"]}, "k"),
            )
        ),
        get(f"{WIDGETS}/a", until=lambda body: "b" in body["spec"]),
        *(
            patch(f"{WIDGETS}/a", {"spec": spec}, dryRun="All", view=lambda body: body["spec"])
            for spec in [
                {"b": "ok"},
                {"a": "longer"},
                {"plain": ["long", "ok"]},
                {"keyed": [{"k": "0"}, {"k": "1", "v": "long"}]},
                {"keyed": [{"k": "2", "v": "long"}]},
            ]
        ),
    ),
    row(
        "a field becomes selectable",
        *define(crd(spec_version(nodeName=STRING))),
        make("a", nodeName="x"),
        make("b", nodeName="y"),
        get(WIDGETS, fieldSelector="spec.nodeName=x"),
        respecify(
            spec_version(nodeName=STRING) | {"selectableFields": [{"jsonPath": ".spec.nodeName"}]}
        ),
        listing(WIDGETS, fieldSelector="spec.nodeName=x"),
        watch(WIDGETS, 1, fieldSelector="spec.nodeName=z", resourceVersion="<-1.version>"),
        make("c", nodeName="z"),
    ),
    row(
        "several versions",
        *define(
            crd(
                spec_version(both=STRING, first=STRING | {"default": "1"}),
                spec_version("v2", both=STRING | {"default": "2"}, second=STRING),
                version("v1beta1", deprecated=True),
                version("v3", deprecated=True, deprecationWarning="too new"),
            )
        ),
        make("a"),
        listing(WIDGETS_V2),
        watch(WIDGETS_V2, 1, resourceVersion="<-1.version>"),
        apply(f"{WIDGETS_V2}/b", widget("b", "v2", second="lost")),
        *(listing(WIDGETS.replace("/v1/", f"/{name}/")) for name in ["v1", "v2", "v1beta1", "v3"]),
        patch(f"{WIDGETS_V2}/b", {}),
        patch(f"{WIDGETS_V2}/b", {"spec": {"both": "new"}}, view=lambda body: body["spec"]),
        put(f"{WIDGETS_V2}/a", Edited(2)),
    ),
)
