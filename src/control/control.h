/* What makes a store of objects a living cluster: the scheduler, the controllers and the simulated
 * nodes. All of it is written on liblistwatch's public headers alone. */
#pragma once

#include <listwatch/listwatch.h>

/* What the parts of one process share. */
typedef struct control {
    lw_client *client;
    lw_informer_factory *informers; /* its defaults drop managedFields */
    const char *scheduler_name;     /* the spec.schedulerName that the scheduler answers to */
    int node_count;                 /* of simulated nodes */

    /* Hears of each failure that a part then retries, on any thread. `key` may be "". */
    void (*on_error)(const char *part, const char *key, const lw_error *err);
} control;

/* Works until `ctx` ends, which is no error, and leaves nothing running. It keeps no state between
 * calls, so it may be run again, as when leadership is lost and regained. */
typedef lw_error *control_function(lw_context *ctx, const control *shared);

typedef struct control_part {
    const char *name;
    control_function *run;
} control_part;

/* These end with one that has no name. */
extern const control_part control_controllers[];

extern const control_part control_scheduler;
extern const control_part control_nodes;

/* Runs them side by side until `ctx` ends. One that fails is reported and started again. */
lw_error *control_run(lw_context *ctx, const control *shared, const control_part *const *parts,
                      size_t count);
