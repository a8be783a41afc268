/* What the store's tests share. */
#pragma once

#include "buffer.h"
#include "check.h"
#include "store/embedded.h"

#include <pthread.h>

typedef struct store_fixture {
    store *store;
    embedded_options options;
    char *root; /* a temporary folder; on disk, the store's own lies inside it */
    arena arena;
} store_fixture;

/* For cmocka: the state is a store_fixture with an empty store that never compacts by itself. */
int store_fixture_on_disk(void **state);
int store_fixture_in_memory(void **state);
int store_fixture_end(void **state);

#define STORE_TEST(name)                                                                           \
    static void name##_body(store_fixture *fixture);                                               \
    static void name(void **state) {                                                               \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(store_fixture *fixture)

#define ON_DISK(test)                                                                              \
    { #test " on disk", test, store_fixture_on_disk, store_fixture_end, NULL }
#define IN_MEMORY(test)                                                                            \
    { #test " in memory", test, store_fixture_in_memory, store_fixture_end, NULL }
#define ON_EVERY_STORE(test) ON_DISK(test), IN_MEMORY(test)

/* Closes the store and opens it with the fixture's options. In memory, that empties it. */
void fixture_reopen(store_fixture *self);

/* A write that must succeed. A NULL `value` deletes. */
int64_t fixture_write(store_fixture *self, const char *key, const char *value, int64_t expected);

/* `size` times `letter`. */
const char *fixture_filler(store_fixture *self, char letter, size_t size);

/* "key=value key=value ", through as many pages as it takes. */
const char *fixture_contents(store_fixture *self, const char *prefix, int64_t revision);

/* In the form of describe_events(), through as many batches as it takes. */
const char *fixture_history(store_fixture *self, const char *prefix, int64_t after);

embedded_status fixture_status(store_fixture *self);

/* Asks again and again, for a generous while, until what the store does by itself has happened. */
#define assert_eventually(condition)                                                               \
    for (int tries = 0; !(condition); tries++)                                                     \
    fixture_pause(tries, #condition)
void fixture_pause(int tries, const char *condition);

/* Appends "revision:key=value<previous@revision " for each, with "-" for no value. */
void describe_events(buffer *out, const store_events *batch);

/* A watch that writes down what it is told. */
typedef struct store_recorder {
    store_watch *watch;
    int64_t after;
    pthread_mutex_t lock;
    buffer events;
    int64_t revision;
    bool is_lost;
} store_recorder;

lw_error *store_recorder_start(store_recorder *self, store *store, int64_t after);
int64_t store_recorder_revision(store_recorder *self);
bool store_recorder_is_lost(store_recorder *self);

/* Returns the events, in `arena`. */
const char *store_recorder_stop(store_recorder *self, arena *arena);
