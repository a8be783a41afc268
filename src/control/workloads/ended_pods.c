#include "workloads/ended_pods.h"

#include "workloads/pod_writes.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_WAIT_MS = 1000
};

static lw_error *delete_if_due(lw_context *ctx, ended_pods *self, lw_request *request,
                               const lw_object *pod) {
    const lw_object *owner = lw_request_object(request);
    char place[sizeof(object_key)];
    snprintf(place, sizeof place, "%" PRId64 "/%s",
             lw_object_integer(owner, "/metadata/generation", 0), self->place_of(pod));

    int64_t now_ms = lw_now_ms();
    failure_streak streak = failure_log_get(&self->log, owner, place, now_ms);
    int64_t due_ms = failure_streak_retry_ms(streak, FIRST_WAIT_MS, self->longest_wait_ms);
    if (due_ms > now_ms) {
        requeue_at(request, due_ms);
        return NULL;
    }

    bool has_failed = text_at_equals(pod, "/status/phase", "Failed");
    lw_record(self->control->recorder, owner, has_failed ? LW_SEVERITY_WARNING : LW_SEVERITY_NORMAL,
              has_failed ? self->failed_reason : self->succeeded_reason,
              "Pod %s has %s, and will be replaced", lw_object_name(pod),
              has_failed ? "failed" : "exited");
    lw_error *err = pods_delete(ctx, self->control, owner, &pod, 1);
    if (err)
        return err;
    return failure_log_put(&self->log, owner, place, (failure_streak){streak.count + 1, now_ms},
                           now_ms);
}

lw_error *ended_pods_delete(lw_context *ctx, ended_pods *self, lw_request *request, pod_list pods) {
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < pods.count; i++)
        err = delete_if_due(ctx, self, request, pods.items[i]);
    return err;
}
