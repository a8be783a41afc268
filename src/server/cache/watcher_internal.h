/* The inside of a watcher. Once it has answered WATCH_WAIT it is parked, in one of three lists:
 *
 *     idle     its group's    It has read the whole ring. Its cursor stands for "the end", so it
 *                             neither walks nor falls off the events that do not concern it.
 *     behind   its waker's    It has fallen off the ring, and waits for a batch of history.
 *     woken    its waker's    It has left one of the other two, and `wake` is about to be called.
 *
 * Only an idle watcher is touched by another thread, and then under the collection's lock. The lock
 * order is in internal.h. */
#pragma once

#include "cache/internal.h"

/* One loop's share of the watchers. */
typedef struct waker {
    loop *loop;
    size_t users; /* watchers, the catch-up task, and the job while it runs */
    list behind;
    bool is_catching_up;

    pthread_mutex_t lock; /* guards what follows */
    list woken;
    job job;
    bool is_due; /* the job has been posted, or is in a list for wakers_post() */
} waker;

typedef struct delivery {
    ring_event *event;
    event_type type;
} delivery;

struct watcher {
    list link;
    collection *source;
    const filter *filter;
    position cursor;
    waker *waker;
    bool is_parked;
    bool is_idle;
    watch_step fate; /* what follows the batch; WATCH_EVENT while it goes on */

    delivery *batch; /* the events before the cursor that concern it; it holds those from `next` */
    size_t next;
    size_t count;
    size_t capacity;
    ring_event *lent;

    void (*wake)(void *context);
    void *context;
    struct watcher_group *group;
    uint64_t generation;
};

/* Adds the event to the batch if it concerns the watcher, and says whether it did. */
bool watcher_offer(watcher *self, ring_event *event);

/* The current loop's. Like its release, it may be used only there. */
waker *waker_take(void);
void waker_release(waker *self);

/* From any thread. The watcher must be in no list. */
void waker_add_woken(watcher *woken, list *wakers);

/* Parks a watcher as behind. */
void catch_up_request(watcher *behind);
