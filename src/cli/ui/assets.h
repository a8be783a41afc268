/* The files of page/, which cmake/embed.cmake builds into the program. */
#pragma once

#include <stddef.h>

typedef struct ui_asset {
    const char *name;
    const unsigned char *data;
    size_t length;
} ui_asset;

/* It ends with one that has no name. */
extern const ui_asset ui_assets[];
