/* The store: one flat key space, and one revision that rises with every change to it.
 *
 * Every function is thread-safe and suspends (see loop/task.h). Results are copied into the
 * caller's arena. An error with none of these reasons means that the store failed:
 *
 *     LW_ERROR_CONFLICT   a compare-and-swap found another revision
 *     LW_ERROR_EXPIRED    the revision has been compacted
 *     STORE_ERROR_FUTURE  the revision has not been reached */
#pragma once

#include "arena.h"

#include <listwatch/error.h>

#define STORE_ERROR_FUTURE "FutureRevision"
#define STORE_ERROR_UNREADABLE "UnreadableValue" /* another program wrote it */

typedef struct store store;

/* Who changed a key, and when. A store that does not know gives 0 and empty names. */
typedef struct store_origin {
    int64_t unix_us;
    const char *user; /* never NULL in a result */
    const char *manager;
} store_origin;

typedef struct store_entry {
    const char *key;
    bytes value;
    int64_t revision; /* of the write that gave it this value */
    store_origin origin;
    bool is_vouched_for; /* by its writer; only a store that checks each byte passes that on */
} store_entry;

/* One change to one key. A revision may hold several, each to another key. */
typedef struct store_event {
    store_entry entry; /* after the change; a deletion has no value, and value.data is NULL */
    uint32_t ordinal;  /* within the revision, from 0 */
    bytes previous;    /* data is NULL if the key was created */
    int64_t previous_revision;
} store_event;

/* Covers every write that was acknowledged before the call. It is at least 1. */
lw_error *store_revision(int64_t *out, store *self);

typedef struct store_range {
    const char *prefix;
    const char *after; /* only keys above this one; may be NULL */
    int64_t revision;  /* 0: the current one */
    size_t most;       /* 0: as many as fit a batch */
} store_range;

typedef struct store_page {
    store_entry *entries; /* in key order */
    size_t count;
    int64_t revision; /* at which they were read */
    bool has_more;
} store_page;

/* Reads a bounded batch. For the next, pass the last key and the page's revision. */
lw_error *store_read(store_page *out, store *self, arena *arena, const store_range *range);

/* Another key, and the revision at which it must be; 0 if it must not exist. */
typedef struct store_guard {
    const char *key;
    int64_t revision;
} store_guard;

typedef struct store_change {
    const char *key;
    bytes value;               /* data is NULL to delete */
    int64_t expected_revision; /* the key's; 0 if it must not exist */
    int64_t lifetime_seconds;  /* after which the store deletes the key; 0 is for ever */
    const char *user;          /* these two may be NULL */
    const char *manager;
    const store_guard *guards; /* compared in the same step */
    size_t guard_count;
    bool is_vouched_for; /* the value is an object as json_write() makes it */
} store_change;

/* Compares and swaps. Returns once the change is durable, with its revision. */
lw_error *store_write(int64_t *out, store *self, const store_change *change);

typedef struct store_events {
    store_event *events; /* in order, and only whole revisions */
    size_t count;
    int64_t revision; /* nothing up to and including this one is left out */
    bool has_more;
} store_events;

/* Reads a bounded batch of the events above revision `after` whose keys start with `prefix`. It
 * may be empty and have more. Expired if `after` is below the compacted revision. */
lw_error *store_history(store_events *out, store *self, arena *arena, const char *prefix,
                        int64_t after);

/* Called on a thread of the store, one call at a time. None may suspend or call the store. */
typedef struct store_listener {
    /* `batch` is borrowed for the call. Only durable changes are delivered. */
    void (*on_events)(void *context, const store_events *batch);
    /* The watch cannot go on without a gap, because of compaction or a restore. The last call. */
    void (*on_lost)(void *context);
    void *context;
    bool ignores_previous; /* events may then lack `previous` and its revision */
    /* The store has long been out of reach, or is so no more. May be NULL. */
    void (*on_reach)(void *context, bool is_cut_off);
} store_listener;

typedef struct store_watch store_watch;

/* Delivers every event of the whole key space above revision `after`, in order, once each. */
lw_error *store_watch_start(store_watch **out, store *self, int64_t after, store_listener listener);

/* Frees the watch, lost or not. No call is running or will begin once it returns. */
void store_watch_stop(store_watch *watch);

/* Gives up reads below `revision`, and history at or below it. Compacting to an earlier revision
 * than before does nothing. */
lw_error *store_compact(store *self, int64_t revision);

/* The revision last compacted to, or 0. It does not suspend. */
int64_t store_compacted_revision(store *self);

/* Nothing may be using the store any more. */
void store_close(store *self);
