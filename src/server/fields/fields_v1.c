/* Field sets that were made elsewhere: by a client, or under an earlier schema. */
#include "fields/owners.h"

/* False if the step is malformed. *out is NULL for a kind of step that is yet to be invented. */
static bool read_step(const char **out, arena *arena, const char *step) {
    *out = NULL;
    if (step[0] == '\0' || step[1] != ':')
        return false;
    if (step[0] == 'f')
        *out = step;
    if (!strchr("kvi", step[0]))
        return true;

    json *identity = NULL;
    lw_error_free(json_parse(&identity, arena, bytes_of(step + STEP_PREFIX_LENGTH)));
    if (!identity || (step[0] == 'k' && identity->type != JSON_OBJECT) ||
        (step[0] == 'i' && identity->type != JSON_INTEGER))
        return false;

    buffer text = {0};
    buffer_append(&text, step, STEP_PREFIX_LENGTH);
    write_json_like_go(&text, identity);
    *out = arena_copy(arena, text.data, text.length);
    buffer_free(&text);
    return true;
}

static bool read_node(field_set **out, arena *arena, const json *tree, bool is_root) {
    if (!json_is_absent(tree) && tree->type != JSON_OBJECT)
        return false;

    json *children = json_new_object(arena);
    FIELD_SET_EACH_CHILD(member, tree) {
        const char *step = NULL;
        field_set *child = NULL;
        if (!read_step(&step, arena, member->key) ||
            (step && !read_node(&child, arena, member->value, false)))
            return false;
        if (step)
            json_append_member(children, step, (json *)child);
    }
    json_sort_members(children);

    field_set_builder node = {.arena = arena, .most_children = children->length};
    JSON_EACH_MEMBER(child, children)
        field_set_add(&node, child->key, child->value);
    bool has_self = children->length == 0 || json_get(tree, FIELD_SET_SELF);
    *out = field_set_finish(&node, has_self && !is_root);
    return true;
}

bool field_set_read(field_set **out, arena *arena, const json *tree) {
    return read_node(out, arena, json_unfold(tree), true);
}

static bool is_untyped(const schema *schema) {
    return schema->type == SCHEMA_ANY ||
           (schema->type == SCHEMA_STRUCT && schema->field_count == 0);
}

field_set *field_set_fit(arena *arena, shape shape, field_set *set) {
    if (!field_set_has_children(set) || is_untyped(shape.schema))
        return set;
    if (shape.kind == SHAPE_WHOLE) {
        schema_type type = shape.schema->type;
        bool is_container = type == SCHEMA_STRUCT || type == SCHEMA_MAP || type == SCHEMA_LIST;
        return is_container && shape.depth > 1 ? json_new_object(arena) : set;
    }

    field_set_builder node = {.arena = arena, .most_children = field_set_size(set)};
    FIELD_SET_EACH_CHILD(child, set) {
        field_set *fitted = child->value;
        if (field_set_size(fitted) > 0)
            fitted = field_set_fit(arena, shape_of_step(shape, child->key), fitted);
        field_set_add(&node, child->key, fitted);
    }
    return field_set_finish(&node, field_set_has_self(set));
}
