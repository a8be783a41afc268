/* Changes as aligned lines for people to read. */
#pragma once

#include "buffer.h"

#include <listwatch/handler.h>

/* A column widens when it must, and never narrows. */
typedef struct watch_lines {
    bool shows_diffs; /* below each line, in place of its last column */
    bool shows_secrets;
    bool shows_namespace;
    bool has_heading;
    size_t namespace_width;
    size_t name_width;
    size_t version_width;
} watch_lines;

/* Widens the columns for an object that is yet to be shown. */
void watch_lines_fit(watch_lines *self, const lw_object *object);

/* The first line comes with a heading. */
void watch_lines_write(buffer *out, watch_lines *self, const lw_change *change);
