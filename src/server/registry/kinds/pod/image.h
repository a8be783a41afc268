/* References to container images: [host[:port]/]path[:tag][@digest]. */
#pragma once

#include <stdbool.h>

/* Whether it is well-formed, and has the tag "latest" or neither tag nor digest. */
bool image_is_latest(const char *reference);
