/* HTTP/1.1: one exchange at a time. Requests that are sent ahead wait, unparsed, for their turn. */
#include "http/internal.h"

#include "alloc.h"
#include "errors.h"

typedef struct http1_session {
    http1_parser parser;
    exchange *current;
    buffer unparsed;
    size_t unparsed_start;
    bool has_head;
    bool has_request; /* all of it, or all that will ever be parsed */
    bool owes_invitation;
    bool has_sent_head;
    bool is_chunked;
    bool is_last; /* no request is taken after the current one */
} http1_session;

static const char *reason_phrase(int status) {
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {301, "Moved Permanently"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {406, "Not Acceptable"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {410, "Gone"},
        {413, "Request Entity Too Large"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {422, "Unprocessable Entity"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
        {504, "Gateway Timeout"},
        {505, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (phrases[i].status == status)
            return phrases[i].phrase;
    }
    return "";
}

/* Requests. */

static void regulate_reading(connection *self) {
    const http1_session *session = self->session;
    bool is_body_ahead = session->current && session->current->received.length >= BODY_WINDOW;
    channel_pause(self->channel, session->unparsed.length > 0 || is_body_ahead);
}

static void begin_request(connection *self) {
    http1_session *session = self->session;
    session->current = exchange_open(self);
    session->has_head = false;
    session->has_request = false;
    session->owes_invitation = false;
    session->has_sent_head = false;
    http1_expect_request(&session->parser, &session->current->arena);
}

static void accept_head(http1_session *session) {
    const http1_head *head = &session->parser.head;
    exchange *current = session->current;
    current->request.method = head->method;
    current->request.headers = head->headers;
    current->request.header_count = head->header_count;
    current->declared_length = head->content_length;
    session->has_head = true;
    session->is_last |= !head->keeps_alive;
    exchange_start(current, head->target);
}

/* Takes `err`. Where the next request would begin is now unknown, so there is none. */
static void reject(http1_session *session, lw_error *err) {
    session->has_request = true;
    session->is_last = true;
    if (session->has_head) {
        exchange_end_body(session->current, err);
        return;
    }
    session->has_head = true;
    exchange_refuse(session->current, lw_error_code(err), lw_error_message(err));
    lw_error_free(err);
}

/* Consumes `input` up to the end of one request. */
static void parse(connection *self, bytes *input) {
    http1_session *session = self->session;
    if (!session->current)
        begin_request(self);

    http1_event event = {HTTP1_BODY};
    while (!session->has_request && event.type != HTTP1_NEED_MORE) {
        lw_error *err = http1_parse(&event, &session->parser, input);
        if (err) {
            reject(session, err);
        } else if (event.type == HTTP1_HEAD) {
            accept_head(session);
        } else if (event.type == HTTP1_BODY) {
            exchange_receive_body(session->current, event.body);
        } else if (event.type == HTTP1_END) {
            session->has_request = true;
            exchange_end_body(session->current, NULL);
        }
    }
    if (session->has_head)
        connection_await(self, AWAIT_NOTHING);
    else
        connection_await(self, AWAIT_HEAD);
}

static void receive(connection *self, bytes data) {
    http1_session *session = self->session;
    parse(self, &data);
    if (!session->is_last)
        buffer_append(&session->unparsed, data.data, data.length);
    regulate_reading(self);
}

static void parse_waiting(connection *self) {
    http1_session *session = self->session;
    bytes input = {session->unparsed.data + session->unparsed_start,
                   session->unparsed.length - session->unparsed_start};
    parse(self, &input);
    session->unparsed_start = session->unparsed.length - input.length;
    if (input.length == 0) {
        buffer_free(&session->unparsed);
        session->unparsed_start = 0;
    }
}

static void invite_body(exchange *self) {
    http1_session *session = self->connection->session;
    session->owes_invitation = !session->parser.head.is_version_1_0;
}

static void acknowledge_body(exchange *self, size_t length) {
    (void)length;
    regulate_reading(self->connection);
}

/* A client may close its side and still wait for the answers to what it has sent whole. */
static void hang_up(connection *self) {
    http1_session *session = self->session;
    if (!session->current || !session->has_head)
        connection_finish(self);
    else if (!session->has_request)
        reject(session, error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                        "the request ended before its body did"));
}

static void wind_up(connection *self) {
    http1_session *session = self->session;
    session->is_last = true;
    if (!session->current || !session->has_head)
        connection_finish(self);
}

/* Responses. */

static void write_head(http1_session *session, buffer *out) {
    const exchange *current = session->current;
    bool is_version_1_0 = session->parser.head.is_version_1_0;
    bool is_streamed = current->source && exchange_sends_body(current);
    session->has_sent_head = true;
    session->is_chunked = is_streamed && !is_version_1_0;
    /* The rest of a body that nobody wants is not worth waiting for. */
    session->is_last |= !session->has_request || (is_streamed && is_version_1_0);

    buffer_append_text(out, "HTTP/1.1 ");
    buffer_append_integer(out, current->status);
    buffer_append_char(out, ' ');
    buffer_append_text(out, reason_phrase(current->status));
    buffer_append_text(out, "\r\n");
    for (size_t i = 0; i < current->headers.count; i++) {
        size_t start = out->length;
        const http_header *header = &current->headers.items[i];
        http1_write_header(out, header->name, header->value);
        for (char *at = out->data + start; *at != ':'; at++) { /* as Go spells them */
            if ((at == out->data + start || at[-1] == '-') && *at >= 'a' && *at <= 'z')
                *at -= 'a' - 'A';
        }
    }
    if (session->is_chunked)
        http1_write_header(out, "Transfer-Encoding", "chunked");
    if (session->is_last || is_version_1_0)
        http1_write_header(out, "Connection", session->is_last ? "close" : "keep-alive");
    buffer_append_text(out, "\r\n");
}

/* Returns whether the body has ended. */
static bool write_body(connection *self, buffer *out) {
    const http1_session *session = self->session;
    exchange *current = session->current;
    while (batch_room(out) > 0) {
        size_t start = out->length;
        if (exchange_take_output(out, current, batch_room(out)) == 0)
            break;
        if (session->is_chunked)
            http1_wrap_chunk(out, start);
    }
    if (current->output.length > 0)
        return false;

    /* A closed side cannot be told from a client that has gone, so no source is waited for. */
    bool is_yielding = list_is_linked(&current->chore.link);
    bool is_abandoned = current->state == BODY_WAIT && !is_yielding && self->is_peer_finished;
    if (current->state == BODY_FAILED || is_abandoned)
        connection_break_off(self);
    if (current->state == BODY_DONE && session->is_chunked)
        http1_wrap_chunk(out, out->length);
    return current->state == BODY_DONE;
}

static void end_response(connection *self) {
    http1_session *session = self->session;
    exchange_detach(session->current);
    session->current = NULL;
    connection_await(self, AWAIT_REQUEST);
    if (session->is_last) {
        connection_finish(self);
        return;
    }
    if (session->unparsed.length > 0)
        parse_waiting(self);
    if (self->is_peer_finished)
        hang_up(self);
    regulate_reading(self);
}

static void produce(connection *self, buffer *out) {
    http1_session *session = self->session;
    if (session->owes_invitation)
        buffer_append_text(out, "HTTP/1.1 100 Continue\r\n\r\n");
    session->owes_invitation = false;
    if (!session->current || session->current->status == 0)
        return;

    if (!session->has_sent_head)
        write_head(session, out);
    if (!exchange_sends_body(session->current) || write_body(self, out))
        end_response(self);
}

static void start(connection *self) {
    self->session = ALLOC(http1_session);
}

static void free_session(connection *self) {
    http1_session *session = self->session;
    http1_parser_free(&session->parser);
    buffer_free(&session->unparsed);
    alloc_free(session);
}

const protocol http1_protocol = {
    .start = start,
    .receive = receive,
    .produce = produce,
    .wind_up = wind_up,
    .hang_up = hang_up,
    .free = free_session,
    .invite_body = invite_body,
    .acknowledge_body = acknowledge_body,
};
