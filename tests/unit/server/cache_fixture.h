/* What the watch cache's tests share. */
#pragma once

#include "cache/snapshot.h"
#include "cache/watcher.h"
#include "loop/task.h"
#include "store_fixture.h"

#define PODS "/registry/pods/"

enum {
    PATIENCE_MS = 60 * 1000,
    LARGE_RING = 16 << 20,
};

/* A cache on two loops, with a collection of pods. */
typedef struct cache_fixture {
    loop *loops[2];
    cache *cache;
    collection *pods;
} cache_fixture;

void cache_fixture_open(cache_fixture *self, store *store, size_t ring_bytes);
void cache_fixture_close(cache_fixture *self);

/* A namespaced collection in which spec.nodeName can be selected. */
collection *cache_fixture_add(cache_fixture *self, const char *prefix);

/* A stored pod. `mark` tells one version's content from another's. */
const char *pod_value(arena *arena, const char *tier, const char *node, int mark);

filter make_filter(arena *arena, const char *namespace, const char *labels, const char *fields);

/* Appends "key@revision#mark ", with the revision and the mark as its JSON has them. */
void describe_record(buffer *out, const record *subject);

/* describe_record() for all that a scan finds. */
const char *describe_scan(arena *arena, const snapshot *source, const filter *filter,
                          const char *after);

/* Runs `body` as a task of the loop, and waits for it. */
void call_on_loop(loop *target, void (*body)(void *argument), void *argument);

/* A watcher that writes down what it is told. */
typedef struct observer {
    loop *loop;
    collection *source;
    filter filter;
    int64_t after;

    watcher *watcher;
    latch bell;
    size_t wakes;
    watch_step step; /* the last */
    int64_t progress;
    int64_t last_revision;
    buffer events;     /* "+", "~" or "-", and describe_record(), for each */
    const char *fault; /* a promise that it saw broken */
} observer;

/* These three are for the observer's own loop. */
void observer_open(void *self);
watch_step observer_step(observer *self);
void observer_close(void *self);

/* From another thread. Reads until its progress is at `goal` and it has to wait, or until it is
 * over, and returns the events of this call, followed by "expired" or "ended" if it is. */
const char *observer_read(observer *self, arena *arena, int64_t goal);
