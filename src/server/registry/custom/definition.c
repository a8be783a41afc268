#include "registry/custom/definition.h"

#include "alloc.h"
#include "api_version.h"
#include "registry/custom/object_rules.h"

static const char *const resource_verbs[] = {"delete", "deletecollection", "get",   "list", "patch",
                                             "create", "update",           "watch", NULL};
static const char *const subresource_verbs[] = {"get", "patch", "update", NULL};

const json *crd_storage_version(const json *crd) {
    JSON_EACH_ITEM(version, json_at(crd, "spec.versions")) {
        if (json_true_at(version, "storage"))
            return version;
    }
    return NULL;
}

bool crd_converts_by_webhook(const json *crd) {
    return text_equal(json_text_at(crd, "spec.conversion.strategy"), "Webhook");
}

static bool is_namespaced(const json *crd) {
    return text_equal(json_text_at(crd, "spec.scope"), "Namespaced");
}

static const char *key_prefix(arena *arena, const json *crd) {
    return arena_printf(arena, "/registry/%s/%s/", json_text_at(crd, "spec.group"),
                        json_text_at(crd, "spec.names.plural"));
}

/* ".spec.size" as the path "spec.size". NULL if there is none. */
static const char *dotted_path(arena *arena, const json *holder, const char *key) {
    const char *text = json_text_at(holder, key);
    return *text ? arena_string(arena, text + 1) : NULL;
}

static const selectable_field *list_fields(arena *arena, const json *declared) {
    selectable_field *fields = arena_zeroed(arena, json_count(declared) + 1, sizeof *fields);
    JSON_EACH_ITEM(field, declared)
        fields[field_index].name = dotted_path(arena, field, "jsonPath");
    return fields;
}

lw_error *definition_open_collection(collection **out, cache *cache, const json *crd) {
    arena *arena = crd->arena;
    json *by_path = json_new_object(arena);
    JSON_EACH_ITEM(version, json_at(crd, "spec.versions")) {
        JSON_EACH_ITEM(field, json_get(version, "selectableFields"))
            json_set(by_path, json_text_at(field, "jsonPath"), field);
    }
    json *distinct = json_new_array(arena);
    JSON_EACH_MEMBER(field, by_path)
        json_append(distinct, field->value);

    collection_spec spec = {key_prefix(arena, crd), is_namespaced(crd),
                            list_fields(arena, distinct)};
    while (spec.fields[spec.field_count].name)
        spec.field_count++;
    return cache_add_collection(out, cache, &spec);
}

static const char *const *list_texts(arena *arena, const json *array) {
    const char **texts = arena_zeroed(arena, json_count(array) + 1, sizeof *texts);
    JSON_EACH_ITEM(item, array)
        texts[item_index] = json_text(item);
    return texts;
}

static void describe(custom_version *self, const json *crd, const json *version) {
    arena *arena = &self->owner->arena;
    const json *names = self->owner->names;
    const char *group = arena_string(arena, json_text_at(crd, "spec.group"));
    const char *name = arena_string(arena, json_text_at(version, "name"));
    self->api = (api_resource){
        .group = group,
        .version = name,
        .api_version = object_key(arena, group, name),
        .kind = json_text_at(names, "kind"),
        .list_kind = json_text_at(names, "listKind"),
        .plural = arena_string(arena, json_text_at(crd, "spec.names.plural")),
        .singular = json_text_at(names, "singular"),
        .is_namespaced = is_namespaced(crd),
        .verbs = resource_verbs,
        .short_names = list_texts(arena, json_get(names, "shortNames")),
        .categories = list_texts(arena, json_get(names, "categories")),
        .key_prefix = key_prefix(arena, crd),
    };
}

static void add_subresources(custom_version *self, const json *declared) {
    arena *arena = &self->owner->arena;
    api_subresource *parts = arena_zeroed(arena, 2, sizeof *parts);
    self->api.subresources = parts;
    if (json_has(declared, "status"))
        parts[self->api.subresource_count++] =
            (api_subresource){"status", NULL, NULL, self->api.kind, subresource_verbs};

    const json *scale = json_get(declared, "scale");
    scale_paths paths = {dotted_path(arena, scale, "specReplicasPath"),
                         dotted_path(arena, scale, "statusReplicasPath"),
                         dotted_path(arena, scale, "labelSelectorPath")};
    if (!paths.wanted || !paths.actual)
        return;
    parts[self->api.subresource_count++] =
        (api_subresource){"scale", "autoscaling", "v1", "Scale", subresource_verbs};
    self->rules.scale = memcpy(ARENA_NEW(arena, scale_paths), &paths, sizeof paths);
}

static const char *deprecation_warning(const custom_version *self, const json *crd,
                                       const json *version) {
    arena *arena = &self->owner->arena;
    const api_resource *api = &self->api;
    if (json_has(version, "deprecationWarning"))
        return arena_string(arena, json_text_at(version, "deprecationWarning"));

    const char *best = api->version;
    JSON_EACH_ITEM(other, json_at(crd, "spec.versions")) {
        if (json_true_at(other, "served") && !json_true_at(other, "deprecated") &&
            api_version_precedes(json_text_at(other, "name"), best))
            best = json_text_at(other, "name");
    }
    const char *warning = arena_printf(arena, "%s %s is deprecated", api->api_version, api->kind);
    return best == api->version
               ? warning
               : arena_printf(arena, "%s; use %s/%s %s", warning, api->group, best, api->kind);
}

static void compile_schema(custom_version *self, const json *version) {
    arena *arena = &self->owner->arena;
    const custom_version *storage = self->owner->storage;
    const json *source = json_at(version, "schema.openAPIV3Schema");
    if (self != storage && json_equals(source, storage->api.openapi_schema)) {
        self->schema = storage->schema;
        self->api.schema = storage->api.schema;
    } else {
        self->schema = structural_compile(arena, json_clone(arena, source));
        self->api.schema = structural_to_schema(arena, self->schema);
    }
    self->api.openapi_schema = self->schema->source;
}

static void load(resource *served) {
    definition *self = custom_version_of(served)->owner;
    if (self->is_loaded)
        return;
    pthread_mutex_lock(&self->load_lock);
    if (self->source) {
        arena scratch = {0};
        const json *crd = record_parse(self->source, &scratch);
        compile_schema(self->storage, crd_storage_version(crd));
        JSON_EACH_ITEM(version, json_at(crd, "spec.versions")) {
            if (&self->versions[version_index] != self->storage)
                compile_schema(&self->versions[version_index], version);
        }
        arena_free(&scratch);
        record_unref(self->source);
        self->source = NULL;
    }
    self->is_loaded = true;
    pthread_mutex_unlock(&self->load_lock);
}

static void destroy(resource *served) {
    definition *self = custom_version_of(served)->owner;
    if (served != &self->storage->resource) {
        resource_unref(&self->storage->resource);
        return;
    }
    collection_unref(served->collection);
    record_unref(self->source);
    pthread_mutex_destroy(&self->load_lock);
    arena_free(&self->arena);
    alloc_free(self);
}

static void make_version(custom_version *self, const json *crd, const json *version,
                         collection *objects) {
    arena *arena = &self->owner->arena;
    custom_version *storage = self->owner->storage;
    describe(self, crd, version);
    self->is_served = json_true_at(version, "served");
    self->printer =
        printer_compile(arena, json_clone(arena, json_get(version, "additionalPrinterColumns")));
    self->rules = custom_object_rules(self == storage);
    self->rules.columns = self->printer.columns;
    self->rules.fields = list_fields(arena, json_get(version, "selectableFields"));
    add_subresources(self, json_get(version, "subresources"));

    self->resource = (resource){
        .api = &self->api,
        .rules = &self->rules,
        .collection = objects,
        .stored_as = self == storage ? NULL : &storage->api,
        .warning =
            json_true_at(version, "deprecated") ? deprecation_warning(self, crd, version) : NULL,
        .stand_in = self != storage && crd_converts_by_webhook(crd) ? &storage->resource : NULL,
        .references = self == storage ? self->owner->version_count : 1,
        .load = load,
        .destroy = destroy,
    };
}

definition *definition_new(record *source, const json *crd, const json *names,
                           collection *objects) {
    const json *versions = json_at(crd, "spec.versions");
    const json *stored = crd_storage_version(crd);
    definition *self = ALLOC(definition);
    self->name = arena_string(&self->arena, json_text_at(crd, "metadata.name"));
    self->uid = arena_string(&self->arena, json_text_at(crd, "metadata.uid"));
    self->names = json_clone(&self->arena, names);
    self->version_count = json_count(versions);
    self->versions = arena_zeroed(&self->arena, self->version_count, sizeof *self->versions);
    self->source = record_ref(source);
    pthread_mutex_init(&self->load_lock, NULL);

    JSON_EACH_ITEM(version, versions) {
        self->versions[version_index].owner = self;
        if (version == stored)
            self->storage = &self->versions[version_index];
    }
    JSON_EACH_ITEM(version, versions)
        make_version(&self->versions[version_index], crd, version, objects);
    return self;
}

void definition_release(definition *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->version_count; i++) {
        if (&self->versions[i] != self->storage)
            resource_unref(&self->versions[i].resource);
    }
    resource_unref(&self->storage->resource);
}
