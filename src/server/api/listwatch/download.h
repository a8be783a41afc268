/* A response body that the handler's own task makes, piece by piece, as the client takes it. Unlike
 * a body source's functions, what makes a piece may suspend. */
#pragma once

#include "http/exchange.h"

/* Appends the next piece, which may be empty. An error is logged, and breaks the response off. */
typedef lw_error *download_maker(buffer *out, bool *is_last, void *context);

/* Answers 200. Suspends until the response has ended, or the client has gone. */
void download_send(exchange *exchange, const char *content_type, download_maker *make,
                   void *context);
