/* The timeline is every change that anyone saw, in the order of versions. Once it is known to be
 * one history, each watch, list and get is held against it.
 *
 * It can lack changes: a write of unknown outcome or a delete, whose answer has no version, may
 * have happened while no watch was open. But whatever removes an object, or its label, names the
 * version that it replaces, and that version was seen. So each change knows whether something
 * unseen may have ended it, and only there does a check give the benefit of the doubt. */
#pragma once

#include "check.h"

#define NEVER INT64_MAX

/* In the order of how directly they tell of a change. */
typedef enum source {
    SOURCE_ANSWER,
    SOURCE_WATCH,
    SOURCE_GET,
    SOURCE_LIST,
} source;

typedef struct sighting {
    const object_state *state; /* of a deletion: the last content, and the deletion's version */
    bool is_deletion;
    source source;
    int server;
    int64_t time;
} sighting;

typedef struct change {
    sighting seen;
    int64_t version;
    int key;
    bool is_confirmed;           /* by more than the answer to its write */
    const observed_write *write; /* NULL for a deletion that nobody acknowledged */
    struct change *previous;     /* of the same key */
    struct change *next;

    int64_t known_at;              /* from when some client knew of it */
    const struct change *earliest; /* of this and all later changes, the one known first */

    const observed_write *deletion; /* the acknowledged delete of this version, or NULL */
    int64_t deletable_at;           /* when a delete of it that was not refused began, or NEVER */
    int64_t replaceable_at;         /* likewise an update that nobody saw the result of */
} change;

typedef struct checker {
    const observed *observed;
    ARRAY_OF(change) changes;
    ARRAY_OF(change *) by_key[KEY_COUNT];
    const change **by_write; /* what each write number made, or NULL */

    promise broken;
    buffer *evidence;
} checker;

/* All that return bool are false once a promise is found broken. */

bool timeline_build(checker *self);
void timeline_free(checker *self);

/* The index of the first change with a greater version. */
size_t timeline_after(const checker *self, int64_t version);

/* The key's last change up to `version`, or NULL. */
change *timeline_at(const checker *self, int key, int64_t version);

/* The newest change that some client knew of before `time`, or NULL. */
const change *timeline_known_before(const checker *self, int64_t time);

/* Whether a change that nobody saw may have taken the object out of `scope` by `time`. */
bool timeline_may_vanish(const change *last, scope scope, int64_t time);

bool verify_writes(checker *self);
bool verify_watches(checker *self);
bool verify_reads(checker *self);

/* Evidence is a broken promise, then one fact a line. Each returns false, to end the check. */

bool evidence_of(checker *self, promise broken);
bool evidence_fact(checker *self, const char *format, ...) LW_PRINTF(2, 3);
bool evidence_write(checker *self, const observed_write *write);
bool evidence_sighting(checker *self, const sighting *seen);
bool evidence_change(checker *self, const change *change);
bool evidence_get(checker *self, const observed_get *get);
bool evidence_list(checker *self, const observed_list *list);
bool evidence_entry(checker *self, const observed_watch *watch, const watch_entry *entry);
