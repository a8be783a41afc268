/* Server-side apply: merge the configuration in, prune what the manager has let go of, and settle
 * who owns what has changed. */
#include "fields/apply.h"

#include "json/fork.h"

static lw_error *check_configuration(const field_manager *manager, const json *live,
                                     const json *configuration) {
    const char *api_version = json_text_at(configuration, "apiVersion");
    const char *kind = json_text_at(configuration, "kind");
    if (!text_equal(api_version, manager->api_version) ||
        !text_equal(kind, json_text_at(live, "kind")))
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "the configuration must have apiVersion \"%s\" and kind \"%s\", "
                               "not \"%.200s\" and \"%.200s\"",
                               manager->api_version, json_text_at(live, "kind"), api_version, kind);
    if (json_is(json_at(configuration, "metadata.managedFields"), JSON_ARRAY))
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "metadata.managedFields must be nil");

    const char *fault =
        shape_find_fault(configuration->arena, shape_of(manager->schema), configuration);
    if (fault) /* a 500 in the reference too */
        return error_with_code(HTTP_INTERNAL_ERROR, "",
                               "failed to create typed patch object (%s): %s", kind, fault);
    return NULL;
}

/* Gives an object without managedFields an owner for all that it has, if its lists allow. */
static bool adopt_unowned(const field_manager *manager, const json *live, owners *all) {
    json *empty = json_build(all->arena, "{apiVersion: %s, kind: %s}", manager->api_version,
                             json_text_at(live, "kind"));
    if (manager->schema->name)
        lw_error_free(schema_normalize(manager->schema, empty, NULL));

    field_manager predecessor = *manager;
    predecessor.name = "before-first-apply";
    change creation = change_of(all->arena, &predecessor, empty, live);
    change_record_update(&creation, all);
    return !creation.here.failed;
}

static lw_error *keyless_item(void) {
    return error_with_code(HTTP_INTERNAL_ERROR, "",
                           "a list of the stored object has an item without its keys");
}

static lw_error *read_owners(owners *out, const field_manager *manager, const json *entries,
                             const json *live) {
    *out = owners_read(live->arena, entries);
    if (manager_schema_may_change(manager)) {
        change nothing = change_of(live->arena, manager, live, live);
        change_fit_owners(&nothing, out);
    }
    return out->count > 0 || adopt_unowned(manager, live, out) ? NULL : keyless_item();
}

static bool is_kubectl(const field_manager *manager) {
    return text_equal(manager->name, "kubectl");
}

lw_error *managed_fields_apply(json **out, const field_manager *manager, const json *live,
                               json *configuration, bool force) {
    *out = NULL;
    lw_error *err = check_configuration(manager, live, configuration);
    if (err)
        return err;

    /* The caller will edit the result, so it must not link to `live`. */
    arena *arena = configuration->arena;
    json *before = json_fork(arena, without_managed_fields(arena, live));
    owners all;
    err = read_owners(&all, manager, json_at(live, "metadata.managedFields"), before);
    if (err)
        return err;

    shape shape = shape_of(manager->schema);
    owner wanted = manager_as_owner(manager, true);
    owner *applier = owners_ensure(&all, &wanted);
    owner earlier = *applier;
    applier->api_version = manager->api_version;
    applier->fields =
        manager_without_ignored(manager, arena, shape_fields_of(arena, shape, configuration));

    json *after = shape_merge(arena, shape, before, configuration);
    field_set *owned = without_identity(arena, applier->fields);
    bool owns_the_same = json_equals(owned, earlier.fields); /* as most applies do */
    if (!text_equal(earlier.api_version, applier->api_version) ||
        (!owns_the_same && field_set_difference(arena, earlier.fields, applier->fields)))
        after = apply_prune(manager, after, &all, &earlier);
    change apply = change_of(arena, manager, before, after);
    if (apply.here.failed)
        return keyless_item();
    if (!force) {
        field_set *conceded =
            is_kubectl(manager) ? last_applied_fields(arena, manager, before) : NULL;
        err = apply_find_conflicts(&apply, &all, applier, conceded);
        if (err)
            return err;
    }

    change_disown(&apply, &all, applier);
    applier->fields = owns_the_same ? earlier.fields : owned; /* the former is still text */
    if (!json_equals(before, after))
        applier->time = manager_time(manager, arena);
    if (is_kubectl(manager))
        last_applied_refresh(after, configuration);
    json_set(json_ensure_object(after, "metadata"), "managedFields", owners_write(&all));
    *out = after;
    return NULL;
}
