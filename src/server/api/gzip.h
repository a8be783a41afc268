/* Compression of large answers. */
#pragma once

#include "api/request.h"

enum {
    GZIP_THRESHOLD = 128 * 1024
};

/* Whether an answer of `size` bytes is to be compressed. If so, it adds the headers. */
bool gzip_begin(request *self, size_t size);

/* Replaces the content. */
void gzip_whole(buffer *body);

/* A source that compresses what `plain` gives, and closes it in the end. */
body_source *gzip_wrap(body_source *plain);
