/* The deltas on their way from a reflector's thread to the thread that applies them, in order and
 * none merged. It has a fixed size and needs no memory: when it is full the reflector waits, and
 * with it the server. Its mutex is a leaf. */
#pragma once

#include "context.h"

#include <listwatch/object.h>

enum {
    DELTA_FIFO_CAPACITY = 128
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

typedef struct delta_fifo {
    pthread_mutex_t mutex;
    condition has_deltas;
    condition has_room;
    size_t count;
    delta deltas[DELTA_FIFO_CAPACITY];
} delta_fifo;

void delta_fifo_init(delta_fifo *self);
void delta_fifo_destroy(delta_fifo *self);

/* Takes the object. False if `ctx` ended while it waited for room. */
bool delta_fifo_push(delta_fifo *self, lw_context *ctx, delta next);

/* Waits for deltas and hands over all there are. 0 once `ctx` has ended. */
size_t delta_fifo_take(delta out[DELTA_FIFO_CAPACITY], delta_fifo *self, lw_context *ctx);
