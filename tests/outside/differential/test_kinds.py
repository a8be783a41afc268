"""What every stored kind must do."""

from .kinds import BY_ID, KINDS
from .objects import HOLD, meta, names, pod
from .play import row, table
from .steps import Edited, create, delete, get, merged, patch, post, put, watch

OURS = {"labelSelector": "row=<id>"}

# kube-apiserver's own controllers write to objects of these kinds at moments of their choosing, so
# only their creation is compared whole.
TENDED = {"CustomResourceDefinition", "APIService", "FlowSchema"}
UNTENDED = [kind for kind in KINDS if kind.kind not in TENDED]


def test_the_table_has_every_stored_kind(reference):
    groups = reference.api.get("/apis")["groups"]
    versions = [version["groupVersion"] for group in groups for version in group["versions"]]
    served = {
        f"{version}/{resource['name']}"
        for version in ["v1", *versions]
        if "example.com" not in version
        for resource in reference.api.get("/api/v1" if version == "v1" else f"/apis/{version}")[
            "resources"
        ]
        if "watch" in resource["verbs"]
    }
    assert set(BY_ID) == served


def life(kind):
    # The reference stores a new claim without its phase, so no first update of one is a no-op.
    first_change = meta(annotations={"a": "b"}) if kind.kind == "PersistentVolumeClaim" else {}
    return row(
        kind.id,
        create(kind.collection, kind.object()),
        post(kind.collection, kind.object()),
        get(kind.item),
        get(kind.collection, **OURS),
        get(kind.everywhere, **OURS),
        watch(kind.collection, events=3, resourceVersion="<0.version>", **OURS),
        put(kind.item, Edited(2, first_change), must_succeed=True),
        put(kind.item, Edited(-1, meta(labels={"tier": "web"})), must_succeed=True),
        put(kind.item, Edited(2, meta(labels={"tier": "stale"}))),
        patch(kind.item, kind.change, must_succeed=True),
        patch(kind.item, kind.change),
        delete(kind.item, must_succeed=True),
        get(kind.item),
        # Admission gives some kinds a finalizer, which no controller is here to remove.
        patch(kind.item, meta(finalizers=None)),
        delete(kind.item),
    )


def untended_part(body):
    if "items" in body:
        return [untended_part(item) for item in body["items"]]
    unsettled = meta(resourceVersion=None, managedFields=None)
    return merged(body, unsettled | {"status": None})


def tended_life(kind):
    options = {"view": untended_part, "must_succeed": True}
    return row(
        kind.id,
        create(kind.collection, kind.object()),
        post(kind.collection, kind.object()),
        get(kind.item, **options),
        get(kind.collection, **OURS, **options),
        patch(kind.item, kind.change, **options),
        put(kind.item, Edited(0)),
        delete(kind.item, **options),
    )


test_life = table(*(tended_life(kind) if kind.kind in TENDED else life(kind) for kind in KINDS))


def generation(body):
    return body.get("metadata", {}).get("generation")


test_generation = table(
    *(
        row(
            kind.id,
            create(kind.collection, kind.object(generation=7, finalizers=[HOLD]), view=generation),
            patch(kind.item, meta(labels={"tier": "web"}), view=generation),
            patch(kind.item, meta(annotations={"note": "x"}), view=generation),
            patch(kind.item, kind.change, view=generation),
            patch(kind.item, meta(generation=99), view=generation),
            delete(kind.item, view=generation),
            delete(kind.item, view=generation),
            patch(kind.item, meta(finalizers=None), view=generation),
        )
        for kind in UNTENDED
    )
)

test_update_without_a_version = table(
    *(
        row(
            kind.id,
            create(kind.collection, kind.object()),
            put(kind.item, Edited(0, meta(resourceVersion=None, labels={"tier": "web"}))),
            delete(kind.collection, **OURS),
        )
        for kind in UNTENDED
    )
)

test_update_of_a_missing_object = table(
    *(row(kind.id, put(kind.item, kind.object(), dryRun="All")) for kind in KINDS)
)

NAMES = [
    *("", "a", "1a", "a-", "-a", "a.b", "a..b", "Upper", "a_b", "a:b", "a b", "é"),
    *(".", "..", "a/b", "a%b", "2001:db8::1", "2001:DB8::1"),
    *("a" * length for length in (52, 53, 63, 64, 253, 254)),
]


def its_name(body):
    return body["metadata"]["name"]


test_names = table(
    *(
        row(
            kind.id,
            *(
                post(kind.collection, kind.object(name=name), dryRun="All", view=its_name)
                for name in NAMES
            ),
        )
        for kind in KINDS
    )
)

# Each field that some kind can be selected by, and a few that none can.
FIELDS = """
    metadata.name metadata.namespace metadata.uid metadata.labels name spec.host spec.nodeName
    spec.restartPolicy spec.schedulerName spec.serviceAccountName spec.hostNetwork status.phase
    status.podIP status.podIPs status.nominatedNodeName spec.unschedulable status.replicas
    status.successful spec.clusterIP spec.type type reason source reportingComponent
    reportingController involvedObject.kind involvedObject.namespace involvedObject.name
    involvedObject.uid involvedObject.apiVersion involvedObject.resourceVersion
    involvedObject.fieldPath regarding.kind regarding.namespace regarding.name regarding.uid
    regarding.apiVersion regarding.resourceVersion regarding.fieldPath spec.signerName spec.driver
    spec.pool.name
""".split()

test_which_fields_select = table(
    *(
        row(
            kind.id,
            *(
                get(kind.collection, fieldSelector=f"{field}=x", resourceVersion="0", view=names)
                for field in FIELDS
            ),
        )
        for kind in KINDS
    )
)


def selecting(kind_id, content, *selectors):
    kind = BY_ID[kind_id]
    negated = [selector.replace("=", "!=") for selector in selectors]
    return row(
        f"{kind_id} {selectors[0]}",
        create(kind.collection, merged(kind.object(), content), view=its_name),
        *(
            get(kind.collection, fieldSelector=selector, view=names, must_succeed=True, **OURS)
            for selector in [*selectors, *negated]
        ),
    )


SUBJECT = {"apiVersion": "v1", "uid": "u", "resourceVersion": "5", "fieldPath": "spec"}
SUBJECT_FIELDS = [
    "kind=Pod",
    "namespace=<ns>",
    "name=web",
    *(f"{k}={v}" for k, v in SUBJECT.items()),
]

test_field_values = table(
    selecting("v1/configmaps", {}, "metadata.name=<id>", "metadata.namespace=<ns>"),
    selecting(
        "v1/pods",
        {},
        "spec.nodeName=",
        "spec.hostNetwork=false",
        "status.podIP=",
        "status.nominatedNodeName=",
        "spec.serviceAccountName=",
    ),
    selecting(
        "v1/pods",
        {},
        "status.phase=Pending",
        "spec.restartPolicy=Always",
        "spec.schedulerName=default-scheduler",
    ),
    selecting(
        "v1/pods",
        {
            "spec": pod("", {"nodeName": "n", "hostNetwork": True, "serviceAccountName": "s"})[
                "spec"
            ]
        },
        "spec.nodeName=n",
        "spec.host=n",
        "spec.hostNetwork=true",
        "spec.serviceAccountName=s",
    ),
    selecting("v1/nodes", {}, "spec.unschedulable=false", "spec.unschedulable="),
    selecting("v1/nodes", {"spec": {"unschedulable": True}}, "spec.unschedulable=true"),
    selecting("v1/namespaces", {}, "status.phase=Active", "metadata.name=<id>"),
    selecting("v1/secrets", {}, "type=Opaque"),
    selecting("v1/secrets", {"type": "example.com/mine"}, "type=example.com/mine"),
    selecting(
        "v1/services", {"spec": {"clusterIP": "None"}}, "spec.clusterIP=None", "spec.type=ClusterIP"
    ),
    selecting("v1/replicationcontrollers", {}, "status.replicas=0", "status.replicas="),
    selecting("batch/v1/jobs", {}, "status.successful=0", "status.successful="),
    selecting(
        "v1/events",
        {"involvedObject": SUBJECT},
        *(f"involvedObject.{field}" for field in SUBJECT_FIELDS),
    ),
    selecting(
        "v1/events",
        {"type": "Warning", "source": {"component": "c"}},
        "type=Warning",
        "reason=Started",
        "source=c",
        "reportingComponent=",
    ),
    selecting("v1/events", {"reportingComponent": "r"}, "source=r", "reportingComponent=r"),
    selecting(
        "events.k8s.io/v1/events",
        {"regarding": SUBJECT},
        *(f"regarding.{field}" for field in SUBJECT_FIELDS),
    ),
    selecting(
        "events.k8s.io/v1/events",
        {},
        "reason=Started",
        "type=Normal",
        "reportingController=example.com/tester",
    ),
    selecting(
        "certificates.k8s.io/v1/certificatesigningrequests",
        {},
        "spec.signerName=example.com/signer",
    ),
    selecting(
        "resource.k8s.io/v1/resourceslices",
        {},
        "spec.nodeName=node-a",
        "spec.driver=gpu.example.com",
    ),
)
