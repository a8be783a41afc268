"""YAML, protobuf, gzip, tables, metadata alone, aggregated discovery, and field validation."""

import yaml

from .objects import CONFIGMAPS, DEPLOYMENTS, LEASES, A, B, configmap, data, deployment, named
from .play import row, table
from .steps import create, delete, get, patch, post, put, watch
from .test_discovery import GROUPS

YAML = "application/yaml"
PROTOBUF = "application/vnd.kubernetes.protobuf"
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


def accept(*media_types):
    return {"headers": {"Accept": ",".join(media_types)}}


def sent_as(media_type):
    return {"headers": {"Content-Type": media_type}}


def view_of(kind, version="v1", media_type="application/json"):
    return f"{media_type};as={kind};g=meta.k8s.io;v={version}"


def from_yaml(text):
    return yaml.load(text, yaml.BaseLoader)


def nothing(_):
    """For bytes that hold a uid. The status and the Content-Type are still compared."""


def without_prose(body):
    """A table, or the events of a watch of tables."""
    if isinstance(body, list):
        return [event | {"object": without_prose(event["object"])} for event in body]
    for column in body.get("columnDefinitions") or []:
        column["description"] = ""
    for each in body.get("rows") or []:
        each["cells"] = each["cells"][:-1]  # the age
    return body


def field(number, content):
    """A length-delimited protobuf field of less than 128 bytes."""
    content = content.encode() if isinstance(content, str) else content
    return bytes([number << 3 | 2, len(content)]) + content


def enveloped(kind, message, api_version="v1"):
    return b"k8s\0" + field(1, field(1, api_version) + field(2, kind)) + field(2, message)


CONFIGMAP_MESSAGE = field(1, field(1, "a")) + field(2, field(1, "k") + field(2, "é"))
NEVER_ACQUIRED = field(1, field(1, "a")) + field(2, field(3, ""))
TWO = (create(CONFIGMAPS, configmap("a")), create(CONFIGMAPS, configmap("b")))

test_yaml_bodies = table(
    *(
        row(name, post(CONFIGMAPS, text, **sent_as(YAML)))
        for name, text in {
            "plain": "metadata:\n  name: a\ndata:\n  k: v\n",
            "JSON": '{"metadata": {"name": "a"}}',
            "Windows": "\ufeffmetadata:\r\n  name: a\r\ndata:\r\n  k: |\r\n    one\r\n    two\r\n",
            "anchors": "metadata: {name: a, labels: &l {x: y1}}\ndata: {<<: *l, k: v}\n",
            "a bare yes": "metadata: {name: a}\ndata: {k: yes}\n",
            "a number as key": "metadata: {name: a}\ndata: {1: v}\n",
            "a repeated key": "metadata: {name: a}\ndata: {k: one, k: two}\n",
            "two documents": "metadata: {name: a}\n---\nmetadata: {name: b}\n",
            "malformed": "metadata: {name: a\n",
            "a tab": "metadata:\n\tname: a\n",
            "a list": "- a\n",
        }.items()
    ),
    row(
        "an update and a deletion",
        create(CONFIGMAPS, configmap("a")),
        put(A, "metadata: {name: a}\ndata: {k: new}", **sent_as(YAML)),
        delete(A, "dryRun: [All]", **sent_as(YAML)),
        get(A),
    ),
)

test_yaml_answers = table(
    row("an object", *TWO, get(A, view=from_yaml, **accept(YAML))),
    row(
        "the answer to a write",
        post(CONFIGMAPS, configmap("a"), view=from_yaml, **accept(YAML)),
        patch(A, {"metadata": {"labels": {"a": "b"}}}, view=from_yaml, **accept(YAML)),
    ),
    row("a list", *TWO, get(CONFIGMAPS, view=from_yaml, **accept(YAML))),
    row("an empty list", get(CONFIGMAPS, view=lambda t: from_yaml(t)["items"], **accept(YAML))),
    row("an error", get(A, **accept(YAML))),
    row("no watch", get(CONFIGMAPS, watch=True, **accept(YAML))),
    row("discovery", get("/apis/apps", view=from_yaml, **accept(YAML))),
)

test_protobuf = table(
    *(
        row(name, post(CONFIGMAPS, body, **sent_as(PROTOBUF)))
        for name, body in {
            "an object": enveloped("ConfigMap", CONFIGMAP_MESSAGE),
            "an unknown field": enveloped("ConfigMap", CONFIGMAP_MESSAGE + field(15, "x")),
            "another kind": enveloped("Secret", CONFIGMAP_MESSAGE),
            "no envelope": CONFIGMAP_MESSAGE,
            "cut short": enveloped("ConfigMap", CONFIGMAP_MESSAGE)[:-3],
            "empty": b"",
        }.items()
    ),
    row(
        "a pointer to the zero time",
        post(
            LEASES,
            enveloped("Lease", NEVER_ACQUIRED, "coordination.k8s.io/v1"),
            **sent_as(PROTOBUF),
        ),
        get(f"{LEASES}/a"),
        patch(f"{LEASES}/a", {"spec": {"holderIdentity": "b"}}),
    ),
    row(
        "a zero time of deletion",
        create(CONFIGMAPS, configmap("a")),
        put(A, enveloped("ConfigMap", field(1, field(1, "a") + field(9, ""))), **sent_as(PROTOBUF)),
        get(A),
    ),
    row(
        "DeleteOptions",
        create(CONFIGMAPS, configmap("a")),
        delete(A, enveloped("DeleteOptions", field(5, "All")), **sent_as(PROTOBUF)),
        get(A),
    ),
    row(
        "answers",
        *TWO,
        get(A, view=nothing, **accept(PROTOBUF, "application/json")),
        get(CONFIGMAPS, view=nothing, **accept(PROTOBUF)),
        get(f"{A}-absent", **accept(PROTOBUF)),
        watch(CONFIGMAPS, events=0, **accept(PROTOBUF)),
    ),
)

LARGE = {"k": "x" * 200_000}
ZIPPED = {"headers": {"Accept-Encoding": "gzip"}}

test_gzip = table(
    row("small", *TWO, get(A, **ZIPPED), get(CONFIGMAPS, **ZIPPED)),
    row(
        "large",
        create(CONFIGMAPS, configmap("a", LARGE), **ZIPPED),
        get(A, **ZIPPED),
        get(CONFIGMAPS, **ZIPPED),
        get(CONFIGMAPS, headers={"Accept-Encoding": "br, gzip"}),
        get(CONFIGMAPS),
    ),
)

TABLE = accept(view_of("Table")) | {"view": without_prose}

test_tables = table(
    row("an object and a list", *TWO, get(A, **TABLE), get(CONFIGMAPS, **TABLE)),
    row("an empty list", get(CONFIGMAPS, **TABLE)),
    row(
        "pages",
        *TWO,
        get(CONFIGMAPS, limit=1, **TABLE),
        get(CONFIGMAPS, limit=1, **TABLE, **{"continue": "<2.continue>"}),
    ),
    *(
        row(f"includeObject {what}", *TWO, get(CONFIGMAPS, includeObject=what, **TABLE))
        for what in ["None", "Metadata", "Object", "Other"]
    ),
    row("beta", *TWO, get(A, view=without_prose, **accept(view_of("Table", "v1beta1")))),
    row("a write", post(CONFIGMAPS, configmap("a"), **TABLE)),
    row("an error", get(A, **TABLE)),
    row("not in protobuf", *TWO, get(A, **accept(view_of("Table", media_type=PROTOBUF)))),
    row("an unknown version", *TWO, get(A, **accept(view_of("Table", "v9"), "application/json"))),
    row(
        "a watch",
        create(CONFIGMAPS, configmap("a")),
        watch(CONFIGMAPS, events=3, **TABLE),
        patch(A, data("new")),
        delete(A),
    ),
)

ONE, MANY = view_of("PartialObjectMetadata"), view_of("PartialObjectMetadataList")

test_metadata_alone = table(
    row("an object and a list", *TWO, get(A, **accept(ONE)), get(CONFIGMAPS, **accept(MANY))),
    row("the wrong one", *TWO, get(A, **accept(MANY)), get(CONFIGMAPS, **accept(ONE))),
    row("a patch", *TWO, patch(B, data("new"), **accept(ONE))),
    row(
        "a streaming list",
        create(CONFIGMAPS, configmap("a")),
        watch(
            CONFIGMAPS,
            events=3,
            sendInitialEvents=True,
            resourceVersionMatch="NotOlderThan",
            allowWatchBookmarks=True,
            **accept(ONE),
        ),
        delete(A),
    ),
)


def built_in(body):
    groups = [g for g in body["items"] if g["metadata"].get("name", "") in ["", *GROUPS]]
    return body | {"items": groups}


test_aggregated_discovery = table(
    row("/api", get("/api", view=built_in, **accept(AGGREGATED, "application/json"))),
    row("/apis", get("/apis", view=built_in, **accept(AGGREGATED, "application/json"))),
    row("only the roots have it", get("/apis/apps", **accept(AGGREGATED, "application/json"))),
)

MISTAKES = {
    "unknown": '{"metadata": {"name": "a", "colour": "red"}, "spec": {"size": 1}}',
    "repeated": '{"metadata": {"name": "a"}, "spec": {}, "spec": {"holderIdentity": "x"}}',
    "the wrong case": '{"metadata": {"name": "a"}, "Spec": {"holderIdentity": "x"}}',
}

test_field_validation = table(
    *(
        row(
            f"{name} under {mode}",
            post(LEASES, text, fieldValidation=mode),
            post(LEASES, named("a")),
            patch(f"{LEASES}/a", text, fieldValidation=mode),
        )
        for name, text in MISTAKES.items()
        for mode in [None, "Ignore", "Warn", "Strict"]
    ),
    row(
        "deep in a list",
        post(DEPLOYMENTS, deployment("a") | {"status": {"conditions": [{"x": 1}]}}),
    ),
)
