/* What the last restore has left in etcd, and the store's operations in the light of it.
 *
 * After a restore, every revision must be above those that clients have seen, here or on the store
 * that the backup is of. etcd's API cannot raise its revision. So a restore leaves an offset in one
 * key, and every server adds that to etcd's revisions. The same key says that a restore has begun
 * and not ended. Any change to it ends the watches, and the servers read it again.
 *
 * Revisions are etcd's own everywhere else in this folder. */
#pragma once

#include "store/store.h"

#define EPOCH_KEY "listwatch/restore" /* below the root */
#define EPOCH_UNFINISHED "unfinished "

typedef struct etcd_store etcd_store;

/* All but the last are zero if there has been no restore. */
typedef struct etcd_epoch {
    int64_t offset;
    int64_t first_revision; /* etcd's, of the key. What came before is not the store's history */
    bool is_unfinished;
    int64_t read_at; /* etcd's revision */
} etcd_epoch;

/* Suspends. Gives it as it is, finished or not. */
lw_error *epoch_read(etcd_epoch *out, etcd_store *self);

/* Suspends. Reads it for the operations to use, and fails if the restore is unfinished. */
lw_error *epoch_learn(etcd_epoch *out, etcd_store *self);

/* The next operation will learn it again. */
void epoch_forget(etcd_store *self);

/* etcd's revision for the one after which history is wanted, where 0 is the very start. Expired if
 * that is from before the restore. */
lw_error *epoch_position_outward(int64_t *out, const etcd_epoch *self, int64_t after);

void epoch_events_inward(const etcd_epoch *self, store_events *batch);

lw_error *epoch_store_revision(int64_t *out, store *base);
lw_error *epoch_store_read(store_page *out, store *base, arena *arena, const store_range *range);
lw_error *epoch_store_write(int64_t *out, store *base, const store_change *change);
lw_error *epoch_store_history(store_events *out, store *base, arena *arena, const char *prefix,
                              int64_t after);
lw_error *epoch_store_compact(store *base, int64_t revision);
int64_t epoch_store_compacted_revision(store *base);
