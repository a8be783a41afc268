/* libuv only says when the socket is ready; the reading and writing is done here, because libuv's
 * streams cannot ask for MSG_NOSIGNAL and want a buffer for every write in flight.
 *
 * OpenSSL never sees the socket. It reads from `received`, which lies on the stack of the call in
 * progress, and each record that it writes goes from its own buffer to the kernel:
 *
 *     recv ─► received ─► SSL_read ─► owner      owner ─► SSL_write ─► send
 *                                                                 └─► backlog, if it must
 */
#include "net/channel.h"

#include "alloc.h"
#include "buffer.h"
#include "errors.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    RECORD_SIZE = SSL3_RT_MAX_PLAIN_LENGTH,
    READ_SIZE = 64 * 1024,
};

struct channel {
    uv_poll_t poll;
    int socket;
    int interest; /* what `poll` waits for */
    const channel_events *events;
    void *owner;

    SSL *tls;
    bytes received;
    size_t upcoming; /* at least this much of the channel_send() in progress is yet to come */
    buffer backlog;  /* what the socket would not take */
    size_t backlog_sent;
    lw_error *failure; /* until the loop reports it */

    bool is_shaking_hands;
    bool awaits_first_byte; /* which tells an accepting side whether the peer speaks TLS */
    bool is_paused;
    bool is_peer_finished;
    bool is_finishing; /* shut the socket's sending side once the backlog is out */
    bool is_over;      /* failed or closed: no event follows */
};

lw_error *tls_error(const char *reason, const char *what) {
    const char *cause = ERR_reason_error_string(ERR_peek_error());
    lw_error *err = lw_error_new(reason, "%s: %s", what, cause ? cause : "unknown cause");
    ERR_clear_error();
    return err;
}

static void fail(channel *self, lw_error *err) {
    if (self->failure || self->is_over)
        lw_error_free(err);
    else
        self->failure = err;
}

static void fail_with_errno(channel *self, int error_number) {
    fail(self, lw_error_new(LW_ERROR_CONNECTION, "%s", uv_strerror(-error_number)));
}

/* Sending. */

/* Returns how much the socket took. The kernel joins the records of one channel_send() into
 * packets, which costs less than copying them together here. */
static size_t send_some(channel *self, bytes data) {
    int flags = MSG_NOSIGNAL | (self->upcoming > 0 ? MSG_MORE : 0);
    ssize_t count = 0;
    do {
        count = send(self->socket, data.data, data.length, flags);
    } while (count < 0 && errno == EINTR);
    if (count < 0 && errno != EAGAIN)
        fail_with_errno(self, errno);
    return count > 0 ? (size_t)count : 0;
}

static void transmit(channel *self, bytes data) {
    if (data.length == 0 || self->failure || self->is_over)
        return;
    size_t sent = self->backlog.length == 0 ? send_some(self, data) : 0;
    buffer_append(&self->backlog, data.data + sent, data.length - sent);
    if (self->backlog.failed)
        fail(self, error_out_of_memory());
}

static void send_backlog(channel *self) {
    self->backlog_sent += send_some(self, (bytes){self->backlog.data + self->backlog_sent,
                                                  self->backlog.length - self->backlog_sent});
    if (self->backlog_sent < self->backlog.length)
        return;
    buffer_free(&self->backlog);
    self->backlog_sent = 0;
    if (self->is_finishing)
        shutdown(self->socket, SHUT_WR);
    if (self->events->room)
        self->events->room(self->owner);
}

/* What OpenSSL takes for the network. */

/* A record is longer than its content, so `upcoming` is 0 by the last one, which therefore leaves
 * without MSG_MORE and takes the others along. */
static int write_records(BIO *wire, const char *data, size_t length, size_t *written) {
    channel *self = BIO_get_data(wire);
    self->upcoming -= length < self->upcoming ? length : self->upcoming;
    transmit(self, (bytes){data, length});
    *written = length;
    return 1;
}

static int read_records(BIO *wire, char *data, size_t room, size_t *count) {
    channel *self = BIO_get_data(wire);
    BIO_clear_retry_flags(wire);
    *count = room < self->received.length ? room : self->received.length;
    if (*count == 0) {
        BIO_set_retry_read(wire);
        return 0;
    }
    memcpy(data, self->received.data, *count);
    self->received.data += *count;
    self->received.length -= *count;
    return 1;
}

static long control_wire(BIO *wire, int command, long number, void *pointer) {
    (void)wire;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *wire_method;

static void make_wire_method(void) {
    wire_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "listwatch channel");
    if (!wire_method)
        return;
    BIO_meth_set_write_ex(wire_method, write_records);
    BIO_meth_set_read_ex(wire_method, read_records);
    BIO_meth_set_ctrl(wire_method, control_wire);
}

/* Receiving. After each event the owner may have closed the channel. */

static void note_peer_finished(channel *self) {
    if (self->is_shaking_hands) {
        fail(self, lw_error_new(LW_ERROR_CONNECTION, "the peer hung up during the TLS handshake"));
        return;
    }
    self->is_peer_finished = true;
    self->events->end(self->owner, NULL);
}

/* Returns whether it is over and went well. */
static bool shake_hands(channel *self) {
    ERR_clear_error();
    int result = SSL_do_handshake(self->tls);
    if (result != 1 && SSL_get_error(self->tls, result) != SSL_ERROR_WANT_READ)
        fail(self, tls_error(LW_ERROR_CONNECTION, "the TLS handshake failed"));
    return result == 1;
}

static void become_ready(channel *self) {
    self->is_shaking_hands = false;
    self->events->ready(self->owner);
}

static void decrypt_received(channel *self) {
    char plain[RECORD_SIZE];
    while (!self->is_over && (self->received.length > 0 || SSL_pending(self->tls) > 0)) {
        if (ERR_peek_error()) /* someone else's, which SSL_get_error() would take for ours */
            ERR_clear_error();
        int count = SSL_read(self->tls, plain, sizeof plain);
        if (count > 0) {
            self->events->data(self->owner, (bytes){plain, (size_t)count});
            continue;
        }
        int cause = SSL_get_error(self->tls, count);
        if (cause == SSL_ERROR_WANT_READ)
            continue;
        if (cause == SSL_ERROR_ZERO_RETURN)
            note_peer_finished(self);
        else
            fail(self, tls_error(LW_ERROR_CONNECTION, "TLS failed"));
        return;
    }
}

static void deliver(channel *self, bytes data) {
    if (self->awaits_first_byte && data.data[0] != SSL3_RT_HANDSHAKE) {
        SSL_free(self->tls);
        self->tls = NULL;
        become_ready(self);
    }
    self->awaits_first_byte = false;
    if (!self->tls) {
        if (!self->is_over)
            self->events->data(self->owner, data);
        return;
    }

    self->received = data;
    if (self->is_shaking_hands && shake_hands(self))
        become_ready(self);
    if (!self->is_shaking_hands)
        decrypt_received(self);
    self->received = (bytes){0};
}

/* One read a turn, so that no peer can keep the loop to itself. Returns whether it brought data. */
static bool receive(channel *self) {
    char data[READ_SIZE];
    ssize_t count = recv(self->socket, data, sizeof data, 0);
    if (count > 0)
        deliver(self, (bytes){data, (size_t)count});
    else if (count < 0 && errno != EAGAIN && errno != EINTR)
        fail_with_errno(self, errno);
    else if (count == 0 && !self->failure)
        note_peer_finished(self);
    return count > 0;
}

/* The loop. */

static void handle_poll(uv_poll_t *poll, int status, int ready);

/* A failure is reported from the next turn, which a socket that is shut both ways brings at once.
 */
static void update_interest(channel *self) {
    if (self->is_over)
        return;
    int interest = self->backlog.length > 0 || self->failure ? UV_WRITABLE : 0;
    if (!self->is_peer_finished)
        interest |= self->is_paused ? UV_DISCONNECT : UV_READABLE;
    if (self->failure)
        shutdown(self->socket, SHUT_RDWR);
    if (interest != self->interest)
        uv_poll_start(&self->poll, interest, handle_poll);
    self->interest = interest;
}

/* A peer that answers and hangs up makes sending fail, but its answer is worth more than that. */
static void receive_last_words(channel *self) {
    bool is_readable = !self->is_shaking_hands && !(self->tls && SSL_in_init(self->tls));
    while (is_readable && !self->is_over && !self->is_peer_finished)
        is_readable = receive(self) && !(self->tls && SSL_in_init(self->tls));
}

static void report_failure(channel *self) {
    shutdown(self->socket, SHUT_RD);
    receive_last_words(self);
    if (self->is_over)
        return;
    lw_error *err = self->failure;
    self->failure = NULL;
    self->is_over = true;
    uv_poll_stop(&self->poll);
    self->events->end(self->owner, err);
}

static void handle_poll(uv_poll_t *poll, int status, int ready) {
    channel *self = CONTAINER_OF(poll, channel, poll);
    if (status < 0) {
        int error_number = 0;
        socklen_t size = sizeof error_number;
        getsockopt(self->socket, SOL_SOCKET, SO_ERROR, &error_number, &size);
        fail_with_errno(self, error_number ? error_number : ECONNRESET);
    }
    if (!self->failure && !self->is_peer_finished && (ready & (UV_READABLE | UV_DISCONNECT)))
        receive(self);
    if (!self->failure && !self->is_over && self->backlog.length > 0 && (ready & UV_WRITABLE))
        send_backlog(self);
    if (self->failure && !self->is_over)
        report_failure(self);
    update_interest(self);
}

lw_error *channel_open(channel **out, uv_loop_t *loop, int socket, const channel_events *events,
                       void *owner) {
    channel *self = ALLOC(channel);
    int failure = self ? -uv_poll_init_socket(loop, &self->poll, socket) : 0;
    if (!self || failure) {
        close(socket);
        alloc_free(self);
        return failure ? error_from_errno(failure, "cannot watch a socket") : error_out_of_memory();
    }
    self->socket = socket;
    self->events = events;
    self->owner = owner;
    update_interest(self);
    *out = self;
    return NULL;
}

lw_error *channel_start_tls(channel *self, SSL *tls) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_wire_method);
    BIO *wire = tls && wire_method ? BIO_new(wire_method) : NULL;
    if (!wire) {
        SSL_free(tls);
        return error_out_of_memory();
    }
    BIO_set_data(wire, self);
    BIO_set_init(wire, 1);
    SSL_set_bio(tls, wire, wire);
    SSL_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_set_options(tls, SSL_OP_NO_RENEGOTIATION);

    self->tls = tls;
    self->is_shaking_hands = true;
    self->awaits_first_byte = SSL_is_server(tls);
    if (!self->awaits_first_byte)
        shake_hands(self);
    update_interest(self);
    return NULL;
}

SSL *channel_tls(const channel *self) {
    return self->tls;
}

void channel_send(channel *self, bytes data) {
    if (data.length == 0 || self->failure || self->is_over)
        return;
    if (self->tls) {
        size_t written = 0;
        self->upcoming = data.length;
        if (!SSL_write_ex(self->tls, data.data, data.length, &written))
            fail(self, tls_error(LW_ERROR_CONNECTION, "TLS failed"));
        self->upcoming = 0;
    } else {
        transmit(self, data);
    }
    update_interest(self);
}

bool channel_has_room(const channel *self) {
    return self->backlog.length == 0 && !self->failure && !self->is_over;
}

void channel_finish_sending(channel *self) {
    if (self->is_finishing || self->failure || self->is_over)
        return;
    self->is_finishing = true;
    if (self->tls && !self->is_shaking_hands)
        SSL_shutdown(self->tls);
    if (self->backlog.length == 0)
        shutdown(self->socket, SHUT_WR);
    update_interest(self);
}

void channel_pause(channel *self, bool is_paused) {
    self->is_paused = is_paused;
    update_interest(self);
}

static void free_channel(uv_handle_t *handle) {
    channel *self = CONTAINER_OF(handle, channel, poll);
    SSL_free(self->tls);
    buffer_free(&self->backlog);
    lw_error_free(self->failure);
    alloc_free(self);
}

void channel_close(channel *self) {
    if (!self)
        return;
    self->is_over = true;
    uv_close((uv_handle_t *)&self->poll, free_channel);
    close(self->socket);
}
