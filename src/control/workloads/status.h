/* What the statuses of workloads have in common. */
#pragma once

#include "control.h"

/* When a pod counts as available: once it has been ready for the owner's minReadySeconds. In
 * milliseconds since 1970; 0 if there is no such wait, and LW_FOREVER if it is not ready. */
int64_t pod_available_at(const lw_object *pod, const lw_object *owner);

/* A limit such as maxSurge: a number, or a percentage of `total`. 0 when absent. */
int64_t share_of(const lw_object *limit, int64_t total, bool rounds_up);

/* Leaves out a count of 0, as the server does, so that an unchanged status compares equal. */
void status_set_count(lw_draft *draft, const char *pointer, int64_t count);

void draft_annotate(lw_draft *draft, const char *key, const char *value);
void draft_annotate_number(lw_draft *draft, const char *key, int64_t number);

/* Whether the server turned a write down for a cause that its owner should hear of: not a race, and
 * not a broken connection. */
bool is_refusal(const lw_error *err);
