/* Whether an openAPIV3Schema is one that a CRD may have. `path` is that of the schema. */
#pragma once

#include "registry/causes.h"

void check_schema(causes *found, const field_path *path, const json *root, bool has_status);

/* The parts of that. */
void check_structure(causes *found, const field_path *path, const json *root);
void check_defaults(causes *found, const field_path *path, const json *root);

/* Calls `visit` for a schema and every one below it. `root` may be NULL. */
typedef void schema_visitor(const json *node, void *context);
void schema_walk(const json *root, schema_visitor *visit, void *context);
