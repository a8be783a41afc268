/* Defragmentation copies the records into a draft, a bounded step at a time, and the step that
 * catches up puts the draft in the file's place. Sweeping rests meanwhile, so the old file changes
 * only at its end. */
#include "alloc.h"
#include "store/embedded/internal.h"

enum {
    STEP_BYTES = 4 << 20,
    /* A store in memory shrinks when its file is this much larger than its content. A fresh copy
     * never is, whatever the sizes of the records. */
    MOST_SLACK_FACTOR = 4,
    MOST_SLACK_BYTES = 16 << 20,
};

typedef struct defragmentation {
    data_file *draft;
    int64_t copied;        /* up to and including this revision */
    int64_t last_revision; /* the store's, at the step before */

    stored_record batch[BATCH_COUNT];
    size_t count;
    size_t size;
} defragmentation;

bool embedded_should_shrink(const embedded *self) {
    if (self->folder || self->is_restoring)
        return false;
    int64_t content = self->index.live_bytes + self->index.history_bytes;
    return self->defragmentation ||
           data_file_size(self->file) > (MOST_SLACK_FACTOR * content) + MOST_SLACK_BYTES;
}

void embedded_cancel_defragmentation(embedded *self) {
    if (self->defragmentation)
        data_file_close(self->defragmentation->draft);
    alloc_free(self->defragmentation);
    self->defragmentation = NULL;
}

static bool batch_is_full(const defragmentation *copy) {
    return copy->count == BATCH_COUNT || copy->size >= STEP_BYTES;
}

static bool add_to_batch(void *context, const stored_record *record) {
    defragmentation *copy = context;
    copy->batch[copy->count++] = *record;
    copy->size += record_size(record);
    copy->copied = record->entry.revision;
    return !batch_is_full(copy);
}

static lw_error *copy_batch(embedded *self, defragmentation *copy) {
    copy->count = 0;
    copy->size = 0;
    lw_error *err = data_file_scan(self->file, copy->copied, DEPTH_VALUES, add_to_batch, copy);
    const data_edit edit = {
        .records = copy->batch,
        .record_count = copy->count,
        .compacted_revision = self->compacted_revision,
    };
    if (!err)
        err = data_file_commit(copy->draft, &edit, NULL);
    data_file_trim_pages(copy->draft);
    return err;
}

static lw_error *replace_file(embedded *self, defragmentation *copy) {
    lw_error *err = data_file_install(copy->draft);
    if (err)
        return err;
    data_file *old = self->file;
    pthread_rwlock_wrlock(&self->lock);
    self->file = copy->draft;
    pthread_rwlock_unlock(&self->lock);
    self->files_replaced++;
    copy->draft = old;
    embedded_cancel_defragmentation(self);
    return data_file_failure(self->file);
}

/* It copies more records than were written since the step before, so that it gains on any load. */
static lw_error *copy_step(embedded *self, defragmentation *copy) {
    int64_t owed = self->revision - copy->last_revision;
    copy->last_revision = self->revision;
    lw_error *err = NULL;
    do {
        err = copy_batch(self, copy);
        owed -= (int64_t)copy->count;
    } while (!err && batch_is_full(copy) && owed >= 0);
    if (err)
        return err;
    return batch_is_full(copy) ? data_file_sync(copy->draft) : replace_file(self, copy);
}

lw_error *embedded_defragment_step(embedded *self) {
    lw_error *err = NULL;
    if (!self->defragmentation) {
        self->defragmentation = ALLOC(defragmentation);
        self->defragmentation->last_revision = self->revision;
        err = data_file_create(&self->defragmentation->draft, self->folder);
    }
    if (!err)
        err = copy_step(self, self->defragmentation);
    if (err)
        embedded_cancel_defragmentation(self);
    return err;
}

/* Callers that overlap drive the same copy. */
typedef struct progress {
    bool has_begun;
    int64_t files_replaced; /* when it began */
    bool is_done;
} progress;

static lw_error *advance(embedded *self, void *argument) {
    progress *request = argument;
    if (self->is_restoring)
        return lw_error_new(LW_ERROR_CONFLICT, "the store is being restored");
    if (!request->has_begun)
        *request = (progress){.has_begun = true, .files_replaced = self->files_replaced};

    lw_error *err = NULL;
    if (!self->defragmentation && embedded_needs_sweep(self))
        err = embedded_compaction_step(self);
    else if (self->files_replaced == request->files_replaced)
        err = embedded_defragment_step(self);
    request->is_done = self->files_replaced != request->files_replaced;
    return err;
}

lw_error *embedded_defragment(store *self) {
    embedded *store = NULL;
    lw_error *err = embedded_cast(&store, self);
    progress request = {0};
    while (!err && !request.is_done)
        err = worker_call(&store->writer, advance, &request);
    return err;
}
