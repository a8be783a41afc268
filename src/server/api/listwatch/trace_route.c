/* A trace as a response body: a line of JSON for each note. Lines are made here, on the tracing
 * client's own loop, so that those who give notes only copy them. */
#include "api/listwatch/routes.h"
#include "clock.h"
#include "insight/tracer.h"

static const char *const hop_names[] = {
    [HOP_RECEIVED] = "received", [HOP_SUBMITTED] = "submitted", [HOP_COMMITTED] = "committed",
    [HOP_CACHED] = "cached",     [HOP_WRITTEN] = "written",     [HOP_DROPPED] = "dropped",
};

/* It lives in the exchange's arena, and belongs to its loop. */
typedef struct trace {
    body_source source;
    exchange *exchange;
    catalog *catalog;
    resource *resource; /* NULL if it follows all */
    trace_subscriber *subscriber;
    const json *opening; /* the first line, until it has been sent */
    bool is_ending;
} trace;

/* NULL if its definition has been deleted since. */
static resource *find_by_prefix(const resource_list *all, const char *prefix) {
    for (size_t i = 0; i < all->count; i++) {
        if (text_equal(all->items[i]->api->key_prefix, prefix) && !all->items[i]->stand_in)
            return all->items[i];
    }
    return NULL;
}

static void add_resource(json *line, resource *source, const trace_note *note) {
    json_set_text(line, "group", source->api->group);
    json_set_text(line, "version", source->api->version);
    json_set_text(line, "resource", source->api->plural);
    if (note->before || note->after)
        resource_load(source);
    if (note->before)
        json_set(line, "previous", resource_read(source, line->arena, note->before));
    if (note->after)
        json_set(line, "object", resource_read(source, line->arena, note->after));
}

static json *describe_hop(arena *arena, const trace_note *note) {
    const char *slash = strchr(note->key, '/');
    json *line = json_build(arena,
                            "{address: %s, atMicroseconds: %I, hop: %s, manager: %s, name: %s,"
                            " namespace: %s, revision: %I, subresource: %s, type: %s, user: %s,"
                            " userAgent: %s, verb: %s}",
                            note->address, note->unix_us, hop_names[note->hop], note->manager,
                            slash ? slash + 1 : note->key,
                            slash ? arena_copy(arena, note->key, (size_t)(slash - note->key)) : "",
                            note->revision, note->subresource, note->type, note->user, note->agent,
                            note->verb);
    if (note->hop == HOP_WRITTEN)
        json_set_integer(line, "watcher", note->number);
    return line;
}

static void write_note(buffer *out, const trace *self, const resource_list *all,
                       const trace_note *note) {
    arena scratch = {0};
    if (note->hop == HOP_DROPPED) {
        json_write_line(out, json_build(&scratch, "{hop: %s, atMicroseconds: %I, count: %I}",
                                        hop_names[note->hop], note->unix_us, note->number));
    } else {
        json *line = describe_hop(&scratch, note);
        resource *source = self->resource ? self->resource : find_by_prefix(all, note->prefix);
        if (source)
            add_resource(line, source, note);
        json_write_line(out, line);
    }
    arena_free(&scratch);
}

static body_state fill(body_source *source, buffer *out, size_t enough) {
    trace *self = CONTAINER_OF(source, trace, source);
    if (self->opening)
        json_write_line(out, self->opening);
    self->opening = NULL;

    resource_list all = self->resource ? (resource_list){0} : catalog_list(self->catalog);
    const trace_note *note = NULL;
    while ((note = trace_next(self->subscriber))) {
        write_note(out, self, &all, note);
        if (out->length >= enough)
            break;
    }
    resource_list_free(&all);
    return self->is_ending ? BODY_DONE : note ? BODY_MORE : BODY_WAIT;
}

static void wake(void *context) {
    const trace *self = context;
    exchange_resume(self->exchange);
}

static void wind_up(body_source *source) {
    trace *self = CONTAINER_OF(source, trace, source);
    self->is_ending = true;
    wake(self);
}

static void close_trace(body_source *source) {
    trace *self = CONTAINER_OF(source, trace, source);
    trace_unsubscribe(self->subscriber);
    resource_unref(self->resource);
}

lw_error *serve_trace(request *request) {
    lw_error *err = insight_require_administrator(request);
    if (!err)
        err = insight_check_request(
            request, PATH_TRACE,
            TEXT_LIST("group", "version", "resource", "namespace", "name", "objects"));
    if (!err && (request_parameter(request, "group") || request_parameter(request, "version") ||
                 request_parameter(request, "resource")))
        err = insight_find_resource(request);
    if (err)
        return err;

    const registry *registry = request->api->registry;
    const trace_scope scope = {
        .prefix = request->resource ? request->resource->api->key_prefix : "",
        .namespace = request_text(request, "namespace"),
        .name = request_text(request, "name"),
        .has_objects = request_flag(request, "objects"),
    };
    trace *self = ARENA_NEW(request->arena, trace);
    self->source = (body_source){fill, wind_up, close_trace};
    self->exchange = request->exchange;
    self->catalog = registry->catalog;
    self->resource = request->resource ? resource_ref(request->resource) : NULL;
    self->subscriber = trace_subscribe(registry->options.tracer, scope, wake, self);
    self->opening = json_build(request->arena,
                               "{hop: 'started', atMicroseconds: %I, revision: %I, address: %s}",
                               clock_unix_us(), cache_revision(registry->options.cache),
                               exchange_request(request->exchange)->peer_address);
    request->status = HTTP_OK;
    exchange_stream(self->exchange, HTTP_OK, MEDIA_JSON_LINES, &self->source);
    return NULL;
}
