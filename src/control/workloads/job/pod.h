/* Reading and making a Job's pods. Nothing here writes. */
#pragma once

#include "workloads/failure_log.h"
#include "workloads/workload.h"

/* Keeps a pod until its Job's status has a record of how it ended. */
#define TRACKING_FINALIZER "batch.kubernetes.io/job-tracking"

enum {
    NO_INDEX = -1
};

static inline bool job_is_indexed_mode(const lw_object *job) {
    return text_at_equals(job, "/spec/completionMode", "Indexed");
}

static inline bool job_limits_each_index(const lw_object *job) {
    return lw_object_has(job, "/spec/backoffLimitPerIndex");
}

/* Whether a pod that is being deleted keeps its place until it has ended. */
static inline bool job_awaits_terminating_pods(const lw_object *job) {
    return text_at_equals(job, "/spec/podReplacementPolicy", "Failed");
}

/* NO_INDEX unless it has one of the Job's. */
int64_t job_pod_index(const lw_object *pod, const lw_object *job);

/* As near as the pod tells, in milliseconds since 1970. */
int64_t job_pod_ended_at(const lw_object *pod);

int64_t job_pod_restarts(const lw_object *pod);

typedef enum failure_action {
    FAILURE_COUNT,
    FAILURE_IGNORE,
    FAILURE_FAIL_INDEX,
    FAILURE_FAIL_JOB,
} failure_action;

typedef struct failure_ruling {
    failure_action action;
    size_t rule; /* the position of the rule that matched, if any did */
} failure_ruling;

/* What the podFailurePolicy makes of a failed pod. */
failure_ruling job_pod_ruling(const lw_object *pod, const lw_object *job);

/* Under backoffLimitPerIndex, a pod carries the failures of its index. */
typedef struct index_failures {
    int64_t counted;
    int64_t ignored;
} index_failures;

/* Those of a failed pod's index, its own among them. None for NULL. */
index_failures job_pod_index_failures(const lw_object *pod, const lw_object *job);

/* `index` may be NO_INDEX. `predecessor` is the failed pod that it replaces there, or NULL. */
lw_error *job_pod_new(lw_object **out, const lw_object *job, int64_t index,
                      const lw_object *predecessor);
