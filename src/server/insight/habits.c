/* A set-associative table, keyed by a hash of who asks for what. The first such request leaves only
 * a sighting, which costs no allocation; the second makes it a suspect. So a flood of requests that
 * never repeat pushes no suspect out. Gets have sets of their own, and so cannot hide a list. */
#include "insight/habits.h"

#include "alloc.h"
#include "hash_map.h"

#include <pthread.h>

enum {
    SETS_PER_VERB = 32,
    SIGHTINGS_PER_SET = 32,
    SUSPECTS_PER_SET = 8,
    REMEMBERED_TIMES = HABIT_GETS,
};

typedef struct sighting {
    uint64_t hash;
    int64_t ms;
} sighting;

typedef struct suspect {
    uint64_t hash;
    char *description; /* its interest as JSON */
    int64_t requests;
    int64_t watches;
    int64_t times_ms[REMEMBERED_TIMES]; /* request number N is at N % REMEMBERED_TIMES */
} suspect;

typedef struct habit_set {
    pthread_mutex_t lock;
    sighting sightings[SIGHTINGS_PER_SET];
    size_t next_sighting;
    suspect *suspects[SUSPECTS_PER_SET];
} habit_set;

struct habits {
    habit_set lists[SETS_PER_VERB];
    habit_set gets[SETS_PER_VERB];
};

habits *habits_new(void) {
    habits *self = ALLOC(habits);
    for (size_t i = 0; i < SETS_PER_VERB; i++) {
        pthread_mutex_init(&self->lists[i].lock, NULL);
        pthread_mutex_init(&self->gets[i].lock, NULL);
    }
    return self;
}

static void free_suspect(suspect *self) {
    if (self)
        alloc_free(self->description);
    alloc_free(self);
}

static void destroy_set(habit_set *set) {
    for (size_t i = 0; i < SUSPECTS_PER_SET; i++)
        free_suspect(set->suspects[i]);
    pthread_mutex_destroy(&set->lock);
}

void habits_free(habits *self) {
    for (size_t i = 0; self && i < SETS_PER_VERB; i++) {
        destroy_set(&self->lists[i]);
        destroy_set(&self->gets[i]);
    }
    alloc_free(self);
}

/* A client that polls may connect anew each time, so its port does not count. */
static bytes host_of(const char *address) {
    const char *colon = strrchr(address, ':');
    return (bytes){address, colon ? (size_t)(colon - address) : strlen(address)};
}

static uint64_t hash_interest(const client_interest *self) {
    const char *const texts[] = {
        self->user,      self->agent, self->resource->group, self->resource->plural,
        self->namespace, self->name,  self->label_selector,  self->field_selector,
    };
    uint64_t hash = hash_bytes(0, host_of(self->address));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_bytes(hash, bytes_of(texts[i]));
    return hash;
}

/* When the request `back` before the latest came. */
static int64_t time_of(const suspect *self, int64_t back) {
    return self->times_ms[(self->requests - 1 - back) % REMEMBERED_TIMES];
}

static bool is_recent(int64_t then_ms, int64_t now_ms) {
    return now_ms - then_ms <= HABIT_WINDOW_MS;
}

static int64_t count_recent(const suspect *self, int64_t now_ms) {
    int64_t count = 0;
    while (self && count < self->requests && count < REMEMBERED_TIMES &&
           is_recent(time_of(self, count), now_ms))
        count++;
    return count;
}

static suspect *find_suspect(const habit_set *set, uint64_t hash) {
    for (size_t i = 0; i < SUSPECTS_PER_SET; i++) {
        if (set->suspects[i] && set->suspects[i]->hash == hash)
            return set->suspects[i];
    }
    return NULL;
}

/* The one with the fewest recent requests, and of those the one that has been quiet longest. */
static suspect **weakest_suspect(habit_set *set, int64_t now_ms) {
    suspect **weakest = &set->suspects[0];
    for (size_t i = 1; i < SUSPECTS_PER_SET && *weakest; i++) {
        suspect *other = set->suspects[i];
        int64_t lead = count_recent(other, now_ms) - count_recent(*weakest, now_ms);
        if (!other || lead < 0 || (lead == 0 && time_of(other, 0) < time_of(*weakest, 0)))
            weakest = &set->suspects[i];
    }
    return weakest;
}

static suspect *new_suspect(const client_interest *interest, sighting first) {
    arena scratch = {0};
    json *shown = client_interest_to_json(&scratch, interest);
    json_set(shown, "address", json_new_text_from_bytes(&scratch, host_of(interest->address)));
    suspect *self = ALLOC(suspect);
    *self = (suspect){first.hash, alloc_string(json_to_text(&scratch, shown)), .requests = 1,
                      .times_ms = {first.ms}};
    arena_free(&scratch);
    return self;
}

/* A new suspect if the request has been sighted before; otherwise NULL. */
static suspect *sight(habit_set *set, const client_interest *interest, sighting now) {
    for (size_t i = 0; i < SIGHTINGS_PER_SET; i++) {
        sighting *earlier = &set->sightings[i];
        if (earlier->hash != now.hash || !is_recent(earlier->ms, now.ms))
            continue;
        suspect **slot = weakest_suspect(set, now.ms);
        free_suspect(*slot);
        *slot = new_suspect(interest, *earlier);
        *earlier = (sighting){0};
        return *slot;
    }
    set->sightings[set->next_sighting++ % SIGHTINGS_PER_SET] = now;
    return NULL;
}

static void count_request(suspect *self, int64_t now_ms) {
    if (!is_recent(time_of(self, 0), now_ms)) {
        self->requests = 0;
        self->watches = 0;
    }
    self->times_ms[self->requests++ % REMEMBERED_TIMES] = now_ms;
}

void habits_note(habits *self, const client_interest *interest, reading kind, int64_t now_ms) {
    uint64_t hash = hash_interest(interest);
    habit_set *set = &(kind == READING_GET ? self->gets : self->lists)[hash % SETS_PER_VERB];
    pthread_mutex_lock(&set->lock);
    suspect *found = find_suspect(set, hash);
    if (!found && kind != READING_WATCH)
        found = sight(set, interest, (sighting){hash, now_ms});
    if (found && kind == READING_WATCH)
        found->watches++;
    else if (found)
        count_request(found, now_ms);
    pthread_mutex_unlock(&set->lock);
}

static json *describe(arena *arena, const suspect *self, const char *verb, int64_t now_ms) {
    json *shown = NULL;
    lw_error_free(json_parse(&shown, arena, bytes_of(self->description)));
    int64_t gaps = count_recent(self, now_ms) - 1;
    json_set_text(shown, "verb", verb);
    json_set_text(shown, "habit", self->watches * 2 >= self->requests ? "relists" : "polls");
    json_set_integer(shown, "requests", self->requests);
    json_set_integer(shown, "intervalMilliseconds",
                     (time_of(self, 0) - time_of(self, gaps)) / gaps);
    json_set_integer(shown, "idleMilliseconds", now_ms - time_of(self, 0));
    return shown;
}

static void add_set(json *all, habit_set *set, const char *verb, int64_t least, int64_t now_ms) {
    pthread_mutex_lock(&set->lock);
    for (size_t i = 0; i < SUSPECTS_PER_SET; i++) {
        if (count_recent(set->suspects[i], now_ms) >= least)
            json_append(all, describe(all->arena, set->suspects[i], verb, now_ms));
    }
    pthread_mutex_unlock(&set->lock);
}

json *habits_to_json(arena *arena, habits *self, int64_t now_ms) {
    json *all = json_new_array(arena);
    for (size_t i = 0; i < SETS_PER_VERB; i++) {
        add_set(all, &self->lists[i], "list", HABIT_LISTS, now_ms);
        add_set(all, &self->gets[i], "get", HABIT_GETS, now_ms);
    }
    return all;
}
