/* A collection's records at one revision, in key order. A snapshot is immutable and shares its
 * structure with the others, so taking one costs nothing and holding one blocks nobody. */
#pragma once

#include "cache/cache.h"
#include "cache/filter.h"

typedef struct snapshot snapshot;

/* A snapshot keeps old objects alive, so a client that stops reading for this long loses it. */
enum {
    SNAPSHOT_STALL_PATIENCE_MS = 60 * 1000
};

/* At the cache's current revision, or a later one. */
snapshot *snapshot_now(collection *source);

/* Suspends. At exactly `revision`, which the cache must have reached. LW_ERROR_EXPIRED if it is
 * below the store's compacted revision. */
lw_error *snapshot_at(snapshot **out, collection *source, int64_t revision);

void snapshot_free(snapshot *self);

int64_t snapshot_revision(const snapshot *self);

/* Visits the records of `self` that `other` does not hold in that very version; NULL holds none.
 * The cost goes by the changes between the two, not by their size. */
void snapshot_visit_difference(const snapshot *self, const snapshot *other, record_visitor *visit,
                               void *context);

enum {
    SCAN_WINDOW = 32,
    SCAN_PATIENCE = 16 * 1024, /* in terms of selectors: about a millisecond */
};

/* A walk through the records that match a filter. It visits only the filter's namespace, or its one
 * name. It may be copied, and needs no freeing; the snapshot and the filter must outlive it. */
typedef struct scan {
    const snapshot *snapshot;
    const filter *filter;
    size_t next; /* positions in the snapshot */
    size_t end;

    /* The records from `window_start` on, which are on their way into the processor's cache. */
    record *window[SCAN_WINDOW];
    size_t window_start;
    size_t window_end;
} scan;

/* Begins after the key `after`, which need not exist, or at the start if it is NULL. */
scan scan_begin(const snapshot *source, const filter *filter, const char *after);

/* Borrowed from the snapshot. NULL at the end. */
record *scan_next(scan *self);

/* For a body source, which must leave the loop to others even if nothing matches. Each record that
 * is looked at costs some `patience`, of which a turn starts with SCAN_PATIENCE. NULL at the end,
 * and also when that is used up: scan_remaining() tells which. */
record *scan_next_within(scan *self, int64_t *patience);

/* Suspends. As scan_next(), for a task. */
record *scan_next_yielding(scan *self, int64_t *patience);

/* How many records are still to be looked at, whether they match the selectors or not. */
size_t scan_remaining(const scan *self);
