#include "object/keyed_list.h"
#include "object/object.h"

#include "errors.h"

static bool has_key(const lw_object *item, keyed_list list, const char *key) {
    return !text_is_empty(key) && text_equal(lw_object_string(item, list.key, ""), key);
}

const lw_object *keyed_list_find(const lw_object *object, keyed_list list, const char *key) {
    const lw_object *items = lw_object_get(object, list.pointer);
    if (lw_object_type(items) != LW_TYPE_ARRAY)
        return NULL;
    for (size_t i = 0; i < lw_object_count(items); i++) {
        if (has_key(lw_object_item(items, i), list, key))
            return lw_object_item(items, i);
    }
    return NULL;
}

/* `replacement`, which may be NULL, stands in for all the items that have `key`. */
static json *replace_items(arena *arena, const lw_object *items, keyed_list list, const char *key,
                           const lw_object *replacement) {
    json *result = json_new_array(arena);
    for (size_t i = 0; i < lw_object_count(items); i++) {
        const lw_object *item = lw_object_item(items, i);
        if (has_key(item, list, key)) {
            item = replacement;
            replacement = NULL;
        }
        json_append(result, object_to_tree(arena, item));
    }
    json_append(result, object_to_tree(arena, replacement));
    return result;
}

static lw_error *replace(lw_object **out, const lw_object *object, keyed_list list, const char *key,
                         const lw_object *replacement) {
    *out = NULL;
    if (lw_object_equal(keyed_list_find(object, list, key), replacement)) {
        *out = lw_object_ref(object);
        return NULL;
    }
    const lw_object *items = lw_object_get(object, list.pointer);
    if (lw_object_has(items, "") && lw_object_type(items) != LW_TYPE_ARRAY)
        return lw_error_new(LW_ERROR_BAD_INPUT, "%s is not an array", list.pointer);

    arena scratch = {0};
    lw_object *edited = NULL;
    lw_error *err =
        object_from_tree(&edited, replace_items(&scratch, items, list, key, replacement));
    if (!err)
        err = lw_object_set(out, object, list.pointer, "%o", edited);
    lw_object_unref(edited);
    arena_free(&scratch);
    return err;
}

lw_error *keyed_list_put(lw_object **out, const lw_object *object, keyed_list list,
                         const lw_object *item) {
    return replace(out, object, list, lw_object_string(item, list.key, ""), item);
}

lw_error *keyed_list_remove(lw_object **out, const lw_object *object, keyed_list list,
                            const char *key) {
    return replace(out, object, list, key, NULL);
}
