/* Definitions of resources. A custom one is published from the schema in its CRD. */
#include "openapi/definitions.h"

#define KEEPS_UNKNOWN "x-kubernetes-preserve-unknown-fields"

/* com.example.shop.v1.Widget, in the group shop.example.com */
static const char *definition_name(arena *arena, const api_resource *resource, const char *kind) {
    const char *name = arena_printf(arena, "%s.%s", resource->version, kind);
    for (const char *label = resource->group; *label;) {
        size_t length = strcspn(label, ".");
        name = arena_printf(arena, "%.*s.%s", (int)length, label, name);
        label += length + (label[length] == '.');
    }
    return name;
}

static void add_object_fields(definitions *self, json *node, const schema *metadata) {
    json *properties = json_ensure_object(node, "properties");
    json_set(properties, "apiVersion", json_build(self->arena, "{type: 'string'}"));
    json_set(properties, "kind", json_build(self->arena, "{type: 'string'}"));
    json_set(properties, "metadata", definitions_wrap(self, definitions_builtin(self, metadata)));
}

static void require(json *node, const char *name) {
    json *required = json_ensure_array(node, "required");
    if (!json_contains_text(required, name))
        json_append(required, json_new_text(node->arena, name));
}

static void remove_members(json *node, const char *const *keys) {
    for (; *keys; keys++)
        json_remove(node, *keys);
}

static void stop_requiring_nullable(json *node) {
    const json *properties = json_get(node, "properties");
    bool are_all_nullable = json_true_at(node, "additionalProperties.nullable");
    json *kept = json_new_array(node->arena);
    JSON_EACH_ITEM(name, json_get(node, "required")) {
        if (!are_all_nullable && !json_true_at(json_get(properties, json_text(name)), "nullable"))
            json_append(kept, name);
    }
    json_set(node, "required", json_count(kept) > 0 ? kept : NULL);
}

/* v2 has no word for null or for unknown fields. Where either is allowed the schema says less, so
 * that a client which validates with it refuses nothing that the server takes. */
static void weaken_for_v2(json *node) {
    stop_requiring_nullable(node);
    bool is_nullable = json_true_at(node, "nullable");
    if (is_nullable || json_true_at(node, KEEPS_UNKNOWN)) {
        remove_members(node, TEXT_LIST("items", "properties"));
        if (is_nullable || text_is_one_of(json_text_at(node, "type"), TEXT_LIST("object", "array")))
            json_remove(node, "type");
    }
    remove_members(node, TEXT_LIST("allOf", "anyOf", "default", "not", "nullable", "oneOf"));
}

static void publish(definitions *self, json *node) {
    if (!json_is(node, JSON_OBJECT))
        return;
    remove_members(node, TEXT_LIST("example", "externalDocs"));
    bool is_v2 = self->version == OPENAPI_V2;
    if (is_v2)
        weaken_for_v2(node);
    else if (json_true_at(node, "x-kubernetes-int-or-string") && !json_has(node, "anyOf"))
        json_set(node, "anyOf", json_build(self->arena, "[{type: 'integer'}, {type: 'string'}]"));

    JSON_EACH_MEMBER(property, json_get(node, "properties"))
        publish(self, property->value);
    publish(self, json_get(node, "items"));
    publish(self, json_get(node, "additionalProperties"));

    if (json_true_at(node, "x-kubernetes-embedded-resource") &&
        !(is_v2 && json_true_at(node, KEEPS_UNKNOWN))) {
        add_object_fields(self, node, builtin_metadata_schema());
        require(node, "kind");
        require(node, "apiVersion");
    }
}

static json *add_kind(definitions *self, const api_resource *resource, const char *kind,
                      json *definition) {
    json_append(json_ensure_array(definition, "x-kubernetes-group-version-kind"),
                openapi_kind(self->arena, resource->group, resource->version, kind));
    return definitions_add(self, definition_name(self->arena, resource, kind), definition);
}

json *definitions_object(definitions *self, const api_resource *resource) {
    if (!resource->openapi_schema)
        return definitions_builtin(self, resource->schema);
    if (self->version == OPENAPI_V2 && json_true_at(resource->openapi_schema, KEEPS_UNKNOWN))
        return add_kind(self, resource, resource->kind,
                        json_build(self->arena, "{type: 'object'}"));

    json *definition = json_clone(self->arena, resource->openapi_schema);
    publish(self, definition);
    add_object_fields(self, definition, builtin_metadata_schema());
    return add_kind(self, resource, resource->kind, definition);
}

json *definitions_list(definitions *self, const api_resource *resource) {
    if (!resource->openapi_schema)
        return definitions_builtin(self,
                                   builtin_schema(resource->api_version, resource->list_kind));
    json *definition = json_build(
        self->arena, "{type: 'object', required: ['items'], properties: {items: %j}}",
        json_build(self->arena, "{type: 'array', items: %j}", definitions_object(self, resource)));
    add_object_fields(self, definition,
                      schema_find_field(builtin_schema("v1", "List"), "metadata")->schema);
    return add_kind(self, resource, resource->list_kind, definition);
}
