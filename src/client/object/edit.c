/* Building and editing. An edit unpacks the object into a tree, changes that, and packs it again.
 */
#include "object/object.h"
#include "object/pointer.h"

#include "alloc.h"
#include "errors.h"

#include <listwatch/draft.h>

struct lw_draft {
    arena arena;
    json *tree;
    lw_error *err;       /* the first */
    lw_object *original; /* NULL in the draft of a single edit */
};

static json *import_object(arena *arena, const void *object) {
    return object_to_tree(arena, object);
}

static lw_error *build_tree(json **out, arena *arena, const char *format, va_list arguments) {
    lw_error *err = json_vbuild_importing(out, arena, import_object, format, arguments);
    if (!err && !*out)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the template's only argument is NULL");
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

static void begin(lw_draft *self, const lw_object *object) {
    self->tree = object ? object_to_tree(&self->arena, object) : json_new_object(&self->arena);
}

static void apply_set(lw_draft *self, const char *pointer, const char *format, va_list arguments) {
    json *value = NULL;
    if (!self->err)
        self->err = build_tree(&value, &self->arena, format, arguments);
    if (!self->err)
        self->err = check_pointer(pointer);
    if (!self->err)
        self->err = set_at(self->tree, pointer, value);
}

static void apply_merge(lw_draft *self, const char *format, va_list arguments) {
    json *patch = NULL;
    if (!self->err)
        self->err = build_tree(&patch, &self->arena, format, arguments);
    if (!self->err)
        self->tree = merge(self->tree, patch);
}

static lw_error *finish(lw_object **out, lw_draft *self) {
    *out = NULL;
    lw_error *err = self->err;
    if (self->arena.failed) {
        lw_error_free(err);
        err = error_out_of_memory();
    }
    if (!err)
        err = object_from_tree(out, self->tree);
    arena_free(&self->arena);
    return err;
}

lw_draft *lw_draft_new(const lw_object *object) {
    lw_draft *self = ALLOC(lw_draft);
    if (self) {
        self->original = lw_object_ref(object);
        begin(self, object);
    }
    return self;
}

void lw_draft_set(lw_draft *draft, const char *pointer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (draft)
        apply_set(draft, pointer, format, arguments);
    va_end(arguments);
}

void lw_draft_remove(lw_draft *draft, const char *pointer) {
    if (draft && !draft->err)
        draft->err = check_pointer(pointer);
    if (draft && !draft->err)
        remove_at(draft->tree, pointer);
}

void lw_draft_merge(lw_draft *draft, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (draft)
        apply_merge(draft, format, arguments);
    va_end(arguments);
}

lw_error *lw_draft_finish(lw_object **out, lw_draft *draft) {
    *out = NULL;
    if (!draft)
        return error_out_of_memory();
    lw_error *err = finish(out, draft);
    if (!err && lw_object_equal(*out, draft->original)) {
        lw_object_unref(*out);
        *out = lw_object_ref(draft->original);
    }
    lw_object_unref(draft->original);
    alloc_free(draft);
    return err;
}

lw_error *lw_object_build(lw_object **out, const char *format, ...) {
    lw_draft draft = {0};
    va_list arguments;
    va_start(arguments, format);
    draft.err = build_tree(&draft.tree, &draft.arena, format, arguments);
    va_end(arguments);
    return finish(out, &draft);
}

lw_error *lw_object_set(lw_object **out, const lw_object *object, const char *pointer,
                        const char *format, ...) {
    lw_draft draft = {0};
    begin(&draft, object);
    va_list arguments;
    va_start(arguments, format);
    apply_set(&draft, pointer, format, arguments);
    va_end(arguments);
    return finish(out, &draft);
}

lw_error *lw_object_remove(lw_object **out, const lw_object *object, const char *pointer) {
    lw_draft draft = {0};
    begin(&draft, object);
    lw_draft_remove(&draft, pointer);
    return finish(out, &draft);
}

lw_error *lw_object_merge(lw_object **out, const lw_object *object, const char *format, ...) {
    lw_draft draft = {0};
    begin(&draft, object);
    va_list arguments;
    va_start(arguments, format);
    apply_merge(&draft, format, arguments);
    va_end(arguments);
    return finish(out, &draft);
}
