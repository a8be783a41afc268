/* Versions in revision order: added at the back, dropped at the front, found by bisection. Zeroed,
 * it is empty and ready. */
#pragma once

#include "store/embedded/key_tree.h"

/* What memory holds of one record. */
typedef struct key_version {
    key_node *node;
    struct key_version *older;
    struct key_version *newer;
    int64_t revision;
    int64_t unix_us;
    uint32_t size; /* of the record */
    bool is_tombstone;
} key_version;

typedef struct change_log {
    key_version **ring;
    size_t capacity;
    size_t start;
    size_t count;
} change_log;

static inline key_version *change_log_at(const change_log *self, size_t position) {
    return self->ring[(self->start + position) % self->capacity];
}

/* The position of the first version above `revision`, which is `count` if there is none. */
size_t change_log_seek(const change_log *self, int64_t revision);

void change_log_push(change_log *self, key_version *version);
void change_log_drop_first(change_log *self);

/* Does not free the versions. */
void change_log_free(change_log *self);
