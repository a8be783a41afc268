#include "registry/kinds/workloads/workload.h"

static void set_defaults(json *object) {
    pod_template_set_defaults(json_get(object, "template"));
}

static void prepare(operation *op, json *object, const json *old) {
    (void)op;
    (void)old;
    pod_drop_disabled_fields(json_at(object, "template.spec"));
}

static void validate(causes *found, operation *op, const json *object, const json *old) {
    if (!spec_has_changed(object, old))
        return;
    check_member(found, NULL, object, "template", check_pod_template);
    if (!found->list)
        warn_about_pod(op, PATH_FIELD(NULL, "template"), json_get(object, "template"));
}

static void fill_row(json *cells, const json *object, const resource *self) {
    (void)self;
    cell_name(cells, object);
    cell_containers(cells, json_get(object, "template"));
    cell_labels(cells, json_at(object, "template.metadata.labels"));
}

const kind_rules pod_template_rules = {
    .group = "",
    .kind = "PodTemplate",
    .generation = TEXT_LIST("template"),
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .returns_deleted = true,
    .columns = (const table_column[]){NAME_COLUMN, {"Containers"}, {"Images"}, {"Pod Labels"}, {0}},
    .fill_row = fill_row,
};
