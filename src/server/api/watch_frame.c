#include "api/watch_frame.h"

#include "api/encode.h"
#include "registry/storage.h"
#include "schema/protobuf.h"

const char *watch_frame_media_type(const watch_framer *self) {
    return self->as.encoding == ENCODING_PROTOBUF ? PROTOBUF_WATCH_MEDIA_TYPE : MEDIA_JSON;
}

/* Returns where the event's object is to be written. */
static size_t begin_event(buffer *out, const watch_framer *self, const char *type) {
    if (self->as.encoding == ENCODING_JSON) {
        buffer_append_text(out, "{\"type\":\"");
        buffer_append_text(out, type);
        buffer_append_text(out, "\",\"object\":");
    }
    return out->length;
}

static void end_event(buffer *out, const watch_framer *self, const char *type,
                      size_t object_start) {
    if (self->as.encoding == ENCODING_JSON) {
        buffer_append_text(out, "}\n");
        return;
    }
    buffer object = {0}; /* a frame starts with its length, so the object has to move */
    buffer_append(&object, out->data + object_start, out->length - object_start);
    out->length = object_start;
    protobuf_write_watch_event(out, type, buffer_bytes(&object));
    buffer_free(&object);
}

static void write_tree(buffer *out, const watch_framer *self, const char *type,
                       const json *object) {
    size_t start = begin_event(out, self, type);
    encode_tree(out, &self->as, object);
    end_event(out, self, type, start);
}

static json *show(watch_framer *self, json *object) {
    json *shown = encode_view(&self->as, self->resource, object, !self->has_sent_columns);
    self->has_sent_columns = true;
    return shown;
}

/* A row holds an age, so it is made afresh for each watcher. */
static void write_row(buffer *out, watch_framer *self, const char *type, const record *stored) {
    arena scratch = {0};
    write_tree(out, self, type, show(self, resource_read(self->resource, &scratch, stored)));
    arena_free(&scratch);
}

static void write_record(buffer *out, const watch_framer *self, const char *type,
                         const record *stored) {
    const api_resource *api = self->resource->api;
    const rendition *message = encode_rendition(&self->as, self->resource, stored);
    if (message) { /* its size is known, so the frame can be written in order */
        size_t size = protobuf_object_size(api->api_version, api->kind, rendition_length(message));
        protobuf_write_event_start(out, type, size);
        encode_record(out, &self->as, self->resource, stored);
        return;
    }
    size_t start = begin_event(out, self, type);
    encode_record(out, &self->as, self->resource, stored);
    end_event(out, self, type, start);
}

void watch_frame_initial(buffer *out, watch_framer *self, const record *stored) {
    const char *type = event_type_name(EVENT_ADDED);
    if (self->as.view == VIEW_TABLE)
        write_row(out, self, type, stored);
    else
        write_record(out, self, type, stored);
}

typedef struct shared_frame {
    const watch_framer *framer;
    const char *type;
} shared_frame;

static void write_for_all(buffer *out, const record *stored, const void *context) {
    const shared_frame *frame = context;
    write_record(out, frame->framer, frame->type, stored);
}

/* One change may be ADDED to one watcher and MODIFIED to another. */
static uint64_t encoding_id(const watch_framer *self, event_type type) {
    return self->resource->id << 12 | (uint64_t)type << 8 | (uint64_t)self->as.encoding << 4 |
           (uint64_t)self->as.view << 1 | self->as.is_beta;
}

void watch_frame_event(buffer *out, watch_framer *self, const watch_event *event) {
    const char *type = event_type_name(event->type);
    if (self->as.view == VIEW_TABLE)
        write_row(out, self, type, event->record);
    else if (encode_is_cheap(&self->as, self->resource))
        write_record(out, self, type, event->record);
    else
        watch_event_encode(out, event, encoding_id(self, event->type), write_for_all,
                           &(shared_frame){self, type});
}

void watch_frame_bookmark(buffer *out, watch_framer *self, int64_t revision,
                          bool ends_initial_events) {
    const api_resource *api = self->resource->api;
    arena scratch = {0};
    json *object = json_new_object(&scratch);
    object_set_revision(object, revision);
    if (ends_initial_events)
        json_set_text(json_ensure_object(object, "metadata.annotations"),
                      "k8s.io/initial-events-end", "true");
    if (!resource_is_custom(self->resource))
        lw_error_free(schema_normalize(api->schema, object, NULL)); /* adds the empty parts */
    json_set_text(object, "kind", api->kind);
    json_set_text(object, "apiVersion", api->api_version);
    write_tree(out, self, "BOOKMARK", show(self, object));
    arena_free(&scratch);
}

void watch_frame_error(buffer *out, watch_framer *self, const lw_error *err) {
    arena scratch = {0};
    write_tree(out, self, "ERROR", error_to_status(&scratch, err));
    arena_free(&scratch);
}
