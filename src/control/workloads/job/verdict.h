/* Whether a Job has succeeded or failed. Nothing here writes.
 *
 * A verdict is first announced by one condition, and cannot be taken back. A second condition makes
 * it final once the last pod has stopped and been counted. */
#pragma once

#include "workloads/job/tally.h"

typedef struct job_ending {
    const char *announced;
    const char *final;
} job_ending;

extern const job_ending job_success;
extern const job_ending job_failure;

typedef struct job_verdict {
    const job_ending *ending; /* NULL while the Job goes on */
    const char *reason;
    char message[512];
} job_verdict;

/* The final condition, or NULL. */
const lw_object *job_final_condition(const lw_object *job);

static inline bool job_is_suspended(const lw_object *job) {
    return lw_object_boolean(job, "/spec/suspend", false);
}

/* It is no longer suspended, and its status is yet to say so. */
static inline bool job_is_resuming(const lw_object *job) {
    return !job_is_suspended(job) &&
           lw_object_condition_status(job, "Suspended") == LW_CONDITION_TRUE;
}

/* When activeDeadlineSeconds ends, or LW_FOREVER. */
int64_t job_deadline_ms(const lw_object *job, int64_t now_ms);

/* The reason may be borrowed from the Job. */
lw_error *job_verdict_reach(job_verdict *out, const job_tally *tally, int64_t now_ms);
