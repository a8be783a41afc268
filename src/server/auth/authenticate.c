#include "auth/authenticate.h"

#include "registry/status.h"

#include <strings.h>

static user as_authenticated(arena *arena, user known) {
    if (text_is_one_of(GROUP_AUTHENTICATED, known.groups))
        return known;
    size_t count = 0;
    while (known.groups && known.groups[count])
        count++;
    const char **groups = arena_zeroed(arena, count + 2, sizeof *groups);
    for (size_t i = 0; i < count; i++)
        groups[i] = known.groups[i];
    groups[count] = GROUP_AUTHENTICATED;
    known.groups = groups;
    return known;
}

static const char *bearer_token(exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const char *header = exchange_header(exchange, "authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *token = header + strlen(scheme);
    return text_or_null(arena_copy(exchange_arena(exchange), token, strcspn(token, " ")));
}

lw_error *authenticate(user *out, exchange *exchange, const token_file *tokens) {
    static const char *const anonymous_groups[] = {GROUP_UNAUTHENTICATED, NULL};
    const http_request *request = exchange_request(exchange);
    arena *arena = exchange_arena(exchange);
    if (!text_is_empty(request->certificate_name)) {
        *out = as_authenticated(arena, (user){.name = request->certificate_name,
                                              .groups = request->certificate_organizations});
        return NULL;
    }

    const char *token = bearer_token(exchange);
    const user *holder = token && tokens ? token_file_find(tokens, token) : NULL;
    if (holder) {
        *out = as_authenticated(arena, *holder);
        return NULL;
    }

    *out = (user){.name = USER_ANONYMOUS, .groups = anonymous_groups};
    if (token || request->has_bad_certificate)
        return error_with_code(HTTP_UNAUTHORIZED, LW_ERROR_UNAUTHORIZED, "Unauthorized");
    return NULL;
}
