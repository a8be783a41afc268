/* autoscaling/v1 has fields only for the CPU. It carries the rest of v2 as JSON in annotations. */
#include "registry/kinds/autoscaler.h"
#include "registry/kinds/checks.h"
#include "schema/builtin.h"

#include <ctype.h>

#define KIND "HorizontalPodAutoscaler"
#define METRICS "autoscaling.alpha.kubernetes.io/metrics"
#define CURRENT_METRICS "autoscaling.alpha.kubernetes.io/current-metrics"
#define CONDITIONS "autoscaling.alpha.kubernetes.io/conditions"
#define BEHAVIOR "autoscaling.alpha.kubernetes.io/behavior"

/* A member of a metric's source, by its path in v2 and its key in the annotations. */
typedef struct renaming {
    const char *sources; /* that have it */
    const char *parent;
    const char *key;
    const char *old_key;
    bool is_always_there; /* in the annotation, as a zero quantity if need be */
} renaming;

static const renaming renamings[] = {
    {"object", "", "describedObject", "target"},
    {"object pods external", "metric", "name", "metricName"},
    {"object pods", "metric", "selector", "selector"},
    {"external", "metric", "selector", "metricSelector"},
    {"resource containerResource", "", "name", "name"},
    {"containerResource", "", "container", "container"},
    {"object", "target", "value", "targetValue", true},
    {"object", "target", "averageValue", "averageValue"},
    {"pods", "target", "averageValue", "targetAverageValue", true},
    {"resource containerResource", "target", "averageUtilization", "targetAverageUtilization"},
    {"resource containerResource external", "target", "averageValue", "targetAverageValue"},
    {"external", "target", "value", "targetValue"},
    {"object external", "current", "value", "currentValue", true},
    {"object", "current", "averageValue", "averageValue"},
    {"pods resource containerResource", "current", "averageValue", "currentAverageValue", true},
    {"resource containerResource", "current", "averageUtilization", "currentAverageUtilization"},
    {"external", "current", "averageValue", "currentAverageValue"},
};

/* One order in which the members of every structure are as Go writes them. */
static const char *const member_order[] = {
    "type",
    "object",
    "pods",
    "resource",
    "containerResource",
    "external",
    "target",
    "kind",
    "name",
    "apiVersion",
    "metricName",
    "metricSelector",
    "targetValue",
    "currentValue",
    "targetAverageUtilization",
    "currentAverageUtilization",
    "targetAverageValue",
    "currentAverageValue",
    "selector",
    "averageValue",
    "container",
    "matchLabels",
    "matchExpressions",
    "key",
    "operator",
    "values",
    "status",
    "lastTransitionTime",
    "reason",
    "message",
    "ScaleUp",
    "ScaleDown",
    "StabilizationWindowSeconds",
    "SelectPolicy",
    "Policies",
    "Tolerance",
    "Type",
    "Value",
    "PeriodSeconds",
    NULL,
};

static void write_in_order(buffer *out, const json *value) {
    if (json_count(value) == 0) {
        json_write(out, value);
    } else if (value->type == JSON_ARRAY) {
        JSON_EACH_ITEM(item, value) {
            buffer_printf(out, "%c", item_index == 0 ? '[' : ',');
            write_in_order(out, item);
        }
        buffer_printf(out, "]");
    } else {
        char separator = '{';
        EACH_TEXT(key, member_order) {
            if (!json_get(value, *key))
                continue;
            buffer_printf(out, "%c\"%s\":", separator, *key);
            (text_equal(*key, "matchLabels") ? json_write : write_in_order)(out,
                                                                            json_get(value, *key));
            separator = ',';
        }
        buffer_printf(out, "}");
    }
}

static void annotate(json *autoscaler, const char *name, const json *value) {
    if (json_count(value) == 0)
        return;
    buffer text = {0};
    write_in_order(&text, value);
    json_set_text(json_ensure_object(autoscaler, "metadata.annotations"), name, buffer_text(&text));
    buffer_free(&text);
}

static json *read_annotation(const json *autoscaler, const char *name) {
    json *value = NULL;
    if (annotation_of(autoscaler, name))
        lw_error_free(json_parse(&value, autoscaler->arena,
                                 bytes_of(json_text(annotation_of(autoscaler, name)))));
    return value;
}

void autoscaler_drop_annotations(json *autoscaler) {
    json *annotations = json_at(autoscaler, "metadata.annotations");
    EACH_TEXT(name, TEXT_LIST(METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR))
        json_remove(annotations, *name);
    if (json_count(annotations) == 0)
        json_remove(json_get(autoscaler, "metadata"), "annotations");
}

static bool applies(const renaming *rule, const char *source, const char *part) {
    const char *other_part = text_equal(part, "target") ? "current" : "target";
    return strstr(rule->sources, source) && !text_equal(rule->parent, other_part);
}

static const char *target_type(const char *source, const json *target) {
    if (json_has(target, "averageUtilization"))
        return "Utilization";
    bool is_whole = text_equal(source, "object") ? !json_has(target, "averageValue")
                                                 : json_has(target, "value");
    return is_whole ? "Value" : "AverageValue";
}

static json *convert_source(const json_member *source, const char *part, bool to_v2) {
    arena *arena = source->value->arena;
    json *result = json_new_object(arena);
    for (const renaming *rule = renamings; rule < renamings + COUNT_OF(renamings); rule++) {
        if (!applies(rule, source->key, part))
            continue;
        json *value = to_v2 ? json_get(source->value, rule->old_key)
                            : json_get(json_at(source->value, rule->parent), rule->key);
        if (!value && rule->is_always_there)
            value = json_new_text(arena, "0");
        if (to_v2)
            json_set(json_ensure_object(result, rule->parent), rule->key, value);
        else
            json_set(result, rule->old_key, value);
    }
    json *target = json_get(result, "target");
    if (to_v2)
        json_set_text(target, "type", target_type(source->key, target));
    return result;
}

/* `part` is "target" or "current". */
static json *convert_metrics(json *metrics, const char *part, bool to_v2) {
    JSON_EACH_ITEM(metric, metrics) {
        JSON_EACH_MEMBER(source, metric) {
            if (source->value->type == JSON_OBJECT)
                source->value = convert_source(source, part, to_v2);
        }
    }
    return metrics;
}

/* The annotation has a behaviour under the names of Go's fields. */
static json *recase_keys(json *value, int (*recase)(int letter)) {
    JSON_EACH_ITEM(item, value)
        recase_keys(item, recase);
    JSON_EACH_MEMBER(member, value) {
        char *key = arena_string(value->arena, member->key);
        *key = (char)recase((unsigned char)*key);
        *member = json_member_of(json_key_of(key), member->value);
        recase_keys(member->value, recase);
    }
    if (json_is(value, JSON_OBJECT))
        json_sort_members(value);
    return value;
}

static void spell_out_nulls(json *object, const char *const *keys) {
    EACH_TEXT(key, keys) {
        if (object && !json_has(object, *key))
            json_set(object, *key, json_new_null(object->arena));
    }
}

static json *behavior_to_v1(json *behavior) {
    JSON_EACH_MEMBER(rules, behavior)
        spell_out_nulls(rules->value, TEXT_LIST("stabilizationWindowSeconds", "selectPolicy",
                                                "policies", "tolerance"));
    spell_out_nulls(behavior, TEXT_LIST("scaleUp", "scaleDown"));
    return recase_keys(behavior, toupper);
}

json *cpu_metric(arena *arena, const char *part, int64_t percent) {
    return json_build(
        arena,
        "{type: 'Resource', resource: {name: 'cpu', %s: {type: %s, averageUtilization: %I}}}", part,
        text_equal(part, "target") ? "Utilization" : NULL, percent);
}

static json *cpu_percent(const json *metric, const char *part) {
    const json *source = json_get(metric, "resource");
    return text_equal(json_text_at(metric, "type"), "Resource") &&
                   text_equal(json_text_at(source, "name"), "cpu")
               ? json_get(json_get(source, part), "averageUtilization")
               : NULL;
}

static json *finish(json *autoscaler, const char *api_version) {
    lw_error_free(schema_normalize(builtin_schema(api_version, KIND), autoscaler, NULL));
    json_set_text(autoscaler, "apiVersion", api_version);
    return autoscaler;
}

json *autoscaler_to_v1(json *autoscaler) {
    json *spec = json_get(autoscaler, "spec");
    json *status = json_get(autoscaler, "status");
    json *others = json_new_array(autoscaler->arena);
    JSON_EACH_ITEM(metric, json_get(spec, "metrics")) {
        if (!cpu_percent(metric, "target"))
            json_append(others, metric);
        else if (!json_has(spec, "targetCPUUtilizationPercentage"))
            json_set(spec, "targetCPUUtilizationPercentage", cpu_percent(metric, "target"));
    }
    JSON_EACH_ITEM(metric, json_get(status, "currentMetrics")) {
        if (cpu_percent(metric, "current"))
            json_set(status, "currentCPUUtilizationPercentage", cpu_percent(metric, "current"));
    }
    annotate(autoscaler, METRICS, convert_metrics(others, "target", false));
    annotate(autoscaler, CURRENT_METRICS,
             convert_metrics(json_get(status, "currentMetrics"), "current", false));
    annotate(autoscaler, CONDITIONS, json_get(status, "conditions"));
    annotate(autoscaler, BEHAVIOR, behavior_to_v1(json_get(spec, "behavior")));
    return finish(autoscaler, "autoscaling/v1");
}

/* An annotation that does not fit the member's type is passed over. */
static void restore(json *autoscaler, const char *part, const char *key, json *value) {
    json *trial = json_build(autoscaler->arena, "{%s: {%s: %j}}", part, key, value);
    lw_error *err = schema_normalize(builtin_schema("autoscaling/v2", KIND), trial, NULL);
    if (!err && json_count(json_get(json_get(trial, part), key)) > 0)
        json_set(json_ensure_object(autoscaler, part), key, json_get(json_get(trial, part), key));
    lw_error_free(err);
}

json *autoscaler_to_v2(json *autoscaler) {
    arena *arena = autoscaler->arena;
    const json *current = json_at(autoscaler, "status.currentCPUUtilizationPercentage");
    if (current)
        json_append(json_ensure_array(autoscaler, "status.currentMetrics"),
                    cpu_metric(arena, "current", current->integer));
    restore(autoscaler, "status", "currentMetrics",
            convert_metrics(read_annotation(autoscaler, CURRENT_METRICS), "current", true));
    restore(autoscaler, "status", "conditions", read_annotation(autoscaler, CONDITIONS));
    restore(autoscaler, "spec", "behavior",
            recase_keys(read_annotation(autoscaler, BEHAVIOR), tolower));
    restore(autoscaler, "spec", "metrics",
            convert_metrics(read_annotation(autoscaler, METRICS), "target", true));

    const json *target = json_at(autoscaler, "spec.targetCPUUtilizationPercentage");
    if (target || !json_has(autoscaler, "spec.metrics"))
        json_append(json_ensure_array(autoscaler, "spec.metrics"),
                    cpu_metric(arena, "target", target ? target->integer : USUAL_CPU_PERCENT));
    autoscaler_drop_annotations(autoscaler);
    return finish(autoscaler, "autoscaling/v2");
}
