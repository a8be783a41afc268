"""The garbage collector."""

import contextlib

import pytest

from harness import program, unique_name, wait_until
from harness.fault_proxy import HttpProxy

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
HOLD = "example.com/hold"


def reference_to(owner, **changes):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    return kind | names | {"blockOwnerDeletion": True} | changes


class Objects:
    """Objects by name. They are ConfigMaps in a new namespace unless `at` names a collection."""

    def __init__(self, cluster):
        self.api = cluster.api
        self.namespace = cluster.new_namespace()
        self.paths = {}

    def create(self, name, *owners, at=None, finalizers=()):
        at = at or f"/api/v1/namespaces/{self.namespace}/configmaps"
        references = [owner if "uid" in owner else reference_to(owner) for owner in owners]
        body = {"metadata": {"name": name, "ownerReferences": references, "finalizers": finalizers}}
        if ".example.com/" in at:
            body |= {"apiVersion": "/".join(at.split("/")[2:4]), "kind": "Widget"}
        self.paths[name] = f"{at}/{name}"
        return self.api.create(at, body)

    def metadata(self, name):
        return self.api.get(self.paths[name])["metadata"]

    def owners(self, name):
        return [owner["name"] for owner in self.metadata(name).get("ownerReferences", [])]

    def patch(self, name, **metadata):
        self.api.patch(self.paths[name], {"metadata": metadata})

    def delete(self, name, policy="Background"):
        self.api.delete(self.paths[name], {"propagationPolicy": policy})

    def exists(self, name):
        return self.api.request("GET", self.paths[name]).status == 200

    def wait_until_gone(self, *names):
        wait_until(lambda: not any(map(self.exists, names)), f"{names} to go")

    def settle(self):
        """Waits until the collector has dealt with something that is newer than all before."""
        owner, dependent = unique_name(), unique_name()
        self.create(dependent, self.create(owner))
        self.delete(owner, "Foreground")
        self.wait_until_gone(owner, dependent)


class Widgets:
    """A CRD of a new group."""

    def __init__(self, objects, group=None, scope="Namespaced"):
        self.api = objects.api
        self.group = group or f"{unique_name()}.example.com"
        self.scope = scope
        self.within = f"/namespaces/{objects.namespace}" if scope == "Namespaced" else ""
        self.definition = f"{CRDS}/widgets.{self.group}"

    def path(self, version="v1"):
        return f"/apis/{self.group}/{version}{self.within}/widgets"

    def versions(self, served):
        schema = {"openAPIV3Schema": {"type": "object"}}
        return [
            {"name": name, "served": name == served, "storage": name == "v1", "schema": schema}
            for name in ("v1", "v2")
        ]

    def wait_until_served(self, version):
        wait_until(lambda: self.api.request("GET", self.path(version)).status == 200)

    def define(self):
        names = {"plural": "widgets", "kind": "Widget"}
        spec = {"group": self.group, "scope": self.scope, "names": names}
        spec["versions"] = self.versions("v1")
        self.api.create(CRDS, {"metadata": {"name": f"widgets.{self.group}"}, "spec": spec})
        self.wait_until_served("v1")
        return self

    def serve_only(self, version):
        self.api.patch(self.definition, {"spec": {"versions": self.versions(version)}})

    def remove(self):
        self.api.delete(self.definition)
        wait_until(lambda: self.api.request("GET", self.definition).status == 404)


@pytest.fixture
def objects(living):
    return Objects(living)


def test_background_deletion_cascades_across_kinds_and_scopes(objects):
    role = unique_name()
    secrets = f"/api/v1/namespaces/{objects.namespace}/secrets"
    objects.create("leaf", objects.create("middle", objects.create(role, at=ROLES), at=secrets))
    objects.create("bystander")
    objects.delete(role)
    objects.wait_until_gone("middle", "leaf")
    assert objects.exists("bystander")


def test_a_dependent_stays_for_its_last_owner(objects):
    objects.create("shared", *(objects.create(name) for name in "abc"))
    objects.delete("a")
    wait_until(lambda: objects.owners("shared") == ["b", "c"])
    objects.delete("b", "Foreground")
    objects.wait_until_gone("b")
    assert objects.owners("shared") == ["c"]
    objects.delete("c")
    objects.wait_until_gone("shared")


def test_owners_are_told_by_uid_and_name(objects):
    owner = objects.create("owner")
    objects.create("of-a-namesake", reference_to(owner, uid="earlier"))
    objects.create("misnamed", reference_to(owner, name="nobody"))
    objects.wait_until_gone("of-a-namesake", "misnamed")
    objects.create("true", owner)
    objects.settle()
    assert objects.exists("true")


def test_an_owner_that_cannot_be_looked_up_is_not_absent(objects):
    gone = objects.create("gone")
    objects.delete("gone")
    role = unique_name()
    objects.create("unknown", reference_to(gone, apiVersion="nowhere.example.com/v1"))
    objects.create("unnameable", reference_to(gone, name="a/b"))
    objects.create(role, gone, at=ROLES)
    selector = f"reason=OwnerRefInvalidNamespace,involvedObject.name={role}"
    wait_until(lambda: objects.api.get("/api/v1/events", fieldSelector=selector)["items"])
    objects.settle()
    assert all(map(objects.exists, ("unknown", "unnameable", role)))
    objects.delete(role)


def test_the_foreground_waits_for_blocking_dependents_only(objects):
    top = objects.create("top")
    objects.create("leaf", objects.create("middle", top), finalizers=[HOLD])
    objects.create("loose", reference_to(top, blockOwnerDeletion=False), finalizers=[HOLD])
    objects.settle()
    objects.delete("top", "Foreground")
    wait_until(lambda: all("deletionTimestamp" in objects.metadata(n) for n in ("leaf", "loose")))
    objects.settle()
    assert objects.exists("top") and objects.exists("middle")
    objects.patch("leaf", finalizers=None)
    objects.wait_until_gone("top", "middle", "leaf")
    objects.patch("loose", finalizers=None)


@pytest.mark.parametrize(("length", "deleted"), [(1, "a"), (3, "a"), (3, "abc")])
def test_a_cycle_goes_in_the_foreground(objects, length, deleted):
    names = "abc"[:length]
    last = objects.create("a")
    for name in names[1:]:
        last = objects.create(name, last)
    objects.patch("a", ownerReferences=[reference_to(last)])
    for name in deleted:
        objects.api.request("DELETE", objects.paths[name], {"propagationPolicy": "Foreground"})
    objects.wait_until_gone(*names)


def test_orphans_stay_and_keep_their_other_owners(objects):
    owner, other = objects.create("owner"), objects.create("other")
    objects.create("only", owner)
    objects.create("shared", owner, other)
    objects.delete("owner", "Orphan")
    objects.wait_until_gone("owner")
    assert (objects.owners("only"), objects.owners("shared")) == ([], ["other"])


def test_a_dependent_with_an_orphan_finalizer_orphans_its_own(objects):
    objects.create("leaf", objects.create("middle", objects.create("top"), finalizers=["orphan"]))
    objects.delete("top")
    objects.wait_until_gone("middle")
    assert objects.owners("leaf") == []


def test_custom_resources_own_and_are_owned(objects):
    widgets = Widgets(objects)
    early = {"apiVersion": f"{widgets.group}/v1", "kind": "Widget", "name": "never", "uid": "1"}
    objects.create("early", early)
    objects.settle()
    assert objects.exists("early")
    widgets.define()
    objects.wait_until_gone("early")

    objects.create("leaf", objects.create("widget", objects.create("top"), at=widgets.path()))
    objects.create("last", objects.create("doomed", at=widgets.path()))
    objects.delete("top")
    objects.wait_until_gone("widget", "leaf")
    widgets.remove()
    objects.wait_until_gone("last")


def test_a_crd_may_change_its_version_and_come_back_in_another_scope(start_server):
    server = start_server("--in-memory", "--controllers=garbage-collector")
    objects = Objects(server)
    widgets = Widgets(objects).define()
    objects.create("kept", objects.create("widget", at=widgets.path()))
    widgets.serve_only("none")
    objects.settle()
    widgets.serve_only("v2")
    objects.paths["widget"] = f"{widgets.path('v2')}/widget"
    objects.create("newer", objects.create("second", at=widgets.path("v2")))
    objects.delete("second")
    objects.wait_until_gone("newer")
    assert objects.exists("kept")

    widgets.remove()
    objects.wait_until_gone("kept")
    widgets = Widgets(objects, widgets.group, "Cluster").define()
    objects.create("dependent", objects.create("wide", at=widgets.path()), at=widgets.path())
    objects.create("leaf", objects.create("staying", at=widgets.path()))
    objects.delete("wide")
    objects.wait_until_gone("dependent")
    assert objects.exists("leaf")
    assert "widgets" not in server.log


@contextlib.contextmanager
def collector_behind(proxy, tmp_path):
    kubeconfig = proxy.write_kubeconfig(tmp_path / "proxied")
    flags = ["--controllers=garbage-collector", "--leader-elect=false", "--kubeconfig", kubeconfig]
    with proxy.cluster.spawn(program(), "controllers", *flags) as collector:
        yield collector
        assert collector.stop() == 0, collector


def test_a_cache_that_lags_loses_no_dependent(server, tmp_path):
    objects = Objects(server)
    secrets = f"/api/v1/namespaces/{objects.namespace}/secrets"
    with HttpProxy(server, 1, ["lag"]) as proxy, collector_behind(proxy, tmp_path):
        objects.settle()
        owner = objects.create("owner")
        for number in range(40):  # each of these delays the secrets' watch
            objects.create(f"filler-{number}", at=secrets)
        objects.create("orphan", owner, at=secrets)
        objects.create("young", objects.create("unseen", at=secrets))
        objects.delete("owner", "Orphan")
        objects.wait_until_gone("owner")
        assert objects.owners("orphan") == []

        objects.create("garbage", owner, at=secrets)
        objects.wait_until_gone("garbage")
        assert objects.exists("orphan") and objects.exists("young")
