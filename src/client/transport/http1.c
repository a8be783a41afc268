/* HTTP/1.1: one exchange at a time. A slow reader pauses the socket, and a cancel closes it. */
#include "transport/internal.h"

#include "alloc.h"
#include "errors.h"

static exchange *current(const connection *self) {
    return self->exchange_count > 0 ? CONTAINER_OF(self->exchanges.next, exchange, in_line) : NULL;
}

static bool has_room(const connection *self) {
    return self->exchange_count == 0;
}

static void close_idle(uv_timer_t *timer) {
    connection_close(CONTAINER_OF(timer, connection, timer), NULL);
}

static void write_head(buffer *out, const config *config, exchange *request) {
    bool is_forwarded =
        text_equal(config->proxy.scheme, "http") && !endpoint_uses_tls(&config->server);
    buffer_printf(out, "%s %s%s%s HTTP/1.1\r\n", request->method, is_forwarded ? "http://" : "",
                  is_forwarded ? config->server.authority : "", request->target);
    http1_write_header(out, "host", config->server.authority);
    if (is_forwarded && config->proxy.user) {
        const char *value =
            basic_authorization(&request->arena, config->proxy.user, config->proxy.password);
        if (value)
            http1_write_header(out, "proxy-authorization", value);
        out->failed |= request->arena.failed;
    }
    for (size_t i = 0; i < request->header_count; i++)
        http1_write_header(out, request->headers[i].name, request->headers[i].value);
    buffer_append_text(out, "\r\n");
}

/* Sends the transport's output with the next part of the body. Returns whether there was any. */
static bool send_with_body(connection *self, exchange *request) {
    buffer *out = &self->transport->output;
    char *room = buffer_reserve(out, CHANNEL_BATCH_SIZE);
    if (!room || out->failed) {
        buffer_free(out);
        connection_close(self, error_out_of_memory());
        return false;
    }
    size_t count = exchange_read_body(request, room, CHANNEL_BATCH_SIZE);
    channel_send(self->channel, (bytes){out->data, out->length + count});
    out->length = 0;
    return count > 0;
}

static void start(connection *self, exchange *request) {
    uv_timer_stop(&self->timer);
    http1_expect_response(self->state, &request->arena, request->method);
    write_head(&self->transport->output, self->transport->config, request);
    send_with_body(self, request);
}

static void flush(connection *self) {
    exchange *request = current(self);
    while (request && request->body_sent < request->body.length &&
           channel_has_room(self->channel) && send_with_body(self, request))
        continue;
}

static void finish(connection *self, exchange *request, bool has_surplus) {
    const http1_parser *parser = self->state;
    self->is_retired |=
        has_surplus || !parser->head.keeps_alive || request->body_sent < request->body.length;
    exchange_finish(request, NULL);
    channel_pause(self->channel, false);
    uv_timer_start(&self->timer, close_idle, IDLE_CONNECTION_MS, 0);
}

static lw_error *deliver(connection *self, exchange *request, http1_event event) {
    const http1_parser *parser = self->state;
    if (event.type == HTTP1_HEAD) {
        request->status = parser->head.status;
        request->answer_headers = parser->head.headers;
        request->answer_header_count = parser->head.header_count;
        exchange_deliver_head(request);
    } else if (event.body.length > 0) {
        size_t waiting = exchange_deliver_body(request, event.body);
        if (waiting == 0)
            return error_out_of_memory();
        if (waiting >= RECEIVE_WINDOW)
            channel_pause(self->channel, true);
    }
    return NULL;
}

static void receive(connection *self, bytes data) {
    exchange *request = current(self);
    if (!request) {
        connection_close(self, lw_error_new(LW_ERROR_CONNECTION, "the peer spoke unasked"));
        return;
    }
    lw_error *err = NULL;
    while (!err) {
        http1_event event = {0};
        err = http1_parse(&event, self->state, &data);
        if (err)
            break;
        if (event.type == HTTP1_END)
            finish(self, request, data.length > 0);
        if (event.type == HTTP1_END || event.type == HTTP1_NEED_MORE)
            return;
        err = deliver(self, request, event);
    }
    connection_close(self, blame_connection(err));
}

/* Some bodies end with the connection. */
static void receive_end(connection *self) {
    exchange *request = current(self);
    if (!request || !request->has_head)
        return;
    lw_error *err = http1_parse_close(self->state);
    if (!err)
        exchange_finish(request, NULL);
    lw_error_free(err);
}

static void resume(connection *self, exchange *request, size_t taken) {
    (void)request;
    (void)taken;
    channel_pause(self->channel, false);
}

static void cancel(connection *self, exchange *request) {
    (void)request;
    connection_close(self, NULL);
}

static void free_parser(connection *self) {
    http1_parser_free(self->state);
    alloc_free(self->state);
}

void http1_start(connection *self) {
    static const protocol http1 = {
        .receive = receive,
        .receive_end = receive_end,
        .free_state = free_parser,
        .has_room = has_room,
        .start = start,
        .resume = resume,
        .cancel = cancel,
        .flush = flush,
    };
    self->state = ALLOC(http1_parser);
    if (!self->state) {
        connection_close(self, error_out_of_memory());
        return;
    }
    self->protocol = &http1;
    connection_become_ready(self);
    uv_timer_start(&self->timer, close_idle, IDLE_CONNECTION_MS, 0);
}
