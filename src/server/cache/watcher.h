/* A watcher is a cursor into a collection's ring of events, not a queue: a slow one costs no memory
 * and delays nobody. One that falls off the ring reads the store's history until it is back on.
 *
 * A watcher belongs to the loop that opened it, and is used only there. None of these suspends. */
#pragma once

#include "cache/cache.h"
#include "cache/filter.h"

typedef struct watcher watcher;

typedef enum event_type {
    EVENT_ADDED,
    EVENT_MODIFIED,
    EVENT_DELETED, /* or it left the filter: its old content, with the event's revision */
} event_type;

static inline const char *event_type_name(event_type type) {
    return type == EVENT_ADDED ? "ADDED" : type == EVENT_MODIFIED ? "MODIFIED" : "DELETED";
}

typedef struct watch_event {
    event_type type;
    record *record;
    struct ring_event *source; /* for watch_event_encode() */
} watch_event;

typedef enum watch_step {
    WATCH_EVENT,   /* `out` holds one, borrowed until the next call */
    WATCH_WAIT,    /* nothing for now; `wake` will be called when there may be */
    WATCH_EXPIRED, /* its position has been compacted */
    WATCH_ENDED,   /* the collection is gone, or the store cannot be read */
} watch_step;

/* Follows the changes above revision `after`, which may lie in the future. `filter` must outlive
 * the watcher. `wake` is called from a job of the loop, at most once for each WATCH_WAIT, and never
 * after watcher_close(). */
watcher *watcher_open(collection *source, const filter *filter, int64_t after,
                      void (*wake)(void *context), void *context);

watch_step watcher_next(watcher *self, watch_event *out);

/* Undoes the watcher_next() that has just returned an event: it counts as not yet returned. */
void watcher_put_back(watcher *self);

/* A revision that a bookmark may claim: every event up to it that concerns this watcher has been
 * returned. It never falls, and keeps up with the cache while the watcher is waiting. */
int64_t watcher_progress(watcher *self);

/* The events that concern a watcher and that it has not yet returned. */
typedef struct watcher_lag {
    size_t events;
    int64_t oldest_unix_us; /* when the first of them was committed; 0 if there is none */
    bool is_lower_bound;    /* it has fallen off the ring, or they are too many to count */
} watcher_lag;

watcher_lag watcher_measure_lag(watcher *self);

void watcher_close(watcher *self);

/* Appends a record to `out` in some encoding. */
typedef void record_encoder(buffer *out, const record *source, const void *context);

/* Appends the event's record as `encode` writes it. The bytes are made once for all watchers that
 * pass the same `encoding_id`, and kept for as long as the ring holds the event. */
void watch_event_encode(buffer *out, const watch_event *event, uint64_t encoding_id,
                        record_encoder *encode, const void *context);
