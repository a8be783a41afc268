/* Which revision holds what: everything about the data file but the values. It is rebuilt from the
 * file at start-up. Zeroed, it is empty and ready. It takes no lock.
 *
 * Each key has a chain of versions. After put(a), put(b), put(a), delete(b):
 *
 *     a: 4 -> 2        b: 5 (tombstone) -> 3        log: 2 3 4 5
 *
 * Compaction retires versions from the front of the log. Retiring one frees the version that it
 * replaced, and a tombstone frees itself too. Retiring 2, 3 and 4 leaves
 *
 *     a: 4             b: 5 (tombstone) -> 3        log: 5
 *
 * so every change that is still in the log has its previous value. */
#pragma once

#include "hash_map.h"
#include "store/embedded/change_log.h"
#include "store/embedded/expiry_heap.h"
#include "store/embedded/record.h"

typedef struct key_index {
    key_tree keys;
    change_log log;
    hash_map lanes; /* the same log again, split by resource */
    expiry_heap expiries;

    int64_t key_count;
    int64_t live_bytes;
    int64_t history_bytes; /* what retiring the whole log would free */
} key_index;

/* In revision order. */
void key_index_add(key_index *self, const stored_record *record);

/* Retires the first version of the log. */
void key_index_retire(key_index *self);

/* The shortest log that has all changes to keys that start with `prefix`. */
const change_log *key_index_log_for(const key_index *self, const char *prefix);

void key_index_free(key_index *self);

/* The version that gave the key its value at `revision`; NULL if it had none, or for NULL. */
const key_version *key_value_at(const key_node *node, int64_t revision);

/* The version whose value this one replaced; NULL if this one created the key. */
const key_version *version_replaced(const key_version *self);

/* How many bytes retiring it frees. */
int64_t version_history_bytes(const key_version *self);
