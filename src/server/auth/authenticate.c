#include "auth/authenticate.h"

#include "auth/account_token.h"
#include "auth/signer.h"
#include "auth/token_file.h"
#include "clock.h"
#include "hash_map.h"
#include "log.h"
#include "registry/status.h"

#include <strings.h>

typedef struct search {
    registry *registry;
    arena *arena;
} search;

static lw_error *find_object(json **out, const char *plural, const char *namespace,
                             const char *name, void *context) {
    const search *self = context;
    return registry_look_up(out, self->registry, registry_builtin(self->registry, "", plural),
                            self->arena, namespace, name);
}

static json *common_audiences(arena *arena, json *offered, const json *wanted) {
    if (json_equals(offered, wanted))
        return offered;
    hash_map by_name = {0};
    JSON_EACH_ITEM(audience, wanted)
        hash_map_put(&by_name, json_text(audience), audience);
    json *common = json_new_array(arena);
    JSON_EACH_ITEM(audience, offered) {
        if (hash_map_get(&by_name, json_text(audience)))
            json_append(common, audience);
    }
    hash_map_free(&by_name);
    return common;
}

lw_error *authenticate_token(bearer *out, registry *registry, arena *arena, const char *token,
                             const json *audiences) {
    const user *listed = token_file_find(registry->options.tokens, token);
    const json *claims = listed ? NULL : signer_verify(registry->options.signer, arena, token);
    if (!listed && !claims)
        return lw_error_new(LW_ERROR_UNAUTHORIZED, "invalid bearer token");

    json *api = json_new_array(arena);
    json_append(api, json_new_text(arena, registry->options.token_issuer));
    out->audiences = common_audiences(arena, listed ? api : json_get(claims, "aud"),
                                      json_count(audiences) > 0 ? audiences : api);
    if (json_count(out->audiences) == 0)
        return lw_error_new(LW_ERROR_UNAUTHORIZED, "the token is for another audience");

    const token_check check = {clock_unix_us() / MICROSECONDS_PER_SECOND, find_object,
                               &(search){registry, arena}, registry->options.token_issuer};
    lw_error *err = NULL;
    if (listed)
        out->user = *listed;
    else
        err = account_token_accept(&out->user, claims, &check);
    if (!err)
        user_join_group(&out->user, arena, GROUP_AUTHENTICATED);
    return err;
}

static user certificate_user(arena *arena, const http_request *request) {
    user named = {
        .name = request->certificate_name,
        .groups = request->certificate_organizations,
        .extra = json_build(arena, "{%s: [%s]}", EXTRA_CREDENTIAL_ID, request->certificate_id),
    };
    user_join_group(&named, arena, GROUP_AUTHENTICATED);
    return named;
}

static const char *bearer_token(exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const char *header = exchange_header(exchange, "authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *token = header + strlen(scheme);
    return text_or_null(arena_copy(exchange_arena(exchange), token, strcspn(token, " ")));
}

/* The client is not told why. */
static lw_error *unauthorized(void) {
    return error_with_code(HTTP_UNAUTHORIZED, LW_ERROR_UNAUTHORIZED, "Unauthorized");
}

lw_error *authenticate(user *out, exchange *exchange, registry *registry) {
    static const char *const anonymous_groups[] = {GROUP_UNAUTHENTICATED, NULL};
    const http_request *request = exchange_request(exchange);
    if (!text_is_empty(request->certificate_name)) {
        *out = certificate_user(exchange_arena(exchange), request);
        return NULL;
    }

    *out = (user){.name = USER_ANONYMOUS, .groups = anonymous_groups};
    const char *token = bearer_token(exchange);
    if (!token)
        return request->has_bad_certificate ? unauthorized() : NULL;

    bearer found = {0};
    lw_error *err = authenticate_token(&found, registry, exchange_arena(exchange), token, NULL);
    if (!err)
        *out = found.user;
    if (!lw_error_is(err, LW_ERROR_UNAUTHORIZED))
        return err;
    log_info("refused a token", LOG_TEXT("from", request->peer_address), LOG_CAUSE(err));
    lw_error_free(err);
    return unauthorized();
}
