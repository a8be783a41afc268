#include "registry/conform.h"

#include "registry/rules.h"
#include "schema/go_values.h"

static lw_error *normalize(const operation *op, body_type type, document sent) {
    const kind_rules *rules = op->resource->rules;
    json *object = sent.value;
    if (type.is_own && rules->normalize)
        return rules->normalize(op->resource, object, sent.unknown);
    if (sent.is_from_protobuf) /* decoding has done it */
        return NULL;

    JSON_EACH_MEMBER(part, sent.normal_parts) /* set aside meanwhile */
        json_remove(object, part->key);
    lw_error *err = schema_normalize(type.schema, object, sent.unknown);
    JSON_EACH_MEMBER(part, sent.normal_parts)
        json_set(object, part->key, part->value);
    if (!err) {
        json_set_text(object, "apiVersion", type.api_version);
        json_set_text(object, "kind", type.kind);
    }
    return err;
}

/* A custom object of another kind is for its validation to refuse. */
static lw_error *check_kind(const operation *op, body_type type, const json *object) {
    const char *api_version = json_text_at(object, "apiVersion");
    const char *kind = json_text_at(object, "kind");
    if (!json_is(object, JSON_OBJECT))
        return lw_error_new(LW_ERROR_BAD_INPUT, "it is %s, not an object", json_type_name(object));
    if (*api_version && !text_equal(api_version, type.api_version))
        return lw_error_new(LW_ERROR_BAD_INPUT, "its apiVersion is \"%s\"", api_version);
    if (*kind && !text_equal(kind, type.kind) && !(type.is_own && resource_is_custom(op->resource)))
        return lw_error_new(LW_ERROR_BAD_INPUT, "its kind is \"%s\"", kind);
    return NULL;
}

static void note_fields(operation *op, buffer *complaints, const char *adjective,
                        const json *paths) {
    JSON_EACH_ITEM(path, paths) {
        if (op->validation == FIELDS_WARN)
            operation_warn(op, "%s field \"%s\"", adjective, path->text);
        if (op->validation == FIELDS_STRICT)
            buffer_printf(complaints, "%s%s field \"%s\"", complaints->length ? ", " : "",
                          adjective, path->text);
    }
}

lw_error *conform_judge_fields(operation *op, document sent) {
    buffer complaints = {0};
    note_fields(op, &complaints, "duplicate", sent.duplicates);
    note_fields(op, &complaints, "unknown", sent.unknown);
    lw_error *err = NULL;
    if (complaints.length > 0)
        err =
            lw_error_new(LW_ERROR_BAD_INPUT, "strict decoding error: %s", buffer_text(&complaints));
    buffer_free(&complaints);
    return err;
}

/* [] clears managedFields just as [{}] does, but would not survive normalising. */
static void keep_reset_of_managed_fields(json *object) {
    json *entries = json_at(object, "metadata.managedFields");
    if (json_is(entries, JSON_ARRAY) && entries->length == 0)
        json_append(entries, json_new_object(entries->arena));
}

lw_error *conform(operation *op, document sent) {
    body_type type = operation_body_type(op);
    if (!sent.unknown)
        sent.unknown = json_new_array(op->arena);
    if (!resource_is_custom(op->resource))
        keep_reset_of_managed_fields(sent.value);
    lw_error *err = check_kind(op, type, sent.value);
    if (!err)
        err = normalize(op, type, sent);
    if (!err)
        err = conform_judge_fields(op, sent);
    if (err)
        return lw_error_wrap(err, "the object cannot be handled as a %s of %s", type.kind,
                             type.api_version);

    if (type.is_own && op->resource->rules->set_defaults)
        op->resource->rules->set_defaults(sent.value);
    return NULL;
}

json *conform_empty(const operation *op) {
    body_type type = operation_body_type(op);
    json *object = json_new_object(op->arena);
    json_set_text(object, "apiVersion", type.api_version);
    json_set_text(object, "kind", type.kind);
    if (!type.is_own || !resource_is_custom(op->resource))
        schema_add_zero_fields(type.schema, object);
    return object;
}

lw_error *conform_namespace(const operation *op, json *object) {
    const char *given = json_text_at(object, "metadata.namespace");
    if (*given && *op->namespace && !text_equal(given, op->namespace))
        return status_bad_request(
            "the namespace of the object (%s) does not match the namespace of "
            "the request (%s)",
            given, op->namespace);
    json_set_text(json_ensure_object(object, "metadata"), "namespace", text_or_null(op->namespace));
    return NULL;
}

lw_error *conform_identity(const operation *op, json *object) {
    const char *given = json_text_at(object, "metadata.name");
    if (!text_equal(given, op->name))
        return status_bad_request(
            "the name of the object (%s) does not match the name on the URL (%s)", given, op->name);
    return conform_namespace(op, object);
}
