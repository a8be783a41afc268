/* kube-apiserver moves a part that all versions share up into the spec before it validates, and
 * names the fields of its causes accordingly. */
#include "registry/custom/check_definition.h"
#include "registry/custom/check_schema.h"
#include "registry/kinds/checks.h"

enum {
    LONGEST_DEPRECATION_WARNING = 256,
    MOST_SELECTABLE_FIELDS = 8,
};

static bool is_shared(const json *versions, const char *key) {
    JSON_EACH_ITEM(version, versions) {
        if (!json_equals(json_get(version, key), json_get(json_item(versions, 0), key)))
            return false;
    }
    return true;
}

static void check_deprecation(causes *found, const field_path *path, const json *version) {
    const json *warning = json_get(version, "deprecationWarning");
    if (!warning)
        return;
    buffer printable = {0};
    buffer_append_printable(&printable, json_text(warning));
    if (!json_true_at(version, "deprecated"))
        cause_invalid(found, path, warning, "can only be set for deprecated versions");
    else if (warning->length == 0 || warning->length > LONGEST_DEPRECATION_WARNING ||
             printable.length != warning->length)
        cause_invalid(found, path, warning, "must be from 1 to %d printable characters",
                      LONGEST_DEPRECATION_WARNING);
    buffer_free(&printable);
}

/* `second_root` may be NULL. */
static void check_scale_path(causes *found, const field_path *path, const json *scale,
                             const char *key, const char *root, const char *second_root) {
    const char *text = json_text_at(scale, key);
    if (*text && !text_starts_with(text, root) &&
        !(second_root && text_starts_with(text, second_root)))
        cause_invalid(found, PATH_FIELD(path, key), json_get(scale, key), "must start with %s%s%s",
                      root, second_root ? " or " : "", second_root ? second_root : "");
}

static void check_scale(causes *found, const field_path *path, const json *scale) {
    if (!scale)
        return;
    check_required(found, path, scale, "specReplicasPath");
    check_required(found, path, scale, "statusReplicasPath");
    check_scale_path(found, path, scale, "specReplicasPath", ".spec.", NULL);
    check_scale_path(found, path, scale, "statusReplicasPath", ".status.", NULL);
    check_scale_path(found, path, scale, "labelSelectorPath", ".spec.", ".status.");
}

static void check_column(causes *found, const field_path *path, const json *column) {
    const char *type = json_text_at(column, "type");
    const char *format = json_text_at(column, "format");
    const char *source = json_text_at(column, "jsonPath");
    check_required(found, path, column, "name");
    if (check_required(found, path, column, "type") &&
        !text_is_one_of(type, TEXT_LIST("boolean", "date", "integer", "number", "string")))
        cause_invalid_text(found, PATH_FIELD(path, "type"), type,
                           "must be one of boolean, date, integer, number and string");
    if (!text_is_one_of(format, TEXT_LIST("", "byte", "date", "date-time", "double", "float",
                                          "int32", "int64", "password")))
        cause_invalid_text(
            found, PATH_FIELD(path, "format"), format,
            "must be one of byte, date, date-time, double, float, int32, int64 and password");
    if (!*source)
        cause_required(found, PATH_FIELD(path, "JSONPath"), NULL);
    else if (*source != '.')
        cause_invalid_text(found, PATH_FIELD(path, "JSONPath"), source, "must start with a dot");
}

/* The schema of a field such as .spec.size, or NULL. */
static const json *follow(arena *arena, const json *node, const char *path) {
    if (*path != '.' || strpbrk(path, "[]"))
        return NULL;
    for (char *rest = arena_string(arena, path + 1); rest && node;) {
        const char *name = strsep(&rest, ".");
        const json *properties = json_get(node, "properties");
        node = properties || !*name ? json_get(properties, name)
                                    : json_get(node, "additionalProperties");
    }
    return node;
}

/* Returns whether it names a field at all. */
static bool check_selectable_field(causes *found, const field_path *path, const char *text,
                                   const json *root) {
    const json *node = follow(found->arena, root, text);
    if (!*text)
        cause_required(found, path, NULL);
    else if (!node)
        cause_invalid_text(found, path, text, "must be the dotted path of a field in the schema");
    else if (text_starts_with(text, ".metadata."))
        cause_invalid_text(found, path, text, "must not point to fields in metadata");
    else if (!text_is_one_of(json_text_at(node, "type"), TEXT_LIST("boolean", "integer", "string")))
        cause_invalid_text(found, path, text, "must point to a string, a boolean or an integer");
    return node != NULL;
}

static void check_selectable_fields(causes *found, const field_path *path, const json *fields,
                                    const json *root) {
    if (fields && !root) {
        cause_invalid_text(found, path, "",
                           "must be the same in all versions if the schema is, and only then");
        return;
    }
    hash_map seen = {0};
    JSON_EACH_ITEM(field, fields) {
        const field_path *here = PATH_FIELD(PATH_INDEX(path, field_index), "jsonPath");
        const char *text = json_text_at(field, "jsonPath");
        if (!check_selectable_field(found, here, text, root))
            continue;
        if (hash_map_get(&seen, text))
            cause_duplicate(found, here, json_get(field, "jsonPath"));
        hash_map_put(&seen, text, field);
    }
    if (seen.count > MOST_SELECTABLE_FIELDS)
        cause_too_many(found, path, seen.count, MOST_SELECTABLE_FIELDS);
    hash_map_free(&seen);
}

typedef struct sharing {
    bool schema;
    bool subresources;
    bool columns;
    bool fields;
} sharing;

static void check_version(causes *found, const field_path *spec, const json *versions, size_t index,
                          sharing shared) {
    const json *version = json_item(versions, index);
    const json *root = json_at(version, "schema.openAPIV3Schema");
    const field_path *own = PATH_INDEX(PATH_FIELD(spec, "versions"), index);
    check_name(found, PATH_FIELD(own, "name"), json_text_at(version, "name"),
               name_check_dns_1035_label);
    check_deprecation(found, PATH_FIELD(own, "deprecationWarning"), version);
    if (!root)
        cause_required(found, PATH_FIELD(PATH_FIELD(own, "schema"), "openAPIV3Schema"), NULL);

    bool has_status = json_has(version, "subresources.status");
    JSON_EACH_ITEM(other, shared.schema && index == 0 ? versions : NULL)
        has_status |= json_has(other, "subresources.status");
    const field_path *holder =
        shared.schema ? PATH_FIELD(spec, "validation") : PATH_FIELD(own, "schema");
    if (root && (index == 0 || !shared.schema))
        check_schema(found, PATH_FIELD(holder, "openAPIV3Schema"), root, has_status);

    if (index == 0 || !shared.subresources)
        check_scale(
            found,
            PATH_FIELD(PATH_FIELD(shared.subresources ? spec : own, "subresources"), "scale"),
            json_at(version, "subresources.scale"));
    const field_path *columns = PATH_FIELD(shared.columns ? spec : own, "additionalPrinterColumns");
    JSON_EACH_ITEM(column, index == 0 || !shared.columns
                               ? json_get(version, "additionalPrinterColumns")
                               : NULL)
        check_column(found, PATH_INDEX(columns, column_index), column);
    if (index == 0 || !shared.fields || !shared.schema)
        check_selectable_fields(found, PATH_FIELD(shared.fields ? spec : own, "selectableFields"),
                                json_get(version, "selectableFields"),
                                shared.fields == shared.schema ? root : NULL);
}

void check_versions(causes *found, const field_path *spec_path, const json *versions) {
    const sharing shared = {
        .schema = is_shared(versions, "schema"),
        .subresources = is_shared(versions, "subresources"),
        .columns = is_shared(versions, "additionalPrinterColumns"),
        .fields = is_shared(versions, "selectableFields"),
    };
    json *by_name = json_new_object(found->arena);
    size_t storage_count = 0;
    JSON_EACH_ITEM(version, versions) {
        check_version(found, spec_path, versions, version_index, shared);
        json_append_member(by_name, json_text_at(version, "name"), version);
        storage_count += json_true_at(version, "storage");
    }
    json_sort_members(by_name);

    const field_path *path = PATH_FIELD(spec_path, "versions");
    const json *count = json_new_integer(found->arena, (int64_t)storage_count);
    if (json_count(by_name) < json_count(versions))
        cause_invalid_text(found, path, "", "must contain unique version names");
    if (storage_count != 1)
        cause_invalid(found, path, count,
                      "must have exactly one version marked as storage version");
    const char *first = json_text_at(json_item(versions, 0), "name");
    if (*first)
        check_name(found, PATH_FIELD(spec_path, "version"), first, name_check_dns_1035_label);
}
