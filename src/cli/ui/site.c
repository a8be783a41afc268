#include "site.h"

#include "assets.h"
#include "base64.h"
#include "net/http_status.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>

enum {
    DEFAULT_PORT = 80,
};

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const char constant_headers[] =
    "Allow: GET, HEAD\r\n"
    "Cache-Control: no-store\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "X-Content-Type-Options: nosniff\r\n";

static const struct {
    const char *suffix;
    const char *type;
} media_types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

typedef struct page_answer {
    int status;
    const char *type;
    bytes body;
} page_answer;

lw_error *ui_site_choose_token(ui_site *self) {
    unsigned char random[UI_TOKEN_LENGTH / 4 * 3];
    if (RAND_bytes(random, sizeof random) != 1)
        return lw_error_new(LW_ERROR_SYSTEM, "cannot get random bytes for a token");
    buffer text = {0};
    base64_encode(&text, (bytes){(const char *)random, sizeof random}, BASE64_URL);
    snprintf(self->token, sizeof self->token, "%s", buffer_text(&text));
    buffer_free(&text);
    return NULL;
}

static page_answer refusal(int status, const char *reason) {
    return (page_answer){status, PLAIN_TEXT, bytes_of(reason)};
}

/* Another site can make a name of its own lead to this port, but cannot have ours sent with it. */
static bool is_own_host(const ui_site *self, const char *host) {
    EACH_TEXT(name, TEXT_LIST("127.0.0.1", "localhost")) {
        char expected[sizeof "localhost:-2147483648"];
        snprintf(expected, sizeof expected, "%s:%d", *name, self->port);
        if (text_equal(host, expected) || (self->port == DEFAULT_PORT && text_equal(host, *name)))
            return true;
    }
    return false;
}

/* What follows /TOKEN/, or NULL. */
static const char *after_token(const ui_site *self, const char *target) {
    if (strlen(target) < UI_TOKEN_LENGTH + 2 || target[0] != '/' ||
        target[UI_TOKEN_LENGTH + 1] != '/' ||
        CRYPTO_memcmp(target + 1, self->token, UI_TOKEN_LENGTH) != 0)
        return NULL;
    return target + UI_TOKEN_LENGTH + 2;
}

static page_answer find_asset(bytes name) {
    for (const ui_asset *asset = ui_assets; asset->name; asset++) {
        if (!bytes_equal(bytes_of(asset->name), name.length ? name : bytes_of("index.html")))
            continue;
        for (size_t i = 0; i < COUNT_OF(media_types); i++) {
            if (text_ends_with(asset->name, media_types[i].suffix))
                return (page_answer){
                    HTTP_OK, media_types[i].type, {(const char *)asset->data, asset->length}};
        }
    }
    return refusal(HTTP_NOT_FOUND, "There is no such file.\n");
}

/* From LINE/EDITION. */
static bool parse_cursor(ui_cursor *out, const char *text) {
    char line[sizeof "9223372036854775807"];
    size_t length = strcspn(text, "/");
    if (length >= sizeof line || !text[length])
        return false;
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    return text_to_int64(line, &out->line) && text_to_int64(text + length + 1, &out->edition) &&
           out->line >= 0 && out->edition >= 0;
}

static page_answer decide(buffer *body, const ui_site *self, const http1_head *request) {
    if (!is_own_host(self, http_find_header(request->headers, request->header_count, "host")))
        return refusal(HTTP_FORBIDDEN,
                       "The Host must be 127.0.0.1 or localhost, with this port.\n");
    const char *path = after_token(self, request->target);
    if (!path)
        return refusal(HTTP_FORBIDDEN, "The token is missing or wrong. Open the whole URL that "
                                       "`listwatch ui` printed.\n");
    if (!text_is_one_of(request->method, TEXT_LIST("GET", "HEAD")))
        return refusal(HTTP_METHOD_NOT_ALLOWED, "This page only reads.\n");
    if (!text_starts_with(path, "feed/"))
        return find_asset((bytes){path, strcspn(path, "?")});

    ui_cursor cursor;
    if (!parse_cursor(&cursor, path + strlen("feed/")))
        return refusal(HTTP_BAD_REQUEST, "The path must end with feed/LINE/EDITION.\n");
    ui_feed_read(body, self->feed, cursor);
    return (page_answer){HTTP_OK, "application/json", buffer_bytes(body)};
}

static void write_head(buffer *out, page_answer answer, bool keeps_alive) {
    buffer_printf(out, "HTTP/1.1 %d \r\n%sContent-Type: %s\r\nContent-Length: %zu\r\n%s\r\n",
                  answer.status, constant_headers, answer.type, answer.body.length,
                  keeps_alive ? "" : "Connection: close\r\n");
}

void ui_site_answer(buffer *out, const ui_site *self, const http1_head *request) {
    buffer body = {0};
    page_answer answer = decide(&body, self, request);
    write_head(out, answer, request->keeps_alive);
    if (!text_equal(request->method, "HEAD"))
        buffer_append(out, answer.body.data, answer.body.length);
    buffer_free(&body);
}

void ui_site_refuse(buffer *out, int status, const char *reason) {
    write_head(out, refusal(status, reason), false);
    buffer_append_text(out, reason);
}
