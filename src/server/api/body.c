#include "api/body.h"

#include "schema/protobuf.h"
#include "yaml/yaml.h"

#define UNSUPPORTED_MEDIA_TYPE "UnsupportedMediaType"

enum {
    LARGEST_BODY = 3 * 1024 * 1024,
    LARGEST_USUAL_TREE = 256 * 1024,
    COPIES_OF_A_TREE = 8, /* about what defaults, managedFields and a patch make of its nodes */
};

static const char *const patch_media_types[] = {
    [PATCH_JSON] = "application/json-patch+json",
    [PATCH_MERGE] = "application/merge-patch+json",
    [PATCH_STRATEGIC] = "application/strategic-merge-patch+json",
    [PATCH_APPLY] = "application/apply-patch+yaml",
};

static const char *content_type(const request *self) {
    const json *types = media_types_parse(self->arena, request_header(self, "content-type"));
    return json_text(json_get(json_item(types, 0), ""));
}

/* A tree can be thirty times as large as its text. Its strings are shared by most copies. */
static size_t expected_memory(size_t tree, size_t text) {
    size_t nodes = tree > text ? tree - text : 0;
    return nodes <= LARGEST_USUAL_TREE ? tree : tree + (COPIES_OF_A_TREE * nodes);
}

static lw_error *decode(document *out, request *self, bytes body, encoding encoding,
                        body_type type) {
    lw_error *err = exchange_check_holdings(self->exchange);
    if (err)
        return err;
    arena *arena = self->arena;
    size_t size_before = arena->size;
    *out = (document){
        .duplicates = json_new_array(arena),
        .is_from_protobuf = encoding == ENCODING_PROTOBUF,
    };
    err = encoding == ENCODING_JSON
              ? json_parse_noting_duplicates(&out->value, arena, body, out->duplicates)
          : encoding == ENCODING_YAML
              ? yaml_parse_noting_duplicates(&out->value, arena, body, out->duplicates)
              : protobuf_decode_expecting(&out->value, arena, body, type.api_version, type.kind);
    exchange_hold(self->exchange, expected_memory(arena->size - size_before, body.length));
    return status_as_bad_request(lw_error_wrap(err, "cannot read the body"));
}

lw_error *body_read_object(document *out, request *self, body_type type, bool optional) {
    *out = (document){0};
    bytes body = {0};
    lw_error *err = exchange_read_whole(&body, self->exchange, LARGEST_BODY);
    if (err || (optional && body.length == 0))
        return err;

    const char *media_type = content_type(self);
    encoding encoding = ENCODING_JSON;
    bool has_protobuf = protobuf_supports(type.api_version, type.kind);
    if ((*request_header(self, "content-type") && !encoding_of_media_type(&encoding, media_type)) ||
        (encoding == ENCODING_PROTOBUF && !has_protobuf))
        return error_with_code(HTTP_UNSUPPORTED_MEDIA_TYPE, UNSUPPORTED_MEDIA_TYPE,
                               "the body of the request was in an unknown format - accepted media "
                               "types include: " MEDIA_JSON ", " MEDIA_YAML "%s",
                               has_protobuf ? ", " PROTOBUF_MEDIA_TYPE : "");
    err = decode(out, self, body, encoding, type);
    if (json_is(out->value, JSON_NULL)) /* as in Go, where null sets nothing */
        out->value = json_new_object(self->arena);
    return err;
}

static bool takes_patch_type(const request *self, size_t type) {
    /* A CRD does not say how its lists merge. */
    return type != PATCH_STRATEGIC || !resource_is_custom(self->resource);
}

static lw_error *refuse_patch_type(const request *self) {
    buffer message = {0};
    buffer_append_text(
        &message,
        "the body of the request was in an unknown format - accepted media types include:");
    for (size_t i = 0; i < COUNT_OF(patch_media_types); i++) {
        if (takes_patch_type(self, i))
            buffer_printf(&message, "%s%s", i > 0 ? ", " : " ", patch_media_types[i]);
    }

    lw_error *err = resource_is_custom(self->resource)
                        ? error_with_code(HTTP_UNSUPPORTED_MEDIA_TYPE, UNSUPPORTED_MEDIA_TYPE, "%s",
                                          buffer_text(&message))
                        : status_unrouted(HTTP_UNSUPPORTED_MEDIA_TYPE, UNSUPPORTED_MEDIA_TYPE,
                                          buffer_text(&message));
    buffer_free(&message);
    return err;
}

lw_error *body_patch_type(patch_type *out, const request *self) {
    const char *media_type = content_type(self);
    for (size_t i = 0; i < COUNT_OF(patch_media_types); i++) {
        if (takes_patch_type(self, i) && text_equal(media_type, patch_media_types[i])) {
            *out = (patch_type)i;
            return NULL;
        }
    }
    return refuse_patch_type(self);
}

lw_error *body_read_patch(document *out, request *self, patch_type type) {
    bytes body = {0};
    lw_error *err = exchange_read_whole(&body, self->exchange, LARGEST_BODY);
    return err ? err
               : decode(out, self, body, type == PATCH_APPLY ? ENCODING_YAML : ENCODING_JSON,
                        (body_type){0});
}
