/* All that a run of `listwatch verify` asked and was told. record/ fills it in, and check/ judges
 * it without any I/O.
 *
 * The objects describe their own past: each holds the number of the write that made this version,
 * of the create that began it, and of each writer's last write to it. Updates and deletes name the
 * version that they replace. A patch does not, and changes only its writer's mark. Only a create
 * or an update sets the label.
 *
 * Times are in microseconds since the run began. Servers and keys are indexes. */
#pragma once

#include "text.h"

enum {
    KEY_COUNT = 12,
    WRITER_COUNT = 4,
    ANY_KEY = -1,
};

#define KEY_PREFIX "object-"
#define SELECTED_LABEL "selected=true"

/* Zeroed, it is empty. Its items move when it grows. */
#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
#define ARRAY_ADD(array, ...)                                                                      \
    ((array).items = observed_make_room((array).items, (array).count, sizeof *(array).items),      \
     (array).items[(array).count++] = (__VA_ARGS__))
#define ARRAY_EACH(type, item, array)                                                              \
    for (type *item = (array).items; item && item < (array).items + (array).count; item++)

/* Writes are numbered from 1; 0 is none. */
typedef struct content {
    int32_t write;
    int32_t birth;
    int32_t marks[WRITER_COUNT];
    bool is_selected;
} content;

typedef struct object_state {
    int key;
    content content;
    int64_t version;
} object_state;

typedef struct scope {
    int key; /* or ANY_KEY */
    bool is_by_label;
} scope;

/* Who was asked, and from when to when. */
typedef struct call {
    int server;
    int64_t began;
    int64_t ended;
} call;

typedef enum write_verb {
    VERB_CREATE,
    VERB_UPDATE,
    VERB_PATCH,
    VERB_DELETE,
} write_verb;

typedef enum write_outcome {
    OUTCOME_UNKNOWN, /* it may have happened, or may yet */
    OUTCOME_REFUSED,
    OUTCOME_ACKNOWLEDGED,
} write_outcome;

typedef struct observed_write {
    call call;
    write_verb verb;
    write_outcome outcome;
    int writer;
    int key;
    int64_t base;        /* the version that an update or a delete names */
    content sent;        /* by a create or an update */
    object_state result; /* once acknowledged; the answer to a delete has none */
} observed_write;

/* A consistent read of one object. */
typedef struct observed_get {
    call call;
    bool is_found;
    object_state state;
} observed_get;

typedef enum freshness {
    FRESH_CONSISTENT,
    FRESH_ANY,
    FRESH_NOT_OLDER,
    FRESH_EXACT,
} freshness;

/* A whole list, or the initial events of a watch. */
typedef struct observed_list {
    call call;
    scope scope;
    freshness freshness;
    int64_t asked_version;
    int64_t version;
    int64_t other_version; /* of a later page that disagreed with the first, or 0 */
    int pages;             /* 0 for initial events */
    ARRAY_OF(object_state) items;
} observed_list;

typedef enum entry_type {
    ENTRY_ADDED,
    ENTRY_MODIFIED,
    ENTRY_DELETED,
    ENTRY_BOOKMARK,
    ENTRY_OPENED, /* a request began after `state.version` */
} entry_type;

typedef struct watch_entry {
    entry_type type;
    int server;
    int64_t time;
    object_state state;
} watch_entry;

/* A chain of watch requests, each resuming where the last broke off. It begins with ENTRY_OPENED.
 */
typedef struct observed_watch {
    scope scope;
    ARRAY_OF(watch_entry) entries;
} observed_watch;

typedef struct observed {
    ARRAY_OF(const char *) servers; /* their names, borrowed */
    ARRAY_OF(observed_write) writes;
    ARRAY_OF(observed_get) gets;
    ARRAY_OF(observed_list) lists;
    ARRAY_OF(observed_watch) watches;
} observed;

void observed_free(observed *self);

/* NULL if there is no write of that number. */
const observed_write *observed_write_numbered(const observed *self, int32_t number);

bool content_equal(const content *a, const content *b);
bool scope_includes(scope scope, const object_state *state);

/* For ARRAY_ADD(). */
void *observed_make_room(void *items, size_t count, size_t item_size);
