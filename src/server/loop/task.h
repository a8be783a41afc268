/* A task is a function with a stack of its own that runs on a loop. Where it has to wait it
 * suspends, and the loop goes on with other work. That lets a handler read from top to bottom.
 *
 * A function whose comment says "Suspends" may be called from a task, or from a plain thread, which
 * it blocks; never from a loop's own callbacks, and never with a mutex held. */
#pragma once

#include "loop/loop.h"

typedef struct task task;

/* From any thread. The task begins in a later job of that loop. */
void task_spawn(loop *loop, void (*body)(void *argument), void *argument);

/* Suspends, so that a long piece of work lets the rest of its loop run. */
void task_yield(void);

/* Something that happens once, and the one task or thread that waits for it. It usually lives on
 * the waiter's stack. Zeroed, it is closed. */
typedef struct latch {
    bool is_open;
    struct sleeper *sleeper;
} latch;

/* From any thread. What was written before is visible to the waiter, who may free the latch as soon
 * as it is open. Opening it again while it exists does nothing. */
void latch_open(latch *self);

/* For opening many with one wake-up of each loop: a task that waits is only added to `tasks`, and
 * sleeps on until tasks_wake() empties that list. */
void latch_open_quietly(latch *self, list *tasks);
void tasks_wake(list *tasks);

/* Suspends. */
void latch_wait(latch *self);

/* Suspends; false if the time ran out first. The latch may still be opened later, so take it away
 * from whoever would do that before it goes out of scope. */
bool latch_wait_for(latch *self, int64_t timeout_ms);
