/* What the files of transport/ share. Unless noted, it is for the I/O thread alone.
 *
 * There is one lock, the transport's mutex. Nothing else is taken while it is held, except what
 * condition_wait() takes. */
#pragma once

#include "net/channel.h"
#include "thread.h"
#include "transport/transport.h"

enum {
    /* How much of a body may wait for its reader. */
    RECEIVE_WINDOW = 1024 * 1024,
    /* Shorter than kube-apiserver's 90 s, so that no request meets a connection as it is closed. */
    IDLE_CONNECTION_MS = 60 * 1000,
};

struct transport {
    const config *config;
    int64_t health_check_ms;
    thread io_thread;
    uv_async_t wake_up; /* for any thread */

    pthread_mutex_t mutex;
    list inbox; /* exchanges that are new, released or have been read from */
    SSL_CTX *next_tls;
    bool is_stopping;

    uv_loop_t loop;
    uv_prepare_t before_sleep;
    SSL_CTX *tls;
    list waiting; /* exchanges without a connection */
    list news;    /* exchanges whose callers are woken at the end of the turn */
    list connections;
    bool needs_dispatch;
    bool expects_http1; /* because the last connection spoke it */
    buffer output;      /* scratch space for what is about to be sent */
};

typedef struct connection connection;

/* What a connection is speaking: first to a proxy, perhaps, then HTTP/1.1 or HTTP/2. */
typedef struct protocol {
    void (*receive)(connection *self, bytes data);
    /* Optional: the peer has sent all it will. The connection is closed afterwards. */
    void (*receive_end)(connection *self);
    void (*free_state)(connection *self);

    /* HTTP only. */
    bool (*has_room)(const connection *self);
    void (*start)(connection *self, exchange *exchange);
    void (*resume)(connection *self, exchange *exchange, size_t taken);
    void (*cancel)(connection *self, exchange *exchange);
    void (*flush)(connection *self);
} protocol;

struct connection {
    transport *transport;
    list in_transport; /* unlinked once closed; the memory lasts to the end of the turn */
    uv_timer_t timer;
    channel *channel;
    struct dial *dial; /* until there is a channel */
    const protocol *protocol;
    void *state; /* the protocol's */

    list exchanges;
    size_t exchange_count;
    bool is_ready;
    bool has_served;
    bool is_retired; /* it takes no more exchanges, and is closed after its last */
};

/* connection.c */

void connection_open(transport *transport);

/* The steps towards being ready. The first takes the socket. */
void connection_use_socket(connection *self, int socket);
void connection_reach_server(connection *self);
void connection_become_ready(connection *self);

/* Takes `err`, and fails its exchanges with it. */
void connection_close(connection *self, lw_error *err);

/* Takes a parser's error about the peer's bytes, and makes it an LW_ERROR_CONNECTION. */
lw_error *blame_connection(lw_error *err);

static inline bool connection_is_closed(const connection *self) {
    return !list_is_linked(&self->in_transport);
}

/* Each of these ends in one of the steps above, or in connection_close(). */
void dial_start(connection *self);
void tunnel_start(connection *self);
void http1_start(connection *self);
void http2_start(connection *self);

void dial_free(struct dial *self);

/* transport.c */

/* Takes `err`. */
void transport_fail_waiting(transport *self, lw_error *err);

/* exchange.c */

/* False if its caller has given up, so that it must not be sent. */
bool exchange_mark_sent(exchange *self);
void exchange_mark_refused(exchange *self);

/* Copies the next bytes of the request's body, unless the caller has withdrawn it. */
size_t exchange_read_body(exchange *self, char *out, size_t room);

void exchange_deliver_head(exchange *self);

/* Returns how much now waits for the reader; 0 if memory ran out. `data` is not empty. */
size_t exchange_deliver_body(exchange *self, bytes data);

/* Takes `err`, which is NULL if the answer is whole. The exchange may be gone afterwards. */
void exchange_finish(exchange *self, lw_error *err);
