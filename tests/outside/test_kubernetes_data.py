"""An etcd that kube-apiserver has written, and kube-apiserver on an etcd that we have written."""

import base64
import json

import pytest

from differential import gadgets
from differential.kinds import KINDS
from harness import Etcd, Listwatch, Reference, program, run

SERVICES = "/api/v1/namespaces/shop/services"
SECRETS = "/api/v1/namespaces/default/secrets"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
MERGE = {"Content-Type": "application/merge-patch+json"}
# A LimitRange or a ResourceQuota would refuse the pod.
EVERY_KIND = [*sorted(KINDS, key=lambda kind: kind.kind != "Pod"), gadgets.GADGET]
# The servers' own controllers write the status of these.
SETTLING = {"APIService", "CustomResourceDefinition", "FlowSchema"}


def filled(value, kind):
    name = f"object-{EVERY_KIND.index(kind)}"
    return json.loads(json.dumps(value).replace("<ns>", "shop").replace("<id>", name))


def node_port_service(name, **spec):
    ports = [{"port": 80, "nodePort": spec.pop("port", 0)}]
    return {"metadata": {"name": name}, "spec": {"type": "NodePort", "ports": ports} | spec}


def varied_definitions():
    """v1beta1, in which they are stored, has one form for versions that differ and another for
    those that do not."""
    for group in ("alike", "unlike"):
        definition = gadgets.definition(f"{group}.example.com")
        for version in definition["spec"]["versions"]:
            name = version["name"] if group == "unlike" else "Mode"
            column = {"name": name, "type": "string", "jsonPath": ".spec.mode"}
            version["additionalPrinterColumns"] = [column]
            version["selectableFields"] = [{"jsonPath": ".spec.mode"}]
        yield definition
    converted = gadgets.definition("converted.example.com")
    converted["spec"]["versions"][1]["served"] = False
    service = {"namespace": "shop", "name": "absent"}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}
    converted["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    yield converted


def fill(cluster):
    cluster.api.create("/api/v1/namespaces", {"metadata": {"name": "shop"}})
    gadgets.install(cluster)
    for definition in varied_definitions():
        cluster.api.create(gadgets.DEFINITIONS, definition)
    for kind in EVERY_KIND:
        cluster.api.create(filled(kind.collection, kind), filled(kind.object(), kind))
    cluster.api.create(SERVICES, node_port_service("front"))


def edit(cluster, label):
    for kind in EVERY_KIND:
        for change in (kind.change, {"metadata": {"labels": {label: "yes"}}}):
            cluster.api.request("PATCH", filled(kind.item, kind), filled(change, kind), MERGE).ok()


def served(cluster):
    def without_status(found):
        del found["metadata"]["resourceVersion"], found["metadata"]["managedFields"]
        return found | {"status": None}

    paths = [filled(kind.item, kind) for kind in EVERY_KIND] + [f"{SERVICES}/front"]
    paths += [f"{gadgets.DEFINITIONS}/{each['metadata']['name']}" for each in varied_definitions()]
    objects = {path: cluster.api.get(path) for path in paths}
    return {
        path: without_status(found) if found["kind"] in SETTLING else found
        for path, found in objects.items()
    }


def assert_serves(cluster, objects):
    for path, found in served(cluster).items():
        assert found == objects[path], path


def object_keys(etcd):
    keys = {key for key in etcd.contents("/") if "object-" in key or "/shop/" in key}
    # kube-apiserver makes an APIService for each CRD.
    defined = next(kind for kind in EVERY_KIND if kind.kind == "CustomResourceDefinition")
    return {key for key in keys if not key.endswith(filled("/v1.<id>.example.com", defined))}


def assert_keeps_addresses(cluster):
    spec = cluster.api.get(f"{SERVICES}/front")["spec"]
    for taken in ({"clusterIP": spec["clusterIP"]}, {"port": spec["ports"][0]["nodePort"]}):
        answer = cluster.api.request("POST", SERVICES, node_port_service("second", **taken))
        assert answer.status == 422 and "already" in answer.text, answer.text


def event_seconds_left(etcd):
    key = min(etcd.contents("/registry/events/shop/object-"))
    (pair,) = etcd.call("kv/range", {"key": base64.b64encode(key.encode()).decode()})["kvs"]
    return int(etcd.call("lease/timetolive", {"ID": pair["lease"]})["TTL"])


@pytest.fixture(scope="module")
def real_data(tmp_path_factory):
    """An etcd that a kube-apiserver has filled and left, what that served, and its keys. Its
    Services' addresses are from another range than ours."""
    folder = tmp_path_factory.mktemp("real-data")
    with Etcd(folder / "etcd") as etcd:
        flag = "--service-cluster-ip-range=10.96.0.0/12"
        with Reference(folder / "reference", flag, etcd_url=etcd.url) as reference:
            fill(reference)
            objects = served(reference)
        yield etcd, objects, object_keys(etcd)


def test_a_real_clusters_etcd_is_browsed_moved_and_edited(real_data, start_server, tmp_path):
    etcd, objects, _ = real_data
    run(program(), "store", "backup", tmp_path / "backup", "--etcd", etcd.url)
    server = start_server("--etcd", etcd.url)
    assert_serves(server, objects)
    assert "newer Kubernetes" not in server.log and "error" not in server.log.lower()
    assert "front" in server.kubectl("get", "all,gadgets.apply.example.com", "-A").stdout
    server.kubectl("label", "-n", "default", "service/kubernetes", "seen=yes")
    server.kubectl("label", "-n", "shop", "service/front", "seen=yes")
    port = objects[f"{SERVICES}/front"]["spec"]["ports"][0]["nodePort"]
    assert server.api.request("POST", SERVICES, node_port_service("b", port=port)).status == 422
    edit(server, "edited")

    embedded = start_server()
    embedded.listwatch("store", "restore", tmp_path / "backup", "--force")
    embedded.restart()
    for path, found in served(embedded).items():
        if version := objects[path]["metadata"].get("resourceVersion"):
            found["metadata"]["resourceVersion"] = version
        assert found == objects[path]


def test_kube_apiserver_takes_our_etcd_over_and_we_take_it_back(real_data, etcd, tmp_path):
    with Listwatch(tmp_path / "ours", "--etcd", etcd.url) as server:
        fill(server)
        assert object_keys(etcd) == real_data[2]
        objects = served(server)
        server.stop()
        assert 3000 < event_seconds_left(etcd) <= 3660

        with Reference(tmp_path / "theirs", etcd_url=etcd.url) as reference:
            assert_serves(reference, objects)
            assert_keeps_addresses(reference)
            edit(reference, "theirs")
            reference.api.delete(f"{SERVICES}/front")
            reference.api.create(SERVICES, node_port_service("front"))
            objects = served(reference)

        server.start()
        assert_serves(server, objects)
        assert_keeps_addresses(server)
        edit(server, "ours")
        assert 3000 < event_seconds_left(etcd) <= 3660


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def stored(api_version, kind, message):
    return b"k8s\0" + field(1, field(1, api_version) + field(2, kind)) + field(2, message)


METADATA = field(1, field(1, b"a") + field(3, b"default"))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"k8s:enc:aescbc:v1:key1:\x01\x02", "encrypted"),
        (b"\xd9\xd9\xf7\xa0", "CBOR"),
        (stored(b"v2", b"Secret", METADATA), "a Secret of v2"),
        (stored(b"v1", b"Secret", METADATA)[:-1], "invalid protobuf"),
    ],
    ids=["encrypted", "CBOR", "another version", "cut short"],
)
def test_an_unreadable_value_is_refused_by_name(value, cause, shared_etcd, etcd_flags, tmp_path):
    shared_etcd.put(f"{etcd_flags[-1]}/secrets/default/a", value)
    for command in (["serve", *etcd_flags, "--", "true"], ["store", "backup", "b", *etcd_flags]):
        result = run(program(), *command, check=False, cwd=tmp_path)
        assert result.returncode == 1
        assert "/registry/secrets/default/a" in result.stderr and cause in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_encrypted_value_that_comes_later_is_not_absent(shared_etcd, etcd_flags, start_server):
    server = start_server(*etcd_flags)
    key = f"{etcd_flags[-1]}/secrets/default/a"
    revision = shared_etcd.put(key, b"k8s:enc:kms:v2:x")
    server.process.wait_for("cannot read /registry/secrets/default/a in etcd: it is encrypted")
    assert server.api.request("GET", f"{SECRETS}/a", resourceVersion=revision).status == 504
    refusal = server.api.request("POST", SECRETS, {"metadata": {"name": "a"}})
    assert refusal.status == 500 and "/secrets/default/a in etcd: it is encrypted" in refusal.text
    assert shared_etcd.contents(key) == {key: b"k8s:enc:kms:v2:x"}
    shared_etcd.delete(key)
    server.process.wait_for("rebuilt the watch cache")
    server.api.create(SECRETS, {"metadata": {"name": "a"}})


def test_an_unreadable_custom_object_is_not_absent(shared_etcd, etcd_flags, start_server):
    server = start_server(*etcd_flags)
    gadgets.install(server)
    server.stop()
    key = f"/{gadgets.GROUP}/gadgets/default/a"
    shared_etcd.put(etcd_flags[-1] + key, b"\xd9\xd9\xf7\xa0")
    result = run(program(), "serve", *etcd_flags, "--", "true", check=False)
    assert result.returncode == 1 and f"{key} in etcd: it is CBOR" in result.stderr


def test_newer_fields_and_a_live_kube_apiserver_are_warned_of(
    shared_etcd, etcd_flags, start_server
):
    def put(key, value):
        shared_etcd.put(f"{etcd_flags[-1]}/{key}", value)

    lease = stored(b"v1", b"Endpoints", METADATA)
    put("masterleases/192.0.2.1", lease)
    put("peerserverleases/apiserver-a", lease)
    put("clustertrustbundles/a", stored(b"certificates.k8s.io/v1beta1", b"ClusterTrustBundle", b""))
    put("configmaps/default/a", stored(b"v1", b"ConfigMap", METADATA + field(15, b"newer")))
    metadata = {"name": "a", "namespace": "default"}
    secret = {"kind": "Secret", "apiVersion": "v1", "metadata": metadata, "sealedBy": "x"}
    put("secrets/default/a", json.dumps(secret))

    server = start_server(*etcd_flags)
    assert server.api.get(f"{CONFIGMAPS}/a")["metadata"]["name"] == "a"
    for words in ("#15", "/registry/configmaps/default/a", "sealedBy", "until a moment ago"):
        assert words in server.log
    assert "is live" not in server.log
    put("masterleases/192.0.2.1", lease)
    server.process.wait_for("a kube-apiserver is live on this etcd")
