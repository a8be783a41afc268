#include "workloads/replica_set/victims.h"

#include "support.h"
#include "workloads/status.h"

#include <stdlib.h>

#define DELETION_COST "controller.kubernetes.io/pod-deletion-cost"

enum {
    NANOSECONDS_PER_MS = 1000 * 1000
};

/* In order of weight. By each, the pod with the lower value goes first. */
enum criterion {
    IS_ASSIGNED,
    PHASE,
    IS_READY,
    IS_AVAILABLE, /* or a rollout could exceed its maxUnavailable */
    COST,
    SOLITUDE,
    TIME_READY,
    STEADINESS,
    SIDECAR_STEADINESS,
    AGE,
    CRITERION_COUNT,
};

typedef struct candidate {
    const lw_object *pod;
    const char *uid;
    int64_t merits[CRITERION_COUNT];
} candidate;

/* The node of each relative, sorted. */
typedef struct crowd {
    const char **nodes;
    size_t count;
} crowd;

static const char *node_of(const lw_object *pod) {
    return lw_object_string(pod, "/spec/nodeName", "");
}

/* How many of the crowd compare below `order` with `node`. */
static size_t count_below(const crowd *self, const char *node, int order) {
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(self->nodes[middle], node) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t count_on(const crowd *self, const char *node) {
    return (int64_t)(count_below(self, node, 1) - count_below(self, node, 0));
}

/* Times within a factor of two count as equal, so that one wave of pods thins out evenly. */
static int64_t magnitude_of_age(const lw_object *object, const char *pointer, int64_t now_ms) {
    int64_t age_ms = now_ms - lw_object_time_ms(object, pointer, now_ms);
    int64_t magnitude = 0;
    for (uint64_t age = age_ms > 0 ? (uint64_t)age_ms * NANOSECONDS_PER_MS : 0; age > 0; age /= 2)
        magnitude++;
    return magnitude;
}

static bool is_sidecar(const lw_object *pod, const char *name) {
    const lw_object *containers = lw_object_get(pod, "/spec/initContainers");
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        const lw_object *each = lw_object_item(containers, i);
        if (same_text(lw_object_string(each, "/name", ""), name))
            return same_text(lw_object_string(each, "/restartPolicy", ""), "Always");
    }
    return false;
}

static int64_t most_restarts(const lw_object *pod, bool of_sidecars) {
    const lw_object *statuses = lw_object_get(pod, of_sidecars ? "/status/initContainerStatuses"
                                                               : "/status/containerStatuses");
    int64_t most = 0;
    for (size_t i = 0; i < lw_object_count(statuses); i++) {
        const lw_object *each = lw_object_item(statuses, i);
        int64_t restarts = lw_object_integer(each, "/restartCount", 0);
        if (restarts > most &&
            (!of_sidecars || is_sidecar(pod, lw_object_string(each, "/name", ""))))
            most = restarts;
    }
    return most;
}

static int64_t rank_of_phase(const lw_object *pod) {
    const char *phase = lw_object_string(pod, "/status/phase", "");
    if (same_text(phase, "Running"))
        return 2;
    return same_text(phase, "Unknown") ? 1 : 0;
}

static candidate assess(const lw_object *pod, const crowd *relatives, const lw_object *set,
                        int64_t now_ms) {
    const char *cost = lw_object_annotation(pod, DELETION_COST);
    const lw_object *ready = pod_is_ready(pod) ? lw_object_condition(pod, "Ready") : NULL;
    return (candidate){
        .pod = pod,
        .uid = lw_object_uid(pod),
        .merits =
            {
                [IS_ASSIGNED] = *node_of(pod) != '\0',
                [PHASE] = rank_of_phase(pod),
                [IS_READY] = ready != NULL,
                [IS_AVAILABLE] = pod_available_at(pod, set) <= now_ms,
                [COST] = cost ? strtoll(cost, NULL, 10) : 0,
                [SOLITUDE] = -count_on(relatives, node_of(pod)),
                [TIME_READY] = magnitude_of_age(ready, "/lastTransitionTime", now_ms),
                [STEADINESS] = -most_restarts(pod, false),
                [SIDECAR_STEADINESS] = -most_restarts(pod, true),
                [AGE] = magnitude_of_age(pod, "/metadata/creationTimestamp", now_ms),
            },
    };
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    for (size_t i = 0; i < CRITERION_COUNT; i++) {
        if (a->merits[i] != b->merits[i])
            return a->merits[i] < b->merits[i] ? -1 : 1;
    }
    return strcmp(a->uid, b->uid);
}

lw_error *victims_sort(pod_list pods, pod_list relatives, const lw_object *set, int64_t now_ms) {
    crowd others = {(const char **)calloc(relatives.count + 1, sizeof(char *)), relatives.count};
    candidate *candidates = calloc(pods.count + 1, sizeof *candidates);
    bool has_memory = others.nodes && candidates;
    if (has_memory) {
        for (size_t i = 0; i < others.count; i++)
            others.nodes[i] = node_of(relatives.items[i]);
        qsort((void *)others.nodes, others.count, sizeof *others.nodes, compare_names);

        for (size_t i = 0; i < pods.count; i++)
            candidates[i] = assess(pods.items[i], &others, set, now_ms);
        qsort(candidates, pods.count, sizeof *candidates, compare_candidates);
        for (size_t i = 0; i < pods.count; i++)
            pods.items[i] = candidates[i].pod;
    }
    free(candidates);
    free((void *)others.nodes);
    return has_memory ? NULL : out_of_memory();
}
