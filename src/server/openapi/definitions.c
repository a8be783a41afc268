/* Definitions of built-in types, from the table. */
#include "openapi/definitions.h"

static json *describe(definitions *self, const schema *type);

json *openapi_kind(arena *arena, const char *group, const char *version, const char *kind) {
    return json_build(arena, "{group: %s, kind: %s, version: %s}", group, kind, version);
}

static json *reference_to(const definitions *self, const char *name) {
    const char *place = self->version == OPENAPI_V2 ? "#/definitions" : "#/components/schemas";
    return json_build(self->arena, "{$ref: %s}", arena_printf(self->arena, "%s/%s", place, name));
}

json *definitions_add(definitions *self, const char *name, json *definition) {
    if (!json_get(self->by_name, name))
        json_set(self->by_name, name, definition);
    return reference_to(self, name);
}

json *definitions_wrap(const definitions *self, json *reference) {
    bool needs_wrapping = self->version == OPENAPI_V3 && json_get(reference, "$ref");
    return needs_wrapping ? json_build(self->arena, "{allOf: [%j]}", reference) : reference;
}

static json *text_array(arena *arena, const char *const *words) {
    json *array = words ? json_new_array(arena) : NULL;
    for (; words && *words; words++)
        json_append(array, json_new_text(arena, *words));
    return array;
}

static json *use(definitions *self, const schema *type) {
    return type->name ? definitions_builtin(self, type) : describe(self, type);
}

static json *with_default(definitions *self, json *usage, const char *default_json) {
    if (self->version == OPENAPI_V2 || !default_json)
        return usage;
    json *value = NULL;
    lw_error_free(json_parse(&value, self->arena, bytes_of(default_json)));
    usage = definitions_wrap(self, usage);
    json_set(usage, "default", value);
    return usage;
}

static json *describe_element(definitions *self, const schema *type) {
    static const char *const zeros[SCHEMA_LIST + 1] = {
        [SCHEMA_INT32] = "0",
        [SCHEMA_INT64] = "0",
        [SCHEMA_STRING] = "\"\"",
        [SCHEMA_STRUCT] = "{}",
    };
    return with_default(self, use(self, type), zeros[type->type]);
}

static const char *patch_strategy(const schema_field *field) {
    if (field->merges)
        return field->retains_keys ? "merge,retainKeys" : "merge";
    if (field->retains_keys)
        return "retainKeys";
    return field->replaces ? "replace" : NULL;
}

static json *describe_field(definitions *self, const schema_field *field) {
    static const char *const list_types[] = {
        [SCHEMA_LIST_ATOMIC] = "atomic",
        [SCHEMA_LIST_SET] = "set",
        [SCHEMA_LIST_MAP] = "map",
    };
    const schema *type = field->schema;
    json *property =
        with_default(self, definitions_wrap(self, use(self, type)), field->default_json);
    json_set_text(property, "x-kubernetes-patch-strategy", patch_strategy(field));
    json_set_text(property, "x-kubernetes-patch-merge-key", field->merge_key);
    if (field->is_atomic || field->is_granular)
        json_set_text(property, "x-kubernetes-map-type", field->is_atomic ? "atomic" : "granular");
    if (type->type == SCHEMA_LIST) {
        json_set_text(property, "x-kubernetes-list-type", list_types[type->list_type]);
        json_set(property, "x-kubernetes-list-map-keys", text_array(self->arena, type->list_keys));
    }
    return property;
}

static json *kind_of(arena *arena, const builtin_kind *kind) {
    const char *slash = strchr(kind->api_version, '/');
    if (!slash)
        return openapi_kind(arena, "", kind->api_version, kind->kind);
    const char *group = arena_copy(arena, kind->api_version, (size_t)(slash - kind->api_version));
    return openapi_kind(arena, group, slash + 1, kind->kind);
}

static json *describe_struct(definitions *self, const schema *type) {
    json *definition = json_build(self->arena, "{type: 'object'}");
    for (size_t i = 0; i < type->field_count; i++) {
        const schema_field *field = &type->fields[i];
        json_set(json_ensure_object(definition, "properties"), field->name,
                 describe_field(self, field));
        if (field->is_required)
            json_append(json_ensure_array(definition, "required"),
                        json_new_text(self->arena, field->name));
    }
    if (type->is_atomic)
        json_set_text(definition, "x-kubernetes-map-type", "atomic");
    for (size_t i = 0; i < builtin_kind_count; i++) {
        if (builtin_kinds[i].schema == type)
            json_append(json_ensure_array(definition, "x-kubernetes-group-version-kind"),
                        kind_of(self->arena, &builtin_kinds[i]));
    }
    return definition;
}

static json *describe(definitions *self, const schema *type) {
    arena *arena = self->arena;
    bool is_v2 = self->version == OPENAPI_V2;
    switch (type->type) {
    case SCHEMA_ANY: /* what a CRD's schema holds may be anything; other raw JSON is an object */
        return text_starts_with(type->name, "io.k8s.apimachinery.")
                   ? json_build(arena, "{type: 'object'}")
                   : json_new_object(arena);
    case SCHEMA_BOOLEAN:
        return json_build(arena, "{type: 'boolean'}");
    case SCHEMA_INT32:
        return json_build(arena, "{type: 'integer', format: 'int32'}");
    case SCHEMA_INT64:
        return json_build(arena, "{type: 'integer', format: 'int64'}");
    case SCHEMA_NUMBER:
        return json_build(arena, "{type: 'number', format: 'double'}");
    case SCHEMA_STRING:
        return json_build(arena, "{type: 'string', enum: %j}", text_array(arena, type->choices));
    case SCHEMA_BYTES:
        return json_build(arena, "{type: 'string', format: 'byte'}");
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        return json_build(arena, "{type: 'string', format: 'date-time'}");
    case SCHEMA_QUANTITY:
        return is_v2 ? json_build(arena, "{type: 'string'}")
                     : json_build(arena, "{oneOf: [{type: 'string'}, {type: 'number'}]}");
    case SCHEMA_INT_OR_STRING:
        return is_v2 ? json_build(arena, "{format: 'int-or-string', type: 'string'}")
                     : json_build(arena, "{format: 'int-or-string',"
                                         " oneOf: [{type: 'integer'}, {type: 'string'}]}");
    case SCHEMA_MAP:
        return json_build(arena, "{type: 'object', additionalProperties: %j}",
                          describe_element(self, type->element));
    case SCHEMA_LIST:
        return json_build(arena, "{type: 'array', items: %j}",
                          describe_element(self, type->element));
    case SCHEMA_STRUCT:
        break;
    }
    return describe_struct(self, type);
}

json *definitions_builtin(definitions *self, const schema *type) {
    if (!json_get(self->by_name, type->name)) {
        json_set(self->by_name, type->name, json_new_null(self->arena)); /* it may use itself */
        json_set(self->by_name, type->name, describe(self, type));
    }
    return reference_to(self, type->name);
}
