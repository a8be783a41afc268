/* The inside of a controller.
 *
 *     informers ─► triggers ─► queue ─► reconcile ─► done, or parked until its writes show
 *
 * A parked key stays active in the queue, so it holds no worker and no other can take it. The
 * thread that runs the controller looks after the parked keys.
 *
 * Lock order: an informer's mutex, then the controller's. */
#pragma once

#include "informer/informer.h"

#include <listwatch/controller.h>
#include <listwatch/queue.h>

typedef enum trigger_type {
    TRIGGER_ITSELF,
    TRIGGER_OWNER,
    TRIGGER_MAPPED,
} trigger_type;

/* How the changes of one informer become keys. */
typedef struct trigger {
    struct trigger *next;
    lw_controller *controller;
    lw_informer *informer;
    trigger_type type;
    lw_key_function *map;
    lw_filter_function *filter;

    /* While the controller runs. */
    lw_handler *handler;
    informer_observer observer;
} trigger;

struct lw_controller {
    lw_informer *informer;
    lw_reconcile_function *reconcile;
    void *argument;
    lw_controller_options options;
    lw_queue *queue;
    trigger *triggers; /* fixed while it runs */
    lw_context *ctx;   /* of the run */

    pthread_mutex_t mutex; /* guards these */
    bool is_running;
    list parked;
    bool has_news; /* a key was parked, or an informer has moved on */
    condition news;

    struct {
        _Atomic int64_t reconciles;
        _Atomic int64_t errors;
        _Atomic int64_t requeues;
        _Atomic int64_t reconcile_us;
        _Atomic int64_t write_waits;
        _Atomic int64_t write_wait_timeouts;
        _Atomic int64_t active_workers;
        _Atomic int64_t parked_keys;
    } counters;
};

/* trigger.c. Stopping is fine after a start that failed or never was. */
lw_error *trigger_start(trigger *self);
void trigger_stop(trigger *self);

/* reconcile.c. The first two return when the run's context ends. */
void controller_work(void *controller);
void controller_release_parked_keys(lw_controller *self);
void controller_note_progress(void *controller);
void controller_drop_parked_keys(lw_controller *self);
