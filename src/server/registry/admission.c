#include "registry/admission.h"

#include "clock.h"
#include "registry/conform.h"
#include "registry/metadata.h"
#include "registry/stored_form.h"
#include "schema/go_values.h"

/* What a write through this subresource leaves as it is. Its lists may be NULL. */
static partial_update find_partial(const operation *op) {
    static const char *const spec[] = {"spec", NULL};
    static const char *const status[] = {"status", NULL};
    const partial_update *part = op->resource->rules->partials;
    for (; part && part->subresource; part++) {
        if (text_equal(part->subresource, op->subresource))
            return (partial_update){.kept = part->kept,
                                    .unowned = part->unowned ? part->unowned : part->kept};
    }
    if (text_equal(op->subresource, "status"))
        return (partial_update){.kept = spec, .unowned = spec};
    if (resource_find_subresource(op->resource, "status"))
        return (partial_update){.kept = status, .unowned = status};
    return (partial_update){0};
}

/* As conform_empty() has it. */
static json *unset_status(const operation *op) {
    const schema_field *field = schema_find_field(op->resource->api->schema, "status");
    if (resource_is_custom(op->resource) || !field || schema_field_omits_zero_value(field))
        return NULL;
    return schema_unset_field(op->arena, field);
}

static void put_back_kept_parts(const operation *op, json *object, const json *old) {
    if (old) {
        for (const char *const *path = find_partial(op).kept; path && *path; path++)
            json_copy_at(object, old, *path);
    } else if (resource_find_subresource(op->resource, "status") &&
               !op->resource->rules->keeps_status_on_create) {
        json_set(object, "status", unset_status(op));
    }
}

static bool differs_at(const char *const *paths, const json *object, const json *old) {
    for (; *paths; paths++) {
        if (!json_equals(json_at(object, *paths), json_at(old, *paths)))
            return true;
    }
    return false;
}

static void set_generation(const resource *target, json *object, const json *old) {
    const char *const *paths = target->rules->generation;
    if (!paths || (old && !differs_at(paths, object, old)))
        return;
    if (old) /* an empty list in place of null is no change */
        stored_form_settle(target->api->schema, object);
    if (!old || differs_at(paths, object, old))
        json_set_integer(json_get(object, "metadata"), "generation",
                         json_integer_at(old, "metadata.generation", 0) + 1);
}

static lw_error *validate(operation *op, const json *object, const json *old) {
    const api_resource *api = op->resource->stored_as ? op->resource->stored_as : op->resource->api;
    causes found = {op->arena};
    metadata_validate(&found, op, object, old);
    if (op->resource->rules->validate)
        op->resource->rules->validate(&found, op, object, old);
    return causes_to_error(&found, (subject){api->group, json_text_at(object, "kind"), op->name});
}

lw_error *admit(operation *op, json *object, const json *old) {
    const kind_rules *rules = op->resource->rules;
    lw_error *err = admission_check_namespace(op, !old);
    if (!err && rules->admit)
        err = rules->admit(op, object, old);
    if (err)
        return err;

    if (old)
        metadata_carry_over(object, old);
    else
        metadata_stamp_new(object);
    put_back_kept_parts(op, object, old);
    if (rules->prepare)
        rules->prepare(op, object, old);
    if (!text_equal(op->subresource, "status"))
        set_generation(op->resource, object, old);

    err = validate(op, object, old);
    return !err && rules->claim ? rules->claim(op, object, old) : err;
}

/* Within the group only: to the reference, the two groups of Events are strangers here. */
static const resource *find_version(const operation *op, const char *api_version) {
    const api_resource *own = op->resource->api;
    if (text_equal(api_version, own->api_version))
        return op->resource;
    if (op->resource->rules->find_version)
        return op->resource->rules->find_version(op->resource, api_version);
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const resource *other = &op->registry->builtins[i];
        if (other->collection == op->resource->collection &&
            text_equal(other->api->group, own->group) &&
            text_equal(other->api->api_version, api_version))
            return other;
    }
    return NULL;
}

/* Through the stored version, which both know. */
static json *convert(const schema **schema, arena *arena, const json *object,
                     const char *api_version, const void *context) {
    const resource *from = find_version(context, json_text_at(object, "apiVersion"));
    const resource *to = find_version(context, api_version);
    if (!from || !to)
        return NULL;
    *schema = to->api->schema;
    if (from == to)
        return (json *)object;

    json *copy = json_clone(arena, object);
    if (from->rules->to_stored)
        copy = from->rules->to_stored(from, copy);
    if (to->rules->from_stored)
        copy = to->rules->from_stored(to, copy);
    json_set_text(copy, "apiVersion", api_version);
    return copy;
}

field_manager admission_field_manager(const operation *op) {
    body_type type = operation_body_type(op);
    return (field_manager){
        .name = op->manager,
        .api_version = type.api_version,
        .subresource = op->subresource,
        .schema = type.schema,
        .ignored_paths = type.is_own ? find_partial(op).unowned : NULL,
        .now_unix_us = clock_unix_us(),
        .convert = type.is_own ? convert : NULL,
        .context = op,
    };
}

void admission_record_fields(const operation *op, json *object, const json *old) {
    field_manager manager = admission_field_manager(op);
    managed_fields_record_update(&manager, old ? old : conform_empty(op), object);
}

lw_error *admission_check_namespace(operation *op, bool is_create) {
    if (!op->resource->api->is_namespaced)
        return NULL;
    const resource *namespaces = registry_builtin(op->registry, "", "namespaces");
    record *namespace = NULL;
    lw_error *err = registry_find_record(&namespace, op->registry, namespaces, op->namespace);
    if (err)
        return err;
    if (!namespace)
        return status_not_found(subject_of(namespaces->api, op->namespace));
    bool is_terminating = text_equal(record_field(namespace, "status.phase"), "Terminating");
    record_unref(namespace);
    if (!is_create || !is_terminating)
        return NULL;

    err = status_forbidden(operation_subject(op),
                           "unable to create new content in namespace %s "
                           "because it is being terminated",
                           op->namespace);
    return status_add_cause(
        err, "NamespaceTerminating", "metadata.namespace",
        arena_printf(op->arena, "namespace %s is being terminated", op->namespace));
}
