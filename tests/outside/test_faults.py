"""Each kind of fault once, under both checkers. `make soak` is the long form."""

import os

from harness.fault_run import FaultRun
from harness.rigs import embedded_rig, etcd_rig

SEED = int(os.environ.get("LISTWATCH_SEED", 1))


def each_kind_once(run, scale):
    for kind in dict.fromkeys(fault.kind for fault in run.rig.faults):
        choices = [fault for fault in run.rig.faults if fault.kind == kind]
        run.strike([run.random.choice(choices)], scale)


def test_the_embedded_store_keeps_its_promises_under_faults(tmp_path):
    with embedded_rig(tmp_path, SEED, cuts_power=True) as rig, FaultRun(rig, SEED) as run:
        for _ in range(3):
            each_kind_once(run, scale=0.5)
        print(run.finish())


def test_two_replicas_on_three_members_keep_their_promises_under_faults(tmp_path):
    with etcd_rig(tmp_path) as rig, FaultRun(rig, SEED) as run:
        each_kind_once(run, scale=0.5)
        no_quorum = [fault for fault in rig.faults if fault.kind == "cut off a member"][:2]
        run.strike(no_quorum)
        run.await_progress(writes=100)
        print(run.finish())
