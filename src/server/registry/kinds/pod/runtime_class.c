#include "registry/kinds/cells.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/pod/check.h"
#include "registry/kinds/pod/pod.h"

static void check_scheduling(causes *found, const field_path *path, const json *scheduling) {
    check_member(found, path, scheduling, "nodeSelector", check_labels);
    check_items(found, PATH_FIELD(path, "tolerations"), scheduling, "tolerations",
                check_toleration);
    hash_map seen = {0};
    JSON_EACH_ITEM(toleration, json_get(scheduling, "tolerations")) {
        if (was_seen(&seen, toleration_identity(found->arena, toleration)))
            cause_duplicate(found, PATH_INDEX(PATH_FIELD(path, "tolerations"), toleration_index),
                            toleration);
    }
    hash_map_free(&seen);
}

static void validate(causes *found, operation *op, const json *class, const json *old) {
    (void)op;
    check_member_name(found, NULL, class, "handler", name_check_dns_label);
    check_immutable(found, NULL, class, old, "handler");
    check_overhead(found, PATH_FIELD(NULL, "overhead"), json_at(class, "overhead.podFixed"));
    check_member(found, NULL, class, "scheduling", check_scheduling);
}

static void fill_row(json *cells, const json *class, const resource *self) {
    (void)self;
    cell_name(cells, class);
    cell_text(cells, json_text_at(class, "handler"));
    cell_age(cells, class);
}

const kind_rules runtime_class_rules = {
    .group = "node.k8s.io",
    .kind = "RuntimeClass",
    .allows_bare_finalizers = true,
    .creates_on_update = true,
    .needs_version = true,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN, {"Handler"}, AGE_COLUMN, {0}},
    .fill_row = fill_row,
};
