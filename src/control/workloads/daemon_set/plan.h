/* A DaemonSet's next step. Nothing here writes. */
#pragma once

#include "workloads/workload.h"

typedef pod_list node_list;

/* These combine with `|`. The first six are what the status counts. */
typedef uint8_t node_marks;
enum {
    NODE_DESIRED = 1 << 0,
    NODE_SCHEDULED = 1 << 1,
    NODE_MISSCHEDULED = 1 << 2,
    NODE_READY = 1 << 3,
    NODE_AVAILABLE = 1 << 4,
    NODE_UPDATED = 1 << 5,
    NODE_OUTDATED = 1 << 6,  /* awaits its turn in a rolling update */
    NODE_UNSETTLED = 1 << 7, /* needs work, uses up budget, or may change with time alone */
};

/* All of a set's nodes and pods, or some nodes and their pods. In the second case, every unsettled
 * node must be among them. */
typedef struct daemon_set_reading {
    const lw_object *set;
    const lw_object *prototype; /* daemon_set_prototype()'s */
    node_list nodes;            /* in the order of their names */
    pod_list pods;
    int64_t desired_elsewhere; /* how many of the other nodes should have a pod */
} daemon_set_reading;

/* The objects are borrowed. */
typedef struct daemon_set_plan {
    const lw_object *vacancies[MOST_CREATIONS]; /* the nodes to create a pod for */
    size_t vacancy_count;
    pod_list ended; /* to make way for new ones */
    pod_list deletions;

    node_marks *marks;         /* one for each node that was read */
    int64_t budget;            /* how many nodes may be updated at once */
    int64_t next_available_ms; /* or LW_FOREVER */
} daemon_set_plan;

/* Clear the plan whatever the outcome. */
lw_error *daemon_set_plan_make(daemon_set_plan *out, const daemon_set_reading *reading,
                               int64_t now_ms);
void daemon_set_plan_clear(daemon_set_plan *plan);
