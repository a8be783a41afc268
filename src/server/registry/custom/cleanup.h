/* A deleted CRD stays, held by a finalizer, until its objects have gone. All that this depends on
 * is stored, so it goes on after a crash. */
#pragma once

#include "registry/operation.h"

/* The hook for the first DELETE of a CRD. */
lw_error *cleanup_begin(operation *op, json *crd);

/* Deletes the objects of terminating CRDs from now on. */
void cleanup_start(registry *registry);

/* Suspends. Lets a terminating CRD go if it has no object left. */
lw_error *cleanup_finish(registry *registry, const char *name);
