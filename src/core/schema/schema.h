/* The shape of a kind, as data. Built-in kinds come from the generated table and a CRD's schema
 * compiles to the same structure, so each algorithm over objects is written once. A schema is
 * immutable, and may refer to itself. */
#pragma once

#include "json/json.h"

typedef enum schema_type {
    SCHEMA_ANY, /* any JSON, kept as it is */
    SCHEMA_BOOLEAN,
    SCHEMA_INT32,
    SCHEMA_INT64,
    SCHEMA_NUMBER,
    SCHEMA_STRING,
    SCHEMA_BYTES, /* base64 in JSON */
    SCHEMA_TIME,
    SCHEMA_MICRO_TIME,
    SCHEMA_QUANTITY,
    SCHEMA_INT_OR_STRING,
    SCHEMA_STRUCT,
    SCHEMA_MAP,
    SCHEMA_LIST,
} schema_type;

/* How server-side apply tells the items of a list apart. */
typedef enum schema_list_type {
    SCHEMA_LIST_ATOMIC,
    SCHEMA_LIST_SET,
    SCHEMA_LIST_MAP,
} schema_list_type;

typedef struct schema schema;

typedef struct schema_field {
    const char *name;
    json_tag tag; /* of the name */
    const schema *schema;
    uint16_t number; /* in protobuf */

    /* Go's rule for an empty value. */
    bool is_pointer;
    bool omits_empty;
    bool omits_zero; /* a time that is left out rather than null */

    bool is_required; /* as OpenAPI publishes it */

    /* Server-side apply. */
    bool is_atomic;           /* atomic here, whatever its schema says */
    bool is_granular;         /* a struct or map that is never atomic here */
    const char *default_json; /* the OpenAPI default, which list keys fall back on; or NULL */

    /* Strategic merge patch. */
    bool merges;           /* patchStrategy: merge */
    bool retains_keys;     /* patchStrategy: retainKeys */
    bool replaces;         /* patchStrategy: replace */
    const char *merge_key; /* or NULL */
} schema_field;

static inline json_key schema_field_key(const schema_field *field) {
    return (json_key){field->tag, field->name};
}

/* The steps of a struct's protobuf layout, in the order of their numbers. A step that is not
 * negative is an index into the fields. Go's inline structs are flat in JSON but nested here: the
 * steps from SCHEMA_WIRE_NEST(number) to the matching SCHEMA_WIRE_END are a message of their own.
 */
#define SCHEMA_WIRE_NEST(number) (-1 - (number))
enum {
    SCHEMA_WIRE_END = -1,
    SCHEMA_MOST_WIRE_FIELDS = 64,
    SCHEMA_ALTERNATIVE_COUNT = 2,
};

struct schema {
    schema_type type;
    const char *name; /* such as io.k8s.api.core.v1.Pod, or NULL */

    const schema_field *fields; /* a struct's, sorted by name as JSON members are */
    size_t field_count;
    bool keeps_unknown_fields;

    const schema *element; /* a list's items or a map's values */
    schema_list_type list_type;
    const char *const *list_keys; /* SCHEMA_LIST_MAP; ends with NULL */
    bool is_atomic;               /* a struct or map that server-side apply replaces whole */

    /* Built-in types only. */
    const char *const *choices; /* the values that OpenAPI lists for a string, then NULL; or NULL */
    const int16_t *wire;        /* ends with SCHEMA_WIRE_END; NULL if there is no protobuf form */
    bool is_wrapped;            /* a list that protobuf holds in a message of its own */

    /* Two for a SCHEMA_ANY that is a union, such as "a schema or a boolean"; otherwise NULL. */
    const schema_field *alternatives;
};

/* NULL if `self` is NULL or has no such field. */
const schema_field *schema_find_field(const schema *self, const char *name);
const schema_field *schema_find_keyed(const schema *self, json_key name);

/* Makes `object` what Go would print after decoding it into the built-in type `self`: types
 * checked, unknown fields dropped, empty values and quantities canonical. It edits in place.
 *
 * The path of each dropped field is appended to the array `unknown`, which may be NULL. A value
 * of the wrong type is an LW_ERROR_BAD_INPUT that names its path. */
lw_error *schema_normalize(const schema *self, json *object, json *unknown);
