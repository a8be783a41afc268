#include "scheduler/needs.h"

#include "support.h"

#include <stdio.h>

enum {
    LONGEST_CLAIM_NAME = 253 + 1 + 63, /* a pod's name, a dash and a volume's */
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t add_capped(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

int64_t needs_amount(const lw_object *quantities, const char *resource) {
    lw_scale scale = same_text(resource, "cpu") ? LW_SCALE_THOUSANDTHS : LW_SCALE_ONES;
    return larger(0, lw_object_quantity(lw_object_member(quantities, resource), "", scale, 0));
}

static bool is_sidecar(const lw_object *init_container) {
    return same_text(lw_object_string(init_container, "/restartPolicy", ""), "Always");
}

static const lw_object *status_of(const lw_object *container, const lw_object *statuses) {
    const char *name = lw_object_string(container, "/name", "");
    for (size_t i = 0; i < lw_object_count(statuses); i++) {
        const lw_object *status = lw_object_item(statuses, i);
        if (same_text(lw_object_string(status, "/name", ""), name))
            return status;
    }
    return NULL;
}

/* While a container is resized it holds both its old and its new size, unless the node refused. */
static int64_t container_request(const lw_object *pod, const lw_object *container,
                                 const char *statuses, const char *resource) {
    int64_t asked = needs_amount(lw_object_get(container, "/resources/requests"), resource);
    const lw_object *status = status_of(container, lw_object_get(pod, statuses));
    if (!lw_object_has(status, "/resources"))
        return asked;
    int64_t held = larger(needs_amount(lw_object_get(status, "/resources/requests"), resource),
                          needs_amount(lw_object_get(status, "/allocatedResources"), resource));
    const lw_object *resize = lw_object_condition(pod, "PodResizePending");
    bool is_refused = same_text(lw_object_string(resize, "/reason", ""), "Infeasible");
    return is_refused ? held : larger(asked, held);
}

/* Init containers run one at a time, each beside the sidecars that came before it. */
static int64_t peak_of_containers(const lw_object *pod, const char *resource) {
    int64_t running = 0;
    int64_t peak = 0;
    const lw_object *containers = lw_object_get(pod, "/spec/initContainers");
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        const lw_object *container = lw_object_item(containers, i);
        int64_t request =
            container_request(pod, container, "/status/initContainerStatuses", resource);
        peak = larger(peak, add_capped(running, request));
        if (is_sidecar(container))
            running = add_capped(running, request);
    }
    containers = lw_object_get(pod, "/spec/containers");
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        running = add_capped(running, container_request(pod, lw_object_item(containers, i),
                                                        "/status/containerStatuses", resource));
    }
    return larger(peak, running);
}

static void add_request(lw_draft *needs, const lw_object *pod, const char *resource) {
    const lw_object *pod_level = lw_object_get(pod, "/spec/resources/requests");
    int64_t request = lw_object_member(pod_level, resource) ? needs_amount(pod_level, resource)
                                                            : peak_of_containers(pod, resource);
    request = add_capped(request, needs_amount(lw_object_get(pod, "/spec/overhead"), resource));
    if (request > 0)
        lw_draft_merge(needs, "{requests: {%s: %I}}", resource, request);
}

/* Adds the pod's request of each resource in `named`, other than the two that all pods get. */
static void add_rarer_requests(lw_draft *needs, const lw_object *pod, const lw_object *named) {
    for (size_t i = 0; i < lw_object_count(named); i++) {
        const char *resource = lw_object_item_key(named, i);
        if (!same_text(resource, "cpu") && !same_text(resource, "memory"))
            add_request(needs, pod, resource);
    }
}

static void add_host_ports(lw_draft *needs, const lw_object *container) {
    const lw_object *ports = lw_object_get(container, "/ports");
    for (size_t i = 0; i < lw_object_count(ports); i++) {
        const lw_object *port = lw_object_item(ports, i);
        int64_t number = lw_object_integer(port, "/hostPort", 0);
        const char *ip = lw_object_string(port, "/hostIP", "");
        bool is_any_ip = !*ip || same_text(ip, "0.0.0.0");
        if (number > 0)
            lw_draft_set(needs, "/ports/-", "{ip: %s, protocol: %s, port: %I}",
                         is_any_ip ? NULL : ip, lw_object_string(port, "/protocol", "TCP"), number);
    }
}

static void add_containers(lw_draft *needs, const lw_object *pod, bool are_init) {
    const lw_object *containers =
        lw_object_get(pod, are_init ? "/spec/initContainers" : "/spec/containers");
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        const lw_object *container = lw_object_item(containers, i);
        add_rarer_requests(needs, pod, lw_object_get(container, "/resources/requests"));
        if (!are_init || is_sidecar(container))
            add_host_ports(needs, container);
    }
}

static void add_volume(lw_draft *needs, const lw_object *pod, const lw_object *volume) {
    /* A node can attach only so many of these, and some of them to one pod at a time. */
    static const char *const disks[] = {
        "awsElasticBlockStore",
        "azureDisk",
        "cinder",
        "gcePersistentDisk",
        "iscsi",
        "portworxVolume",
        "rbd",
        "vsphereVolume",
        NULL,
    };
    for (const char *const *disk = disks; *disk; disk++) {
        if (lw_object_member(volume, *disk))
            lw_draft_set(needs, "/unsupported", "%s", *disk);
    }

    const char *claim = lw_object_string(volume, "/persistentVolumeClaim/claimName", NULL);
    if (claim)
        lw_draft_set(needs, "/claims/-", "{name: %s}", claim);
    if (lw_object_has(volume, "/ephemeral")) {
        char name[LONGEST_CLAIM_NAME + 1];
        snprintf(name, sizeof name, "%s-%s", lw_object_name(pod),
                 lw_object_string(volume, "/name", ""));
        lw_draft_set(needs, "/claims/-", "{name: %s, ephemeral: true}", name);
    }
}

bool needs_selects_namespaces(const lw_object *term) {
    return lw_object_count(lw_object_get(term, "/namespaceSelector/matchLabels")) > 0 ||
           lw_object_count(lw_object_get(term, "/namespaceSelector/matchExpressions")) > 0;
}

static void note_namespace_selectors(lw_draft *needs, const lw_object *affinity) {
    const lw_object *terms = lw_object_get(affinity, REQUIRED_TERMS);
    for (size_t i = 0; i < lw_object_count(terms); i++) {
        if (needs_selects_namespaces(lw_object_item(terms, i)))
            lw_draft_set(needs, "/unsupported", "'namespaceSelector'");
    }
    terms = lw_object_get(affinity, PREFERRED_TERMS);
    for (size_t i = 0; i < lw_object_count(terms); i++) {
        if (needs_selects_namespaces(lw_object_get(lw_object_item(terms, i), "/podAffinityTerm")))
            lw_draft_set(needs, "/ignored", "'namespaceSelector'");
    }
}

lw_error *needs_of_pod(lw_object **out, const lw_object *pod) {
    const lw_object *spec = lw_object_get(pod, "/spec");
    lw_draft *needs = lw_draft_new(NULL);
    lw_draft_merge(
        needs,
        "{metadata: {namespace: %s, labels: %o}, spec: {nodeSelector: %o, affinity: %o,"
        " tolerations: %o, topologySpreadConstraints: %o}, priority: %I, controller: %o,"
        " terminating: %b, ports: [], claims: []}",
        lw_object_namespace(pod), lw_object_get(pod, "/metadata/labels"),
        lw_object_get(spec, "/nodeSelector"), lw_object_get(spec, "/affinity"),
        lw_object_get(spec, "/tolerations"), lw_object_get(spec, "/topologySpreadConstraints"),
        lw_object_integer(spec, "/priority", 0), lw_object_get(lw_object_controller(pod), "/uid"),
        lw_object_is_being_deleted(pod));

    add_request(needs, pod, "cpu");
    add_request(needs, pod, "memory");
    add_rarer_requests(needs, pod, lw_object_get(spec, "/overhead"));
    add_rarer_requests(needs, pod, lw_object_get(spec, "/resources/requests"));
    add_containers(needs, pod, true);
    add_containers(needs, pod, false);

    const lw_object *volumes = lw_object_get(spec, "/volumes");
    for (size_t i = 0; i < lw_object_count(volumes); i++)
        add_volume(needs, pod, lw_object_item(volumes, i));
    note_namespace_selectors(needs, lw_object_get(spec, "/affinity/podAffinity"));
    note_namespace_selectors(needs, lw_object_get(spec, "/affinity/podAntiAffinity"));
    if (lw_object_has(spec, "/resourceClaims/0"))
        lw_draft_set(needs, "/unsupported", "'resourceClaims'");
    return lw_draft_finish(out, needs);
}
