/* Reads a collection from the store. Making records is most of the work, so every other page is
 * left to the cache's loop, which at start has nothing else to do. */
#include "cache/internal.h"

typedef struct loaded_page {
    const collection *owner;
    arena arena;
    store_page content;
    record **records; /* one for each entry; NULL where the value is no object */
    latch made;
} loaded_page;

static bool has_next(const loaded_page *self) {
    return self->content.has_more && self->content.count > 0;
}

/* Suspends. Reads what follows `previous`, at its revision. After a failure the page is empty. */
static lw_error *read_page(loaded_page *out, const loaded_page *previous) {
    const collection *owner = previous->owner;
    const store_page *before = &previous->content;
    const char *last_key = before->count > 0 ? before->entries[before->count - 1].key : NULL;
    const store_range range = {owner->spec.key_prefix, last_key, before->revision};
    arena_free(&out->arena);
    *out = (loaded_page){owner};
    lw_error *err = store_read(&out->content, owner->cache->store, &out->arena, &range);
    if (err)
        out->content = (store_page){0};
    return err;
}

static void make_records(void *page) {
    loaded_page *self = page;
    self->records = arena_zeroed(&self->arena, self->content.count, sizeof(record *));
    for (size_t i = 0; i < self->content.count; i++) {
        const store_entry *entry = &self->content.entries[i];
        self->records[i] =
            record_new(&self->owner->spec, entry->key, entry->value, entry->revision);
    }
    latch_open(&self->made);
}

/* Suspends. */
static void add_page(collection_content *out, loaded_page *page) {
    latch_wait(&page->made);
    for (size_t i = 0; i < page->content.count; i++) {
        out->bytes += record_footprint(page->records[i]);
        if (page->records[i])
            record_unref(record_tree_put(&out->tree, page->records[i]));
    }
    out->revision = page->content.revision;
}

lw_error *collection_load(collection_content *out, collection *self, int64_t revision) {
    *out = (collection_content){.revision = revision};
    loaded_page first = {self};
    loaded_page second = {self, .content.revision = revision};
    lw_error *err = NULL;
    do {
        err = read_page(&first, &second);
        if (!has_next(&first)) {
            make_records(&first);
            add_page(out, &first);
            break;
        }
        task_spawn(self->cache->loop, make_records, &first);
        err = read_page(&second, &first);
        make_records(&second);
        add_page(out, &first);
        add_page(out, &second);
    } while (has_next(&second));
    arena_free(&first.arena);
    arena_free(&second.arena);
    return lw_error_wrap(err, "cannot load %s", self->spec.key_prefix);
}
