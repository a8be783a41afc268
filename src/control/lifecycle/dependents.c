/* An object goes when it has owners and none of them stays. If one does, the object only loses its
 * references to the others. */
#include "lifecycle/collector.h"

#include <stdio.h>

enum {
    MOST_ATTEMPTS = 4
};

typedef struct dependent {
    collector *collector;
    char resource[RESOURCE_NAME_SIZE];
    const char *key;
    lw_object *object;
} dependent;

typedef struct verdict {
    lw_object *staying; /* the references to keep */
    bool is_awaited;    /* by an owner that is being deleted in the foreground */
    bool is_unsure;
} verdict;

static void warn_of_scope(const dependent *self, const lw_object *reference) {
    const control *shared = self->collector->shared;
    lw_object *whole = NULL; /* an event needs the object's kind */
    lw_error *err =
        lw_get(&whole, self->collector->ctx, shared->client, self->resource, self->key, NULL);
    if (!err)
        lw_record(shared->recorder, whole, LW_SEVERITY_WARNING, "OwnerRefInvalidNamespace",
                  "A %s has a namespace, so it cannot own this object, which will not be collected",
                  lw_object_string(reference, "/kind", ""));
    control_report(shared, self->key, err);
    lw_error_free(err);
    lw_object_unref(whole);
}

static lw_error *judge(verdict *out, lw_context *ctx, const dependent *self) {
    const lw_object *references = lw_object_get(self->object, OWNER_REFERENCES);
    lw_error *err = lw_object_build(&out->staying, "[]");
    for (size_t i = 0; !err && i < lw_object_count(references); i++) {
        const lw_object *reference = lw_object_item(references, i);
        owner_state state = OWNER_PRESENT;
        err = owner_look_up(&state, ctx, self->collector, self->object, reference);
        out->is_awaited |= state == OWNER_WAITING;
        out->is_unsure |= state == OWNER_UNSEEN;
        if (state == OWNER_OUT_OF_SCOPE)
            warn_of_scope(self, reference);
        if (!err && state != OWNER_WAITING && state != OWNER_ABSENT) {
            lw_object *before = out->staying;
            err = lw_object_set(&out->staying, before, "/-", "%o", reference);
            lw_object_unref(before);
        }
    }
    return err;
}

static lw_error *keep_owners(lw_context *ctx, const dependent *self, const lw_object *references) {
    const control *shared = self->collector->shared;
    return control_patch_metadata(ctx, shared, self->resource, self->object, "ownerReferences",
                                  references);
}

/* The version guards the verdict: the object may since have been orphaned, or adopted. */
static lw_error *delete_object(lw_context *ctx, const dependent *self, bool is_awaited) {
    const lw_object *object = self->object;
    bool passes_wait_on = false;
    lw_error *err =
        is_awaited ? owner_has_dependents(&passes_wait_on, self->collector, object) : NULL;
    bool is_foreground = passes_wait_on || lw_object_has_finalizer(object, FINALIZER_FOREGROUND);
    const lw_delete_options options = {
        .size = sizeof options,
        .propagation = lw_object_has_finalizer(object, FINALIZER_ORPHAN) ? "Orphan"
                       : is_foreground                                   ? "Foreground"
                                                                         : "Background",
        .uid = lw_object_uid(object),
        .resource_version = lw_object_resource_version(object),
    };
    lw_client *client = self->collector->shared->client;
    return err ? err : lw_delete(NULL, ctx, client, self->resource, self->key, &options);
}

static lw_error *attempt(lw_context *ctx, const dependent *self) {
    size_t owner_count = lw_object_count(lw_object_get(self->object, OWNER_REFERENCES));
    if (owner_count == 0 || lw_object_is_being_deleted(self->object))
        return NULL;

    verdict found = {0};
    lw_error *err = judge(&found, ctx, self);
    size_t staying_count = lw_object_count(found.staying);
    if (!err && staying_count == 0)
        err = delete_object(ctx, self, found.is_awaited);
    else if (!err && staying_count < owner_count)
        err = keep_owners(ctx, self, found.staying);
    else if (!err && found.is_unsure)
        err = lw_error_new(ERROR_TOO_SOON, "an owner is not in the cache");
    lw_object_unref(found.staying);
    return err;
}

lw_error *collect_dependent(lw_context *ctx, const char *key, void *argument) {
    int length = (int)strcspn(key, " ");
    dependent self = {.collector = argument, .key = key + length + 1};
    snprintf(self.resource, sizeof self.resource, "%.*s", length, key);
    monitors_get(&self.object, self.collector->monitors, self.resource, self.key);
    lw_error *err = attempt(ctx, &self);

    /* The cache would never catch up with an object that changes all the time. */
    const lw_get_options options = {.size = sizeof options, .metadata_only = true};
    lw_client *client = self.collector->shared->client;
    for (int i = 1; i < MOST_ATTEMPTS && lw_error_is(err, LW_ERROR_CONFLICT); i++) {
        lw_error_free(err);
        lw_object_unref(self.object);
        err = lw_get(&self.object, ctx, client, self.resource, self.key, &options);
        if (!err)
            err = attempt(ctx, &self);
    }
    lw_object_unref(self.object);

    /* If it is only the version that went, the monitor of the next will show the object again. */
    return ignoring_unserved(err);
}
