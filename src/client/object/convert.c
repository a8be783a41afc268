/* Objects as trees and as text. */
#include "object/object.h"

#include "alloc.h"
#include "errors.h"

static json *array_to_tree(arena *arena, const lw_object *array) {
    json *tree = json_new_array(arena);
    for (size_t i = 0, count = lw_object_count(array); i < count; i++)
        json_append(tree, object_to_tree(arena, lw_object_item(array, i)));
    return tree;
}

static json *map_to_tree(arena *arena, const lw_object *map) {
    json *tree = json_new_object(arena);
    for (size_t i = 0, count = lw_object_count(map); i < count; i++)
        json_set(tree, lw_object_item_key(map, i), object_to_tree(arena, lw_object_item(map, i)));
    return tree;
}

json *object_to_tree(arena *arena, const lw_object *object) {
    switch (lw_object_type(object)) {
    case LW_TYPE_ABSENT:
        break;
    case LW_TYPE_NULL:
        return json_new_null(arena);
    case LW_TYPE_BOOLEAN:
        return json_new_boolean(arena, lw_object_boolean(object, "", false));
    case LW_TYPE_INTEGER:
        return json_new_integer(arena, lw_object_integer(object, "", 0));
    case LW_TYPE_REAL:
        return json_new_real(arena, lw_object_real(object, "", 0));
    case LW_TYPE_STRING:
        return json_new_text(arena, lw_object_string(object, "", ""));
    case LW_TYPE_ARRAY:
        return array_to_tree(arena, object);
    case LW_TYPE_MAP:
        return map_to_tree(arena, object);
    }
    return NULL;
}

void object_write(buffer *out, const lw_object *object) {
    arena scratch = {0};
    json_write(out, object_to_tree(&scratch, object));
    out->failed |= scratch.failed;
    arena_free(&scratch);
}

lw_error *lw_object_from_json(lw_object **out, const char *text, size_t length) {
    *out = NULL;
    arena scratch = {0};
    json *tree = NULL;
    lw_error *err = json_parse(&tree, &scratch, (bytes){text ? text : "", text ? length : 0});
    if (!err)
        err = object_from_tree(out, tree);
    arena_free(&scratch);
    return err;
}

lw_error *lw_object_to_json(char **out, const lw_object *object) {
    buffer text = {0};
    object_write(&text, object);
    *out = buffer_take(&text);
    return *out ? NULL : error_out_of_memory();
}

void lw_string_free(char *string) {
    alloc_free(string);
}
