"""Discovery, /version, health, authentication, and paths and methods that lead nowhere."""

from .kinds import KINDS
from .objects import CLUSTER_ROLES, CONFIGMAPS, NAMESPACES, A, configmap, named, names
from .play import row, table
from .steps import create, delete, get, patch, post, put, send, watch

REVIEWS = ["authentication.k8s.io/v1", "authorization.k8s.io/v1"]
GROUP_VERSIONS = sorted({kind.api_version for kind in KINDS} - {"v1"} | set(REVIEWS))
GROUPS = sorted({version.split("/")[0] for version in GROUP_VERSIONS})
HEALTH = ["/healthz", "/livez", "/readyz"]


def built_in_groups(body):
    return body | {"groups": [g for g in body["groups"] if "example." not in g["name"]]}


def without_addresses(body):
    ranges = [entry["clientCIDR"] for entry in body["serverAddressByClientCIDRs"]]
    return body | {"serverAddressByClientCIDRs": ranges}


def resources(body):
    """Subresources aside, which have their own rows."""
    kept = [resource for resource in body["resources"] if "/" not in resource["name"]]
    return body | {"resources": {resource["name"]: resource for resource in kept}}


def release(body):
    return [sorted(body), body["major"], body["minor"], body["gitVersion"].startswith("v1.34.")]


test_discovery = table(
    row("/api", get("/api", view=without_addresses), get("/api/", view=without_addresses)),
    row("/apis", get("/apis", view=built_in_groups), get("/apis/", view=built_in_groups)),
    row("/api/v1", get("/api/v1", view=resources), get("/api/v1/", view=resources)),
    *(row(group, get(f"/apis/{group}"), get(f"/apis/{group}/")) for group in GROUPS),
    *(row(version, get(f"/apis/{version}", view=resources)) for version in GROUP_VERSIONS),
    row("/version", get("/version", view=release), get("/version/", view=release)),
    row(
        "the first namespaces",
        get(
            NAMESPACES,
            view=lambda body: (
                {"default", "kube-system", "kube-public", "kube-node-lease"} <= set(names(body))
            ),
        ),
    ),
)

test_health = table(
    *(row(path, get(path), get(path, user=None), get(path, user="alice")) for path in HEALTH),
    *(row(f"{path}/ping", get(f"{path}/ping")) for path in HEALTH),
    row("an unknown check", get("/readyz/absent")),
    row("verbose", get("/readyz?verbose", view=lambda text: text.splitlines()[-1])),
    row("HEAD", send("HEAD", "/healthz")),
)


def authorized(value):
    return {"user": None, "headers": {"Authorization": value}}


test_authentication = table(
    row("anyone may see the version", get("/version", user=None, view=release)),
    *(
        row(f"nobody may see {path}", get(path, user=None))
        for path in [
            "/",
            "/api",
            "/apis",
            "/api/v1",
            "/metrics",
            "/absent",
            "/apis/absent/v1/things",
        ]
    ),
    *(
        row(
            f"{user} may do nothing",
            create(CONFIGMAPS, configmap("a")),
            get(A, user=user),
            get(CONFIGMAPS, user=user),
            get(f"{CONFIGMAPS}/absent", user=user),
            get(f"{CLUSTER_ROLES}/admin", user=user),
            watch(CONFIGMAPS, user=user),
            post(CONFIGMAPS, configmap("b"), user=user),
            post(CONFIGMAPS, "{", user=user),
            put(A, configmap("a"), user=user),
            patch(A, {}, user=user),
            delete(A, user=user),
            delete(CONFIGMAPS, user=user),
            get("/metrics", user=user),
            get(CONFIGMAPS),
        )
        for user in (None, "alice")
    ),
    row(
        "a token of system:masters",
        create(CONFIGMAPS, configmap("a"), user="root"),
        get(A, user="root"),
    ),
    *(
        row(f"a wrong token at {path}", get(path, **authorized("Bearer wrong")))
        for path in ["/version", "/healthz", "/api", NAMESPACES, "/absent"]
    ),
    *(
        row(f"Authorization: {value!r}", get(NAMESPACES, **authorized(value)))
        for value in ["", "Bearer", "bearer wrong", "Bearer a b", "Basic YTpi", "wrong"]
    ),
    row(
        "a certificate outranks a wrong token",
        get(CONFIGMAPS, headers={"Authorization": "Bearer wrong"}),
    ),
)

test_unknown_paths = table(
    *(
        row(path, get(path))
        for path in [
            "/absent",
            "/api/v2",
            "/api/v2/pods",
            "/api/v1/absent",
            "/api/v1/absent/a",
            "/api/v1/Pods",
            "/api/v1/pod",
            "/api/v1/pods/a",
            "/api/v1/namespaces/<ns>/absent",
            "/api/v1/namespaces/<ns>/nodes",
            "/api/v1/namespaces/<ns>/nodes/a",
            "/api/v1/namespaces/<ns>/configmaps/",
            "/api/v1/namespaces/<ns>/configmaps/absent",
            "/api/v1/namespaces/<ns>/configmaps/Not_A_Name",
            "/api/v1/namespaces/<ns>/configmaps/a%25b",
            "/api/v1/namespaces/absent",
            "/api/v1/namespaces/absent/configmaps",
            "/api/v1/namespaces/absent/configmaps/a",
            "/api/v1/nodes/absent",
            "/apis/absent",
            "/apis/absent/v1",
            "/apis/absent/v1/things",
            "/apis/apps/v2",
            "/apis/apps/v1beta1/deployments",
            "/apis/apps/v1/absent",
            "/apis/apps/v1/pods",
            "/apis/apps/v1/namespaces/<ns>/deployments/absent",
        ]
    ),
    *(
        row(f"an object's {suffix}", create(CONFIGMAPS, configmap("a")), get(A + suffix))
        for suffix in ["/", "/status", "/absent", "/absent/deeper"]
    ),
    row(
        "an escaped name",
        create(CLUSTER_ROLES, named("<id>:a b")),
        get(f"{CLUSTER_ROLES}/<id>%3Aa%20b"),
    ),
)

test_wrong_methods = table(
    row("POST to an object", create(CONFIGMAPS, configmap("a")), post(A, configmap("a"))),
    row("PUT to a collection", put(CONFIGMAPS, configmap("a"))),
    row("PATCH to a collection", patch(CONFIGMAPS, {})),
    row("POST across namespaces", post("/api/v1/configmaps", configmap("a", namespace="<ns>"))),
    row("DELETE across namespaces", delete("/api/v1/configmaps", labelSelector="row=<id>")),
    row("DELETE of all namespaces", delete(NAMESPACES, labelSelector="row=<id>")),
    *(
        row(f"{method} to a collection", send(method, CONFIGMAPS))
        for method in ["HEAD", "OPTIONS", "BREW"]
    ),
    *(
        row(f"POST to {path}", post(path, {}))
        for path in ["/version", "/api", "/api/v1", "/apis/apps/v1"]
    ),
    row("GET of what is only created", get("/apis/authentication.k8s.io/v1/tokenreviews")),
)

test_accept = table(
    *(
        row(
            accept,
            create(CONFIGMAPS, configmap("a")),
            get(A, headers={"Accept": accept}),
            get(CONFIGMAPS, headers={"Accept": accept}),
        )
        for accept in [
            "*/*",
            "application/*",
            "application/json; charset=utf-8",
            "text/html",
            "text/html, application/json;q=0.5",
            "application/json;as=Absent;v=v1;g=meta.k8s.io",
        ]
    ),
    row("a Content-Type on GET", get(CONFIGMAPS, headers={"Content-Type": "text/plain"})),
    row("unknown parameters", get(CONFIGMAPS, absent="1", pretty="true", timeout="10s")),
    row("a wrong timeout", get(CONFIGMAPS, timeout="soon")),
)
