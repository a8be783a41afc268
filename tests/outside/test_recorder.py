"""The event recorder, through drivers/recorder_driver.c."""

from harness import program
from harness.fault_proxy import HttpProxy

TWICE_EACH = [(f"number {number}", 2) for number in range(5)]


def record(cluster, namespace, scene, **options):
    return cluster.run(program("tests/unit/recorder_driver"), namespace, scene, **options).lines()


def record_behind(faults, cluster, namespace, scene, folder):
    with HttpProxy(cluster, 1, faults) as proxy:
        proxy.method = "POST"
        env = {"KUBECONFIG": proxy.write_kubeconfig(folder / "kubeconfig")}
        return record(cluster, namespace, scene, env=env)


def recorded(cluster, namespace):
    events = cluster.api.get(f"/api/v1/namespaces/{namespace}/events")["items"]
    return sorted((event["message"], event["count"]) for event in events)


def test_an_event_that_expired_is_made_again(cluster, namespace):
    assert record(cluster, namespace, "expire") == []
    assert recorded(cluster, namespace) == TWICE_EACH


def test_failures_and_lost_answers_neither_lose_nor_double_an_event(cluster, namespace, tmp_path):
    assert record_behind(["cut", "500"], cluster, namespace, "repeat", tmp_path) == []
    assert recorded(cluster, namespace) == TWICE_EACH


def test_a_refused_event_is_reported(shared_server, tmp_path):
    errors = record_behind(["403"], shared_server, "default", "repeat", tmp_path)
    assert errors == ["an event was not recorded: injected"] * 10


def test_only_so_many_events_wait(shared_server, tmp_path):
    errors = record_behind(["500"], shared_server, "default", "flood", tmp_path)
    assert errors == ["an event was not recorded: 4096 others are waiting"] * 4


def test_a_failed_allocation_loses_no_event_in_silence(shared_server):
    namespace = shared_server.new_namespace()
    *errors, rounds = record(shared_server, namespace, "starve")
    assert errors
    assert len(errors) + len(recorded(shared_server, namespace)) == int(rounds)
