/* One version of a resource that is being served. It is immutable. A built-in one lasts as long as
 * the registry; a custom one is reference-counted, since its definition may change at any time. */
#pragma once

#include "cache/cache.h"
#include "schema/builtin.h"

#include <stdatomic.h>

typedef struct resource {
    const api_resource *api;
    const struct kind_rules *rules;
    collection *collection;        /* NULL if nothing is stored */
    const api_resource *stored_as; /* if that is another version; otherwise NULL */
    uint64_t id;                   /* given by the catalog, and never given again */

    /* The rest is for custom resources. */
    const char *warning; /* for each request, or NULL */
    /* If this version needs a conversion that cannot be made: the storage version, which can answer
     * for metadata and deletions. */
    struct resource *stand_in;
    /* 0 until its definition changes. Objects written after this revision may not fit its schema.
     */
    _Atomic int64_t superseded_at;
    atomic_size_t references;
    void (*load)(struct resource *self);
    void (*destroy)(struct resource *self); /* NULL for a built-in one */
} resource;

resource *resource_ref(resource *self);
void resource_unref(resource *self);

static inline bool resource_is_custom(const resource *self) {
    return self->destroy != NULL;
}

/* A custom resource has neither of its schemas until this has been called. */
void resource_load(resource *self);

/* NULL if it has none of that name. */
const api_subresource *resource_find_subresource(const resource *self, const char *name);

/* A record as an object of this version, with its kind and apiVersion. */
json *resource_read(const resource *self, arena *arena, const record *stored);

/* The same for a write, which leaves most of managedFields as the text that it is. */
json *resource_read_folded(const resource *self, arena *arena, const record *stored);

/* Whether resource_read() finds nothing to prune or default. It looks at each record only once. */
bool resource_reads_as_stored(const resource *self, const record *stored);

static inline bool resource_predates(const resource *self, int64_t revision) {
    int64_t last = self->superseded_at;
    return last != 0 && revision > last;
}
