#include "rest/route.h"

#include "schema/protobuf.h"

#define PARTIAL_MEDIA_TYPES(kind)                                                                  \
    JSON_MEDIA_TYPE ";as=" kind ";g=meta.k8s.io;v=v1, " JSON_MEDIA_TYPE

static void add_segment(buffer *path, const char *text) {
    buffer_append_char(path, '/');
    url_encode(path, text);
}

/* A server undoes the escapes before it routes, so these would lead somewhere else. */
static lw_error *add_name(buffer *path, const char *name, const char *what) {
    if (!*name)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the %s is empty", what);
    if (text_is_one_of(name, TEXT_LIST(".", "..")) || strpbrk(name, "/%"))
        return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" cannot be a %s", name, what);
    add_segment(path, name);
    return NULL;
}

lw_error *route_path(buffer *path, const resource_info *resource, const char *namespace_name,
                     const char *name, const char *subresource) {
    buffer_append_text(path, *resource->group ? "/apis" : "/api");
    if (*resource->group)
        add_segment(path, resource->group);
    add_segment(path, resource->version);

    lw_error *err = NULL;
    if (resource->is_namespaced && namespace_name) {
        buffer_append_text(path, "/namespaces");
        err = add_name(path, namespace_name, "namespace");
    }
    add_segment(path, resource->plural);
    if (!err && name)
        err = add_name(path, name, "name");
    if (!err && !text_is_empty(subresource))
        err = add_name(path, subresource, "subresource");
    return err;
}

lw_error *route_collection(buffer *path, const resource_info *resource,
                           const lw_list_options *options) {
    const char *namespace_name =
        text_is_empty(options->namespace_name) ? NULL : options->namespace_name;
    lw_error *err = route_path(path, resource, namespace_name, NULL, NULL);
    route_add_text(path, "labelSelector", options->label_selector);
    route_add_text(path, "fieldSelector", options->field_selector);
    return err;
}

void route_add_text(buffer *path, const char *name, const char *value) {
    if (!text_is_empty(value))
        query_add(path, name, value);
}

void route_add_number(buffer *path, const char *name, int64_t value) {
    if (value < 1)
        return;
    query_add(path, name, "");
    buffer_append_integer(path, value);
}

const char *route_text(buffer *path) {
    const char *text = buffer_text(path);
    return path->failed ? NULL : text;
}

bool route_uses_protobuf(const lw_client *client, const resource_info *resource) {
    return client->options.uses_protobuf && resource->has_protobuf;
}

const char *route_accept(const lw_client *client, const resource_info *resource, route_form form) {
    if (form == ROUTE_METADATA)
        return PARTIAL_MEDIA_TYPES("PartialObjectMetadata");
    if (form == ROUTE_METADATA_LIST)
        return PARTIAL_MEDIA_TYPES("PartialObjectMetadataList");
    return route_uses_protobuf(client, resource) ? PROTOBUF_MEDIA_TYPE ", " JSON_MEDIA_TYPE
                                                 : JSON_MEDIA_TYPE;
}
