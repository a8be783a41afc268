#include "registry/key_lock.h"

#include "arena.h"

void key_locks_init(key_locks *locks) {
    *locks = (key_locks){0};
    pthread_mutex_init(&locks->mutex, NULL);
}

void key_locks_destroy(key_locks *locks) {
    hash_map_free(&locks->last_in_line);
    pthread_mutex_destroy(&locks->mutex);
}

void key_lock_acquire(key_lock *self, key_locks *locks, const char *key) {
    *self = (key_lock){.locks = locks, .key = key};
    pthread_mutex_lock(&locks->mutex);
    key_lock *ahead = hash_map_get(&locks->last_in_line, key);
    if (ahead)
        ahead->next = self;
    hash_map_put(&locks->last_in_line, key, self);
    pthread_mutex_unlock(&locks->mutex);
    if (ahead)
        latch_wait(&self->granted);
}

void key_lock_release(key_lock *self) {
    pthread_mutex_lock(&self->locks->mutex);
    key_lock *next = self->next;
    if (!next)
        hash_map_remove(&self->locks->last_in_line, self->key);
    pthread_mutex_unlock(&self->locks->mutex);
    if (next)
        latch_open(&next->granted);
}

void key_locks_drain(key_locks *locks, const char *prefix) {
    arena scratch = {0};
    size_t count = 0;
    pthread_mutex_lock(&locks->mutex);
    const char **keys = arena_zeroed(&scratch, locks->last_in_line.count + 1, sizeof *keys);
    HASH_MAP_EACH(entry, &locks->last_in_line) {
        if (text_starts_with(entry->key, prefix))
            keys[count++] = arena_string(&scratch, entry->key);
    }
    pthread_mutex_unlock(&locks->mutex);

    for (; *keys; keys++) {
        key_lock lock;
        key_lock_acquire(&lock, locks, *keys);
        key_lock_release(&lock);
    }
    arena_free(&scratch);
}
