"""Informers against real servers, through drivers/informer_driver.c."""

import contextlib
import json
import os
import random
import signal
import threading
import urllib.parse

import pytest

from harness import Reference, program, wait_until
from harness.fault_proxy import HTTP_FAULTS, TCP_FAULTS, HttpProxy, RelayHandler, TcpProxy
from harness.seeds import SEEDS, seeds_times

DRIVER = "tests/unit/informer_driver"


def version(item):
    return int(item["metadata"]["resourceVersion"])


def identities(items):
    return [(item["metadata"]["name"], item["metadata"]["uid"], version(item)) for item in items]


class Scene:
    """ConfigMaps that change at random. The driver does not select the hidden ones."""

    def __init__(self, cluster, namespace, seed=0):
        self.api = cluster.api
        self.path = f"/api/v1/namespaces/{namespace}/configmaps"
        self.random = random.Random(seed)
        self.names = set()

    def write(self, count):
        for _ in range(count):
            name = self.random.choice("abcdefgh")
            labels = {"colour": self.random.choice(["red", "red", "blue", "hidden"])}
            body = {
                "metadata": {"name": name, "labels": labels},
                "data": {"n": os.urandom(4).hex()},
            }
            if name not in self.names:
                self.api.create(self.path, body)
                self.names.add(name)
            elif self.random.random() < 0.3:
                self.api.delete(f"{self.path}/{name}")
                self.names.remove(name)
            else:
                self.api.patch(f"{self.path}/{name}", body)

    def listed(self, selector="colour!=hidden"):
        return identities(self.api.get(self.path, labelSelector=selector)["items"])


def replay(driver):
    """What the handler believes, after checking that each call could follow the last."""
    known = {}
    for change in map(json.loads, driver.lines()):
        if change["type"] == "CACHE":
            continue
        old, new = known.pop(change["key"], None), change["object"]
        assert change.get("old") == old
        assert (change["type"] == "ADDED") == (old is None)
        if old:
            assert old["metadata"]["uid"] == new["metadata"]["uid"]
            assert new == old if change["unknown"] else version(new) > version(old)
        if change["type"] != "DELETED":
            known[change["key"]] = new
    return [known[key] for key in sorted(known)]


def converge(driver, scene):
    """Waits for the handler to agree with the server, and checks the cache and its index."""
    expected = scene.listed()

    def agrees():
        assert driver.returncode is None, str(driver)
        return identities(replay(driver)) == expected

    wait_until(agrees, "the handler to agree with the server")
    before = driver.stdout.count('"CACHE"')
    os.kill(driver.pid, signal.SIGUSR1)
    wait_until(lambda: sum('"CACHE"' in line for line in driver.lines()) > before)
    cache = json.loads([line for line in driver.lines() if '"CACHE"' in line][-1])
    assert identities(cache["all"]) == expected
    assert identities(cache["red"]) == scene.listed("colour=red")
    return cache["all"]


def settle(scene):
    """A last write, so that no earlier state can be taken for the final one."""
    scene.api.create(scene.path, {"metadata": {"generateName": "last-"}})


@pytest.mark.parametrize("words", ["", "paged", "metadata", "metadata paged", "protobuf"])
def test_the_cache_follows_the_server(cluster, namespace, words):
    scene = Scene(cluster, namespace)
    scene.write(8)
    with cluster.spawn(program(DRIVER), namespace, *words.split()) as driver:
        converge(driver, scene)
        scene.write(20)
        settle(scene)
        items = converge(driver, scene)
        assert driver.stop() == 0
    assert driver.stderr == ""
    kind = "PartialObjectMetadata" if "metadata" in words else "ConfigMap"
    assert {item["kind"] for item in items} == {kind}
    assert any("data" in item for item in items) == (kind == "ConfigMap")


@pytest.mark.parametrize(
    ("proxy_type", "seed"),
    [(HttpProxy, seed) for seed in seeds_times(2)] + [(TcpProxy, seed) for seed in SEEDS],
)
def test_the_cache_ends_equal_to_the_server_whatever_the_faults(
    cluster, namespace, tmp_path, proxy_type, seed
):
    scene = Scene(cluster, namespace, seed)
    scene.write(8)
    breaking = [fault for fault in HTTP_FAULTS if fault not in ("lag", "ignore")]
    faults, count = (breaking, 12) if proxy_type is HttpProxy else (TCP_FAULTS, 3)
    with proxy_type(cluster, seed, faults) as proxy:
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "kubeconfig")}
        words = ["hurried", *["paged"] * (seed % 2)]
        with cluster.spawn(program(DRIVER), namespace, *words, env=env) as driver:
            wait_until(lambda: scene.write(2) or proxy.injected.total() >= count, "faults")
            proxy.faults = ["lag"] if proxy_type is HttpProxy else []
            settle(scene)
            converge(driver, scene)
            assert driver.stop() == 0

    # A lagging replica may answer any other kind of list from the past.
    for query in getattr(proxy, "queries", []):
        if "watch" not in query or "sendInitialEvents" in query:
            assert "resourceVersion" not in query


def test_a_server_that_ignores_streaming_lists_is_listed_in_pages(cluster, namespace, tmp_path):
    scene = Scene(cluster, namespace)
    for _ in range(5):
        settle(scene)
    with HttpProxy(cluster, 0, ["ignore"]) as proxy:
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "kubeconfig")}
        with cluster.spawn(program(DRIVER), namespace, "hurried", env=env) as driver:
            wait_until(lambda: any("resourceVersion" in query for query in proxy.queries))
            converge(driver, scene)
    assert any("continue" in query for query in proxy.queries)


class Halting(RelayHandler):
    """Sends the events from `first` to `halved` together, and their last bytes only when told."""

    def relay(self, path, query):
        with contextlib.closing(self.server.cluster.api.connect()) as connection:
            target = f"{path}?{urllib.parse.urlencode(query)}"
            connection.request("GET", target, None, {"Accept": self.headers["Accept"]})
            answer = connection.getresponse()
            self.begin(answer.status, answer.headers["Content-Type"])
            held = b""
            while data := answer.read1():
                held += data
                if b"halved" in held:
                    self.send_chunk(held[:-20])
                    self.server.may_go_on.wait()
                    held = held[-20:]
                if b"first" not in held:
                    self.send_chunk(held)
                    held = b""
            self.send_chunk(b"")


@pytest.mark.parametrize("words", ["", "protobuf"])
def test_half_an_event_does_not_hold_back_those_before_it(shared_server, tmp_path, words):
    namespace = shared_server.new_namespace()
    scene = Scene(shared_server, namespace)
    settle(scene)
    with HttpProxy(shared_server, 0, []) as proxy:
        proxy.RequestHandlerClass = Halting
        proxy.may_go_on = threading.Event()
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "kubeconfig")}
        with shared_server.spawn(program(DRIVER), namespace, *words.split(), env=env) as driver:
            converge(driver, scene)
            for name in ("first", "second", "halved"):
                scene.api.create(scene.path, {"metadata": {"name": name}})
            driver.wait_for("second")
            assert "halved" not in driver.stdout
            proxy.may_go_on.set()
            converge(driver, scene)
            assert driver.stop() == 0
    assert driver.stderr == ""


def test_a_watch_resumes_across_a_restart(server):
    scene = Scene(server, "default")
    scene.write(8)
    with server.spawn(program(DRIVER), "default") as driver:
        converge(driver, scene)
        server.restart()
        scene.api = server.api
        scene.write(20)
        settle(scene)
        converge(driver, scene)
    assert '"unknown":true' not in driver.stdout


def test_a_server_that_went_back_in_time_is_followed_there(start_server, tmp_path):
    servers = [start_server("--in-memory"), start_server("--in-memory")]
    scenes = [Scene(server, "default", seed) for seed, server in enumerate(servers)]
    for scene in scenes:
        scene.write(5)
    if version(scenes[0].api.get(scenes[0].path)) < version(scenes[1].api.get(scenes[1].path)):
        servers.reverse()
        scenes.reverse()
    scenes[0].write(10)
    with HttpProxy(servers[0], 0, []) as proxy:
        env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "kubeconfig")}
        with servers[0].spawn(program(DRIVER), "default", env=env) as driver:
            converge(driver, scenes[0])
            proxy.cluster = servers[1]
            servers[0].kill()
            converge(driver, scenes[1])
    assert "went back" in driver.stderr


def test_a_frozen_replica_of_the_reference_takes_nobody_back_in_time(reference, tmp_path):
    namespace = reference.new_namespace()
    scene = Scene(reference, namespace)
    settle(scene)
    with contextlib.ExitStack() as stack:
        link = stack.enter_context(TcpProxy(reference.etcd, 0, []))
        etcd_url = f"http://127.0.0.1:{link.server_address[1]}"
        replica = stack.enter_context(Reference(tmp_path / "replica", etcd_url=etcd_url))
        stack.callback(link.flowing.set)
        wait_until(
            lambda: replica.api.request("GET", f"{scene.path}?resourceVersion=0").status == 200
        )
        link.flowing.clear()
        scene.write(8)
        settle(scene)

        def start(cluster, name, *words):
            proxy = stack.enter_context(HttpProxy(cluster, 0, []))
            env = {"KUBECONFIG": proxy.write_kubeconfig(tmp_path / name)}
            driver = reference.spawn(program(DRIVER), namespace, "hurried", *words, env=env)
            return proxy, stack.enter_context(driver)

        # One has seen the present and is then sent to the replica. The others start there.
        proxy, veteran = start(reference, "veteran")
        converge(veteran, scene)
        proxy.cluster = replica
        newcomers = [start(replica, word, word)[1] for word in ("streaming", "paged")]
        wait_until(lambda: "resume" in veteran.stderr)
        for driver in newcomers:
            driver.wait_for("list")
            assert driver.lines() == []
        assert len(replica.api.get(scene.path, resourceVersion=0)["items"]) == 1

        link.flowing.set()
        settle(scene)
        for driver in [veteran, *newcomers]:
            converge(driver, scene)
        assert "went back" not in veteran.stderr


@pytest.mark.parametrize("words", ["", "paged"])
def test_a_failed_allocation_never_leaves_an_object_out(shared_server, words):
    namespace = shared_server.new_namespace()
    scene = Scene(shared_server, namespace)
    for _ in range(2):
        settle(scene)
    driver = shared_server.run(program(DRIVER), namespace, "starved", "hurried", *words.split())
    assert set(driver.lines()) == {"2"}
    assert "memory" in driver.stderr
