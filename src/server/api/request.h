/* One request, as the API sees it. It lives on its handler's stack; what it points to lives in the
 * exchange's arena. */
#pragma once

#include "api/api.h"
#include "api/negotiate.h"
#include "auth/authorize.h"
#include "registry/status.h"

#define PATH_OPENID_CONFIGURATION "/.well-known/openid-configuration"
#define PATH_OPENID_KEYS "/openid/v1/jwks"

typedef struct request {
    const api *api;
    exchange *exchange;
    arena *arena;
    const char *method;
    const char *path; /* decoded */
    json *query;
    int64_t began_us;   /* monotonic */
    int64_t timeout_ms; /* from ?timeout=; none unless it is above 0 */

    user user;
    const char *sender;    /* the name of who authenticated; `user` differs if they impersonate */
    access_request access; /* what it asks for */
    bool has_watch_prefix; /* the old /watch/ spelling */
    bool has_name_in_path; /* a list may have one from its field selector instead */
    bool has_extra_path;   /* more after the subresource */

    resource *resource; /* once it has been routed to one */
    representation representation;
    int status; /* once it has been answered */
} request;

/* Fills in `path`, `query` and `access`. */
lw_error *request_parse(request *self);

/* The first value of a query parameter, or NULL. */
const char *request_parameter(const request *self, const char *name);

/* Likewise, or "". */
const char *request_text(const request *self, const char *name);

/* Present, and neither "0" nor "false". */
bool request_flag(const request *self, const char *name);

/* Leaves `out` alone if it is absent. A 400 if it is no number. */
lw_error *request_integer(int64_t *out, const request *self, const char *name);

/* "" if it is absent. */
const char *request_header(const request *self, const char *name);

/* The handlers. Each either answers, or returns the error to answer with. */

lw_error *serve_get(request *self);
lw_error *serve_create(request *self);
lw_error *serve_update(request *self);
lw_error *serve_patch(request *self);
lw_error *serve_delete(request *self);
lw_error *serve_delete_collection(request *self);
lw_error *serve_list(request *self);
lw_error *serve_watch(request *self);
lw_error *serve_discovery(request *self);
lw_error *serve_health(request *self);
lw_error *serve_version(request *self);
lw_error *serve_metrics(request *self);
lw_error *serve_openid_configuration(request *self);
lw_error *serve_openid_keys(request *self);
