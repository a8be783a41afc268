/* nghttp2 knows a call only as its stream's user data, which is taken away when the call ends. So a
 * call may be freed while its stream is still closing. */
#include "store/etcd/grpc.h"

#include "alloc.h"
#include "net/channel.h"
#include "net/url.h"

#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Before each message: a byte that says whether it is compressed, and four for its length. */
    WINDOW_SIZE = 16 << 20,
    LARGEST_FRAME = 1 << 20,
};

struct grpc_connection {
    grpc_peer peer;
    channel *channel; /* NULL once it has failed */
    nghttp2_session *session;
    list calls;
    job flush;
    buffer output;
    uint64_t bytes_received;
    bool is_ready;
    bool is_unusable;
    bool is_released;
};

static void finish(grpc_call *call) {
    grpc_connection *self = call->connection;
    if (self) {
        nghttp2_session_set_stream_user_data(self->session, call->stream_id, NULL);
        list_remove(&call->link);
        loop_at_turn_end(&self->flush);
    }
    call->connection = NULL;
    call->is_over = true;
    latch_open(&call->news);
}

static void fail_call(grpc_call *call, const char *cause) {
    call->status = GRPC_UNAVAILABLE;
    snprintf(call->cause, sizeof call->cause, "%s", cause);
    finish(call);
}

static void reset_stream(const grpc_call *call) {
    nghttp2_submit_rst_stream(call->connection->session, NGHTTP2_FLAG_NONE, call->stream_id,
                              NGHTTP2_CANCEL);
}

void grpc_cancel(grpc_call *call, const char *cause) {
    if (!call->connection)
        return;
    reset_stream(call);
    fail_call(call, cause);
}

static void become_unusable(grpc_connection *self, const char *cause) {
    if (!self->is_unusable && self->peer.on_unusable)
        self->peer.on_unusable(self->peer.owner, cause);
    self->is_unusable = true;
}

void grpc_fail(grpc_connection *self, const char *cause) {
    become_unusable(self, cause);
    LIST_EACH(link, &self->calls)
        fail_call(CONTAINER_OF(link, grpc_call, link), cause);
    channel_close(self->channel);
    self->channel = NULL;
}

/* Sending. */

static ssize_t read_request(nghttp2_session *session, int32_t stream_id, uint8_t *out, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *connection) {
    (void)source;
    (void)connection;
    grpc_call *call = nghttp2_session_get_stream_user_data(session, stream_id);
    if (!call)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;

    size_t length = call->request.length;
    size_t count = 0;
    for (; call->sent < GRPC_HEADING_SIZE && count < room; call->sent++)
        out[count++] =
            call->sent ? (uint8_t)(length >> (8 * (GRPC_HEADING_SIZE - 1 - call->sent))) : 0;
    size_t left = GRPC_HEADING_SIZE + length - call->sent;
    size_t part = left < room - count ? left : room - count;
    if (part > 0)
        memcpy(out + count, call->request.data + (length - left), part);
    call->sent += part;

    if (part == left) {
        call->may_have_arrived = true;
        *flags |= NGHTTP2_DATA_FLAG_EOF | (call->is_stream ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
    }
    return (ssize_t)(count + part);
}

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

void grpc_start(grpc_connection *self, grpc_call *call) {
    if (!self || self->is_unusable) {
        fail_call(call, "there is no connection");
        return;
    }
    const nghttp2_nv headers[] = {
        header(":method", "POST"),
        header(":scheme", self->peer.tls ? "https" : "http"),
        header(":path", call->method),
        header(":authority", self->peer.authority),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
        /* Without it, a member that is cut off from the others would say nothing. */
        header("hasleader", "true"),
    };
    const nghttp2_data_provider body = {.read_callback = read_request};
    call->stream_id =
        nghttp2_submit_request(self->session, NULL, headers, COUNT_OF(headers), &body, call);
    if (call->stream_id < 0) {
        become_unusable(self, nghttp2_strerror(call->stream_id));
        fail_call(call, nghttp2_strerror(call->stream_id));
        return;
    }
    call->connection = self;
    list_append(&self->calls, &call->link);
    loop_at_turn_end(&self->flush);
}

static void send_output(grpc_connection *self) {
    for (ssize_t count = 1; count > 0 && channel_has_room(self->channel);) {
        const uint8_t *data = NULL;
        while (self->output.length < CHANNEL_BATCH_SIZE &&
               (count = nghttp2_session_mem_send(self->session, &data)) > 0)
            buffer_append(&self->output, data, (size_t)count);
        channel_send(self->channel, buffer_bytes(&self->output));
        self->output.length = 0;
        if (count < 0)
            grpc_fail(self, nghttp2_strerror((int)count));
    }
}

static void flush(job *work) {
    grpc_connection *self = CONTAINER_OF(work, grpc_connection, flush);
    if (self->channel && self->is_ready)
        send_output(self);
    if (!self->is_released || !list_is_empty(&self->calls))
        return;
    list_remove(&self->flush.link);
    channel_close(self->channel);
    nghttp2_session_del(self->session);
    buffer_free(&self->output);
    alloc_free(self);
}

/* Receiving. */

static int take_data(nghttp2_session *session, uint8_t flags, int32_t stream_id,
                     const uint8_t *data, size_t length, void *connection) {
    (void)flags;
    (void)connection;
    grpc_call *call = nghttp2_session_get_stream_user_data(session, stream_id);
    if (!call || length == 0)
        return 0;
    buffer_append(&call->inbox, data, length);
    bytes rest = {call->inbox.data + call->whole, call->inbox.length - call->whole};
    for (bytes message; grpc_next_message(&message, &rest);) {
        call->whole = call->inbox.length - rest.length;
        if (call->is_stream)
            latch_open(&call->news);
    }
    return 0;
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                       void *connection) {
    (void)name_length;
    (void)flags;
    (void)connection;
    grpc_call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    int64_t status = 0;
    if (call && text_equal((const char *)name, "grpc-status")) {
        call->has_status = text_to_int64((const char *)value, &status);
        call->status = (grpc_status)status;
    } else if (call && value_length > 0 && text_equal((const char *)name, "grpc-message")) {
        buffer text = {0};
        url_decode(&text, (bytes){(const char *)value, value_length}, false);
        snprintf(call->cause, sizeof call->cause, "%s", buffer_text(&text));
        buffer_free(&text);
    }
    return 0;
}

static int take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *connection) {
    if (frame->hd.type == NGHTTP2_GOAWAY)
        become_unusable(connection, "it is closing the connection");
    bool is_last = (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
                   (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
    grpc_call *call =
        is_last ? nghttp2_session_get_stream_user_data(session, frame->hd.stream_id) : NULL;
    if (!call)
        return 0;
    if (!nghttp2_session_get_stream_local_close(session, call->stream_id))
        reset_stream(call);
    if (call->has_status)
        finish(call);
    else
        fail_call(call, "its answer is not gRPC");
    return 0;
}

static int close_stream(nghttp2_session *session, int32_t stream_id, uint32_t code,
                        void *connection) {
    (void)connection;
    grpc_call *call = nghttp2_session_get_stream_user_data(session, stream_id);
    if (call && code == NGHTTP2_REFUSED_STREAM)
        call->may_have_arrived = false;
    if (call)
        fail_call(call, "it reset the stream");
    return 0;
}

static void on_room(void *owner) {
    grpc_connection *self = owner;
    loop_at_turn_end(&self->flush);
}

static void on_ready(void *owner) {
    grpc_connection *self = owner;
    self->is_ready = true;
    loop_at_turn_end(&self->flush);
}

static void on_data(void *owner, bytes data) {
    grpc_connection *self = owner;
    self->bytes_received += data.length;
    ssize_t result =
        nghttp2_session_mem_recv(self->session, (const uint8_t *)data.data, data.length);
    if (result < 0)
        grpc_fail(self, nghttp2_strerror((int)result));
    else if (nghttp2_session_want_write(self->session))
        loop_at_turn_end(&self->flush);
}

static void on_end(void *owner, lw_error *err) {
    grpc_connection *self = owner;
    SSL *tls = channel_tls(self->channel);
    long verdict = tls ? SSL_get_verify_result(tls) : X509_V_OK;
    char cause[GRPC_LONGEST_CAUSE];
    if (verdict != X509_V_OK)
        snprintf(cause, sizeof cause, "its certificate is not trusted: %s",
                 X509_verify_cert_error_string(verdict));
    else
        snprintf(cause, sizeof cause, "%s%s", err ? lw_error_message(err) : "it hung up",
                 !err && !tls && !self->bytes_received ? " at once; does it expect https?" : "");
    lw_error_free(err);
    grpc_fail(self, cause);
}

/* Opening and closing. */

static void start_session(grpc_connection *self) {
    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        abort();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
    if (nghttp2_session_client_new(&self->session, callbacks, self) != 0)
        abort(); /* out of memory; see alloc.h */
    nghttp2_session_callbacks_del(callbacks);

    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_SIZE},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, LARGEST_FRAME},
    };
    nghttp2_submit_settings(self->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(self->session, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE);
}

lw_error *grpc_open(grpc_connection **out, const grpc_peer *peer) {
    static const channel_events events = {on_ready, on_data, on_room, on_end};
    grpc_connection *self = ALLOC(grpc_connection);
    *self = (grpc_connection){.peer = *peer, .flush.run = flush, .is_ready = !peer->tls};
    list_init(&self->calls);
    start_session(self);

    lw_error *err =
        channel_open(&self->channel, loop_uv(loop_current()), peer->socket, &events, self);
    if (err)
        SSL_free(peer->tls);
    else if (peer->tls)
        err = channel_start_tls(self->channel, peer->tls);
    if (err)
        grpc_release(self, "");
    *out = err ? NULL : self;
    return err;
}

void grpc_release(grpc_connection *self, const char *cause) {
    self->is_unusable = true;
    self->is_released = true;
    LIST_EACH(link, &self->calls) {
        grpc_call *call = CONTAINER_OF(link, grpc_call, link);
        if (!call->is_write || !call->may_have_arrived)
            grpc_cancel(call, cause);
    }
    loop_at_turn_end(&self->flush);
}

uint64_t grpc_bytes_received(const grpc_connection *self) {
    return self->bytes_received;
}
