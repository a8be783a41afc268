#include "registry/resource.h"

#include "registry/rules.h"

resource *resource_ref(resource *self) {
    if (resource_is_custom(self))
        atomic_fetch_add(&self->references, 1);
    return self;
}

void resource_unref(resource *self) {
    if (self && resource_is_custom(self) && atomic_fetch_sub(&self->references, 1) == 1)
        self->destroy(self);
}

const api_subresource *resource_find_subresource(const resource *self, const char *name) {
    for (size_t i = 0; i < self->api->subresource_count; i++) {
        if (text_equal(self->api->subresources[i].name, name))
            return &self->api->subresources[i];
    }
    return NULL;
}

json *resource_read(const resource *self, arena *arena, const record *stored) {
    json *object = record_parse(stored, arena);
    if (self->rules->from_stored)
        object = self->rules->from_stored(self, object);
    json_set_text(object, "apiVersion", self->api->api_version);
    json_set_text(object, "kind", self->api->kind);
    return object;
}
