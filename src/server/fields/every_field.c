/* The fields of a value that comes or goes as a whole, as nearly all of a new object does. They are
 * written straight as the text that will be stored. */
#include "fields/shape.h"

#include "json/plain.h"

#define LEAF "{}"

typedef struct field_writer {
    arena *arena;
    buffer text;
    bool failed;
} field_writer;

enum {
    AMPLE_SIZE = 1000 /* for most, so that the text need not grow */
};

static void write_fields(field_writer *self, shape shape, const json *value);

/* The step to a member, between a comma and a colon. */
static void write_member_step(buffer *out, const json_member *member) {
    static const char start[] = ",\"f:";
    bytes name = json_key_bytes(json_member_key(member));
    buffer_append_text(out, start);
    if (json_copy_if_plain(buffer_reserve(out, name.length), name)) {
        out->length += name.length;
        buffer_append_text(out, "\":");
        return;
    }
    size_t colon = --out->length;
    json_write_text(out, member->key);
    out->data[colon] = ':'; /* over the opening quote */
    buffer_append_char(out, ':');
}

static void write_members(field_writer *self, shape shape, const json *object) {
    JSON_EACH_MEMBER(member, object) {
        write_member_step(&self->text, member);
        if (json_count(member->value) == 0) /* whatever its shape */
            buffer_append_text(&self->text, LEAF);
        else
            write_fields(self, shape_of_member(shape, json_member_key(member)), member->value);
    }
}

/* Likewise. The step holds JSON text, in which only quotes and backslashes are left to escape. */
static void write_item_step(buffer *out, const json_member *item) {
    bytes step = json_key_bytes(json_member_key(item));
    buffer_append_text(out, ",\"");
    char *next = buffer_reserve(out, 2 * step.length);
    for (size_t i = 0; i < step.length; i++) {
        char character = step.data[i];
        if (character == '"' || character == '\\')
            *next++ = '\\';
        *next++ = character;
    }
    out->length = (size_t)(next - out->data);
    buffer_append_text(out, "\":");
}

/* Items that share a step are owned as one. */
static void write_items(field_writer *self, shape item_shape, const json *index) {
    JSON_EACH_MEMBER(item, index) {
        write_item_step(&self->text, item);
        write_fields(self, item_shape, item->value->type == JSON_ARRAY ? NULL : item->value);
    }
}

static void write_fields(field_writer *self, shape shape, const json *value) {
    const json *parts = shape_has_parts(shape, value) ? value : NULL;
    if (parts && shape.kind == SHAPE_LIST) {
        parts = shape_index_items(self->arena, shape, value);
        self->failed |= !parts;
    }
    if (!parts) {
        buffer_append_text(&self->text, LEAF);
        return;
    }

    buffer_append_text(&self->text, "{\"" FIELD_SET_SELF "\":" LEAF);
    if (shape.kind == SHAPE_LIST)
        write_items(self, shape_of_item(shape), parts);
    else
        write_members(self, shape, parts);
    buffer_append_char(&self->text, '}');
}

field_set *shape_every_field(bool *failed, arena *arena, shape shape, const json *value) {
    if (!shape_has_parts(shape, value))
        return json_new_object(arena);
    field_writer self = {arena};
    buffer_reserve(&self.text, AMPLE_SIZE);
    write_fields(&self, shape, value);
    field_set *fields = json_new_folded(arena, buffer_bytes(&self.text));
    buffer_free(&self.text);
    *failed |= self.failed;
    return fields;
}
