#include "schema/wire.h"

enum {
    TYPE_BITS = 3,
    TYPE_MASK = 7,
    VARINT_BITS = 7,
    VARINT_CONTINUES = 0x80,
    LONGEST_VARINT = 10,
    LONGEST_HEADING = 2 * LONGEST_VARINT,
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
};

static bytes take(bytes *input, size_t length) {
    bytes taken = {input->data, length};
    *input = (bytes){input->data + length, input->length - length};
    return taken;
}

bool wire_read_varint(uint64_t *out, bytes *input) {
    *out = 0;
    for (size_t i = 0; i < input->length && i < LONGEST_VARINT; i++) {
        uint64_t byte = (unsigned char)input->data[i];
        *out |= (byte & (VARINT_CONTINUES - 1)) << (i * VARINT_BITS);
        if (byte < VARINT_CONTINUES) {
            take(input, i + 1);
            return true;
        }
    }
    return false;
}

static bool read_fixed(uint64_t *out, bytes *input, size_t size) {
    if (input->length < size)
        return false;
    bytes data = take(input, size);
    for (size_t i = 0; i < size; i++)
        *out |= (uint64_t)(unsigned char)data.data[i] << (i * 8);
    return true;
}

static bool read_token(wire_field *out, bytes *input) {
    uint64_t tag = 0;
    if (!wire_read_varint(&tag, input) || tag >> TYPE_BITS == 0 ||
        tag >> TYPE_BITS > LARGEST_FIELD_NUMBER)
        return false;
    *out = (wire_field){(uint32_t)(tag >> TYPE_BITS), (wire_type)(tag & TYPE_MASK)};

    uint64_t length = 0;
    switch (out->type) {
    case WIRE_VARINT:
        return wire_read_varint(&out->bits, input);
    case WIRE_FIXED64:
        return read_fixed(&out->bits, input, sizeof(uint64_t));
    case WIRE_FIXED32:
        return read_fixed(&out->bits, input, sizeof(uint32_t));
    case WIRE_BYTES:
        if (!wire_read_varint(&length, input) || length > input->length)
            return false;
        out->data = take(input, (size_t)length);
        return true;
    case WIRE_GROUP_START:
    case WIRE_GROUP_END:
        return true;
    }
    return false;
}

bool wire_read_field(wire_field *out, bytes *input) {
    if (!read_token(out, input) || out->type == WIRE_GROUP_END)
        return false;
    for (size_t depth = out->type == WIRE_GROUP_START; depth > 0;) {
        wire_field inner;
        if (!read_token(&inner, input))
            return false;
        depth += inner.type == WIRE_GROUP_START;
        depth -= inner.type == WIRE_GROUP_END;
    }
    return true;
}

bool wire_read_message(wire_field *fields, size_t count, bytes message) {
    while (message.length > 0) {
        wire_field field;
        if (!wire_read_field(&field, &message))
            return false;
        if (field.number > count)
            continue;
        if (field.type != fields[field.number - 1].type)
            return false;
        fields[field.number - 1] = field;
    }
    return true;
}

static char *put_varint(char *at, uint64_t value) {
    for (; value >= VARINT_CONTINUES; value >>= VARINT_BITS)
        *at++ = (char)(value | VARINT_CONTINUES);
    *at++ = (char)value;
    return at;
}

static char *put_tag(char *at, uint32_t number, wire_type type) {
    return put_varint(at, (uint64_t)number << TYPE_BITS | type);
}

static void write_tagged(buffer *out, uint32_t number, wire_type type, uint64_t value) {
    if (out->capacity - out->length <= LONGEST_HEADING && !buffer_reserve(out, LONGEST_HEADING))
        return;
    char *end = put_varint(put_tag(out->data + out->length, number, type), value);
    out->length = (size_t)(end - out->data);
}

void wire_write_varint(buffer *out, uint32_t number, uint64_t value) {
    write_tagged(out, number, WIRE_VARINT, value);
}

void wire_write_fixed64(buffer *out, uint32_t number, uint64_t bits) {
    char field[LONGEST_HEADING];
    char *end = put_tag(field, number, WIRE_FIXED64);
    for (size_t i = 0; i < sizeof bits; i++)
        *end++ = (char)(bits >> (i * 8));
    buffer_append(out, field, (size_t)(end - field));
}

void wire_write_heading(buffer *out, uint32_t number, size_t length) {
    write_tagged(out, number, WIRE_BYTES, length);
}

void wire_write_bytes(buffer *out, uint32_t number, bytes data) {
    wire_write_heading(out, number, data.length);
    buffer_append(out, data.data, data.length);
}

/* Most messages are short, so one byte is left for the length and a longer one moves up. */
size_t wire_open(buffer *out, uint32_t number) {
    wire_write_heading(out, number, 0);
    return out->length;
}

void wire_close(buffer *out, size_t start) {
    if (out->failed)
        return;
    size_t length = out->length - start;
    if (length >= VARINT_CONTINUES) {
        char varint[LONGEST_VARINT];
        size_t extra = (size_t)(put_varint(varint, length) - varint) - 1;
        if (!buffer_reserve(out, extra))
            return;
        memmove(out->data + start + extra, out->data + start, length);
        out->length += extra;
    }
    put_varint(out->data + start - 1, length);
}
