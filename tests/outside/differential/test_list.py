"""List and get: order, versions, pages and selectors."""

from .objects import (
    CONFIGMAPS,
    EVENTS,
    FAR_AHEAD,
    NAMESPACES,
    A,
    B,
    C,
    configmap,
    data,
    event,
    named,
    names,
)
from .play import row, table
from .steps import compact, create, delete, get, patch

HISTORY = [
    create(CONFIGMAPS, configmap("a")),
    create(CONFIGMAPS, configmap("b")),
    patch(A, data("new")),
    delete(B),
    create(CONFIGMAPS, configmap("c")),
    # Brings the reference's cache up to date, so that "any version" has one answer.
    get(CONFIGMAPS),
]
VERSIONS = {
    "unset": None,
    "empty": "",
    "0": "0",
    "old": "<1.version>",
    "latest": "<4.version>",
    "x": "x",
    "-1": "-1",
    "2^64": str(2**64),
}

test_versions = table(
    *(
        row(
            f"version {name}, match {match}",
            *HISTORY,
            get(CONFIGMAPS, resourceVersion=version, resourceVersionMatch=match),
            get(CONFIGMAPS, resourceVersion=version, resourceVersionMatch=match, limit=1),
        )
        for name, version in VERSIONS.items()
        for match in (None, "Exact", "NotOlderThan", "Other")
    ),
    *(
        row(
            f"get at version {name}",
            *HISTORY,
            get(A, resourceVersion=version),
            get(B, resourceVersion=version),
        )
        for name, version in VERSIONS.items()
    ),
    row(
        "each moment of the past",
        *HISTORY,
        *(
            get(CONFIGMAPS, resourceVersion=version, resourceVersionMatch="Exact")
            for version in ["<0.version-1>", "<0.version>", "<2.version>", "<4.version-1>"]
        ),
    ),
    row(
        "the past by name",
        *HISTORY,
        get(
            CONFIGMAPS,
            resourceVersion="<1.version>",
            resourceVersionMatch="Exact",
            fieldSelector="metadata.name=b",
        ),
    ),
    row("get from the future", HISTORY[0], get(A, resourceVersion=FAR_AHEAD)),
    *(
        row(
            f"list from the future, match {match}",
            HISTORY[0],
            get(CONFIGMAPS, resourceVersion=FAR_AHEAD, resourceVersionMatch=match),
        )
        for match in (None, "Exact")
    ),
    row("sendInitialEvents on a list", get(CONFIGMAPS, sendInitialEvents=True)),
)

FIVE = [create(CONFIGMAPS, configmap(name, labels={"odd": str(name in "ace")})) for name in "ecadb"]


def following(step=-1, **query):
    return get(CONFIGMAPS, **{"continue": f"<{step}.continue>"}, **query)


def paging(name, *steps):
    return row(name, *FIVE, *steps)


test_pages = table(
    paging("to the end", get(CONFIGMAPS, limit=2), following(limit=2), following(limit=2)),
    *(
        paging(f"limit {limit}", get(CONFIGMAPS, limit=limit))
        for limit in (0, 4, 5, 6, -1, "", "x", 2**63)
    ),
    paging("the limit changes", get(CONFIGMAPS, limit=1), following(limit=3), following()),
    paging(
        "a token used twice", get(CONFIGMAPS, limit=2), following(limit=2), following(-2, limit=2)
    ),
    paging(
        "writes between pages are not seen",
        get(CONFIGMAPS, limit=2),
        patch(C, data("new")),
        delete(f"{CONFIGMAPS}/d"),
        create(CONFIGMAPS, configmap("cc")),
        following(5, limit=2),
        following(limit=2),
        get(CONFIGMAPS),
    ),
    paging("the last of a page is deleted", get(CONFIGMAPS, limit=2), delete(B), following(5)),
    paging(
        "under a label selector",
        get(CONFIGMAPS, limit=2, labelSelector="odd=True"),
        following(limit=2, labelSelector="odd=True"),
    ),
    paging(
        "a full page with only misses after it",
        get(CONFIGMAPS, limit=2, labelSelector="odd=False"),
        following(limit=2, labelSelector="odd=False"),
    ),
    paging("under a field selector", get(CONFIGMAPS, limit=2, fieldSelector="metadata.name!=a")),
    paging("of one name", get(CONFIGMAPS, limit=1, fieldSelector="metadata.name=a")),
    paging("nothing matches", get(CONFIGMAPS, limit=1, labelSelector="absent")),
    paging(
        "from an old version", get(CONFIGMAPS, limit=2, resourceVersion="<2.version>"), following()
    ),
    paging("a token with version 0", get(CONFIGMAPS, limit=2), following(resourceVersion="0")),
    paging(
        "a token with a version",
        get(CONFIGMAPS, limit=2),
        following(resourceVersion="<-1.version>"),
    ),
    paging(
        "a token with a match",
        get(CONFIGMAPS, limit=2),
        following(resourceVersion="0", resourceVersionMatch="NotOlderThan"),
    ),
    *(
        paging(f"the token {token!r}", get(CONFIGMAPS, **{"continue": token}))
        for token in ["", "x", "!", "e30", "bnVsbA"]
    ),
)


def in_namespace(suffix, name):
    return create(f"{NAMESPACES}/<id>{suffix}/configmaps", configmap(name, labels={"row": "<id>"}))


EVERYWHERE = "/api/v1/configmaps"

test_order = table(
    row("empty", get(CONFIGMAPS)),
    row(
        "by the bytes of the name",
        *(create(CONFIGMAPS, named(name)) for name in ["a0", "a.b", "a", "a-b", "10", "9"]),
        get(CONFIGMAPS),
    ),
    row(
        "by the bytes of namespace/name",
        *(create(NAMESPACES, named(f"<id>{suffix}"), view=bool) for suffix in ["", "-a", "0"]),
        *(in_namespace(suffix, name) for suffix in ["", "-a", "0"] for name in "ba"),
        get(EVERYWHERE, labelSelector="row=<id>"),
        get(f"{NAMESPACES}/<id>/configmaps"),
        get(EVERYWHERE, fieldSelector="metadata.namespace=<id>"),
        get(EVERYWHERE, labelSelector="row=<id>", fieldSelector="metadata.name=a"),
        get(EVERYWHERE, labelSelector="row=<id>", limit=3),
        get(EVERYWHERE, labelSelector="row=<id>", **{"continue": "<-1.continue>"}),
    ),
)

# The reference's cache would go on serving any other kind.
COMPACTED = [
    create(EVENTS, event("a")),
    create(EVENTS, event("b")),
    get(EVENTS, limit=1),
    create(EVENTS, event("c")),
    create(EVENTS, event("d")),
    compact(),
]

test_compacted = table(
    row(
        "an exact version",
        *COMPACTED,
        get(EVENTS, resourceVersion="<0.version>", resourceVersionMatch="Exact"),
    ),
    row("a version with a limit", *COMPACTED, get(EVENTS, resourceVersion="<0.version>", limit=1)),
    row(
        "not older than",
        *COMPACTED,
        get(EVENTS, resourceVersion="<0.version>"),
        get(f"{EVENTS}/a", resourceVersion="<0.version>"),
    ),
    row(
        "a token, and the one offered in its place",
        *COMPACTED,
        get(EVENTS, **{"continue": "<2.continue>"}),
        get(EVENTS, **{"continue": "<-1.continue>"}),
    ),
)

LABELLED = {
    "none": {},
    "empty": {"env": ""},
    "prod": {"env": "prod", "n": "1"},
    "test": {"env": "test", "n": "10", "example.com/tier": "web"},
    "words": {"env": "in", "in": "notin", "n": "x"},
}
LABEL_SELECTORS = {
    "equality": ["env=prod", "env==prod", "env!=prod", "env=", "env!=", "env=Prod", "absent!=x"],
    "existence": ["env", "!env", "! env", "example.com/tier", "!absent"],
    "sets": [
        "env in (prod,test)",
        "env notin (prod)",
        "env in ()",
        "env notin ()",
        "env in (prod,)",
        "env in (,prod)",
        "env in (,)",
        "env in (prod,,test)",
        "env in (prod,prod)",
        "env in(prod)",
    ],
    "numbers": [
        "n>1",
        "n<10",
        "n>0,n<5",
        "n>01",
        "n>-1",
        "n>x",
        "n>",
        "n>1.5",
        "n>=1",
        "n>" + "9" * 20,
    ],
    "conjunction": ["env,n", "env=prod,env=test", "env!=prod,env!=test", "env=,!n", "!n,env"],
    "spaces": ["", " ", " env = prod ", "env\t=\nprod", "env in ( prod , test )", "env = , n"],
    "keywords as words": ["in", "in=notin", "env=in", "in in (notin)", "env in (in)", "notin"],
    "stray commas": [",", "env,", ",env", "env=prod,", "env,,n"],
    "bad operators": [
        "=",
        "=prod",
        "!",
        "!env=prod",
        "!!env",
        "env===prod",
        "env=!prod",
        "env prod",
        "env=a=b",
        "env=a b",
        "env IN (prod)",
        "env=prod||n",
    ],
    "bad sets": [
        "env in",
        "env in prod",
        "env in (",
        "env in (prod",
        "env in (a b)",
        "env in ((a))",
        "env in (a))",
        "(env)",
        "env=(prod)",
    ],
    "bad words": [
        "-env",
        "a/b/c",
        "Example.com/a",
        "env=-",
        "env=a/b",
        "env='prod'",
        "é",
        "env in (-)",
        "a" * 64,
        "env=" + "a" * 64,
    ],
}
FIELD_SELECTORS = {
    "equality": [
        "metadata.name=prod",
        "metadata.name==prod",
        "metadata.name!=prod",
        "metadata.name=",
        "metadata.name!=",
        "metadata.name=absent",
    ],
    "namespace": [
        "metadata.namespace=<ns>",
        "metadata.namespace=other",
        "metadata.namespace!=<ns>",
        "metadata.namespace=",
    ],
    "conjunction": [
        "metadata.name!=prod,metadata.name!=test",
        "metadata.name=prod,metadata.name=test",
    ],
    "commas": ["", ",", "metadata.name=prod,", ",metadata.name=prod"],
    "escapes": [
        r"metadata.name!=a\,b",
        r"metadata.name!=a\=b",
        r"metadata.name!=a\\b",
        r"metadata.name!=a\b",
        "metadata.name!=a\\",
        "metadata.name!=a=b",
    ],
    "spaces": [" ", "metadata.name = prod", "metadata.name= prod", " metadata.name=prod"],
    "no names": ["metadata.name=a/b", "metadata.name=..", "metadata.name=a%b"],
    "malformed": [
        "metadata.name",
        "!metadata.name",
        "metadata.name in (prod)",
        "metadata.name>a",
        "=",
        "=prod",
        "Metadata.Name=prod",
    ],
}


test_any_version_in_pages = table(
    row("00", *HISTORY, get(CONFIGMAPS, resourceVersion="00", limit=1)),
    row(
        "0 with a token",
        *HISTORY,
        create(CONFIGMAPS, configmap("d")),
        get(CONFIGMAPS, limit=1),
        get(CONFIGMAPS, resourceVersion="0", limit=1, **{"continue": "<-1.continue>"}),
    ),
)


def selecting(name, *queries):
    objects = [create(CONFIGMAPS, named(key, labels=labels)) for key, labels in LABELLED.items()]
    return row(name, *objects, *(get(CONFIGMAPS, view=names, **query) for query in queries))


test_label_selectors = table(
    *(
        selecting(name, *({"labelSelector": text} for text in texts))
        for name, texts in LABEL_SELECTORS.items()
    ),
    selecting("given twice", {"labelSelector": ["env=prod", "env=test"]}),
    selecting(
        "with a field selector", {"labelSelector": "n", "fieldSelector": "metadata.name!=prod"}
    ),
)

test_field_selectors = table(
    *(
        selecting(name, *({"fieldSelector": text} for text in texts))
        for name, texts in FIELD_SELECTORS.items()
    )
)
