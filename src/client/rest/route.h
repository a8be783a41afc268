/* The paths and media types of requests for a resource. Short of memory, `path->failed` is set. */
#pragma once

#include "rest/discovery.h"
#include "rest/request.h"

#include <listwatch/dynamic.h>

/* Each of the last three may be NULL. The namespace is ignored if the resource has none. */
lw_error *route_path(buffer *path, const resource_info *resource, const char *namespace_name,
                     const char *name, const char *subresource);

/* With the selectors. */
lw_error *route_collection(buffer *path, const resource_info *resource,
                           const lw_list_options *options);

/* Both add nothing for the default: an empty text, or a number below 1. */
void route_add_text(buffer *path, const char *name, const char *value);
void route_add_number(buffer *path, const char *name, int64_t value);

/* The finished path, or NULL if memory ran out. */
const char *route_text(buffer *path);

bool route_uses_protobuf(const lw_client *client, const resource_info *resource);

typedef enum route_form {
    ROUTE_WHOLE,
    ROUTE_METADATA,
    ROUTE_METADATA_LIST,
} route_form;

const char *route_accept(const lw_client *client, const resource_info *resource, route_form form);
