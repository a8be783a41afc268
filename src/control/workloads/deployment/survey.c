/* What a Deployment and its ReplicaSets say of the state of their rollout. */
#include "workloads/deployment/plan.h"

#include "support.h"
#include "workloads/replica_set/replica_set.h"
#include "workloads/status.h"

#include <stdlib.h>

bool deployment_recreates(const lw_object *deployment) {
    return same_text(lw_object_string(deployment, "/spec/strategy/type", ""), "Recreate");
}

bool deployment_is_paused(const lw_object *deployment) {
    return lw_object_boolean(deployment, "/spec/paused", false);
}

int64_t annotated_number(const lw_object *object, const char *annotation) {
    const char *text = lw_object_annotation(object, annotation);
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    return number > 0 && number < INT64_MAX && *end == '\0' ? number : 0;
}

lw_error *deployment_has_template_of(bool *out, const lw_object *deployment, const lw_object *set) {
    const lw_object *ours = lw_object_get(deployment, "/spec/template");
    const lw_object *theirs = lw_object_get(set, "/spec/template");
    *out = false;
    if (!lw_object_equal(lw_object_get(ours, "/spec"), lw_object_get(theirs, "/spec")))
        return NULL;

    lw_object *a = NULL;
    lw_object *b = NULL;
    lw_error *err = lw_object_set_label(&a, ours, TEMPLATE_HASH_LABEL, "");
    if (!err)
        err = lw_object_set_label(&b, theirs, TEMPLATE_HASH_LABEL, "");
    *out = !err && lw_object_equal(a, b);
    lw_object_unref(b);
    lw_object_unref(a);
    return err;
}

static void read_limits(rollout *self) {
    self->wanted = replicas_wanted(self->deployment);
    self->least_available = self->wanted;
    if (deployment_recreates(self->deployment))
        return;
    const lw_object *limits = lw_object_get(self->deployment, "/spec/strategy/rollingUpdate");
    self->surge = share_of(lw_object_get(limits, "/maxSurge"), self->wanted, true);
    int64_t unavailable = share_of(lw_object_get(limits, "/maxUnavailable"), self->wanted, false);
    if (self->surge == 0 && unavailable == 0) /* by rounding; nothing could ever move */
        unavailable = 1;
    self->least_available = unavailable < self->wanted ? self->wanted - unavailable : 0;
}

static int compare_ages(const void *left, const void *right) {
    const lw_object *a = ((const rollout_set *)left)->object;
    const lw_object *b = ((const rollout_set *)right)->object;
    int order = strcmp(lw_object_string(a, "/metadata/creationTimestamp", ""),
                       lw_object_string(b, "/metadata/creationTimestamp", ""));
    return order != 0 ? order : strcmp(lw_object_name(a), lw_object_name(b));
}

/* Of two sets with the template the older counts, as it does for kubectl. */
static lw_error *find_current(rollout *self) {
    for (size_t i = 0; i < self->count && !self->current; i++) {
        const lw_object *set = self->sets[i].object;
        bool has_template = false;
        lw_error *err = deployment_has_template_of(&has_template, self->deployment, set);
        if (err)
            return err;
        if (has_template)
            self->current = &self->sets[i];
    }
    return NULL;
}

static int64_t next_revision(const rollout *self) {
    int64_t next = 1;
    for (size_t i = 0; i < self->count; i++) {
        int64_t least = annotated_number(self->sets[i].object, REVISION_ANNOTATION) +
                        (&self->sets[i] != self->current);
        if (least > next)
            next = least;
    }
    return next;
}

lw_error *rollout_survey(rollout *self, const lw_object *deployment, const lw_snapshot *sets) {
    *self = (rollout){.deployment = deployment};
    read_limits(self);
    self->sets = calloc(lw_snapshot_count(sets) + 1, sizeof *self->sets); /* and a new one */
    if (!self->sets)
        return out_of_memory();
    for (const lw_object *set; (set = lw_snapshot_item(sets, self->count)); self->count++)
        self->sets[self->count] = (rollout_set){.object = set, .size = replicas_wanted(set)};
    qsort(self->sets, self->count, sizeof *self->sets, compare_ages);

    lw_error *err = find_current(self);
    self->revision = next_revision(self);
    return err;
}

void rollout_release(rollout *self) {
    free(self->sets);
}

int64_t rollout_total(const rollout *self, const char *pointer) {
    int64_t total = 0;
    for (size_t i = 0; i < self->count; i++)
        total += lw_object_integer(self->sets[i].object, pointer, 0);
    return total;
}

bool rollout_is_complete(const rollout *self) {
    const lw_object *current = self->current ? self->current->object : NULL;
    return current && lw_object_integer(current, "/status/replicas", 0) == self->wanted &&
           rollout_total(self, "/status/replicas") == self->wanted &&
           rollout_total(self, "/status/availableReplicas") == self->wanted;
}
