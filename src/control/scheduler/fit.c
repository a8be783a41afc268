#include "scheduler/fit.h"

#include "placement.h"
#include "scheduler/needs.h"
#include "support.h"

static bool object_to_taint(objections *why, const pod_class *class, const model_node *node) {
    if (!why)
        return false;
    const lw_object *taint = placement_untolerated_taint(class->spec, node->object,
                                                         TAINT_NO_SCHEDULE | TAINT_NO_EXECUTE);
    return objections_add(why, "node(s) had untolerated taint {%s: %s}",
                          lw_object_string(taint, "/key", ""),
                          lw_object_string(taint, "/value", ""));
}

bool fit_is_allowed(objections *why, const pod_class *class, const model_node *node,
                    const node_verdict *verdict) {
    if (verdict->is_cordoned)
        return objections_add(why, "node(s) were unschedulable");
    if (verdict->is_tainted)
        return object_to_taint(why, class, node);
    if (verdict->is_unready)
        return objections_add(why, "node(s) were not ready");
    if (!verdict->is_selected)
        return objections_add(why, "node(s) didn't match Pod's node affinity/selector");
    return true;
}

static bool ports_clash(const lw_object *a, const lw_object *b) {
    if (lw_object_integer(a, "/port", 0) != lw_object_integer(b, "/port", 0) ||
        !same_text(lw_object_string(a, "/protocol", ""), lw_object_string(b, "/protocol", "")))
        return false;
    const char *a_ip = lw_object_string(a, "/ip", NULL);
    const char *b_ip = lw_object_string(b, "/ip", NULL);
    return !a_ip || !b_ip || same_text(a_ip, b_ip);
}

static bool is_port_taken(const lw_object *port, const model_node *node) {
    const model_pod *pod = NULL;
    LIST_FOREACH(pod, &node->special_pods, in_special) {
        for (size_t i = 0; i < lw_object_count(pod->class->ports); i++) {
            if (ports_clash(port, lw_object_item(pod->class->ports, i)))
                return true;
        }
    }
    return false;
}

static int64_t request_of(const pod_class *class, const char *resource) {
    const lw_object *requests = lw_object_get(class->needs, "/requests");
    return lw_object_integer(lw_object_member(requests, resource), "", 0);
}

static bool has_enough_extended(const pod_class *class, const model_node *node,
                                const char *resource) {
    resource_sum left = needs_amount(lw_object_get(node->object, "/status/allocatable"), resource);
    const model_pod *pod = NULL;
    LIST_FOREACH(pod, &node->special_pods, in_special)
        left -= request_of(pod->class, resource);
    return request_of(class, resource) <= left;
}

/* A pod that asks for none of a resource fits even where others have overdrawn it. */
static bool has_resources(objections *why, const pod_class *class, const model_node *node) {
    bool fits = true;
    for (size_t i = 0; i < BASIC_COUNT; i++) {
        int64_t request = class->requests[i];
        if (request == 0 || node->requested[i] + request <= node->allocatable[i])
            continue;
        fits = i == BASIC_PODS ? objections_add(why, "Too many pods")
                               : objections_add(why, "Insufficient %s", basic_resource_names[i]);
    }
    if (!class->has_extended_requests || (!fits && !why))
        return fits;

    const lw_object *requests = lw_object_get(class->needs, "/requests");
    for (size_t i = 0; i < lw_object_count(requests); i++) {
        const char *resource = lw_object_item_key(requests, i);
        if (!model_is_basic_resource(resource) && !has_enough_extended(class, node, resource))
            fits = objections_add(why, "Insufficient %s", resource);
    }
    return fits;
}

bool fit_has_room(objections *why, const pod_class *class, const model_node *node) {
    for (size_t i = 0; !LIST_EMPTY(&node->special_pods) && i < lw_object_count(class->ports); i++) {
        if (is_port_taken(lw_object_item(class->ports, i), node))
            return objections_add(why,
                                  "node(s) didn't have free ports for the requested pod ports");
    }
    return has_resources(why, class, node);
}
