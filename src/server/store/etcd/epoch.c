#include "store/etcd/epoch.h"

#include "errors.h"
#include "store/backup_file.h"
#include "store/etcd/internal.h"

enum {
    NO_KEYS_REVISION = -1,
};

static lw_error *parse_epoch(etcd_epoch *out, const etcd_store *self, const etcd_pair *pair) {
    arena scratch = {0};
    const char *text = arena_copy(&scratch, pair->value.data, pair->value.length);
    out->first_revision = pair->revision;
    out->is_unfinished = text_starts_with(text, EPOCH_UNFINISHED);
    bool is_sound =
        text_to_int64(text + (out->is_unfinished ? strlen(EPOCH_UNFINISHED) : 0), &out->offset) &&
        out->offset > 0 && out->offset <= BACKUP_MOST_REVISION;
    arena_free(&scratch);
    return is_sound ? NULL
                    : lw_error_new(LW_ERROR_SYSTEM, "%s in etcd is not what a restore writes",
                                   self->epoch_key);
}

lw_error *epoch_read(etcd_epoch *out, etcd_store *self) {
    etcd_call call = {0};
    etcd_answer answer = {0};
    lw_error *err = etcd_run_range(&answer, &call, self, &(etcd_range){bytes_of(self->epoch_key)});
    *out = (etcd_epoch){.read_at = answer.revision};
    etcd_pair pair;
    if (!err && etcd_next_pair(&pair, &call.answer))
        err = parse_epoch(out, self, &pair);
    etcd_call_free(&call);
    return err;
}

lw_error *epoch_learn(etcd_epoch *out, etcd_store *self) {
    lw_error *err = epoch_read(out, self);
    if (err)
        return err;
    pthread_mutex_lock(&self->lock);
    self->knows_epoch = !out->is_unfinished;
    if (self->knows_epoch)
        self->epoch = *out;
    pthread_mutex_unlock(&self->lock);
    if (!out->is_unfinished)
        return NULL;
    return error_with_code(HTTP_UNAVAILABLE, "RestoreUnfinished",
                           "a restore into etcd has not finished; if it was interrupted, run "
                           "listwatch store restore again");
}

void epoch_forget(etcd_store *self) {
    pthread_mutex_lock(&self->lock);
    self->knows_epoch = false;
    pthread_mutex_unlock(&self->lock);
}

/* False if it may be out of date. */
static bool recall(etcd_epoch *out, etcd_store *self) {
    pthread_mutex_lock(&self->lock);
    *out = self->epoch;
    bool is_known = self->knows_epoch;
    pthread_mutex_unlock(&self->lock);
    return is_known;
}

static lw_error *current_epoch(etcd_epoch *out, store *base) {
    return recall(out, etcd_of(base)) ? NULL : epoch_learn(out, etcd_of(base));
}

lw_error *epoch_position_outward(int64_t *out, const etcd_epoch *self, int64_t after) {
    int64_t first = self->offset + self->first_revision;
    if (self->offset && after < first)
        return store_expired_error(after, first);
    *out = after - self->offset;
    return NULL;
}

/* etcd's revision for one of the store's. 0 stays 0. Expired if it is from before the restore. */
static lw_error *revision_outward(int64_t *out, const etcd_epoch *self, int64_t revision) {
    *out = 0;
    return revision ? epoch_position_outward(out, self, revision) : NULL;
}

/* A key's revision from before the restore matches no key now. */
static int64_t expectation_outward(const etcd_epoch *self, int64_t revision) {
    if (revision == 0)
        return 0;
    return revision > self->offset ? revision - self->offset : NO_KEYS_REVISION;
}

void epoch_events_inward(const etcd_epoch *self, store_events *batch) {
    batch->revision += self->offset;
    for (size_t i = 0; i < batch->count; i++) {
        batch->events[i].entry.revision += self->offset;
        if (batch->events[i].previous_revision)
            batch->events[i].previous_revision += self->offset;
    }
}

lw_error *epoch_store_revision(int64_t *out, store *base) {
    etcd_epoch epoch;
    lw_error *err = current_epoch(&epoch, base);
    if (!err)
        err = etcd_revision(out, base);
    if (!err)
        *out += epoch.offset;
    return err;
}

lw_error *epoch_store_read(store_page *out, store *base, arena *arena, const store_range *range) {
    etcd_epoch epoch;
    store_range asked = *range;
    lw_error *err = current_epoch(&epoch, base);
    if (!err)
        err = revision_outward(&asked.revision, &epoch, range->revision);
    if (!err)
        err = etcd_read(out, base, arena, &asked);
    if (err)
        return err;
    out->revision += epoch.offset;
    for (size_t i = 0; i < out->count; i++)
        out->entries[i].revision += epoch.offset;
    return NULL;
}

lw_error *epoch_store_write(int64_t *out, store *base, const store_change *change) {
    etcd_epoch epoch;
    lw_error *err = current_epoch(&epoch, base);
    if (err)
        return err;

    arena scratch = {0};
    store_guard *guards = arena_zeroed(&scratch, change->guard_count, sizeof *guards);
    for (size_t i = 0; i < change->guard_count; i++)
        guards[i] = (store_guard){change->guards[i].key,
                                  expectation_outward(&epoch, change->guards[i].revision)};
    store_change asked = *change;
    asked.expected_revision = expectation_outward(&epoch, change->expected_revision);
    asked.guards = guards;
    err = etcd_write(out, base, &asked);
    if (!err && out)
        *out += epoch.offset;
    arena_free(&scratch);
    return err;
}

lw_error *epoch_store_history(store_events *out, store *base, arena *arena, const char *prefix,
                              int64_t after) {
    etcd_epoch epoch;
    lw_error *err = current_epoch(&epoch, base);
    if (!err)
        err = epoch_position_outward(&after, &epoch, after);
    if (!err)
        err = etcd_history(out, base, arena, prefix, after);
    if (!err)
        epoch_events_inward(&epoch, out);
    return err;
}

lw_error *epoch_store_compact(store *base, int64_t revision) {
    etcd_epoch epoch;
    lw_error *err = current_epoch(&epoch, base);
    if (!err)
        err = revision_outward(&revision, &epoch, revision);
    return err ? lw_error_ignore(err, LW_ERROR_EXPIRED) : etcd_compact(base, revision);
}

int64_t epoch_store_compacted_revision(store *base) {
    etcd_epoch epoch;
    recall(&epoch, etcd_of(base));
    int64_t compacted = etcd_of(base)->compacted_revision;
    return epoch.offset + (compacted > epoch.first_revision ? compacted : epoch.first_revision);
}
