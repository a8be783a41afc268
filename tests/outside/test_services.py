"""Cluster IPs and node ports stay unique, whatever the writers and the server do."""

import contextlib
import http.client
import itertools
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until

SERVICES = "/api/v1/namespaces/default/services"
ADDRESSES = "/apis/networking.k8s.io/v1/ipaddresses"
WRITERS = 8
NODE_PORTS = range(30000, 32768)


def service(name, node_port=None, **spec):
    ports = [{"port": 80, "nodePort": node_port}]
    return {"metadata": {"name": name}, "spec": {"type": "NodePort", "ports": ports} | spec}


def post_together(server, bodies):
    with ThreadPoolExecutor(WRITERS) as pool:
        answers = pool.map(lambda body: server.api.request("POST", SERVICES, body), bodies)
        return sorted(answer.status for answer in answers)


def assert_claims_match(server):
    services = server.api.get(SERVICES)["items"]
    held = sorted((each["spec"]["clusterIP"], each["metadata"]["name"]) for each in services)
    claims = server.api.get(ADDRESSES)["items"]
    assert held == [(c["metadata"]["name"], c["spec"]["parentRef"]["name"]) for c in claims]


def test_one_of_many_who_ask_for_the_same_gets_it(server):
    one_winner = [201] + [422] * 15
    assert post_together(server, [service(f"p{n}", 30001) for n in range(16)]) == one_winner
    rivals = [service(f"a{n}", clusterIP="10.0.0.7") for n in range(16)]
    assert post_together(server, rivals) == one_winner
    assert post_together(server, [service("same")] * 16) == [201] + [409] * 15
    assert_claims_match(server)


def test_every_node_port_is_handed_out_once(start_server):
    server = start_server("--in-memory")
    ports = [{"name": f"p{n}", "port": n + 1} for n in range(16)]
    bodies = [service(f"s{n}", ports=ports) for n in range(len(NODE_PORTS) // len(ports))]
    assert post_together(server, bodies) == [201] * len(bodies)
    taken = [
        port["nodePort"]
        for item in server.api.get(SERVICES, fieldSelector="spec.type=NodePort")["items"]
        for port in item["spec"]["ports"]
    ]
    assert sorted(taken) == list(NODE_PORTS)

    refused = server.api.request("POST", SERVICES, service("late"))
    assert (refused.status, "range is full" in refused.text) == (500, True)
    server.api.delete(f"{SERVICES}/s0")
    server.api.create(SERVICES, service("late"))
    assert_claims_match(server)


def test_a_crash_neither_frees_nor_loses_a_claim(server):
    acknowledged = []
    numbers = itertools.count()

    def write():
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in itertools.islice(numbers, 200):
                acknowledged.append(server.api.create(SERVICES, service(f"s{number}")))

    with ThreadPoolExecutor(WRITERS) as pool:
        for _ in range(WRITERS):
            pool.submit(write)
        wait_until(lambda: len(acknowledged) >= 20)
        server.kill()
    server.start()

    assert_claims_match(server)
    for spec in (each["spec"] for each in acknowledged[-20:]):
        rivals = [
            service("a", spec["ports"][0]["nodePort"]),
            service("b", clusterIP=spec["clusterIP"]),
        ]
        assert post_together(server, rivals) == [422, 422]


def test_deleting_an_ip_address_does_not_free_it(server):
    server.api.create(SERVICES, service("a", clusterIP="10.0.0.7"))
    server.api.delete(f"{ADDRESSES}/10.0.0.7")
    assert server.api.request("POST", SERVICES, service("b", clusterIP="10.0.0.7")).status == 422


def test_the_servers_own_service_comes_back(server):
    deleted = server.api.delete(f"{SERVICES}/kubernetes")
    again = server.api.get(f"{SERVICES}/kubernetes")
    assert again["metadata"]["uid"] != deleted["metadata"]["uid"]
    assert again["spec"]["clusterIP"] == "10.0.0.1"
    assert_claims_match(server)
