/* A manager runs some parts in the background, for as long as it holds their lease. If it loses
 * that, it stops them and stands for election again. A part that fails is started anew. */
#pragma once

#include "control.h"

enum {
    MANAGER_MOST_PARTS = 32
};

typedef struct manager manager;

/* The strings must outlive the manager. The callbacks run on any thread. */
typedef struct manager_options {
    const control_part *parts[MANAGER_MOST_PARTS];
    size_t part_count;
    const char *scheduler_name;
    int node_count;

    const char *lease_key; /* NULL: it leads without an election */
    const char *identity;  /* these two as in lw_election_options */
    int64_t lease_ms;

    void (*on_lead)(const char *lease_key);
    void (*on_error)(const char *part, const char *key, const lw_error *err);
    /* The election cannot be held at all, so the manager has ended. manager_stop() says why. */
    void (*on_give_up)(void);
} manager_options;

/* Adds the controllers that `list` names. It is "all", "none", or names with commas between, of
 * which one with a '-' before it is left out. "all" does not cover the scheduler, so
 * `*has_scheduler` changes only if the list names that. */
lw_error *manager_choose(manager_options *options, bool *has_scheduler, const char *list);

void manager_add_all(manager_options *options, const control_part *parts);

lw_error *manager_start(manager **out, lw_client *client, const manager_options *options);

/* Has it stop the parts and give up the lease. These two accept NULL. */
void manager_begin_stopping(manager *self);

/* Likewise, but waits for that, and frees it. */
lw_error *manager_stop(manager *self);
