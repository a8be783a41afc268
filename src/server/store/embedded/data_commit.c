/* Writing records, and growing the file for them. */
#include "errors.h"
#include "store/embedded/data_internal.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    GROWTH_DIVISOR = 8
};

/* Moves both views to the last commit, in a map of `size` bytes. */
static void renew_views(data_file *self, size_t size, pthread_rwlock_t *readers) {
    if (readers)
        pthread_rwlock_wrlock(readers);
    data_file_close_views(self);
    int code = MDB_SUCCESS;
    if (size != self->size) {
        self->map = NULL;
        self->size = size;
        code = mdb_env_set_mapsize(self->environment, size);
    }
    if (code == MDB_SUCCESS)
        code = data_file_open_views(self);
    data_file_stop(self, data_file_check(self, code, "map"));
    if (readers)
        pthread_rwlock_unlock(readers);
}

static int put_stamp(const data_file *self, MDB_txn *transaction, int64_t compacted_revision) {
    char stamp[STAMP_SIZE] = STAMP_MAGIC;
    number_encode(stamp + STAMP_VERSION_OFFSET, FORMAT_VERSION);
    number_encode(stamp + STAMP_COMPACTED_OFFSET, compacted_revision);
    number_encode(stamp + STAMP_CHECKSUM_OFFSET,
                  slot_checksum(STAMP_REVISION, (bytes){stamp, STAMP_CHECKSUM_OFFSET}));
    slot room;
    MDB_val key = slot_key(&room, STAMP_REVISION, PART_HEADER);
    MDB_val value = {.mv_size = sizeof stamp, .mv_data = stamp};
    return mdb_put(transaction, self->records, &key, &value, 0);
}

static void encode_with_checksums(char *out, size_t size, const stored_record *record) {
    const store_entry *entry = &record->entry;
    record_encode_header(out + HEADER_OFFSET, record);
    number_encode(out + FLAGS_OFFSET, entry->is_vouched_for ? FLAG_VOUCHED_FOR : 0);
    number_encode(out + VALUE_CHECKSUM_OFFSET, slot_checksum(entry->revision, entry->value));
    bytes covered = {out + VALUE_CHECKSUM_OFFSET, size - VALUE_CHECKSUM_OFFSET};
    number_encode(out, slot_checksum(entry->revision, covered));
}

static int put_record(const data_file *self, MDB_txn *transaction, const stored_record *record) {
    const store_entry *entry = &record->entry;
    slot room;
    MDB_val key = slot_key(&room, entry->revision, PART_HEADER);
    MDB_val header = {.mv_size = HEADER_OFFSET + record_header_size(record)};
    int code = mdb_put(transaction, self->records, &key, &header, MDB_APPEND | MDB_RESERVE);
    if (code != MDB_SUCCESS)
        return code;
    encode_with_checksums(header.mv_data, header.mv_size, record);
    if (!entry->value.data)
        return MDB_SUCCESS;

    key = slot_key(&room, entry->revision, PART_VALUE);
    MDB_val value = {.mv_size = entry->value.length, .mv_data = (char *)entry->value.data};
    return mdb_put(transaction, self->records, &key, &value, MDB_APPEND);
}

static int remove_record(const data_file *self, MDB_txn *transaction, int64_t revision) {
    slot room;
    MDB_val key = slot_key(&room, revision, PART_HEADER);
    int code = mdb_del(transaction, self->records, &key, NULL);
    if (code != MDB_SUCCESS)
        return code;
    key = slot_key(&room, revision, PART_VALUE);
    code = mdb_del(transaction, self->records, &key, NULL);
    return code == MDB_NOTFOUND ? MDB_SUCCESS : code;
}

static int try_commit(const data_file *self, const data_edit *edit) {
    MDB_txn *transaction = NULL;
    int code = mdb_txn_begin(self->environment, NULL, 0, &transaction);
    bool needs_stamp = edit->compacted_revision > 0 || self->compacted_revision < 0;
    if (code == MDB_SUCCESS && needs_stamp)
        code = put_stamp(self, transaction, edit->compacted_revision);
    for (size_t i = 0; i < edit->removal_count && code == MDB_SUCCESS; i++)
        code = remove_record(self, transaction, edit->removals[i]);
    for (size_t i = 0; i < edit->record_count && code == MDB_SUCCESS; i++)
        code = put_record(self, transaction, &edit->records[i]);
    if (code == MDB_SUCCESS)
        return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return code;
}

static lw_error *grow(data_file *self, const data_edit *edit, pthread_rwlock_t *readers) {
    size_t size = self->size + (self->size / GROWTH_DIVISOR);
    for (size_t i = 0; i < edit->record_count; i++)
        size += record_size(&edit->records[i]);
    size += SIZE_STEP - (size % SIZE_STEP);
    if (ftruncate(self->descriptor, (off_t)size) != 0)
        return data_file_check(self, errno, "grow");
    renew_views(self, size, readers);
    return error_copy(self->failure);
}

static bool is_disk_full(const data_file *self) {
    struct statvfs disk;
    return fstatvfs(self->descriptor, &disk) == 0 && disk.f_blocks > 0 &&
           disk.f_bavail * disk.f_frsize < SIZE_STEP;
}

/* A commit that fails before its root page is written leaves no trace, and the next writes every
 * page that it needs anew, so it does not matter what a failed sync has dropped. After a failure on
 * the root page nobody knows which root the disk has, and LMDB gives up. */
static lw_error *fail_commit(data_file *self, int code) {
    /* EIO is also what LMDB makes of a write that was cut short. */
    lw_error *err =
        data_file_check(self, code == EIO && is_disk_full(self) ? ENOSPC : code, "write to");
    MDB_txn *probe = NULL;
    if (mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &probe) == MDB_PANIC)
        data_file_stop(self, error_copy(err));
    mdb_txn_abort(probe);
    return err;
}

lw_error *data_file_commit(data_file *self, const data_edit *edit, pthread_rwlock_t *readers) {
    if (self->failure)
        return error_copy(self->failure);
    int code = MDB_SUCCESS;
    while ((code = try_commit(self, edit)) == MDB_MAP_FULL) {
        lw_error *err = grow(self, edit, readers);
        if (err)
            return err;
    }
    if (code != MDB_SUCCESS)
        return fail_commit(self, code);

    if (edit->compacted_revision > self->compacted_revision)
        self->compacted_revision = edit->compacted_revision;
    self->touched += TOUCHED_BY_COMMIT + (edit->removal_count * TOUCHED_BY_RECORD);
    renew_views(self, self->size, readers);
    return error_copy(self->failure);
}
