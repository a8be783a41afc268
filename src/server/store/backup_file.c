#include "store/backup_file.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#define BACKUP_MAGIC "listwatch backup\n"

enum {
    BACKUP_MAGIC_SIZE = sizeof BACKUP_MAGIC - 1,
    BACKUP_VERSION = 1,
    BACKUP_CHECKSUM_SIZE = SHA256_DIGEST_LENGTH,
};

static lw_error *open_checksum(EVP_MD_CTX **out) {
    *out = EVP_MD_CTX_new();
    if (*out && EVP_DigestInit_ex(*out, EVP_sha256(), NULL))
        return NULL;
    EVP_MD_CTX_free(*out);
    *out = NULL;
    return lw_error_new(LW_ERROR_SYSTEM, "OpenSSL provides no SHA-256");
}

/* Writing */

lw_error *backup_writer_open(backup_writer *out) {
    return open_checksum(&out->checksum);
}

void backup_writer_close(backup_writer *self) {
    EVP_MD_CTX_free(self->checksum);
}

static void append_number(buffer *out, int64_t number) {
    number_encode(buffer_reserve(out, NUMBER_SIZE), number);
    out->length += NUMBER_SIZE;
}

static void sum_from(backup_writer *self, const buffer *out, size_t start) {
    EVP_DigestUpdate(self->checksum, out->data + start, out->length - start);
}

void backup_write_start(buffer *out, backup_writer *self, int64_t revision) {
    size_t start = out->length;
    buffer_append_text(out, BACKUP_MAGIC);
    append_number(out, BACKUP_VERSION);
    append_number(out, revision);
    sum_from(self, out, start);
}

void backup_write_record(buffer *out, backup_writer *self, const stored_record *record) {
    size_t start = out->length;
    size_t header_size = record_header_size(record);
    append_number(out, (int64_t)header_size);
    append_number(out, record->entry.revision);
    record_encode_header(buffer_reserve(out, header_size), record);
    out->length += header_size;
    buffer_append(out, record->entry.value.data, record->entry.value.length);
    sum_from(self, out, start);
}

void backup_write_end(buffer *out, backup_writer *self) {
    append_number(out, 0);
    sum_from(self, out, out->length - NUMBER_SIZE);
    unsigned char checksum[BACKUP_CHECKSUM_SIZE];
    EVP_DigestFinal_ex(self->checksum, checksum, NULL);
    buffer_append(out, checksum, sizeof checksum);
}

/* Reading */

static lw_error *damaged(const char *how) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "the backup is damaged: %s", how);
}

/* Leaves `unread` empty only at the end. */
static lw_error *refill(backup_reader *self) {
    return self->unread.length > 0 ? NULL : self->source.read(&self->unread, self->source.context);
}

static lw_error *take(char *out, backup_reader *self, size_t length) {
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

static lw_error *take_number(int64_t *out, backup_reader *self) {
    char encoded[NUMBER_SIZE] = {0};
    lw_error *err = take(encoded, self, sizeof encoded);
    *out = number_decode(encoded);
    return err;
}

static lw_error *read_preamble(backup_reader *self) {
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
        err = take_number(&self->revision, self);
    if (!err &&
        (version != BACKUP_VERSION || self->revision < 1 || self->revision > BACKUP_MOST_REVISION))
        return damaged("its version or revision makes no sense");
    return err;
}

static lw_error *read_record(stored_record *out, backup_reader *self, arena *arena,
                             int64_t header_size) {
    if (header_size < 0 || header_size > RECORD_MOST_HEADER_BYTES)
        return damaged("a record has an impossible length");
    int64_t revision = 0;
    char *header = arena_alloc(arena, (size_t)header_size);
    lw_error *err = take_number(&revision, self);
    if (!err)
        err = take(header, self, (size_t)header_size);
    if (err)
        return err;

    bool has_value = false;
    if (!record_decode_header(out, &has_value, (bytes){header, (size_t)header_size}) ||
        !has_value || revision < 1 || revision > self->revision)
        return damaged("a record makes no sense");
    if (strcmp(out->entry.key, buffer_text(&self->last_key)) <= 0)
        return damaged("its keys are out of order");
    self->last_key.length = 0;
    buffer_append_text(&self->last_key, out->entry.key);

    char *value = arena_alloc(arena, out->entry.value.length + 1);
    out->entry.value.data = value;
    return take(value, self, out->entry.value.length);
}

static lw_error *read_checksum(backup_reader *self) {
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

lw_error *backup_reader_open(backup_reader *out, backup_source source) {
    *out = (backup_reader){.source = source};
    lw_error *err = open_checksum(&out->checksum);
    return err ? err : read_preamble(out);
}

void backup_reader_close(backup_reader *self) {
    EVP_MD_CTX_free(self->checksum);
    buffer_free(&self->last_key);
}

lw_error *backup_read(stored_record *out, bool *is_at_end, backup_reader *self, arena *arena) {
    int64_t header_size = 0;
    lw_error *err = take_number(&header_size, self);
    *is_at_end = header_size == 0;
    if (err)
        return err;
    return *is_at_end ? read_checksum(self) : read_record(out, self, arena, header_size);
}
