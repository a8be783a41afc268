/* Environment variables, and the downward API, which volumes use too. */
#include "registry/kinds/cells.h"
#include "registry/kinds/pod/check.h"

#define IDENTITY_FIELDS "metadata.name", "metadata.namespace", "metadata.uid"
#define ENVIRONMENT_FIELDS                                                                         \
    IDENTITY_FIELDS, "spec.nodeName", "spec.serviceAccountName", "status.hostIP",                  \
        "status.hostIPs", "status.podIP", "status.podIPs"
#define MAP_FIELDS "metadata.annotations", "metadata.labels"

static const char *name_check_variable(const char *name) {
    for (; *name; name++) {
        if (*name < ' ' || *name > '~' || *name == '=')
            return "must be printable ASCII without '='";
    }
    return NULL;
}

/* The KEY of map['KEY'], or NULL if `field` does not have that form. */
static const char *subscript_of(arena *arena, const char *field, const char *map) {
    if (!text_starts_with(field, map) || !text_starts_with(field + strlen(map), "['"))
        return NULL;
    const char *key = field + strlen(map) + 2;
    return text_ends_with(key, "']") ? arena_copy(arena, key, strlen(key) - 2) : NULL;
}

static void check_field_reference(causes *found, const field_path *path, const json *reference,
                                  const char *const *allowed) {
    if (!check_required(found, path, reference, "fieldPath"))
        return;
    const char *field = json_text_at(reference, "fieldPath");
    const char *annotation = subscript_of(found->arena, field, "metadata.annotations");
    const char *key = annotation ? lower_case(found->arena, annotation)
                                 : subscript_of(found->arena, field, "metadata.labels");
    if (text_equal(field, "spec.host"))
        field = "spec.nodeName";

    if (!text_at_is(reference, "apiVersion", "v1"))
        refuse_member(found, path, reference, "fieldPath", "apiVersion must be v1");
    else if (key)
        check_name(found, path, key, name_check_qualified);
    else if (!text_is_one_of(field, TEXT_LIST(ENVIRONMENT_FIELDS, MAP_FIELDS, "spec.restartPolicy",
                                              "spec.schedulerName", "status.phase")))
        refuse_member(found, path, reference, "fieldPath", "is no field of the downward API");
    else if (!text_is_one_of(field, allowed))
        cause_unsupported(found, PATH_FIELD(path, "fieldPath"), json_get(reference, "fieldPath"),
                          allowed);
}

static void check_resource_reference(causes *found, const field_path *path, const json *reference) {
    static const char *const usual[] = {"limits.cpu",
                                        "limits.ephemeral-storage",
                                        "limits.memory",
                                        "requests.cpu",
                                        "requests.ephemeral-storage",
                                        "requests.memory",
                                        NULL};
    const char *name = json_text_at(reference, "resource");
    if (!text_is_one_of(name, usual) && !text_starts_with(name, "limits.hugepages-") &&
        !text_starts_with(name, "requests.hugepages-")) {
        check_required_choice(found, path, reference, "resource", usual);
        return;
    }
    bool is_cpu = text_ends_with(name, ".cpu");
    if (!text_is_one_of(json_text_at(reference, "divisor"),
                        is_cpu ? TEXT_LIST("0", "1", "1m")
                               : TEXT_LIST("0", "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki",
                                           "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")))
        refuse_member(found, path, reference, "divisor",
                      is_cpu ? "must be 1m or 1" : "must be one unit, such as 1, 1k or 1Mi");
}

void check_downward_file(causes *found, const field_path *path, const json *file) {
    const json *field = json_get(file, "fieldRef");
    const json *amount = json_get(file, "resourceFieldRef");
    const field_path *amount_path = PATH_FIELD(path, "resourceFieldRef");
    if (field && amount)
        cause_invalid(found, path, file, "may not have both fieldRef and resourceFieldRef");
    if (field)
        check_field_reference(found, PATH_FIELD(path, "fieldRef"), field,
                              TEXT_LIST(MAP_FIELDS, IDENTITY_FIELDS));
    else if (!amount)
        cause_required(found, path, "one of fieldRef and resourceFieldRef is required");
    else if (check_required(found, amount_path, amount, "containerName"))
        check_resource_reference(found, amount_path, amount);
}

static void check_variable(causes *found, const field_path *path, const json *variable) {
    check_required_name(found, path, variable, "name", name_check_variable);
    const json *sources = json_get(variable, "valueFrom");
    if (!sources)
        return;
    if (json_count(sources) != 1)
        refuse_member(found, path, variable, "valueFrom", "must have exactly one source");
    else if (json_has(variable, "value"))
        refuse_member(found, path, variable, "valueFrom", "may not be set beside `value`");

    JSON_EACH_MEMBER(source, sources) {
        const field_path *own_path = PATH_FIELD(PATH_FIELD(path, "valueFrom"), source->key);
        if (text_equal(source->key, "fieldRef")) {
            check_field_reference(found, own_path, source->value, TEXT_LIST(ENVIRONMENT_FIELDS));
        } else if (text_equal(source->key, "resourceFieldRef")) {
            check_resource_reference(found, own_path, source->value);
        } else {
            check_name(found, PATH_FIELD(own_path, "name"), json_text_at(source->value, "name"),
                       name_check_dns_subdomain);
            check_required_name(found, own_path, source->value, "key", name_check_data_key);
        }
    }
}

/* The reference checks this name as a prefix, so it may end with a dash. */
static void check_bulk_source(causes *found, const field_path *path, const json *source) {
    if (!check_required(found, path, source, "name"))
        return;
    const char *name = json_text_at(source, "name");
    if (text_ends_with(name, "-") && name[1])
        name = arena_printf(found->arena, "%.*sa", (int)strlen(name) - 2, name);
    if (name_check_dns_subdomain(name))
        refuse_member(found, path, source, "name", name_check_dns_subdomain(name));
}

void check_environment(causes *found, const field_path *path, const json *container) {
    check_items(found, path, container, "env", check_variable);
    JSON_EACH_ITEM(bulk, json_get(container, "envFrom")) {
        const field_path *own_path = PATH_INDEX(PATH_FIELD(path, "envFrom"), bulk_index);
        check_member_name(found, own_path, bulk, "prefix", name_check_variable);
        check_member(found, own_path, bulk, "configMapRef", check_bulk_source);
        check_member(found, own_path, bulk, "secretRef", check_bulk_source);
        if (json_has(bulk, "configMapRef") == json_has(bulk, "secretRef"))
            cause_invalid(found, PATH_FIELD(path, "envFrom"), bulk,
                          "must have one of configMapRef and secretRef");
    }
}
