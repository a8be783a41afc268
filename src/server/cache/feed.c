/* Hands each batch of the store's watch to the collections, and keeps their rings within the one
 * budget. It runs on the store's thread. The lock order is in internal.h. */
#include "cache/internal.h"
#include "clock.h"

enum {
    /* A trim frees this fraction of the budget more than it must, so that few batches need one. */
    TRIM_SLACK_DIVISOR = 64
};

static collection *find_collection(cache *self, const char *key) {
    self->prefix.length = 0;
    for (const char *slash; (slash = strchr(key, '/')); key = slash + 1) {
        buffer_append(&self->prefix, key, (size_t)(slash + 1 - key));
        collection *found = hash_map_get(&self->collections, buffer_text(&self->prefix));
        if (found)
            return found;
    }
    return NULL;
}

static collection *largest_untrimmed(const cache *self) {
    collection *largest = NULL;
    size_t most = 0;
    HASH_MAP_EACH(entry, &self->collections) {
        collection *candidate = entry->value;
        size_t size = candidate->ring.bytes;
        if (size > most && candidate->trimmed != self->trims) {
            largest = candidate;
            most = size;
        }
    }
    return largest;
}

/* The largest ring pays, so a busy resource does not cost a quiet one its past. The latest batch
 * is spared whatever its size: the watchers that it woke have had no time to read it. */
static void trim(cache *self) {
    if (self->ring_bytes <= self->most_ring_bytes)
        return;
    size_t goal = self->most_ring_bytes - self->most_ring_bytes / TRIM_SLACK_DIVISOR;
    self->trims++;
    for (collection *payer; self->ring_bytes > goal && (payer = largest_untrimmed(self));) {
        payer->trimmed = self->trims;
        pthread_mutex_lock(&payer->lock);
        while (self->ring_bytes > goal && payer->ring.count > 0 &&
               ring_at(&payer->ring, 0)->position.revision <= self->settled_revision)
            ring_drop_oldest(&payer->ring);
        pthread_mutex_unlock(&payer->lock);
    }
}

void feed_try_to_trim(cache *self) {
    if (self->ring_bytes <= self->most_ring_bytes || pthread_mutex_trylock(&self->feed_lock) != 0)
        return;
    trim(self);
    pthread_mutex_unlock(&self->feed_lock);
}

void feed_apply(void *context, const store_events *batch) {
    cache *self = context;
    list changed;
    list wakers;
    list_init(&changed);
    list_init(&wakers);

    int64_t traced_unix_us = tracer_is_on(self->tracer) ? clock_unix_us() : 0;
    pthread_mutex_lock(&self->feed_lock);
    self->traced_unix_us = traced_unix_us;
    for (size_t i = 0; i < batch->count; i++) {
        collection *target = find_collection(self, batch->events[i].entry.key);
        if (!target)
            continue;
        collection_stage(target, &batch->events[i]);
        if (!target->is_loading && !list_is_linked(&target->batch_link))
            list_append(&changed, &target->batch_link);
    }
    for (list *link; (link = list_pop(&changed));)
        collection_apply_staged(CONTAINER_OF(link, collection, batch_link), &wakers);

    if (batch->revision > self->revision) {
        self->settled_revision = self->revision;
        cache_publish(self, batch->revision);
    }
    wakers_post(&wakers);
    trim(self);
    pthread_mutex_unlock(&self->feed_lock);
}
