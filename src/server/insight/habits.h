/* Finds the clients that ask for the same thing over and over, where one watch would do. Its
 * memory is fixed, however many clients come. Thread-safe; nothing here suspends. */
#pragma once

#include "insight/interest.h"

/* A habit is this many of the same request within the window. A get takes more, since reading an
 * object before each change to it is no fault. */
enum {
    HABIT_LISTS = 5,
    HABIT_GETS = 10,
    HABIT_WINDOW_MS = 10 * 60 * 1000,
};

typedef struct habits habits;

habits *habits_new(void);
void habits_free(habits *self);

typedef enum reading {
    READING_GET,
    READING_LIST, /* its first page, or a watch's initial events */
    READING_WATCH,
} reading;

/* `now_ms` is monotonic. */
void habits_note(habits *self, const client_interest *interest, reading kind, int64_t now_ms);

/* An array with an object for each habit. */
json *habits_to_json(arena *arena, habits *self, int64_t now_ms);
