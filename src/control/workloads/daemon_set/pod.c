#include "workloads/daemon_set/pod.h"

#include "placement.h"
#include "workloads/revisions.h"
#include "workloads/template.h"

#define GENERATION_ANNOTATION "deprecated.daemonset.template.generation"
#define GENERATION_LABEL "pod-template-generation"

typedef struct daemon_toleration {
    const char *key;
    const char *effect;
    bool needs_host_network;
} daemon_toleration;

/* A daemon belongs to its node in sickness too. */
static const daemon_toleration daemon_tolerations[] = {
    {"node.kubernetes.io/not-ready", "NoExecute"},
    {"node.kubernetes.io/unreachable", "NoExecute"},
    {"node.kubernetes.io/disk-pressure", "NoSchedule"},
    {"node.kubernetes.io/memory-pressure", "NoSchedule"},
    {"node.kubernetes.io/pid-pressure", "NoSchedule"},
    {"node.kubernetes.io/unschedulable", "NoSchedule"},
    {"node.kubernetes.io/network-unavailable", "NoSchedule", .needs_host_network = true},
    {0},
};

static bool applies_to(const daemon_toleration *toleration, const lw_object *spec) {
    return !toleration->needs_host_network || lw_object_boolean(spec, "/hostNetwork", false);
}

/* The template's own might have a time limit. */
static bool is_superseded(const lw_object *own, const lw_object *spec) {
    for (const daemon_toleration *each = daemon_tolerations; each->key; each++) {
        if (applies_to(each, spec) && text_at_equals(own, "/key", each->key) &&
            text_at_equals(own, "/effect", each->effect) &&
            text_at_equals(own, "/operator", "Exists"))
            return true;
    }
    return false;
}

static void set_tolerations(lw_draft *pod, const lw_object *spec) {
    const lw_object *own = lw_object_get(spec, "/tolerations");
    lw_draft_remove(pod, "/spec/tolerations");
    for (size_t i = 0; i < lw_object_count(own); i++) {
        if (!is_superseded(lw_object_item(own, i), spec))
            lw_draft_set(pod, "/spec/tolerations/-", "%o", lw_object_item(own, i));
    }
    for (const daemon_toleration *each = daemon_tolerations; each->key; each++) {
        if (applies_to(each, spec))
            lw_draft_set(pod, "/spec/tolerations/-", "{key: %s, operator: 'Exists', effect: %s}",
                         each->key, each->effect);
    }
}

lw_error *daemon_set_prototype(lw_object **out, const lw_object *set, const char *hash) {
    lw_object *plain = NULL;
    lw_error *err = pod_from_template(&plain, lw_object_get(set, "/spec/template"), set);
    if (err)
        return err;
    lw_draft *pod = lw_draft_new(plain);
    lw_draft_merge(pod, "{metadata: {labels: {%s: %s, %s: %s}}}", REVISION_LABEL, hash,
                   GENERATION_LABEL, lw_object_annotation(set, GENERATION_ANNOTATION));
    set_tolerations(pod, lw_object_get(plain, "/spec"));
    err = lw_draft_finish(out, pod);
    lw_object_unref(plain);
    return err;
}

lw_error *daemon_set_pod(lw_object **out, const lw_object *prototype, const char *node_name) {
    return lw_object_set(
        out, prototype,
        "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        "{nodeSelectorTerms: [{matchFields: [{key: 'metadata.name', operator: 'In', values: "
        "[%s]}]}]}",
        node_name);
}

const char *daemon_set_node_of(const lw_object *pod) {
    const char *name = lw_object_string(pod, "/spec/nodeName", NULL);
    if (!name)
        name = placement_only_node(lw_object_get(pod, "/spec"));
    return name ? name : "";
}
