/* A job may be run by any controller, so the server sees to it that its status makes sense. */
#include "registry/kinds/workloads/job.h"

static void refuse_conditions(causes *found, const json *job, const char *verdict,
                              const char *first, const char *second) {
    cause_invalid(found, PATH_FIELD(STATUS_PATH, "conditions"), json_at(job, "status.conditions"),
                  "%s=True %s%s", first, verdict, second);
}

static void check_conditions(causes *found, const json *job, const json *old) {
    /* Each end is first announced by another condition. */
    static const char *const ends[][2] = {{"Complete", "SuccessCriteriaMet"},
                                          {"Failed", "FailureTarget"}};
    const char *reached[COUNT_OF(ends)] = {0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        EACH_TEXT(type, TEXT_LIST(ends[i][0], ends[i][1])) {
            if (condition_is_true(job, *type))
                reached[i] = *type;
            else if (condition_is_true(old, *type))
                refuse_conditions(found, job, "cannot be taken back", *type, "");
        }
        if (text_equal(reached[i], ends[i][0]))
            refuse_conditions(found, job, "needs the condition ", ends[i][0], ends[i][1]);
    }
    if (reached[0] && reached[1])
        refuse_conditions(found, job, "contradicts ", reached[0], reached[1]);
}

static void check_finished(causes *found, const json *job) {
    const json *status = json_get(job, "status");
    EACH_TEXT(key, TEXT_LIST("active", "terminating")) {
        if (json_integer_at(status, *key, 0) > 0)
            refuse_member(found, STATUS_PATH, status, *key, "must be 0 for a finished job");
    }
    if (json_count(json_get(status, "uncountedTerminatedPods")) > 0)
        refuse_member(found, STATUS_PATH, status, "uncountedTerminatedPods",
                      "must be empty for a finished job");
    if (!json_true_at(job, "spec.suspend") || json_integer_at(job, "spec.completions", 1) != 0)
        check_required(found, STATUS_PATH, status, "startTime");
}

static void check_times(causes *found, const json *job, const json *old) {
    const json *status = json_get(job, "status");
    const char *start = json_text_at(status, "startTime"); /* in UTC, so they sort as text */
    const char *end = json_text_at(status, "completionTime");
    if (condition_is_true(job, "Complete"))
        check_required(found, STATUS_PATH, status, "completionTime");
    else if (*end)
        refuse_member(found, STATUS_PATH, status, "completionTime", "needs Complete=True");
    if (*end && strcmp(end, start) < 0)
        refuse_member(found, STATUS_PATH, status, "completionTime", "must not be before startTime");
    if (*end && json_has(old, "status.completionTime"))
        check_immutable(found, STATUS_PATH, status, json_get(old, "status"), "completionTime");

    bool is_resuming = condition_is_true(old, "Suspended") &&
                       text_at_is(find_condition(job, "Suspended"), "status", "False");
    if (json_has(old, "status.startTime") && !text_at_is(old, "status.startTime", start) &&
        !is_resuming && !json_true_at(job, "spec.suspend"))
        cause_required(found, PATH_FIELD(STATUS_PATH, "startTime"),
                       "may only change while the job is suspended");
}

static void check_index_list(causes *found, const json *job, const json *old, const char *key,
                             bool is_allowed) {
    const json *status = json_get(job, "status");
    const json *list = json_get(status, key);
    if (!list || json_equals(list, json_get(json_get(old, "status"), key)))
        return;
    if (!is_allowed)
        refuse_member(found, STATUS_PATH, status, key, "this job keeps no such indexes");
    else if (count_indexes(json_text(list), json_integer_at(job, "spec.completions", 0)) < 0)
        refuse_member(found, STATUS_PATH, status, key, INDEXES_ADVICE);
}

void check_job_status(causes *found, const json *job, const json *old) {
    const json *spec = json_get(job, "spec");
    const json *status = json_get(job, "status");
    check_conditions(found, job, old);
    check_times(found, job, old);
    if (condition_is_true(job, "Complete") || condition_is_true(job, "Failed"))
        check_finished(found, job);
    check_index_list(found, job, old, "completedIndexes", job_is_indexed(spec));
    check_index_list(found, job, old, "failedIndexes", json_has(spec, "backoffLimitPerIndex"));

    if (json_integer_at(status, "ready", INT64_MIN) > json_integer_at(status, "active", 0))
        refuse_member(found, STATUS_PATH, status, "ready", "cannot be greater than active");
    if (json_integer_at(status, "failed", 0) < json_integer_at(old, "status.failed", 0))
        refuse_member(found, STATUS_PATH, status, "failed", "cannot decrease");
    bool is_elastic = job_is_indexed(spec) &&
                      json_equals(json_get(spec, "completions"), json_get(spec, "parallelism"));
    if (!is_elastic &&
        json_integer_at(status, "succeeded", 0) < json_integer_at(old, "status.succeeded", 0))
        refuse_member(found, STATUS_PATH, status, "succeeded", "cannot decrease");
}
