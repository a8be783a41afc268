/* What the files of the watch cache share.
 *
 *     store ─► feed.c ─► collection.c ─┬─► record_tree.c ─► snapshot.c, scan.c
 *       │                              ├─► ring.c ────────────────────────┐
 *       │                              └─► watcher_index.c ─► waker.c ─► watcher.c
 *       └───► catch_up.c ─────────────────────────────────────────────────┘
 *
 * Lock order: cache.feed_lock, collection.lock, waker.lock, a latch's or loop's. cache.await_lock
 * may be taken under the first. No two collections are locked together, and nothing suspends under
 * a lock.
 *
 * A batch is applied to each collection in one step, and cache.revision is raised after the last.
 * So under a collection's lock, its tree and ring are whole up to collection_revision(). */
#pragma once

#include "cache/record_maker.h"
#include "cache/record_tree.h"
#include "cache/ring.h"
#include "cache/snapshot.h"
#include "cache/watcher_index.h"
#include "hash_map.h"
#include "insight/tracer.h"
#include "loop/task.h"

#include <pthread.h>

enum {
    REMEMBERED_SNAPSHOTS = 16
};

struct cache {
    store *store;
    loop *const *loops;
    size_t loop_count;
    tracer *tracer;
    store_watch *watch; /* the upkeep task's, once the cache is open */
    size_t most_ring_bytes;
    atomic_size_t ring_bytes;
    _Atomic int64_t revision;

    pthread_mutex_t feed_lock; /* held for a whole batch */
    hash_map collections;      /* by prefix; it holds a reference to each */
    buffer prefix;             /* scratch */
    int64_t settled_revision;  /* the one before the latest batch */
    int64_t traced_unix_us;    /* when the latest batch came, if anybody was tracing; or 0 */
    uint64_t trims;
    _Atomic uint64_t losses; /* how often the store's watch has been lost */
    atomic_bool is_lost;     /* from a loss until all is rebuilt; may be read without the lock */
    /* A loss may be a restore of etcd, after which revisions are used again. These are where the
     * latest rebuild began, and the highest revision from before any. Readable without the lock. */
    _Atomic int64_t rebuilt_revision;
    _Atomic int64_t abandoned_revision;
    atomic_bool is_cut_off; /* may be read without the lock */
    bool is_closing;
    latch *upkeep_bell; /* while the upkeep task sleeps */

    pthread_mutex_t await_lock;
    list awaiters;

    atomic_size_t holds; /* the owner's, and one for each task that may be using the store */
    latch released;
};

typedef struct remembered_snapshot {
    record_tree *tree;
    int64_t revision; /* 0 in a free slot */
    int64_t used_ms;
} remembered_snapshot;

struct collection {
    cache *cache;
    collection_spec spec;
    arena spec_arena;
    atomic_uint references;
    _Atomic int64_t last_change;
    _Atomic uint64_t catch_ups;

    /* Under the feed lock. */
    bool is_loading;  /* events pile up in `staged` until it has its first tree */
    list staged;      /* events that are still to be applied */
    list batch_link;  /* among the collections that the current batch changes */
    uint64_t trimmed; /* the value of cache.trims when it last gave up events */

    pthread_mutex_t lock;
    record_tree *tree;
    size_t tree_bytes;
    int64_t revision; /* as far as the cache's does not tell; see collection_revision() */
    ring ring;
    watcher_index watchers;
    list previews; /* of writes under way, oldest first */
    remembered_snapshot remembered[REMEMBERED_SNAPSHOTS];
    uint64_t events;
    uint64_t generation; /* rises when it is loaded anew, which expires its watchers */
    bool is_removed;     /* written under both locks */
};

struct snapshot {
    collection *source;
    record_tree *tree;
    int64_t revision;
};

/* cache.c */

void cache_hold(cache *self);
void cache_release(cache *self);

/* With the feed lock. Ends a loss, and wakes those who have waited for the revision. */
void cache_publish(cache *self, int64_t revision);

/* The lowest revision that a list or a watch can go on from. */
int64_t cache_oldest_revision(cache *self);

/* False if it is too old, or may belong to a history that the store no longer has. */
bool cache_can_resume(cache *self, int64_t revision);

/* feed.c */

/* The store's on_events. */
void feed_apply(void *context, const store_events *batch);

/* Brings the rings back within their budget, unless the feed is at work and will do so itself. */
void feed_try_to_trim(cache *self);

/* upkeep.c */

/* Suspends. Loads every collection anew, and starts the store's watch from there. */
lw_error *upkeep_follow_store(cache *self);

/* The body of the cache's own task. It releases one hold when the cache closes. */
void upkeep_run(void *argument);

/* With the feed lock. */
void upkeep_wake(cache *self);

/* collection.c. Where a function takes `wakers`, they are for wakers_post(). */

collection *collection_new(cache *owner, const collection_spec *spec);

/* With its lock: how far it has been brought, and the cursor that has passed all of that. */
int64_t collection_revision(const collection *self);
position collection_ring_end(const collection *self);

typedef struct collection_content {
    record_tree *tree;
    size_t bytes;
    int64_t revision;
} collection_content;

/* Suspends (load.c). Reads it from the store at `revision`, or at the current one if that is 0. */
lw_error *collection_load(collection_content *out, collection *self, int64_t revision);

/* These four are called with the feed lock. */

/* Swaps its content with `content`, forgets its past, and expires its watchers. */
void collection_replace(collection *self, collection_content *content, list *wakers);
void collection_stage(collection *self, const store_event *change);
void collection_apply_staged(collection *self, list *wakers);
void collection_retire(collection *self, list *wakers);

/* snapshot.c */

/* Lets go of the remembered snapshots that were last used before that monotonic time. */
void snapshots_forget(collection *source, int64_t used_before_ms);
