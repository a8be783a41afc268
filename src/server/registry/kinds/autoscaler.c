#include "registry/kinds/autoscaler.h"

#include "registry/kinds/cells.h"
#include "registry/kinds/checks.h"
#include "registry/kinds/default_table.h"
#include "registry/kinds/defaults.h"
#include "registry/kinds/kinds.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_METRICS_SHOWN = 2,
    LONGEST_WINDOW_SECONDS = 3600,
    LONGEST_PERIOD_SECONDS = 1800,
};

static const char *const metric_types[] = {"ContainerResource", "External", "Object", "Pods",
                                           "Resource",          NULL};

static void default_policies(json *rules, const char *policies) {
    default_text(rules, "selectPolicy", "Max");
    if (!json_has(rules, "policies"))
        json_set(rules, "policies", json_build(rules->arena, policies));
}

static void default_scale_up(json *rules) {
    default_integer(rules, "stabilizationWindowSeconds", 0);
    default_policies(rules, "[{type: 'Pods', value: 4, periodSeconds: 15}, "
                            "{type: 'Percent', value: 100, periodSeconds: 15}]");
}

static void default_scale_down(json *rules) {
    default_policies(rules, "[{type: 'Percent', value: 100, periodSeconds: 15}]");
}

static const default_rule behavior_defaults[] = {
    {"scaleUp", OR_OBJECT, .adjust = default_scale_up},
    {"scaleDown", OR_OBJECT, .adjust = default_scale_down},
    {0},
};

static void set_defaults(json *autoscaler) {
    json *spec = json_get(autoscaler, "spec");
    default_integer(spec, "minReplicas", 1);
    if (!json_has(spec, "metrics"))
        json_append(json_ensure_array(spec, "metrics"),
                    cpu_metric(spec->arena, "target", USUAL_CPU_PERCENT));
    autoscaler_drop_annotations(autoscaler);
    apply_default_table(json_get(spec, "behavior"), behavior_defaults);
}

/* A tolerance of one's own is an alpha feature. */
static void prepare(operation *op, json *autoscaler, const json *old) {
    (void)op;
    (void)old;
    JSON_EACH_MEMBER(rules, json_at(autoscaler, "spec.behavior"))
        json_remove(rules->value, "tolerance");
}

static const json *as_v2(const resource *self, const json *autoscaler) {
    return self->stored_as ? autoscaler_to_v2(json_clone(autoscaler->arena, autoscaler))
                           : autoscaler;
}

/* The member that goes with a metric's type. */
static const char *source_key(const json *metric) {
    char *key = arena_string(metric->arena, json_text_at(metric, "type"));
    *key = (char)tolower((unsigned char)*key);
    return key;
}

static void check_metric(causes *found, const field_path *path, const json *metric) {
    check_required(found, path, metric, "type");
    check_choice(found, path, metric, "type", metric_types);
    const char *key = source_key(metric);
    if (!text_is_one_of(json_text_at(metric, "type"), metric_types) ||
        !check_required(found, path, metric, key))
        return;

    const json *source = json_get(metric, key);
    const json *target = json_get(source, "target");
    const field_path *source_path = PATH_FIELD(path, key);
    const field_path *target_path = PATH_FIELD(source_path, "target");
    check_required(found, target_path, target, "type");
    if (!text_is_one_of(json_text_at(target, "type"),
                        TEXT_LIST("Utilization", "Value", "AverageValue")))
        cause_invalid(found, PATH_FIELD(target_path, "type"), json_get(target, "type"),
                      "must be either Utilization, Value, or AverageValue");
    check_range(found, target_path, target, "averageUtilization", 1, INT64_MAX);
    EACH_TEXT(amount, TEXT_LIST("value", "averageValue")) {
        if (json_has(target, *amount))
            check_positive_amount(found, PATH_FIELD(target_path, *amount),
                                  json_get(target, *amount));
    }
    if (json_has(source, "metric")) {
        check_required(found, PATH_FIELD(source_path, "metric"), json_get(source, "metric"),
                       "name");
        return;
    }
    check_required(found, source_path, source, "name");
    if (!json_has(target, "averageValue"))
        check_required(found, target_path, target, "averageUtilization");
    else if (json_has(target, "averageUtilization"))
        cause_forbidden(found, PATH_FIELD(target_path, "averageValue"),
                        "may not set both a target raw value and a target utilization");
}

static void check_scaling_rules(causes *found, const field_path *path, const json *rules) {
    check_range(found, path, rules, "stabilizationWindowSeconds", 0, LONGEST_WINDOW_SECONDS);
    check_choice(found, path, rules, "selectPolicy", TEXT_LIST("Disabled", "Max", "Min"));
    JSON_EACH_ITEM(policy, json_get(rules, "policies")) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "policies"), policy_index);
        check_choice(found, own_path, policy, "type", TEXT_LIST("Percent", "Pods"));
        check_range(found, own_path, policy, "value", 1, INT64_MAX);
        check_range(found, own_path, policy, "periodSeconds", 1, LONGEST_PERIOD_SECONDS);
    }
}

static void validate(causes *found, operation *op, const json *autoscaler, const json *old) {
    (void)old;
    if (*op->subresource)
        return;
    const json *spec = json_get(as_v2(op->resource, autoscaler), "spec");
    int64_t least = json_integer_at(spec, "minReplicas", 1);
    check_range(found, SPEC_PATH, spec, "minReplicas", 1, INT64_MAX);
    check_range(found, SPEC_PATH, spec, "maxReplicas", least > 1 ? least : 1, INT64_MAX);
    EACH_TEXT(key, TEXT_LIST("kind", "name"))
        check_required(found, PATH_FIELD(SPEC_PATH, "scaleTargetRef"),
                       json_get(spec, "scaleTargetRef"), *key);
    const json *metrics = json_get(spec, "metrics");
    if (least == 0 && !item_of_type(metrics, "Object") && !item_of_type(metrics, "External"))
        cause_forbidden(found, PATH_FIELD(SPEC_PATH, "metrics"),
                        "scaling to zero takes an Object or External metric");
    JSON_EACH_ITEM(metric, metrics)
        check_metric(found, PATH_INDEX(PATH_FIELD(SPEC_PATH, "metrics"), metric_index), metric);
    JSON_EACH_MEMBER(rules, json_get(spec, "behavior"))
        check_scaling_rules(found, PATH_FIELD(PATH_FIELD(SPEC_PATH, "behavior"), rules->key),
                            rules->value);
}

static const char *amount_text(const json *amount) {
    if (json_is(amount, JSON_INTEGER))
        return arena_printf(amount->arena, "%" PRId64 "%%", amount->integer);
    return amount ? json_text(amount) : CELL_UNKNOWN;
}

static void describe_metric(json *shown, const json *metric, const json *observed) {
    const char *key = source_key(metric);
    const json *source = json_get(metric, key);
    const json *target = json_get(source, "target");
    const char *name = json_text_at(source, "name"); /* only resources have one */
    bool is_average = json_has(target, "averageValue");
    const char *measure = *name ? "averageUtilization" : "value";
    if (is_average)
        measure = "averageValue";
    append_printf(shown, "%s%s%s/%s%s", name, *name ? ": " : "",
                  amount_text(json_get(json_get(json_get(observed, key), "current"), measure)),
                  amount_text(json_get(target, measure)),
                  is_average && !*name && !text_equal(key, "pods") ? " (avg)" : "");
}

static void fill_row(json *cells, const json *autoscaler, const resource *self) {
    autoscaler = as_v2(self, autoscaler);
    const json *spec = json_get(autoscaler, "spec");
    json *metrics = json_new_array(cells->arena);
    JSON_EACH_ITEM(metric, json_get(spec, "metrics"))
        describe_metric(metrics, metric,
                        json_item(json_at(autoscaler, "status.currentMetrics"), metric_index));

    cell_name(cells, autoscaler);
    cell_printf(cells, "%s/%s", json_text_at(spec, "scaleTargetRef.kind"),
                json_text_at(spec, "scaleTargetRef.name"));
    cell_text(cells, abridged_text(metrics, ", ", MOST_METRICS_SHOWN, json_count(metrics)));
    cell_printf(cells, "%" PRId64, json_integer_at(spec, "minReplicas", 1));
    cell_integer(cells, json_integer_at(spec, "maxReplicas", 0));
    cell_integer(cells, json_integer_at(autoscaler, "status.currentReplicas", 0));
    cell_age(cells, autoscaler);
}

static const table_column columns[] = {
    NAME_COLUMN, {"Reference"}, {"Targets"}, {"MinPods"},
    {"MaxPods"}, {"Replicas"},  AGE_COLUMN,  {0},
};

const kind_rules autoscaler_v2_rules = {
    .group = "autoscaling",
    .kind = "HorizontalPodAutoscaler",
    .version = "v2",
    .set_defaults = set_defaults,
    .prepare = prepare,
    .validate = validate,
    .columns = columns,
    .fill_row = fill_row,
};

/* By way of v2, so that the object is as it will be read back. */
static void set_v1_defaults(json *autoscaler) {
    default_integer(json_get(autoscaler, "spec"), "minReplicas", 1);
    autoscaler_to_v1(autoscaler_to_v2(autoscaler));
}

/* The annotations hold parts of the spec and of the status, and a write may change only one. */
static void prepare_v1(operation *op, json *autoscaler, const json *old) {
    const char *kept = *op->subresource ? "spec" : "status";
    autoscaler_to_v2(autoscaler);
    json_set(autoscaler, kept, old ? json_get(as_v2(op->resource, old), kept) : NULL);
    prepare(op, autoscaler, old);
    autoscaler_to_v1(autoscaler);
}

static json *from_stored(const resource *self, json *autoscaler) {
    (void)self;
    return autoscaler_to_v1(autoscaler);
}

static json *to_stored(const resource *self, json *autoscaler) {
    (void)self;
    return autoscaler_to_v2(autoscaler);
}

const kind_rules autoscaler_v1_rules = {
    .group = "autoscaling",
    .kind = "HorizontalPodAutoscaler",
    .version = "v1",
    .set_defaults = set_v1_defaults,
    .prepare = prepare_v1,
    .validate = validate,
    .columns = columns,
    .fill_row = fill_row,
    .from_stored = from_stored,
    .to_stored = to_stored,
};
