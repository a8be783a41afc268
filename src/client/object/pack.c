#include "object/object.h"
#include "object/packer.h"

#include "alloc.h"
#include "errors.h"

static const lw_type packed_types[] = {
    [JSON_NULL] = LW_TYPE_NULL,  [JSON_BOOLEAN] = LW_TYPE_BOOLEAN, [JSON_INTEGER] = LW_TYPE_INTEGER,
    [JSON_REAL] = LW_TYPE_REAL,  [JSON_STRING] = LW_TYPE_STRING,   [JSON_ARRAY] = LW_TYPE_ARRAY,
    [JSON_OBJECT] = LW_TYPE_MAP,
};

void packer_open(packer *self) {
    self->block = (uint8_t *)self->first_space;
    self->at = self->block + sizeof(object_block);
    self->end = self->first_space + COUNT_OF(self->first_space);
    self->starts = self->end;
}

static void free_space(packer *self) {
    if (self->block != (uint8_t *)self->first_space)
        alloc_free(self->block);
}

bool packer_grow(packer *self, size_t size) {
    size_t capacity = (size_t)((uint8_t *)self->end - self->block);
    size_t count = (2 * capacity + size) / sizeof(size_t);
    size_t *space = (capacity | size) < SIZE_MAX / 4 ? alloc_bytes(count * sizeof *space) : NULL;
    if (!space)
        return false;
    size_t length = packer_offset(self);
    size_t depth = (size_t)(self->end - self->starts);
    memcpy(space, self->block, length);
    self->end = space + count;
    self->starts = memcpy(self->end - depth, self->starts, depth * sizeof *space);
    free_space(self);
    self->block = (uint8_t *)space;
    self->at = self->block + length;
    return true;
}

lw_object *packer_close(packer *self, bool is_whole) {
    object_block *block = is_whole ? alloc_bytes(packer_offset(self)) : NULL;
    lw_object *root = NULL;
    if (block) {
        memcpy(block, self->block, packer_offset(self));
        atomic_init(&block->references, 1);
        root = (lw_object *)((char *)block + self->starts[0]);
    }
    free_space(self);
    return root;
}

uint8_t *packer_write_wide_table(uint8_t *payload, size_t from, const size_t *starts,
                                 size_t count) {
    unsigned width_log = 1U + (from > UINT16_MAX) + (from > UINT32_MAX);
    uint8_t *at = varint_write(payload, (uint64_t)count << WIDTH_BITS | width_log);
    for (size_t i = count; i > 0; i--) {
        uint64_t distance = htole64(from - starts[i - 1]);
        memcpy(at, &distance, sizeof distance); /* the next one covers what is too much */
        at += 1U << width_log;
    }
    return at;
}

static uint8_t *write_bytes(uint8_t *at, const void *data, size_t length) {
    memcpy(at, data, length);
    return at + length;
}

bool packer_add_key(packed_key *out, packer *self, bytes text) {
    if (!packer_reserve(self, text.length + KEY_SIZE))
        return false;
    uint8_t *end = write_bytes(self->at, text.data, text.length);
    *out = text.length < KEY_SIZE ? key_number((bytes){(const char *)self->at, text.length})
                                  : NO_KEY_NUMBER;
    if (*out == NO_KEY_NUMBER) {
        *out = packer_key_here(self);
        *end = '\0';
        self->at = end + 1;
    }
    return true;
}

bool packer_add_scalar(packer *self, packed_key key, const json *value) {
    uint8_t *at = packer_begin(self, key, packed_types[value->type], value->length);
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
    self->at = at;
    return true;
}

static bool pack(packer *self, bool *is_too_deep, packed_key key, const json *value, int depth) {
    if (value->type != JSON_ARRAY && value->type != JSON_OBJECT)
        return packer_add_scalar(self, key, value);
    size_t count = json_count(value);
    *is_too_deep = count > 0 && depth == JSON_MAX_DEPTH;
    if (*is_too_deep)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_member = value->type == JSON_OBJECT;
        packed_key item_key = WITHOUT_KEY;
        if (is_member && !packer_add_key(&item_key, self, bytes_of(value->members[i].key)))
            return false;
        const json *item = is_member ? value->members[i].value : value->items[i];
        if (!pack(self, is_too_deep, item_key, item, depth + 1))
            return false;
    }
    return packer_add_container(self, key, packed_types[value->type], count);
}

lw_error *object_from_tree(lw_object **out, const json *tree) {
    *out = NULL;
    if (!tree || tree->arena->failed)
        return error_out_of_memory();

    packer self;
    packer_open(&self);
    bool is_too_deep = false;
    bool is_whole = pack(&self, &is_too_deep, WITHOUT_KEY, tree, 0);
    *out = packer_close(&self, is_whole);
    if (is_too_deep)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the object is nested more than %d levels deep",
                            JSON_MAX_DEPTH);
    return *out ? NULL : error_out_of_memory();
}
