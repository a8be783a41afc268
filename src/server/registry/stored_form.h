/* The reference stores built-in objects as protobuf, and its answers show that. */
#pragma once

#include "schema/schema.h"

/* Changes a normalised object as a trip through protobuf would: an empty list or map becomes null,
 * and a null among the values of a map becomes empty. */
void stored_form_settle(const schema *type, json *object);
