/* Where the next page of a list begins. The token has kube-apiserver's form, and holds nothing of
 * this process, so it works after a restart and on any replica. */
#pragma once

#include "json/json.h"

enum {
    CONTINUE_AT_LATEST = -1
};

typedef struct continue_point {
    int64_t revision;  /* or CONTINUE_AT_LATEST, once the first page's has been compacted */
    const char *after; /* the last key that was given, without the list's namespace */
} continue_point;

const char *continue_token_write(arena *arena, continue_point point);

/* A 400 if it is not one. */
lw_error *continue_token_parse(continue_point *out, arena *arena, const char *token);
