/* Each writer, lister and watcher is a thread that makes blocking calls. */
#pragma once

#include "record.h"

#include "thread.h"

#include <listwatch/dynamic.h>
#include <stdatomic.h>

enum {
    REQUEST_TIMEOUT_MS = 5000,
    PAUSE_AFTER_FAILURE_MS = 100,
    RECENT_VERSION_COUNT = 64,
};

typedef struct recording {
    const verify_plan *plan;
    int64_t began_us;
    lw_context *loading;  /* the writers and listers stop without it */
    lw_context *watching; /* the watchers give up without it */

    /* The version of the last write, once there will be no other. The watchers stop there. */
    _Atomic int64_t final_version;
    atomic_int unfinished_watchers;

    pthread_mutex_t lock; /* of what follows */
    observed *observed;
    lw_error *last_failure;
    int64_t recent_versions[RECENT_VERSION_COUNT]; /* a ring of those acknowledged */
    size_t version_count;
} recording;

typedef struct actor {
    recording *recording;
    int index; /* among those of its kind */
    uint64_t random;
    thread thread;
} actor;

int actor_random_below(actor *self, int bound);
int actor_random_server(actor *self);
scope actor_random_scope(actor *self);

/* One that was acknowledged lately. There is one before any lister or watcher starts. */
int64_t actor_recent_version(actor *self);

int64_t actor_now(const actor *self);
lw_client *actor_client(const actor *self, int server);

/* A context for one request. It outlasts the load, so that no write is cut off at the end. */
lw_context *actor_request_context(const actor *self);

/* Takes a failure that the run outlives, and pauses. NULL is none. */
void actor_shrug(actor *self, lw_error *err);

/* The threads. */
void actor_write(void *actor);
void actor_list(void *actor);
void actor_watch(void *actor);

/* One write through `server` that every watch of all keys will see. */
lw_error *actor_write_selected(int64_t *version, actor *self, int server);

/* Makes and notes the list that `wanted` describes. A `page_size` of 0 is no limit. */
lw_error *actor_list_once(int64_t *version, actor *self, observed_list wanted, int page_size);

/* Between ConfigMaps and their states. */

typedef struct short_text {
    char text[40];
} short_text;

short_text configmap_name(int key);
short_text configmap_field_selector(scope scope);
short_text configmap_version_text(int64_t version);

/* The body of a create, an update or a patch. */
lw_object *configmap_body(const char *namespace_name, const observed_write *write, int32_t number);

/* Of an object, a list or a bookmark. */
lw_error *configmap_read_version(int64_t *out, const lw_object *object);

/* `out->key` is ANY_KEY for one that is not ours, such as a cluster puts in every namespace. */
lw_error *configmap_read(object_state *out, const lw_object *object);
