/* How records are made, and what only the cache itself reads from them. */
#pragma once

#include "cache/cache.h"

#define FIELD_NAME "metadata.name"
#define FIELD_NAMESPACE "metadata.namespace"

/* `key` is the store's whole key. NULL if there is no value, or if it is not an object, which is
 * logged: to the cache such a key does not exist. `spec` must outlive calls of record_field(). */
record *record_new(const collection_spec *spec, const char *key, bytes value, int64_t revision);

/* The same, and quicker if the value is vouched for. */
record *record_from_entry(const collection_spec *spec, const store_entry *entry);

/* Appends to `value` what is stored for `object`, which has metadata, and returns what record_new()
 * would make of that at revision 0. It has room to spare, so keep only a restamped copy. `key` is
 * the collection's. */
record *record_from_tree(buffer *value, const collection_spec *spec, const char *key,
                         const json *object);

/* The same content under another revision. */
record *record_restamp(const record *source, int64_t revision);

/* The size of its one allocation. */
size_t record_footprint(const record *self);

/* That of its rendition, if it has one yet. */
size_t record_rendition_footprint(const record *self);

const char *record_name(const record *self);
const char *record_namespace(const record *self);

/* The slow way, for a field that became selectable after the collection was made. */
const char *record_find_field(const record *self, arena *arena, const char *path);
