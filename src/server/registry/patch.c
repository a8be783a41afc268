#include "patch/patch.h"
#include "registry/admission.h"
#include "registry/conform.h"
#include "registry/metadata.h"
#include "registry/update.h"
#include "json/fork.h"

typedef struct patching {
    patch_type type;
    document patch;
    bool force;
} patching;

/* A patch whose result makes no sense is a 422 about the patch. Takes `err`. */
static lw_error *blame_patch(const operation *op, lw_error *err, const json *patch) {
    if (!err || err->code == HTTP_TOO_LARGE)
        return err;
    causes found = {op->arena};
    cause_invalid(&found, PATH_FIELD(NULL, "patch"), patch, "%s", lw_error_message(err));
    lw_error_free(err);
    return causes_to_error(&found, (subject){"", "", ""});
}

static lw_error *finish(operation *op, json *object) {
    metadata_drop_repeated_owners(op, object);
    return conform_identity(op, object);
}

static bool holds_null(const json *container) {
    for (size_t i = 0; i < json_count(container); i++) {
        const json *value =
            container->type == JSON_ARRAY ? container->items[i] : container->members[i].value;
        if (value->type == JSON_NULL || (json_count(value) > 0 && holds_null(value)))
            return true;
    }
    return false;
}

/* Most patches leave the spec alone. A part that a merge did not name is as it was stored, and only
 * a null in it can change when it is normalised again: a zero time, which then goes. */
static json *find_normal_parts(const operation *op, const json *object, const json *patch) {
    if (resource_is_custom(op->resource) || op->resource->stored_as ||
        !operation_body_type(op).is_own)
        return NULL;
    JSON_EACH_MEMBER(named, patch) {
        if (*named->key == '$') /* a directive, which may reach any part */
            return NULL;
    }
    json *parts = json_new_object(op->arena);
    JSON_EACH_MEMBER(part, object) {
        json_key key = json_member_key(part);
        if (json_count(part->value) > 0 && !json_get_keyed(patch, key) && !holds_null(part->value))
            json_append_keyed(parts, key, part->value);
    }
    return parts;
}

static lw_error *edit_by_patch(json **out, operation *op, const json *current, void *context) {
    const patching *how = context;
    json *patch = json_fork(op->arena, how->patch.value);
    if (how->type == PATCH_JSON) /* the others replace managedFields whole, if at all */
        managed_fields_unfold(current);
    *out = json_fork(op->arena, current);
    lw_error *err = how->type == PATCH_JSON ? patch_json(out, patch)
                    : how->type == PATCH_MERGE
                        ? patch_merge(out, patch)
                        : patch_strategic(out, patch, operation_body_type(op).schema);
    if (err)
        return err;

    if (json_is(*out, JSON_OBJECT) && !json_has(*out, "apiVersion"))
        return status_bad_request("the patch removes the object's apiVersion");

    document result = {*out, how->patch.duplicates};
    if (how->type == PATCH_JSON)
        result.unknown = patch_json_unknown_members(patch);
    else
        result.normal_parts = find_normal_parts(op, *out, how->patch.value);
    err = blame_patch(op, conform(op, result), how->patch.value);
    if (err)
        return err;
    admission_record_fields(op, *out, current);
    return finish(op, *out);
}

static lw_error *edit_by_apply(json **out, operation *op, const json *current, void *context) {
    const patching *how = context;
    field_manager manager = admission_field_manager(op);
    lw_error *err = managed_fields_apply(out, &manager, current ? current : conform_empty(op),
                                         json_fork(op->arena, how->patch.value), how->force);
    if (err)
        return err;

    const kind_rules *rules = op->resource->rules;
    err = rules->normalize_applied && operation_body_type(op).is_own
              ? rules->normalize_applied(op->resource, *out)
              : conform(op, (document){*out});
    if (err) /* such as bad base64, which the reference does not blame on the client */
        return status_as_unexplained(err);
    err = status_as_bad_request(conform_judge_fields(op, how->patch));
    return err ? err : finish(op, *out);
}

lw_error *registry_patch(outcome *out, operation *op, patch_type type, document patch, bool force) {
    op->is_apply = type == PATCH_APPLY;
    const update how = {
        .edit = type == PATCH_APPLY ? edit_by_apply : edit_by_patch,
        .context = &(patching){type, patch, force},
        .may_create = type == PATCH_APPLY,
    };
    return registry_update(out, op, &how);
}
