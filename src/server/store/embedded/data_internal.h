/* What the parts of the data file share: data_file.c opens, creates and installs it, data_read.c
 * and data_commit.c move records out and in, and data_pages.c checks LMDB's own structure. */
#pragma once

#include "store/embedded/data_file.h"

#include <lmdb.h>
#include <stdatomic.h>
#include <xxhash.h>

#define STAMP_MAGIC "listwatch store"

enum {
    FORMAT_VERSION = 1,
    STAMP_REVISION = 0,
    STAMP_VERSION_OFFSET = sizeof STAMP_MAGIC,
    STAMP_COMPACTED_OFFSET = STAMP_VERSION_OFFSET + NUMBER_SIZE,
    STAMP_CHECKSUM_OFFSET = STAMP_COMPACTED_OFFSET + NUMBER_SIZE,
    STAMP_SIZE = STAMP_CHECKSUM_OFFSET + NUMBER_SIZE,

    /* Before a header come the checksum of all that follows it, the value's, and the flags. */
    VALUE_CHECKSUM_OFFSET = NUMBER_SIZE,
    FLAGS_OFFSET = 2 * NUMBER_SIZE,
    HEADER_OFFSET = 3 * NUMBER_SIZE,
    FLAG_VOUCHED_FOR = 1,

    SIZE_STEP = 1 << 20,

    /* The kernel maps a page's neighbours with it, so what is touched is an estimate. */
    TOUCHED_BY_RECORD = 8 << 10,
    TOUCHED_BY_COMMIT = 128 << 10,
};

struct data_file {
    arena strings;
    _Atomic(const char *) name; /* for messages: the path, if there is one */
    const char *destination;    /* of a draft on disk */
    bool is_on_disk;
    _Atomic(lw_error *) failure; /* once set, nothing more is committed */

    MDB_env *environment;
    MDB_dbi records;
    int descriptor; /* LMDB's own */
    MDB_txn *views[VIEW_COUNT];
    MDB_cursor *cursors[VIEW_COUNT]; /* each finds a neighbour of its last find without a descent */
    int64_t compacted_revision;

    /* The file is kept as long as the map, so one that ends before its last page was cut short. */
    size_t size;
    char *map;
    atomic_size_t touched;
};

/* A revision has a header and, unless it is a tombstone, a value. Kept apart, the headers can be
 * read at start-up without the values' pages. */
typedef enum part {
    PART_HEADER,
    PART_VALUE,
} part;

typedef struct slot {
    char data[NUMBER_SIZE + 1];
} slot;

static inline MDB_val slot_key(slot *room, int64_t revision, part part) {
    number_encode(room->data, revision);
    room->data[NUMBER_SIZE] = (char)part;
    return (MDB_val){.mv_size = sizeof room->data, .mv_data = room->data};
}

/* The revision counts too, so that sound bytes in the wrong place do not pass. */
static inline int64_t slot_checksum(int64_t revision, bytes content) {
    return (int64_t)XXH3_64bits_withSeed(content.data, content.length, (uint64_t)revision);
}

/* data_file.c */

/* The error for one of LMDB's codes or an errno; NULL for success. */
lw_error *data_file_check(const data_file *self, int code, const char *verb);

/* Takes `cause`. If that is not NULL, it refuses every later commit. */
void data_file_stop(data_file *self, lw_error *cause);

/* data_read.c */

int data_file_open_views(data_file *self);
void data_file_close_views(data_file *self);
size_t data_file_page_size(const data_file *self);
int data_file_get_part(bytes *out, const data_file *self, data_view view, int64_t revision,
                       part part);

/* data_pages.c */

/* Before LMDB follows any page of a file that has been on disk. */
lw_error *data_file_check_pages(const data_file *self);
