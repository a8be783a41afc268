/* What several parts need. */
#pragma once

#include "control.h"

#include <string.h>

#define PODS "v1/pods"
#define NODES "v1/nodes"

#define MILLISECONDS_PER_SECOND INT64_C(1000)

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* The shared informer of `resource`, for lw_informer_unref(). */
lw_error *control_informer(lw_informer **out, lw_context *ctx, const control *self,
                           const char *resource);

/* Logs a failure that will be retried, unless it is a race that retrying settles. `err` is
 * borrowed, and `key` may be "". */
void control_report(const control *self, const char *key, const lw_error *err);

/* For the `on_error` of a controller whose argument begins with a `const control *`. */
void control_report_for_controller(const char *key, const lw_error *err, void *argument);

/* With the part's field manager. `subresource` may be NULL. */
lw_write_options control_write_options(const control *self, const char *subresource);

/* Takes `err`, and returns it unless it has that reason. */
lw_error *ignoring(lw_error *err, const char *reason);

static inline lw_error *out_of_memory(void) {
    return lw_error_new(LW_ERROR_OUT_OF_MEMORY, "out of memory");
}

/* Succeeded or Failed. */
bool pod_has_ended(const lw_object *pod);

bool pod_is_ready(const lw_object *pod);
