/* The parts that make a store of objects a living cluster: the scheduler, the controllers and the
 * simulated nodes. All of it is written on liblistwatch's public headers alone. */
#pragma once

#include <listwatch/listwatch.h>

/* What a part is given. Parts that hold the same lease share the informers, which are made anew for
 * each term of leadership: once synced, they show all that the last leader had written by then. */
typedef struct control {
    const char *name; /* of the part; its field manager */
    lw_client *client;
    lw_informer_factory *informers; /* its defaults drop managedFields */
    lw_recorder *recorder;
    const char *scheduler_name; /* the spec.schedulerName that the scheduler answers to */
    int node_count;             /* of simulated nodes */

    /* For control_report(). */
    void (*on_error)(const char *part, const char *key, const lw_error *err);
} control;

/* Works until `ctx` ends, which is no error, or returns at once if it has nothing to do. It leaves
 * nothing running and keeps no state between calls, so it may be run again: after a failure, or
 * when leadership is lost and regained. */
typedef lw_error *control_function(lw_context *ctx, const control *self);

typedef struct control_part {
    const char *name;
    control_function *run;
    const char *other_names; /* with commas between, or NULL */
} control_part;

/* These end with one that has no name. */
extern const control_part control_controllers[];
extern const control_part control_schedulers[];
extern const control_part control_nodes[];
