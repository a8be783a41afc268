/* The part of a long text that a diff shows. */
#pragma once

#include "arena.h"

/* At most `most` bytes after the first `skipped`, in whole characters, with "…" where it is cut.
 * NULL for NULL. */
const char *excerpt_of(arena *arena, const char *text, size_t skipped, size_t most);

/* How many bytes two texts begin with in common. */
size_t excerpt_first_difference(const char *a, const char *b);
