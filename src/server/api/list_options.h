/* The options of a list or a watch, and what a resourceVersion asks for. */
#pragma once

#include "api/request.h"
#include "cache/filter.h"

/* A resourceVersion is one of these, or a revision. */
enum {
    VERSION_UNSET = -1, /* the latest: every acknowledged write */
    VERSION_ANY = 0,    /* whatever the cache has */
};

typedef struct list_options {
    filter filter;
    const char *version;
    const char *match;
    const char *continue_token; /* each of these three is NULL if it is absent or empty */
    int64_t limit;
    int64_t timeout_seconds;
    bool sends_initial_events;
    bool allows_bookmarks;
} list_options;

/* All it points to lives in the request's arena. */
lw_error *list_options_read(list_options *out, const request *self);

/* Whether a watch begins with an ADDED for each object. */
bool request_wants_initial_events(const request *self);

lw_error *version_parse(int64_t *out, const char *text);

/* Suspends until the cache is no older than `version`. */
lw_error *version_await(registry *registry, int64_t version);
