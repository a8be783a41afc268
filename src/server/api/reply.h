/* Answers that are whole before they are sent. Those that return an error return NULL once they
 * have answered, so that a handler can end with them. */
#pragma once

#include "api/request.h"

/* Takes the content of `body`. */
lw_error *reply_bytes(request *self, int status, const char *content_type, buffer *body);
lw_error *reply_text(request *self, int status, const char *text);

/* A document that has no other view, in the negotiated encoding if it has that form. */
lw_error *reply_tree(request *self, int status, const json *value);

/* An object of the request's resource, in the negotiated view; or a Status. */
lw_error *reply_object(request *self, int status, json *object);

void reply_error(request *self, const lw_error *err);

/* Before the answer. `warnings` is an array of strings, or NULL. */
void reply_add_warnings(request *self, const json *warnings);

/* For a path that belongs to no API. */
lw_error *reply_no_such_page(request *self);

/* For a path under /api or /apis that names nothing. */
lw_error *reply_no_such_resource(request *self);
