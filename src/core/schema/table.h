/* The notation of builtin_table.c, which alone includes this.
 *
 * A type is {schema_type, name, details...}. A field is {name, its json_tag, schema, protobuf
 * number, marks...}. A resource has the members of api_resource in their order. */
#pragma once

#include "schema/builtin.h"

static const schema any = {SCHEMA_ANY};
static const schema base64 = {SCHEMA_BYTES};
static const schema boolean = {SCHEMA_BOOLEAN};
static const schema int32 = {SCHEMA_INT32};
static const schema int64 = {SCHEMA_INT64};
static const schema number = {SCHEMA_NUMBER};
static const schema string = {SCHEMA_STRING};

#define ENUM(...) (&(const schema){SCHEMA_STRING, .choices = TEXT_LIST(__VA_ARGS__)})
#define MAP(values) (&(const schema){SCHEMA_MAP, .element = (values)})
#define ATOMIC_MAP(values) (&(const schema){SCHEMA_MAP, .element = (values), .is_atomic = true})
#define LIST(items) (&(const schema){SCHEMA_LIST, .element = (items)})
#define WRAPPED_LIST(items) (&(const schema){SCHEMA_LIST, .element = (items), .is_wrapped = true})
#define SET(items) (&(const schema){SCHEMA_LIST, .element = (items), .list_type = SCHEMA_LIST_SET})
#define KEYED_LIST(items, ...)                                                                     \
    (&(const schema){SCHEMA_LIST, .element = (items), .list_type = SCHEMA_LIST_MAP,                \
                     .list_keys = TEXT_LIST(__VA_ARGS__)})

#define ROWS(type, ...) ((const type[]){__VA_ARGS__})
#define FIELDS(...)                                                                                \
    .fields = ROWS(schema_field, __VA_ARGS__),                                                     \
    .field_count = COUNT_OF(ROWS(schema_field, __VA_ARGS__))
#define EITHER(...) .alternatives = ROWS(schema_field, __VA_ARGS__)
#define WIRE(...) .wire = ROWS(int16_t, __VA_ARGS__)
#define NEST SCHEMA_WIRE_NEST
#define END SCHEMA_WIRE_END

#define POINTER .is_pointer = true
#define OMIT_EMPTY .omits_empty = true
#define OMIT_ZERO .omits_zero = true
#define REQUIRED .is_required = true
#define MERGE .merges = true
#define RETAIN_KEYS .retains_keys = true
#define REPLACE .replaces = true
#define MERGE_KEY(key) .merge_key = (key)
#define ATOMIC .is_atomic = true
#define GRANULAR .is_granular = true
#define DEFAULT(text) .default_json = (text)

#define SUBRESOURCES(...)                                                                          \
    ROWS(api_subresource, __VA_ARGS__), COUNT_OF(ROWS(api_subresource, __VA_ARGS__))

static const char *const no_words[] = {NULL};
static const char *const edit_verbs[] = {"get", "patch", "update", NULL};
static const char *const all_verbs[] = {
    "create", "delete", "deletecollection", "get", "list", "patch", "update", "watch", NULL,
};
