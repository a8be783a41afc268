/* An index maps each value to a bucket, and a filing ties one entry to one bucket. An entry knows
 * its filings, so it leaves an index without asking the index function again. */
#include "informer/indexer.h"

#include "alloc.h"
#include "errors.h"
#include "informer/keys.h"
#include "informer/snapshot.h"

typedef struct object_index {
    struct object_index *next;
    lw_key_function *function;
    void *argument;
    hash_map buckets;
    char name[];
} object_index;

typedef struct bucket {
    object_index *index;
    list filings; /* never empty for long: the last to leave frees the bucket */
    char value[];
} bucket;

typedef struct filing {
    struct filing *next; /* of the same entry */
    list in_bucket;
    bucket *bucket;
    indexer_entry *entry;
} filing;

void indexer_init(indexer *self) {
    *self = (indexer){0};
    list_init(&self->confirmed);
    list_init(&self->doubted);
}

static bucket *ensure_bucket(object_index *index, const char *value) {
    bucket *found = hash_map_get(&index->buckets, value);
    if (found)
        return found;
    size_t size = strlen(value) + 1;
    bucket *made = alloc_bytes(sizeof *made + size);
    if (!made)
        return NULL;
    made->index = index;
    list_init(&made->filings);
    memcpy(made->value, value, size);
    if (hash_map_put(&index->buckets, made->value, made))
        return made;
    alloc_free(made);
    return NULL;
}

/* Undoes the first filing of a chain, and returns the rest. */
static filing *unfile(filing *first) {
    filing *rest = first->next;
    bucket *place = first->bucket;
    list_remove(&first->in_bucket);
    alloc_free(first);
    if (list_is_empty(&place->filings)) {
        hash_map_remove(&place->index->buckets, place->value);
        alloc_free(place);
    }
    return rest;
}

static void unfile_all(filing *chain) {
    while (chain)
        chain = unfile(chain);
}

static bool file_under(indexer_entry *entry, object_index *index, const char *value) {
    filing *made = ALLOC(filing);
    bucket *place = made ? ensure_bucket(index, value) : NULL;
    if (!place) {
        alloc_free(made);
        return false;
    }
    *made = (filing){.next = entry->filings, .bucket = place, .entry = entry};
    list_append(&place->filings, &made->in_bucket);
    entry->filings = made;
    return true;
}

/* A value that the function gives twice is filed twice, and snapshot_sort() drops the double. */
static bool file_in(indexer_entry *entry, object_index *index, const lw_object *object) {
    if (!index->function)
        return file_under(entry, index, lw_object_string(object, index->name, ""));

    lw_keys values = {0};
    index->function(&values, object, index->argument);
    bool ok = !values.text.failed;
    for (const char *value = NULL; ok && (value = keys_next(&values, value));)
        ok = file_under(entry, index, value);
    buffer_free(&values.text);
    return ok;
}

static bool refile(indexer *self, indexer_entry *entry, const lw_object *object) {
    filing *old = entry->filings;
    entry->filings = NULL;
    for (object_index *index = self->indexes; index; index = index->next) {
        if (!file_in(entry, index, object)) {
            unfile_all(entry->filings);
            entry->filings = old;
            return false;
        }
    }
    unfile_all(old);
    return true;
}

static indexer_entry *add_entry(indexer *self, const char *key) {
    size_t size = strlen(key) + 1;
    indexer_entry *entry = alloc_zeroed(1, sizeof *entry + size);
    if (!entry)
        return NULL;
    memcpy(entry->key, key, size);
    if (hash_map_put(&self->entries, entry->key, entry))
        return entry;
    alloc_free(entry);
    return NULL;
}

indexer_entry *indexer_find(const indexer *self, const char *key) {
    return hash_map_get(&self->entries, key);
}

bool indexer_put(indexer *self, const char *key, const lw_object *object) {
    indexer_entry *entry = indexer_find(self, key);
    if (!entry && !(entry = add_entry(self, key)))
        return false;
    if (!refile(self, entry, object)) {
        if (!entry->object)
            indexer_remove(self, entry);
        return false;
    }
    lw_object_unref(entry->object);
    entry->object = lw_object_ref(object);
    indexer_confirm(self, entry);
    return true;
}

void indexer_remove(indexer *self, indexer_entry *entry) {
    hash_map_remove(&self->entries, entry->key);
    list_remove(&entry->link);
    unfile_all(entry->filings);
    lw_object_unref(entry->object);
    alloc_free(entry);
}

void indexer_doubt_all(indexer *self) {
    list_append_all(&self->doubted, &self->confirmed);
}

void indexer_confirm(indexer *self, indexer_entry *entry) {
    list_remove(&entry->link);
    list_append(&self->confirmed, &entry->link);
}

indexer_entry *indexer_first_doubted(const indexer *self) {
    return list_is_empty(&self->doubted) ? NULL
                                         : CONTAINER_OF(self->doubted.next, indexer_entry, link);
}

indexer_entry *indexer_next(const indexer *self, const indexer_entry *entry) {
    list *link = entry ? entry->link.next : self->doubted.next;
    if (link == &self->doubted)
        link = self->confirmed.next;
    return link == &self->confirmed ? NULL : CONTAINER_OF(link, indexer_entry, link);
}

static object_index *find_index(const indexer *self, const char *name) {
    object_index *index = self->indexes;
    while (index && !text_equal(index->name, name))
        index = index->next;
    return index;
}

/* The newest index's filings are at the front of each chain. */
static void remove_newest_index(indexer *self) {
    object_index *index = self->indexes;
    for (indexer_entry *entry = NULL; (entry = indexer_next(self, entry));) {
        while (entry->filings && entry->filings->bucket->index == index)
            entry->filings = unfile(entry->filings);
    }
    self->indexes = index->next;
    hash_map_free(&index->buckets);
    alloc_free(index);
}

lw_error *indexer_add_index(indexer *self, const char *name, lw_key_function *function,
                            void *argument) {
    if (text_is_empty(name) || (!function && name[0] != '/'))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "an index needs a name and a function, or a JSON Pointer as its name");
    object_index *index = find_index(self, name);
    if (index && index->function == function && index->argument == argument)
        return NULL;
    if (index)
        return lw_error_new(LW_ERROR_BAD_INPUT, "another index is named \"%s\"", name);

    size_t size = strlen(name) + 1;
    if (!(index = alloc_bytes(sizeof *index + size)))
        return error_out_of_memory();
    *index = (object_index){.next = self->indexes, .function = function, .argument = argument};
    memcpy(index->name, name, size);
    self->indexes = index;

    for (indexer_entry *entry = NULL; (entry = indexer_next(self, entry));) {
        if (!file_in(entry, index, entry->object)) {
            remove_newest_index(self);
            return error_out_of_memory();
        }
    }
    return NULL;
}

lw_error *indexer_list(lw_snapshot **out, const indexer *self) {
    lw_snapshot *snapshot = snapshot_new();
    for (indexer_entry *entry = NULL; (entry = indexer_next(self, entry));)
        snapshot_add(snapshot, entry->key, entry->object);
    return snapshot_finish(out, snapshot);
}

lw_error *indexer_lookup(lw_snapshot **out, const indexer *self, const char *name,
                         const char *value) {
    *out = NULL;
    const object_index *index = find_index(self, name);
    if (!index)
        return lw_error_new(LW_ERROR_BAD_INPUT, "no index is named \"%s\"", name ? name : "");

    lw_snapshot *snapshot = snapshot_new();
    bucket *place = value ? hash_map_get(&index->buckets, value) : NULL;
    if (place) {
        LIST_EACH(link, &place->filings) {
            const indexer_entry *entry = CONTAINER_OF(link, filing, in_bucket)->entry;
            snapshot_add(snapshot, entry->key, entry->object);
        }
    }
    return snapshot_finish(out, snapshot);
}

void indexer_destroy(indexer *self) {
    for (indexer_entry *entry; (entry = indexer_next(self, NULL));)
        indexer_remove(self, entry);
    while (self->indexes)
        remove_newest_index(self);
    hash_map_free(&self->entries);
}

void lw_index_by_owner(lw_keys *keys, const lw_object *object, void *argument) {
    (void)argument;
    const lw_object *owners = lw_object_get(object, "/metadata/ownerReferences");
    for (size_t i = 0; i < lw_object_count(owners); i++)
        lw_keys_add(keys, NULL, lw_object_string(lw_object_item(owners, i), "/uid", NULL));
}
