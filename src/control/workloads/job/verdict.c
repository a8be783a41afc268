#include "workloads/job/verdict.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const job_ending job_success = {"SuccessCriteriaMet", "Complete"};
const job_ending job_failure = {"FailureTarget", "Failed"};

enum {
    DEFAULT_BACKOFF_LIMIT = 6
};

static const lw_object *true_condition(const lw_object *job, const char *type) {
    const lw_object *condition = lw_object_condition(job, type);
    return text_at_equals(condition, "/status", "True") ? condition : NULL;
}

const lw_object *job_final_condition(const lw_object *job) {
    const lw_object *complete = true_condition(job, job_success.final);
    return complete ? complete : true_condition(job, job_failure.final);
}

int64_t job_deadline_ms(const lw_object *job, int64_t now_ms) {
    int64_t seconds = lw_object_integer(job, "/spec/activeDeadlineSeconds", INT64_MAX);
    if (seconds > INT32_MAX || job_is_suspended(job))
        return LW_FOREVER;
    int64_t start_ms =
        job_is_resuming(job) ? now_ms : lw_object_time_ms(job, "/status/startTime", now_ms);
    return start_ms + seconds * MILLISECONDS_PER_SECOND;
}

/* The first verdict stands. */
LW_PRINTF(4, 5)
static void declare(job_verdict *verdict, const job_ending *ending, const char *reason,
                    const char *format, ...) {
    if (verdict->ending)
        return;
    verdict->ending = ending;
    verdict->reason = reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->message, sizeof verdict->message, format, arguments);
    va_end(arguments);
}

static void recall(job_verdict *verdict, const lw_object *job, const job_ending *ending) {
    const lw_object *condition = true_condition(job, ending->announced);
    if (condition)
        declare(verdict, ending, lw_object_string(condition, "/reason", ""), "%s",
                lw_object_string(condition, "/message", ""));
}

static void apply_failure_policy(job_verdict *verdict, const job_tally *tally) {
    for (size_t i = 0; i < tally->member_count; i++) {
        const job_member *each = &tally->members[i];
        if (each->fate != FATE_FAILED)
            continue;
        failure_ruling ruling = job_pod_ruling(each->pod, tally->job);
        if (ruling.action == FAILURE_FAIL_JOB)
            declare(verdict, &job_failure, "PodFailurePolicy",
                    "Pod %s failed in a way that matches the FailJob rule at index %zu",
                    lw_object_name(each->pod), ruling.rule);
    }
}

/* Under restartPolicy OnFailure it is the containers that are retried, and not the pods. */
static bool has_restarted_too_often(const job_tally *tally, int64_t limit) {
    if (!text_at_equals(tally->job, "/spec/template/spec/restartPolicy", "OnFailure"))
        return false;
    int64_t restarts = 0;
    for (size_t i = 0; i < tally->member_count; i++) {
        if (!pod_has_ended(tally->members[i].pod))
            restarts += job_pod_restarts(tally->members[i].pod);
    }
    return restarts >= greatest(limit, 1);
}

static void apply_limits(job_verdict *verdict, const job_tally *tally, int64_t now_ms) {
    const lw_object *job = tally->job;
    int64_t limit = lw_object_integer(job, "/spec/backoffLimit", DEFAULT_BACKOFF_LIMIT);
    if (tally->failures > limit || has_restarted_too_often(tally, limit))
        declare(verdict, &job_failure, "BackoffLimitExceeded",
                "The job has used up its backoff limit of %" PRId64, limit);
    if (job_deadline_ms(job, now_ms) <= now_ms)
        declare(verdict, &job_failure, "DeadlineExceeded",
                "The job was still active at its deadline");

    int64_t failed = index_set_count(&tally->failed_indexes);
    if (failed > lw_object_integer(job, "/spec/maxFailedIndexes", INT64_MAX))
        declare(verdict, &job_failure, "MaxFailedIndexesExceeded",
                "More indexes have failed than maxFailedIndexes allows");
    if (failed > 0 && failed + tally->successes >= lw_object_integer(job, "/spec/completions", 0))
        declare(verdict, &job_failure, "FailedIndexes", "Every index has ended, and some failed");
}

static lw_error *apply_success_rule(job_verdict *verdict, const job_tally *tally,
                                    const lw_object *rule, size_t position) {
    const char *text = lw_object_string(rule, "/succeededIndexes", NULL);
    index_set named = {0};
    lw_error *err = index_set_add_text(&named, text ? text : "",
                                       lw_object_integer(tally->job, "/spec/completions", 0));
    int64_t needed = lw_object_integer(rule, "/succeededCount", index_set_count(&named));
    int64_t reached =
        text ? index_set_count_common(&named, &tally->completed_indexes) : tally->successes;
    if (!err && needed > 0 && reached >= needed)
        declare(verdict, &job_success, "SuccessPolicy",
                "The successPolicy's rule at index %zu is met", position);
    index_set_clear(&named);
    return err;
}

/* Without a number of completions, the pods share a queue: one success says that it is empty. */
static bool has_enough_successes(const job_tally *tally) {
    if (lw_object_has(tally->job, "/spec/completions"))
        return tally->successes >= lw_object_integer(tally->job, "/spec/completions", 0);
    return tally->successes > 0 && tally->active == 0;
}

lw_error *job_verdict_reach(job_verdict *out, const job_tally *tally, int64_t now_ms) {
    *out = (job_verdict){0};
    recall(out, tally->job, &job_success);
    recall(out, tally->job, &job_failure);
    apply_failure_policy(out, tally);
    apply_limits(out, tally, now_ms);

    const lw_object *rules = lw_object_get(tally->job, "/spec/successPolicy/rules");
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < lw_object_count(rules); i++)
        err = apply_success_rule(out, tally, lw_object_item(rules, i), i);
    if (has_enough_successes(tally))
        declare(out, &job_success, "CompletionsReached", "Enough pods have succeeded");
    return err;
}
