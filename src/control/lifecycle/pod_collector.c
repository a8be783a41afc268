/* Deletes the pods that no kubelet will: those whose node is gone, and those that were deleted
 * before they got one. A key is a node's name, or NO_NODE. */
#include "lifecycle/lifecycle.h"

#include "support.h"

#include <listwatch/draft.h>
#include <stdlib.h>

#define NO_NODE "(no node)"
#define BY_NODE "/spec/nodeName"

enum {
    /* For a node that is about to register, or to do so again. */
    GRACE_MS = 5000
};

typedef struct missing_node {
    struct missing_node *next;
    int64_t since_ms;
    char name[];
} missing_node;

/* There is one worker, so the list needs no lock. */
typedef struct pod_collector {
    const control *shared;
    lw_informer *pods;
    lw_informer *nodes;
    missing_node *missing;
} pod_collector;

static missing_node **find_missing(pod_collector *self, const char *name) {
    missing_node **link = &self->missing;
    while (*link && !same_text((*link)->name, name))
        link = &(*link)->next;
    return link;
}

static void forget(missing_node **link) {
    missing_node *forgotten = *link;
    if (forgotten)
        *link = forgotten->next;
    free(forgotten);
}

/* The grace begins with the first call for that node. */
static lw_error *grace_left(int64_t *out, pod_collector *self, const char *name) {
    missing_node **link = find_missing(self, name);
    if (!*link) {
        size_t size = strlen(name) + 1;
        if (!(*link = calloc(1, sizeof **link + size)))
            return out_of_memory();
        (*link)->since_ms = lw_now_ms();
        memcpy((*link)->name, name, size);
    }
    *out = (*link)->since_ms + GRACE_MS - lw_now_ms();
    return NULL;
}

/* A Job counts a pod only once it has ended, and may excuse one that was disrupted. */
static lw_error *mark_failed(lw_context *ctx, const control *shared, const lw_object *pod) {
    lw_draft *draft = lw_draft_new(pod);
    lw_draft_set(draft, "/status/phase", "'Failed'");
    if (lw_object_has(pod, BY_NODE)) {
        lw_draft_set(draft, condition_pointer(pod, "DisruptionTarget").text,
                     "{type: 'DisruptionTarget', status: 'True', reason: 'DeletionByPodGC',"
                     " message: 'The node no longer exists', lastTransitionTime: %t}",
                     lw_now_ms());
    }
    return status_write(ctx, shared, PODS, pod, draft);
}

static lw_error *remove_pod(lw_context *ctx, const control *shared, const char *key,
                            const lw_object *pod) {
    const lw_delete_options at_once = {
        .size = sizeof at_once,
        .grace_period_seconds = LW_GRACE_NONE,
        .uid = lw_object_uid(pod),
    };
    lw_error *err = pod_has_ended(pod) ? NULL : mark_failed(ctx, shared, pod);
    if (!err && lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", -1) != 0)
        err = lw_delete(NULL, ctx, shared->client, PODS, key, &at_once);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

/* One that has no grace left and no finalizer is a moment from going anyway. */
static bool is_stuck_unscheduled(const lw_object *pod) {
    return !lw_object_has(pod, BY_NODE) && lw_object_is_being_deleted(pod) &&
           (lw_object_has(pod, "/metadata/finalizers/0") ||
            lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", 0) != 0);
}

static void index_stuck_unscheduled(lw_keys *keys, const lw_object *pod, void *argument) {
    (void)argument;
    if (is_stuck_unscheduled(pod))
        lw_keys_add(keys, NULL, NO_NODE);
}

/* The cache may be behind, so it takes the server's word. */
static lw_error *confirm_loss(bool *is_lost, lw_context *ctx, pod_collector *self,
                              lw_request *request) {
    const char *name = lw_request_key(request);
    int64_t left_ms = 0;
    lw_error *err = grace_left(&left_ms, self, name);
    if (!err && left_ms <= 0)
        err = lw_get(NULL, ctx, self->shared->client, NODES, name, NULL);
    *is_lost = lw_error_is(err, LW_ERROR_NOT_FOUND);
    if (!err)
        lw_request_requeue_after(request, left_ms > 0 ? left_ms : GRACE_MS);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    pod_collector *self = argument;
    const char *name = lw_request_key(request);
    bool are_abandoned = same_text(name, NO_NODE);
    lw_snapshot *pods = NULL;
    lw_error *err =
        lw_request_object(request)
            ? NULL
            : lw_informer_lookup(&pods, self->pods, are_abandoned ? NO_NODE : BY_NODE, name);
    size_t count = pods ? lw_snapshot_count(pods) : 0;
    if (count == 0)
        forget(find_missing(self, name));
    else if (!are_abandoned)
        err = confirm_loss(&are_abandoned, ctx, self, request);

    for (size_t i = 0; are_abandoned && i < count; i++)
        err = first_error(err, remove_pod(ctx, self->shared, lw_snapshot_key(pods, i),
                                          lw_snapshot_item(pods, i)));
    lw_snapshot_free(pods);
    return err;
}

static void add_absent_node(lw_keys *keys, const lw_object *pod, void *argument) {
    const pod_collector *self = argument;
    const char *name = lw_object_string(pod, BY_NODE, NULL);
    lw_object *node = NULL;
    if (name && !lw_informer_get(&node, self->nodes, name))
        lw_keys_add(keys, NULL, name);
    lw_object_unref(node);
    index_stuck_unscheduled(keys, pod, NULL);
}

lw_error *pod_collector_run(lw_context *ctx, const control *shared) {
    pod_collector self = {.shared = shared};
    lw_controller *controller = NULL;
    lw_error *err = control_informer(&self.pods, ctx, shared, PODS);
    if (!err)
        err = control_informer(&self.nodes, ctx, shared, NODES);
    if (!err)
        err = lw_informer_add_index(self.pods, BY_NODE, NULL, NULL);
    if (!err)
        err = lw_informer_add_index(self.pods, NO_NODE, index_stuck_unscheduled, NULL);
    if (!err)
        err = control_controller_new(&controller, ctx, NODES, reconcile, &self);
    if (!err)
        err = lw_controller_watches(controller, self.pods, add_absent_node, NULL);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    while (self.missing)
        forget(&self.missing);
    lw_informer_unref(self.nodes);
    lw_informer_unref(self.pods);
    return err;
}
