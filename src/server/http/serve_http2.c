/* HTTP/2, by nghttp2: one exchange a stream. */
#include "http/internal.h"

#include "alloc.h"
#include "compose.h"
#include "http/http2_memory.h"
#include "log.h"
#include "net/http_status.h"

#include <nghttp2/nghttp2.h>

/* From this version on, streams can be scheduled without RFC 7540's tree, and later only so. */
#define HAS_EXTENSIBLE_PRIORITIES (NGHTTP2_VERSION_NUM >= 0x013200)

enum {
    MOST_STREAMS = 2000,
    MOST_EXCHANGES = 2 * MOST_STREAMS, /* resetting a stream does not stop its handler */
    MOST_QUEUED_FRAMES = 8 * MOST_STREAMS,
    MOST_HEAD_BYTES_TOGETHER = 32 * HTTP_MOST_HEAD_BYTES, /* compression makes them cheap to send */
    CONNECTION_WINDOW = 16 * BODY_WINDOW,
    FRAME_HEADER_SIZE = 9,
    HEADER_OVERHEAD = 32, /* as RFC 9113 counts it */
};

typedef struct http2_session {
    nghttp2_session *frames;
    buffer *out;  /* while producing */
    list resumed; /* exchanges, until the next produce() */
    size_t stream_count;
    size_t head_bytes; /* of all open streams */

    /* A GOAWAY says that later streams were not seen, so their clients send them again. nghttp2
     * goes on opening them until that frame has left. */
    bool is_going_away;

    /* The one request whose headers are arriving. */
    exchange *arriving;
    header_list headers;
    const char *target;
    bool is_head_too_large;
} http2_session;

static nghttp2_session *frames_of(const connection *self) {
    return ((const http2_session *)self->session)->frames;
}

static buffer *batch_of(const connection *self) {
    return ((const http2_session *)self->session)->out;
}

static exchange *exchange_of(nghttp2_session *frames, int32_t stream_id) {
    return nghttp2_session_get_stream_user_data(frames, stream_id);
}

static void update_deadline(connection *self) {
    const http2_session *session = self->session;
    if (session->arriving)
        connection_await(self, AWAIT_HEAD);
    else
        connection_await(self, session->stream_count > 0 ? AWAIT_NOTHING : AWAIT_REQUEST);
}

/* Requests. */

static int begin_headers(nghttp2_session *frames, const nghttp2_frame *frame, void *owner) {
    connection *self = owner;
    http2_session *session = self->session;
    int32_t stream_id = frame->hd.stream_id;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    if (session->is_going_away || self->exchange_count >= MOST_EXCHANGES) {
        nghttp2_submit_rst_stream(frames, NGHTTP2_FLAG_NONE, stream_id, NGHTTP2_REFUSED_STREAM);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }

    session->arriving = exchange_open(self);
    session->arriving->stream_id = stream_id;
    session->headers = (header_list){0};
    session->target = "";
    session->is_head_too_large = false;
    session->stream_count++;
    nghttp2_session_set_stream_user_data(frames, stream_id, session->arriving);
    return 0;
}

/* nghttp2 has checked the characters, the pseudo-headers and Content-Length. */
static int add_header(nghttp2_session *frames, const nghttp2_frame *frame, const uint8_t *name_data,
                      size_t name_length, const uint8_t *value_data, size_t value_length,
                      uint8_t flags, void *owner) {
    (void)frames;
    (void)flags;
    http2_session *session = ((connection *)owner)->session;
    exchange *arriving = session->arriving;
    if (!arriving || arriving->stream_id != frame->hd.stream_id)
        return 0; /* a trailer */

    size_t size = name_length + value_length + HEADER_OVERHEAD;
    session->is_head_too_large |= arriving->head_size + size > HTTP_MOST_HEAD_BYTES ||
                                  session->head_bytes + size > MOST_HEAD_BYTES_TOGETHER ||
                                  session->headers.count == HTTP_MOST_HEADERS;
    if (session->is_head_too_large)
        return 0;
    arriving->head_size += size;
    session->head_bytes += size;

    arena *memory = &arriving->arena;
    const char *name = arena_copy(memory, name_data, name_length);
    const char *value = arena_copy(memory, value_data, value_length);
    if (*name != ':')
        header_list_add(&session->headers, memory, name, value);
    else if (text_equal(name, ":authority"))
        header_list_add(&session->headers, memory, "host", value);
    else if (text_equal(name, ":method"))
        arriving->request.method = value;
    else if (text_equal(name, ":path"))
        session->target = value;
    return 0;
}

/* nghttp2 would drop an invalid header, and the request would mean something else. Blanks around a
 * value are forgiven, as in HTTP/1.1. */
static int handle_invalid_header(nghttp2_session *frames, const nghttp2_frame *frame,
                                 const uint8_t *name, size_t name_length, const uint8_t *value,
                                 size_t value_length, uint8_t flags, void *owner) {
    bool is_only_padded = http_is_token((bytes){(const char *)name, name_length}) &&
                          nghttp2_check_header_value(value, value_length);
    if (!is_only_padded)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    bytes text = http_trim((bytes){(const char *)value, value_length});
    return add_header(frames, frame, name, name_length, (const uint8_t *)text.data, text.length,
                      flags, owner);
}

static void accept_head(connection *self) {
    http2_session *session = self->session;
    exchange *arrived = session->arriving;
    session->arriving = NULL;
    connection_await(self, AWAIT_NOTHING);
#if HAS_EXTENSIBLE_PRIORITIES
    const nghttp2_extpri in_turn = {.urgency = NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};
    nghttp2_session_change_extpri_stream_priority(session->frames, arrived->stream_id, &in_turn, 1);
#endif

    arrived->request.headers = session->headers.items;
    arrived->request.header_count = session->headers.count;
    (void)text_to_int64(exchange_header(arrived, "content-length"), &arrived->declared_length);
    if (session->is_head_too_large)
        exchange_refuse(arrived, HTTP_HEADERS_TOO_LARGE, "the request's headers are too large");
    else
        exchange_start(arrived, session->target);
}

static bool ends_stream(const nghttp2_frame *frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
}

static int handle_frame(nghttp2_session *frames, const nghttp2_frame *frame, void *owner) {
    const http2_session *session = ((connection *)owner)->session;
    exchange *concerned = exchange_of(frames, frame->hd.stream_id);
    if (concerned && frame->hd.type == NGHTTP2_HEADERS && concerned == session->arriving)
        accept_head(owner);
    if (concerned && ends_stream(frame))
        exchange_end_body(concerned, NULL);
    return 0;
}

static int handle_data(nghttp2_session *frames, uint8_t flags, int32_t stream_id,
                       const uint8_t *data, size_t length, void *owner) {
    (void)flags;
    (void)owner;
    exchange *concerned = exchange_of(frames, stream_id);
    if (concerned)
        exchange_receive_body(concerned, (bytes){(const char *)data, length});
    else
        nghttp2_session_consume_connection(frames, length);
    return 0;
}

static int close_stream(nghttp2_session *frames, int32_t stream_id, uint32_t code, void *owner) {
    (void)code;
    http2_session *session = ((connection *)owner)->session;
    exchange *closed = exchange_of(frames, stream_id);
    if (!closed)
        return 0;
    if (closed == session->arriving)
        session->arriving = NULL;
    session->stream_count--;
    session->head_bytes -= closed->head_size;
    nghttp2_session_consume_connection(frames, closed->received.length);
    exchange_detach(closed);
    return 0;
}

static void receive(connection *self, bytes data) {
    nghttp2_session *frames = frames_of(self);
    ssize_t result = nghttp2_session_mem_recv(frames, (const uint8_t *)data.data, data.length);
    if (result >= 0 && nghttp2_session_get_outbound_queue_size(frames) > MOST_QUEUED_FRAMES)
        result = NGHTTP2_ERR_FLOODED;
    if (result < 0) {
        log_debug("HTTP/2 failed", LOG_TEXT("peer", self->peer_address),
                  LOG_TEXT("error", nghttp2_strerror((int)result)));
        connection_hang_up(self);
        return;
    }
    update_deadline(self);
    connection_flush(self);
}

static void acknowledge_body(exchange *self, size_t length) {
    nghttp2_session *frames = frames_of(self->connection);
    nghttp2_session_consume(frames, self->stream_id, length);
    if (nghttp2_session_want_write(frames))
        connection_flush(self->connection);
}

/* Responses. */

static nghttp2_nv field(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

static void invite_body(exchange *self) {
    const nghttp2_nv status = field(":status", "100");
    nghttp2_submit_headers(frames_of(self->connection), NGHTTP2_FLAG_NONE, self->stream_id, NULL,
                           &status, 1, NULL);
}

/* nghttp2 cuts this down to the windows and to the largest frame that the client takes. It would
 * take 0 for a failure, but produce() and complete_data() stop it once the batch is full. */
static ssize_t choose_frame_size(nghttp2_session *frames, uint8_t type, int32_t stream_id,
                                 int32_t connection_window, int32_t stream_window,
                                 uint32_t largest_frame, void *owner) {
    (void)frames;
    (void)type;
    (void)stream_id;
    (void)connection_window;
    (void)stream_window;
    (void)largest_frame;
    return (ssize_t)batch_room(batch_of(owner));
}

/* Called only while the stream's window has room. It puts the frame's content in its place, behind
 * a gap for the header, which nghttp2 hands to complete_data() before it does anything else. */
static ssize_t write_data(nghttp2_session *frames, int32_t stream_id,
                          uint8_t *unused, // NOLINT(readability-non-const-parameter)
                          size_t room, uint32_t *flags, nghttp2_data_source *source, void *owner) {
    (void)frames;
    (void)stream_id;
    (void)unused;
    exchange *self = source->ptr;
    buffer *out = batch_of(owner);
    buffer_append(out, (char[FRAME_HEADER_SIZE]){0}, FRAME_HEADER_SIZE);
    size_t length = exchange_take_output(out, self, room);
    if (length == 0 && self->state != BODY_DONE) {
        out->length -= FRAME_HEADER_SIZE;
        return self->state == BODY_WAIT ? NGHTTP2_ERR_DEFERRED
                                        : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (self->output.length == 0 && self->state == BODY_DONE)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)length;
}

static int complete_data(nghttp2_session *frames, nghttp2_frame *frame, const uint8_t *frame_header,
                         size_t length, nghttp2_data_source *source, void *owner) {
    (void)frames;
    (void)frame;
    (void)source;
    buffer *out = batch_of(owner);
    memcpy(out->data + out->length - length - FRAME_HEADER_SIZE, frame_header, FRAME_HEADER_SIZE);
    return batch_room(out) > 0 ? 0 : NGHTTP2_ERR_PAUSE;
}

static void respond(exchange *self) {
    integer_text status = text_of_integer(self->status);
    size_t count = self->headers.count + 1;
    nghttp2_nv *fields = arena_alloc(&self->arena, count * sizeof *fields);
    fields[0] = field(":status", status.text);
    for (size_t i = 1; i < count; i++)
        fields[i] = field(self->headers.items[i - 1].name, self->headers.items[i - 1].value);

    const nghttp2_data_provider body = {.source.ptr = self, .read_callback = write_data};
    bool has_body = exchange_sends_body(self) && (self->source || self->output.length > 0);
    nghttp2_submit_response(frames_of(self->connection), self->stream_id, fields, count,
                            has_body ? &body : NULL);
}

/* One event may resume a thousand streams. nghttp2 learns of each only when its connection is
 * flushed, or what it touches for that would have left the processor's cache again by then. */
static void resume(exchange *self) {
    http2_session *session = self->connection->session;
    if (!list_is_linked(&self->resumption))
        list_append(&session->resumed, &self->resumption);
}

static void schedule_resumed(http2_session *session) {
    for (list *link; (link = list_pop(&session->resumed));) {
        const exchange *resumed = CONTAINER_OF(link, exchange, resumption);
        nghttp2_session_resume_data(session->frames, resumed->stream_id);
    }
}

/* After a whole response, the client may as well stop sending its request. */
static int handle_sent(nghttp2_session *frames, const nghttp2_frame *frame, void *owner) {
    (void)owner;
    int32_t stream_id = frame->hd.stream_id;
    if (ends_stream(frame) && nghttp2_session_get_stream_remote_close(frames, stream_id) == 0)
        nghttp2_submit_rst_stream(frames, NGHTTP2_FLAG_NONE, stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

/* Headers that are too large to send would otherwise leave the client waiting for ever. */
static int handle_unsent(nghttp2_session *frames, const nghttp2_frame *frame, int cause,
                         void *owner) {
    (void)owner;
    if (frame->hd.type == NGHTTP2_HEADERS && cause == NGHTTP2_ERR_FRAME_SIZE_ERROR)
        nghttp2_submit_rst_stream(frames, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                  NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static void produce(connection *self, buffer *out) {
    http2_session *session = self->session;
    session->out = out;
    schedule_resumed(session);
    ssize_t length = 1;
    while (length > 0 && batch_room(out) > 0) {
        const uint8_t *data = NULL;
        length = nghttp2_session_mem_send(session->frames, &data);
        buffer_append(out, data, length > 0 ? (size_t)length : 0);
    }
    update_deadline(self);
    if (length < 0)
        connection_break_off(self);
    else if (batch_room(out) > 0 && !nghttp2_session_want_read(session->frames) &&
             !nghttp2_session_want_write(session->frames))
        connection_finish(self);
}

/* The session. */

static nghttp2_session *new_frames(connection *self) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    nghttp2_session *frames = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, add_header);
        nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, handle_invalid_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, handle_frame);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, handle_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
        nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks,
                                                                       choose_frame_size);
        nghttp2_session_callbacks_set_send_data_callback(callbacks, complete_data);
        nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, handle_sent);
        nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, handle_unsent);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
        if (nghttp2_session_server_new3(&frames, callbacks, self, options, http2_memory()) != 0)
            frames = NULL;
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return frames;
}

static void start(connection *self) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, BODY_WINDOW},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_MOST_HEAD_BYTES},
#if HAS_EXTENSIBLE_PRIORITIES
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
#endif
    };
    http2_session *session = ALLOC(http2_session);
    self->session = session;
    list_init(&session->resumed);
    session->frames = new_frames(self);
    if (!session->frames) {
        connection_hang_up(self);
        return;
    }
    nghttp2_submit_settings(session->frames, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(session->frames, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW);
    connection_flush(self);
}

static void wind_up(connection *self) {
    http2_session *session = self->session;
    nghttp2_session *frames = session->frames;
    session->is_going_away = true;
    nghttp2_submit_goaway(frames, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(frames), NGHTTP2_NO_ERROR, NULL,
                          0);
}

static void free_session(connection *self) {
    nghttp2_session_del(frames_of(self));
    alloc_free(self->session);
}

const protocol http2_protocol = {
    .start = start,
    .receive = receive,
    .produce = produce,
    .wind_up = wind_up,
    .hang_up = connection_hang_up,
    .free = free_session,
    .invite_body = invite_body,
    .acknowledge_body = acknowledge_body,
    .respond = respond,
    .resume = resume,
};
