#include "registry/custom/check_definition.h"

#include "registry/custom/check_schema.h"
#include "registry/custom/conditions.h"
#include "registry/custom/definition.h"
#include "registry/custom/validate.h"
#include "registry/kinds/checks.h"

static void check_names(causes *found, const field_path *path, const json *names) {
    for (const char *const *key = TEXT_LIST("plural", "singular", "kind", "listKind"); *key;
         key++) {
        bool is_kind = text_is_one_of(*key, TEXT_LIST("kind", "listKind"));
        if (*json_text_at(names, *key))
            check_member_name(found, path, names, *key,
                              is_kind ? name_check_kind : name_check_dns_1035_label);
    }
    for (const char *const *key = TEXT_LIST("shortNames", "categories"); *key; key++) {
        JSON_EACH_ITEM(name, json_get(names, *key))
            check_name(found, PATH_INDEX(PATH_FIELD(path, *key), name_index), json_text(name),
                       name_check_dns_1035_label);
    }
    const char *kind = json_text_at(names, "kind");
    if (*kind && text_equal(kind, json_text_at(names, "listKind")))
        cause_invalid_text(found, PATH_FIELD(path, "listKind"), kind, "must differ from the kind");
}

static const char *name_check_group(const char *name) {
    const char *problem = name_check_dns_subdomain(name);
    return problem || strchr(name, '.') ? problem : "should be a domain with at least one dot";
}

static void check_spec(causes *found, const field_path *path, const json *spec) {
    if (check_required(found, path, spec, "group"))
        check_member_name(found, path, spec, "group", name_check_group);
    if (check_required(found, path, spec, "scope"))
        check_choice(found, path, spec, "scope", TEXT_LIST("Cluster", "Namespaced"));
    for (const char *const *key = TEXT_LIST("plural", "singular", "kind", "listKind"); *key; key++)
        check_required(found, PATH_FIELD(path, "names"), json_get(spec, "names"), *key);
    check_names(found, PATH_FIELD(path, "names"), json_get(spec, "names"));
    check_versions(found, path, json_get(spec, "versions"));
    if (json_true_at(spec, "preserveUnknownFields"))
        cause_invalid(found, PATH_FIELD(path, "preserveUnknownFields"),
                      json_get(spec, "preserveUnknownFields"),
                      "cannot be true; set " X_KEEPS_UNKNOWN " in the schema instead");
}

static void check_own_name(causes *found, const json *crd) {
    const char *wanted = arena_printf(found->arena, "%s.%s", json_text_at(crd, "spec.names.plural"),
                                      json_text_at(crd, "spec.group"));
    for (const char *const *key = TEXT_LIST("name", "generateName"); *key; key++) {
        const char *name = json_text_at(json_get(crd, "metadata"), *key);
        if (*name && !text_equal(name, wanted))
            cause_invalid_text(found, PATH_FIELD(PATH_FIELD(NULL, "metadata"), *key), name,
                               "must be spec.names.plural+\".\"+spec.group");
    }
}

static void check_fixed_parts(causes *found, const field_path *path, const json *crd,
                              const json *old) {
    const json *spec = json_get(crd, "spec");
    const json *before = json_get(old, "spec");
    const field_path *names = PATH_FIELD(path, "names");
    check_immutable(found, path, spec, before, "group");
    check_immutable(found, names, json_get(spec, "names"), json_get(before, "names"), "plural");
    if (crd_condition_is_true(old, "Established")) {
        check_immutable(found, path, spec, before, "scope");
        check_immutable(found, names, json_get(spec, "names"), json_get(before, "names"), "kind");
    }
}

static void check_stored_versions(causes *found, const field_path *path, const json *crd) {
    const json *stored = json_at(crd, "status.storedVersions");
    if (json_count(stored) == 0) {
        cause_invalid(found, path, stored, "must have at least one stored version");
        return;
    }
    json *declared = json_new_object(found->arena);
    JSON_EACH_ITEM(version, json_at(crd, "spec.versions")) {
        const char *name = json_text_at(version, "name");
        json_append_member(declared, name, version);
        if (json_true_at(version, "storage") && !causes_are_full(found) &&
            !json_contains_text(stored, name))
            cause_invalid(found, path, stored, "must have the storage version %s", name);
    }
    json_sort_members(declared);
    JSON_EACH_ITEM(name, stored) {
        if (!json_get(declared, json_text(name)))
            cause_invalid(found, PATH_INDEX(path, name_index), name,
                          "must stay in spec.versions until its objects have been migrated, and it "
                          "has been removed from status.storedVersions");
    }
}

static void check_approval(causes *found, const json *crd, const json *old) {
    static const char detail[] =
        "a group of the Kubernetes project needs the URL of its approval here, or a reason that "
        "starts with \"unapproved\"";
    const field_path *path =
        PATH_KEY(PATH_FIELD(PATH_FIELD(NULL, "metadata"), "annotations"), APPROVAL_ANNOTATION);
    approval state = crd_approval(crd);
    if (old && crd_approval(old) == state)
        return;
    if (state == APPROVAL_MISSING)
        cause_required(found, path, detail);
    if (state == APPROVAL_MALFORMED)
        cause_invalid(found, path,
                      json_get(json_at(crd, "metadata.annotations"), APPROVAL_ANNOTATION), "%s",
                      detail);
}

void check_definition(causes *found, operation *op, const json *crd, const json *old) {
    const field_path *spec = PATH_FIELD(NULL, "spec");
    const field_path *status = PATH_FIELD(NULL, "status");
    check_names(found, PATH_FIELD(status, "acceptedNames"), json_at(crd, "status.acceptedNames"));
    if (*op->subresource)
        return;

    if (old)
        check_fixed_parts(found, spec, crd, old);
    else
        check_own_name(found, crd);
    check_spec(found, spec, json_get(crd, "spec"));
    check_conversion(found, op, crd, old);
    check_stored_versions(found, PATH_FIELD(status, "storedVersions"), crd);
    check_approval(found, crd, old);
}

typedef struct survey {
    json *unknown_formats; /* as keys */
    size_t rule_count;
} survey;

static void survey_node(const json *node, void *context) {
    survey *self = context;
    json *format = json_get(node, "format");
    if (format && text_equal(json_text_at(node, "type"), "string") &&
        !string_format_find(json_text(format)))
        json_append_member(self->unknown_formats, json_text(format), format);
    self->rule_count += json_count(json_get(node, X_RULES));
}

static survey survey_schemas(arena *arena, const json *crd) {
    survey result = {json_new_object(arena)};
    JSON_EACH_ITEM(version, json_at(crd, "spec.versions"))
        schema_walk(json_at(version, "schema.openAPIV3Schema"), survey_node, &result);
    json_sort_members(result.unknown_formats);
    return result;
}

static void warn_about_columns(operation *op, const json *version) {
    JSON_EACH_ITEM(column, json_get(version, "additionalPrinterColumns")) {
        if (!json_path_parse(op->arena, json_text_at(column, "jsonPath"))) {
            operation_warn(op,
                           "the jsonPath of the printer column \"%s\" cannot be read, so the table "
                           "of %s ends before it",
                           json_text_at(column, "name"), json_text_at(version, "name"));
            return;
        }
    }
}

void warn_about_definition(operation *op, const json *crd, const json *old) {
    survey now = survey_schemas(op->arena, crd);
    survey before = survey_schemas(op->arena, old);
    if (now.rule_count > 0)
        operation_warn(op, "%s: listwatch stores CEL rules (" X_RULES ") but does not enforce them",
                       op->name);
    if (crd_converts_by_webhook(crd))
        operation_warn(
            op,
            "%s: listwatch does not call conversion webhooks, so it refuses requests for "
            "versions other than the storage version, %s",
            op->name, json_text_at(crd_storage_version(crd), "name"));
    JSON_EACH_MEMBER(format, now.unknown_formats) {
        if (!json_get(before.unknown_formats, format->key))
            operation_warn(op, "unrecognized format \"%s\"", format->key);
    }
    JSON_EACH_ITEM(version, json_at(crd, "spec.versions"))
        warn_about_columns(op, version);
}
