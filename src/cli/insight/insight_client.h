/* The client's end of the routes that only a listwatch server has. docs/debugging.md describes
 * them. */
#pragma once

#include "rest/discovery.h"
#include "rest/stream.h"

/* Whatever is NULL is left out of the query. */
typedef struct insight_query {
    const resource_info *resource;
    const char *namespace_name; /* ignored if the resource has none */
    const char *name;
    const char *revision;
    bool has_objects;

    const char *method; /* NULL for GET */
    const char *body;   /* JSON */
} insight_query;

/* `route` is "watchers", "trace", "history" or "faults". Any other server is refused as not being
 * listwatch. `out` must be zeroed, and is for insight_close() whatever happens. */
lw_error *insight_open(stream *out, lw_context *ctx, lw_client *client, const char *route,
                       const insight_query *query);

/* The next line, or NULL at the end. If `ctx` ends first, nothing is lost. */
lw_error *insight_next(json **out, arena *arena, lw_context *ctx, stream *self);

void insight_close(stream *self);

/* For a route that answers with one value. */
lw_error *insight_get(json **out, arena *arena, lw_context *ctx, lw_client *client,
                      const char *route, const insight_query *query);

/* "deployments.apps", from a line's group and resource. */
const char *insight_resource_name(arena *arena, const json *line);

/* "kubectl/v1.34.3" of "kubectl/v1.34.3 (linux/amd64) kubernetes/df11db1". */
const char *insight_short_agent(arena *arena, const char *agent);
