/* One candidate's dealings with a Lease. One thread at a time may use it. */
#pragma once

#include <listwatch/dynamic.h>

typedef struct lease {
    /* The owner sets these, and zeroes the rest. */
    lw_client *client;
    const char *key;
    const char *identity;
    int64_t seconds;

    /* Clocks differ, so a Lease's own times mean nothing here: it runs from when we first saw it
     * as it is. */
    lw_object *seen;
    int64_t seen_at_ms;
} lease;

/* Takes or renews it. `*is_ours` is false, with no error, if another holds it. */
lw_error *lease_claim(bool *is_ours, lw_context *ctx, lease *self);

/* Does nothing unless it is ours. */
lw_error *lease_release(lw_context *ctx, lease *self);

void lease_forget(lease *self);
