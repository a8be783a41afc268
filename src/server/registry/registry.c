#include "registry/registry.h"

#include "alloc.h"
#include "auth/account_token.h"
#include "auth/policy.h"
#include "compose.h"
#include "registry/bootstrap.h"
#include "registry/keeper.h"
#include "registry/kinds/kinds.h"
#include "registry/kinds/service.h"
#include "store/etcd.h"

enum {
    FUTURE_REVISION_PATIENCE_MS = 3000,
    CATCH_UP_PATIENCE_MS = 30000,
};

/* Of the versions that share a prefix, the one that is stored as it is. */
static resource *find_stored_version(registry *self, resource *served) {
    for (size_t i = 0; i < builtin_resource_count && served->rules->from_stored; i++) {
        resource *sibling = &self->builtins[i];
        if (text_equal(sibling->api->key_prefix, served->api->key_prefix) &&
            !sibling->rules->from_stored)
            return sibling;
    }
    return served;
}

static lw_error *attach_collection(registry *self, resource *served) {
    resource *stored = find_stored_version(self, served);
    if (stored != served) {
        lw_error *err = attach_collection(self, stored);
        served->stored_as = stored->api;
        served->collection = err ? NULL : collection_ref(stored->collection);
        return err;
    }
    if (served->collection)
        return NULL;

    collection_spec spec = {served->api->key_prefix, served->api->is_namespaced,
                            served->rules->fields};
    while (spec.fields && spec.fields[spec.field_count].name)
        spec.field_count++;
    return cache_add_collection(&served->collection, self->options.cache, &spec);
}

static lw_error *serve_builtins(registry *self) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        self->builtins[i].api = &builtin_resources[i];
        self->builtins[i].rules = rules_of_builtin(&builtin_resources[i]);
        self->builtins[i].warning = self->builtins[i].rules->deprecation;
    }
    lw_error *err = NULL;
    for (size_t i = 0; i < builtin_resource_count && !err; i++) {
        if (builtin_resources[i].key_prefix)
            err = attach_collection(self, &self->builtins[i]);
        catalog_put(self->catalog, &self->builtins[i]);
    }
    return err;
}

static policy *index_roles(registry *self) {
    return policy_new((policy_sources){
        .roles = registry_builtin(self, RBAC_GROUP, "roles")->collection,
        .cluster_roles = registry_builtin(self, RBAC_GROUP, "clusterroles")->collection,
        .bindings = registry_builtin(self, RBAC_GROUP, "rolebindings")->collection,
        .cluster_bindings = registry_builtin(self, RBAC_GROUP, "clusterrolebindings")->collection,
    });
}

lw_error *registry_open(registry **out, const registry_options *options) {
    lw_error *err =
        options->service_network ? service_check_network(options->service_network) : NULL;
    if (err)
        return err;
    registry *self = ALLOC(registry);
    self->options = *options;
    if (!options->token_issuer)
        self->options.token_issuer = USUAL_TOKEN_ISSUER;
    if (!options->service_network)
        self->options.service_network = USUAL_SERVICE_NETWORK;
    self->catalog = catalog_new();
    self->builtins = alloc_zeroed(builtin_resource_count, sizeof *self->builtins);
    key_locks_init(&self->locks);
    list_init(&self->keepers);

    err = serve_builtins(self);
    self->policy = index_roles(self);
    if (!err)
        err = bootstrap(self);
    if (err)
        registry_close(self);
    else
        *out = self;
    return err;
}

void registry_close(registry *self) {
    if (!self)
        return;
    keepers_stop(self);
    policy_free(self->policy);
    catalog_free(self->catalog);
    for (size_t i = 0; i < builtin_resource_count; i++) {
        if (self->builtins[i].collection)
            collection_unref(self->builtins[i].collection);
    }
    key_locks_destroy(&self->locks);
    alloc_free(self->builtins);
    alloc_free(self);
}

bool registry_is_shared(const registry *self) {
    return store_is_etcd(self->options.store);
}

resource *registry_builtin(registry *self, const char *group, const char *plural) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        if (*builtin_resources[i].plural == *plural &&
            text_equal(builtin_resources[i].plural, plural) &&
            text_equal(builtin_resources[i].group, group))
            return &self->builtins[i];
    }
    return NULL;
}

/* Takes `stored`, which may be NULL. */
static json *read_once(const resource *source, arena *arena, record *stored) {
    json *object = stored ? resource_read(source, arena, stored) : NULL;
    record_unref(stored);
    return object;
}

json *registry_peek(const resource *source, arena *arena, const char *namespace, const char *name) {
    return read_once(source, arena,
                     collection_get(source->collection, object_key(arena, namespace, name)));
}

lw_error *registry_find_record(record **out, registry *self, const resource *source,
                               const char *key) {
    *out = collection_get(source->collection, key);
    if (*out)
        return NULL;
    lw_error *err = registry_catch_up(self);
    *out = err ? NULL : collection_get(source->collection, key);
    return err;
}

lw_error *registry_look_up(json **out, registry *self, const resource *source, arena *arena,
                           const char *namespace, const char *name) {
    record *stored = NULL;
    lw_error *err = registry_find_record(&stored, self, source, object_key(arena, namespace, name));
    *out = read_once(source, arena, stored);
    return err;
}

lw_error *registry_catch_up(registry *self) {
    lw_error *err = cache_catch_up(self->options.cache, CATCH_UP_PATIENCE_MS);
    if (!lw_error_is(err, CACHE_ERROR_BEHIND))
        return err;
    lw_error_free(err);
    return status_retry_after(error_with_code(HTTP_GATEWAY_TIMEOUT, LW_ERROR_TIMEOUT,
                                              "the watch cache has not caught up with the store"),
                              1);
}

lw_error *registry_await(registry *self, int64_t revision) {
    lw_error *err = cache_await(self->options.cache, revision, FUTURE_REVISION_PATIENCE_MS);
    if (!lw_error_is(err, CACHE_ERROR_BEHIND))
        return err;
    lw_error_free(err);
    return status_version_too_large(revision, cache_revision(self->options.cache));
}

const char *object_key(arena *arena, const char *namespace, const char *name) {
    return text_is_empty(namespace) ? name : arena_join(arena, TEXT_LIST(namespace, "/", name));
}
