"""RBAC, impersonation, the reviews and service account tokens.

Rows act as the user <id>, by impersonation, so that what they grant reaches no other row.
"""

import json

from .objects import (
    CLUSTER_ROLES,
    CONFIGMAPS,
    HOLD,
    NAMESPACES,
    OTHER_UID,
    PODS,
    A,
    B,
    configmap,
    meta,
    named,
    names,
    pod,
)
from .play import row, table
from .steps import Edited, create, delete, get, patch, post, put, settle, watch

GROUP = "rbac.authorization.k8s.io"
RBAC = f"/apis/{GROUP}/v1"
ROLES = f"{RBAC}/namespaces/<ns>/roles"
BINDINGS = f"{RBAC}/namespaces/<ns>/rolebindings"
CLUSTER_BINDINGS = f"{RBAC}/clusterrolebindings"
ACCOUNTS = f"{NAMESPACES}/<ns>/serviceaccounts"
TOKEN = f"{ACCOUNTS}/robot/token"
WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
AUTHORIZATION = "/apis/authorization.k8s.io/v1"
ACCESS_REVIEWS = f"{AUTHORIZATION}/subjectaccessreviews"
RULES_REVIEWS = f"{AUTHORIZATION}/selfsubjectrulesreviews"

ME = {"kind": "User", "name": "<id>"}
AS_ME = {"headers": {"Impersonate-User": "<id>"}}
ROBOT = "system:serviceaccount:<ns>:robot"
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}


def rule(verbs, resources, groups="", names=None):
    lists = {"verbs": verbs, "resources": resources, "apiGroups": groups, "resourceNames": names}
    return {key: value.split(",") for key, value in lists.items() if value is not None}


def url_rule(verbs, urls):
    return {"verbs": verbs.split(","), "nonResourceURLs": urls.split(",")}


def role(name, *rules):
    return named(name) | {"rules": list(rules)}


def binding(name, kind, role_name, *subjects):
    reference = {"kind": kind, "name": role_name}
    return named(name) | {"roleRef": reference, "subjects": list(subjects or [ME])}


def grant(*rules, to=ME):
    return (
        create(ROLES, role("held", *rules)),
        create(BINDINGS, binding("held", "Role", "held", to)),
        settle(),
    )


def grant_everywhere(*rules, to=ME):
    return (
        create(CLUSTER_ROLES, role("<id>", *rules)),
        create(CLUSTER_BINDINGS, binding("<id>", "ClusterRole", "<id>", to)),
        settle(),
    )


def status(body):
    return body["status"]


def may(user="<id>", groups=None, **attributes):
    key = "nonResourceAttributes" if "path" in attributes else "resourceAttributes"
    spec = {"user": user, "groups": groups, key: attributes}
    return post(ACCESS_REVIEWS, {"spec": spec}, view=status)


def default_objects(body):
    """listwatch fills aggregated roles by itself, as only a controller manager does there."""
    return {
        f"{item['metadata'].get('namespace')}/{item['metadata']['name']}": json.dumps(
            item
            | {"metadata": [item["metadata"]["labels"], item["metadata"]["annotations"]]}
            | ({"rules": None} if "aggregationRule" in item else {}),
            sort_keys=True,
        )
        for item in body["items"]
    }


test_default_objects = table(
    *(
        row(
            plural,
            get(
                f"{RBAC}/{plural}",
                labelSelector="kubernetes.io/bootstrapping=rbac-defaults",
                view=default_objects,
            ),
        )
        for plural in ["clusterroles", "clusterrolebindings", "roles", "rolebindings"]
    )
)

EVERY_VERB = [
    get(A, **AS_ME),
    get(B, **AS_ME),
    get(CONFIGMAPS, view=names, **AS_ME),
    get(CONFIGMAPS, fieldSelector="metadata.name=a", view=names, **AS_ME),
    get("/api/v1/configmaps", fieldSelector="metadata.namespace=<ns>", view=names, **AS_ME),
    get(f"{NAMESPACES}/default/configmaps/a", **AS_ME),
    get(f"{NAMESPACES}/<ns>", **AS_ME),
    watch(CONFIGMAPS, events=1, fieldSelector="metadata.name=a", **AS_ME),
    post(CONFIGMAPS, configmap("c"), **AS_ME),
    put(A, configmap("a"), **AS_ME),
    patch(A, {}, **AS_ME),
    patch(B, configmap("b"), "apply", fieldManager="m", **AS_ME),
    delete(A, dryRun="All", **AS_ME),
    delete(CONFIGMAPS, labelSelector="none", view=names, **AS_ME),
]

RULES = {
    "reading": rule("get,list,watch", "configmaps"),
    "writing": rule("create,update,delete", "configmaps"),
    "patch does not create": rule("patch,deletecollection", "configmaps"),
    "by name": rule("*", "configmaps", names="a,b,c"),
    "a star is no name": rule("*", "configmaps", names="*"),
    "everything": rule("*", "*", "*"),
    "another group": rule("*", "*", "apps"),
}

test_requests = table(
    *(
        row(f"{name}, {scope.__name__}", create(CONFIGMAPS, configmap("a")), *scope(r), *EVERY_VERB)
        for name, r in RULES.items()
        for scope in (grant, grant_everywhere)
    ),
    row(
        "changes take effect",
        *grant(rule("list", "configmaps")),
        get(CONFIGMAPS, **AS_ME),
        patch(f"{ROLES}/held", {"rules": [rule("list", "pods")]}),
        settle(),
        get(CONFIGMAPS, **AS_ME),
        get(PODS, **AS_ME),
        delete(f"{ROLES}/held"),
        settle(),
        get(PODS, **AS_ME),
        may(verb="list", resource="pods", namespace="<ns>"),
    ),
    row(
        "paths",
        *grant_everywhere(url_rule("get", "/exact,/tree/*,/start*"), url_rule("*", "/any")),
        *(
            may(verb=verb, path=path)
            for verb in ["get", "post"]
            for path in [
                "/exact",
                "/exact/",
                "/tree",
                "/tree/",
                "/tree/a/b",
                "/started",
                "/any",
                "",
            ]
        ),
        get("/exact", **AS_ME),
        get("/other", **AS_ME),
    ),
    row(
        "a role binding gives no paths",
        create(BINDINGS, binding("b", "ClusterRole", "cluster-admin")),
        settle(),
        get("/metrics", **AS_ME),
        get(CONFIGMAPS, **AS_ME),
    ),
    row(
        "a role binding reaches nothing outside its namespace",
        create(NAMESPACES, named("<id>"), view=lambda _: None),
        create(BINDINGS, binding("b", "ClusterRole", "cluster-admin")),
        settle(),
        *(
            step
            for path in [f"{NAMESPACES}/<ns>/namespaces", f"{NAMESPACES}/<ns>/nodes"]
            for step in [
                get(path, **AS_ME),
                get(f"{path}/<id>", **AS_ME),
                get(f"{path}/<id>/status", **AS_ME),
                post(path, named("<id>-new"), dryRun="All", **AS_ME),
                delete(f"{path}/<id>", dryRun="All", **AS_ME),
            ]
        ),
        post(f"{RBAC}/namespaces/<ns>/clusterroles", role("<id>"), **AS_ME),
        post(f"{AUTHORIZATION}/namespaces/<ns>/subjectaccessreviews", {}, **AS_ME),
        post(CONFIGMAPS, configmap("a", namespace="<id>"), **AS_ME),
    ),
    row(
        "a name in a selector or an old watch path shows only that object",
        create(CONFIGMAPS, configmap("a")),
        create(CONFIGMAPS, configmap("b")),
        *grant(rule("list,watch,deletecollection", "configmaps", names="b")),
        *(
            get(CONFIGMAPS, fieldSelector=selector, view=names, **AS_ME)
            for selector in ["metadata.name==b", "metadata.name!=b", ["metadata.name=b", ""]]
        ),
        delete(CONFIGMAPS, fieldSelector="metadata.name=b", **AS_ME),
        watch("/api/v1/watch/namespaces/<ns>/configmaps/b", events=1, **AS_ME),
        watch("/api/v1/watch/namespaces/<ns>/configmaps", events=1, **AS_ME),
    ),
    row(
        "subresources",
        *grant(rule("get", "pods,services/*"), rule("update", "*/status"), rule("patch", "*")),
        *(
            may(verb=verb, resource=resource, subresource=part, namespace="<ns>")
            for verb in ["get", "update", "patch"]
            for resource in ["pods", "services"]
            for part in ["", "status", "log"]
        ),
    ),
    *(
        row(
            f"the subject {subject}",
            *grant(rule("get", "pods"), to=subject),
            *(
                may(user, groups, verb="get", resource="pods", namespace=namespace)
                for user, groups in [("robot", []), (ROBOT, []), ("x", ["robot"])]
                for namespace in ["<ns>", "", "default"]
            ),
        )
        for subject in [
            {"kind": "User", "name": "robot"},
            {"kind": "User", "name": ROBOT},
            {"kind": "Group", "name": "robot"},
            {"kind": "ServiceAccount", "name": "robot"},
            {"kind": "ServiceAccount", "name": "robot", "namespace": "default"},
        ]
    ),
    row(
        "a slash does not move from a name to a namespace",
        *grant(rule("get", "pods"), to={"kind": "User", "name": "a/b"}),
        may("b", verb="get", resource="pods", namespace="<ns>/a"),
    ),
)

BAD_RULES = [
    {},
    {"verbs": ["get"], "resources": ["pods"]},
    {"verbs": ["get"], "resourceNames": ["a"]},
    url_rule("get", "/a"),
    url_rule("get", "/a") | {"apiGroups": [""]},
]
BAD_SUBJECTS = [
    {},
    {"kind": "User"},
    {"kind": "Group", "name": "a", "apiGroup": "other"},
    {"kind": "Robot", "name": "a"},
    {"kind": "ServiceAccount", "name": "a"},
    {"kind": "ServiceAccount", "name": "A", "namespace": "B", "apiGroup": GROUP},
]
BAD_REFERENCES = [
    {},
    {"kind": "Role", "name": "a"},
    {"kind": "ClusterRole", "name": "a/b"},
    {"kind": "ClusterRole", "name": "a", "apiGroup": "other"},
]
BAD_SELECTORS = [
    [],
    [{"matchLabels": {"a b": "c"}}],
    [{"matchExpressions": [{"key": "a", "operator": "Near"}]}],
    [{"matchExpressions": [{"key": "a", "operator": "In"}]}],
]


def without_descriptions(body):
    columns = [column | {"description": ""} for column in body["columnDefinitions"]]
    ages = [number for number, column in enumerate(columns) if column["name"] == "Age"]
    cells = body["rows"][0]["cells"]
    return [columns, [cell for number, cell in enumerate(cells) if number not in ages]]


test_kinds = table(
    *(
        row(f"rules of {path}", *(post(path, role("<id>", r), dryRun="All") for r in BAD_RULES))
        for path in [ROLES, CLUSTER_ROLES]
    ),
    *(
        row(
            f"subjects and references of {path}",
            *(
                post(path, binding("<id>", "ClusterRole", "a", s), dryRun="All")
                for s in BAD_SUBJECTS
            ),
            *(post(path, named("<id>") | {"roleRef": r}, dryRun="All") for r in BAD_REFERENCES),
            create(
                path, binding("<id>", "ClusterRole", "a", ME, {"kind": "Group", "name": "<id>"})
            ),
            patch(f"{path}/<id>", {"roleRef": {"name": "b"}}),
            get(f"{path}/<id>", headers=TABLE, view=without_descriptions),
        )
        for path in [BINDINGS, CLUSTER_BINDINGS]
    ),
    row(
        "aggregation rules",
        *(
            post(CLUSTER_ROLES, named("<id>") | {"aggregationRule": {"clusterRoleSelectors": each}})
            for each in BAD_SELECTORS
        ),
    ),
    row(
        "a service account",
        create(ACCOUNTS, named("a") | {"secrets": [{"name": "s", "namespace": "other"}]}),
        get(f"{ACCOUNTS}/a", headers=TABLE, view=without_descriptions),
    ),
)

WRITES_RBAC = rule("create,update,patch", "*", GROUP)
HELD = [
    rule("get,list", "pods,*/status"),
    rule("watch", "pods"),
    rule("*", "secrets", names="a,b"),
    rule("get", "*", "apps"),
]
WANTED = [
    rule("get,list,watch", "pods"),
    rule("get,watch", "pods,pods/status"),
    rule("get", "nodes/status,*/status"),
    rule("*", "pods"),
    rule("get", "pods", "*"),
    rule("get", "pods", ",apps"),
    rule("get", "*", "apps"),
    rule("delete,*", "secrets", names="b,a"),
    rule("get", "secrets", names="a,c"),
    rule("get", "secrets"),
    {"verbs": ["get"]},
]
AGGREGATION = {"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"<id>": "x"}}]}}

test_escalation = table(
    row(
        "roles",
        *grant(WRITES_RBAC, *HELD),
        *(post(ROLES, role("new", each), dryRun="All", **AS_ME) for each in WANTED),
        put(f"{ROLES}/new", role("new", rule("*", "*")), **AS_ME),
        patch(f"{ROLES}/held", {"rules": [rule("*", "*")]}, **AS_ME),
        patch(
            f"{ROLES}/new",
            role("new", rule("*", "*")) | {"apiVersion": f"{GROUP}/v1", "kind": "Role"},
            "apply",
            fieldManager="m",
            **AS_ME,
        ),
    ),
    row(
        "paths and aggregation",
        *grant_everywhere(WRITES_RBAC, url_rule("get", "/a/*")),
        *(
            post(CLUSTER_ROLES, role("<id>-new", url_rule("get", url)), dryRun="All", **AS_ME)
            for url in ["/a/b", "/a/*", "/a/b/*", "/a*", "*"]
        ),
        post(CLUSTER_ROLES, named("<id>-new") | AGGREGATION, **AS_ME),
        create(CLUSTER_ROLES, named("<id>-new") | AGGREGATION),
        patch(f"{CLUSTER_ROLES}/<id>-new", {"aggregationRule": None}, **AS_ME),
    ),
    row(
        "only owners and finalizers are free",
        create(ROLES, role("strong", rule("*", "*"))),
        create(BINDINGS, binding("strong", "Role", "strong", {"kind": "User", "name": "x"})),
        *grant(WRITES_RBAC),
        *(
            patch(f"{path}/strong", change, **AS_ME)
            for path in [ROLES, BINDINGS]
            for change in [meta(finalizers=[HOLD]), meta(labels={"a": "b"}), meta(finalizers=None)]
        ),
        put(f"{BINDINGS}/strong", Edited(-1, {"subjects": [ME]}), **AS_ME),
    ),
    row(
        "escalate by name",
        *grant(WRITES_RBAC, rule("escalate", "roles", GROUP, "new")),
        post(ROLES, role("new", rule("*", "*")), **AS_ME),
        put(f"{ROLES}/new", role("new", rule("*", "*")), **AS_ME),
        put(f"{ROLES}/other", role("other", rule("*", "*")), **AS_ME),
    ),
    row(
        "bindings",
        create(ROLES, role("weak", rule("get", "pods"))),
        *grant(WRITES_RBAC, *HELD, rule("bind", "clusterroles", GROUP, "system:node,absent")),
        *(
            post(BINDINGS, binding("new", kind, name), dryRun="All", **AS_ME)
            for kind in ["Role", "ClusterRole", "Other"]
            for name in ["weak", "system:node", "cluster-admin", "absent", "", "a/b"]
        ),
    ),
    row(
        "cluster bindings",
        *grant_everywhere(WRITES_RBAC),
        create(BINDINGS, binding("b", "ClusterRole", "cluster-admin")),
        *(
            post(CLUSTER_BINDINGS, binding("<id>-new", kind, name), dryRun="All", **AS_ME)
            for kind in ["Role", "ClusterRole"]
            for name in ["<id>", "cluster-admin", "absent"]
        ),
    ),
)

DISGUISES = [
    {"User": "<id>"},
    {"User": "other"},
    {"User": "system:anonymous"},
    {"User": ROBOT},
    {"User": ROBOT, "Group": "<id>"},
    {"User": "system:serviceaccount:<ns>:Not_A_Name"},
    {"User": "<id>", "Group": "system:masters"},
    {"User": "<id>", "Group": "system:unauthenticated"},
    {"User": "<id>", "Uid": "<id>"},
    {"User": "<id>", "Uid": "other"},
    {"User": "<id>", "Extra-Example.com%2fScope": "<id>"},
    {"User": "<id>", "Extra-Bad%zz": "<id>"},
    {"User": ""},
    {"Group": "<id>"},
    {"Uid": "<id>"},
    {"Extra-Scope": "<id>"},
]


def in_each_disguise(**options):
    for parts in DISGUISES:
        headers = {f"Impersonate-{part}": value for part, value in parts.items()}
        yield post(WHO_AM_I, {}, headers=headers, **options)


test_impersonation = table(
    row("by an administrator", *in_each_disguise()),
    row("without leave", *in_each_disguise(user="alice"), *in_each_disguise(user=None)),
    row(
        "with leave for some",
        *grant(rule("impersonate", "serviceaccounts"), to={"kind": "Group", "name": "testers"}),
        *grant_everywhere(
            rule("impersonate", "users,groups", names="<id>"),
            rule(
                "impersonate", "uids,userextras/example.com/scope", "authentication.k8s.io", "<id>"
            ),
            to={"kind": "User", "name": "bob"},
        ),
        *in_each_disguise(user="bob"),
    ),
)

PODS_HERE = {"resourceAttributes": {"verb": "get", "resource": "pods", "namespace": "<ns>"}}
QUESTIONS = [
    {},
    {"spec": PODS_HERE},
    {"spec": PODS_HERE | {"user": "<id>"}, "status": {"allowed": False, "denied": True}},
    {"spec": PODS_HERE | {"groups": ["system:masters"]}},
    {"spec": PODS_HERE | {"user": "x"}} | named("a"),
    {"spec": PODS_HERE | {"user": "x"}} | meta(uid=OTHER_UID),
    {"spec": PODS_HERE | {"user": "x", "nonResourceAttributes": {}}},
    {"spec": {"user": "x", "nonResourceAttributes": {"verb": "get", "path": "/metrics"}}},
    {"spec": {"user": "x", "resourceAttributes": {}}},
]
SELECTORS = [
    {},
    {"rawSelector": "a=b"},
    {"rawSelector": "a in"},
    {"rawSelector": "a=b", "requirements": [{"key": "a", "operator": "In"}]},
    {"requirements": [{"operator": "Exists", "values": ["a b"]}]},
    {"requirements": [{"key": "a", "operator": "In", "values": ["b"]}]},
    {"requirements": [{"key": "a", "operator": "In", "values": ["b", "c"]}]},
    {"requirements": [{"key": "a", "operator": "Exists"}]},
    {"requirements": [{"key": "a", "operator": "Near"}]},
]


def with_problems_unworded(body):
    said = {key: "(text)" for key in ["evaluationError", "error"] if key in body["status"]}
    return body | {"status": body["status"] | said}


def rules_in_order(body):
    lists = ["resourceRules", "nonResourceRules"]
    ordered = {
        key: sorted(json.dumps(r, sort_keys=True) for r in status(body)[key]) for key in lists
    }
    return body | {"status": status(body) | ordered}


test_reviews = table(
    *(
        row(path, *grant(rule("get", "pods")), *(post(path, q, **who) for q in QUESTIONS))
        for path, who in [
            (ACCESS_REVIEWS, {}),
            (f"{AUTHORIZATION}/namespaces/<ns>/localsubjectaccessreviews", {}),
            (f"{AUTHORIZATION}/selfsubjectaccessreviews", AS_ME),
        ]
    ),
    *(
        row(
            key,
            *(
                post(
                    ACCESS_REVIEWS,
                    {"spec": {"user": "x", "resourceAttributes": {key: each}}},
                    view=with_problems_unworded,
                )
                for each in SELECTORS
            ),
        )
        for key in ["fieldSelector", "labelSelector"]
    ),
    row(
        "not for everyone",
        post(ACCESS_REVIEWS, QUESTIONS[2], user="alice"),
        post(TOKEN_REVIEWS, {"spec": {"token": "x"}}, user="alice"),
    ),
    row(
        "rules",
        *grant(*HELD),
        create(BINDINGS, binding("twice", "ClusterRole", "system:monitoring", ME, ME)),
        create(BINDINGS, binding("dangling", "ClusterRole", "absent")),
        settle(),
        post(RULES_REVIEWS, {"spec": {"namespace": "<ns>"}}, view=rules_in_order, **AS_ME),
        post(RULES_REVIEWS, {"spec": {"namespace": "default"}}, view=rules_in_order, **AS_ME),
        post(RULES_REVIEWS, {"spec": {"namespace": "default"}}, view=rules_in_order),
        post(RULES_REVIEWS, {}),
    ),
    row(
        "tokens that are nobody's",
        post(TOKEN_REVIEWS, {}),
        post(TOKEN_REVIEWS, {"spec": {"token": "a.b.c"}}, view=with_problems_unworded),
    ),
)


def without_secrets(body):
    return body | {"status": sorted(body["status"])}


def its_uid(body):
    return body["metadata"]["uid"]


def ask(metadata=None, **spec):
    body = {"metadata": metadata, "spec": {"audiences": ["vault"]} | spec}
    return post(TOKEN, body, view=without_secrets)


test_token_requests = table(
    row("no such account", ask(), ask(expirationSeconds=1)),
    row(
        "what is asked for",
        create(ACCOUNTS, named("robot")),
        *(ask(expirationSeconds=each) for each in [None, 0, 599, 600, 2**32, 2**32 + 1]),
        *(ask(each) for each in [{"name": "robot"}, {"name": "x"}, {"namespace": "default"}]),
        *(ask({"uid": each}) for each in ["<0.uid>", OTHER_UID]),
        get(TOKEN),
    ),
    row(
        "bound objects",
        create(ACCOUNTS, named("robot")),
        create(
            PODS, pod("own", {"serviceAccountName": "robot", "nodeName": "absent"}), view=its_uid
        ),
        create(PODS, pod("other"), view=its_uid),
        create(f"{NAMESPACES}/<ns>/secrets", named("own"), view=its_uid),
        *(
            ask(boundObjectRef={"apiVersion": "v1", "kind": kind, "name": name})
            for kind in ["Pod", "Secret", "Node", "ConfigMap"]
            for name in ["own", "other", ""]
        ),
        ask(boundObjectRef={"kind": "Pod", "name": "own", "uid": "<1.uid>"}),
        ask(boundObjectRef={"kind": "Pod", "name": "own", "uid": OTHER_UID}),
        ask(boundObjectRef={"kind": "Pod", "name": "own", "apiVersion": "apps/v1"}),
    ),
)
