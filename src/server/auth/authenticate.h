/* Who sent a request: by its client certificate, else by its bearer token, else nobody. */
#pragma once

#include "auth/token_file.h"
#include "auth/user.h"
#include "http/exchange.h"

/* The user lives as long as the exchange. Credentials that are all bad are a 401. `tokens` may be
 * NULL. */
lw_error *authenticate(user *out, exchange *exchange, const token_file *tokens);
