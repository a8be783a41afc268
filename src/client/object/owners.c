/* Owner references. */
#include "object/keyed_list.h"

#include "text.h"

#include <listwatch/metadata.h>

static const keyed_list references = {"/metadata/ownerReferences", "/uid"};

static const lw_object *find_reference(const lw_object *object, const lw_object *owner) {
    return keyed_list_find(object, references, lw_object_uid(owner));
}

const lw_object *lw_object_controller(const lw_object *object) {
    const lw_object *items = lw_object_get(object, references.pointer);
    for (size_t i = 0; i < lw_object_count(items); i++) {
        if (lw_object_boolean(lw_object_item(items, i), "/controller", false))
            return lw_object_item(items, i);
    }
    return NULL;
}

bool lw_object_is_owned_by(const lw_object *object, const lw_object *owner) {
    return find_reference(object, owner) != NULL;
}

bool lw_object_is_controlled_by(const lw_object *object, const lw_object *owner) {
    return lw_object_boolean(find_reference(object, owner), "/controller", false);
}

/* The garbage collector deletes an object whose owner it cannot find, so a reference that leads
 * nowhere is worse than none. */
static lw_error *check_owner(const lw_object *object, const lw_object *owner) {
    static const char *const needed[] = {"/apiVersion", "/kind", "/metadata/name", "/metadata/uid"};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (text_is_empty(lw_object_string(owner, needed[i], "")))
            return lw_error_new(LW_ERROR_BAD_INPUT, "the owner has no %s", needed[i]);
    }
    if (text_equal(lw_object_string(owner, "/kind", ""), "PartialObjectMetadata"))
        return lw_error_new(
            LW_ERROR_BAD_INPUT,
            "the owner is a PartialObjectMetadata: set its own apiVersion and kind");

    const char *home = lw_object_namespace(owner);
    if (*home && !text_equal(home, lw_object_namespace(object)))
        return lw_error_new(LW_ERROR_BAD_INPUT,
                            "an owner in the namespace \"%s\" cannot own an object in \"%s\"", home,
                            lw_object_namespace(object));
    return NULL;
}

static lw_error *put_reference(lw_object **out, const lw_object *object, const lw_object *owner,
                               bool is_controller) {
    *out = NULL;
    lw_object *plain = NULL;
    lw_object *controlling = NULL;
    lw_error *err = check_owner(object, owner);
    if (!err)
        err = lw_object_merge(
            &plain, find_reference(object, owner), "{apiVersion: %o, kind: %o, name: %s, uid: %s}",
            lw_object_member(owner, "apiVersion"), lw_object_member(owner, "kind"),
            lw_object_name(owner), lw_object_uid(owner));
    if (!err && is_controller)
        err = lw_object_merge(&controlling, plain, "{controller: true, blockOwnerDeletion: true}");
    if (!err)
        err = keyed_list_put(out, object, references, is_controller ? controlling : plain);
    lw_object_unref(controlling);
    lw_object_unref(plain);
    return err;
}

lw_error *lw_object_add_owner(lw_object **out, const lw_object *object, const lw_object *owner) {
    return put_reference(out, object, owner, false);
}

lw_error *lw_object_set_controller(lw_object **out, const lw_object *object,
                                   const lw_object *owner) {
    *out = NULL;
    const lw_object *current = lw_object_controller(object);
    if (current && !lw_object_is_controlled_by(object, owner))
        return lw_error_new(LW_ERROR_CONFLICT, "\"%s\" is already controlled by the %s \"%s\"",
                            lw_object_name(object), lw_object_string(current, "/kind", ""),
                            lw_object_string(current, "/name", ""));
    return put_reference(out, object, owner, true);
}

lw_error *lw_object_remove_owner(lw_object **out, const lw_object *object, const lw_object *owner) {
    return keyed_list_remove(out, object, references, lw_object_uid(owner));
}
