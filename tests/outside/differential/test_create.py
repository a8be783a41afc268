"""Create: metadata, its validation, and bodies that are malformed."""

from .objects import (
    CLUSTER_ROLES,
    CONFIGMAPS,
    DEPLOYMENTS,
    HOLD,
    LONG_AGO,
    NAMESPACES,
    OTHER_UID,
    PODS,
    A,
    configmap,
    deployment,
    meta,
    named,
    pod,
)
from .play import row, table
from .steps import create, delete, get, patch, post

KIB = 1024
OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": OTHER_UID}


def creating(name, body, path=CONFIGMAPS, **options):
    return row(name, post(path, body, **options), get(path))


test_what_the_server_sets = table(
    creating("a uid", configmap("a", uid=OTHER_UID)),
    creating("a version", configmap("a", resourceVersion="5")),
    creating("version 0", configmap("a", resourceVersion="0")),
    creating("a version that is no number", configmap("a", resourceVersion="x")),
    creating("a creation time", configmap("a", creationTimestamp=LONG_AGO)),
    creating("a null creation time", configmap("a", creationTimestamp=None)),
    creating(
        "a deletion", configmap("a", deletionTimestamp=LONG_AGO, deletionGracePeriodSeconds=5)
    ),
    creating("a selfLink", configmap("a", selfLink="/x")),
    creating("a negative generation", configmap("a", generation=-1)),
    creating("a status", deployment("a") | {"status": {"replicas": 3}}, DEPLOYMENTS),
    row(
        "a name used again is a new object",
        create(CONFIGMAPS, configmap("a")),
        delete(A),
        create(CONFIGMAPS, configmap("a")),
    ),
)

test_generate_name = table(
    row(
        "twice",
        create(CONFIGMAPS, meta(generateName="a-")),
        create(CONFIGMAPS, meta(generateName="a-")),
        get(f"{CONFIGMAPS}/<0.name>"),
        delete(f"{CONFIGMAPS}/<1.name>"),
    ),
    creating("a name wins", configmap("a", generateName="b-")),
    row(
        "a name that is taken",
        create(CONFIGMAPS, configmap("a")),
        post(CONFIGMAPS, configmap("a", generateName="b-")),
    ),
    creating("an invalid prefix beside a name", configmap("a", generateName="B_")),
    *(creating(f"a prefix of {n}", meta(generateName="a" * n)) for n in (58, 59, 253)),
    creating("a prefix that ends in a dot", configmap("a", generateName="a.")),
    creating("neither", meta()),
    creating("no metadata", {}),
)

test_namespace = table(
    creating("the same", configmap("a", namespace="<ns>")),
    creating("another", configmap("a", namespace="default")),
    creating("empty", configmap("a", namespace="")),
    row("missing", post(f"{NAMESPACES}/<id>/configmaps", configmap("a"))),
    row("missing, with an invalid object", post(f"{NAMESPACES}/<id>/configmaps", configmap("A_"))),
    row("invalid", post(f"{NAMESPACES}/Not_Valid/configmaps", configmap("a"))),
    row("on a cluster-wide kind", post(CLUSTER_ROLES, named("<id>", namespace="<ns>"))),
    row(
        "terminating",
        delete(f"{NAMESPACES}/<ns>"),
        get(f"{NAMESPACES}/<ns>"),
        delete(f"{NAMESPACES}/<ns>"),
    ),
    *(
        row(f"{name} stays", delete(f"{NAMESPACES}/{name}", dryRun="All"))
        for name in ["default", "kube-system", "kube-public"]
    ),
)


def validating(name, **metadata):
    """The rules hold for a create and for a change."""
    return row(
        name,
        post(CONFIGMAPS, configmap("b", **metadata)),
        create(CONFIGMAPS, configmap("a")),
        patch(A, meta(**metadata)),
    )


KEYS = {
    **{
        key: key for key in ["", "a", "A_b.c-1", "-a", "a-", "a b", "é", "a/b", "a/b/c", "/a", "a/"]
    },
    **{key: key for key in ["Example.com/a", "a_b.com/a", "example.com/-", "kubernetes.io/a"]},
    **{f"a name of {n}": "a" * n for n in (63, 64)},
    **{f"a prefix of {n}": "a" * n + "/a" for n in (253, 254)},
}
VALUES = ["", "A_b.c-1", "-a", "a.", "a b", "a/b", "é", "a\n", "a" * 63, "a" * 64, "-" * 64]

test_labels = table(
    *(validating(f"key {name}", labels={key: "v"}) for name, key in KEYS.items()),
    *(validating(f"value {value:.10} of {len(value)}", labels={"k": value}) for value in VALUES),
    validating("several faults", labels={"-a": "-b", "c d": "e"}, annotations={"-": ""}),
    validating("a null value", labels={"k": None}),
    validating("a number", labels={"k": 1}),
    validating("none", labels={}, annotations={}, finalizers=[], ownerReferences=[]),
)

test_annotations = table(
    *(validating(f"key {name}", annotations={key: "v"}) for name, key in KEYS.items()),
    validating("any text", annotations={"k": 'a\n"b"\\ \0 <&> \u2028 é 😀'}),
    validating("at the limit", annotations={"k": "x" * (256 * KIB - 1)}),
    validating("over the limit", annotations={"k": "x" * (256 * KIB)}),
)

test_finalizer_names = table(
    *(
        validating(" ".join(names) or "empty", finalizers=names)
        for names in [
            [HOLD],
            [HOLD, HOLD],
            ["plain"],
            ["kubernetes"],
            ["orphan"],
            ["orphan", "foregroundDeletion"],
            ["a b"],
            ["a/b/c"],
            [""],
        ]
    ),
    row(
        "a plain name on a newer kind",
        post(CLUSTER_ROLES, named("<id>", finalizers=["plain"]), dryRun="All"),
    ),
)

test_owners = table(
    validating("one", ownerReferences=[OWNER | {"controller": True, "blockOwnerDeletion": False}]),
    *(validating(f"no {member}", ownerReferences=[OWNER | {member: ""}]) for member in OWNER),
    validating("an invalid apiVersion", ownerReferences=[OWNER | {"apiVersion": "a/b/c"}]),
    validating("an Event", ownerReferences=[OWNER | {"kind": "Event"}]),
    validating("the same twice", ownerReferences=[OWNER, OWNER]),
    validating(
        "two controllers",
        ownerReferences=[OWNER | {"controller": True, "uid": uid} for uid in "ab"],
    ),
)

test_malformed_bodies = table(
    *(
        creating(f"body {text}", text)
        for text in ["", " ", "{", "[]", "null", "1", '"a"', "{}{}", "not json"]
    ),
    creating("text after the object", '{"metadata": {"name": "a"}} x'),
    creating("a trailing comma", '{"metadata": {"name": "a"},}'),
    creating("a repeated member", '{"metadata": {"name": "a", "name": "b"}}'),
    creating("a member in the wrong case", {"Metadata": {"name": "a"}}),
    creating("a lone surrogate", r'{"metadata": {"name": "a", "annotations": {"k": "\ud800"}}}'),
    creating("invalid UTF-8", b'{"metadata": {"name": "a", "annotations": {"k": "\xff"}}}'),
    creating("a raw newline", '{"metadata": {"name": "a", "annotations": {"k": "\n"}}}'),
    creating("deep nesting", '{"metadata": {"name": "a"}, "x": ' + "[" * 20000 + "]" * 20000 + "}"),
    creating("more than 3 MiB", configmap("a", {"k": "x" * 3 * KIB * KIB})),
    creating("no kind", named("a")),
    creating("another kind", configmap("a") | {"kind": "Secret", "data": {}}),
    creating("an unknown kind", configmap("a") | {"kind": "Absent"}),
    creating("another version", configmap("a") | {"apiVersion": "v2"}),
    creating("another group", configmap("a") | {"apiVersion": "apps/v1"}),
    creating("a kind that is a number", configmap("a") | {"kind": 1}),
    *(
        creating(f"Content-Type {value}", configmap("a"), headers={"Content-Type": value})
        for value in [
            None,
            "text/plain",
            "application/json; charset=utf-8",
            "APPLICATION/JSON",
            "application/merge-patch+json",
            ";",
        ]
    ),
)


def replicas(value):
    body = deployment("a")
    return body | {"spec": body["spec"] | {"replicas": value}}


def requesting(cpu):
    container = {"name": "main", "image": "web", "resources": {"requests": {"cpu": cpu}}}
    return pod("a", {"containers": [container]})


test_types = table(
    creating("metadata as text", {"metadata": "a"}),
    creating("a name as a number", meta(name=1)),
    creating("a map as a list", configmap("a") | {"data": []}),
    creating("null members", configmap("a") | {"data": None, "immutable": None}),
    creating("a false that is kept", configmap("a") | {"immutable": False}),
    creating("a boolean as text", configmap("a") | {"immutable": "true"}),
    creating("bytes", configmap("a") | {"binaryData": {"b": "AAE="}}),
    creating("bytes that are not base64", configmap("a") | {"binaryData": {"b": "!"}}),
    creating("a time that is not one", configmap("a", creationTimestamp="yesterday")),
    *(
        creating(f"replicas {value!r}", replicas(value), DEPLOYMENTS)
        for value in [0, 2**31 - 1, 2**31, 1.5, 1.0, "1"]
    ),
    *(
        creating(f"quantity {value!r}", requesting(value), PODS)
        for value in ["0.5", "1000m", "0.0001", "1024Mi", "1e3", 2, 0.25, "1x", ""]
    ),
    creating("an unknown member", configmap("a") | {"absent": 1}),
    *(
        creating(f"an unknown member under {mode}", configmap("a", absent=1), fieldValidation=mode)
        for mode in ["Ignore", "Warn", "Strict", "Other"]
    ),
    creating("a field manager that is too long", configmap("a"), fieldManager="m" * 129),
)
