#include "workloads/failure_log.h"

#include "workloads/workload.h"

#include <stdlib.h>

enum {
    REMEMBERED_MS = 30 * 60 * 1000,
    FIRST_CAPACITY = 16,
};

typedef struct failure_entry {
    char *owner_uid;
    char *place;
    failure_streak streak;
} failure_entry;

int64_t failure_streak_retry_ms(failure_streak streak, int64_t first_ms, int64_t longest_ms) {
    if (streak.count <= 0)
        return 0;
    int64_t wait_ms = first_ms;
    for (int64_t i = 1; i < streak.count && wait_ms < longest_ms; i++)
        wait_ms *= 2;
    return streak.latest_ms + least(wait_ms, longest_ms);
}

/* Whether there is such an entry. `*position` is where it is, or belongs. */
static bool find_entry(size_t *position, const failure_log *log, const char *owner_uid,
                       const char *place) {
    size_t end = log->count;
    for (*position = 0; *position < end;) {
        size_t middle = *position + (end - *position) / 2;
        int order = strcmp(log->entries[middle].owner_uid, owner_uid);
        if (order == 0)
            order = strcmp(log->entries[middle].place, place);
        if (order == 0) {
            *position = middle;
            return true;
        }
        if (order < 0)
            *position = middle + 1;
        else
            end = middle;
    }
    return false;
}

static bool has_expired(const failure_entry *entry, int64_t now_ms) {
    return entry->streak.latest_ms + REMEMBERED_MS < now_ms;
}

static void clear_entry(failure_entry *entry) {
    free(entry->owner_uid);
    free(entry->place);
}

/* Expired entries go only when the log is full, which spreads the cost. */
static lw_error *make_room(failure_log *log, int64_t now_ms) {
    if (log->count < log->capacity)
        return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < log->count; i++) {
        if (has_expired(&log->entries[i], now_ms))
            clear_entry(&log->entries[i]);
        else
            log->entries[kept++] = log->entries[i];
    }
    log->count = kept;
    size_t capacity = FIRST_CAPACITY + 2 * kept;
    failure_entry *entries = realloc(log->entries, capacity * sizeof *entries);
    if (!entries)
        return out_of_memory();
    log->entries = entries;
    log->capacity = capacity;
    return NULL;
}

static lw_error *store(failure_log *log, const char *owner_uid, const char *place,
                       failure_streak streak) {
    size_t position = 0;
    if (find_entry(&position, log, owner_uid, place)) {
        log->entries[position].streak = streak;
        return NULL;
    }
    if (streak.count == 0)
        return NULL;
    failure_entry added = {strdup(owner_uid), strdup(place), streak};
    if (!added.owner_uid || !added.place) {
        clear_entry(&added);
        return out_of_memory();
    }
    failure_entry *entry = &log->entries[position];
    memmove(entry + 1, entry, (log->count++ - position) * sizeof *entry);
    *entry = added;
    return NULL;
}

failure_streak failure_log_get(failure_log *log, const lw_object *owner, const char *place,
                               int64_t now_ms) {
    failure_streak streak = {0};
    size_t position = 0;
    pthread_mutex_lock(&log->mutex);
    if (find_entry(&position, log, lw_object_uid(owner), place) &&
        !has_expired(&log->entries[position], now_ms))
        streak = log->entries[position].streak;
    pthread_mutex_unlock(&log->mutex);
    return streak;
}

lw_error *failure_log_put(failure_log *log, const lw_object *owner, const char *place,
                          failure_streak streak, int64_t now_ms) {
    pthread_mutex_lock(&log->mutex);
    lw_error *err = make_room(log, now_ms);
    if (!err)
        err = store(log, lw_object_uid(owner), place, streak);
    pthread_mutex_unlock(&log->mutex);
    return err;
}

void failure_log_destroy(failure_log *log) {
    for (size_t i = 0; i < log->count; i++)
        clear_entry(&log->entries[i]);
    free(log->entries);
    pthread_mutex_destroy(&log->mutex);
}
