"""A pod's defaults, admission, subresources and columns."""

from .objects import HOLD, LONG_AGO, OTHER_UID, POD_SPEC, PODS, meta, named, pod
from .play import row, table
from .pod_objects import AS_TABLE, FULL_SPEC, MAIN, container, rows_of, sized, trying
from .steps import Edited, create, delete, get, merged, patch, post, put, watch

P = f"{PODS}/p"
BUDGETS = "/apis/policy/v1/namespaces/<ns>/poddisruptionbudgets"
PRIORITIES = "/apis/scheduling.k8s.io/v1/priorityclasses"
RUNTIMES = "/apis/node.k8s.io/v1/runtimeclasses"
DIGEST = "@sha256:" + "a" * 64
IMAGES = [
    *("web", "web:latest", "web:1", "a/b/c", "host:5000/web", "Host.example.com/web:latest"),
    *(f"web{DIGEST}", f"web:latest{DIGEST}", "web:latest@sha256:abc", "Web", "web:", "a__b/c--d"),
    *("a___b", "web/", "/web", "$IMAGE", "a" * 64, "my_org/web", "../a", "[::1]:5000/web"),
]
TERM = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app", "absent"]}
SIDECAR = MAIN | {"name": "sidecar", "restartPolicy": "Always"}
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/main"


def accepted(name, *specs, **metadata):
    steps = (create(PODS, pod("p", spec, **metadata), dryRun="All") for spec in specs)
    return row(name, *steps)


test_defaults = table(
    accepted("the least", {}),
    accepted("every default", FULL_SPEC),
    accepted("pull policies", *(container(image=image) for image in IMAGES)),
    accepted(
        "service accounts",
        {"serviceAccount": "old"},
        {"serviceAccount": "old", "serviceAccountName": "new"},
    ),
    accepted("host ports", container(ports=[{"containerPort": 80}]) | {"hostNetwork": True}),
    accepted("a negative grace period", {"terminationGracePeriodSeconds": -5}),
    accepted(
        "quality of service",
        sized(limits={"cpu": "1", "memory": "1Gi"}),
        sized(limits={"cpu": "1", "memory": "1Gi"}, requests={"cpu": "1000m"}),
        sized(limits={"cpu": "1", "memory": "1Gi"}, requests={"cpu": "0"}),
        sized(limits={"cpu": "1"}),
        sized(limits={"cpu": "0", "ephemeral-storage": "1Gi"}),
        sized(limits={"cpu": "1", "memory": "1"}) | {"initContainers": [MAIN | {"name": "i"}]},
    ),
    accepted("rounding", sized(limits={"cpu": "1.0001", "memory": "1e-7"}, requests={"cpu": "5u"})),
    accepted(
        "pod-level resources",
        {"resources": {"limits": {"cpu": "2", "memory": "1Gi"}}},
        {"resources": {"requests": {"cpu": "2"}}},
        sized(limits={"cpu": "500m", "hugepages-2Mi": "4Mi"})
        | {"resources": {"limits": {"cpu": "4"}}}
        | {
            "initContainers": [
                MAIN
                | {"name": "s", "restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}},
                MAIN | {"name": "i", "resources": {"limits": {"cpu": "2", "memory": "1Mi"}}},
            ]
        },
    ),
    accepted(
        "features that are off",
        {"hostnameOverride": "h"},
        container(restartPolicy="Never", lifecycle={"stopSignal": "SIGINT"}),
        container(volumeMounts=[{"name": "v", "mountPath": "/v"}])
        | {"volumes": [{"name": "v", "image": {"reference": "web"}}]},
    ),
    accepted("gates", {"schedulingGates": [{"name": "g"}]}),
    accepted(
        "label keys",
        {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}},
        {
            "topologySpreadConstraints": [
                TERM | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            ]
        },
        labels={"app": "web"},
    ),
    accepted("an AppArmor annotation", {}, annotations={APP_ARMOR: "localhost/mine"}),
    accepted(
        "tolerations",
        {"tolerations": [{"operator": "Exists"}]},
        {"tolerations": [{"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]},
    ),
    row("a status is ignored", create(PODS, pod("p") | {"status": {"phase": "Running"}})),
)

OVERHEAD = {"podFixed": {"cpu": "100m"}}
SCHEDULING = {"nodeSelector": {"a": "b"}, "tolerations": [{"key": "k", "operator": "Exists"}]}

test_classes = table(
    # In a row of its own: the two are created at once, so on etcd either may be the older.
    row("the cluster's critical priority", get(f"{PRIORITIES}/system-cluster-critical")),
    row(
        "the system's priorities",
        get(f"{PRIORITIES}/system-node-critical"),
        delete(f"{PRIORITIES}/system-node-critical"),
        *trying(
            {"priorityClassName": "system-node-critical"},
            {"priorityClassName": "system-cluster-critical", "priority": 1},
            {"priorityClassName": "missing"},
            {"priority": 0},
            {"priority": 1},
            {"preemptionPolicy": "Never"},
        ),
    ),
    row(
        "priority classes",
        post(PRIORITIES, named("system-mine") | {"value": 1}),
        post(PRIORITIES, named("<id>") | {"value": 1000000001, "preemptionPolicy": "Maybe"}),
        create(PRIORITIES, named("<id>") | {"value": -5, "preemptionPolicy": "Never"}),
        patch(f"{PRIORITIES}/<id>", {"value": 6, "preemptionPolicy": "PreemptLowerPriority"}),
        get(f"{PRIORITIES}/<id>", headers=AS_TABLE, view=rows_of),
        *trying({"priorityClassName": "<id>"}),
        delete(f"{PRIORITIES}/<id>"),
    ),
    row(
        "runtime classes",
        post(RUNTIMES, named("<id>") | {"handler": "A", "overhead": {"podFixed": {"x": "-1"}}}),
        post(RUNTIMES, named("<id>") | {"scheduling": {"tolerations": [{"key": "-"}] * 2}}),
        create(
            RUNTIMES,
            named("<id>") | {"handler": "h", "overhead": OVERHEAD, "scheduling": SCHEDULING},
        ),
        patch(f"{RUNTIMES}/<id>", {"handler": "other"}),
        get(f"{RUNTIMES}/<id>", headers=AS_TABLE, view=rows_of),
        *trying(
            {"runtimeClassName": "<id>"},
            {"runtimeClassName": "<id>", "tolerations": [{"key": "k", "value": "v"}]},
            {"runtimeClassName": "<id>", "nodeSelector": {"a": "c"}},
            {"runtimeClassName": "<id>", "overhead": {"cpu": "1"}},
            {"runtimeClassName": "missing"},
            {"overhead": {"cpu": "1"}},
        ),
        delete(f"{RUNTIMES}/<id>"),
    ),
)


def binding(name="p", target=None, **metadata):
    return named(name, **metadata) | {"target": {"name": "n"} if target is None else target}


test_binding = table(
    row(
        "once only",
        create(PODS, pod("p")),
        post(f"{P}/binding", binding(), dryRun="All"),
        post(f"{P}/binding", binding(uid="<0.uid>", annotations={"a": "b"}, labels={"c": "d"})),
        get(P),
        post(f"{P}/binding", binding()),
    ),
    row(
        "through bindings",
        create(PODS, pod("p")),
        post("/api/v1/namespaces/<ns>/bindings", binding()),
        post("/api/v1/namespaces/<ns>/bindings", binding("missing")),
        get(P),
    ),
    row(
        "refusals",
        post(f"{P}/binding", binding()),
        create(PODS, pod("p", finalizers=[HOLD])),
        post(f"{P}/binding", binding("q")),
        post(f"{P}/binding", binding(target={})),
        post(f"{P}/binding", binding(target={"kind": "Pod", "name": "n"})),
        post(f"{P}/binding", binding(uid=OTHER_UID)),
        post(f"{P}/binding", binding(resourceVersion="1")),
        delete(P),
        post(f"{P}/binding", binding()),
        create(PODS, pod("q", {"schedulingGates": [{"name": "g"}]})),
        post(f"{PODS}/q/binding", binding("q")),
    ),
)

READY = {"type": "Ready", "status": "True"}


def set_status(path=P, **status):
    return patch(f"{path}/status", {"status": status})


def running(name="p", conditions=(READY,)):
    return (
        create(PODS, pod(name, {"nodeName": "n"}, labels={"app": "web"})),
        set_status(f"{PODS}/{name}", phase="Running", conditions=list(conditions)),
    )


def budget(name="b", spec=None, **status):
    spec = merged({"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 1}, spec or {})
    return (
        create(BUDGETS, named(name) | {"spec": spec}),
        set_status(f"{BUDGETS}/{name}", **{"observedGeneration": 1} | status),
    )


def evict(name="p", dryRun=None, **options):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options} | named(name)
    return post(f"{PODS}/{name}/eviction", body, **({"dryRun": dryRun} if dryRun else {}))


test_eviction = table(
    row("without a budget", *running(), evict(gracePeriodSeconds=7), get(P), evict(), get(P)),
    row(
        "a pending pod needs none",
        *budget(),
        create(PODS, pod("p", labels={"app": "web"})),
        watch(PODS, events=3, resourceVersion="<-1.version>"),
        evict(),
        get(P),
    ),
    row(
        "the budget runs out",
        *running(),
        *running("q"),
        *budget(disruptionsAllowed=1),
        evict(dryRun="All"),
        evict(),
        get(f"{BUDGETS}/b"),
        evict("q"),
        get(PODS),
        get(BUDGETS, headers=AS_TABLE, view=rows_of),
    ),
    row("an unsettled budget", *running(), *budget(observedGeneration=0), evict()),
    row("two budgets", *running(), *budget(), *budget("c", {"selector": {}}), evict()),
    row("a budget for nobody", *running(), *budget(spec={"selector": None}), evict()),
    row(
        "pods that are not ready",
        *running(conditions=()),
        *running("q", conditions=()),
        *budget(desiredHealthy=1),
        evict(),
        set_status(f"{BUDGETS}/b", currentHealthy=1),
        evict(),
        set_status(f"{BUDGETS}/b", currentHealthy=0),
        patch(f"{BUDGETS}/b", {"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}),
        evict("q"),
    ),
    row(
        "refusals",
        evict(),
        *running(),
        post(f"{P}/eviction", named("q")),
        evict(preconditions={"uid": OTHER_UID}),
        evict(preconditions={"resourceVersion": "1"}),
        get(P),
        evict(preconditions={"resourceVersion": "<-1.version>"}),
    ),
)


def change(**spec):
    return patch(P, {"spec": spec})


def node_terms(*terms):
    required = {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


HAS_A, HAS_B = ({"key": key, "operator": "Exists"} for key in "ab")
DEBUGGER = MAIN | {"name": "debug"}


def debug(*containers, **more):
    return patch(f"{P}/ephemeralcontainers", {"spec": {"ephemeralContainers": containers} | more})


def resize(name="main", **resources):
    body = {"spec": {"containers": [{"name": name, "resources": resources}]}}
    return patch(f"{P}/resize", body, type="strategic")


test_updates = table(
    row(
        "what may change",
        create(PODS, pod("p", {"tolerations": [{"key": "k"}]})),
        put(P, pod("p", {"tolerations": [{"key": "k"}]})),
        change(**container(image="images.example.com/web:2")),
        change(**container(command=["x"])),
        change(containers=[MAIN, DEBUGGER]),
        change(activeDeadlineSeconds=9),
        change(activeDeadlineSeconds=10),
        change(activeDeadlineSeconds=None),
        change(tolerations=[{"key": "k"}, {"key": "l"}]),
        change(tolerations=[{"key": "l"}]),
        change(nodeName="n"),
        change(nodeSelector={"a": "b"}),
        change(schedulingGates=[{"name": "g"}]),
        patch(P, meta(annotations={APP_ARMOR: "unconfined"})),
    ),
    row(
        "an empty list is no change",
        create(PODS, pod("p", {"volumes": [{"name": "v", "projected": {"sources": []}}]})),
        change(volumes=[{"name": "v", "projected": {"sources": []}}]),
    ),
    row(
        "while gated",
        create(PODS, pod("p", {"schedulingGates": [{"name": "g"}]})),
        change(nodeSelector={"a": "b"}, affinity=node_terms([HAS_A])),
        change(nodeSelector={"a": "c"}),
        change(affinity=node_terms([HAS_A, HAS_B])),
        change(affinity=node_terms([HAS_B])),
        change(affinity=None),
        change(schedulingGates=None),
    ),
    row(
        "the status",
        create(PODS, pod("p", {"restartPolicy": "Never"})),
        put(f"{P}/status", Edited(0, meta(labels={"a": "b"}) | {"spec": {"nodeName": "n"}})),
        set_status(podIP="10.1.0.1", observedGeneration=1, qosClass=None),
        set_status(podIP=None, podIPs=[{"ip": "10.1.0.2"}, {"ip": "fd00::1"}]),
        set_status(podIPs=[{"ip": "10.1.0.2"}, {"ip": "10.1.0.3"}], hostIPs=[{"ip": "x"}]),
        set_status(qosClass="Guaranteed", nominatedNodeName="-", conditions=[{"type": "a b"}]),
        set_status(conditions=[READY | {"observedGeneration": 1}]),
        set_status(conditions=[READY], observedGeneration=None),
        set_status(containerStatuses=[{"name": "main", "state": {"terminated": {}}}]),
        set_status(containerStatuses=[{"name": "main", "state": {"running": {}}}]),
    ),
    row(
        "ephemeral containers",
        create(PODS, pod("p")),
        change(ephemeralContainers=[DEBUGGER]),
        debug(DEBUGGER | {"targetContainerName": "x", "ports": [{"containerPort": 1}]}, MAIN),
        debug(DEBUGGER | {"targetContainerName": "main"}),
        debug(DEBUGGER),
        debug(),
    ),
    row(
        "resizing",
        create(PODS, pod("p", sized(requests={"cpu": "1", "memory": "1Mi"}))),
        change(**sized(requests={"cpu": "2", "memory": "1Mi"})),
        resize(requests={"cpu": "2"}),
        resize(limits={"cpu": "3"}),
        resize(limits={"cpu": "2", "memory": "1Mi"}),
        resize(requests={"memory": None}),
        resize(requests={"ephemeral-storage": "1"}),
        resize("other"),
    ),
    row(
        "graceful deletion",
        create(PODS, named("p") | {"spec": POD_SPEC | {"nodeName": "n"}}),
        delete(P),
        get(P, headers=AS_TABLE, view=rows_of),
        delete(P, gracePeriodSeconds=60),
        delete(P, gracePeriodSeconds=10),
        delete(P, gracePeriodSeconds=0),
        get(P),
    ),
)

RUNS = {"state": {"running": {}}, "ready": True, "started": True}
RESTARTED = {"restartCount": 2, "lastState": {"terminated": {"finishedAt": LONG_AGO}}}


def waits(reason):
    return {"state": {"waiting": {"reason": reason}}}


def ended(**how):
    return {"state": {"terminated": how}}


def shown(init=(), containers=(), **status):
    def statuses(names, states):
        return [{"name": name} | state for name, state in zip(names, states, strict=False)]

    status |= {
        "initContainerStatuses": statuses(["first", "sidecar"], init),
        "containerStatuses": statuses(["main", "debug"], containers),
    }
    return set_status(**status), get(P, headers=AS_TABLE, view=rows_of)


INIT = [MAIN | {"name": "first"}, SIDECAR]
GATES = [{"conditionType": "Ready"}, {"conditionType": "other"}]

test_columns = table(
    row(
        "through a pod's life",
        create(
            PODS,
            pod(
                "p",
                {"initContainers": INIT, "containers": [MAIN, DEBUGGER], "readinessGates": GATES},
            ),
        ),
        *shown(nominatedNodeName="n"),
        *shown([waits("PodInitializing")]),
        *shown([waits("ErrImagePull") | RESTARTED]),
        *shown([ended(exitCode=1)]),
        *shown([ended(exitCode=1, signal=9)]),
        *shown([ended() | RESTARTED, waits("")]),
        *shown([ended() | RESTARTED, RUNS | RESTARTED], [RUNS, RUNS], phase="Running"),
        *shown([ended(), RUNS], [waits("CrashLoopBackOff") | RESTARTED, ended(reason="Error")]),
        *shown([ended(), RUNS], [RUNS, ended(reason="Completed")], podIP="10.1.0.1"),
        *shown([ended(), RUNS], [RUNS, ended(reason="Completed")], conditions=[READY]),
        *shown([ended(), ended()], [ended(exitCode=3)], phase="Succeeded"),
        *shown(phase="Failed", reason="Evicted"),
    ),
    row(
        "gated",
        create(PODS, pod("p", {"schedulingGates": [{"name": "g"}]})),
        get(PODS, headers=AS_TABLE, view=rows_of),
    ),
)
