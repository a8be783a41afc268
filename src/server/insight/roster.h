/* The watches that are open: whose each is, and how far behind. Each loop keeps its own, and is
 * asked in turn, so that sending an event takes no lock for it. */
#pragma once

#include "cache/watcher.h"
#include "insight/interest.h"
#include "insight/tracer.h"

typedef struct roster roster;

roster *roster_new(void);
void roster_free(roster *self);

/* It is part of its watch, which keeps all that it points to alive. */
typedef struct roster_entry {
    client_interest interest;
    watcher *watcher; /* an entry without one is not shown */
    bool is_listing;  /* the initial events are still being sent */

    /* The roster's own. */
    list link;
    int64_t number;
    int64_t opened_ms;
    int64_t sent;
} roster_entry;

/* Both on the watch's loop. To leave twice does no harm. */
void roster_enter(roster *self, roster_entry *entry);
void roster_leave(roster_entry *entry);

void roster_trace_event(const roster_entry *entry, tracer *tracer, const watch_event *event);

/* The event has been written to the watch's connection. */
static inline void roster_note_event(roster_entry *entry, tracer *tracer,
                                     const watch_event *event) {
    entry->sent++;
    if (tracer_is_on(tracer))
        roster_trace_event(entry, tracer, event);
}

/* Suspends. Calls the visitor for each watch, one at a time and on that watch's loop. */
typedef void roster_visitor(roster_entry *entry, void *context);
void roster_visit(roster *self, roster_visitor *visitor, void *context);

/* Suspends. Appends a JSON array with an object for each watch. */
void roster_write(buffer *out, roster *self);
