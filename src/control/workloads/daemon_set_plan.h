/* A DaemonSet's next step. Nothing here writes. */
#pragma once

#include "workloads/workload.h"

typedef pod_list node_list;

/* The objects are borrowed. */
typedef struct daemon_set_plan {
    const lw_object *vacancies[MOST_CREATIONS]; /* the nodes to create a pod for */
    size_t vacancy_count;
    pod_list ended; /* to make way for new ones */
    pod_list deletions;

    /* For the status; each counts nodes. */
    int64_t desired;
    int64_t scheduled;
    int64_t misscheduled;
    int64_t ready;
    int64_t available;
    int64_t updated;
    int64_t next_available_ms; /* or LW_FOREVER */
} daemon_set_plan;

/* `nodes` are in the order of their names, and `prototype` is daemon_set_prototype()'s. Clear the
 * plan whatever the outcome. */
lw_error *daemon_set_plan_make(daemon_set_plan *out, const lw_object *set,
                               const lw_object *prototype, node_list nodes, pod_list pods,
                               int64_t now_ms);
void daemon_set_plan_clear(daemon_set_plan *plan);
