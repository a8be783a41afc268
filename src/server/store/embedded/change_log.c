#include "store/embedded/change_log.h"

#include "alloc.h"

enum {
    LEAST_CAPACITY = 16
};

size_t change_log_seek(const change_log *self, int64_t revision) {
    size_t low = 0;
    size_t high = self->count;
    while (low < high) {
        size_t middle = low + ((high - low) / 2);
        if (change_log_at(self, middle)->revision <= revision)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void resize(change_log *self, size_t capacity) {
    key_version **ring = alloc_bytes(capacity * sizeof(key_version *));
    for (size_t i = 0; i < self->count; i++)
        ring[i] = change_log_at(self, i);
    alloc_free(self->ring);
    *self = (change_log){.ring = ring, .capacity = capacity, .count = self->count};
}

void change_log_push(change_log *self, key_version *version) {
    if (self->count == self->capacity)
        resize(self, self->capacity > 0 ? 2 * self->capacity : LEAST_CAPACITY);
    self->ring[(self->start + self->count) % self->capacity] = version;
    self->count++;
}

void change_log_drop_first(change_log *self) {
    self->start = (self->start + 1) % self->capacity;
    self->count--;
    if (self->capacity > LEAST_CAPACITY && self->count < self->capacity / 4)
        resize(self, self->capacity / 2);
}

void change_log_free(change_log *self) {
    alloc_free(self->ring);
    *self = (change_log){0};
}
