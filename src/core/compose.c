#include "compose.h"

integer_text text_of_integer(int64_t value) {
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    integer_text out = {.text = "-", .length = value < 0 ? 2 : 1};
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10)
        out.length++;
    char *digit = out.text + out.length;
    do {
        *--digit = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    return out;
}

char *arena_join(arena *arena, const char *const *parts) {
    size_t size = 1;
    EACH_TEXT(part, parts)
        size += strlen(*part);
    char *joined = arena_alloc(arena, size);
    if (!joined)
        return NULL;
    char *end = joined;
    *end = '\0';
    EACH_TEXT(part, parts)
        end = stpcpy(end, *part);
    return joined;
}
