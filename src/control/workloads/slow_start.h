/* Many writes at once, without a flood of failures when all are doomed alike, as under a quota. */
#pragma once

#include <listwatch/error.h>
#include <stddef.h>

/* Runs on any thread, beside other calls. */
typedef lw_error *slow_start_function(size_t index, void *argument);

/* Calls `function` for each index below `count`. One call goes alone, and each success lets one
 * more go side by side. No call starts after a failure, and the first error is the result. */
lw_error *slow_start(size_t count, slow_start_function *function, void *argument);
