#include "registry/custom/cleanup.h"

#include "cache/snapshot.h"
#include "registry/custom/conditions.h"
#include "registry/custom/definition.h"
#include "registry/custom/serving.h"
#include "registry/keeper.h"

lw_error *cleanup_begin(operation *op, json *crd) {
    if (!json_contains_text(json_at(crd, "metadata.finalizers"), CLEANUP_FINALIZER))
        json_append(json_ensure_array(crd, "metadata.finalizers"),
                    json_new_text(op->arena, CLEANUP_FINALIZER));
    crd_set_condition(
        crd, "Terminating", true, "InstanceDeletionPending",
        "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon");
    return NULL;
}

static bool is_held(const json *crd) {
    return json_has(crd, "metadata.deletionTimestamp") &&
           json_contains_text(json_at(crd, "metadata.finalizers"), CLEANUP_FINALIZER);
}

static void note_progress(json *crd, const void *unused) {
    (void)unused;
    if (is_held(crd))
        crd_set_condition(crd, "Terminating", true, "InstanceDeletionInProgress",
                          "CustomResource deletion is in progress");
}

static void let_go(json *crd, const void *unused) {
    (void)unused;
    if (!is_held(crd))
        return;
    if (crd_condition_is_true(crd, "Established"))
        crd_set_condition(crd, "Terminating", false, "InstanceDeletionCompleted",
                          "removed all instances");
    else
        crd_set_condition(crd, "Terminating", false, "NeverEstablished",
                          "resource was never established");

    json *others = json_new_array(crd->arena);
    JSON_EACH_ITEM(finalizer, json_at(crd, "metadata.finalizers")) {
        if (!text_equal(json_text(finalizer), CLEANUP_FINALIZER))
            json_append(others, finalizer);
    }
    json_set(json_get(crd, "metadata"), "finalizers", json_count(others) > 0 ? others : NULL);
}

/* A terminating CRD, and the resource that holds its objects. */
typedef struct leaver {
    arena arena;
    const char *uid; /* NULL if it is not terminating */
    resource *storage;
} leaver;

/* From here on its collection can only shrink: creates that began in time have ended, and later
 * ones are refused. */
static lw_error *open_leaver(leaver *self, registry *registry, const char *name) {
    const json *crd = registry_peek(crd_resource(registry), &self->arena, "", name);
    if (!is_held(crd))
        return NULL;
    lw_error *err = serving_sync(registry);
    if (err)
        return err;

    const char *uid = json_text_at(crd, "metadata.uid");
    self->storage = serving_find_storage(registry, name);
    if (self->storage && !text_equal(custom_version_of(self->storage)->owner->uid, uid))
        return NULL; /* it has gone, and this is another of its name */
    self->uid = uid;
    if (!self->storage)
        return NULL;
    resource_load(self->storage);
    key_locks_drain(&registry->locks, self->storage->api->key_prefix);
    return registry_catch_up(registry);
}

static void close_leaver(leaver *self) {
    resource_unref(self->storage);
    arena_free(&self->arena);
}

static bool has_objects(const leaver *self) {
    return self->storage && collection_get_stats(self->storage->collection).objects > 0;
}

static lw_error *release_if_empty(const leaver *self, registry *registry, const char *name) {
    if (!self->uid || has_objects(self))
        return NULL;
    lw_error *err = crd_write_status(registry, name, self->uid, let_go, NULL);
    return err ? err : serving_sync(registry);
}

lw_error *cleanup_finish(registry *registry, const char *name) {
    leaver self = {0};
    lw_error *err = open_leaver(&self, registry, name);
    if (!err)
        err = release_if_empty(&self, registry, name);
    close_leaver(&self);
    return err;
}

static lw_error *delete_objects(leaver *self, registry *registry) {
    static const filter everything;
    operation op = operation_by_server(registry, &self->arena, self->storage, "", "");
    snapshot *objects = snapshot_now(self->storage->collection);
    lw_error *err = registry_delete_all(&op, scan_begin(objects, &everything, NULL), NULL);
    snapshot_free(objects);
    return err;
}

static lw_error *clean_up(registry *registry, const char *name) {
    leaver self = {0};
    lw_error *err = open_leaver(&self, registry, name);
    if (!err && self.uid)
        err = crd_write_status(registry, name, self.uid, note_progress, NULL);
    if (!err && self.uid && has_objects(&self))
        err = delete_objects(&self, registry);
    if (!err)
        err = release_if_empty(&self, registry, name);
    close_leaver(&self);
    return err;
}

static lw_error *reconcile(registry *registry, void *context) {
    (void)context;
    arena scratch = {0};
    lw_error *err = serving_sync(registry);
    JSON_EACH_ITEM(name, serving_list_terminating(registry, &scratch)) {
        if (!err)
            err = clean_up(registry, name->text);
    }
    arena_free(&scratch);
    return err;
}

void cleanup_start(registry *registry) {
    keeper_start(registry, crd_resource(registry), (keeper_work){"CRD clean-up", reconcile});
}
