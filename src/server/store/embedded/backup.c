/* A backup is a run of ordinary bounded reads at one revision, so it holds no lock or transaction
 * while its consumer is slow. It only asks compaction to wait, and not for ever. */
#include "alloc.h"
#include "clock.h"
#include "store/embedded/backup_format.h"
#include "store/embedded/internal.h"

#define PATIENCE_US (600 * MICROSECONDS_PER_SECOND)

struct embedded_backup {
    embedded *store;
    list link; /* in the store's backups; the writer's */
    int64_t revision;
    int64_t until_us;

    EVP_MD_CTX *checksum;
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
    EVP_MD_CTX *checksum = backup_checksum_new();
    if (!checksum)
        return lw_error_new(LW_ERROR_SYSTEM, "OpenSSL provides no SHA-256");
    *out = ALLOC(embedded_backup);
    **out = (embedded_backup){.store = store, .checksum = checksum};
    return worker_call(&store->writer, hold_compaction, *out);
}

void embedded_backup_end(embedded_backup *self) {
    if (!self)
        return;
    lw_error_free(worker_call(&self->store->writer, release_compaction, self));
    EVP_MD_CTX_free(self->checksum);
    alloc_free(self->last_key);
    alloc_free(self);
}

static void append_number(buffer *out, int64_t number) {
    number_encode(buffer_reserve(out, NUMBER_SIZE), number);
    out->length += NUMBER_SIZE;
}

static void append_record(buffer *out, const stored_record *record) {
    size_t header_size = record_header_size(record);
    append_number(out, (int64_t)header_size);
    append_number(out, record->entry.revision);
    record_encode_header(buffer_reserve(out, header_size), record);
    out->length += header_size;
    buffer_append(out, record->entry.value.data, record->entry.value.length);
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
            append_record(self->out, &record);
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
    buffer *out = self->out;
    size_t start = out->length;
    if (!self->last_key) {
        buffer_append_text(out, BACKUP_MAGIC);
        append_number(out, BACKUP_VERSION);
        append_number(out, self->revision);
    }
    pthread_rwlock_rdlock(&store->lock);
    lw_error *err = append_page(store, self);
    pthread_rwlock_unlock(&store->lock);
    if (err)
        return err;

    if (!self->has_more)
        append_number(out, 0);
    EVP_DigestUpdate(self->checksum, out->data + start, out->length - start);
    if (!self->has_more) {
        unsigned char checksum[BACKUP_CHECKSUM_SIZE];
        EVP_DigestFinal_ex(self->checksum, checksum, NULL);
        buffer_append(out, checksum, sizeof checksum);
    }
    return NULL;
}

lw_error *embedded_backup_next(buffer *out, bool *is_last, embedded_backup *self) {
    self->out = out;
    lw_error *err = worker_call(&self->store->reader, make_piece, self);
    *is_last = !self->has_more;
    return err;
}
