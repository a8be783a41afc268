/* The trip between lw_object and JSON, as a tree or as text; and from protobuf. */
#pragma once

#include "schema/schema.h"

#include <listwatch/object.h>

/* The object shares nothing with the tree. A NULL tree, or one whose arena has failed, is taken
 * as a lack of memory. */
lw_error *object_from_tree(lw_object **out, const json *tree);

/* What to give an object that names no kind, as the items of a list do not. Where a function takes
 * one, it may be NULL. */
typedef struct object_kind {
    const char *api_version;
    const char *kind;
} object_kind;

void object_assume_kind(json *tree, const object_kind *assumed);

lw_error *object_from_json(lw_object **out, bytes text, const object_kind *assumed);

/* The quick part of that. It reads the JSON object that `text` starts with, and returns its length;
 * or 0 if that is cut short, malformed or only unusual. */
size_t object_from_compact_json(lw_object **out, bytes text, const object_kind *assumed);

/* From a bare message, which gets `kind`. */
lw_error *object_from_protobuf(lw_object **out, const schema *type, bytes message,
                               const object_kind *kind);

/* The quick part of that. False if the message is malformed or only unusual. */
bool object_from_usual_protobuf(lw_object **out, const schema *type, bytes message,
                                const object_kind *kind);

/* The tree shares nothing with the object. NULL for NULL; check arena->failed. */
json *object_to_tree(arena *arena, const lw_object *object);

/* Appends compact JSON; check out->failed. NULL is written as null. */
void object_write(buffer *out, const lw_object *object);
