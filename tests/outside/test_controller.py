"""Controllers and the recorder, through drivers/controller_driver.c, with watches that lag."""

import pytest

from harness import program, wait_until
from harness.fault_proxy import HttpProxy


@pytest.fixture
def driver(cluster, namespace, tmp_path):
    with HttpProxy(cluster, 0, ["lag"]) as proxy:
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "kubeconfig")}
        with cluster.spawn(program("tests/unit/controller_driver"), namespace, env=env) as driver:
            yield driver


def actions(driver, name):
    return [line.split()[1] for line in driver.lines() if line.split()[0] == name]


def test_nothing_is_created_or_deleted_twice(cluster, namespace, driver):
    path = f"/api/v1/namespaces/{namespace}"

    def secrets():
        return cluster.api.get(f"{path}/secrets")["items"]

    def events():
        return cluster.api.get(f"{path}/events", fieldSelector="involvedObject.name=a")["items"]

    data = dict.fromkeys("vwxyz", "")
    owners = [
        cluster.api.create(f"{path}/configmaps", {"metadata": {"name": name}, "data": data})
        for name in "abc"
    ]
    wait_until(lambda: len(secrets()) >= 15)
    cluster.api.patch(f"{path}/configmaps/a", {"data": dict.fromkeys("xyz")})
    wait_until(lambda: len(secrets()) == 12)

    owned = [s for s in secrets() if s["metadata"]["ownerReferences"][0]["name"] == "b"]
    cluster.api.delete(f"{path}/secrets/{owned[0]['metadata']['name']}")
    wait_until(lambda: len(secrets()) == 12)
    wait_until(events)
    assert driver.stop() == 0

    assert actions(driver, "a") == ["create"] * 5 + ["delete"] * 3
    assert actions(driver, "b") == ["create"] * 6
    assert actions(driver, "c") == ["create"] * 5
    [event] = events()
    assert (event["type"], event["reason"], event["count"]) == ("Normal", "Created", 5)
    assert event["message"] == 'made a "Secret"'
    assert event["source"] == {"component": "driver", "host": "here"}
    assert event["involvedObject"]["uid"] == owners[0]["metadata"]["uid"]


def test_every_kind_of_write_is_seen_and_none_stalls(cluster, namespace, driver):
    path = f"/api/v1/namespaces/{namespace}/pods"
    spec = {"containers": [{"name": "app", "image": "images.example.com/app"}]}
    for name in "ab":
        cluster.api.create(path, {"metadata": {"name": name}, "spec": spec})
    # The answer to deleting a collection does not show that this one stays.
    metadata = {"name": "c", "annotations": {"collection": "metadata.name=c"}}
    cluster.api.create(path, {"metadata": metadata, "spec": spec})
    wait_until(lambda: not cluster.api.get(path)["items"] or driver.stderr)
    assert driver.stop() == 0
    for name in "abc":
        assert actions(driver, name) == ["hold", "bind", "status", "delete", "kill", "release"]
