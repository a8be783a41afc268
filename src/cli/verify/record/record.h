/* Puts a cluster under load, and notes what it answers. */
#pragma once

#include "../observed.h"

#include <listwatch/client.h>

#define CONFIGMAPS "v1/configmaps"

typedef struct verify_plan {
    ARRAY_OF(lw_client *) clients; /* one a server, which must not retry */
    const char *namespace_name;
    int64_t duration_ms;
    int64_t patience_ms; /* for whatever must succeed in the end */
    int64_t writes_per_second;
    int64_t seed;

    lw_context *running; /* without it nothing is sent any more */
    lw_context *loading; /* its child: without it the load ends early */
} verify_plan;

/* Makes the plan's namespace. After an error `*may_exist` says whether to remove it anyway. */
lw_error *verify_make_namespace(bool *may_exist, const verify_plan *plan);
lw_error *verify_remove_namespace(const verify_plan *plan);

/* Runs the writers, listers and watchers, and goes on past the duration while there is too little
 * to judge. An error means that the run could not be completed; what is in `out` holds even so.
 * `*last_failure` is the last of the failed requests that the run outlived, or NULL. */
lw_error *verify_record(observed *out, lw_error **last_failure, const verify_plan *plan);
