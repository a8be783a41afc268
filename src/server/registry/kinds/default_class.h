/* The storage class or ingress class for objects that name none. */
#pragma once

#include "registry/operation.h"

/* The name of the newest of `classes` that passes `is_default`, or NULL. Of equally old ones, the
 * first by name. */
const char *find_default_class(arena *arena, const resource *classes,
                               bool (*is_default)(const json *class));

bool is_default_storage_class(const json *class);
