/* A backup is a run of pages at one revision. It fails if compaction overtakes it. */
#include "alloc.h"
#include "clock.h"
#include "store/etcd/internal.h"

#include <inttypes.h>

enum {
    PAGE_COUNT = 250
};

struct etcd_backup {
    etcd_store *store;
    etcd_epoch epoch; /* the pages are read at the revision at which this was */
    backup_writer writer;
    bool has_begun;
    buffer next_key; /* etcd's */

    arena arena;
    json *expiries; /* by lease */
};

lw_error *etcd_backup_start(etcd_backup **out, store *base) {
    etcd_backup *self = ALLOC(etcd_backup);
    self->store = etcd_of(base);
    self->expiries = json_new_object(&self->arena);
    lw_error *err = backup_writer_open(&self->writer);
    if (!err)
        err = epoch_learn(&self->epoch, self->store);
    if (err)
        etcd_backup_end(self);
    *out = err ? NULL : self;
    return err;
}

void etcd_backup_end(etcd_backup *self) {
    if (!self)
        return;
    backup_writer_close(&self->writer);
    buffer_free(&self->next_key);
    arena_free(&self->arena);
    alloc_free(self);
}

/* A lease that has run out since the backup's revision gives a time in the past. */
static lw_error *find_expiry(int64_t *out, etcd_backup *self, arena *arena, int64_t lease) {
    const char *name = arena_printf(arena, "%" PRId64, lease);
    *out = json_integer_at(self->expiries, name, 0);
    if (*out)
        return NULL;

    etcd_call call = {.method = ETCD_LEASE_TIME};
    etcd_answer answer = {0};
    etcd_write_lease_time(&call.request, lease);
    lw_error *err = etcd_call_run(&call, &self->store->link);
    if (!err)
        err = etcd_read_lease_time(&answer, call.answer);
    etcd_call_free(&call);
    *out = clock_unix_us() + (((int64_t)answer.lease_seconds + 1) * MICROSECONDS_PER_SECOND);
    json_set_integer(self->expiries, arena_string(&self->arena, name), *out);
    return err;
}

static lw_error *append_pair(buffer *out, etcd_backup *self, const etcd_pair *pair) {
    arena scratch = {0};
    stored_record record = {0};
    const char *key = etcd_key_inward(self->store, &scratch, pair->key);
    bool is_wanted = key && !etcd_is_rivals_lease(key);
    lw_error *err =
        is_wanted ? etcd_entry_of(&record.entry, self->store, &scratch, key, pair) : NULL;
    if (is_wanted && !err && pair->lease)
        err = find_expiry(&record.expires_us, self, &scratch, pair->lease);
    record.entry.revision += self->epoch.offset;
    if (is_wanted && !err)
        backup_write_record(out, &self->writer, &record);
    arena_free(&scratch);

    self->next_key.length = 0;
    buffer_append(&self->next_key, pair->key.data, pair->key.length);
    buffer_append_char(&self->next_key, '\0');
    return err;
}

lw_error *etcd_backup_next(buffer *out, bool *is_last, etcd_backup *self) {
    arena scratch = {0};
    etcd_range range = {.limit = PAGE_COUNT, .revision = self->epoch.read_at};
    etcd_key_bounds(&range, self->store, &scratch, NULL, NULL);
    if (self->has_begun)
        range.key = buffer_bytes(&self->next_key);
    else
        backup_write_start(out, &self->writer, self->epoch.offset + self->epoch.read_at);
    self->has_begun = true;

    etcd_call call = {0};
    etcd_answer answer = {0};
    lw_error *err = etcd_run_range(&answer, &call, self->store, &range);
    for (etcd_pair pair; !err && etcd_next_pair(&pair, &call.answer);)
        err = append_pair(out, self, &pair);
    *is_last = !answer.range.has_more;
    if (!err && *is_last)
        backup_write_end(out, &self->writer);
    etcd_call_free(&call);
    arena_free(&scratch);
    return lw_error_is(err, LW_ERROR_EXPIRED) ? lw_error_wrap(err, "the backup was overtaken")
                                              : err;
}
