/* Protobuf's wire format, whatever the message. */
#pragma once

#include "buffer.h"
#include "hints.h"

typedef enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_GROUP_START = 3,
    WIRE_GROUP_END = 4,
    WIRE_FIXED32 = 5,
} wire_type;

/* The fields of the small messages that stand for single JSON values. */
enum {
    WIRE_ONLY_FIELD = 1, /* of a quantity, raw JSON or a wrapped list */
    WIRE_ENTRY_KEY = 1,
    WIRE_ENTRY_VALUE = 2,
    WIRE_TIME_SECONDS = 1,
    WIRE_TIME_NANOSECONDS = 2,
    WIRE_CHOICE_IS_STRING = 1,
    WIRE_CHOICE_INTEGER = 2,
    WIRE_CHOICE_STRING = 3,
};

typedef struct wire_field {
    uint32_t number;
    wire_type type;
    uint64_t bits; /* of a varint or a fixed number */
    bytes data;    /* of WIRE_BYTES */
} wire_field;

enum {
    WIRE_TYPE_BITS = 3,
    WIRE_TYPE_MASK = 7,
    WIRE_VARINT_BITS = 7,
    WIRE_VARINT_CONTINUES = 0x80,
    WIRE_LONGEST_VARINT = 10,
    WIRE_LONGEST_HEADING = 2 * WIRE_LONGEST_VARINT,
};

/* Reading. */

/* These and wire_read_field() move `input` past what they read, and return false if it is malformed
 * or cut short. The content of a group is skipped. */
bool wire_read_varint(uint64_t *out, bytes *input);
bool wire_read_any_field(wire_field *out, bytes *input);

/* Reads a varint of one or two bytes. NULL for anything else. */
static inline const uint8_t *wire_read_short(uint32_t *out, const uint8_t *at, const uint8_t *end) {
    if (at == end)
        return NULL;
    *out = at[0];
    if (LIKELY(at[0] < WIRE_VARINT_CONTINUES))
        return at + 1;
    if (at + 1 == end || at[1] >= WIRE_VARINT_CONTINUES)
        return NULL;
    *out += ((uint32_t)at[1] << WIRE_VARINT_BITS) - WIRE_VARINT_CONTINUES;
    return at + 2;
}

/* Nearly every field has a short tag, and then a short length or value. */
ALWAYS_INLINE bool wire_read_field(wire_field *out, bytes *input) {
    const uint8_t *at = (const uint8_t *)input->data;
    const uint8_t *end = at + input->length;
    uint32_t tag = 0;
    uint32_t value = 0;
    if ((at = wire_read_short(&tag, at, end)) && (at = wire_read_short(&value, at, end)) &&
        tag > WIRE_TYPE_MASK) {
        wire_type type = (wire_type)(tag & WIRE_TYPE_MASK);
        size_t left = (size_t)(end - at);
        size_t length = type == WIRE_BYTES ? value : 0;
        if (type == WIRE_BYTES ? length <= left : type == WIRE_VARINT) {
            *out = (wire_field){tag >> WIRE_TYPE_BITS, type, value, {(const char *)at, length}};
            *input = (bytes){(const char *)at + length, left - length};
            return true;
        }
    }
    return wire_read_any_field(out, input);
}

/* Reads a message whose fields are numbered from 1 to `count`. The caller sets the type of each;
 * the value of one that is absent stays as it was. False also for a field of another type. */
bool wire_read_message(wire_field *fields, size_t count, bytes message);

/* Writing. It is inline, because a pod has some three hundred fields of a few bytes each. */

static inline char *wire_put_varint(char *at, uint64_t value) {
    for (; value >= WIRE_VARINT_CONTINUES; value >>= WIRE_VARINT_BITS)
        *at++ = (char)(value | WIRE_VARINT_CONTINUES);
    *at++ = (char)value;
    return at;
}

static inline void wire_write_tagged(buffer *out, uint32_t number, wire_type type, uint64_t value) {
    if (out->capacity - out->length <= WIRE_LONGEST_HEADING &&
        !buffer_reserve(out, WIRE_LONGEST_HEADING))
        return;
    char *data = out->data;
    char *at = wire_put_varint(data + out->length, (uint64_t)number << WIRE_TYPE_BITS | type);
    out->length = (size_t)(wire_put_varint(at, value) - data);
}

static inline void wire_write_varint(buffer *out, uint32_t number, uint64_t value) {
    wire_write_tagged(out, number, WIRE_VARINT, value);
}

void wire_write_fixed64(buffer *out, uint32_t number, uint64_t bits);

/* Starts a WIRE_BYTES field whose content the caller appends. */
static inline void wire_write_heading(buffer *out, uint32_t number, size_t length) {
    wire_write_tagged(out, number, WIRE_BYTES, length);
}

static inline void wire_write_bytes(buffer *out, uint32_t number, bytes data) {
    wire_write_heading(out, number, data.length);
    buffer_append(out, data.data, data.length);
}

/* Of such a field, with its heading. */
size_t wire_bytes_size(uint32_t number, size_t length);

/* Starts one whose length is not known yet. What it returns goes to wire_close(). Most messages are
 * short, so one byte is left for the length, and a longer one has to move up. */
static inline size_t wire_open(buffer *out, uint32_t number) {
    wire_write_heading(out, number, 0);
    return out->length;
}

void wire_close_long(buffer *out, size_t start);

static inline void wire_close(buffer *out, size_t start) {
    if (out->length - start >= WIRE_VARINT_CONTINUES)
        wire_close_long(out, start);
    else if (!out->failed)
        out->data[start - 1] = (char)(out->length - start);
}
