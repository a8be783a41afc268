/* A restore reads the backup into a draft while the store goes on serving, and puts the draft in
 * the file's place only once the checksum has matched.
 *
 * Every key gets a new revision. With its old one, a client could update an object on the strength
 * of a resourceVersion from the abandoned history, or see a version go backwards. */
#include "alloc.h"
#include "clock.h"
#include "log.h"
#include "store/embedded/backup_format.h"
#include "store/embedded/internal.h"

#include <inttypes.h>

#define MOST_REVISION (INT64_MAX / 2)

enum {
    STEP_BYTES = 4 << 20,
    /* Left for the writes that arrive during a restore, if the clock does not leave any. */
    REVISION_HEADROOM = 1 << 24,
};

typedef struct restoration {
    embedded *store;
    backup_source source;
    bytes unread; /* of the source's last piece */
    EVP_MD_CTX *checksum;
    int64_t backup_revision;
    buffer last_key;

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
    if (first <= self->backup_revision)
        first = self->backup_revision + 1;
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

static lw_error *damaged(const char *how) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "the backup is damaged: %s", how);
}

/* Leaves `unread` empty only at the end. */
static lw_error *refill(restoration *self) {
    return self->unread.length > 0 ? NULL : self->source.read(&self->unread, self->source.context);
}

static lw_error *take(char *out, restoration *self, size_t length) {
    while (length > 0) {
        lw_error *err = refill(self);
        if (err)
            return err;
        if (self->unread.length == 0)
            return lw_error_new(LW_ERROR_BAD_INPUT, "the backup is truncated");
        size_t part = length < self->unread.length ? length : self->unread.length;
        memcpy(out, self->unread.data, part);
        EVP_DigestUpdate(self->checksum, out, part);
        self->unread = (bytes){self->unread.data + part, self->unread.length - part};
        out += part;
        length -= part;
    }
    return NULL;
}

static lw_error *take_number(int64_t *out, restoration *self) {
    char encoded[NUMBER_SIZE] = {0};
    lw_error *err = take(encoded, self, sizeof encoded);
    *out = number_decode(encoded);
    return err;
}

static lw_error *read_preamble(restoration *self) {
    char magic[BACKUP_MAGIC_SIZE] = {0};
    lw_error *err = take(magic, self, sizeof magic);
    if (err && !lw_error_is(err, LW_ERROR_BAD_INPUT))
        return err;
    lw_error_free(err);
    if (memcmp(magic, BACKUP_MAGIC, sizeof magic) != 0)
        return lw_error_new(LW_ERROR_BAD_INPUT, "this is not a listwatch backup");

    int64_t version = 0;
    err = take_number(&version, self);
    if (!err && version > BACKUP_VERSION)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "the backup has format %" PRId64
                            ", from a newer listwatch; this one reads %d",
                            version, BACKUP_VERSION);
    if (!err)
        err = take_number(&self->backup_revision, self);
    if (!err && (version != BACKUP_VERSION || self->backup_revision < 1 ||
                 self->backup_revision > MOST_REVISION))
        return damaged("its version or revision makes no sense");
    return err;
}

static lw_error *read_record(stored_record *out, restoration *self, int64_t header_size) {
    if (header_size < 0 || header_size > RECORD_MOST_HEADER_BYTES)
        return damaged("a record has an impossible length");
    int64_t revision = 0;
    char *header = arena_alloc(&self->arena, (size_t)header_size);
    lw_error *err = take_number(&revision, self);
    if (!err)
        err = take(header, self, (size_t)header_size);
    if (err)
        return err;

    bool has_value = false;
    if (!record_decode_header(out, &has_value, (bytes){header, (size_t)header_size}) ||
        !has_value || revision < 1 || revision > self->backup_revision)
        return damaged("a record makes no sense");
    if (strcmp(out->entry.key, buffer_text(&self->last_key)) <= 0)
        return damaged("its keys are out of order");
    self->last_key.length = 0;
    buffer_append_text(&self->last_key, out->entry.key);

    char *value = arena_alloc(&self->arena, out->entry.value.length + 1);
    out->entry.value.data = value;
    return take(value, self, out->entry.value.length);
}

static lw_error *read_records(restoration *self) {
    lw_error *err = NULL;
    for (bool is_at_end = false; !err && !is_at_end;) {
        int64_t header_size = 0;
        err = take_number(&header_size, self);
        is_at_end = header_size == 0;
        if (!err && !is_at_end)
            err = read_record(&self->batch[self->count++], self, header_size);
        if (!err && (is_at_end || self->count == BATCH_COUNT || self->arena.size >= STEP_BYTES)) {
            err = worker_call(&self->store->writer, add_batch, self);
            self->count = 0;
            arena_free(&self->arena);
        }
    }
    return err;
}

static lw_error *read_checksum(restoration *self) {
    unsigned char computed[BACKUP_CHECKSUM_SIZE];
    char stated[BACKUP_CHECKSUM_SIZE];
    EVP_DigestFinal_ex(self->checksum, computed, NULL);
    EVP_DigestInit_ex(self->checksum, NULL, NULL); /* take() goes on feeding it */
    lw_error *err = take(stated, self, sizeof stated);
    if (!err && memcmp(computed, stated, sizeof stated) != 0)
        return damaged("its checksum does not match");
    if (!err)
        err = refill(self);
    if (!err && self->unread.length > 0)
        return damaged("more follows its end");
    return err;
}

lw_error *embedded_restore(store *self, backup_source source) {
    restoration *job = ALLOC(restoration);
    job->source = source;
    job->checksum = backup_checksum_new();
    lw_error *err = embedded_cast(&job->store, self);
    if (!err && !job->checksum)
        err = lw_error_new(LW_ERROR_SYSTEM, "OpenSSL provides no SHA-256");
    if (!err)
        err = read_preamble(job);
    if (!err)
        err = worker_call(&job->store->writer, begin, job);
    if (!err)
        err = read_records(job);
    if (!err)
        err = read_checksum(job);
    if (!err)
        err = worker_call(&job->store->writer, replace_store, job);

    if (job->has_begun)
        lw_error_free(worker_call(&job->store->writer, end, job));
    EVP_MD_CTX_free(job->checksum);
    buffer_free(&job->last_key);
    arena_free(&job->arena);
    alloc_free(job);
    return err;
}
