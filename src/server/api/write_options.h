/* The options of writes, from the query or the body. */
#pragma once

#include "api/request.h"
#include "registry/operation.h"

/* The write that a request asks for, with no options yet. */
operation request_operation(request *self);

/* `kind` is CreateOptions or UpdateOptions. */
lw_error *write_options_read(operation *op, const request *self, const char *kind);

lw_error *patch_options_read(operation *op, bool *force, const request *self, patch_type type);

/* Suspends. A body takes the place of the query. */
lw_error *delete_options_read(json **out, operation *op, request *self);
