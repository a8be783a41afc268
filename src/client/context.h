/* How library code waits, so that a context can end the wait and a test can own the clock. */
#pragma once

#include "list.h"

#include <listwatch/context.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

/* The library's monotonic clock. Every deadline here is a reading of it, or LW_FOREVER. */
int64_t library_now_ms(void);
int64_t library_deadline_after(int64_t milliseconds);

/* The earliest of its own and its ancestors'. */
int64_t context_deadline(const lw_context *ctx);

/* A condition variable. All calls on it need the mutex that guards what is waited for. */
typedef struct condition {
    list sleepers;
} condition;

void condition_init(condition *self);

/* Unlocks `mutex`, sleeps and locks it again. True if it was signalled; false if `ctx` is done or
 * `deadline` has come. It needs no memory. */
bool condition_wait(condition *self, pthread_mutex_t *mutex, lw_context *ctx, int64_t deadline);

/* Wakes the one that has slept longest, or all. */
void condition_signal(condition *self);
void condition_broadcast(condition *self);

/* A signal in two steps, for busy paths: a thread that wakes while the mutex is held only has to
 * sleep again. The first step moves a sleeper to `due`. The second follows before any wait. */
void condition_signal_later(condition *self, list *due);
void unlock_and_wake(pthread_mutex_t *mutex, list *due);

/* A write that the dynamic client made, or may have made. Dry runs and refusals are not writes. */
typedef enum write_outcome {
    WRITE_STORED, /* including a delete that only began, because of a finalizer or a grace period */
    WRITE_DELETED,
    WRITE_UNKNOWN,
    WRITE_COLLECTED, /* its collection was deleted; the report shows it as it was before */
} write_outcome;

typedef struct write_report {
    const struct lw_client *client; /* versions mean nothing in another client's cluster */
    const struct resource_info *resource;
    write_outcome outcome;
    const char *key;              /* "" if unknown: generateName, or a whole collection */
    const char *uid;              /* "" if the answer does not say */
    const char *resource_version; /* likewise, as for a Status or an eviction */
    const struct json *object;    /* the answer, if it is the object itself; or NULL */
} write_report;

typedef void write_observer(const write_report *report, void *argument);

/* Has each write under `ctx` or a descendant reported, on the thread that made it and before its
 * call returns. The report is borrowed. Call this before `ctx` is shared. */
void context_observe_writes(lw_context *ctx, write_observer *observer, void *argument);

bool context_has_observer(const lw_context *ctx);
void context_report_write(const lw_context *ctx, const write_report *report);

/* For tests: stops the library's clock, or lets it run again. Nothing may be asleep. The I/O
 * thread's timers (connecting, health checks) stay on the real one. */
void virtual_clock_enable(bool is_enabled);
void virtual_clock_advance(int64_t milliseconds);

/* Waits until `count` threads sleep towards a deadline, and returns how far off the nearest is. */
int64_t virtual_clock_await_sleepers(size_t count);

/* The rest is between context.c and wait.c. */

/* What one sleeper waits on. It stays until every ring has been heard. */
typedef struct bell {
    sem_t semaphore;
    atomic_int unheard; /* rises before the semaphore is posted */
} bell;

static inline void bell_ring(bell *self) {
    self->unheard++;
    sem_post(&self->semaphore);
}

/* A child to cancel, or a bell to ring. */
typedef struct context_listener {
    list link;
    lw_context *child;
    bell *bell;
} context_listener;

/* Check lw_context_is_done() after this: a listener that comes late is not told. */
void context_listen(lw_context *ctx, context_listener *listener);
void context_stop_listening(lw_context *ctx, context_listener *listener);
