/* The verbs that concern one object. */
#include "api/body.h"
#include "api/encode.h"
#include "api/faults.h"
#include "api/list_options.h"
#include "api/reply.h"
#include "api/write_options.h"
#include "registry/rules.h"
#include "registry/scale.h"

enum {
    ROOM_FOR_TYPE = 128 /* the kind and apiVersion, usually */
};

static lw_error *get_computed(request *self) {
    json *items = json_new_array(self->arena);
    lw_error *err = self->resource->rules->compute_items(items, self->api->registry);
    if (err)
        return err;
    JSON_EACH_ITEM(item, items) {
        if (text_equal(json_text_at(item, "metadata.name"), self->access.name))
            return reply_object(self, HTTP_OK, item);
    }
    return status_not_found(subject_of(self->resource->api, self->access.name));
}

static lw_error *reply_record(request *self, int status, const operation *op,
                              const record *stored) {
    const representation *as = &self->representation;
    if (!scale_is_target(op) && encode_is_cheap(as, self->resource)) {
        buffer body = {0};
        buffer_reserve(&body, record_json(stored).length + ROOM_FOR_TYPE);
        encode_record(&body, as, self->resource, stored);
        if (as->encoding == ENCODING_JSON)
            buffer_append_char(&body, '\n');
        return reply_bytes(self, status, encoding_media_type(as->encoding), &body);
    }

    json *object = resource_read(self->resource, self->arena, stored);
    lw_error *err =
        scale_is_target(op) ? scale_from_parent(&object, self->resource, object, false) : NULL;
    return err ? err : reply_object(self, status, object);
}

lw_error *serve_get(request *self) {
    if (!self->resource->collection)
        return get_computed(self);

    operation op = request_operation(self);
    int64_t version = VERSION_UNSET;
    lw_error *err = version_parse(&version, request_parameter(self, "resourceVersion"));
    if (!err)
        err = version_await(op.registry, version);
    if (err)
        return err;

    record *stored =
        collection_get(self->resource->collection, object_key(self->arena, op.namespace, op.name));
    if (!stored)
        return status_not_found(operation_subject(&op));
    err = reply_record(self, HTTP_OK, &op, stored);
    record_unref(stored);
    return err;
}

/* The cache usually has the text of what was just stored, which saves writing it again. */
static lw_error *reply_outcome(request *self, const operation *op, const outcome *result) {
    int status = result->was_created ? HTTP_CREATED : HTTP_OK;
    record *stored = NULL;
    if (result->stored_revision && !scale_is_target(op) &&
        encode_is_cheap(&self->representation, self->resource))
        stored = collection_get(self->resource->collection,
                                object_key(self->arena, op->namespace, op->name));
    lw_error *err = stored && record_revision(stored) == result->stored_revision
                        ? reply_record(self, status, op, stored)
                        : reply_object(self, status, result->object);
    record_unref(stored);
    return err;
}

/* Warnings go out with an error too. Takes `err`. */
static lw_error *finish(request *self, const operation *op, const outcome *result, lw_error *err) {
    reply_add_warnings(self, op->warnings);
    if (!err)
        err = fault_after_commit(self);
    return err ? err : reply_outcome(self, op, result);
}

typedef lw_error *object_writer(outcome *out, operation *op, document body);

static lw_error *write_object(request *self, const char *options_kind, object_writer *write) {
    operation op = request_operation(self);
    document body;
    outcome result = {0};
    lw_error *err = body_read_object(&body, self, operation_body_type(&op), false);
    lw_error *bad_options = write_options_read(&op, self, options_kind);
    if (bad_options) {
        lw_error_free(err);
        return bad_options;
    }
    if (!err)
        err = write(&result, &op, body);
    return finish(self, &op, &result, err);
}

lw_error *serve_create(request *self) {
    return write_object(self, "CreateOptions", registry_create);
}

lw_error *serve_update(request *self) {
    return write_object(self, "UpdateOptions", registry_replace);
}

/* That there is nothing to patch weighs more than that the patch is malformed. */
static lw_error *read_patch(document *out, request *self, const operation *op, patch_type type) {
    lw_error *err = body_read_patch(out, self, type);
    if (type == PATCH_APPLY || !lw_error_is(err, LW_ERROR_BAD_REQUEST) ||
        registry_peek(op->resource, op->arena, op->namespace, op->name))
        return err;
    lw_error_free(err);
    return status_not_found(operation_subject(op));
}

lw_error *serve_patch(request *self) {
    operation op = request_operation(self);
    patch_type type = PATCH_MERGE;
    bool force = false;
    document patch;
    outcome result = {0};
    lw_error *err = body_patch_type(&type, self);
    if (!err)
        err = patch_options_read(&op, &force, self, type);
    if (!err)
        err = read_patch(&patch, self, &op, type);
    if (!err)
        err = registry_patch(&result, &op, type, patch, force);
    return finish(self, &op, &result, err);
}

lw_error *serve_delete(request *self) {
    operation op = request_operation(self);
    json *options = NULL;
    outcome result = {0};
    lw_error *err = delete_options_read(&options, &op, self);
    if (!err)
        err = registry_delete(&result, &op, options);

    /* Only the old option gets a 202, since clients of the newer ones never expected it. */
    if (!err && !result.was_deleted && json_has(options, "orphanDependents") &&
        !json_true_at(options, "orphanDependents")) {
        err = fault_after_commit(self);
        return err ? err : reply_object(self, HTTP_ACCEPTED, result.object);
    }
    return finish(self, &op, &result, err);
}
