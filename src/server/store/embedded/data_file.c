#include "store/embedded/data_file.h"

#include "alloc.h"
#include "errors.h"
#include "file.h"
#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <lmdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DATA_NAME "data.mdb"
#define DRAFT_NAME "draft.mdb"
#define STAMP_MAGIC "listwatch store"

enum {
    FORMAT_VERSION = 1,
    STAMP_REVISION = 0,
    STAMP_VERSION_OFFSET = sizeof STAMP_MAGIC,
    STAMP_COMPACTED_OFFSET = STAMP_VERSION_OFFSET + NUMBER_SIZE,
    STAMP_SIZE = STAMP_COMPACTED_OFFSET + NUMBER_SIZE,

    FILE_MODE = 0600,
    SIZE_STEP = 1 << 20,
    GROWTH_DIVISOR = 8,

    /* The kernel maps a page's neighbours with it, so what is touched is an estimate. */
    TOUCHED_BY_RECORD = 8 << 10,
    TOUCHED_BY_COMMIT = 128 << 10,
    MOST_TOUCHED = 2 << 20,
    LEAST_UNMAPPED_VALUE = 2 << 10,
};

struct data_file {
    arena strings;
    const char *name;        /* for messages: the path, if there is one */
    const char *destination; /* of a draft on disk */
    bool is_on_disk;
    _Atomic(lw_error *) failure; /* once set, nothing more is committed */

    MDB_env *environment;
    MDB_dbi records;
    int descriptor; /* LMDB's own */
    MDB_txn *views[VIEW_COUNT];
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

static MDB_val slot_key(slot *room, int64_t revision, part part) {
    number_encode(room->data, revision);
    room->data[NUMBER_SIZE] = (char)part;
    return (MDB_val){.mv_size = sizeof room->data, .mv_data = room->data};
}

static lw_error *check(const data_file *self, int code, const char *verb) {
    if (code == MDB_SUCCESS)
        return NULL;
    if (code == MDB_CORRUPTED || code == MDB_NOTFOUND || code == MDB_PAGE_NOTFOUND)
        return lw_error_new(LW_ERROR_SYSTEM, "%s is damaged: %s", self->name, mdb_strerror(code));
    return lw_error_new(LW_ERROR_SYSTEM, "cannot %s %s: %s", verb, self->name, mdb_strerror(code));
}

/* Takes `cause`. If that is not NULL, it refuses every later commit. */
static void stop(data_file *self, lw_error *cause) {
    self->failure = lw_error_wrap(cause, "no write is taken until the server is restarted");
}

static lw_error *refuse(const data_file *self, const char *complaint) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "%s %s", self->name, complaint);
}

/* Reading */

static int get_part(bytes *out, const data_file *self, data_view view, int64_t revision,
                    part part) {
    slot room;
    MDB_val key = slot_key(&room, revision, part);
    MDB_val found = {0};
    int code = mdb_get(self->views[view], self->records, &key, &found);
    *out = (bytes){found.mv_data, found.mv_size};
    return code;
}

static int read_record(stored_record *out, const data_file *self, data_view view, int64_t revision,
                       bytes header) {
    bool has_value = false;
    if (!record_decode_header(out, &has_value, header))
        return MDB_CORRUPTED;
    out->entry.revision = revision;
    size_t length = out->entry.value.length;
    if (!has_value)
        return MDB_SUCCESS;
    int code = get_part(&out->entry.value, self, view, revision, PART_VALUE);
    return code == MDB_SUCCESS && out->entry.value.length != length ? MDB_CORRUPTED : code;
}

static int find_record(stored_record *out, data_file *self, data_view view, int64_t revision) {
    bytes header = {0};
    int code = get_part(&header, self, view, revision, PART_HEADER);
    self->touched += TOUCHED_BY_RECORD;
    return code == MDB_SUCCESS ? read_record(out, self, view, revision, header) : code;
}

lw_error *data_file_get(stored_record *out, data_file *self, data_view view, int64_t revision) {
    int code = find_record(out, self, view, revision);
    if (code == MDB_SUCCESS)
        self->touched += out->entry.value.length;
    return check(self, code, "read");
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
    int code = find_record(out, self, view, revision);
    if (code != MDB_SUCCESS)
        return check(self, code, "read");
    store_entry *entry = &out->entry;
    entry->key = arena_string(arena, entry->key);
    entry->origin.user = arena_string(arena, entry->origin.user);
    entry->origin.manager = arena_string(arena, entry->origin.manager);
    return entry->value.data ? check(self, copy_value(&entry->value, self, arena), "read") : NULL;
}

lw_error *data_file_scan(data_file *self, int64_t after,
                         bool (*visit)(void *context, const stored_record *record), void *context) {
    MDB_cursor *cursor = NULL;
    int code = mdb_cursor_open(self->views[VIEW_OF_WRITER], self->records, &cursor);
    slot room;
    MDB_val key = slot_key(&room, after + 1, PART_HEADER);
    for (MDB_cursor_op move = MDB_SET_RANGE; code == MDB_SUCCESS; move = MDB_NEXT) {
        MDB_val found = {0};
        code = mdb_cursor_get(cursor, &key, &found, move);
        if (code == MDB_NOTFOUND) {
            code = MDB_SUCCESS;
            break;
        }
        if (code == MDB_SUCCESS && key.mv_size != sizeof room.data)
            code = MDB_CORRUPTED;
        const char *position = key.mv_data;
        if (code != MDB_SUCCESS || position[NUMBER_SIZE] != PART_HEADER)
            continue;

        stored_record record;
        code = read_record(&record, self, VIEW_OF_WRITER, number_decode(position),
                           (bytes){found.mv_data, found.mv_size});
        if (code == MDB_SUCCESS && !visit(context, &record))
            break;
        self->touched += TOUCHED_BY_RECORD;
        data_file_trim_pages(self);
    }
    mdb_cursor_close(cursor);
    return check(self, code, "read");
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

static size_t page_size(const data_file *self) {
    MDB_stat statistics = {0};
    mdb_env_stat(self->environment, &statistics);
    return statistics.ms_psize;
}

/* LMDB does not tell where its map is, but each page begins with its own number. */
static char *find_map(const data_file *self) {
    bytes stamp = {0};
    if (get_part(&stamp, self, VIEW_OF_WRITER, STAMP_REVISION, PART_HEADER) != MDB_SUCCESS)
        return NULL;
    size_t size = page_size(self);
    if (size != (size_t)sysconf(_SC_PAGESIZE))
        return NULL;
    char *page = (char *)stamp.data - ((uintptr_t)stamp.data % size);
    size_t number = 0;
    memcpy(&number, page, sizeof number);
    return page - (number * size);
}

static void close_views(data_file *self) {
    for (int view = 0; view < VIEW_COUNT; view++) {
        mdb_txn_abort(self->views[view]);
        self->views[view] = NULL;
    }
}

static int open_views(data_file *self) {
    int code = MDB_SUCCESS;
    for (int view = 0; view < VIEW_COUNT && code == MDB_SUCCESS; view++)
        code = mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &self->views[view]);
    if (code == MDB_SUCCESS)
        code = mdb_dbi_open(self->views[VIEW_OF_WRITER], NULL, 0, &self->records);
    if (code == MDB_SUCCESS && !self->map)
        self->map = find_map(self);
    return code;
}

/* Moves both views to the last commit, in a map of `size` bytes. */
static void renew_views(data_file *self, size_t size, pthread_rwlock_t *readers) {
    if (readers)
        pthread_rwlock_wrlock(readers);
    close_views(self);
    int code = MDB_SUCCESS;
    if (size != self->size) {
        self->map = NULL;
        self->size = size;
        code = mdb_env_set_mapsize(self->environment, size);
    }
    if (code == MDB_SUCCESS)
        code = open_views(self);
    stop(self, check(self, code, "map"));
    if (readers)
        pthread_rwlock_unlock(readers);
}

/* Writing */

static int put_stamp(const data_file *self, MDB_txn *transaction, int64_t compacted_revision) {
    char stamp[STAMP_SIZE] = STAMP_MAGIC;
    number_encode(stamp + STAMP_VERSION_OFFSET, FORMAT_VERSION);
    number_encode(stamp + STAMP_COMPACTED_OFFSET, compacted_revision);
    slot room;
    MDB_val key = slot_key(&room, STAMP_REVISION, PART_HEADER);
    MDB_val value = {.mv_size = sizeof stamp, .mv_data = stamp};
    return mdb_put(transaction, self->records, &key, &value, 0);
}

static int put_record(const data_file *self, MDB_txn *transaction, const stored_record *record) {
    const store_entry *entry = &record->entry;
    slot room;
    MDB_val key = slot_key(&room, entry->revision, PART_HEADER);
    MDB_val header = {.mv_size = record_header_size(record)};
    int code = mdb_put(transaction, self->records, &key, &header, MDB_APPEND | MDB_RESERVE);
    if (code != MDB_SUCCESS)
        return code;
    record_encode_header(header.mv_data, record);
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
        return check(self, errno, "grow");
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
    lw_error *err = check(self, code == EIO && is_disk_full(self) ? ENOSPC : code, "write to");
    MDB_txn *probe = NULL;
    if (mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &probe) == MDB_PANIC)
        stop(self, error_copy(err));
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

/* Opening and closing */

/* LMDB aborts next. */
static void report_damage(MDB_env *environment, const char *assertion) {
    const data_file *self = mdb_env_get_userctx(environment);
    log_error("the store is damaged", LOG_TEXT("file", self->name), LOG_TEXT("cause", assertion));
}

static int open_environment(data_file *self, const char *path, unsigned flags) {
    int code = mdb_env_create(&self->environment);
    if (code == MDB_SUCCESS)
        code = mdb_env_set_userctx(self->environment, self);
    if (code == MDB_SUCCESS)
        code = mdb_env_set_assert(self->environment, report_damage);
    if (code == MDB_SUCCESS)
        code = mdb_env_set_mapsize(self->environment, self->size);
    if (code == MDB_SUCCESS)
        code = mdb_env_open(self->environment, path, flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS,
                            FILE_MODE);
    if (code == MDB_SUCCESS)
        code = mdb_env_get_fd(self->environment, &self->descriptor);
    if (code == MDB_SUCCESS && fcntl(self->descriptor, F_SETFD, FD_CLOEXEC) != 0)
        code = errno;
    return code;
}

static lw_error *read_stamp(data_file *self) {
    bytes stamp = {0};
    if (get_part(&stamp, self, VIEW_OF_WRITER, STAMP_REVISION, PART_HEADER) != MDB_SUCCESS ||
        stamp.length < STAMP_COMPACTED_OFFSET ||
        memcmp(stamp.data, STAMP_MAGIC, sizeof STAMP_MAGIC) != 0)
        return refuse(self, "is not a listwatch store");

    int64_t version = number_decode(stamp.data + STAMP_VERSION_OFFSET);
    if (version > FORMAT_VERSION)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "%s has format %" PRId64 ", from a newer listwatch; this one reads %d",
                            self->name, version, FORMAT_VERSION);
    if (version != FORMAT_VERSION || stamp.length != STAMP_SIZE)
        return refuse(self, "is damaged: its format stamp makes no sense");
    self->compacted_revision = number_decode(stamp.data + STAMP_COMPACTED_OFFSET);
    return NULL;
}

static lw_error *open_existing(data_file *self) {
    if (self->size == 0)
        return refuse(self, "is truncated: it is empty");
    int code = open_environment(self, self->name, 0);
    if (code == MDB_INVALID || code == MDB_VERSION_MISMATCH)
        return refuse(self, "is not a listwatch store, or is truncated");
    if (code != MDB_SUCCESS)
        return check(self, code, "open");

    MDB_envinfo information = {0};
    mdb_env_info(self->environment, &information);
    if (information.me_last_pgno >= self->size / page_size(self))
        return refuse(self, "is truncated: it ends before its last page");
    lw_error *err = check(self, open_views(self), "open");
    if (!err)
        err = read_stamp(self);

    /* The last process may have left a root page in the cache that differs from the one on disk.
     * Pages that only the one on disk uses must not be reused while it could come back. */
    return err ? err : data_file_sync(self);
}

static lw_error *hand_over(data_file **out, data_file *self, lw_error *err) {
    if (err)
        data_file_close(self);
    *out = err ? NULL : self;
    return err;
}

lw_error *data_file_open(data_file **out, const char *folder) {
    data_file *self = ALLOC(data_file);
    self->is_on_disk = true;
    self->name = arena_printf(&self->strings, "%s/" DATA_NAME, folder);
    struct stat status;
    if (stat(self->name, &status) != 0) {
        int code = errno; /* a link that leads nowhere is not the lack of a store */
        bool is_absent = code == ENOENT && lstat(self->name, &status) != 0;
        lw_error *err = is_absent ? NULL : check(self, code, "open");
        data_file_close(self);
        *out = NULL;
        return err;
    }

    self->size = (size_t)status.st_size;
    return hand_over(out, self, open_existing(self));
}

void data_file_remove_draft(data_file *self, const char *folder) {
    unlink(arena_printf(&self->strings, "%s/" DRAFT_NAME, folder));
}

static int create_on_disk(data_file *self, const char *folder) {
    self->is_on_disk = true;
    self->name = arena_printf(&self->strings, "%s/" DRAFT_NAME, folder);
    self->destination = arena_printf(&self->strings, "%s/" DATA_NAME, folder);
    unlink(self->name);
    return open_environment(self, self->name, MDB_NOSYNC);
}

static int create_in_memory(data_file *self) {
    self->name = "the store in memory";
    int memory = memfd_create("listwatch-store", MFD_CLOEXEC);
    if (memory < 0)
        return errno;
    const char *path = arena_printf(&self->strings, "/proc/self/fd/%d", memory);
    int code = open_environment(self, path, MDB_NOSYNC);
    close(memory);
    return code;
}

lw_error *data_file_create(data_file **out, const char *folder) {
    data_file *self = ALLOC(data_file);
    self->size = SIZE_STEP;
    self->compacted_revision = -1; /* until the first commit, which stamps the file */
    int code = folder ? create_on_disk(self, folder) : create_in_memory(self);
    if (code == MDB_SUCCESS && ftruncate(self->descriptor, (off_t)self->size) != 0)
        code = errno;
    if (code == MDB_SUCCESS)
        code = open_views(self);
    lw_error *err = check(self, code, "create");
    if (!err)
        err = data_file_commit(self, &(data_edit){0}, NULL);
    return hand_over(out, self, err);
}

lw_error *data_file_sync(data_file *self) {
    return self->is_on_disk ? check(self, mdb_env_sync(self->environment, true), "sync") : NULL;
}

lw_error *data_file_install(data_file *self) {
    if (!self->is_on_disk)
        return NULL;
    lw_error *err = data_file_sync(self);
    if (!err)
        err = check(self, mdb_env_set_flags(self->environment, MDB_NOSYNC, false), "install");
    if (!err && rename(self->name, self->destination) != 0)
        err = check(self, errno, "install");
    if (err)
        return err;

    /* There is no way back. If the new name may not last, no write to it can be acknowledged. */
    self->name = self->destination;
    self->destination = NULL;
    stop(self, file_sync_parent(self->name));
    return NULL;
}

lw_error *data_file_failure(const data_file *self) {
    return error_copy(self->failure);
}

bool data_file_is_stopped(const data_file *self) {
    return self->failure != NULL;
}

void data_file_close(data_file *self) {
    if (!self)
        return;
    close_views(self);
    mdb_env_close(self->environment);
    if (self->destination)
        unlink(self->name);
    lw_error_free(self->failure);
    arena_free(&self->strings);
    alloc_free(self);
}
