/* The scheduler, the controllers and the simulated nodes, as the commands run them. */
#pragma once

#include "manager.h"

#define DEFAULT_SCHEDULER_NAME "default-scheduler"

/* The strings must outlive the plane. */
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

/* Zeroed, it is stopped. */
typedef struct control_plane {
    manager *scheduler;
    manager *controllers; /* and the nodes */
    char scheduler_lease[512];
} control_plane;

/* An error names the flag that is wrong. */
lw_error *control_plane_check(const control_plane_options *options);

bool control_plane_is_wanted(const control_plane_options *options);

/* It works in the background. Should it have to give up, the process gets a SIGTERM, and
 * control_plane_stop() says why. That is due even if this fails. */
lw_error *control_plane_start(control_plane *self, lw_client *client,
                              const control_plane_options *options);

lw_error *control_plane_stop(control_plane *self);
