/* A work queue and its threads, for keys that belong to no one informer. */
#pragma once

#include "support.h"

#include <pthread.h>

enum {
    CREW_MOST_THREADS = 16
};

/* An error is reported, and the key retried with back-off. So it is, in silence, for this one. */
#define ERROR_TOO_SOON "TooSoon"

typedef lw_error *crew_function(lw_context *ctx, const char *key, void *argument);

/* Zeroed, it may be stopped and destroyed. */
typedef struct crew {
    const control *shared;
    lw_context *ctx;
    crew_function *work;
    void *argument;

    lw_queue *queue;
    pthread_t threads[CREW_MOST_THREADS];
    int thread_count;
} crew;

/* Keys may be added from then on, and wait for crew_start(). */
lw_error *crew_prepare(crew *self, lw_context *ctx, const control *shared, crew_function *work,
                       void *argument);
lw_error *crew_start(crew *self, int thread_count);

/* For a handler, which has nobody to return an error to. Takes `err`, and unless that is NULL,
 * reports it and cancels `ctx`: the part starts afresh rather than lose a change. */
void crew_give_up(crew *self, lw_error *err);

/* Gives up if memory runs out. */
void crew_add(crew *self, const char *key, int64_t delay_ms);

/* Cancels `ctx`, and waits for the threads. Keys may still be added, until crew_destroy(). */
void crew_stop(crew *self);
void crew_destroy(crew *self);
