/* A pod as `kubectl get` shows it. */
#include "hash_map.h"
#include "registry/kinds/cells.h"
#include "registry/kinds/pod/pod.h"

#include <inttypes.h>

const table_column pod_columns[] = {
    NAME_COLUMN,
    {"Ready"},
    {"Status"},
    {"Restarts"},
    AGE_COLUMN,
    {"IP", .priority = 1},
    {"Node", .priority = 1},
    {"Nominated Node", .priority = 1},
    {"Readiness Gates", .priority = 1},
    {0},
};

typedef struct restarts {
    int64_t count;
    const char *last_time; /* in UTC, so such times sort as text */
} restarts;

typedef struct summary {
    arena *arena;
    const char *status;
    size_t ready;
    size_t total;
    restarts of_init;    /* of the init containers that have been reached */
    restarts of_lasting; /* of sidecars and ordinary containers */
} summary;

static void count_restarts(restarts *tally, const json *container) {
    tally->count += json_integer_at(container, "restartCount", 0);
    const char *time = json_text_at(container, "lastState.terminated.finishedAt");
    if (*time && (!tally->last_time || strcmp(time, tally->last_time) > 0))
        tally->last_time = time;
}

/* NULL if it has not ended. */
static const char *describe_end(arena *arena, const json *container) {
    const json *end = json_at(container, "state.terminated");
    if (!end || json_has(end, "reason"))
        return text_or_null(json_text_at(end, "reason"));
    if (json_has(end, "signal"))
        return arena_printf(arena, "Signal:%" PRId64, json_integer_at(end, "signal", 0));
    return arena_printf(arena, "ExitCode:%" PRId64, json_integer_at(end, "exitCode", 0));
}

static const char *describe_init(const json *pod, const json *container, size_t index) {
    const char *reason = describe_end(pod->arena, container);
    if (!reason && !text_at_is(container, "state.waiting.reason", "PodInitializing"))
        reason = text_or_null(json_text_at(container, "state.waiting.reason"));
    if (reason)
        return arena_printf(pod->arena, "Init:%s", reason);
    return arena_printf(pod->arena, "Init:%zu/%zu", index,
                        json_count(json_at(pod, "spec.initContainers")));
}

/* Returns whether they are all done. */
static bool sum_up_init_containers(summary *self, const json *pod) {
    hash_map sidecars = {0};
    JSON_EACH_ITEM(container, json_at(pod, "spec.initContainers")) {
        if (is_sidecar(container))
            hash_map_put(&sidecars, json_text_at(container, "name"), container);
    }
    self->total += sidecars.count;

    bool is_done = true;
    JSON_EACH_ITEM(container, json_at(pod, "status.initContainerStatuses")) {
        bool lasts = hash_map_get(&sidecars, json_text_at(container, "name"));
        count_restarts(&self->of_init, container);
        if (lasts)
            count_restarts(&self->of_lasting, container);
        if (json_integer_at(container, "state.terminated.exitCode", 1) == 0)
            continue;
        is_done = lasts && json_true_at(container, "started");
        if (!is_done) {
            self->status = describe_init(pod, container, container_index);
            break;
        }
        self->ready += json_true_at(container, "ready");
    }
    hash_map_free(&sidecars);
    return is_done;
}

static void sum_up_containers(summary *self, const json *pod) {
    const char *first_reason = NULL;
    bool has_running = false;
    JSON_EACH_ITEM(container, json_at(pod, "status.containerStatuses")) {
        count_restarts(&self->of_lasting, container);
        const char *reason = text_or_null(json_text_at(container, "state.waiting.reason"));
        if (!reason)
            reason = describe_end(self->arena, container);
        if (!reason && json_true_at(container, "ready") && json_has(container, "state.running")) {
            has_running = true;
            self->ready++;
        }
        if (!first_reason)
            first_reason = reason;
    }
    if (first_reason)
        self->status = first_reason;
    if (has_running && text_equal(self->status, "Completed"))
        self->status = condition_is_true(pod, "Ready") ? "Running" : "NotReady";
}

static void cell_restarts(json *cells, restarts tally) {
    if (tally.count != 0 && tally.last_time)
        cell_printf(cells, "%" PRId64 " (%s ago)", tally.count,
                    age_text(cells->arena, tally.last_time));
    else
        cell_printf(cells, "%" PRId64, tally.count);
}

static void cell_readiness_gates(json *cells, const json *pod) {
    const json *gates = json_at(pod, "spec.readinessGates");
    if (!gates) {
        cell_text(cells, CELL_NONE);
        return;
    }
    hash_map met = {0};
    JSON_EACH_ITEM(condition, json_at(pod, "status.conditions")) {
        if (text_at_is(condition, "status", "True"))
            hash_map_put(&met, json_text_at(condition, "type"), condition);
    }
    size_t open = 0;
    JSON_EACH_ITEM(gate, gates)
        open += hash_map_get(&met, json_text_at(gate, "conditionType")) != NULL;
    hash_map_free(&met);
    cell_printf(cells, "%zu/%zu", open, json_count(gates));
}

void pod_fill_row(json *cells, const json *pod, const resource *self) {
    (void)self;
    summary all = {
        .arena = cells->arena,
        .status =
            json_text_at(pod, json_has(pod, "status.reason") ? "status.reason" : "status.phase"),
        .total = json_count(json_at(pod, "spec.containers")),
    };
    if (text_at_is(find_condition(pod, "PodScheduled"), "reason", "SchedulingGated"))
        all.status = "SchedulingGated";
    bool has_started = sum_up_init_containers(&all, pod) || condition_is_true(pod, "Initialized");
    if (has_started)
        sum_up_containers(&all, pod);
    if (json_has(pod, "metadata.deletionTimestamp")) {
        if (text_at_is(pod, "status.reason", "NodeLost"))
            all.status = "Unknown";
        else if (!pod_phase_is_final(pod))
            all.status = "Terminating";
    }

    cell_name(cells, pod);
    cell_printf(cells, "%zu/%zu", all.ready, all.total);
    cell_text(cells, all.status);
    cell_restarts(cells, has_started ? all.of_lasting : all.of_init);
    cell_age(cells, pod);
    cell_text_or(cells, json_text_at(pod, "status.podIP"), CELL_NONE);
    cell_text_or(cells, json_text_at(pod, "spec.nodeName"), CELL_NONE);
    cell_text_or(cells, json_text_at(pod, "status.nominatedNodeName"), CELL_NONE);
    cell_readiness_gates(cells, pod);
}

json *pod_row_conditions(const json *pod) {
    if (!pod_phase_is_final(pod))
        return NULL;
    const char *phase = json_text_at(pod, "status.phase");
    return json_build(
        pod->arena, "[{type: 'Completed', status: 'True', reason: %s, message: %s}]", phase,
        text_equal(phase, "Failed") ? "The pod failed." : "The pod has completed successfully.");
}
