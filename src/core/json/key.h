/* The key of a member, with a tag that settles most comparisons without a look at the text.
 *
 * A tag holds the key's first seven bytes, filled up with zeros, above a byte with its length. So
 * keys that start differently are in the order of their tags, given that no key holds a zero byte.
 * The compiler works out the tag of a literal, which is why these functions are inline. */
#pragma once

#include "hints.h"
#include "text.h"

#include <endian.h>

enum {
    JSON_TAGGED_BYTES = 7,
    JSON_TAG_LENGTH_BITS = 0xff,
    JSON_LONG_KEY = JSON_TAG_LENGTH_BITS, /* stands for this length and any greater */
};

typedef uint64_t json_tag;

typedef struct json_key {
    json_tag tag;
    const char *text;
} json_key;

/* The `width` bytes at `offset`, where a tag has them. */
ALWAYS_INLINE json_tag json_tag_part(const char *text, size_t offset, size_t width) {
    uint64_t word = 0;
    memcpy(&word, text + offset, width);
    return be64toh(word) >> offset * 8;
}

/* The parts of a short key may overlap. */
ALWAYS_INLINE json_tag json_tag_of(bytes key) {
    const char *text = key.data;
    size_t length = key.length;
    if (length > JSON_TAGGED_BYTES)
        return (json_tag_part(text, 0, sizeof(json_tag)) & ~(json_tag)JSON_TAG_LENGTH_BITS) |
               (length < JSON_LONG_KEY ? length : JSON_LONG_KEY);
    if (length >= 4)
        return json_tag_part(text, 0, 4) | json_tag_part(text, length - 4, 4) | length;
    if (length >= 2)
        return json_tag_part(text, 0, 2) | json_tag_part(text, length - 2, 2) | length;
    return length == 1 ? json_tag_part(text, 0, 1) | length : 0;
}

ALWAYS_INLINE json_key json_key_of(const char *text) {
    return (json_key){json_tag_of(bytes_of(text)), text};
}

static inline bytes json_key_bytes(json_key key) {
    size_t length = key.tag & JSON_TAG_LENGTH_BITS;
    return (bytes){key.text, length < JSON_LONG_KEY ? length : strlen(key.text)};
}

static inline uint64_t json_load_word(const char *text) {
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    return word;
}

/* Whether `key`, which has the tag of `wanted`, is the same in what a tag leaves out. */
static inline bool json_key_matches(const char *key, bytes wanted) {
    if (wanted.length <= JSON_TAGGED_BYTES)
        return true;
    if (wanted.length >= JSON_LONG_KEY)
        return bytes_equal(bytes_of(key), wanted);
    size_t last = wanted.length - sizeof(uint64_t);
    for (size_t at = JSON_TAGGED_BYTES; at < last; at += sizeof(uint64_t)) {
        if (json_load_word(key + at) != json_load_word(wanted.data + at))
            return false;
    }
    return json_load_word(key + last) == json_load_word(wanted.data + last);
}

static inline bool json_keys_equal(json_key a, json_key b) {
    return a.tag == b.tag && (a.text == b.text || json_key_matches(a.text, json_key_bytes(b)));
}

static inline bool json_tags_start_alike(json_tag a, json_tag b) {
    return (a ^ b) <= JSON_TAG_LENGTH_BITS;
}

static inline bool json_key_precedes(json_key a, json_key b) {
    return json_tags_start_alike(a.tag, b.tag) ? strcmp(a.text, b.text) < 0 : a.tag < b.tag;
}

/* As strcmp(). */
static inline int json_order_keys(json_key a, json_key b) {
    if (!json_tags_start_alike(a.tag, b.tag))
        return a.tag < b.tag ? -1 : 1;
    return json_keys_equal(a, b) ? 0 : strcmp(a.text, b.text);
}
