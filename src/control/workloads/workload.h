/* Small things that the workload controllers have in common. */
#pragma once

#include "support.h"

/* A reconcile creates no more pods than this, so that it soon sees a new spec. */
enum {
    MOST_CREATIONS = 500
};

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greatest(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static inline bool text_at_equals(const lw_object *object, const char *pointer, const char *text) {
    return same_text(lw_object_string(object, pointer, ""), text);
}

static inline bool differ_at(const lw_object *a, const lw_object *b, const char *pointer) {
    return !lw_object_equal(lw_object_get(a, pointer), lw_object_get(b, pointer));
}

/* A number of at most ten digits and nothing else, as "%d" spells it; or -1. `text` may be NULL. */
int64_t parse_ordinal(const char *text);

/* "namespace/name". */
typedef struct object_key {
    char text[384];
} object_key;

object_key object_key_of(const lw_object *object);

/* Deletes that very version of `object`, unless it has gone. `propagation` may be NULL. */
lw_error *delete_unchanged(lw_context *ctx, const control *self, const char *resource,
                           const lw_object *object, const char *propagation);

/* Borrowed pods. */
typedef struct pod_list {
    const lw_object **items;
    size_t count;
} pod_list;

/* Makes an empty list with room for so many. False without memory. */
bool pod_list_reserve(pod_list *list, size_t capacity);

/* All of `pods`, borrowed. */
lw_error *pod_list_of(pod_list *out, const lw_snapshot *pods);

void pod_list_clear(pod_list *list);

static inline void pod_list_add(pod_list *list, const lw_object *pod) {
    list->items[list->count++] = pod;
}

/* Asks for a reconcile at that time since 1970, unless it is LW_FOREVER. */
void requeue_at(lw_request *request, int64_t time_ms);
