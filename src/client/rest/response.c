#include "rest/request.h"

#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "object/object.h"
#include "schema/protobuf.h"

#include <strings.h>
#include <time.h>

enum {
    MOST_BODY_BYTES = 256 * 1024 * 1024,
    MOST_FAILURE_BYTES = 4 * 1024 * 1024,
    MOST_QUOTED_BYTES = 300,
};

void response_close(lw_response *self) {
    exchange_release(self->exchange);
    buffer_free(&self->data);
    lw_error_free(self->failure);
    lw_client_free(self->client);
    *self = (lw_response){0};
}

void lw_response_free(lw_response *response) {
    if (response)
        response_close(response);
    alloc_free(response);
}

int lw_response_code(const lw_response *response) {
    return response->exchange->status;
}

const char *lw_response_header(const lw_response *response, const char *name) {
    const exchange *exchange = response->exchange;
    for (size_t i = 0; i < exchange->answer_header_count; i++) {
        if (strcasecmp(exchange->answer_headers[i].name, name) == 0)
            return exchange->answer_headers[i].value;
    }
    return NULL;
}

lw_error *response_fill(lw_response *self, lw_context *ctx, int64_t deadline) {
    if (self->failure)
        return error_copy(self->failure);
    if (self->consumed > 0)
        buffer_consume(&self->data, self->consumed);
    self->consumed = 0;

    size_t before = self->data.length;
    lw_error *err = exchange_take(&self->data, ctx, self->exchange, deadline);
    self->is_complete = !err && self->data.length == before;
    if (err && !error_is_interruption(err))
        self->failure = error_copy(err);
    return err;
}

lw_error *response_fill_all(lw_response *self, lw_context *ctx, size_t most) {
    lw_error *err = NULL;
    while (!err && !self->is_complete && response_unread(self).length < most) {
        if (response_unread(self).length > MOST_BODY_BYTES)
            return lw_error_new(LW_ERROR_BAD_INPUT, "the answer is larger than 256 MiB");
        err = response_fill(self, ctx, LW_FOREVER);
    }
    return err;
}

lw_error *lw_response_read(const char **data, size_t *length, lw_context *ctx,
                           lw_response *response) {
    lw_error *err = lw_context_error(ctx);
    if (!err && response_unread(response).length == 0)
        err = response_fill(response, ctx, LW_FOREVER);
    *data = response_unread(response).data;
    *length = err ? 0 : response_unread(response).length;
    response->consumed += *length;
    return err;
}

bool response_is_protobuf(const lw_response *self) {
    return text_starts_with(lw_response_header(self, "content-type"), PROTOBUF_MEDIA_TYPE);
}

static lw_error *decode_unread(json **out, arena *arena, const lw_response *self) {
    return response_is_protobuf(self) ? protobuf_decode(out, arena, response_unread(self))
                                      : json_parse(out, arena, response_unread(self));
}

lw_error *response_decode(json **out, arena *arena, lw_context *ctx, lw_response *self) {
    lw_error *err = response_fill_all(self, ctx, SIZE_MAX);
    return err ? err : lw_error_wrap(decode_unread(out, arena, self), "the server's answer");
}

lw_error *lw_response_object(lw_object **out, lw_context *ctx, lw_response *response) {
    *out = NULL;
    arena scratch = {0};
    json *tree = NULL;
    lw_error *err = response_decode(&tree, &scratch, ctx, response);
    if (!err)
        err = object_from_tree(out, tree);
    arena_free(&scratch);
    return err;
}

/* Failures. */

static const char *reason_for(int code) {
    static const struct {
        int code;
        const char *reason;
    } reasons[] = {
        {HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST},
        {HTTP_UNAUTHORIZED, LW_ERROR_UNAUTHORIZED},
        {HTTP_FORBIDDEN, LW_ERROR_FORBIDDEN},
        {HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND},
        {HTTP_METHOD_NOT_ALLOWED, "MethodNotAllowed"},
        {HTTP_NOT_ACCEPTABLE, "NotAcceptable"},
        {HTTP_CONFLICT, LW_ERROR_CONFLICT},
        {HTTP_GONE, LW_ERROR_EXPIRED},
        {HTTP_TOO_LARGE, "RequestEntityTooLarge"},
        {HTTP_UNSUPPORTED_MEDIA_TYPE, "UnsupportedMediaType"},
        {HTTP_UNPROCESSABLE, LW_ERROR_INVALID},
        {HTTP_TOO_MANY_REQUESTS, LW_ERROR_TOO_MANY_REQUESTS},
        {HTTP_UNAVAILABLE, "ServiceUnavailable"},
        {HTTP_GATEWAY_TIMEOUT, LW_ERROR_TIMEOUT},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (reasons[i].code == code)
            return reasons[i].reason;
    }
    return code >= HTTP_INTERNAL_ERROR ? "InternalError" : "Unknown";
}

/* For a body that is no Status, as from a load balancer: its start, on one line. */
static json *make_status(arena *arena, const lw_response *self) {
    bytes body = response_unread(self);
    size_t length = body.length < MOST_QUOTED_BYTES ? body.length : MOST_QUOTED_BYTES;
    char *quote = arena_copy(arena, body.data, length);
    if (!quote)
        return NULL;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)quote[i] < ' ' || (unsigned char)quote[i] > '~')
            quote[i] = ' ';
    }
    while (length > 0 && quote[length - 1] == ' ')
        quote[--length] = '\0';
    return json_build(arena, "{message: %s}",
                      arena_printf(arena, "the server answered %d%s%s", lw_response_code(self),
                                   length > 0 ? ": " : "", quote));
}

/* It is a number of seconds, or a date. */
static int64_t read_retry_after(const char *text) {
    int64_t seconds = 0;
    struct tm date = {0};
    if (!text || text_to_int64(text, &seconds) || !strptime(text, "%a, %d %b %Y %T GMT", &date))
        return seconds;
    return timegm(&date) - clock_unix_us() / MICROSECONDS_PER_SECOND;
}

lw_error *response_failure(lw_response *self, lw_context *ctx) {
    arena scratch = {0};
    json *status = NULL;
    lw_error *err = response_fill_all(self, ctx, MOST_FAILURE_BYTES);
    if (!err)
        err = decode_unread(&status, &scratch, self);
    scratch.failed |= lw_error_is(err, LW_ERROR_OUT_OF_MEMORY);
    lw_error_free(err); /* the code says more than a broken body does */
    if (!text_equal(json_text_at(status, "kind"), "Status"))
        status = make_status(&scratch, self);

    json_set_integer(status, "code", lw_response_code(self));
    if (!*json_text_at(status, "reason"))
        json_set_text(status, "reason", reason_for(lw_response_code(self)));
    int64_t seconds = read_retry_after(lw_response_header(self, "retry-after"));
    if (seconds > 0)
        json_set_integer(json_ensure_object(status, "details"), "retryAfterSeconds",
                         seconds < INT32_MAX ? seconds : INT32_MAX);

    err = scratch.failed ? error_out_of_memory() : error_from_status(status);
    arena_free(&scratch);
    return err;
}

lw_error *lw_error_status(lw_object **out, const lw_error *err) {
    *out = NULL;
    if (!err)
        return NULL;
    arena scratch = {0};
    lw_error *failure = object_from_tree(out, error_to_status(&scratch, err));
    arena_free(&scratch);
    return failure;
}

/* Warnings: each is `299 agent "text"`, perhaps with a quoted date, and commas come between. */

/* Starts at the opening quote, and returns what follows the closing one. */
static const char *read_quoted(buffer *out, const char *at) {
    for (at++; *at && *at != '"'; at++) {
        at += *at == '\\' && at[1];
        buffer_append_char(out, *at);
    }
    return at + (*at == '"');
}

static void report_warnings_in(const char *header, const lw_client_options *options) {
    for (const char *quote = strchr(header, '"'); quote; quote = strchr(header, '"')) {
        bool is_for_us = text_starts_with(header + strspn(header, ", \t"), "299 ");
        buffer text = {0};
        header = read_quoted(&text, quote);
        const char *warning = buffer_text(&text);
        if (is_for_us && !text.failed)
            options->on_warning(warning, options->argument);
        buffer_free(&text);
    }
}

void response_report_warnings(const lw_response *self) {
    const exchange *exchange = self->exchange;
    for (size_t i = 0; self->client->options.on_warning && i < exchange->answer_header_count; i++) {
        if (text_equal(exchange->answer_headers[i].name, "warning"))
            report_warnings_in(exchange->answer_headers[i].value, &self->client->options);
    }
}
