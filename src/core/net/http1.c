#include "net/http1.h"

#include "errors.h"
#include "net/url.h"

#include <stdio.h>
#include <strings.h>

enum state {
    START_LINE,
    HEADER_LINE,
    SIZED_BODY,
    BODY_UNTIL_CLOSE,
    CHUNK_SIZE_LINE,
    CHUNK_DATA,
    CHUNK_END_LINE,
    TRAILER_LINE,
    COMPLETE,
};

enum {
    MOST_CHUNK_LINE_BYTES = 4096,
    MOST_CHUNK_SIZE_DIGITS = 15,
    FIRST_HEADER_CAPACITY = 16,
    VERSION_LENGTH = sizeof "HTTP/1.1" - 1,
};

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

static bool is_control(char character) {
    return ((unsigned char)character < ' ' && character != '\t') || character == '\x7f';
}

static bytes take(bytes *from, size_t length) {
    bytes front = {from->data, length};
    from->data += length;
    from->length -= length;
    return front;
}

/* Takes what comes before the first `separator`, and drops that too; all, if there is none. */
static bytes take_until(bytes *from, char separator) {
    const char *found = memchr(from->data, separator, from->length);
    bytes front = take(from, found ? (size_t)(found - from->data) : from->length);
    take(from, found ? 1 : 0);
    return front;
}

bytes http_trim(bytes text) {
    while (text.length > 0 && is_blank(text.data[0]))
        take(&text, 1);
    while (text.length > 0 && is_blank(text.data[text.length - 1]))
        text.length--;
    return text;
}

static bool list_has_word(const char *list, const char *word) {
    for (bytes rest = bytes_of(list); rest.length > 0;) {
        bytes item = http_trim(take_until(&rest, ','));
        if (item.length == strlen(word) && strncasecmp(item.data, word, item.length) == 0)
            return true;
    }
    return false;
}

static lw_error *refuse(const http1_parser *self, int status, const char *cause) {
    if (self->answered_method)
        return lw_error_new(LW_ERROR_BAD_INPUT, "malformed HTTP response: %s", cause);
    return error_with_code(status, LW_ERROR_BAD_REQUEST, "malformed HTTP request: %s", cause);
}

static lw_error *malformed(const http1_parser *self, const char *cause) {
    return refuse(self, HTTP_BAD_REQUEST, cause);
}

static void expect_lines(http1_parser *self, enum state state, size_t budget) {
    self->state = (int)state;
    self->line_budget = budget;
}

static lw_error *read_version(http1_parser *self, bytes text) {
    if (text.length != VERSION_LENGTH || memcmp(text.data, "HTTP/", 5) != 0 ||
        !is_digit(text.data[5]) || text.data[6] != '.' || !is_digit(text.data[7]))
        return malformed(self, "the first line names no HTTP version");
    if (text.data[5] != '1')
        return refuse(self, HTTP_VERSION_NOT_SUPPORTED, "the version is not HTTP/1");
    self->head.is_version_1_0 = text.data[7] == '0';
    self->state = HEADER_LINE;
    return NULL;
}

static lw_error *read_request_line(http1_parser *self, bytes line) {
    if (line.length == 0) /* some clients put a line break after a body */
        return NULL;
    bytes method = take_until(&line, ' ');
    bytes target = take_until(&line, ' ');
    if (!http_is_token(method) || target.length == 0 || memchr(target.data, '\t', target.length))
        return malformed(self, "the first line is not METHOD TARGET VERSION");
    self->head.method = arena_copy(self->arena, method.data, method.length);
    self->head.target = arena_copy(self->arena, target.data, target.length);
    return read_version(self, line);
}

static lw_error *read_status_line(http1_parser *self, bytes line) {
    lw_error *err = read_version(self, take_until(&line, ' '));
    if (err)
        return err;
    bytes code = take_until(&line, ' ');
    if (code.length != 3 || !is_digit(code.data[0]) || code.data[0] == '0' ||
        !is_digit(code.data[1]) || !is_digit(code.data[2]))
        return malformed(self, "the status is not three digits");
    for (size_t i = 0; i < code.length; i++)
        self->head.status = self->head.status * 10 + (code.data[i] - '0');
    return NULL;
}

static lw_error *add_header(http1_parser *self, bytes name, bytes value) {
    http1_head *head = &self->head;
    if (head->header_count == HTTP_MOST_HEADERS)
        return refuse(self, HTTP_HEADERS_TOO_LARGE, "there are too many headers");
    if (head->header_count == self->header_capacity) {
        self->header_capacity = head->headers ? self->header_capacity * 2 : FIRST_HEADER_CAPACITY;
        http_header *headers = arena_alloc(self->arena, self->header_capacity * sizeof *headers);
        if (!headers)
            return error_out_of_memory();
        if (head->headers)
            memcpy(headers, head->headers, head->header_count * sizeof *headers);
        head->headers = headers;
    }

    char *lower = arena_copy(self->arena, name.data, name.length);
    for (char *at = lower; at && *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    }
    head->headers[head->header_count++] =
        (http_header){lower, arena_copy(self->arena, value.data, value.length)};
    return NULL;
}

/* Trailers are checked like headers, and dropped. */
static lw_error *read_field(http1_parser *self, bytes line) {
    bool has_colon = memchr(line.data, ':', line.length) != NULL;
    bytes name = take_until(&line, ':');
    if (!has_colon || !http_is_token(name))
        return malformed(self, "a header line is not NAME: VALUE");
    return self->state == HEADER_LINE ? add_header(self, name, http_trim(line)) : NULL;
}

/* What a head says about where its message ends. */
typedef struct framing {
    bool is_chunked;
    bool asks_to_close;
    bool asks_to_keep;
    size_t host_count;
} framing;

static lw_error *note_framing(http1_parser *self, framing *found, const http_header *header) {
    if (text_equal(header->name, "content-length")) {
        int64_t length = 0;
        if (!is_digit(header->value[0]) || !text_to_int64(header->value, &length))
            return malformed(self, "Content-Length is not a length");
        if (self->head.content_length >= 0 && self->head.content_length != length)
            return malformed(self, "two Content-Length headers disagree");
        self->head.content_length = length;
    } else if (text_equal(header->name, "transfer-encoding")) {
        if (found->is_chunked || strcasecmp(header->value, "chunked") != 0)
            return refuse(self, HTTP_NOT_IMPLEMENTED,
                          "the only Transfer-Encoding supported is chunked, once");
        found->is_chunked = true;
    } else if (text_equal(header->name, "connection")) {
        found->asks_to_close |= list_has_word(header->value, "close");
        found->asks_to_keep |= list_has_word(header->value, "keep-alive");
    } else if (text_equal(header->name, "host")) {
        found->host_count++;
    }
    return NULL;
}

static bool is_response_without_body(const http1_parser *self) {
    int status = self->head.status;
    return text_equal(self->answered_method, "HEAD") || status == HTTP_SWITCHING_PROTOCOLS ||
           status == HTTP_NO_CONTENT || status == HTTP_NOT_MODIFIED ||
           (text_equal(self->answered_method, "CONNECT") && http_is_success(status));
}

static void expect_body(http1_parser *self, bool is_chunked) {
    self->state = COMPLETE;
    if (is_response_without_body(self))
        return;
    if (is_chunked) {
        expect_lines(self, CHUNK_SIZE_LINE, MOST_CHUNK_LINE_BYTES);
    } else if (self->head.content_length > 0) {
        self->remaining = (uint64_t)self->head.content_length;
        self->state = SIZED_BODY;
    } else if (self->head.content_length < 0 && self->answered_method) {
        self->head.keeps_alive = false;
        self->state = BODY_UNTIL_CLOSE;
    }
}

static lw_error *end_head(http1_event *out, http1_parser *self) {
    http1_head *head = &self->head;
    if (head->status / 100 == 1 && head->status != HTTP_SWITCHING_PROTOCOLS) {
        *head = (http1_head){.content_length = -1, .headers = head->headers};
        self->state = START_LINE; /* on the same budget, so that interim responses come to an end */
        return NULL;
    }

    framing found = {0};
    for (size_t i = 0; i < head->header_count; i++) {
        lw_error *err = note_framing(self, &found, &head->headers[i]);
        if (err)
            return err;
    }
    if (found.is_chunked && head->content_length >= 0)
        return malformed(self, "it has both Content-Length and Transfer-Encoding");
    if (found.is_chunked && head->is_version_1_0)
        return malformed(self, "HTTP/1.0 has no Transfer-Encoding");
    if (head->method && (found.host_count > 1 || (found.host_count == 0 && !head->is_version_1_0)))
        return malformed(self, "it needs exactly one Host header");

    head->keeps_alive = !found.asks_to_close && (found.asks_to_keep || !head->is_version_1_0);
    expect_body(self, found.is_chunked);
    out->type = HTTP1_HEAD;
    return NULL;
}

static lw_error *read_chunk_size(http1_parser *self, bytes line) {
    bytes digits = take_until(&line, ';'); /* extensions follow, which mean nothing here */
    while (digits.length > 0 && is_blank(digits.data[digits.length - 1]))
        digits.length--;
    if (digits.length == 0 || digits.length > MOST_CHUNK_SIZE_DIGITS)
        return malformed(self, "a chunk's size is missing or too large");

    self->remaining = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = url_hex_digit(digits.data[i]);
        if (digit < 0)
            return malformed(self, "a chunk's size is not hexadecimal");
        self->remaining = self->remaining * 16 + (uint64_t)digit;
    }
    if (self->remaining > 0)
        self->state = CHUNK_DATA;
    else
        expect_lines(self, TRAILER_LINE, HTTP_MOST_HEAD_BYTES);
    return NULL;
}

/* `line` ends with its line feed. */
static lw_error *read_line(http1_event *out, http1_parser *self, bytes line) {
    if (line.length < 2 || line.data[line.length - 2] != '\r')
        return malformed(self, "a line does not end with CR LF");
    line.length -= 2;
    for (size_t i = 0; i < line.length; i++) {
        if (is_control(line.data[i]))
            return malformed(self, "a line holds a control character");
    }

    switch (self->state) {
    case START_LINE:
        return self->answered_method ? read_status_line(self, line) : read_request_line(self, line);
    case HEADER_LINE:
        return line.length > 0 ? read_field(self, line) : end_head(out, self);
    case CHUNK_SIZE_LINE:
        return read_chunk_size(self, line);
    case CHUNK_END_LINE:
        expect_lines(self, CHUNK_SIZE_LINE, MOST_CHUNK_LINE_BYTES);
        return line.length > 0 ? malformed(self, "a chunk is longer than its size says") : NULL;
    default:
        if (line.length > 0)
            return read_field(self, line);
        self->state = COMPLETE;
        return NULL;
    }
}

static lw_error *gather_line(http1_event *out, http1_parser *self, bytes *input) {
    const char *end = memchr(input->data, '\n', input->length);
    bytes line = take(input, end ? (size_t)(end - input->data) + 1 : input->length);
    if (line.length > self->line_budget) {
        return self->state <= HEADER_LINE
                   ? refuse(self, HTTP_HEADERS_TOO_LARGE, "the headers are too large")
                   : malformed(self, "a line of the body is too long");
    }
    self->line_budget -= line.length;

    if (!end || self->line.length > 0) {
        buffer_append(&self->line, line.data, line.length);
        if (self->line.failed)
            return error_out_of_memory();
        line = buffer_bytes(&self->line);
    }
    if (!end)
        return NULL;
    lw_error *err = read_line(out, self, line);
    buffer_free(&self->line);
    return !err && self->arena->failed ? error_out_of_memory() : err;
}

static bytes take_body(http1_parser *self, bytes *input) {
    if (self->state == BODY_UNTIL_CLOSE)
        return take(input, input->length);
    bytes piece = take(input, input->length < self->remaining ? input->length : self->remaining);
    self->remaining -= piece.length;
    if (self->remaining == 0)
        expect_lines(self, self->state == CHUNK_DATA ? CHUNK_END_LINE : COMPLETE,
                     MOST_CHUNK_LINE_BYTES);
    return piece;
}

lw_error *http1_parse(http1_event *out, http1_parser *self, bytes *input) {
    *out = (http1_event){HTTP1_NEED_MORE};
    lw_error *err = NULL;
    while (!err && out->type == HTTP1_NEED_MORE) {
        enum state state = (enum state)self->state;
        if (state == COMPLETE)
            out->type = HTTP1_END;
        else if (input->length == 0)
            break;
        else if (state == SIZED_BODY || state == CHUNK_DATA || state == BODY_UNTIL_CLOSE)
            *out = (http1_event){HTTP1_BODY, take_body(self, input)};
        else
            err = gather_line(out, self, input);
    }
    return err;
}

lw_error *http1_parse_close(http1_parser *self) {
    if (self->state == BODY_UNTIL_CLOSE || self->state == COMPLETE)
        return NULL;
    return lw_error_new(LW_ERROR_CONNECTION, "the connection closed before the end of the %s",
                        self->answered_method ? "response" : "request");
}

void http1_expect_response(http1_parser *self, arena *arena, const char *method) {
    http1_parser_free(self);
    *self = (http1_parser){.head.content_length = -1, .arena = arena, .answered_method = method};
    expect_lines(self, START_LINE, HTTP_MOST_HEAD_BYTES);
}

void http1_expect_request(http1_parser *self, arena *arena) {
    http1_expect_response(self, arena, NULL);
}

void http1_parser_free(http1_parser *self) {
    buffer_free(&self->line);
}

const char *http_find_header(const http_header *headers, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (*headers[i].name == *name && strcmp(headers[i].name, name) == 0)
            return headers[i].value;
    }
    return NULL;
}

bool http_is_token(bytes text) {
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        bool is_letter = (character | ' ') >= 'a' && (character | ' ') <= 'z';
        if (!is_letter && !is_digit(character) &&
            (character == '\0' || !strchr("!#$%&'*+-.^_`|~", character)))
            return false;
    }
    return text.length > 0;
}

void http_blank_controls(char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (is_control(text[i]))
            text[i] = ' ';
    }
}

void http1_write_header(buffer *out, const char *name, const char *value) {
    size_t start = out->length;
    buffer_append_text(out, name);
    buffer_append_text(out, ": ");
    buffer_append_text(out, value);
    if (!out->failed)
        http_blank_controls(out->data + start, out->length - start);
    buffer_append_text(out, "\r\n");
}

void http1_wrap_chunk(buffer *out, size_t start) {
    char heading[sizeof "ffffffffffffffff\r\n"];
    size_t length = out->length - start;
    size_t heading_length = (size_t)snprintf(heading, sizeof heading, "%zx\r\n", length);
    if (!buffer_reserve(out, heading_length))
        return;
    memmove(out->data + start + heading_length, out->data + start, length);
    memcpy(out->data + start, heading, heading_length);
    out->length += heading_length;
    buffer_append_text(out, "\r\n");
}
