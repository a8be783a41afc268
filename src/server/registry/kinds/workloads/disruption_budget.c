#include "registry/kinds/workloads/workload.h"

static void validate(causes *found, operation *op, const json *budget, const json *old) {
    if (!needs_spec_check(found, op, budget, old))
        return;
    const json *spec = json_get(budget, "spec");
    if (json_has(spec, "minAvailable") && json_has(spec, "maxUnavailable"))
        cause_invalid(found, SPEC_PATH, spec, "minAvailable and maxUnavailable cannot be both set");
    check_share(found, SPEC_PATH, spec, "minAvailable", false);
    check_share(found, SPEC_PATH, spec, "maxUnavailable", false);
    check_label_selector(found, SPEC_PATH, spec, "selector");
    check_choice(found, SPEC_PATH, spec, "unhealthyPodEvictionPolicy",
                 TEXT_LIST("AlwaysAllow", "IfHealthyBudget"));
}

static void cell_amount(json *cells, const json *amount) {
    if (json_is(amount, JSON_INTEGER))
        cell_text(cells, json_to_text(cells->arena, amount));
    else
        cell_text_or(cells, json_text(amount), "N/A");
}

static void fill_row(json *cells, const json *budget, const resource *self) {
    (void)self;
    cell_name(cells, budget);
    cell_amount(cells, json_at(budget, "spec.minAvailable"));
    cell_amount(cells, json_at(budget, "spec.maxUnavailable"));
    cell_count(cells, budget, "status.disruptionsAllowed");
    cell_age(cells, budget);
}

const kind_rules disruption_budget_rules = {
    .group = "policy",
    .kind = "PodDisruptionBudget",
    .check_name = name_check_path_segment,
    .allows_bare_finalizers = true,
    .needs_version = true,
    .generation = TEXT_LIST("spec"),
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Min Available"},
                                      {"Max Unavailable"},
                                      {"Allowed Disruptions", "integer"},
                                      AGE_COLUMN,
                                      {0}},
    .fill_row = fill_row,
};
