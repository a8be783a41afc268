/* A reconcile reads all nodes and the set's pods, makes a plan, and carries it out. Its cost grows
 * with the nodes, so their heartbeats are filtered out and a stream of changes is paced. */
#include "workloads/daemon_set.h"

#include "workloads/daemon_set_plan.h"
#include "workloads/daemon_set_pod.h"
#include "workloads/ended_pods.h"
#include "workloads/pod_writes.h"
#include "workloads/revisions.h"
#include "workloads/status.h"

enum {
    LONGEST_REPLACEMENT_WAIT_MS = 15 * 60 * 1000
};

typedef struct daemon_sets {
    ownership pods;
    ownership revisions;
    lw_informer *nodes;
    ended_pods ended;
} daemon_sets;

/* What one reconcile works from. */
typedef struct set_view {
    const lw_object *set;
    pod_list pods;
    revision_history history;
    lw_object *prototype;
} set_view;

static lw_error *create_pods(lw_context *ctx, const control *self, const set_view *view,
                             const daemon_set_plan *plan) {
    lw_object *pods[MOST_CREATIONS];
    size_t count = 0;
    lw_error *err = NULL;
    while (!err && count < plan->vacancy_count) {
        err = daemon_set_pod(&pods[count], view->prototype, lw_object_name(plan->vacancies[count]));
        count += !err;
    }
    if (!err)
        err = pods_create(ctx, self, view->set, (const lw_object *const *)pods, count);
    while (count > 0)
        lw_object_unref(pods[--count]);
    return err;
}

static lw_error *carry_out(lw_context *ctx, daemon_sets *self, lw_request *request,
                           const set_view *view, const daemon_set_plan *plan) {
    const control *shared = self->pods.control;
    if (lw_object_is_being_deleted(view->set))
        return NULL;
    lw_error *err = ended_pods_delete(ctx, &self->ended, request, plan->ended);
    err = first_error(
        err, pods_delete(ctx, shared, view->set, plan->deletions.items, plan->deletions.count));
    return first_error(err, create_pods(ctx, shared, view, plan));
}

static lw_error *report(lw_context *ctx, const control *self, const set_view *view,
                        const daemon_set_plan *plan) {
    lw_draft *draft = lw_draft_new(view->set);
    lw_draft_merge(draft,
                   "{status: {observedGeneration: %o, desiredNumberScheduled: %I,"
                   " currentNumberScheduled: %I, numberMisscheduled: %I, numberReady: %I}}",
                   lw_object_get(view->set, "/metadata/generation"), plan->desired, plan->scheduled,
                   plan->misscheduled, plan->ready);
    status_set_count(draft, "/status/updatedNumberScheduled", plan->updated);
    status_set_count(draft, "/status/numberAvailable", plan->available);
    status_set_count(draft, "/status/numberUnavailable", plan->desired - plan->available);
    if (view->history.collision_count > 0)
        lw_draft_set(draft, "/status/collisionCount", "%I", view->history.collision_count);
    return status_write(ctx, self, DAEMON_SETS, view->set, draft);
}

static lw_error *follow_plan(lw_context *ctx, daemon_sets *self, lw_request *request,
                             const set_view *view, node_list nodes) {
    daemon_set_plan plan;
    lw_error *err =
        daemon_set_plan_make(&plan, view->set, view->prototype, nodes, view->pods, lw_now_ms());
    if (!err) {
        err = carry_out(ctx, self, request, view, &plan);
        err = first_error(err, report(ctx, self->pods.control, view, &plan));
        requeue_at(request, plan.next_available_ms);
        dependents_pace(request, nodes.count);
    }
    daemon_set_plan_clear(&plan);
    return err;
}

/* One that a user made may lack the label. */
static const char *hash_of(const lw_object *revision) {
    const char *hash = lw_object_label(revision, REVISION_LABEL);
    return hash ? hash : lw_object_uid(revision);
}

static lw_error *manage(lw_context *ctx, daemon_sets *self, lw_request *request, set_view *view) {
    lw_snapshot *cached = NULL;
    node_list nodes = {0};
    lw_error *err =
        daemon_set_prototype(&view->prototype, view->set, hash_of(view->history.latest));
    if (!err)
        err = lw_informer_list(&cached, self->nodes);
    if (!err)
        err = pod_list_of(&nodes, cached);
    if (!err)
        err = follow_plan(ctx, self, request, view, nodes);
    if (!err)
        err = revisions_trim(ctx, self->pods.control, &view->history, view->set, view->pods);
    pod_list_clear(&nodes);
    lw_snapshot_free(cached);
    lw_object_unref(view->prototype);
    return err;
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    daemon_sets *self = argument;
    set_view view = {.set = lw_request_object(request)};
    if (!view.set)
        return NULL;

    lw_snapshot *owned = NULL;
    lw_error *err = dependents_claim(&owned, ctx, &self->pods, view.set);
    if (owned)
        err = pod_list_of(&view.pods, owned);
    if (owned && !err)
        err = revisions_open(&view.history, ctx, &self->revisions, view.set, REVISION_LABEL);
    if (!err && view.history.latest)
        err = manage(ctx, self, request, &view);
    revisions_close(&view.history);
    pod_list_clear(&view.pods);
    lw_snapshot_free(owned);
    return err;
}

static bool can_change_eligibility(const lw_change *change, void *unused) {
    (void)unused;
    const lw_object *node = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    return lw_change_type(change) != LW_EVENT_MODIFIED ||
           differ_at(node, old, "/metadata/labels") || differ_at(node, old, "/spec/taints");
}

static void map_node_to_all_sets(lw_keys *keys, const lw_object *node, void *argument) {
    const daemon_sets *self = argument;
    lw_snapshot *sets = NULL;
    lw_error *err = lw_informer_list(&sets, self->pods.owners);
    for (size_t i = 0; i < lw_snapshot_count(sets); i++)
        lw_keys_add(keys, NULL, lw_snapshot_key(sets, i));
    control_report(self->pods.control, lw_object_name(node), err);
    lw_error_free(err);
    lw_snapshot_free(sets);
}

static lw_error *run_controller(lw_context *ctx, daemon_sets *self) {
    lw_controller *controller = NULL;
    lw_error *err = ownership_controller_new(&controller, &self->pods, reconcile);
    if (!err)
        err = lw_controller_owns(controller, self->revisions.dependents, NULL);
    if (!err)
        err = lw_controller_watches(controller, self->nodes, map_node_to_all_sets,
                                    can_change_eligibility);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    return err;
}

lw_error *daemon_set_run(lw_context *ctx, const control *shared) {
    daemon_sets self = {
        .pods = {shared, DAEMON_SETS, PODS},
        .revisions = {shared, DAEMON_SETS, CONTROLLER_REVISIONS},
        .ended =
            {
                .control = shared,
                .place_of = daemon_set_node_of,
                .longest_wait_ms = LONGEST_REPLACEMENT_WAIT_MS,
                .failed_reason = "FailedDaemonPod",
                .succeeded_reason = "SucceededDaemonPod",
                .log = FAILURE_LOG_INITIALIZER,
            },
    };
    lw_error *err = ownership_open(&self.pods, ctx);
    if (!err)
        err = ownership_open(&self.revisions, ctx);
    if (!err)
        err = control_informer(&self.nodes, ctx, shared, NODES);
    if (!err)
        err = run_controller(ctx, &self);
    failure_log_destroy(&self.ended.log);
    lw_informer_unref(self.nodes);
    ownership_close(&self.revisions);
    ownership_close(&self.pods);
    return err;
}
