/* How far behind a watcher is. The lock order is in internal.h. */
#include "cache/watcher_internal.h"

enum {
    EVENTS_PER_TURN = 256, /* at the collection's lock */
    MOST_TURNS = 256,
};

static void add_event(watcher_lag *lag, const ring_event *event) {
    lag->events++;
    if (!lag->oldest_unix_us)
        lag->oldest_unix_us = event->unix_us;
}

/* With the collection's lock. True if it came to the end of the ring. */
static bool count_some(watcher_lag *lag, position *from, const watcher *self) {
    const ring *recent = &self->source->ring;
    if (self->is_idle)
        return true;
    if (position_is_before(*from, recent->floor))
        lag->is_lower_bound = true;

    size_t start = ring_seek(recent, *from);
    for (size_t i = start; i < recent->count; i++) {
        const ring_event *event = ring_at(recent, i);
        event_type type;
        *from = event->position;
        if (i == start + EVENTS_PER_TURN)
            return false;
        if (ring_event_concerns(event, self->filter, &type))
            add_event(lag, event);
    }
    return true;
}

watcher_lag watcher_measure_lag(watcher *self) {
    watcher_lag lag = {0};
    for (size_t i = self->next; i < self->count; i++)
        add_event(&lag, self->batch[i].event);

    position from = {0};
    bool is_complete = false;
    for (int turn = 0; turn < MOST_TURNS && !is_complete; turn++) {
        pthread_mutex_lock(&self->source->lock);
        position_advance(&from, self->cursor);
        is_complete = count_some(&lag, &from, self);
        pthread_mutex_unlock(&self->source->lock);
    }
    lag.is_lower_bound |= !is_complete;
    return lag;
}
