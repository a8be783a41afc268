#include "registry/update.h"

#include "auth/authorize.h"
#include "registry/admission.h"
#include "registry/conform.h"
#include "registry/metadata.h"
#include "registry/scale.h"
#include "json/fork.h"

typedef struct updating {
    const update *how;
    int64_t read_revision;
} updating;

static lw_error *check_version(const operation *op, const json *object, const json *current) {
    int64_t revision = object_revision(object);
    if (revision < 0)
        return status_unexplained("resourceVersion \"%s\" is not a number",
                                  json_text_at(object, "metadata.resourceVersion"));
    if (revision == 0 && op->resource->rules->needs_version) {
        causes found = {op->arena};
        cause_invalid(&found, PATH_FIELD(PATH_FIELD(NULL, "metadata"), "resourceVersion"),
                      json_new_integer(op->arena, 0), "must be specified for an update");
        return causes_to_error(&found, operation_subject(op));
    }
    if (revision != 0 && revision != object_revision(current))
        return status_conflict(operation_subject(op),
                               "the object has been modified; please apply "
                               "your changes to the latest version and try again");
    return NULL;
}

/* Whether this update takes away the last thing that kept a deleted object. */
static bool ends_deletion(const kind_rules *rules, const json *object, const json *current) {
    return json_has(current, "metadata.deletionTimestamp") &&
           json_integer_at(current, "metadata.deletionGracePeriodSeconds", 0) == 0 &&
           json_count(json_at(object, "metadata.finalizers")) == 0 &&
           !(rules->holds_deletion && rules->holds_deletion(object));
}

static lw_error *check_uid(const operation *op, const char *required, const json *current) {
    const char *uid = json_text_at(current, "metadata.uid");
    if (text_is_empty(required) || text_equal(required, uid))
        return NULL;
    return status_conflict(operation_subject(op),
                           "Precondition failed: UID in precondition: %s, "
                           "UID in object meta: %s",
                           required, uid);
}

static lw_error *plan_creation(plan *out, operation *op, json *object) {
    const api_resource *api = op->resource->api;
    const access_request access = {
        .user = op->user,
        .verb = "create",
        .group = api->group,
        .version = api->version,
        .resource = api->plural,
        .subresource = "",
        .namespace = op->namespace,
        .name = op->name,
    };
    *out = (plan){PLAN_PUT, object};
    lw_error *err = check_uid(op, json_text_at(object, "metadata.uid"), NULL);
    if (!err)
        err = authorize(op->registry->policy, &access);
    return err ? err : admit(op, object, NULL);
}

static lw_error *edit_scale(json **out, operation *op, const json *current, const update *how) {
    json *scale = NULL;
    json *edited = NULL;
    lw_error *err = scale_from_parent(&scale, op->resource, current, true);
    if (!err)
        err = how->edit(&edited, op, scale, how->context);
    return err ? err : scale_to_parent(out, op, current, edited);
}

static lw_error *plan_update(plan *out, operation *op, const json *current, void *context) {
    updating *self = context;
    const update *how = self->how;
    self->read_revision = object_revision(current);
    if (!current && (!how->may_create || *op->subresource))
        return status_not_found(operation_subject(op));

    json *object = NULL;
    lw_error *err = check_uid(op, how->required_uid, current);
    if (!err)
        err = scale_is_target(op) ? edit_scale(&object, op, current, how)
                                  : how->edit(&object, op, current, how->context);
    if (err)
        return err;
    if (!current)
        return plan_creation(out, op, object);

    err = check_version(op, object, current);
    if (err)
        return err;
    object_set_revision(object, self->read_revision);
    err = admit(op, object, current);
    if (err)
        return err;

    managed_fields_keep_times(current, object);
    *out = (plan){ends_deletion(op->resource->rules, object, current) ? PLAN_DELETE : PLAN_PUT,
                  object};
    return NULL;
}

lw_error *registry_update(outcome *out, operation *op, const update *how) {
    updating self = {how};
    lw_error *err = storage_change(out, op, plan_update, &self);
    if (!err && out->was_deleted) /* the edited object was never stored, so it has no new version */
        object_set_revision(out->object, self.read_revision);
    if (!err && scale_is_target(op))
        err = scale_from_parent(&out->object, op->resource, out->object, false);
    return err;
}

static lw_error *replace(json **out, operation *op, const json *current, void *context) {
    *out = json_fork(op->arena, context);
    admission_record_fields(op, *out, current);
    return NULL;
}

lw_error *registry_replace(outcome *out, operation *op, document body) {
    lw_error *err = status_as_bad_request(conform(op, body));
    if (!err)
        err = conform_identity(op, body.value);
    if (err)
        return err;

    metadata_drop_repeated_owners(op, body.value);
    const update how = {
        .edit = replace,
        .context = body.value,
        .may_create = op->resource->rules->creates_on_update,
        .required_uid = json_text_at(body.value, "metadata.uid"),
    };
    return registry_update(out, op, &how);
}
