/* What tells the scheduler where a pod may go. */
#include "registry/kinds/pod/check.h"

enum {
    HIGHEST_WEIGHT = 100
};

void check_toleration(causes *found, const field_path *path, const json *toleration) {
    const char *value = json_text_at(toleration, "value");
    const char *comparison = json_text_at(toleration, "operator");
    bool takes_any_value = text_equal(comparison, "Exists");
    check_member_name(found, path, toleration, "key", name_check_qualified);
    check_choice(found, path, toleration, "operator", TEXT_LIST("Equal", "Exists"));
    check_choice(found, path, toleration, "effect",
                 TEXT_LIST("NoExecute", "NoSchedule", "PreferNoSchedule"));
    if (!takes_any_value && !json_has(toleration, "key"))
        refuse_member(found, path, toleration, "operator", "must be Exists when `key` is empty");
    if (takes_any_value && *value)
        refuse_member(found, path, toleration, "operator", "takes no value");
    if (!*comparison || text_equal(comparison, "Equal"))
        check_name(found, PATH_FIELD(path, "operator"), value, name_check_label_value);
    if (json_has(toleration, "tolerationSeconds") && !text_at_is(toleration, "effect", "NoExecute"))
        refuse_member(found, path, toleration, "effect",
                      "must be NoExecute when `tolerationSeconds` is set");
}

/* Its values may be any text. */
static void check_preference(causes *found, const field_path *path, const json *expression) {
    const char *comparison = json_text_at(expression, "operator");
    if (text_is_one_of(comparison, TEXT_LIST("In", "NotIn"))) {
        check_required(found, path, expression, "values");
    } else if (text_is_one_of(comparison, TEXT_LIST("Exists", "DoesNotExist"))) {
        forbid_members(found, path, expression, TEXT_LIST("values"), "this operator takes none");
    } else if (!text_is_one_of(comparison, TEXT_LIST("Gt", "Lt"))) {
        refuse_member(found, path, expression, "operator", "not a valid selector operator");
    } else if (json_count(json_get(expression, "values")) != 1) {
        cause_required(found, PATH_FIELD(path, "values"), "this operator takes exactly one");
    }
    check_member_name(found, path, expression, "key", name_check_qualified);
}

static void check_label_demand(causes *found, const field_path *path, const json *expression) {
    check_preference(found, path, expression);
    check_each_name(found, PATH_FIELD(path, "values"), json_get(expression, "values"),
                    name_check_label_value);
}

static void check_field_demand(causes *found, const field_path *path, const json *expression) {
    const json *values = json_get(expression, "values");
    if (!text_is_one_of(json_text_at(expression, "operator"), TEXT_LIST("In", "NotIn")))
        refuse_member(found, path, expression, "operator", "must be In or NotIn");
    else if (json_count(values) != 1)
        cause_required(found, PATH_FIELD(path, "values"), "must have exactly one item");
    if (text_at_is(expression, "key", "metadata.name"))
        check_each_name(found, PATH_FIELD(path, "values"), values, name_check_dns_subdomain);
    else
        refuse_member(found, path, expression, "key", "must be metadata.name");
}

static void check_node_term(causes *found, const field_path *path, const json *term) {
    check_items(found, path, term, "matchExpressions", check_label_demand);
    check_items(found, path, term, "matchFields", check_field_demand);
}

void check_node_selector(causes *found, const field_path *path, const json *node_selector) {
    check_required(found, path, node_selector, "nodeSelectorTerms");
    check_items(found, path, node_selector, "nodeSelectorTerms", check_node_term);
}

static void check_weighted_node_term(causes *found, const field_path *path, const json *weighted) {
    const field_path *term_path = PATH_FIELD(path, "preference");
    const json *term = json_get(weighted, "preference");
    check_range(found, path, weighted, "weight", 1, HIGHEST_WEIGHT);
    check_items(found, term_path, term, "matchExpressions", check_preference);
    check_items(found, term_path, term, "matchFields", check_field_demand);
}

/* By now a pod's matchLabelKeys are in its selector, so a key that was there already is twice. */
static void check_repeated_keys(causes *found, const field_path *path, const json *term) {
    hash_map selected = {0};
    hash_map repeated = {0};
    hash_map mismatched = {0};
    JSON_EACH_MEMBER(label, json_at(term, "labelSelector.matchLabels"))
        was_seen(&selected, label->key);
    JSON_EACH_ITEM(expression, json_at(term, "labelSelector.matchExpressions")) {
        if (was_seen(&selected, json_text_at(expression, "key")))
            was_seen(&repeated, json_text_at(expression, "key"));
    }
    JSON_EACH_ITEM(key, json_get(term, "mismatchLabelKeys"))
        was_seen(&mismatched, json_text(key));

    JSON_EACH_ITEM(key, json_get(term, "matchLabelKeys")) {
        if (hash_map_get(&repeated, json_text(key)))
            cause_invalid(found, PATH_INDEX(path, key_index), key,
                          "exists in both matchLabelKeys and labelSelector");
        if (hash_map_get(&mismatched, json_text(key)))
            cause_invalid(found, PATH_INDEX(PATH_FIELD(path, "matchLabelKeys"), key_index), key,
                          "exists in both matchLabelKeys and mismatchLabelKeys");
    }
    hash_map_free(&selected);
    hash_map_free(&repeated);
    hash_map_free(&mismatched);
}

static void check_pod_selection(causes *found, const field_path *path, const json *term) {
    check_required(found, path, term, "topologyKey");
    check_label_selector(found, path, term, "labelSelector");
    EACH_TEXT(list, TEXT_LIST("matchLabelKeys", "mismatchLabelKeys")) {
        if (json_has(term, "labelSelector"))
            check_each_name(found, PATH_FIELD(path, *list), json_get(term, *list),
                            name_check_qualified);
        else
            forbid_members(found, path, term, TEXT_LIST(*list), "needs a labelSelector");
    }
    if (json_has(term, "matchLabelKeys"))
        check_repeated_keys(found, path, term);
}

static void check_pod_term(causes *found, const field_path *path, const json *term) {
    check_pod_selection(found, path, term);
    check_member_name(found, path, term, "topologyKey", name_check_qualified);
    check_label_selector(found, path, term, "namespaceSelector");
    JSON_EACH_ITEM(name, json_get(term, "namespaces"))
        check_name(found, PATH_FIELD(path, "namespace"), json_text(name), name_check_dns_label);
}

static void check_weighted_pod_term(causes *found, const field_path *path, const json *weighted) {
    check_range(found, path, weighted, "weight", 1, HIGHEST_WEIGHT);
    check_member(found, path, weighted, "podAffinityTerm", check_pod_term);
}

static void check_affinity(causes *found, const field_path *path, const json *affinity) {
    JSON_EACH_MEMBER(side, affinity) {
        const field_path *own_path = PATH_FIELD(path, side->key);
        if (text_equal(side->key, "nodeAffinity")) {
            check_member(found, own_path, side->value, REQUIRED_TERMS, check_node_selector);
            check_items(found, own_path, side->value, PREFERRED_TERMS, check_weighted_node_term);
        } else {
            check_items(found, own_path, side->value, REQUIRED_TERMS, check_pod_term);
            check_items(found, own_path, side->value, PREFERRED_TERMS, check_weighted_pod_term);
        }
    }
}

static void check_spread(causes *found, const field_path *list_path, const json *constraints) {
    hash_map later = {0};
    for (size_t i = json_count(constraints); i-- > 0;) {
        const field_path *path = PATH_INDEX(list_path, i);
        const json *constraint = json_item(constraints, i);
        const char *action = json_text_at(constraint, "whenUnsatisfiable");
        check_pod_selection(found, path, constraint);
        check_range(found, path, constraint, "maxSkew", 1, INT64_MAX);
        check_range(found, path, constraint, "minDomains", 1, INT64_MAX);
        check_choice(found, path, constraint, "whenUnsatisfiable",
                     TEXT_LIST("DoNotSchedule", "ScheduleAnyway"));
        check_choice(found, path, constraint, "nodeAffinityPolicy", TEXT_LIST("Honor", "Ignore"));
        check_choice(found, path, constraint, "nodeTaintsPolicy", TEXT_LIST("Honor", "Ignore"));
        if (json_has(constraint, "minDomains") && !text_equal(action, "DoNotSchedule"))
            refuse_member(found, path, constraint, "minDomains", "needs DoNotSchedule");
        const char *pair =
            arena_printf(found->arena, "{%s, %s}", json_text_at(constraint, "topologyKey"), action);
        if (was_seen(&later, pair))
            cause_duplicate(found, PATH_FIELD(path, "{topologyKey, whenUnsatisfiable}"),
                            json_new_text(found->arena, pair));
    }
    hash_map_free(&later);
}

static void check_gates(causes *found, const field_path *path, const json *gates) {
    hash_map names = {0};
    JSON_EACH_ITEM(gate, gates) {
        const char *name = json_text_at(gate, "name");
        check_name(found, PATH_INDEX(path, gate_index), name, name_check_qualified);
        if (was_seen(&names, name))
            cause_duplicate(found, PATH_INDEX(path, gate_index), json_get(gate, "name"));
    }
    hash_map_free(&names);
}

void check_placement(causes *found, const field_path *path, const json *spec) {
    check_member(found, path, spec, "nodeSelector", check_labels);
    check_member(found, path, spec, "affinity", check_affinity);
    check_member(found, path, spec, "topologySpreadConstraints", check_spread);
    check_member(found, path, spec, "schedulingGates", check_gates);
    check_items(found, path, spec, "tolerations", check_toleration);
}
