#include "support.h"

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

lw_write_options control_write_options(const control *self, const char *subresource) {
    return (lw_write_options){
        .size = sizeof(lw_write_options),
        .subresource = subresource,
        .field_manager = self->name,
    };
}

lw_error *ignoring(lw_error *err, const char *reason) {
    if (!lw_error_is(err, reason))
        return err;
    lw_error_free(err);
    return NULL;
}

bool pod_has_ended(const lw_object *pod) {
    const char *phase = lw_object_string(pod, "/status/phase", "");
    return same_text(phase, "Succeeded") || same_text(phase, "Failed");
}

bool pod_is_ready(const lw_object *pod) {
    return lw_object_condition_status(pod, "Ready") == LW_CONDITION_TRUE;
}
