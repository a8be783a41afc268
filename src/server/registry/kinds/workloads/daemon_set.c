#include "registry/kinds/workloads/workload.h"

#include <inttypes.h>

/* Counts the changes of the template. The controller labels pods with it. */
#define TEMPLATE_GENERATION "deprecated.daemonset.template.generation"

static const default_rule rolling_defaults[] = {
    {"maxSurge", OR_INTEGER(0)},
    {"maxUnavailable", OR_INTEGER(1)},
    {0},
};

static const default_rule spec_defaults[] = {
    {"revisionHistoryLimit", OR_INTEGER(REVISION_HISTORY_LIMIT)},
    TEMPLATE_DEFAULTS,
    {"updateStrategy", INSIDE({"type", OR_TEXT("RollingUpdate")})},
    {0},
};

static void set_defaults(json *set) {
    json *spec = json_get(set, "spec");
    apply_default_table(spec, spec_defaults);
    if (text_at_is(spec, "updateStrategy.type", "RollingUpdate"))
        apply_default_table(json_ensure_object(spec, "updateStrategy.rollingUpdate"),
                            rolling_defaults);
    default_text(json_ensure_object(set, "metadata.annotations"), TEMPLATE_GENERATION, "0");
}

static int64_t template_generation(const json *set) {
    const json *text = json_get(json_at(set, "metadata.annotations"), TEMPLATE_GENERATION);
    int64_t generation = 0;
    return text_to_int64(json_text(text), &generation) && generation > 0 ? generation : 1;
}

static void prepare(operation *op, json *set, const json *old) {
    workload_prepare(op, set, old);
    int64_t generation = template_generation(old ? old : set);
    if (old && generation < INT64_MAX &&
        !json_equals(json_at(set, "spec.template"), json_at(old, "spec.template")))
        generation++;
    json_set_text(json_ensure_object(set, "metadata.annotations"), TEMPLATE_GENERATION,
                  arena_printf(op->arena, "%" PRId64, generation));
}

static void fill_row(json *cells, const json *set, const resource *self) {
    (void)self;
    cell_name(cells, set);
    EACH_TEXT(key, TEXT_LIST("desiredNumberScheduled", "currentNumberScheduled", "numberReady",
                             "updatedNumberScheduled", "numberAvailable"))
        cell_count(cells, json_get(set, "status"), *key);
    cell_labels(cells, json_at(set, "spec.template.spec.nodeSelector"));
    cell_age(cells, set);
    cell_containers(cells, json_at(set, "spec.template"));
    cell_label_selector(cells, json_at(set, "spec.selector"));
}

const kind_rules daemon_set_rules = {
    .group = "apps",
    .kind = "DaemonSet",
    .generation = TEXT_LIST("spec"),
    .set_defaults = set_defaults,
    .prepare = prepare,
    .columns = (const table_column[]){NAME_COLUMN,
                                      {"Desired", "integer"},
                                      {"Current", "integer"},
                                      {"Ready", "integer"},
                                      {"Up-to-date", "integer"},
                                      {"Available", "integer"},
                                      {"Node Selector"},
                                      AGE_COLUMN,
                                      CONTAINER_COLUMNS,
                                      SELECTOR_COLUMN,
                                      {0}},
    .fill_row = fill_row,
};
