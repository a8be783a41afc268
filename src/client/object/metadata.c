/* Labels, annotations and finalizers. */
#include "object/keyed_list.h"

#include "text.h"

#include <listwatch/metadata.h>

static const keyed_list finalizers = {"/metadata/finalizers", ""};

static const char *find_text(const lw_object *object, const char *map, const char *key) {
    const lw_object *members = lw_object_member(lw_object_member(object, "metadata"), map);
    return lw_object_string(lw_object_member(members, key), "", NULL);
}

static lw_error *set_text(lw_object **out, const lw_object *object, const char *map,
                          const char *key, const char *value) {
    *out = NULL;
    if (text_is_empty(key))
        return lw_error_new(LW_ERROR_BAD_INPUT, "%s cannot have an empty key", map);

    const char *old = find_text(object, map, key);
    if (old && value ? text_equal(old, value) : old == value) {
        *out = lw_object_ref(object);
        return NULL;
    }
    if (!value)
        return lw_object_merge(out, object, "{metadata: {%s: {%s: null}}}", map, key);
    return lw_object_merge(out, object, "{metadata: {%s: {%s: %s}}}", map, key, value);
}

const char *lw_object_label(const lw_object *object, const char *key) {
    return find_text(object, "labels", key);
}

const char *lw_object_annotation(const lw_object *object, const char *key) {
    return find_text(object, "annotations", key);
}

lw_error *lw_object_set_label(lw_object **out, const lw_object *object, const char *key,
                              const char *value) {
    return set_text(out, object, "labels", key, value);
}

lw_error *lw_object_set_annotation(lw_object **out, const lw_object *object, const char *key,
                                   const char *value) {
    return set_text(out, object, "annotations", key, value);
}

bool lw_object_is_being_deleted(const lw_object *object) {
    return lw_object_has(object, "/metadata/deletionTimestamp");
}

bool lw_object_has_finalizer(const lw_object *object, const char *finalizer) {
    return keyed_list_find(object, finalizers, finalizer) != NULL;
}

lw_error *lw_object_add_finalizer(lw_object **out, const lw_object *object, const char *finalizer) {
    *out = NULL;
    if (text_is_empty(finalizer))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a finalizer needs a name");

    lw_object *item = NULL;
    lw_error *err = lw_object_build(&item, "%s", finalizer);
    if (!err)
        err = keyed_list_put(out, object, finalizers, item);
    lw_object_unref(item);
    return err;
}

lw_error *lw_object_remove_finalizer(lw_object **out, const lw_object *object,
                                     const char *finalizer) {
    return keyed_list_remove(out, object, finalizers, finalizer);
}
