#include "informer/delta_fifo.h"

void delta_fifo_push(delta_fifo *self, delta next) {
    self->deltas[self->count++] = next;
    if (self->count == DELTA_FIFO_CAPACITY)
        delta_fifo_drain(self);
}

void delta_fifo_drain(delta_fifo *self) {
    if (self->count > 0)
        self->apply(self);
    for (size_t i = 0; i < self->count; i++)
        lw_object_unref(self->deltas[i].object);
    self->count = 0;
}
