/* Gathers a trace's lines, which come in no firm order, into a story for each event, and draws it.
 * Its memory is bounded. */
#pragma once

#include "hash_map.h"
#include "list.h"
#include "json/json.h"

typedef struct trace_stories {
    const char *own_address; /* the command's own watch comes from there; NULL if it has none */
    hash_map by_event;
    list untold; /* those with hops to print, in the order in which the first of those came */
    list told;   /* kept for a while, since a slow watcher's hop may come much later */
} trace_stories;

void trace_stories_init(trace_stories *self, const char *own_address);
void trace_stories_destroy(trace_stories *self);

/* Takes in one hop. If there are too many stories it prints the oldest, finished or not. */
void trace_stories_add(buffer *out, trace_stories *self, const json *line, int64_t now_ms);

/* Prints those that are complete or have waited long enough; with INT64_MAX, all. */
void trace_stories_tell(buffer *out, trace_stories *self, int64_t now_ms);
