/* A collection's watchers, grouped by the one value that their filters demand, so that an event
 * is shown only to those whom it may concern. The collection's lock guards it. */
#pragma once

#include "cache/ring.h"
#include "hash_map.h"

typedef enum watcher_grouping {
    GROUP_BY_KEY,
    GROUP_BY_NAME,
    GROUP_BY_NODE,
    GROUP_BY_NAMESPACE,
    GROUP_OF_THE_REST,
    GROUPING_COUNT,
} watcher_grouping;

/* Zeroed, it is empty and ready. */
typedef struct watcher_index {
    hash_map groups[GROUPING_COUNT];
    size_t count;
} watcher_index;

/* A watcher is a member for as long as it is open, so that waiting costs no look-up. */
void watcher_index_add(watcher_index *self, watcher *member);
void watcher_index_remove(watcher_index *self, watcher *member);

/* For a member that has read the whole ring. */
void watcher_index_wait(watcher *member);

/* Wakes the idle watchers that `event` concerns, and moves their cursors up to it. */
void watcher_index_wake(watcher_index *self, const ring_event *event, list *wakers);

/* Wakes every idle watcher. `end` is the end of the ring, which they have all reached. */
void watcher_index_wake_all(watcher_index *self, position end, list *wakers);

/* It must have no member left. */
void watcher_index_free(watcher_index *self);

/* Nobody is woken until the loops in `wakers` have been posted their one job each. */
void wakers_post(list *wakers);
