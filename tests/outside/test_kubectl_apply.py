"""kubectl's own patches: client-side apply, server-side apply, and the way between them."""

import json

import pytest


def deployment(*variables, replicas=1):
    labels = {"app": "web"}
    container = {
        "name": "main",
        "image": "images.example.com/web:1",
        "env": [{"name": name, "value": "1"} for name in variables],
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


class Web:
    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace, self.file = cluster, namespace, folder / "web.json"

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("-n", self.namespace, *arguments, **options)

    def apply(self, manifest, *flags, **options):
        self.file.write_text(json.dumps(manifest))
        return self.kubectl("apply", "-f", self.file, *flags, **options)

    def get(self):
        return self.cluster.api.get(f"/apis/apps/v1/namespaces/{self.namespace}/deployments/web")

    def variables(self):
        container = self.get()["spec"]["template"]["spec"]["containers"][0]
        return [variable["name"] for variable in container["env"]]

    def managers(self):
        return {entry["manager"] for entry in self.get()["metadata"]["managedFields"]}


@pytest.fixture
def web(cluster, namespace, tmp_path):
    return Web(cluster, namespace, tmp_path)


def test_client_side_apply_keeps_what_others_added(web):
    web.apply(deployment("A", "B", "C"))
    web.kubectl("set", "env", "deployment/web", "OTHER=1")
    web.apply(deployment("C", "D", "A"))
    assert web.variables() == ["C", "OTHER", "D", "A"]


def test_server_side_apply_takes_over_from_client_side_apply(web):
    web.apply(deployment("A", "B"))
    web.apply(deployment("A", replicas=2), "--server-side")
    assert web.variables() == ["A"]
    assert "kubectl-client-side-apply" not in web.managers()


def test_a_conflict_names_its_owner_and_yields_to_force(web):
    web.apply(deployment("A"), "--server-side")
    web.kubectl("scale", "deployment/web", "--replicas=3")
    refused = web.apply(deployment("A"), "--server-side", check=False)
    assert (
        'conflict with "kubectl" with subresource "scale" using apps/v1: .spec.replicas'
        in refused.stderr
    )
    web.apply(deployment("A"), "--server-side", "--force-conflicts")
    assert web.get()["spec"]["replicas"] == 1
