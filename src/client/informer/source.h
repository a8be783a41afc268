/* Where a reflector gets its objects. A list and a watch both read as a stream of events. */
#pragma once

#include "rest/discovery.h"

#include <listwatch/watch.h>

#define INITIAL_EVENTS_END "k8s.io/initial-events-end"

typedef struct source source;

typedef struct source_methods {
    /* A source has one stream open at most. A list gives an ADDED for each item, then a bookmark
     * annotated INITIAL_EVENTS_END, just as a watch with initial events begins. */
    lw_error *(*open_list)(source *self, lw_context *ctx, const lw_list_options *options);
    lw_error *(*open_watch)(source *self, lw_context *ctx, const lw_list_options *options);
    /* As lw_watch_next(). */
    lw_error *(*next)(lw_object **out, lw_event_type *type, lw_context *ctx, source *self);
    /* The same for an open watch, but where `next` would wait, this leaves `*out` NULL. */
    lw_error *(*poll)(lw_object **out, lw_event_type *type, source *self);
    /* Does nothing if none is open. */
    void (*close)(source *self);

    /* Any object that bears the server's newest version, from a consistent read. */
    lw_error *(*read_version)(lw_object **out, lw_context *ctx, source *self,
                              const lw_list_options *options);
    void (*free)(source *self);
} source_methods;

struct source {
    const source_methods *methods;
    const resource_info *resource;
    lw_client *client;
};

/* The source that asks a server. */
lw_error *source_new(source **out, lw_client *client, const resource_info *resource);
