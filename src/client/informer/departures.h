/* The objects that have lately left a cache. It tells an object that is absent because it has gone
 * from one that has yet to arrive. It takes no lock, needs no memory, and is ready when zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_DEPARTURES = 128,
    DEPARTURE_UID_SIZE = 40, /* a UUID fits; of anything longer, the start counts */
};

typedef struct departure {
    char uid[DEPARTURE_UID_SIZE];
    int64_t moment;
} departure;

typedef struct departures {
    departure ring[MOST_DEPARTURES];
    size_t next;
    int64_t complete_after; /* the ring holds every departure after this */
} departures;

/* Rises with every call. A clock would not do: much can happen within one of its ticks. */
int64_t departures_moment(void);

void departures_add(departures *self, const char *uid);

/* A list passes over whatever came and went before it. */
void departures_note_gap(departures *self);

/* For an object that went no earlier than `since`: false if the cache has yet to hear of that.
 */
bool departures_may_include(const departures *self, const char *uid, int64_t since);
