"""The OpenAPI documents say what the reference's say, and kubectl can work with them."""

import json

import pytest

GNOSTIC = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"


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
