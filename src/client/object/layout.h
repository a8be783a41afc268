/* How an object lies in memory: one allocation, about as long as its JSON text.
 *
 * The block begins with the reference count. Then come the values, each container after all that
 * it holds, so that one pass writes them and the root is last. An lw_object points to a head:
 *
 *     [key NUL]  head  payload
 *
 *     head       varint: (offset in the block / BLOCK_ALIGNMENT) << TYPE_BITS | type
 *     boolean    one byte
 *     integer    varint, zigzag
 *     real       a double
 *     string     the bytes and a NUL
 *     container  varint: count << WIDTH_BITS | log2(width), then `count` distances of `width` bytes
 *
 * A distance leads back from the container's head to an item's head, or to a member's key. The
 * offset in the head lets any part find the count; the low bits of its address supply the rest. */
#pragma once

#include <listwatch/object.h>
#include <stdatomic.h>

enum {
    BLOCK_ALIGNMENT = 8,
    TYPE_BITS = 3,
    WIDTH_BITS = 2,
    LONGEST_VARINT = 10,
};

typedef struct object_block {
    atomic_uint references;
} object_block;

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

static inline uint64_t zigzag_encode(int64_t value) {
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}
