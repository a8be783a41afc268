#include "registry/kinds/checks.h"

#include "registry/metadata.h"

#include <inttypes.h>

bool check_required(causes *found, const field_path *path, const json *object, const char *key) {
    const json *value = json_get(object, key);
    bool is_missing =
        json_is_absent(value) ||
        ((value->type == JSON_STRING || value->type == JSON_ARRAY) && value->length == 0);
    if (is_missing)
        cause_required(found, PATH_FIELD(path, key), NULL);
    return !is_missing;
}

void check_choice(causes *found, const field_path *path, const json *object, const char *key,
                  const char *const *choices) {
    const json *value = json_get(object, key);
    if (!json_is_absent(value) && !text_is_one_of(json_text(value), choices))
        cause_unsupported(found, PATH_FIELD(path, key), value, choices);
}

void check_range(causes *found, const field_path *path, const json *object, const char *key,
                 int64_t least, int64_t most) {
    const json *value = json_get(object, key);
    if (!json_is(value, JSON_INTEGER) || (value->integer >= least && value->integer <= most))
        return;
    if (most == INT64_MAX)
        cause_invalid(found, PATH_FIELD(path, key), value,
                      "must be greater than or equal to %" PRId64, least);
    else
        cause_invalid(found, PATH_FIELD(path, key), value,
                      "must be between %" PRId64 " and %" PRId64 ", inclusive", least, most);
}

void check_not_negative(causes *found, const field_path *path, const json *object,
                        const char *key) {
    check_range(found, path, object, key, 0, INT64_MAX);
}

void check_member_name(causes *found, const field_path *path, const json *object, const char *key,
                       name_check *check) {
    const json *value = json_get(object, key);
    if (json_is(value, JSON_STRING))
        check_name(found, PATH_FIELD(path, key), value->text, check);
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
