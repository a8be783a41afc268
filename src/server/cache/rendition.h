/* The copies behind record_rendition(), and the budget that they share. */
#pragma once

#include "text.h"

enum {
    RENDITION_BUDGET = 32 * 1024 * 1024 /* some 8,000 pods in protobuf */
};

typedef struct rendition rendition;

rendition *rendition_new(bytes content);

/* Both take NULL. */
bytes rendition_content(const rendition *self);
void rendition_free(rendition *self);
