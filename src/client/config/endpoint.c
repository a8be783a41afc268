#include "config/endpoint.h"

#include "base64.h"
#include "errors.h"

#include <ctype.h>

enum {
    SOCKS_PORT = 1080,
};

static const char *decode(arena *arena, const char *start, const char *end) {
    buffer text = {0};
    bool is_valid = url_decode(&text, (bytes){start, (size_t)(end - start)}, false);
    arena->failed |= text.failed;
    const char *copy = is_valid ? arena_string(arena, buffer_text(&text)) : NULL;
    buffer_free(&text);
    return copy;
}

static bool parse_user(endpoint *out, arena *arena, const char *start, const char *end) {
    const char *colon = memchr(start, ':', (size_t)(end - start));
    out->user = decode(arena, start, colon ? colon : end);
    out->password = colon ? decode(arena, colon + 1, end) : "";
    return out->user && out->password;
}

static const char *copy_path(arena *arena, const char *path) {
    size_t length = strcspn(path, "?#");
    while (length > 0 && path[length - 1] == '/')
        length--;
    return arena_copy(arena, path, length);
}

static int default_port(const char *scheme) {
    return text_equal(scheme, "https")         ? HTTPS_PORT
           : text_starts_with(scheme, "socks") ? SOCKS_PORT
                                               : HTTP_PORT;
}

lw_error *endpoint_parse(endpoint *out, arena *arena, const char *url) {
    *out = (endpoint){0};
    for (const char *at = url; *at; at++) {
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
            return lw_error_new(LW_ERROR_BAD_INPUT,
                                "the URL has a space, a control character or more than ASCII");
    }

    const char *mark = strstr(url, "://");
    char *scheme =
        mark ? arena_copy(arena, url, (size_t)(mark - url)) : arena_string(arena, "http");
    text_lower(scheme);
    const char *start = mark ? mark + strlen("://") : url;
    const char *end = start + strcspn(start, "/?#");
    const char *user_end = memrchr(start, '@', (size_t)(end - start));
    bool is_user_valid = !user_end || parse_user(out, arena, start, user_end);
    if (user_end)
        start = user_end + 1;

    out->scheme = scheme;
    out->authority = arena_copy(arena, start, (size_t)(end - start));
    out->path = copy_path(arena, end);
    if (arena->failed)
        return error_out_of_memory();
    if (!is_user_valid)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the URL's user or password has a bad %% escape");
    if (!user_end && strchr(end, '@') && strchr(out->authority, ':') && !isdigit(end[-1]))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the URL's password must be escaped");

    lw_error *err = url_split_address(&out->address, out->authority, default_port(scheme));
    if (!err && !*out->address.host)
        err = lw_error_new(LW_ERROR_BAD_INPUT, "the URL has no host");
    return err;
}

const char *basic_authorization(arena *arena, const char *user, const char *password) {
    buffer text = {0};
    buffer_append_text(&text, "Basic ");
    base64_encode(&text, bytes_of(arena_printf(arena, "%s:%s", user, password)), BASE64_PADDED);
    arena->failed |= text.failed;
    const char *value = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return value;
}
