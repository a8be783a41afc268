/* A client command that prints until it is done, is interrupted, or loses its reader. There is one
 * in a process at a time. */
#pragma once

#include "buffer.h"

#include <listwatch/context.h>

/* Runs `body`, whose context SIGINT, SIGTERM and foreground_stop() cancel. What it returns after
 * that is no failure. */
lw_error *foreground_run(lw_error *(*body)(lw_context *ctx, void *argument), void *argument);

/* From any thread. */
void foreground_stop(void);

/* For poll(): it is readable once the command is to stop. */
int foreground_stop_descriptor(void);

/* Writes to standard output, and empties the buffer. A reader that has gone stops the command. */
lw_error *foreground_flush(buffer *output);
