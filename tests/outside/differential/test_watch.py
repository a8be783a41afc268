"""Watch: where it starts, what it selects, bookmarks, streaming lists and how it ends."""

from .objects import (
    CONFIGMAPS,
    EVENTS,
    FAR_AHEAD,
    NAMESPACES,
    PODS,
    A,
    B,
    configmap,
    data,
    event,
    meta,
    named,
    pod,
)
from .play import row, table
from .steps import compact, create, delete, get, patch, watch

WEB = {"tier": "web"}
BEFORE = [
    create(CONFIGMAPS, configmap("b", labels=WEB)),
    create(CONFIGMAPS, configmap("a")),
    patch(A, data("changed")),
    # Brings the reference's cache up to date, so that "any version" has one answer.
    get(CONFIGMAPS),
]
AFTER = [patch(A, data("again")), delete(B), create(CONFIGMAPS, configmap("last", labels=WEB))]


def watching(name, events, path=CONFIGMAPS, **query):
    return row(name, *BEFORE, watch(path, events, **query), *AFTER)


def refused(name, **query):
    """If it is not refused after all, the watch ends by itself."""
    return row(name, watch(CONFIGMAPS, timeoutSeconds=1, **query))


test_start = table(
    watching("unset", 5),
    watching("empty", 5, resourceVersion=""),
    watching("0", 5, resourceVersion="0"),
    watching("00", 5, resourceVersion="00"),
    refused("unset, with a continue token", **{"continue": "x"}),
    watching("before the first write", 6, resourceVersion="<0.version-1>"),
    watching("the first write", 5, resourceVersion="<0.version>"),
    watching("the latest write", 3, resourceVersion="<2.version>"),
    watching("a list's version", 3, resourceVersion="<3.version>"),
    row("all in the past", *BEFORE, *AFTER, watch(CONFIGMAPS, 5, resourceVersion="<0.version>")),
    row("nothing there yet", watch(CONFIGMAPS, 1), create(CONFIGMAPS, configmap("a"))),
    row(
        "the future",
        BEFORE[0],
        watch(CONFIGMAPS, resourceVersion=FAR_AHEAD, timeoutSeconds=1),
        patch(B, data("new")),
    ),
    row(
        "a name deleted and used again",
        create(CONFIGMAPS, configmap("a")),
        delete(A),
        create(CONFIGMAPS, configmap("a")),
        watch(CONFIGMAPS, 2, resourceVersion="<0.version>"),
    ),
    *(refused(f"version {version}", resourceVersion=version) for version in ["x", "-1"]),
    *(
        refused(f"match {match}", resourceVersion="1", resourceVersionMatch=match)
        for match in ["Exact", "NotOlderThan"]
    ),
    watching("a limit is ignored", 5, limit=1),
)

test_spelling = table(
    *(watching(f"watch={value}", 5, watch=value) for value in ["1", "True", "yes", ""]),
    *(
        row(f"watch={value}", *BEFORE, get(CONFIGMAPS, watch=value))
        for value in ["0", "false", "False"]
    ),
    row("on an object it is a get", *BEFORE, get(A, watch=True)),
    watching("the old path", 5, "/api/v1/watch/namespaces/<ns>/configmaps", watch=None),
    watching(
        "the old path of an object", 2, "/api/v1/watch/namespaces/<ns>/configmaps/a", watch=None
    ),
    refused("an unknown type", headers={"Accept": "text/html"}),
)

MOVES = [
    patch(A, meta(labels=WEB)),
    patch(A, data("inside")),
    patch(A, meta(labels={"tier": "db"}) | data("leaving")),
    patch(A, data("outside")),
    delete(A),
    delete(B),
]

test_selectors = table(
    row("entering and leaving", *BEFORE, watch(CONFIGMAPS, 5, labelSelector="tier=web"), *MOVES),
    row(
        "entering and leaving, in the past",
        *BEFORE,
        *MOVES,
        watch(CONFIGMAPS, 4, labelSelector="tier=web", resourceVersion="<2.version>"),
    ),
    row("a negation", *BEFORE, watch(CONFIGMAPS, 5, labelSelector="tier!=web"), *MOVES),
    watching("one name", 2, fieldSelector="metadata.name=b"),
    watching("a name that is yet to come", 1, fieldSelector="metadata.name=last"),
    watching("all but one name", 3, fieldSelector="metadata.name!=a"),
    watching(
        "a namespace, as a field", 5, "/api/v1/configmaps", fieldSelector="metadata.namespace=<ns>"
    ),
    row(
        "other namespaces and kinds",
        watch(CONFIGMAPS, 1),
        create(NAMESPACES, named("<ns>-2"), view=bool),
        create(f"{NAMESPACES}/<ns>-2/configmaps", named("a")),
        create(PODS, pod("a")),
        create(CONFIGMAPS, named("a")),
    ),
    row(
        "the pods of a node",
        watch("/api/v1/pods", 3, fieldSelector="spec.nodeName=<id>"),
        watch(PODS, 2, fieldSelector="spec.nodeName="),
        create(PODS, pod("unbound")),
        create(PODS, pod("elsewhere", {"nodeName": "other"})),
        create(PODS, pod("here", {"nodeName": "<id>"})),
        delete(f"{PODS}/here", gracePeriodSeconds=0),
        create(PODS, pod("last")),
    ),
    row(
        "leaving a field selector",
        create("/api/v1/nodes", named("<id>")),
        watch("/api/v1/nodes", 3, fieldSelector="metadata.name=<id>,spec.unschedulable=false"),
        patch("/api/v1/nodes/<id>", {"spec": {"unschedulable": True}}),
        patch("/api/v1/nodes/<id>", {"spec": {"unschedulable": False}}),
        delete("/api/v1/nodes/<id>"),
    ),
    refused("a malformed selector", labelSelector="a b"),
    refused("an unknown field", fieldSelector="data.k=v"),
)

STREAMING = {
    "sendInitialEvents": True,
    "resourceVersionMatch": "NotOlderThan",
    "allowWatchBookmarks": True,
}


def streaming(name, events, **query):
    return watching(name, events, **STREAMING | query)


test_streaming_lists = table(
    streaming("unset", 6),
    streaming("0", 6, resourceVersion="0"),
    streaming("an old version", 6, resourceVersion="<0.version>"),
    streaming("under a selector", 4, labelSelector="tier=web"),
    streaming("of one name", 3, fieldSelector="metadata.name=b"),
    streaming("without bookmarks", 5, allowWatchBookmarks=None),
    streaming("no initial events", 3, sendInitialEvents=False, allowWatchBookmarks=None),
    streaming(
        "no initial events, from a version",
        5,
        sendInitialEvents=False,
        allowWatchBookmarks=None,
        resourceVersion="<0.version>",
    ),
    row("of nothing", watch(CONFIGMAPS, 2, **STREAMING), create(CONFIGMAPS, configmap("a"))),
    row("from the future", BEFORE[0], watch(CONFIGMAPS, resourceVersion=FAR_AHEAD, **STREAMING)),
    refused("without a match", sendInitialEvents=True),
    refused("false without a match", sendInitialEvents=False),
    refused(
        "an exact match", **STREAMING | {"resourceVersionMatch": "Exact", "resourceVersion": "1"}
    ),
    refused("with a token", **STREAMING | {"continue": "x"}),
)

test_end = table(
    row("at its timeout", *BEFORE, watch(CONFIGMAPS, timeoutSeconds=1)),
    row(
        "with a bookmark before the timeout",
        *BEFORE,
        watch(
            CONFIGMAPS, 1, resourceVersion="<2.version>", timeoutSeconds=5, allowWatchBookmarks=True
        ),
        create(NAMESPACES, named("<id>"), view=bool),
        get(CONFIGMAPS),
    ),
    watching("a timeout of 0 is none", 5, timeoutSeconds=0),
    row("a timeout that is no number", watch(CONFIGMAPS, timeoutSeconds="x")),
)

# The reference's cache would go on serving any other kind.
COMPACTED = [*(create(EVENTS, event(name)) for name in "abcd"), compact()]

test_compacted = table(
    row("an expired version", *COMPACTED, watch(EVENTS, resourceVersion="<0.version>")),
    row(
        "a new list's version",
        *COMPACTED,
        get(EVENTS),
        watch(EVENTS, 1, resourceVersion="<-1.version>"),
        delete(f"{EVENTS}/a"),
    ),
    row("unset", *COMPACTED, watch(EVENTS, 5), delete(f"{EVENTS}/a")),
)
