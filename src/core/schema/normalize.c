/* What a trip through Go's types does to JSON. Containers are edited in place; any other value that
 * must change is replaced, since another tree may hold it too. */
#include "schema/schema.h"

#include "base64.h"
#include "clock.h"
#include "errors.h"
#include "quantity.h"
#include "schema/go_values.h"

enum {
    MOST_UNKNOWN_FIELDS = 100,
    LONGEST_SHOWN_VALUE = 64,
    SECONDS_LENGTH = sizeof "2006-01-02T15:04:05" - 1,
    MICROSECOND_DIGITS = 6,
};

/* Every function returns the normalised value, or NULL after an error or short of memory. */
typedef struct normalizer {
    arena *arena;
    json *unknown;
    lw_error *error;
} normalizer;

static json *normalize_any(normalizer *self, const schema *type, json *value,
                           const field_path *path);

/* Most values are strings, which are spared the call. */
static inline json *normalize(normalizer *self, const schema *type, json *value,
                              const field_path *path) {
    bool is_string = type->type == SCHEMA_STRING && value->type == JSON_STRING;
    return is_string ? value : normalize_any(self, type, value, path);
}

static json *refuse(normalizer *self, const json *value, const field_path *path,
                    const char *expected) {
    buffer message = {0};
    field_path_write(&message, path);
    buffer_printf(&message, "%sexpected %s, found ", path ? ": " : "", expected);
    if (value->type == JSON_REAL)
        buffer_append_text(&message, "a floating-point number");
    else if (value->type < JSON_ARRAY && value->length <= LONGEST_SHOWN_VALUE)
        json_write(&message, value);
    else
        buffer_append_text(&message, json_type_name(value));
    const char *text = buffer_text(&message);
    self->error =
        message.failed ? error_out_of_memory() : lw_error_new(LW_ERROR_BAD_INPUT, "%s", text);
    buffer_free(&message);
    return NULL;
}

/* Frees `text`. */
static json *text_from_buffer(arena *arena, buffer *text) {
    const char *content = buffer_text(text);
    json *value = text->failed ? NULL : json_new_text(arena, content);
    buffer_free(text);
    return value;
}

static bool is_int32(const json *value) {
    return value->type == JSON_INTEGER && value->integer >= INT32_MIN &&
           value->integer <= INT32_MAX;
}

/* Go takes an array of bytes in place of base64. */
static bool read_bytes(buffer *out, const json *value) {
    if (value->type == JSON_STRING)
        return base64_decode(out, (bytes){value->text, value->length}, BASE64_PADDED);
    JSON_EACH_ITEM(item, value) {
        bool is_byte = item->type == JSON_INTEGER && (uint64_t)item->integer <= UINT8_MAX;
        if (!is_byte && item->type != JSON_NULL)
            return false;
        buffer_append_char(out, (char)(is_byte ? item->integer : 0));
    }
    return value->type == JSON_ARRAY;
}

static json *normalize_bytes(normalizer *self, json *value, const field_path *path) {
    buffer data = {0};
    if (!read_bytes(&data, value)) {
        buffer_free(&data);
        /* The text may be a secret, so it is not shown. */
        json hidden = {.type = value->type, .length = UINT32_MAX};
        return refuse(self, value->type == JSON_STRING ? &hidden : value, path, "base64");
    }
    buffer text = {.failed = data.failed};
    base64_encode(&text, buffer_bytes(&data), BASE64_PADDED);
    buffer_free(&data);
    if (!text.failed && value->type == JSON_STRING &&
        bytes_equal(buffer_bytes(&text), (bytes){value->text, value->length})) {
        buffer_free(&text);
        return value;
    }
    return text_from_buffer(self->arena, &text);
}

static bool has_microseconds(const char *time) {
    return time[SECONDS_LENGTH] == '.' &&
           strspn(time + SECONDS_LENGTH + 1, "0123456789") == MICROSECOND_DIGITS;
}

static json *normalize_time(normalizer *self, bool is_micro, json *value, const field_path *path) {
    int64_t unix_us = 0;
    if (!timestamp_parse(json_text(value), &unix_us) ||
        (is_micro && !has_microseconds(value->text)))
        return refuse(self, value, path,
                      is_micro ? "a time such as 2006-01-02T15:04:05.000000Z"
                               : "a time such as 2006-01-02T15:04:05Z");
    if (unix_us == GO_ZERO_TIME_SECONDS * MICROSECONDS_PER_SECOND)
        return json_new_null(self->arena);
    if (value->text[SECONDS_LENGTH + (is_micro ? 1 + MICROSECOND_DIGITS : 0)] == 'Z')
        return value;
    timestamp utc = is_micro ? timestamp_microseconds(unix_us) : timestamp_seconds(unix_us);
    return json_new_text(self->arena, utc.text);
}

static json *without_outer_spaces(arena *arena, json *value) {
    bytes text = {value->text, value->length};
    for (; text.length > 0 && text.data[0] == ' '; text.length--)
        text.data++;
    while (text.length > 0 && text.data[text.length - 1] == ' ')
        text.length--;
    return text.length == value->length ? value : json_new_text_from_bytes(arena, text);
}

static json *normalize_quantity(normalizer *self, json *value, const field_path *path) {
    json *spelling = NULL;
    if (value->type == JSON_STRING) {
        spelling = without_outer_spaces(self->arena, value);
    } else if (value->type == JSON_INTEGER || value->type == JSON_REAL) {
        buffer text = {0};
        json_write(&text, value);
        spelling = text_from_buffer(self->arena, &text);
    } else {
        return refuse(self, value, path, "a quantity such as 250m or 64Mi");
    }
    if (!spelling || quantity_is_simple((bytes){spelling->text, spelling->length}))
        return spelling;

    quantity amount;
    if (!quantity_parse(&amount, spelling->text))
        return refuse(self, value, path, "a quantity such as 250m or 64Mi");
    return amount.keeps_spelling ? spelling
                                 : json_new_text(self->arena, quantity_to_text(&amount).text);
}

static bool note_unknown(normalizer *self, const field_path *path) {
    if (!self->unknown || json_count(self->unknown) >= MOST_UNKNOWN_FIELDS)
        return true;
    buffer name = {0};
    field_path_write(&name, path);
    return json_append(self->unknown, text_from_buffer(self->unknown->arena, &name)) != NULL;
}

/* Where a walk through the fields of a struct stands. */
typedef struct field_walk {
    const schema_field *next;
    const schema_field *end;
    bool lacks_field; /* it has passed one that Go prints even when it is not set */
} field_walk;

/* Moves past the field of `member`, and returns it; NULL if there is none. */
static inline const schema_field *walk_to(field_walk *self, const json_member *member) {
    for (; self->next != self->end; self->next++) {
        int order = json_order_keys(schema_field_key(self->next), json_member_key(member));
        if (order >= 0)
            return order == 0 ? self->next++ : NULL;
        self->lacks_field |= !schema_field_omits_zero_value(self->next);
    }
    return NULL;
}

/* Walks the members and the fields side by side, since both are sorted. */
static json *normalize_struct(normalizer *self, const schema *type, json *object,
                              const field_path *path) {
    field_walk fields = {type->fields, type->fields ? type->fields + type->field_count : NULL};
    field_path here = {.parent = path};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < object->length; i++) {
        json_member member = object->members[i];
        const schema_field *field = walk_to(&fields, &member);
        here.name = member.key;
        bool is_sound = true;
        if (!field) {
            is_sound = note_unknown(self, &here);
        } else if (member.value->type == JSON_NULL) {
            fields.lacks_field |= !schema_field_omits_zero_value(field);
        } else {
            member.value = normalize(self, field->schema, member.value, &here);
            is_sound = member.value != NULL;
            if (is_sound && !schema_field_omits(field, member.value))
                object->members[kept++] = member;
        }
        if (!is_sound) { /* close the gap, so that the caller still has a tree */
            memmove(&object->members[kept], &object->members[i],
                    (object->length - i) * sizeof member);
            object->length -= i - kept;
            return NULL;
        }
    }
    object->length = kept;

    while (!fields.lacks_field && fields.next != fields.end)
        fields.lacks_field = !schema_field_omits_zero_value(fields.next++);
    if (fields.lacks_field)
        schema_add_zero_fields(type, object);
    return object;
}

static json *normalize_map(normalizer *self, const schema *type, json *map,
                           const field_path *path) {
    JSON_EACH_MEMBER(member, map) {
        json *value = normalize(self, type->element, member->value, PATH_FIELD(path, member->key));
        if (!value)
            return NULL;
        member->value = value;
    }
    return map;
}

static json *normalize_list(normalizer *self, const schema *type, json *list,
                            const field_path *path) {
    for (size_t i = 0; i < list->length; i++) {
        json *item = normalize(self, type->element, list->items[i], PATH_INDEX(path, i));
        if (!item)
            return NULL;
        list->items[i] = item;
    }
    return list;
}

/* These types decode themselves in Go: they report no unknown field, and those that may be a list
 * make null of whatever they cannot use. */
static json *normalize_union(normalizer *self, const schema *type, json *value,
                             const field_path *path) {
    const schema_field *choice = schema_choose_alternative(type, value);
    if (!choice && type->alternatives[0].schema->type == SCHEMA_BOOLEAN)
        return refuse(self, value, path, "a boolean or a schema");
    if (!choice || (value->type == JSON_ARRAY && value->length == 0))
        return json_new_null(self->arena);

    json *unknown = self->unknown;
    self->unknown = NULL;
    value = normalize(self, choice->schema, value, path);
    self->unknown = unknown;
    return value;
}

static json *normalize_any(normalizer *self, const schema *type, json *value,
                           const field_path *path) {
    if (value->type == JSON_NULL)
        return schema_zero_value(self->arena, type);

    switch (type->type) {
    case SCHEMA_ANY:
        return type->alternatives ? normalize_union(self, type, value, path) : value;
    case SCHEMA_BOOLEAN:
        return value->type == JSON_BOOLEAN ? value : refuse(self, value, path, "a boolean");
    case SCHEMA_INT32:
        return is_int32(value) ? value : refuse(self, value, path, "a 32-bit integer");
    case SCHEMA_INT64:
        return value->type == JSON_INTEGER ? value : refuse(self, value, path, "a 64-bit integer");
    case SCHEMA_NUMBER:
        if (value->type == JSON_INTEGER)
            return schema_new_number(self->arena, (double)value->integer);
        return value->type == JSON_REAL ? schema_new_number(self->arena, value->real)
                                        : refuse(self, value, path, "a number");
    case SCHEMA_STRING:
        return value->type == JSON_STRING ? value : refuse(self, value, path, "a string");
    case SCHEMA_BYTES:
        return normalize_bytes(self, value, path);
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
        return normalize_time(self, type->type == SCHEMA_MICRO_TIME, value, path);
    case SCHEMA_QUANTITY:
        return normalize_quantity(self, value, path);
    case SCHEMA_INT_OR_STRING:
        return value->type == JSON_STRING || is_int32(value)
                   ? value
                   : refuse(self, value, path, "a 32-bit integer or a string");
    case SCHEMA_STRUCT:
        return value->type == JSON_OBJECT ? normalize_struct(self, type, value, path)
                                          : refuse(self, value, path, "an object");
    case SCHEMA_MAP:
        return value->type == JSON_OBJECT ? normalize_map(self, type, value, path)
                                          : refuse(self, value, path, "an object");
    case SCHEMA_LIST:
        return value->type == JSON_ARRAY ? normalize_list(self, type, value, path)
                                         : refuse(self, value, path, "an array");
    }
    return value;
}

lw_error *schema_normalize(const schema *self, json *object, json *unknown) {
    if (json_is_absent(object))
        return lw_error_new(LW_ERROR_BAD_INPUT, "expected an object, found %s",
                            json_type_name(object));
    normalizer walk = {.arena = object->arena, .unknown = unknown};
    bool is_done = normalize(&walk, self, object, NULL) && !object->arena->failed;
    return is_done || walk.error ? walk.error : error_out_of_memory();
}
