#include "scheduler/send.h"

#include "support.h"

#define FENCE_ANNOTATION "listwatch/fenced-version"

enum {
    WRITE_TIMEOUT_MS = 15 * 1000,
};

static lw_error *send_binding(lw_context *ctx, const control *shared, const lw_object *pod,
                              const char *node) {
    const lw_write_options options = control_write_options(shared, "binding");
    lw_object *binding = NULL;
    lw_error *err =
        lw_object_build(&binding,
                        "{apiVersion: 'v1', kind: 'Binding', target: {kind: 'Node', name: %s},"
                        " metadata: {namespace: %s, name: %s, uid: %s, resourceVersion: %s}}",
                        node, lw_object_namespace(pod), lw_object_name(pod), lw_object_uid(pod),
                        lw_object_resource_version(pod));
    if (!err)
        err = lw_create(NULL, ctx, shared->client, PODS, binding, &options);
    lw_object_unref(binding);
    return err;
}

/* Takes `changes`. */
static lw_error *patch_status(lw_context *ctx, const control *shared, const pod_write *write,
                              lw_draft *changes) {
    const lw_write_options options = control_write_options(shared, "status");
    lw_object *patch = NULL;
    lw_draft_set(changes, "/metadata/resourceVersion", "%s",
                 lw_object_resource_version(write->pod));
    lw_error *err = lw_draft_finish(&patch, changes);
    if (!err)
        err =
            lw_patch(NULL, ctx, shared->client, PODS, write->key, LW_PATCH_MERGE, patch, &options);
    lw_object_unref(patch);
    return err;
}

/* The annotation gets the pod's present version, which it cannot hold already. It goes through the
 * status because a scheduler's role may write nothing else. */
static lw_error *send_fence(lw_context *ctx, const control *shared, const pod_write *write) {
    lw_draft *changes = lw_draft_new(NULL);
    lw_draft_set(changes, "/metadata/annotations", "{%s: %s}", FENCE_ANNOTATION,
                 lw_object_resource_version(write->pod));
    return patch_status(ctx, shared, write, changes);
}

static lw_error *send_refusal(lw_context *ctx, const control *shared, const pod_write *write,
                              const char *message) {
    lw_object *refused = NULL;
    lw_error *err = lw_object_set_condition(&refused, write->pod, "PodScheduled",
                                            LW_CONDITION_FALSE, "Unschedulable", message);
    if (err)
        return err;
    lw_draft *changes = lw_draft_new(NULL);
    lw_draft_set(changes, "/status/conditions", "%o", lw_object_get(refused, "/status/conditions"));
    lw_object_unref(refused);
    return patch_status(ctx, shared, write, changes);
}

static void record_binding(lw_recorder *recorder, const pod_write *write, const char *node,
                           const lw_error *outcome) {
    const char *ignored = lw_object_string(write->needs, "/ignored", NULL);
    if (!outcome && ignored)
        lw_record(recorder, write->pod, LW_SEVERITY_WARNING, "UnsupportedField",
                  "a preferred term was ignored: %s is not supported by this scheduler", ignored);
    if (!outcome)
        lw_record(recorder, write->pod, LW_SEVERITY_NORMAL, "Scheduled",
                  "Successfully assigned %s to %s", write->key, node);
    else if (lw_error_is(outcome, LW_ERROR_FORBIDDEN) || lw_error_is(outcome, LW_ERROR_INVALID))
        lw_record(recorder, write->pod, LW_SEVERITY_WARNING, "FailedScheduling",
                  "Binding rejected: %s", lw_error_message(outcome));
}

lw_error *scheduler_send(lw_context *ctx, const control *shared, const pod_write *write) {
    lw_context *limited = NULL;
    lw_error *err = lw_context_with_timeout(&limited, ctx, WRITE_TIMEOUT_MS);
    if (err)
        return err;
    const char *text = lw_object_string(write->text, "", "");
    switch (write->kind) {
    case WRITE_BINDING:
        err = send_binding(limited, shared, write->pod, text);
        record_binding(shared->recorder, write, text, err);
        break;
    case WRITE_REFUSAL:
        err = send_refusal(limited, shared, write, text);
        if (!err || lw_error_outcome_is_unknown(err))
            lw_record(shared->recorder, write->pod, LW_SEVERITY_WARNING, "FailedScheduling", "%s",
                      text);
        break;
    case WRITE_FENCE:
        err = send_fence(limited, shared, write);
        break;
    case WRITE_NOTHING:
        break;
    }
    lw_context_free(limited);
    return err;
}
