#include "store/backend.h"

#include <inttypes.h>

lw_error *store_revision(int64_t *out, store *self) {
    return self->operations->revision(out, self);
}

lw_error *store_read(store_page *out, store *self, arena *arena, const store_range *range) {
    *out = (store_page){0};
    return self->operations->read(out, self, arena, range);
}

lw_error *store_write(int64_t *out, store *self, const store_change *change) {
    if (text_is_empty(change->key))
        return lw_error_new(LW_ERROR_BAD_INPUT, "a key must not be empty");
    return self->operations->write(out, self, change);
}

lw_error *store_history(store_events *out, store *self, arena *arena, const char *prefix,
                        int64_t after) {
    *out = (store_events){0};
    return self->operations->history(out, self, arena, prefix ? prefix : "", after);
}

lw_error *store_watch_start(store_watch **out, store *self, int64_t after,
                            store_listener listener) {
    *out = NULL;
    return self->operations->watch_start(out, self, after, listener);
}

void store_watch_stop(store_watch *watch) {
    if (watch)
        watch->store->operations->watch_stop(watch);
}

lw_error *store_compact(store *self, int64_t revision) {
    return self->operations->compact(self, revision);
}

int64_t store_compacted_revision(store *self) {
    return self->operations->compacted_revision(self);
}

void store_close(store *self) {
    if (self)
        self->operations->close(self);
}

lw_error *store_expired_error(int64_t revision, int64_t compacted) {
    return lw_error_new(LW_ERROR_EXPIRED,
                        "revision %" PRId64 " has been compacted; the oldest is %" PRId64, revision,
                        compacted);
}

lw_error *store_future_error(int64_t revision, int64_t current) {
    return lw_error_new(STORE_ERROR_FUTURE,
                        "revision %" PRId64 " has not been reached; the store is at %" PRId64,
                        revision, current);
}
