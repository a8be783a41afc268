/* A restore reads the backup into a draft while the store goes on serving, and puts the draft in
 * the file's place only once the checksum has matched.
 *
 * Every key gets a new revision. With its old one, a client could update an object on the strength
 * of a resourceVersion from the abandoned history, or see a version go backwards. */
#include "alloc.h"
#include "clock.h"
#include "log.h"
#include "store/embedded/internal.h"

enum {
    STEP_BYTES = 4 << 20,
    /* Left for the writes that arrive during a restore, if the clock does not leave any. */
    REVISION_HEADROOM = 1 << 24,
};

typedef struct restoration {
    embedded *store;
    backup_reader reader;

    arena arena; /* of the batch */
    stored_record batch[BATCH_COUNT];
    size_t count;

    /* Made on the writer. */
    bool has_begun;
    int64_t first_revision;
    int64_t next_revision;
    data_file *draft;
    key_index index;
} restoration;

/* On the writer */

static lw_error *begin(embedded *store, void *argument) {
    restoration *self = argument;
    if (store->is_restoring)
        return lw_error_new(LW_ERROR_CONFLICT, "the store is already being restored");
    embedded_cancel_defragmentation(store);
    store->is_restoring = true;
    self->has_begun = true;

    /* The clock is above whatever a lost copy of this store may have reached since the backup. */
    int64_t first = clock_unix_us();
    if (first <= store->revision)
        first = store->revision + REVISION_HEADROOM;
    if (first <= self->reader.revision)
        first = self->reader.revision + 1;
    self->first_revision = first;
    self->next_revision = first;
    return data_file_create(&self->draft, store->folder);
}

static lw_error *add_batch(embedded *store, void *argument) {
    (void)store;
    restoration *self = argument;
    for (size_t i = 0; i < self->count; i++) {
        self->batch[i].entry.revision = self->next_revision++;
        key_index_add(&self->index, &self->batch[i]);
        key_index_retire(&self->index);
    }
    const data_edit edit = {.records = self->batch, .record_count = self->count};
    lw_error *err = data_file_commit(self->draft, &edit, NULL);
    data_file_trim_pages(self->draft);
    return err ? err : data_file_sync(self->draft);
}

static lw_error *replace_store(embedded *store, void *argument) {
    restoration *self = argument;
    if (store->revision >= self->first_revision)
        return lw_error_new(LW_ERROR_CONFLICT, "writes have overtaken the restore; try again");
    int64_t revision = self->next_revision;
    lw_error *err =
        data_file_commit(self->draft, &(data_edit){.compacted_revision = revision}, NULL);
    if (!err)
        err = data_file_install(self->draft);
    if (err)
        return err;

    data_file *old_file = store->file;
    key_index old_index = store->index;
    pthread_rwlock_wrlock(&store->lock);
    store->file = self->draft;
    store->index = self->index;
    store->compacted_revision = revision;
    store->revision = revision;
    pthread_rwlock_unlock(&store->lock);
    self->draft = old_file;
    self->index = old_index;
    store->files_replaced++;
    log_info("restored the store", LOG_NUMBER("revision", revision),
             LOG_NUMBER("keys", store->index.key_count));
    embedded_lose_watches(store);
    return data_file_failure(store->file);
}

static lw_error *end(embedded *store, void *argument) {
    restoration *self = argument;
    data_file_close(self->draft);
    key_index_free(&self->index);
    store->is_restoring = false;
    return NULL;
}

/* On the caller */

static lw_error *read_records(restoration *self) {
    lw_error *err = NULL;
    for (bool is_at_end = false; !err && !is_at_end;) {
        err = backup_read(&self->batch[self->count], &is_at_end, &self->reader, &self->arena);
        self->count += !is_at_end;
        if (!err && (is_at_end || self->count == BATCH_COUNT || self->arena.size >= STEP_BYTES)) {
            err = worker_call(&self->store->writer, add_batch, self);
            self->count = 0;
            arena_free(&self->arena);
        }
    }
    return err;
}

lw_error *embedded_restore(store *self, backup_source source) {
    restoration *job = ALLOC(restoration);
    lw_error *err = embedded_cast(&job->store, self);
    if (!err)
        err = backup_reader_open(&job->reader, source);
    if (!err)
        err = worker_call(&job->store->writer, begin, job);
    if (!err)
        err = read_records(job);
    if (!err)
        err = worker_call(&job->store->writer, replace_store, job);

    if (job->has_begun)
        lw_error_free(worker_call(&job->store->writer, end, job));
    backup_reader_close(&job->reader);
    arena_free(&job->arena);
    alloc_free(job);
    return err;
}
