#include "lifecycle/collector.h"

#include "lifecycle/lifecycle.h"

#include <stdio.h>
#include <stdlib.h>

#define DISCOVERY_KEY "discovery"

enum {
    DEPENDENT_WORKERS = 8,
    FINALIZER_WORKERS = 2,
    ABSENT_CAPACITY = 512,
    DEPARTED_CAPACITY = 16 * 1024,

    /* kube-apiserver's discovery lags its CRDs, so it is read a few times more after each change.
     */
    FIRST_REDISCOVERY_MS = 20,
    REDISCOVERY_GROWTH = 5,
    LAST_REDISCOVERY_MS = 15 * 1000,

    /* Without the caches, every dependent would cost a request. But one may never sync. */
    SYNC_PATIENCE_MS = 2000,
};

/* Indexes. */

static bool is_finalizing(const lw_object *object) {
    return owner_is_orphaning(object) || owner_is_waiting(object);
}

static void index_finalizing(lw_keys *keys, const lw_object *object, void *argument) {
    (void)argument;
    if (is_finalizing(object))
        lw_keys_add(keys, NULL, lw_object_namespace(object));
}

/* Only a group with a dot in its name can come and go. */
static bool may_be_custom(const char *group_or_api_version) {
    return strchr(group_or_api_version, '.');
}

static void index_custom_owner_kinds(lw_keys *keys, const lw_object *object, void *argument) {
    (void)argument;
    const lw_object *references = lw_object_get(object, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        const lw_object *reference = lw_object_item(references, i);
        if (may_be_custom(lw_object_string(reference, "/apiVersion", "")))
            lw_keys_add(keys, NULL, lw_object_string(reference, "/kind", NULL));
    }
}

static lw_error *add_indexes(lw_informer *informer) {
    lw_error *err = lw_informer_add_index(informer, BY_OWNER, lw_index_by_owner, NULL);
    if (!err)
        err = lw_informer_add_index(informer, FINALIZING_BY_NAMESPACE, index_finalizing, NULL);
    if (!err)
        err = lw_informer_add_index(informer, BY_CUSTOM_OWNER_KIND, index_custom_owner_kinds, NULL);
    return err;
}

/* From changes to keys. */

static lw_error *enqueue(const served_resource *resource, const lw_object *object, void *argument) {
    collector *self = argument;
    const char *namespace_name = lw_object_namespace(object);
    char *key = NULL;
    if (asprintf(&key, "%s %s%s%s", resource->name, namespace_name, *namespace_name ? "/" : "",
                 lw_object_name(object)) < 0)
        return out_of_memory();
    crew_add(&self->dependents, key, 0);
    free(key);
    return NULL;
}

static void enqueue_waiting_owners(collector *self, const lw_object *dependent) {
    const lw_object *references = lw_object_get(dependent, OWNER_REFERENCES);
    for (size_t i = 0; i < lw_object_count(references); i++) {
        lw_object *owner = owner_cached(self, dependent, lw_object_item(references, i));
        if (owner_is_waiting(owner))
            crew_add(&self->finalizers, lw_object_namespace(owner), self->finalize_delay_ms);
        lw_object_unref(owner);
    }
}

/* So it is for nearly every new object, which then need not wake a worker. */
static bool has_only_staying_owners(collector *self, const lw_object *dependent) {
    const lw_object *references = lw_object_get(dependent, OWNER_REFERENCES);
    bool all_stay = true;
    for (size_t i = 0; all_stay && i < lw_object_count(references); i++) {
        lw_object *owner = owner_cached(self, dependent, lw_object_item(references, i));
        all_stay = owner && !owner_is_waiting(owner);
        lw_object_unref(owner);
    }
    return all_stay;
}

/* Once its CRD is gone, the server cannot be asked about an owner. So this is noted beforehand. */
static lw_error *note_departure(const served_resource *resource, const lw_object *object,
                                void *argument) {
    const collector *self = argument;
    bool is_owner = false;
    lw_error *err =
        may_be_custom(resource->group) ? owner_has_dependents(&is_owner, self, object) : NULL;
    return is_owner && !err ? recent_add(self->departed, lw_object_uid(object)) : err;
}

/* `old` or `current` is NULL for an object that has come or gone. */
static lw_error *follow_object(collector *self, const served_resource *resource,
                               const lw_object *old, const lw_object *current) {
    lw_error *err = current ? NULL : note_departure(resource, old, self);
    if (!lw_object_equal(lw_object_get(old, OWNER_REFERENCES),
                         lw_object_get(current, OWNER_REFERENCES))) {
        enqueue_waiting_owners(self, old);
        if (!err && !has_only_staying_owners(self, current))
            err = enqueue(resource, current, self);
    }

    bool begins_to_wait = owner_is_waiting(current) && !owner_is_waiting(old);
    if (begins_to_wait || (owner_is_orphaning(current) && !owner_is_orphaning(old)))
        crew_add(&self->finalizers, lw_object_namespace(current), self->finalize_delay_ms);
    if (!err && (begins_to_wait || !current))
        err = monitors_look_up(self->monitors, BY_OWNER, lw_object_uid(current ? current : old),
                               enqueue, self);
    return err;
}

static bool is_resource(const served_resource *resource, const char *group, const char *plural) {
    return same_text(resource->plural, plural) && same_text(resource->group, group);
}

static void rediscover(void *argument) {
    collector *self = argument;
    self->rediscovery_ms = FIRST_REDISCOVERY_MS;
    crew_add(&self->discovery, DISCOVERY_KEY, FIRST_REDISCOVERY_MS);
}

static void on_change(const served_resource *resource, const lw_change *change, void *argument) {
    collector *self = argument;
    const lw_object *object = lw_change_object(change);
    bool is_gone = lw_change_type(change) == LW_EVENT_DELETED;
    lw_error *err =
        follow_object(self, resource, lw_change_old_object(change), is_gone ? NULL : object);

    bool is_definition = is_resource(resource, "apiextensions.k8s.io", "customresourcedefinitions");
    if (!err && is_definition && (is_gone || lw_object_is_being_deleted(object)))
        err = monitors_list_custom(self->monitors, lw_object_name(object), note_departure, self);
    if (is_definition || is_resource(resource, "apiregistration.k8s.io", "apiservices"))
        rediscover(self);
    crew_give_up(&self->discovery, err);
}

/* Discovery. */

/* Events are many, and expire by themselves. */
bool collector_ignores(const served_resource *resource) {
    return !resource->can_watch || is_resource(resource, "", "events") ||
           is_resource(resource, "events.k8s.io", "events");
}

static bool may_be_served(const served_resource *resource, void *served) {
    return inventory_may_have(served, resource);
}

/* A kind that comes or goes changes what can be known of owners. */
static void reconsider_dependents(collector *self, const served_resource *resource) {
    if (may_be_custom(resource->group))
        crew_give_up(&self->discovery, monitors_look_up(self->monitors, BY_CUSTOM_OWNER_KIND,
                                                        resource->kind, enqueue, self));
}

/* A resource that fails does not stop the rest. */
static lw_error *match_monitors(lw_context *ctx, collector *self, inventory *served) {
    for (served_resource removed;
         monitors_remove_one(&removed, self->monitors, may_be_served, served);)
        reconsider_dependents(self, &removed);

    lw_error *err = NULL;
    for (size_t i = 0; i < served->count; i++) {
        bool is_new = false;
        if (!collector_ignores(&served->resources[i]))
            err =
                first_error(err, monitors_add(&is_new, ctx, self->monitors, &served->resources[i]));
        if (is_new)
            reconsider_dependents(self, &served->resources[i]);
    }
    return err;
}

static lw_error *start_workers(lw_context *ctx, collector *self) {
    lw_context *patience = NULL;
    lw_error *err = lw_context_with_timeout(&patience, ctx, SYNC_PATIENCE_MS);
    if (!err)
        monitors_wait_for_sync(patience, self->monitors);
    lw_context_free(patience);
    if (!err)
        err = crew_start(&self->dependents, DEPENDENT_WORKERS);
    return err ? err : crew_start(&self->finalizers, FINALIZER_WORKERS);
}

static lw_error *discover(lw_context *ctx, const char *key, void *argument) {
    collector *self = argument;
    int64_t delay_ms = self->rediscovery_ms * REDISCOVERY_GROWTH;
    self->rediscovery_ms = delay_ms <= LAST_REDISCOVERY_MS ? delay_ms : 0;
    if (delay_ms > 0 && delay_ms <= LAST_REDISCOVERY_MS)
        crew_add(&self->discovery, key, delay_ms);

    inventory served;
    lw_error *err = inventory_take(&served, ctx, self->shared->client);
    if (!err) {
        err = match_monitors(ctx, self, &served);
        if (self->dependents.thread_count == 0)
            crew_give_up(&self->discovery, start_workers(ctx, self));
    }
    if (!err && lw_object_count(served.unavailable) > 0)
        err = lw_error_new(ERROR_TOO_SOON, "a group did not answer");
    inventory_free(&served);
    return err;
}

static lw_error *start(collector *self) {
    const monitors_options options = {
        .prepare = add_indexes,
        .on_change = on_change,
        .on_unserved = rediscover,
        .argument = self,
    };
    lw_error *err = crew_prepare(&self->discovery, self->ctx, self->shared, discover, self);
    if (!err)
        err = crew_prepare(&self->dependents, self->ctx, self->shared, collect_dependent, self);
    if (!err)
        err = crew_prepare(&self->finalizers, self->ctx, self->shared, finalize_owners, self);
    if (!err)
        err = recent_new(&self->absent, ABSENT_CAPACITY);
    if (!err)
        err = recent_new(&self->departed, DEPARTED_CAPACITY);
    if (!err)
        err = monitors_new(&self->monitors, self->shared, &options);
    if (err)
        return err;
    crew_add(&self->discovery, DISCOVERY_KEY, 0);
    return crew_start(&self->discovery, 1);
}

lw_error *garbage_collector_run(lw_context *ctx, const control *shared) {
    collector self = {.shared = shared};
    lw_error *err = lw_context_new(&self.ctx, ctx);
    if (!err)
        err = start(&self);
    if (!err)
        lw_context_sleep(self.ctx, LW_FOREVER);

    crew_stop(&self.discovery); /* first, since it starts the others */
    crew_stop(&self.dependents);
    crew_stop(&self.finalizers);
    monitors_free(self.monitors);
    crew_destroy(&self.discovery);
    crew_destroy(&self.dependents);
    crew_destroy(&self.finalizers);
    recent_free(self.departed);
    recent_free(self.absent);
    lw_context_free(self.ctx);
    return err;
}
