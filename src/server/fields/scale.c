/* A Scale is not stored, so who owns its replicas is kept in its parent. */
#include "fields/managed_fields.h"

#include "fields/owners.h"

#define SCALE_VERSION "autoscaling/v1"
#define SCALE_REPLICAS "spec.replicas"

static owners owners_of(arena *arena, const json *object) {
    return owners_read(arena, json_at(object, "metadata.managedFields"));
}

static void set_owners(json *object, const owners *all) {
    json_set(json_ensure_object(object, "metadata"), "managedFields", owners_write(all));
}

void managed_fields_to_scale(json *scale, const json *parent, const char *replicas_path) {
    arena *arena = scale->arena;
    owners all = owners_of(arena, parent);
    for (owner *each = all.items; each < all.items + all.count; each++) {
        bool owns = field_set_has_path(arena, each->fields, replicas_path);
        each->fields = owns ? field_set_of_path(arena, SCALE_REPLICAS) : NULL;
        each->api_version = SCALE_VERSION;
    }
    set_owners(scale, &all);
}

/* As in the reference, an owner that comes from the Scale has no time, and an updater always
 * does come from there, since its version is part of who it is. */
void managed_fields_from_scale(json *parent, const json *scale, const char *replicas_path) {
    arena *arena = parent->arena;
    field_set *replicas = field_set_of_path(arena, replicas_path);
    owners stored = owners_of(arena, parent);
    owners scalers = owners_of(arena, scale);

    owners all = {.arena = arena, .capacity = stored.count + scalers.count + 1};
    all.items = arena_alloc(arena, all.capacity * sizeof(owner));
    for (owner *each = stored.items; each < stored.items + stored.count; each++) {
        owner *scaler = owners_search(&scalers, each);
        if (!scaler) {
            each->fields = field_set_difference(arena, each->fields, replicas);
        } else if (field_set_has_path(arena, each->fields, replicas_path)) {
            scaler->fields = NULL;
        } else if (field_set_has_path(arena, scaler->fields, SCALE_REPLICAS)) {
            each->fields = replicas;
            scaler->fields = NULL;
        }
        all.items[all.count++] = *each;
    }
    for (owner *each = scalers.items; each < scalers.items + scalers.count; each++) {
        if (!field_set_has_path(arena, each->fields, SCALE_REPLICAS))
            continue;
        each->api_version = json_text_at(parent, "apiVersion");
        each->time = "";
        each->fields = replicas;
        all.items[all.count++] = *each;
    }
    set_owners(parent, &all);
}
