/* A reconcile finds the set's pods and revisions, makes a plan, and carries it out. A pod's name is
 * its lock: whatever a cache says, the server holds at most one for each ordinal. */
#include "workloads/stateful_set/stateful_set.h"

#include "workloads/ended_pods.h"
#include "workloads/pod_writes.h"
#include "workloads/revisions.h"
#include "workloads/stateful_set/claims.h"
#include "workloads/stateful_set/plan.h"
#include "workloads/stateful_set/pod.h"
#include "workloads/status.h"

#include <stdio.h>

#define HASH_LABEL "controller.kubernetes.io/hash"

enum {
    LONGEST_REPLACEMENT_WAIT_MS = 10 * 1000
};

typedef struct stateful_sets {
    ownership pods;
    ownership revisions;
    claim_keeper claims;
    ended_pods ended;
} stateful_sets;

/* What one reconcile works from. */
typedef struct set_view {
    const lw_object *set;
    pod_list pods;
    revision_history history;
    const lw_object *current_revision;
} set_view;

static lw_error *restore_labels(lw_context *ctx, const control *self, const lw_object *set,
                                const lw_object *pod) {
    int64_t ordinal = stateful_set_ordinal_of(pod, set);
    if (stateful_set_pod_is_labeled(pod, ordinal) || lw_object_is_being_deleted(pod))
        return NULL;
    lw_draft *draft = lw_draft_new(pod);
    stateful_set_label_pod(draft, set, ordinal);
    return control_update(ctx, self, PODS, pod, draft);
}

static lw_error *maintain_pods(lw_context *ctx, const stateful_sets *self, const set_view *view) {
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < view->pods.count; i++) {
        err = claims_maintain(ctx, &self->claims, view->set, view->pods.items[i]);
        if (!err)
            err = restore_labels(ctx, self->pods.control, view->set, view->pods.items[i]);
    }
    return err;
}

static lw_error *create_pods(lw_context *ctx, const stateful_sets *self, const set_view *view,
                             const stateful_set_plan *plan) {
    int64_t first_updated = stateful_set_ordinals(view->set).first_updated;
    lw_object *pods[MOST_CREATIONS];
    size_t count = 0;
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < plan->missing_count; i++) {
        int64_t ordinal = plan->missing[i];
        const lw_object *revision =
            ordinal < first_updated ? view->current_revision : view->history.latest;
        bool has_claims = false;
        err = claims_provide(&has_claims, ctx, &self->claims, view->set, ordinal);
        if (!err && has_claims)
            err = stateful_set_pod(&pods[count], view->set, revision, ordinal);
        count += !err && has_claims;
    }
    err = first_error(err, pods_create(ctx, self->pods.control, view->set,
                                       (const lw_object *const *)pods, count));
    while (count > 0)
        lw_object_unref(pods[--count]);
    return err;
}

static lw_error *carry_out(lw_context *ctx, stateful_sets *self, lw_request *request,
                           const set_view *view, const stateful_set_plan *plan) {
    if (lw_object_is_being_deleted(view->set))
        return NULL;
    lw_error *err = maintain_pods(ctx, self, view);
    if (!err)
        err = ended_pods_delete(ctx, &self->ended, request, plan->ended);
    if (!err)
        err = pods_delete(ctx, self->pods.control, view->set, plan->deletions.items,
                          plan->deletions.count);
    return err ? err : create_pods(ctx, self, view, plan);
}

static lw_error *report(lw_context *ctx, const control *self, const set_view *view,
                        const stateful_set_plan *plan) {
    lw_draft *draft = lw_draft_new(view->set);
    lw_draft_merge(draft,
                   "{status: {observedGeneration: %o, replicas: %I, availableReplicas: %I,"
                   " currentRevision: %s, updateRevision: %s, collisionCount: %I}}",
                   lw_object_get(view->set, "/metadata/generation"), (int64_t)view->pods.count,
                   plan->available, plan->current_revision, lw_object_name(view->history.latest),
                   view->history.collision_count);
    status_set_count(draft, "/status/readyReplicas", plan->ready);
    status_set_count(draft, "/status/currentReplicas", plan->current);
    status_set_count(draft, "/status/updatedReplicas", plan->updated);
    return status_write(ctx, self, STATEFUL_SETS, view->set, draft);
}

/* Only a server with an alpha feature gate keeps this field. */
static void warn_of_unsupported(const control *self, const lw_object *set) {
    if (lw_object_has(set, "/spec/updateStrategy/rollingUpdate/maxUnavailable") &&
        lw_object_integer(set, "/status/observedGeneration", 0) !=
            lw_object_integer(set, "/metadata/generation", 0))
        lw_record(self->recorder, set, LW_SEVERITY_WARNING, "UnsupportedField",
                  "spec.updateStrategy.rollingUpdate.maxUnavailable is not honoured: pods are "
                  "updated one at a time");
}

static lw_error *manage(lw_context *ctx, stateful_sets *self, lw_request *request, set_view *view) {
    const control *shared = self->pods.control;
    view->current_revision =
        revisions_find(&view->history, lw_object_string(view->set, "/status/currentRevision", ""));
    warn_of_unsupported(shared, view->set);

    stateful_set_plan plan;
    lw_error *err =
        stateful_set_plan_make(&plan, view->set, view->pods, lw_object_name(view->current_revision),
                               lw_object_name(view->history.latest), lw_now_ms());
    if (!err) {
        err = carry_out(ctx, self, request, view, &plan);
        err = first_error(err, report(ctx, shared, view, &plan));
        requeue_at(request, plan.next_available_ms);
        dependents_pace(request, view->pods.count);
    }
    stateful_set_plan_clear(&plan);
    return err ? err : revisions_trim(ctx, shared, &view->history, view->set, view->pods);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    stateful_sets *self = argument;
    set_view view = {.set = lw_request_object(request)};
    if (!view.set)
        return NULL;

    lw_snapshot *owned = NULL;
    lw_error *err = dependents_claim(&owned, ctx, &self->pods, view.set);
    if (owned)
        err = pod_list_of(&view.pods, owned);
    if (owned && !err)
        err = revisions_open(&view.history, ctx, &self->revisions, view.set, HASH_LABEL);
    if (!err && view.history.latest)
        err = manage(ctx, self, request, &view);
    revisions_close(&view.history);
    pod_list_clear(&view.pods);
    lw_snapshot_free(owned);
    return err;
}

static bool is_member(const lw_object *pod, const lw_object *set) {
    return stateful_set_ordinal_of(pod, set) >= 0;
}

/* The name without its "-ORDINAL", or "" if it has none. */
static member_name stem_of(const lw_object *object) {
    const char *name = lw_object_name(object);
    const char *dash = strrchr(name, '-');
    int length = dash && parse_ordinal(dash + 1) >= 0 ? (int)(dash - name) : 0;
    member_name stem;
    snprintf(stem.text, sizeof stem.text, "%.*s", length, name);
    return stem;
}

/* A claim is named TEMPLATE-SET-ORDINAL, and either of the first two may hold dashes. */
static void map_claim_to_sets(lw_keys *keys, const lw_object *claim, void *unused) {
    (void)unused;
    member_name stem = stem_of(claim);
    for (const char *dash = strchr(stem.text, '-'); dash; dash = strchr(dash + 1, '-'))
        lw_keys_add(keys, lw_object_namespace(claim), dash + 1);
}

/* A set waits for a stranger's pod that has the name of one of its own. */
static void map_pod_to_namesake(lw_keys *keys, const lw_object *pod, void *unused) {
    (void)unused;
    member_name stem = stem_of(pod);
    if (*stem.text)
        lw_keys_add(keys, lw_object_namespace(pod), stem.text);
}

static bool is_deletion(const lw_change *change, void *unused) {
    (void)unused;
    return lw_change_type(change) == LW_EVENT_DELETED;
}

static lw_error *run_controller(lw_context *ctx, stateful_sets *self) {
    lw_controller *controller = NULL;
    lw_error *err = ownership_controller_new(&controller, &self->pods, reconcile);
    if (!err)
        err = lw_controller_owns(controller, self->revisions.dependents, NULL);
    if (!err)
        err = lw_controller_watches(controller, self->claims.claims, map_claim_to_sets, NULL);
    if (!err)
        err = lw_controller_watches(controller, self->pods.dependents, map_pod_to_namesake,
                                    is_deletion);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    return err;
}

lw_error *stateful_set_run(lw_context *ctx, const control *shared) {
    stateful_sets self = {
        .pods = {shared, STATEFUL_SETS, PODS, .is_member = is_member},
        .revisions = {shared, STATEFUL_SETS, CONTROLLER_REVISIONS},
        .claims = {shared},
        .ended =
            {
                .control = shared,
                .place_of = lw_object_name,
                .longest_wait_ms = LONGEST_REPLACEMENT_WAIT_MS,
                .failed_reason = "RecreatingFailedPod",
                .succeeded_reason = "RecreatingTerminatedPod",
                .log = FAILURE_LOG_INITIALIZER,
            },
    };
    lw_error *err = ownership_open(&self.pods, ctx);
    if (!err)
        err = ownership_open(&self.revisions, ctx);
    if (!err)
        err = control_informer(&self.claims.claims, ctx, shared, CLAIMS);
    if (!err)
        err = run_controller(ctx, &self);
    failure_log_destroy(&self.ended.log);
    lw_informer_unref(self.claims.claims);
    ownership_close(&self.revisions);
    ownership_close(&self.pods);
    return err;
}
