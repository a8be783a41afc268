/* Records in the order of their keys' bytes, as a persistent tree. NULL is the empty tree.
 *
 * Whoever holds a reference to a tree sees it unchanged, whatever others do to theirs. Each
 * reference is for one thread at a time, but trees that share nodes need no common lock. */
#pragma once

#include "cache/record.h"

typedef struct record_tree record_tree;

/* Takes the references to `records`, which are in order and have a key each of their own. */
record_tree *record_tree_of(record *const *records, size_t count);

record_tree *record_tree_ref(record_tree *self);
void record_tree_unref(record_tree *self);

size_t record_tree_count(const record_tree *self);

/* These two lend records. The second takes `count` of them, from the one of that `rank` on. */
record *record_tree_get(const record_tree *self, const char *key);
void record_tree_slice(record **out, const record_tree *self, size_t rank, size_t count);

/* How many keys are below `key`. */
size_t record_tree_rank(const record_tree *self, const char *key);

/* Visits the records of `self` that `other` does not hold. It skips the parts that the two share.
 */
void record_tree_visit_difference(const record_tree *self, const record_tree *other,
                                  record_visitor *visit, void *context);

/* Takes the reference to `added`. Both hand over the record that had the key, or NULL. */
record *record_tree_put(record_tree **self, record *added);
record *record_tree_remove(record_tree **self, const char *key);
