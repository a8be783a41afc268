/* Durations and sizes as people write them. Neither may be negative. */
#pragma once

#include "text.h"

/* 0, 90s, 1.5m, 1h30m */
bool duration_parse(const char *text, int64_t *milliseconds);

/* 4096, 64Mi, 1GiB, 500MB */
bool size_parse(const char *text, int64_t *byte_count);
