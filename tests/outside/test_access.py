"""Access control as its users meet it: kubectl, tokens over their life, and aggregated roles."""

import base64
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import unique_name
from harness.cluster import TOKENS
from harness.peers import peer
from harness.wait import wait_until

RBAC = "/apis/rbac.authorization.k8s.io/v1"
CLUSTER_ROLES = f"{RBAC}/clusterroles"
WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
EXTRA = "authentication.kubernetes.io/"


def named(name, **metadata):
    return {"metadata": {"name": name, **metadata}}


def new_token(cluster, namespace, **spec):
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    cluster.api.request("POST", path, named("robot"))
    return cluster.api.create(f"{path}/robot/token", {"spec": spec})["status"]["token"]


def is_accepted(cluster, token):
    status = cluster.with_token(token).request("POST", WHO_AM_I, {}).status
    assert status in (201, 401)
    return status == 201


def decode(part):
    return json.loads(base64.urlsafe_b64decode(part + "=="))


def test_kubectl(cluster, namespace):
    def kubectl(line, **options):
        return cluster.kubectl("-n", namespace, *line.split(), **options)

    robot = f"system:serviceaccount:{namespace}:robot"
    kubectl("create serviceaccount robot")
    assert kubectl(f"auth can-i list pods --as {robot}", check=False).stdout == "no\n"
    assert "is forbidden" in kubectl(f"get pods --as {robot}", check=False).stderr

    kubectl("create role reader --verb list --resource pods")
    kubectl(f"create rolebinding reader --role reader --serviceaccount {namespace}:robot")
    cluster.settle_roles()
    assert kubectl(f"auth can-i list pods --as {robot}").stdout == "yes\n"
    listed = kubectl(f"auth can-i --list --as {robot}").stdout.splitlines()
    assert ["pods", "[]", "[]", "[list]"] in [line.split() for line in listed]
    assert "[a system:authenticated]" in kubectl("auth whoami --as x --as-group a").stdout

    token = kubectl("create token robot --duration 20m").stdout.strip()
    claims = decode(token.split(".")[1])
    assert (claims["sub"], claims["exp"] - claims["iat"]) == (robot, 1200)
    client = cluster.with_token(token)
    assert client.request("GET", f"/api/v1/namespaces/{namespace}/pods").status == 200
    assert client.request("GET", f"/api/v1/namespaces/{namespace}/secrets").status == 403


def test_a_review_tells_whose_token_it_is(cluster, namespace):
    node = cluster.api.create("/api/v1/nodes", named(namespace))["metadata"]
    containers = [{"name": "main", "image": "images.example.com/web:1"}]
    spec = {"containers": containers, "serviceAccountName": "robot", "nodeName": namespace}
    pod = cluster.api.create(f"/api/v1/namespaces/{namespace}/pods", named("web") | {"spec": spec})
    bound = {"kind": "Pod", "name": "web"}
    token = new_token(cluster, namespace, audiences=["a", "b"], boundObjectRef=bound)
    account = cluster.api.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/robot")

    def review(token, *audiences):
        spec = {"token": token, "audiences": audiences}
        return cluster.api.create(TOKEN_REVIEWS, {"spec": spec})["status"]

    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
    assert review(token, "b", "c") == {
        "authenticated": True,
        "audiences": ["b"],
        "user": {
            "username": f"system:serviceaccount:{namespace}:robot",
            "uid": account["metadata"]["uid"],
            "groups": [*groups, "system:authenticated"],
            "extra": {
                f"{EXTRA}credential-id": [f"JTI={decode(token.split('.')[1])['jti']}"],
                f"{EXTRA}node-name": [node["name"]],
                f"{EXTRA}node-uid": [node["uid"]],
                f"{EXTRA}pod-name": ["web"],
                f"{EXTRA}pod-uid": [pod["metadata"]["uid"]],
            },
        },
    }
    assert "authenticated" not in review(token, "c")
    assert "authenticated" not in review(token)
    assert not is_accepted(cluster, token)
    assert review(TOKENS["alice"])["user"]["uid"] == "alice-uid"
    assert "authenticated" not in review(TOKENS["alice"], "a")
    cluster.api.delete(f"/api/v1/nodes/{namespace}")


@pytest.mark.parametrize("kind", ["ServiceAccount", "Secret", "Node"])
def test_a_token_ends_with_its_object(shared_server, kind):
    namespace = shared_server.new_namespace()
    name = "robot" if kind == "ServiceAccount" else namespace
    scope = "" if kind == "Node" else f"/namespaces/{namespace}"
    path = f"/api/v1{scope}/{kind.lower()}s"
    shared_server.api.create(path, named(name))
    bound = None if kind == "ServiceAccount" else {"kind": kind, "name": name}
    token = new_token(shared_server, namespace, boundObjectRef=bound)
    assert is_accepted(shared_server, token)

    shared_server.api.delete(f"{path}/{name}")
    assert not is_accepted(shared_server, token)
    shared_server.api.request("POST", path, named(name)).ok()
    assert not is_accepted(shared_server, token)


def test_the_key_is_made_on_first_use_and_kept(server, start_server):
    key = server.data_dir / "pki" / "service-accounts.key"
    foreign = new_token(start_server("--in-memory"), "default")
    assert not is_accepted(server, foreign)
    assert not key.exists()

    token = new_token(server, "default")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    server.restart()
    assert is_accepted(server, token)
    assert not is_accepted(server, foreign)

    key.write_text("damaged")
    server.restart()
    assert not is_accepted(server, token)
    answer = server.api.request(
        "POST", "/api/v1/namespaces/default/serviceaccounts/robot/token", {}
    )
    assert answer.status == 500 and key.name in answer.text
    assert key.read_text() == "damaged"


def test_the_published_key_checks_a_token(shared_server, tmp_path):
    token = new_token(shared_server, shared_server.new_namespace())
    client = shared_server.with_token(token)
    configuration = client.get("/.well-known/openid-configuration")
    (key,) = client.get(configuration["jwks_uri"].removeprefix(shared_server.url))["keys"]
    header, claims, signature = token.split(".")
    assert decode(header) == {"alg": key["alg"], "kid": key["kid"]}
    assert decode(claims)["iss"] == configuration["issuer"]
    assert shared_server.as_user(None).request("GET", "/openid/v1/jwks").status == 403

    def der(tag, content):
        return bytes([tag, len(content)]) + content

    def integer(big_endian):
        value = int.from_bytes(big_endian, "big")
        return der(2, value.to_bytes(value.bit_length() // 8 + 1, "big"))

    x, y, pair = (base64.urlsafe_b64decode(text + "==") for text in (key["x"], key["y"], signature))
    p256 = bytes.fromhex("301306072a8648ce3d020106082a8648ce3d030107")
    (tmp_path / "key").write_bytes(der(0x30, p256 + der(3, b"\0\4" + x + y)))
    (tmp_path / "signature").write_bytes(der(0x30, integer(pair[:32]) + integer(pair[32:])))
    (tmp_path / "content").write_text(f"{header}.{claims}")
    command = "dgst -sha256 -keyform DER -verify key -signature signature content"
    shared_server.run(peer("openssl"), *command.split(), cwd=tmp_path)


def rule(resource):
    return {"verbs": ["get"], "apiGroups": ["example.com"], "resources": [resource]}


def selecting(*labels):
    selectors = [{"matchLabels": {label: "true"}} for label in labels]
    return {"aggregationRule": {"clusterRoleSelectors": selectors}}


def bind(server, user, role):
    body = {"roleRef": {"kind": "ClusterRole", "name": role}}
    subjects = {"subjects": [{"kind": "User", "name": user}]}
    server.api.create(f"{RBAC}/clusterrolebindings", named(user) | body | subjects)


def may_get(server, user, resource, group="example.com"):
    question = {"verb": "get", "group": group, "resource": resource}
    review = {"spec": {"user": user, "resourceAttributes": question}}
    answer = server.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    return answer["status"]["allowed"]


def test_aggregation_is_in_force_when_acknowledged(server):
    bind(server, "viewer", "view")
    bind(server, "owner", "admin")
    assert may_get(server, "viewer", "pods", "") and not may_get(server, "viewer", "secrets", "")
    assert may_get(server, "owner", "pods", "") and may_get(server, "owner", "secrets", "")

    def come_and_go(number):
        name = f"widgets{number}"
        labels = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
        server.api.create(CLUSTER_ROLES, named(name, labels=labels) | {"rules": [rule(name)]})
        assert may_get(server, "viewer", name) and may_get(server, "owner", name)
        if number % 2:
            server.api.delete(f"{CLUSTER_ROLES}/{name}")
        else:
            server.api.patch(f"{CLUSTER_ROLES}/{name}", {"metadata": {"labels": None}})
        assert not may_get(server, "viewer", name) and not may_get(server, "owner", name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(come_and_go, range(16)))


def test_a_cycle_of_aggregated_roles_settles(shared_server):
    api = shared_server.api
    a, b, leaf = (unique_name() for _ in range(3))
    api.create(CLUSTER_ROLES, named(leaf, labels={leaf: "true"}) | {"rules": [rule("widgets")]})
    api.create(CLUSTER_ROLES, named(a, labels={a: "true"}) | selecting(b, leaf))
    own = {"rules": [rule("gadgets")]}
    api.create(CLUSTER_ROLES, named(b, labels={b: "true"}) | selecting(a, b) | own)
    assert [api.get(f"{CLUSTER_ROLES}/{name}")["rules"] for name in (a, b)] == [
        [rule("widgets")]
    ] * 2
    api.delete(f"{CLUSTER_ROLES}/{leaf}")
    assert [api.get(f"{CLUSTER_ROLES}/{name}")["rules"] for name in (a, b)] == [None, None]


def test_the_real_aggregator_finds_nothing_to_change(server):
    labels = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    server.api.create(CLUSTER_ROLES, named("widgets", labels=labels) | {"rules": [rule("widgets")]})
    before = server.api.get(CLUSTER_ROLES)["items"]
    flags = "--controllers=clusterrole-aggregation --leader-elect=false --secure-port=0"
    manager = peer("kube-controller-manager")
    with server.spawn(manager, f"--kubeconfig={server.kubeconfig}", *flags.split()):
        # The order of the rules is the one thing that only the real aggregator puts right.
        both = [rule("a"), rule("b")]
        server.api.create(CLUSTER_ROLES, named("leaf", labels={"x": "true"}) | {"rules": both})
        server.api.create(CLUSTER_ROLES, named("z") | selecting("x") | {"rules": both[::-1]})
        wait_until(lambda: server.api.get(f"{CLUSTER_ROLES}/z")["rules"] == both, "the aggregator")
    after = server.api.get(CLUSTER_ROLES)["items"]
    assert [role for role in after if role["metadata"]["name"] not in ("leaf", "z")] == before


def test_a_restart_writes_no_role_but_a_missing_one(server):
    def versions():
        return {
            (plural, item["metadata"].get("namespace"), item["metadata"]["name"]): item["metadata"]
            for plural in ["roles", "clusterroles", "rolebindings", "clusterrolebindings"]
            for item in server.api.get(f"{RBAC}/{plural}")["items"]
        }

    before = versions()
    server.api.delete(f"{RBAC}/clusterrolebindings/system:discovery")
    assert server.as_user("alice").request("GET", "/apis").status == 403
    server.restart()
    assert server.as_user("alice").request("GET", "/apis").status == 200
    changed = [key for key, metadata in versions().items() if before[key] != metadata]
    assert changed == [("clusterrolebindings", None, "system:discovery")]


def test_a_restart_mends_default_roles_unless_they_opt_out(server):
    role, view = f"{CLUSTER_ROLES}/system:discovery", f"{CLUSTER_ROLES}/view"
    binding = f"{RBAC}/namespaces/kube-system/rolebindings/system::leader-locking-kube-scheduler"
    opted_out = f"{CLUSTER_ROLES}/system:basic-user"
    before = {path: server.api.get(path) for path in (role, view, binding)}
    server.api.patch(role, {"rules": [rule("widgets")]})
    server.api.patch(view, {"metadata": {"labels": None}, "aggregationRule": None, "rules": None})
    server.api.patch(binding, {"subjects": None})
    annotations = {"rbac.authorization.kubernetes.io/autoupdate": "false"}
    server.api.patch(opted_out, {"metadata": {"annotations": annotations}, "rules": None})

    server.restart()
    assert server.api.get(role)["rules"] == [rule("widgets"), *before[role]["rules"]]
    assert server.api.get(view)["rules"] == before[view]["rules"]
    assert server.api.get(view)["metadata"]["labels"] == before[view]["metadata"]["labels"]
    assert server.api.get(binding)["subjects"] == before[binding]["subjects"]
    assert server.api.get(opted_out)["rules"] is None


def test_no_role_opens_the_store(server):
    bind(server, "alice", "cluster-admin")
    alice = server.as_user("alice")
    assert alice.request("GET", "/metrics").status == 200
    assert alice.request("GET", "/listwatch/v1/store/backup").status == 403
