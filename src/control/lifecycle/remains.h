/* What a sweep finds in a namespace, and the conditions that tell its user. */
#pragma once

#include "lifecycle/survey.h"

#define CONDITION_CONTENT_REMAINING "NamespaceContentRemaining"

/* Zeroed, it is empty. */
typedef struct remains {
    size_t count;
    lw_object *by_resource; /* maps from names to counts */
    lw_object *by_finalizer;
} remains;

lw_error *remains_add(remains *self, const served_resource *resource, const lw_object *object);
void remains_free(remains *self);

/* `namespace` with its conditions brought up to date; the same object if they were. `unavailable`
 * is the inventory's, and `failure` the sweep's or NULL. */
lw_error *remains_describe(lw_object **out, const lw_object *namespace, const remains *self,
                           const lw_object *unavailable, const lw_error *failure);
