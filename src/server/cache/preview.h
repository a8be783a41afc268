/* A value that is about to be stored, with the record that it will become. The writer has the
 * object as a tree, so it makes both, and spares the cache's one feed from parsing the value.
 *
 * Only the store's watch changes the cache. It takes a preview's record for an event with the very
 * same key and bytes, so a write that fails, or is never sent, leaves no trace. */
#pragma once

#include "cache/cache.h"

/* It lives on the writer's stack. Zeroed, it is closed. */
typedef struct preview {
    buffer value;   /* for the store; read only */
    record *record; /* the feed only borrows it, so the thread that made it frees it */
    collection *target;
    list link;
} preview;

/* `key` is the collection's. `object` has metadata; its resourceVersion is left out. */
void preview_open(preview *self, collection *target, const char *key, const json *object);
void preview_close(preview *self);

/* For the feed: the record for this change, or NULL if no preview foretold it. */
record *preview_make_record(collection *target, const char *key, bytes value, int64_t revision);
