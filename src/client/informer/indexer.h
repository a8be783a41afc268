/* The cached objects, by key and by index. It takes no lock. A call that runs out of memory changes
 * nothing. */
#pragma once

#include "hash_map.h"
#include "list.h"

#include <listwatch/informer.h>

typedef struct indexer_entry {
    lw_object *object;
    struct filing *filings; /* its places in the indexes */
    list link;              /* in `confirmed` or `doubted` */
    char key[];
} indexer_entry;

typedef struct indexer {
    hash_map entries;
    struct object_index *indexes;
    list confirmed;
    list doubted; /* not yet seen in the list that is under way */
} indexer;

void indexer_init(indexer *self);
void indexer_destroy(indexer *self);

indexer_entry *indexer_find(const indexer *self, const char *key);

/* Adds or replaces, and confirms. It takes a reference of its own. False if memory ran out. */
bool indexer_put(indexer *self, const char *key, const lw_object *object);
void indexer_remove(indexer *self, indexer_entry *entry);

/* A new list doubts every entry and confirms those that it holds. The rest are gone. */
void indexer_doubt_all(indexer *self);
void indexer_confirm(indexer *self, indexer_entry *entry);
indexer_entry *indexer_first_doubted(const indexer *self);

/* The entry after `entry`, in order of arrival. NULL starts and ends the walk. */
indexer_entry *indexer_next(const indexer *self, const indexer_entry *entry);

lw_error *indexer_add_index(indexer *self, const char *name, lw_key_function *function,
                            void *argument);

/* Both leave the snapshot for snapshot_sort(). */
lw_error *indexer_list(lw_snapshot **out, const indexer *self);
lw_error *indexer_lookup(lw_snapshot **out, const indexer *self, const char *name,
                         const char *value);
