/* One request and its response, the same over HTTP/1.1 and HTTP/2.
 *
 * The handler runs as a task on the connection's loop, as soon as the headers have arrived. It
 * calls exchange_respond() or exchange_stream() exactly once. The exchange, its arena and all it
 * points to last until the handler has returned and, if it streams, its source has been closed. If
 * the client has gone by then, responding does no harm. */
#pragma once

#include "arena.h"
#include "buffer.h"
#include "net/http1.h"

#include <listwatch/error.h>

typedef struct exchange exchange;

typedef struct http_request {
    const char *method;
    const char *path;  /* as sent: still percent-encoded */
    const char *query; /* likewise, without the '?'; "" if there is none */
    const http_header *headers;
    size_t header_count;
    const char *peer_address;

    /* From a client certificate that the trusted authorities signed and that is valid now. */
    const char *certificate_name;                 /* its common name, or NULL */
    const char *const *certificate_organizations; /* ends with NULL */
    const char *certificate_id;                   /* X509SHA256= and its fingerprint */
    bool has_bad_certificate;                     /* one was sent that is not such a certificate */
} http_request;

typedef void http_handler(exchange *self, void *context);

const http_request *exchange_request(const exchange *self);

/* The first header of that name, or NULL. */
const char *exchange_header(const exchange *self, const char *name);

arena *exchange_arena(exchange *self);

/* Counts `size` more bytes, until the exchange ends, as held on account of its body. */
void exchange_hold(exchange *self, size_t size);

/* Before work that takes memory: a 429 if all requests together hold too much, unless this one is
 * alone. */
lw_error *exchange_check_holdings(exchange *self);

/* Suspends. The whole body, which it holds; a 413 RequestEntityTooLarge if it is longer than
 * `most`. */
lw_error *exchange_read_whole(bytes *out, exchange *self, size_t most);

/* Suspends. The next piece of the body, valid until the next call; empty at its end. */
lw_error *exchange_read_piece(bytes *out, exchange *self);

/* Before responding. Both strings are copied, and no byte of a value can end the header. */
void exchange_add_header(exchange *self, const char *name, const char *value);

/* Before responding. Its connection takes no more requests, and ends when those it has are over. */
void exchange_make_last(exchange *self);

/* Takes the content of `body` and leaves it empty. */
void exchange_respond(exchange *self, int status, const char *content_type, buffer *body);

typedef enum body_state {
    BODY_MORE,   /* call again when there is room */
    BODY_WAIT,   /* call again after exchange_resume() */
    BODY_DONE,   /* end the response */
    BODY_FAILED, /* break it off, so that the client does not take it for whole */
} body_state;

/* A response body that is made as the client takes it. Its functions are called from the loop, not
 * from a task, and never from inside a call to the exchange. */
typedef struct body_source {
    /* Appends the next part to `out`, which may hold parts of other responses, and stops soon after
     * its length has reached `enough`. It is called only when what it gave before is on its way, so
     * a stalled client holds one part at most. */
    body_state (*fill)(struct body_source *self, buffer *out, size_t enough);
    /* The server is stopping: a body without an end of its own should find one. May be NULL. */
    void (*wind_up)(struct body_source *self);
    /* The last call: the response has ended, or the client has gone. */
    void (*close)(struct body_source *self);
} body_source;

/* The headers leave at once, even if the source has nothing yet. */
void exchange_stream(exchange *self, int status, const char *content_type, body_source *source);

/* On the exchange's loop, until the source is closed. */
void exchange_resume(exchange *self);
