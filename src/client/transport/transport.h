/* HTTP exchanges with one server, carried out by one I/O thread.
 *
 *     caller ── exchange_run ───► inbox ─► waiting ─► a connection ═══ server
 *     caller ◄─ exchange_take ─── received ◄───────────┘
 *
 * The I/O thread only moves bytes. Callers do the rest on their own threads: credentials, retries,
 * decoding. What a caller has not taken holds the server back, and no other exchange. */
#pragma once

#include "config/config.h"
#include "context.h"
#include "net/http1.h"

#include <openssl/types.h>

typedef struct transport transport;

/* `config` is borrowed. */
lw_error *transport_new(transport **out, const config *config, int64_t health_check_ms);

/* Every exchange has been released. */
void transport_free(transport *self);

/* Later exchanges use new connections with these settings; those under way carry on. */
void transport_set_tls(transport *self, SSL_CTX *settings);

/* How far a request got, which decides whether it may be sent again. */
typedef enum exchange_progress {
    EXCHANGE_UNSENT,  /* no connection could be made, or none yet */
    EXCHANGE_REFUSED, /* the server says that it has not looked at it */
    EXCHANGE_SENT,
} exchange_progress;

typedef struct exchange {
    /* The request: the caller fills it in, with text in `arena`, and then leaves all this alone. */
    arena arena;
    const char *method;
    const char *target;
    http_header *headers;
    size_t header_count;
    bytes body; /* borrowed until exchange_run() returns */

    /* The answer's head. It is fixed once exchange_run() has succeeded. */
    int status;
    http_header *answer_headers;
    size_t answer_header_count;

    /* Under the transport's mutex. */
    transport *transport;
    condition changed;
    list in_inbox;
    exchange_progress progress;
    buffer received;
    int64_t shrink_at;
    size_t taken; /* since the I/O thread last looked */
    size_t body_sent;
    bool has_head;
    bool is_body_withdrawn;
    bool is_released;
    bool is_finished; /* the I/O thread has let go of it */
    lw_error *failure;

    /* The I/O thread's alone. */
    list in_line; /* of those that wait, or of its connection */
    list in_news;
    struct connection *connection;
    int32_t stream_id;
} exchange;

/* NULL if memory ran out. */
exchange *exchange_new(transport *transport);

/* Sends the request and waits for the answer's head. After an error, only release it. */
lw_error *exchange_run(exchange_progress *progress, lw_context *ctx, exchange *self);

/* Waits for more of the body and appends it to `out`, to which it adds nothing at the end. To pass
 * `deadline` with nothing is an LW_ERROR_CONNECTION. */
lw_error *exchange_take(buffer *out, lw_context *ctx, exchange *self, int64_t deadline);

/* Cancels it, if it is not over, and frees it. NULL is fine. */
void exchange_release(exchange *self);
