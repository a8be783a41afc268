#include "workloads/job/finalizers.h"

#include "workloads/job/job.h"
#include "workloads/job/verdict.h"
#include "workloads/slow_start.h"

#define BUILT_IN_MANAGER "kubernetes.io/job-controller"

typedef struct finalizer_edits {
    lw_context *ctx;
    const control *control;
    pod_list pods;
    finalizer_edit edit;
} finalizer_edits;

static lw_error *edit_one(size_t index, void *argument) {
    const finalizer_edits *self = argument;
    const lw_object *pod = self->pods.items[index];
    const lw_write_options options = control_write_options(self->control, NULL);
    lw_object *patch = NULL;
    lw_error *err = lw_object_build(
        &patch, "{metadata: {uid: %s, resourceVersion: %s, %s: [%s]}}", lw_object_uid(pod),
        self->edit == FINALIZER_REMOVE ? NULL : lw_object_resource_version(pod),
        self->edit == FINALIZER_ADD_IF_UNCHANGED ? "finalizers"
                                                 : "$deleteFromPrimitiveList/finalizers",
        TRACKING_FINALIZER);
    if (!err)
        err = lw_patch(NULL, self->ctx, self->control->client, PODS, object_key_of(pod).text,
                       LW_PATCH_STRATEGIC, patch, &options);
    lw_object_unref(patch);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

lw_error *job_finalizers_edit(lw_context *ctx, const control *self, pod_list pods,
                              finalizer_edit edit) {
    return slow_start(pods.count, edit_one, &(finalizer_edits){ctx, self, pods, edit});
}

void job_finalizers_key(lw_keys *keys, const lw_object *pod, void *unused) {
    (void)unused;
    if (!lw_object_has_finalizer(pod, TRACKING_FINALIZER))
        return;
    const lw_object *owner = lw_object_controller(pod);
    if (!owner)
        lw_keys_add(keys, lw_object_namespace(pod), lw_object_name(pod));
    else if (text_at_equals(owner, "/kind", "Job") &&
             text_at_equals(owner, "/apiVersion", "batch/v1"))
        lw_keys_add(keys, lw_object_namespace(pod), lw_object_string(owner, "/name", NULL));
}

bool job_is_managed_here(const lw_object *job) {
    return same_text(lw_object_string(job, "/spec/managedBy", BUILT_IN_MANAGER), BUILT_IN_MANAGER);
}

static bool is_needed(const lw_object *pod, const lw_object *job) {
    return job && lw_object_is_controlled_by(pod, job) &&
           (!job_is_managed_here(job) || !job_final_condition(job));
}

lw_error *job_finalizers_sweep(lw_context *ctx, const control *self, const char *key,
                               const lw_object *job, const lw_snapshot *filed) {
    pod_list strays = {0};
    if (!pod_list_reserve(&strays, lw_snapshot_count(filed)))
        return out_of_memory();
    bool has_owned_stray = false;
    for (size_t i = 0; i < lw_snapshot_count(filed); i++) {
        const lw_object *pod = lw_snapshot_item(filed, i);
        has_owned_stray |= !is_needed(pod, job) && lw_object_controller(pod);
    }

    /* The cache of pods may be ahead of the cache of Jobs. */
    lw_object *current = NULL;
    lw_error *err = has_owned_stray ? lw_get(&current, ctx, self->client, JOBS, key, NULL) : NULL;
    err = lw_error_ignore(err, LW_ERROR_NOT_FOUND);
    for (size_t i = 0; i < lw_snapshot_count(filed); i++) {
        const lw_object *pod = lw_snapshot_item(filed, i);
        if (!is_needed(pod, job) && !is_needed(pod, current))
            pod_list_add(&strays, pod);
    }
    if (!err)
        err = job_finalizers_edit(ctx, self, strays, FINALIZER_REMOVE_IF_UNCHANGED);
    lw_object_unref(current);
    pod_list_clear(&strays);
    return err;
}
