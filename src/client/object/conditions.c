/* status.conditions, in the form of metav1.Condition. */
#include "object/keyed_list.h"

#include "clock.h"

#include <listwatch/metadata.h>

static const keyed_list conditions = {"/status/conditions", "/type"};

static const char *const status_names[] = {
    [LW_CONDITION_UNKNOWN] = "Unknown",
    [LW_CONDITION_FALSE] = "False",
    [LW_CONDITION_TRUE] = "True",
};

static bool has_status(const lw_object *condition, lw_condition_status status) {
    return text_equal(lw_object_string(condition, "/status", ""), status_names[status]);
}

const lw_object *lw_object_condition(const lw_object *object, const char *type) {
    return keyed_list_find(object, conditions, type);
}

lw_condition_status lw_object_condition_status(const lw_object *object, const char *type) {
    const lw_object *condition = lw_object_condition(object, type);
    if (has_status(condition, LW_CONDITION_TRUE))
        return LW_CONDITION_TRUE;
    return has_status(condition, LW_CONDITION_FALSE) ? LW_CONDITION_FALSE : LW_CONDITION_UNKNOWN;
}

lw_error *lw_object_set_condition(lw_object **out, const lw_object *object, const char *type,
                                  lw_condition_status status, const char *reason,
                                  const char *message) {
    *out = NULL;
    if (text_is_empty(type) || text_is_empty(reason))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a condition needs a type and a reason");
    if ((size_t)status >= COUNT_OF(status_names))
        return lw_error_new(LW_ERROR_BAD_INPUT, "%d is not a condition's status", (int)status);

    const lw_object *old = lw_object_condition(object, type);
    bool is_transition = !has_status(old, status) || !lw_object_has(old, "/lastTransitionTime");
    timestamp now = timestamp_seconds(clock_unix_us());

    /* A CRD requires the message even if it is empty, while built-in kinds then leave it out. */
    if (text_is_empty(message))
        message = old && !lw_object_has(old, "/message") ? NULL : "";

    lw_object *condition = NULL;
    lw_error *err = lw_object_merge(&condition, old,
                                    "{type: %s, status: %s, reason: %s, message: %s,"
                                    " lastTransitionTime: %s, observedGeneration: %o}",
                                    type, status_names[status], reason, message,
                                    is_transition ? now.text : NULL,
                                    lw_object_get(object, "/metadata/generation"));
    if (!err)
        err = keyed_list_put(out, object, conditions, condition);
    lw_object_unref(condition);
    return err;
}

lw_error *lw_object_remove_condition(lw_object **out, const lw_object *object, const char *type) {
    return keyed_list_remove(out, object, conditions, type);
}
