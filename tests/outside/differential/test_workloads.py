"""The kinds that make pods: their defaults, mistakes, status, scale and columns."""

from typing import NamedTuple

from .objects import LONG_AGO, POD_SPEC, TEMPLATE, WORKLOAD, meta, named
from .play import row, table
from .pod_objects import AS_TABLE, CLAIM_SPEC, FULL_SPEC, container, rows_of
from .steps import Edited, create, delete, get, merged, patch, post, put


class Kind(NamedTuple):
    group: str
    plural: str
    spec: dict

    @property
    def path(self):
        return f"{self.group}/namespaces/<ns>/{self.plural}"

    @property
    def item(self):
        return f"{self.path}/w"

    def object(self, spec=None, name="w", **metadata):
        return named(name, **metadata) | {"spec": merged(self.spec, spec or {})}

    def create(self, spec=None, **metadata):
        return create(self.path, self.object(spec, **metadata))

    def trying(self, *specs):
        return [post(self.path, self.object(spec), dryRun="All") for spec in specs]

    def changing(self, *specs):
        return [patch(self.item, {"spec": spec}) for spec in specs]

    def reporting(self, *statuses):
        return [patch(f"{self.item}/status", {"status": status}) for status in statuses]

    def show(self):
        return get(self.item, headers=AS_TABLE, view=rows_of)


def pods(**spec):
    return {"template": {"spec": spec}}


APPS = "/apis/apps/v1"
JOB_SPEC = pods(**POD_SPEC, restartPolicy="Never")
DEPLOYMENT = Kind(APPS, "deployments", WORKLOAD)
REPLICA_SET = Kind(APPS, "replicasets", WORKLOAD)
STATEFUL_SET = Kind(APPS, "statefulsets", WORKLOAD)
DAEMON_SET = Kind(APPS, "daemonsets", WORKLOAD)
CONTROLLER = Kind("/api/v1", "replicationcontrollers", {"template": TEMPLATE})
JOB = Kind("/apis/batch/v1", "jobs", JOB_SPEC)
CRON_JOB = Kind(JOB.group, "cronjobs", {"schedule": "0 * * * *", "jobTemplate": {"spec": JOB_SPEC}})
BUDGET = Kind("/apis/policy/v1", "poddisruptionbudgets", {})
SELECTING = [DEPLOYMENT, REPLICA_SET, STATEFUL_SET, DAEMON_SET]
SCALING = [DEPLOYMENT, REPLICA_SET, STATEFUL_SET, CONTROLLER]
TEMPLATES = "/api/v1/namespaces/<ns>/podtemplates"
REVISIONS = f"{APPS}/namespaces/<ns>/controllerrevisions"
NEW_IMAGE = pods(**container(image="images.example.com/web:2"))

test_templates = table(
    *(
        row(
            kind.plural,
            kind.create(pods(**FULL_SPEC), labels={"a": "b"}),
            put(kind.item, Edited(0)),
            *kind.changing(NEW_IMAGE, pods(nodeSelector={"a": "b"})),
            kind.show(),
            *kind.trying(
                {"template": None},
                pods(containers=[{"name": "A", "image": " padded"}], restartPolicy="OnFailure"),
                pods(activeDeadlineSeconds=1, restartPolicy="Always"),
                pods(hostNetwork=True, **container(ports=[{"containerPort": 80}])),
                {"template": meta(labels={"a b": "c"}, annotations={"-": ""})},
            ),
        )
        for kind in [*SELECTING, CONTROLLER, JOB]
    ),
    row(
        "podtemplates",
        create(TEMPLATES, named("w") | pods(**FULL_SPEC)),
        get(TEMPLATES, headers=AS_TABLE, view=rows_of),
        patch(f"{TEMPLATES}/w", pods(containers=None)),
    ),
)

EXPRESSIONS = [{"key": "app", "operator": "In", "values": ["web", "db"]}]

test_selectors = table(
    *(
        row(
            kind.plural,
            *kind.trying(
                {"selector": None},
                {"selector": {"matchLabels": None}},
                {"selector": {"matchLabels": {"app": "db"}}},
                {"selector": {"matchExpressions": [{"key": "app", "operator": "Is"}]}},
                {"minReadySeconds": -1, "replicas": -1, "revisionHistoryLimit": -1},
            ),
            kind.create(),
            *kind.changing({"selector": {"matchExpressions": EXPRESSIONS}}),
        )
        for kind in SELECTING
    ),
    row(
        CONTROLLER.plural,
        *CONTROLLER.trying({"selector": {"app": "db"}}, {"template": meta(labels=None)}),
    ),
)

test_scale = table(
    *(
        row(
            kind.plural,
            kind.create(),
            *kind.reporting({"replicas": 3, "readyReplicas": 2, "availableReplicas": 1}),
            get(f"{kind.item}/scale"),
            put(f"{kind.item}/scale", Edited(-1, {"spec": {"replicas": 0}})),
            put(f"{kind.item}/scale", Edited(-2, {"spec": {"replicas": 5}})),
            patch(f"{kind.item}/scale", {"spec": {"replicas": 4}}),
            patch(f"{kind.item}/scale", {"spec": {"replicas": -1}}),
            get(kind.item),
            kind.show(),
            *kind.reporting({"readyReplicas": 4}, {"availableReplicas": 3}, {"replicas": -1}),
            patch(f"{kind.item}/status", meta(labels={"a": "b"}) | {"spec": {"replicas": 9}}),
        )
        for kind in SCALING
    )
)


def rolling(key, **shares):
    return {key: {"rollingUpdate": shares}}


def strategies(key):
    return [
        *({key: {"type": name}} for name in ("Recreate", "OnDelete", "RollingUpdate", "Other")),
        *({key: {"type": name, "rollingUpdate": {}}} for name in ("Recreate", "OnDelete")),
        rolling(key, maxUnavailable=0, maxSurge="0%"),
        rolling(key, maxUnavailable="101%", maxSurge="101%"),
        rolling(key, maxUnavailable="1", maxSurge=-1, partition=-1),
    ]


CLAIMS = {"volumeClaimTemplates": [named("data") | {"spec": CLAIM_SPEC}]}
MOUNTING = pods(**container(volumeMounts=[{"name": "data", "mountPath": "/data"}]))

test_apps = table(
    row(
        "deployments",
        *DEPLOYMENT.trying(*strategies("strategy"), {"minReadySeconds": 600}),
        DEPLOYMENT.create(),
        *DEPLOYMENT.reporting({"collisionCount": 1, "terminatingReplicas": 1}),
        *DEPLOYMENT.reporting({"collisionCount": None}),
    ),
    row(
        "daemonsets",
        *DAEMON_SET.trying(*strategies("updateStrategy")),
        DAEMON_SET.create(annotations={"deprecated.daemonset.template.generation": "7"}),
        put(DAEMON_SET.item, DAEMON_SET.object({"minReadySeconds": 1})),
        *DAEMON_SET.changing(NEW_IMAGE),
        *DAEMON_SET.reporting({"numberReady": -1}, {"numberReady": 1, "numberAvailable": 2}),
        DAEMON_SET.show(),
    ),
    row(
        "statefulsets",
        *STATEFUL_SET.trying(
            *strategies("updateStrategy"),
            MOUNTING,
            {"volumeClaimTemplates": [{}]},
            {"serviceName": "a.b", "podManagementPolicy": "Any", "ordinals": {"start": -1}},
            {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Keep"}},
        ),
        STATEFUL_SET.create(CLAIMS | MOUNTING),
        put(STATEFUL_SET.item, STATEFUL_SET.object(CLAIMS | MOUNTING | {"replicas": 2})),
        *STATEFUL_SET.changing({"serviceName": "s"}, {"ordinals": {"start": 1}}),
    ),
    row(
        "controllerrevisions",
        post(REVISIONS, named("w") | {"revision": -1}),
        create(
            REVISIONS,
            named(
                "w",
                ownerReferences=[
                    {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "u"}
                    | {"controller": True}
                ],
            )
            | {"revision": 1, "data": {"a": 1}},
        ),
        patch(f"{REVISIONS}/w", {"data": {"a": 2}}),
        get(REVISIONS, headers=AS_TABLE, view=rows_of),
    ),
    row(
        "disruption budgets",
        *BUDGET.trying(
            {"minAvailable": 1, "maxUnavailable": "200%"},
            {"minAvailable": "half", "unhealthyPodEvictionPolicy": "Never"},
        ),
        BUDGET.create({"maxUnavailable": "10%"}),
        *BUDGET.reporting({"disruptionsAllowed": -1}),
        BUDGET.show(),
    ),
)

INDEXED = {"completionMode": "Indexed", "completions": 5}
MANUAL = WORKLOAD | {"manualSelector": True}
STARTED = {"startTime": LONG_AGO}
ENDED = {"completionTime": "2001-02-03T04:09:00Z"}


def on_failure(*rules):
    return {"podFailurePolicy": {"rules": rules}}


def on_exit(*codes, **more):
    return {"action": "Ignore", "onExitCodes": {"operator": "In", "values": codes} | more}


def on_success(*rules):
    return INDEXED | {"successPolicy": {"rules": rules}}


def conditions(*types):
    return {"conditions": [{"type": name, "status": "True"} for name in types]}


test_jobs = table(
    row(
        "labels and selectors",
        *JOB.trying({}, {"template": TEMPLATE}, MANUAL, WORKLOAD, {"manualSelector": True}),
        *JOB.trying({"template": meta(labels={"job-name": "other"})}),
        JOB.create({"template": TEMPLATE}, labels={"app": "web"}),
        delete(JOB.item),
    ),
    row(
        "counts",
        *JOB.trying(
            {"parallelism": 3},
            {"completions": 3},
            {"parallelism": -1, "backoffLimit": -1, "ttlSecondsAfterFinished": -1},
            {"completionMode": "Indexed", "parallelism": 100001},
            {"completionMode": "Other"},
            {"maxFailedIndexes": 1},
            INDEXED | {"backoffLimitPerIndex": 1},
            INDEXED | {"backoffLimitPerIndex": 1, "maxFailedIndexes": 6},
            *({"managedBy": name} for name in ("", "queue", "example.com/queue")),
        ),
    ),
    row(
        "policies",
        *JOB.trying(
            on_failure({"action": "Count", "onPodConditions": [{"type": "DisruptionTarget"}]}),
            on_failure({}, {"action": "FailIndex"}),
            on_failure(on_exit(), on_exit(2, 0, 0), on_exit(1, containerName="x", operator="Is")),
            on_failure(on_exit(1)) | pods(restartPolicy="OnFailure"),
            on_failure(on_exit(1)) | {"podReplacementPolicy": "TerminatingOrFailed"},
            {"successPolicy": {"rules": []}},
            on_success(),
            on_success({}, {"succeededCount": 6}, {"succeededIndexes": "0-1", "succeededCount": 3}),
            *(
                on_success({"succeededIndexes": text})
                for text in ("0,2-4", "5", "2,1", "1-1", "1,")
            ),
        ),
    ),
    row(
        "changes",
        JOB.create({"suspend": True}),
        *JOB.changing(pods(nodeSelector={"a": "b"}), NEW_IMAGE, {"completions": 2}, INDEXED),
        *JOB.changing({"suspend": False, "parallelism": 2}, pods(nodeSelector={"a": "c"})),
    ),
    row(
        "an elastic job",
        JOB.create(INDEXED),
        *JOB.changing({"completions": 6}, {"completions": 6, "parallelism": 6}),
        *JOB.reporting({"completedIndexes": "0-2"}, {"completedIndexes": "9"}),
    ),
    row(
        "the status",
        JOB.create({"parallelism": 2}),
        JOB.show(),
        *JOB.reporting(
            conditions("Complete"),
            {"active": 1, "ready": 2, "completedIndexes": "1", "completionTime": LONG_AGO},
            STARTED | {"succeeded": 1, "failed": 1},
            {"startTime": None, "succeeded": 0, "failed": 0},
            conditions("FailureTarget", "SuccessCriteriaMet"),
            conditions("SuccessCriteriaMet"),
        ),
        JOB.show(),
        *JOB.reporting(
            conditions("SuccessCriteriaMet", "Complete") | ENDED,
            conditions("SuccessCriteriaMet"),
        ),
        JOB.show(),
    ),
)

SCHEDULES = [
    *("", "*", "* * * * * *", " */5  1-3,7 ? JAN-mar sun ", "60 * * * *", "* * 0 * *", "* * * * 7"),
    *("5-1 * * * *", "*/0 * * * *", "1/2/3 * * * *", "1,,2 * * * *", "* * L * *", "* * * * MONDAY"),
    *("@daily", "@reboot", "@every 1h30m", "@every 1d", "@every 5", "TZ=UTC * * * * *"),
]
ZONES = ["", "UTC", "Europe/Paris", "Europe", "europe/paris", "Local", "../UTC", "Etc/GMT+1"]

test_cron_jobs = table(
    row("schedules", *CRON_JOB.trying(*({"schedule": text} for text in SCHEDULES))),
    row("time zones", *CRON_JOB.trying(*({"timeZone": name} for name in ZONES))),
    row(
        "the rest",
        *CRON_JOB.trying(
            {"concurrencyPolicy": "Queue", "startingDeadlineSeconds": -1},
            {"jobTemplate": None},
            {"jobTemplate": {"spec": MANUAL | {"backoffLimitPerIndex": 1}}},
        ),
        CRON_JOB.create({"jobTemplate": {"spec": pods(**FULL_SPEC)}}),
        CRON_JOB.show(),
        *CRON_JOB.changing({"suspend": True, "timeZone": "UTC"}),
        *CRON_JOB.reporting({"active": [{"name": "j"}], "lastScheduleTime": LONG_AGO}),
        CRON_JOB.show(),
    ),
)
