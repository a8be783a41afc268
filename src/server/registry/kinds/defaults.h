/* Each sets a member only if it is absent, null or an empty string. `object` may be NULL. */
#pragma once

#include "json/json.h"

void default_text(json *object, const char *key, const char *value);
void default_integer(json *object, const char *key, int64_t value);
void default_boolean(json *object, const char *key, bool value);

/* Removes the members at some dotted paths. */
void drop_members(json *object, const char *const *paths);

/* Unless the object has it already. */
void add_finalizer(json *object, const char *finalizer);
