/* A socket on a libuv loop, with TLS or without. While idle it holds no buffers.
 *
 * All calls belong on the loop's thread. Events come from the loop, never from inside a call, and
 * their handlers may call anything here, channel_close() included. */
#pragma once

#include "text.h"

#include <listwatch/error.h>
#include <openssl/types.h>
#include <uv.h>

/* An owner that sends about this much at a time, and only while there is room, never has more than
 * that waiting here. Encrypted, it still fits one of the kernel's 64 KiB packets, each of which
 * takes a trip through the whole network stack. */
enum {
    CHANNEL_BATCH_SIZE = 63 * 1024
};

typedef struct channel channel;

typedef struct channel_events {
    /* The handshake that channel_start_tls() began is over. */
    void (*ready)(void *owner);
    /* `data` is valid until this returns. */
    void (*data)(void *owner, bytes data);
    /* The socket has taken everything that had to wait. May be NULL. */
    void (*room)(void *owner);
    /* With NULL, the peer has sent all it will (with or without TLS's closing alert); sending goes
     * on, and may yet fail. With an error, which the owner frees, this is the last event. */
    void (*end)(void *owner, lw_error *err);
} channel_events;

/* Takes the socket, even on failure, and begins to read. It may still be connecting: what is sent
 * then waits, and a refusal comes as `end`. `events` is borrowed. */
lw_error *channel_open(channel **out, uv_loop_t *loop, int socket, const channel_events *events,
                       void *owner);

/* Takes `tls`, even on failure; SSL_set_connect_state() or SSL_set_accept_state() has given it a
 * side. Send nothing until `ready`. If the peer of an accepting side does not speak TLS, the
 * channel becomes ready without it. */
lw_error *channel_start_tls(channel *self, SSL *tls);

/* NULL without TLS. It is still there after a failed handshake, for SSL_get_verify_result(). */
SSL *channel_tls(const channel *self);

/* Sends at once what the socket takes and keeps the rest. A failure comes as `end`. */
void channel_send(channel *self, bytes data);

/* False while anything waits to be sent, and after a failure. */
bool channel_has_room(const channel *self);

/* Tells the peer, after all that was sent, that no more follows. */
void channel_finish_sending(channel *self);

/* Stops or resumes reading the socket. What the last read brought is still delivered, and so is
 * what a peer left behind when it hung up, so that a pause never hides the end. */
void channel_pause(channel *self, bool is_paused);

/* Drops what has not been sent. No event follows, and the loop frees the channel. NULL is fine. */
void channel_close(channel *self);

/* "<what>: <the cause that OpenSSL recorded on this thread>", which it then forgets. */
lw_error *tls_error(const char *reason, const char *what);
