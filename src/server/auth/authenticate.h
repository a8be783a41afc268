/* Who sent a request: by its client certificate, else by its bearer token, else nobody. */
#pragma once

#include "auth/user.h"
#include "http/exchange.h"
#include "registry/registry.h"

/* Suspends. The user lives as long as the exchange. Credentials that are all bad are a 401. */
lw_error *authenticate(user *out, exchange *exchange, registry *registry);

typedef struct bearer {
    user user;
    json *audiences; /* those that were asked for and that the token has */
} bearer;

/* Suspends. Whose token it is: the token file's or a service account's. It must be for one of
 * `audiences`, or for the API if there are none. A refusal is LW_ERROR_UNAUTHORIZED, and says why.
 */
lw_error *authenticate_token(bearer *out, registry *registry, arena *arena, const char *token,
                             const json *audiences);
