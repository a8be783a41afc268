/* A thread of the store, and the queue through which callers reach it. */
#pragma once

#include "loop/task.h"

#include <pthread.h>

typedef struct embedded embedded;

/* It lives on the stack of a caller, who waits for the answer. */
typedef struct errand {
    list link;
    lw_error *(*run)(embedded *store, void *argument); /* NULL for a write */
    void *argument;
    lw_error *err;
    latch done;
} errand;

typedef struct worker {
    pthread_t thread;
    bool is_started;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t has_news;
    list errands;
    size_t errand_count;
    size_t awaited_count; /* while it gathers: fewer errands than this do not wake it */
    bool is_stopping;
} worker;

lw_error *worker_start(worker *self, const char *name, void *(*body)(void *), embedded *store);

/* Waits for the thread to end. Does nothing to a zeroed worker. */
void worker_stop(worker *self);

/* Suspends until the worker has answered, and returns its answer. */
lw_error *worker_call(worker *self, lw_error *(*run)(embedded *store, void *argument),
                      void *argument);

/* On the worker's thread: waits for errands, but not beyond `until_unix_us` (INT64_MAX is for
 * ever), and appends them to `out`. False if it is time to stop. */
bool worker_take(list *out, worker *self, int64_t until_unix_us);

/* On the worker's thread: how many errands worker_take() would get. */
size_t worker_count_errands(worker *self);

/* On the worker's thread: waits until there are `count` errands, but for no more than `most_us`. */
void worker_gather(worker *self, size_t count, int64_t most_us);

/* Wakes the caller, with whom the errand may vanish at once. */
void errand_answer(errand *self, lw_error *err);

/* Answers a whole list, each with a copy of `err`. */
void errands_answer(list *errands, const lw_error *err);
