/* Writes a tree in the form that layout.h describes. */
#include "object/layout.h"
#include "object/object.h"

#include "alloc.h"
#include "errors.h"

enum {
    USUAL_SIZE = 16 * 1024,
    USUAL_OPEN_ITEMS = 96,
};

typedef struct packer {
    buffer out;
    buffer starts; /* a stack of size_t: where the items of the unfinished containers begin */
    bool too_deep;
} packer;

static const lw_type packed_types[] = {
    [JSON_NULL] = LW_TYPE_NULL,  [JSON_BOOLEAN] = LW_TYPE_BOOLEAN, [JSON_INTEGER] = LW_TYPE_INTEGER,
    [JSON_REAL] = LW_TYPE_REAL,  [JSON_STRING] = LW_TYPE_STRING,   [JSON_ARRAY] = LW_TYPE_ARRAY,
    [JSON_OBJECT] = LW_TYPE_MAP,
};

static uint8_t *write_bytes(uint8_t *at, const void *data, size_t length) {
    memcpy(at, data, length);
    return at + length;
}

static uint8_t *write_distances(uint8_t *at, size_t head, const size_t *starts, size_t count) {
    uint64_t longest = count > 0 ? head - starts[0] : 0;
    unsigned width_log = (longest > UINT8_MAX) + (longest > UINT16_MAX) + (longest > UINT32_MAX);
    at = varint_write(at, (uint64_t)count << WIDTH_BITS | width_log);
    for (size_t i = 0; i < count; i++) {
        for (unsigned byte = 0; byte < 1U << width_log; byte++)
            *at++ = (uint8_t)((uint64_t)(head - starts[i]) >> byte * 8);
    }
    return at;
}

static uint8_t *write_payload(packer *self, uint8_t *at, size_t head, const json *value) {
    switch (value->type) {
    case JSON_NULL:
        break;
    case JSON_BOOLEAN:
        *at++ = value->boolean;
        break;
    case JSON_INTEGER:
        return varint_write(at, zigzag_encode(value->integer));
    case JSON_REAL:
        return write_bytes(at, &value->real, sizeof value->real);
    case JSON_STRING:
        return write_bytes(at, value->text, (size_t)value->length + 1);
    case JSON_ARRAY:
    case JSON_OBJECT:
        self->starts.length -= value->length * sizeof(size_t);
        return write_distances(at, head, (void *)(self->starts.data + self->starts.length),
                               value->length);
    }
    return at;
}

static bool make_room(buffer *out, size_t size) {
    return size < out->capacity - out->length || buffer_reserve(out, size);
}

/* Leaves the position of the key, or else of the head, on top of `starts`. */
static bool pack(packer *self, const char *key, const json *value, int depth) {
    size_t count = json_count(value);
    if (count > 0 && depth == JSON_MAX_DEPTH) {
        self->too_deep = true;
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        bool packed = value->type == JSON_ARRAY
                          ? pack(self, NULL, value->items[i], depth + 1)
                          : pack(self, value->members[i].key, value->members[i].value, depth + 1);
        if (!packed)
            return false;
    }

    size_t key_size = key ? strlen(key) + 1 : 0;
    size_t content = value->type == JSON_STRING ? value->length : count * sizeof(uint64_t);
    if (!make_room(&self->out, key_size + 2 * LONGEST_VARINT + content))
        return false;

    size_t start = self->out.length;
    size_t head = start + key_size;
    uint8_t *block = (uint8_t *)self->out.data;
    if (key)
        memcpy(block + start, key, key_size);
    uint8_t *at = varint_write(block + head, (uint64_t)(head / BLOCK_ALIGNMENT) << TYPE_BITS |
                                                 packed_types[value->type]);
    self->out.length = (size_t)(write_payload(self, at, head, value) - block);
    buffer_append(&self->starts, &start, sizeof start);
    return !self->starts.failed;
}

static lw_object *copy_out(const packer *self) {
    object_block *block = alloc_bytes(self->out.length);
    if (!block)
        return NULL;
    memcpy(block, self->out.data, self->out.length);
    atomic_init(&block->references, 1);
    const size_t *root = (void *)self->starts.data;
    return (lw_object *)((char *)block + *root);
}

lw_error *object_from_tree(lw_object **out, const json *tree) {
    *out = NULL;
    if (!tree || tree->arena->failed)
        return error_out_of_memory();

    packer self = {0};
    if (buffer_reserve(&self.out, USUAL_SIZE) &&
        buffer_reserve(&self.starts, USUAL_OPEN_ITEMS * sizeof(size_t))) {
        self.out.length = sizeof(object_block);
        if (pack(&self, NULL, tree, 0))
            *out = copy_out(&self);
    }
    buffer_free(&self.out);
    buffer_free(&self.starts);

    if (self.too_deep)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the object is nested more than %d levels deep",
                            JSON_MAX_DEPTH);
    return *out ? NULL : error_out_of_memory();
}
