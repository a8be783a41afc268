/* Empties a namespace that is being deleted, and then lets it go.
 *
 * Each sweep lists every resource from the server. What a finalizer or a grace period holds is not
 * polled: its resource is monitored for as long as any namespace is terminating. */
#include "lifecycle/crew.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/monitors.h"
#include "lifecycle/remains.h"

#include <listwatch/draft.h>

#define NAMESPACES "v1/namespaces"
#define OWN_FINALIZER "kubernetes"
#define BY_PHASE "/status/phase"

enum {
    WORKERS = 4,

    /* Between two sweeps. It also lets a create that was admitted at the last moment land. */
    PAUSE_MS = 100,
    OBJECTS_PER_PAUSE_MS = 10,

    /* A monitor misses an object that comes and goes while its watch is broken. */
    RECHECK_MS = 5 * 60 * 1000,
};

typedef struct sweeper {
    const control *shared;
    lw_informer *namespaces;
    monitors *monitors;
    crew crew;
    _Atomic int64_t pause_ms; /* longer after a large sweep, or many would follow it */
} sweeper;

typedef struct sweep {
    lw_context *ctx;
    sweeper *sweeper;
    const char *name;
    remains remains;
    size_t undeleted_count; /* of the resource at hand */
    bool has_deleted;
    bool is_unheeded; /* something remains whose going no monitor is sure to tell */
} sweep;

/* Its index in spec.finalizers, or -1. */
static int find_own_finalizer(const lw_object *namespace) {
    const lw_object *finalizers = lw_object_get(namespace, "/spec/finalizers");
    for (size_t i = 0; i < lw_object_count(finalizers); i++) {
        if (same_text(lw_object_string(lw_object_item(finalizers, i), "", ""), OWN_FINALIZER))
            return (int)i;
    }
    return -1;
}

static bool is_due(const lw_object *namespace) {
    return lw_object_is_being_deleted(namespace) && find_own_finalizer(namespace) >= 0;
}

/* Sweeping. */

static lw_error *visit(const served_resource *resource, const lw_object *object, void *argument) {
    sweep *self = argument;
    lw_error *err = remains_add(&self->remains, resource, object);
    if (err || lw_object_is_being_deleted(object))
        return err;
    self->undeleted_count++;
    if (resource->can_delete_collection)
        return NULL;

    const lw_delete_options options = {
        .size = sizeof options,
        .propagation = "Background",
        .uid = lw_object_uid(object),
    };
    char *key = NULL;
    err = lw_key_new(&key, self->name, lw_object_name(object));
    if (!err)
        err = lw_delete(NULL, self->ctx, self->sweeper->shared->client, resource->name, key,
                        &options);
    lw_string_free(key);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

static lw_error *sweep_resource(sweep *self, const served_resource *resource) {
    lw_client *client = self->sweeper->shared->client;
    bool was_heeded = monitors_have_synced(self->sweeper->monitors, resource->name);
    size_t count_before = self->remains.count;
    self->undeleted_count = 0;
    lw_error *err = survey(self->ctx, client, resource, self->name, visit, self);
    if (err || self->remains.count == count_before)
        return err;

    if (self->undeleted_count > 0) {
        const lw_list_options all = {.size = sizeof all, .namespace_name = self->name};
        const lw_delete_options options = {.size = sizeof options, .propagation = "Background"};
        self->has_deleted = true;
        return resource->can_delete_collection
                   ? lw_delete_collection(self->ctx, client, resource->name, &all, &options)
                   : NULL;
    }
    bool is_new = false;
    self->is_unheeded |= !was_heeded;
    return resource->can_watch ? monitors_add(&is_new, self->ctx, self->sweeper->monitors, resource)
                               : NULL;
}

/* The pods go first, so that none outlives the policies and secrets that it runs under. */
static lw_error *sweep_all(sweep *self, const inventory *served) {
    lw_error *err = NULL;
    for (size_t i = 0; i < served->count; i++) {
        if (same_text(served->resources[i].name, PODS))
            err = sweep_resource(self, &served->resources[i]);
    }
    if (err || self->remains.count > 0)
        return err;

    for (size_t i = 0; i < served->count; i++) {
        const served_resource *resource = &served->resources[i];
        if (resource->is_namespaced && !same_text(resource->name, PODS))
            err = first_error(err, sweep_resource(self, resource));
    }
    return err;
}

static lw_error *finalize(lw_context *ctx, const control *shared, const lw_object *namespace) {
    lw_draft *draft = lw_draft_new(namespace);
    const lw_object *finalizers = lw_object_get(namespace, "/spec/finalizers");
    lw_draft_set(draft, "/spec/finalizers", "[]");
    for (size_t i = 0; i < lw_object_count(finalizers); i++) {
        const char *name = lw_object_string(lw_object_item(finalizers, i), "", "");
        if (!same_text(name, OWN_FINALIZER))
            lw_draft_set(draft, "/spec/finalizers/-", "%s", name);
    }
    const lw_write_options options = control_write_options(shared, "finalize");
    lw_object *edited = NULL;
    lw_error *err = lw_draft_finish(&edited, draft);
    if (!err)
        err = lw_update(NULL, ctx, shared->client, NAMESPACES, edited, &options);
    lw_object_unref(edited);
    return err;
}

/* `*out` is the namespace as it now stands. */
static lw_error *report(lw_object **out, const sweep *self, const lw_object *namespace,
                        const inventory *served, const lw_error *failure) {
    const control *shared = self->sweeper->shared;
    const lw_write_options options = control_write_options(shared, "status");
    lw_object *edited = NULL;
    lw_error *err =
        remains_describe(&edited, namespace, &self->remains, served->unavailable, failure);
    *out = NULL;
    if (!err && edited == namespace)
        *out = lw_object_ref(namespace);
    else if (!err)
        err = lw_update(out, self->ctx, shared->client, NAMESPACES, edited, &options);
    lw_object_unref(edited);
    return err;
}

static lw_error *empty(lw_context *ctx, sweeper *owner, const lw_object *namespace,
                       const inventory *served) {
    sweep self = {.ctx = ctx, .sweeper = owner, .name = lw_object_name(namespace)};
    bool is_first = !lw_object_condition(namespace, CONDITION_CONTENT_REMAINING);
    lw_object *reported = NULL;
    lw_error *err = sweep_all(&self, served);
    err = first_error(err,
                      report(&reported, &self, namespace, served, is_unserved(err) ? NULL : err));

    int64_t pause_ms = PAUSE_MS + (int64_t)self.remains.count / OBJECTS_PER_PAUSE_MS;
    owner->pause_ms = pause_ms;
    if (!err && (self.has_deleted || is_first))
        crew_add(&owner->crew, self.name, pause_ms);
    else if (!err && (self.is_unheeded || lw_object_count(served->unavailable) > 0))
        err = lw_error_new(ERROR_TOO_SOON, "something may remain");
    else if (!err && self.remains.count > 0)
        crew_add(&owner->crew, self.name, RECHECK_MS);
    else if (!err)
        err = finalize(ctx, owner->shared, reported);
    lw_object_unref(reported);
    remains_free(&self.remains);
    return err;
}

/* Monitors. */

typedef struct interest {
    const sweeper *sweeper;
    const inventory *served; /* or NULL */
} interest;

static bool is_of_interest(const served_resource *resource, void *argument) {
    const interest *self = argument;
    lw_snapshot *terminating = NULL;
    lw_error *err =
        lw_informer_lookup(&terminating, self->sweeper->namespaces, BY_PHASE, "Terminating");
    bool is_any_due = err;
    for (size_t i = 0; !is_any_due && i < lw_snapshot_count(terminating); i++)
        is_any_due = is_due(lw_snapshot_item(terminating, i));
    lw_snapshot_free(terminating);
    lw_error_free(err);
    return is_any_due && (!self->served || inventory_may_have(self->served, resource));
}

static void drop_monitors(sweeper *self, const inventory *served) {
    served_resource removed;
    while (monitors_remove_one(&removed, self->monitors, is_of_interest, &(interest){self, served}))
        continue;
}

static void on_content_change(const served_resource *resource, const lw_change *change,
                              void *argument) {
    (void)resource;
    sweeper *self = argument;
    const lw_object *object = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    bool matters = lw_change_type(change) == LW_EVENT_DELETED ||
                   (old && !lw_object_equal(lw_object_get(old, "/metadata/finalizers"),
                                            lw_object_get(object, "/metadata/finalizers")));
    lw_object *namespace = NULL;
    if (matters && lw_informer_get(&namespace, self->namespaces, lw_object_namespace(object)) &&
        is_due(namespace))
        crew_add(&self->crew, lw_object_name(namespace), self->pause_ms);
    lw_object_unref(namespace);
}

static void on_unserved(void *argument) {
    sweeper *self = argument;
    lw_snapshot *terminating = NULL;
    lw_error *err = lw_informer_lookup(&terminating, self->namespaces, BY_PHASE, "Terminating");
    for (size_t i = 0; !err && i < lw_snapshot_count(terminating); i++)
        crew_add(&self->crew, lw_snapshot_key(terminating, i), PAUSE_MS);
    lw_snapshot_free(terminating);
    crew_give_up(&self->crew, err);
}

/* The cache may still show a namespace that has gone and been made anew, so the server is asked. */
static lw_error *work(lw_context *ctx, const char *name, void *argument) {
    sweeper *self = argument;
    inventory served = {0};
    lw_object *namespace = NULL;
    lw_error *err = lw_get(&namespace, ctx, self->shared->client, NAMESPACES, name, NULL);
    err = lw_error_ignore(err, LW_ERROR_NOT_FOUND);
    if (is_due(namespace))
        err = inventory_take(&served, ctx, self->shared->client);
    if (is_due(namespace) && !err)
        err = empty(ctx, self, namespace, &served);
    drop_monitors(self, served.resources ? &served : NULL);
    inventory_free(&served);
    lw_object_unref(namespace);
    return err;
}

static void on_namespace_change(const lw_change *change, void *argument) {
    sweeper *self = argument;
    bool is_now = lw_change_type(change) != LW_EVENT_DELETED && is_due(lw_change_object(change));
    if (is_now != is_due(lw_change_old_object(change)))
        crew_add(&self->crew, lw_change_key(change), 0);
}

lw_error *namespace_controller_run(lw_context *parent, const control *shared) {
    sweeper self = {.shared = shared, .pause_ms = PAUSE_MS};
    const monitors_options options = {
        .on_change = on_content_change,
        .on_unserved = on_unserved,
        .argument = &self,
    };
    lw_context *ctx = NULL;
    lw_handler *handler = NULL;
    lw_error *err = lw_context_new(&ctx, parent);
    if (!err)
        err = crew_prepare(&self.crew, ctx, shared, work, &self);
    if (!err)
        err = control_informer(&self.namespaces, ctx, shared, NAMESPACES);
    if (!err)
        err = lw_informer_add_index(self.namespaces, BY_PHASE, NULL, NULL);
    if (!err)
        err = monitors_new(&self.monitors, shared, &options);
    if (!err)
        err = lw_handler_new(&handler, self.namespaces, on_namespace_change, &self, NULL);
    if (!err)
        err = crew_start(&self.crew, WORKERS);
    if (!err)
        lw_context_sleep(ctx, LW_FOREVER);

    crew_stop(&self.crew);
    lw_handler_free(handler);
    monitors_free(self.monitors);
    lw_informer_unref(self.namespaces);
    crew_destroy(&self.crew);
    lw_context_free(ctx);
    return err;
}
