/* What several parts need. */
#pragma once

#include "control.h"

#include <pthread.h>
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

/* Replaces one member of the object's metadata, or removes it if `value` is NULL, unless the object
 * has changed. Its metadata is all that is needed of it. */
lw_error *control_patch_metadata(lw_context *ctx, const control *self, const char *resource,
                                 const lw_object *object, const char *member,
                                 const lw_object *value);

lw_error *control_start_thread(pthread_t *out, void *(*function)(void *), void *argument);

/* Takes both, and returns the first that is not NULL. */
lw_error *first_error(lw_error *first, lw_error *second);

/* Takes `err`, and returns it unless it has that reason. */
lw_error *ignoring(lw_error *err, const char *reason);

static inline lw_error *out_of_memory(void) {
    return lw_error_new(LW_ERROR_OUT_OF_MEMORY, "out of memory");
}

typedef struct pointer_text {
    char text[sizeof "/status/conditions/18446744073709551615"];
} pointer_text;

/* Where a draft of `object` is to put the condition of that type: over the old one, or last. */
pointer_text condition_pointer(const lw_object *object, const char *type);

/* Succeeded or Failed. */
bool pod_has_ended(const lw_object *pod);

bool pod_is_ready(const lw_object *pod);
