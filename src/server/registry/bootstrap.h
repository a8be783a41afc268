/* What a new cluster starts with. */
#pragma once

#include "registry/registry.h"

/* Suspends. Creates the fixtures that are missing, then runs each kind's `start`. It runs again
 * nowhere, so a fixture that is deleted comes back at the next start. */
lw_error *bootstrap(registry *registry);
