#include "insight_client.h"

#include "net/http_status.h"
#include "rest/route.h"

enum {
    LONGEST_AGENT = 60,
};

static void write_path(buffer *out, const char *route, const insight_query *query) {
    const resource_info *resource = query->resource;
    buffer_printf(out, "/listwatch/v1/%s", route);
    if (resource) {
        route_add_text(out, "group", resource->group);
        route_add_text(out, "version", resource->version);
        route_add_text(out, "resource", resource->plural);
    }
    if (!resource || resource->is_namespaced)
        route_add_text(out, "namespace", query->namespace_name);
    route_add_text(out, "name", query->name);
    route_add_text(out, "revision", query->revision);
    route_add_text(out, "objects", query->has_objects ? "true" : NULL);
}

/* Another server answers 404 to an administrator and 403 to anybody else, as ours may too. */
static bool is_foreign(lw_context *ctx, lw_client *client) {
    arena scratch = {0};
    json *version = NULL;
    lw_error *err = request_call(&version, &scratch, ctx, client,
                                 (request){"GET", "/version", JSON_MEDIA_TYPE});
    bool is_other = err ? lw_error_code(err) == HTTP_NOT_FOUND
                        : !strstr(json_text_at(version, "gitVersion"), "+listwatch");
    lw_error_free(err);
    arena_free(&scratch);
    return is_other;
}

lw_error *insight_open(stream *out, lw_context *ctx, lw_client *client, const char *route,
                       const insight_query *query) {
    buffer path = {0};
    write_path(&path, route, query);
    const request asked = {
        .method = query->method ? query->method : "GET",
        .path = buffer_text(&path),
        .accept = JSON_MEDIA_TYPE,
        .content_type = query->body ? JSON_MEDIA_TYPE : NULL,
        .body = bytes_of(query->body),
        .is_write = query->body != NULL,
        .is_watch = true,
    };
    out->deadline = LW_FOREVER;
    lw_error *err = request_send(&out->response, ctx, client, &asked);
    buffer_free(&path);

    int code = lw_error_code(err);
    if ((code != HTTP_FORBIDDEN && code != HTTP_NOT_FOUND) || !is_foreign(ctx, client))
        return err;
    lw_error_free(err);
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "this command needs a listwatch server, and %s is not one; "
                        "`listwatch watch --diff` works on any cluster",
                        lw_client_server(client));
}

lw_error *insight_next(json **out, arena *arena, lw_context *ctx, stream *self) {
    *out = NULL;
    int first = 0;
    lw_error *err = stream_peek(&first, ctx, self);
    return err || first < 0 ? err : stream_read_json(out, arena, ctx, self);
}

void insight_close(stream *self) {
    response_close(&self->response);
}

lw_error *insight_get(json **out, arena *arena, lw_context *ctx, lw_client *client,
                      const char *route, const insight_query *query) {
    stream answer = {0};
    lw_error *err = insight_open(&answer, ctx, client, route, query);
    if (!err)
        err = stream_read_json(out, arena, ctx, &answer);
    insight_close(&answer);
    return err;
}

const char *insight_resource_name(arena *arena, const json *line) {
    const char *group = json_text_at(line, "group");
    return arena_printf(arena, "%s%s%s", json_text_at(line, "resource"), *group ? "." : "", group);
}

/* The Kubernetes components end theirs with the part that is speaking: ".../COMMIT/scheduler". */
const char *insight_short_agent(arena *arena, const char *agent) {
    const char *platform = strstr(agent, " (");
    const char *commit = platform ? strstr(platform, ") kubernetes/") : NULL;
    const char *part = commit ? strchr(commit + strlen(") kubernetes/"), '/') : NULL;
    const char *text =
        commit ? arena_printf(arena, "%.*s%s", (int)(platform - agent), agent, part ? part : "")
               : agent;
    if (!*text)
        return "(no user agent)";
    return strlen(text) <= LONGEST_AGENT
               ? text
               : json_new_text(arena, arena_printf(arena, "%.*s…", LONGEST_AGENT, text))->text;
}
