/* The writes of one reconcile, as things that informers must show before the next one. */
#pragma once

#include "informer/informer.h"

typedef struct writes {
    pthread_mutex_t mutex; /* a leaf; a reconcile may write from several threads */
    list expectations;     /* in the order of the writes */
    int64_t began;         /* a departures_moment() */
    int64_t held_until;    /* for writes of which too little is known to expect anything */
} writes;

void writes_init(writes *self);
void writes_destroy(writes *self);
void writes_hold_for(writes *self, int64_t milliseconds);

/* Does nothing if the write is no concern of `informer`, which must outlive `self`. It may ask the
 * server what came of the write, under `ctx`. */
void writes_note(writes *self, lw_context *ctx, lw_informer *informer, const write_report *report);

/* Once nothing more is noted: an informer that has yet to show one of them, or NULL. */
const lw_informer *writes_find_laggard(writes *self);
