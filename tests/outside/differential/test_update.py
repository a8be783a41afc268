"""Update, merge patch, writes that change nothing, and dry runs."""

from .objects import (
    CONFIGMAPS,
    DEPLOYMENTS,
    FAR_AHEAD,
    HOLD,
    LEASES,
    LONG_AGO,
    OTHER_UID,
    PODS,
    A,
    B,
    configmap,
    data,
    deployment,
    meta,
    named,
    pod,
)
from .play import row, table
from .steps import Edited, create, delete, get, patch, post, put, watch


def changing(name, *steps, **metadata):
    """Creates ConfigMap a, takes the steps, and shows what became of it."""
    return row(name, create(CONFIGMAPS, configmap("a", **metadata)), *steps, get(A))


METADATA_CHANGES = {
    "the current version": {"resourceVersion": "<0.version>"},
    "an older version": {"resourceVersion": "<0.version-1>"},
    "a future version": {"resourceVersion": FAR_AHEAD},
    "version 0": {"resourceVersion": "0"},
    "an empty version": {"resourceVersion": ""},
    "a version that is no number": {"resourceVersion": "x"},
    "a negative version": {"resourceVersion": "-1"},
    "the same uid": {"uid": "<0.uid>"},
    "another uid": {"uid": OTHER_UID},
    "no uid": {"uid": None},
    "another name": {"name": "b"},
    "no name": {"name": None},
    "another namespace": {"namespace": "default"},
    "no namespace": {"namespace": None},
    "a creation time": {"creationTimestamp": LONG_AGO},
    "no creation time": {"creationTimestamp": None},
    "a deletion time": {"deletionTimestamp": LONG_AGO},
    "a grace period": {"deletionGracePeriodSeconds": 5},
    "a generateName": {"generateName": "x-"},
    "a generation": {"generation": 5},
    "an invalid label": {"labels": {"-": ""}},
}

test_update = table(
    *(
        changing(name, put(A, Edited(0, meta(**change) | data("new"))))
        for name, change in METADATA_CHANGES.items()
    ),
    changing("the second writer loses", put(A, Edited(0, data("1"))), put(A, Edited(0, data("2")))),
    changing("it replaces everything", put(A, named("a")), labels={"k": "v"}),
    changing("another kind", put(A, Edited(0, {"kind": "Secret", "data": None}))),
    *(changing(f"body {text}", put(A, text)) for text in ["", "{", "{}", "[]"]),
    changing("a wrong type", put(A, Edited(0, data(1)))),
    changing("an unknown member", put(A, Edited(0, {"absent": 1}))),
    changing("after a delete", delete(A), put(A, Edited(0))),
    changing(
        "after a delete and a create",
        delete(A),
        create(CONFIGMAPS, configmap("a")),
        put(A, Edited(0)),
        put(A, Edited(0, meta(resourceVersion=None))),
    ),
    row("a missing object", put(A, configmap("a"))),
    row("a missing Lease", put(f"{LEASES}/a", named("a")), get(f"{LEASES}/a")),
    row("a missing Lease with a version", put(f"{LEASES}/a", named("a", resourceVersion="5"))),
    row("a missing Lease with a uid", put(f"{LEASES}/a", named("a", uid=OTHER_UID))),
    row("a missing Lease with a bad name", put(f"{LEASES}/A_", named("A_"))),
    row(
        "the status is not written",
        create(DEPLOYMENTS, deployment("a")),
        put(f"{DEPLOYMENTS}/a", Edited(0, {"status": {"replicas": 3}})),
        patch(f"{DEPLOYMENTS}/a", {"status": {"replicas": 3}}),
    ),
)

test_merge_patch = table(
    *(
        changing(name, patch(A, meta(**change) | data("new")))
        for name, change in METADATA_CHANGES.items()
    ),
    changing("adds a member", patch(A, {"data": {"other": "x"}})),
    changing("removes a member", patch(A, data(None))),
    changing("removes what is not there", patch(A, {"data": {"absent": None}})),
    changing("drops nulls in what it adds", patch(A, meta(labels={"a": "b", "c": None}))),
    changing("replaces a list", patch(A, meta(finalizers=["example.com/b"])), finalizers=[HOLD]),
    changing("removes the metadata", patch(A, {"metadata": None})),
    changing(
        "removes the kind", patch(A, {"kind": None, "apiVersion": None}, fieldValidation="Ignore")
    ),
    changing("another kind", patch(A, {"kind": "Secret", "data": None})),
    changing("another version", patch(A, {"apiVersion": "v2"})),
    changing("a wrong type", patch(A, data(1))),
    changing("an unknown member", patch(A, {"absent": 1})),
    changing("an unknown member under Strict", patch(A, {"absent": 1}, fieldValidation="Strict")),
    changing("force", patch(A, data("new"), force=True)),
    *(changing(f"body {text}", patch(A, text)) for text in ["", "{", "[]", "null", "1", '"a"']),
    *(
        changing(f"Content-Type {value}", patch(A, data("new"), headers={"Content-Type": value}))
        for value in [None, "application/json", "application/merge-patch+json; charset=utf-8"]
    ),
    row("a missing object", patch(A, data("new"))),
    row("a missing object and a malformed patch", patch(A, "{")),
    row("a missing Lease", patch(f"{LEASES}/a", named("a"))),
)


def unseen(name, *steps, **metadata):
    """The next event after the steps must be the creation of b."""
    seeing = watch(CONFIGMAPS, events=1, resourceVersion="<0.version>")
    return changing(name, seeing, *steps, get(B), create(CONFIGMAPS, configmap("b")), **metadata)


test_no_change = table(
    unseen("the same object", put(A, Edited(0))),
    unseen("the same content", put(A, configmap("a"))),
    unseen("an empty patch", patch(A, {})),
    unseen("the same value", patch(A, data("v"))),
    unseen("an empty map", patch(A, meta(labels={}))),
    unseen(
        "another order",
        put(A, configmap("a", labels={"y": "2", "x": "1"})),
        labels={"x": "1", "y": "2"},
    ),
    unseen("what the server keeps", patch(A, meta(creationTimestamp=LONG_AGO, generation=3))),
    unseen("with a stale version", put(A, configmap("a", resourceVersion="<0.version-1>"))),
    changing("there and back is a change", patch(A, data("w")), patch(A, data("v"))),
)

test_dry_run = table(
    unseen("create", post(CONFIGMAPS, configmap("b"), dryRun="All")),
    unseen("create with a generated name", post(CONFIGMAPS, meta(generateName="b-"), dryRun="All")),
    unseen("create of what exists", post(CONFIGMAPS, configmap("a"), dryRun="All")),
    unseen("create of what is invalid", post(CONFIGMAPS, configmap("B_"), dryRun="All")),
    unseen("update", put(A, Edited(0, data("new")), dryRun="All")),
    unseen("a stale update", put(A, configmap("a", resourceVersion="1"), dryRun="All")),
    unseen("patch", patch(A, data("new"), dryRun="All")),
    unseen("delete", delete(A, dryRun="All")),
    unseen("delete, in the body", delete(A, {"dryRun": ["All"]})),
    unseen("delete with a finalizer", delete(A, dryRun="All"), finalizers=[HOLD]),
    unseen("delete of a collection", delete(CONFIGMAPS, dryRun="All")),
    unseen("given twice", patch(A, data("new"), dryRun=["All", "All"])),
    *(
        unseen(
            f"the value {value!r}",
            post(CONFIGMAPS, configmap("b"), dryRun=value),
            put(A, Edited(0, data("new")), dryRun=value),
            patch(A, data("new"), dryRun=value),
            delete(A, dryRun=value),
        )
        for value in ["all", "true", ""]
    ),
    changing(
        "of the last finalizer's removal",
        delete(A),
        patch(A, meta(finalizers=None), dryRun="All"),
        finalizers=[HOLD],
    ),
)


NO_TIME = "0001-01-01T00:00:00Z"
NO_MICRO_TIME = "0001-01-01T00:00:00.000000Z"

test_the_zero_time = table(
    row(
        "in a status",
        create(PODS, pod("a")),
        patch(f"{PODS}/a/status", {"status": {"startTime": NO_TIME}}, dryRun="All"),
        patch(f"{PODS}/a/status", {"status": {"startTime": NO_TIME}}),
        get(f"{PODS}/a"),
        patch(f"{PODS}/a", meta(labels={"a": "b"})),
        patch(f"{PODS}/a/status", meta(labels={"a": "c"})),
    ),
    row(
        "with microseconds",
        create(LEASES, named("a") | {"spec": {"renewTime": NO_MICRO_TIME}}),
        get(f"{LEASES}/a"),
        put(f"{LEASES}/a", Edited(1)),
        patch(f"{LEASES}/a", {"spec": {"acquireTime": NO_MICRO_TIME}}),
        patch(f"{LEASES}/a", meta(labels={"a": "b"})),
    ),
)
