"""Each kind of fault, under both checkers. `make soak` is the long form."""

import pytest

from harness.fault_run import FaultRun
from harness.rigs import embedded_rig, etcd_rig
from harness.seeds import SEEDS

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def of_kind(rig, kind):
    return [fault for fault in rig.faults if fault.kind == kind]


def each_kind_once(run):
    for kind in dict.fromkeys(fault.kind for fault in run.rig.faults):
        run.strike([run.random.choice(of_kind(run.rig, kind))], scale=0.5)


def test_the_embedded_store_keeps_its_promises_under_faults(tmp_path, seed):
    with embedded_rig(tmp_path, seed, cuts_power=True) as rig, FaultRun(rig, seed) as run:
        for _ in range(3):
            each_kind_once(run)
        print(run.finish())


def test_two_replicas_on_three_members_keep_their_promises_under_faults(tmp_path, seed):
    with etcd_rig(tmp_path) as rig, FaultRun(rig, seed) as run:
        each_kind_once(run)
        run.strike(of_kind(rig, "cut off a member")[:2])  # no quorum
        for fault in 2 * of_kind(rig, "lose a replica's answers"):  # not each meets a write
            run.strike([fault])
        print(run.finish())
