/* From objects to field sets. */
#include "fields/shape.h"

/* Such as a string where the other side has an object, which only an untyped field allows. */
static bool is_other_type(shape shape, const json *value) {
    return !json_is_absent(value) && value->type != shape_container_type(shape);
}

static field_set *with_self(arena *arena, field_set *node) {
    return field_set_union(arena, node, json_new_object(arena));
}

/* Items that share their keys cannot be told apart, so they are owned as one. */
static comparison compare_items(arena *arena, shape item, const json *before, const json *after) {
    bool were_many = json_is(before, JSON_ARRAY);
    bool are_many = json_is(after, JSON_ARRAY);
    if (were_many && are_many)
        return (comparison){.changed = json_equals(before, after) ? NULL : with_self(arena, NULL)};

    comparison result =
        shape_compare(arena, item, were_many ? NULL : before, are_many ? NULL : after);
    if (were_many)
        result.removed = with_self(arena, result.removed);
    if (are_many)
        result.changed = with_self(arena, result.changed);
    return result;
}

/* At most one of the two is there. */
static comparison compare_lone(arena *arena, shape shape, const json *before, const json *after) {
    comparison result = {0};
    if (before)
        result.removed = shape_every_field(&result.failed, arena, shape, before);
    if (after)
        result.changed = shape_every_field(&result.failed, arena, shape, after);
    return result;
}

comparison shape_compare(arena *arena, shape shape, const json *before, const json *after) {
    if (!before || !after)
        return compare_lone(arena, shape, before, after);
    bool descends = shape_has_parts(shape, before) || shape_has_parts(shape, after);
    if ((!descends || shape.depth < DEEPEST_SHORTCUT) && json_equals(before, after))
        return (comparison){0};
    if (!descends)
        return (comparison){.changed = json_new_object(arena)};

    bool is_list = shape.kind == SHAPE_LIST;
    const json *old_parts = is_list ? shape_index_items(arena, shape, before) : before;
    const json *new_parts = is_list ? shape_index_items(arena, shape, after) : after;
    bool failed = !old_parts || !new_parts;

    size_t most = json_count(old_parts) + json_count(new_parts);
    field_set_builder changed = {.arena = arena, .most_children = most};
    field_set_builder removed = changed;
    for (json_pairs pair = json_pairs_of(old_parts, new_parts); json_pairs_next(&pair);) {
        if (pair.left == pair.right) /* as a fork shares it */
            continue;
        comparison part =
            is_list ? compare_items(arena, shape_of_item(shape), pair.left, pair.right)
                    : shape_compare(arena, shape_of_pair(shape, &pair), pair.left, pair.right);
        failed |= part.failed;
        if (!part.changed && !part.removed)
            continue;
        const char *step = is_list ? pair.key : field_set_step(arena, pair.key);
        field_set_add(&changed, step, part.changed);
        field_set_add(&removed, step, part.removed);
    }

    bool changes_type = is_other_type(shape, before) || is_other_type(shape, after);
    return (comparison){.changed = field_set_finish(&changed, changes_type),
                        .removed = field_set_finish(&removed, false),
                        .failed = failed};
}

/* A struct's field is not owned for what it holds: only if it is a leaf, null or {}. */
static bool is_owned_itself(shape shape, const json *value) {
    if (shape.depth == 1)
        return false;
    return !shape.is_declared || shape.kind == SHAPE_WHOLE ||
           value->type != shape_container_type(shape) ||
           (value->type == JSON_OBJECT && value->length == 0);
}

static field_set *fields_of_member(arena *arena, shape parent, const json_member *member) {
    if (member->value->type != JSON_OBJECT && member->value->type != JSON_ARRAY)
        return json_new_object(arena); /* whatever its shape */
    return shape_fields_of(arena, shape_of_member(parent, json_member_key(member)), member->value);
}

field_set *shape_fields_of(arena *arena, shape shape, const json *value) {
    field_set_builder node = {.arena = arena, .most_children = json_count(value)};
    if (shape.kind == SHAPE_LIST) {
        JSON_EACH_MEMBER(item, shape_index_items(arena, shape, value))
            field_set_add(&node, item->key,
                          shape_fields_of(arena, shape_of_item(shape), item->value));
    } else if (shape.kind == SHAPE_OBJECT) {
        JSON_EACH_MEMBER(member, value)
            field_set_add(&node, field_set_step(arena, member->key),
                          fields_of_member(arena, shape, member));
    }
    return field_set_finish(&node, is_owned_itself(shape, value));
}
