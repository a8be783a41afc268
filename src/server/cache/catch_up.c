/* Serves the watchers that have fallen off their ring from the store's history.
 *
 * A loop has at most one task for this, so it has one batch in the making however many are behind.
 * The task reads for the watcher that has waited longest, and gives the result to all whose cursors
 * lie within it. Those then travel together, which is what makes a restart cheap. Any watcher may
 * be closed while the task is suspended, so it keeps no pointer to one. The lock order is in
 * internal.h. */
#include "alloc.h"
#include "cache/watcher_internal.h"
#include "log.h"

enum {
    HISTORY_BATCH_BYTES = 256 * 1024
};

/* All of a collection's events from `start` up to `end`. */
typedef struct stretch {
    collection *source;
    position start;
    position end;
    ring_event **events;
    size_t count;
    watch_step fate; /* WATCH_EVENT unless it could not be read */
} stretch;

static void fill(stretch *self, const store_events *batch) {
    const collection_spec *spec = &self->source->spec;
    if (batch->has_more && batch->revision < self->end.revision)
        self->end = position_after_revision(batch->revision);
    self->events = alloc_zeroed(batch->count, sizeof *self->events);

    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const store_event *change = &batch->events[i];
        const store_entry *entry = &change->entry;
        position at = {entry->revision, change->ordinal};
        if (position_is_before(at, self->start))
            continue;
        if (!position_is_before(at, self->end))
            break;
        if (size >= HISTORY_BATCH_BYTES) {
            self->end = at;
            break;
        }
        ring_event *event = ring_event_new(
            self->source, at,
            record_new(spec, entry->key, change->previous, change->previous_revision),
            record_new(spec, entry->key, entry->value, entry->revision));
        event->unix_us = entry->origin.unix_us;
        self->events[self->count++] = event;
        size += sizeof *event + ring_event_weight(event);
    }
}

/* Suspends. It stops where the collection stands, so that no watcher gets ahead of the cache. */
static void read_stretch(stretch *self) {
    collection *source = self->source;
    pthread_mutex_lock(&source->lock);
    self->end = collection_ring_end(source);
    pthread_mutex_unlock(&source->lock);
    source->catch_ups++;

    arena arena = {0};
    store_events batch = {0};
    lw_error *err = store_history(&batch, source->cache->store, &arena, source->spec.key_prefix,
                                  self->start.revision - 1);
    if (!err) {
        fill(self, &batch);
    } else if (lw_error_is(err, LW_ERROR_EXPIRED)) {
        self->fate = WATCH_EXPIRED;
    } else {
        log_error("cannot read history for a watcher", LOG_TEXT("prefix", source->spec.key_prefix),
                  LOG_CAUSE(err));
        self->fate = WATCH_ENDED;
    }
    if (err)
        self->end = self->start;
    lw_error_free(err);
    arena_free(&arena);
}

/* Those at its very start are always served, so that even an empty stretch shortens the queue. */
static bool covers(const stretch *self, const watcher *behind) {
    if (behind->source != self->source || position_is_before(behind->cursor, self->start))
        return false;
    return position_is_before(behind->cursor, self->end) ||
           !position_is_before(self->start, behind->cursor);
}

static void hand_out(const stretch *self, list *queue) {
    list wakers;
    list_init(&wakers);
    LIST_EACH(link, queue) {
        watcher *behind = CONTAINER_OF(link, watcher, link);
        if (!covers(self, behind))
            continue;
        for (size_t i = 0; i < self->count; i++) {
            if (!position_is_before(self->events[i]->position, behind->cursor))
                watcher_offer(behind, self->events[i]);
        }
        position_advance(&behind->cursor, self->end);
        behind->fate = self->fate;
        list_remove(link);
        waker_add_woken(behind, &wakers);
    }
    wakers_post(&wakers);
}

static void serve_first(list *queue) {
    const watcher *first = CONTAINER_OF(queue->next, watcher, link);
    stretch next = {collection_ref(first->source), first->cursor, .fate = WATCH_EVENT};
    cache *owner = next.source->cache;
    cache_hold(owner);
    read_stretch(&next);
    hand_out(&next, queue);

    for (size_t i = 0; i < next.count; i++)
        ring_event_unref(next.events[i]);
    alloc_free(next.events);
    collection_unref(next.source);
    cache_release(owner);
}

static void serve_all(void *argument) {
    waker *self = argument;
    while (!list_is_empty(&self->behind)) {
        serve_first(&self->behind);
        task_yield(); /* those just served may be back for more */
    }
    self->is_catching_up = false;
    waker_release(self);
}

void catch_up_request(watcher *behind) {
    waker *self = behind->waker;
    behind->is_parked = true;
    list_append(&self->behind, &behind->link);
    if (!self->is_catching_up)
        task_spawn(self->loop, serve_all, waker_take());
    self->is_catching_up = true;
}
