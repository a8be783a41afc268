/* Plain characters stand in a JSON string as they are: printable ASCII other than the quote and the
 * backslash. Looking for the others is the inner loop of copying a string, so it is inline and
 * takes sixteen bytes at a time.
 *
 * The compiler's vector types become SSE2 on x86-64 and NEON on arm64, which every such processor
 * has, and ordinary code elsewhere. Most strings are too short to gain from wider vectors, which
 * scan.h uses on whole texts. */
#pragma once

#include "hints.h"
#include "text.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef signed char json_characters __attribute__((vector_size(16)));
typedef uint64_t json_words __attribute__((vector_size(16)));

static inline bool json_is_plain(char character) {
    return character >= ' ' && character <= '~' && character != '"' && character != '\\';
}

/* Each byte that is not plain becomes all ones, and the others zero. */
static inline json_words json_mark_special(json_words words) {
    json_characters each = (json_characters)words; /* beyond ASCII they are negative */
    return (json_words)((each < ' ') | (each > '~') | (each == '"') | (each == '\\'));
}

/* A bit for each marked byte, the first lowest. One multiplication gathers eight. */
static inline uint64_t json_gather_marks(json_characters marks) {
    json_words words = (json_words)marks;
    uint64_t mask = 0;
    for (int i = 0; i < 2; i++)
        mask |= ((le64toh(words[i]) & 0x8040201008040201U) * 0x0101010101010101U >> 56) << i * 8;
    return mask;
}

/* The same, in one instruction where there is one. */
static inline unsigned json_mark_bits(json_characters marks) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)marks);
#else
    return (unsigned)json_gather_marks(marks);
#endif
}

/* How many characters at the start of `text` are plain. */
static inline size_t json_plain_prefix(const char *text, size_t length) {
    size_t done = 0;
    for (json_words words; length - done >= sizeof words; done += sizeof words) {
        memcpy(&words, text + done, sizeof words);
        unsigned marks = json_mark_bits((json_characters)json_mark_special(words));
        if (marks)
            return done + (size_t)__builtin_ctz(marks);
    }
    while (done < length && json_is_plain(text[done]))
        done++;
    return done;
}

static inline json_words json_copy_block(char *out, const char *text) {
    json_words words;
    memcpy(&words, text, sizeof words);
    memcpy(out, &words, sizeof words);
    return json_mark_special(words);
}

/* Copies up to a word, and returns it filled up with spaces. */
ALWAYS_INLINE uint64_t json_copy_word(char *out, const char *text, size_t width) {
    uint64_t word = 0x2020202020202020U;
    memcpy(&word, text, width);
    memcpy(out, &word, width);
    return word;
}

/* For a text of one to two widths: its start and its end, which may overlap. */
ALWAYS_INLINE json_words json_copy_ends(char *out, bytes text, size_t width) {
    size_t last = text.length - width;
    return json_mark_special((json_words){json_copy_word(out, text.data, width),
                                          json_copy_word(out + last, text.data + last, width)});
}

/* Copies all of `text` in any case, and tells whether it was all plain. */
ALWAYS_INLINE bool json_copy_if_plain(char *out, bytes text) {
    json_words marks = {0};
    if (text.length > sizeof marks) {
        size_t last = text.length - sizeof marks; /* it may overlap the block before */
        for (size_t at = 0; at < last; at += sizeof marks)
            marks |= json_copy_block(out + at, text.data + at);
        marks |= json_copy_block(out + last, text.data + last);
    } else if (text.length >= sizeof(uint64_t)) {
        marks = json_copy_ends(out, text, sizeof(uint64_t));
    } else if (text.length >= sizeof(uint32_t)) {
        marks = json_copy_ends(out, text, sizeof(uint32_t));
    } else if (text.length >= sizeof(uint16_t)) {
        marks = json_copy_ends(out, text, sizeof(uint16_t));
    } else if (text.length == 1) {
        marks = json_copy_ends(out, text, 1);
    }
    return !(marks[0] | marks[1]);
}
