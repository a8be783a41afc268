/* One task at a time holds SERVING_LOCK, which guards all of this. It is taken before the lock of a
 * CRD's key, and never under the lock of any key. */
#include "registry/custom/serving.h"

#include "alloc.h"
#include "cache/snapshot.h"
#include "registry/custom/conditions.h"
#include "registry/custom/definition.h"
#include "registry/keeper.h"

#define SERVING_LOCK "serving"

/* What is known of one CRD. */
typedef struct entry {
    char *name;
    record *source;
    arena arena;
    json *outline;   /* `source` without its versions, with the status that it is to have */
    bool is_settled; /* it is established, with all its names */
    definition *served;
    bool is_outdated; /* `served` was made from another spec */
} entry;

struct serving {
    registry *registry;
    hash_map entries; /* by name */
};

resource *crd_resource(registry *registry) {
    return registry_builtin(registry, "apiextensions.k8s.io", "customresourcedefinitions");
}

/* A CRD cannot add to a built-in group and version. */
static bool is_builtin_version(const api_resource *api) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        if (text_equal(builtin_resources[i].api_version, api->api_version))
            return true;
    }
    return false;
}

/* No version that stays is missing from the catalog meanwhile. Either may be NULL. */
static void swap_in_catalog(catalog *all, definition *old, definition *fresh) {
    for (size_t i = 0; fresh && i < fresh->version_count; i++) {
        custom_version *version = &fresh->versions[i];
        if (version->is_served && !is_builtin_version(&version->api))
            catalog_put(all, resource_ref(&version->resource));
    }
    for (size_t i = 0; old && i < old->version_count; i++)
        catalog_remove(all, &old->versions[i].resource);
}

/* Its watches end once they have had every event. */
static void withdraw(serving *self, entry *crd) {
    if (!crd->served)
        return;
    crd->served->is_terminating = true;
    swap_in_catalog(self->registry->catalog, crd->served, NULL);
    cache_remove_collection(crd->served->storage->resource.collection);
    definition_release(crd->served);
    crd->served = NULL;
}

/* The collection stays, so requests of both generations see every write. */
static void supersede(serving *self, definition *old) {
    int64_t revision = cache_revision(self->registry->options.cache);
    for (size_t i = 0; i < old->version_count; i++)
        old->versions[i].resource.superseded_at = revision;
}

static bool may_be_served(serving *self, const entry *crd) {
    return crd_condition_is_true(crd->outline, "Established") &&
           !registry_builtin(self->registry, json_text_at(crd->outline, "spec.group"),
                             json_text_at(crd->outline, "spec.names.plural"));
}

static bool has_same_objects(const definition *served, const json *outline) {
    return text_equal(served->uid, json_text_at(outline, "metadata.uid")) &&
           served->storage->api.is_namespaced ==
               text_equal(json_text_at(outline, "spec.scope"), "Namespaced");
}

static lw_error *redefine(serving *self, entry *crd, const json *whole) {
    definition *old = crd->served;
    collection *objects = old ? collection_ref(old->storage->resource.collection) : NULL;
    lw_error *err =
        old ? NULL : definition_open_collection(&objects, self->registry->options.cache, whole);
    if (err)
        return err;

    crd->served =
        definition_new(crd->source, whole, json_at(crd->outline, "status.acceptedNames"), objects);
    crd->served->is_terminating = json_has(whole, "metadata.deletionTimestamp");
    crd->is_outdated = false;
    if (old)
        supersede(self, old);
    swap_in_catalog(self->registry->catalog, old, crd->served);
    collection_wake_watchers(objects);
    definition_release(old);
    return NULL;
}

/* `whole` is the CRD's source as a tree, if that is at hand. */
static lw_error *serve(serving *self, entry *crd, const json *whole) {
    if (crd->served && !has_same_objects(crd->served, crd->outline))
        withdraw(self, crd);
    if (!crd->served && !may_be_served(self, crd))
        return NULL;
    if (crd->served && !crd->is_outdated &&
        json_equals(crd->served->names, json_at(crd->outline, "status.acceptedNames"))) {
        crd->served->is_terminating = json_has(crd->outline, "metadata.deletionTimestamp");
        return NULL;
    }

    arena scratch = {0};
    whole = whole ? whole : record_parse(crd->source, &scratch);
    lw_error *err = crd_storage_version(whole) ? redefine(self, crd, whole) : NULL;
    arena_free(&scratch);
    return err;
}

static json *make_outline(arena *arena, const json *crd) {
    const json *metadata = json_get(crd, "metadata");
    const json *spec = json_get(crd, "spec");
    return json_clone(
        arena, json_build(crd->arena,
                          "{metadata: {uid: %j, deletionTimestamp: %j, finalizers: "
                          "%j, annotations: {%s: %j}}, spec: {group: %j, names: %j, scope: %j}, "
                          "status: %j}",
                          json_get(metadata, "uid"), json_get(metadata, "deletionTimestamp"),
                          json_get(metadata, "finalizers"), APPROVAL_ANNOTATION,
                          json_get(json_get(metadata, "annotations"), APPROVAL_ANNOTATION),
                          json_get(spec, "group"), json_get(spec, "names"), json_get(spec, "scope"),
                          json_get(crd, "status")));
}

/* So that the next sync reads it again. */
static void forget_source(entry *crd) {
    record_unref(crd->source);
    crd->source = NULL;
}

static lw_error *read_crd(serving *self, record *source) {
    entry *crd = hash_map_get(&self->entries, record_key(source));
    if (!crd) {
        crd = ALLOC(entry);
        crd->name = alloc_string(record_key(source));
        hash_map_put(&self->entries, crd->name, crd);
    }
    if (crd->source == source)
        return NULL;

    arena scratch = {0};
    const json *whole = record_parse(source, &scratch);
    /* After a restore, an equal generation would prove nothing. */
    crd->is_outdated |=
        !crd->source || !json_equals(json_get(whole, "spec"),
                                     json_get(record_parse(crd->source, &scratch), "spec"));
    forget_source(crd);
    arena_free(&crd->arena);
    crd->source = record_ref(source);
    crd->outline = make_outline(&crd->arena, whole);
    crd->is_settled = false;
    lw_error *err = serve(self, crd, whole);
    if (err)
        forget_source(crd);
    arena_free(&scratch);
    task_yield();
    return err;
}

static void free_entry(entry *crd) {
    definition_release(crd->served);
    record_unref(crd->source);
    arena_free(&crd->arena);
    alloc_free(crd->name);
    alloc_free(crd);
}

static void drop_deleted(serving *self, arena *scratch) {
    const resource *crds = crd_resource(self->registry);
    json *gone = json_new_array(scratch);
    HASH_MAP_EACH(each, &self->entries) {
        record *current = collection_get(crds->collection, each->key);
        if (!current)
            json_append(gone, json_new_text(scratch, each->key));
        record_unref(current);
    }
    JSON_EACH_ITEM(name, gone) {
        entry *crd = hash_map_remove(&self->entries, name->text);
        withdraw(self, crd);
        free_entry(crd);
    }
}

static json *list_taken_names(const serving *self, arena *scratch, const char *group) {
    json *taken = json_new_array(scratch);
    HASH_MAP_EACH(each, &self->entries) {
        const json *outline = ((const entry *)each->value)->outline;
        if (text_equal(json_text_at(outline, "spec.group"), group))
            json_append(taken, json_at(outline, "status.acceptedNames"));
    }
    return taken;
}

static void update_status(json *crd, const void *taken) {
    crd_update_status(crd, taken);
}

/* The usual case, which needs no look at the other CRDs. */
static bool is_up_to_date(const json *outline, arena *scratch) {
    json *unopposed = json_clone(scratch, outline);
    crd_update_status(unopposed, NULL);
    return json_equals(unopposed, outline);
}

/* It is served before anyone can see that it is established. */
static lw_error *settle(bool *has_changed, serving *self, entry *crd, arena *scratch) {
    crd->is_settled = is_up_to_date(crd->outline, scratch);
    if (crd->is_settled)
        return NULL;

    const json *taken = list_taken_names(self, scratch, json_text_at(crd->outline, "spec.group"));
    json *wanted = json_clone(scratch, crd->outline);
    crd_update_status(wanted, taken);
    crd->is_settled = crd_condition_is_true(wanted, "NamesAccepted");
    if (json_equals(wanted, crd->outline))
        return NULL;

    *has_changed = true;
    crd->outline = json_clone(&crd->arena, wanted);
    lw_error *err = serve(self, crd, NULL);
    if (!err)
        err = crd_write_status(self->registry, crd->name, json_text_at(wanted, "metadata.uid"),
                               update_status, taken);
    if (err)
        forget_source(crd);
    return err;
}

/* One CRD that fails does not hold up the others. Takes both, and returns the first. */
static lw_error *first_error(lw_error *earlier, lw_error *later) {
    if (!earlier)
        return later;
    lw_error_free(later);
    return earlier;
}

/* A name that one gives up may be what another waits for. */
static lw_error *settle_all(serving *self, arena *scratch) {
    lw_error *err = NULL;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        HASH_MAP_EACH(each, &self->entries) {
            entry *crd = each->value;
            if (crd->source && !crd->is_settled)
                err = first_error(err, settle(&has_changed, self, crd, scratch));
        }
    }
    return err;
}

lw_error *serving_sync(registry *registry) {
    static const filter everything;
    serving *self = registry->serving;
    key_lock lock;
    key_lock_acquire(&lock, &registry->locks, SERVING_LOCK);

    lw_error *err = NULL;
    snapshot *crds = snapshot_now(crd_resource(registry)->collection);
    scan all = scan_begin(crds, &everything, NULL);
    for (record *source; (source = scan_next(&all));)
        err = first_error(err, read_crd(self, source));
    snapshot_free(crds);

    arena scratch = {0};
    drop_deleted(self, &scratch);
    err = first_error(err, settle_all(self, &scratch));
    arena_free(&scratch);
    key_lock_release(&lock);
    return err;
}

resource *serving_find_storage(registry *registry, const char *name) {
    key_lock lock;
    key_lock_acquire(&lock, &registry->locks, SERVING_LOCK);
    const entry *crd = hash_map_get(&registry->serving->entries, name);
    resource *storage = crd && crd->served ? resource_ref(&crd->served->storage->resource) : NULL;
    key_lock_release(&lock);
    return storage;
}

json *serving_list_terminating(registry *registry, arena *arena) {
    json *names = json_new_array(arena);
    key_lock lock;
    key_lock_acquire(&lock, &registry->locks, SERVING_LOCK);
    HASH_MAP_EACH(each, &registry->serving->entries) {
        const json *metadata = json_get(((const entry *)each->value)->outline, "metadata");
        if (json_has(metadata, "deletionTimestamp") &&
            json_contains_text(json_get(metadata, "finalizers"), CLEANUP_FINALIZER))
            json_append(names, json_new_text(arena, each->key));
    }
    key_lock_release(&lock);
    return names;
}

static lw_error *reconcile(registry *registry, void *context) {
    (void)context;
    return serving_sync(registry);
}

static void free_serving(void *context) {
    serving *self = context;
    HASH_MAP_EACH(each, &self->entries)
        free_entry(each->value);
    hash_map_free(&self->entries);
    alloc_free(self);
}

lw_error *serving_start(registry *registry) {
    registry->serving = ALLOC(serving);
    registry->serving->registry = registry;
    /* The keeper tries again, and logs. A full store must not keep the server from starting.
     * Objects that cannot be read must, or their kind would seem not to exist. */
    lw_error *err = serving_sync(registry);
    keeper_start(registry, crd_resource(registry),
                 (keeper_work){"custom resources", reconcile, registry->serving, free_serving});
    if (lw_error_is(err, STORE_ERROR_UNREADABLE))
        return err;
    lw_error_free(err);
    return NULL;
}
