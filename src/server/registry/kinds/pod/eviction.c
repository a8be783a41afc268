/* An eviction is a deletion that first takes one disruption from the pod's budget. That is a
 * compare-and-swap, so evictions that race never take more than the budget has. */
#include "cache/snapshot.h"
#include "registry/admission.h"
#include "registry/kinds/pod/pod.h"
#include "registry/metadata.h"
#include "registry/storage.h"

#include <inttypes.h>

enum {
    MOST_ATTEMPTS = 20,
    MOST_DISRUPTED_PODS = 2000,
    RETRY_SECONDS = 10,
};

static const resource *budgets(const operation *op) {
    return registry_builtin(op->registry, "policy", "poddisruptionbudgets");
}

static lw_error *refuse_for_now(arena *arena, const char *cause, bool is_brief) {
    lw_error *err =
        error_with_code(HTTP_TOO_MANY_REQUESTS, "TooManyRequests",
                        "Cannot evict pod as it would violate the pod's disruption budget.");
    if (is_brief)
        err = error_with_details(err, json_build(arena, "{retryAfterSeconds: %d}", RETRY_SECONDS));
    return status_add_cause(err, "DisruptionBudget", NULL, cause);
}

static lw_error *refuse_as_unsettled(arena *arena, const json *budget) {
    return refuse_for_now(arena,
                          arena_printf(arena,
                                       "The disruption budget %s is still being processed by the "
                                       "server.",
                                       json_text_at(budget, "metadata.name")),
                          true);
}

static bool budget_covers(const json *budget, const json *pod) {
    const json *label_selector = json_at(budget, "spec.selector");
    selector parsed = {0};
    lw_error *err = selector_from_json(&parsed, budget->arena, label_selector);
    bool covers =
        !err && label_selector && selector_matches_labels(&parsed, json_at(pod, "metadata.labels"));
    lw_error_free(err);
    return covers;
}

static json *find_budgets(const operation *op, const json *pod) {
    const resource *source = budgets(op);
    const filter nearby = {.namespace = op->namespace};
    json *found = json_new_array(op->arena);
    snapshot *now = snapshot_now(source->collection);
    scan candidates = scan_begin(now, &nearby, NULL);
    for (const record *stored; (stored = scan_next(&candidates));) {
        json *budget = resource_read(source, op->arena, stored);
        if (budget_covers(budget, pod))
            json_append(found, budget);
    }
    snapshot_free(now);
    return found;
}

static lw_error *check_budget(const operation *op, const json *budget) {
    const json *status = json_get(budget, "status");
    if (json_integer_at(status, "observedGeneration", 0) <
        json_integer_at(budget, "metadata.generation", 0))
        return refuse_as_unsettled(op->arena, budget);
    if (json_count(json_get(status, "disruptedPods")) > MOST_DISRUPTED_PODS)
        return status_forbidden((subject){"policy", "poddisruptionbudget", op->name},
                                "too many evictions await the disruption controller");
    if (json_integer_at(status, "disruptionsAllowed", 0) > 0)
        return NULL;
    return refuse_for_now(op->arena,
                          arena_printf(op->arena,
                                       "The disruption budget %s needs %" PRId64
                                       " healthy pods and has %" PRId64 " currently",
                                       op->name, json_integer_at(status, "desiredHealthy", 0),
                                       json_integer_at(status, "currentHealthy", 0)),
                          false);
}

static void note_exhaustion(json *budget) {
    json *condition = find_condition(budget, "DisruptionAllowed");
    if (!condition)
        condition = json_append(json_ensure_array(budget, "status.conditions"),
                                json_build(budget->arena, "{type: 'DisruptionAllowed'}"));
    if (!text_at_is(condition, "status", "False"))
        json_set(condition, "lastTransitionTime", json_now(budget->arena));
    json_set_text(condition, "status", "False");
    json_set_text(condition, "reason", "InsufficientPods");
    json_set_text(condition, "message", "");
    json_copy_at(condition, json_get(budget, "status"), "observedGeneration");
}

static lw_error *plan_spending(plan *out, operation *op, const json *current, void *pod_name) {
    lw_error *err = current ? check_budget(op, current) : status_not_found(operation_subject(op));
    if (err)
        return err;

    json *budget = json_clone(op->arena, current);
    json *status = json_get(budget, "status");
    int64_t left = json_integer_at(status, "disruptionsAllowed", 0) - 1;
    json_set_integer(status, "disruptionsAllowed", left);
    json_set(json_ensure_object(status, "disruptedPods"), pod_name, json_now(op->arena));
    if (left == 0)
        note_exhaustion(budget);
    admission_record_fields(op, budget, current);
    *out = (plan){PLAN_PUT, budget};
    return NULL;
}

static lw_error *spend(const operation *op, const json *budget) {
    operation on_budget = operation_by_server(op->registry, op->arena, budgets(op), op->namespace,
                                              json_text_at(budget, "metadata.name"));
    on_budget.subresource = "status";
    on_budget.is_dry_run = op->is_dry_run;
    outcome ignored;
    return storage_change(&ignored, &on_budget, plan_spending, (void *)op->name);
}

static lw_error *plan_marking(plan *out, operation *op, const json *current, void *preconditions) {
    if (!current)
        return status_not_found(operation_subject(op));
    JSON_EACH_MEMBER(required, preconditions) {
        const char *actual = json_text_at(json_get(current, "metadata"), required->key);
        if (!text_equal(json_text(required->value), actual))
            return status_conflict((subject){"", "Pod", op->name},
                                   "the %s in the precondition (%s) does not match the pod's (%s)",
                                   required->key, json_text(required->value), actual);
    }
    *out = (plan){PLAN_PUT, json_clone(op->arena, current)};
    pod_set_condition(out->object, "DisruptionTarget", "True", "EvictionByEvictionAPI",
                      "Eviction API: evicting");
    return NULL;
}

/* If the verdict rests on the state of a pod, `judged` is that pod, and it must be unchanged. */
static lw_error *mark_and_delete(operation *op, const json *asked, const json *judged) {
    json *options = json_clone(op->arena, asked);
    if (judged && !json_has(options, "preconditions.resourceVersion"))
        json_copy_at(json_ensure_object(options, "preconditions"), json_get(judged, "metadata"),
                     "resourceVersion");
    json *preconditions = json_get(options, "preconditions");

    outcome marked;
    lw_error *err = storage_change(&marked, op, plan_marking, preconditions);
    if (err)
        return err;
    if (json_has(preconditions, "resourceVersion"))
        json_copy_at(preconditions, json_get(marked.object, "metadata"), "resourceVersion");
    outcome ignored;
    return registry_delete(&ignored, op, options);
}

/* A pod that is not ready serves nobody, so it may go without cost. */
static bool goes_free(const json *budget, const json *pod) {
    int64_t desired = json_integer_at(budget, "status.desiredHealthy", 0);
    return !condition_is_true(pod, "Ready") &&
           (text_at_is(budget, "spec.unhealthyPodEvictionPolicy", "AlwaysAllow") ||
            (desired > 0 && json_integer_at(budget, "status.currentHealthy", 0) >= desired));
}

static lw_error *evict_running(operation *op, const json *options, const json *pod) {
    const json *covering = find_budgets(op, pod);
    if (json_count(covering) > 1)
        return status_unexplained("This pod has more than one PodDisruptionBudget, which the "
                                  "eviction subresource does not support.");
    const json *budget = json_item(covering, 0);
    if (!budget || !goes_free(budget, pod)) {
        lw_error *err = budget ? spend(op, budget) : NULL;
        return err ? err : mark_and_delete(op, options, NULL);
    }

    lw_error *err = mark_and_delete(op, options, pod);
    if (!lw_error_is(err, LW_ERROR_CONFLICT) || json_has(options, "preconditions"))
        return err;
    lw_error_free(err);
    return refuse_as_unsettled(op->arena, budget);
}

static lw_error *evict(operation *op, const json *options) {
    for (int attempt = 1;; attempt++) {
        lw_error *err = registry_catch_up(op->registry);
        if (err)
            return err;
        const json *pod = registry_peek(op->resource, op->arena, op->namespace, op->name);
        if (!pod)
            return status_not_found(operation_subject(op));
        if (pod_phase_is_final(pod) || json_has(pod, "metadata.deletionTimestamp"))
            return mark_and_delete(op, options, NULL);
        if (!text_at_is(pod, "status.phase", "Pending"))
            return evict_running(op, options, pod);

        err = mark_and_delete(op, options, pod);
        if (!lw_error_is(err, LW_ERROR_CONFLICT) || attempt == MOST_ATTEMPTS ||
            json_has(options, "preconditions.resourceVersion"))
            return err;
        lw_error_free(err);
    }
}

lw_error *pod_evict(json **out, operation *op, json *eviction) {
    if (!text_at_is(eviction, "metadata.name", op->name))
        return status_bad_request("name in URL does not match name in Eviction object");
    const json *options = json_ensure_object(eviction, "deleteOptions");
    operation on_pod = *op;
    on_pod.subresource = "";
    on_pod.is_dry_run |= json_has(options, "dryRun");

    *out = status_created(op->arena);
    lw_error *err = admission_check_namespace(op, true);
    if (!err)
        err = registry_check_delete_options(options);
    return err ? err : evict(&on_pod, options);
}
