/* Whether a user may do something. Whatever no role allows is denied, except to system:masters. */
#pragma once

#include "auth/policy.h"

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

bool access_is_allowed(policy *policy, const access_request *request);

/* The same, and which binding allows it or which roles are missing. `reason` may become NULL. */
bool access_explain(const char **reason, arena *arena, policy *policy,
                    const access_request *request);

/* NULL, or the 403. */
lw_error *authorize(policy *policy, const access_request *request);

typedef struct holdings {
    json *rules;          /* an array of PolicyRules */
    const char *problems; /* which roles are bound but missing, or NULL */
} holdings;

/* What roles give a user in a namespace, or with "" across the cluster. */
holdings access_list(arena *arena, policy *policy, const user *who, const char *namespace);
