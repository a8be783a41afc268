"""Services, and the addresses and ports that they are given."""

from functools import partial

from .cases import changing, creating, status, table_of
from .kinds import spec
from .objects import HOLD, NAMESPACES, meta, named
from .play import row, table
from .steps import create, delete, get, patch, post, put

SERVICES = f"{NAMESPACES}/<ns>/services"
ADDRESSES = "/apis/networking.k8s.io/v1/ipaddresses"
A, B = f"{SERVICES}/a", f"{SERVICES}/b"
EXTERNAL = {"type": "ExternalName", "externalName": "db.example.com"}
LOCAL = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
DNS = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]

RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
HINTS = "service.kubernetes.io/topology-aware-hints"

new = partial(creating, "v1/services")
changed = partial(changing, "v1/services")


def ports(*each, **members):
    return spec(ports=list(each), **members)


def service(name, node_port=None, **members):
    port = {"port": 80, "nodePort": node_port}
    return named(name) | ports(port, **({"type": "NodePort"} if node_port else {}) | members)


test_creation = table(
    new(
        "ports",
        ports(),
        ports({"port": 0}),
        ports({"port": 70000, "protocol": "HTTP"}),
        ports({"port": 80}, {"port": 81}),
        ports({"port": 80, "name": "a"}, {"port": 80, "name": "a"}),
        ports({"port": 80, "name": "Web", "appProtocol": "a b"}),
        ports({"port": 80, "nodePort": 30001}),
        *(
            ports({"port": 80, "targetPort": to})
            for to in ("", 0, -1, "web", "80", "a--b", "a" * 16)
        ),
    ),
    new(
        "types",
        spec(type="Other"),
        spec(**EXTERNAL),
        spec(type="ExternalName"),
        *(spec(type="ExternalName", externalName=name) for name in ("a.", ".", "A_")),
        spec(**EXTERNAL, clusterIP="None", ipFamilies=["IPv4"], ipFamilyPolicy="SingleStack"),
        spec(externalName="db.example.com"),
        spec(type="NodePort", clusterIP="None"),
        spec(type="LoadBalancer", allocateLoadBalancerNodePorts=False),
        spec(allocateLoadBalancerNodePorts=True, loadBalancerClass="a"),
        spec(loadBalancerSourceRanges=[" 192.0.2.0/24 ", "192.0.2.1"]),
    ),
    new(
        "addresses",
        *(spec(clusterIP=ip) for ip in ("none", "192.0.2.1", "2001:db8::1")),
        spec(clusterIPs=["10.0.0.9"]),
        spec(clusterIP="10.0.0.9", clusterIPs=["10.0.0.8"]),
        spec(clusterIP="10.0.0.9", clusterIPs=["10.0.0.9", "10.0.0.8"]),
        spec(clusterIP="10.0.0.9", clusterIPs=["10.0.0.9", "2001:db8::1"]),
        spec(externalIPs=["192.0.2.1", "127.0.0.1", "x", "fe80::1"]),
    ),
    *(
        new(
            f"families, {name}",
            *(
                spec(ipFamilyPolicy=policy, ipFamilies=families, **kind)
                for policy in (None, "SingleStack", "PreferDualStack", "RequireDualStack", "x")
                for families in (None, ["IPv4"], ["IPv6"], ["IPv4", "IPv6"], ["IPv4", "IPv4"])
            ),
        )
        for name, kind in {
            "with an address": {"clusterIP": "10.0.0.9"},
            "headless": {"clusterIP": "None", "selector": {"app": "web"}},
            "headless without a selector": {"clusterIP": "None"},
        }.items()
    ),
    new(
        "annotations and spellings",
        *(
            meta(annotations={RANGES: text})
            | spec(type="LoadBalancer", allocateLoadBalancerNodePorts=False)
            for text in (" ", "192.0.2.0/24, ::/0", "192.0.2.0/24,")
        ),
        meta(annotations={RANGES: ""}),
        meta(annotations={HINTS: "auto"}),
        meta(annotations={HINTS: "auto", "service.kubernetes.io/topology-mode": "other"}),
        *(spec(externalIPs=[ip]) for ip in ("192.0.2.01", "::ffff:192.0.2.1", "2001:DB8::1")),
    ),
    new(
        "traffic",
        *(
            spec(clusterIP="10.0.0.9", **members)
            for members in (
                {"sessionAffinity": "ClientIP"},
                {"sessionAffinity": "Cookie"},
                {"sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 5}}},
                {
                    "sessionAffinity": "ClientIP",
                    "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 0}},
                },
                {"externalTrafficPolicy": "Local", "healthCheckNodePort": 30002},
                {"externalIPs": ["192.0.2.1"]},
                {"internalTrafficPolicy": "x", "trafficDistribution": "x"},
                {"trafficDistribution": "PreferSameNode"},
                {"selector": {"a b": "c d"}},
            )
        ),
    ),
)

test_changes = table(
    changed(
        "through every type",
        spec(selector={"app": "web"}),
        spec(type="NodePort"),
        spec(**LOCAL),
        status(loadBalancer={"ingress": [{"ip": "192.0.2.9"}, {"hostname": "lb.example.com"}]}),
        spec(externalIPs=["192.0.2.1"]),
        spec(type="ClusterIP", externalIPs=None),
        spec(**EXTERNAL),
        spec(type="NodePort", externalName=None),
    ),
    changed(
        "what was allocated stays",
        spec(**LOCAL),
        ports({"port": 81}, clusterIP=None, clusterIPs=None, healthCheckNodePort=None),
        spec(ipFamilies=None, ipFamilyPolicy=None),
        ports({"name": "renamed", "port": 81}),
    ),
    changed(
        "what may not change",
        spec(**LOCAL),
        spec(clusterIP="10.0.0.9"),
        spec(clusterIP="None"),
        spec(healthCheckNodePort=30003),
        spec(loadBalancerClass="example.com/a"),
        spec(ipFamilies=["IPv6"]),
        spec(ipFamilyPolicy="PreferDualStack"),
        spec(ipFamilyPolicy="RequireDualStack"),
    ),
    changed("protocols share a node port", ports(*DNS, type="NodePort")),
    changed("protocols that come later do not", ports(*DNS), spec(type="NodePort")),
    changed(
        "headless",
        spec(clusterIP="None", ports=None),
        spec(selector={"app": "web"}),
        spec(ipFamilyPolicy="SingleStack"),
        spec(sessionAffinity="ClientIP"),
    ),
    changed(
        "status",
        {},
        status(loadBalancer={"ingress": [{"ip": "192.0.2.9"}]}),
        spec(type="LoadBalancer"),
        status(loadBalancer={"ingress": [{"ip": "x"}, {"hostname": "192.0.2.9", "ipMode": "VIP"}]}),
    ),
)

test_allocation = table(
    row(
        "an address has one holder",
        post(SERVICES, service("a", clusterIP="10.0.0.20"), dryRun="All"),
        post(SERVICES, service("a", clusterIP="10.0.0.20", sessionAffinity="x")),
        create(SERVICES, service("a", clusterIP="10.0.0.20")),
        get(f"{ADDRESSES}/10.0.0.20", view=lambda got: [got["metadata"]["labels"], got["spec"]]),
        post(SERVICES, service("b", clusterIP="10.0.0.20")),
        post(SERVICES, service("a", clusterIP="10.0.0.20")),
        post(SERVICES, service("a", clusterIP="10.0.0.21")),
        delete(A),
        get(f"{ADDRESSES}/10.0.0.20"),
        create(SERVICES, service("a", clusterIP="10.0.0.21")),
        create(SERVICES, service("b", clusterIP="10.0.0.20")),
        patch(B, spec(**EXTERNAL)),
        create(SERVICES, service("c", clusterIP="10.0.0.20")),
        delete(SERVICES, view=bool),
    ),
    row(
        "a node port has one holder",
        post(SERVICES, service("a", 80)),
        create(SERVICES, service("a", 30020)),
        post(SERVICES, service("b", 30020)),
        post(SERVICES, service("b", **LOCAL, healthCheckNodePort=30020)),
        put(A, service("a", type="NodePort")),
        # The reference tries an update on its cached object first, and if that is stale, keeps the
        # port that the try took. These reads wait for its cache.
        get(A, resourceVersion="<4.version>"),
        put(A, service("a", 30021)),
        create(SERVICES, service("b", 30020)),
        get(B, resourceVersion="<7.version>"),
        patch(B, ports({"port": 80, "nodePort": 30021})),
        patch(A, spec(type="ClusterIP")),
        patch(B, ports({"port": 80, "nodePort": 30021})),
        delete(SERVICES, view=bool),
    ),
    row(
        "a finalizer keeps the port",
        create(SERVICES, service("a", 30022) | named("a", finalizers=[HOLD])),
        delete(A),
        post(SERVICES, service("b", 30022)),
        patch(A, meta(finalizers=None)),
        get(A),
    ),
    row(
        "the server's own",
        table_of(f"{NAMESPACES}/default/services/kubernetes"),
        get("/apis/networking.k8s.io/v1/servicecidrs/kubernetes", view=lambda got: got["spec"]),
    ),
)
