/* What a write changes, and what that does to those who own fields. Updates and applies share it.
 */
#pragma once

#include "fields/managed_fields.h"
#include "fields/owners.h"

/* Neither object has managedFields. */
typedef struct change {
    arena *arena;
    const field_manager *manager;
    const json *before;
    const json *after;
    comparison here; /* at the manager's version, and without its ignored paths */
    struct other_version *elsewhere;
} change;

change change_of(arena *arena, const field_manager *manager, const json *before, const json *after);

/* The change as it looks at an owner's version; NULL if there is no such version. */
const comparison *change_at(change *self, const char *api_version);

/* Fits each owner's fields to today's schema of its version. */
void change_fit_owners(change *self, owners *all);

/* Takes what changed or went from every owner but `spared`, which may be NULL. */
void change_disown(change *self, owners *all, const owner *spared);

/* The whole of an update: the manager gains what changed, and the others lose it. */
void change_record_update(change *self, owners *all);

/* `object` and its shape at another version; NULL if there is no such version. */
json *manager_convert(shape *shape, const field_manager *manager, arena *arena, const json *object,
                      const char *api_version);

/* Only a CRD's schema, which has no name, can have changed under the stored entries. */
static inline bool manager_schema_may_change(const field_manager *manager) {
    return !manager->schema->name;
}

/* The manager as an owner of nothing yet. */
owner manager_as_owner(const field_manager *manager, bool is_apply);

const char *manager_time(const field_manager *manager, arena *arena);

field_set *manager_without_ignored(const field_manager *manager, arena *arena, field_set *set);

/* Drops what nobody owns: the object's type, its name and what the server sets. */
field_set *without_identity(arena *arena, field_set *set);

/* It shares all else with `object`. */
const json *without_managed_fields(arena *arena, const json *object);
