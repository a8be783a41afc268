/* A StatefulSet's next step. Nothing here writes. */
#pragma once

#include "workloads/workload.h"

/* The pods are borrowed. */
typedef struct stateful_set_plan {
    int64_t missing[MOST_CREATIONS]; /* the ordinals to create */
    size_t missing_count;
    pod_list ended;     /* to make way for new ones */
    pod_list deletions; /* scaled away, or outdated */

    /* For the status. */
    const char *current_revision;
    int64_t ready;
    int64_t available;
    int64_t current;
    int64_t updated;
    int64_t next_available_ms; /* or LW_FOREVER */
} stateful_set_plan;

/* The revisions are names, borrowed by the plan. Clear it whatever the outcome. */
lw_error *stateful_set_plan_make(stateful_set_plan *out, const lw_object *set, pod_list pods,
                                 const char *current_revision, const char *update_revision,
                                 int64_t now_ms);
void stateful_set_plan_clear(stateful_set_plan *plan);
