/* Whether a user may do something. Whatever nothing allows is denied. */
#pragma once

#include "auth/user.h"

typedef struct access_request {
    const user *user;
    const char *verb;
    const char *path; /* for a request that is not about a resource; otherwise NULL */

    const char *group; /* each is "" for none */
    const char *version;
    const char *resource;
    const char *subresource;
    const char *namespace;
    const char *name;
} access_request;

/* NULL, or the 403. */
lw_error *authorize(const access_request *request);
