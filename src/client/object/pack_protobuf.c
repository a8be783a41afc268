/* A short cut from protobuf to an object, without a tree, for messages as Go writes them: with
 * their fields, and the keys of their maps, in order. It judges nothing: at anything else, a fault
 * or a lack of memory it gives up, and leaves the message to the decoder. False and NULL stand for
 * that. */
#include "object/pack_text.h"

#include "object/cursor.h"
#include "quantity.h"
#include "schema/go_values.h"
#include "schema/protobuf.h"
#include "json/plain.h"

enum {
    DEEPEST_STRUCT = 64, /* only the schema in a CRD goes deeper */
    FIELD_KEY_SLOTS = 4096,
};

/* Keys. */

/* The key number of a field, which is quicker to find by its address than by its name. The first
 * field to come to a slot keeps it. */
typedef struct field_key {
    _Atomic(const schema_field *) field;
    atomic_uint number;
} field_key;

static field_key field_keys[FIELD_KEY_SLOTS];

static packed_key learn_field_key(packer *out, const schema_field *field, field_key *slot) {
    packed_key key = WITHOUT_KEY;
    if (!packer_add_key(&key, out, json_key_bytes(schema_field_key(field))))
        return WITHOUT_KEY;
    if (key < KEY_NUMBERS && !slot->field &&
        atomic_compare_exchange_strong(&slot->field, &(const schema_field *){NULL}, field))
        slot->number = (unsigned)key;
    return key;
}

/* WITHOUT_KEY for a lack of memory. */
ALWAYS_INLINE packed_key add_field_key(packer *out, const schema_field *field) {
    field_key *slot = &field_keys[(uintptr_t)field / sizeof *field % FIELD_KEY_SLOTS];
    unsigned number = slot->field == field ? slot->number : NO_KEY_NUMBER;
    return LIKELY(number != NO_KEY_NUMBER) ? number : learn_field_key(out, field, slot);
}

/* Values. `depth` counts the containers that they are in. */

static bool pack_unusual_string(text_packer *self, packed_key key, bytes text) {
    const json *checked = json_new_text_from_bytes(&self->scratch, text);
    return checked && packer_add_scalar(&self->packer, key, checked);
}

ALWAYS_INLINE bool pack_string(text_packer *self, packed_key key, bytes text) {
    packer *out = &self->packer;
    uint8_t *payload = packer_begin(out, key, LW_TYPE_STRING, text.length + 1);
    if (!payload)
        return false;
    if (!LIKELY(json_copy_if_plain((char *)payload, text))) {
        out->starts++; /* takes the value back */
        return pack_unusual_string(self, key, text);
    }
    payload[text.length] = '\0';
    out->at = payload + text.length + 1;
    return true;
}

ALWAYS_INLINE bool pack_number(packer *out, packed_key key, schema_type type, int64_t value) {
    bool is_boolean = type == SCHEMA_BOOLEAN;
    if (type == SCHEMA_INT32 && value != (int32_t)value)
        return false;
    uint8_t *payload = packer_begin(out, key, is_boolean ? LW_TYPE_BOOLEAN : LW_TYPE_INTEGER, 0);
    if (payload)
        out->at = varint_write(payload, is_boolean ? value != 0 : zigzag_encode(value));
    return payload != NULL;
}

/* The content of a quantity or of raw JSON, or nothing. */
static bytes only_field(bytes message) {
    cursor from;
    bytes content = {0};
    bool is_alone = cursor_open(&from, message) && cursor_number(&from) == WIRE_ONLY_FIELD &&
                    cursor_read_bytes(&content, &from) && from.tag == CURSOR_END;
    return is_alone ? content : (bytes){0};
}

/* Any message but a struct. The rare ones are not worth a second reader. */
static bool pack_special(text_packer *self, packed_key key, const schema_field *field,
                         const schema *type, bytes message, int depth) {
    bytes text = only_field(message);
    if (type->type == SCHEMA_QUANTITY && quantity_is_simple(text))
        return pack_string(self, key, text);
    if (type->type == SCHEMA_ANY && !type->alternatives && text.length > 0 && *text.data == '{')
        return text_packer_add_map(self, key, text, depth);

    json *value = NULL;
    lw_error_free(protobuf_decode_message(&value, &self->scratch, type, message));
    return value && value->type != JSON_ARRAY && value->type != JSON_OBJECT &&
           !(field && schema_field_omits(field, value)) &&
           packer_add_scalar(&self->packer, key, value);
}

static bool pack_struct(text_packer *self, packed_key key, const schema *type, bytes message,
                        int depth);

ALWAYS_INLINE bool is_varint(const schema *type) {
    return type->type == SCHEMA_BOOLEAN || type->type == SCHEMA_INT32 || type->type == SCHEMA_INT64;
}

/* `field` is NULL for an item or an entry. */
ALWAYS_INLINE bool pack_value(text_packer *self, packed_key key, const schema_field *field,
                              const schema *type, cursor *from, int depth) {
    uint64_t bits = 0;
    bytes content;
    if (is_varint(type))
        return cursor_read_bits(&bits, from) &&
               pack_number(&self->packer, key, type->type, (int64_t)bits);
    if (!cursor_read_bytes(&content, from))
        return false;
    if (type->type == SCHEMA_STRING)
        return pack_string(self, key, content);
    return type->type == SCHEMA_STRUCT ? pack_struct(self, key, type, content, depth)
                                       : pack_special(self, key, field, type, content, depth);
}

/* Lists and maps. */

static bool is_before(bytes a, bytes b) {
    int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order != 0 ? order < 0 : a.length < b.length;
}

/* `*previous` is the key of the entry before; its data is NULL at first. */
static bool pack_entry(text_packer *self, bytes *previous, const schema *type, bytes entry,
                       int depth) {
    cursor from;
    bytes name;
    if (!cursor_open(&from, entry) || cursor_number(&from) != WIRE_ENTRY_KEY ||
        !cursor_read_bytes(&name, &from) || cursor_number(&from) != WIRE_ENTRY_VALUE)
        return false;
    if (json_plain_prefix(name.data, name.length) < name.length ||
        (previous->data && !is_before(*previous, name)))
        return false;
    *previous = name;
    packed_key key = WITHOUT_KEY;
    return packer_add_key(&key, &self->packer, name) &&
           pack_value(self, key, NULL, type, &from, depth) && from.tag == CURSOR_END;
}

ALWAYS_INLINE bool is_repeated(const schema *type) {
    return type->type == SCHEMA_MAP || (type->type == SCHEMA_LIST && !type->is_wrapped);
}

ALWAYS_INLINE bool pack_repeated(text_packer *self, packed_key key, const schema *type,
                                 cursor *from, int depth) {
    bool is_map = type->type == SCHEMA_MAP;
    bytes previous = {0};
    size_t count = 0;
    for (uint32_t tag = from->tag; from->tag == tag; count++) {
        bytes entry = {0};
        if (is_map && !cursor_read_bytes(&entry, from))
            return false;
        bool is_packed = is_map
                             ? pack_entry(self, &previous, type->element, entry, depth + 1)
                             : pack_value(self, WITHOUT_KEY, NULL, type->element, from, depth + 1);
        if (!is_packed)
            return false;
    }
    return packer_add_container(&self->packer, key, is_map ? LW_TYPE_MAP : LW_TYPE_ARRAY, count);
}

/* Structs. */

/* Where the members of one start, by the index of their fields. */
typedef struct struct_members {
    const schema_field *fields;
    int depth;
    uint64_t present;
    size_t starts[SCHEMA_MOST_WIRE_FIELDS];
} struct_members;

static bool pack_unset(text_packer *self, packed_key key, const schema_field *field, int depth) {
    if (field->schema->type == SCHEMA_STRUCT && !field->is_pointer)
        return pack_struct(self, key, field->schema, bytes_of(""), depth);
    const json *value = schema_unset_field(&self->scratch, field);
    return value && packer_add_scalar(&self->packer, key, value);
}

/* Go sends the empty strings, zeros and so on that it leaves out of its JSON. */
ALWAYS_INLINE bool is_left_out(const schema_field *field, const cursor *from) {
    return from->at < from->end && *from->at == 0 && !field->is_pointer &&
           schema_field_omits_zero_value(field) && !is_repeated(field->schema) &&
           cursor_type(from) == (is_varint(field->schema) ? WIRE_VARINT : WIRE_BYTES) &&
           field->schema->type != SCHEMA_NUMBER;
}

/* For these two, the cursor is at that field or beyond it. */

ALWAYS_INLINE bool pack_member(text_packer *self, const schema_field *field, cursor *from,
                               int depth) {
    packed_key key = add_field_key(&self->packer, field);
    if (key == WITHOUT_KEY)
        return false;
    if (cursor_number(from) != field->number)
        return pack_unset(self, key, field, depth);
    if (is_repeated(field->schema))
        return pack_repeated(self, key, field->schema, from, depth);
    return pack_value(self, key, field, field->schema, from, depth);
}

ALWAYS_INLINE bool pack_field(text_packer *self, struct_members *members, int index, cursor *from) {
    const schema_field *field = &members->fields[index];
    bool is_given = cursor_number(from) == field->number;
    if (!is_given && schema_field_omits_zero_value(field))
        return true;
    if (is_given && is_left_out(field, from)) {
        from->at++;
        return cursor_read_tag(from);
    }

    if (!pack_member(self, field, from, members->depth))
        return false;
    members->present |= UINT64_C(1) << index;
    members->starts[index] = self->packer.starts[0];
    return true;
}

/* Walks the steps and the message side by side. Returns the step after the END. */
static const int16_t *pack_steps(text_packer *self, struct_members *members, const int16_t *step,
                                 bytes message) {
    cursor from;
    uint32_t previous_number = 0;
    if (!cursor_open(&from, message))
        return NULL;
    for (int index; (index = *step++) != SCHEMA_WIRE_END;) {
        uint32_t number =
            index >= 0 ? members->fields[index].number : (uint32_t)SCHEMA_WIRE_NEST(index);
        if (!cursor_pass_unknown(&from, previous_number, number))
            return NULL;
        previous_number = number;
        if (index >= 0) {
            if (!pack_field(self, members, index, &from))
                return NULL;
            continue;
        }
        bytes nest = bytes_of("");
        if (cursor_number(&from) == number && !cursor_read_bytes(&nest, &from))
            return NULL;
        if (!(step = pack_steps(self, members, step, nest)))
            return NULL;
    }
    return cursor_pass_unknown(&from, previous_number, CURSOR_END >> WIRE_TYPE_BITS) ? step : NULL;
}

/* Leaves them in the order of their keys, which is that of the fields, and counts them. */
ALWAYS_INLINE bool pack_members(text_packer *self, size_t *count, const schema *type, bytes message,
                                int depth) {
    struct_members members; /* too large to zero */
    members.fields = type->fields;
    members.depth = depth;
    members.present = 0;
    size_t height = (size_t)(self->packer.end - self->packer.starts);
    if (depth > DEEPEST_STRUCT || !pack_steps(self, &members, type->wire, message))
        return false;

    /* They are on the packer's stack in the order of the wire. The stack may have moved. */
    size_t *first = self->packer.end - height;
    *count = (size_t)(first - self->packer.starts);
    for (uint64_t left = members.present; left; left &= left - 1)
        *--first = members.starts[__builtin_ctzll(left)];
    return true;
}

static bool pack_struct(text_packer *self, packed_key key, const schema *type, bytes message,
                        int depth) {
    size_t count = 0;
    return pack_members(self, &count, type, message, depth + 1) &&
           packer_add_container(&self->packer, key, LW_TYPE_MAP, count);
}

bool object_from_usual_protobuf(lw_object **out, const schema *type, bytes message,
                                const object_kind *kind) {
    text_packer self;
    text_packer_open(&self);
    size_t count = 0;
    bool is_whole = pack_members(&self, &count, type, message.data ? message : bytes_of(""), 1) &&
                    text_packer_add_kind(&self, &count, kind) &&
                    packer_add_container(&self.packer, WITHOUT_KEY, LW_TYPE_MAP, count);
    *out = text_packer_close(&self, is_whole);
    return *out != NULL;
}
