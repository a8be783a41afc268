/* Whether a value is what a CRD's schema asks for. `path` is where the value stands. */
#pragma once

#include "registry/causes.h"
#include "registry/custom/structural.h"

/* The OpenAPI keywords. A part that is as it was in `old`, which may be NULL, passes whatever it
 * holds: a schema that has become stricter does not freeze the objects from before. Returns
 * false, with a cause, if the value is too costly to check; it is then unfit for validate_lists().
 */
bool validate_value(causes *found, const structural *node, const json *value, const json *old,
                    const field_path *path);

/* The items of sets, and the keys of keyed lists, must not repeat. */
void validate_lists(causes *found, const structural *node, const json *value,
                    const field_path *path);

/* The apiVersion, kind and metadata of embedded resources. */
void validate_embedded(causes *found, const structural *node, const json *value,
                       const field_path *path);

/* What tells an item of a set or a keyed list from the others. */
const json *list_item_identity(arena *arena, const structural *list, const json *item);

/* A DNS label in any case, as kinds are. */
const char *name_check_kind(const char *name);
