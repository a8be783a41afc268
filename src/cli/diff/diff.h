/* What differs between two states of an object, field by field, as data. diff_print.h shows it. */
#pragma once

#include "json/json.h"

typedef enum diff_step {
    DIFF_ADDED,
    DIFF_CHANGED,
    DIFF_REMOVED,
    DIFF_REORDERED, /* a list with keys; the two values are arrays of its keys */
} diff_step;

typedef struct diff_change {
    struct diff_change *next;
    diff_step step;
    const char *path; /* spec.containers[name=web].args[0], data["app.conf"] */

    /* A scalar, an empty container or a list's item. NULL where absent, and both if masked. */
    const json *before;
    const json *after;
    bool is_masked;
} diff_change;

/* The first change in the order of paths, or NULL. Either object may be NULL. The result lives in
 * the arena, and borrows from the objects.
 *
 * It leaves out what names the object, its resourceVersion and its managedFields. A Secret's values
 * and its last-applied annotation are masked, unless `shows_secrets`. */
const diff_change *diff_objects(arena *arena, const json *before, const json *after,
                                bool shows_secrets);
