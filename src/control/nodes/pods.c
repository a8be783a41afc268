/* What the kubelets of all simulated nodes would do with their pods. A pod that is not annotated
 * costs one write to start, and one to go. */
#include "nodes/addresses.h"
#include "nodes/nodes.h"
#include "nodes/pod_status.h"

enum {
    WORKERS = 16, /* they wait on the server, whose commits they share */
    ADDRESS_RETRY_MS = 5000,
};

typedef struct kubelet {
    const control *shared;
    lw_informer *pods;
    lw_informer *nodes;
    address_pool *addresses;
} kubelet;

/* 0 unless the pod is bound to a simulated node that exists. */
static int number_of_own_node(const kubelet *self, const lw_object *pod) {
    const char *name = lw_object_string(pod, "/spec/nodeName", "");
    int number = node_number(name, self->shared->node_count);
    lw_object *node = NULL;
    bool is_own = number && lw_informer_get(&node, self->nodes, name) && node_is_simulated(node);
    lw_object_unref(node);
    return is_own ? number : 0;
}

/* `pod_ip` is NULL to leave it as it is. */
static lw_error *report(lw_context *ctx, const kubelet *self, const lw_object *pod, int number,
                        const stage *at, const char *pod_ip) {
    const lw_write_options options = control_write_options(self->shared, "status");
    lw_object *edited = NULL;
    lw_error *err = pod_at_stage(&edited, pod, at, address_of_node(number).text, pod_ip);
    if (!err && edited != pod)
        err = lw_update(NULL, ctx, self->shared->client, PODS, edited, &options);
    lw_object_unref(edited);
    return err;
}

static lw_error *run(lw_context *ctx, const kubelet *self, lw_request *request, int number,
                     const behaviour *wanted) {
    const lw_object *pod = lw_request_object(request);
    const stage at = stage_of_pod(pod, wanted, lw_now_ms());
    if (at.next_ms != LW_FOREVER)
        lw_request_requeue_after(request, at.next_ms - at.now_ms);
    if (at.type == STAGE_STARTING || lw_object_has(pod, "/status/podIP"))
        return report(ctx, self, pod, number, &at, NULL);

    ip_text ip = address_of_node(number);
    lw_error *err = lw_object_boolean(pod, "/spec/hostNetwork", false)
                        ? NULL
                        : address_pool_claim(&ip, self->addresses, number, pod);
    if (lw_error_is(err, ERROR_NO_FREE_ADDRESS)) {
        lw_record(self->shared->recorder, pod, LW_SEVERITY_WARNING, "FailedCreatePodSandBox", "%s",
                  lw_error_message(err));
        lw_request_requeue_after(request, ADDRESS_RETRY_MS);
        return lw_error_ignore(err, ERROR_NO_FREE_ADDRESS);
    }
    return err ? err : report(ctx, self, pod, number, &at, ip.text);
}

static lw_error *stop(lw_context *ctx, const kubelet *self, lw_request *request, int number,
                      const behaviour *wanted) {
    const lw_object *pod = lw_request_object(request);
    int64_t now_ms = lw_now_ms();
    int64_t stop_ms = stage_stop_time_ms(pod, wanted);
    if (stop_ms > now_ms) {
        lw_request_requeue_after(request, stop_ms - now_ms);
        return NULL;
    }

    /* Only whoever holds a finalizer, as a Job does, will be there to read how the pod ended. */
    if (lw_object_has(pod, "/metadata/finalizers/0") && !pod_has_ended(pod)) {
        const stage stopped = stage_stopped(now_ms);
        return report(ctx, self, pod, number, &stopped, NULL);
    }
    if (lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", 0) == 0)
        return NULL;
    const lw_delete_options at_once = {
        .size = sizeof at_once,
        .grace_period_seconds = LW_GRACE_NONE,
        .uid = lw_object_uid(pod),
    };
    return lw_delete(NULL, ctx, self->shared->client, PODS, lw_request_key(request), &at_once);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const kubelet *self = argument;
    const lw_object *pod = lw_request_object(request);
    int number = number_of_own_node(self, pod);
    bool is_stopping = lw_object_is_being_deleted(pod);
    if (!number || (pod_has_ended(pod) && !is_stopping))
        return NULL;

    /* With a misspelt annotation the pod waits, since a Job's would otherwise end for good. */
    behaviour wanted;
    lw_error *fault = behaviour_of_pod(&wanted, pod);
    lw_error *err = NULL;
    if (is_stopping)
        err = stop(ctx, self, request, number, &wanted);
    else if (fault)
        lw_record(self->shared->recorder, pod, LW_SEVERITY_WARNING, "InvalidSimulation",
                  "The pod stays as it is until the annotation %s is mended: %s",
                  BEHAVIOUR_ANNOTATION, lw_error_message(fault));
    else
        err = run(ctx, self, request, number, &wanted);
    lw_error_free(fault);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

static bool is_bound(const lw_change *change, void *argument) {
    (void)argument;
    return lw_change_type(change) != LW_EVENT_DELETED &&
           lw_object_has(lw_change_object(change), "/spec/nodeName");
}

static bool becomes_simulated(const lw_change *change, void *argument) {
    (void)argument;
    return node_is_simulated(lw_change_object(change)) &&
           !node_is_simulated(lw_change_old_object(change));
}

static void add_pods_of_node(lw_keys *keys, const lw_object *node, void *argument) {
    const kubelet *self = argument;
    control_add_keys(keys, self->shared, self->pods, "/spec/nodeName", lw_object_name(node));
}

lw_error *nodes_run_pods(lw_context *ctx, const control *shared) {
    const lw_controller_options options = {
        .size = sizeof options,
        .workers = WORKERS,
        .filter = is_bound,
        .on_error = control_report_for_controller,
    };
    kubelet self = {.shared = shared};
    lw_controller *controller = NULL;
    lw_error *err = control_informer(&self.pods, ctx, shared, PODS);
    if (!err)
        err = control_informer(&self.nodes, ctx, shared, NODES);
    if (!err)
        err = address_pool_new(&self.addresses, self.pods, shared->node_count);
    if (!err)
        err = lw_controller_new(&controller, self.pods, reconcile, &self, &options);
    if (!err)
        err = lw_controller_watches(controller, self.nodes, add_pods_of_node, becomes_simulated);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    address_pool_free(self.addresses);
    lw_informer_unref(self.nodes);
    lw_informer_unref(self.pods);
    return err;
}
