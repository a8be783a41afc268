/* An eviction lowers the budget's disruptionsAllowed and lists the pod in disruptedPods. Such a pod
 * counts as unhealthy until the cache shows its deletion, and the status is written over the
 * version that was read, so a stale cache never gives back what an eviction has taken. */
#include "workloads/disruption.h"

#include "workloads/dependents.h"
#include "workloads/deployment/deployment.h"
#include "workloads/replica_set/replica_set.h"
#include "workloads/stateful_set/stateful_set.h"
#include "workloads/status.h"
#include "workloads/workload.h"

#include <stdio.h>

#define BUDGETS "policy/v1/poddisruptionbudgets"
#define BY_NAMESPACE "/metadata/namespace"
#define ALLOWED "DisruptionAllowed"

enum {
    CACHED_KIND_COUNT = 3,
    EVICTION_PATIENCE_MS = 2 * 60 * 1000, /* after which a pod that is still there was spared */
    UNCACHED_RECHECK_MS = 30 * 1000,
};

static const struct {
    const char *kind;
    const char *resource;
} cached_kinds[CACHED_KIND_COUNT] = {
    {"ReplicaSet", REPLICA_SETS},
    {"Deployment", DEPLOYMENTS},
    {"StatefulSet", STATEFUL_SETS},
};

typedef struct budget_keeper {
    const control *shared;
    lw_informer *budgets;
    lw_informer *pods;
    lw_informer *owners[CACHED_KIND_COUNT];
} budget_keeper;

/* One reconcile. */
typedef struct audit {
    lw_context *ctx;
    const budget_keeper *keeper;
    lw_request *request;
    const lw_object *budget;
    pod_list pods; /* that it covers */
} audit;

/* Gives the owner itself, or its Scale. Both have spec.replicas and the owner's uid. */
static lw_error *find_owner(lw_object **out, const audit *self, const lw_object *reference) {
    const char *kind = lw_object_string(reference, "/kind", "");
    const char *group_version = lw_object_string(reference, "/apiVersion", "");
    object_key key;
    snprintf(key.text, sizeof key.text, "%s/%s", lw_object_namespace(self->budget),
             lw_object_string(reference, "/name", ""));
    for (size_t i = 0; i < CACHED_KIND_COUNT; i++) {
        if (same_text(group_version, "apps/v1") && same_text(kind, cached_kinds[i].kind) &&
            lw_informer_get(out, self->keeper->owners[i], key.text))
            return NULL;
    }

    const lw_get_options options = {.size = sizeof options, .subresource = "scale"};
    const char *slash = strchr(group_version, '/');
    object_key resource;
    snprintf(resource.text, sizeof resource.text, "%s%s%.*s", kind, slash ? "." : "",
             slash ? (int)(slash - group_version) : 0, group_version);
    lw_request_requeue_after(self->request, UNCACHED_RECHECK_MS);
    lw_error *err =
        lw_get(out, self->ctx, self->keeper->shared->client, resource.text, key.text, &options);
    return lw_error_wrap(err, "cannot read the scale of %s %s", kind, key.text);
}

static bool is_deployment(const lw_object *reference) {
    return text_at_equals(reference, "/kind", "Deployment") &&
           text_at_equals(reference, "/apiVersion", "apps/v1");
}

/* Adds a pod's controller to `*scales`, which maps uids to replicas. The sets of a Deployment all
 * stand for that, and are noted with none. */
static lw_error *note_scale(lw_object **scales, const audit *self, const lw_object *reference,
                            bool is_direct) {
    const char *uid = lw_object_string(reference, "/uid", "");
    if (!reference || lw_object_member(*scales, uid))
        return NULL;

    lw_object *owner = NULL;
    lw_object *more = NULL;
    lw_error *err = find_owner(&owner, self, reference);
    const lw_object *parent = lw_object_controller(owner);
    bool defers = is_direct && is_deployment(parent);
    if (!err)
        err = lw_object_merge(&more, *scales, "{%s: %I}", uid,
                              defers ? 0 : lw_object_integer(owner, "/spec/replicas", 0));
    if (!err) {
        lw_object_unref(*scales);
        *scales = more;
    }
    if (!err && defers)
        err = note_scale(scales, self, parent, false);
    lw_object_unref(owner);
    return err;
}

/* How many pods the controllers of the covered ones want. */
static lw_error *sum_scales(int64_t *out, const audit *self) {
    lw_object *scales = NULL;
    lw_error *err = lw_object_build(&scales, "{}");
    for (size_t i = 0; !err && i < self->pods.count; i++)
        err = note_scale(&scales, self, lw_object_controller(self->pods.items[i]), true);
    *out = 0;
    for (size_t i = 0; i < lw_object_count(scales); i++)
        *out += lw_object_integer(lw_object_item(scales, i), "", 0);
    lw_object_unref(scales);
    return err;
}

static lw_error *count_wanted(int64_t *expected, int64_t *desired, const audit *self) {
    const lw_object *available = lw_object_get(self->budget, "/spec/minAvailable");
    const lw_object *unavailable = lw_object_get(self->budget, "/spec/maxUnavailable");
    *expected = available ? (int64_t)self->pods.count : 0;
    lw_error *err = unavailable || lw_object_type(available) == LW_TYPE_STRING
                        ? sum_scales(expected, self)
                        : NULL;
    *desired = unavailable ? greatest(*expected - share_of(unavailable, *expected, true), 0)
                           : share_of(available, *expected, true);
    return err;
}

/* Also lists the evictions that are still to show. */
static int64_t count_healthy(lw_draft *draft, const audit *self) {
    const lw_object *disrupted = lw_object_get(self->budget, "/status/disruptedPods");
    int64_t healthy = 0;
    lw_draft_remove(draft, "/status/disruptedPods");
    for (size_t i = 0; i < self->pods.count; i++) {
        const lw_object *pod = self->pods.items[i];
        if (lw_object_is_being_deleted(pod))
            continue;
        const lw_object *evicted_at = lw_object_member(disrupted, lw_object_name(pod));
        int64_t spared_ms = lw_object_time_ms(evicted_at, "", 0) + EVICTION_PATIENCE_MS;
        if (!evicted_at || spared_ms <= lw_now_ms()) {
            healthy += pod_is_ready(pod);
            continue;
        }
        lw_draft_merge(draft, "{status: {disruptedPods: {%s: %o}}}", lw_object_name(pod),
                       evicted_at);
        requeue_at(self->request, spared_ms);
    }
    return healthy;
}

/* If the pods cannot be counted, none may go, and the condition says why. */
static lw_error *report(const audit *self) {
    int64_t expected = 0;
    int64_t desired = 0;
    lw_error *failure = count_wanted(&expected, &desired, self);
    lw_draft *draft = lw_draft_new(self->budget);
    int64_t healthy = count_healthy(draft, self);
    int64_t allowed = failure || expected == 0 ? 0 : greatest(healthy - desired, 0);
    lw_draft_merge(draft,
                   "{status: {observedGeneration: %o, expectedPods: %I, desiredHealthy: %I,"
                   " currentHealthy: %I, disruptionsAllowed: %I}}",
                   lw_object_get(self->budget, "/metadata/generation"), expected, desired, healthy,
                   allowed);

    const char *reason = allowed > 0 ? "SufficientPods" : "InsufficientPods";
    lw_object *counted = NULL;
    lw_object *edited = NULL;
    lw_error *err = lw_draft_finish(&counted, draft);
    if (!err)
        err = lw_object_set_condition(
            &edited, counted, ALLOWED, allowed > 0 ? LW_CONDITION_TRUE : LW_CONDITION_FALSE,
            failure ? "SyncFailed" : reason, failure ? lw_error_message(failure) : "");
    if (!err && edited != self->budget)
        err = status_write(self->ctx, self->keeper->shared, BUDGETS, self->budget,
                           lw_draft_new(edited));
    lw_object_unref(edited);
    lw_object_unref(counted);
    return first_error(err, failure);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    audit self = {ctx, argument, request, lw_request_object(request)};
    if (!self.budget)
        return NULL;

    const lw_object *covered = lw_object_get(self.budget, "/spec/selector");
    lw_selector *selector = NULL; /* without one, it covers no pod */
    lw_snapshot *nearby = NULL;
    lw_error *err = covered ? lw_selector_from_object(&selector, covered) : NULL;
    if (!err)
        err = lw_informer_lookup(&nearby, self.keeper->pods, BY_NAMESPACE,
                                 lw_object_namespace(self.budget));
    if (!err && !pod_list_reserve(&self.pods, lw_snapshot_count(nearby)))
        err = out_of_memory();
    for (size_t i = 0; self.pods.items && i < lw_snapshot_count(nearby); i++) {
        if (lw_selector_matches(selector, lw_snapshot_item(nearby, i)))
            pod_list_add(&self.pods, lw_snapshot_item(nearby, i));
    }
    if (self.pods.items)
        err = report(&self);
    dependents_pace(request, lw_snapshot_count(nearby));

    pod_list_clear(&self.pods);
    lw_snapshot_free(nearby);
    lw_selector_free(selector);
    return err;
}

static void add_nearby_budgets(lw_keys *keys, const lw_object *object, void *argument) {
    const budget_keeper *self = argument;
    control_add_keys(keys, self->shared, self->budgets, BY_NAMESPACE, lw_object_namespace(object));
}

static lw_error *follow(lw_informer **out, lw_context *ctx, const budget_keeper *self,
                        lw_controller *controller, const char *resource,
                        lw_filter_function *filter) {
    lw_error *err = control_informer(out, ctx, self->shared, resource);
    return err ? err : lw_controller_watches(controller, *out, add_nearby_budgets, filter);
}

lw_error *disruption_run(lw_context *ctx, const control *shared) {
    budget_keeper self = {.shared = shared};
    lw_controller *controller = NULL;
    lw_error *err = control_informer(&self.budgets, ctx, shared, BUDGETS);
    if (!err)
        err = lw_informer_add_index(self.budgets, BY_NAMESPACE, NULL, NULL);
    if (!err)
        err = control_controller_new(&controller, ctx, BUDGETS, reconcile, &self);
    if (!err)
        err = follow(&self.pods, ctx, &self, controller, PODS, NULL);
    if (!err)
        err = lw_informer_add_index(self.pods, BY_NAMESPACE, NULL, NULL);
    for (size_t i = 0; !err && i < CACHED_KIND_COUNT; i++)
        err = follow(&self.owners[i], ctx, &self, controller, cached_kinds[i].resource,
                     lw_filter_generation_changed);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    for (size_t i = 0; i < CACHED_KIND_COUNT; i++)
        lw_informer_unref(self.owners[i]);
    lw_informer_unref(self.pods);
    lw_informer_unref(self.budgets);
    return err;
}
