/* Accepts TLS connections and spreads them over the loops. */
#pragma once

#include "http/exchange.h"
#include "loop/loop.h"

typedef struct http_server http_server;

/* All PEM. */
typedef struct tls_identity {
    bytes certificate;
    bytes key;
    bytes client_authorities;
} tls_identity;

typedef struct http_limits {
    int64_t handshake_ms;
    int64_t head_ms;    /* from a request's first byte to the end of its headers */
    int64_t body_ms;    /* for exchange_read_whole(), and for each exchange_read_piece() */
    int64_t idle_ms;    /* without a request; a response may take as long as it likes */
    size_t connections; /* further ones wait to be accepted */
    size_t handlers;    /* running at once; further requests get a 429 */
    size_t body_bytes;  /* held by all requests together; see exchange_hold() */
} http_limits;

/* Binds and listens, so that a port in use is the first thing to fail. `address` is HOST:PORT. */
lw_error *http_server_bind(http_server **out, const char *address);

/* As given, and as bound. */
const char *http_server_host(const http_server *self);
int http_server_port(const http_server *self);
bool http_server_is_loopback(const http_server *self);

/* They have defaults, and may be changed before starting. */
http_limits *http_server_limits(http_server *self);

/* From any thread, before starting and whenever it changes. New connections get the new one. */
lw_error *http_server_set_identity(http_server *self, const tls_identity *identity);

void http_server_start(http_server *self, loop *const *loops, size_t loop_count,
                       http_handler *handler, void *context);

size_t http_server_connection_count(const http_server *self);

/* Suspends. Stops accepting, winds up the streams, gives requests `grace_ms` to finish, closes
 * every connection, waits for every handler to return, and frees the server. */
void http_server_stop(http_server *self, int64_t grace_ms);
