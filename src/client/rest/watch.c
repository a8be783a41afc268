/* One raw watch: it opens the stream, and decodes each event from JSON or protobuf. */
#include "rest/watch.h"

#include "alloc.h"
#include "clock.h"
#include "errors.h"
#include "object/object.h"
#include "options.h"
#include "rest/route.h"
#include "rest/stream.h"
#include "schema/protobuf.h"

enum {
    FRAME_HEADING_SIZE = 4
};

struct lw_watch {
    stream stream;
    bool is_protobuf;
    lw_error *failure;
};

static const char *const event_type_names[] = {
    [LW_EVENT_ADDED] = "ADDED",
    [LW_EVENT_MODIFIED] = "MODIFIED",
    [LW_EVENT_DELETED] = "DELETED",
    [LW_EVENT_BOOKMARK] = "BOOKMARK",
};

const char *lw_event_type_name(lw_event_type type) {
    return (size_t)type < COUNT_OF(event_type_names) ? event_type_names[type] : "";
}

static lw_error *make_path(buffer *path, const resource_info *resource,
                           const lw_list_options *options) {
    lw_error *err = route_collection(path, resource, options);
    const char *match = options->resource_version_match;
    if (options->send_initial_events && text_is_empty(match))
        match = "NotOlderThan"; /* the only one that a server takes, and it insists */
    route_add_text(path, "watch", "true");
    route_add_text(path, "resourceVersion", options->resource_version);
    route_add_text(path, "resourceVersionMatch", match);
    route_add_text(path, "sendInitialEvents", options->send_initial_events ? "true" : NULL);
    route_add_text(path, "allowWatchBookmarks",
                   options->bookmarks || options->send_initial_events ? "true" : NULL);
    route_add_number(path, "timeoutSeconds", options->timeout_seconds);
    return err || route_text(path) ? err : error_out_of_memory();
}

static lw_error *start(lw_watch *self, lw_context *ctx, lw_client *client,
                       const resource_info *resource, const lw_list_options *options) {
    buffer path = {0};
    lw_error *err = make_path(&path, resource, options);
    const request request = {
        .method = "GET",
        .path = path.data,
        .accept =
            route_accept(client, resource, options->metadata_only ? ROUTE_METADATA : ROUTE_WHOLE),
        .is_watch = true,
    };
    if (!err)
        err = request_send(&self->stream.response, ctx, client, &request);
    buffer_free(&path);
    if (err)
        return err;

    self->is_protobuf = response_is_protobuf(&self->stream.response);

    /* A proxy can keep a dead watch open and answer every probe, but it will not end it on time. */
    bool has_timeout = options->timeout_seconds > 0 && options->timeout_seconds <= INT32_MAX;
    self->stream.deadline =
        has_timeout ? library_deadline_after(options->timeout_seconds * MILLISECONDS_PER_SECOND +
                                             client->options.health_check_ms)
                    : LW_FOREVER;
    return NULL;
}

lw_error *lw_watch_open(lw_watch **out, lw_context *ctx, lw_client *client, const char *resource,
                        const lw_list_options *options) {
    *out = NULL;
    lw_list_options given;
    const resource_info *info = NULL;
    lw_error *err = OPTIONS_READ(&given, options);
    if (!err)
        err = discovery_resolve(&info, ctx, client, resource);
    if (err)
        return err;

    lw_watch *self = ALLOC(lw_watch);
    err = self ? start(self, ctx, client, info, &given) : error_out_of_memory();
    if (err)
        lw_watch_free(self);
    else
        *out = self;
    return err;
}

static lw_error *read_failure(const lw_object *status) {
    arena scratch = {0};
    const json *tree = object_to_tree(&scratch, status);
    lw_error *err = scratch.failed ? error_out_of_memory() : error_from_status(tree);
    arena_free(&scratch);
    return err;
}

static lw_error *interpret(lw_object **out, lw_event_type *type, const char *name,
                           const lw_object *object) {
    if (lw_object_type(object) != LW_TYPE_MAP)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server sent a watch event without an object");
    if (text_equal(name, "ERROR"))
        return read_failure(object);
    for (size_t i = 0; i < COUNT_OF(event_type_names); i++) {
        if (text_equal(name, event_type_names[i])) {
            *type = (lw_event_type)i;
            *out = lw_object_ref(object);
            return NULL;
        }
    }
    return lw_error_new(LW_ERROR_BAD_INPUT, "the server sent a watch event of type \"%.40s\"",
                        name);
}

/* The two readers of events leave `*out` NULL at the end of the stream. */

static lw_error *read_json_event(lw_object **out, lw_event_type *type, lw_context *ctx,
                                 stream *source) {
    int first = 0;
    lw_error *err = stream_peek(&first, ctx, source);
    if (err || first < 0)
        return err;
    lw_object *event = NULL;
    err = stream_read_object(&event, ctx, source, NULL);
    if (!err)
        err = interpret(out, type, lw_object_string(event, "/type", ""),
                        lw_object_member(event, "object"));
    lw_object_unref(event);
    return err;
}

static lw_error *decode_frame(lw_object **out, lw_event_type *type, bytes frame) {
    arena scratch = {0};
    protobuf_event event;
    lw_object *object = NULL;
    lw_error *err = protobuf_open_watch_event(&event, &scratch, frame);
    if (!err)
        err = object_from_protobuf(&object, event.object_type, event.object.message,
                                   &(object_kind){event.object.api_version, event.object.kind});
    if (!err)
        err = interpret(out, type, event.type, object);
    lw_object_unref(object);
    arena_free(&scratch);
    return err;
}

static lw_error *read_protobuf_event(lw_object **out, lw_event_type *type, lw_context *ctx,
                                     stream *source) {
    lw_response *response = &source->response;
    lw_error *err = NULL;
    if (response_unread(response).length == 0)
        err = response_fill(response, ctx, source->deadline);
    if (err || response_unread(response).length == 0)
        return err;

    err = stream_await(source, ctx, FRAME_HEADING_SIZE);
    size_t size = protobuf_watch_frame_size(response_unread(response));
    if (!err)
        err = stream_await(source, ctx, size);
    if (err)
        return err;
    bytes frame = {response_unread(response).data, size};
    response->consumed += size;
    return decode_frame(out, type, frame);
}

lw_error *watch_read(lw_object **out, lw_event_type *type, lw_context *ctx, lw_watch *watch) {
    *out = NULL;
    if (watch->failure)
        return error_copy(watch->failure);

    lw_error *err = watch->is_protobuf ? read_protobuf_event(out, type, ctx, &watch->stream)
                                       : read_json_event(out, type, ctx, &watch->stream);
    if (err && !error_is_interruption(err)) {
        watch->failure = error_copy(err);
        response_close(&watch->stream.response);
    }
    return err;
}

lw_error *lw_watch_next(lw_object **out, lw_event_type *type, lw_context *ctx, lw_watch *watch) {
    *out = NULL;
    lw_error *err = watch->failure ? NULL : lw_context_error(ctx);
    return err ? err : watch_read(out, type, ctx, watch);
}

void lw_watch_free(lw_watch *watch) {
    if (!watch)
        return;
    response_close(&watch->stream.response);
    lw_error_free(watch->failure);
    alloc_free(watch);
}
