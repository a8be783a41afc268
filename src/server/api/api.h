/* The Kubernetes API over HTTP.
 *
 *   router.c                            who asks, may they, and which handler
 *   objects.c                           get, create, update, patch and delete
 *   list.c, watch.c                     the streams
 *   negotiate.c, body.c, *_options.c    reading a request
 *   encode.c, table.c, reply.c          writing an answer
 *   listwatch/                          the routes that only this server has */
#pragma once

#include "api/metrics.h"
#include "api/openapi_routes.h"
#include "http/http_server.h"
#include "registry/registry.h"

/* What the handlers share. It does not change while requests run. */
typedef struct api {
    registry *registry;
    const http_server *http;
    loop *const *loops;
    size_t loop_count;
    metrics *metrics;
    openapi_cache *openapi;
    struct roster *roster;
    struct habits *habits;
    struct injector *injector; /* NULL unless faults are allowed */
    const char *address;       /* HOST:PORT, as clients reach it */
    int64_t bookmark_interval_ms;
} api;

/* An http_handler, whose context is the api. */
void api_handle(exchange *exchange, void *context);

/* Instead of that, while there is no registry yet. */
void api_handle_while_starting(exchange *exchange);
