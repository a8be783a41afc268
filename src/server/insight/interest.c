#include "insight/interest.h"

enum {
    LONGEST_TEXT = 256
};

static const char *shortened(arena *arena, const char *text) {
    return strlen(text) > LONGEST_TEXT ? arena_printf(arena, "%.*s…", LONGEST_TEXT, text) : text;
}

json *client_interest_to_json(arena *arena, const client_interest *self) {
    return json_build(arena,
                      "{user: %s, userAgent: %s, address: %s, group: %s, version: %s, resource: %s,"
                      " namespace: %s, name: %s, labelSelector: %s, fieldSelector: %s}",
                      shortened(arena, self->user), shortened(arena, self->agent), self->address,
                      self->resource->group, self->resource->version, self->resource->plural,
                      shortened(arena, self->namespace), shortened(arena, self->name),
                      shortened(arena, self->label_selector),
                      shortened(arena, self->field_selector));
}
