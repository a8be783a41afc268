/* The Impersonate-* headers, with which one user acts as another. */
#pragma once

#include "auth/authorize.h"
#include "http/exchange.h"

/* Whether it asks for groups, a uid or extras, but names no user. */
bool impersonation_lacks_user(const exchange *exchange);

/* Replaces `who` by the user that the headers describe, if they name one. Each part needs leave to
 * "impersonate" it; otherwise it is a 403 and `who` stays. */
lw_error *impersonate(user *who, exchange *exchange, policy *policy);
