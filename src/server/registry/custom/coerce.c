#include "registry/custom/coerce.h"

#include "registry/status.h"
#include "schema/builtin.h"

enum {
    MOST_UNKNOWN_FIELDS = 100,
    /* Many items times a large default could fill the memory. No such object can be stored. */
    MOST_BYTES_OF_DEFAULTS = 4 * 1024 * 1024,
};

static const char *path_to_text(arena *arena, const field_path *path) {
    buffer text = {0};
    field_path_write(&text, path);
    const char *copy = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

static void note_unknown(json *unknown, const field_path *path) {
    if (unknown && json_count(unknown) < MOST_UNKNOWN_FIELDS)
        json_append(unknown, json_new_text(unknown->arena, path_to_text(unknown->arena, path)));
}

static bool is_forbidden_null(const structural *node, const json *value) {
    return node && !node->is_nullable && json_is(value, JSON_NULL);
}

typedef struct pruner {
    json *unknown;
    bool has_dropped;
} pruner;

static void prune(pruner *self, const structural *node, json *value, const field_path *path,
                  bool keeps_unknown);

static void prune_members(pruner *self, const structural *node, json *object,
                          const field_path *path, bool keeps_unknown, bool is_resource) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < object->length; i++) {
        json_member member = object->members[i];
        const structural *child = structural_member(node, member.key);
        bool is_own = is_resource && is_resource_field(member.key);
        bool is_declared = child || (node && node->is_map);
        if (is_forbidden_null(child, member.value) && !child->default_value)
            continue;
        if (!is_own && !is_declared && !keeps_unknown) {
            note_unknown(self->unknown, PATH_FIELD(path, member.key));
            continue;
        }
        if (!is_own && is_declared)
            prune(self, child, member.value, PATH_FIELD(path, member.key), false);
        object->members[kept++] = member;
    }
    self->has_dropped |= kept < object->length;
    object->length = kept;
}

/* The items of a list that keeps unknown fields keep theirs too. */
static void prune(pruner *self, const structural *node, json *value, const field_path *path,
                  bool keeps_unknown) {
    keeps_unknown |= node && node->keeps_unknown_fields;
    if (!node && keeps_unknown)
        return;
    if (json_is(value, JSON_OBJECT))
        prune_members(self, node, value, path, keeps_unknown, node && node->is_embedded);
    JSON_EACH_ITEM(item, value)
        prune(self, node ? node->items : NULL, item, PATH_INDEX(path, item_index), keeps_unknown);
}

bool coerce_prune(const structural *node, json *value, bool is_resource, json *unknown) {
    pruner self = {unknown};
    if (is_resource && json_is(value, JSON_OBJECT))
        prune_members(&self, node, value, NULL, node->keeps_unknown_fields, true);
    else
        prune(&self, node, value, NULL, false);
    return self.has_dropped;
}

static lw_error *coerce_resource(json *object, const field_path *path, json *unknown) {
    arena *arena = object->arena;
    for (const char *const *key = TEXT_LIST("apiVersion", "kind"); *key; key++) {
        if (json_get(object, *key) && !json_is(json_get(object, *key), JSON_STRING))
            return lw_error_new(LW_ERROR_BAD_INPUT, "%s must be a string",
                                path_to_text(arena, PATH_FIELD(path, *key)));
    }

    json *metadata = json_get(object, "metadata");
    if (json_is_absent(metadata)) {
        json_set(object, "metadata", metadata ? json_new_object(arena) : NULL);
        return NULL;
    }
    const field_path *here = PATH_FIELD(path, "metadata");
    json *strangers = json_new_array(arena);
    lw_error *err = schema_normalize(builtin_metadata_schema(), metadata, strangers);
    JSON_EACH_ITEM(stranger, strangers)
        note_unknown(unknown, PATH_FIELD(here, stranger->text));
    return err ? lw_error_wrap(err, "%s", path_to_text(arena, here)) : NULL;
}

static lw_error *find_metadata(const structural *node, json *value, bool is_resource,
                               const field_path *path, json *unknown) {
    if (!node)
        return NULL;
    bool has_metadata = (is_resource || node->is_embedded) && json_is(value, JSON_OBJECT);
    lw_error *err = has_metadata ? coerce_resource(value, path, unknown) : NULL;
    JSON_EACH_MEMBER(member, value) {
        if (!err)
            err = find_metadata(structural_member(node, member->key), member->value, false,
                                PATH_FIELD(path, member->key), unknown);
    }
    JSON_EACH_ITEM(item, value) {
        if (!err)
            err = find_metadata(node->items, item, false, PATH_INDEX(path, item_index), unknown);
    }
    return err;
}

lw_error *coerce_metadata(const structural *node, json *value, bool is_resource, json *unknown) {
    return find_metadata(node, value, is_resource, NULL, unknown);
}

typedef struct filler {
    arena *arena;
    size_t added; /* to the object's JSON, at least */
} filler;

static size_t least_size(const json *value) {
    size_t size = 2 + strlen(json_text(value)); /* with its quotes, brackets or comma */
    JSON_EACH_MEMBER(member, value)
        size += strlen(member->key) + strlen("\"\":") + least_size(member->value);
    JSON_EACH_ITEM(item, value)
        size += least_size(item);
    return size;
}

static json *default_of(filler *self, const structural *node) {
    self->added += least_size(node->default_value);
    return json_clone(self->arena, node->default_value);
}

/* Returns what is to stand in the place of `value`. */
static json *fill(filler *self, const structural *node, json *value) {
    if (!node || self->added > MOST_BYTES_OF_DEFAULTS)
        return value;
    if (node->default_value && is_forbidden_null(node, value))
        value = default_of(self, node);
    if (!node->has_defaults_below)
        return value;

    for (size_t i = 0; json_is(value, JSON_OBJECT) && i < node->defaulted_count; i++) {
        const property *each = &node->defaulted[i];
        if (json_get(value, each->name))
            continue;
        self->added += strlen(each->name) + strlen("\"\":");
        json_set(value, each->name, default_of(self, each->node));
    }
    JSON_EACH_MEMBER(member, value)
        member->value = fill(self, structural_member(node, member->key), member->value);
    JSON_EACH_ITEM(item, value)
        value->items[item_index] = fill(self, node->items, item);
    return value;
}

bool coerce_defaults(const structural *node, json *value) {
    filler self = {value->arena};
    fill(&self, node, value);
    return self.added > 0;
}

lw_error *coerce_all_defaults(const structural *node, json *value) {
    filler self = {value->arena};
    fill(&self, node, value);
    if (self.added <= MOST_BYTES_OF_DEFAULTS)
        return NULL;
    return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                           "the schema's defaults would add more than %d bytes to the object",
                           MOST_BYTES_OF_DEFAULTS);
}
