#include "registry/storage.h"

#include "cache/preview.h"
#include "clock.h"
#include "compose.h"
#include "insight/tracer.h"
#include "log.h"
#include "registry/rules.h"
#include "registry/stored_form.h"

#include <inttypes.h>

enum {
    /* Above the largest request, to leave room for defaults and managedFields. */
    LARGEST_OBJECT = 4 * 1024 * 1024,
    /* Local writers take turns, so only another server or an expiry causes a retry. */
    MOST_ATTEMPTS = 100,
    USUAL_APPLY_MS = 1000,
    APPLY_PATIENCE_MS = 30000,
};

/* One try at a change. */
typedef struct attempt {
    operation *op;
    const char *key; /* in the collection */
    const char *store_key;
    int64_t read_revision; /* of `current`, or 0 */
    const json *current;
    bool is_refreshed; /* reading has pruned or defaulted it, so the store holds something else */
    plan plan;
    bool has_committed;
    bool is_stale; /* what it read was not current, so its answer is void */
} attempt;

int64_t object_revision(const json *object) {
    const char *text = json_text_at(object, "metadata.resourceVersion");
    int64_t revision = 0;
    if (*text && (*text < '0' || !text_to_int64(text, &revision)))
        return -1;
    return revision;
}

void object_set_revision(json *object, int64_t revision) {
    json_set_text(json_ensure_object(object, "metadata"), "resourceVersion",
                  revision ? text_of_integer(revision).text : NULL);
}

/* Returns the revision of the cached object, or 0, and the object too if `out` is not NULL. */
static int64_t read_cache(const json **out, attempt *self) {
    record *stored = collection_get(self->op->resource->collection, self->key);
    if (!stored)
        return 0;
    int64_t revision = record_revision(stored);
    if (out) {
        *out = resource_read_folded(self->op->resource, self->op->arena, stored);
        self->is_refreshed = !resource_reads_as_stored(self->op->resource, stored);
    }
    record_unref(stored);
    return revision;
}

/* An answer that writes nothing has no compare-and-swap to vouch for it. Takes `verdict`. */
static lw_error *confirm(attempt *self, lw_error *verdict) {
    lw_error *err = registry_catch_up(self->op->registry);
    self->is_stale = !err && read_cache(NULL, self) != self->read_revision;
    if (!err && !self->is_stale)
        return verdict;
    lw_error_free(verdict);
    return err;
}

/* A stored value holds no resourceVersion: that is the revision of its key. */
static lw_error *encode(preview *out, const attempt *self) {
    const resource *target = self->op->resource;
    json *object = self->plan.object;
    json *stored = object;
    if (target->rules->to_stored)
        stored = target->rules->to_stored(target, json_clone(self->op->arena, object));
    /* What the server adds can deepen a body, and nothing may be stored that it cannot parse. */
    if (!json_nests_within(stored, JSON_MAX_DEPTH))
        return status_bad_request("the object would be nested more than %d deep", JSON_MAX_DEPTH);
    preview_open(out, target->collection, self->key, stored);

    /* Only an apply would rather fail than lose track of who owns what. */
    if (out->value.length > LARGEST_OBJECT && !self->op->is_apply &&
        json_remove(json_get(object, "metadata"), "managedFields")) {
        preview_close(out);
        return encode(out, self);
    }
    if (out->value.length > LARGEST_OBJECT)
        return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                               "the object would take %zu bytes, and the limit is %d",
                               out->value.length, LARGEST_OBJECT);
    return NULL;
}

/* Only now is there a revision to file the write's first hops under. */
static void trace_write(const attempt *self, int64_t revision, int64_t submitted_us) {
    const operation *op = self->op;
    int64_t monotonic_to_unix_us = clock_unix_us() - clock_monotonic_us();
    trace_note note = {
        .hop = HOP_RECEIVED,
        .unix_us = op->arrival.monotonic_us + monotonic_to_unix_us,
        .revision = revision,
        .prefix = op->resource->api->key_prefix,
        .key = self->key,
        .verb = op->arrival.verb,
        .subresource = text_or_null(op->subresource),
        .user = op->user->name,
        .agent = op->arrival.agent,
        .manager = op->manager,
    };
    if (op->arrival.verb)
        tracer_note(op->registry->options.tracer, &note);
    note.hop = HOP_SUBMITTED;
    note.unix_us = submitted_us + monotonic_to_unix_us;
    tracer_note(op->registry->options.tracer, &note);
}

static const store_guard *list_guards(const operation *op) {
    store_guard *guards = arena_zeroed(op->arena, json_count(op->claims), sizeof *guards);
    size_t count = 0;
    JSON_EACH_MEMBER(claim, op->claims)
        guards[count++] = (store_guard){claim->key, claim->value->integer};
    return guards;
}

/* The write has happened, so it is acknowledged even if the cache is late. A long wait is worth it
 * only while the store answers, since the key's other writers wait too. */
static void await_cache(cache *cache, int64_t revision) {
    lw_error *err = cache_await(cache, revision, USUAL_APPLY_MS);
    if (err) {
        lw_error_free(err);
        err = cache_catch_up(cache, APPLY_PATIENCE_MS);
    }
    if (err)
        log_warn("the watch cache is behind a write", LOG_NUMBER("revision", revision),
                 LOG_CAUSE(err));
    lw_error_free(err);
}

static lw_error *commit(attempt *self, bytes value) {
    const operation *op = self->op;
    const registry_options *options = &op->registry->options;
    const store_change change = {
        .key = self->store_key,
        .value = value,
        .expected_revision = self->read_revision,
        .lifetime_seconds = op->resource->rules->expires ? options->event_lifetime_seconds : 0,
        .user = op->user->name,
        .manager = op->manager,
        .guards = list_guards(op),
        .guard_count = json_count(op->claims),
        .is_vouched_for = true,
    };
    int64_t revision = 0;
    int64_t submitted_us = tracer_is_on(options->tracer) ? clock_monotonic_us() : 0;
    lw_error *err = store_write(&revision, options->store, &change);
    if (lw_error_is(err, LW_ERROR_CONFLICT)) {
        lw_error_free(err);
        self->is_stale = true;
        return registry_catch_up(op->registry);
    }
    if (err)
        return lw_error_wrap(err, "the store failed");

    self->has_committed = true;
    object_set_revision(self->plan.object, revision);
    if (submitted_us)
        trace_write(self, revision, submitted_us);

    await_cache(options->cache, revision);
    return NULL;
}

/* Its client has given up, and may have sent something newer since. */
static lw_error *check_timeout(const operation *op) {
    if (op->timeout_ms <= 0)
        return NULL;
    int64_t elapsed_us = clock_monotonic_us() - op->arrival.monotonic_us;
    if (elapsed_us / MICROSECONDS_PER_MILLISECOND < op->timeout_ms)
        return NULL;
    return error_with_code(HTTP_GATEWAY_TIMEOUT, LW_ERROR_TIMEOUT,
                           "Timeout: the request's timeout of %" PRId64
                           " ms passed before \"%s\" was written",
                           op->timeout_ms, op->name);
}

static lw_error *try_once(attempt *self, planner *decide, void *context) {
    self->read_revision = read_cache(&self->current, self);
    if (self->is_refreshed && resource_predates(self->op->resource, self->read_revision))
        return status_conflict(
            operation_subject(self->op),
            "its definition has changed since the request began; please try again");
    lw_error *err = decide(&self->plan, self->op, self->current, context);
    if (err)
        return confirm(self, err);

    preview written = {0};
    if (self->plan.step == PLAN_PUT) {
        object_set_revision(self->plan.object, self->read_revision);
        if (!resource_is_custom(self->op->resource))
            stored_form_settle(self->op->resource->api->schema, self->plan.object);
        if (json_equals(self->plan.object, self->current) && !self->is_refreshed)
            self->plan.step = PLAN_KEEP;
        else
            err = encode(&written, self);
    }
    if (err || self->plan.step == PLAN_KEEP || self->op->is_dry_run)
        err = confirm(self, err);
    else if (!(err = check_timeout(self->op)))
        err = commit(self, buffer_bytes(&written.value));
    preview_close(&written);
    return err;
}

lw_error *storage_change(outcome *out, operation *op, planner *decide, void *context) {
    const char *key = object_key(op->arena, op->namespace, op->name);
    const char *store_key = arena_join(op->arena, TEXT_LIST(op->resource->api->key_prefix, key));
    attempt last = {.is_stale = true};
    lw_error *err = NULL;

    key_lock lock;
    key_lock_acquire(&lock, &op->registry->locks, store_key);
    for (int tries = 0; !err && last.is_stale && tries < MOST_ATTEMPTS; tries++) {
        last = (attempt){op, key, store_key};
        err = try_once(&last, decide, context);
    }
    if (last.has_committed) /* what follows from a write must not be left undone */
        op->timeout_ms = 0;
    if (op->resource->rules->release)
        op->resource->rules->release(op, last.current);
    key_lock_release(&lock);
    if (err)
        return err;
    if (last.is_stale)
        return status_conflict(operation_subject(op),
                               "the object keeps changing; please try again");

    *out = (outcome){
        .object = last.plan.object,
        .stored_revision = last.has_committed && last.plan.step == PLAN_PUT
                               ? object_revision(last.plan.object)
                               : 0,
        .was_created = last.plan.step == PLAN_PUT && !last.current,
        .was_deleted = last.plan.step == PLAN_DELETE,
    };
    if (last.has_committed && op->resource->rules->after_write)
        op->resource->rules->after_write(op, out->was_deleted ? NULL : out->object, last.current);
    return NULL;
}
