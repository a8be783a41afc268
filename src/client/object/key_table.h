/* The same few hundred keys make up half the text of all objects, so an object holds a number in
 * place of each. One table serves the process. It learns short keys as they come, never forgets
 * one, and takes no lock. A key that finds its slot taken, or the table full, goes without a
 * number. So one key may have a number here, another there and none elsewhere: compare its text. */
#pragma once

#include "hints.h"
#include "json/key.h"

#include <stdatomic.h>

#define KEY_HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* 2^64 over the golden ratio */

enum {
    KEY_SIZE = 32, /* with the NUL */
    KEY_WORDS = KEY_SIZE / sizeof(uint64_t),
    KEY_NUMBERS = 4096,
    KEY_SLOT_BITS = 14,
    NO_KEY_NUMBER = 0,
};

typedef struct key_table {
    uint64_t keys[KEY_NUMBERS][KEY_WORDS];      /* by number, filled up with zeros; written once */
    _Atomic uint16_t slots[1 << KEY_SLOT_BITS]; /* by hash; a number is put here after its key */
    atomic_uint count;
} key_table;

extern __attribute__((visibility("hidden"))) key_table known_keys;

/* One word of a key that is filled up with zeros. The whole word is read, and then masked. */
ALWAYS_INLINE uint64_t key_word(bytes key, size_t index) {
    static const uint64_t ones_then_zeros[2 * KEY_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                            UINT64_MAX};
    const char *mask = (const char *)ones_then_zeros + KEY_SIZE - key.length;
    size_t offset = index * sizeof(uint64_t);
    return json_load_word(key.data + offset) & json_load_word(mask + offset);
}

/* For key_number(). */
unsigned key_table_add(_Atomic uint16_t *slot, bytes key);

/* The key and its NUL fit in `word_count` words. */
ALWAYS_INLINE unsigned key_number_in_words(bytes key, size_t word_count) {
    uint64_t words[KEY_WORDS];
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < word_count; i++) {
        words[i] = key_word(key, i);
        hash = (hash + words[i]) * KEY_HASH_FACTOR;
    }
    _Atomic uint16_t *slot = &known_keys.slots[hash >> (64 - KEY_SLOT_BITS)];
    unsigned number = atomic_load_explicit(slot, memory_order_acquire);
    if (!LIKELY(number != NO_KEY_NUMBER))
        return key_table_add(slot, key);
#pragma GCC unroll 4
    for (size_t i = 0; i < word_count; i++) {
        if (!LIKELY(known_keys.keys[number][i] == words[i]))
            return NO_KEY_NUMBER;
    }
    return number;
}

/* `key` is shorter than KEY_SIZE, but that many bytes can be read. It holds no NUL. */
ALWAYS_INLINE unsigned key_number(bytes key) {
    return LIKELY(key.length < KEY_SIZE / 2) ? key_number_in_words(key, KEY_WORDS / 2)
                                             : key_number_in_words(key, KEY_WORDS);
}

static inline const char *key_text(unsigned number) {
    return (const char *)known_keys.keys[number];
}
