#include "lifecycle/recent.h"

#include "support.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct recent {
    pthread_mutex_t mutex;
    void *tree; /* borrows from the ring */
    size_t capacity;
    size_t oldest;
    char *ring[];
};

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

lw_error *recent_new(recent **out, size_t capacity) {
    recent *self = *out = calloc(1, sizeof *self + capacity * sizeof(char *));
    if (!self)
        return out_of_memory();
    self->capacity = capacity;
    pthread_mutex_init(&self->mutex, NULL);
    return NULL;
}

void recent_free(recent *self) {
    if (!self)
        return;
    tdestroy(self->tree, free);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

lw_error *recent_add(recent *self, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        return out_of_memory();
    char *unwanted = copy;

    pthread_mutex_lock(&self->mutex);
    char **found = tsearch(copy, &self->tree, compare);
    if (found && *found == copy) {
        unwanted = self->ring[self->oldest];
        if (unwanted)
            tdelete(unwanted, &self->tree, compare);
        self->ring[self->oldest] = copy;
        self->oldest = (self->oldest + 1) % self->capacity;
    }
    pthread_mutex_unlock(&self->mutex);
    free(unwanted);
    return found ? NULL : out_of_memory();
}

bool recent_has(recent *self, const char *text) {
    pthread_mutex_lock(&self->mutex);
    bool is_found = tfind(text, &self->tree, compare);
    pthread_mutex_unlock(&self->mutex);
    return is_found;
}
