/* Stacks, and switching between them. A fiber stays on the thread that made it, and is only ever
 * resumed from that thread's own stack. */
#pragma once

#include <stdbool.h>

typedef struct fiber fiber;

fiber *fiber_new(void (*body)(void *argument), void *argument);

/* Runs the fiber until it suspends (false) or its body returns (true), which also frees it. */
bool fiber_resume(fiber *self);

/* From inside a fiber: returns to whoever resumed it. */
void fiber_suspend(fiber *self);

/* Finished fibers are kept for reuse; a thread calls this before it ends. */
void fiber_free_spares(void);
