#include "schema/wire.h"

enum {
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
};

static bytes take(bytes *input, size_t length) {
    bytes taken = {input->data, length};
    *input = (bytes){input->data + length, input->length - length};
    return taken;
}

static inline bool read_varint(uint64_t *out, bytes *input) {
    uint64_t value = 0;
    for (size_t i = 0; i < input->length && i < WIRE_LONGEST_VARINT; i++) {
        uint64_t byte = (unsigned char)input->data[i];
        value |= (byte & (WIRE_VARINT_CONTINUES - 1)) << (i * WIRE_VARINT_BITS);
        if (byte < WIRE_VARINT_CONTINUES) {
            *out = value;
            take(input, i + 1);
            return true;
        }
    }
    return false;
}

bool wire_read_varint(uint64_t *out, bytes *input) {
    return read_varint(out, input);
}

static bool read_fixed(uint64_t *out, bytes *input, size_t size) {
    if (input->length < size)
        return false;
    bytes data = take(input, size);
    for (size_t i = 0; i < size; i++)
        *out |= (uint64_t)(unsigned char)data.data[i] << (i * 8);
    return true;
}

static inline bool read_token(wire_field *out, bytes *input) {
    uint64_t tag = 0;
    if (!read_varint(&tag, input) || tag >> WIRE_TYPE_BITS == 0 ||
        tag >> WIRE_TYPE_BITS > LARGEST_FIELD_NUMBER)
        return false;
    *out = (wire_field){(uint32_t)(tag >> WIRE_TYPE_BITS), (wire_type)(tag & WIRE_TYPE_MASK)};

    uint64_t length = 0;
    switch (out->type) {
    case WIRE_VARINT:
        return read_varint(&out->bits, input);
    case WIRE_FIXED64:
        return read_fixed(&out->bits, input, sizeof(uint64_t));
    case WIRE_FIXED32:
        return read_fixed(&out->bits, input, sizeof(uint32_t));
    case WIRE_BYTES:
        if (!read_varint(&length, input) || length > input->length)
            return false;
        out->data = take(input, (size_t)length);
        return true;
    case WIRE_GROUP_START:
    case WIRE_GROUP_END:
        return true;
    }
    return false;
}

bool wire_read_any_field(wire_field *out, bytes *input) {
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

void wire_write_fixed64(buffer *out, uint32_t number, uint64_t bits) {
    char field[WIRE_LONGEST_HEADING];
    char *end = wire_put_varint(field, (uint64_t)number << WIRE_TYPE_BITS | WIRE_FIXED64);
    for (size_t i = 0; i < sizeof bits; i++)
        *end++ = (char)(bits >> (i * 8));
    buffer_append(out, field, (size_t)(end - field));
}

static size_t varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= WIRE_VARINT_CONTINUES; value >>= WIRE_VARINT_BITS)
        size++;
    return size;
}

size_t wire_bytes_size(uint32_t number, size_t length) {
    return varint_size((uint64_t)number << WIRE_TYPE_BITS) + varint_size(length) + length;
}

void wire_close_long(buffer *out, size_t start) {
    size_t length = out->length - start;
    size_t extra = varint_size(length) - 1;
    if (!buffer_reserve(out, extra))
        return;
    memmove(out->data + start + extra, out->data + start, length);
    out->length += extra;
    wire_put_varint(out->data + start - 1, length);
}
