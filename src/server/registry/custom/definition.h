/* One generation of a CRD, as the resources that serve it. A change to the CRD makes a new
 * definition; requests that have begun finish with the old one. */
#pragma once

#include "registry/custom/columns.h"
#include "registry/custom/structural.h"

#include <pthread.h>

typedef struct definition definition;

/* Each holds a reference to the storage version, and the definition goes with that one. */
typedef struct custom_version {
    resource resource;
    api_resource api;
    kind_rules rules;
    definition *owner;
    bool is_served;
    printer printer;
    const structural *schema; /* once it is loaded */
} custom_version;

struct definition {
    const char *name; /* the CRD's */
    const char *uid;
    const json *names; /* the accepted ones */
    custom_version *versions;
    size_t version_count;
    custom_version *storage;
    atomic_bool is_terminating;
    _Atomic int64_t open_revision; /* one of the CRD at which it was found to take new objects */

    /* Schemas are large and most are never used, so they stay text until the first request. */
    pthread_mutex_t load_lock; /* guards `source`, and `arena` once others can see it */
    atomic_bool is_loaded;
    record *source;
    arena arena;
};

static inline const custom_version *custom_version_of(const resource *served) {
    return (const custom_version *)served;
}

/* `crd` is `source` as a tree, which is not kept. It must have a storage version. Takes over the
 * reference to `objects`. */
definition *definition_new(record *source, const json *crd, const json *names, collection *objects);

/* Gives up the references that definition_new() came with. */
void definition_release(definition *self);

/* Suspends. The collection for a CRD's objects, with the selectable fields of all its versions. */
lw_error *definition_open_collection(collection **out, cache *cache, const json *crd);

/* The entry of spec.versions that is marked for storage, or NULL. */
const json *crd_storage_version(const json *crd);

bool crd_converts_by_webhook(const json *crd);
