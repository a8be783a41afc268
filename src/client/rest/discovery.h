/* From the way someone spells a resource to the resource. */
#pragma once

#include <listwatch/client.h>

/* A client has one of these for each resource, and keeps it for as long as it lives, so equal
 * resources have equal pointers. */
typedef struct resource_info {
    const char *group; /* "" for the core group */
    const char *version;
    const char *api_version; /* apps/v1 */
    const char *plural;
    const char *kind;
    const char *name; /* apps/v1/deployments */
    bool is_namespaced;
    bool has_protobuf;
} resource_info;

/* Asks the server only about what is neither built in nor known already. A resource that it
 * does not serve is LW_ERROR_NO_SUCH_RESOURCE. */
lw_error *discovery_resolve(const resource_info **out, lw_context *ctx, lw_client *client,
                            const char *spelling);

/* Another owner, for lw_client_free(). */
lw_client *client_ref(lw_client *client);
