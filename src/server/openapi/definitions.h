/* The named schemas of a document. Asking for a reference to one adds it, and all that it uses. */
#pragma once

#include "openapi/openapi.h"

typedef struct definitions {
    arena *arena;
    openapi_version version;
    json *by_name;
} definitions;

/* Each gives {"$ref": ...}. */
json *definitions_builtin(definitions *self, const schema *type);
json *definitions_object(definitions *self, const api_resource *resource);
json *definitions_list(definitions *self, const api_resource *resource);
json *definitions_add(definitions *self, const char *name, json *definition);

/* A reference that may get other members: v3 ignores those beside a $ref. */
json *definitions_wrap(const definitions *self, json *reference);

json *openapi_kind(arena *arena, const char *group, const char *version, const char *kind);
