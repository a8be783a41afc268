#include "registry/catalog.h"

#include "alloc.h"
#include "hash_map.h"
#include "list.h"

#include <pthread.h>

typedef struct entry {
    list link;
    resource *resource;
    char *key;
} entry;

struct catalog {
    pthread_mutex_t lock; /* guards the rest; no resource is destroyed under it */
    hash_map by_key;
    list in_order;
    uint64_t generation;
};

static char *make_key(const char *group, const char *version, const char *plural) {
    buffer key = {0};
    for (const char *const *part = TEXT_LIST(group, version, plural); *part; part++) {
        buffer_append_text(&key, *part);
        buffer_append_char(&key, '/');
    }
    return buffer_take(&key);
}

static char *key_of(const resource *served) {
    return make_key(served->api->group, served->api->version, served->api->plural);
}

static void free_entry(entry *gone) {
    if (!gone)
        return;
    resource_unref(gone->resource);
    alloc_free(gone->key);
    alloc_free(gone);
}

catalog *catalog_new(void) {
    catalog *self = ALLOC(catalog);
    pthread_mutex_init(&self->lock, NULL);
    list_init(&self->in_order);
    return self;
}

void catalog_free(catalog *self) {
    for (list *link; (link = list_pop(&self->in_order));)
        free_entry(CONTAINER_OF(link, entry, link));
    hash_map_free(&self->by_key);
    pthread_mutex_destroy(&self->lock);
    alloc_free(self);
}

/* With the lock held. */
static entry *take_entry(catalog *self, const char *key) {
    entry *taken = hash_map_remove(&self->by_key, key);
    if (taken)
        list_remove(&taken->link);
    self->generation++;
    return taken;
}

/* With the lock held. Custom resources go by their keys, so that discovery does not depend on the
 * order in which they were defined. */
static void insert_in_order(catalog *self, entry *fresh) {
    list *after = &self->in_order;
    while (after->previous != &self->in_order) {
        const entry *before = CONTAINER_OF(after->previous, entry, link);
        if (!resource_is_custom(before->resource) || strcmp(before->key, fresh->key) < 0)
            break;
        after = after->previous;
    }
    list_append(after, &fresh->link);
}

void catalog_put(catalog *self, resource *added) {
    entry *fresh = ALLOC(entry);
    fresh->resource = added;
    fresh->key = key_of(added);

    pthread_mutex_lock(&self->lock);
    entry *replaced = take_entry(self, fresh->key);
    added->id = self->generation;
    hash_map_put(&self->by_key, fresh->key, fresh);
    insert_in_order(self, fresh);
    pthread_mutex_unlock(&self->lock);
    free_entry(replaced);
}

void catalog_remove(catalog *self, resource *removed) {
    char *key = key_of(removed);
    pthread_mutex_lock(&self->lock);
    entry *found = hash_map_get(&self->by_key, key);
    entry *taken = found && found->resource == removed ? take_entry(self, key) : NULL;
    pthread_mutex_unlock(&self->lock);
    free_entry(taken);
    alloc_free(key);
}

resource *catalog_find(catalog *self, const char *group, const char *version, const char *plural) {
    char *key = make_key(group, version, plural);
    pthread_mutex_lock(&self->lock);
    entry *found = hash_map_get(&self->by_key, key);
    resource *served = found ? resource_ref(found->resource) : NULL;
    pthread_mutex_unlock(&self->lock);
    alloc_free(key);
    resource_load(served);
    return served;
}

resource_list catalog_list(catalog *self) {
    pthread_mutex_lock(&self->lock);
    resource_list all = {
        .items = alloc_zeroed(self->by_key.count, sizeof(resource *)),
        .generation = self->generation,
    };
    LIST_EACH(link, &self->in_order)
        all.items[all.count++] = resource_ref(CONTAINER_OF(link, entry, link)->resource);
    pthread_mutex_unlock(&self->lock);
    return all;
}

void resource_list_free(resource_list *list) {
    for (size_t i = 0; i < list->count; i++)
        resource_unref(list->items[i]);
    alloc_free(list->items);
    *list = (resource_list){0};
}
