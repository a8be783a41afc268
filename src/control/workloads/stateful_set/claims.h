/* The volume claims of a StatefulSet's pods. They are never deleted here: the retention policy
 * gives each an owner, or none, and the garbage collector does the rest. */
#pragma once

#include "control.h"

typedef struct claim_keeper {
    const control *control;
    lw_informer *claims;
} claim_keeper;

/* For a pod that is yet to be made. It must wait, unless `*are_usable`, for a claim that is on its
 * way out. */
lw_error *claims_provide(bool *are_usable, lw_context *ctx, const claim_keeper *self,
                         const lw_object *set, int64_t ordinal);

/* For a pod that exists: sets the owners, and makes what a pending pod lacks. This must succeed
 * before the pod is scaled away. */
lw_error *claims_maintain(lw_context *ctx, const claim_keeper *self, const lw_object *set,
                          const lw_object *pod);
