/* A StatefulSet or a DaemonSet deletes a pod that has ended, to make way for another. Where pods
 * keep ending it waits longer each time, or it and the node would spin. */
#pragma once

#include "workloads/failure_log.h"
#include "workloads/workload.h"

typedef struct ended_pods {
    const control *control;
    const char *(*place_of)(const lw_object *pod); /* the same for a pod and its replacement */
    int64_t longest_wait_ms;
    const char *failed_reason; /* of the events */
    const char *succeeded_reason;
    failure_log log;
} ended_pods;

/* Deletes those of `pods` whose turn has come, and asks for a reconcile for the rest. A new spec
 * ends the wait. */
lw_error *ended_pods_delete(lw_context *ctx, ended_pods *self, lw_request *request, pod_list pods);
