/* What the files of the etcd store share.
 *
 *     read.c, write.c, compact.c ─► call.c ─► link.c ─► grpc.c ─► etcd
 *     watch.c, history.c ─► follower.c ─────────────────┘
 *
 * Reads and writes are prepared and decoded by their callers. Whatever follows etcd's events is a
 * task on the link's loop. No lock here is held while another is taken. */
#pragma once

#include "store/backend.h"
#include "store/etcd/epoch.h"
#include "store/etcd/link.h"
#include "store/etcd/messages.h"

/* Where Kubernetes' API servers tell each other how far etcd is compacted, whatever their prefix.
 */
#define COMPACTION_KEY "compact_rev_key"

/* The lease that new keys with a lifetime join. */
typedef struct shared_lease {
    int64_t id;
    int64_t lifetime_seconds;
    int64_t closes_ms;
    int64_t keys;
} shared_lease;

struct etcd_store {
    store base;
    etcd_link link;
    const char *root;      /* how the store's keys begin */
    const char *etcd_root; /* what etcd has in place of that */
    const char *epoch_key; /* etcd's */
    etcd_defaulter *set_defaults;
    atomic_bool has_seen_rival;

    _Atomic int64_t compacted_revision;
    _Atomic int64_t newest_revision; /* that any answer has told of */
    atomic_size_t usual_entry_size;  /* in the last page that had more after it */
    _Atomic int64_t writes;
    _Atomic int64_t unknown_outcomes;

    pthread_mutex_t lock; /* guards the next six */
    lw_error *unreadable; /* the value that ended the last watch, until another has begun */
    etcd_epoch epoch;
    bool knows_epoch;
    shared_lease lease;
    list revision_askers;
    bool is_asking_revision;

    uint64_t losses; /* of watches. This and the next two belong to the loop */
    list excerpts;   /* see history.c */
    timer excerpt_expiry;
    latch closing;
    latch upkeep_ended;
};

static inline etcd_store *etcd_of(store *base) {
    return CONTAINER_OF(base, etcd_store, base);
}

static inline void raise_to(_Atomic int64_t *value, int64_t least) {
    for (int64_t seen = *value; seen < least;)
        atomic_compare_exchange_weak(value, &seen, least);
}

/* keys.c */

/* etcd's key for one of the store's. NULL if it lies outside the root. */
const char *etcd_key_outward(const etcd_store *self, arena *arena, const char *key);

/* The store's key for one of etcd's. NULL if it is none of the store's. */
const char *etcd_key_inward(const etcd_store *self, arena *arena, bytes key);

/* Sets the bounds of `out` to the keys with a prefix that are above `after`, which may be NULL. */
void etcd_key_bounds(etcd_range *out, const etcd_store *self, arena *arena, const char *prefix,
                     const char *after);

/* The store's entry for a pair. Its value may still lie in the pair's message. */
lw_error *etcd_entry_of(store_entry *out, const etcd_store *self, arena *arena, const char *key,
                        const etcd_pair *pair);

/* read.c */

/* Suspends. The caller frees `call`, whose answer holds the pairs. */
lw_error *etcd_run_range(etcd_answer *out, etcd_call *call, etcd_store *self,
                         const etcd_range *range);

/* Suspends. Fails unless `revision` can be read, and gives the current one. */
lw_error *etcd_probe(int64_t *current, etcd_store *self, int64_t revision, bool ignores_doubts);

lw_error *etcd_revision(int64_t *out, store *base);
lw_error *etcd_read(store_page *out, store *base, arena *arena, const store_range *range);

/* write.c */

/* Suspends. LW_ERROR_CONFLICT if the key is at another revision. */
lw_error *etcd_run_swap(int64_t *out, etcd_store *self, const etcd_swap *swap);

/* Suspends. Asking twice does no harm: a lease without keys just runs out. */
lw_error *etcd_grant_lease(int64_t *out, etcd_store *self, int64_t seconds);

lw_error *etcd_write(int64_t *out, store *base, const store_change *change);

/* watch.c and history.c */

lw_error *etcd_watch_start(store_watch **out, store *base, int64_t after, store_listener listener);
void etcd_watch_stop(store_watch *base);
lw_error *etcd_history(store_events *out, store *base, arena *arena, const char *prefix,
                       int64_t after);

/* On the loop. */
void etcd_forget_excerpts(etcd_store *self);

/* compact.c */

lw_error *etcd_compact(store *base, int64_t revision);

/* Takes note of a value of COMPACTION_KEY. */
void etcd_note_compaction(etcd_store *self, bytes value, int64_t written_at);

/* Suspends. Finds out how far etcd is compacted, and takes note of it. */
lw_error *etcd_learn_compaction(etcd_store *self);

/* Suspends. Compacts by age until the store closes. */
void etcd_keep_compacting(etcd_store *self);

/* rival.c: sharing etcd with a kube-apiserver is not supported */

/* Whether the store's key is one by which a kube-apiserver says that it is live. */
bool etcd_is_rivals_lease(const char *key);

/* Both warn of one. The first suspends. */
lw_error *etcd_look_for_rival(etcd_store *self);
void etcd_notice_rival(etcd_store *self, const store_events *batch);
