/* Compaction has two parts. Marking a revision is one small commit, after which nobody can ask for
 * what lies before it. Sweeping then removes those records, a bounded number at a time. A sweep
 * that a crash cut short goes on at the next start. */
#include "clock.h"
#include "log.h"
#include "store/embedded/internal.h"

enum {
    /* Several times what a commit can add, so that sweeping keeps up. */
    SWEEP_COUNT = 1024,
    /* Each limit is passed or undercut by this fraction, so that one round does a useful amount. */
    SLACK_DIVISOR = 16,
};

bool embedded_needs_sweep(const embedded *self) {
    const change_log *log = &self->index.log;
    return log->count > 0 && change_log_at(log, 0)->revision <= self->compacted_revision;
}

static lw_error *sweep(embedded *self) {
    const change_log *log = &self->index.log;
    size_t count = change_log_seek(log, self->compacted_revision);
    if (count > SWEEP_COUNT)
        count = SWEEP_COUNT;

    /* A tombstone goes in the same commit as the value it hides, which so never comes back. */
    int64_t removals[2 * SWEEP_COUNT];
    data_edit edit = {.removals = removals};
    for (size_t i = 0; i < count; i++) {
        const key_version *version = change_log_at(log, i);
        const key_version *replaced = version_replaced(version);
        if (replaced)
            removals[edit.removal_count++] = replaced->revision;
        if (version->is_tombstone)
            removals[edit.removal_count++] = version->revision;
    }
    lw_error *err =
        edit.removal_count > 0 ? data_file_commit(self->file, &edit, &self->lock) : NULL;
    if (err)
        return err;

    pthread_rwlock_wrlock(&self->lock);
    for (size_t i = 0; i < count; i++)
        key_index_retire(&self->index);
    pthread_rwlock_unlock(&self->lock);
    data_file_trim_pages(self->file);
    return NULL;
}

static lw_error *mark(embedded *self, int64_t revision) {
    if (revision <= self->compacted_revision)
        return NULL;
    const data_edit edit = {.compacted_revision = revision};
    lw_error *err = data_file_commit(self->file, &edit, &self->lock);
    if (err)
        return err;
    pthread_rwlock_wrlock(&self->lock);
    self->compacted_revision = revision;
    pthread_rwlock_unlock(&self->lock);
    log_debug("compacted the store", LOG_NUMBER("revision", revision));
    return NULL;
}

static bool has_too_many_bytes(const embedded *self) {
    return self->history_bytes > 0 && self->index.history_bytes > self->history_bytes;
}

/* The revision that brings history within both limits. Ages come from the records' own times, so
 * they hold across restarts. */
static int64_t choose_revision(const embedded *self) {
    int64_t excess = 0;
    if (has_too_many_bytes(self))
        excess =
            self->index.history_bytes - self->history_bytes + (self->history_bytes / SLACK_DIVISOR);
    int64_t too_old_us = self->history_age_us > 0 ? clock_unix_us() - self->history_age_us : -1;

    const change_log *log = &self->index.log;
    int64_t floor = embedded_backup_floor(self, &(int64_t){0});
    int64_t revision = 0;
    for (size_t i = 0; i < log->count; i++) {
        const key_version *version = change_log_at(log, i);
        if (version->revision > floor || (excess <= 0 && version->unix_us > too_old_us))
            break;
        excess -= version_history_bytes(version);
        revision = version->revision;
    }
    return revision;
}

int64_t embedded_compaction_due(const embedded *self) {
    if (self->defragmentation || self->index.log.count == 0)
        return INT64_MAX;
    if (embedded_needs_sweep(self))
        return 0;

    const key_version *oldest = change_log_at(&self->index.log, 0);
    int64_t due_us = 0;
    if (oldest->revision > embedded_backup_floor(self, &due_us))
        return due_us;
    if (has_too_many_bytes(self))
        return 0;
    if (self->history_age_us <= 0 ||
        __builtin_add_overflow(oldest->unix_us, self->history_age_us, &due_us) ||
        __builtin_add_overflow(due_us, self->history_age_us / SLACK_DIVISOR, &due_us))
        return INT64_MAX;
    return due_us;
}

lw_error *embedded_compaction_step(embedded *self) {
    return embedded_needs_sweep(self) ? sweep(self) : mark(self, choose_revision(self));
}

typedef struct compaction {
    int64_t revision;
    bool is_done;
} compaction;

static lw_error *advance(embedded *self, void *argument) {
    compaction *request = argument;
    if (request->revision > self->revision)
        return store_future_error(request->revision, self->revision);
    lw_error *err = mark(self, request->revision);
    bool may_sweep = !self->defragmentation;
    if (!err && may_sweep && embedded_needs_sweep(self))
        err = sweep(self);
    request->is_done = !may_sweep || change_log_seek(&self->index.log, request->revision) == 0;
    return err;
}

lw_error *embedded_compact(store *base, int64_t revision) {
    compaction request = {.revision = revision};
    lw_error *err = NULL;
    while (!err && !request.is_done)
        err = worker_call(&embedded_of(base)->writer, advance, &request);
    return err;
}
