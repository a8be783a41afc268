/* HTTP/2, through nghttp2. A stream's window opens as its caller reads, and the connection's at
 * once, so a stalled reader holds back only its own stream.
 *
 * nghttp2's callbacks may finish exchanges, but must not close the connection. */
#include "transport/internal.h"

#include "alloc.h"
#include "errors.h"

#include <nghttp2/nghttp2.h>
#include <stdlib.h>

enum {
    CONNECTION_WINDOW = 1 << 30,
    PSEUDO_HEADER_COUNT = 4,
    FIRST_HEADER_CAPACITY = 16,
};

typedef struct http2 {
    nghttp2_session *session;
    uint64_t last_heard;
    uint64_t last_used;
    bool is_probing;
    bool is_told_to_go;
} http2;

static nghttp2_session *session_of(const connection *self) {
    return ((const http2 *)self->state)->session;
}

static lw_error *session_error(ssize_t code) {
    if (code == NGHTTP2_ERR_NOMEM)
        return error_out_of_memory();
    return lw_error_new(LW_ERROR_CONNECTION, "HTTP/2 failed: %s", nghttp2_strerror((int)code));
}

/* Takes `err`. Whatever else comes for the stream is dropped. */
static void finish(connection *self, exchange *request, lw_error *err, bool resets) {
    nghttp2_session_set_stream_user_data(session_of(self), request->stream_id, NULL);
    if (resets && nghttp2_submit_rst_stream(session_of(self), NGHTTP2_FLAG_NONE, request->stream_id,
                                            NGHTTP2_CANCEL) != 0)
        self->is_retired = true;
    ((http2 *)self->state)->last_used = uv_now(&self->transport->loop);
    exchange_finish(request, err);
}

/* Health. */

static void check_health(uv_timer_t *timer) {
    connection *self = CONTAINER_OF(timer, connection, timer);
    http2 *state = self->state;
    uint64_t now = uv_now(timer->loop);
    uint64_t interval = (uint64_t)self->transport->health_check_ms;
    if (state->is_probing) {
        connection_close(self, lw_error_new(LW_ERROR_CONNECTION, "the server has gone silent"));
    } else if (self->exchange_count == 0 && now - state->last_used >= IDLE_CONNECTION_MS) {
        connection_close(self, NULL);
    } else if (now - state->last_heard < interval) {
        uv_timer_start(timer, check_health, interval - (now - state->last_heard), 0);
    } else {
        nghttp2_submit_ping(state->session, NGHTTP2_FLAG_NONE, NULL);
        state->is_probing = true;
        uv_timer_start(timer, check_health, interval / 2 + 1, 0);
    }
}

/* Receiving. */

static lw_error *add_answer_header(exchange *request, bytes name, bytes value) {
    size_t count = request->answer_header_count;
    if (count == HTTP_MOST_HEADERS || request->arena.size > HTTP_MOST_HEAD_BYTES)
        return lw_error_new(LW_ERROR_CONNECTION, "the answer's headers are too large");
    bool is_full = count == 0 || (count >= FIRST_HEADER_CAPACITY && (count & (count - 1)) == 0);
    if (is_full) {
        size_t capacity = count == 0 ? FIRST_HEADER_CAPACITY : 2 * count;
        http_header *larger = arena_alloc(&request->arena, capacity * sizeof *larger);
        if (!larger)
            return error_out_of_memory();
        request->answer_headers =
            count > 0 ? memcpy(larger, request->answer_headers, count * sizeof *larger) : larger;
    }
    request->answer_headers[request->answer_header_count++] = (http_header){
        .name = arena_copy(&request->arena, name.data, name.length),
        .value = arena_copy(&request->arena, value.data, value.length),
    };
    return request->arena.failed ? error_out_of_memory() : NULL;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *self) {
    (void)flags;
    exchange *request = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!request || request->has_head)
        return 0;
    if (text_equal((const char *)name,
                   ":status")) { /* nghttp2 has checked it, and it comes first */
        request->status = (int)strtol((const char *)value, NULL, 10);
        request->answer_header_count = 0;
        return 0;
    }
    lw_error *err = add_answer_header(request, (bytes){(const char *)name, name_length},
                                      (bytes){(const char *)value, value_length});
    if (err)
        finish(self, request, err, true);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream_id, const uint8_t *data,
                   size_t length, void *self) {
    (void)flags;
    exchange *request = nghttp2_session_get_stream_user_data(session, stream_id);
    if (request && length > 0 &&
        exchange_deliver_body(request, (bytes){(const char *)data, length}) == 0)
        finish(self, request, error_out_of_memory(), true);
    return nghttp2_session_consume_connection(session, length) == 0 ? 0
                                                                    : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static uint32_t stream_limit(const connection *self) {
    return nghttp2_session_get_remote_settings(session_of(self),
                                               NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *owner) {
    connection *self = owner;
    /* Until the server has spoken, it may yet turn down our certificate. */
    if (frame->hd.type == NGHTTP2_SETTINGS && !self->is_ready && stream_limit(self) > 0) {
        connection_become_ready(self);
        uv_timer_start(&self->timer, check_health, (uint64_t)self->transport->health_check_ms, 0);
    }
    if (frame->hd.type == NGHTTP2_GOAWAY)
        ((http2 *)self->state)->is_told_to_go = true;

    exchange *request = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!request || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (!request->has_head && request->status >= HTTP_OK)
        exchange_deliver_head(request);
    if (request->has_head && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        finish(self, request, NULL, request->body_sent < request->body.length);
    return 0;
}

/* After a GOAWAY, the streams that the server never saw close as refused too. */
static int on_stream_close(nghttp2_session *session, int32_t stream_id, uint32_t code, void *self) {
    exchange *request = nghttp2_session_get_stream_user_data(session, stream_id);
    if (!request)
        return 0;
    if (code == NGHTTP2_REFUSED_STREAM && !request->has_head)
        exchange_mark_refused(request);
    lw_error *err = lw_error_new(LW_ERROR_CONNECTION, "the server reset the stream with %s",
                                 nghttp2_http2_strerror(code));
    finish(self, request, err, false);
    return 0;
}

static void receive(connection *self, bytes data) {
    http2 *state = self->state;
    state->last_heard = uv_now(&self->transport->loop);
    state->is_probing = false;
    ssize_t result =
        nghttp2_session_mem_recv(state->session, (const uint8_t *)data.data, data.length);
    if (result < 0)
        connection_close(self, session_error(result));
    else if (state->is_told_to_go && !self->has_served)
        connection_close(self, lw_error_new(LW_ERROR_CONNECTION, "the server is going away"));
    else
        self->is_retired |= state->is_told_to_go;
}

/* Sending. */

static ssize_t read_body(nghttp2_session *session, int32_t stream_id, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *self) {
    (void)source;
    (void)self;
    exchange *request = nghttp2_session_get_stream_user_data(session, stream_id);
    size_t count = request ? exchange_read_body(request, (char *)out, room) : 0;
    if (count == 0)
        return NGHTTP2_ERR_DEFERRED; /* for good: a reset follows */
    if (request->body_sent == request->body.length)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)count;
}

static nghttp2_nv field(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

static int32_t submit(connection *self, exchange *request) {
    size_t count = PSEUDO_HEADER_COUNT + request->header_count;
    nghttp2_nv *fields = arena_alloc(&request->arena, count * sizeof *fields);
    if (!fields)
        return NGHTTP2_ERR_NOMEM;
    fields[0] = field(":method", request->method);
    fields[1] = field(":scheme", "https");
    fields[2] = field(":authority", self->transport->config->server.authority);
    fields[3] = field(":path", request->target);
    for (size_t i = 0; i < request->header_count; i++)
        fields[PSEUDO_HEADER_COUNT + i] =
            field(request->headers[i].name, request->headers[i].value);

    const nghttp2_data_provider body = {.read_callback = read_body};
    return nghttp2_submit_request(session_of(self), NULL, fields, count,
                                  request->body.length > 0 ? &body : NULL, request);
}

static void start(connection *self, exchange *request) {
    request->stream_id = submit(self, request);
    if (request->stream_id > 0)
        return;
    self->is_retired |= request->stream_id == NGHTTP2_ERR_STREAM_ID_NOT_AVAILABLE;
    exchange_mark_refused(request);
    exchange_finish(request, session_error(request->stream_id));
}

static lw_error *gather_output(buffer *out, nghttp2_session *session) {
    while (out->length < CHANNEL_BATCH_SIZE) {
        const uint8_t *data = NULL;
        ssize_t count = nghttp2_session_mem_send(session, &data);
        if (count <= 0)
            return count < 0 ? session_error(count) : NULL;
        buffer_append(out, data, (size_t)count);
        if (out->failed)
            return error_out_of_memory();
    }
    return NULL;
}

static void flush(connection *self) {
    nghttp2_session *session = session_of(self);
    buffer *out = &self->transport->output;
    for (bool has_more = true; has_more && channel_has_room(self->channel);) {
        lw_error *err = gather_output(out, session);
        if (err) {
            buffer_free(out);
            connection_close(self, err);
            return;
        }
        channel_send(self->channel, buffer_bytes(out));
        has_more = out->length >= CHANNEL_BATCH_SIZE;
        out->length = 0;
    }
    if (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))
        connection_close(self,
                         lw_error_new(LW_ERROR_CONNECTION, "the peer broke the rules of HTTP/2"));
}

static bool has_room(const connection *self) {
    return self->exchange_count < stream_limit(self);
}

static void resume(connection *self, exchange *request, size_t taken) {
    int result = nghttp2_session_consume_stream(session_of(self), request->stream_id, taken);
    if (result != 0)
        connection_close(self, session_error(result));
}

static void cancel(connection *self, exchange *request) {
    finish(self, request, NULL, true);
}

/* Setting up. */

static void free_session(connection *self) {
    nghttp2_session_del(session_of(self));
    alloc_free(self->state);
}

static int make_session(nghttp2_session **out, connection *self) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    int result = nghttp2_session_callbacks_new(&callbacks);
    if (result == 0)
        result = nghttp2_option_new(&options);
    if (result == 0) {
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_max_send_header_block_length(options, HTTP_MOST_HEAD_BYTES);
        result = nghttp2_session_client_new2(out, callbacks, self, options);
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return result;
}

void http2_start(connection *self) {
    static const protocol operations = {
        .receive = receive,
        .free_state = free_session,
        .has_room = has_room,
        .start = start,
        .resume = resume,
        .cancel = cancel,
        .flush = flush,
    };
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, RECEIVE_WINDOW},
    };
    http2 *state = self->state = ALLOC(http2);
    if (!state) {
        connection_close(self, error_out_of_memory());
        return;
    }
    self->protocol = &operations;
    state->last_used = uv_now(&self->transport->loop);

    int result = make_session(&state->session, self);
    if (result == 0)
        result = nghttp2_submit_settings(state->session, NGHTTP2_FLAG_NONE, settings,
                                         COUNT_OF(settings));
    if (result == 0)
        result = nghttp2_session_set_local_window_size(state->session, NGHTTP2_FLAG_NONE, 0,
                                                       CONNECTION_WINDOW);
    if (result != 0)
        connection_close(self, session_error(result));
}
