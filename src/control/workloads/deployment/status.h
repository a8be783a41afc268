/* A Deployment's status, which is what `kubectl rollout status` reads. Nothing here writes. */
#pragma once

#include "workloads/deployment/plan.h"

/* What came of an attempt to create the current set, if there was one. */
typedef struct set_creation {
    const lw_object *set;
    const lw_error *refusal;
} set_creation;

/* Edits the status and the revision into a draft of the Deployment. Returns when the rollout will
 * have missed its deadline unless it makes progress, or LW_FOREVER. */
int64_t rollout_report(lw_draft *draft, const rollout *self, set_creation creation, int64_t now_ms);
