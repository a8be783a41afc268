/* Messages to trees. Unknown fields are skipped and the last of a repeated scalar counts, as in Go.
 * A nested object that comes in two parts, which no encoder writes, is refused rather than merged.
 */
#include "schema/protobuf.h"

#include "base64.h"
#include "clock.h"
#include "errors.h"
#include "quantity.h"
#include "schema/go_values.h"
#include "schema/wire.h"
#include "json/internal.h"

#include <math.h>

/* The years that RFC 3339 can spell. */
#define EARLIEST_SECONDS INT64_C(-62167219200)
#define LATEST_SECONDS INT64_C(253402300799)

#define MALFORMED "malformed or cut short"
#define WRONG_TYPE "wrong wire type"

/* A function that fails returns NULL or false: with `error` set, or else short of memory. */
typedef struct decoder {
    arena *arena;
    size_t depth; /* of the arrays and objects that are open */
    lw_error *error;
    json *unknown; /* may be NULL */
} decoder;

static json *read_value(decoder *self, const schema *type, const wire_field *field,
                        const field_path *path);

static json *refuse(decoder *self, const field_path *path, const char *problem) {
    buffer place = {0};
    field_path_write(&place, path);
    self->error = lw_error_new(LW_ERROR_BAD_INPUT, "invalid protobuf%s%s: %s", path ? " at " : "",
                               buffer_text(&place), problem);
    buffer_free(&place);
    return NULL;
}

/* Nearly every string is short and plain, so it is checked as it is copied. */
static inline json *new_text(decoder *self, bytes text) {
    json *value = arena_alloc(self->arena, sizeof *value + text.length + 1);
    if (!value)
        return NULL;
    char *copy = (char *)(value + 1);
    if (!json_copy_if_plain(copy, text))
        return json_new_text_from_bytes(self->arena, text);
    copy[text.length] = '\0';
    *value = (json){JSON_STRING, (uint32_t)text.length, .text = copy, .arena = self->arena};
    return value;
}

static json *read_bytes(decoder *self, bytes data) {
    buffer text = {0};
    base64_encode(&text, data, BASE64_PADDED);
    json *value = text.failed ? NULL : new_text(self, buffer_bytes(&text));
    buffer_free(&text);
    return value;
}

static json *read_number(decoder *self, uint64_t bits, const field_path *path) {
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    return isfinite(real) ? schema_new_number(self->arena, real)
                          : refuse(self, path, "a number is not finite");
}

static json *read_time(decoder *self, bool is_micro, bytes message, const field_path *path) {
    wire_field parts[] = {{.type = WIRE_VARINT}, {.type = WIRE_VARINT}};
    if (!wire_read_message(parts, COUNT_OF(parts), message))
        return refuse(self, path, MALFORMED);
    int64_t seconds = (int64_t)parts[WIRE_TIME_SECONDS - 1].bits;
    int64_t fraction =
        is_micro ? (int32_t)parts[WIRE_TIME_NANOSECONDS - 1].bits / GO_NANOSECONDS_PER_MICROSECOND
                 : 0;
    if (seconds < EARLIEST_SECONDS || seconds > LATEST_SECONDS || fraction < 0 ||
        fraction >= MICROSECONDS_PER_SECOND)
        return refuse(self, path, "a time is out of range");
    if (message.length == 0 || (seconds == GO_ZERO_TIME_SECONDS && fraction == 0))
        return json_new_null(self->arena);

    int64_t unix_us = seconds * MICROSECONDS_PER_SECOND + fraction;
    timestamp utc = is_micro ? timestamp_microseconds(unix_us) : timestamp_seconds(unix_us);
    return json_new_text(self->arena, utc.text);
}

static json *read_quantity(decoder *self, bytes message, const field_path *path) {
    wire_field part = {.type = WIRE_BYTES, .data = bytes_of("0")};
    if (!wire_read_message(&part, 1, message))
        return refuse(self, path, MALFORMED);
    json *spelling = new_text(self, part.data);
    if (!spelling || quantity_is_simple(part.data))
        return spelling;
    quantity amount;
    if (!quantity_parse(&amount, spelling->text))
        return refuse(self, path, "expected a quantity");
    return amount.keeps_spelling ? spelling
                                 : json_new_text(self->arena, quantity_to_text(&amount).text);
}

static json *read_int_or_string(decoder *self, bytes message, const field_path *path) {
    wire_field parts[] = {{.type = WIRE_VARINT}, {.type = WIRE_VARINT}, {.type = WIRE_BYTES}};
    if (!wire_read_message(parts, COUNT_OF(parts), message))
        return refuse(self, path, MALFORMED);
    switch (parts[WIRE_CHOICE_IS_STRING - 1].bits) {
    case 0:
        return json_new_integer(self->arena, (int32_t)parts[WIRE_CHOICE_INTEGER - 1].bits);
    case 1:
        return new_text(self, parts[WIRE_CHOICE_STRING - 1].data);
    default:
        return refuse(self, path, "expected an integer or a string");
    }
}

static json *read_raw_json(decoder *self, bytes message, const field_path *path) {
    wire_field part = {.type = WIRE_BYTES};
    if (!wire_read_message(&part, 1, message))
        return refuse(self, path, MALFORMED);
    if (part.data.length == 0)
        return json_new_null(self->arena);

    json *value = NULL;
    lw_error *err = json_parse(&value, self->arena, part.data);
    if (lw_error_is(err, LW_ERROR_BAD_INPUT))
        refuse(self, path, lw_error_message(err));
    lw_error_free(err);
    if (!json_nests_within(value, JSON_MAX_DEPTH - self->depth))
        return refuse(self, path, "nested too deeply");
    return value;
}

static bool read_item(decoder *self, json *list, const schema *type, const wire_field *field,
                      const field_path *path) {
    bool is_packed = field->type == WIRE_BYTES &&
                     (type->element->type == SCHEMA_INT32 || type->element->type == SCHEMA_INT64);
    if (!is_packed)
        return json_append(
            list, read_value(self, type->element, field, PATH_INDEX(path, json_count(list))));

    for (bytes rest = field->data; rest.length > 0;) {
        wire_field item = {.type = WIRE_VARINT};
        if (!wire_read_varint(&item.bits, &rest))
            return refuse(self, path, MALFORMED);
        if (!json_append(list, read_value(self, type->element, &item, path)))
            return false;
    }
    return true;
}

static json *read_wrapped_list(decoder *self, const schema *type, bytes message,
                               const field_path *path) {
    json *list = json_new_array(self->arena);
    while (message.length > 0) {
        wire_field field;
        if (!wire_read_field(&field, &message))
            return refuse(self, path, MALFORMED);
        if (field.number == WIRE_ONLY_FIELD && !read_item(self, list, type, &field, path))
            return NULL;
    }
    return list;
}

/* The values of built-in maps are all strings or messages. */
static bool read_entry(decoder *self, json *map, const schema *type, const wire_field *field,
                       const field_path *path) {
    wire_field parts[] = {{.type = WIRE_BYTES}, {.type = WIRE_BYTES}};
    if (field->type != WIRE_BYTES || !wire_read_message(parts, COUNT_OF(parts), field->data))
        return refuse(self, path, MALFORMED);
    const json *key = new_text(self, parts[WIRE_ENTRY_KEY - 1].data);
    if (!key)
        return false;
    json *value =
        read_value(self, type->element, &parts[WIRE_ENTRY_VALUE - 1], PATH_FIELD(path, key->text));
    json_append_keyed(map, (json_key){json_tag_of((bytes){key->text, key->length}), key->text},
                      value);
    return value != NULL;
}

/* `*value` is what earlier occurrences of the field have given. */
static bool read_repeated(decoder *self, json **value, const schema *type, const wire_field *field,
                          const field_path *path) {
    if (self->depth == JSON_MAX_DEPTH)
        return refuse(self, path, "nested too deeply");
    bool is_map = type->type == SCHEMA_MAP;
    if (!*value)
        *value = json_new(self->arena, is_map ? JSON_OBJECT : JSON_ARRAY);
    self->depth++;
    bool is_read = is_map ? read_entry(self, *value, type, field, path)
                          : read_item(self, *value, type, field, path);
    self->depth--;
    return is_read;
}

/* Likewise. It becomes NULL for the empty strings that Go sends, and leaves out of its JSON. */
static inline bool read_field(decoder *self, json **value, const schema_field *known,
                              const wire_field *field, const field_path *outer) {
    const schema *type = known->schema;
    if (type->type == SCHEMA_STRING && field->type == WIRE_BYTES) {
        bool is_unset = field->data.length == 0 && !known->is_pointer;
        *value = is_unset ? NULL : new_text(self, field->data);
        return is_unset || *value;
    }
    const field_path *path = PATH_FIELD(outer, known->name);
    if (type->type == SCHEMA_MAP || (type->type == SCHEMA_LIST && !type->is_wrapped))
        return read_repeated(self, value, type, field, path);
    if (*value && (type->type == SCHEMA_STRUCT || type->is_wrapped || type->alternatives))
        return refuse(self, path, "the field appears twice");
    *value = read_value(self, type, field, path);
    return *value != NULL;
}

/* `step` is the first within a nest. Returns the step after its END. */
static const int16_t *leave_nest(const int16_t *step) {
    while (*step != SCHEMA_WIRE_END)
        step = *step >= 0 ? step + 1 : leave_nest(step + 1);
    return step + 1;
}

/* The step for that number, from `step` on; or NULL. */
static inline const int16_t *find_step(const schema_field *fields, const int16_t *step,
                                       uint32_t number) {
    while (*step != SCHEMA_WIRE_END) {
        if (number == (*step >= 0 ? fields[*step].number : (uint32_t)SCHEMA_WIRE_NEST(*step)))
            return step;
        step = *step >= 0 ? step + 1 : leave_nest(step + 1);
    }
    return NULL;
}

static void note_unknown(decoder *self, const field_path *path, uint32_t number) {
    if (!self->unknown)
        return;
    buffer place = {0};
    field_path_write(&place, path);
    buffer_printf(&place, "%s#%u", path ? "." : "", number);
    json_append(self->unknown, new_text(self, buffer_bytes(&place)));
    buffer_free(&place);
}

/* Fields nearly always come in the order of the steps, so each search goes on from the last. */
static bool read_steps(decoder *self, json **values, const schema_field *fields,
                       const int16_t *steps, bytes message, const field_path *path) {
    const int16_t *step = steps;
    while (message.length > 0) {
        wire_field field;
        if (!wire_read_field(&field, &message))
            return refuse(self, path, MALFORMED);
        const int16_t *found = find_step(fields, step, field.number);
        if (!found && !(found = find_step(fields, steps, field.number))) {
            note_unknown(self, path, field.number);
            continue;
        }

        step = found;
        if (*step < 0 && field.type != WIRE_BYTES)
            return refuse(self, path, WRONG_TYPE);
        if (*step < 0 ? !read_steps(self, values, fields, step + 1, field.data, path)
                      : !read_field(self, &values[*step], &fields[*step], &field, path))
            return false;
    }
    return true;
}

static json *read_union(decoder *self, const schema *type, bytes message, const field_path *path) {
    static const int16_t steps[] = {0, 1, SCHEMA_WIRE_END};
    json *values[SCHEMA_ALTERNATIVE_COUNT] = {0};
    if (!read_steps(self, values, type->alternatives, steps, message, path))
        return NULL;
    if (values[1] || values[0])
        return values[1] ? values[1] : values[0];
    return type->alternatives[0].is_pointer ? json_new_null(self->arena)
                                            : json_new_boolean(self->arena, false);
}

static inline json *finish_field(decoder *self, const schema_field *field, json *value) {
    if (!value)
        return schema_unset_field(self->arena, field);
    if (field->schema->type == SCHEMA_MAP)
        json_sort_members(value);
    return schema_field_omits(field, value) ? NULL : value;
}

/* `values` has one for each field, or NULL. */
static json *finish_struct(decoder *self, const schema *type, json *const *values) {
    uint8_t shown[SCHEMA_MOST_WIRE_FIELDS];
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        if (values[i] || !schema_field_omits_zero_value(&type->fields[i]))
            shown[count++] = (uint8_t)i;
    }

    json *object = arena_alloc(self->arena, sizeof *object + count * sizeof(json_member));
    if (!object)
        return NULL;
    json_member *members = (json_member *)(object + 1);
    uint32_t length = 0;
    for (size_t i = 0; i < count; i++) {
        const schema_field *field = &type->fields[shown[i]];
        json *value = finish_field(self, field, values[shown[i]]);
        if (value)
            members[length++] = json_member_of(schema_field_key(field), value);
    }
    *object =
        (json){JSON_OBJECT, length, (uint32_t)count, .members = members, .arena = self->arena};
    return object;
}

static json *read_struct(decoder *self, const schema *type, bytes message, const field_path *path) {
    if (self->depth == JSON_MAX_DEPTH)
        return refuse(self, path, "nested too deeply");
    json *values[SCHEMA_MOST_WIRE_FIELDS];
    memset((void *)values, 0, type->field_count * sizeof(json *));
    self->depth++;
    bool is_read = read_steps(self, values, type->fields, type->wire, message, path);
    self->depth--;
    return is_read ? finish_struct(self, type, values) : NULL;
}

static wire_type wire_type_of(const schema *type) {
    if (type->type == SCHEMA_BOOLEAN || type->type == SCHEMA_INT32 || type->type == SCHEMA_INT64)
        return WIRE_VARINT;
    return type->type == SCHEMA_NUMBER ? WIRE_FIXED64 : WIRE_BYTES;
}

static json *read_value(decoder *self, const schema *type, const wire_field *field,
                        const field_path *path) {
    if (field->type != wire_type_of(type))
        return refuse(self, path, WRONG_TYPE);
    switch (type->type) {
    case SCHEMA_ANY:
        return type->alternatives ? read_union(self, type, field->data, path)
                                  : read_raw_json(self, field->data, path);
    case SCHEMA_BOOLEAN:
        return json_new_boolean(self->arena, field->bits != 0);
    case SCHEMA_INT32:
        return json_new_integer(self->arena, (int32_t)field->bits);
    case SCHEMA_INT64:
        return json_new_integer(self->arena, (int64_t)field->bits);
    case SCHEMA_NUMBER:
        return read_number(self, field->bits, path);
    case SCHEMA_STRING:
        return new_text(self, field->data);
    case SCHEMA_BYTES:
        return read_bytes(self, field->data);
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        return read_time(self, type->type == SCHEMA_MICRO_TIME, field->data, path);
    case SCHEMA_QUANTITY:
        return read_quantity(self, field->data, path);
    case SCHEMA_INT_OR_STRING:
        return read_int_or_string(self, field->data, path);
    case SCHEMA_LIST:
        return read_wrapped_list(self, type, field->data, path);
    default:
        return read_struct(self, type, field->data, path);
    }
}

lw_error *protobuf_decode_message(json **out, arena *arena, const schema *type, bytes message) {
    return protobuf_decode_noting_unknown(out, arena, type, message, NULL);
}

lw_error *protobuf_decode_noting_unknown(json **out, arena *arena, const schema *type,
                                         bytes message, json *unknown) {
    decoder self = {.arena = arena, .unknown = unknown};
    json *value = read_value(&self, type, &(wire_field){.type = WIRE_BYTES, .data = message}, NULL);
    *out = arena->failed ? NULL : value;
    return *out || self.error ? self.error : error_out_of_memory();
}
