/* Several tasks at one piece of work, so that their writes share commits. */
#pragma once

#include "loop/task.h"

typedef lw_error *parallel_step(size_t index, void *context);

/* Suspends. Calls `step` for each index below `count`, begun in order, from up to `width` tasks of
 * `loop`; so steps interleave only where they suspend. The first error stops new steps, and is
 * returned. */
lw_error *parallel_for(loop *loop, size_t count, size_t width, parallel_step *step, void *context);
