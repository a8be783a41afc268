#include "registry/resource.h"

#include "fields/managed_fields.h"
#include "registry/rules.h"
#include "json/fold.h"

resource *resource_ref(resource *self) {
    if (resource_is_custom(self))
        atomic_fetch_add(&self->references, 1);
    return self;
}

void resource_unref(resource *self) {
    if (self && resource_is_custom(self) && atomic_fetch_sub(&self->references, 1) == 1)
        self->destroy(self);
}

void resource_load(resource *self) {
    if (self && self->load)
        self->load(self);
}

const api_subresource *resource_find_subresource(const resource *self, const char *name) {
    for (size_t i = 0; *name && i < self->api->subresource_count; i++) {
        const char *own = self->api->subresources[i].name;
        if (*own == *name && text_equal(own, name))
            return &self->api->subresources[i];
    }
    return NULL;
}

static json *as_served(const resource *self, json *object) {
    if (self->rules->from_stored)
        object = self->rules->from_stored(self, object);
    if (self->rules->refresh)
        self->rules->refresh(self, object);
    json_set_text(object, "apiVersion", self->api->api_version);
    json_set_text(object, "kind", self->api->kind);
    return object;
}

json *resource_read(const resource *self, arena *arena, const record *stored) {
    return as_served(self, record_parse(stored, arena));
}

json *resource_read_folded(const resource *self, arena *arena, const record *stored) {
    json *object = NULL;
    lw_error_free(json_parse_folding(&object, arena, record_json(stored), MANAGED_FIELDS_FOLDS));
    return as_served(self, object);
}

/* The record's memo is the resource's id, and the answer in its lowest bit. */
bool resource_reads_as_stored(const resource *self, const record *stored) {
    if (!self->rules->refresh)
        return true;
    uint32_t memo = record_memo(stored);
    if (self->id != 0 && memo >> 1 == self->id)
        return memo & 1;

    arena scratch = {0};
    json *object = record_parse(stored, &scratch);
    bool is_current =
        !self->rules->refresh(self, object) || json_equals(object, record_parse(stored, &scratch));
    arena_free(&scratch);
    record_set_memo(stored, (uint32_t)self->id << 1 | is_current);
    return is_current;
}
