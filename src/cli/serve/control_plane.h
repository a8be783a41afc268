/* The scheduler, the controllers and the simulated nodes, as the commands run them. */
#pragma once

#include "arena.h"
#include "manager.h"

#define DEFAULT_SCHEDULER_NAME "default-scheduler"

/* As the flags give them. */
typedef struct control_plane_options {
    const char *controllers; /* as for manager_choose() */
    int64_t node_count;
    bool has_scheduler;
    const char *scheduler_name;

    bool holds_elections;
    const char *lease_key; /* NULL: each manager's usual one */
    const char *identity;  /* these two as in lw_election_options */
    int64_t lease_ms;
} control_plane_options;

/* What each manager is to run. One without parts is not started. */
typedef struct control_plan {
    manager_options controllers; /* and the nodes */
    manager_options scheduler;
} control_plan;

/* The plan points into `arena` and to the options' strings. An error names the flag that is wrong.
 */
lw_error *control_plan_make(control_plan *out, arena *arena, const control_plane_options *options);

static inline bool control_plan_is_empty(const control_plan *self) {
    return self->controllers.part_count == 0 && self->scheduler.part_count == 0;
}

/* Zeroed, it is stopped. */
typedef struct control_plane {
    manager *controllers;
    manager *scheduler;
} control_plane;

/* It works in the background, and the plan's strings must outlive it. Should it have to give up,
 * the process gets a SIGTERM, and control_plane_stop() says why. That is due even if this fails. */
lw_error *control_plane_start(control_plane *self, lw_client *client, const control_plan *plan);

lw_error *control_plane_stop(control_plane *self);
