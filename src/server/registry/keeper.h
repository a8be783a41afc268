/* A keeper is a control loop inside the server: it keeps something in line with a resource. */
#pragma once

#include "registry/registry.h"

typedef struct keeper_work {
    const char *name; /* for the log */
    /* Suspends. Looks at the cache as it is now. After an error it is called again soon. */
    lw_error *(*reconcile)(registry *registry, void *context);
    void *context;
    void (*free_context)(void *context); /* when the registry closes; may be NULL */
} keeper_work;

/* From a kind's `start`. Calls `reconcile` in a task, once now and then whenever the resource may
 * have changed, by a restore too. Changes that come close together get one call. */
void keeper_start(registry *registry, const resource *watched, keeper_work work);

/* Suspends until none is running. */
void keepers_stop(registry *registry);
