#include "informer/departures.h"

#include "context.h"

#include <stdio.h>
#include <string.h>

void departures_add(departures *self, const char *uid) {
    departure *oldest = &self->ring[self->next];
    if (oldest->at_ms > self->complete_after_ms)
        self->complete_after_ms = oldest->at_ms;
    snprintf(oldest->uid, sizeof oldest->uid, "%s", uid);
    oldest->at_ms = library_now_ms();
    self->next = (self->next + 1) % MOST_DEPARTURES;
}

void departures_note_gap(departures *self) {
    self->complete_after_ms = library_now_ms();
}

bool departures_may_include(const departures *self, const char *uid, int64_t since_ms) {
    bool may_include = since_ms <= self->complete_after_ms;
    for (size_t i = 0; i < MOST_DEPARTURES && !may_include; i++)
        may_include = strncmp(self->ring[i].uid, uid, DEPARTURE_UID_SIZE - 1) == 0;
    return may_include;
}
