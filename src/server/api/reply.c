#include "api/reply.h"

#include "api/encode.h"
#include "api/gzip.h"
#include "fields/managed_fields.h"
#include "schema/protobuf.h"

enum {
    LONGEST_WARNING = 1024,
    MOST_WARNING_BYTES = 8 * 1024,
};

lw_error *reply_bytes(request *self, int status, const char *content_type, buffer *body) {
    if (gzip_begin(self, body->length))
        gzip_whole(body);
    self->status = status;
    exchange_respond(self->exchange, status, content_type, body);
    return NULL;
}

lw_error *reply_text(request *self, int status, const char *text) {
    buffer body = {0};
    buffer_append_text(&body, text);
    exchange_add_header(self->exchange, "x-content-type-options", "nosniff");
    return reply_bytes(self, status, MEDIA_TEXT, &body);
}

lw_error *reply_tree(request *self, int status, const json *value) {
    representation as = self->representation;
    if (as.encoding == ENCODING_PROTOBUF &&
        !protobuf_supports(json_text_at(value, "apiVersion"), json_text_at(value, "kind")))
        as.encoding = ENCODING_JSON;

    buffer body = {0};
    encode_tree(&body, &as, value);
    if (as.encoding == ENCODING_JSON)
        buffer_append_char(&body, '\n');
    return reply_bytes(self, status, encoding_media_type(as.encoding), &body);
}

lw_error *reply_object(request *self, int status, json *object) {
    managed_fields_unfold(object);
    bool is_status = text_equal(json_text_at(object, "kind"), "Status") &&
                     text_equal(json_text_at(object, "apiVersion"), "v1");
    return reply_tree(self, status,
                      is_status ? object
                                : encode_view(&self->representation, self->resource, object, true));
}

void reply_error(request *self, const lw_error *err) {
    json *status = error_to_status(self->arena, err);
    const json *delay = json_at(status, "details.retryAfterSeconds");
    if (delay)
        exchange_add_header(self->exchange, "retry-after", json_to_text(self->arena, delay));
    reply_tree(self, (int)json_integer_at(status, "code", HTTP_INTERNAL_ERROR), status);
}

void reply_add_warnings(request *self, const json *warnings) {
    size_t total = 0;
    JSON_EACH_ITEM(warning, warnings) {
        buffer printable = {0};
        buffer header = {0};
        buffer_append_printable(&printable,
                                arena_printf(self->arena, "%.*s", LONGEST_WARNING, warning->text));
        buffer_append_text(&header, "299 - ");
        json_write_text(&header,
                        buffer_text(&printable)); /* which leaves only \" and \\ to escape */
        total += header.length;
        if (total <= MOST_WARNING_BYTES)
            exchange_add_header(self->exchange, "warning", buffer_text(&header));
        buffer_free(&printable);
        buffer_free(&header);
    }
}

lw_error *reply_no_such_page(request *self) {
    return reply_text(self, HTTP_NOT_FOUND, "404 page not found\n");
}

/* kube-apiserver answers with a Status only where a built-in group's router has the path. */
lw_error *reply_no_such_resource(request *self) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const char *group = builtin_resources[i].group;
        const char *prefix = *group ? arena_printf(self->arena, "/apis/%s/", group) : "/api/";
        if (text_starts_with(self->path, prefix))
            return status_no_such_path();
    }
    return reply_no_such_page(self);
}
