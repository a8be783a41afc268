/* /listwatch/v1/store/ACTION: what `listwatch store` asks of a running server. */
#pragma once

#include "http/exchange.h"
#include "registry/registry.h"

/* Suspends. The caller has made sure that the user is an administrator. Either it responds, or it
 * returns an error for the caller to send. */
lw_error *store_routes_serve(exchange *exchange, registry *registry, const char *action);
