#include "rest/stream.h"

enum {
    /* Far more than a server stores, even when escapes blow it up. */
    MOST_VALUE_BYTES = 64 * 1024 * 1024
};

/* A quote ends its string unless an odd number of backslashes stands before it. */
static bool is_escaped(const char *quote) {
    const char *at = quote;
    while (at[-1] == '\\')
        at--;
    return (quote - at) % 2 == 1;
}

/* What follows the closing quote, or NULL. */
static const char *skip_string(const char *at, const char *end) {
    for (; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        if (!is_escaped(at))
            return at + 1;
    }
    return NULL;
}

/* A number, true, false or null ends only where something else begins. */
static size_t scan_word(json_scan *self, bytes text) {
    for (self->position += self->position == 0; self->position < text.length; self->position++) {
        if (strchr(",]} \t\r\n", text.data[self->position]))
            return self->position;
    }
    return 0;
}

size_t json_scan_value(json_scan *self, bytes text) {
    if (text.length == 0)
        return 0;
    if (*text.data != '{' && *text.data != '[' && *text.data != '"')
        return scan_word(self, text);

    const char *at = text.data + self->position;
    const char *end = text.data + text.length;
    size_t depth = self->depth;
    bool is_in_string = self->is_in_string;
    while (at < end) {
        if (is_in_string) {
            at = skip_string(at, end);
            if (!at)
                break;
            is_in_string = false;
        } else {
            char character = *at++;
            is_in_string = character == '"';
            depth += (character == '{' || character == '[');
            depth -= (character == '}' || character == ']');
        }
        if (depth == 0 && !is_in_string)
            return (size_t)(at - text.data);
    }
    *self = (json_scan){.position = text.length, .depth = depth, .is_in_string = is_in_string};
    return 0;
}

lw_error *stream_await(stream *self, lw_context *ctx, size_t length) {
    if (length > MOST_VALUE_BYTES)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server sent an object of more than 64 MiB");
    while (response_unread(&self->response).length < length) {
        if (self->response.is_complete)
            return lw_error_new(LW_ERROR_CONNECTION, "the server's answer was cut short");
        lw_error *err = response_fill(&self->response, ctx, self->deadline);
        if (err)
            return err;
    }
    return NULL;
}

lw_error *stream_peek(int *out, lw_context *ctx, stream *self) {
    for (lw_response *response = &self->response;;) {
        bytes unread = response_unread(response);
        *out = unread.length > 0 ? (unsigned char)*unread.data : -1;
        if (*out == ' ' || *out == '\n' || *out == '\r' || *out == '\t') {
            response->consumed++;
        } else if (*out >= 0 || response->is_complete) {
            return NULL;
        } else {
            lw_error *err = response_fill(response, ctx, self->deadline);
            if (err)
                return err;
        }
    }
}

/* Consumes one JSON value. Its text lasts until the next call. */
static lw_error *cut_value(bytes *out, lw_context *ctx, stream *self) {
    int first = 0;
    lw_error *err = stream_peek(&first, ctx, self);
    while (!err) {
        bytes unread = response_unread(&self->response);
        *out = (bytes){unread.data, json_scan_value(&self->scan, unread)};
        if (out->length > 0) {
            self->scan = (json_scan){0};
            self->response.consumed += out->length;
            return NULL;
        }
        err = stream_await(self, ctx, unread.length + 1);
    }
    return err;
}

lw_error *stream_read_json(json **out, arena *arena, lw_context *ctx, stream *self) {
    bytes text = {0};
    lw_error *err = cut_value(&text, ctx, self);
    return err ? err : lw_error_wrap(json_parse(out, arena, text), "the server's answer");
}

/* Most objects have arrived whole, and need no search for their end. */
lw_error *stream_read_object(lw_object **out, lw_context *ctx, stream *self,
                             const object_kind *assumed) {
    lw_response *response = &self->response;
    *out = NULL;
    if (self->scan.position == 0)
        response->consumed += object_from_compact_json(out, response_unread(response), assumed);
    if (*out)
        return NULL;
    bytes text = {0};
    lw_error *err = cut_value(&text, ctx, self);
    return err ? err : lw_error_wrap(object_from_json(out, text, assumed), "the server's answer");
}
