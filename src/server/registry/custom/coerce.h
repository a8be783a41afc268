/* Makes a value fit its schema, in place, as far as that can be done without judging it.
 * `is_resource` says that the value is a whole object, with an apiVersion, a kind and metadata. */
#pragma once

#include "errors.h"
#include "registry/custom/structural.h"

/* Drops unknown fields, and nulls that are not allowed. Returns whether it dropped any. The paths
 * of the unknown ones are appended to `unknown`, which may be NULL. */
bool coerce_prune(const structural *node, json *value, bool is_resource, json *unknown);

/* Normalises the metadata of the object and of those embedded in it, as schema_normalize() does. */
lw_error *coerce_metadata(const structural *node, json *value, bool is_resource, json *unknown);

/* Returns whether it filled in any. */
bool coerce_defaults(const structural *node, json *value);

/* For a write: a 413 where coerce_defaults() would stop short, since no such object can be stored.
 */
lw_error *coerce_all_defaults(const structural *node, json *value);
