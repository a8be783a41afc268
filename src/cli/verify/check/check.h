/* Judges what was observed. It knows only what clients were told, and raises an alarm only where
 * no outcome of the unanswered writes would explain that. */
#pragma once

#include "../observed.h"
#include "buffer.h"

typedef enum promise {
    PROMISE_NONE,
    PROMISE_DURABLE,
    PROMISE_ONE_HISTORY,
    PROMISE_NO_LOST_UPDATE,
    PROMISE_ORDERED,
    PROMISE_UNIQUE,
    PROMISE_GAPLESS,
    PROMISE_RESUMABLE,
    PROMISE_TRUE_EVENTS,
    PROMISE_BOOKMARKS,
    PROMISE_LISTS,
    PROMISE_PAGES,
    PROMISE_FRESH,
} promise;

/* The first promise found broken, with the few facts that prove it added to `evidence`. */
promise verify_check(buffer *evidence, const observed *observed);

/* How much there is to judge. */
typedef struct tally {
    size_t acknowledged;
    size_t refused;
    size_t unknown;
    size_t gets;
    size_t lists;
    size_t consistent_lists;
    size_t paged_lists;
    size_t streamed_lists;
    size_t watches;
    size_t resumptions;
    size_t events;
    size_t selected_events; /* those of them that came through a selector */
    size_t bookmarks;
    const char *silent_server; /* one that answered no read, or NULL */
} tally;

tally verify_tally(const observed *observed);

/* Whether a pass would mean something. If not, `lack` is told what is missing. */
bool verify_has_enough(buffer *lack, const tally *tally);

void verify_print_tally(buffer *out, const tally *tally);
