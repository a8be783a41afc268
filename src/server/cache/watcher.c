/* Reading the ring. A watcher's states are in watcher_internal.h, the lock order in internal.h. */
#include "alloc.h"
#include "cache/watcher_internal.h"

/* One turn at the collection's lock takes this much, which is all that a stalled watcher holds. */
enum {
    RING_BATCH_EVENTS = 16,
    RING_BATCH_BYTES = 64 * 1024,
    MOST_EVENTS_PASSED = 256,
};

watcher *watcher_open(collection *source, const filter *filter, int64_t after,
                      void (*wake)(void *context), void *context) {
    watcher *self = ALLOC(watcher);
    *self = (watcher){
        .source = collection_ref(source),
        .filter = filter,
        .cursor = position_after_revision(after),
        .waker = waker_take(),
        .wake = wake,
        .context = context,
    };
    pthread_mutex_lock(&source->lock);
    self->generation = source->generation;
    watcher_index_add(&source->watchers, self);
    pthread_mutex_unlock(&source->lock);
    /* Only now, so that a rebuild shows either here or in the generation. */
    self->fate = cache_can_resume(source->cache, after) ? WATCH_EVENT : WATCH_EXPIRED;
    return self;
}

bool watcher_offer(watcher *self, ring_event *event) {
    event_type type;
    if (!ring_event_concerns(event, self->filter, &type))
        return false;
    if (self->count == self->capacity) {
        self->capacity = self->capacity > 0 ? self->capacity * 2 : RING_BATCH_EVENTS;
        self->batch = alloc_resize(self->batch, self->capacity * sizeof *self->batch);
    }
    self->batch[self->count++] = (delivery){ring_event_ref(event), type};
    return true;
}

/* With the collection's lock. */
static void keep_up_if_idle(watcher *self) {
    if (self->is_idle)
        position_advance(&self->cursor, collection_ring_end(self->source));
}

static void unpark(watcher *self) {
    if (!self->is_parked)
        return;
    pthread_mutex_lock(&self->source->lock);
    keep_up_if_idle(self);
    self->is_idle = false;
    pthread_mutex_lock(&self->waker->lock);
    list_remove(&self->link);
    pthread_mutex_unlock(&self->waker->lock);
    pthread_mutex_unlock(&self->source->lock);
    self->is_parked = false;
}

/* With the collection's lock. True if it came to the end of the ring. */
static bool take_from_ring(watcher *self) {
    const ring *recent = &self->source->ring;
    size_t index = ring_seek(recent, self->cursor);
    size_t stop = index + MOST_EVENTS_PASSED;
    size_t size = 0;
    for (; index < recent->count; index++) {
        ring_event *event = ring_at(recent, index);
        if (index == stop || self->count == RING_BATCH_EVENTS || size >= RING_BATCH_BYTES) {
            self->cursor = event->position;
            return false;
        }
        if (watcher_offer(self, event))
            size += ring_event_weight(event);
    }
    position_advance(&self->cursor, collection_ring_end(self->source));
    return true;
}

/* Moves the cursor on, or settles the watcher's fate, or parks it. */
static void refill(watcher *self) {
    collection *source = self->source;
    bool is_behind = false;
    self->next = 0;
    self->count = 0;

    pthread_mutex_lock(&source->lock);
    if (self->generation != source->generation) {
        self->fate = WATCH_EXPIRED;
    } else if (position_is_before(self->cursor, source->ring.floor)) {
        is_behind = true;
    } else if (take_from_ring(self) && self->count == 0) {
        self->is_parked = !source->is_removed && !source->cache->is_cut_off;
        if (self->is_parked)
            watcher_index_wait(self);
        else
            self->fate = WATCH_ENDED;
    }
    pthread_mutex_unlock(&source->lock);

    if (is_behind)
        catch_up_request(self);
}

watch_step watcher_next(watcher *self, watch_event *out) {
    ring_event_unref(self->lent);
    self->lent = NULL;
    unpark(self);
    while (self->next == self->count) {
        if (self->fate != WATCH_EVENT)
            return self->fate;
        refill(self);
        if (self->is_parked)
            return WATCH_WAIT;
    }

    delivery next = self->batch[self->next++];
    self->lent = next.event;
    *out = (watch_event){
        .type = next.type,
        .record = next.type == EVENT_DELETED ? ring_event_departed(next.event) : next.event->after,
        .source = next.event,
    };
    return WATCH_EVENT;
}

void watcher_put_back(watcher *self) {
    self->next--;
    self->lent = NULL;
}

int64_t watcher_progress(watcher *self) {
    if (self->next < self->count)
        return self->batch[self->next].event->position.revision - 1;
    pthread_mutex_lock(&self->source->lock);
    keep_up_if_idle(self);
    int64_t progress = self->cursor.revision - 1;
    pthread_mutex_unlock(&self->source->lock);
    return progress;
}

void watcher_close(watcher *self) {
    if (!self)
        return;
    unpark(self);
    pthread_mutex_lock(&self->source->lock);
    watcher_index_remove(&self->source->watchers, self);
    pthread_mutex_unlock(&self->source->lock);

    ring_event_unref(self->lent);
    while (self->next < self->count)
        ring_event_unref(self->batch[self->next++].event);
    alloc_free(self->batch);
    collection_unref(self->source);
    waker_release(self->waker);
    alloc_free(self);
}
