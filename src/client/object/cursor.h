/* Reads a protobuf message for pack_protobuf.c, a tag ahead. Unlike wire_read_field() it takes only
 * what Go writes, and returns false for the rest. */
#pragma once

#include "object/key_table.h"
#include "schema/wire.h"

#define CURSOR_END UINT32_MAX

/* A place in a message, just after a field's tag. It stays in registers as long as only inline
 * functions get its address. */
typedef struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    uint32_t tag; /* CURSOR_END if no field is left */
} cursor;

ALWAYS_INLINE uint32_t cursor_number(const cursor *self) {
    return self->tag >> WIRE_TYPE_BITS;
}

ALWAYS_INLINE wire_type cursor_type(const cursor *self) {
    return (wire_type)(self->tag & WIRE_TYPE_MASK);
}

ALWAYS_INLINE bool cursor_read_tag(cursor *self) {
    self->tag = CURSOR_END;
    return self->at == self->end || (self->at = wire_read_short(&self->tag, self->at, self->end));
}

ALWAYS_INLINE bool cursor_open(cursor *out, bytes message) {
    const uint8_t *start = (const uint8_t *)message.data;
    *out = (cursor){start, start + message.length};
    return cursor_read_tag(out);
}

/* It refuses a zero, so that a caller can tell a field's zero by its first byte. */
static inline const uint8_t *cursor_read_long_varint(uint64_t *out, const uint8_t *at,
                                                     const uint8_t *end) {
    bytes rest = {(const char *)at, (size_t)(end - at)};
    return wire_read_varint(out, &rest) && *out != 0 ? (const uint8_t *)rest.data : NULL;
}

ALWAYS_INLINE bool cursor_read_varint(uint64_t *out, cursor *self) {
    if (LIKELY(self->at < self->end && *self->at < WIRE_VARINT_CONTINUES)) {
        *out = *self->at++;
        return true;
    }
    uint64_t value = 0;
    self->at = cursor_read_long_varint(&value, self->at, self->end);
    *out = value;
    return self->at != NULL;
}

/* This and the next move on to the field after. */
ALWAYS_INLINE bool cursor_read_bits(uint64_t *out, cursor *self) {
    return cursor_type(self) == WIRE_VARINT && cursor_read_varint(out, self) &&
           cursor_read_tag(self);
}

ALWAYS_INLINE bool cursor_read_bytes(bytes *out, cursor *self) {
    uint64_t length = 0;
    if (cursor_type(self) != WIRE_BYTES || !cursor_read_varint(&length, self) ||
        length > (size_t)(self->end - self->at))
        return false;
    *out = (bytes){(const char *)self->at, length};
    self->at += length;
    return cursor_read_tag(self);
}

/* Passes the fields that this release does not know, which lie between two that it does. */
ALWAYS_INLINE bool cursor_pass_unknown(cursor *self, uint32_t previous_number, uint32_t number) {
    while (!LIKELY(cursor_number(self) >= number)) {
        uint64_t value = 0;
        bytes content;
        if (cursor_number(self) <= previous_number ||
            !(cursor_type(self) == WIRE_VARINT ? cursor_read_bits(&value, self)
                                               : cursor_read_bytes(&content, self)))
            return false;
    }
    return true;
}
