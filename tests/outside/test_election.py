"""Leader election, through drivers/election_driver.c, beside itself and beside client-go."""

import contextlib

import pytest

from harness import go_program, program, wait_until
from harness.fault_proxy import HttpProxy

DRIVER = "tests/unit/election_driver"
LEASE_SECONDS = 4


@pytest.fixture
def lease(cluster, namespace):
    class Lease:
        key = f"{namespace}/leader"
        path = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/leader"

        def spec(self):
            return cluster.api.get(self.path)["spec"]

        def await_renewals(self, count):
            for _ in range(count):
                last = self.spec()["renewTime"]
                wait_until(lambda last=last: self.spec()["renewTime"] != last)

    return Lease()


@pytest.fixture
def candidate(cluster, lease):
    with contextlib.ExitStack() as running:

        def start(identity, **options):
            is_go = identity == "go"
            path = go_program("tests/go/candidate") if is_go else program(DRIVER)
            process = running.enter_context(cluster.spawn(path, lease.key, identity, **options))
            process.wait_for("candidate")
            return process

        yield start


def moment(process, what):
    process.wait_for(what)
    return next(int(line.split()[1]) for line in process.lines() if line.startswith(what))


@pytest.mark.parametrize(("first", "second"), [("c", "go"), ("go", "c")])
def test_one_leads_and_hands_over(lease, candidate, first, second):
    leader = candidate(first)
    leader.wait_for("started")
    other = candidate(second)
    lease.await_renewals(5)
    assert "started" not in other.stdout
    assert lease.spec()["holderIdentity"] == first

    assert leader.stop() == 0
    other.wait_for("started")
    assert (lease.spec()["holderIdentity"], lease.spec()["leaseTransitions"]) == (second, 1)
    assert other.stop() == 0
    assert not lease.spec().get("holderIdentity")


def test_a_dead_leader_is_replaced_only_when_its_lease_has_run_out(lease, candidate):
    leader = candidate("go")
    leader.wait_for("started")
    leader.kill()
    other = candidate("c")
    assert moment(other, "started") - moment(leader, "started") >= LEASE_SECONDS * 1e6


def test_a_hung_renewal_cancels_the_work_before_another_leads(cluster, candidate, tmp_path):
    with HttpProxy(cluster, 0, []) as proxy:
        proxy.method = "PUT"
        leader = candidate("c", env={"KUBECONFIG": proxy.write_kubeconfig(tmp_path / "config")})
        leader.wait_for("started")
        other = candidate("go")
        proxy.faults = ["hang"]
        assert moment(leader, "stopped") < moment(other, "started")
        assert leader.wait() == 0
    assert leader.lines()[-1] == "result LeaseLost"


def test_a_lease_that_is_taken_away_is_lost_and_left_alone(cluster, lease, candidate):
    leader = candidate("c")
    leader.wait_for("started")
    cluster.api.patch(lease.path, {"spec": {"holderIdentity": "usurper"}})
    leader.wait_for("result LeaseLost")
    assert lease.spec()["holderIdentity"] == "usurper"


def test_a_deleted_lease_is_made_again(cluster, lease, candidate):
    leader = candidate("c")
    leader.wait_for("started")
    cluster.api.delete(lease.path)
    wait_until(lambda: cluster.api.request("GET", lease.path).status == 200)
    assert leader.stop() == 0
    assert leader.lines()[-1] == "result ok"


def test_a_candidate_stops_without_having_led(candidate):
    candidate("first").wait_for("started")
    other = candidate("second")
    assert other.stop() == 0
    assert other.lines() == ["candidate", "result ok"]


def test_a_name_that_can_never_work_fails_at_once(shared_server):
    answer = shared_server.run(program(DRIVER), "default/Not_A_Name", "c")
    assert answer.lines()[-1] == "result Invalid"


def test_each_allocation_may_fail(shared_server):
    key = f"{shared_server.new_namespace()}/leader"
    _, count, result = shared_server.run(program(DRIVER), key).lines()
    assert int(count.split()[1]) > 20
    assert result == "result ok"
