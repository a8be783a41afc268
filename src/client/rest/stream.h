/* Cutting a body into values as it arrives. A call that a context ends has consumed nothing, so it
 * can be made again. */
#pragma once

#include "object/object.h"
#include "rest/request.h"

/* How far the search for a JSON value's end has come, so that no byte is looked at twice. Zeroed,
 * it is at the start. */
typedef struct json_scan {
    size_t position;
    size_t depth;
    bool is_in_string;
} json_scan;

/* The length of the value that `text` starts with, or 0 if it is not all there yet. It checks
 * nothing: that is the parser's job. */
size_t json_scan_value(json_scan *self, bytes text);

typedef struct stream {
    lw_response response;
    json_scan scan;
    int64_t deadline; /* after which to run out of bytes is a failure */
} stream;

/* Skips white space, and gives the next byte without consuming it, or -1 at the end. */
lw_error *stream_peek(int *out, lw_context *ctx, stream *self);

/* Both consume and parse one JSON value. */
lw_error *stream_read_json(json **out, arena *arena, lw_context *ctx, stream *self);
lw_error *stream_read_object(lw_object **out, lw_context *ctx, stream *self,
                             const object_kind *assumed);

/* Waits until `length` bytes are unread. */
lw_error *stream_await(stream *self, lw_context *ctx, size_t length);
