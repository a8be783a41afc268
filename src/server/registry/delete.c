/* An object goes at once unless something holds it: a finalizer, a grace period, or its kind. Then
 * it is marked with a deletionTimestamp, and goes with the write that lifts the last hold. */
#include "alloc.h"
#include "cache/snapshot.h"
#include "clock.h"
#include "loop/parallel.h"
#include "registry/metadata.h"
#include "registry/storage.h"

#define FINALIZER_ORPHAN "orphan"
#define FINALIZER_FOREGROUND "foregroundDeletion"

enum {
    NO_GRACE_PERIOD = -1,
    /* A small collection is deleted in order; a large one by several tasks, to share commits. */
    OBJECTS_PER_DELETER = 64,
    MOST_DELETERS = 32,
};

#define LONGEST_GRACE_SECONDS (INT64_C(100) * 365 * 24 * 60 * 60)

typedef struct deletion {
    const json *options;
    bool is_due;     /* the mark just made holds nothing, so the deletion itself follows */
    bool is_waiting; /* an earlier graceful deletion stands */
} deletion;

lw_error *registry_check_delete_options(const json *options) {
    static const char *const policies[] = {"Foreground", "Background", "Orphan", NULL};
    const json *policy = json_get(options, "propagationPolicy");
    causes found = {options->arena};
    if (policy && json_has(options, "orphanDependents"))
        cause_invalid(&found, PATH_FIELD(NULL, "propagationPolicy"), policy,
                      "cannot be set together with orphanDependents");
    if (policy && !text_is_one_of(json_text(policy), policies))
        cause_unsupported(&found, PATH_FIELD(NULL, "propagationPolicy"), policy, policies);
    JSON_EACH_ITEM(mode, json_get(options, "dryRun")) {
        if (!text_equal(json_text(mode), "All"))
            cause_unsupported(&found, PATH_FIELD(NULL, "dryRun"), mode, TEXT_LIST("All"));
    }
    return causes_to_error(&found, (subject){"meta.k8s.io", "DeleteOptions", ""});
}

static lw_error *check_preconditions(const operation *op, const json *options,
                                     const json *current) {
    const api_resource *api = op->resource->api;
    /* Kinds that begin their own deletion are named by their plural, the others by their kind. */
    subject about = {api->group, op->resource->rules->begin_deletion ? api->plural : api->kind,
                     op->name};
    JSON_EACH_MEMBER(wanted, json_get(options, "preconditions")) {
        const char *actual = json_text_at(json_get(current, "metadata"), wanted->key);
        if (!text_equal(json_text(wanted->value), actual))
            return status_conflict(about,
                                   "the %s in the precondition (%s) does not match the "
                                   "object's (%s)",
                                   wanted->key, json_text(wanted->value), actual);
    }
    return NULL;
}

/* The finalizer that tells the garbage collector what to do with dependents, or NULL. */
static const char *choose_finalizer(const kind_rules *rules, const json *options,
                                    const json *finalizers) {
    const char *policy = json_text_at(options, "propagationPolicy");
    if (rules->has_no_dependents)
        return NULL;
    if (json_has(options, "orphanDependents"))
        return json_true_at(options, "orphanDependents") ? FINALIZER_ORPHAN : NULL;
    if (*policy)
        return text_equal(policy, "Orphan")       ? FINALIZER_ORPHAN
               : text_equal(policy, "Foreground") ? FINALIZER_FOREGROUND
                                                  : NULL;
    if (json_contains_text(finalizers, FINALIZER_FOREGROUND))
        return FINALIZER_FOREGROUND;
    bool orphans = rules->orphans_by_default || json_contains_text(finalizers, FINALIZER_ORPHAN);
    return orphans ? FINALIZER_ORPHAN : NULL;
}

static void apply_propagation_policy(const kind_rules *rules, const json *options, json *metadata) {
    const json *before = json_get(metadata, "finalizers");
    const char *chosen = choose_finalizer(rules, options, before);
    json *after = json_new_array(metadata->arena);
    JSON_EACH_ITEM(finalizer, before) {
        const char *name = json_text(finalizer);
        if (text_equal(name, chosen) ||
            !text_is_one_of(name, TEXT_LIST(FINALIZER_ORPHAN, FINALIZER_FOREGROUND)))
            json_append(after, finalizer);
    }
    if (chosen && !json_contains_text(after, chosen))
        json_append(after, json_new_text(metadata->arena, chosen));
    json_set(metadata, "finalizers", json_count(after) > 0 ? after : NULL);
}

static void mark(json *metadata, int64_t due_unix_us, int64_t grace_seconds) {
    int64_t generation = json_integer_at(metadata, "generation", 0);
    if (generation > 0 && generation < INT64_MAX && !json_has(metadata, "deletionTimestamp"))
        json_set_integer(metadata, "generation", generation + 1);
    json_set_text(metadata, "deletionTimestamp", timestamp_seconds(due_unix_us).text);
    json_set_integer(metadata, "deletionGracePeriodSeconds", grace_seconds);
}

/* When a marked object is due, or `otherwise`. */
static int64_t due_time(const json *metadata, int64_t otherwise) {
    int64_t unix_us = 0;
    return timestamp_parse(json_text_at(metadata, "deletionTimestamp"), &unix_us) ? unix_us
                                                                                  : otherwise;
}

static int64_t to_microseconds(int64_t seconds) {
    return (seconds < LONGEST_GRACE_SECONDS ? seconds : LONGEST_GRACE_SECONDS) *
           MICROSECONDS_PER_SECOND;
}

/* Starts a grace period or shortens the one that runs. False if neither applies. */
static bool mark_gracefully(deletion *self, const kind_rules *rules, json *object) {
    json *metadata = json_get(object, "metadata");
    int64_t now = clock_unix_us();
    int64_t asked = json_integer_at(self->options, "gracePeriodSeconds", NO_GRACE_PERIOD);
    if (asked < 0 && json_has(self->options, "gracePeriodSeconds"))
        asked = 1;

    if (!json_has(metadata, "deletionTimestamp")) {
        int64_t period = rules->grace_period(object, asked);
        mark(metadata, now + to_microseconds(period), period);
        return true;
    }

    int64_t running = json_integer_at(metadata, "deletionGracePeriodSeconds", 0);
    self->is_waiting = running > 0 && (asked < 0 || asked >= running);
    if (running == 0 || self->is_waiting)
        return false;
    int64_t due = due_time(metadata, now) - to_microseconds(running) + to_microseconds(asked);
    if (due < now)
        mark(metadata, now, asked > 0 ? 1 : 0);
    else
        mark(metadata, due, asked);
    return true;
}

static lw_error *plan_deletion(plan *out, operation *op, const json *current, void *context) {
    deletion *self = context;
    const kind_rules *rules = op->resource->rules;
    *self = (deletion){self->options};
    lw_error *err = current ? check_preconditions(op, self->options, current)
                            : status_not_found(operation_subject(op));
    if (err)
        return err;

    json *object = json_clone(op->arena, current);
    json *metadata = json_get(object, "metadata");
    *out = (plan){PLAN_PUT, object};
    if (rules->begin_deletion && !json_has(metadata, "deletionTimestamp")) {
        json_set(metadata, "deletionTimestamp", json_now(op->arena));
        apply_propagation_policy(rules, self->options, metadata);
        return rules->begin_deletion(op, object);
    }

    bool is_graceful = rules->grace_period && mark_gracefully(self, rules, object);
    if (self->is_waiting || (rules->holds_deletion && rules->holds_deletion(object))) {
        out->step = PLAN_KEEP;
        return NULL;
    }

    apply_propagation_policy(rules, self->options, metadata);
    bool has_finalizers = json_has(metadata, "finalizers");
    if (is_graceful) {
        self->is_due =
            !has_finalizers && json_integer_at(metadata, "deletionGracePeriodSeconds", 0) == 0;
    } else if (has_finalizers) {
        int64_t now = clock_unix_us();
        mark(metadata, due_time(metadata, now) < now ? due_time(metadata, now) : now, 0);
    } else {
        *out = (plan){PLAN_DELETE, json_clone(op->arena, current)};
    }
    return NULL;
}

/* Somebody else may have finished the deletion by now, and even made another of that name. */
static lw_error *plan_removal(plan *out, operation *op, const json *current, void *context) {
    json *marked = context;
    bool is_same = json_equals(json_at(current, "metadata.uid"), json_at(marked, "metadata.uid"));
    *out =
        is_same ? (plan){PLAN_DELETE, json_clone(op->arena, current)} : (plan){PLAN_KEEP, marked};
    return NULL;
}

static lw_error *delete_object(outcome *out, operation *op, const json *options) {
    deletion self = {options};
    lw_error *err = storage_change(out, op, plan_deletion, &self);
    if (!err && self.is_due && !op->is_dry_run)
        err = storage_change(out, op, plan_removal, out->object);
    if (err)
        return err;

    out->was_deleted |= self.is_due;
    if (out->was_deleted && !op->resource->rules->returns_deleted) {
        json *details = subject_to_details(op->arena, operation_subject(op));
        json_set(details, "uid", json_at(out->object, "metadata.uid"));
        out->object = json_build(
            op->arena,
            "{kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details: %j}",
            details);
    }
    return NULL;
}

static lw_error *admit_deletion(operation *op, const json *options) {
    const kind_rules *rules = op->resource->rules;
    return rules->admit_deletion ? rules->admit_deletion(op, options) : NULL;
}

lw_error *registry_delete(outcome *out, operation *op, const json *options) {
    lw_error *err = admit_deletion(op, options);
    return err ? err : delete_object(out, op, options);
}

typedef struct sweep {
    const operation *op;
    scan targets;
    const json *options;
} sweep;

static lw_error *delete_next(size_t index, void *context) {
    (void)index;
    sweep *self = context;
    int64_t patience = SCAN_PATIENCE;
    const char *key = record_key(scan_next_yielding(&self->targets, &patience));
    const char *slash = strchr(key, '/');
    arena scratch = {0};
    operation op = *self->op;
    op.arena = &scratch;
    op.warnings = NULL;
    op.namespace = slash ? arena_copy(&scratch, key, (size_t)(slash - key)) : "";
    op.name = slash ? slash + 1 : key;

    outcome ignored;
    lw_error *err = delete_object(&ignored, &op, self->options);
    arena_free(&scratch);
    task_yield(); /* a dry run or a no-op never suspends */
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

lw_error *registry_delete_all(operation *op, scan targets, const json *options) {
    lw_error *err = admit_deletion(op, options);
    if (err)
        return err;

    sweep self = {op, targets, options};
    size_t count = 0;
    int64_t patience = SCAN_PATIENCE;
    while (scan_next_yielding(&targets, &patience))
        count++;
    size_t width = count / OBJECTS_PER_DELETER + 1;
    return parallel_for(op->registry->options.loop, count,
                        width < MOST_DELETERS ? width : MOST_DELETERS, delete_next, &self);
}
