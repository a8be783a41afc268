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
    EACH_TEXT(key, TEXT_LIST("maxSurge", "maxUnavailable")) /* unused by other strategies */
        default_integer(json_at(spec, "updateStrategy.rollingUpdate"), *key, 0);
    default_text(json_ensure_object(set, "metadata.annotations"), TEMPLATE_GENERATION, "0");
}

static int64_t template_generation(const json *set) {
    const json *text = annotation_of(set, TEMPLATE_GENERATION);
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

static void check_rolling_update(causes *found, const field_path *path, const json *rolling) {
    check_share(found, path, rolling, "maxUnavailable", false);
    check_share(found, path, rolling, "maxSurge", false);
    bool surges = !share_is_zero(json_get(rolling, "maxSurge"));
    bool dips = !share_is_zero(json_get(rolling, "maxUnavailable"));
    if (surges && dips)
        refuse_member(found, path, rolling, "maxSurge",
                      "may not be set when maxUnavailable is non-zero");
    if (!surges && !dips)
        cause_required(found, PATH_FIELD(path, "maxUnavailable"), "cannot be 0 when maxSurge is 0");
}

static void check_strategy(causes *found, const field_path *path, const json *strategy) {
    if (text_at_is(strategy, "type", "RollingUpdate"))
        check_member(found, path, strategy, "rollingUpdate", check_rolling_update);
    else if (!text_at_is(strategy, "type", "OnDelete"))
        cause_unsupported(found, path, strategy, TEXT_LIST("RollingUpdate", "OnDelete"));
}

static void validate(causes *found, operation *op, const json *set, const json *old) {
    if (!needs_spec_check(found, op, set, old))
        return;
    const json *spec = json_get(set, "spec");
    const json *label_selector = json_get(spec, "selector");
    check_label_selector(found, SPEC_PATH, spec, "selector");
    if (!json_is_absent(label_selector) && json_count(label_selector) == 0)
        refuse_member(found, SPEC_PATH, spec, "selector", "must not be empty");
    check_immutable(found, SPEC_PATH, spec, json_get(old, "spec"), "selector");
    check_template_matches(found, spec, label_selector);
    check_lasting_template(found, json_get(spec, "template"));
    check_member(found, SPEC_PATH, spec, "updateStrategy", check_strategy);
    check_not_negative(found, SPEC_PATH, spec, "minReadySeconds");
    check_not_negative(found, SPEC_PATH, spec, "revisionHistoryLimit");
    warn_about_workload(found, op, set, false);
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
    .validate = validate,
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
