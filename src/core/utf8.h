#pragma once

#include "text.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

/* Reads the character at *at, which is before `end`, and moves past it. A byte that starts no
 * valid sequence is read as U+FFFD. */
uint32_t utf8_read(const char **at, const char *end);

/* Writes a character, U+0000 as C0 80, and returns the end of what it wrote. */
char *utf8_write(char *out, uint32_t character);

static inline bool utf8_is_held_nul(const char *at) {
    return (unsigned char)at[0] == 0xc0 && (unsigned char)at[1] == 0x80;
}
