/* The resources that are being served. Thread-safe; nothing here suspends. */
#pragma once

#include "registry/resource.h"

typedef struct catalog catalog;

catalog *catalog_new(void);
void catalog_free(catalog *self);

/* Takes over the caller's reference, and replaces any resource of that group, version and plural.
 */
void catalog_put(catalog *self, resource *added);

/* Does nothing if another has replaced it. */
void catalog_remove(catalog *self, resource *removed);

/* A reference, loaded, or NULL. */
resource *catalog_find(catalog *self, const char *group, const char *version, const char *plural);

/* Built-in resources come first, in the order of their table; then the others by name. */
typedef struct resource_list {
    resource **items;
    size_t count;
    uint64_t generation;
} resource_list;

resource_list catalog_list(catalog *self);
void resource_list_free(resource_list *list);
