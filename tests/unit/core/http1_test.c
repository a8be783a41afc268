#include "check.h"

#include "alloc.h"
#include "net/http1.h"

#define POST "POST / HTTP/1.1\r\nHost: h\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

/* `method` is NULL for a request, and otherwise the one that a response answers. */
typedef struct sample {
    const char *method;
    const char *wire;
    const char *story;
} sample;

static const sample samples[] = {
    {NULL, "\r\nGET /a?b HTTP/1.1\r\nHost:  h \t\r\n\r\nnext", "GET /a?b host=h keep||end, 4 left"},
    {NULL, "GET / HTTP/1.0\r\n\r\n", "GET / close||end, 0 left"},
    {NULL, "GET / HTTP/1.1\r\nHost:\r\nConnection: a, CLOSE\r\n\r\n",
     "GET / host= connection=a, CLOSE close||end, 0 left"},
    {NULL, POST "Content-Length: 3\r\n\r\nabcd",
     "POST / host=h content-length=3 keep|abc|end, 1 left"},
    {NULL, CHUNKED "2;x=y\r\nab\r\nA\r\n0123456789\r\n0\r\nT: v\r\n\r\n",
     "POST / host=h transfer-encoding=chunked keep|ab0123456789|end, 0 left"},
    {"GET", "HTTP/1.1 100 Continue\r\nA: b\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx",
     "200 content-length=1 keep|x|end, 0 left"},
    {"GET", "HTTP/1.1 200\r\n\r\nto the end", "200 close|to the end|closed"},
    {"GET", "HTTP/1.1 204 No Content\r\n\r\n", "204 keep||end, 0 left"},
    {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
     "200 content-length=9 keep||end, 0 left"},
    {"CONNECT", "HTTP/1.1 200 OK\r\n\r\ntls", "200 keep||end, 3 left"},
    {"GET", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort",
     "200 content-length=9 keep|short|cut"},
    {"GET", "HTTP/1.1 2000 OK\r\n\r\n", "error 0"},
    {"GET", "SSH-2.0-OpenSSH\r\n", "error 0"},

    {NULL, "GET / HTTP/1.1\r\n\r\n", "error 400"},
    {NULL, "GET  / HTTP/1.1\r\n", "error 400"},
    {NULL, "GET / HTTP/1.1 \r\n", "error 400"},
    {NULL, "GET / HTTP/1.1\n", "error 400"},
    {NULL, "GET / HTTP/2.0\r\n", "error 505"},
    {NULL, POST "Host: other\r\n\r\n", "error 400"},
    {NULL, POST "A: b\r\n folded\r\n\r\n", "error 400"},
    {NULL, POST "A: b\rc\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length : 1\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length: +1\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length: 1, 1\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length: 99999999999999999999\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n", "error 400"},
    {NULL, POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "error 400"},
    {NULL, POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "error 501"},
    {NULL, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "error 400"},
    {NULL, CHUNKED "0x1\r\n", "error 400"},
    {NULL, CHUNKED " 1\r\n", "error 400"},
    {NULL, CHUNKED "1;a\nb\r\n", "error 400"},
    {NULL, CHUNKED "10000000000000001\r\n", "error 400"},
    {NULL, CHUNKED "1\r\nab\r\n", "error 400"},
    {NULL, CHUNKED "0\r\nGET / HTTP/1.1\r\n\r\n", "error 400"},
};

static void tell_head(buffer *story, const http1_head *head) {
    if (head->method)
        buffer_printf(story, "%s %s", head->method, head->target);
    else
        buffer_printf(story, "%d", head->status);
    for (size_t i = 0; i < head->header_count; i++)
        buffer_printf(story, " %s=%s", head->headers[i].name, head->headers[i].value);
    buffer_append_text(story, head->keeps_alive ? " keep|" : " close|");
}

/* Feeds `first` bytes and then `step` at a time, and tells what the parser made of them. */
static void tell(buffer *story, const char *method, bytes wire, size_t first, size_t step) {
    arena memory = {0};
    http1_parser parser = {0};
    http1_expect_response(&parser, &memory, method);
    const char *end = wire.data + wire.length;
    bytes input = {wire.data, first};
    http1_event event;
    lw_error *err = NULL;
    story->length = 0;
    while (!(err = http1_parse(&event, &parser, &input)) && event.type != HTTP1_END) {
        size_t left = (size_t)(end - input.data);
        if (event.type == HTTP1_HEAD)
            tell_head(story, &parser.head);
        else if (event.type == HTTP1_BODY)
            buffer_append(story, event.body.data, event.body.length);
        else if (left > 0)
            input.length = left < step ? left : step;
        else
            break;
    }
    if (err) {
        story->length = 0;
        buffer_printf(story, "error %d", lw_error_is(err, LW_ERROR_OUT_OF_MEMORY) ? -1 : err->code);
    } else if (event.type == HTTP1_END) {
        buffer_printf(story, "|end, %td left", end - input.data);
    } else {
        err = http1_parse_close(&parser);
        buffer_append_text(story, err ? "|cut" : "|closed");
    }
    lw_error_free(err);
    http1_parser_free(&parser);
    arena_free(&memory);
}

TEST(messages_read_the_same_however_they_are_split) {
    buffer story = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        bytes wire = bytes_of(samples[i].wire);
        for (size_t split = 0; split <= wire.length; split++) {
            tell(&story, samples[i].method, wire, split, split == 0 ? 1 : SIZE_MAX);
            assert_string_equal(buffer_text(&story), samples[i].story);
        }
    }
    buffer_free(&story);
}

TEST(damaged_messages_read_the_same_whole_and_byte_by_byte) {
    static const char alphabet[] = "\r\n\t :;,0aF\0\xff";
    uint64_t seed = 1;
    buffer whole = {0};
    buffer split = {0};
    for (int round = 0; round < 5000; round++) {
        const sample *original = &samples[random_below(&seed, COUNT_OF(samples))];
        char *text = alloc_string(original->wire);
        bytes wire = bytes_of(text);
        text[random_below(&seed, wire.length)] = alphabet[random_below(&seed, sizeof alphabet)];
        tell(&whole, original->method, wire, wire.length, 1);
        tell(&split, original->method, wire, 0, 1);
        assert_true(bytes_equal(buffer_bytes(&whole), buffer_bytes(&split)));
        alloc_free(text);
    }
    buffer_free(&whole);
    buffer_free(&split);
}

TEST(heads_have_limits) {
    buffer story = {0};
    for (const char *const *part = TEXT_LIST("A: b\r\n", "endless line "); *part; part++) {
        buffer wire = {0};
        buffer_append_text(&wire, POST);
        while (wire.length <= HTTP_MOST_HEAD_BYTES)
            buffer_append_text(&wire, *part);
        tell(&story, NULL, buffer_bytes(&wire), 0, 1000);
        assert_string_equal(buffer_text(&story), "error 431");
        buffer_free(&wire);
    }
    buffer_free(&story);
}

TEST(any_allocation_may_fail) {
    buffer story = {0};
    buffer_reserve(&story, 1000);
    for (long successes = 0;; successes++) {
        alloc_fail_after(successes);
        tell(&story, NULL, bytes_of(samples[4].wire), 0, 7);
        if (alloc_fail_after(-1) >= 0)
            break;
        assert_string_equal(buffer_text(&story), "error -1");
    }
    assert_string_equal(buffer_text(&story), samples[4].story);
    buffer_free(&story);
}

TEST(a_value_cannot_end_its_header) {
    buffer out = {0};
    http1_write_header(&out, "a", "b\r\nc: d");
    size_t start = out.length;
    buffer_append_text(&out, "0123456789");
    http1_wrap_chunk(&out, start);
    http1_wrap_chunk(&out, out.length);
    assert_string_equal(buffer_text(&out), "a: b  c: d\r\na\r\n0123456789\r\n0\r\n\r\n");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_read_the_same_however_they_are_split),
        cmocka_unit_test(damaged_messages_read_the_same_whole_and_byte_by_byte),
        cmocka_unit_test(heads_have_limits),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_value_cannot_end_its_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
