#include "controller/lease.h"

#include "clock.h"
#include "context.h"
#include "errors.h"

#define LEASES "coordination.k8s.io/v1/leases"

static const char *holder(const lease *self) {
    return lw_object_string(self->seen, "/spec/holderIdentity", "");
}

static bool is_held_by_us(const lease *self) {
    return text_equal(holder(self), self->identity);
}

static bool is_held_by_another(const lease *self) {
    int64_t seconds = lw_object_integer(self->seen, "/spec/leaseDurationSeconds", 0);
    return *holder(self) && !is_held_by_us(self) &&
           (library_now_ms() - self->seen_at_ms) / MILLISECONDS_PER_SECOND < seconds;
}

/* Takes `current`. */
static void observe(lease *self, lw_object *current) {
    if (!lw_object_equal(lw_object_get(current, "/spec"), lw_object_get(self->seen, "/spec")))
        self->seen_at_ms = library_now_ms();
    lw_object_unref(self->seen);
    self->seen = current;
}

static lw_error *fetch(lw_context *ctx, lease *self) {
    lw_object *current = NULL;
    lw_error *err = lw_get(&current, ctx, self->client, LEASES, self->key, NULL);
    if (!err)
        observe(self, current);
    return err;
}

/* An update carries the version that we saw, so of two candidates only one succeeds. */
static lw_error *write_spec(lw_context *ctx, lease *self, const lw_object *base,
                            const char *new_holder, int64_t seconds) {
    timestamp now = timestamp_microseconds(clock_unix_us());
    bool exists = *lw_object_resource_version(base);
    bool is_renewal = exists && is_held_by_us(self);
    int64_t transitions = lw_object_integer(base, "/spec/leaseTransitions", 0);
    if (exists && !is_renewal && transitions < INT32_MAX)
        transitions++;

    lw_object *wanted = NULL;
    lw_object *stored = NULL;
    lw_error *err =
        lw_object_merge(&wanted, base,
                        "{spec: {holderIdentity: %s, leaseDurationSeconds: %I, renewTime: %s, "
                        "acquireTime: %s, leaseTransitions: %I}}",
                        new_holder, seconds, now.text, is_renewal ? NULL : now.text, transitions);
    if (!err)
        err = (exists ? lw_update : lw_create)(&stored, ctx, self->client, LEASES, wanted, NULL);
    if (!err)
        observe(self, stored);
    lw_object_unref(wanted);
    return err;
}

static lw_error *create(lw_context *ctx, lease *self) {
    const char *slash = strchr(self->key, '/');
    buffer namespace_name = {0};
    buffer_append(&namespace_name, self->key, slash ? (size_t)(slash - self->key) : 0);
    lw_object *empty = NULL;
    lw_error *err = namespace_name.failed
                        ? error_out_of_memory()
                        : lw_object_build(&empty,
                                          "{apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', "
                                          "metadata: {namespace: %s, name: %s}}",
                                          text_or_null(buffer_text(&namespace_name)),
                                          slash ? slash + 1 : self->key);
    if (!err)
        err = write_spec(ctx, self, empty, self->identity, self->seconds);
    lw_object_unref(empty);
    buffer_free(&namespace_name);
    return err;
}

static bool is_outdated(const lw_error *err) {
    return lw_error_is(err, LW_ERROR_CONFLICT) || lw_error_is(err, LW_ERROR_NOT_FOUND);
}

lw_error *lease_claim(bool *is_ours, lw_context *ctx, lease *self) {
    *is_ours = false;
    if (is_held_by_us(self)) { /* a renewal usually needs no read */
        lw_error *err = write_spec(ctx, self, self->seen, self->identity, self->seconds);
        *is_ours = !err;
        if (!is_outdated(err))
            return err;
        lw_error_free(err);
    }

    /* A Lease that somebody deletes still counts until it runs out, since its holder works on. */
    lw_error *err = fetch(ctx, self);
    bool is_missing = lw_error_is(err, LW_ERROR_NOT_FOUND);
    err = lw_error_ignore(err, LW_ERROR_NOT_FOUND);
    if (err || is_held_by_another(self))
        return err;

    err = is_missing ? create(ctx, self)
                     : write_spec(ctx, self, self->seen, self->identity, self->seconds);
    *is_ours = !err;
    return lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS);
}

lw_error *lease_release(lw_context *ctx, lease *self) {
    lw_error *err = fetch(ctx, self);
    if (!err && is_held_by_us(self))
        err = write_spec(ctx, self, self->seen, "", 1);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

void lease_forget(lease *self) {
    lw_object_unref(self->seen);
    self->seen = NULL;
}
