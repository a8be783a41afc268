#include "fields/change.h"

#include "clock.h"

/* A kind has few versions, so a list serves. */
typedef struct other_version {
    struct other_version *next;
    const char *api_version;
    shape shape;
    comparison comparison;
} other_version;

static bool looks_the_same(const field_manager *manager, const char *api_version) {
    return !manager->convert || text_equal(api_version, manager->api_version);
}

json *manager_convert(shape *shape, const field_manager *manager, arena *arena, const json *object,
                      const char *api_version) {
    const schema *schema = manager->schema;
    json *converted = (json *)object;
    if (manager->convert)
        converted = manager->convert(&schema, arena, object, api_version, manager->context);
    *shape = shape_of(schema);
    return converted;
}

owner manager_as_owner(const field_manager *manager, bool is_apply) {
    return (owner){
        .manager = text_is_empty(manager->name) ? "unknown" : manager->name,
        .subresource = manager->subresource ? manager->subresource : "",
        .is_apply = is_apply,
        .api_version = manager->api_version,
        .time = "",
    };
}

const char *manager_time(const field_manager *manager, arena *arena) {
    timestamp now = timestamp_seconds(manager->now_unix_us);
    return arena_string(arena, now.text);
}

field_set *manager_without_ignored(const field_manager *manager, arena *arena, field_set *set) {
    for (const char *const *path = manager->ignored_paths; path && *path; path++)
        set = field_set_without_path(arena, set, *path);
    return set;
}

static field_set *without_steps(arena *arena, field_set *set, const char *const *steps,
                                field_set *metadata) {
    field_set_builder node = {.arena = arena, .most_children = field_set_size(set)};
    FIELD_SET_EACH_CHILD(child, set) {
        if (!text_is_one_of(child->key, steps))
            field_set_add(&node, child->key,
                          text_equal(child->key, "f:metadata") ? metadata : child->value);
    }
    return field_set_finish(&node, false);
}

field_set *without_identity(arena *arena, field_set *set) {
    field_set *metadata =
        without_steps(arena, field_set_child(set, "f:metadata"),
                      TEXT_LIST("f:name", "f:namespace", "f:creationTimestamp", "f:selfLink",
                                "f:uid", "f:generation", "f:managedFields", "f:resourceVersion"),
                      NULL);
    return without_steps(arena, set, TEXT_LIST("f:apiVersion", "f:kind"), metadata);
}

static json *shallow_copy(arena *arena, const json *object) {
    json *copy = json_new_object(arena);
    JSON_EACH_MEMBER(member, object)
        json_append_keyed(copy, json_member_key(member), member->value);
    return copy;
}

const json *without_managed_fields(arena *arena, const json *object) {
    const json *metadata = json_get(object, "metadata");
    if (!json_get(metadata, "managedFields"))
        return object;
    json *copy = shallow_copy(arena, object);
    json_remove(json_set(copy, "metadata", shallow_copy(arena, metadata)), "managedFields");
    return copy;
}

static comparison compare(const change *self, shape shape, const json *before, const json *after) {
    comparison result = shape_compare(self->arena, shape, before, after);
    result.changed = manager_without_ignored(self->manager, self->arena, result.changed);
    result.removed = manager_without_ignored(self->manager, self->arena, result.removed);
    return result;
}

change change_of(arena *arena, const field_manager *manager, const json *before,
                 const json *after) {
    change self = {.arena = arena, .manager = manager, .before = before, .after = after};
    self.here = compare(&self, shape_of(manager->schema), before, after);
    return self;
}

static const other_version *find_version(change *self, const char *api_version) {
    for (const other_version *known = self->elsewhere; known; known = known->next) {
        if (text_equal(known->api_version, api_version))
            return known;
    }

    shape shape;
    json *before = manager_convert(&shape, self->manager, self->arena, self->before, api_version);
    if (!before)
        return NULL;
    json *after = manager_convert(&shape, self->manager, self->arena, self->after, api_version);
    other_version *added = ARENA_NEW(self->arena, other_version);
    *added =
        (other_version){self->elsewhere, api_version, shape, compare(self, shape, before, after)};
    self->elsewhere = added;
    return added;
}

const comparison *change_at(change *self, const char *api_version) {
    if (looks_the_same(self->manager, api_version))
        return &self->here;
    const other_version *version = find_version(self, api_version);
    return version ? &version->comparison : NULL;
}

void change_fit_owners(change *self, owners *all) {
    for (owner *each = all->items; each < all->items + all->count; each++) {
        const other_version *version = NULL;
        if (!looks_the_same(self->manager, each->api_version))
            version = find_version(self, each->api_version);
        shape shape = version ? version->shape : shape_of(self->manager->schema);
        each->fields = field_set_fit(self->arena, shape, each->fields);
    }
}

void change_disown(change *self, owners *all, const owner *spared) {
    for (owner *each = all->items; each < all->items + all->count; each++) {
        if (each == spared)
            continue;
        const comparison *seen = change_at(self, each->api_version);
        field_set *kept =
            seen ? field_set_difference(self->arena, each->fields, seen->changed) : NULL;
        each->fields = kept ? field_set_difference(self->arena, kept, seen->removed) : NULL;
    }
}

void change_record_update(change *self, owners *all) {
    change_disown(self, all, NULL);
    field_set *gained = without_identity(self->arena, self->here.changed);
    if (gained) {
        owner wanted = manager_as_owner(self->manager, false);
        owner *updater = owners_ensure(all, &wanted);
        updater->fields = field_set_union(self->arena, updater->fields, gained);
        updater->time = manager_time(self->manager, self->arena);
    }
    owners_cap_updaters(all);
}
