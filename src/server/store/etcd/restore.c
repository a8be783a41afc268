/* etcd cannot replace all keys in one step. So a restore reads the backup twice: first to find
 * whatever would stop it, and then to write. It marks the epoch as unfinished with its first write
 * and as finished with its last, and no server works on the keys in between. Each write is guarded
 * by the mark, so of two restores at once the earlier fails. */
#include "clock.h"
#include "errors.h"
#include "store/etcd/internal.h"

#include <inttypes.h>

enum {
    /* Well within etcd's default limits. A larger value goes alone. */
    BATCH_PUTS = 64,
    BATCH_BYTES = 64 << 10,
    MOST_KEYS_NAMED = 20,
    LEASE_STEP_SECONDS = 60,
};

typedef struct restoration {
    etcd_store *store;
    const etcd_restore_options *options;
    arena arena;
    int64_t backup_revision;

    size_t largest_fitting;
    size_t too_large_count;
    buffer too_large; /* their names */

    int64_t mark; /* the revision of the epoch's key */
    json *leases; /* by the time at which they end */
    buffer batch;
    size_t batch_count;
} restoration;

typedef lw_error *record_step(restoration *self, const etcd_swap *put, int64_t expires_us);

static lw_error *walk(restoration *self, const char *phase, record_step *step) {
    backup_reader reader;
    lw_error *err = backup_reader_open(&reader, self->options->open(self->options->context, phase));
    self->backup_revision = reader.revision;
    for (bool is_at_end = false; !err && !is_at_end;) {
        arena scratch = {0};
        stored_record record;
        err = backup_read(&record, &is_at_end, &reader, &scratch);
        if (!err && !is_at_end) {
            const char *key = etcd_key_outward(self->store, &scratch, record.entry.key);
            if (key && etcd_key_inward(self->store, &scratch, bytes_of(key)))
                err =
                    step(self, &(etcd_swap){bytes_of(key), record.entry.value}, record.expires_us);
            else
                err = lw_error_new(LW_ERROR_BAD_INPUT, "the backup's key %s has no place in etcd",
                                   record.entry.key);
        }
        arena_free(&scratch);
    }
    backup_reader_close(&reader);
    return err;
}

/* etcd does not tell its limit, but applies it to a write whose condition cannot hold. This one is
 * no smaller than the real one will be. */
static lw_error *check_size(restoration *self, const etcd_swap *put, int64_t expires_us) {
    (void)expires_us;
    size_t size = put->key.length + put->value.length;
    if (size <= self->largest_fitting)
        return NULL;
    const etcd_swap trial = {put->key,
                             put->value,
                             .expected_revision = -1,
                             .lease = -1,
                             &(store_guard){self->store->epoch_key, -1},
                             1};
    lw_error *err = lw_error_ignore(etcd_run_swap(NULL, self->store, &trial), LW_ERROR_CONFLICT);
    if (!err)
        self->largest_fitting = size;
    if (!err || lw_error_code(err) != HTTP_TOO_LARGE)
        return err;
    lw_error_free(err);
    if (self->too_large_count++ < MOST_KEYS_NAMED)
        buffer_printf(&self->too_large, "%s%s (%zu bytes)", self->too_large.length ? ", " : "",
                      put->key.data, put->value.length);
    return NULL;
}

static lw_error *check_backup(restoration *self) {
    lw_error *err = walk(self, "Checking", check_size);
    if (err || self->too_large_count == 0)
        return err;
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "nothing was restored, since etcd's --max-request-bytes is too small for "
                        "%zu of the values: %s%s",
                        self->too_large_count, buffer_text(&self->too_large),
                        self->too_large_count > MOST_KEYS_NAMED ? ", ..." : "");
}

static lw_error *check_target(etcd_epoch *out, restoration *self) {
    etcd_status status = {0};
    lw_error *err = epoch_read(out, self->store);
    if (!err)
        err = etcd_look_for_rival(self->store);
    if (err || out->is_unfinished || self->options->is_forced)
        return err;
    err = etcd_get_status(&status, &self->store->base, &self->arena);
    if (err || status.key_count == 0)
        return err;
    return lw_error_new(LW_ERROR_CONFLICT,
                        "the store holds %" PRId64 " keys; add --force to replace them",
                        status.key_count);
}

static lw_error *commit_batch(int64_t *revision, restoration *self) {
    etcd_call call = {.method = ETCD_TXN, .is_write = true, .request = self->batch};
    etcd_answer answer = {0};
    self->batch = (buffer){0};
    self->batch_count = 0;
    etcd_write_condition(&call.request, bytes_of(self->store->epoch_key), self->mark);
    lw_error *err = etcd_call_run(&call, &self->store->link);
    if (!err)
        err = etcd_read_swap(&answer, call.answer);
    if (!err && !answer.has_swapped)
        err = lw_error_new(LW_ERROR_CONFLICT, "another restore has begun");
    if (!err && revision)
        *revision = answer.revision;
    etcd_call_free(&call);
    return err;
}

static lw_error *write_mark(restoration *self, const char *state, int64_t offset) {
    const char *value = arena_printf(&self->arena, "%s%" PRId64, state, offset);
    etcd_write_change(&self->batch,
                      &(etcd_swap){bytes_of(self->store->epoch_key), bytes_of(value)});
    return commit_batch(&self->mark, self);
}

static lw_error *delete_all_but_mark(restoration *self) {
    etcd_range all = {0};
    etcd_key_bounds(&all, self->store, &self->arena, NULL, NULL);
    bytes mark = bytes_of(self->store->epoch_key);
    etcd_write_deletion(&self->batch, all.key, mark);
    etcd_write_deletion(&self->batch, (bytes){mark.data, mark.length + 1}, all.end);
    return commit_batch(NULL, self);
}

/* Keys that end in the same minute share a lease, unless that is soon. */
static lw_error *find_lease(int64_t *out, restoration *self, int64_t expires_us) {
    int64_t now = clock_unix_us() / MICROSECONDS_PER_SECOND;
    int64_t end = (expires_us / MICROSECONDS_PER_SECOND) + 1;
    if (end - now > LEASE_STEP_SECONDS)
        end += LEASE_STEP_SECONDS - (end % LEASE_STEP_SECONDS);
    const char *name = arena_printf(&self->arena, "%" PRId64, end);
    *out = json_integer_at(self->leases, name, 0);
    if (*out)
        return NULL;
    /* It must outlast the wait of its keys in the batch. */
    int64_t seconds = end - now > LEASE_STEP_SECONDS ? end - now : LEASE_STEP_SECONDS;
    lw_error *err = etcd_grant_lease(out, self->store, seconds);
    json_set_integer(self->leases, name, *out);
    return err;
}

static lw_error *add_put(restoration *self, const etcd_swap *put, int64_t expires_us) {
    if (expires_us && expires_us <= clock_unix_us())
        return NULL;
    etcd_swap leased = *put;
    lw_error *err = expires_us ? find_lease(&leased.lease, self, expires_us) : NULL;
    bool is_full = self->batch_count == BATCH_PUTS ||
                   self->batch.length + put->key.length + put->value.length > BATCH_BYTES;
    if (!err && self->batch_count > 0 && is_full)
        err = commit_batch(NULL, self);
    etcd_write_change(&self->batch, &leased);
    self->batch_count++;
    return err;
}

/* The clock is above whatever a lost copy of the store may have reached since the backup. */
static int64_t choose_offset(const restoration *self, const etcd_epoch *last) {
    int64_t offset = clock_unix_us();
    if (offset < last->offset)
        offset = last->offset;
    return offset > self->backup_revision ? offset : self->backup_revision;
}

static lw_error *replace_keys(restoration *self, const etcd_epoch *last) {
    int64_t offset = choose_offset(self, last);
    self->mark = last->first_revision;
    lw_error *err = write_mark(self, EPOCH_UNFINISHED, offset);
    if (err)
        return err;
    err = delete_all_but_mark(self);
    if (!err)
        err = walk(self, "Restoring", add_put);
    if (!err)
        err = commit_batch(NULL, self);
    if (!err)
        err = write_mark(self, "", offset);
    return lw_error_wrap(err,
                         "the restore is unfinished, and no server will use etcd until one is");
}

lw_error *etcd_restore(store *base, const etcd_restore_options *options) {
    restoration self = {etcd_of(base), options};
    self.leases = json_new_object(&self.arena);
    etcd_epoch last;
    lw_error *err = check_target(&last, &self);
    if (!err)
        err = check_backup(&self);
    if (!err)
        err = replace_keys(&self, &last);
    epoch_forget(self.store);
    buffer_free(&self.too_large);
    buffer_free(&self.batch);
    arena_free(&self.arena);
    return err;
}
