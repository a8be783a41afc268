"""The load generator checks all that it gets, so small runs of it are tests of correctness."""

import pytest

from harness import go_program

SCENARIOS = {
    "create": "-n 200",
    "patch": "-n 300 -pods 40",
    "latency": "-n 50",
    "fanout": "-n 40 -watchers 100 -conns 5",
    "kubelets": "-n 100 -pods 50 -watchers 100 -conns 100",
    "list": "-pods 300 -concurrent 5",
    "slow": "-n 300 -watchers 5",
}


@pytest.mark.parametrize(
    "protocol", [[], ["-http1"], ["-protobuf"]], ids=["HTTP/2", "HTTP/1.1", "protobuf"]
)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_nothing_is_lost_doubled_or_reordered(server, scenario, protocol):
    flags = ["-kubeconfig", server.kubeconfig, "-pids", server.process.pid, *protocol]
    report = server.run(go_program("bench/load"), *flags, scenario, *SCENARIOS[scenario].split())
    figures = report.json()
    assert figures["scenario"] == scenario
    assert figures.get("woken", {}).get("watches_dropped", 0) == 0


def test_a_protobuf_list_that_two_loops_measure_is_whole(server):
    flags = ["-kubeconfig", server.kubeconfig, "-pids", server.process.pid, "-protobuf"]
    sizes = ["-pods", 1025, "-concurrent", 2, "-n", 1]
    assert server.run(go_program("bench/load"), *flags, "list", *sizes).json()["scenario"] == "list"
