/* gRPC calls over one HTTP/2 connection. All of it belongs to the loop that opened the connection,
 * except that anyone may wait at the `news` of a call that is not a stream. */
#pragma once

#include "buffer.h"
#include "loop/task.h"

#include <openssl/types.h>

typedef enum grpc_status {
    GRPC_OK = 0,
    GRPC_CANCELED = 1,
    GRPC_UNKNOWN = 2,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_DEADLINE_EXCEEDED = 4,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_UNAVAILABLE = 14,
} grpc_status;

enum {
    GRPC_LONGEST_CAUSE = 256,
    GRPC_HEADING_SIZE = 5, /* of a message: whether it is compressed, and its length */
};

typedef struct grpc_connection grpc_connection;

/* The caller sets the first four and zeroes the rest, and frees `inbox` in the end. */
typedef struct grpc_call {
    const char *method;
    bytes request;  /* one message */
    bool is_stream; /* the request leaves it open, and any number of messages come back */
    bool is_write;  /* repeating it could do harm, so it is worth waiting for on a bad connection */

    latch news; /* opens when the call is over, and when a stream has another whole message */
    buffer inbox;
    size_t whole; /* how much of the inbox is whole messages */
    bool is_over;
    bool may_have_arrived;
    grpc_status status; /* GRPC_UNAVAILABLE if the connection failed */
    char cause[GRPC_LONGEST_CAUSE];

    grpc_connection *connection; /* until it is over */
    list link;
    int32_t stream_id;
    size_t sent;
    bool has_status;
} grpc_call;

typedef struct grpc_peer {
    int socket; /* it may still be connecting */
    SSL *tls;   /* NULL for plain text */
    const char *authority;

    /* Called at most once, when it can take no more calls. It must not call back. May be NULL. */
    void (*on_unusable)(void *owner, const char *cause);
    void *owner;
} grpc_peer;

/* Takes the socket and `tls`, even on failure. Calls may be started at once. */
lw_error *grpc_open(grpc_connection **out, const grpc_peer *peer);

/* Ends every call but the writes, and frees the connection when those are over. */
void grpc_release(grpc_connection *self, const char *cause);

/* Ends every call at once, and makes it unusable. It must still be released. */
void grpc_fail(grpc_connection *self, const char *cause);

/* Rises whenever the peer sends anything. */
uint64_t grpc_bytes_received(const grpc_connection *self);

/* With no connection, the call is over at once. */
void grpc_start(grpc_connection *self, grpc_call *call);

/* Ends it as GRPC_UNAVAILABLE, unless it is over. */
void grpc_cancel(grpc_call *call, const char *cause);

/* Moves `messages`, a part of an inbox, past its first message. False if that is not whole. */
bool grpc_next_message(bytes *out, bytes *messages);

/* Drops whole messages from the start of the inbox. */
void grpc_consume(grpc_call *call, size_t length);
