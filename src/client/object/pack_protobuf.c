/* A short cut from protobuf to an object, without a tree, for messages as Go writes them: with
 * their fields, and the keys of their maps, in order. It judges nothing: at anything else, a fault
 * or a lack of memory it gives up, and leaves the message to the decoder. False stands for that. */
#include "object/pack_text.h"

#include "quantity.h"
#include "schema/go_values.h"
#include "schema/protobuf.h"
#include "schema/wire.h"
#include "json/plain.h"

enum {
    DEEPEST_STRUCT = 64, /* only the schema in a CRD goes deeper */
    FIELD_KEY_SLOTS = 4096,
};

/* The key number of a field, which is quicker to find by its address than by its name. The first
 * field to come to a slot keeps it. */
typedef struct field_key {
    _Atomic(const schema_field *) field;
    atomic_uint number;
} field_key;

static field_key field_keys[FIELD_KEY_SLOTS];

/* The fields of a message. */
typedef struct field_reader {
    wire_field next; /* its number is UINT32_MAX at the end */
    bytes rest;
} field_reader;

/* Where the members of a struct start, by the index of their fields. */
typedef struct struct_members {
    uint64_t present;
    size_t starts[SCHEMA_MOST_WIRE_FIELDS];
} struct_members;

JSON_INLINE bool advance(field_reader *self) {
    uint32_t previous = self->next.number;
    if (self->rest.length > 0)
        return wire_read_field(&self->next, &self->rest) && self->next.number >= previous;
    self->next.number = UINT32_MAX;
    return true;
}

/* Passes the fields that this release does not know. */
JSON_INLINE bool advance_to(field_reader *self, uint32_t number) {
    while (self->next.number < number) {
        if (!advance(self))
            return false;
    }
    return true;
}

JSON_INLINE bool pack_string(text_packer *self, packed_key key, bytes text) {
    packer *out = &self->packer;
    uint8_t *payload = packer_begin(out, key, LW_TYPE_STRING, text.length + 1);
    if (!payload)
        return false;
    if (json_copy_if_plain((char *)payload, text)) {
        payload[text.length] = '\0';
        out->at = payload + text.length + 1;
        return true;
    }
    out->starts++; /* takes the value back */
    const json *checked = json_new_text_from_bytes(&self->scratch, text);
    return checked && packer_add_scalar(out, key, checked);
}

/* For the values that are too rare to be worth a second reader. NULL unless it is a scalar. */
static const json *decode_scalar(text_packer *self, const schema *type, bytes message) {
    json *value = NULL;
    lw_error_free(protobuf_decode_message(&value, &self->scratch, type, message));
    return json_is(value, JSON_ARRAY) || json_is(value, JSON_OBJECT) ? NULL : value;
}

/* The content of a quantity or of raw JSON, or nothing. */
static bytes only_field(bytes message) {
    wire_field part = {.type = WIRE_BYTES};
    return wire_read_message(&part, 1, message) ? part.data : (bytes){0};
}

static size_t pack_members(text_packer *self, const schema *type, bytes message, int depth);

static bool pack_struct(text_packer *self, packed_key key, const schema *type, bytes message,
                        int depth) {
    size_t count = pack_members(self, type, message, depth + 1);
    return count != SIZE_MAX && packer_add_container(&self->packer, key, LW_TYPE_MAP, count);
}

/* `field` is NULL for an item or an entry, which is never left out. */
static bool pack_message(text_packer *self, packed_key key, const schema_field *field,
                         const schema *type, bytes message, int depth) {
    if (type->type == SCHEMA_QUANTITY || (type->type == SCHEMA_ANY && !type->alternatives)) {
        bytes text = only_field(message);
        if (type->type == SCHEMA_ANY && text.length > 0 && *text.data == '{')
            return text_packer_add_map(self, key, text, depth);
        if (type->type == SCHEMA_QUANTITY && quantity_is_simple(text))
            return pack_string(self, key, text);
    }
    const json *value = decode_scalar(self, type, message);
    return value && ((field && schema_field_omits(field, value)) ||
                     packer_add_scalar(&self->packer, key, value));
}

JSON_INLINE bool pack_value(text_packer *self, packed_key key, const schema_field *field,
                            const schema *type, const wire_field *given, int depth) {
    if (given->type == WIRE_BYTES) {
        if (type->type == SCHEMA_STRING)
            return pack_string(self, key, given->data);
        return type->type == SCHEMA_STRUCT
                   ? pack_struct(self, key, type, given->data, depth)
                   : pack_message(self, key, field, type, given->data, depth);
    }
    json value = {JSON_INTEGER, .integer = (int64_t)given->bits};
    if (type->type == SCHEMA_BOOLEAN)
        value = (json){JSON_BOOLEAN, .boolean = given->bits != 0};
    else if (type->type == SCHEMA_INT32)
        value.integer = (int32_t)given->bits;
    else if (type->type != SCHEMA_INT64)
        return false;
    return given->type == WIRE_VARINT && packer_add_scalar(&self->packer, key, &value);
}

static bool is_before(bytes a, bytes b) {
    int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order != 0 ? order < 0 : a.length < b.length;
}

/* `*previous` is the key of the entry before; its data is NULL at first. */
static bool pack_entry(text_packer *self, bytes *previous, const schema *type,
                       const wire_field *entry, int depth) {
    wire_field parts[] = {{.type = WIRE_BYTES}, {.type = WIRE_BYTES}};
    if (entry->type != WIRE_BYTES || !wire_read_message(parts, COUNT_OF(parts), entry->data))
        return false;
    bytes name = parts[WIRE_ENTRY_KEY - 1].data;
    if (!name.data || json_plain_prefix(name.data, name.length) < name.length ||
        (previous->data && !is_before(*previous, name)))
        return false;
    *previous = name;
    packed_key key = WITHOUT_KEY;
    return packer_add_key(&key, &self->packer, name) &&
           pack_value(self, key, NULL, type, &parts[WIRE_ENTRY_VALUE - 1], depth);
}

static bool pack_repeated(text_packer *self, packed_key key, const schema *type,
                          field_reader *reader, int depth) {
    bool is_map = type->type == SCHEMA_MAP;
    bytes previous = {0};
    size_t count = 0;
    for (uint32_t number = reader->next.number; reader->next.number == number; count++) {
        const wire_field *item = &reader->next;
        if (!(is_map ? pack_entry(self, &previous, type->element, item, depth + 1)
                     : pack_value(self, WITHOUT_KEY, NULL, type->element, item, depth + 1)) ||
            !advance(reader))
            return false;
    }
    return packer_add_container(&self->packer, key, is_map ? LW_TYPE_MAP : LW_TYPE_ARRAY, count);
}

static bool learn_field_key(packed_key *out, text_packer *self, const schema_field *field,
                            field_key *slot) {
    if (!packer_add_key(out, &self->packer, json_key_bytes(schema_field_key(field))))
        return false;
    if (*out < KEY_NUMBERS && !slot->field &&
        atomic_compare_exchange_strong(&slot->field, &(const schema_field *){NULL}, field))
        slot->number = (unsigned)*out;
    return true;
}

JSON_INLINE bool add_field_key(packed_key *out, text_packer *self, const schema_field *field) {
    field_key *slot = &field_keys[(uintptr_t)field / sizeof *field % FIELD_KEY_SLOTS];
    *out = slot->field == field ? slot->number : NO_KEY_NUMBER;
    return LIKELY(*out != NO_KEY_NUMBER) || learn_field_key(out, self, field, slot);
}

static bool pack_unset(text_packer *self, const schema_field *field, int depth) {
    packed_key key = WITHOUT_KEY;
    if (!add_field_key(&key, self, field))
        return false;
    if (field->schema->type == SCHEMA_STRUCT && !field->is_pointer)
        return pack_struct(self, key, field->schema, (bytes){0}, depth);
    const json *value = schema_unset_field(&self->scratch, field);
    return value && packer_add_scalar(&self->packer, key, value);
}

/* Go sends an empty string, a zero or a false that it leaves out of its JSON. */
JSON_INLINE bool is_left_out(const schema_field *field, const wire_field *given) {
    if (field->is_pointer || !field->omits_empty)
        return false;
    schema_type type = field->schema->type;
    if (given->type == WIRE_BYTES)
        return type == SCHEMA_STRING && given->data.length == 0;
    return given->type == WIRE_VARINT &&
           (type == SCHEMA_INT32
                ? (int32_t)given->bits == 0
                : (type == SCHEMA_BOOLEAN || type == SCHEMA_INT64) && !given->bits);
}

/* The reader is at the field, and moves past all of it. */
JSON_INLINE bool pack_field(text_packer *self, const schema_field *field, field_reader *reader,
                            int depth) {
    const schema *type = field->schema;
    if (!is_left_out(field, &reader->next)) {
        packed_key key = WITHOUT_KEY;
        if (!add_field_key(&key, self, field))
            return false;
        if (type->type == SCHEMA_MAP || (type->type == SCHEMA_LIST && !type->is_wrapped))
            return pack_repeated(self, key, type, reader, depth);
        if (!pack_value(self, key, field, type, &reader->next, depth))
            return false;
    }
    return advance(reader) && reader->next.number != field->number;
}

static const int16_t *pack_steps(text_packer *self, struct_members *members,
                                 const schema_field *fields, const int16_t *step, bytes message,
                                 int depth);

/* `step` opens it. Returns the step after its END, or NULL. */
static const int16_t *pack_nest(text_packer *self, struct_members *members,
                                const schema_field *fields, const int16_t *step,
                                field_reader *reader, int depth) {
    uint32_t number = (uint32_t)SCHEMA_WIRE_NEST(*step);
    bytes message = {0};
    if (!advance_to(reader, number))
        return NULL;
    if (reader->next.number == number) {
        message = reader->next.data;
        if (reader->next.type != WIRE_BYTES || !advance(reader) || reader->next.number == number)
            return NULL;
    }
    return pack_steps(self, members, fields, step + 1, message, depth);
}

/* Walks the steps and the message side by side. Returns the step after the END, or NULL. */
static const int16_t *pack_steps(text_packer *self, struct_members *members,
                                 const schema_field *fields, const int16_t *step, bytes message,
                                 int depth) {
    field_reader reader = {.rest = message};
    packer *out = &self->packer;
    while (*step != SCHEMA_WIRE_END) {
        if (*step < 0) {
            step = pack_nest(self, members, fields, step, &reader, depth);
            if (!step)
                return NULL;
            continue;
        }
        int index = *step++;
        const schema_field *field = &fields[index];
        if (!advance_to(&reader, field->number))
            return NULL;
        bool is_given = reader.next.number == field->number;
        if (!is_given && schema_field_omits_zero_value(field))
            continue;

        ptrdiff_t height = out->end - out->starts;
        if (!(is_given ? pack_field(self, field, &reader, depth) : pack_unset(self, field, depth)))
            return NULL;
        if (out->end - out->starts > height) {
            members->present |= UINT64_C(1) << index;
            members->starts[index] = out->starts[0];
        }
    }
    return advance_to(&reader, UINT32_MAX) ? step + 1 : NULL;
}

/* Leaves them in the order of their keys, which is that of the fields. Returns how many there are,
 * or SIZE_MAX. */
static size_t pack_members(text_packer *self, const schema *type, bytes message, int depth) {
    struct_members members;
    members.present = 0;
    ptrdiff_t height = self->packer.end - self->packer.starts;
    if (depth > DEEPEST_STRUCT ||
        !pack_steps(self, &members, type->fields, type->wire, message, depth))
        return SIZE_MAX;
    size_t *first = self->packer.end - height;
    for (uint64_t left = members.present; left; left &= left - 1)
        *--first = members.starts[__builtin_ctzll(left)];
    return (size_t)(self->packer.end - height - first);
}

bool object_from_usual_protobuf(lw_object **out, const schema *type, bytes message,
                                const object_kind *kind) {
    text_packer self;
    text_packer_open(&self);
    size_t count = pack_members(&self, type, message, 1);
    bool is_whole = count != SIZE_MAX && text_packer_add_kind(&self, &count, kind) &&
                    packer_add_container(&self.packer, WITHOUT_KEY, LW_TYPE_MAP, count);
    *out = text_packer_close(&self, is_whole);
    return *out != NULL;
}
