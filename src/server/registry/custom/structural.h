/* A CRD's openAPIV3Schema, compiled. Kubernetes calls it structural: every field has its type in
 * one place, and allOf, anyOf, oneOf and not only add constraints. It is immutable. */
#pragma once

#include "registry/custom/formats.h"
#include "registry/custom/pattern.h"
#include "schema/schema.h"

#define X_EMBEDDED "x-kubernetes-embedded-resource"
#define X_INT_OR_STRING "x-kubernetes-int-or-string"
#define X_KEEPS_UNKNOWN "x-kubernetes-preserve-unknown-fields"
#define X_LIST_KEYS "x-kubernetes-list-map-keys"
#define X_LIST_TYPE "x-kubernetes-list-type"
#define X_MAP_TYPE "x-kubernetes-map-type"
#define X_RULES "x-kubernetes-validations"

typedef enum value_type {
    VALUE_ANY,
    VALUE_ARRAY,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_NUMBER,
    VALUE_OBJECT,
    VALUE_STRING,
    VALUE_INT_OR_STRING,
} value_type;

typedef struct structural structural;

typedef struct property {
    const char *name;
    const structural *node;
} property;

typedef struct branches {
    const structural **nodes;
    size_t count;
} branches;

struct structural {
    const json *source; /* for the keywords that have no member here */
    value_type type;
    bool is_nullable;
    bool keeps_unknown_fields;
    bool is_embedded; /* an object with an apiVersion, a kind and metadata */
    bool is_map;      /* it has additionalProperties, if only as a boolean */
    bool has_bounds;  /* on a number, a length or a count */

    const property *properties; /* sorted by name */
    size_t property_count;
    const structural *values; /* a map's; may be NULL */
    const structural *items;
    schema_list_type list_type;

    const json *default_value;
    bool has_defaults_below;
    const property *defaulted; /* the properties that have a default */
    size_t defaulted_count;

    const json *choices;
    const json *required;
    const pattern *pattern;
    const string_format *format;
    const pattern *format_pattern;
    branches all_of;
    branches any_of;
    branches one_of;
    const structural *negated;
};

/* Takes any JSON, and passes over what makes no sense. The result points into `source`. */
const structural *structural_compile(arena *arena, const json *source);

/* The schema of an object's member, as a property or as a map's value. NULL for none, or NULL. */
const structural *structural_member(const structural *self, const char *name);
const structural *structural_property(const structural *self, const char *name);

/* The shape of a whole object, for server-side apply and managedFields. */
const schema *structural_to_schema(arena *arena, const structural *root);

/* Whether it is apiVersion, kind or metadata. */
bool is_resource_field(const char *name);
