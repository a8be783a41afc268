#include "utf8.h"

uint32_t utf8_read(const char **at, const char *end) {
    static const uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *start = (const unsigned char *)*at;
    (*at)++;
    if (*start < 0x80)
        return *start;

    int length = *start >= 0xf0 ? 4 : *start >= 0xe0 ? 3 : 2;
    if (*start < 0xc0 || *start > 0xf4 || end - (const char *)start < length)
        return REPLACEMENT_CHARACTER;
    uint32_t character = *start & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((start[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (start[i] & 0x3fU);
    }

    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least_by_length[length] || character > 0x10ffff || is_surrogate)
        return REPLACEMENT_CHARACTER;
    *at += length - 1;
    return character;
}

char *utf8_write(char *out, uint32_t character) {
    static const unsigned char lead_by_length[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (character > 0 && character < 0x80) {
        *out = (char)character;
        return out + 1;
    }

    int length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (int i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (character & 0x3f));
        character >>= 6;
    }
    out[0] = (char)(lead_by_length[length] | character);
    return out + length;
}
