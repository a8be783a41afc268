/* The reader: pages of keys and batches of history, copied out of the map. */
#include "clock.h"
#include "store/embedded/internal.h"

enum {
    /* How many changes one batch may pass over while it holds the lock. */
    MOST_SKIPPED = 1 << 16,
    /* After a pause this long, a scan is taken to be over. */
    IDLE_US = 50 * 1000,
};

void *embedded_run_reader(void *argument) {
    embedded *self = argument;
    list errands;
    list_init(&errands);
    int64_t idle_at_us = INT64_MAX;
    while (worker_take(&errands, &self->reader, idle_at_us)) {
        if (list_is_empty(&errands)) {
            pthread_rwlock_rdlock(&self->lock);
            data_file_release_pages(self->file);
            pthread_rwlock_unlock(&self->lock);
            idle_at_us = INT64_MAX;
            continue;
        }
        LIST_EACH(link, &errands) {
            errand *next = CONTAINER_OF(link, errand, link);
            errand_answer(next, next->run(self, next->argument));
        }
        idle_at_us = clock_unix_us() + IDLE_US;
    }
    return NULL;
}

lw_error *embedded_check_revision(const embedded *self, int64_t revision) {
    if (revision < self->compacted_revision)
        return store_expired_error(revision, self->compacted_revision);
    if (revision > self->revision)
        return store_future_error(revision, self->revision);
    return NULL;
}

static lw_error *copy_entry(store_entry *out, embedded *self, data_view view, arena *arena,
                            const key_version *version) {
    stored_record record;
    lw_error *err = data_file_copy(&record, self->file, view, arena, version->revision);
    if (!err)
        *out = record.entry;
    return err;
}

size_t embedded_select_page(const key_version **out, bool *has_more, embedded *self,
                            const store_range *range) {
    const char *prefix = range->prefix ? range->prefix : "";
    bool starts_later = range->after && strcmp(range->after, prefix) >= 0;
    const key_node *node = key_tree_seek(&self->index.keys, starts_later ? range->after : prefix);
    if (node && starts_later && text_equal(node->key, range->after))
        node = node->next[0];

    size_t most = range->most > 0 && range->most < BATCH_COUNT ? range->most : BATCH_COUNT;
    size_t count = 0;
    size_t size = 0;
    *has_more = false;
    for (; node && text_starts_with(node->key, prefix) && !*has_more; node = node->next[0]) {
        const key_version *version = key_value_at(node, range->revision);
        if (!version)
            continue;
        *has_more = count == most || size >= BATCH_BYTES;
        if (!*has_more) {
            out[count++] = version;
            size += version->size;
        }
    }
    return count;
}

typedef struct page_request {
    store_page *out;
    arena *arena;
    store_range range;
} page_request;

static lw_error *copy_page(store_page *out, embedded *self, arena *arena, store_range range) {
    if (range.revision == 0)
        range.revision = self->revision;
    lw_error *err = embedded_check_revision(self, range.revision);
    if (err)
        return err;

    const key_version *versions[BATCH_COUNT];
    out->revision = range.revision;
    out->count = embedded_select_page(versions, &out->has_more, self, &range);
    out->entries = arena_zeroed(arena, out->count, sizeof *out->entries);
    for (size_t i = 0; i < out->count && !err; i++)
        err = copy_entry(&out->entries[i], self, VIEW_OF_READER, arena, versions[i]);
    data_file_trim_pages(self->file);
    return err;
}

static lw_error *serve_page(embedded *self, void *argument) {
    page_request *request = argument;
    pthread_rwlock_rdlock(&self->lock);
    lw_error *err = copy_page(request->out, self, request->arena, request->range);
    pthread_rwlock_unlock(&self->lock);
    return err;
}

/* Most resources have no objects, and a start asks for each: not worth waking the reader. */
static bool answer_if_vacant(store_page *out, embedded *self, const store_range *range) {
    if (range->revision != 0 || !range->prefix || pthread_rwlock_tryrdlock(&self->lock) != 0)
        return false;
    const key_node *node = key_tree_seek(&self->index.keys, range->prefix);
    bool is_vacant = !node || !text_starts_with(node->key, range->prefix);
    if (is_vacant)
        *out = (store_page){.revision = self->revision};
    pthread_rwlock_unlock(&self->lock);
    return is_vacant;
}

lw_error *embedded_read(store_page *out, store *base, arena *arena, const store_range *range) {
    embedded *self = embedded_of(base);
    page_request request = {.out = out, .arena = arena, .range = *range};
    return answer_if_vacant(out, self, range) ? NULL
                                              : worker_call(&self->reader, serve_page, &request);
}

/* Picks the versions of one batch, and tells `out` how far they reach. */
static size_t select_history(store_events *out, const key_version **versions, const embedded *self,
                             const char *prefix, int64_t after) {
    const change_log *log = key_index_log_for(&self->index, prefix);
    size_t position = change_log_seek(log, after);
    size_t size = 0;
    size_t skipped = 0;
    size_t count = 0;
    while (position < log->count && count < BATCH_COUNT && size < BATCH_BYTES &&
           skipped < MOST_SKIPPED) {
        const key_version *version = change_log_at(log, position++);
        if (text_starts_with(version->node->key, prefix)) {
            versions[count++] = version;
            size += version->size + (size_t)version_history_bytes(version);
        } else {
            skipped++;
        }
    }
    out->has_more = position < log->count;
    out->revision = out->has_more ? change_log_at(log, position)->revision - 1 : self->revision;
    return count;
}

static lw_error *copy_event(store_event *out, embedded *self, data_view view, arena *arena,
                            const key_version *version) {
    lw_error *err = copy_entry(&out->entry, self, view, arena, version);
    const key_version *replaced = version_replaced(version);
    if (err || !replaced)
        return err;
    store_entry previous = {0};
    err = copy_entry(&previous, self, view, arena, replaced);
    out->previous = previous.value;
    out->previous_revision = previous.revision;
    return err;
}

lw_error *embedded_copy_history(store_events *out, embedded *self, data_view view, arena *arena,
                                const char *prefix, int64_t after) {
    lw_error *err = embedded_check_revision(self, after);
    if (err)
        return err;
    const key_version *versions[BATCH_COUNT];
    size_t count = select_history(out, versions, self, prefix, after);
    out->count = count;
    out->events = arena_zeroed(arena, count, sizeof *out->events);
    for (size_t i = 0; i < count && !err; i++)
        err = copy_event(&out->events[i], self, view, arena, versions[i]);
    data_file_trim_pages(self->file);
    return err;
}

typedef struct history_request {
    store_events *out;
    arena *arena;
    const char *prefix;
    int64_t after;
} history_request;

static lw_error *serve_history(embedded *self, void *argument) {
    history_request *request = argument;
    pthread_rwlock_rdlock(&self->lock);
    lw_error *err = embedded_copy_history(request->out, self, VIEW_OF_READER, request->arena,
                                          request->prefix, request->after);
    pthread_rwlock_unlock(&self->lock);
    return err;
}

lw_error *embedded_history(store_events *out, store *base, arena *arena, const char *prefix,
                           int64_t after) {
    history_request request = {.out = out, .arena = arena, .prefix = prefix, .after = after};
    return worker_call(&embedded_of(base)->reader, serve_history, &request);
}
