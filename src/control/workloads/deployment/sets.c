#include "workloads/deployment/sets.h"

#include "support.h"
#include "workloads/replica_set/replica_set.h"
#include "workloads/status.h"
#include "workloads/template.h"
#include "workloads/workload.h"

#include <inttypes.h>
#include <stdio.h>

#define HISTORY_ANNOTATION "deployment.kubernetes.io/revision-history"

enum {
    LONGEST_HISTORY = 2000,
    NUMBER_SIZE = sizeof "-9223372036854775808",
};

static bool is_inherited(const char *annotation) {
    static const char *const exceptions[] = {
        "kubectl.kubernetes.io/last-applied-configuration",
        "deprecated.deployment.rollback.to",
        REVISION_ANNOTATION,
        HISTORY_ANNOTATION,
        DESIRED_REPLICAS_ANNOTATION,
        MAX_REPLICAS_ANNOTATION,
    };
    for (size_t i = 0; i < sizeof exceptions / sizeof *exceptions; i++) {
        if (same_text(annotation, exceptions[i]))
            return false;
    }
    return true;
}

/* A set that is rolled back to lists the revisions that it had, as many of the last as fit. */
static void remember_revision(lw_draft *draft, const lw_object *set, int64_t revision) {
    const char *earlier = lw_object_annotation(set, HISTORY_ANNOTATION);
    char history[LONGEST_HISTORY + 1];
    while (earlier && strlen(earlier) + NUMBER_SIZE > LONGEST_HISTORY) {
        const char *comma = strchr(earlier, ',');
        earlier = comma ? comma + 1 : NULL;
    }
    snprintf(history, sizeof history, "%s%s%" PRId64, earlier ? earlier : "", earlier ? "," : "",
             revision);
    draft_annotate(draft, HISTORY_ANNOTATION, history);
}

/* The annotations include the change-cause that `kubectl rollout history` shows. */
static void edit_as_current(lw_draft *draft, const rollout *plan) {
    const lw_object *annotations = lw_object_get(plan->deployment, "/metadata/annotations");
    for (size_t i = 0; i < lw_object_count(annotations); i++) {
        const char *key = lw_object_item_key(annotations, i);
        if (is_inherited(key))
            draft_annotate(draft, key, lw_object_string(lw_object_item(annotations, i), "", ""));
    }

    int64_t revision = annotated_number(plan->current->object, REVISION_ANNOTATION);
    if (revision != 0 && revision != plan->revision)
        remember_revision(draft, plan->current->object, revision);
    draft_annotate_number(draft, REVISION_ANNOTATION, plan->revision);

    status_set_count(draft, "/spec/minReadySeconds",
                     lw_object_integer(plan->deployment, "/spec/minReadySeconds", 0));
}

static void edit_size(lw_draft *draft, const rollout *plan, int64_t size) {
    lw_draft_set(draft, "/spec/replicas", "%I", size);
    draft_annotate_number(draft, DESIRED_REPLICAS_ANNOTATION, plan->wanted);
    draft_annotate_number(draft, MAX_REPLICAS_ANNOTATION, plan->wanted + plan->surge);
}

static void record_scaling(const control *self, const rollout *plan, const lw_object *set,
                           int64_t from, int64_t to) {
    if (from != to)
        lw_record(self->recorder, plan->deployment, LW_SEVERITY_NORMAL, "ScalingReplicaSet",
                  "Scaled %s replica set %s from %" PRId64 " to %" PRId64,
                  to > from ? "up" : "down", lw_object_name(set), from, to);
}

/* The name follows from the template, so that no retry and no other leader makes a second set. */
static lw_error *build_current(lw_object **out, const rollout *plan) {
    const lw_object *deployment = plan->deployment;
    template_hash hash;
    lw_error *err = template_hash_of(&hash, lw_object_get(deployment, "/spec/template"),
                                     lw_object_integer(deployment, "/status/collisionCount", 0));
    if (err)
        return err;
    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%.*s-%s", LONGEST_NAME - (int)sizeof hash.text,
             lw_object_name(deployment), hash.text);

    lw_draft *draft = lw_draft_new(NULL);
    lw_draft_merge(draft, "{apiVersion: 'apps/v1', kind: 'ReplicaSet'}");
    lw_draft_set(draft, "/metadata", "{namespace: %s, name: %s, labels: %o}",
                 lw_object_namespace(deployment), name,
                 lw_object_get(deployment, "/spec/template/metadata/labels"));
    lw_draft_set(draft, "/spec", "{selector: %o, template: %o}",
                 lw_object_get(deployment, "/spec/selector"),
                 lw_object_get(deployment, "/spec/template"));
    lw_draft_set(draft, "/metadata/labels/" TEMPLATE_HASH_LABEL, "%s", hash.text);
    lw_draft_set(draft, "/spec/selector/matchLabels/" TEMPLATE_HASH_LABEL, "%s", hash.text);
    lw_draft_set(draft, "/spec/template/metadata/labels/" TEMPLATE_HASH_LABEL, "%s", hash.text);
    edit_as_current(draft, plan);
    edit_size(draft, plan, plan->current->size);

    lw_object *set = NULL;
    err = lw_draft_finish(&set, draft);
    if (!err)
        err = lw_object_set_controller(out, set, deployment);
    lw_object_unref(set);
    return err;
}

/* Takes `taken`, the server's refusal of `set`. */
static lw_error *explain_taken_name(lw_context *ctx, const control *self, const rollout *plan,
                                    const lw_object *set, lw_error *taken) {
    const object_key key = object_key_of(set);
    lw_object *holder = NULL;
    bool has_template = false;
    lw_error *err = lw_get(&holder, ctx, self->client, REPLICA_SETS, key.text, NULL);
    if (!err)
        err = deployment_has_template_of(&has_template, plan->deployment, holder);

    bool will_be_adopted = !lw_object_controller(holder) && !lw_object_is_being_deleted(holder) &&
                           lw_object_equal(lw_object_get(holder, "/metadata/labels"),
                                           lw_object_get(set, "/metadata/labels"));
    if (has_template && (will_be_adopted || lw_object_is_controlled_by(holder, plan->deployment)))
        err = lw_error_new(LW_ERROR_CONFLICT, "%s is not in the cache yet", key.text);
    lw_object_unref(holder);
    return first_error(err, taken);
}

lw_error *rollout_create_current(lw_object **out, lw_context *ctx, const control *self,
                                 const rollout *plan) {
    const lw_write_options options = control_write_options(self, NULL);
    lw_object *set = NULL;
    lw_error *err = build_current(&set, plan);
    if (!err)
        err = lw_create(out, ctx, self->client, REPLICA_SETS, set, &options);
    if (!err)
        record_scaling(self, plan, set, 0, plan->current->size);
    else if (lw_error_is(err, LW_ERROR_ALREADY_EXISTS))
        err = explain_taken_name(ctx, self, plan, set, err);
    lw_object_unref(set);
    return err;
}

static lw_error *update_set(lw_context *ctx, const control *self, const rollout *plan,
                            const rollout_set *set) {
    int64_t before = replicas_wanted(set->object);
    bool is_stamped = lw_object_annotation(set->object, DESIRED_REPLICAS_ANNOTATION) != NULL;
    bool is_sized = set->size != before || (before > 0 && (plan->has_resized || !is_stamped));
    if (!is_sized && set != plan->current)
        return NULL;

    lw_draft *draft = lw_draft_new(set->object);
    if (set == plan->current)
        edit_as_current(draft, plan);
    if (is_sized)
        edit_size(draft, plan, set->size);

    const lw_write_options options = control_write_options(self, NULL);
    lw_object *edited = NULL;
    lw_error *err = lw_draft_finish(&edited, draft);
    if (!err && edited != set->object)
        err = lw_update(NULL, ctx, self->client, REPLICA_SETS, edited, &options);
    if (!err)
        record_scaling(self, plan, edited, before, set->size);
    lw_object_unref(edited);
    return err;
}

/* The current set goes first: a shrinking of the others may rely on its being as it was seen, and
 * its revision must be written before the history that it follows from expires. */
lw_error *rollout_update_sets(lw_context *ctx, const control *self, const rollout *plan) {
    const rollout_set *current = plan->current;
    lw_error *err = current && current->object ? update_set(ctx, self, plan, current) : NULL;
    for (size_t i = 0; !err && i < plan->count; i++) {
        const rollout_set *set = &plan->sets[i];
        if (set->is_expired)
            err = delete_unchanged(ctx, self, REPLICA_SETS, set->object, NULL);
        else if (set != current)
            err = update_set(ctx, self, plan, set);
    }
    return err;
}
