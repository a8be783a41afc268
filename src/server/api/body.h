/* Request bodies, as trees. All of these suspend. */
#pragma once

#include "api/request.h"
#include "registry/operation.h"

/* JSON, YAML or protobuf, by the Content-Type. `type` is what to assume where it does not say. An
 * empty body gives a NULL value if it is `optional`. */
lw_error *body_read_object(document *out, request *self, body_type type, bool optional);

lw_error *body_patch_type(patch_type *out, const request *self);
lw_error *body_read_patch(document *out, request *self, patch_type type);
