/* The string formats that a CRD's schema may ask for. */
#pragma once

#include <stdbool.h>

/* A string has the format if it passes both. Either may be NULL. */
typedef struct string_format {
    const char *name; /* without dashes, which do not count */
    const char *pattern;
    bool (*check)(const char *text);
} string_format;

/* NULL if it is unknown, and so not checked. */
const string_format *string_format_find(const char *name);
