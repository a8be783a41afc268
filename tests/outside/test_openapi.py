"""The OpenAPI documents say what the reference's say, and kubectl can work with them."""

import json

import pytest

from harness import unique_name, wait_until

GNOSTIC = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

STRING = {"type": "string"}
KEEPS_UNKNOWN = {"x-kubernetes-preserve-unknown-fields": True}
EMBEDDED = {"type": "object", "x-kubernetes-embedded-resource": True}
WIDGET_SPEC = {
    "type": "object",
    "required": ["size", "maybe"],
    "properties": {
        "size": {"type": "integer", "maximum": 10.5, "default": 1, "description": "How large."},
        "colour": STRING | {"enum": ["red", "blue"], "example": "red", "maxLength": 9},
        "maybe": {"type": "object", "nullable": True, "properties": {"a": STRING}},
        "port": {"x-kubernetes-int-or-string": True},
        "free": {"type": "object", "properties": {"a": STRING}} | KEEPS_UNKNOWN,
        "freeList": {"type": "array", "items": STRING} | KEEPS_UNKNOWN,
        "inner": EMBEDDED | {"properties": {"spec": {"type": "object"}}},
        "freeInner": EMBEDDED | KEEPS_UNKNOWN,
        "tags": {"type": "object", "additionalProperties": STRING | {"nullable": True}},
        "either": {"type": "object", "properties": {"a": STRING}, "oneOf": [{"required": ["a"]}]},
    },
}


@pytest.fixture
def kubectl(cluster, namespace):
    return lambda *arguments, **options: cluster.kubectl("-n", namespace, *arguments, **options)


def facts(node):
    """A schema without its prose, and without what may be spelt in more than one way."""
    if isinstance(node, list):
        return [facts(item) for item in node]
    if not isinstance(node, dict):
        return node
    kept = {key: facts(value) for key, value in node.items() if key != "x-kubernetes-unions"}
    if isinstance(kept.get("description"), str):
        del kept["description"]
    if isinstance(kept.get("required"), list):
        kept["required"].sort()
    if kept.get("x-kubernetes-list-type") == "atomic":
        del kept["x-kubernetes-list-type"]
    return kept["allOf"][0] if list(kept) == ["allOf"] else kept


def definitions(document):
    return document.get("definitions") or document["components"]["schemas"]


def assert_same_document(ours, theirs, about=""):
    """`about` chooses the definitions and paths that must agree."""
    for name, definition in definitions(ours).items():
        # The reference lists every group that it has ever had as a home of DeleteOptions.
        if about in name and not name.endswith(".DeleteOptions"):
            assert facts(definition) == facts(definitions(theirs)[name]), name
    for path, item in ours["paths"].items():
        for method in item.keys() - {"parameters"} if about in path else ():
            for key in ("operationId", "x-kubernetes-action", "x-kubernetes-group-version-kind"):
                assert item[method][key] == theirs["paths"][path][method][key], (path, method)


def test_built_in_kinds_are_described_as_in_the_reference(server, reference):
    assert_same_document(server.api.get("/openapi/v2"), reference.api.get("/openapi/v2"))
    index = server.api.get("/openapi/v3")["paths"]
    assert {"api/v1", "apis/apps/v1", "apis/autoscaling/v2"} <= index.keys()
    for name, entry in index.items():
        ours = server.api.get(entry["serverRelativeURL"])
        assert_same_document(ours, reference.api.get(f"/openapi/v3/{name}"))


def define_widgets(cluster, group):
    schema = {"type": "object", "properties": {"spec": WIDGET_SPEC}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    version["subresources"] = {"status": {}}
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    cluster.api.create(CRDS, {"metadata": {"name": f"widgets.{group}"}, "spec": spec})
    wait_until(lambda: is_published(cluster, group), "the CRD to be published")


def is_published(cluster, group):
    in_v3 = f"apis/{group}/v1" in cluster.api.get("/openapi/v3")["paths"]
    return in_v3 and f"/apis/{group}/v1/widgets" in cluster.api.get("/openapi/v2")["paths"]


def test_a_custom_kind_is_published_as_in_the_reference(server, reference):
    label = unique_name()
    group = f"{label}.example.com"
    assert not is_published(server, group)
    for cluster in (server, reference):
        define_widgets(cluster, group)
    for path in ("/openapi/v2", f"/openapi/v3/apis/{group}/v1"):
        assert_same_document(server.api.get(path), reference.api.get(path), about=label)
    assert "How large." in server.kubectl("explain", "widgets.spec.size").stdout

    for cluster in (server, reference):
        cluster.api.delete(f"{CRDS}/widgets.{group}")
    wait_until(lambda: not is_published(server, group), "the CRD to be withdrawn")


@pytest.mark.parametrize("path", ["/openapi/v2", "/openapi/v3/apis/apps/v1"])
def test_a_document_that_the_client_holds_is_not_sent_again(shared_server, path):
    tag = shared_server.api.request("GET", path).headers["ETag"]
    again = shared_server.api.request("GET", path, headers={"If-None-Match": tag})
    assert (again.status, again.body) == (304, b"")
    assert shared_server.api.request("GET", path, headers={"If-None-Match": '"0"'}).status == 200


def test_what_is_not_on_offer_is_refused(cluster):
    assert cluster.api.request("GET", "/openapi/v2", headers={"Accept": GNOSTIC}).status == 200
    assert cluster.api.request("GET", "/openapi/v2", headers={"Accept": "text/csv"}).status == 406
    assert cluster.api.request("GET", "/openapi/v3/apis/absent.example.com/v1").status == 404


def deployment(*containers, **extra):
    labels = {"app": "web"}
    pod = {"containers": [{"name": name, "image": "images.example.com/a"} for name in containers]}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    return head | {"spec": spec | extra}


def apply(kubectl, manifest, **options):
    return kubectl("apply", "-f", "-", input=json.dumps(manifest), **options)


def test_apply_merges_lists_by_key(kubectl):
    apply(kubectl, deployment("first", "second"))
    patch = {"spec": {"template": deployment("added")["spec"]["template"]}}
    kubectl("patch", "deployment", "web", "-p", json.dumps(patch))
    assert apply(kubectl, deployment("first")).stderr == ""
    names = "jsonpath={.spec.template.spec.containers[*].name}"
    assert kubectl("get", "deployment", "web", "-o", names).stdout.split() == ["added", "first"]


def test_apply_has_the_server_refuse_unknown_fields(kubectl):
    refusal = apply(kubectl, deployment("first", replica=2), check=False)
    assert 'strict decoding error: unknown field "spec.replica"' in refusal.stderr


def test_kubectl_validates_a_list_by_itself(kubectl):
    def as_list(item):
        return {"apiVersion": "v1", "kind": "List", "items": [item]}

    refusal = apply(kubectl, as_list(deployment("first", replica=2)), check=False)
    assert 'ValidationError(Deployment.spec): unknown field "replica"' in refusal.stderr
    assert "created" in apply(kubectl, as_list(deployment("first"))).stdout


@pytest.mark.parametrize("output", ["plaintext", "plaintext-openapiv2"])
def test_explain(kubectl, output):
    text = kubectl("explain", "-o", output, "deployment.spec.template.spec.containers.ports").stdout
    assert "containerPort\t<integer> -required-" in text
