/* How an object lies in memory: one allocation, shorter than its JSON text.
 *
 * The block begins with the reference count. Then come the values, each container after all that
 * it holds, so that one pass writes them and the root is last. An lw_object points to a head:
 *
 *     [key]  head  payload
 *
 *     key        two bytes: its number in the key table. If it has none, a varint follows that
 *                leads back to its text
 *     head       two bytes: (offset in the block / BLOCK_ALIGNMENT) << PLACE_SHIFT | type. If that
 *                does not fit, FAR_HEAD | type, and the quotient follows as a varint
 *     boolean    one byte
 *     integer    varint, zigzag
 *     real       a double
 *     string     the bytes and a NUL
 *     container  varint: count << WIDTH_BITS | log2(width), then `count` distances of `width` bytes
 *
 * A distance leads back from the container's payload to an item's head, or to a member's key. The
 * offset in the head lets any part find the count; the low bits of its address supply the rest. */
#pragma once

#include "hints.h"
#include "object/key_table.h"

#include <endian.h>
#include <listwatch/object.h>
#include <stdatomic.h>

enum {
    BLOCK_ALIGNMENT = 8,
    TYPE_MASK = 7,
    FAR_HEAD = 8,
    PLACE_SHIFT = 4,
    FIRST_FAR_OFFSET = BLOCK_ALIGNMENT << (16 - PLACE_SHIFT),
    WIDTH_BITS = 2,
    LONGEST_VARINT = 10,
};

typedef struct object_block {
    atomic_uint references;
} object_block;

static inline uint8_t *short_write(uint8_t *at, uint16_t value) {
    value = htole16(value);
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

static inline uint16_t short_read(const uint8_t **at) {
    uint16_t value = 0;
    memcpy(&value, *at, sizeof value);
    *at += sizeof value;
    return le16toh(value);
}

static inline uint8_t *varint_write(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint64_t varint_read(const uint8_t **at) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline uint8_t *head_write(uint8_t *at, size_t offset, lw_type type) {
    size_t place = offset / BLOCK_ALIGNMENT;
    if (UNLIKELY(offset >= FIRST_FAR_OFFSET))
        return varint_write(short_write(at, (uint16_t)(FAR_HEAD | type)), place);
    return short_write(at, (uint16_t)(place << PLACE_SHIFT | type));
}

/* Returns its offset, rounded down to BLOCK_ALIGNMENT. */
static inline size_t head_read(const uint8_t **at) {
    uint16_t head = short_read(at);
    return (size_t)(head & FAR_HEAD ? varint_read(at) : head >> PLACE_SHIFT) * BLOCK_ALIGNMENT;
}

static inline const char *key_read(const uint8_t **at) {
    const char *start = (const char *)*at;
    unsigned number = short_read(at);
    return number == NO_KEY_NUMBER ? start - varint_read(at) : key_text(number);
}

static inline uint64_t zigzag_encode(int64_t value) {
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}
