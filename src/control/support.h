/* What several parts need. */
#pragma once

#include "control.h"

#include <listwatch/draft.h>
#include <pthread.h>
#include <string.h>

#define PODS "v1/pods"
#define NODES "v1/nodes"
#define CLAIMS "v1/persistentvolumeclaims"
#define VOLUMES "v1/persistentvolumes"

#define MILLISECONDS_PER_SECOND INT64_C(1000)

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* For qsort() and tsearch(), of what begins with a `const char *`. */
static inline int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The shared informer of `resource`, for lw_informer_unref(). */
lw_error *control_informer(lw_informer **out, lw_context *ctx, const control *self,
                           const char *resource);

/* Logs a failure that will be retried, unless it is a race that retrying settles. `err` is
 * borrowed, and `key` may be "". */
void control_report(const control *self, const char *key, const lw_error *err);

/* For the `on_error` of a controller whose argument begins with a `const control *`. */
void control_report_for_controller(const char *key, const lw_error *err, void *argument);

/* A controller of `resource`, which reports its failures. `argument` is as above. */
lw_error *control_controller_new(lw_controller **out, lw_context *ctx, const char *resource,
                                 lw_reconcile_function *reconcile, void *argument);

/* Runs one that watches nothing else. Its argument points to a `const control *`. */
lw_error *control_run_alone(lw_context *ctx, const control *self, const char *resource,
                            lw_reconcile_function *reconcile);

/* With the part's field manager. `subresource` may be NULL. */
lw_write_options control_write_options(const control *self, const char *subresource);

/* Finishes `draft`, and writes it unless it has come to the same as `object`. */
lw_error *control_update(lw_context *ctx, const control *self, const char *resource,
                         const lw_object *object, lw_draft *draft);

/* Likewise for its status. */
lw_error *status_write(lw_context *ctx, const control *self, const char *resource,
                       const lw_object *object, lw_draft *draft);

/* For a controller's map: adds the keys that `index` files under `value`, or all if it is NULL. */
void control_add_keys(lw_keys *keys, const control *self, lw_informer *informer, const char *index,
                      const char *value);

/* Replaces one member of the object's metadata, or removes it if `value` is NULL, unless the object
 * has changed. Its metadata is all that is needed of it. */
lw_error *control_patch_metadata(lw_context *ctx, const control *self, const char *resource,
                                 const lw_object *object, const char *member,
                                 const lw_object *value);

lw_error *control_start_thread(pthread_t *out, void *(*function)(void *), void *argument);

/* Takes both, and returns the first that is not NULL. */
lw_error *first_error(lw_error *first, lw_error *second);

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
