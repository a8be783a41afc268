#include "lifecycle/survey.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_among(const lw_object *list, const char *text) {
    for (size_t i = 0; i < lw_object_count(list); i++) {
        if (same_text(lw_object_string(lw_object_item(list, i), "", ""), text))
            return true;
    }
    return false;
}

/* False if it is of no interest. */
static bool read_resource(served_resource *out, const lw_object *entry) {
    const lw_object *verbs = lw_object_get(entry, "/verbs");
    *out = (served_resource){
        .is_namespaced = lw_object_boolean(entry, "/namespaced", false),
        .can_watch = is_among(verbs, "watch"),
        .can_delete_collection = is_among(verbs, "deletecollection"),
    };
    snprintf(out->group, sizeof out->group, "%s", lw_object_string(entry, "/group", ""));
    snprintf(out->plural, sizeof out->plural, "%s", lw_object_string(entry, "/name", ""));
    snprintf(out->kind, sizeof out->kind, "%s", lw_object_string(entry, "/kind", ""));
    int length =
        snprintf(out->name, sizeof out->name, "%s%s%s/%s", out->group, *out->group ? "/" : "",
                 lw_object_string(entry, "/version", ""), out->plural);
    return length < RESOURCE_NAME_SIZE && is_among(verbs, "list") && is_among(verbs, "delete");
}

lw_error *inventory_take(inventory *out, lw_context *ctx, lw_client *client) {
    *out = (inventory){0};
    lw_object *found = NULL;
    lw_error *err = lw_discover_all(&found, ctx, client);
    if (err)
        return err;

    const lw_object *entries = lw_object_get(found, "/resources");
    out->unavailable = lw_object_ref(lw_object_get(found, "/unavailable"));
    out->resources = calloc(lw_object_count(entries) + 1, sizeof *out->resources);
    for (size_t i = 0; out->resources && i < lw_object_count(entries); i++)
        out->count += read_resource(&out->resources[out->count], lw_object_item(entries, i));
    lw_object_unref(found);
    return out->resources ? NULL : out_of_memory();
}

void inventory_free(inventory *self) {
    free(self->resources);
    lw_object_unref(self->unavailable);
    *self = (inventory){0};
}

/* In whatever version. */
static const served_resource *find(const inventory *self, const served_resource *resource) {
    for (size_t i = 0; i < self->count; i++) {
        const served_resource *each = &self->resources[i];
        if (same_text(each->plural, resource->plural) && same_text(each->group, resource->group))
            return each;
    }
    return NULL;
}

bool inventory_may_have(const inventory *self, const served_resource *resource) {
    const served_resource *found = find(self, resource);
    if (!found)
        return is_among(self->unavailable, resource->group);
    return same_text(found->name, resource->name) && same_text(found->kind, resource->kind) &&
           found->is_namespaced == resource->is_namespaced;
}

lw_error *inventory_add_if_in_doubt(inventory *self, const served_resource *resource) {
    if (!is_among(self->unavailable, resource->group) || find(self, resource))
        return NULL;
    served_resource *grown = realloc(self->resources, (self->count + 1) * sizeof *grown);
    if (!grown)
        return out_of_memory();
    grown[self->count++] = *resource;
    self->resources = grown;
    return NULL;
}

lw_error *survey(lw_context *ctx, lw_client *client, const served_resource *resource,
                 const char *namespace_name, survey_function *visit, void *argument) {
    const lw_list_options options = {
        .size = sizeof options,
        .namespace_name = namespace_name,
        .metadata_only = true,
    };
    lw_list *list = NULL;
    lw_object *object = NULL;
    lw_error *err = lw_list_open(&list, ctx, client, resource->name, &options);
    while (!err && !(err = lw_list_next(&object, ctx, list)) && object) {
        err = visit(resource, object, argument);
        lw_object_unref(object);
    }
    lw_list_free(list);
    return lw_error_wrap(err, "%s", resource->name);
}

bool is_unserved(const lw_error *err) {
    return lw_error_is(err, LW_ERROR_NOT_FOUND) || lw_error_is(err, LW_ERROR_NO_SUCH_RESOURCE);
}

lw_error *ignoring_unserved(lw_error *err) {
    return lw_error_ignore(lw_error_ignore(err, LW_ERROR_NOT_FOUND), LW_ERROR_NO_SUCH_RESOURCE);
}

bool says_object_is_missing(const lw_error *err, const char *name) {
    lw_object *status = NULL;
    if (lw_error_is(err, LW_ERROR_NOT_FOUND))
        lw_error_free(lw_error_status(&status, err));
    bool is_about_it = same_text(lw_object_string(status, "/details/name", ""), name);
    lw_object_unref(status);
    return is_about_it;
}
