/* The cache's own task. It rebuilds everything when the store's watch is lost, and lets go of
 * snapshots that nobody asks for any more. The lock order is in internal.h.
 *
 * During a rebuild the cache stands still at its old revision and goes on serving that, while
 * whoever awaits a later one waits. */
#include "alloc.h"
#include "cache/internal.h"
#include "clock.h"
#include "log.h"

enum {
    SNAPSHOT_LIFETIME_MS = 20 * 1000,
    FIRST_RETRY_MS = 10,
    LONGEST_RETRY_MS = 2 * 1000,
};

void upkeep_wake(cache *self) {
    if (self->upkeep_bell)
        latch_open(self->upkeep_bell);
}

static void note_loss(void *context) {
    cache *self = context;
    pthread_mutex_lock(&self->feed_lock);
    self->is_lost = true;
    self->losses++;
    if (self->revision > self->abandoned_revision)
        self->abandoned_revision = self->revision;
    upkeep_wake(self);
    pthread_mutex_unlock(&self->feed_lock);
}

/* References to all that have been loaded, and then NULL. Those that are being added start again
 * by themselves after a loss. */
static collection **take_collections(cache *self) {
    pthread_mutex_lock(&self->feed_lock);
    collection **all = alloc_zeroed(self->collections.count + 1, sizeof *all);
    size_t count = 0;
    HASH_MAP_EACH(entry, &self->collections) {
        collection *member = entry->value;
        if (!member->is_loading)
            all[count++] = collection_ref(member);
    }
    pthread_mutex_unlock(&self->feed_lock);
    return all;
}

static void release_collections(collection **all) {
    for (collection **member = all; *member; member++)
        collection_unref(*member);
    alloc_free(all);
}

static void note_reach(void *context, bool is_cut_off) {
    cache *self = context;
    self->is_cut_off = is_cut_off;
    collection **all = take_collections(self);
    for (collection **member = all; is_cut_off && *member; member++)
        collection_wake_watchers(*member);
    release_collections(all);
}

static lw_error *reload(cache *self, collection *stale, int64_t revision) {
    collection_content content;
    list wakers;
    list_init(&wakers);
    lw_error *err = collection_load(&content, stale, revision);
    pthread_mutex_lock(&self->feed_lock);
    if (!err && !stale->is_removed)
        collection_replace(stale, &content, &wakers);
    pthread_mutex_unlock(&self->feed_lock);
    wakers_post(&wakers);
    record_tree_unref(content.tree);
    return err;
}

lw_error *upkeep_follow_store(cache *self) {
    if (self->watch)
        store_watch_stop(self->watch);
    self->watch = NULL;

    int64_t revision = 0;
    lw_error *err = store_revision(&revision, self->store);
    collection **all = take_collections(self);
    for (collection **member = all; !err && *member; member++)
        err = reload(self, *member, revision);
    release_collections(all);
    if (err)
        return err;

    pthread_mutex_lock(&self->feed_lock);
    if (self->is_lost)
        self->rebuilt_revision = revision;
    cache_publish(self, revision);
    pthread_mutex_unlock(&self->feed_lock);

    const store_listener listener = {feed_apply, note_loss, self, .ignores_previous = true,
                                     .on_reach = note_reach};
    err = store_watch_start(&self->watch, self->store, revision, listener);
    if (err)
        note_loss(self);
    return err;
}

/* Suspends. False once the cache is closing. */
static bool rest(cache *self, int64_t most_ms, bool ends_at_loss) {
    latch bell = {0};
    pthread_mutex_lock(&self->feed_lock);
    bool has_work = self->is_closing || (ends_at_loss && self->is_lost);
    self->upkeep_bell = &bell;
    pthread_mutex_unlock(&self->feed_lock);
    if (!has_work)
        latch_wait_for(&bell, most_ms);

    pthread_mutex_lock(&self->feed_lock);
    self->upkeep_bell = NULL;
    bool goes_on = !self->is_closing;
    pthread_mutex_unlock(&self->feed_lock);
    return goes_on;
}

static void rebuild(cache *self) {
    log_warn("the watch cache lost the store's watch, and is loading everything again");
    int64_t delay_ms = FIRST_RETRY_MS;
    for (lw_error *err; (err = upkeep_follow_store(self));) {
        log_error("cannot rebuild the watch cache", LOG_CAUSE(err));
        lw_error_free(err);
        if (!rest(self, delay_ms, false))
            return;
        delay_ms = delay_ms * 2 < LONGEST_RETRY_MS ? delay_ms * 2 : LONGEST_RETRY_MS;
    }
    log_info("rebuilt the watch cache", LOG_NUMBER("revision", cache_revision(self)));
}

static void forget_unused_snapshots(cache *self) {
    collection **all = take_collections(self);
    for (collection **member = all; *member; member++)
        snapshots_forget(*member, clock_monotonic_ms() - SNAPSHOT_LIFETIME_MS);
    release_collections(all);
}

void upkeep_run(void *argument) {
    cache *self = argument;
    while (rest(self, SNAPSHOT_LIFETIME_MS / 2, true)) {
        if (self->is_lost)
            rebuild(self);
        else
            forget_unused_snapshots(self);
    }
    cache_release(self);
}
