/* Where a server or a proxy is, and which proxy leads to a server. */
#pragma once

#include "net/url.h"

typedef struct endpoint {
    const char *scheme;    /* in lower case; NULL where there is no proxy */
    const char *authority; /* host and port, as they were written */
    host_port address;
    const char *path; /* "" or "/prefix" */
    const char *user; /* NULL if there is none */
    const char *password;
} endpoint;

/* Without a scheme it is http, as for kubectl. Errors do not repeat the URL's password. */
lw_error *endpoint_parse(endpoint *out, arena *arena, const char *url);

static inline bool endpoint_uses_tls(const endpoint *self) {
    return text_equal(self->scheme, "https");
}

/* "Basic ...", for an Authorization header. */
const char *basic_authorization(arena *arena, const char *user, const char *password);

/* `url` if it is not empty; or else what HTTPS_PROXY, HTTP_PROXY and NO_PROXY say of `server`. */
lw_error *proxy_choose(endpoint *out, arena *arena, const char *url, const endpoint *server);
