/* ReplicaSet, and its forerunner ReplicationController, whose selector is a plain map. */
#include "registry/kinds/workloads/workload.h"

static const default_rule spec_defaults[] = {
    {"replicas", OR_INTEGER(1)},
    TEMPLATE_DEFAULTS,
    {0},
};

static void set_defaults(json *set) {
    apply_default_table(json_get(set, "spec"), spec_defaults);
}

static void set_controller_defaults(json *controller) {
    json *spec = json_get(controller, "spec");
    apply_default_table(spec, spec_defaults);
    default_labels_from_template(controller);
    if (!json_has(spec, "selector"))
        json_set(spec, "selector",
                 json_clone(controller->arena, json_at(spec, "template.metadata.labels")));
}

static void validate(causes *found, operation *op, const json *set, const json *old) {
    if (!needs_spec_check(found, op, set, old))
        return;
    const json *spec = json_get(set, "spec");
    check_replicated_spec(found, spec, json_get(spec, "template"));
    check_immutable(found, SPEC_PATH, spec, json_get(old, "spec"), "selector");
    warn_about_workload(found, op, set, !old);
}

static void validate_controller(causes *found, operation *op, const json *controller,
                                const json *old) {
    if (!needs_spec_check(found, op, controller, old))
        return;
    const json *spec = json_get(controller, "spec");
    check_not_negative(found, SPEC_PATH, spec, "replicas");
    check_not_negative(found, SPEC_PATH, spec, "minReadySeconds");
    check_required(found, SPEC_PATH, spec, "selector");
    if (!check_required(found, SPEC_PATH, spec, "template"))
        return;
    const json *labels = json_at(spec, "template.metadata.labels");
    JSON_EACH_MEMBER(wanted, json_get(spec, "selector")) {
        if (!json_equals(wanted->value, json_get(labels, wanted->key)))
            cause_invalid(found, PATH_FIELD(TEMPLATE_PATH, "metadata.labels"), labels,
                          "`selector` does not match template `labels`: %s differs", wanted->key);
    }
    check_lasting_template(found, json_get(spec, "template"));
    warn_about_workload(found, op, controller, !old);
}

static const table_column columns[] = {
    NAME_COLUMN, {"Desired", "integer"}, {"Current", "integer"}, {"Ready", "integer"},
    AGE_COLUMN,  CONTAINER_COLUMNS,      SELECTOR_COLUMN,        {0},
};

static void fill_row(json *cells, const json *set, const resource *self) {
    cell_name(cells, set);
    cell_count(cells, set, "spec.replicas");
    cell_count(cells, set, "status.replicas");
    cell_count(cells, set, "status.readyReplicas");
    cell_age(cells, set);
    cell_containers(cells, json_at(set, "spec.template"));
    if (self->rules == &replica_set_rules)
        cell_label_selector(cells, json_at(set, "spec.selector"));
    else
        cell_labels(cells, json_at(set, "spec.selector"));
}

const kind_rules replica_set_rules = {
    .group = "apps",
    .kind = "ReplicaSet",
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .set_defaults = set_defaults,
    .prepare = workload_prepare,
    .validate = validate,
    .columns = columns,
    .fill_row = fill_row,
};

const kind_rules replication_controller_rules = {
    .group = "",
    .kind = "ReplicationController",
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .set_defaults = set_controller_defaults,
    .prepare = workload_prepare,
    .validate = validate_controller,
    .orphans_by_default = true,
    .fields = (const selectable_field[]){{"status.replicas", .absent = "0"}, {0}},
    .columns = columns,
    .fill_row = fill_row,
};
