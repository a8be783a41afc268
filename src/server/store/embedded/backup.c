/* A backup is a run of ordinary bounded reads at one revision, so it holds no lock or transaction
 * while its consumer is slow. It only asks compaction to wait, and not for ever. */
#include "alloc.h"
#include "clock.h"
#include "store/embedded/internal.h"

#define PATIENCE_US (600 * MICROSECONDS_PER_SECOND)

struct embedded_backup {
    embedded *store;
    list link; /* in the store's backups; the writer's */
    int64_t revision;
    int64_t until_us;

    backup_writer writer;
    char *last_key; /* NULL at first */
    buffer *out;    /* during a call */
    bool has_more;
};

int64_t embedded_backup_floor(const embedded *self, int64_t *until_us) {
    for (const list *link = self->backups.next; link != &self->backups; link = link->next) {
        const embedded_backup *oldest = CONTAINER_OF(link, embedded_backup, link);
        if (oldest->revision >= self->compacted_revision && oldest->until_us > clock_unix_us()) {
            *until_us = oldest->until_us;
            return oldest->revision;
        }
    }
    return INT64_MAX;
}

static lw_error *hold_compaction(embedded *store, void *argument) {
    embedded_backup *self = argument;
    self->revision = store->revision;
    self->until_us = clock_unix_us() + PATIENCE_US;
    list_append(&store->backups, &self->link);
    return NULL;
}

static lw_error *release_compaction(embedded *store, void *argument) {
    (void)store;
    embedded_backup *self = argument;
    list_remove(&self->link);
    return NULL;
}

lw_error *embedded_backup_start(embedded_backup **out, store *self) {
    *out = NULL;
    embedded *store = NULL;
    lw_error *err = embedded_cast(&store, self);
    if (err)
        return err;
    backup_writer writer;
    err = backup_writer_open(&writer);
    if (err)
        return err;
    *out = ALLOC(embedded_backup);
    **out = (embedded_backup){.store = store, .writer = writer};
    return worker_call(&store->writer, hold_compaction, *out);
}

void embedded_backup_end(embedded_backup *self) {
    if (!self)
        return;
    lw_error_free(worker_call(&self->store->writer, release_compaction, self));
    backup_writer_close(&self->writer);
    alloc_free(self->last_key);
    alloc_free(self);
}

static lw_error *append_page(embedded *store, embedded_backup *self) {
    lw_error *err = embedded_check_revision(store, self->revision);
    if (err)
        return lw_error_wrap(err, "the backup was overtaken");
    const key_version *versions[BATCH_COUNT];
    const store_range range = {.after = self->last_key, .revision = self->revision};
    size_t count = embedded_select_page(versions, &self->has_more, store, &range);
    arena arena = {0};
    for (size_t i = 0; i < count && !err; i++) {
        stored_record record;
        err = data_file_copy(&record, store->file, VIEW_OF_READER, &arena, versions[i]->revision);
        if (!err)
            backup_write_record(self->out, &self->writer, &record);
    }
    arena_free(&arena);
    if (count > 0) {
        alloc_free(self->last_key);
        self->last_key = alloc_string(versions[count - 1]->node->key);
    }
    data_file_trim_pages(store->file);
    return err;
}

static lw_error *make_piece(embedded *store, void *argument) {
    embedded_backup *self = argument;
    if (!self->last_key)
        backup_write_start(self->out, &self->writer, self->revision);
    pthread_rwlock_rdlock(&store->lock);
    lw_error *err = append_page(store, self);
    pthread_rwlock_unlock(&store->lock);
    if (!err && !self->has_more)
        backup_write_end(self->out, &self->writer);
    return err;
}

lw_error *embedded_backup_next(buffer *out, bool *is_last, embedded_backup *self) {
    self->out = out;
    lw_error *err = worker_call(&self->store->reader, make_piece, self);
    *is_last = !self->has_more;
    return err;
}
