"""Delete: options, preconditions, finalizers, grace periods and whole collections."""

from .objects import (
    CONFIGMAPS,
    HOLD,
    LONG_AGO,
    NAMESPACES,
    OTHER_UID,
    PODS,
    A,
    B,
    configmap,
    data,
    meta,
    pod,
)
from .play import row, table
from .steps import Edited, create, delete, get, patch, post, put, watch


def deleting(name, *steps, events=None, **metadata):
    """Creates ConfigMap a and takes the steps. A watch sees `events` events, then a new object."""
    seeing = (
        [] if events is None else [watch(CONFIGMAPS, events + 1, resourceVersion="<0.version>")]
    )
    first = create(CONFIGMAPS, configmap("a", **metadata))
    return row(name, first, *seeing, *steps, get(A), create(CONFIGMAPS, configmap("last")))


def only_if(**preconditions):
    return {"preconditions": preconditions}


test_options = table(
    deleting("none", delete(A), delete(A), events=1),
    *(deleting(f"body {text}", delete(A, text)) for text in ["", "{}", "{", "[]", "null"]),
    *(
        deleting(
            f"DeleteOptions of {version}",
            delete(A, {"kind": "DeleteOptions", "apiVersion": version}),
        )
        for version in ["v1", "meta.k8s.io/v1", "apps/v1"]
    ),
    deleting("a body of another kind", delete(A, configmap("a"))),
    deleting("a body of another type", delete(A, "{}", headers={"Content-Type": "text/plain"})),
    deleting("a body replaces the query", delete(A, {}, dryRun="All")),
    *(
        deleting(f"policy {policy}", delete(A, {"propagationPolicy": policy}), delete(A))
        for policy in ["Background", "Foreground", "Orphan", "Other", ""]
    ),
    deleting("a policy in the query", delete(A, propagationPolicy="Orphan")),
    deleting(
        "one policy after another",
        delete(A, propagationPolicy="Orphan"),
        delete(A, propagationPolicy="Foreground"),
        delete(A, propagationPolicy="Background"),
    ),
    *(
        deleting(f"orphanDependents {value}", delete(A, {"orphanDependents": value}))
        for value in (True, False)
    ),
    deleting(
        "orphanDependents false with a finalizer",
        delete(A, {"orphanDependents": False}),
        finalizers=[HOLD],
    ),
    deleting(
        "both ways to orphan", delete(A, {"orphanDependents": True, "propagationPolicy": "Orphan"})
    ),
    *(
        deleting(f"a grace period of {value}", delete(A, gracePeriodSeconds=value))
        for value in (30, -1, "x")
    ),
)

test_preconditions = table(
    deleting("both hold", delete(A, only_if(uid="<0.uid>", resourceVersion="<0.version>"))),
    deleting("none", delete(A, only_if())),
    deleting("another uid", delete(A, only_if(uid=OTHER_UID)), events=0),
    deleting("an empty uid", delete(A, only_if(uid=""))),
    deleting("an empty version", delete(A, only_if(resourceVersion=""))),
    deleting(
        "a stale version", patch(A, data("new")), delete(A, only_if(resourceVersion="<0.version>"))
    ),
    deleting("in the query", delete(A, uid=OTHER_UID), delete(A, resourceVersion="1")),
    deleting("on a dry run", delete(A, only_if(uid=OTHER_UID) | {"dryRun": ["All"]})),
    deleting("with a finalizer", delete(A, only_if(uid=OTHER_UID)), finalizers=[HOLD]),
    deleting(
        "a successor",
        delete(A),
        create(CONFIGMAPS, configmap("a")),
        delete(A, only_if(uid="<0.uid>")),
    ),
    deleting("a missing object", delete(B, only_if(uid=OTHER_UID))),
)


def held(name, *steps, events=None, finalizers=(HOLD,)):
    """The steps follow a delete that finalizers hold up."""
    return deleting(name, delete(A), *steps, events=events, finalizers=list(finalizers))


test_finalizers = table(
    held("a second delete changes nothing", delete(A), events=1),
    held("removed by a patch", patch(A, meta(finalizers=None)), events=2),
    held("removed by an update", put(A, Edited(-1, meta(finalizers=[]))), events=2),
    held("removed along with a change", patch(A, meta(finalizers=None) | data("new")), events=2),
    held("removed by a stale update", put(A, Edited(0, meta(finalizers=[])))),
    held("removed by an update that omits the deletion", put(A, configmap("a"))),
    held(
        "removed one by one",
        patch(A, meta(finalizers=[HOLD])),
        patch(A, meta(finalizers=[])),
        events=3,
        finalizers=[HOLD, "example.com/b"],
    ),
    held("none can be added", patch(A, meta(finalizers=[HOLD, "example.com/b"]))),
    held("none can be swapped", patch(A, meta(finalizers=["example.com/b"]))),
    held("the content can change", patch(A, data("new")), events=2),
    held("the deletion cannot be undone", patch(A, meta(deletionTimestamp=None))),
    held("the deletion cannot be moved", patch(A, meta(deletionTimestamp=LONG_AGO))),
    held("the grace period is fixed", patch(A, meta(deletionGracePeriodSeconds=9))),
    held("the name stays taken", post(CONFIGMAPS, configmap("a"))),
    held("no grace period gets past them", delete(A, gracePeriodSeconds=0)),
    deleting("removed before a delete", patch(A, meta(finalizers=None)), finalizers=[HOLD]),
)


def deleting_a_pod(name, body, *steps, events):
    return row(
        name,
        create(PODS, body),
        watch(PODS, events + 1, resourceVersion="<0.version>"),
        *steps,
        get(POD),
        create(PODS, pod("last")),
    )


POD = f"{PODS}/a"
BOUND = {"nodeName": "node-a", "terminationGracePeriodSeconds": 300}

test_pods = table(
    deleting_a_pod("unbound", pod("a"), delete(POD), events=2),
    deleting_a_pod("bound", pod("a", BOUND), delete(POD), delete(POD), events=1),
    deleting_a_pod("bound, at once", pod("a", BOUND), delete(POD, gracePeriodSeconds=0), events=2),
    deleting_a_pod(
        "a negative period", pod("a", BOUND), delete(POD, gracePeriodSeconds=-5), events=1
    ),
    deleting_a_pod(
        "the period only shortens",
        pod("a", BOUND),
        *(delete(POD, gracePeriodSeconds=seconds) for seconds in (200, 250, 100, 0)),
        events=4,
    ),
    deleting_a_pod(
        "the period outlasts the finalizers",
        pod("a", BOUND, finalizers=[HOLD]),
        delete(POD),
        patch(POD, meta(finalizers=None)),
        events=2,
    ),
    deleting_a_pod(
        "the finalizers outlast the period",
        pod("a", BOUND, finalizers=[HOLD]),
        delete(POD, gracePeriodSeconds=0),
        patch(POD, meta(finalizers=None)),
        events=2,
    ),
)


def of_three(name, *steps):
    return row(
        name,
        create(CONFIGMAPS, configmap("a", labels={"tier": "web"})),
        create(CONFIGMAPS, configmap("b", labels={"tier": "web"}, finalizers=[HOLD])),
        create(CONFIGMAPS, configmap("c")),
        *steps,
        get(CONFIGMAPS),
    )


test_collections = table(
    row("empty", delete(CONFIGMAPS)),
    row("in a missing namespace", delete(f"{NAMESPACES}/<id>/configmaps")),
    of_three("all", watch(CONFIGMAPS, 3, resourceVersion="<2.version>"), delete(CONFIGMAPS)),
    of_three("by label", delete(CONFIGMAPS, labelSelector="tier=web")),
    of_three("by field", delete(CONFIGMAPS, fieldSelector="metadata.name!=a")),
    of_three("by one name", delete(CONFIGMAPS, fieldSelector="metadata.name=c")),
    of_three("a malformed selector", delete(CONFIGMAPS, labelSelector="a b")),
    of_three("an unknown field", delete(CONFIGMAPS, fieldSelector="data.k=v")),
    of_three("a limit", delete(CONFIGMAPS, limit=1)),
    of_three("a policy", delete(CONFIGMAPS, {"propagationPolicy": "Orphan"})),
    of_three("an unknown policy", delete(CONFIGMAPS, {"propagationPolicy": "Other"})),
    of_three("a precondition", delete(CONFIGMAPS, only_if(uid=OTHER_UID))),
    of_three("a uid in the query", delete(CONFIGMAPS, uid=OTHER_UID)),
    of_three("a version that all have", delete(CONFIGMAPS, resourceVersion="<0.version>")),
    of_three("a version that one lacks", delete(CONFIGMAPS, resourceVersion="<1.version>")),
    of_three("empty ones in the query", delete(CONFIGMAPS, uid="", resourceVersion="")),
    of_three("an illegal match", delete(CONFIGMAPS, resourceVersionMatch="Exact")),
    of_three(
        "another namespace is spared",
        create(NAMESPACES, meta(name="<ns>-2")),
        delete(f"{NAMESPACES}/<ns>-2/configmaps"),
    ),
)
