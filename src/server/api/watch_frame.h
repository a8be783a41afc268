/* The events of one watch as bytes: lines of JSON, or frames of protobuf. */
#pragma once

#include "api/negotiate.h"
#include "cache/watcher.h"
#include "registry/resource.h"

typedef struct watch_framer {
    resource *resource;
    representation as;
    bool has_sent_columns; /* a table has them in its first event only */
} watch_framer;

const char *watch_frame_media_type(const watch_framer *self);

void watch_frame_initial(buffer *out, watch_framer *self, const record *stored);
void watch_frame_event(buffer *out, watch_framer *self, const watch_event *event);
void watch_frame_bookmark(buffer *out, watch_framer *self, int64_t revision,
                          bool ends_initial_events);
void watch_frame_error(buffer *out, watch_framer *self, const lw_error *err);
