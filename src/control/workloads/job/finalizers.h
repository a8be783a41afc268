/* Putting the tracking finalizer on pods, and taking it off. A pod that has gone is no error. */
#pragma once

#include "workloads/workload.h"

typedef enum finalizer_edit {
    FINALIZER_REMOVE,
    FINALIZER_REMOVE_IF_UNCHANGED, /* these two fail with a conflict if the pod has changed */
    FINALIZER_ADD_IF_UNCHANGED,
} finalizer_edit;

lw_error *job_finalizers_edit(lw_context *ctx, const control *self, pod_list pods,
                              finalizer_edit edit);

/* Files a pod that has the finalizer under the key of its Job, or under its own if it has no
 * controller. That key's reconcile must then see to it, whether or not there is such a Job. */
lw_key_function job_finalizers_key;

/* Frees those of `filed` that no Job will count. `job` is the cached one of `key`, or NULL. */
lw_error *job_finalizers_sweep(lw_context *ctx, const control *self, const char *key,
                               const lw_object *job, const lw_snapshot *filed);

/* Whether spec.managedBy leaves it to this controller. */
bool job_is_managed_here(const lw_object *job);
