/* Notes on where an event has got to, for those who trace. Thread-safe; nothing here suspends.
 *
 * Whoever has a note to give asks tracer_is_on() first, so that is all it costs while nobody
 * traces. Each subscriber has a bounded queue: when that is full, notes are dropped and counted.
 *
 * The tracer's lock may be taken under any of the cache's. Only a loop's is taken under it. */
#pragma once

#include "cache/record.h"
#include "list.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct tracer {
    atomic_bool is_on;
    pthread_mutex_t lock; /* guards the subscribers, and all that is in them */
    list subscribers;
} tracer;

tracer *tracer_new(void);
void tracer_free(tracer *self);

/* False for NULL. */
static inline bool tracer_is_on(tracer *self) {
    return self && atomic_load_explicit(&self->is_on, memory_order_relaxed);
}

typedef enum trace_hop {
    HOP_RECEIVED,  /* the request's handler began */
    HOP_SUBMITTED, /* the registry handed the change to the store */
    HOP_COMMITTED, /* the store reported it durable */
    HOP_CACHED,
    HOP_WRITTEN, /* to one watcher's connection */
    HOP_DROPPED, /* no hop: `number` notes are missing here */
} trace_hop;

/* The first five are always set. A text that does not apply is NULL. */
typedef struct trace_note {
    trace_hop hop;
    int64_t unix_us;
    int64_t revision;
    const char *prefix; /* the collection's */
    const char *key;    /* within it */

    const char *type; /* ADDED, MODIFIED or DELETED */
    const char *verb;
    const char *subresource;
    const char *user;
    const char *agent;
    const char *manager;
    const char *address;
    int64_t number; /* the watcher's */
    record *before;
    record *after;
} trace_note;

/* Borrows the note. */
void tracer_note(tracer *self, const trace_note *note);

/* Each text is "" for any. */
typedef struct trace_scope {
    const char *prefix;
    const char *namespace;
    const char *name;
    bool has_objects; /* otherwise notes lose their records */
} trace_scope;

/* It belongs to the loop that subscribed, and is used only there. */
typedef struct trace_subscriber trace_subscriber;

/* The texts of `scope` must outlive it. `wake` is called from a job of the loop when there are
 * notes again after none, and never after trace_unsubscribe(). */
trace_subscriber *trace_subscribe(tracer *source, trace_scope scope, void (*wake)(void *context),
                                  void *context);

/* The oldest note, borrowed until the next call; or NULL. */
const trace_note *trace_next(trace_subscriber *self);

void trace_unsubscribe(trace_subscriber *self);
