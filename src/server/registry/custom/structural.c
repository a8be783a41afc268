#include "registry/custom/structural.h"

#include "hash_map.h"
#include "schema/builtin.h"

#include <stdlib.h>

typedef struct compiler {
    arena *arena;
    hash_map patterns; /* by their source: large schemas repeat a few of them often */
} compiler;

static const structural *compile(compiler *self, const json *source);

static value_type type_of(const json *source) {
    static const char *const names[] = {
        [VALUE_ARRAY] = "array",   [VALUE_BOOLEAN] = "boolean", [VALUE_INTEGER] = "integer",
        [VALUE_NUMBER] = "number", [VALUE_OBJECT] = "object",   [VALUE_STRING] = "string",
    };
    if (json_true_at(source, X_INT_OR_STRING))
        return VALUE_INT_OR_STRING;
    const char *name = json_text_at(source, "type");
    for (size_t type = 0; type < COUNT_OF(names); type++) {
        if (text_equal(names[type], name))
            return (value_type)type;
    }
    return VALUE_ANY;
}

static const pattern *compile_pattern(compiler *self, const char *source) {
    if (text_is_empty(source))
        return NULL;
    const char *problem = NULL;
    const pattern *compiled = hash_map_get(&self->patterns, source);
    if (!compiled)
        compiled = pattern_compile(self->arena, source, &problem);
    hash_map_put(&self->patterns, source, (void *)compiled);
    return compiled;
}

static branches compile_branches(compiler *self, const json *sources) {
    branches list = {arena_zeroed(self->arena, json_count(sources), sizeof(structural *))};
    JSON_EACH_ITEM(source, sources) {
        if (json_is(source, JSON_OBJECT))
            list.nodes[list.count++] = compile(self, source);
    }
    return list;
}

static bool has_defaults(const structural *node) {
    return node && (node->default_value || node->has_defaults_below);
}

static void list_defaulted(compiler *self, structural *node) {
    property *defaulted = arena_zeroed(self->arena, node->property_count, sizeof *defaulted);
    for (size_t i = 0; i < node->property_count; i++) {
        if (node->properties[i].node->default_value)
            defaulted[node->defaulted_count++] = node->properties[i];
    }
    node->defaulted = defaulted;
}

static void compile_children(compiler *self, structural *node) {
    const json *sources = json_get(node->source, "properties");
    property *properties = arena_zeroed(self->arena, json_count(sources), sizeof *properties);
    JSON_EACH_MEMBER(member, sources) {
        const structural *child = compile(self, member->value);
        if (child)
            properties[node->property_count++] = (property){member->key, child};
        node->has_defaults_below |= has_defaults(child);
    }
    node->properties = properties;
    if (node->has_defaults_below)
        list_defaulted(self, node);
    node->is_map = json_has(node->source, "additionalProperties");
    node->values = compile(self, json_get(node->source, "additionalProperties"));
    node->items = compile(self, json_get(node->source, "items"));
    node->has_defaults_below |= has_defaults(node->values) || has_defaults(node->items);
}

static void compile_constraints(compiler *self, structural *node) {
    const json *source = node->source;
    JSON_EACH_MEMBER(keyword, source) {
        node->has_bounds |= text_starts_with(keyword->key, "min") ||
                            text_starts_with(keyword->key, "max") ||
                            text_equal(keyword->key, "multipleOf");
    }
    node->choices = json_get(source, "enum");
    node->required = json_get(source, "required");
    node->pattern = compile_pattern(self, json_text_at(source, "pattern"));
    node->format = string_format_find(json_text_at(source, "format"));
    node->format_pattern = node->format ? compile_pattern(self, node->format->pattern) : NULL;
    node->all_of = compile_branches(self, json_get(source, "allOf"));
    node->any_of = compile_branches(self, json_get(source, "anyOf"));
    node->one_of = compile_branches(self, json_get(source, "oneOf"));
    node->negated = compile(self, json_get(source, "not"));
}

static const structural *compile(compiler *self, const json *source) {
    if (!json_is(source, JSON_OBJECT))
        return NULL;
    const char *list_type = json_text_at(source, X_LIST_TYPE);
    structural *node = ARENA_NEW(self->arena, structural);
    *node = (structural){
        .source = source,
        .type = type_of(source),
        .is_nullable = json_true_at(source, "nullable"),
        .keeps_unknown_fields = json_true_at(source, X_KEEPS_UNKNOWN),
        .is_embedded = json_true_at(source, X_EMBEDDED),
        .list_type = text_equal(list_type, "map")   ? SCHEMA_LIST_MAP
                     : text_equal(list_type, "set") ? SCHEMA_LIST_SET
                                                    : SCHEMA_LIST_ATOMIC,
        .default_value = json_has(source, "default") ? json_get(source, "default") : NULL,
    };
    compile_children(self, node);
    compile_constraints(self, node);
    return node;
}

const structural *structural_compile(arena *arena, const json *source) {
    compiler self = {arena};
    const structural *root = compile(&self, json_is(source, JSON_OBJECT)
                                                ? source
                                                : json_build(arena, "{%s: true}", X_KEEPS_UNKNOWN));
    hash_map_free(&self.patterns);
    return root;
}

static int compare_with_property(const void *name, const void *entry) {
    return strcmp(name, ((const property *)entry)->name);
}

const structural *structural_property(const structural *self, const char *name) {
    if (!self || self->property_count == 0)
        return NULL;
    const property *found =
        bsearch(name, self->properties, self->property_count, sizeof *found, compare_with_property);
    return found ? found->node : NULL;
}

const structural *structural_member(const structural *self, const char *name) {
    const structural *declared = structural_property(self, name);
    return declared || !self ? declared : self->values;
}

bool is_resource_field(const char *name) {
    return text_is_one_of(name, TEXT_LIST("apiVersion", "kind", "metadata"));
}

static const schema *to_schema(arena *arena, const structural *node, bool is_resource);

static int compare_fields(const void *a, const void *b) {
    return strcmp(((const schema_field *)a)->name, ((const schema_field *)b)->name);
}

static void add_fields(schema *shape, arena *arena, const structural *node, bool is_resource) {
    static const schema text = {.type = SCHEMA_STRING};
    const schema_field own[] = {
        {"apiVersion", .schema = &text},
        {"kind", .schema = &text},
        {"metadata", .schema = builtin_metadata_schema()},
    };
    schema_field *fields = arena_zeroed(
        arena, node->property_count + (is_resource ? COUNT_OF(own) : 0), sizeof *fields);
    for (size_t i = 0; i < node->property_count; i++) {
        const structural *child = node->properties[i].node;
        if (is_resource && is_resource_field(node->properties[i].name))
            continue;
        fields[shape->field_count++] = (schema_field){
            .name = node->properties[i].name,
            .schema = to_schema(arena, child, child->is_embedded),
            .default_json = child->default_value ? json_to_text(arena, child->default_value) : NULL,
        };
    }
    if (is_resource) {
        memcpy(fields + shape->field_count, own, sizeof own);
        shape->field_count += COUNT_OF(own);
        qsort(fields, shape->field_count, sizeof *fields, compare_fields);
    }
    for (size_t i = 0; i < shape->field_count; i++)
        fields[i].tag = json_key_of(fields[i].name).tag;
    shape->fields = fields;
}

static const schema *to_schema(arena *arena, const structural *node, bool is_resource) {
    static const schema_type types[] = {
        [VALUE_ANY] = SCHEMA_ANY,         [VALUE_ARRAY] = SCHEMA_LIST,
        [VALUE_BOOLEAN] = SCHEMA_BOOLEAN, [VALUE_INTEGER] = SCHEMA_INT64,
        [VALUE_NUMBER] = SCHEMA_NUMBER,   [VALUE_OBJECT] = SCHEMA_STRUCT,
        [VALUE_STRING] = SCHEMA_STRING,   [VALUE_INT_OR_STRING] = SCHEMA_INT_OR_STRING,
    };
    const structural *element = node->type == VALUE_ARRAY ? node->items : node->values;
    schema *shape = ARENA_NEW(arena, schema);
    *shape = (schema){
        .type = node->type == VALUE_OBJECT && element ? SCHEMA_MAP : types[node->type],
        .keeps_unknown_fields = node->keeps_unknown_fields || (node->is_map && !element),
        .element = element ? to_schema(arena, element, element->is_embedded) : NULL,
        .list_type = node->list_type,
        .is_atomic = text_equal(json_text_at(node->source, X_MAP_TYPE), "atomic"),
    };
    add_fields(shape, arena, node, is_resource);

    if (node->list_type == SCHEMA_LIST_MAP) {
        const json *names = json_get(node->source, X_LIST_KEYS);
        const char **keys = arena_zeroed(arena, json_count(names) + 1, sizeof *keys);
        JSON_EACH_ITEM(name, names)
            keys[name_index] = json_text(name);
        shape->list_keys = keys;
    }
    return shape;
}

const schema *structural_to_schema(arena *arena, const structural *root) {
    return to_schema(arena, root, true);
}
