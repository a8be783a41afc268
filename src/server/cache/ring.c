#include "cache/ring.h"

#include "alloc.h"
#include "cache/record_maker.h"

enum {
    SMALLEST_CAPACITY = 16
};

/* Most cursors are near the end, so it gallops back from there before it bisects. */
size_t ring_seek(const ring *self, position from) {
    size_t low = 0;
    size_t high = self->count;
    size_t stride = 1;
    while (low < high) {
        size_t half = (high - low + 1) / 2;
        size_t probe = high - (stride < half ? stride : half);
        if (position_is_before(ring_at(self, probe)->position, from))
            low = probe + 1;
        else
            high = probe;
        if (stride < half)
            stride *= 2;
    }
    return low;
}

static void resize(ring *self, size_t capacity) {
    ring_event **slots = alloc_zeroed(capacity, sizeof *slots);
    for (size_t i = 0; i < self->count; i++)
        slots[i] = ring_at(self, i);
    alloc_free(self->slots);
    self->slots = slots;
    self->capacity = capacity;
    self->first = 0;
}

void ring_charge(ring *self, ring_event *event, size_t size) {
    event->charge += size;
    self->bytes += size;
    if (self->budget)
        *self->budget += size;
}

/* The new record is not counted: it is either current, or the old record of a later event. Nor is a
 * rendition that the old one gets afterwards, for a reader who is behind. It can get only one. */
void ring_append(ring *self, ring_event *event) {
    if (self->count == self->capacity)
        resize(self, self->capacity > 0 ? self->capacity * 2 : SMALLEST_CAPACITY);
    self->slots[(self->first + self->count++) & (self->capacity - 1)] = event;
    size_t held = record_footprint(event->before) + record_rendition_footprint(event->before);
    ring_charge(self, event, sizeof *event + sizeof *self->slots + held);
}

void ring_drop_oldest(ring *self) {
    ring_event *oldest = ring_at(self, 0);
    self->first++;
    self->count--;
    self->floor = (position){oldest->position.revision, oldest->position.ordinal + 1};
    self->bytes -= oldest->charge;
    if (self->budget)
        *self->budget -= oldest->charge;
    oldest->charge = 0;
    ring_event_unref(oldest);
    if (self->capacity > SMALLEST_CAPACITY && self->count < self->capacity / 4)
        resize(self, self->capacity / 2);
}

void ring_reset(ring *self, position floor) {
    while (self->count > 0)
        ring_drop_oldest(self);
    alloc_free(self->slots);
    self->slots = NULL;
    self->capacity = 0;
    self->floor = floor;
}

void ring_leave_budget(ring *self) {
    *self->budget -= self->bytes;
    self->budget = NULL;
}
