/* An event loop on a thread of its own. The server runs one a core; a connection, with all its
 * requests and watchers, belongs to one loop for life. */
#pragma once

#include "list.h"

#include <listwatch/error.h>
#include <uv.h>

typedef struct loop loop;

/* Work for a loop, embedded in whatever it concerns. It may be queued again once it has begun. */
typedef struct job {
    list link;
    void (*run)(struct job *self);
} job;

lw_error *loop_start(loop **out, const char *thread_name);

/* Waits until the loop has no task, timer or open handle left, and frees it. */
void loop_finish(loop *self);

/* The loop that the calling thread runs, or NULL. */
loop *loop_current(void);

uv_loop_t *loop_uv(loop *self);

/* From any thread. Jobs run in the order in which they were posted. */
void loop_post(loop *self, job *work);
/* The same for a list of jobs, which it empties, at the cost of one wake-up. */
void loop_post_all(loop *self, list *jobs);

/* Runs `work` once this turn of the current loop has handled all that was ready, so that what a
 * turn writes to one socket leaves in one piece. Does nothing if `work` is already waiting;
 * list_remove(&work->link) takes it back. */
void loop_at_turn_end(job *work);
/* The same, but after those. It is for work in bulk, which would hold up the turn's answers. */
void loop_last_in_turn(job *work);

/* Calls back once, on the loop that set it. Zeroed, it is idle. */
typedef struct timer {
    uv_timer_t *handle;
    void (*expire)(struct timer *self);
} timer;

/* Replaces an earlier setting. */
void timer_set(timer *self, int64_t delay_ms, void (*expire)(timer *self));
/* Does nothing to an idle timer. */
void timer_cancel(timer *self);

/* A loop stays until each hold has been released, on its own thread. */
void loop_hold(loop *self);
void loop_release(loop *self);
