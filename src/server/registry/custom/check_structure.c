/* What makes a schema structural, and whether its defaults fit it. */
#include "registry/custom/check_schema.h"
#include "registry/custom/coerce.h"
#include "registry/custom/validate.h"

#define PATH_PROPERTY(path, name) PATH_KEY(PATH_FIELD(path, "properties"), name)

static void check_branches(causes *found, const field_path *path, const json *node,
                           bool is_outermost);

/* A branch adds constraints, and says nothing of shape. */
static void check_branch(causes *found, const field_path *path, const json *branch,
                         bool is_outermost) {
    const char *const *const of_shape = TEXT_LIST(
        "default", "description", "nullable", "title", "type", X_EMBEDDED, X_INT_OR_STRING,
        X_KEEPS_UNKNOWN, X_LIST_KEYS, X_LIST_TYPE, X_MAP_TYPE, X_RULES, "additionalProperties");
    if (!branch)
        return;
    JSON_EACH_MEMBER(keyword, branch) {
        if (text_is_one_of(keyword->key, of_shape))
            cause_forbidden(found, PATH_FIELD(path, keyword->key),
                            "must not be used inside allOf, anyOf, oneOf or not");
    }
    check_branches(found, path, branch, is_outermost);
    check_branch(found, PATH_FIELD(path, "items"), json_get(branch, "items"), false);
    JSON_EACH_MEMBER(member, json_get(branch, "properties")) {
        check_branch(found, PATH_PROPERTY(path, member->key), member->value, false);
        if (text_equal(member->key, "metadata"))
            cause_forbidden(found, PATH_PROPERTY(path, member->key),
                            "must not be used inside allOf, anyOf, oneOf or not");
    }
}

static bool is_only_type(const json *node, const char *type) {
    return json_count(node) == 1 && text_equal(json_text_at(node, "type"), type);
}

/* The one way in which branches may have types. */
static bool spells_int_or_string(const json *any_of) {
    return json_count(any_of) == 2 && is_only_type(json_item(any_of, 0), "integer") &&
           is_only_type(json_item(any_of, 1), "string");
}

static void check_pattern(causes *found, const field_path *path, const json *source) {
    arena scratch = {0};
    const char *problem = NULL;
    if (source && !pattern_compile(&scratch, json_text(source), &problem))
        cause_invalid(found, path, source, "must be a valid regular expression: %s", problem);
    arena_free(&scratch);
}

static void check_branches(causes *found, const field_path *path, const json *node,
                           bool is_outermost) {
    for (const char *const *key = TEXT_LIST("allOf", "anyOf", "oneOf"); *key; key++) {
        const json *list = json_get(node, *key);
        if (is_outermost && text_equal(*key, "anyOf") && spells_int_or_string(list))
            continue;
        JSON_EACH_ITEM(branch, list)
            check_branch(found, PATH_INDEX(PATH_FIELD(path, *key), branch_index), branch,
                         is_outermost && branch_index == 0 && text_equal(*key, "allOf"));
    }
    check_branch(found, PATH_FIELD(path, "not"), json_get(node, "not"), false);
    check_pattern(found, PATH_FIELD(path, "pattern"), json_get(node, "pattern"));
}

/* What the root's branches constrain must be declared outside them. `path` is that of `node`. */
static void check_declared(causes *found, const field_path *path, const json *node,
                           const json *branch, bool is_branch) {
    if (!branch)
        return;
    if (!node) {
        cause_required(found, path, "because allOf, anyOf, oneOf or not names it");
        return;
    }
    check_declared(found, path, node, json_get(branch, "not"), true);
    for (const char *const *key = TEXT_LIST("allOf", "anyOf", "oneOf"); *key; key++) {
        JSON_EACH_ITEM(inner, json_get(branch, *key))
            check_declared(found, path, node, inner, true);
    }
    if (!is_branch)
        return;
    check_declared(found, PATH_FIELD(path, "items"), json_get(node, "items"),
                   json_get(branch, "items"), true);
    JSON_EACH_MEMBER(member, json_get(branch, "properties"))
        check_declared(found, PATH_PROPERTY(path, member->key),
                       json_get(json_get(node, "properties"), member->key), member->value, true);
}

static bool constrains_only_names(const json *metadata) {
    JSON_EACH_MEMBER(keyword, metadata) {
        if (!text_is_one_of(keyword->key,
                            TEXT_LIST("type", "default", "properties", "example", "externalDocs")))
            return false;
    }
    JSON_EACH_MEMBER(member, json_get(metadata, "properties")) {
        if (!text_is_one_of(member->key, TEXT_LIST("name", "generateName")))
            return false;
    }
    return true;
}

static void check_resource(causes *found, const field_path *path, const json *node, bool is_root) {
    const json *properties = json_get(node, "properties");
    JSON_EACH_MEMBER(member, properties) {
        const char *wanted = text_equal(member->key, "metadata") ? "object" : "string";
        const char *type = json_text_at(member->value, "type");
        if (is_resource_field(member->key) && !text_equal(type, wanted))
            cause_invalid_text(found, PATH_FIELD(PATH_PROPERTY(path, member->key), "type"), type,
                               arena_printf(found->arena, "must be %s", wanted));
    }
    if (is_root && !constrains_only_names(json_get(properties, "metadata")))
        cause_forbidden(found, PATH_PROPERTY(path, "metadata"),
                        "must not specify anything other than name and generateName");
    if (json_has(node, "additionalProperties"))
        cause_forbidden(found, PATH_FIELD(path, "additionalProperties"),
                        "must not be used at the root, or in an embedded resource");
    if (json_true_at(node, X_EMBEDDED) && !properties && !json_true_at(node, X_KEEPS_UNKNOWN))
        cause_required(found, PATH_FIELD(path, "properties"),
                       "an embedded resource needs them, or " X_KEEPS_UNKNOWN);
}

static void check_type(causes *found, const field_path *path, const json *node, bool is_root) {
    const json *type = json_get(node, "type");
    bool is_embedded = json_true_at(node, X_EMBEDDED);
    bool is_int_or_string = json_true_at(node, X_INT_OR_STRING);
    if (!type && (is_embedded || !(is_int_or_string || json_true_at(node, X_KEEPS_UNKNOWN))))
        cause_required(found, PATH_FIELD(path, "type"), "must not be empty");
    if (type && (is_root || is_embedded) && !text_equal(json_text(type), "object"))
        cause_invalid(found, PATH_FIELD(path, "type"), type, "must be object");
    if (text_equal(json_text(type), "array") && !json_has(node, "items"))
        cause_required(found, PATH_FIELD(path, "items"), "must be specified");
    for (const char *const *key = TEXT_LIST(X_KEEPS_UNKNOWN, X_EMBEDDED); *key; key++) {
        if (is_int_or_string && json_true_at(node, *key))
            cause_invalid(found, PATH_FIELD(path, *key), json_get(node, *key),
                          "must be false if " X_INT_OR_STRING " is true");
    }
}

static void check_node(causes *found, const field_path *path, const json *node, bool is_root) {
    if (!json_is(node, JSON_OBJECT))
        return;
    check_type(found, path, node, is_root);
    if (is_root || json_true_at(node, X_EMBEDDED))
        check_resource(found, path, node, is_root);
    check_branches(found, path, node, true);

    for (const char *const *key = TEXT_LIST("items", "additionalProperties"); *key; key++)
        check_node(found, PATH_FIELD(path, *key), json_get(node, *key), false);
    JSON_EACH_MEMBER(member, json_get(node, "properties"))
        check_node(found, PATH_PROPERTY(path, member->key), member->value, false);
}

void check_structure(causes *found, const field_path *path, const json *root) {
    check_node(found, path, root, true);
    check_declared(found, path, root, root, false);
}

/* Whether a resource's apiVersion, kind and metadata could hold `value`, which stands at the place
 * of the schema at `path`. The resource's schema is at `resource_path`. */
static bool suits_resource(json *value, const field_path *path, const field_path *resource_path) {
    arena *arena = value->arena;
    for (; path != resource_path; path = path->key ? path->parent->parent : path->parent)
        value = path->key ? json_build(arena, "{%s: %j}", path->key, value)
                          : json_build(arena, "[%j]", value);
    json *object = json_build(arena, "{apiVersion: 'v1', kind: 'Any'}");
    json_set(object, value->members[0].key, value->members[0].value);

    static const structural any_resource = {.is_embedded = true};
    causes faults = {arena};
    lw_error *err = coerce_metadata(&any_resource, object, true, NULL);
    bool is_typed = !err;
    lw_error_free(err);
    validate_embedded(&faults, &any_resource, object, NULL);
    return is_typed && !faults.list;
}

/* `resource_path` is NULL unless the node is, or is inside, an apiVersion, a kind or metadata. */
static void check_default(causes *found, const field_path *path, const structural *node,
                          const field_path *resource_path) {
    const field_path *here = PATH_FIELD(path, "default");
    json *value = json_clone(found->arena, node->default_value);
    if (resource_path && !suits_resource(json_clone(found->arena, value), path, resource_path)) {
        cause_invalid(found, here, value, "must result in valid metadata");
        return;
    }
    json *unknown = json_new_array(found->arena);
    if (!resource_path)
        coerce_prune(node, json_clone(found->arena, value), false, unknown);
    if (json_count(unknown) > 0)
        cause_invalid(found, here, value, "must not have unknown fields");

    size_t before = json_count(found->list);
    lw_error *err = coerce_metadata(node, value, false, NULL);
    if (err)
        cause_invalid(found, here, value, "%s", lw_error_message(err));
    else
        validate_embedded(found, node, value, here);
    if (json_count(found->list) == before)
        validate_value(found, node, value, NULL, here);
    lw_error_free(err);
}

static void find_defaults(causes *found, const field_path *path, const structural *node,
                          bool is_root, const field_path *resource_path) {
    if (!node)
        return;
    if (node->default_value)
        check_default(found, path, node, resource_path);
    find_defaults(found, PATH_FIELD(path, "items"), node->items, false, resource_path);
    for (size_t i = 0; i < node->property_count; i++) {
        const property *each = &node->properties[i];
        bool is_own = (is_root || node->is_embedded) && is_resource_field(each->name);
        find_defaults(found, PATH_PROPERTY(path, each->name), each->node, false,
                      is_own ? path : resource_path);
    }
}

void check_defaults(causes *found, const field_path *path, const json *root) {
    arena scratch = {0};
    find_defaults(found, path, structural_compile(&scratch, root), true, NULL);
    arena_free(&scratch);
}
