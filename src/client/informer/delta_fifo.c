#include "informer/delta_fifo.h"

void delta_fifo_init(delta_fifo *self) {
    pthread_mutex_init(&self->mutex, NULL);
    condition_init(&self->has_deltas);
    condition_init(&self->has_room);
    self->count = 0;
}

void delta_fifo_destroy(delta_fifo *self) {
    for (size_t i = 0; i < self->count; i++)
        lw_object_unref(self->deltas[i].object);
    pthread_mutex_destroy(&self->mutex);
}

bool delta_fifo_push(delta_fifo *self, lw_context *ctx, delta next) {
    pthread_mutex_lock(&self->mutex);
    while (self->count == DELTA_FIFO_CAPACITY && !lw_context_is_done(ctx))
        condition_wait(&self->has_room, &self->mutex, ctx, LW_FOREVER);
    bool fits = self->count < DELTA_FIFO_CAPACITY;
    if (fits)
        self->deltas[self->count++] = next;
    /* Nobody waits for one item of a list, and a wake-up costs as much as decoding it. */
    if (next.type != DELTA_LISTED || self->count >= DELTA_FIFO_CAPACITY / 2)
        condition_signal(&self->has_deltas);
    pthread_mutex_unlock(&self->mutex);

    if (!fits)
        lw_object_unref(next.object);
    return fits;
}

size_t delta_fifo_take(delta out[DELTA_FIFO_CAPACITY], delta_fifo *self, lw_context *ctx) {
    pthread_mutex_lock(&self->mutex);
    while (self->count == 0 && !lw_context_is_done(ctx))
        condition_wait(&self->has_deltas, &self->mutex, ctx, LW_FOREVER);
    size_t count = lw_context_is_done(ctx) ? 0 : self->count;
    memcpy(out, self->deltas, count * sizeof *out);
    self->count -= count;
    condition_signal(&self->has_room);
    pthread_mutex_unlock(&self->mutex);
    return count;
}
