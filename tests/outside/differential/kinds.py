"""Every stored kind, with a valid object of it and a valid change to that object."""

from dataclasses import dataclass

from .objects import POD_SPEC, TEMPLATE, WORKLOAD, event
from .steps import merged


@dataclass
class Kind:
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    content: dict
    change: dict
    name: str = "<id>"

    @property
    def id(self):
        return f"{self.api_version}/{self.plural}"

    @property
    def everywhere(self):
        return f"/api/{self.id}" if self.api_version == "v1" else f"/apis/{self.id}"

    @property
    def collection(self):
        root = self.everywhere.removesuffix(self.plural)
        return f"{root}namespaces/<ns>/{self.plural}" if self.namespaced else self.everywhere

    @property
    def item(self):
        return f"{self.collection}/{self.name}"

    def object(self, **metadata):
        metadata = {"name": self.name, "labels": {"row": "<id>"}} | metadata
        head = {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata}
        return merged(self.content, head)


def namespaced(api_version, kind, content, change, plural=None):
    return Kind(api_version, kind, plural or f"{kind.lower()}s", True, content, change)


def cluster_wide(api_version, kind, content, change, plural=None, name="<id>"):
    return Kind(api_version, kind, plural or f"{kind.lower()}s", False, content, change, name)


def spec(**members):
    return {"spec": members}


ADMISSION = "admissionregistration.k8s.io/v1"
FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"
NETWORKING = "networking.k8s.io/v1"
RBAC = "rbac.authorization.k8s.io/v1"
RESOURCE = "resource.k8s.io/v1"
STORAGE = "storage.k8s.io/v1"

# For kinds in which nothing else may change.
ANNOTATION = {"metadata": {"annotations": {"changed": "yes"}}}

JOB = {"template": {"spec": POD_SPEC | {"restartPolicy": "Never"}}}
SCALED = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
RULE = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
CLAIM = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
BINDING = {"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "x"}}
SUBJECTS = {"subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "web"}]}
# Neither matches any request, so they hinder no other row.
WEBHOOKS = {
    "webhooks": [
        {
            "name": "check.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        }
    ]
}
POLICY = spec(
    matchConstraints={
        "resourceRules": [
            {
                "apiGroups": ["absent.example.com"],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["things"],
            }
        ]
    },
    validations=[{"expression": "true"}],
)
SIGNING_REQUEST = (
    "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUU1FUUNBUUF3RVRFUE1BMEdBMVVFQXd3R2RH"
    "VnpkR1Z5TUNvd0JRWURLMlZ3QXlFQUdNMnpESFozd1ZvZwpNNzNPTlRGaVNxcktCZjlFYklMTmlUYU4vbDk4MHZp"
    "Z0FEQUZCZ01yWlhBRFFRQUZ2cUQvVGlCOE9iandXMkpqCm5LcmQxSWtTTGFQMnNJekdsTWg5ckRTai9PU0RxVW9J"
    "M1Nma2Y2ajgvdHdqYUJ2TjNSU0NCUnNoUmhpYTZUNlIKelU0SgotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNU"
    "LS0tLS0K"
)

KINDS = [
    namespaced("v1", "ConfigMap", {"data": {"k": "v"}}, {"data": {"k": "w"}}),
    namespaced(
        "v1", "Endpoints", {}, {"subsets": [{"addresses": [{"ip": "192.0.2.1"}]}]}, "endpoints"
    ),
    namespaced("v1", "Event", event(""), {"count": 2}),
    namespaced(
        "v1",
        "LimitRange",
        spec(limits=[{"type": "Pod", "max": {"cpu": "2"}}]),
        spec(limits=[{"type": "Pod", "max": {"cpu": "3"}}]),
    ),
    cluster_wide("v1", "Namespace", {}, ANNOTATION),
    cluster_wide("v1", "Node", {}, spec(unschedulable=True)),
    namespaced(
        "v1",
        "PersistentVolumeClaim",
        spec(accessModes=["ReadWriteOnce"], resources={"requests": {"storage": "1Gi"}}),
        spec(volumeName="disk"),
    ),
    cluster_wide(
        "v1",
        "PersistentVolume",
        spec(
            accessModes=["ReadWriteOnce"], capacity={"storage": "1Gi"}, hostPath={"path": "/data"}
        ),
        spec(capacity={"storage": "2Gi"}),
    ),
    namespaced("v1", "Pod", {"spec": POD_SPEC}, spec(activeDeadlineSeconds=60)),
    namespaced("v1", "PodTemplate", {"template": TEMPLATE}, {"template": spec(hostname="web")}),
    namespaced(
        "v1",
        "ReplicationController",
        spec(selector={"app": "web"}, template=TEMPLATE),
        spec(replicas=3),
    ),
    namespaced("v1", "ResourceQuota", spec(hard={"pods": "5"}), spec(hard={"pods": "6"})),
    namespaced("v1", "Secret", {"data": {"k": "dg=="}}, {"data": {"k": "dw=="}}),
    namespaced("v1", "ServiceAccount", {}, {"automountServiceAccountToken": False}),
    namespaced("v1", "Service", spec(ports=[{"port": 80}]), spec(selector={"app": "web"})),
    cluster_wide(ADMISSION, "MutatingWebhookConfiguration", {}, WEBHOOKS),
    cluster_wide(ADMISSION, "ValidatingWebhookConfiguration", {}, WEBHOOKS),
    cluster_wide(
        ADMISSION,
        "ValidatingAdmissionPolicy",
        POLICY,
        spec(failurePolicy="Ignore"),
        "validatingadmissionpolicies",
    ),
    cluster_wide(
        ADMISSION,
        "ValidatingAdmissionPolicyBinding",
        spec(policyName="absent", validationActions=["Warn"]),
        spec(validationActions=["Audit"]),
    ),
    cluster_wide(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        spec(
            group="<id>.example.com",
            scope="Namespaced",
            names={"plural": "things", "kind": "Thing"},
            versions=[
                {
                    "name": "v1",
                    "served": True,
                    "storage": True,
                    "schema": {"openAPIV3Schema": {"type": "object"}},
                }
            ],
        ),
        spec(names={"shortNames": ["th"]}),
        name="things.<id>.example.com",
    ),
    cluster_wide(
        "apiregistration.k8s.io/v1",
        "APIService",
        spec(group="<id>.example.com", version="v1", groupPriorityMinimum=100, versionPriority=10),
        spec(versionPriority=11),
        name="v1.<id>.example.com",
    ),
    namespaced(
        "apps/v1", "ControllerRevision", {"data": {"k": "v"}, "revision": 1}, {"revision": 2}
    ),
    namespaced("apps/v1", "DaemonSet", {"spec": WORKLOAD}, spec(minReadySeconds=5)),
    namespaced("apps/v1", "Deployment", {"spec": WORKLOAD}, spec(replicas=3)),
    namespaced("apps/v1", "ReplicaSet", {"spec": WORKLOAD}, spec(replicas=3)),
    namespaced("apps/v1", "StatefulSet", {"spec": WORKLOAD}, spec(replicas=3)),
    namespaced(
        "autoscaling/v1",
        "HorizontalPodAutoscaler",
        spec(scaleTargetRef=SCALED, maxReplicas=3),
        spec(maxReplicas=4),
    ),
    namespaced(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        spec(scaleTargetRef=SCALED, maxReplicas=3),
        spec(maxReplicas=4),
    ),
    namespaced(
        "batch/v1",
        "CronJob",
        spec(schedule="0 * * * *", jobTemplate={"spec": JOB}),
        spec(suspend=True),
    ),
    namespaced("batch/v1", "Job", {"spec": JOB}, spec(parallelism=2)),
    cluster_wide(
        "certificates.k8s.io/v1",
        "CertificateSigningRequest",
        spec(request=SIGNING_REQUEST, signerName="example.com/signer", usages=["client auth"]),
        ANNOTATION,
    ),
    namespaced(
        "coordination.k8s.io/v1", "Lease", spec(holderIdentity="a"), spec(holderIdentity="b")
    ),
    namespaced(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        {"addressType": "IPv4"},
        {"endpoints": [{"addresses": ["192.0.2.1"]}]},
    ),
    namespaced(
        "events.k8s.io/v1",
        "Event",
        {
            "eventTime": "2001-02-03T04:05:06.000007Z",
            "regarding": {"kind": "Pod", "namespace": "<ns>", "name": "web"},
            "reportingController": "example.com/tester",
            "reportingInstance": "one",
            "action": "Start",
            "reason": "Started",
            "type": "Normal",
        },
        {"series": {"count": 2, "lastObservedTime": "2001-02-03T04:05:07.000000Z"}},
    ),
    cluster_wide(
        FLOW_CONTROL,
        "FlowSchema",
        spec(priorityLevelConfiguration={"name": "global-default"}),
        spec(matchingPrecedence=900),
    ),
    cluster_wide(
        FLOW_CONTROL,
        "PriorityLevelConfiguration",
        spec(type="Limited", limited={"limitResponse": {"type": "Reject"}}),
        spec(limited={"lendablePercent": 10}),
    ),
    cluster_wide(
        NETWORKING,
        "IngressClass",
        spec(controller="example.com/ingress"),
        spec(parameters={"kind": "Settings", "name": "a"}),
        "ingressclasses",
    ),
    namespaced(
        NETWORKING,
        "Ingress",
        spec(rules=[{"host": "a.example.com"}]),
        spec(rules=[{"host": "b.example.com"}]),
        "ingresses",
    ),
    cluster_wide(
        NETWORKING,
        "IPAddress",
        spec(parentRef={"resource": "things", "name": "a"}),
        ANNOTATION,
        "ipaddresses",
        name="192.0.2.7",
    ),
    namespaced(
        NETWORKING,
        "NetworkPolicy",
        spec(podSelector={}),
        spec(podSelector={"matchLabels": {"app": "web"}}),
        "networkpolicies",
    ),
    cluster_wide(NETWORKING, "ServiceCIDR", spec(cidrs=["2001:db8::/112"]), ANNOTATION),
    cluster_wide(
        "node.k8s.io/v1",
        "RuntimeClass",
        {"handler": "runc"},
        {"overhead": {"podFixed": {"cpu": "1"}}},
        "runtimeclasses",
    ),
    namespaced("policy/v1", "PodDisruptionBudget", spec(minAvailable=1), spec(minAvailable="50%")),
    cluster_wide(RBAC, "ClusterRoleBinding", BINDING, SUBJECTS),
    cluster_wide(RBAC, "ClusterRole", {}, {"rules": [RULE]}),
    namespaced(RBAC, "RoleBinding", BINDING, SUBJECTS),
    namespaced(RBAC, "Role", {}, {"rules": [RULE]}),
    cluster_wide(
        RESOURCE,
        "DeviceClass",
        spec(),
        spec(selectors=[{"cel": {"expression": "true"}}]),
        "deviceclasses",
    ),
    namespaced(RESOURCE, "ResourceClaim", {"spec": CLAIM}, ANNOTATION),
    namespaced(RESOURCE, "ResourceClaimTemplate", spec(spec=CLAIM), ANNOTATION),
    cluster_wide(
        RESOURCE,
        "ResourceSlice",
        spec(
            driver="gpu.example.com",
            nodeName="node-a",
            pool={"name": "pool", "generation": 1, "resourceSliceCount": 1},
        ),
        spec(pool={"generation": 2}),
    ),
    cluster_wide(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        {"value": 10},
        {"description": "changed"},
        "priorityclasses",
    ),
    cluster_wide(STORAGE, "CSIDriver", spec(), spec(requiresRepublish=True)),
    cluster_wide(
        STORAGE,
        "CSINode",
        spec(drivers=[]),
        spec(drivers=[{"name": "disk.example.com", "nodeID": "a"}]),
    ),
    namespaced(
        STORAGE,
        "CSIStorageCapacity",
        {"storageClassName": "fast"},
        {"capacity": "1Gi"},
        "csistoragecapacities",
    ),
    cluster_wide(
        STORAGE,
        "StorageClass",
        {"provisioner": "example.com/disk"},
        {"allowVolumeExpansion": True},
        "storageclasses",
    ),
    cluster_wide(
        STORAGE,
        "VolumeAttachment",
        spec(
            attacher="disk.example.com", nodeName="node-a", source={"persistentVolumeName": "disk"}
        ),
        ANNOTATION,
    ),
    cluster_wide(
        STORAGE,
        "VolumeAttributesClass",
        {"driverName": "disk.example.com", "parameters": {"speed": "fast"}},
        ANNOTATION,
        "volumeattributesclasses",
    ),
]

BY_ID = {kind.id: kind for kind in KINDS}
