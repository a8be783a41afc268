/* One version of one object, as the watch cache holds it. A record is immutable and
 * reference-counted, so any thread may use it. */
#pragma once

#include "cache/rendition.h"
#include "json/json.h"

typedef struct record record;

typedef void record_visitor(const record *each, void *context);

record *record_ref(record *self);
void record_unref(record *self);

/* namespace/name, or the name alone: the store's key without the collection's prefix. */
const char *record_key(const record *self);
int64_t record_revision(const record *self);

/* The resident encoding: a compact JSON object that has metadata.resourceVersion but neither kind
 * nor apiVersion. That is a list item as it is, and one step from the object in any version. */
bytes record_json(const record *self);

/* record_json() as a tree of the caller's own. */
json *record_parse(const record *self, arena *arena);

/* The value that a field selector sees; NULL for a field that the collection does not have. */
const char *record_field(const record *self, const char *name);

/* NULL if it has no such label. */
const char *record_label(const record *self, const char *key);
size_t record_label_count(const record *self);
const char *record_label_key(const record *self, size_t index);

/* One number, at first 0, in which readers may note what they have found out about the record. */
uint32_t record_memo(const record *self);
void record_set_memo(const record *self, uint32_t memo);

/* The record in protobuf, which is made when first asked for and lasts as long as the record.
 * `type` is that of the stored version, and so the same in every call. */
const rendition *record_rendition(const record *self, const schema *type);

/* Asks the processor for the part that a filter reads. */
void record_prefetch(const record *self);
