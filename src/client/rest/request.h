/* One request from the caller's side: credentials, the rate limit, retries and failures. */
#pragma once

#include "rest/client.h"

#include <listwatch/rest.h>

#define JSON_MEDIA_TYPE "application/json"

typedef struct request {
    const char *method;
    const char *path; /* escaped, with its query */
    const char *accept;
    const char *content_type;
    const char *const *headers; /* names and values in turn, then NULL; or NULL */
    bytes body;
    bool is_write;    /* it must not happen twice */
    bool is_watch;    /* the rate limit does not apply */
    bool reads_whole; /* the answer's body is part of the attempt, and is `unread` afterwards */
} request;

struct lw_response {
    lw_client *client;
    exchange *exchange;
    buffer data;
    size_t consumed; /* of `data` */
    bool is_complete;
    lw_error *failure; /* which every later read repeats */
};

/* Fills `out`, which needs response_close() only after success. A status other than 2xx is an
 * error.
 */
lw_error *request_send(lw_response *out, lw_context *ctx, lw_client *client,
                       const request *request);

/* Sends it, and decodes the answer unless `out` is NULL. */
lw_error *request_call(json **out, arena *arena, lw_context *ctx, lw_client *client,
                       request request);

/* Appends "?name=value" or "&name=value", unless `value` is NULL. */
void query_add(buffer *path, const char *name, const char *value);

/* response.c */

/* Leaves it zeroed, in which state closing does nothing. */
void response_close(lw_response *self);

static inline bytes response_unread(const lw_response *self) {
    return (bytes){self->data.length > 0 ? self->data.data + self->consumed : "",
                   self->data.length - self->consumed};
}

/* Waits until more is unread, or sets `is_complete`. Unread bytes may move. */
lw_error *response_fill(lw_response *self, lw_context *ctx, int64_t deadline);

/* Until it is complete, or at least `most` bytes are unread. */
lw_error *response_fill_all(lw_response *self, lw_context *ctx, size_t most);

bool response_is_protobuf(const lw_response *self);

/* Waits for the rest of the body. */
lw_error *response_decode(json **out, arena *arena, lw_context *ctx, lw_response *self);

/* What an answer with a failing status means. */
lw_error *response_failure(lw_response *self, lw_context *ctx);

void response_report_warnings(const lw_response *self);

/* Whether the error only says that a context ended, so that the call can be made again. */
static inline bool error_is_interruption(const lw_error *err) {
    return lw_error_code(err) == 0 &&
           (lw_error_is(err, LW_ERROR_CANCELED) || lw_error_is(err, LW_ERROR_DEADLINE_EXCEEDED));
}
