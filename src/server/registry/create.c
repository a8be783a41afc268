/* The verb create, and the POSTs that store nothing of their own, such as a binding or a review. */
#include "registry/admission.h"
#include "registry/conform.h"
#include "registry/metadata.h"
#include "json/fork.h"

enum {
    MOST_GENERATED_NAMES = 8
};

static lw_error *plan_creation(plan *out, operation *op, const json *current, void *context) {
    json *object = json_fork(op->arena, context);
    json_set_text(json_get(object, "metadata"), "name", text_or_null(op->name));
    lw_error *err = admit(op, object, NULL);
    if (err)
        return err;

    if (object_revision(object) > 0)
        return status_unexplained("resourceVersion should not be set on objects to be created");
    if (current) {
        err = status_already_exists(operation_subject(op));
        if (json_has(object, "metadata.generateName"))
            err = status_retry_after(err, 1);
        bool is_leaving = json_has(current, "metadata.deletionTimestamp");
        return is_leaving ? lw_error_wrap(err, "object is being deleted") : err;
    }
    *out = (plan){PLAN_PUT, object};
    return NULL;
}

static lw_error *create_object(outcome *out, operation *op, json *object) {
    json *metadata = json_get(object, "metadata");
    for (const char *const *key = TEXT_LIST("uid", "creationTimestamp", "deletionTimestamp",
                                            "deletionGracePeriodSeconds");
         *key; key++)
        json_remove(metadata, *key); /* so that nobody comes to own them */
    metadata_drop_repeated_owners(op, object);
    admission_record_fields(op, object, NULL);

    const char *prefix = json_text_at(metadata, "generateName");
    op->name = json_text_at(metadata, "name");
    op->is_post = true;
    if (*op->name || !*prefix)
        return storage_change(out, op, plan_creation, object);

    lw_error *err = NULL;
    int tries = 0;
    do {
        lw_error_free(err);
        op->name = metadata_generate_name(op->arena, prefix);
        err = storage_change(out, op, plan_creation, object);
    } while (lw_error_is(err, LW_ERROR_ALREADY_EXISTS) && ++tries < MOST_GENERATED_NAMES);
    return err;
}

static lw_error *run_action(outcome *out, operation *op, json *body) {
    for (const action *each = op->resource->rules->actions; each && each->subresource; each++) {
        if (text_equal(each->subresource, op->subresource)) {
            *out = (outcome){.was_created = true};
            return each->run(&out->object, op, body);
        }
    }
    return error_with_code(HTTP_NOT_IMPLEMENTED, "NotImplemented",
                           "listwatch does not serve %s%s%s", op->resource->api->plural,
                           *op->subresource ? "/" : "", op->subresource);
}

lw_error *registry_create(outcome *out, operation *op, document body) {
    lw_error *err = status_as_bad_request(conform(op, body));
    if (!err)
        err = conform_namespace(op, body.value);
    if (err)
        return err;
    bool is_action = *op->subresource || !op->resource->collection;
    return is_action ? run_action(out, op, body.value) : create_object(out, op, body.value);
}
