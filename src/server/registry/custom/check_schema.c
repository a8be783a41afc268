/* Which keywords a schema may use, and together with which others. */
#include "registry/custom/check_schema.h"

#include "registry/custom/structural.h"
#include "registry/kinds/checks.h"

#define BRANCH_LISTS TEXT_LIST("allOf", "anyOf", "oneOf")
#define UNSUPPORTED_KEYWORDS                                                                       \
    TEXT_LIST("$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties")

void schema_walk(const json *root, schema_visitor *visit, void *context) {
    if (!json_is(root, JSON_OBJECT))
        return;
    visit(root, context);
    JSON_EACH_MEMBER(member, json_get(root, "properties"))
        schema_walk(member->value, visit, context);
    for (const char *const *key = TEXT_LIST("additionalProperties", "items", "not"); *key; key++)
        schema_walk(json_get(root, *key), visit, context);
    for (const char *const *key = BRANCH_LISTS; *key; key++) {
        JSON_EACH_ITEM(branch, json_get(root, *key))
            schema_walk(branch, visit, context);
    }
}

static void need_value(causes *found, const field_path *path, const json *node, const char *key,
                       const char *wanted, const char *because) {
    const json *value = json_get(node, key);
    if (text_equal(json_text(value), wanted))
        return;
    const char *detail = arena_printf(found->arena, "must be %s if %s", wanted, because);
    if (value)
        cause_invalid(found, PATH_FIELD(path, key), value, "%s", detail);
    else
        cause_required(found, PATH_FIELD(path, key), detail);
}

static void check_set_items(causes *found, const field_path *path, const json *items) {
    const char *type = json_text_at(items, "type");
    const json *list_type = json_get(items, X_LIST_TYPE);
    const char *key = NULL;
    if (text_equal(type, "array") && list_type && !text_equal(json_text(list_type), "atomic"))
        key = X_LIST_TYPE;
    if (text_equal(type, "object") && !text_equal(json_text_at(items, X_MAP_TYPE), "atomic"))
        key = X_MAP_TYPE;
    if (key)
        cause_invalid(found, PATH_FIELD(path, key), json_get(items, key),
                      "must be atomic for the items of a set");
}

static void check_list_key(causes *found, const field_path *path, const json *key,
                           bool is_required) {
    if (text_is_one_of(json_text_at(key, "type"), TEXT_LIST("array", "object")))
        cause_invalid(found, PATH_FIELD(path, "type"), json_get(key, "type"),
                      "must be a scalar type for a key of a list");
    if (!is_required && !json_has(key, "default"))
        cause_required(found, PATH_FIELD(path, "default"),
                       "a key of a list must have a default or be required");
    if (json_true_at(key, "nullable"))
        cause_forbidden(found, PATH_FIELD(path, "nullable"), "a key of a list cannot be nullable");
}

/* An array of strings as the keys of an object, for quick lookups. */
static json *index_texts(arena *arena, const json *texts) {
    json *index = json_new_object(arena);
    JSON_EACH_ITEM(text, texts)
        json_append_member(index, json_text(text), text);
    json_sort_members(index);
    return index;
}

static void check_keyed_list(causes *found, const field_path *path, const json *list) {
    const field_path *items_path = PATH_FIELD(path, "items");
    const json *items = json_get(list, "items");
    const json *names = json_get(list, X_LIST_KEYS);
    check_required(found, path, list, X_LIST_KEYS);
    if (!items) {
        cause_required(found, items_path, "a list with keys must have a schema for its items");
        return;
    }
    if (!text_equal(json_text_at(items, "type"), "object")) {
        cause_invalid(found,
                      json_is(items, JSON_ARRAY) ? items_path : PATH_FIELD(items_path, "type"),
                      json_get(items, "type"), "the items of a list with keys must be objects");
        return;
    }

    const json *distinct = index_texts(found->arena, names);
    const json *required = index_texts(found->arena, json_get(items, "required"));
    if (json_count(distinct) < json_count(names))
        cause_invalid(found, PATH_FIELD(path, X_LIST_KEYS), names, "must not repeat a name");
    JSON_EACH_MEMBER(name, distinct) {
        const json *key = json_get(json_get(items, "properties"), name->key);
        if (key)
            check_list_key(found, PATH_KEY(PATH_FIELD(items_path, "properties"), name->key), key,
                           json_get(required, name->key));
        else
            cause_invalid(found, PATH_FIELD(path, X_LIST_KEYS), name->value,
                          "must be a property of the items");
    }
}

static void check_topology(causes *found, const field_path *path, const json *node) {
    const char *list_type = json_text_at(node, X_LIST_TYPE);
    check_choice(found, path, node, X_MAP_TYPE, TEXT_LIST("atomic", "granular"));
    check_choice(found, path, node, X_LIST_TYPE, TEXT_LIST("atomic", "set", "map"));
    if (json_has(node, X_MAP_TYPE))
        need_value(found, path, node, "type", "object", X_MAP_TYPE " is specified");
    if (json_has(node, X_LIST_TYPE))
        need_value(found, path, node, "type", "array", X_LIST_TYPE " is specified");
    if (json_has(node, X_LIST_KEYS))
        need_value(found, path, node, X_LIST_TYPE, "map", X_LIST_KEYS " is specified");

    if (text_equal(list_type, "set"))
        check_set_items(found, PATH_FIELD(path, "items"), json_get(node, "items"));
    if (text_equal(list_type, "map"))
        check_keyed_list(found, path, node);
    if (text_is_one_of(list_type, TEXT_LIST("set", "map")) && json_true_at(node, "items.nullable"))
        cause_forbidden(found, PATH_FIELD(PATH_FIELD(path, "items"), "nullable"),
                        "cannot be nullable when " X_LIST_TYPE " is %s", list_type);
}

static bool is_blank(const char *text) {
    return text[strspn(text, " \t\r\n")] == '\0';
}

/* The rule itself is not compiled. */
static void check_rule(causes *found, const field_path *path, const json *rule) {
    if (is_blank(json_text_at(rule, "rule")))
        cause_required(found, PATH_FIELD(path, "rule"), NULL);
    else if (json_has(rule, "message") && is_blank(json_text_at(rule, "message")))
        cause_invalid(found, PATH_FIELD(path, "message"), json_get(rule, "message"),
                      "must not be blank");
    check_choice(found, path, rule, "reason",
                 TEXT_LIST("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid",
                           "FieldValueRequired"));
}

static bool denies_unknown_fields(const json *node) {
    return json_has(node, X_KEEPS_UNKNOWN) && !json_true_at(node, X_KEEPS_UNKNOWN);
}

static void check_own_keywords(causes *found, const field_path *path, const json *node) {
    check_choice(found, path, node, "type",
                 TEXT_LIST("array", "boolean", "integer", "number", "object", "string"));
    if (text_equal(json_text_at(node, "type"), "null"))
        cause_forbidden(found, PATH_FIELD(path, "type"), "cannot be null; use nullable instead");
    for (const char *const *key = UNSUPPORTED_KEYWORDS; *key; key++) {
        if (json_has(node, *key))
            cause_forbidden(found, PATH_FIELD(path, *key), "%s is not supported", *key);
    }
    if (json_is(json_get(node, "items"), JSON_ARRAY))
        cause_forbidden(found, PATH_FIELD(path, "items"), "must be one schema, not an array");
    if (json_true_at(node, "uniqueItems"))
        cause_forbidden(found, PATH_FIELD(path, "uniqueItems"),
                        "is not supported; use " X_LIST_TYPE ": set instead");
    if (json_has(node, "properties") && json_has(node, "additionalProperties") &&
        !json_true_at(node, "additionalProperties"))
        cause_forbidden(found, PATH_FIELD(path, "additionalProperties"),
                        "cannot go together with properties");
    if (denies_unknown_fields(node))
        cause_invalid(found, PATH_FIELD(path, X_KEEPS_UNKNOWN), json_get(node, X_KEEPS_UNKNOWN),
                      "must be true or undefined");
    check_topology(found, path, node);
    JSON_EACH_ITEM(rule, json_get(node, X_RULES))
        check_rule(found, PATH_INDEX(PATH_FIELD(path, X_RULES), rule_index), rule);
}

typedef struct place {
    bool is_root;
    bool is_in_resource_field;
    bool forbids_defaults;
} place;

static void check_keywords(causes *found, const field_path *path, const json *node, place here) {
    if (!json_is(node, JSON_OBJECT))
        return;
    check_own_keywords(found, path, node);
    if (here.forbids_defaults && json_has(node, "default"))
        cause_forbidden(found, PATH_FIELD(path, "default"),
                        "must not be set in this part of the metadata, apiVersion or kind");
    if (here.is_in_resource_field && json_true_at(node, X_EMBEDDED))
        cause_forbidden(found, PATH_FIELD(path, X_EMBEDDED), "must not be used inside metadata");

    const place below = {false, here.is_in_resource_field, here.forbids_defaults};
    const place own_field = {false, true, here.forbids_defaults || here.is_root};
    bool is_resource = here.is_root || json_true_at(node, X_EMBEDDED);
    JSON_EACH_MEMBER(member, json_get(node, "properties"))
        check_keywords(found, PATH_KEY(PATH_FIELD(path, "properties"), member->key), member->value,
                       is_resource && is_resource_field(member->key) ? own_field : below);
    check_keywords(found, PATH_FIELD(path, "additionalProperties"),
                   json_get(node, "additionalProperties"),
                   here.is_in_resource_field ? (place){false, true, true} : below);
    check_keywords(found, PATH_FIELD(path, "items"), json_get(node, "items"), below);
    check_keywords(found, PATH_FIELD(path, "not"), json_get(node, "not"), below);
    for (const char *const *key = BRANCH_LISTS; *key; key++) {
        JSON_EACH_ITEM(branch, json_get(node, *key))
            check_keywords(found, PATH_INDEX(PATH_FIELD(path, *key), branch_index), branch, below);
    }
}

/* A write to the status is checked against that property alone, so the root may not bear on it. */
static void check_root_with_status(causes *found, const field_path *path, const json *root) {
    const char *const *const disallowed =
        TEXT_LIST("$schema", "additionalProperties", "allOf", "anyOf", "default", "enum",
                  "maxProperties", "minProperties", "not", "nullable", "oneOf", X_EMBEDDED,
                  X_INT_OR_STRING, X_LIST_KEYS, X_LIST_TYPE, X_MAP_TYPE);
    JSON_EACH_MEMBER(keyword, root) {
        if (text_is_one_of(keyword->key, disallowed) ||
            text_is_one_of(keyword->key, UNSUPPORTED_KEYWORDS)) {
            cause_invalid_text(found, path, keyword->key,
                               "is not allowed at the root if the status subresource is enabled");
            return;
        }
    }
}

static void note_unsupported(const json *node, void *context) {
    bool *is_unsupported = context;
    for (const char *const *key = UNSUPPORTED_KEYWORDS; *key; key++)
        *is_unsupported |= json_has(node, *key);
    *is_unsupported |= json_has(node, "$schema") || denies_unknown_fields(node) ||
                       json_is(json_get(node, "items"), JSON_ARRAY);
}

/* Each stage assumes that the one before it found nothing. */
void check_schema(causes *found, const field_path *path, const json *root, bool has_status) {
    size_t at_start = json_count(found->list);
    if (has_status)
        check_root_with_status(found, path, root);
    if (json_true_at(root, "nullable"))
        cause_forbidden(found, PATH_FIELD(path, "nullable"), "cannot be true at the root");

    bool is_unsupported = false;
    schema_walk(root, note_unsupported, &is_unsupported);
    size_t before_structure = json_count(found->list);
    if (!is_unsupported)
        check_structure(found, path, root);
    if (!is_unsupported && json_count(found->list) == before_structure)
        check_defaults(found, path, root);

    check_keywords(found, path, root, (place){.is_root = true});
    if (is_unsupported && json_count(found->list) == at_start)
        cause_invalid_text(found, path, "", "$schema is not supported");
}
