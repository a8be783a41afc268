/* The changes that wait for one handler. It takes no lock. */
#pragma once

#include "hash_map.h"
#include "list.h"

#include <listwatch/handler.h>

enum {
    BACKLOG_LIMIT = 1024
};

/* What a change says. In an lw_change the objects are owned; anywhere else they are borrowed. */
typedef struct change_facts {
    lw_event_type type;
    const char *key;
    const lw_object *object;
    const lw_object *old_object;
    bool is_initial;
    bool is_resync;
    bool is_final_state_unknown;
} change_facts;

struct lw_change {
    list link;
    change_facts facts;
    char key[];
};

/* NULL if memory ran out. */
lw_change *change_new(const change_facts *facts);
void change_free(lw_change *change);

typedef struct backlog {
    bool merges;
    list changes;
    hash_map newest; /* if it merges: by key, the change that a later one may merge into */
    size_t count;
    size_t initial_count;
    size_t replay_count; /* initial additions and resyncs, of which the cache's size is the limit */
} backlog;

void backlog_init(backlog *self, bool merges);
void backlog_destroy(backlog *self);

/* One that merges never is: it holds at most a deletion and one more change for each key. */
bool backlog_is_full(const backlog *self);

/* Takes the change, even when full. It cannot fail. */
void backlog_push(backlog *self, lw_change *change);

/* The oldest change, for change_free(), or NULL. */
lw_change *backlog_pop(backlog *self);
