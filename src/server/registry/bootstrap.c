#include "registry/bootstrap.h"

#include "alloc.h"
#include "loop/parallel.h"
#include "registry/keeper.h"
#include "registry/rules.h"

enum {
    WRITERS = 32 /* more start no sooner, and leave a larger heap behind */
};

typedef struct fixtures {
    registry *registry;
    json *objects;
    json *resources; /* for each object, its index among the built-in ones */
} fixtures;

static lw_error *write_fixture(size_t index, void *context) {
    const fixtures *self = context;
    const json *object = json_item(self->objects, index);
    const resource *target = &self->registry->builtins[json_item(self->resources, index)->integer];
    arena scratch = {0};
    operation op = operation_by_server(self->registry, &scratch, target,
                                       json_text_at(object, "metadata.namespace"),
                                       json_text_at(object, "metadata.name"));
    outcome ignored;
    const document body = {json_clone(&scratch, object)};
    bool is_new = !json_has(object, "metadata.resourceVersion");
    lw_error *err =
        is_new ? registry_create(&ignored, &op, body) : registry_replace(&ignored, &op, body);
    /* Another server may have been quicker. A Service is then refused for its address. */
    if (err && is_new && registry_peek(target, &scratch, op.namespace, op.name)) {
        lw_error_free(err);
        err = NULL;
    }
    arena_free(&scratch);
    return lw_error_ignore(lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS), LW_ERROR_CONFLICT);
}

/* The stored object if it needs mending, as it should be; otherwise NULL. */
static json *mend(const resource *target, const record *existing, const json *fixture) {
    if (!target->rules->mend_fixture)
        return NULL;
    arena scratch = {0};
    json *stored = resource_read(target, &scratch, existing);
    bool has_changed = target->rules->mend_fixture(stored, fixture);
    json *mended = has_changed ? json_clone(fixture->arena, stored) : NULL;
    arena_free(&scratch);
    return mended;
}

static void add_if_needed(fixtures *self, size_t index, json *object) {
    const char *key = object_key(object->arena, json_text_at(object, "metadata.namespace"),
                                 json_text_at(object, "metadata.name"));
    record *existing = collection_get(self->registry->builtins[index].collection, key);
    if (existing)
        object = mend(&self->registry->builtins[index], existing, object);
    record_unref(existing);
    if (!object)
        return;
    json_append(self->objects, object);
    json_append(self->resources, json_new_integer(object->arena, (int64_t)index));
}

static lw_error *create_fixtures(registry *registry, bool is_namespaced) {
    arena scratch = {0};
    fixtures needed = {registry, json_new_array(&scratch), json_new_array(&scratch)};
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const resource *each = &registry->builtins[i];
        if (!each->rules->list_fixtures || each->api->is_namespaced != is_namespaced)
            continue;
        json *objects = json_new_array(&scratch);
        each->rules->list_fixtures(objects, registry);
        JSON_EACH_ITEM(object, objects)
            add_if_needed(&needed, i, object);
    }
    lw_error *err = parallel_for(registry->options.loop, json_count(needed.objects), WRITERS,
                                 write_fixture, &needed);
    arena_free(&scratch);
    return lw_error_wrap(err, "cannot create the cluster's own objects");
}

static lw_error *create_all_fixtures(registry *registry) {
    lw_error *err = create_fixtures(registry, false); /* the namespaces, among others */
    return err ? err : create_fixtures(registry, true);
}

/* etcd can be wiped under a running server, which then has a new cluster to set up. */
static lw_error *create_again_after_loss(registry *registry, void *context) {
    uint64_t *handled = context;
    uint64_t losses = cache_losses(registry->options.cache);
    lw_error *err = losses == *handled ? NULL : registry_catch_up(registry);
    if (losses != *handled && !err)
        err = create_all_fixtures(registry);
    if (!err)
        *handled = losses;
    return err;
}

lw_error *bootstrap(registry *registry) {
    lw_error *err = create_all_fixtures(registry);
    /* A loss wakes every keeper, so this one watches a resource that is otherwise quiet. */
    if (!err && registry_is_shared(registry))
        keeper_start(registry, registry_builtin(registry, "networking.k8s.io", "servicecidrs"),
                     (keeper_work){"the cluster's own objects", create_again_after_loss,
                                   ALLOC(uint64_t), alloc_free});
    for (size_t i = 0; i < builtin_resource_count && !err; i++) {
        if (registry->builtins[i].rules->start)
            err = registry->builtins[i].rules->start(registry);
    }
    return err;
}
