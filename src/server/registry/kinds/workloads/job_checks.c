#include "registry/kinds/workloads/job.h"

#include <stdlib.h>

enum {
    MOST_RULES = 20,
    MOST_EXIT_CODES = 255,
    MOST_INDEXES_AT_ONCE = 100000,
    LONGEST_MANAGER_NAME = 63,
};

/* Negative if there is no number. */
static int64_t read_index(const char **next) {
    if (**next < '0' || **next > '9')
        return -1;
    char *end = NULL;
    int64_t index = strtoll(*next, &end, 10);
    *next = end;
    return index;
}

int64_t count_indexes(const char *list, int64_t end) {
    int64_t count = 0;
    for (int64_t last = -1; *list;) {
        if (count > 0 && *list++ != ',')
            return -1;
        int64_t first = read_index(&list);
        if (first <= last)
            return -1;
        last = first;
        if (*list == '-') {
            list++;
            last = read_index(&list);
            if (last <= first)
                return -1;
        }
        if (last >= end)
            return -1;
        count += last - first + 1;
    }
    return count;
}

static void check_length(causes *found, const field_path *path, const json *object, const char *key,
                         size_t most) {
    size_t count = json_count(json_get(object, key));
    if (count > most)
        cause_too_many(found, PATH_FIELD(path, key), count, most);
}

static bool has_container(const json *job_spec, const char *name) {
    EACH_CONTAINER(container, json_at(job_spec, "template.spec")) {
        if (text_at_is(container, "name", name))
            return true;
    }
    return false;
}

static void check_exit_codes(causes *found, const field_path *path, const json *demand) {
    const json *codes = json_get(demand, "values");
    check_required_choice(found, path, demand, "operator", TEXT_LIST("In", "NotIn"));
    check_length(found, path, demand, "values", MOST_EXIT_CODES);
    if (json_count(codes) == 0)
        refuse_member(found, path, demand, "values", "at least one value is required");
    int64_t previous = INT64_MIN;
    bool is_ordered = true;
    JSON_EACH_ITEM(code, codes) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "values"), code_index);
        if (code->integer == 0 && text_at_is(demand, "operator", "In"))
            cause_invalid(found, own_path, code, "must not be 0 for the In operator");
        if (code->integer == previous)
            cause_duplicate(found, own_path, code);
        is_ordered &= code->integer >= previous;
        previous = code->integer;
    }
    if (!is_ordered)
        refuse_member(found, path, demand, "values", "must be ordered");
}

static void check_condition_pattern(causes *found, const field_path *path, const json *pattern) {
    check_member_name(found, path, pattern, "type", name_check_qualified);
    check_choice(found, path, pattern, "status", TEXT_LIST("False", "True", "Unknown"));
}

static void check_failure_rule(causes *found, const field_path *path, const json *rule,
                               const json *spec) {
    check_required_choice(found, path, rule, "action",
                          TEXT_LIST("Count", "FailIndex", "FailJob", "Ignore"));
    if (text_at_is(rule, "action", "FailIndex") && !json_has(spec, "backoffLimitPerIndex"))
        refuse_member(found, path, rule, "action", "needs backoffLimitPerIndex");
    check_member(found, path, rule, "onExitCodes", check_exit_codes);
    const json *name = json_at(rule, "onExitCodes.containerName");
    if (name && !has_container(spec, json_text(name)))
        cause_invalid(found, PATH_FIELD(path, "onExitCodes.containerName"), name,
                      "must name a container of the template");
    check_length(found, path, rule, "onPodConditions", MOST_RULES);
    check_items(found, path, rule, "onPodConditions", check_condition_pattern);
    if (json_has(rule, "onExitCodes") == (json_count(json_get(rule, "onPodConditions")) > 0))
        cause_invalid(found, path, rule, "must have one of onExitCodes and onPodConditions");
}

static void check_failure_policy(causes *found, const field_path *path, const json *spec) {
    const json *policy = json_get(spec, "podFailurePolicy");
    check_length(found, path, policy, "rules", MOST_RULES);
    JSON_EACH_ITEM(rule, json_get(policy, "rules")) {
        if (rule_index < MOST_RULES)
            check_failure_rule(found, PATH_INDEX(PATH_FIELD(path, "rules"), rule_index), rule,
                               spec);
    }
}

static void check_success_policy(causes *found, const field_path *policy_path, const json *spec) {
    const json *policy = json_get(spec, "successPolicy");
    int64_t completions = json_integer_at(spec, "completions", 0);
    check_required(found, policy_path, policy, "rules");
    check_length(found, policy_path, policy, "rules", MOST_RULES);
    JSON_EACH_ITEM(rule, json_get(policy, "rules")) {
        const field_path *path = PATH_INDEX(PATH_FIELD(policy_path, "rules"), rule_index);
        if (json_count(rule) == 0)
            cause_required(found, path, "must have succeededCount or succeededIndexes");
        int64_t most = json_has(rule, "succeededIndexes")
                           ? count_indexes(json_text_at(rule, "succeededIndexes"), completions)
                           : completions;
        if (most < 0)
            refuse_member(found, path, rule, "succeededIndexes", INDEXES_ADVICE);
        check_range(found, path, rule, "succeededCount", 0, most < 0 ? 0 : most);
    }
}

static void check_indexing(causes *found, const field_path *path, const json *spec) {
    check_choice(found, path, spec, "completionMode", TEXT_LIST("NonIndexed", "Indexed"));
    if (json_has(spec, "maxFailedIndexes"))
        check_required(found, path, spec, "backoffLimitPerIndex");
    if (!job_is_indexed(spec)) {
        EACH_TEXT(key, TEXT_LIST("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy")) {
            if (json_has(spec, *key))
                refuse_member(found, path, spec, *key, "requires indexed completion mode");
        }
        return;
    }
    check_required(found, path, spec, "completions");
    EACH_TEXT(key, TEXT_LIST("parallelism", "maxFailedIndexes"))
        check_range(found, path, spec, *key, 0, MOST_INDEXES_AT_ONCE);
    if (json_integer_at(spec, "maxFailedIndexes", INT64_MIN) >
        json_integer_at(spec, "completions", INT64_MAX))
        refuse_member(found, path, spec, "maxFailedIndexes", "must be at most completions");
    if (json_has(spec, "successPolicy"))
        check_success_policy(found, PATH_FIELD(path, "successPolicy"), spec);
}

static void check_managed_by(causes *found, const field_path *path, const json *value) {
    const char *name = json_text(value);
    const char *slash = strchr(name, '/');
    if (!*name)
        cause_required(found, path, NULL);
    else if (!slash || !slash[1] ||
             name_check_dns_subdomain(arena_copy(found->arena, name, (size_t)(slash - name))))
        cause_invalid(found, path, value,
                      "must be a path with a domain, such as example.com/queue");
    if (strlen(name) > LONGEST_MANAGER_NAME)
        cause_too_long(found, path, LONGEST_MANAGER_NAME);
}

void check_job_spec(causes *found, const field_path *path, const json *spec) {
    JSON_EACH_MEMBER(member, spec)
        check_not_negative(found, path, spec, member->key);
    check_member(found, path, spec, "managedBy", check_managed_by);
    check_indexing(found, path, spec);
    check_failure_policy(found, PATH_FIELD(path, "podFailurePolicy"), spec);
    bool judges_failures = json_has(spec, "podFailurePolicy");
    check_choice(found, path, spec, "podReplacementPolicy",
                 judges_failures ? TEXT_LIST("Failed")
                                 : TEXT_LIST("Failed", "TerminatingOrFailed"));
    check_member(found, path, spec, "template", check_pod_template);

    const field_path *pod_path = PATH_FIELD(path, "template.spec");
    const json *pod_spec = json_at(spec, "template.spec");
    if (text_at_is(pod_spec, "restartPolicy", "Always"))
        cause_required(found, PATH_FIELD(pod_path, "restartPolicy"),
                       "valid values: \"OnFailure\", \"Never\"");
    else if (judges_failures && text_at_is(pod_spec, "restartPolicy", "OnFailure"))
        refuse_member(found, pod_path, pod_spec, "restartPolicy",
                      "must be Never with a podFailurePolicy");
}

/* Until a suspended job first runs, a queue may still decide where its pods go. */
static void check_template_update(causes *found, const json *job, const json *old) {
    json *template = json_clone(found->arena, json_at(job, "spec.template"));
    const json *before = json_at(old, "spec.template");
    if (json_true_at(old, "spec.suspend") && !json_has(old, "status.startTime")) {
        copy_node_affinity(json_get(template, "spec"), json_get(before, "spec"));
        EACH_TEXT(path, TEXT_LIST("metadata.annotations", "metadata.labels", "spec.nodeSelector",
                                  "spec.schedulingGates", "spec.tolerations"))
            json_copy_at(template, before, *path);
    }
    check_unchanged(found, TEMPLATE_PATH, template, before);
}

void check_job_update(causes *found, const json *job, const json *old) {
    const json *spec = json_get(job, "spec");
    const json *before = json_get(old, "spec");
    EACH_TEXT(key, TEXT_LIST("selector", "completionMode", "podFailurePolicy",
                             "backoffLimitPerIndex", "managedBy", "successPolicy"))
        check_immutable(found, SPEC_PATH, spec, before, *key);
    check_template_update(found, job, old);

    const json *completions = json_get(spec, "completions");
    if (!job_is_indexed(spec))
        check_immutable(found, SPEC_PATH, spec, before, "completions");
    else if (completions && !json_equals(completions, json_get(before, "completions")) &&
             !json_equals(completions, json_get(spec, "parallelism")))
        refuse_member(found, SPEC_PATH, spec, "completions",
                      "can only be modified in tandem with spec.parallelism");
}
