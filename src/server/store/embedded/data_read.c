/* Reading records. Nothing leaves here that has not matched its checksum. */
#include "errors.h"
#include "store/embedded/data_internal.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_TOUCHED = 2 << 20,
    LEAST_UNMAPPED_VALUE = 2 << 10,
};

/* A record whose header is sound, and whose value has not been looked at. */
typedef struct found_record {
    stored_record record;
    int64_t value_checksum;
} found_record;

int data_file_get_part(bytes *out, const data_file *self, data_view view, int64_t revision,
                       part part) {
    slot room;
    MDB_val key = slot_key(&room, revision, part);
    MDB_val found = {0};
    int code = mdb_cursor_get(self->cursors[view], &key, &found, MDB_SET);
    *out = (bytes){found.mv_data, found.mv_size};
    return code;
}

static lw_error *damaged(const data_file *self, int64_t revision, const char *complaint) {
    return lw_error_new(LW_ERROR_SYSTEM, "%s is damaged: the record of revision %" PRId64 " %s",
                        self->name, revision, complaint);
}

static bool is_header_sound(int64_t revision, bytes stored) {
    if (stored.length < HEADER_OFFSET)
        return false;
    bytes covered = {stored.data + VALUE_CHECKSUM_OFFSET, stored.length - VALUE_CHECKSUM_OFFSET};
    return number_decode(stored.data) == slot_checksum(revision, covered);
}

static lw_error *read_record(found_record *out, const data_file *self, data_view view,
                             int64_t revision, bytes stored) {
    if (!is_header_sound(revision, stored))
        return damaged(self, revision, "does not match its checksum");
    bool has_value = false;
    bytes header = {stored.data + HEADER_OFFSET, stored.length - HEADER_OFFSET};
    if (!record_decode_header(&out->record, &has_value, header))
        return damaged(self, revision, "makes no sense");
    out->value_checksum = number_decode(stored.data + VALUE_CHECKSUM_OFFSET);
    store_entry *entry = &out->record.entry;
    entry->revision = revision;
    entry->is_vouched_for = number_decode(stored.data + FLAGS_OFFSET) & FLAG_VOUCHED_FOR;
    if (!has_value)
        return NULL;

    size_t length = entry->value.length;
    int code = data_file_get_part(&entry->value, self, view, revision, PART_VALUE);
    if (code == MDB_SUCCESS && entry->value.length != length)
        return damaged(self, revision, "has a value of the wrong length");
    return data_file_check(self, code, "read");
}

static lw_error *check_value(const data_file *self, const found_record *found) {
    const store_entry *entry = &found->record.entry;
    if (slot_checksum(entry->revision, entry->value) == found->value_checksum)
        return NULL;
    return lw_error_new(LW_ERROR_SYSTEM,
                        "%s is damaged: the value of %s at revision %" PRId64
                        " does not match its checksum",
                        self->name, entry->key, entry->revision);
}

static lw_error *find_record(found_record *out, data_file *self, data_view view, int64_t revision) {
    bytes stored = {0};
    int code = data_file_get_part(&stored, self, view, revision, PART_HEADER);
    self->touched += TOUCHED_BY_RECORD;
    return code == MDB_SUCCESS ? read_record(out, self, view, revision, stored)
                               : data_file_check(self, code, "read");
}

lw_error *data_file_get(stored_record *out, data_file *self, data_view view, int64_t revision) {
    found_record found = {0};
    lw_error *err = find_record(&found, self, view, revision);
    if (err)
        return err;
    self->touched += found.record.entry.value.length;
    *out = found.record;
    return check_value(self, &found);
}

/* A value with pages of its own is read from the file: mapping them, and their neighbours, and
 * releasing them all again would cost several times as much. */
static int copy_value(bytes *value, const data_file *self, arena *arena) {
    if (!self->map || value->length < LEAST_UNMAPPED_VALUE) {
        value->data = arena_copy(arena, value->data, value->length);
        return MDB_SUCCESS;
    }
    char *copy = arena_alloc(arena, value->length + 1);
    ssize_t count = pread(self->descriptor, copy, value->length, value->data - self->map);
    copy[value->length] = '\0';
    value->data = copy;
    if (count < 0)
        return errno;
    return (size_t)count == value->length ? MDB_SUCCESS : EIO;
}

lw_error *data_file_copy(stored_record *out, data_file *self, data_view view, arena *arena,
                         int64_t revision) {
    found_record found = {0};
    lw_error *err = find_record(&found, self, view, revision);
    if (err)
        return err;
    store_entry *entry = &found.record.entry;
    entry->key = arena_string(arena, entry->key);
    entry->origin.user = arena_string(arena, entry->origin.user);
    entry->origin.manager = arena_string(arena, entry->origin.manager);
    if (entry->value.data)
        err = data_file_check(self, copy_value(&entry->value, self, arena), "read");
    *out = found.record;
    return err ? err : check_value(self, &found);
}

lw_error *data_file_scan(data_file *self, int64_t after, data_depth depth,
                         bool (*visit)(void *context, const stored_record *record), void *context) {
    MDB_cursor *cursor = NULL;
    int code = mdb_cursor_open(self->views[VIEW_OF_WRITER], self->records, &cursor);
    lw_error *err = data_file_check(self, code, "read");
    slot room;
    MDB_val key = slot_key(&room, after + 1, PART_HEADER);
    int64_t last = after;
    for (MDB_cursor_op move = MDB_SET_RANGE; !err; move = MDB_NEXT) {
        MDB_val stored = {0};
        code = mdb_cursor_get(cursor, &key, &stored, move);
        if (code == MDB_NOTFOUND)
            break;
        if (code != MDB_SUCCESS || key.mv_size != sizeof room.data) {
            err = data_file_check(self, code ? code : MDB_CORRUPTED, "read");
            break;
        }
        const char *position = key.mv_data;
        int64_t revision = number_decode(position);
        bool is_header = position[NUMBER_SIZE] == PART_HEADER;
        if (is_header ? revision <= last : revision != last)
            err = damaged(self, revision, "is out of place");
        if (err || !is_header)
            continue;
        last = revision;

        found_record found = {0};
        err = read_record(&found, self, VIEW_OF_WRITER, revision,
                          (bytes){stored.mv_data, stored.mv_size});
        if (!err && depth == DEPTH_VALUES)
            err = check_value(self, &found);
        if (!err && !visit(context, &found.record))
            break;
        self->touched += TOUCHED_BY_RECORD;
        data_file_trim_pages(self);
    }
    mdb_cursor_close(cursor);
    return err;
}

void data_file_release_pages(data_file *self) {
    self->touched = 0;
    if (self->map)
        madvise(self->map, self->size, MADV_DONTNEED);
}

void data_file_trim_pages(data_file *self) {
    if (self->touched >= MOST_TOUCHED)
        data_file_release_pages(self);
}

int64_t data_file_compacted_revision(const data_file *self) {
    return self->compacted_revision;
}

int64_t data_file_size(const data_file *self) {
    return (int64_t)self->size;
}

/* Views */

size_t data_file_page_size(const data_file *self) {
    MDB_stat statistics = {0};
    mdb_env_stat(self->environment, &statistics);
    return statistics.ms_psize;
}

/* LMDB does not tell where its map is, but each page begins with its own number. */
static char *find_map(const data_file *self) {
    bytes stamp = {0};
    if (data_file_get_part(&stamp, self, VIEW_OF_WRITER, STAMP_REVISION, PART_HEADER) !=
        MDB_SUCCESS)
        return NULL;
    size_t size = data_file_page_size(self);
    if (size != (size_t)sysconf(_SC_PAGESIZE))
        return NULL;
    char *page = (char *)stamp.data - ((uintptr_t)stamp.data % size);
    size_t number = 0;
    memcpy(&number, page, sizeof number);
    return page - (number * size);
}

void data_file_close_views(data_file *self) {
    for (int view = 0; view < VIEW_COUNT; view++) {
        mdb_cursor_close(self->cursors[view]);
        self->cursors[view] = NULL;
        mdb_txn_abort(self->views[view]);
        self->views[view] = NULL;
    }
}

int data_file_open_views(data_file *self) {
    int code = MDB_SUCCESS;
    for (int view = 0; view < VIEW_COUNT && code == MDB_SUCCESS; view++)
        code = mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &self->views[view]);
    if (code == MDB_SUCCESS)
        code = mdb_dbi_open(self->views[VIEW_OF_WRITER], NULL, 0, &self->records);
    for (int view = 0; view < VIEW_COUNT && code == MDB_SUCCESS; view++)
        code = mdb_cursor_open(self->views[view], self->records, &self->cursors[view]);
    if (code == MDB_SUCCESS && !self->map)
        self->map = find_map(self);
    return code;
}
