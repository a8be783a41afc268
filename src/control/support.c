#include "support.h"

#include <stdio.h>

lw_error *control_informer(lw_informer **out, lw_context *ctx, const control *self,
                           const char *resource) {
    return lw_informer_factory_get(out, ctx, self->informers, resource, NULL);
}

static bool is_race(const lw_error *err) {
    return lw_error_is(err, LW_ERROR_CONFLICT) || lw_error_is(err, LW_ERROR_NOT_FOUND) ||
           lw_error_is(err, LW_ERROR_CANCELED) ||
           lw_error_has_cause(err, LW_CAUSE_NAMESPACE_TERMINATING);
}

void control_report(const control *self, const char *key, const lw_error *err) {
    if (err && !is_race(err))
        self->on_error(self->name, key, err);
}

void control_report_for_controller(const char *key, const lw_error *err, void *argument) {
    control_report(*(const control **)argument, key, err);
}

lw_error *control_controller_new(lw_controller **out, lw_context *ctx, const char *resource,
                                 lw_reconcile_function *reconcile, void *argument) {
    const lw_controller_options options = {
        .size = sizeof options,
        .on_error = control_report_for_controller,
    };
    lw_informer *informer = NULL;
    lw_error *err = control_informer(&informer, ctx, *(const control **)argument, resource);
    if (!err)
        err = lw_controller_new(out, informer, reconcile, argument, &options);
    lw_informer_unref(informer);
    return err;
}

lw_error *control_run_alone(lw_context *ctx, const control *self, const char *resource,
                            lw_reconcile_function *reconcile) {
    lw_controller *controller = NULL;
    lw_error *err = control_controller_new(&controller, ctx, resource, reconcile, (void *)&self);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    return err;
}

lw_write_options control_write_options(const control *self, const char *subresource) {
    return (lw_write_options){
        .size = sizeof(lw_write_options),
        .subresource = subresource,
        .field_manager = self->name,
    };
}

static lw_error *write_draft(lw_context *ctx, const control *self, const char *resource,
                             const char *subresource, const lw_object *object, lw_draft *draft) {
    const lw_write_options options = control_write_options(self, subresource);
    lw_object *edited = NULL;
    lw_error *err = lw_draft_finish(&edited, draft);
    if (!err && edited != object)
        err = lw_update(NULL, ctx, self->client, resource, edited, &options);
    lw_object_unref(edited);
    return err;
}

lw_error *control_update(lw_context *ctx, const control *self, const char *resource,
                         const lw_object *object, lw_draft *draft) {
    return write_draft(ctx, self, resource, NULL, object, draft);
}

lw_error *status_write(lw_context *ctx, const control *self, const char *resource,
                       const lw_object *object, lw_draft *draft) {
    return write_draft(ctx, self, resource, "status", object, draft);
}

void control_add_keys(lw_keys *keys, const control *self, lw_informer *informer, const char *index,
                      const char *value) {
    lw_snapshot *found = NULL;
    lw_error *err = index ? lw_informer_lookup(&found, informer, index, value)
                          : lw_informer_list(&found, informer);
    for (size_t i = 0; i < lw_snapshot_count(found); i++)
        lw_keys_add(keys, NULL, lw_snapshot_key(found, i));
    control_report(self, "", err);
    lw_error_free(err);
    lw_snapshot_free(found);
}

lw_error *control_patch_metadata(lw_context *ctx, const control *self, const char *resource,
                                 const lw_object *object, const char *member,
                                 const lw_object *value) {
    const lw_write_options options = control_write_options(self, NULL);
    const char *format = value ? "{metadata: {resourceVersion: %s, %s: %o}}"
                               : "{metadata: {resourceVersion: %s, %s: null}}";
    char *key = NULL;
    lw_object *patch = NULL;
    lw_error *err = lw_key_new(&key, lw_object_namespace(object), lw_object_name(object));
    if (!err)
        err = lw_object_build(&patch, format, lw_object_resource_version(object), member, value);
    if (!err)
        err = lw_patch(NULL, ctx, self->client, resource, key, LW_PATCH_MERGE, patch, &options);
    lw_object_unref(patch);
    lw_string_free(key);
    return err;
}

lw_error *control_start_thread(pthread_t *out, void *(*function)(void *), void *argument) {
    int failure = pthread_create(out, NULL, function, argument);
    return failure ? lw_error_new(LW_ERROR_SYSTEM, "cannot start a thread: %s", strerror(failure))
                   : NULL;
}

lw_error *first_error(lw_error *first, lw_error *second) {
    if (!first)
        return second;
    lw_error_free(second);
    return first;
}

pointer_text condition_pointer(const lw_object *object, const char *type) {
    const lw_object *conditions = lw_object_get(object, "/status/conditions");
    pointer_text pointer = {"/status/conditions/-"};
    for (size_t i = 0; i < lw_object_count(conditions); i++) {
        if (same_text(lw_object_string(lw_object_item(conditions, i), "/type", ""), type))
            snprintf(pointer.text, sizeof pointer.text, "/status/conditions/%zu", i);
    }
    return pointer;
}

bool pod_has_ended(const lw_object *pod) {
    const char *phase = lw_object_string(pod, "/status/phase", "");
    return same_text(phase, "Succeeded") || same_text(phase, "Failed");
}

bool pod_is_ready(const lw_object *pod) {
    return lw_object_condition_status(pod, "Ready") == LW_CONDITION_TRUE;
}
