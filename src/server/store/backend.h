/* What a back end provides. Each operation keeps the promises of its namesake in store.h. */
#pragma once

#include "store/store.h"

typedef struct store_operations {
    lw_error *(*revision)(int64_t *out, store *self);
    lw_error *(*read)(store_page *out, store *self, arena *arena, const store_range *range);
    lw_error *(*write)(int64_t *out, store *self, const store_change *change);
    lw_error *(*history)(store_events *out, store *self, arena *arena, const char *prefix,
                         int64_t after);
    lw_error *(*watch_start)(store_watch **out, store *self, int64_t after,
                             store_listener listener);
    void (*watch_stop)(store_watch *watch);
    lw_error *(*compact)(store *self, int64_t revision);
    int64_t (*compacted_revision)(store *self);
    void (*close)(store *self);
} store_operations;

/* A back end embeds these two in its own structures. */

struct store {
    const store_operations *operations;
};

struct store_watch {
    store *store;
};

lw_error *store_expired_error(int64_t revision, int64_t compacted);
lw_error *store_future_error(int64_t revision, int64_t current);
