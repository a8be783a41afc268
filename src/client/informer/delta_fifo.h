/* The deltas on their way from a reflector to the cache, in order and none merged. They gather here
 * while more are at hand, so that one turn at the cache's lock and one wake-up of each handler
 * serve them all. It has a fixed size, needs no memory and belongs to one thread. */
#pragma once

#include <listwatch/object.h>

enum {
    DELTA_FIFO_CAPACITY = 64
};

typedef enum delta_type {
    DELTA_LIST_BEGAN, /* it may never end, but then another begins */
    DELTA_LISTED,
    DELTA_LIST_ENDED, /* what was not listed since the last beginning is gone */
    DELTA_STORED,
    DELTA_DELETED,
    DELTA_BOOKMARK,
} delta_type;

typedef struct delta {
    delta_type type;
    lw_object *object;    /* owned; for an end or a bookmark it only bears the version */
    uint64_t list_number; /* of the latest list, from 1 */
} delta;

typedef struct delta_fifo delta_fifo;

/* The owner sets `apply`, which borrows the deltas, and zeroes the rest. */
struct delta_fifo {
    void (*apply)(delta_fifo *self);
    size_t count;
    delta deltas[DELTA_FIFO_CAPACITY];
};

/* Takes the object. It drains a FIFO that this fills. */
void delta_fifo_push(delta_fifo *self, delta next);

/* Has them applied, which takes as long as a handler holds the informer back. */
void delta_fifo_drain(delta_fifo *self);
