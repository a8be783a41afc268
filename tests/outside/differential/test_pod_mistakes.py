"""What is refused in a pod, what comes close and is not, and what earns a warning."""

from .play import row, table
from .pod_objects import CLAIM_SPEC, MAIN, container, sized, trying

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
OTHER = MAIN | {"name": "other"}
EXEC = {"exec": {"command": ["true"]}}


def each(name, make, *values):
    return row(name, *trying(*map(make, values)))


def specs(name, *values):
    return row(name, *trying(*values))


def in_container(member, *values):
    return each(member, lambda value: container(**{member: value}), *values)


def in_spec(member, *values):
    return each(member, lambda value: {member: value}, *values)


def port(number, **more):
    return {"containerPort": number} | more


def field(path):
    return {"fieldRef": {"fieldPath": path}}


def amount(name, **more):
    return {"resourceFieldRef": {"resource": name} | more}


test_containers = table(
    in_spec("containers", None, [], [{}], [MAIN, MAIN], [MAIN | {"name": "A_b"}]),
    in_spec(
        "initContainers",
        [MAIN],
        [OTHER | {"livenessProbe": EXEC, "lifecycle": {"preStop": EXEC}}],
        [OTHER | {"restartPolicy": "Always", "startupProbe": {}}],
        [OTHER | {"restartPolicy": "Never"}],
    ),
    in_spec("ephemeralContainers", [OTHER]),
    in_container("image", "", " web", "web\n", "not an image"),
    in_container("imagePullPolicy", "always"),
    in_container("terminationMessagePolicy", "Logs"),
    in_container(
        "ports",
        [{}],
        [port(70000, hostPort=-1, protocol="tcp")],
        *([port(80, name=name)] for name in ("HTTP", "80", "a--b", "a-very-long-port-name")),
        [port(80, name="a"), port(81, name="a")],
        [port(80, hostPort=80), port(81, hostPort=80)],
        [port(80, hostPort=80), port(80, hostPort=80, protocol="UDP")],
        [port(80), port(80)],
        [port(80, hostIP="10.1.0.1")],
    ),
    specs("the host's network", container(ports=[port(80, hostPort=81)]) | {"hostNetwork": True}),
    in_container(
        "env",
        [{}],
        [{"name": "A=B"}, {"name": "é"}, {"name": "1 a"}],
        [{"name": "A", "value": "v", "valueFrom": field("metadata.name")}],
        [{"name": "A"}, {"name": "A"}],
        [{"name": "A"}, {"name": "A", "value": "$(A):more"}],
    ),
    each(
        "valueFrom",
        lambda source: container(env=[{"name": "A", "valueFrom": source}]),
        {},
        *map(field, ["", "spec.image", "status.phase", "metadata.labels", "spec.host"]),
        *map(field, ["metadata.labels['a b']", "metadata.annotations['A.B/c']", "spec.x['a']"]),
        {"fieldRef": {"apiVersion": "v2", "fieldPath": "metadata.name"}},
        *map(amount, ["", "limits.gpu", "requests.hugepages-2Mi"]),
        amount("limits.cpu", divisor="1Mi"),
        amount("limits.memory", divisor="1024Ki"),
        {"secretKeyRef": {}},
        {"configMapKeyRef": {"name": "A", "key": "a/b"}},
        {"secretKeyRef": {"name": "a", "key": "k"}} | field("metadata.name"),
    ),
    in_container(
        "envFrom",
        [{}],
        [{"prefix": "a=", "configMapRef": {}, "secretRef": {"name": "A"}}],
        [{"secretRef": {"name": "a-"}}],
    ),
    in_container(
        "livenessProbe",
        {},
        {"exec": {}},
        EXEC | {"tcpSocket": {"port": 1}, "successThreshold": 2, "periodSeconds": -1},
        {"httpGet": {"port": "80", "scheme": "http", "httpHeaders": [{"name": "a b"}]}},
        {"httpGet": {}},
        {"grpc": {"port": 70000}, "terminationGracePeriodSeconds": 0},
    ),
    in_container("readinessProbe", EXEC | {"terminationGracePeriodSeconds": 1}),
    in_container("lifecycle", {"preStop": {}}, {"postStart": {"sleep": {"seconds": 31}}}),
    in_container("resizePolicy", [{}], [{"resourceName": "gpu", "restartPolicy": "Always"}] * 2),
    specs(
        "resources",
        sized(limits={"cpu": "1"}, requests={"cpu": "1001m"}),
        sized(limits={"cpu": "-1", "gpu": "1", "storage": "1", "a b/c": "1"}),
        sized(requests={"example.com/gpu": "1"}),
        sized(limits={"example.com/gpu": "2"}, requests={"example.com/gpu": "1"}),
        sized(limits={"example.com/gpu": "500m", "kubernetes.io/thing": "500m"}),
        sized(limits={"hugepages-2Mi": "4Mi"}),
        sized(limits={"hugepages-2Mi": "3Mi", "hugepages-x": "1", "cpu": "1"}),
        sized(limits={"memory": "100m"}),
        sized(claims=[{"name": "missing"}, {"name": ""}]),
        sized(claims=[{"name": "c"}] * 2) | {"resourceClaims": [{"name": "c"}] * 2},
        sized(limits={"cpu": "2"}) | {"resources": {"limits": {"cpu": "1"}}},
        {"resources": {"requests": {"ephemeral-storage": "1"}}},
    ),
    in_container(
        "securityContext",
        {"runAsUser": -1, "runAsGroup": 2**31, "procMount": "Unmasked"},
        {"allowPrivilegeEscalation": False, "capabilities": {"add": ["CAP_SYS_ADMIN"]}},
        {"allowPrivilegeEscalation": False, "capabilities": {"add": ["SYS_ADMIN"]}},
        {"seccompProfile": {}, "appArmorProfile": {"type": "Localhost"}},
        {"seccompProfile": {"type": "Localhost", "localhostProfile": "/a"}},
        {"appArmorProfile": {"type": "Localhost", "localhostProfile": " a"}},
        {"seccompProfile": {"type": "RuntimeDefault", "localhostProfile": "a"}},
    ),
)


def mount(name="v", path="/v", **more):
    return {"name": name, "mountPath": path} | more


def files(*paths):
    return {"name": "c", "items": [{"key": "k", "path": path} for path in paths]}


VOLUMES = {"volumes": [{"name": "v"}, {"name": "c", "persistentVolumeClaim": {"claimName": "c"}}]}
BARE_SOURCES = """hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs glusterfs
    persistentVolumeClaim rbd cinder cephfs flexVolume configMap azureFile ephemeral projected"""

test_volumes = table(
    in_spec("volumes", [{}], [{"name": "A"}], [{"name": "v"}] * 2),
    each(
        "sources",
        lambda source: {"volumes": [{"name": "v"} | source]},
        *({key: {}} for key in BARE_SOURCES.split()),
        {"emptyDir": {"sizeLimit": "-1"}, "secret": {}},
        {"hostPath": {"path": "/a/../b", "type": "directory"}},
        {"configMap": files("", "/a", "a/..", "..a", "a..") | {"defaultMode": 644}},
        {"configMap": files("a", "a")},
        {"downwardAPI": {"items": [{"path": "a"}, {"path": "b"} | field("spec.nodeName")]}},
        {"downwardAPI": {"items": [{"path": "a"} | amount("limits.cpu")]}},
        {"projected": {"sources": [{"configMap": files("a"), "secret": files("a")}]}},
        {"projected": {"sources": [{"serviceAccountToken": {"expirationSeconds": 1}}]}},
        {"ephemeral": {"volumeClaimTemplate": {"spec": {}}}},
        {"ephemeral": {"volumeClaimTemplate": {"metadata": {"name": "a"}, "spec": CLAIM_SPEC}}},
    ),
    each(
        "mounts",
        lambda mounts: container(volumeMounts=mounts) | VOLUMES,
        [{}],
        [mount("missing")],
        [mount(), mount("c")],
        [mount(subPath="/a", subPathExpr="../b")],
        [mount(mountPropagation="Bidirectional", recursiveReadOnly="Enabled")],
        [mount(mountPropagation="Both", recursiveReadOnly="Yes")],
    ),
    each(
        "devices",
        lambda devices: container(volumeDevices=devices, volumeMounts=[mount()]) | VOLUMES,
        [{}],
        [{"name": "c", "devicePath": "/dev/c"}],
        [{"name": "v", "devicePath": "/v"}],
        [{"name": "c", "devicePath": "/dev/../c"}] * 2,
    ),
    specs(
        "a mount of a faulty volume",
        container(volumeMounts=[mount()]) | {"volumes": [{"name": "v", "secret": {}}]},
    ),
)


def demand(operator, *values, key="k"):
    return {"key": key, "operator": operator, "values": values}


SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}

test_placement = table(
    in_spec("nodeSelector", {"a b": "c d"}, {"beta.kubernetes.io/os": "linux"}),
    each(
        "tolerations",
        lambda toleration: {"tolerations": [toleration]},
        {},
        {"key": "a b", "value": "c d", "effect": "Never"},
        {"key": "k", "operator": "Exists", "value": "v", "tolerationSeconds": 1},
        {"key": "k", "operator": "In"},
    ),
    each(
        "node affinity",
        lambda terms: {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}},
        [],
        [{}],
        [{"matchExpressions": [demand("In"), demand("Exists", "a"), demand("Gt"), demand("Is")]}],
        [{"matchExpressions": [demand("In", "a b", key="-")]}],
        [{"matchFields": [demand("Exists"), demand("In", "A", "b", key="metadata.name")]}],
    ),
    in_spec(
        "affinity",
        {"nodeAffinity": {PREFERRED: [{"preference": {"matchExpressions": [demand("In")]}}]}},
        {"podAffinity": {REQUIRED: [{"namespaces": ["A"], "matchLabelKeys": ["a"]}]}},
        {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}},
        {"podAntiAffinity": {PREFERRED: [{"weight": 101}]}},
    ),
    in_spec(
        "topologySpreadConstraints",
        [{}],
        [SPREAD],
        [SPREAD, SPREAD | {"minDomains": 1, "nodeTaintsPolicy": "Obey"}],
        [SPREAD | {"labelSelector": {"matchExpressions": [demand("In")]}}],
    ),
    row(
        "a label key that is selected already",
        *trying(
            {
                "topologySpreadConstraints": [
                    SPREAD | {"labelSelector": {"matchLabels": {"a": "b"}}, "matchLabelKeys": ["a"]}
                ]
            },
            labels={"a": "b"},
        ),
    ),
    in_spec("schedulingGates", [{"name": "a b"}], [{"name": "a"}] * 2),
    specs("gated and bound", {"schedulingGates": [{"name": "a"}], "nodeName": "n"}),
)


def sysctls(*names):
    return {"sysctls": [{"name": name, "value": "1"} for name in names]}


test_the_rest = table(
    specs(
        "names and choices",
        {"restartPolicy": "never", "dnsPolicy": "Cluster", "activeDeadlineSeconds": 0},
        {"hostname": "a.b", "subdomain": "A", "nodeName": "-", "serviceAccountName": "a_b"},
        {"readinessGates": [{}], "hostAliases": [{"ip": "x", "hostnames": ["A"]}]},
        {"imagePullSecrets": [{}]},
    ),
    specs(
        "DNS",
        {"dnsPolicy": "None"},
        {"dnsPolicy": "None", "dnsConfig": {}},
        {"dnsConfig": {"nameservers": ["x"] * 4, "options": [{}]}},
        {"dnsConfig": {"searches": [".", "a.", "_sip._tcp.example.com", "a_b"]}},
        {"dnsConfig": {"searches": ["A", "a..", "_", "a_"]}},
    ),
    in_spec(
        "securityContext",
        {"fsGroup": -1, "supplementalGroups": [1, -1], "fsGroupChangePolicy": "Never"},
        {"supplementalGroupsPolicy": "x", "seLinuxChangePolicy": "MountOption"},
        sysctls("", "A", "a.", "net/ipv4/a_b", "a", "a"),
    ),
    specs(
        "the host",
        {"hostPID": True, "shareProcessNamespace": True},
        {"hostUsers": False, "hostNetwork": True, "hostPID": True, "hostIPC": True},
        {"hostNetwork": True, "securityContext": sysctls("net.core.somaxconn", "kernel.sem")},
    ),
    specs(
        "systems",
        {"os": {}},
        {"os": {"name": "plan9"}},
        {"os": {"name": "linux"}, "securityContext": {"windowsOptions": {}}},
        {"os": {"name": "windows"}, "hostPID": True} | container(securityContext={"runAsUser": 1}),
    ),
    row(
        "annotations",
        *(
            trying({}, annotations={key: value})[0]
            for key, value in [
                ("kubernetes.io/config.mirror", "x"),
                ("controller.kubernetes.io/pod-deletion-cost", "-5"),
                ("controller.kubernetes.io/pod-deletion-cost", "+5"),
                ("seccomp.security.alpha.kubernetes.io/pod", "mine"),
                ("seccomp.security.alpha.kubernetes.io/pod", "runtime/default"),
                ("container.apparmor.security.beta.kubernetes.io/missing", "unconfined"),
                ("scheduler.alpha.kubernetes.io/critical-pod", ""),
            ]
        ),
    ),
)
