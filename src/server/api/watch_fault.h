/* What faults are doing to one watch. It belongs to the watch's loop. */
#pragma once

#include "fault/injector.h"
#include "http/exchange.h"
#include "insight/roster.h"

/* Set the first three. */
typedef struct watch_fault {
    injector *injector;        /* may be NULL */
    const roster_entry *entry; /* the watch's */
    exchange *exchange;

    fault_type ending; /* FAULT_CLOSE or FAULT_EXPIRE, once one has struck */
    int64_t held_by;   /* the delay or the silence, while nothing may be sent; otherwise 0 */
    timer hold;
    int64_t hold_ends_ms;
    int64_t rolled_through; /* events up to this revision have had their chance of a fault */
} watch_fault;

void watch_fault_open(watch_fault *self);
void watch_fault_close(watch_fault *self);

/* Before each event. `newest` is the revision of the cache. Nothing strikes between two events of
 * one revision, since a client that resumed from the first would miss the second. */
void watch_fault_roll(watch_fault *self, const watch_event *event, int64_t newest);

/* Whether a fault keeps the watch from sending. */
static inline bool watch_fault_is_on(const watch_fault *self) {
    return self->ending || self->held_by;
}

/* A new fault gets its chance; one that was ended, or EVERY_FAULT, lets go. */
void watch_fault_meet(watch_fault *self, int64_t id);
void watch_fault_lift(watch_fault *self, int64_t id);
