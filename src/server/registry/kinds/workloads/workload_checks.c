#include "registry/kinds/workloads/workload.h"
#include "selector.h"

#include <stdlib.h>

enum {
    WHOLE_PERCENT = 100
};

bool check_template_matches(causes *found, const json *spec, const json *label_selector) {
    const json *labels = json_at(spec, "template.metadata.labels");
    selector parsed = {0};
    lw_error *err = selector_from_json(&parsed, found->arena, label_selector);
    bool is_well_formed = !err;
    lw_error_free(err);
    if (is_well_formed &&
        (json_is_absent(label_selector) || !selector_matches_labels(&parsed, labels)))
        cause_invalid(found, PATH_FIELD(TEMPLATE_PATH, "metadata.labels"), labels,
                      "`selector` does not match template `labels`");
    return is_well_formed;
}

void check_lasting_template(causes *found, const json *template) {
    const field_path *path = PATH_FIELD(TEMPLATE_PATH, "spec");
    const json *spec = json_get(template, "spec");
    check_pod_template(found, TEMPLATE_PATH, template);
    check_choice(found, path, spec, "restartPolicy", TEXT_LIST("Always"));
    forbid_members(found, path, spec, TEXT_LIST("activeDeadlineSeconds"),
                   "is not for pods that are kept running");
}

void check_replicated_spec(causes *found, const json *spec, const json *template) {
    const json *label_selector = json_get(spec, "selector");
    check_not_negative(found, SPEC_PATH, spec, "replicas");
    check_not_negative(found, SPEC_PATH, spec, "minReadySeconds");
    check_label_selector(found, SPEC_PATH, spec, "selector");
    if (check_required(found, SPEC_PATH, spec, "selector") && json_count(label_selector) == 0)
        refuse_member(found, SPEC_PATH, spec, "selector", "must not be empty");

    if (check_template_matches(found, spec, label_selector))
        check_lasting_template(found, template);
    else
        refuse_member(found, SPEC_PATH, spec, "selector", "invalid label selector");
}

/* Negative if it is no percentage. */
static int64_t percentage_of(const json *value) {
    const char *text = json_text(value);
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && text_equal(text + digits, "%") ? strtoll(text, NULL, 10) : -1;
}

void check_share(causes *found, const field_path *path, const json *object, const char *key,
                 bool may_exceed_whole) {
    const json *value = json_get(object, key);
    check_not_negative(found, path, object, key);
    if (json_is(value, JSON_STRING) && percentage_of(value) < 0)
        refuse_member(found, path, object, key, "must be an integer, or a percentage such as 5%");
    if (!may_exceed_whole && percentage_of(value) > WHOLE_PERCENT)
        refuse_member(found, path, object, key, "must not be greater than 100%");
}

bool share_is_zero(const json *value) {
    return json_is(value, JSON_INTEGER) ? value->integer == 0
                                        : strtoll(json_text(value), NULL, 10) == 0;
}

static void check_counters(causes *found, const schema *kind, const json *workload,
                           const json *old) {
    const schema *shape = schema_find_field(kind, "status")->schema;
    const json *status = json_get(workload, "status");
    JSON_EACH_MEMBER(member, status)
        check_not_negative(found, STATUS_PATH, status, member->key);
    EACH_TEXT(key, TEXT_LIST("availableReplicas", "currentReplicas", "fullyLabeledReplicas",
                             "readyReplicas", "updatedReplicas")) {
        if (schema_find_field(shape, *key) &&
            json_integer_at(status, *key, 0) > json_integer_at(status, "replicas", 0))
            refuse_member(found, STATUS_PATH, status, *key,
                          "cannot be greater than status.replicas");
    }
    if (json_integer_at(status, "availableReplicas", 0) >
        json_integer_at(status, "readyReplicas", 0))
        refuse_member(found, STATUS_PATH, status, "availableReplicas",
                      "cannot be greater than readyReplicas");
    if (json_integer_at(status, "collisionCount", -1) <
        json_integer_at(old, "status.collisionCount", -1))
        refuse_member(found, STATUS_PATH, status, "collisionCount", "cannot be decremented");
}

bool needs_spec_check(causes *found, const operation *op, const json *workload, const json *old) {
    if (text_equal(op->subresource, "status"))
        check_counters(found, op->resource->api->schema, workload, old);
    return spec_has_changed(workload, old);
}

void warn_about_workload(const causes *found, operation *op, const json *workload,
                         bool names_pods) {
    if (found->list)
        return;
    if (names_pods)
        warn_about_host_name(op);
    warn_about_pod(op, TEMPLATE_PATH, json_at(workload, "spec.template"));
}
