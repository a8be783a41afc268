/* The mix of faults behind --chaos. It does only what a real cluster might do on a bad day, so that
 * a controller which fails under it has a bug. */
#pragma once

#include "fault/injector.h"

/* Ends with one of FAULT_NONE. */
extern const fault chaos_mix[];

enum {
    CHAOS_CLIENT_SLOTS = 509
};

/* Recent 410s, by client and resource. Zeroed, it is ready. */
typedef struct chaos_memory {
    struct {
        int64_t since_ms;
        int count;
    } expirations[CHAOS_CLIENT_SLOTS];
} chaos_memory;

/* Whether a fault of the mix may strike on this occasion. */
bool chaos_allows(const fault *candidate, const fault_occasion *occasion);

/* Whether it may once more. If so, that is counted. */
bool chaos_spend(chaos_memory *memory, const fault *candidate, const fault_occasion *occasion);
