/* /openapi/v2, /openapi/v3 and /openapi/v3/apis/GROUP/VERSION. */
#pragma once

#include "http/exchange.h"
#include "schema/builtin.h"

/* The documents that have been asked for. None is made before that. Any thread may use it. */
typedef struct openapi_cache openapi_cache;

/* What is served now. `generation` rises with every change. */
typedef struct served_resources {
    const api_resource *const *items;
    size_t count;
    uint64_t generation;
} served_resources;

openapi_cache *openapi_cache_new(void);
void openapi_cache_free(openapi_cache *self);

/* Suspends. `path` is what follows "/openapi/". Either it responds, or it returns an error for the
 * caller to send. */
lw_error *openapi_routes_serve(exchange *exchange, openapi_cache *cache, const char *path,
                               served_resources served);
