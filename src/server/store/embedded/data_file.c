/* Opening, creating, installing and closing. */
#include "alloc.h"
#include "errors.h"
#include "file.h"
#include "log.h"
#include "store/embedded/data_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATA_NAME "data.mdb"
#define DRAFT_NAME "draft.mdb"

enum {
    FILE_MODE = 0600
};

lw_error *data_file_check(const data_file *self, int code, const char *verb) {
    if (code == MDB_SUCCESS)
        return NULL;
    if (code == MDB_CORRUPTED || code == MDB_NOTFOUND || code == MDB_PAGE_NOTFOUND)
        return lw_error_new(LW_ERROR_SYSTEM, "%s is damaged: %s", self->name, mdb_strerror(code));
    return lw_error_new(LW_ERROR_SYSTEM, "cannot %s %s: %s", verb, self->name, mdb_strerror(code));
}

void data_file_stop(data_file *self, lw_error *cause) {
    self->failure = lw_error_wrap(cause, "no write is taken until the server is restarted");
}

static lw_error *refuse(const data_file *self, const char *complaint) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "%s %s", self->name, complaint);
}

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
    if (data_file_get_part(&stamp, self, VIEW_OF_WRITER, STAMP_REVISION, PART_HEADER) !=
            MDB_SUCCESS ||
        stamp.length < STAMP_COMPACTED_OFFSET ||
        memcmp(stamp.data, STAMP_MAGIC, sizeof STAMP_MAGIC) != 0)
        return refuse(self, "is not a listwatch store");

    int64_t version = number_decode(stamp.data + STAMP_VERSION_OFFSET);
    if (version > FORMAT_VERSION)
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "%s has format %" PRId64 ", from a newer listwatch; this one reads %d",
                            self->name, version, FORMAT_VERSION);
    if (version != FORMAT_VERSION || stamp.length != STAMP_SIZE ||
        number_decode(stamp.data + STAMP_CHECKSUM_OFFSET) !=
            slot_checksum(STAMP_REVISION, (bytes){stamp.data, STAMP_CHECKSUM_OFFSET}))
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
        return data_file_check(self, code, "open");

    MDB_envinfo information = {0};
    mdb_env_info(self->environment, &information);
    if (information.me_last_pgno >= self->size / data_file_page_size(self))
        return refuse(self, "is truncated: it ends before its last page");
    lw_error *err = data_file_check_pages(self);
    if (!err)
        err = data_file_check(self, data_file_open_views(self), "open");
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
        lw_error *err = is_absent ? NULL : data_file_check(self, code, "open");
        data_file_close(self);
        *out = NULL;
        return err;
    }

    self->size = (size_t)status.st_size;
    return hand_over(out, self, open_existing(self));
}

void data_file_remove_draft(data_file *self, const char *folder) {
    if (!self->destination)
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
        code = data_file_open_views(self);
    lw_error *err = data_file_check(self, code, "create");
    if (!err)
        err = data_file_commit(self, &(data_edit){0}, NULL);
    return hand_over(out, self, err);
}

lw_error *data_file_sync(data_file *self) {
    return self->is_on_disk ? data_file_check(self, mdb_env_sync(self->environment, true), "sync")
                            : NULL;
}

lw_error *data_file_install(data_file *self) {
    if (!self->destination)
        return NULL;
    lw_error *err = data_file_sync(self);
    if (!err)
        err = data_file_check(self, mdb_env_set_flags(self->environment, MDB_NOSYNC, false),
                              "install");
    if (!err && rename(self->name, self->destination) != 0)
        err = data_file_check(self, errno, "install");
    if (err)
        return err;

    /* There is no way back. If the new name may not last, no write to it can be acknowledged. */
    self->name = self->destination;
    self->destination = NULL;
    data_file_stop(self, file_sync_parent(self->name));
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
    data_file_close_views(self);
    mdb_env_close(self->environment);
    if (self->destination)
        unlink(self->name);
    lw_error_free(self->failure);
    arena_free(&self->strings);
    alloc_free(self);
}
