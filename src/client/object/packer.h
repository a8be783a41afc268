/* Writes the form that layout.h describes. A member is written as its key, then its value; a
 * container as its items, then itself. False and NULL stand for a lack of memory. */
#pragma once

#include "object/layout.h"

#include "json/json.h"

enum {
    PACKER_FIRST_SPACE = 16 * 1024,
    /* A key, a head and a payload's first varint, and the value's start. */
    PACKER_OVERHEAD = 2 * sizeof(uint16_t) + 3 * LONGEST_VARINT + sizeof(size_t),
};

/* It must not move. In its space the block grows upwards, and a stack grows down to meet it. */
typedef struct packer {
    uint8_t *block;
    uint8_t *at;
    size_t *starts; /* where the items of the unfinished containers begin, the latest first */
    size_t *end;
    size_t first_space[PACKER_FIRST_SPACE / sizeof(size_t)];
} packer;

/* A key's number; or KEY_NUMBERS plus where its text is in the block; or this, for what is no
 * member. */
typedef size_t packed_key;
#define WITHOUT_KEY ((packed_key)NO_KEY_NUMBER)

void packer_open(packer *self);

/* Frees the packer. Returns the one value that was written, or NULL unless `is_whole`. */
lw_object *packer_close(packer *self, bool is_whole);

bool packer_grow(packer *self, size_t size);

static inline bool packer_reserve(packer *self, size_t size) {
    return LIKELY(size <= (size_t)((uint8_t *)self->starts - self->at)) || packer_grow(self, size);
}

static inline size_t packer_offset(const packer *self) {
    return (size_t)(self->at - self->block);
}

/* Stands for the C string that is written next. */
static inline packed_key packer_key_here(const packer *self) {
    return KEY_NUMBERS + packer_offset(self);
}

bool packer_add_key(packed_key *out, packer *self, bytes text);

/* Writes a value up to its payload. Returns where that goes, with room for a varint and `size`
 * bytes. The caller then sets `at` to its end. */
ALWAYS_INLINE uint8_t *packer_begin(packer *self, packed_key key, lw_type type, size_t size) {
    if (!packer_reserve(self, PACKER_OVERHEAD + size))
        return NULL;
    uint8_t *block = self->block;
    uint8_t *at = self->at;
    size_t start = (size_t)(at - block);
    *--self->starts = start;
    if (!LIKELY(key < KEY_NUMBERS))
        at = varint_write(short_write(at, NO_KEY_NUMBER), start - (key - KEY_NUMBERS));
    else if (LIKELY(key != WITHOUT_KEY))
        at = short_write(at, (uint16_t)key);
    return head_write(at, (size_t)(at - block), type);
}

/* For packer_add_container(), where a distance needs more than a byte. Returns its end. */
uint8_t *packer_write_wide_table(uint8_t *payload, size_t from, const size_t *starts, size_t count);

/* Makes a container of the latest `count` values. A map's must be in the order of their keys. */
ALWAYS_INLINE bool packer_add_container(packer *self, packed_key key, lw_type type, size_t count) {
    uint8_t *payload = packer_begin(self, key, type, count * sizeof(uint64_t));
    if (!payload)
        return false;
    size_t *starts = self->starts;
    size_t from = (size_t)(payload - self->block);
    uint8_t *at = varint_write(payload, (uint64_t)count << WIDTH_BITS);
    size_t all_bits = 0;
    for (size_t i = count; i > 0; i--) {
        size_t distance = from - starts[i];
        all_bits |= distance;
        *at++ = (uint8_t)distance;
    }
    self->at =
        all_bits <= UINT8_MAX ? at : packer_write_wide_table(payload, from, starts + 1, count);
    starts[count] = starts[0];
    self->starts = starts + count;
    return true;
}

/* Anything but a container. */
bool packer_add_scalar(packer *self, packed_key key, const json *value);
