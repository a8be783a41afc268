/* The server taints each new node as not ready. This lifts the taint once the node says that it is
 * ready. It adds none, since the scheduler reads the condition itself. */
#include "lifecycle/lifecycle.h"

#include "nodes/nodes.h"

#include <stdio.h>

lw_error *node_lift_readiness_taints(lw_context *ctx, const control *shared,
                                     const lw_object *node) {
    const lw_object *taints = lw_object_get(node, "/spec/taints");
    if (!taints || lw_object_condition_status(node, "Ready") != LW_CONDITION_TRUE)
        return NULL;

    lw_draft *draft = lw_draft_new(node);
    for (size_t i = lw_object_count(taints); i-- > 0;) {
        const char *key = lw_object_string(lw_object_item(taints, i), "/key", "");
        pointer_text pointer;
        snprintf(pointer.text, sizeof pointer.text, "/spec/taints/%zu", i);
        if (same_text(key, "node.kubernetes.io/not-ready") ||
            same_text(key, "node.kubernetes.io/unreachable"))
            lw_draft_remove(draft, pointer.text);
    }
    return control_update(ctx, shared, NODES, node, draft);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const control *shared = *(const control **)argument;
    const lw_object *node = lw_request_object(request);
    bool does_it_itself =
        node_is_simulated(node) && node_number(lw_request_key(request), shared->node_count);
    return does_it_itself ? NULL : node_lift_readiness_taints(ctx, shared, node);
}

lw_error *node_lifecycle_run(lw_context *ctx, const control *shared) {
    return control_run_alone(ctx, shared, NODES, reconcile);
}
