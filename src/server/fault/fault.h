/* A fault that a test has asked for: what goes wrong, for whom, and how often. */
#pragma once

#include "json/json.h"

typedef enum fault_type {
    FAULT_NONE,
    FAULT_CLOSE,   /* a watch ends */
    FAULT_EXPIRE,  /* a watch ends with a 410 */
    FAULT_DELAY,   /* a watch's events come late */
    FAULT_SILENCE, /* a watch stays open and sends nothing */
    FAULT_STALE,   /* a list shows an earlier revision */
    FAULT_ERROR,   /* a write gets an error */
    FAULT_TYPE_COUNT,
} fault_type;

typedef struct fault {
    fault_type type;

    /* Each is "" for any. */
    const char *resource; /* a plural, perhaps with a dot and its group */
    const char *namespace;
    const char *agent; /* part of the user agent */
    const char *verb;

    int64_t count;       /* 0: no limit */
    int64_t lifetime_ms; /* likewise; with neither it concerns only the watches that are open */
    double chance;
    int64_t seed;

    int64_t delay_ms;
    int64_t code;
    bool is_after_commit;

    /* Part of chaos, which has no end, and does only what a real cluster might. */
    bool is_chaos;
} fault;

const char *fault_type_name(fault_type type);

/* From a request's body, whose strings it borrows. A refusal is a 400. */
lw_error *fault_from_json(fault *out, const json *body);

json *fault_to_json(arena *arena, const fault *self);
