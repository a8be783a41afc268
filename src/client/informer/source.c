#include "informer/source.h"

#include "alloc.h"
#include "errors.h"
#include "rest/request.h"
#include "rest/route.h"
#include "rest/watch.h"

typedef struct server_source {
    source base;
    lw_list *list;
    lw_watch *watch;
    lw_context *no_wait; /* done from the start */
} server_source;

static server_source *server_of(source *base) {
    return CONTAINER_OF(base, server_source, base);
}

static lw_error *open_list(source *base, lw_context *ctx, const lw_list_options *options) {
    return lw_list_open(&server_of(base)->list, ctx, base->client, base->resource->name, options);
}

static lw_error *open_watch(source *base, lw_context *ctx, const lw_list_options *options) {
    return lw_watch_open(&server_of(base)->watch, ctx, base->client, base->resource->name, options);
}

static lw_error *next(lw_object **out, lw_event_type *type, lw_context *ctx, source *base) {
    server_source *self = server_of(base);
    if (self->watch)
        return lw_watch_next(out, type, ctx, self->watch);

    lw_error *err = lw_list_next(out, ctx, self->list);
    *type = *out ? LW_EVENT_ADDED : LW_EVENT_BOOKMARK;
    if (err || *out)
        return err;
    return lw_object_build(out, "{metadata: {resourceVersion: %s, annotations: {%s: 'true'}}}",
                           lw_list_resource_version(self->list), INITIAL_EVENTS_END);
}

static lw_error *poll_watch(lw_object **out, lw_event_type *type, source *base) {
    server_source *self = server_of(base);
    lw_error *err = watch_read(out, type, self->no_wait, self->watch);
    if (!error_is_interruption(err))
        return err;
    lw_error_free(err);
    return NULL;
}

static void close_stream(source *base) {
    server_source *self = server_of(base);
    lw_list_free(self->list);
    lw_watch_free(self->watch);
    self->list = NULL;
    self->watch = NULL;
}

/* One page of one item. It keeps the selectors, which a client's permission may depend on. */
static lw_error *read_version(lw_object **out, lw_context *ctx, source *base,
                              const lw_list_options *options) {
    buffer path = {0};
    lw_response *response = NULL;
    lw_error *err = route_collection(&path, base->resource, options);
    route_add_number(&path, "limit", 1);
    if (!err)
        err = route_text(&path) ? lw_rest(&response, ctx, base->client, "GET", path.data, NULL)
                                : error_out_of_memory();
    if (!err)
        err = lw_response_object(out, ctx, response);
    lw_response_free(response);
    buffer_free(&path);
    return err;
}

static void free_source(source *base) {
    lw_context_free(server_of(base)->no_wait);
    lw_client_free(base->client);
    alloc_free(server_of(base));
}

lw_error *source_new(source **out, lw_client *client, const resource_info *resource) {
    static const source_methods methods = {open_list,    open_watch,   next,       poll_watch,
                                           close_stream, read_version, free_source};
    *out = NULL;
    server_source *self = ALLOC(server_source);
    lw_error *err = self ? lw_context_new(&self->no_wait, NULL) : error_out_of_memory();
    if (err) {
        alloc_free(self);
        return err;
    }
    lw_context_cancel(self->no_wait);
    self->base = (source){&methods, resource, client_ref(client)};
    *out = &self->base;
    return NULL;
}
