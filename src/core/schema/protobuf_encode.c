/* Trees to messages. As in Go, a field that is no pointer is written even when it is empty; an
 * absent value is NULL here, and is written as its type's zero. */
#include "schema/protobuf.h"

#include "base64.h"
#include "clock.h"
#include "schema/go_values.h"
#include "schema/wire.h"
#include "json/internal.h"

static void write_value(buffer *out, uint32_t number, const schema *type, const json *value);

static uint64_t integer_bits(const json *value) {
    return json_is(value, JSON_INTEGER) ? (uint64_t)value->integer : 0;
}

static uint64_t real_bits(const json *value) {
    double real = json_is(value, JSON_REAL) ? value->real : (double)(int64_t)integer_bits(value);
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static bytes text_of(const json *value) {
    return json_is(value, JSON_STRING) ? (bytes){value->text, value->length} : (bytes){"", 0};
}

static void write_text(buffer *out, uint32_t number, bytes text) {
    bool holds_nul = text.length > 0 && memchr(text.data, 0xc0, text.length);
    if (!holds_nul) {
        wire_write_bytes(out, number, text);
        return;
    }
    size_t start = wire_open(out, number);
    json_text_to_bytes(out, text.data);
    wire_close(out, start);
}

static void write_time(buffer *out, bool is_micro, const json *value) {
    int64_t unix_us = 0;
    if (!timestamp_parse(json_text(value), &unix_us))
        return;
    int64_t fraction = unix_us % MICROSECONDS_PER_SECOND;
    if (fraction < 0)
        fraction += MICROSECONDS_PER_SECOND;
    wire_write_varint(out, WIRE_TIME_SECONDS,
                      (uint64_t)((unix_us - fraction) / MICROSECONDS_PER_SECOND));
    wire_write_varint(out, WIRE_TIME_NANOSECONDS,
                      is_micro ? (uint64_t)fraction * GO_NANOSECONDS_PER_MICROSECOND : 0);
}

static void write_items(buffer *out, uint32_t number, const schema *type, const json *list) {
    JSON_EACH_ITEM(item, list)
        write_value(out, number, type->element, item);
}

static void write_entries(buffer *out, uint32_t number, const schema *type, const json *map) {
    JSON_EACH_MEMBER(member, map) {
        size_t start = wire_open(out, number);
        write_text(out, WIRE_ENTRY_KEY, bytes_of(member->key));
        write_value(out, WIRE_ENTRY_VALUE, type->element, member->value);
        wire_close(out, start);
    }
}

static void write_field(buffer *out, const schema_field *field, const json *value) {
    if (!json_is_absent(value) || !(field->is_pointer || field->schema->is_wrapped))
        write_value(out, field->number, field->schema, value);
}

static void write_union(buffer *out, const schema *type, const json *value) {
    const schema_field *choice = schema_choose_alternative(type, value);
    for (size_t i = 0; i < SCHEMA_ALTERNATIVE_COUNT; i++) {
        const schema_field *field = &type->alternatives[i];
        if (field == choice)
            write_field(out, field, value);
        else if (field->schema->type == SCHEMA_BOOLEAN) /* a schema implies "allowed" */
            wire_write_varint(out, field->number, choice != NULL);
    }
}

/* Returns the step after the END that stopped it. */
static const int16_t *write_steps(buffer *out, const schema *type, const int16_t *step,
                                  const json *const *values) {
    while (*step != SCHEMA_WIRE_END) {
        if (*step >= 0) {
            write_field(out, &type->fields[*step], values[*step]);
            step++;
        } else {
            size_t start = wire_open(out, (uint32_t)SCHEMA_WIRE_NEST(*step));
            step = write_steps(out, type, step + 1, values);
            wire_close(out, start);
        }
    }
    return step + 1;
}

static void write_struct(buffer *out, const schema *type, const json *object) {
    const json *values[SCHEMA_MOST_WIRE_FIELDS];
    size_t next = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const json_member *member = NULL;
        int order = 1;
        while ((member = json_member_at(object, next)) &&
               (order = json_compare_keys(member->key, type->fields[i].name)) < 0)
            next++;
        values[i] = order == 0 ? member->value : NULL;
        next += order == 0;
    }
    write_steps(out, type, type->wire, values);
}

/* What stands between the length of a field and its end. */
static void write_content(buffer *out, const schema *type, const json *value) {
    switch (type->type) {
    case SCHEMA_ANY:
        if (type->alternatives) {
            write_union(out, type, value);
        } else if (!json_is_absent(value)) {
            size_t start = wire_open(out, WIRE_ONLY_FIELD);
            json_write(out, value);
            wire_close(out, start);
        }
        break;
    case SCHEMA_BYTES:
        base64_decode(out, text_of(value), BASE64_PADDED);
        break;
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        write_time(out, type->type == SCHEMA_MICRO_TIME, value);
        break;
    case SCHEMA_QUANTITY:
        wire_write_bytes(out, WIRE_ONLY_FIELD,
                         json_is(value, JSON_STRING) ? text_of(value) : bytes_of("0"));
        break;
    case SCHEMA_INT_OR_STRING:
        wire_write_varint(out, WIRE_CHOICE_IS_STRING, json_is(value, JSON_STRING));
        wire_write_varint(out, WIRE_CHOICE_INTEGER, integer_bits(value));
        write_text(out, WIRE_CHOICE_STRING, text_of(value));
        break;
    case SCHEMA_LIST:
        write_items(out, WIRE_ONLY_FIELD, type, value);
        break;
    default:
        write_struct(out, type, value);
    }
}

static void write_value(buffer *out, uint32_t number, const schema *type, const json *value) {
    if (type->type == SCHEMA_STRING) {
        write_text(out, number, text_of(value));
    } else if (type->type == SCHEMA_BOOLEAN) {
        wire_write_varint(out, number, json_is(value, JSON_BOOLEAN) && value->boolean);
    } else if (type->type == SCHEMA_INT32 || type->type == SCHEMA_INT64) {
        wire_write_varint(out, number, integer_bits(value));
    } else if (type->type == SCHEMA_NUMBER) {
        wire_write_fixed64(out, number, real_bits(value));
    } else if (type->type == SCHEMA_MAP) {
        write_entries(out, number, type, value);
    } else if (type->type == SCHEMA_LIST && !type->is_wrapped) {
        write_items(out, number, type, value);
    } else if (type->type != SCHEMA_BYTES || !json_is_absent(value)) {
        size_t start = wire_open(out, number);
        write_content(out, type, value);
        wire_close(out, start);
    }
}

void protobuf_encode_message(buffer *out, const schema *type, const json *value) {
    write_content(out, type, value);
}
