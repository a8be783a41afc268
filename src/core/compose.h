/* Short texts without printf(), whose cost shows where every request would pay it. */
#pragma once

#include "arena.h"

typedef struct integer_text {
    char text[sizeof "-9223372036854775808"];
    size_t length;
} integer_text;

integer_text text_of_integer(int64_t value);

/* `parts` ends with NULL. */
char *arena_join(arena *arena, const char *const *parts);
