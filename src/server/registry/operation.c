#include "registry/operation.h"

enum {
    MOST_WARNINGS = 90 /* each is a header, and Python's client refuses more than 100 */
};

static const char *const server_groups[] = {GROUP_MASTERS, GROUP_AUTHENTICATED, NULL};
static const user server = {.name = "system:apiserver", .groups = server_groups};

operation operation_by_server(registry *registry, arena *arena, const resource *target,
                              const char *namespace, const char *name) {
    return (operation){
        .registry = registry,
        .arena = arena,
        .resource = target,
        .subresource = "",
        .namespace = namespace,
        .name = name,
        .user = &server,
        .manager = "kube-apiserver", /* the name by which clients know the server's own fields */
    };
}

bool operation_is_by_server(const operation *self) {
    return self->user == &server;
}

subject operation_subject(const operation *self) {
    return subject_of(self->resource->api, self->name);
}

void operation_warn(operation *self, const char *format, ...) {
    if (!self->warnings)
        self->warnings = json_new_array(self->arena);
    if (json_count(self->warnings) == MOST_WARNINGS)
        return;

    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(self->arena, format, arguments);
    va_end(arguments);
    if (!json_contains_text(self->warnings, text)) /* a write may be tried more than once */
        json_append(self->warnings, json_new_text(self->arena, text));
}

body_type operation_body_type(const operation *self) {
    const api_resource *api = self->resource->api;
    const api_subresource *part = resource_find_subresource(self->resource, self->subresource);
    if (!part || (!part->version && text_equal(part->kind, api->kind)))
        return (body_type){api->api_version, api->kind, api->schema, .is_own = true};

    const char *api_version = api->api_version;
    if (part->version)
        api_version = object_key(self->arena, part->group, part->version);
    return (body_type){api_version, part->kind, builtin_schema(api_version, part->kind)};
}
