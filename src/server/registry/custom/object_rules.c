#include "registry/custom/object_rules.h"

#include "log.h"
#include "registry/custom/cleanup.h"
#include "registry/custom/coerce.h"
#include "registry/custom/definition.h"
#include "registry/custom/serving.h"
#include "registry/custom/validate.h"

static bool is_status_write(const operation *op) {
    return text_equal(op->subresource, "status");
}

static lw_error *normalize(const resource *self, json *object, json *unknown) {
    const structural *root = custom_version_of(self)->schema;
    if (!*json_text_at(object, "kind") || !*json_text_at(object, "apiVersion"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it must have a kind and an apiVersion");
    lw_error *err = coerce_metadata(root, object, true, unknown);
    if (err)
        return err;
    coerce_prune(root, object, true, unknown);
    return coerce_all_defaults(root, object);
}

/* The reference validates before it prunes here, so a null that is not allowed is refused. */
static lw_error *normalize_applied(const resource *self, json *object) {
    const structural *root = custom_version_of(self)->schema;
    lw_error *err = coerce_all_defaults(root, object);
    return err ? err : coerce_metadata(root, object, true, NULL);
}

/* Conversion between versions only prunes. The defaults are those of the storage version. */
static bool refresh(const resource *self, json *object) {
    const custom_version *version = custom_version_of(self);
    const structural *stored = version->owner->storage->schema;
    bool has_changed = coerce_prune(stored, object, true, NULL);
    has_changed |= coerce_defaults(stored, object);
    if (version->schema != stored)
        has_changed |= coerce_prune(version->schema, object, true, NULL);
    return has_changed;
}

static json *to_stored(const resource *self, json *object) {
    json_set_text(object, "apiVersion", self->stored_as->api_version);
    return object;
}

static const resource *find_version(const resource *self, const char *api_version) {
    const definition *owner = custom_version_of(self)->owner;
    for (custom_version *each = owner->versions; each < owner->versions + owner->version_count;
         each++) {
        if (text_equal(each->api.api_version, api_version)) {
            resource_load(&each->resource);
            return &each->resource;
        }
    }
    return NULL;
}

/* Only the latest definition is told, so an earlier one has to look. */
static bool is_terminating(const operation *op) {
    const definition *owner = custom_version_of(op->resource)->owner;
    if (owner->is_terminating || !op->resource->superseded_at)
        return owner->is_terminating;
    const json *crd = registry_peek(crd_resource(op->registry), op->arena, "", owner->name);
    return json_has(crd, "metadata.deletionTimestamp") ||
           !text_equal(json_text_at(crd, "metadata.uid"), owner->uid);
}

static bool takes_objects(definition *served, const record *crd) {
    if (!crd || record_revision(crd) == served->open_revision)
        return crd != NULL;
    arena scratch = {0};
    const json *metadata = json_get(record_parse(crd, &scratch), "metadata");
    bool is_open = text_equal(json_text_at(metadata, "uid"), served->uid) &&
                   !json_has(metadata, "deletionTimestamp");
    if (is_open)
        served->open_revision = record_revision(crd);
    arena_free(&scratch);
    return is_open;
}

/* A replica that deletes the CRD cannot wait for this one's creates, so they depend on its key. */
static bool rely_on_crd(operation *op) {
    definition *served = custom_version_of(op->resource)->owner;
    const resource *crds = crd_resource(op->registry);
    record *crd = collection_get(crds->collection, served->name);
    bool is_open = takes_objects(served, crd);
    if (is_open) {
        op->claims = json_new_object(op->arena);
        json_set_integer(op->claims,
                         arena_printf(op->arena, "%s%s", crds->api->key_prefix, served->name),
                         record_revision(crd));
    }
    record_unref(crd);
    return is_open;
}

static lw_error *admit_object(operation *op, json *object, const json *old) {
    (void)object;
    op->claims = NULL;
    if (!old && (is_terminating(op) || (registry_is_shared(op->registry) && !rely_on_crd(op))))
        return status_forbidden(
            operation_subject(op),
            "create not allowed while custom resource definition is terminating");
    return NULL;
}

static bool differs_beyond_metadata(const json *object, const json *old) {
    JSON_EACH_MEMBER(member, object) {
        if (!text_equal(member->key, "metadata") &&
            !json_equals(member->value, json_get(old, member->key)))
            return true;
    }
    return json_count(object) != json_count(old);
}

/* Not even the labels can be changed through the status. */
static void keep_all_but_status(json *object, const json *old) {
    json *kept = json_clone(object->arena, old);
    json_set(kept, "status", json_get(object, "status"));
    json_set(json_get(kept, "metadata"), "managedFields",
             json_at(object, "metadata.managedFields"));
    *object = *kept;
}

static void warn_of_bare_finalizers(operation *op, const json *object, const json *old) {
    hash_map known = {0};
    JSON_EACH_ITEM(finalizer, json_at(old, "metadata.finalizers"))
        hash_map_put(&known, json_text(finalizer), finalizer);
    JSON_EACH_ITEM(finalizer, json_at(object, "metadata.finalizers")) {
        const char *name = json_text(finalizer);
        if (!strchr(name, '/') &&
            !text_is_one_of(name, TEXT_LIST("kubernetes", "orphan", "foregroundDeletion")) &&
            !hash_map_get(&known, name))
            operation_warn(op,
                           "metadata.finalizers: \"%s\": prefer a name with a domain, as in "
                           "example.com/name, which no one else will choose",
                           name);
    }
    hash_map_free(&known);
}

static void prepare(operation *op, json *object, const json *old) {
    if (is_status_write(op))
        keep_all_but_status(object, old);
    else if (!old || differs_beyond_metadata(object, old))
        json_set_integer(json_get(object, "metadata"), "generation",
                         json_integer_at(old, "metadata.generation", 0) + 1);
}

static void check_replicas(causes *found, const json *object, const char *path) {
    const json *count = json_at(object, path);
    if (!json_is_absent(count) &&
        (count->type != JSON_INTEGER || count->integer < 0 || count->integer > INT32_MAX))
        cause_invalid(found, PATH_FIELD(NULL, arena_printf(found->arena, ".%s", path)), count,
                      "should be a non-negative integer of 32 bits");
}

static void check_scale(causes *found, const operation *op, const json *object) {
    const scale_paths *paths = op->resource->rules->scale;
    if (!paths)
        return;
    if (!is_status_write(op))
        check_replicas(found, object, paths->wanted);
    check_replicas(found, object, paths->actual);
    const json *selector = paths->selector ? json_at(object, paths->selector) : NULL;
    if (!json_is_absent(selector) && selector->type != JSON_STRING)
        cause_invalid(found, PATH_FIELD(NULL, arena_printf(found->arena, ".%s", paths->selector)),
                      selector, "should be a string");
}

/* An object whose lists had repeats already may keep them. */
static void check_lists(causes *found, const structural *root, const json *object,
                        const json *old) {
    causes now = {found->arena};
    causes before = {found->arena};
    validate_lists(&now, root, object, NULL);
    if (now.list)
        validate_lists(&before, root, old, NULL);
    if (now.list && !before.list)
        validate_lists(found, root, object, NULL);
}

static void validate(causes *found, operation *op, const json *object, const json *old) {
    const structural *root = custom_version_of(op->resource)->schema;
    const char *kind = op->resource->api->kind;
    if (!text_equal(json_text_at(object, "kind"), kind)) {
        cause_invalid(found, PATH_FIELD(NULL, "kind"), json_get(object, "kind"), "must be %s",
                      kind);
        return;
    }

    bool is_affordable = false;
    if (is_status_write(op)) {
        is_affordable =
            validate_value(found, structural_property(root, "status"), json_get(object, "status"),
                           json_get(old, "status"), PATH_FIELD(NULL, "status"));
    } else {
        is_affordable = validate_value(found, root, object, old, NULL);
        validate_embedded(found, root, object, NULL);
    }
    check_scale(found, op, object);
    if (is_affordable)
        check_lists(found, root, object, old);
}

/* The writer is answered with what a reader will see. */
static lw_error *claim(operation *op, json *object, const json *old) {
    warn_of_bare_finalizers(op, object, old);
    refresh(op->resource, object);
    return NULL;
}

/* The last object to go takes a terminating CRD with it. */
static void after_write(operation *op, const json *object, const json *old) {
    (void)old;
    if (object || !is_terminating(op) || collection_get_stats(op->resource->collection).objects > 0)
        return;
    const char *name = custom_version_of(op->resource)->owner->name;
    lw_error *err = cleanup_finish(op->registry, name);
    if (err)
        log_warn("cannot finish deleting a CRD", LOG_TEXT("name", name), LOG_CAUSE(err));
    lw_error_free(err);
}

static void fill_row(json *cells, const json *object, const resource *self) {
    printer_fill_row(&custom_version_of(self)->printer, cells, object);
}

kind_rules custom_object_rules(bool is_storage_version) {
    return (kind_rules){
        .allows_bare_finalizers = true,
        .needs_version = true,
        .normalize = normalize,
        .normalize_applied = normalize_applied,
        .admit = admit_object,
        .prepare = prepare,
        .validate = validate,
        .claim = claim,
        .after_write = after_write,
        .fill_row = fill_row,
        .refresh = refresh,
        .find_version = find_version,
        .to_stored = is_storage_version ? NULL : to_stored,
    };
}
