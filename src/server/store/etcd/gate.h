/* A condition that comes and goes, at which any number of tasks and threads wait. Thread-safe. */
#pragma once

#include "list.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct gate {
    atomic_bool is_open;
    pthread_mutex_t lock;
    int64_t closed_ms;
    bool is_grace_over;
    list waiters;
} gate;

/* It begins closed. */
void gate_init(gate *self);
void gate_destroy(gate *self);

void gate_set(gate *self, bool is_open);

/* Ends the grace of a closed gate, since it is not about to open. */
void gate_end_grace(gate *self);

/* Suspends until it is open, or has been closed for `grace_ms`. So a short interruption is sat
 * out, and during a long one nobody waits at all. */
bool gate_pass(gate *self, int64_t grace_ms);
