/* Reads a collection from the store. Making records is most of the work, so the pages are dealt out
 * to the loops, which at start have nothing else to do, while the store reads on. */
#include "buffer.h"
#include "cache/internal.h"

enum {
    PAGES_UNDER_WAY = 4
};

typedef struct loaded_page {
    const collection *owner; /* NULL while the page is not in use */
    arena arena;
    store_page content;
    record **records; /* of the entries whose values are objects */
    size_t record_count;
    size_t bytes;
    latch made;
} loaded_page;

static void make_records(void *page) {
    loaded_page *self = page;
    for (size_t i = 0; i < self->content.count; i++) {
        record *made = record_from_entry(&self->owner->spec, &self->content.entries[i]);
        if (made)
            self->records[self->record_count++] = made;
        self->bytes += record_footprint(made);
    }
    latch_open(&self->made);
}

/* Suspends. Moves `range` past what it has read; its `after` is NULL once nothing is left. */
static lw_error *begin_page(loaded_page *out, store_range *range, collection *owner,
                            size_t number) {
    const cache *cache = owner->cache;
    lw_error *err = store_read(&out->content, cache->store, &out->arena, range);
    if (err)
        return err;
    const store_page *content = &out->content;
    bool has_next = content->has_more && content->count > 0;
    range->revision = content->revision;
    range->after = has_next ? content->entries[content->count - 1].key : NULL;

    out->owner = owner;
    out->records = arena_zeroed(&out->arena, content->count, sizeof(record *));
    if (has_next)
        task_spawn(cache->loops[number % cache->loop_count], make_records, out);
    else
        make_records(out);
    return NULL;
}

/* Suspends. Hands over its records, if it has any, and leaves it ready for the next use. */
static void end_page(buffer *records, size_t *bytes, loaded_page *page) {
    if (page->owner) {
        latch_wait(&page->made);
        buffer_append(records, page->records, page->record_count * sizeof(record *));
        *bytes += page->bytes;
    }
    arena_free(&page->arena);
    *page = (loaded_page){0};
}

lw_error *collection_load(collection_content *out, collection *self, int64_t revision) {
    *out = (collection_content){0};
    loaded_page pages[PAGES_UNDER_WAY] = {0};
    store_range range = {.prefix = self->spec.key_prefix, .revision = revision};
    buffer records = {0};
    size_t number = 0;
    lw_error *err = NULL;
    do {
        loaded_page *page = &pages[number % PAGES_UNDER_WAY];
        end_page(&records, &out->bytes, page);
        err = begin_page(page, &range, self, number++);
    } while (!err && range.after);
    for (size_t i = 0; i < PAGES_UNDER_WAY; i++)
        end_page(&records, &out->bytes, &pages[(number + i) % PAGES_UNDER_WAY]);

    out->tree = record_tree_of((record **)(void *)records.data, records.length / sizeof(record *));
    out->revision = range.revision;
    buffer_free(&records);
    return lw_error_wrap(err, "cannot load %s", self->spec.key_prefix);
}
