/* What every kind has in common: labels, annotations, finalizers, owners and conditions.
 *
 * An edit makes a new object and sends nothing; lw_update() does that. If there is nothing to
 * change, `*out` is another reference to `object`, so `*out != object` says that a write is due. */
#ifndef LISTWATCH_METADATA_H
#define LISTWATCH_METADATA_H

#include <listwatch/object.h>

LW_BEGIN_DECLS

/* NULL when absent. A key is plain, such as "app.kubernetes.io/name". */
LW_API const char *lw_object_label(const lw_object *object, const char *key);
LW_API const char *lw_object_annotation(const lw_object *object, const char *key);

/* A NULL `value` removes the key. */
LW_API lw_error *lw_object_set_label(lw_object **out, const lw_object *object, const char *key,
                                     const char *value);
LW_API lw_error *lw_object_set_annotation(lw_object **out, const lw_object *object, const char *key,
                                          const char *value);

/* It has a deletionTimestamp, and stays only for its finalizers or its grace period. */
LW_API bool lw_object_is_being_deleted(const lw_object *object);

LW_API bool lw_object_has_finalizer(const lw_object *object, const char *finalizer);
LW_API lw_error *lw_object_add_finalizer(lw_object **out, const lw_object *object,
                                         const char *finalizer);
LW_API lw_error *lw_object_remove_finalizer(lw_object **out, const lw_object *object,
                                            const char *finalizer);

/* The owner reference that has `controller: true`, or NULL. */
LW_API const lw_object *lw_object_controller(const lw_object *object);

/* Owners are told apart by uid, so one that was made anew under the same name is another. */
LW_API bool lw_object_is_owned_by(const lw_object *object, const lw_object *owner);
LW_API bool lw_object_is_controlled_by(const lw_object *object, const lw_object *owner);

/* `owner` needs its uid and its own apiVersion and kind, so not those of a PartialObjectMetadata.
 * If it has a namespace, `object` must name the same. A controller stays the controller. */
LW_API lw_error *lw_object_add_owner(lw_object **out, const lw_object *object,
                                     const lw_object *owner);

/* Likewise, with `controller` and `blockOwnerDeletion`. It is LW_ERROR_CONFLICT if another owner
 * controls the object. */
LW_API lw_error *lw_object_set_controller(lw_object **out, const lw_object *object,
                                          const lw_object *owner);

LW_API lw_error *lw_object_remove_owner(lw_object **out, const lw_object *object,
                                        const lw_object *owner);

typedef enum lw_condition_status {
    LW_CONDITION_UNKNOWN,
    LW_CONDITION_FALSE,
    LW_CONDITION_TRUE,
} lw_condition_status;

/* The item of status.conditions with that type, or NULL. */
LW_API const lw_object *lw_object_condition(const lw_object *object, const char *type);

/* LW_CONDITION_UNKNOWN when absent. */
LW_API lw_condition_status lw_object_condition_status(const lw_object *object, const char *type);

/* `reason` is a word such as "Scaled", and `message` may be NULL. lastTransitionTime moves only
 * with the status, and observedGeneration becomes the object's generation, if it has one. */
LW_API lw_error *lw_object_set_condition(lw_object **out, const lw_object *object, const char *type,
                                         lw_condition_status status, const char *reason,
                                         const char *message);

LW_API lw_error *lw_object_remove_condition(lw_object **out, const lw_object *object,
                                            const char *type);

LW_END_DECLS

#endif
