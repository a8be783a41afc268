#include "informer/snapshot.h"

#include "alloc.h"
#include "errors.h"

#include <stdlib.h>

typedef struct item {
    const char *key;
    lw_object *object;
} item;

struct lw_snapshot {
    buffer items;
    arena keys;
};

static item *items_of(const lw_snapshot *self) {
    return (void *)self->items.data;
}

lw_snapshot *snapshot_new(void) {
    return ALLOC(lw_snapshot);
}

void snapshot_add(lw_snapshot *self, const char *key, const lw_object *object) {
    if (!self || !buffer_reserve(&self->items, sizeof(item)))
        return;
    const item added = {arena_string(&self->keys, key), lw_object_ref(object)};
    items_of(self)[lw_snapshot_count(self)] = added;
    self->items.length += sizeof added;
}

lw_error *snapshot_finish(lw_snapshot **out, lw_snapshot *self) {
    *out = self && !self->items.failed && !self->keys.failed ? self : NULL;
    if (*out)
        return NULL;
    lw_snapshot_free(self);
    return error_out_of_memory();
}

static int compare_items(const void *a, const void *b) {
    return strcmp(((const item *)a)->key, ((const item *)b)->key);
}

void snapshot_sort(lw_snapshot *self) {
    size_t count = lw_snapshot_count(self);
    if (count < 2)
        return;
    item *items = items_of(self);
    qsort(items, count, sizeof *items, compare_items);

    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (items[i].object == items[kept - 1].object)
            lw_object_unref(items[i].object);
        else
            items[kept++] = items[i];
    }
    self->items.length = kept * sizeof *items;
}

size_t lw_snapshot_count(const lw_snapshot *snapshot) {
    return snapshot ? snapshot->items.length / sizeof(item) : 0;
}

const lw_object *lw_snapshot_item(const lw_snapshot *snapshot, size_t index) {
    return index < lw_snapshot_count(snapshot) ? items_of(snapshot)[index].object : NULL;
}

const char *lw_snapshot_key(const lw_snapshot *snapshot, size_t index) {
    return index < lw_snapshot_count(snapshot) ? items_of(snapshot)[index].key : NULL;
}

void lw_snapshot_free(lw_snapshot *snapshot) {
    if (!snapshot)
        return;
    for (size_t i = 0; i < lw_snapshot_count(snapshot); i++)
        lw_object_unref(items_of(snapshot)[i].object);
    buffer_free(&snapshot->items);
    arena_free(&snapshot->keys);
    alloc_free(snapshot);
}
