#include "workloads/status.h"

#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WHOLE_PERCENT = 100
};

int64_t pod_available_at(const lw_object *pod, const lw_object *owner) {
    if (!pod_is_ready(pod))
        return LW_FOREVER;
    int64_t wait_ms =
        lw_object_integer(owner, "/spec/minReadySeconds", 0) * MILLISECONDS_PER_SECOND;
    if (wait_ms == 0)
        return 0;
    int64_t since = lw_object_time_ms(lw_object_condition(pod, "Ready"), "/lastTransitionTime", 0);
    return since == 0 ? LW_FOREVER : since + wait_ms;
}

int64_t share_of(const lw_object *limit, int64_t total, bool rounds_up) {
    if (lw_object_type(limit) != LW_TYPE_STRING)
        return lw_object_integer(limit, "", 0);
    int64_t percent = strtoll(lw_object_string(limit, "", ""), NULL, 10);
    if (percent > INT32_MAX)
        percent = INT32_MAX;
    int64_t share = (percent * total + (rounds_up ? WHOLE_PERCENT - 1 : 0)) / WHOLE_PERCENT;
    return share < INT32_MAX ? share : INT32_MAX;
}

void status_set_count(lw_draft *draft, const char *pointer, int64_t count) {
    if (count == 0)
        lw_draft_remove(draft, pointer);
    else
        lw_draft_set(draft, pointer, "%I", count);
}

void draft_annotate(lw_draft *draft, const char *key, const char *value) {
    lw_draft_merge(draft, "{metadata: {annotations: {%s: %s}}}", key, value);
}

void draft_annotate_number(lw_draft *draft, const char *key, int64_t number) {
    char text[sizeof "-9223372036854775808"];
    snprintf(text, sizeof text, "%" PRId64, number);
    draft_annotate(draft, key, text);
}

bool is_refusal(const lw_error *err) {
    return lw_error_code(err) != 0 && !lw_error_is(err, LW_ERROR_CONFLICT) &&
           !lw_error_has_cause(err, LW_CAUSE_NAMESPACE_TERMINATING);
}
