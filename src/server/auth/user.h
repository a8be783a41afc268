/* Who a request acts as. */
#pragma once

#include "json/json.h"

#define USER_ANONYMOUS "system:anonymous"
#define GROUP_AUTHENTICATED "system:authenticated"
#define GROUP_UNAUTHENTICATED "system:unauthenticated"
#define GROUP_MASTERS "system:masters"

typedef struct user {
    const char *name;
    const char *uid;           /* or NULL */
    const char *const *groups; /* ends with NULL */
    const json *extra;         /* an object of arrays of strings, or NULL */
} user;
