/* Gives a LoadBalancer Service the address that `helm --wait` and others wait for. Nothing answers
 * on it, so the Service's own cluster IP will do, which no other has. */
#include "nodes/nodes.h"

#define SERVICES "v1/services"

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const lw_object *service = lw_request_object(request);
    if (!same_text(lw_object_string(service, "/spec/type", ""), "LoadBalancer") ||
        lw_object_has(service, "/spec/loadBalancerClass") ||
        lw_object_has(service, "/status/loadBalancer/ingress/0"))
        return NULL;

    lw_draft *draft = lw_draft_new(service);
    lw_draft_set(draft, "/status/loadBalancer/ingress", "[{ip: %o}]",
                 lw_object_get(service, "/spec/clusterIP"));
    return status_write(ctx, *(const control **)argument, SERVICES, service, draft);
}

lw_error *simulated_load_balancers_run(lw_context *ctx, const control *shared) {
    return shared->node_count > 0 ? control_run_alone(ctx, shared, SERVICES, reconcile) : NULL;
}
