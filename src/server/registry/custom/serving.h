/* Custom resources. This file keeps the catalog in line with the CRDs.
 *
 *   check_*.c                            whether a CRD is valid
 *   conditions.c, cleanup.c              its status, and its deletion
 *   definition.c, object_rules.c         the resources that it defines, and their rules
 *   structural.c, coerce.c, validate.c   its schema, and what that does to an object */
#pragma once

#include "registry/registry.h"

resource *crd_resource(registry *registry);

/* Suspends. Serves the CRDs that there are, and follows them until the registry closes. */
lw_error *serving_start(registry *registry);

/* Suspends. When it returns, every CRD in the cache has its status, and is served if it may be. */
lw_error *serving_sync(registry *registry);

/* These two suspend, and tell of the CRDs as the last sync saw them. */

/* A reference to the storage version, served or not; NULL if the CRD has no objects of its own. */
resource *serving_find_storage(registry *registry, const char *name);

/* The names of those that wait for their objects to be deleted. */
json *serving_list_terminating(registry *registry, arena *arena);
