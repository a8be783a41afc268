#include "workloads/pod_writes.h"

#include "support.h"
#include "workloads/slow_start.h"
#include "workloads/status.h"
#include "workloads/workload.h"

/* Kubernetes records no more at once either. Each would cost as much as the write that it tells of.
 */
enum {
    MOST_EVENTS = 25
};

typedef struct pod_writes {
    lw_context *ctx;
    const control *control;
    const lw_object *owner;
    const lw_object *const *pods;
    bool are_copies; /* of the first */
} pod_writes;

static lw_error *create_one(size_t index, void *argument) {
    const pod_writes *self = argument;
    const lw_write_options options = control_write_options(self->control, NULL);
    bool is_recorded = index < MOST_EVENTS;
    lw_object *created = NULL;
    lw_error *err = lw_create(is_recorded ? &created : NULL, self->ctx, self->control->client, PODS,
                              self->pods[self->are_copies ? 0 : index], &options);
    if (created)
        lw_record(self->control->recorder, self->owner, LW_SEVERITY_NORMAL, "SuccessfulCreate",
                  "Created pod: %s", lw_object_name(created));
    lw_object_unref(created);
    return err;
}

static lw_error *create_all(pod_writes *self, size_t count) {
    lw_error *err = slow_start(count, create_one, self);
    if (lw_error_has_cause(err, LW_CAUSE_NAMESPACE_TERMINATING)) {
        lw_error_free(err);
        return NULL;
    }
    if (is_refusal(err))
        lw_record(self->control->recorder, self->owner, LW_SEVERITY_WARNING, "FailedCreate",
                  "Error creating: %s", lw_error_message(err));
    return err;
}

lw_error *pods_create(lw_context *ctx, const control *self, const lw_object *owner,
                      const lw_object *const *pods, size_t count) {
    return create_all(&(pod_writes){ctx, self, owner, pods, false}, count);
}

lw_error *pods_create_copies(lw_context *ctx, const control *self, const lw_object *owner,
                             const lw_object *pod, size_t count) {
    return create_all(&(pod_writes){ctx, self, owner, &pod, true}, count);
}

static lw_error *delete_one(size_t index, void *argument) {
    const pod_writes *self = argument;
    const lw_object *pod = self->pods[index];
    const lw_delete_options options = {.size = sizeof options, .uid = lw_object_uid(pod)};
    lw_error *err =
        lw_delete(NULL, self->ctx, self->control->client, PODS, object_key_of(pod).text, &options);
    if (!err && index < MOST_EVENTS)
        lw_record(self->control->recorder, self->owner, LW_SEVERITY_NORMAL, "SuccessfulDelete",
                  "Deleted pod: %s", lw_object_name(pod));
    return lw_error_ignore(lw_error_ignore(err, LW_ERROR_NOT_FOUND), LW_ERROR_CONFLICT);
}

lw_error *pods_delete(lw_context *ctx, const control *self, const lw_object *owner,
                      const lw_object *const *pods, size_t count) {
    lw_error *err = slow_start(count, delete_one, &(pod_writes){ctx, self, owner, pods, false});
    if (is_refusal(err))
        lw_record(self->recorder, owner, LW_SEVERITY_WARNING, "FailedDelete", "Error deleting: %s",
                  lw_error_message(err));
    return err;
}
