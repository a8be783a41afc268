/* The one way to the store: read the cache, decide, compare and swap. */
#pragma once

#include "registry/operation.h"

typedef enum plan_step {
    PLAN_KEEP,
    PLAN_PUT, /* the same as PLAN_KEEP if nothing differs */
    PLAN_DELETE,
} plan_step;

typedef struct plan {
    plan_step step;
    json *object; /* to store, and in any case to answer with */
} plan;

/* `current` is NULL if there is no such object, and must not be edited. */
typedef lw_error *planner(plan *out, operation *op, const json *current, void *context);

/* Suspends. Carries out the plan for the object `op` names, and asks for a new one if the object
 * changed meanwhile. When it returns, the write is durable and in the cache; an answer that wrote
 * nothing, an error too, was made from an object that was current at some point during the call.
 *
 * It applies no rule of the kind, except for conversion, `release` and `after_write`. */
lw_error *storage_change(outcome *out, operation *op, planner *decide, void *context);

/* 0 if it has none; negative if it is no number. */
int64_t object_revision(const json *object);
void object_set_revision(json *object, int64_t revision);
