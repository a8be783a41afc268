#include "registry/kinds/workloads/workload.h"

static void default_strategy(json *strategy) {
    if (!json_has(strategy, "type")) {
        json_set_text(strategy, "type", "RollingUpdate");
        json_ensure_object(strategy, "rollingUpdate");
    }
    if (text_at_is(strategy, "type", "RollingUpdate"))
        default_integer(json_get(strategy, "rollingUpdate"), "partition", 0);
}

static void name_claim_kind(json *claim) {
    json_set_text(claim, "apiVersion", "v1");
    json_set_text(claim, "kind", "PersistentVolumeClaim");
}

/* clang-format off */
static const default_rule spec_defaults[] = {
    {"persistentVolumeClaimRetentionPolicy", OR_OBJECT, INSIDE(
        {"whenDeleted", OR_TEXT("Retain")},
        {"whenScaled", OR_TEXT("Retain")})},
    {"podManagementPolicy", OR_TEXT("OrderedReady")},
    {"replicas", OR_INTEGER(1)},
    {"revisionHistoryLimit", OR_INTEGER(REVISION_HISTORY_LIMIT)},
    TEMPLATE_DEFAULTS,
    {"updateStrategy", .adjust = default_strategy},
    {"volumeClaimTemplates", .adjust = name_claim_kind, INSIDE(
        {"spec", .inside = claim_spec_defaults},
        {"status", INSIDE({"phase", OR_TEXT("Pending")})})},
    {0},
};
/* clang-format on */

static void set_defaults(json *set) {
    apply_default_table(json_get(set, "spec"), spec_defaults);
}

static void prepare(operation *op, json *set, const json *old) {
    workload_prepare(op, set, old);
    /* The feature is off by default. */
    json_remove(json_at(set, "spec.updateStrategy.rollingUpdate"), "maxUnavailable");
}

static void fill_row(json *cells, const json *set, const resource *self) {
    (void)self;
    cell_name(cells, set);
    cell_ready_replicas(cells, set);
    cell_age(cells, set);
    cell_containers(cells, json_at(set, "spec.template"));
}

const kind_rules stateful_set_rules = {
    .group = "apps",
    .kind = "StatefulSet",
    .check_name = name_check_dns_label,
    .generation = TEXT_LIST("spec"),
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .set_defaults = set_defaults,
    .prepare = prepare,
    .columns = (const table_column[]){NAME_COLUMN, {"Ready"}, AGE_COLUMN, CONTAINER_COLUMNS, {0}},
    .fill_row = fill_row,
};
