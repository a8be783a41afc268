/* What an applier no longer mentions goes, unless another manager owns it or something in it. A
 * field that nobody ever owned, such as a default, stays unless its parent goes. */
#include "fields/apply.h"

/* An applier does not own the structs that lead to its fields, but they come and go with them. */
static field_set *with_structs(arena *arena, shape shape, field_set *set) {
    if (!field_set_has_children(set))
        return set;
    field_set_builder node = {.arena = arena, .most_children = field_set_size(set)};
    FIELD_SET_EACH_CHILD(child, set)
    field_set_add(&node, child->key,
                  with_structs(arena, shape_of_step(shape, child->key), child->value));
    return field_set_finish(&node, shape.is_declared || field_set_has_self(set));
}

static field_set *all_fields(arena *arena, shape shape, const json *object) {
    return with_structs(arena, shape, shape_fields_of(arena, shape, object));
}

/* Conversions go by the object's type, so that stays. */
static json *remove_fields(arena *arena, shape shape, json *object, field_set *unwanted) {
    unwanted = field_set_without_path(arena, unwanted, "apiVersion");
    return shape_remove(arena, shape, object, field_set_without_path(arena, unwanted, "kind"));
}

/* What `pruned` lacks of `merged`. */
static field_set *missing_fields(arena *arena, shape shape, const json *merged,
                                 const json *pruned) {
    return field_set_difference(arena, all_fields(arena, shape, merged),
                                all_fields(arena, shape, pruned));
}

/* From each version to an array of the sets that are owned at it. Without a conversion all look
 * alike, and count as the manager's. */
static json *sets_by_version(const field_manager *manager, const owners *all) {
    arena *arena = all->arena;
    json *versions = json_new_object(arena);
    for (const owner *each = all->items; each < all->items + all->count; each++)
        json_append_member(versions, manager->convert ? each->api_version : manager->api_version,
                           json_new_array(arena));
    json_sort_members(versions);
    for (const owner *each = all->items; each < all->items + all->count; each++)
        json_append(json_get(versions, manager->convert ? each->api_version : manager->api_version),
                    (json *)each->fields);
    return versions;
}

/* Returns `pruned` with what is owned at one version put back. */
static json *restore_owned(const field_manager *manager, json *merged, json *pruned,
                           const json_member *version) {
    arena *arena = version->value->arena;
    shape shape;
    merged = manager_convert(&shape, manager, arena, merged, version->key);
    if (!merged)
        return pruned;
    pruned = manager_convert(&shape, manager, arena, pruned, version->key);

    field_set *owned = field_set_union_all(arena, (field_set *const *)version->value->items,
                                           version->value->length);
    field_set *unowned = field_set_difference(arena, missing_fields(arena, shape, merged, pruned),
                                              with_structs(arena, shape, owned));
    return remove_fields(arena, shape, merged, unowned);
}

json *apply_prune(const field_manager *manager, json *merged, const owners *all,
                  const owner *before) {
    arena *arena = all->arena;
    shape shape;
    json *whole = before->fields
                      ? manager_convert(&shape, manager, arena, merged, before->api_version)
                      : NULL;
    if (!whole)
        return merged;

    field_set *owned_before = with_structs(arena, shape, before->fields);
    json *pruned = remove_fields(arena, shape, whole, owned_before);

    /* The applier's earlier version goes first, as in the reference. */
    const json *versions = sets_by_version(manager, all);
    JSON_EACH_MEMBER(version, versions) {
        if (text_equal(version->key, before->api_version))
            pruned = restore_owned(manager, whole, pruned, version);
    }
    JSON_EACH_MEMBER(version, versions) {
        if (!text_equal(version->key, before->api_version))
            pruned = restore_owned(manager, whole, pruned, version);
    }

    pruned = manager_convert(&shape, manager, arena, pruned, before->api_version);
    field_set *abandoned =
        field_set_intersection(arena, missing_fields(arena, shape, whole, pruned), owned_before);
    if (!abandoned)
        return merged;
    pruned = remove_fields(arena, shape, whole, abandoned);
    return manager_convert(&shape, manager, arena, pruned, manager->api_version);
}
