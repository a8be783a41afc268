#include "excerpt.h"

#include <string.h>

static size_t start_of_character(const char *text, size_t offset) {
    while (offset > 0 && ((unsigned char)text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

const char *excerpt_of(arena *arena, const char *text, size_t skipped, size_t most) {
    if (!text || (skipped == 0 && strlen(text) <= most))
        return text;
    const char *rest = text + start_of_character(text, skipped);
    size_t length = strlen(rest) > most ? start_of_character(rest, most) : strlen(rest);
    return arena_printf(arena, "%s%.*s%s", rest > text ? "…" : "", (int)length, rest,
                        rest[length] ? "…" : "");
}

size_t excerpt_first_difference(const char *a, const char *b) {
    size_t offset = 0;
    while (a[offset] && a[offset] == b[offset])
        offset++;
    return offset;
}
