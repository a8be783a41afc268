/* Building and editing. An edit unpacks the object into a tree, changes that, and packs it again.
 */
#include "object/object.h"
#include "object/pointer.h"

#include "errors.h"

static json *import_object(arena *arena, const void *object) {
    return object_to_tree(arena, object);
}

static lw_error *build_tree(json **out, arena *arena, const char *format, va_list arguments) {
    lw_error *err = json_vbuild_importing(out, arena, import_object, format, arguments);
    if (!err && !*out)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the template's only argument is NULL");
    return err;
}

/* Takes `err`, and frees the arena. */
static lw_error *finish(lw_object **out, arena *scratch, const json *tree, lw_error *err) {
    *out = NULL;
    if (scratch->failed) {
        lw_error_free(err);
        err = error_out_of_memory();
    }
    if (!err)
        err = object_from_tree(out, tree);
    arena_free(scratch);
    return err;
}

static const char *unescape(arena *arena, bytes step) {
    char *key = arena_zeroed(arena, step.length + 1, 1);
    for (char *at = key; key && step.length > 0;)
        *at++ = pointer_take_character(&step);
    return key ? key : "";
}

static json *child_at(json *parent, bytes step) {
    if (json_is(parent, JSON_OBJECT))
        return json_get(parent, unescape(parent->arena, step));
    return json_item(parent, pointer_index(step));
}

static bool put_child(json *parent, bytes step, json *child) {
    if (json_is(parent, JSON_OBJECT))
        return json_set(parent, unescape(parent->arena, step), child) != NULL;
    if (!json_is(parent, JSON_ARRAY))
        return false;
    if (bytes_equal(step, bytes_of("-")))
        return json_append(parent, child) != NULL;
    size_t index = pointer_index(step);
    if (index >= parent->length)
        return false;
    parent->items[index] = child;
    return true;
}

static lw_error *check_pointer(const char *pointer) {
    if (pointer && pointer[0] == '/')
        return NULL;
    return lw_error_new(LW_ERROR_BAD_INPUT, "the pointer \"%s\" does not begin with '/'",
                        pointer ? pointer : "");
}

static lw_error *set_at(json *parent, const char *pointer, json *value) {
    const char *rest = pointer;
    for (bytes step; pointer_next(&rest, &step);) {
        json *child = *rest ? child_at(parent, step) : value;
        bool is_missing = *rest && json_is_absent(child);
        if (is_missing)
            child = bytes_equal(bytes_of(rest), bytes_of("/-")) ? json_new_array(value->arena)
                                                                : json_new_object(value->arena);
        if ((is_missing || !*rest) && !put_child(parent, step, child))
            return lw_error_new(LW_ERROR_BAD_INPUT, "cannot set %s: %s has no place \"%.*s\"",
                                pointer, json_type_name(parent), (int)step.length, step.data);
        parent = child;
    }
    return NULL;
}

static void remove_at(json *parent, const char *pointer) {
    bytes step = {0};
    while (pointer_next(&pointer, &step) && *pointer)
        parent = child_at(parent, step);
    if (json_is(parent, JSON_OBJECT))
        json_remove(parent, unescape(parent->arena, step));
    else if (child_at(parent, step))
        json_remove_item(parent, pointer_index(step));
}

static json *merge(json *target, json *patch) {
    if (!json_is(patch, JSON_OBJECT))
        return patch;
    json *merged = json_new_object(patch->arena);
    JSON_EACH_MEMBER(member, target) {
        if (!json_get(patch, member->key))
            json_append_member(merged, member->key, member->value);
    }
    JSON_EACH_MEMBER(member, patch) {
        if (!json_is_absent(member->value))
            json_append_member(merged, member->key,
                               merge(json_get(target, member->key), member->value));
    }
    json_sort_members(merged);
    return merged;
}

static json *unpack_or_start(arena *arena, const lw_object *object) {
    return object ? object_to_tree(arena, object) : json_new_object(arena);
}

lw_error *lw_object_build(lw_object **out, const char *format, ...) {
    arena scratch = {0};
    json *tree = NULL;
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = build_tree(&tree, &scratch, format, arguments);
    va_end(arguments);
    return finish(out, &scratch, tree, err);
}

lw_error *lw_object_set(lw_object **out, const lw_object *object, const char *pointer,
                        const char *format, ...) {
    arena scratch = {0};
    json *tree = unpack_or_start(&scratch, object);
    json *value = NULL;
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = build_tree(&value, &scratch, format, arguments);
    va_end(arguments);
    if (!err)
        err = check_pointer(pointer);
    if (!err)
        err = set_at(tree, pointer, value);
    return finish(out, &scratch, tree, err);
}

lw_error *lw_object_remove(lw_object **out, const lw_object *object, const char *pointer) {
    arena scratch = {0};
    json *tree = unpack_or_start(&scratch, object);
    lw_error *err = check_pointer(pointer);
    if (!err)
        remove_at(tree, pointer);
    return finish(out, &scratch, tree, err);
}

lw_error *lw_object_merge(lw_object **out, const lw_object *object, const char *format, ...) {
    arena scratch = {0};
    json *patch = NULL;
    va_list arguments;
    va_start(arguments, format);
    lw_error *err = build_tree(&patch, &scratch, format, arguments);
    va_end(arguments);
    json *tree = err ? NULL : merge(object_to_tree(&scratch, object), patch);
    return finish(out, &scratch, tree, err);
}
