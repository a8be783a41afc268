/* Regular expressions in Go's syntax, which is what a CRD's `pattern` is written in. */
#pragma once

#include "arena.h"

typedef struct pattern pattern;

/* It lives in the arena, and any thread may use it. NULL if `source` is no such expression; then
 * `problem` says why. */
const pattern *pattern_compile(arena *arena, const char *source, const char **problem);

typedef enum pattern_verdict {
    PATTERN_MATCHES,
    PATTERN_DIFFERS,
    PATTERN_TOO_COSTLY,
} pattern_verdict;

/* Looks for a match anywhere in `text`, with an effort in proportion to its length. */
pattern_verdict pattern_search(const pattern *self, const char *text);
