/* The inside of an informer.
 *
 *     source ─► reflector ─► delta FIFO ─► apply ─► indexer, and backlogs ─► handlers
 *               └───────────────────── one thread ──────────────────────┘  (a thread each)
 *
 * Every stage is bounded, and a full one holds back the one before it.
 *
 * Lock order: the informer's mutex, then whatever an observer takes. Of the program's code, only
 * index functions run under it. */
#pragma once

#include "arena.h"
#include "informer/departures.h"
#include "informer/indexer.h"
#include "informer/reflector.h"
#include "selector.h"
#include "thread.h"

/* A step that has nobody to return an error to waits this long for memory, and tries again. */
enum {
    MEMORY_RETRY_MS = 10
};

/* Hears, under the informer's mutex, that the cache has moved on. */
typedef struct informer_observer {
    list link;
    void (*on_progress)(void *argument);
    void *argument;
} informer_observer;

struct lw_informer {
    atomic_uint references;
    arena arena;
    lw_informer_options options; /* no text in it is NULL */
    selector labels;
    selector fields;
    source *source;

    lw_context *ctx; /* canceled to stop */
    reflector reflector;
    delta_fifo fifo;
    buffer key; /* scratch space for applying */
    thread thread;

    pthread_mutex_t mutex; /* guards the rest */
    indexer indexer;
    departures departures;
    lw_object *position;    /* bears the version that the cache has reached; NULL during a list */
    uint64_t complete_list; /* the number of the last one */
    bool has_synced;
    lw_error *latest_error;
    list handlers;
    list observers;
    condition has_room;
    condition sync_changed;
};

/* Takes the source, even on failure. */
lw_error *informer_new(lw_informer **out, source *source, const lw_informer_options *options);

/* Reads a program's options, and copies their text. */
lw_error *informer_copy_options(lw_informer_options *out, arena *arena,
                                const lw_informer_options *given);

/* Takes `err`. The mutex must not be held. */
void informer_report(lw_informer *self, lw_error *err);

/* Waits until `*flag`, which the mutex guards, is set and `sync_changed` says so. */
lw_error *informer_wait_for_flag(lw_context *ctx, lw_informer *self, const bool *flag);

void informer_observe(lw_informer *self, informer_observer *observer);
void informer_stop_observing(lw_informer *self, informer_observer *observer);

/* Needs the mutex. */
void informer_announce_progress(lw_informer *self);

/* What an informer's FIFO does with its deltas (apply.c). */
void informer_apply_deltas(delta_fifo *fifo);
