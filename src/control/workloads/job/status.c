#include "workloads/job/status.h"

#include "workloads/status.h"

#include <stdlib.h>

typedef struct job_condition {
    const char *type;
    const char *status;
    const char *reason;
    const char *message;
} job_condition;

/* Not lw_object_set_condition(): a Job's have a lastProbeTime, and no observedGeneration. */
static void set_condition(lw_draft *draft, const lw_object *job, job_condition wanted,
                          int64_t now_ms) {
    if (text_at_equals(lw_object_condition(job, wanted.type), "/status", wanted.status))
        return;
    lw_draft_set(draft, condition_pointer(job, wanted.type).text,
                 "{type: %s, status: %s, reason: %s, message: %s, lastProbeTime: %t,"
                 " lastTransitionTime: %t}",
                 wanted.type, wanted.status, wanted.reason, wanted.message, now_ms, now_ms);
}

static void set_counts(lw_draft *draft, const job_tally *tally) {
    status_set_count(draft, "/status/active", tally->active);
    status_set_count(draft, "/status/succeeded", tally->counted_successes);
    status_set_count(draft, "/status/failed", tally->counted_failures);
    lw_draft_set(draft, "/status/ready", "%I", tally->ready);
    lw_draft_set(draft, "/status/terminating", "%I", tally->terminating);

    lw_draft_set(draft, "/status/uncountedTerminatedPods", "{}");
    for (size_t i = 0; i < tally->member_count; i++) {
        const job_member *each = &tally->members[i];
        if (each->is_listed)
            lw_draft_set(draft,
                         each->fate == FATE_SUCCEEDED
                             ? "/status/uncountedTerminatedPods/succeeded/-"
                             : "/status/uncountedTerminatedPods/failed/-",
                         "%s", each->uid);
    }
}

static lw_error *set_indexes(lw_draft *draft, const char *pointer, const index_set *indexes,
                             bool is_shown_empty) {
    char *text = NULL;
    lw_error *err = index_set_to_text(&text, indexes);
    if (indexes->range_count > 0 || is_shown_empty)
        lw_draft_set(draft, pointer, "%s", text);
    else
        lw_draft_remove(draft, pointer);
    free(text);
    return err;
}

static void set_progress(lw_draft *draft, const lw_object *job, int64_t now_ms) {
    if (job_is_suspended(job)) {
        set_condition(draft, job,
                      (job_condition){"Suspended", "True", "JobSuspended", "Job suspended"},
                      now_ms);
        return;
    }
    if (job_is_resuming(job))
        set_condition(draft, job,
                      (job_condition){"Suspended", "False", "JobResumed", "Job resumed"}, now_ms);
    if (job_is_resuming(job) || !lw_object_has(job, "/status/startTime"))
        lw_draft_set(draft, "/status/startTime", "%t", now_ms);
}

static void set_ending(lw_draft *draft, const job_tally *tally, const job_verdict *verdict,
                       int64_t now_ms) {
    const lw_object *job = tally->job;
    job_condition condition = {verdict->ending->announced, "True", verdict->reason,
                               verdict->message};
    set_condition(draft, job, condition, now_ms);
    if (!lw_object_has(job, "/status/startTime"))
        lw_draft_set(draft, "/status/startTime", "%t", now_ms);
    if (tally->active + tally->terminating + tally->tracked > 0)
        return;

    condition.type = verdict->ending->final;
    set_condition(draft, job, condition, now_ms);
    if (verdict->ending == &job_success) /* the clock of an earlier leader may have been ahead */
        lw_draft_set(draft, "/status/completionTime", "%t",
                     greatest(now_ms, lw_object_time_ms(job, "/status/startTime", 0)));
}

lw_error *job_with_status(lw_object **out, const job_tally *tally, const job_verdict *verdict,
                          int64_t now_ms) {
    const lw_object *job = tally->job;
    lw_draft *draft = lw_draft_new(job);
    set_counts(draft, tally);
    if (verdict->ending)
        set_ending(draft, tally, verdict, now_ms);
    else
        set_progress(draft, job, now_ms);
    lw_error *err = first_error(
        set_indexes(draft, "/status/completedIndexes", &tally->completed_indexes, false),
        set_indexes(draft, "/status/failedIndexes", &tally->failed_indexes,
                    job_limits_each_index(job)));
    return first_error(err, lw_draft_finish(out, draft));
}
