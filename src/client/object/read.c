/* Reads the form that layout.h describes. */
#include "object/layout.h"
#include "object/object.h"
#include "object/pointer.h"

#include "alloc.h"

typedef struct table {
    const uint8_t *payload;
    const uint8_t *distances;
    size_t count;
    size_t width;
} table;

static lw_type type_of(const lw_object *object) {
    return object ? (lw_type)(*(const uint8_t *)object & TYPE_MASK) : LW_TYPE_ABSENT;
}

static object_block *block_of(const lw_object *object) {
    const uint8_t *at = (const uint8_t *)object;
    size_t offset = head_read(&at);
    return (void *)((char *)object - (uintptr_t)object % BLOCK_ALIGNMENT - offset);
}

static const uint8_t *payload_of(const lw_object *object) {
    const uint8_t *at = (const uint8_t *)object;
    head_read(&at);
    return at;
}

ALWAYS_INLINE table table_of(const lw_object *container) {
    lw_type type = type_of(container);
    if (type != LW_TYPE_ARRAY && type != LW_TYPE_MAP)
        return (table){0};
    const uint8_t *payload = payload_of(container);
    const uint8_t *at = payload;
    uint64_t shape = varint_read(&at);
    return (table){.payload = payload,
                   .distances = at,
                   .count = (size_t)(shape >> WIDTH_BITS),
                   .width = (size_t)1 << (shape & ((1U << WIDTH_BITS) - 1))};
}

/* A member's key, or an item's head. */
static const uint8_t *table_entry(const table *self, size_t index) {
    const uint8_t *at = self->distances + index * self->width;
    uint64_t distance = *at;
    for (size_t byte = 1; byte < self->width; byte++)
        distance |= (uint64_t)at[byte] << byte * 8;
    return self->payload - distance;
}

lw_object *lw_object_ref(const lw_object *object) {
    if (object)
        atomic_fetch_add_explicit(&block_of(object)->references, 1, memory_order_relaxed);
    return (lw_object *)object;
}

void lw_object_unref(lw_object *object) {
    if (!object)
        return;
    object_block *block = block_of(object);
    if (atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) == 1)
        alloc_free(block);
}

lw_type lw_object_type(const lw_object *object) {
    return type_of(object);
}

size_t lw_object_count(const lw_object *container) {
    return table_of(container).count;
}

const lw_object *lw_object_item(const lw_object *container, size_t index) {
    table items = table_of(container);
    if (index >= items.count)
        return NULL;
    const uint8_t *at = table_entry(&items, index);
    if (type_of(container) == LW_TYPE_MAP)
        key_read(&at);
    return (const lw_object *)at;
}

const char *lw_object_item_key(const lw_object *map, size_t index) {
    table members = table_of(map);
    if (type_of(map) != LW_TYPE_MAP || index >= members.count)
        return NULL;
    const uint8_t *at = table_entry(&members, index);
    return key_read(&at);
}

/* Most keys differ at once, which needs no call. */
static int compare_plain(bytes wanted, const char *key) {
    int difference = (unsigned char)*wanted.data - (unsigned char)*key;
    return difference != 0 ? difference : strcmp(wanted.data, key);
}

static inline int compare_escaped(bytes wanted, const char *key) {
    for (; wanted.length > 0; key++) {
        int difference = (unsigned char)pointer_take_character(&wanted) - (unsigned char)*key;
        if (difference != 0)
            return difference;
    }
    return *key ? -1 : 0;
}

ALWAYS_INLINE const lw_object *find_member(const lw_object *map, bytes wanted,
                                           int (*compare)(bytes wanted, const char *key)) {
    if (type_of(map) != LW_TYPE_MAP)
        return NULL;
    table members = table_of(map);
    for (size_t low = 0, high = members.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const uint8_t *at = table_entry(&members, middle);
        int order = compare(wanted, key_read(&at));
        if (order == 0)
            return (const lw_object *)at;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

const lw_object *lw_object_member(const lw_object *map, const char *key) {
    return key ? find_member(map, bytes_of(key), compare_plain) : NULL;
}

const lw_object *lw_object_get(const lw_object *object, const char *pointer) {
    if (!pointer)
        return NULL;
    for (bytes step; object && pointer_next(&pointer, &step);) {
        object = type_of(object) == LW_TYPE_ARRAY ? lw_object_item(object, pointer_index(step))
                                                  : find_member(object, step, compare_escaped);
    }
    return *pointer ? NULL : object;
}

bool lw_object_has(const lw_object *object, const char *pointer) {
    lw_type type = type_of(lw_object_get(object, pointer));
    return type != LW_TYPE_ABSENT && type != LW_TYPE_NULL;
}

static const uint8_t *payload_at(const lw_object *object, const char *pointer, lw_type type) {
    const lw_object *value = lw_object_get(object, pointer);
    return value && type_of(value) == type ? payload_of(value) : NULL;
}

const char *lw_object_string(const lw_object *object, const char *pointer, const char *otherwise) {
    const uint8_t *at = payload_at(object, pointer, LW_TYPE_STRING);
    return at ? (const char *)at : otherwise;
}

int64_t lw_object_integer(const lw_object *object, const char *pointer, int64_t otherwise) {
    const uint8_t *at = payload_at(object, pointer, LW_TYPE_INTEGER);
    return at ? zigzag_decode(varint_read(&at)) : otherwise;
}

double lw_object_real(const lw_object *object, const char *pointer, double otherwise) {
    const lw_object *value = lw_object_get(object, pointer);
    if (type_of(value) == LW_TYPE_INTEGER)
        return (double)lw_object_integer(value, "", 0);
    double real = otherwise;
    if (type_of(value) == LW_TYPE_REAL)
        memcpy(&real, payload_of(value), sizeof real);
    return real;
}

bool lw_object_boolean(const lw_object *object, const char *pointer, bool otherwise) {
    const uint8_t *at = payload_at(object, pointer, LW_TYPE_BOOLEAN);
    return at ? *at : otherwise;
}

/* An informer asks for these about ten times an event, so they do without a pointer. */
static const char *metadata_string(const lw_object *object, const char *key) {
    const lw_object *metadata = find_member(object, bytes_of("metadata"), compare_plain);
    const lw_object *value = find_member(metadata, bytes_of(key), compare_plain);
    return type_of(value) == LW_TYPE_STRING ? (const char *)payload_of(value) : "";
}

const char *lw_object_name(const lw_object *object) {
    return metadata_string(object, "name");
}

const char *lw_object_namespace(const lw_object *object) {
    return metadata_string(object, "namespace");
}

const char *lw_object_uid(const lw_object *object) {
    return metadata_string(object, "uid");
}

const char *lw_object_resource_version(const lw_object *object) {
    return metadata_string(object, "resourceVersion");
}
