/* Compare-and-swap, in one round trip. */
#include "clock.h"
#include "errors.h"
#include "store/etcd/internal.h"

/* A lease is dear to etcd, so keys that are written at about the same time share one, as with
 * kube-apiserver. They live that much longer. */
enum {
    MOST_SHARING_SECONDS = 60,
    SHARING_DIVISOR = 20, /* of the lifetime */
    MOST_KEYS_ON_LEASE = 1000,
};

lw_error *etcd_run_swap(int64_t *out, etcd_store *self, const etcd_swap *swap) {
    etcd_call call = {.method = ETCD_TXN, .is_write = true};
    etcd_answer answer = {0};
    etcd_write_swap(&call.request, swap);
    lw_error *err = etcd_call_run(&call, &self->link);
    if (!err && (err = etcd_read_swap(&answer, call.answer)))
        err = error_with_unknown_outcome(err);
    etcd_call_free(&call);
    if (err) {
        self->unknown_outcomes += lw_error_outcome_is_unknown(err);
        return err;
    }

    raise_to(&self->newest_revision, answer.revision);
    if (!answer.has_swapped)
        return lw_error_new(LW_ERROR_CONFLICT, "%.*s, or a key that guards it, has changed",
                            (int)swap->key.length, swap->key.data);
    self->writes++;
    if (out)
        *out = answer.revision;
    return NULL;
}

/* 0 if a new one is needed. */
static int64_t join_lease(etcd_store *self, int64_t lifetime_seconds) {
    pthread_mutex_lock(&self->lock);
    shared_lease *lease = &self->lease;
    bool fits = lease->lifetime_seconds == lifetime_seconds && lease->keys < MOST_KEYS_ON_LEASE &&
                clock_monotonic_ms() < lease->closes_ms;
    lease->keys += fits;
    int64_t id = fits ? lease->id : 0;
    pthread_mutex_unlock(&self->lock);
    return id;
}

lw_error *etcd_grant_lease(int64_t *out, etcd_store *self, int64_t seconds) {
    etcd_call call = {.method = ETCD_LEASE_GRANT};
    etcd_answer answer = {0};
    etcd_write_lease_grant(&call.request, seconds);
    lw_error *err = etcd_call_run(&call, &self->link);
    if (!err)
        err = etcd_read_lease_grant(&answer, call.answer);
    etcd_call_free(&call);
    *out = answer.lease;
    return err;
}

static lw_error *grant_lease(int64_t *out, etcd_store *self, int64_t lifetime_seconds) {
    int64_t sharing_seconds = lifetime_seconds / SHARING_DIVISOR;
    if (sharing_seconds > MOST_SHARING_SECONDS)
        sharing_seconds = MOST_SHARING_SECONDS;
    int64_t closes_ms = clock_monotonic_ms() + (sharing_seconds * MILLISECONDS_PER_SECOND);

    lw_error *err = etcd_grant_lease(out, self, lifetime_seconds + sharing_seconds);
    if (err)
        return err;

    pthread_mutex_lock(&self->lock);
    self->lease = (shared_lease){*out, lifetime_seconds, closes_ms, .keys = 1};
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static lw_error *swap_on_lease(int64_t *out, etcd_store *self, etcd_swap *swap,
                               int64_t lifetime_seconds) {
    swap->lease = join_lease(self, lifetime_seconds);
    if (swap->lease) {
        lw_error *err = etcd_run_swap(out, self, swap);
        if (!lw_error_is(err, ETCD_ERROR_NO_LEASE)) /* it was revoked, or etcd restored */
            return err;
        lw_error_free(err);
    }
    lw_error *err = grant_lease(&swap->lease, self, lifetime_seconds);
    return err ? err : etcd_run_swap(out, self, swap);
}

static lw_error *translate_key(const char **out, etcd_store *self, arena *arena, const char *key) {
    *out = etcd_key_outward(self, arena, key);
    return *out ? NULL
                : lw_error_new(LW_ERROR_BAD_INPUT, "%s does not begin with %s", key, self->root);
}

static lw_error *translate_change(etcd_swap *out, etcd_store *self, arena *arena,
                                  const store_change *change) {
    const char *key = NULL;
    lw_error *err = translate_key(&key, self, arena, change->key);
    store_guard *guards = arena_zeroed(arena, change->guard_count, sizeof *guards);
    for (size_t i = 0; i < change->guard_count && !err; i++) {
        guards[i].revision = change->guards[i].revision;
        err = translate_key(&guards[i].key, self, arena, change->guards[i].key);
    }
    *out = (etcd_swap){bytes_of(key), change->value, .expected_revision = change->expected_revision,
                       .guards = guards, .guard_count = change->guard_count};
    return err;
}

/* While no watch can bring a write back, its writer would wait for that in vain. */
static lw_error *check_readable(etcd_store *self) {
    pthread_mutex_lock(&self->lock);
    lw_error *err = error_copy(self->unreadable);
    pthread_mutex_unlock(&self->lock);
    return err;
}

lw_error *etcd_write(int64_t *out, store *base, const store_change *change) {
    etcd_store *self = etcd_of(base);
    if (!change->value.data && change->expected_revision == 0)
        return lw_error_new(LW_ERROR_CONFLICT, "%s cannot be deleted if it does not exist",
                            change->key);

    arena scratch = {0};
    etcd_swap swap;
    lw_error *err = check_readable(self);
    if (!err)
        err = translate_change(&swap, self, &scratch, change);
    if (!err && change->value.data && change->lifetime_seconds > 0)
        err = swap_on_lease(out, self, &swap, change->lifetime_seconds);
    else if (!err)
        err = etcd_run_swap(out, self, &swap);
    arena_free(&scratch);
    return err;
}
