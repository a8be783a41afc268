/* A reconcile reads the nodes that the set's census selects, and their pods, makes a plan, and
 * carries it out. */
#include "workloads/daemon_set/daemon_set.h"

#include "workloads/daemon_set/census.h"
#include "workloads/daemon_set/pod.h"
#include "workloads/ended_pods.h"
#include "workloads/pod_writes.h"
#include "workloads/revisions.h"
#include "workloads/status.h"

#include <stdlib.h>

#define DAEMONS_BY_NODE "daemon by node"

enum {
    LONGEST_REPLACEMENT_WAIT_MS = 15 * 60 * 1000
};

typedef struct daemon_sets {
    ownership pods;
    ownership revisions;
    lw_informer *nodes;
    ended_pods ended;
    census_book censuses;
} daemon_sets;

/* What one reconcile works from. */
typedef struct set_view {
    const lw_object *set;
    revision_history history;
    lw_object *prototype;
    census *census;
    bool is_whole;
    node_list nodes;
    pod_list pods;
    lw_snapshot **sources; /* of the pods: one in all, or one for each node; NULL ends them */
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

static lw_error *report(lw_context *ctx, const control *self, const set_view *view) {
    const census *nodes = view->census;
    int64_t desired = census_count(nodes, NODE_DESIRED);
    int64_t available = census_count(nodes, NODE_AVAILABLE);
    lw_draft *draft = lw_draft_new(view->set);
    lw_draft_merge(draft,
                   "{status: {observedGeneration: %o, desiredNumberScheduled: %I,"
                   " currentNumberScheduled: %I, numberMisscheduled: %I, numberReady: %I}}",
                   lw_object_get(view->set, "/metadata/generation"), desired,
                   census_count(nodes, NODE_SCHEDULED), census_count(nodes, NODE_MISSCHEDULED),
                   census_count(nodes, NODE_READY));
    status_set_count(draft, "/status/updatedNumberScheduled", census_count(nodes, NODE_UPDATED));
    status_set_count(draft, "/status/numberAvailable", available);
    status_set_count(draft, "/status/numberUnavailable", desired - available);
    if (view->history.collision_count > 0)
        lw_draft_set(draft, "/status/collisionCount", "%I", view->history.collision_count);
    return status_write(ctx, self, DAEMON_SETS, view->set, draft);
}

static lw_error *follow_plan(lw_context *ctx, daemon_sets *self, lw_request *request,
                             const set_view *view) {
    const daemon_set_reading reading = {view->set, view->prototype, view->nodes, view->pods,
                                        census_count(view->census, NODE_DESIRED)};
    daemon_set_plan plan;
    lw_error *err = daemon_set_plan_make(&plan, &reading, lw_now_ms());
    if (!err) {
        census_record(view->census, &plan);
        err = carry_out(ctx, self, request, view, &plan);
        err = first_error(err, report(ctx, self->pods.control, view));
        requeue_at(request, plan.next_available_ms);
        dependents_pace(request, view->nodes.count);
    }
    daemon_set_plan_clear(&plan);
    if (!err && view->is_whole)
        err = revisions_trim(ctx, self->pods.control, &view->history, view->set, view->pods);
    return err;
}

static void index_by_node(lw_keys *keys, const lw_object *pod, void *unused) {
    (void)unused;
    const lw_object *owner = lw_object_controller(pod);
    if (text_at_equals(owner, "/kind", "DaemonSet"))
        lw_keys_add(keys, lw_object_string(owner, "/uid", ""), daemon_set_node_of(pod));
}

static lw_error *find_pods_on(lw_snapshot **out, const daemon_sets *self, const lw_object *set,
                              const lw_object *node) {
    char *key = NULL;
    lw_error *err = lw_key_new(&key, lw_object_uid(set), lw_object_name(node));
    if (!err)
        err = lw_informer_lookup(out, self->pods.dependents, DAEMONS_BY_NODE, key);
    lw_string_free(key);
    return err;
}

/* The list's `items` stay NULL if pods had to be adopted or released. */
static lw_error *read_pods(lw_context *ctx, const daemon_sets *self, set_view *view) {
    size_t source_count = view->is_whole ? 1 : view->nodes.count;
    view->sources = (lw_snapshot **)calloc(source_count + 1, sizeof *view->sources);
    if (!view->sources)
        return out_of_memory();
    size_t pod_count = 0;
    for (size_t i = 0; i < source_count; i++) {
        lw_snapshot **source = &view->sources[i];
        lw_error *err = view->is_whole
                            ? dependents_claim(source, ctx, &self->pods, view->set)
                            : find_pods_on(source, self, view->set, view->nodes.items[i]);
        if (err || !*source)
            return err;
        pod_count += lw_snapshot_count(*source);
    }
    if (!pod_list_reserve(&view->pods, pod_count))
        return out_of_memory();
    for (lw_snapshot **source = view->sources; *source; source++) {
        for (size_t i = 0; i < lw_snapshot_count(*source); i++) {
            const lw_object *pod = lw_snapshot_item(*source, i);
            if (same_text(lw_object_namespace(pod), lw_object_namespace(view->set)))
                pod_list_add(&view->pods, pod);
        }
    }
    return NULL;
}

/* One that a user made may lack the label. */
static const char *hash_of(const lw_object *revision) {
    const char *hash = lw_object_label(revision, REVISION_LABEL);
    return hash ? hash : lw_object_uid(revision);
}

/* If `pods.items` is then NULL, end the reconcile. */
static lw_error *open_view(set_view *view, lw_context *ctx, daemon_sets *self, const char *key) {
    lw_error *err =
        revisions_open(&view->history, ctx, &self->revisions, view->set, REVISION_LABEL);
    if (err || !view->history.latest)
        return err;
    view->census = census_book_open(&self->censuses, key);
    if (!view->census)
        return out_of_memory();
    err = daemon_set_prototype(&view->prototype, view->set, hash_of(view->history.latest));
    if (!err)
        err = census_select(&view->nodes, &view->is_whole, view->census, self->nodes, view->set,
                            view->prototype);
    return err ? err : read_pods(ctx, self, view);
}

static void close_view(set_view *view) {
    for (lw_snapshot **source = view->sources; source && *source; source++)
        lw_snapshot_free(*source);
    free((void *)view->sources);
    pod_list_clear(&view->pods);
    pod_list_clear(&view->nodes);
    lw_object_unref(view->prototype);
    revisions_close(&view->history);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    daemon_sets *self = argument;
    set_view view = {.set = lw_request_object(request)};
    lw_error *err = view.set ? open_view(&view, ctx, self, lw_request_key(request)) : NULL;
    bool is_busy = false;
    if (!err && view.pods.items) {
        err = follow_plan(ctx, self, request, &view);
        is_busy = !err && census_count(view.census, NODE_UNSETTLED | NODE_OUTDATED) > 0;
        if (!err && !is_busy && !view.is_whole)
            lw_request_requeue_after(request, 1); /* revisions are trimmed after a whole reading */
    }
    close_view(&view);
    if (!is_busy)
        census_book_drop(&self->censuses, lw_request_key(request));
    return err;
}

static bool note_pod(const lw_change *change, void *argument) {
    daemon_sets *self = argument;
    census_book_note_pod(&self->censuses, change);
    return true;
}

/* Heartbeats are dropped. */
static bool note_node(const lw_change *change, void *argument) {
    daemon_sets *self = argument;
    const lw_object *node = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    bool matters = lw_change_type(change) != LW_EVENT_MODIFIED ||
                   differ_at(node, old, "/metadata/labels") || differ_at(node, old, "/spec/taints");
    if (matters)
        census_book_void_all(&self->censuses);
    return matters;
}

static void map_node_to_all_sets(lw_keys *keys, const lw_object *node, void *argument) {
    const daemon_sets *self = argument;
    (void)node;
    control_add_keys(keys, self->pods.control, self->pods.owners, NULL, NULL);
}

static lw_error *run_controller(lw_context *ctx, daemon_sets *self) {
    lw_controller *controller = NULL;
    lw_error *err = ownership_controller_new(&controller, &self->pods, reconcile);
    if (!err)
        err = lw_controller_owns(controller, self->revisions.dependents, NULL);
    if (!err)
        err = lw_controller_watches(controller, self->nodes, map_node_to_all_sets, note_node);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    return err;
}

lw_error *daemon_set_run(lw_context *ctx, const control *shared) {
    daemon_sets self = {
        .pods = {shared, DAEMON_SETS, PODS, .filter = note_pod},
        .censuses = CENSUS_BOOK_INITIALIZER,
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
        err = lw_informer_add_index(self.pods.dependents, DAEMONS_BY_NODE, index_by_node, NULL);
    if (!err)
        err = run_controller(ctx, &self);
    census_book_destroy(&self.censuses);
    failure_log_destroy(&self.ended.log);
    lw_informer_unref(self.nodes);
    ownership_close(&self.revisions);
    ownership_close(&self.pods);
    return err;
}
