/* Writes the form that layout.h describes, for pack.c and pack_text.c. A value is written as its
 * items, then its key if it has one, then its head and payload. */
#pragma once

#include "object/layout.h"

#include "json/json.h"

typedef struct packer {
    buffer out;
    buffer starts; /* a stack of size_t: where the items of the unfinished containers begin */
} packer;

/* False, here and below, for lack of memory. */
bool packer_open(packer *self);

/* Frees the packer. Returns the one value that was written, or NULL unless `is_whole`. */
lw_object *packer_close(packer *self, bool is_whole);

static inline bool packer_reserve(buffer *space, size_t size) {
    return size < space->capacity - space->length || buffer_reserve(space, size);
}

/* Writes a head. `start` is where the value's key begins, or else the head. Returns where the
 * payload goes, with room for a varint and `size` bytes; or NULL. */
static inline uint8_t *packer_begin(packer *self, size_t start, lw_type type, size_t size) {
    if (!packer_reserve(&self->out, 2 * LONGEST_VARINT + size))
        return NULL;
    buffer_append(&self->starts, &start, sizeof start);
    size_t head = self->out.length;
    uint64_t mark = (uint64_t)(head / BLOCK_ALIGNMENT) << TYPE_BITS | type;
    return self->starts.failed ? NULL : varint_write((uint8_t *)self->out.data + head, mark);
}

static inline void packer_end(packer *self, const uint8_t *end) {
    self->out.length = (size_t)(end - (uint8_t *)self->out.data);
}

/* The starts of the latest `count` values. */
static inline size_t *packer_latest(const packer *self, size_t count) {
    return (size_t *)(void *)(self->starts.data + self->starts.length) - count;
}

/* Makes a container of the latest `count` values. */
bool packer_add_container(packer *self, size_t start, lw_type type, size_t count);

/* Anything but a container. */
bool packer_add_scalar(packer *self, size_t start, const json *value);
