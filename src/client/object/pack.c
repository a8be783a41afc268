#include "object/object.h"
#include "object/packer.h"

#include "alloc.h"
#include "errors.h"

#include <endian.h>

enum {
    USUAL_SIZE = 16 * 1024,
    USUAL_OPEN_ITEMS = 96,
};

static const lw_type packed_types[] = {
    [JSON_NULL] = LW_TYPE_NULL,  [JSON_BOOLEAN] = LW_TYPE_BOOLEAN, [JSON_INTEGER] = LW_TYPE_INTEGER,
    [JSON_REAL] = LW_TYPE_REAL,  [JSON_STRING] = LW_TYPE_STRING,   [JSON_ARRAY] = LW_TYPE_ARRAY,
    [JSON_OBJECT] = LW_TYPE_MAP,
};

bool packer_open(packer *self) {
    *self = (packer){0};
    if (!buffer_reserve(&self->out, USUAL_SIZE))
        return false;
    self->out.length = sizeof(object_block);
    return buffer_reserve(&self->starts, USUAL_OPEN_ITEMS * sizeof(size_t));
}

lw_object *packer_close(packer *self, bool is_whole) {
    object_block *block = is_whole ? alloc_bytes(self->out.length) : NULL;
    lw_object *root = NULL;
    if (block) {
        memcpy(block, self->out.data, self->out.length);
        atomic_init(&block->references, 1);
        root = (lw_object *)((char *)block + *packer_latest(self, 1));
    }
    buffer_free(&self->out);
    buffer_free(&self->starts);
    return root;
}

static uint8_t *write_distances(uint8_t *at, size_t head, const size_t *starts, size_t count) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++)
        all_bits |= head - starts[i];
    unsigned width_log = (all_bits > UINT8_MAX) + (all_bits > UINT16_MAX) + (all_bits > UINT32_MAX);
    at = varint_write(at, (uint64_t)count << WIDTH_BITS | width_log);
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = htole64(head - starts[i]);
        memcpy(at, &distance, sizeof distance); /* the next one covers what is too much */
        at += 1U << width_log;
    }
    return at;
}

bool packer_add_container(packer *self, size_t start, lw_type type, size_t count) {
    size_t head = self->out.length;
    uint8_t *at = packer_begin(self, start, type, count * sizeof(uint64_t));
    if (!at)
        return false;
    size_t *items = packer_latest(self, count + 1);
    packer_end(self, write_distances(at, head, items, count));
    items[0] = start;
    self->starts.length -= count * sizeof *items;
    return true;
}

static uint8_t *write_bytes(uint8_t *at, const void *data, size_t length) {
    memcpy(at, data, length);
    return at + length;
}

bool packer_add_scalar(packer *self, size_t start, const json *value) {
    uint8_t *at = packer_begin(self, start, packed_types[value->type], value->length);
    if (!at)
        return false;
    if (value->type == JSON_BOOLEAN)
        *at++ = value->boolean;
    else if (value->type == JSON_INTEGER)
        at = varint_write(at, zigzag_encode(value->integer));
    else if (value->type == JSON_REAL)
        at = write_bytes(at, &value->real, sizeof value->real);
    else if (value->type == JSON_STRING)
        at = write_bytes(at, value->text, (size_t)value->length + 1);
    packer_end(self, at);
    return true;
}

static bool pack(packer *self, bool *is_too_deep, const char *key, const json *value, int depth) {
    size_t count = json_count(value);
    *is_too_deep = count > 0 && depth == JSON_MAX_DEPTH;
    if (*is_too_deep)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_member item =
            value->type == JSON_ARRAY ? (json_member){.value = value->items[i]} : value->members[i];
        if (!pack(self, is_too_deep, item.key, item.value, depth + 1))
            return false;
    }

    size_t start = self->out.length;
    if (key)
        buffer_append(&self->out, key, strlen(key) + 1);
    return value->type == JSON_ARRAY || value->type == JSON_OBJECT
               ? packer_add_container(self, start, packed_types[value->type], count)
               : packer_add_scalar(self, start, value);
}

lw_error *object_from_tree(lw_object **out, const json *tree) {
    *out = NULL;
    if (!tree || tree->arena->failed)
        return error_out_of_memory();

    packer self;
    bool is_too_deep = false;
    bool is_whole = packer_open(&self) && pack(&self, &is_too_deep, NULL, tree, 0);
    *out = packer_close(&self, is_whole);
    if (is_too_deep)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the object is nested more than %d levels deep",
                            JSON_MAX_DEPTH);
    return *out ? NULL : error_out_of_memory();
}
