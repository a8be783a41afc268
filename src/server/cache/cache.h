/* The watch cache: every object in memory, kept current by one watch on the store.
 *
 * It holds a collection for each stored resource: an ordered snapshot (snapshot.h) and a ring of
 * recent events (watcher.h). Everything here is thread-safe. */
#pragma once

#include "cache/record.h"
#include "loop/loop.h"
#include "store/store.h"

#define CACHE_ERROR_BEHIND "CacheBehind"

typedef struct cache cache;
typedef struct collection collection;

/* A field that selectors may name, besides metadata.name and metadata.namespace. */
typedef struct selectable_field {
    const char *name;
    const char *path;   /* in the stored object; NULL if it is the same as the name */
    const char *absent; /* its value when the object lacks it, such as "false"; NULL for "" */
    /* Instead of a path. The result lives in the object or its arena. */
    const char *(*compute)(const json *object);
} selectable_field;

typedef struct collection_spec {
    const char *key_prefix; /* ends with a slash, and is no other collection's prefix */
    bool is_namespaced;
    const selectable_field *fields; /* copied */
    size_t field_count;
} collection_spec;

typedef struct cache_options {
    /* Borrowed. All share in loading; the first runs the cache's own tasks, such as rebuilding
     * after a lost watch. */
    loop *const *loops;
    size_t loop_count;
    size_t ring_bytes;     /* what all rings together may hold */
    struct tracer *tracer; /* may be NULL */
} cache_options;

/* Suspends. The store must outlive the cache. */
lw_error *cache_open(cache **out, store *store, const cache_options *options);

/* Suspends. Every watcher must be closed and every collection released by then. */
void cache_close(cache *self);

/* Suspends. Loads the objects under a prefix and follows them from then on. The caller gets a
 * reference. */
lw_error *cache_add_collection(collection **out, cache *self, const collection_spec *spec);

/* Stops following a collection. Its watchers get the events that were applied, and then end. */
void cache_remove_collection(collection *removed);

/* Wakes the watchers that are waiting, though there is no event for them. */
void collection_wake_watchers(collection *self);

collection *collection_ref(collection *self);
void collection_unref(collection *self);

/* The revision up to which every collection has been brought. */
int64_t cache_revision(cache *self);

/* How often it has lost the store's watch. After each it loads everything anew. */
uint64_t cache_losses(cache *self);

/* Whether the store has long been out of reach. Watchers then end once they have read all there
 * is, so that their clients can turn to another replica. */
bool cache_is_cut_off(cache *self);

/* Suspends until the cache has reached `revision`; CACHE_ERROR_BEHIND if time runs out first. */
lw_error *cache_await(cache *self, int64_t revision, int64_t timeout_ms);

/* Suspends until the cache holds every write that was acknowledged before the call. */
lw_error *cache_catch_up(cache *self, int64_t timeout_ms);

/* A reference to the current record with that key, or NULL. */
record *collection_get(collection *self, const char *key);

/* A record for a value that was read from the store, under its whole key. NULL if there is no
 * value, or it is no object. */
record *collection_make_record(collection *self, const char *key, bytes value, int64_t revision);

/* The collection's last change has this revision or a lower one, and any later change will raise
 * it. So whatever is derived from the collection is current while it stays the same. */
int64_t collection_last_change(collection *self);

typedef struct collection_stats {
    size_t objects;
    size_t object_bytes;
    size_t ring_events;
    size_t ring_bytes;
    size_t watchers;
    uint64_t events;    /* applied so far */
    uint64_t catch_ups; /* times that a watcher had to read the store's history */
} collection_stats;

collection_stats collection_get_stats(collection *self);
