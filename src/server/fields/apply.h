/* The parts of server-side apply. */
#pragma once

#include "fields/change.h"

/* prune.c. Takes out of `merged` what the applier owned `before` and now nobody does. In `all`
 * the applier has its new fields already. */
json *apply_prune(const field_manager *manager, json *merged, const owners *all,
                  const owner *before);

/* conflicts.c. The 409 for changing what others than `applier` own, or NULL. The fields in
 * `conceded` do not count. */
lw_error *apply_find_conflicts(change *apply, const owners *all, const owner *applier,
                               field_set *conceded);

/* last_applied.c: kubectl's way from client-side apply to server-side apply, and back. */

/* The fields that are still as the annotation has them, which kubectl may take over. */
field_set *last_applied_fields(arena *arena, const field_manager *manager, const json *live);

/* If `object` has the annotation, sets it to `configuration`. */
void last_applied_refresh(json *object, const json *configuration);
