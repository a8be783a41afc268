/* The parts of the HTTP server, as they see each other.
 *
 *     http_server ─► worker (one a loop) ─► connection ─► exchange (one a request)
 *
 * Each outlives those to its right. From the worker on, everything belongs to one loop and takes no
 * lock. A connection moves bytes, and its protocol (serve_http1.c or serve_http2.c) turns them into
 * exchanges and back. */
#pragma once

#include "http/http_server.h"
#include "http/tls.h"
#include "loop/task.h"
#include "net/channel.h"

#include <netinet/in.h>
#include <stdatomic.h>

/* How much of a request's body is taken in before its handler asks for it. */
enum {
    BODY_WINDOW = 256 * 1024
};

enum {
    PART_SIZE = CHANNEL_BATCH_SIZE / 2, /* the most of one response before the next has its turn */
    USUAL_OVERSHOOT = 8 * 1024,         /* of a source, which ends its part with a whole object */
};

/* How large the next part of a batch may be; 0 if the batch is full. */
static inline size_t batch_room(const buffer *batch) {
    if (batch->length > CHANNEL_BATCH_SIZE - USUAL_OVERSHOOT)
        return 0;
    size_t left = CHANNEL_BATCH_SIZE - batch->length;
    return left < PART_SIZE ? left : PART_SIZE;
}

/* What all workers share. Only the counters change once they run. */
typedef struct service {
    http_handler *handler;
    void *context;
    http_limits limits;
    atomic_size_t running_handlers;
    atomic_size_t small_holdings; /* bytes, on account of bodies */
    atomic_size_t large_holdings;
} service;

typedef struct worker {
    service *service;
    loop *loop;
    list connections;
    atomic_size_t connection_count; /* with those on their way here */

    buffer batch; /* what the connection being flushed is about to send */
    int64_t date_second;
    char date[sizeof "Mon, 02 Jan 2006 15:04:05 GMT"];

    job stop;
    bool is_stopping;
    int64_t grace_ms;
    timer grace;
    latch stopped;
} worker;

typedef struct connection connection;

/* None of these is called once the connection has closed, except `free`. */
typedef struct protocol {
    void (*start)(connection *self);
    void (*receive)(connection *self, bytes data);
    /* Appends what is ready to leave, while there is batch_room(). */
    void (*produce)(connection *self, buffer *out);
    /* Takes no more requests, and calls connection_finish() after the last response. */
    void (*wind_up)(connection *self);
    /* The client has sent all it will. */
    void (*hang_up)(connection *self);
    void (*free)(connection *self);

    /* These come from handlers. The last two may be NULL. */
    void (*invite_body)(exchange *self);
    void (*acknowledge_body)(exchange *self, size_t length);
    void (*respond)(exchange *self);
    void (*resume)(exchange *self);
} protocol;

extern const protocol http1_protocol;
extern const protocol http2_protocol;

/* What a connection waits for from its client, which decides how long it may take. */
typedef enum awaited {
    AWAIT_NOTHING,
    AWAIT_HANDSHAKE,
    AWAIT_REQUEST,
    AWAIT_HEAD,
    AWAIT_LAST_READ, /* that it takes what is still unsent */
    AWAIT_HANG_UP,
} awaited;

struct connection {
    worker *worker;
    list link;
    job turn; /* opens it, then flushes it, and in the end frees it */
    int socket;
    SSL *tls;         /* until the channel has it */
    channel *channel; /* NULL once closed */
    char peer_address[INET6_ADDRSTRLEN + sizeof "[]:65535"];
    tls_peer peer;

    const protocol *protocol; /* NULL during the handshake */
    void *session;            /* the protocol's */
    list exchanges;
    size_t exchange_count; /* with those whose client has gone but whose handler still runs */

    awaited awaited;
    int64_t deadline_ms;
    int64_t alarm_ms; /* when `alarm` rings, which is not after the deadline; 0 if it is not set */
    timer alarm;
    int64_t linger_ms;
    bool is_peer_finished;
    bool is_finishing;
    bool is_breaking_off;
};

typedef struct header_list {
    http_header *items;
    size_t count;
    size_t capacity;
} header_list;

struct exchange {
    connection *connection;
    list link;
    job chore;       /* resumes a source that yielded, or closes one that is no longer wanted */
    list resumption; /* in HTTP/2, until the next flush */
    arena arena;
    int32_t stream_id; /* in HTTP/2 */
    size_t head_size;  /* likewise */
    bool is_detached;  /* the protocol is through with it */
    bool is_in_handler;

    http_request request;
    int64_t declared_length; /* of the body, or -1 */
    buffer received;         /* of the body, and not yet read */
    buffer piece;            /* what the handler last read */
    size_t held_bytes;       /* its share of the service's holdings */
    latch *reader;
    lw_error *body_failure;
    bool is_body_complete;
    bool expects_invitation; /* the client holds its body back until it gets 100 Continue */

    int status; /* 0 until there is a response */
    header_list headers;
    body_source *source;
    body_state state; /* what follows `output` */
    buffer output;    /* a whole body, or what its source gave beyond the room there was */
    size_t output_sent;
    bool is_wound_up;
};

/* connection.c */

/* From the accepting thread. Takes the socket and `tls`. */
void http_worker_adopt(worker *self, int socket, SSL *tls, const char *peer_address);
/* From the accepting thread, after the last http_worker_adopt(). `stopped` opens when it is done.
 */
void http_worker_stop(worker *self, int64_t grace_ms);

/* At the end of this turn. */
void connection_flush(connection *self);
/* For more of a body. A thousand watchers then do not stand between a request and its answer. */
void connection_flush_last(connection *self);
/* The time allowed runs from when `what` changes. */
void connection_await(connection *self, awaited what);
/* Closes in good order, after what has been produced. */
void connection_finish(connection *self);
/* Closes after this flush, in a way that no client takes for the end of a response. */
void connection_break_off(connection *self);
void connection_hang_up(connection *self);
/* Takes no more requests, and ends after the last response. */
void connection_wind_up(connection *self);

/* exchange.c, for the protocols */

void header_list_add(header_list *self, arena *arena, const char *name, const char *value);

exchange *exchange_open(connection *owner);
/* Runs the handler, given the request's method and headers. */
void exchange_start(exchange *self, const char *target);
/* Answers in plain text, without the handler. */
void exchange_refuse(exchange *self, int status, const char *message);

void exchange_receive_body(exchange *self, bytes data);
/* Takes `failure`, which is NULL if the body is whole. */
void exchange_end_body(exchange *self, lw_error *failure);

/* False for the answer to HEAD, and for the statuses that have none. */
bool exchange_sends_body(const exchange *self);

/* Appends up to `room` bytes of the body, if need be fresh from the source, and returns how many.
 * `room` is not 0. If there are none, `state` says why. */
size_t exchange_take_output(buffer *out, exchange *self, size_t room);

/* The protocol's last call. The exchange may be gone when it returns. */
void exchange_detach(exchange *self);
