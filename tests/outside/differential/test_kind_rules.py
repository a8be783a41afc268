"""Defaults, validation and columns of the kinds that are neither workloads nor Services."""

from .cases import changing, creating, remove, status, table_of
from .kinds import (
    ADMISSION,
    BY_ID,
    FLOW_CONTROL,
    KINDS,
    NETWORKING,
    RESOURCE,
    STORAGE,
    WEBHOOKS,
    spec,
)
from .objects import LONG_AGO, meta
from .play import row, table
from .steps import create, delete, get, merged, patch, post, put

# Their columns show what the reference's own controllers write, or a time to the second.
UNSETTLED = {"CustomResourceDefinition", "FlowSchema", "LimitRange", "Role", "ClusterRole"}

test_tables = table(
    *(
        row(
            kind.id,
            create(kind.collection, kind.object(), view=bool),
            table_of(kind.item),
            patch(kind.item, kind.change, view=bool),
            table_of(kind.item),
            *remove(kind),
        )
        for kind in KINDS
        if kind.kind not in UNSETTLED
    ),
    row("componentstatuses", table_of("/api/v1/componentstatuses/etcd-0")),
)

test_bare_finalizers = table(
    *(
        row(kind.id, post(kind.collection, kind.object(finalizers=["a"]), dryRun="All", view=bool))
        for kind in KINDS
    )
)

KEYS = dict.fromkeys(["a/b", ".", "..a", ".a", "A_b-c.d", "", "a" * 254], "dg==")
MEBIBYTE = "a" * 2**20


def secret(kind, **texts):
    return {"type": f"kubernetes.io/{kind}", "stringData": texts}


test_data = table(
    creating(
        "v1/configmaps",
        "keys",
        {"data": KEYS},
        {"binaryData": KEYS | {"k": "dg=="}},
        {"data": {"more": MEBIBYTE}},
    ),
    creating(
        "v1/secrets",
        "keys",
        {"data": KEYS},
        {"stringData": {"k": "wins", "é": ""}},
        {"stringData": {"k": "a\0é", "empty": ""}},
        {"stringData": {"more": MEBIBYTE}},
    ),
    creating(
        "v1/secrets",
        "types",
        *map(secret, ["tls", "basic-auth", "ssh-auth", "dockercfg", "service-account-token"]),
        secret("basic-auth", password=""),
        secret("tls", **{"tls.crt": "a", "tls.key": "b"}),
        *(secret("dockerconfigjson", **{".dockerconfigjson": text}) for text in ("{}", "[]", "x")),
    ),
    *(
        changing(
            kind,
            "immutable",
            {"immutable": True},
            {"data": {"k": "dw=="}},
            {"immutable": False},
            meta(labels={"tier": "web"}),
        )
        for kind in ("v1/configmaps", "v1/secrets")
    ),
    changing("v1/secrets", "updates", {}, {"type": "other"}, {"stringData": {"new": "x"}}),
    creating(
        "coordination.k8s.io/v1/leases",
        "spec",
        spec(leaseDurationSeconds=0, leaseTransitions=-1),
        spec(strategy="x", preferredHolder="b"),
    ),
)

TAINT = {"key": "a", "effect": "NoSchedule"}
ADDRESS = {"type": "InternalIP", "address": "192.0.2.1"}
NAMESPACE = BY_ID["v1/namespaces"]

test_cluster = table(
    creating(
        "v1/nodes",
        "creation",
        spec(taints=[TAINT, TAINT, {"key": "a b", "value": "c d"}, {"key": "b", "effect": "x"}]),
        spec(taints=[TAINT | {"key": "node.kubernetes.io/not-ready"}]),
        spec(podCIDR="192.0.2.0/24", podCIDRs=["2001:db8::/64"]),
        spec(podCIDRs=["192.0.2.0/24", "2001:db8::/64"]),
        spec(podCIDRs=["192.0.2.0/25", "192.0.2.128/25"]),
        spec(podCIDR="x"),
        {"status": {"capacity": {"cpu": "0.0001", "memory": "1Gi"}}},
        {"status": {"capacity": {"cpu": "-1", "pods": "1.5", "example.com/gpu": "0.5"}}},
    ),
    changing(
        "v1/nodes",
        "updates",
        meta(labels={"node-role.kubernetes.io/b": "", "kubernetes.io/role": "a"}),
        spec(podCIDR="192.0.2.0/24", providerID="a", taints=None),
        spec(podCIDR="198.51.100.0/24", providerID="b"),
        status(addresses=[ADDRESS, ADDRESS]),
        status(addresses=[ADDRESS], conditions=[{"type": "Ready", "status": "False"}]),
        status(nodeInfo={"osImage": "a"}, conditions=[{"type": "Ready", "status": "True"}]),
    ),
    creating("v1/namespaces", "finalizers", *(spec(finalizers=[f]) for f in ("a", "a.b/c", "a b"))),
    creating(
        "v1/namespaces",
        "pod security",
        *(
            meta(labels={"pod-security.kubernetes.io/enforce": level})
            for level in ("x", "baseline")
        ),
    ),
    row(
        "namespaces: life cycle",
        create(NAMESPACE.collection, NAMESPACE.object()),
        patch(f"{NAMESPACE.item}/status", {"status": {"phase": "Terminating"}}),
        patch(NAMESPACE.item, spec(finalizers=None) | meta(labels=None)),
        delete(NAMESPACE.item),
        delete(NAMESPACE.item),
        table_of(NAMESPACE.item),
        patch(f"{NAMESPACE.item}/status", {"status": {"phase": "Active"}}),
        put(f"{NAMESPACE.item}/finalize", NAMESPACE.object() | spec(finalizers=["a"])),
        put(f"{NAMESPACE.item}/finalize", NAMESPACE.object()),
        get(NAMESPACE.item),
    ),
)

MOMENT = "2001-02-03T04:05:06.000007Z"
OLD_EVENT, NEW_EVENT = BY_ID["v1/events"], BY_ID["events.k8s.io/v1/events"]

test_events = table(
    creating(
        OLD_EVENT.id,
        "core",
        {"involvedObject": {"namespace": "other"}},
        {"involvedObject": {"namespace": None}},
        {"eventTime": MOMENT, "reason": None},
        {"type": "Other", "series": {"count": 1}},
    ),
    creating(
        NEW_EVENT.id,
        "strict",
        {"eventTime": None},
        {"type": "Other", "series": {"count": 1}},
        {"regarding": {"namespace": None}, "reportingController": None, "action": "a" * 129},
        {"deprecatedCount": 1, "deprecatedSource": {"host": "a"}, "note": "a" * 1025},
        {"deprecatedFirstTimestamp": LONG_AGO, "deprecatedLastTimestamp": LONG_AGO},
    ),
    changing(
        NEW_EVENT.id,
        "only the series changes",
        {"note": " padded\n"},
        {"note": "b", "reason": "b", "reportingController": "b", "regarding": {"name": "b"}},
        NEW_EVENT.change,
    ),
    row(
        "events: both groups",
        create(OLD_EVENT.collection, OLD_EVENT.object() | {"source": {"component": "a"}}),
        get(NEW_EVENT.item),
        patch(NEW_EVENT.item, NEW_EVENT.change),
        get(OLD_EVENT.item),
    ),
)


def route(path="/", type="Prefix", port=None, name="web"):
    backend = {"service": {"name": name, "port": {"number": 80} if port is None else port}}
    paths = [{"path": path, "pathType": type, "backend": backend}]
    return spec(rules=[{"http": {"paths": paths}}])


def peers(*each):
    return spec(egress=[{"to": list(each)}])


def default_class(kind_id, annotation, user_id, *changes):
    kind, user = BY_ID[kind_id], BY_ID[user_id]
    return row(
        f"{kind.plural}: the default",
        create(kind.collection, kind.object(annotations={annotation: "true"})),
        table_of(kind.item),
        # The reference learns of a class by watching, so give it some requests' time.
        *[get(kind.item)] * 10,
        *(post(user.collection, merged(user.object(), each), dryRun="All") for each in changes),
        delete(kind.item),
    )


IPS = [f"192.0.2.{n}" for n in range(1, 4)]
TWO_PORTS = [{"name": "a", "port": 1}, {"name": "b", "port": 2}]

test_networking = table(
    creating(
        f"{NETWORKING}/ingresses",
        "rules",
        spec(rules=None),
        spec(rules=[{"host": h} for h in ("*.a.b", "a.*", "192.0.2.1", "A")] + [{"http": {}}]),
        *(route(path) for path in ("/", "", "a", "/a//b", "/a/..")),
        *(route("", type) for type in (None, "ImplementationSpecific", "x")),
        *(route(port=p) for p in ({}, {"name": "a", "number": 1}, {"name": "1"}, {"number": -1})),
        route(name="a.b"),
        spec(defaultBackend={"resource": {"kind": "A"}}),
        spec(defaultBackend={}, tls=[{"secretName": "A"}]),
        meta(annotations={"kubernetes.io/ingress.class": "a"}),
        meta(annotations={"kubernetes.io/ingress.class": "a"}) | spec(ingressClassName="b"),
    ),
    changing(
        f"{NETWORKING}/ingresses",
        "columns",
        spec(rules=[{"host": host} for host in "abcde"], tls=[{}], ingressClassName="a"),
        status(loadBalancer={"ingress": [{"ip": ip} for ip in reversed(IPS)]}),
    ),
    default_class(
        f"{NETWORKING}/ingressclasses",
        "ingressclass.kubernetes.io/is-default-class",
        f"{NETWORKING}/ingresses",
        {},
        spec(ingressClassName="own"),
    ),
    creating(
        f"{NETWORKING}/ingressclasses",
        "parameters",
        spec(controller="a"),
        *(spec(parameters={"kind": "A", "scope": scope}) for scope in ("Namespace", "x")),
        spec(parameters={"kind": "A", "name": "a", "namespace": "a"}),
    ),
    creating(
        f"{NETWORKING}/servicecidrs",
        "networks",
        *(
            spec(cidrs=each)
            for each in (None, ["192.0.2.1/24", "x"], ["192.0.2.0/25"] * 2, ["x"] * 3)
        ),
        {"status": {"conditions": [{"type": "Ready", "status": "True"}]}},
    ),
    creating(
        f"{NETWORKING}/networkpolicies",
        "rules",
        spec(ingress=[{"ports": [{}, {"port": "web"}, {"port": 1, "endPort": 2}]}], egress=[{}]),
        spec(ingress=[{"ports": [{"endPort": 2}, {"port": 3, "endPort": 2}, {"protocol": "x"}]}]),
        spec(policyTypes=["Ingress", "x"], podSelector={"matchLabels": {"a b": ""}}),
        peers({}, {"ipBlock": {}}, {"ipBlock": {"cidr": "x"}, "podSelector": {}}),
        peers({"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16", "10.0.0.0/8", "::/9"]}}),
    ),
    creating(
        "v1/endpoints",
        "subsets",
        {"subsets": [{"ports": [{"port": 0}, {"port": 1, "protocol": "x"}]}]},
        {"subsets": [{"addresses": [{"ip": ip} for ip in ("", "::1", "169.254.0.1", "0.0.0.0")]}]},
    ),
    changing(
        "v1/endpoints",
        "columns",
        {"subsets": [{"addresses": [{"ip": ip} for ip in IPS[:2]], "ports": TWO_PORTS}]},
        {"subsets": [{"addresses": [{"ip": "2001:db8::1"}], "ports": TWO_PORTS}]},
        {"subsets": [{"notReadyAddresses": [{"ip": IPS[0]}]}]},
    ),
    changing(
        "discovery.k8s.io/v1/endpointslices",
        "updates",
        {"ports": [{"port": 1}], "endpoints": [{"addresses": [*IPS, "192.0.2.9"]}]},
        {"ports": [{}, {}]},
        {"endpoints": [{}, {"addresses": ["2001:db8::1", "x"], "hostname": "a.b"}]},
        {"addressType": "FQDN", "endpoints": None},
    ),
)

CLAIMS, VOLUMES = "v1/persistentvolumeclaims", "v1/persistentvolumes"
SNAPSHOT = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "a"}
POPULATOR = {"apiGroup": "example.com", "kind": "Thing", "name": "a"}


def size(storage):
    return spec(resources={"requests": {"storage": storage}})


test_storage = table(
    creating(
        CLAIMS,
        "spec",
        *map(size, [None, "0", "-1", "1500m"]),
        *(spec(accessModes=m) for m in (None, ["x"], ["ReadWriteOncePod", "ReadOnlyMany"])),
        spec(volumeMode="x", storageClassName="A", selector={"matchLabels": {"a b": ""}}),
        *(spec(dataSource=source) for source in (SNAPSHOT, POPULATOR)),
        spec(dataSourceRef=POPULATOR),
        spec(dataSourceRef=POPULATOR, dataSource=SNAPSHOT),
        spec(dataSourceRef={"kind": "Thing"}),
    ),
    changing(
        CLAIMS,
        "updates",
        {},
        size("2Gi"),
        size("1Mi"),
        spec(volumeMode="Block"),
        spec(storageClassName="a", volumeName="disk"),
        spec(storageClassName="b"),
        status(phase="Bound", capacity={"storage": "1Gi"}, accessModes=["ReadWriteOnce"]),
        size("2Gi"),
        size("1Mi"),
        spec(volumeAttributesClassName="fast"),
    ),
    default_class(
        f"{STORAGE}/storageclasses",
        "storageclass.kubernetes.io/is-default-class",
        CLAIMS,
        {},
        spec(storageClassName=""),
    ),
    creating(
        VOLUMES,
        "spec",
        spec(hostPath=None, capacity=None, accessModes=None),
        spec(nfs={"server": "a", "path": "/"}, persistentVolumeReclaimPolicy="x"),
        spec(hostPath=None, local={"path": "/a"}, capacity={"storage": "0"}),
        spec(hostPath=None, rbd={"monitors": ["a"], "image": "b"}),
    ),
    changing(
        VOLUMES,
        "updates",
        spec(claimRef={"namespace": "a", "name": "b"}),
        spec(hostPath={"path": "/other"}, volumeMode="Block"),
        status(phase="Bound"),
        status(reason="Why", lastPhaseTransitionTime=LONG_AGO),
        status(phase="Released"),
    ),
    changing(
        f"{STORAGE}/storageclasses",
        "updates",
        {},
        {"provisioner": "b", "parameters": {"a": "b"}},
        {"reclaimPolicy": "Recycle", "volumeBindingMode": "WaitForFirstConsumer"},
    ),
    changing(f"{STORAGE}/csidrivers", "updates", {}, spec(attachRequired=False)),
    changing(
        f"{STORAGE}/csidrivers",
        "the largest generation",
        meta(generation=2**63 - 1),
        spec(requiresRepublish=True),
    ),
    changing(f"{STORAGE}/volumeattachments", "status", {}, status(attached=True)),
)

V1, V2 = (BY_ID[f"autoscaling/{version}/horizontalpodautoscalers"] for version in ("v1", "v2"))
METRIC = {"name": "load", "selector": {"matchLabels": {"a": "b"}}}
TARGET = {"type": "AverageValue", "averageValue": "2"}
SOURCES = {
    "Pods": {"metric": METRIC, "target": TARGET},
    "Resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}},
    "Object": {
        "metric": METRIC,
        "target": TARGET | {"value": "3"},
        "describedObject": V2.content["spec"]["scaleTargetRef"],
    },
    "External": {"metric": METRIC, "target": {"type": "Value", "value": "1k"}},
    "ContainerResource": {"name": "memory", "container": "main", "target": TARGET},
}


def metric(type, **changes):
    return {"type": type, type[0].lower() + type[1:]: merged(SOURCES[type], changes)}


def observed(type):
    return metric(type, target=None, current=merged(SOURCES[type]["target"], {"type": None}))


test_autoscalers = table(
    row(
        "v1 carries all of v2",
        create(
            V2.collection,
            merged(V2.object(), spec(metrics=[*map(metric, SOURCES)], behavior={"scaleUp": {}})),
        ),
        get(V1.item),
        patch(
            f"{V2.item}/status",
            {
                "status": {
                    "currentMetrics": [*map(observed, SOURCES)],
                    "conditions": [{"type": "AbleToScale", "status": "True", "reason": "Ready"}],
                }
            },
        ),
        get(V1.item),
        table_of(V2.item),
        patch(V1.item, spec(maxReplicas=9, targetCPUUtilizationPercentage=60)),
        patch(f"{V1.item}/status", {"status": {"currentReplicas": 2}}),
        get(V2.item),
    ),
    *(
        changing(V2.id, type, spec(metrics=[metric(type)]), status(currentMetrics=[observed(type)]))
        for type in SOURCES
    ),
    creating(
        V1.id,
        "v1",
        spec(minReplicas=0, maxReplicas=0, scaleTargetRef={"name": ""}),
        spec(targetCPUUtilizationPercentage=0),
        *(
            meta(annotations={f"autoscaling.alpha.kubernetes.io/{name}": text})
            for name in ("metrics", "behavior", "conditions")
            for text in ("x", "[]", "{}", "[1]")
        ),
    ),
    creating(
        V2.id,
        "v2",
        spec(minReplicas=4),
        spec(metrics=[{"type": "Pods"}, {"type": "x"}]),
        spec(metrics=[metric("Resource", target={"averageUtilization": None})]),
        spec(metrics=[metric("Resource", target={"averageValue": "1", "type": "x"})]),
        spec(behavior={"scaleDown": {"stabilizationWindowSeconds": -1, "policies": [{}]}}),
    ),
)

REQUESTS = "certificates.k8s.io/v1/certificatesigningrequests"


def conditions(part, *types):
    return part, {"status": {"conditions": [{"type": each, "status": "True"} for each in types]}}


WEBHOOK = WEBHOOKS["webhooks"][0]
RULE = {
    "apiGroups": ["example.com"],
    "apiVersions": ["v1"],
    "operations": ["*"],
    "resources": ["a"],
}

test_others = table(
    creating(
        REQUESTS,
        "spec",
        spec(username="other", groups=["other"]),
        spec(request="eA==", usages=None, signerName="a", expirationSeconds=1),
    ),
    changing(
        REQUESTS,
        "approval",
        spec(expirationSeconds=3600),
        conditions("status", "Approved"),
        conditions("approval", "Approved", "Denied"),
        conditions("approval", "Approved"),
        conditions("approval", "Denied"),
        conditions("status", "Approved", "Failed"),
        spec(usages=["server auth"]),
    ),
    creating(
        "v1/limitranges",
        "defaults",
        spec(limits=[{"type": "Container", "max": {"cpu": "2"}, "min": {"memory": "0.0001"}}]),
    ),
    changing(
        "v1/resourcequotas",
        "updates",
        {},
        spec(hard={"pods": "-1"}),
        status(hard={"pods": "5", "limits.cpu": "1", "cpu": "2"}, used={"pods": "1"}),
    ),
    creating(
        f"{ADMISSION}/mutatingwebhookconfigurations",
        "webhooks",
        {"webhooks": [WEBHOOK | {"rules": [RULE]}]},
        {"webhooks": [{"name": WEBHOOK["name"], "timeoutSeconds": 31}]},
    ),
    creating(
        f"{ADMISSION}/validatingadmissionpolicybindings",
        "defaults",
        spec(matchResources={"excludeResourceRules": [RULE]}),
    ),
    creating(
        f"{FLOW_CONTROL}/prioritylevelconfigurations",
        "defaults",
        spec(limited={"limitResponse": {"type": "Queue", "queuing": {}}}),
    ),
    creating(
        "apiregistration.k8s.io/v1/apiservices",
        "a service",
        spec(service={"namespace": "default", "name": "absent"}),
    ),
    changing(f"{RESOURCE}/resourceclaims", "updates", {}, spec(devices={"requests": None})),
    changing(f"{RESOURCE}/resourceslices", "updates", {}, spec(driver="b", pool={"name": "b"})),
)
