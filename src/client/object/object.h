/* The trip between lw_object and a JSON tree. From text, use lw_object_from_json(). */
#pragma once

#include "json/json.h"

#include <listwatch/object.h>

/* The object shares nothing with the tree. A NULL tree, or one whose arena has failed, is taken
 * as a lack of memory. */
lw_error *object_from_tree(lw_object **out, const json *tree);

/* The tree shares nothing with the object. NULL for NULL; check arena->failed. */
json *object_to_tree(arena *arena, const lw_object *object);

/* Appends compact JSON; check out->failed. NULL is written as null. */
void object_write(buffer *out, const lw_object *object);
