#include "api/continue_token.h"

#include "base64.h"
#include "registry/status.h"

#define TOKEN_VERSION "meta.k8s.io/v1"

/* A token names the first key that may follow: the last one with a NUL added. */
#define HELD_NUL "\xc0\x80"

const char *continue_token_write(arena *arena, continue_point point) {
    const json *content =
        json_build(arena, "{v: %s, rv: %I, start: %s}", TOKEN_VERSION, point.revision,
                   arena_printf(arena, "%s" HELD_NUL, point.after));
    buffer encoded = {0};
    base64_encode(&encoded, bytes_of(json_to_text(arena, content)), BASE64_URL);
    const char *token = arena_string(arena, buffer_text(&encoded));
    buffer_free(&encoded);
    return token;
}

lw_error *continue_token_parse(continue_point *out, arena *arena, const char *token) {
    buffer decoded = {0};
    json *content = NULL;
    if (base64_decode(&decoded, bytes_of(token), BASE64_URL))
        lw_error_free(json_parse(&content, arena, buffer_bytes(&decoded)));
    buffer_free(&decoded);

    const char *start = json_text_at(content, "start");
    out->revision = json_integer_at(content, "rv", 0);
    if (!text_equal(json_text_at(content, "v"), TOKEN_VERSION) || out->revision == 0 ||
        !text_ends_with(start, HELD_NUL))
        return status_bad_request("invalid continue token: it is not one that a list has given");
    if (out->revision < 0)
        out->revision = CONTINUE_AT_LATEST;
    out->after = arena_copy(arena, start, strlen(start) - strlen(HELD_NUL));
    return NULL;
}
