/* Carries out a plan: creates, edits and deletes a Deployment's ReplicaSets. */
#pragma once

#include "control.h"
#include "workloads/deployment/plan.h"

/* Creates the current set. It is LW_ERROR_ALREADY_EXISTS if its name is another set's, and
 * LW_ERROR_CONFLICT if only the cache was behind. */
lw_error *rollout_create_current(lw_object **out, lw_context *ctx, const control *self,
                                 const rollout *plan);

/* Brings the sets that exist in line with the plan. One that has changed since is a conflict. */
lw_error *rollout_update_sets(lw_context *ctx, const control *self, const rollout *plan);
