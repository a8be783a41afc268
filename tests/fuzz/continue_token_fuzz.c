/* Continue tokens: each is refused with a 400 or names a point, and every point has a token. An
 * input is read as a token, as a token's content and as a key. */
#include "api/continue_token.h"
#include "base64.h"
#include "support.h"

static void check_point(arena *scratch, continue_point point) {
    continue_point again;
    REQUIRE_OK(continue_token_parse(&again, scratch, continue_token_write(scratch, point)));
    REQUIRE(again.revision == point.revision);
    REQUIRE_SAME_TEXT(again.after, point.after);
}

static void check_token(arena *scratch, const char *token) {
    continue_point point;
    lw_error *err = continue_token_parse(&point, scratch, token);
    REQUIRE(!err || lw_error_code(err) == 400);
    if (!succeeded(err))
        return;
    REQUIRE(point.revision > 0 || point.revision == CONTINUE_AT_LATEST);
    check_point(scratch, point);
}

void fuzz(arena *scratch, bytes input) {
    check_token(scratch, arena_copy(scratch, input.data, input.length));

    buffer token = {0};
    base64_encode(&token, input, BASE64_URL);
    check_token(scratch, keep(scratch, &token).data);

    const char *key = json_text(json_new_text_from_bytes(scratch, input));
    check_point(scratch, (continue_point){.revision = 1, .after = key});
}
