/* A backup, which is the same for every kind of store. Each number is NUMBER_SIZE bytes:
 *
 *     "listwatch backup\n", version, revision
 *     for each key, in order: the header's length, revision, header, value
 *     0, SHA-256 of all that came before it */
#pragma once

#include "buffer.h"
#include "store/embedded/record.h"

#include <openssl/types.h>

#define BACKUP_MOST_REVISION (INT64_MAX / 2)

typedef struct backup_source {
    /* The next piece, valid until the next call; empty at the end. It may suspend. */
    lw_error *(*read)(bytes *out, void *context);
    void *context;
} backup_source;

typedef struct backup_writer {
    EVP_MD_CTX *checksum;
} backup_writer;

lw_error *backup_writer_open(backup_writer *out);
void backup_writer_close(backup_writer *self);

/* Each appends to `out`, which may be another buffer each time. */
void backup_write_start(buffer *out, backup_writer *self, int64_t revision);
void backup_write_record(buffer *out, backup_writer *self, const stored_record *record);
void backup_write_end(buffer *out, backup_writer *self);

typedef struct backup_reader {
    int64_t revision;

    backup_source source;
    bytes unread; /* of the source's last piece */
    EVP_MD_CTX *checksum;
    buffer last_key;
} backup_reader;

/* A backup that is not whole and sound is LW_ERROR_BAD_INPUT. Close it after a failure too. */
lw_error *backup_reader_open(backup_reader *out, backup_source source);
void backup_reader_close(backup_reader *self);

/* The next record, in `arena`; or the end, which alone shows that the records were sound. */
lw_error *backup_read(stored_record *out, bool *is_at_end, backup_reader *self, arena *arena);
