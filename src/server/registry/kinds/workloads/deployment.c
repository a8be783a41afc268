#include "registry/kinds/workloads/workload.h"

enum {
    PROGRESS_DEADLINE_SECONDS = 600
};

static const default_rule rolling_defaults[] = {
    {"maxSurge", OR_TEXT("25%")},
    {"maxUnavailable", OR_TEXT("25%")},
    {0},
};

static const default_rule spec_defaults[] = {
    {"progressDeadlineSeconds", OR_INTEGER(PROGRESS_DEADLINE_SECONDS)},
    {"replicas", OR_INTEGER(1)},
    {"revisionHistoryLimit", OR_INTEGER(REVISION_HISTORY_LIMIT)},
    {"strategy", INSIDE({"type", OR_TEXT("RollingUpdate")})},
    TEMPLATE_DEFAULTS,
    {0},
};

static void set_defaults(json *deployment) {
    json *spec = json_get(deployment, "spec");
    apply_default_table(spec, spec_defaults);
    if (text_at_is(spec, "strategy.type", "RollingUpdate"))
        apply_default_table(json_ensure_object(spec, "strategy.rollingUpdate"), rolling_defaults);
}

static void check_rolling_update(causes *found, const field_path *path, const json *rolling) {
    check_share(found, path, rolling, "maxUnavailable", false);
    check_share(found, path, rolling, "maxSurge", true);
    if (share_is_zero(json_get(rolling, "maxUnavailable")) &&
        share_is_zero(json_get(rolling, "maxSurge")))
        refuse_member(found, path, rolling, "maxUnavailable", "may not be 0 when `maxSurge` is 0");
}

static void check_strategy(causes *found, const field_path *path, const json *strategy) {
    if (text_at_is(strategy, "type", "RollingUpdate"))
        check_member(found, path, strategy, "rollingUpdate", check_rolling_update);
    else if (text_at_is(strategy, "type", "Recreate"))
        forbid_members(found, path, strategy, TEXT_LIST("rollingUpdate"),
                       "may not be specified when strategy `type` is 'Recreate'");
    else
        cause_unsupported(found, path, strategy, TEXT_LIST("Recreate", "RollingUpdate"));
}

static void validate(causes *found, operation *op, const json *deployment, const json *old) {
    if (!needs_spec_check(found, op, deployment, old))
        return;
    const json *spec = json_get(deployment, "spec");
    check_replicated_spec(found, spec, json_get(spec, "template"));
    check_immutable(found, SPEC_PATH, spec, json_get(old, "spec"), "selector");
    check_member(found, SPEC_PATH, spec, "strategy", check_strategy);
    check_not_negative(found, SPEC_PATH, spec, "revisionHistoryLimit");
    if (json_integer_at(spec, "progressDeadlineSeconds", 0) <=
        json_integer_at(spec, "minReadySeconds", 0))
        refuse_member(found, SPEC_PATH, spec, "progressDeadlineSeconds",
                      "must be greater than minReadySeconds");
    warn_about_workload(found, op, deployment, !old);
}

static void fill_row(json *cells, const json *deployment, const resource *self) {
    (void)self;
    cell_name(cells, deployment);
    cell_ready_replicas(cells, deployment);
    cell_count(cells, deployment, "status.updatedReplicas");
    cell_count(cells, deployment, "status.availableReplicas");
    cell_age(cells, deployment);
    cell_containers(cells, json_at(deployment, "spec.template"));
    cell_label_selector(cells, json_at(deployment, "spec.selector"));
}

const kind_rules deployment_rules = {
    .group = "apps",
    .kind = "Deployment",
    .generation = TEXT_LIST("spec", "metadata.annotations"),
    .partials = (const partial_update[]){{"status", TEXT_LIST("spec", "metadata.labels")}, {0}},
    .scale = &(const scale_paths){"spec.replicas", "status.replicas", "spec.selector"},
    .set_defaults = set_defaults,
    .prepare = workload_prepare,
    .validate = validate,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Ready"},
                                      {"Up-to-date"},
                                      {"Available"},
                                      AGE_COLUMN,
                                      CONTAINER_COLUMNS,
                                      SELECTOR_COLUMN,
                                      {0}},
    .fill_row = fill_row,
};
