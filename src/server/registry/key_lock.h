/* Locks by name that tasks may hold while they suspend, granted in the order of asking.
 *
 * Writers of one object take turns at its lock. Correctness rests on compare-and-swap alone, but
 * without the lock all but one of them would redo their work after every commit. */
#pragma once

#include "hash_map.h"
#include "loop/task.h"

#include <pthread.h>

typedef struct key_locks {
    pthread_mutex_t mutex;
    hash_map last_in_line; /* key_lock by key */
} key_locks;

/* A place in line. It lives on its holder's stack. */
typedef struct key_lock {
    key_locks *locks;
    const char *key;
    struct key_lock *next;
    latch granted;
} key_lock;

void key_locks_init(key_locks *locks);
void key_locks_destroy(key_locks *locks);

/* Suspends. `key` must last until the release. */
void key_lock_acquire(key_lock *self, key_locks *locks, const char *key);
void key_lock_release(key_lock *self);

/* Suspends until all who now hold or wait for a key with that prefix have released it. */
void key_locks_drain(key_locks *locks, const char *prefix);
