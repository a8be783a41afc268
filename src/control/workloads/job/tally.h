/* Where a Job stands, from its status and its pods. Nothing here writes.
 *
 * A pod that has ended is counted exactly once, in three steps, any of which may be repeated:
 *
 *   1. Its uid is listed in status.uncountedTerminatedPods.
 *   2. It loses the tracking finalizer.
 *   3. When the cache shows that, one write drops the uid and adds to the counter.
 *
 * An Indexed Job's successes need no list, since adding an index twice changes nothing. */
#pragma once

#include "workloads/job/indexes.h"
#include "workloads/job/pod.h"

typedef enum pod_fate {
    FATE_NONE, /* not yet, or counted long ago */
    FATE_SUCCEEDED,
    FATE_FAILED,
    FATE_EXCUSED, /* failed, and the podFailurePolicy ignores it */
    FATE_VOID,    /* to be let go uncounted */
} pod_fate;

typedef struct job_member {
    const lw_object *pod;
    const char *uid;
    int64_t index;
    pod_fate fate;   /* only of one that is tracked */
    bool is_tracked; /* has the finalizer */
    bool is_listed;  /* in uncountedTerminatedPods */
    bool is_active;
    bool is_terminating;
} job_member;

typedef struct job_tally {
    const lw_object *job;
    job_member *members; /* by index; without those that are counted and done with */
    size_t member_count;

    int64_t active;
    int64_t ready;
    int64_t terminating;
    int64_t tracked;

    int64_t counted_successes; /* for the status */
    int64_t counted_failures;
    int64_t successes; /* those, and what is on its way there */
    int64_t failures;
    index_set completed_indexes;
    index_set failed_indexes;
} job_tally;

/* It borrows the objects. Clear it whatever the outcome. */
lw_error *job_tally_make(job_tally *out, const lw_object *job, pod_list pods);
void job_tally_clear(job_tally *tally);

static inline bool job_member_has_failed(const job_member *member) {
    return member->fate == FATE_FAILED || member->fate == FATE_EXCUSED;
}

/* Whether the index has succeeded, or failed for good. */
static inline bool job_index_is_settled(const job_tally *tally, int64_t index) {
    return index_set_has(&tally->completed_indexes, index) ||
           index_set_has(&tally->failed_indexes, index);
}
