/* Plain characters stand in a JSON string as they are: printable ASCII other than the quote and the
 * backslash. Looking for the others is the inner loop of parsing and writing, so it is inline and
 * takes eight bytes at a time. */
#pragma once

#include "text.h"

static inline bool json_is_plain(char character) {
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

/* Sets the top bit of the least significant byte that is not plain. A borrow may set it in more
 * significant ones too. */
static inline uint64_t json_mark_special(uint64_t word) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t marks = (word - ones * ' ') | (word + ones) | word | ((word ^ (ones * '"')) - ones) |
                     ((word ^ (ones * '\\')) - ones);
    return marks & ones * 0x80;
}

/* How many characters at the start of `text` are plain. */
static inline size_t json_plain_prefix(const char *text, size_t length) {
    size_t done = 0;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    for (uint64_t word = 0; length - done >= sizeof word; done += sizeof word) {
        memcpy(&word, text + done, sizeof word);
        uint64_t marks = json_mark_special(word);
        if (marks)
            return done + (size_t)__builtin_ctzll(marks) / 8;
    }
#endif
    while (done < length && json_is_plain(text[done]))
        done++;
    return done;
}

static inline uint64_t json_copy_word(char *out, const char *text) {
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    memcpy(out, &word, sizeof word);
    return json_mark_special(word);
}

/* Copies all of `text` in any case, and tells whether it was all plain. */
static inline bool json_copy_if_plain(char *out, bytes text) {
    const size_t width = sizeof(uint64_t);
    uint64_t marks = 0;
    if (text.length < width) {
        for (size_t i = 0; i < text.length; i++) {
            out[i] = text.data[i];
            marks |= !json_is_plain(text.data[i]);
        }
        return !marks;
    }
    size_t last = text.length - width; /* the last word may overlap the one before */
    for (size_t at = 0; at < last; at += width)
        marks |= json_copy_word(out + at, text.data + at);
    return !(marks | json_copy_word(out + last, text.data + last));
}
