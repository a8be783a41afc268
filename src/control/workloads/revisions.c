/* kube-apiserver keeps a revision's data as the bytes that it was sent, and refuses any change to
 * them. Each later patch, from anyone, spells them anew in Go's way, with "&" as "\u0026". So a
 * revision is made by applying, which has the server spell it, and is only ever patched. */
#include "workloads/revisions.h"

#include "workloads/template.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_HISTORY_LIMIT = 10,
    LONGEST_NAME_PREFIX = 223,
    MOST_COLLISIONS_AT_ONCE = 8,
};

static int64_t number_of(const lw_object *revision) {
    return lw_object_integer(revision, "/revision", 0);
}

/* Before 1.34, Kubernetes wrote a null creationTimestamp into each, so not all is compared. */
static bool holds_template(const lw_object *revision, const lw_object *owner) {
    static const char *const parts[] = {"/spec", "/metadata/labels", "/metadata/annotations",
                                        "/metadata/finalizers"};
    const lw_object *template = lw_object_get(owner, "/spec/template");
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (differ_at(revision_template(revision), template, parts[i]))
            return false;
    }
    return true;
}

static lw_error *build_revision(lw_object **out, const lw_object *owner, const char *hash_label,
                                int64_t number, int64_t collision_count) {
    const lw_object *template = lw_object_get(owner, "/spec/template");
    template_hash hash;
    lw_error *err = template_hash_of(&hash, template, collision_count);
    if (err)
        return err;
    char name[LONGEST_NAME_PREFIX + 1 + sizeof hash.text];
    snprintf(name, sizeof name, "%.*s-%s", LONGEST_NAME_PREFIX, lw_object_name(owner), hash.text);

    lw_draft *draft = lw_draft_new(NULL);
    lw_draft_merge(draft,
                   "{apiVersion: 'apps/v1', kind: 'ControllerRevision', revision: %I,"
                   " metadata: {namespace: %s, name: %s, labels: %o, annotations: %o}}",
                   number, lw_object_namespace(owner), name,
                   lw_object_get(template, "/metadata/labels"),
                   lw_object_get(owner, "/metadata/annotations"));
    lw_draft_merge(draft, "{metadata: {labels: {%s: %s}}}", hash_label, hash.text);
    lw_draft_set(draft, "/data/spec/template", "%o", template);
    lw_draft_set(draft, "/data/spec/template/$patch", "'replace'");

    lw_object *revision = NULL;
    err = lw_draft_finish(&revision, draft);
    if (!err)
        err = lw_object_set_controller(out, revision, owner);
    lw_object_unref(revision);
    return err;
}

/* `*out` is NULL if the name is taken. */
static lw_error *create_revision(lw_object **out, lw_context *ctx, const control *self,
                                 const lw_object *revision, const lw_object *owner) {
    lw_object *found = NULL;
    lw_error *err =
        lw_get(&found, ctx, self->client, CONTROLLER_REVISIONS, object_key_of(revision).text, NULL);
    if (lw_error_is(err, LW_ERROR_NOT_FOUND)) {
        lw_error_free(err);
        const lw_write_options options = control_write_options(self, NULL);
        return lw_patch(out, ctx, self->client, CONTROLLER_REVISIONS, object_key_of(revision).text,
                        LW_PATCH_APPLY, revision, &options);
    }
    if (!err && holds_template(found, owner) &&
        (!lw_object_controller(found) || lw_object_is_controlled_by(found, owner)))
        *out = lw_object_ref(found); /* the cache is behind */
    lw_object_unref(found);
    return err;
}

static lw_error *add_latest(revision_history *history, lw_context *ctx, const control *self,
                            const lw_object *owner, const char *hash_label, int64_t number) {
    for (int i = 0; i < MOST_COLLISIONS_AT_ONCE; i++, history->collision_count++) {
        lw_object *revision = NULL;
        lw_error *err =
            build_revision(&revision, owner, hash_label, number, history->collision_count);
        if (!err)
            err = create_revision(&history->latest, ctx, self, revision, owner);
        lw_object_unref(revision);
        if (err || history->latest)
            return err;
    }
    return lw_error_new(LW_ERROR_ALREADY_EXISTS, "each name for a new ControllerRevision is taken");
}

static lw_error *renumber(lw_object **out, lw_context *ctx, const control *self,
                          const lw_object *revision, int64_t number) {
    const lw_write_options options = control_write_options(self, NULL);
    lw_object *patch = NULL;
    lw_error *err = lw_object_build(&patch, "{metadata: {resourceVersion: %s}, revision: %I}",
                                    lw_object_resource_version(revision), number);
    if (!err)
        err = lw_patch(out, ctx, self->client, CONTROLLER_REVISIONS, object_key_of(revision).text,
                       LW_PATCH_MERGE, patch, &options);
    lw_object_unref(patch);
    return err;
}

lw_error *revisions_open(revision_history *out, lw_context *ctx, const ownership *revisions,
                         const lw_object *owner, const char *hash_label) {
    *out = (revision_history){
        .collision_count = lw_object_integer(owner, "/status/collisionCount", 0),
    };
    lw_error *err = dependents_claim(&out->cached, ctx, revisions, owner);
    if (!out->cached)
        return err;

    const lw_object *match = NULL;
    int64_t highest = 0;
    for (size_t i = 0; i < lw_snapshot_count(out->cached); i++) {
        const lw_object *each = lw_snapshot_item(out->cached, i);
        highest = greatest(highest, number_of(each));
        if (holds_template(each, owner) && (!match || number_of(each) > number_of(match)))
            match = each;
    }
    bool is_frozen = lw_object_is_being_deleted(owner);
    if (match && (is_frozen || number_of(match) == highest))
        out->latest = lw_object_ref(match);
    if (out->latest || is_frozen)
        return NULL;

    int64_t next = highest < INT64_MAX ? highest + 1 : highest;
    return match ? renumber(&out->latest, ctx, revisions->control, match, next)
                 : add_latest(out, ctx, revisions->control, owner, hash_label, next);
}

void revisions_close(revision_history *history) {
    lw_object_unref(history->latest);
    lw_snapshot_free(history->cached);
}

const lw_object *revisions_find(const revision_history *history, const char *name) {
    for (size_t i = 0; i < lw_snapshot_count(history->cached); i++) {
        if (same_text(lw_object_name(lw_snapshot_item(history->cached, i)), name))
            return lw_snapshot_item(history->cached, i);
    }
    return history->latest;
}

static bool is_in_use(const lw_object *revision, const revision_history *history,
                      const lw_object *owner, pod_list pods) {
    const char *name = lw_object_name(revision);
    const char *hash = lw_object_label(revision, REVISION_LABEL);
    bool is_used = same_text(name, lw_object_name(history->latest)) ||
                   same_text(name, lw_object_string(owner, "/status/currentRevision", ""));
    for (size_t i = 0; !is_used && i < pods.count; i++)
        is_used = pod_has_revision(pods.items[i], hash ? hash : name);
    return is_used;
}

static int compare_numbers(const void *a, const void *b) {
    return compare_integers(number_of(*(const lw_object *const *)a),
                            number_of(*(const lw_object *const *)b));
}

lw_error *revisions_trim(lw_context *ctx, const control *self, const revision_history *history,
                         const lw_object *owner, pod_list pods) {
    int64_t limit = lw_object_integer(owner, "/spec/revisionHistoryLimit", DEFAULT_HISTORY_LIMIT);
    size_t count = lw_snapshot_count(history->cached);
    if (limit < 0 || (int64_t)count <= limit || lw_object_is_being_deleted(owner))
        return NULL;
    const lw_object **unused = (const lw_object **)calloc(count, sizeof *unused);
    if (!unused)
        return out_of_memory();

    size_t unused_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_in_use(lw_snapshot_item(history->cached, i), history, owner, pods))
            unused[unused_count++] = lw_snapshot_item(history->cached, i);
    }
    qsort((void *)unused, unused_count, sizeof *unused, compare_numbers);

    lw_error *err = NULL;
    for (size_t i = 0; !err && i + (size_t)limit < unused_count; i++)
        err = delete_unchanged(ctx, self, CONTROLLER_REVISIONS, unused[i], NULL);
    free((void *)unused);
    return err;
}
