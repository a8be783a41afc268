/* Protobuf's wire format, whatever the message. */
#pragma once

#include "buffer.h"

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

/* Both move `input` past what they read, and return false if it is malformed or cut short. The
 * content of a group is skipped. */
bool wire_read_varint(uint64_t *out, bytes *input);
bool wire_read_field(wire_field *out, bytes *input);

/* Reads a message whose fields are numbered from 1 to `count`. The caller sets the type of each;
 * the value of one that is absent stays as it was. False also for a field of another type. */
bool wire_read_message(wire_field *fields, size_t count, bytes message);

void wire_write_varint(buffer *out, uint32_t number, uint64_t value);
void wire_write_fixed64(buffer *out, uint32_t number, uint64_t bits);
void wire_write_bytes(buffer *out, uint32_t number, bytes data);

/* Starts a WIRE_BYTES field whose content the caller appends. */
void wire_write_heading(buffer *out, uint32_t number, size_t length);

/* Likewise when the length is not known yet. What wire_open() returns goes to wire_close(). */
size_t wire_open(buffer *out, uint32_t number);
void wire_close(buffer *out, size_t start);
