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
