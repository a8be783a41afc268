#include "workloads/job/pod.h"

#include "workloads/template.h"

#include <inttypes.h>
#include <stdio.h>

#define INDEX_KEY "batch.kubernetes.io/job-completion-index" /* a label and an annotation */
#define INDEX_VARIABLE "JOB_COMPLETION_INDEX"
#define COUNTED_FAILURES "batch.kubernetes.io/job-index-failure-count"
#define IGNORED_FAILURES "batch.kubernetes.io/job-index-ignored-failure-count"

enum {
    LONGEST_GENERATE_NAME = 58, /* the server cuts off the rest */
    LONGEST_POINTER = 64,
};

typedef struct number_text {
    char text[sizeof "-9223372036854775808"];
} number_text;

static number_text spell(int64_t number) {
    number_text spelled;
    snprintf(spelled.text, sizeof spelled.text, "%" PRId64, number);
    return spelled;
}

/* Those of init containers, and then the others; NULL past the end. */
static const lw_object *container_status(const lw_object *pod, size_t index) {
    const lw_object *initial = lw_object_get(pod, "/status/initContainerStatuses");
    if (index < lw_object_count(initial))
        return lw_object_item(initial, index);
    return lw_object_item(lw_object_get(pod, "/status/containerStatuses"),
                          index - lw_object_count(initial));
}

int64_t job_pod_index(const lw_object *pod, const lw_object *job) {
    int64_t index = parse_ordinal(lw_object_annotation(pod, INDEX_KEY));
    bool is_valid = index >= 0 && index < lw_object_integer(job, "/spec/completions", 0);
    return is_valid && job_is_indexed_mode(job) ? index : NO_INDEX;
}

int64_t job_pod_ended_at(const lw_object *pod) {
    int64_t ended_ms = 0;
    const lw_object *each = NULL;
    for (size_t i = 0; (each = container_status(pod, i)); i++)
        ended_ms = greatest(ended_ms, lw_object_time_ms(each, "/state/terminated/finishedAt", 0));
    if (ended_ms > 0 && pod_has_ended(pod))
        return ended_ms;
    if (lw_object_is_being_deleted(pod))
        return lw_object_time_ms(pod, "/metadata/deletionTimestamp", 0) -
               least(lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", 0), INT32_MAX) *
                   MILLISECONDS_PER_SECOND;
    return lw_object_time_ms(lw_object_condition(pod, "Ready"), "/lastTransitionTime",
                             lw_object_time_ms(pod, "/metadata/creationTimestamp", 0));
}

int64_t job_pod_restarts(const lw_object *pod) {
    int64_t restarts = 0;
    const lw_object *each = NULL;
    for (size_t i = 0; (each = container_status(pod, i)); i++)
        restarts += lw_object_integer(each, "/restartCount", 0);
    return restarts;
}

static bool lists_code(const lw_object *codes, int64_t code) {
    for (size_t i = 0; i < lw_object_count(codes); i++) {
        if (lw_object_integer(lw_object_item(codes, i), "", 0) == code)
            return true;
    }
    return false;
}

static bool matches_exit_codes(const lw_object *pod, const lw_object *demand) {
    const char *name = lw_object_string(demand, "/containerName", NULL);
    const lw_object *each = NULL;
    for (size_t i = 0; demand && (each = container_status(pod, i)); i++) {
        int64_t code = lw_object_integer(each, "/state/terminated/exitCode", 0);
        if (code != 0 && (!name || text_at_equals(each, "/name", name)) &&
            lists_code(lw_object_get(demand, "/values"), code) ==
                text_at_equals(demand, "/operator", "In"))
            return true;
    }
    return false;
}

static bool matches_conditions(const lw_object *pod, const lw_object *patterns) {
    for (size_t i = 0; i < lw_object_count(patterns); i++) {
        const lw_object *pattern = lw_object_item(patterns, i);
        const lw_object *found = lw_object_condition(pod, lw_object_string(pattern, "/type", ""));
        if (text_at_equals(found, "/status", lw_object_string(pattern, "/status", "True")))
            return true;
    }
    return false;
}

static failure_action action_of(const lw_object *rule) {
    if (text_at_equals(rule, "/action", "Ignore"))
        return FAILURE_IGNORE;
    if (text_at_equals(rule, "/action", "FailIndex"))
        return FAILURE_FAIL_INDEX;
    return text_at_equals(rule, "/action", "FailJob") ? FAILURE_FAIL_JOB : FAILURE_COUNT;
}

failure_ruling job_pod_ruling(const lw_object *pod, const lw_object *job) {
    const lw_object *rules = lw_object_get(job, "/spec/podFailurePolicy/rules");
    for (size_t i = 0; i < lw_object_count(rules); i++) {
        const lw_object *rule = lw_object_item(rules, i);
        if (matches_exit_codes(pod, lw_object_get(rule, "/onExitCodes")) ||
            matches_conditions(pod, lw_object_get(rule, "/onPodConditions")))
            return (failure_ruling){action_of(rule), i};
    }
    return (failure_ruling){FAILURE_COUNT};
}

index_failures job_pod_index_failures(const lw_object *pod, const lw_object *job) {
    if (!pod)
        return (index_failures){0};
    bool is_ignored = job_pod_ruling(pod, job).action == FAILURE_IGNORE;
    return (index_failures){
        .counted =
            greatest(parse_ordinal(lw_object_annotation(pod, COUNTED_FAILURES)), 0) + !is_ignored,
        .ignored =
            greatest(parse_ordinal(lw_object_annotation(pod, IGNORED_FAILURES)), 0) + is_ignored,
    };
}

static bool defines_index_variable(const lw_object *container) {
    const lw_object *variables = lw_object_get(container, "/env");
    for (size_t i = 0; i < lw_object_count(variables); i++) {
        if (text_at_equals(lw_object_item(variables, i), "/name", INDEX_VARIABLE))
            return true;
    }
    return false;
}

static void add_index_variable(lw_draft *pod, const lw_object *plain, const char *list_pointer) {
    const lw_object *containers = lw_object_get(plain, list_pointer);
    for (size_t i = 0; i < lw_object_count(containers); i++) {
        if (defines_index_variable(lw_object_item(containers, i)))
            continue;
        char pointer[LONGEST_POINTER];
        snprintf(pointer, sizeof pointer, "%s/%zu/env/-", list_pointer, i);
        lw_draft_set(pod, pointer, "{name: %s, valueFrom: {fieldRef: {fieldPath: %s}}}",
                     INDEX_VARIABLE, "metadata.labels['" INDEX_KEY "']");
    }
}

static void give_index(lw_draft *pod, const lw_object *job, int64_t index) {
    number_text digits = spell(index);
    int name_room = LONGEST_GENERATE_NAME - (int)(strlen(digits.text) + strlen("--"));
    char prefix[sizeof(object_key)];
    char hostname[sizeof(object_key)];
    snprintf(prefix, sizeof prefix, "%.*s-%s-", name_room, lw_object_name(job), digits.text);
    snprintf(hostname, sizeof hostname, "%s-%s", lw_object_name(job), digits.text);
    lw_draft_merge(pod,
                   "{metadata: {generateName: %s, labels: {%s: %s}, annotations: {%s: %s}},"
                   " spec: {hostname: %s}}",
                   prefix, INDEX_KEY, digits.text, INDEX_KEY, digits.text, hostname);
}

static void hand_down_failures(lw_draft *pod, index_failures failures) {
    lw_draft_merge(pod, "{metadata: {annotations: {%s: %s, %s: %s}}}", COUNTED_FAILURES,
                   spell(failures.counted).text, IGNORED_FAILURES,
                   failures.ignored > 0 ? spell(failures.ignored).text : NULL);
}

lw_error *job_pod_new(lw_object **out, const lw_object *job, int64_t index,
                      const lw_object *predecessor) {
    lw_object *plain = NULL;
    lw_error *err = pod_from_template(&plain, lw_object_get(job, "/spec/template"), job);
    if (err)
        return err;
    lw_draft *pod = lw_draft_new(plain);
    if (!lw_object_has_finalizer(plain, TRACKING_FINALIZER))
        lw_draft_set(pod, "/metadata/finalizers/-", "%s", TRACKING_FINALIZER);
    if (index != NO_INDEX) {
        give_index(pod, job, index);
        add_index_variable(pod, plain, "/spec/initContainers");
        add_index_variable(pod, plain, "/spec/containers");
    }
    if (job_limits_each_index(job))
        hand_down_failures(pod, job_pod_index_failures(predecessor, job));
    err = lw_draft_finish(out, pod);
    lw_object_unref(plain);
    return err;
}
