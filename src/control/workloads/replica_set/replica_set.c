/* A reconcile counts the set's pods, creates or deletes the difference, and reports the count.
 *
 * The library shows each reconcile the writes of the last, so no pod is made twice. A create whose
 * outcome is unknown may land late; it is then one too many, and is deleted like any other. */
#include "workloads/replica_set/replica_set.h"

#include "workloads/dependents.h"
#include "workloads/pod_writes.h"
#include "workloads/replica_set/victims.h"
#include "workloads/status.h"
#include "workloads/template.h"

#include <stdlib.h>

#define REPLICA_FAILURE "ReplicaFailure"

/* A reconcile writes only so much, so that it soon sees a new spec. The share grows with the set,
 * since each reconcile reads all of its pods. */
enum {
    SMALLEST_BURST = 500,
    PODS_PER_WRITE_OF_A_BURST = 4,
};

/* Pods that end as soon as they start would otherwise be replaced as fast as the server can go. */
enum {
    SHORT_LIFE_MS = 60 * 1000,
    REST_PER_SHORT_LIFE_MS = 50,
    LONGEST_REST_MS = 5 * 1000,
};

static bool is_inactive(const lw_object *pod) {
    return pod_has_ended(pod) || lw_object_is_being_deleted(pod);
}

/* The active pods are borrowed from `pods`. */
static lw_error *append_active(pod_list *list, const lw_snapshot *pods) {
    size_t room = list->count + lw_snapshot_count(pods) + 1;
    const lw_object **items =
        (const lw_object **)realloc((void *)list->items, room * sizeof *items);
    if (!items)
        return out_of_memory();
    list->items = items;
    for (size_t i = 0; i < lw_snapshot_count(pods); i++) {
        if (!is_inactive(lw_snapshot_item(pods, i)))
            items[list->count++] = lw_snapshot_item(pods, i);
    }
    return NULL;
}

/* The relatives are the pods of all sets that share this one's controller. */
static lw_error *sort_victims(const ownership *self, const lw_object *set, pod_list pods) {
    const char *namespace_name = lw_object_namespace(set);
    const char *parent = lw_object_string(lw_object_controller(set), "/uid", NULL);
    if (!parent)
        return victims_sort(pods, (pod_list){0}, set, lw_now_ms());

    pod_list relatives = {0};
    lw_snapshot *sets = NULL;
    lw_error *err = dependents_of(&sets, self->owners, namespace_name, parent);
    size_t count = lw_snapshot_count(sets);
    lw_snapshot **families = (lw_snapshot **)calloc(count + 1, sizeof *families);
    if (!families) {
        lw_snapshot_free(sets);
        return err ? err : out_of_memory();
    }
    for (size_t i = 0; !err && i < count; i++) {
        err = dependents_of(&families[i], self->dependents, namespace_name,
                            lw_object_uid(lw_snapshot_item(sets, i)));
        if (!err)
            err = append_active(&relatives, families[i]);
    }
    if (!err)
        err = victims_sort(pods, relatives, set, lw_now_ms());

    for (size_t i = 0; i < count; i++)
        lw_snapshot_free(families[i]);
    free((void *)families);
    free((void *)relatives.items);
    lw_snapshot_free(sets);
    return err;
}

static size_t within_burst(int64_t writes, pod_list pods) {
    size_t burst = SMALLEST_BURST + pods.count / PODS_PER_WRITE_OF_A_BURST;
    return (size_t)writes < burst ? (size_t)writes : burst;
}

static lw_error *grow(lw_context *ctx, const ownership *self, const lw_object *set, size_t count) {
    lw_object *pod = NULL;
    lw_error *err = pod_from_template(&pod, lw_object_get(set, "/spec/template"), set);
    if (!err)
        err = pods_create_copies(ctx, self->control, set, pod, count);
    lw_object_unref(pod);
    return err;
}

static lw_error *shrink(lw_context *ctx, const ownership *self, const lw_object *set, pod_list pods,
                        size_t count) {
    lw_error *err = replicas_wanted(set) > 0 ? sort_victims(self, set, pods) : NULL;
    return err ? err : pods_delete(ctx, self->control, set, pods.items, count);
}

static bool has_all_labels(const lw_object *pod, const lw_object *labels) {
    const lw_object *present = lw_object_get(pod, "/metadata/labels");
    for (size_t i = 0; i < lw_object_count(labels); i++) {
        if (!lw_object_equal(lw_object_member(present, lw_object_item_key(labels, i)),
                             lw_object_item(labels, i)))
            return false;
    }
    return true;
}

static void count_pods(lw_draft *draft, lw_request *request, pod_list pods) {
    const lw_object *set = lw_request_object(request);
    const lw_object *labels = lw_object_get(set, "/spec/template/metadata/labels");
    int64_t now = lw_now_ms();
    int64_t labeled = 0;
    int64_t ready = 0;
    int64_t available = 0;
    for (size_t i = 0; i < pods.count; i++) {
        int64_t available_at = pod_available_at(pods.items[i], set);
        labeled += has_all_labels(pods.items[i], labels);
        ready += pod_is_ready(pods.items[i]);
        available += available_at <= now;
        if (available_at > now && available_at != LW_FOREVER)
            lw_request_requeue_after(request, available_at - now);
    }
    lw_draft_set(draft, "/status/replicas", "%I", (int64_t)pods.count);
    status_set_count(draft, "/status/fullyLabeledReplicas", labeled);
    status_set_count(draft, "/status/readyReplicas", ready);
    status_set_count(draft, "/status/availableReplicas", available);
    status_set_count(draft, "/status/observedGeneration",
                     lw_object_integer(set, "/metadata/generation", 0));
}

/* The first message stays: the next would name another pod, and each write is a new reconcile. */
static lw_error *report(lw_context *ctx, const ownership *self, lw_request *request, pod_list pods,
                        const lw_error *failure) {
    const lw_object *set = lw_request_object(request);
    lw_object *base = NULL;
    lw_error *err = failure ? NULL : lw_object_remove_condition(&base, set, REPLICA_FAILURE);
    if (err)
        return err;
    lw_draft *draft = lw_draft_new(base ? base : set);
    if (is_refusal(failure) && !lw_object_condition(set, REPLICA_FAILURE))
        lw_draft_set(draft, "/status/conditions/-",
                     "{type: %s, status: 'True', reason: %s, message: %s, lastTransitionTime: %t}",
                     REPLICA_FAILURE,
                     (int64_t)pods.count < replicas_wanted(set) ? "FailedCreate" : "FailedDelete",
                     lw_error_message(failure), lw_now_ms());
    count_pods(draft, request, pods);
    err = status_write(ctx, self->control, REPLICA_SETS, set, draft);
    lw_object_unref(base);
    return err;
}

static lw_error *manage(lw_context *ctx, const ownership *self, lw_request *request,
                        pod_list pods) {
    const lw_object *set = lw_request_object(request);
    int64_t lack = lw_object_is_being_deleted(set) ? 0 : replicas_wanted(set) - (int64_t)pods.count;
    lw_error *failure = NULL;
    if (lack > 0)
        failure = grow(ctx, self, set, within_burst(lack, pods));
    else if (lack < 0)
        failure = shrink(ctx, self, set, pods, within_burst(-lack, pods));
    else
        dependents_pace(request, pods.count);

    return first_error(failure, report(ctx, self, request, pods, failure));
}

static void rest_after_short_lives(lw_request *request, const lw_snapshot *pods) {
    int64_t lately = lw_now_ms() - SHORT_LIFE_MS;
    int64_t rest_ms = 0;
    for (size_t i = 0; i < lw_snapshot_count(pods) && rest_ms < LONGEST_REST_MS; i++) {
        const lw_object *pod = lw_snapshot_item(pods, i);
        if (pod_has_ended(pod) && !lw_object_is_being_deleted(pod) &&
            lw_object_time_ms(pod, "/metadata/creationTimestamp", 0) > lately)
            rest_ms += REST_PER_SHORT_LIFE_MS;
    }
    lw_request_hold_for(request, rest_ms);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const ownership *self = argument;
    const lw_object *set = lw_request_object(request);
    if (!set)
        return NULL;

    lw_snapshot *owned = NULL;
    pod_list active = {0};
    lw_error *err = dependents_claim(&owned, ctx, self, set);
    if (owned)
        err = append_active(&active, owned);
    if (owned && !err)
        err = manage(ctx, self, request, active);
    if (owned && (int64_t)active.count < replicas_wanted(set))
        rest_after_short_lives(request, owned);
    if (owned) /* as when its namespace is deleted, and each pod that goes is a change */
        dependents_pace(request, lw_snapshot_count(owned) - active.count);
    free((void *)active.items);
    lw_snapshot_free(owned);
    return err;
}

static bool can_change_a_count(const lw_change *change, void *unused) {
    (void)unused;
    const lw_object *pod = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    return lw_change_type(change) != LW_EVENT_MODIFIED || is_inactive(pod) != is_inactive(old) ||
           differ_at(pod, old, "/metadata/labels") ||
           differ_at(pod, old, "/metadata/ownerReferences") ||
           !lw_object_equal(lw_object_condition(pod, "Ready"), lw_object_condition(old, "Ready"));
}

lw_error *replica_set_run(lw_context *ctx, const control *shared) {
    ownership self = {
        .control = shared,
        .owner_resource = REPLICA_SETS,
        .dependent_resource = PODS,
        .is_left_alone = is_inactive,
        .filter = can_change_a_count,
    };
    lw_controller *controller = NULL;
    lw_error *err = ownership_open(&self, ctx);
    if (!err)
        err = dependents_index(self.owners);
    if (!err)
        err = ownership_controller_new(&controller, &self, reconcile);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    ownership_close(&self);
    return err;
}
