#include "store/etcd/gate.h"

#include "clock.h"
#include "loop/task.h"

typedef struct gate_waiter {
    list link;
    latch woken;
} gate_waiter;

void gate_init(gate *self) {
    *self = (gate){.closed_ms = clock_monotonic_ms()};
    pthread_mutex_init(&self->lock, NULL);
    list_init(&self->waiters);
}

void gate_destroy(gate *self) {
    pthread_mutex_destroy(&self->lock);
}

static void wake_waiters(gate *self) {
    for (list *link; (link = list_pop(&self->waiters));)
        latch_open(&CONTAINER_OF(link, gate_waiter, link)->woken);
}

void gate_end_grace(gate *self) {
    pthread_mutex_lock(&self->lock);
    self->is_grace_over = true;
    wake_waiters(self);
    pthread_mutex_unlock(&self->lock);
}

void gate_set(gate *self, bool is_open) {
    pthread_mutex_lock(&self->lock);
    if (self->is_open && !is_open)
        self->closed_ms = clock_monotonic_ms();
    self->is_open = is_open;
    if (is_open) {
        self->is_grace_over = false;
        wake_waiters(self);
    }
    pthread_mutex_unlock(&self->lock);
}

bool gate_pass(gate *self, int64_t grace_ms) {
    if (self->is_open)
        return true;

    gate_waiter waiter = {0};
    pthread_mutex_lock(&self->lock);
    int64_t left_ms = self->closed_ms + grace_ms - clock_monotonic_ms();
    bool must_wait = !self->is_open && !self->is_grace_over && left_ms > 0;
    if (must_wait)
        list_append(&self->waiters, &waiter.link);
    pthread_mutex_unlock(&self->lock);
    if (!must_wait)
        return self->is_open;

    bool was_woken = latch_wait_for(&waiter.woken, left_ms);
    pthread_mutex_lock(&self->lock);
    bool has_opened = was_woken && !self->is_grace_over;
    list_remove(&waiter.link);
    pthread_mutex_unlock(&self->lock);
    return has_opened;
}
