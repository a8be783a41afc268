/* HTTP/1.1 framing (RFC 9112), without I/O: bytes go in as they arrive, and out come a head, the
 * pieces of a body and an end. Whatever two parsers could read differently is refused. */
#pragma once

#include "arena.h"
#include "buffer.h"

#include <listwatch/error.h>

/* For a head, and again for the trailers. */
enum {
    HTTP_MOST_HEAD_BYTES = 1024 * 1024,
    HTTP_MOST_HEADERS = 4096,
};

typedef struct http_header {
    const char *name; /* in lower case */
    const char *value;
} http_header;

typedef struct http1_head {
    const char *method; /* of a request */
    const char *target;
    int status; /* of a response */
    bool is_version_1_0;
    http_header *headers;
    size_t header_count;
    int64_t content_length; /* -1 if none was given */
    bool keeps_alive;       /* another message may follow on this connection */
} http1_head;

typedef enum http1_event_type {
    HTTP1_NEED_MORE, /* the input is used up */
    HTTP1_HEAD,      /* the parser's `head` is complete */
    HTTP1_BODY,
    HTTP1_END, /* the message is whole; the rest of the input belongs to the next */
} http1_event_type;

typedef struct http1_event {
    http1_event_type type;
    bytes body; /* for HTTP1_BODY: part of the input */
} http1_event;

/* Zeroed, it is ready for one of the http1_expect functions. Only `head` is for its user. */
typedef struct http1_parser {
    http1_head head;
    arena *arena;
    int state;
    const char *answered_method; /* NULL while reading a request */
    buffer line;                 /* the start of a line whose end has not arrived */
    size_t line_budget;
    size_t header_capacity;
    uint64_t remaining; /* of the body or the chunk */
} http1_parser;

/* Each begins a message, whose head goes into `arena`. A response's framing depends on the `method`
 * (borrowed) that it answers. Interim responses, such as 100 Continue, are skipped. */
void http1_expect_request(http1_parser *self, arena *arena);
void http1_expect_response(http1_parser *self, arena *arena, const char *method);

/* Consumes `input` up to the next event. Call it until it needs more or the message ends, even when
 * the input is empty. After an error the connection is of no use; for a request, the error's code
 * is the status to answer with. */
lw_error *http1_parse(http1_event *out, http1_parser *self, bytes *input);

/* The peer has closed. NULL if that ends the message, an error if it cuts it short. */
lw_error *http1_parse_close(http1_parser *self);

void http1_parser_free(http1_parser *self);

/* The first header of that lower-case name, or NULL. */
const char *http_find_header(const http_header *headers, size_t count, const char *name);

/* Whether the text is fit to be a method or a header's name. */
bool http_is_token(bytes text);

/* Without the spaces and tabs at its ends. */
bytes http_trim(bytes text);

/* Turns control characters into spaces, so that no value can end its header. */
void http_blank_controls(char *text, size_t length);

/* Appends a header line, with its control characters blanked. */
void http1_write_header(buffer *out, const char *name, const char *value);

/* Makes one chunk of what `out` holds from `start` on. An empty one ends the body. */
void http1_wrap_chunk(buffer *out, size_t start);
