/* The faults that are in force, and the dice that decide when each strikes. It is thread-safe, and
 * nothing here suspends. Each fault has dice of its own, so the same seed and the same occasions in
 * the same order give the same strikes. */
#pragma once

#include "fault/fault.h"
#include "insight/interest.h"

typedef struct injector injector;

injector *injector_new(void);
void injector_free(injector *self);

/* Copies the fault. `revision` is the store's, which stale lists will not get past. */
lw_error *injector_add(int64_t *id, injector *self, const fault *added, int64_t revision);

/* The mix of --chaos, for the user agents that contain `agent`. */
void injector_add_chaos(injector *self, int64_t seed, const char *agent);

enum {
    EVERY_FAULT = 0
};

/* Ends one, or EVERY_FAULT. False if there is no such. */
bool injector_end(injector *self, int64_t id);

/* An array of one or of EVERY_FAULT, each with its id and its strikes. Those that have ended stay
 * until room is needed. */
json *injector_describe(injector *self, arena *arena, int64_t id);

typedef enum fault_moment {
    MOMENT_FAULT_ADDED, /* for each watch that is open then */
    MOMENT_WATCH_OPENED,
    MOMENT_EVENT, /* is about to be sent */
    MOMENT_LIST,
    MOMENT_BEFORE_COMMIT,
    MOMENT_AFTER_COMMIT,
} fault_moment;

typedef struct fault_occasion {
    fault_moment moment;
    const client_interest *client;
    int64_t added_id;    /* for MOMENT_FAULT_ADDED */
    const char *verb;    /* of a write */
    bool accepts_stale;  /* a list with resourceVersion=0 */
    bool has_had_events; /* a watch */
} fault_occasion;

typedef struct fault_strike {
    fault_type type; /* FAULT_NONE if all goes well */
    int64_t id;
    int64_t hold_ms;  /* of a delay or a silence */
    int64_t revision; /* that a stale list must not get past */
    int code;
    bool is_chaos;
} fault_strike;

/* At most one fault strikes on one occasion. `self` may be NULL. */
fault_strike injector_roll(injector *self, const fault_occasion *occasion);

/* Whether the fault's resource is that one. */
bool fault_covers(const fault *self, const api_resource *resource);
