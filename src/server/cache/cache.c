/* The cache's life, its collections and its revision. The lock order is in internal.h. */
#include "alloc.h"
#include "cache/internal.h"

#include <inttypes.h>

enum {
    /* A load starts again if a compaction or a restore overtakes it. */
    MOST_LOAD_ATTEMPTS = 16,
    MOST_REBUILD_WAIT_MS = 60 * 1000,
};

/* It lives on the stack of whoever waits. */
typedef struct awaiter {
    list link;
    int64_t revision;
    latch reached;
} awaiter;

void cache_hold(cache *self) {
    self->holds++;
}

void cache_release(cache *self) {
    if (--self->holds == 0)
        latch_open(&self->released);
}

lw_error *cache_open(cache **out, store *store, const cache_options *options) {
    cache *self = ALLOC(cache);
    self->store = store;
    self->loops = options->loops;
    self->loop_count = options->loop_count;
    self->tracer = options->tracer;
    self->most_ring_bytes = options->ring_bytes;
    self->holds = 1;
    pthread_mutex_init(&self->feed_lock, NULL);
    pthread_mutex_init(&self->await_lock, NULL);
    list_init(&self->awaiters);

    lw_error *err = upkeep_follow_store(self);
    if (err) {
        cache_close(self);
        return lw_error_wrap(err, "cannot start the watch cache");
    }
    cache_hold(self);
    task_spawn(self->loops[0], upkeep_run, self);
    *out = self;
    return NULL;
}

void cache_close(cache *self) {
    if (!self)
        return;
    pthread_mutex_lock(&self->feed_lock);
    self->is_closing = true;
    upkeep_wake(self);
    pthread_mutex_unlock(&self->feed_lock);
    cache_release(self);
    latch_wait(&self->released);

    if (self->watch)
        store_watch_stop(self->watch);
    HASH_MAP_EACH(entry, &self->collections)
        collection_unref(entry->value);
    hash_map_free(&self->collections);
    buffer_free(&self->prefix);
    pthread_mutex_destroy(&self->await_lock);
    pthread_mutex_destroy(&self->feed_lock);
    alloc_free(self);
}

int64_t cache_revision(cache *self) {
    return self->revision;
}

uint64_t cache_losses(cache *self) {
    return self->losses;
}

bool cache_is_cut_off(cache *self) {
    return self->is_cut_off;
}

int64_t cache_oldest_revision(cache *self) {
    int64_t compacted = store_compacted_revision(self->store);
    int64_t rebuilt = self->rebuilt_revision;
    return compacted > rebuilt ? compacted : rebuilt;
}

bool cache_can_resume(cache *self, int64_t revision) {
    return !self->is_lost && revision >= cache_oldest_revision(self) &&
           (revision <= self->revision || revision > self->abandoned_revision);
}

void cache_publish(cache *self, int64_t revision) {
    pthread_mutex_lock(&self->await_lock);
    self->revision = revision;
    self->is_lost = false;
    LIST_EACH(link, &self->awaiters) {
        awaiter *waiting = CONTAINER_OF(link, awaiter, link);
        if (waiting->revision <= revision) {
            list_remove(link);
            latch_open(&waiting->reached);
        }
    }
    pthread_mutex_unlock(&self->await_lock);
}

/* Suspends until the cache follows the store, and has reached `revision`. */
static bool wait_until_current(cache *self, int64_t revision, int64_t timeout_ms) {
    awaiter waiting = {.revision = revision};
    pthread_mutex_lock(&self->await_lock);
    bool is_reached = !self->is_lost && self->revision >= revision;
    if (!is_reached)
        list_append(&self->awaiters, &waiting.link);
    pthread_mutex_unlock(&self->await_lock);
    if (is_reached || latch_wait_for(&waiting.reached, timeout_ms))
        return true;

    pthread_mutex_lock(&self->await_lock);
    is_reached = !list_is_linked(&waiting.link);
    list_remove(&waiting.link);
    pthread_mutex_unlock(&self->await_lock);
    return is_reached;
}

lw_error *cache_await(cache *self, int64_t revision, int64_t timeout_ms) {
    /* After a loss its revision proves nothing, since the store's may have gone back. */
    bool is_reached = revision == 0 || (!self->is_lost && self->revision >= revision);
    if (is_reached || wait_until_current(self, revision, timeout_ms))
        return NULL;
    return lw_error_new(CACHE_ERROR_BEHIND,
                        "the watch cache is at revision %" PRId64 " and has not reached %" PRId64,
                        cache_revision(self), revision);
}

lw_error *cache_catch_up(cache *self, int64_t timeout_ms) {
    int64_t revision = 0;
    lw_error *err = store_revision(&revision, self->store);
    return err ? err : cache_await(self, revision, timeout_ms);
}

static lw_error *overtaken_error(const collection *added) {
    return lw_error_new(LW_ERROR_EXPIRED, "cannot load %s: the store's watch was lost meanwhile",
                        added->spec.key_prefix);
}

/* From here on the feed stages the collection's events, so a later read leaves no gap. */
static lw_error *begin_load(uint64_t *losses, cache *self, collection *added) {
    const char *prefix = added->spec.key_prefix;
    lw_error *err = NULL;
    pthread_mutex_lock(&self->feed_lock);
    *losses = self->losses;
    if (self->is_lost)
        err = overtaken_error(added);
    else if (hash_map_get(&self->collections, prefix))
        err = lw_error_new(LW_ERROR_ALREADY_EXISTS, "the watch cache already follows %s", prefix);
    else
        hash_map_put(&self->collections, prefix, collection_ref(added));
    pthread_mutex_unlock(&self->feed_lock);
    return err;
}

static lw_error *finish_load(cache *self, collection *added, collection_content *content,
                             uint64_t losses) {
    list wakers; /* stays empty: nobody can be watching yet */
    list_init(&wakers);
    pthread_mutex_lock(&self->feed_lock);
    bool is_gapless = self->losses == losses;
    if (is_gapless) {
        collection_replace(added, content, &wakers);
        collection_apply_staged(added, &wakers);
    }
    pthread_mutex_unlock(&self->feed_lock);
    return is_gapless ? NULL : overtaken_error(added);
}

static lw_error *try_to_add(cache *self, collection *added) {
    if (!wait_until_current(self, 0, MOST_REBUILD_WAIT_MS))
        return lw_error_new(CACHE_ERROR_BEHIND, "the watch cache has lost the store");
    uint64_t losses = 0;
    lw_error *err = begin_load(&losses, self, added);
    if (err)
        return err;

    collection_content content;
    err = collection_load(&content, added, 0);
    if (!err)
        err = finish_load(self, added, &content, losses);
    if (err)
        cache_remove_collection(added);
    record_tree_unref(content.tree);
    return err;
}

lw_error *cache_add_collection(collection **out, cache *self, const collection_spec *spec) {
    for (int attempt = 1;; attempt++) {
        collection *added = collection_new(self, spec);
        lw_error *err = try_to_add(self, added);
        if (!err) {
            *out = added;
            return NULL;
        }
        collection_unref(added);
        if (!lw_error_is(err, LW_ERROR_EXPIRED) || attempt == MOST_LOAD_ATTEMPTS)
            return err;
        lw_error_free(err);
    }
}

void cache_remove_collection(collection *removed) {
    cache *self = removed->cache;
    list wakers;
    list_init(&wakers);
    pthread_mutex_lock(&self->feed_lock);
    bool was_followed = !removed->is_removed;
    if (was_followed) {
        hash_map_remove(&self->collections, removed->spec.key_prefix);
        collection_retire(removed, &wakers);
    }
    pthread_mutex_unlock(&self->feed_lock);
    wakers_post(&wakers);
    if (was_followed)
        collection_unref(removed);
}
