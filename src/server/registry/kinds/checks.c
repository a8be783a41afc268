#include "registry/kinds/checks.h"

#include "quantity.h"
#include "registry/metadata.h"

void check_not_negative(causes *found, const field_path *path, const json *object,
                        const char *key) {
    check_range(found, path, object, key, 0, INT64_MAX);
}

static void check_requirement(causes *found, const field_path *path, const json *expression) {
    const char *name = json_text_at(expression, "operator");
    const json *values = json_get(expression, "values");
    const field_path *values_path = PATH_FIELD(path, "values");
    if (text_is_one_of(name, TEXT_LIST("In", "NotIn"))) {
        check_required(found, path, expression, "values");
    } else if (!text_is_one_of(name, TEXT_LIST("Exists", "DoesNotExist"))) {
        cause_invalid_text(found, PATH_FIELD(path, "operator"), name,
                           "must be In, NotIn, Exists or DoesNotExist");
    } else if (json_count(values) > 0) {
        cause_forbidden(found, values_path, "%s takes no values", name);
    }

    check_member_name(found, path, expression, "key", name_check_qualified);
    JSON_EACH_ITEM(value, values)
        check_name(found, PATH_INDEX(values_path, value_index), json_text(value),
                   name_check_label_value);
}

void check_label_selector_at(causes *found, const field_path *path, const json *label_selector) {
    check_labels(found, PATH_FIELD(path, "matchLabels"), json_get(label_selector, "matchLabels"));
    JSON_EACH_ITEM(expression, json_get(label_selector, "matchExpressions"))
        check_requirement(found, PATH_INDEX(PATH_FIELD(path, "matchExpressions"), expression_index),
                          expression);
}

void check_label_selector(causes *found, const field_path *path, const json *object,
                          const char *key) {
    check_label_selector_at(found, PATH_FIELD(path, key), json_get(object, key));
}

void check_immutable(causes *found, const field_path *path, const json *object, const json *old,
                     const char *key) {
    if (old)
        check_unchanged(found, PATH_FIELD(path, key), json_get(object, key), json_get(old, key));
}

void check_all_immutable(causes *found, const field_path *path, const json *object, const json *old,
                         const char *const *members) {
    if (!old)
        return;
    EACH_TEXT(member, members)
        check_unchanged(found, PATH_FIELD(path, *member), json_at(object, *member),
                        json_at(old, *member));
}

void check_each_name(causes *found, const field_path *path, const json *names, name_check *check) {
    JSON_EACH_ITEM(name, names)
        check_name(found, PATH_INDEX(path, name_index), json_text(name), check);
}

static bool counts_things(const char *resource_name) {
    if (strchr(resource_name, '/'))
        return !strstr(resource_name, "kubernetes.io/") &&
               !text_starts_with(resource_name, "requests.");
    return text_is_one_of(resource_name,
                          TEXT_LIST("pods", "resourcequotas", "services", "replicationcontrollers",
                                    "secrets", "configmaps", "persistentvolumeclaims",
                                    "services.nodeports", "services.loadbalancers"));
}

void check_amount(causes *found, const field_path *path, const json_member *entry) {
    quantity amount;
    quantity_parse(&amount, json_text(entry->value));
    if (amount.is_negative)
        cause_invalid(found, path, entry->value, "must be greater than or equal to 0");
    else if (amount.length > 0 && amount.exponent < 0 && counts_things(entry->key))
        cause_invalid(found, path, entry->value, "must be an integer");
}

void check_positive_amount(causes *found, const field_path *path, const json *amount) {
    quantity parsed;
    quantity_parse(&parsed, json_text(amount));
    if (parsed.is_negative || parsed.length == 0)
        cause_invalid(found, path, amount, "must be greater than zero");
}

bool has_changed(const json *object, const json *old, const char *dotted_path) {
    return !json_equals(json_at(object, dotted_path), json_at(old, dotted_path));
}

bool was_seen(hash_map *seen, const char *key) {
    size_t known = seen->count;
    hash_map_put(seen, key, seen);
    return seen->count == known;
}

json *annotation_of(const json *object, const char *name) {
    return json_get(json_at(object, "metadata.annotations"), name);
}

bool is_annotated_true(const json *object, const char *name) {
    return text_equal(json_text(annotation_of(object, name)), "true");
}

void check_required_choice(causes *found, const field_path *path, const json *object,
                           const char *key, const char *const *choices) {
    if (check_required(found, path, object, key))
        check_choice(found, path, object, key, choices);
}

void check_required_name(causes *found, const field_path *path, const json *object, const char *key,
                         name_check *check) {
    if (check_required(found, path, object, key))
        check_member_name(found, path, object, key, check);
}

void refuse_member(causes *found, const field_path *path, const json *object, const char *key,
                   const char *why) {
    cause_invalid(found, PATH_FIELD(path, key), json_get(object, key), "%s", why);
}

void forbid_members(causes *found, const field_path *path, const json *object,
                    const char *const *keys, const char *why) {
    for (; *keys; keys++) {
        if (json_has(object, *keys))
            cause_forbidden(found, PATH_FIELD(path, *keys), "%s", why);
    }
}

const char *check_one_of(causes *found, const field_path *path, const json *object,
                         const char *const *keys) {
    const char *first = NULL;
    for (; *keys; keys++) {
        if (!json_get(object, *keys))
            continue;
        if (first)
            cause_forbidden(found, PATH_FIELD(path, *keys), "may not be set beside %s", first);
        else
            first = *keys;
    }
    return first;
}
