/* HTTP/1.1: a connection's bytes give the same messages however they are split, and a message that
 * is written out again is the same message. Each input is read as requests and as responses. */
#include "net/http1.h"
#include "support.h"

enum {
    SMALL_PIECE = 7
};

typedef struct reader {
    arena *scratch;
    const char *method; /* that is being answered; NULL for requests */
    http1_parser parser;
    buffer message; /* the one being read, written anew */
    buffer body;
    buffer whole; /* all that have ended */
} reader;

static void require_one_line(const char *text) {
    REQUIRE(!strpbrk(text, "\r\n"));
}

static void write_head(buffer *out, const http1_head *head) {
    if (head->method)
        buffer_printf(out, "%s %s HTTP/1.%d", head->method, head->target, !head->is_version_1_0);
    else
        buffer_printf(out, "HTTP/1.%d %d", !head->is_version_1_0, head->status);
    require_one_line(head->target ? head->target : "");
    buffer_append_text(out, "\r\n");
    for (size_t i = 0; i < head->header_count; i++) {
        REQUIRE(http_is_token(bytes_of(head->headers[i].name)));
        require_one_line(head->headers[i].value);
        http1_write_header(out, head->headers[i].name, head->headers[i].value);
    }
    buffer_append_text(out, "\r\n");
}

static bool is_bodiless(const reader *self) {
    int status = self->parser.head.status;
    return text_equal(self->method, "HEAD") || status == 101 || status == 204 || status == 304;
}

static void end_message(reader *self) {
    const http1_head *head = &self->parser.head;
    if (is_bodiless(self)) {
        REQUIRE(self->body.length == 0);
    } else if (http_find_header(head->headers, head->header_count, "transfer-encoding")) {
        REQUIRE(head->content_length < 0);
        size_t start = self->message.length;
        buffer_append(&self->message, self->body.data, self->body.length);
        if (self->body.length > 0)
            http1_wrap_chunk(&self->message, start);
        http1_wrap_chunk(&self->message, self->message.length);
    } else {
        REQUIRE(head->content_length < 0 ? self->method || self->body.length == 0
                                         : head->content_length == (int64_t)self->body.length);
        buffer_append(&self->message, self->body.data, self->body.length);
    }
    buffer_append(&self->whole, self->message.data, self->message.length);
    self->message.length = 0;
    self->body.length = 0;
    http1_expect_response(&self->parser, self->scratch, self->method);
}

static lw_error *feed(reader *self, bytes piece) {
    for (;;) {
        http1_event event;
        lw_error *err = http1_parse(&event, &self->parser, &piece);
        if (err)
            return err;
        if (event.type == HTTP1_NEED_MORE)
            break;
        if (event.type == HTTP1_HEAD)
            write_head(&self->message, &self->parser.head);
        else if (event.type == HTTP1_BODY)
            buffer_append(&self->body, event.body.data, event.body.length);
        else
            end_message(self);
    }
    REQUIRE(piece.length == 0);
    return NULL;
}

typedef struct reading {
    bytes messages;
    const char *ending;
} reading;

static reading read_all(arena *scratch, const char *method, pieces input) {
    reader self = {.scratch = scratch, .method = method};
    http1_expect_response(&self.parser, scratch, method);
    lw_error *err = NULL;
    while (!err && input.rest.length > 0)
        err = feed(&self, pieces_next(&input));
    REQUIRE(!err || method || lw_error_code(err) >= 400);
    if (!err)
        err = http1_parse_close(&self.parser);
    if (!err)
        end_message(&self);

    reading result = {keep(scratch, &self.whole),
                      err ? arena_string(scratch, lw_error_message(err)) : ""};
    lw_error_free(err);
    pieces_free(&input);
    http1_parser_free(&self.parser);
    buffer_free(&self.message);
    buffer_free(&self.body);
    return result;
}

void fuzz(arena *scratch, bytes input) {
    static const char *const methods[] = {NULL, "GET", "HEAD"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        reading whole = read_all(scratch, methods[i], pieces_of(input, SIZE_MAX));
        reading split = read_all(scratch, methods[i], pieces_of(input, SMALL_PIECE));
        REQUIRE(bytes_equal(whole.messages, split.messages));
        REQUIRE_SAME_TEXT(whole.ending, split.ending);

        reading again = read_all(scratch, methods[i], pieces_of(whole.messages, SIZE_MAX));
        REQUIRE(bytes_equal(whole.messages, again.messages));
    }
}
