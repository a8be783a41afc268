#include "registry/kinds/defaults.h"

static bool is_unset(const json *object, const char *key) {
    const json *value = json_get(object, key);
    return json_is_absent(value) || (value->type == JSON_STRING && value->length == 0);
}

void default_text(json *object, const char *key, const char *value) {
    if (is_unset(object, key))
        json_set_text(object, key, value);
}

void default_integer(json *object, const char *key, int64_t value) {
    if (is_unset(object, key))
        json_set_integer(object, key, value);
}

void default_boolean(json *object, const char *key, bool value) {
    if (is_unset(object, key))
        json_set_boolean(object, key, value);
}

void drop_members(json *object, const char *const *paths) {
    if (!object)
        return;
    EACH_TEXT(path, paths) {
        const char *dot = strrchr(*path, '.');
        const char *parent = dot ? arena_copy(object->arena, *path, (size_t)(dot - *path)) : "";
        json_remove(json_at(object, parent), dot ? dot + 1 : *path);
    }
}

void add_finalizer(json *object, const char *finalizer) {
    if (!json_contains_text(json_at(object, "metadata.finalizers"), finalizer))
        json_append(json_ensure_array(object, "metadata.finalizers"),
                    json_new_text(object->arena, finalizer));
}
