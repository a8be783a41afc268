/* What the admission plugins that are on by default do to a pod. */
#include "registry/kinds/pod/pod.h"

#include <inttypes.h>

enum {
    TOLERATION_SECONDS = 300,
    /* Merging compares every pair, so longer lists are only joined. */
    MOST_MERGED_TOLERATIONS = 1000,
};

static const default_rule for_a_while[] = {
    {"effect", OR_TEXT("NoExecute")},
    {"operator", OR_TEXT("Exists")},
    {"tolerationSeconds", OR_INTEGER(TOLERATION_SECONDS)},
    {0},
};

static void tolerate_for_a_while(json *spec, const char *taint) {
    JSON_EACH_ITEM(toleration, json_get(spec, "tolerations")) {
        if (text_is_one_of(json_text_at(toleration, "key"), TEXT_LIST("", taint)) &&
            text_is_one_of(json_text_at(toleration, "effect"), TEXT_LIST("", "NoExecute")))
            return;
    }
    json *added = json_append(json_ensure_array(spec, "tolerations"), json_new_object(spec->arena));
    apply_default_table(added, for_a_while);
    json_set_text(added, "key", taint);
}

static lw_error *look_up_class(json **out, operation *op, const char *group, const char *plural,
                               const char *name) {
    return registry_look_up(out, op->registry, registry_builtin(op->registry, group, plural),
                            op->arena, "", name);
}

static lw_error *resolve_priority(operation *op, json *spec) {
    const char *name = json_text_at(spec, "priorityClassName");
    json *class = *name ? NULL : default_priority_class(op);
    lw_error *err =
        *name ? look_up_class(&class, op, "scheduling.k8s.io", "priorityclasses", name) : NULL;
    if (err)
        return err;
    if (*name && !class)
        return status_forbidden(operation_subject(op), "no PriorityClass with name %s was found",
                                name);

    int64_t priority = json_integer_at(class, "value", 0);
    const char *policy = class ? json_text_at(class, "preemptionPolicy") : "PreemptLowerPriority";
    if (json_integer_at(spec, "priority", priority) != priority)
        return status_forbidden(operation_subject(op),
                                "spec.priority comes from the PriorityClass, and must be absent or "
                                "%" PRId64,
                                priority);
    if (json_has(spec, "preemptionPolicy") && !text_at_is(spec, "preemptionPolicy", policy))
        return status_forbidden(operation_subject(op),
                                "spec.preemptionPolicy comes from the PriorityClass, and must be "
                                "absent or %s",
                                policy);
    json_set_text(spec, "preemptionPolicy", policy);
    json_set_integer(spec, "priority", priority);
    json_set(spec, "priorityClassName", json_at(class, "metadata.name"));
    return NULL;
}

static bool same_text(const json *a, const json *b, const char *key) {
    return text_equal(json_text_at(a, key), json_text_at(b, key));
}

/* Whether `wide` tolerates all that a different toleration, `narrow`, does. */
static bool covers(const json *wide, const json *narrow) {
    bool takes_any_value = text_at_is(wide, "operator", "Exists");
    return (same_text(wide, narrow, "key") || (takes_any_value && !json_has(wide, "key"))) &&
           (same_text(wide, narrow, "effect") || !json_has(wide, "effect")) &&
           json_integer_at(narrow, "tolerationSeconds", INT64_MAX) <=
               json_integer_at(wide, "tolerationSeconds", INT64_MAX) &&
           (takes_any_value ||
            (text_at_is(narrow, "operator", "Equal") && same_text(wide, narrow, "value")));
}

static bool is_redundant(const json *all, size_t index, const json *kept) {
    const json *own = json_item(all, index);
    JSON_EACH_ITEM(earlier, kept) {
        if (json_equals(earlier, own) || covers(earlier, own))
            return true;
    }
    for (size_t i = index + 1; i < json_count(all); i++) {
        if (!json_equals(json_item(all, i), own) && covers(json_item(all, i), own))
            return true;
    }
    return false;
}

static void merge_tolerations(json *spec, const json *added) {
    json *all = json_ensure_array(spec, "tolerations");
    JSON_EACH_ITEM(toleration, added)
        json_append(all, toleration);
    if (json_count(all) > MOST_MERGED_TOLERATIONS)
        return;
    json *kept = json_set(spec, "tolerations", json_new_array(spec->arena));
    JSON_EACH_ITEM(toleration, all) {
        if (!is_redundant(all, toleration_index, kept))
            json_append(kept, toleration);
    }
}

static lw_error *merge_scheduling(operation *op, json *spec, const json *scheduling) {
    JSON_EACH_MEMBER(label, json_get(scheduling, "nodeSelector")) {
        json *own = json_ensure_object(spec, "nodeSelector");
        const json *value = json_get(own, label->key);
        if (value && !json_equals(value, label->value))
            return status_forbidden(operation_subject(op),
                                    "spec.nodeSelector[%s] is %s, but the RuntimeClass needs %s",
                                    label->key, json_text(value), json_text(label->value));
        json_set(own, label->key, label->value);
    }
    merge_tolerations(spec, json_get(scheduling, "tolerations"));
    return NULL;
}

static bool same_resources(const json *a, const json *b) {
    JSON_EACH_MEMBER(amount, a) {
        const json *other = json_get(b, amount->key);
        if (!other || compare_quantities(amount->value, other) != 0)
            return false;
    }
    return json_count(a) == json_count(b);
}

static lw_error *resolve_runtime_class(operation *op, json *spec) {
    const json *name = json_get(spec, "runtimeClassName");
    json *class = NULL;
    lw_error *err =
        name ? look_up_class(&class, op, "node.k8s.io", "runtimeclasses", json_text(name)) : NULL;
    if (err)
        return err;
    if (name && !class)
        return status_forbidden(operation_subject(op),
                                "pod rejected: RuntimeClass \"%s\" not found", json_text(name));

    json *overhead = json_at(class, "overhead.podFixed");
    if (json_has(spec, "overhead") && !same_resources(json_get(spec, "overhead"), overhead))
        return status_forbidden(operation_subject(op),
                                "pod rejected: spec.overhead must be absent, or equal to the "
                                "overhead of the pod's RuntimeClass");
    json_set(spec, "overhead", overhead);
    const json *scheduling = json_get(class, "scheduling");
    return scheduling ? merge_scheduling(op, spec, scheduling) : NULL;
}

lw_error *pod_admit(operation *op, json *pod, const json *old) {
    if (*op->subresource)
        return NULL;
    json *spec = json_get(pod, "spec");
    tolerate_for_a_while(spec, "node.kubernetes.io/not-ready");
    tolerate_for_a_while(spec, "node.kubernetes.io/unreachable");
    if (!old) {
        lw_error *err = resolve_priority(op, spec);
        return err ? err : resolve_runtime_class(op, spec);
    }
    EACH_TEXT(key, TEXT_LIST("preemptionPolicy", "priority")) {
        if (!json_has(spec, *key))
            json_copy_at(spec, json_get(old, "spec"), *key);
    }
    return NULL;
}
