/* How often pods have failed in a row, which the cluster forgets once they are deleted. It only
 * delays their replacements, so losing it with the process does no harm. */
#pragma once

#include <listwatch/object.h>
#include <pthread.h>

typedef struct failure_streak {
    int64_t count;
    int64_t latest_ms;
} failure_streak;

/* When the wait ends, which is `first_ms` after one failure and doubles with each further one. */
int64_t failure_streak_retry_ms(failure_streak streak, int64_t first_ms, int64_t longest_ms);

/* Any thread may use it. It forgets a streak half an hour after its latest failure. */
typedef struct failure_log {
    pthread_mutex_t mutex;
    struct failure_entry *entries; /* by owner, then place */
    size_t count;
    size_t capacity;
} failure_log;

#define FAILURE_LOG_INITIALIZER                                                                    \
    { .mutex = PTHREAD_MUTEX_INITIALIZER }

/* `place` tells apart the streaks of one owner, as a node's name does. */
failure_streak failure_log_get(failure_log *log, const lw_object *owner, const char *place,
                               int64_t now_ms);
lw_error *failure_log_put(failure_log *log, const lw_object *owner, const char *place,
                          failure_streak streak, int64_t now_ms);

void failure_log_destroy(failure_log *log);
