#include "informer/departures.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

int64_t departures_moment(void) {
    static _Atomic int64_t last;
    return ++last;
}

void departures_add(departures *self, const char *uid) {
    departure *oldest = &self->ring[self->next];
    if (oldest->moment > self->complete_after)
        self->complete_after = oldest->moment;
    snprintf(oldest->uid, sizeof oldest->uid, "%s", uid);
    oldest->moment = departures_moment();
    self->next = (self->next + 1) % MOST_DEPARTURES;
}

void departures_note_gap(departures *self) {
    self->complete_after = departures_moment();
}

bool departures_may_include(const departures *self, const char *uid, int64_t since) {
    bool may_include = since <= self->complete_after;
    for (size_t i = 0; i < MOST_DEPARTURES && !may_include; i++)
        may_include = strncmp(self->ring[i].uid, uid, DEPARTURE_UID_SIZE - 1) == 0;
    return may_include;
}
