/* JSON text to messages. As in Go, a field that is no pointer is written even when it is empty; an
 * absent value is NULL here, and is written as its type's zero. */
#include "schema/protobuf.h"

#include "base64.h"
#include "clock.h"
#include "schema/go_values.h"
#include "schema/tokens.h"
#include "schema/wire.h"
#include "json/compact.h"

typedef struct encoder {
    buffer *out;
    buffer *copies; /* may be NULL */
    arena scratch;
} encoder;

/* Reading tokens. */

static inline bool token_is(const schema_token *value, json_type type) {
    return value && value->type == type;
}

static inline bool is_absent(const schema_token *value) {
    return !value || value->type == JSON_NULL;
}

/* For the values that are too rare to be worth a second reader. */
static const json *parse(encoder *self, bytes text) {
    json *value = NULL;
    lw_error_free(json_parse(&value, &self->scratch, text));
    self->out->failed |= !value;
    return value;
}

/* "" for anything but a string. */
static const char *text_of(encoder *self, const schema_token *value) {
    if (!token_is(value, JSON_STRING))
        return "";
    if (!value->is_plain)
        return json_text(parse(self, (bytes){value->text.data - 1, value->text.length + 2}));
    const char *copy = arena_copy(&self->scratch, value->text.data, value->text.length);
    return copy ? copy : "";
}

static uint64_t integer_bits(encoder *self, const schema_token *value) {
    if (!token_is(value, JSON_REAL))
        return 0;
    json simple;
    const json *number =
        json_read_simple_word(&simple, value->text) ? &simple : parse(self, value->text);
    return json_is(number, JSON_INTEGER) ? (uint64_t)number->integer : 0;
}

static uint64_t real_bits(encoder *self, const schema_token *value) {
    const json *number = token_is(value, JSON_REAL) ? parse(self, value->text) : NULL;
    double real =
        json_is(number, JSON_REAL) ? number->real : (double)json_integer_at(number, "", 0);
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* Writing. */

/* It has just been written. */
static void note_copy(encoder *self, bytes source) {
    const protobuf_copy copy = {self->out->length - source.length, source};
    buffer_append(self->copies, &copy, sizeof copy);
}

/* A long message has moved up to make room for its length, and the copies in it with it. */
static void move_copies(encoder *self, size_t start, size_t distance) {
    protobuf_copy *copies = (protobuf_copy *)(void *)self->copies->data;
    for (size_t i = self->copies->length / sizeof *copies; i > 0 && copies[i - 1].at >= start; i--)
        copies[i - 1].at += distance;
}

static inline void close_message(encoder *self, size_t start) {
    size_t end = self->out->length;
    wire_close(self->out, start);
    if (self->out->length > end && self->copies)
        move_copies(self, start, self->out->length - end);
}

ALWAYS_INLINE void write_copy(encoder *self, uint32_t number, bytes source) {
    wire_write_bytes(self->out, number, source);
    if (source.length >= PROTOBUF_LONG_COPY && self->copies)
        note_copy(self, source);
}

static void write_decoded(encoder *self, uint32_t number, const schema_token *string) {
    size_t start = wire_open(self->out, number);
    json_text_to_bytes(self->out, text_of(self, string));
    close_message(self, start);
}

ALWAYS_INLINE void write_text(encoder *self, uint32_t number, const schema_token *value) {
    if (!token_is(value, JSON_STRING))
        wire_write_heading(self->out, number, 0);
    else if (value->is_plain)
        write_copy(self, number, value->text);
    else
        write_decoded(self, number, value);
}

static void write_raw_json(encoder *self, const schema_token *value) {
    size_t quote = value->type == JSON_STRING;
    write_copy(self, WIRE_ONLY_FIELD,
               (bytes){value->text.data - quote, value->text.length + 2 * quote});
}

static void write_binary(encoder *self, const schema_token *value) {
    size_t start = self->out->length;
    bytes text = value && value->is_plain ? value->text : bytes_of(text_of(self, value));
    if (!base64_decode(self->out, text, BASE64_PADDED))
        self->out->length = start;
}

/* Go reads a number as a quantity too, so another program may have stored one. */
static void write_quantity(encoder *self, const schema_token *value) {
    if (token_is(value, JSON_STRING))
        write_text(self, WIRE_ONLY_FIELD, value);
    else
        wire_write_bytes(self->out, WIRE_ONLY_FIELD,
                         token_is(value, JSON_REAL) ? value->text : bytes_of("0"));
}

static void write_time(buffer *out, bool is_micro, const char *text) {
    int64_t unix_us = 0;
    if (!timestamp_parse(text, &unix_us))
        return;
    int64_t fraction = unix_us % MICROSECONDS_PER_SECOND;
    if (fraction < 0)
        fraction += MICROSECONDS_PER_SECOND;
    wire_write_varint(out, WIRE_TIME_SECONDS,
                      (uint64_t)((unix_us - fraction) / MICROSECONDS_PER_SECOND));
    wire_write_varint(out, WIRE_TIME_NANOSECONDS,
                      is_micro ? (uint64_t)fraction * GO_NANOSECONDS_PER_MICROSECOND : 0);
}

static void write_message(encoder *self, uint32_t number, const schema *type,
                          const schema_token *value);
static void write_items(encoder *self, uint32_t number, const schema *type,
                        const schema_token *list);
static void write_entries(encoder *self, uint32_t number, const schema *type,
                          const schema_token *map);

ALWAYS_INLINE void write_value(encoder *self, uint32_t number, const schema *type,
                               const schema_token *value) {
    if (type->type == SCHEMA_STRING)
        write_text(self, number, value);
    else if (type->type == SCHEMA_BOOLEAN)
        wire_write_varint(self->out, number,
                          token_is(value, JSON_BOOLEAN) && *value->text.data == 't');
    else if (type->type == SCHEMA_INT32 || type->type == SCHEMA_INT64)
        wire_write_varint(self->out, number, integer_bits(self, value));
    else if (type->type == SCHEMA_NUMBER)
        wire_write_fixed64(self->out, number, real_bits(self, value));
    else if (type->type == SCHEMA_MAP)
        write_entries(self, number, type, value);
    else if (type->type == SCHEMA_LIST && !type->is_wrapped)
        write_items(self, number, type, value);
    else if (type->type != SCHEMA_BYTES || !is_absent(value))
        write_message(self, number, type, value);
}

static void write_items(encoder *self, uint32_t number, const schema *type,
                        const schema_token *list) {
    SCHEMA_EACH_TOKEN(item, list) {
        write_value(self, number, type->element, item);
    }
}

static void write_entries(encoder *self, uint32_t number, const schema *type,
                          const schema_token *map) {
    SCHEMA_EACH_TOKEN(each, map) {
        size_t start = wire_open(self->out, number);
        write_text(self, WIRE_ENTRY_KEY, each);
        each++; /* from the key to its value */
        write_value(self, WIRE_ENTRY_VALUE, type->element, each);
        close_message(self, start);
    }
}

ALWAYS_INLINE void write_field(encoder *self, const schema_field *field,
                               const schema_token *value) {
    if (!is_absent(value) || !(field->is_pointer || field->schema->type == SCHEMA_LIST))
        write_value(self, field->number, field->schema, value);
}

static void write_union(encoder *self, const schema *type, const schema_token *value) {
    const schema_field *choice =
        schema_choose_alternative(type, &(json){.type = value ? value->type : JSON_NULL});
    for (size_t i = 0; i < SCHEMA_ALTERNATIVE_COUNT; i++) {
        const schema_field *field = &type->alternatives[i];
        if (field == choice)
            write_field(self, field, value);
        else if (field->schema->type == SCHEMA_BOOLEAN) /* a schema implies "allowed" */
            wire_write_varint(self->out, field->number, choice != NULL);
    }
}

/* A struct's values, by the index of their fields. Only those that have their bit are set. */
typedef struct struct_values {
    uint64_t present;
    const schema_token *of[SCHEMA_MOST_WIRE_FIELDS];
} struct_values;

/* Returns the step after the END that stopped it. */
static const int16_t *write_steps(encoder *self, const schema_field *fields, const int16_t *step,
                                  const struct_values *values) {
    for (int index; (index = *step++) != SCHEMA_WIRE_END;) {
        if (index >= 0) {
            write_field(self, &fields[index],
                        values->present >> index & 1 ? values->of[index] : NULL);
        } else {
            size_t start = wire_open(self->out, (uint32_t)SCHEMA_WIRE_NEST(index));
            step = write_steps(self, fields, step, values);
            close_message(self, start);
        }
    }
    return step;
}

static void write_struct(encoder *self, const schema *type, const schema_token *object) {
    struct_values values;
    values.present = 0;
    SCHEMA_EACH_TOKEN(member, object) {
        values.present |= UINT64_C(1) << member->field;
        values.of[member->field] = member;
    }
    write_steps(self, type->fields, type->wire, &values);
}

/* What stands between the length of a field and its end. */
static inline void write_content(encoder *self, const schema *type, const schema_token *value) {
    switch (type->type) {
    case SCHEMA_ANY:
        if (type->alternatives)
            write_union(self, type, value);
        else if (!is_absent(value))
            write_raw_json(self, value);
        break;
    case SCHEMA_BYTES:
        write_binary(self, value);
        break;
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        write_time(self->out, type->type == SCHEMA_MICRO_TIME, text_of(self, value));
        break;
    case SCHEMA_QUANTITY:
        write_quantity(self, value);
        break;
    case SCHEMA_INT_OR_STRING:
        wire_write_varint(self->out, WIRE_CHOICE_IS_STRING, token_is(value, JSON_STRING));
        wire_write_varint(self->out, WIRE_CHOICE_INTEGER, integer_bits(self, value));
        write_text(self, WIRE_CHOICE_STRING, value);
        break;
    case SCHEMA_LIST:
        write_items(self, WIRE_ONLY_FIELD, type, value);
        break;
    default:
        write_struct(self, type, value);
    }
}

static void write_message(encoder *self, uint32_t number, const schema *type,
                          const schema_token *value) {
    size_t start = wire_open(self->out, number);
    write_content(self, type, value);
    close_message(self, start);
}

void protobuf_encode_text(buffer *out, buffer *copies, const schema *type, bytes text) {
    encoder self = {out, copies};
    buffer tokens = {0};
    schema_tokenize(&tokens, type, text);
    if (!tokens.failed)
        write_content(&self, type, (const schema_token *)(void *)tokens.data);
    out->failed |= tokens.failed || self.scratch.failed;
    buffer_free(&tokens);
    arena_free(&self.scratch);
}

void protobuf_encode_message(buffer *out, const schema *type, const json *value) {
    buffer text = {0};
    json_write(&text, value);
    if (!text.failed)
        protobuf_encode_text(out, NULL, type, buffer_bytes(&text));
    out->failed |= text.failed;
    buffer_free(&text);
}
