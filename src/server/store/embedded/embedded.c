/* Opening and closing. */
#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "store/embedded/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FOLDER_MODE = 0700,
    FIRST_REVISION = 1,
};

static lw_error *get_revision(int64_t *out, store *base) {
    *out = embedded_of(base)->revision;
    return NULL;
}

static int64_t get_compacted_revision(store *base) {
    return embedded_of(base)->compacted_revision;
}

static void close_store(store *base) {
    embedded *self = embedded_of(base);
    worker_stop(&self->reader);
    worker_stop(&self->writer);
    embedded_cancel_defragmentation(self);
    key_index_free(&self->index);
    data_file_close(self->file);
    if (self->folder_lock >= 0)
        close(self->folder_lock);
    pthread_rwlock_destroy(&self->lock);
    alloc_free(self->folder);
    alloc_free(self);
}

static const store_operations operations = {
    .revision = get_revision,
    .read = embedded_read,
    .write = embedded_write,
    .history = embedded_history,
    .watch_start = embedded_watch_start,
    .watch_stop = embedded_watch_stop,
    .compact = embedded_compact,
    .compacted_revision = get_compacted_revision,
    .close = close_store,
};

lw_error *embedded_cast(embedded **out, store *base) {
    *out = embedded_of(base);
    if (base->operations != &operations)
        return lw_error_new(LW_ERROR_BAD_INPUT, "only the embedded store can do this");
    return NULL;
}

static bool index_record(void *index, const stored_record *record) {
    key_index_add(index, record);
    return true;
}

static lw_error *load(embedded *self) {
    lw_error *err = data_file_scan(self->file, 0, DEPTH_HEADERS, index_record, &self->index);
    data_file_release_pages(self->file);
    const change_log *log = &self->index.log;
    int64_t last = log->count > 0 ? change_log_at(log, log->count - 1)->revision : FIRST_REVISION;

    /* The last change is gone if it was a deletion and has been compacted. */
    int64_t compacted = data_file_compacted_revision(self->file);
    self->compacted_revision = compacted;
    self->revision = last > compacted ? last : compacted;
    return err;
}

/* The kernel lets go of the lock however the process ends. */
static lw_error *lock_folder(embedded *self) {
    if (mkdir(self->folder, FOLDER_MODE) != 0 && errno != EEXIST)
        return error_from_errno(errno, "cannot create %s", self->folder);
    self->folder_lock = open(self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->folder_lock < 0)
        return error_from_errno(errno, "cannot open %s", self->folder);
    if (flock(self->folder_lock, LOCK_EX | LOCK_NB) == 0)
        return NULL;
    if (errno == EWOULDBLOCK)
        return lw_error_new(EMBEDDED_ERROR_LOCKED, "%s is in use by another listwatch process",
                            self->folder);
    return error_from_errno(errno, "cannot lock %s", self->folder);
}

/* Syncs a folder and those above it in its file system. One that we may not read is not our work.
 * Returns 0 or an errno. */
static int sync_upwards(int folder) {
    struct stat here;
    struct stat above;
    if (fsync(folder) != 0 || fstat(folder, &here) != 0)
        return errno;
    int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return errno == EACCES ? 0 : errno;
    int failure = fstat(parent, &above) != 0 ? errno : 0;
    if (!failure && above.st_dev == here.st_dev && above.st_ino != here.st_ino)
        failure = sync_upwards(parent);
    close(parent);
    return failure;
}

static lw_error *install_file(embedded *self, void *unused) {
    (void)unused;
    lw_error *err = data_file_install(self->file);
    return err ? err : data_file_failure(self->file);
}

static lw_error *create_file(embedded *self, const embedded_options *options) {
    if (self->folder && fchmod(self->folder_lock, FOLDER_MODE) != 0)
        return error_from_errno(errno, "cannot make %s private", self->folder);
    lw_error *err = data_file_create(&self->file, self->folder);
    const data_edit beginning = {.compacted_revision = options->first_revision};
    if (!err && options->first_revision > 0)
        err = data_file_commit(self->file, &beginning, NULL);
    return err || options->begins_as_draft ? err : install_file(self, NULL);
}

static lw_error *open_file(embedded *self, const embedded_options *options) {
    if (!self->folder)
        return create_file(self, options);
    lw_error *err = lock_folder(self);
    if (!err)
        err = data_file_open(&self->file, self->folder);
    if (!err && !self->file)
        err = create_file(self, options);
    if (err)
        return err;

    /* Whoever made these folders or renamed the file may have crashed before syncing that. */
    int failure = sync_upwards(self->folder_lock);
    return failure ? error_from_errno(failure, "cannot sync %s or a folder above it", self->folder)
                   : NULL;
}

/* A stream of reads must not keep the writer out. */
static void init_lock(pthread_rwlock_t *lock) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
}

lw_error *embedded_open(store **out, const embedded_options *options) {
    embedded *self = ALLOC(embedded);
    self->base.operations = &operations;
    self->folder = alloc_string(options->folder);
    self->folder_lock = -1;
    self->history_bytes = options->history_bytes;
    if (__builtin_mul_overflow(options->history_age_ms, MICROSECONDS_PER_MILLISECOND,
                               &self->history_age_us))
        self->history_age_us = 0;
    init_lock(&self->lock);
    list_init(&self->watches);
    list_init(&self->backups);

    lw_error *err = open_file(self, options);
    if (!err)
        err = load(self);
    if (!err && self->folder)
        data_file_remove_draft(self->file, self->folder);
    if (!err)
        err = worker_start(&self->reader, "store-reader", embedded_run_reader, self);
    if (!err)
        err = worker_start(&self->writer, "store-writer", embedded_run_writer, self);
    if (err)
        close_store(&self->base);
    *out = err ? NULL : &self->base;
    return err;
}

lw_error *embedded_install(store *self) {
    embedded *store = NULL;
    lw_error *err = embedded_cast(&store, self);
    return err ? err : worker_call(&store->writer, install_file, NULL);
}

static lw_error *read_status(embedded *self, void *out) {
    pthread_rwlock_rdlock(&self->lock);
    *(embedded_status *)out = (embedded_status){
        .revision = self->revision,
        .compacted_revision = self->compacted_revision,
        .key_count = self->index.key_count,
        .live_bytes = self->index.live_bytes,
        .history_bytes = self->index.history_bytes,
        .file_bytes = data_file_size(self->file),
        .commits = self->commits,
        .writes = self->writes,
        .commit_us = self->commit_us,
        .is_stopped = data_file_is_stopped(self->file),
    };
    pthread_rwlock_unlock(&self->lock);
    return NULL;
}

lw_error *embedded_get_status(embedded_status *out, store *self) {
    embedded *store = NULL;
    lw_error *err = embedded_cast(&store, self);
    return err ? err : worker_call(&store->reader, read_status, out);
}
