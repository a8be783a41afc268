/* A collection's recent events, oldest first. The collection's lock guards its ring. */
#pragma once

#include "cache/watcher.h"

#include <stdatomic.h>

/* An event's place in the store's history. As a cursor, it is the first place not yet passed. */
typedef struct position {
    int64_t revision;
    uint32_t ordinal;
} position;

static inline bool position_is_before(position a, position b) {
    return a.revision < b.revision || (a.revision == b.revision && a.ordinal < b.ordinal);
}

static inline position position_after_revision(int64_t revision) {
    return (position){revision < INT64_MAX ? revision + 1 : INT64_MAX, 0};
}

/* Moves a cursor, but never back. */
static inline void position_advance(position *self, position to) {
    if (position_is_before(*self, to))
        *self = to;
}

/* One change to one key, in a ring or read from the store's history. It is reference-counted, and
 * those who hold it also hold its collection. */
typedef struct ring_event {
    position position;
    record *before; /* NULL if the key was created */
    record *after;  /* NULL if it was deleted */
    collection *owner;
    int64_t unix_us; /* of its commit; 0 in the history of a store that does not tell */

    /* Made when first asked for. They are set under the owner's lock, and read without it. */
    _Atomic(record *) departed;
    _Atomic(struct encoding *) encodings;

    size_t charge; /* what the ring counts for it; 0 outside a ring */
    atomic_uint references;
} ring_event;

/* Takes both records. */
ring_event *ring_event_new(collection *owner, position at, record *before, record *after);
ring_event *ring_event_ref(ring_event *self);
void ring_event_unref(ring_event *self);

/* The bytes of its two records. */
size_t ring_event_weight(const ring_event *self);

/* Whether a watcher with that filter is told of it, and as what. */
bool ring_event_concerns(const ring_event *self, const filter *filter, event_type *type);

/* `before` with the event's revision, borrowed. Call it with no lock held. */
record *ring_event_departed(ring_event *self);

typedef struct ring {
    ring_event **slots;
    size_t capacity; /* 0 or a power of two */
    size_t first;
    size_t count;
    position floor;        /* the ring has every event of its collection from here on */
    atomic_size_t bytes;   /* may be read without the lock */
    atomic_size_t *budget; /* the bytes of all rings; NULL once this one has left them */
} ring;

static inline ring_event *ring_at(const ring *self, size_t index) {
    return self->slots[(self->first + index) & (self->capacity - 1)];
}

/* The index of the first event that is not before `from`; the count if there is none. */
size_t ring_seek(const ring *self, position from);

/* Takes the reference. */
void ring_append(ring *self, ring_event *event);

/* Counts more bytes for an event that is in the ring. */
void ring_charge(ring *self, ring_event *event, size_t size);

void ring_drop_oldest(ring *self);

/* Frees all that it holds. It then starts at `floor`. */
void ring_reset(ring *self, position floor);

void ring_leave_budget(ring *self);
