/* Of several copies of a program, one leads and the others stand by. They agree through a Lease, in
 * the same way as client-go's candidates, so the two can be mixed.
 *
 * There is no fencing. While the process runs, a leader's work is canceled before another may take
 * the lease. But a process that was paused, or a write that was already sent, can still act after
 * that. Give each write a resourceVersion or a uid where that matters. */
#ifndef LISTWATCH_ELECTION_H
#define LISTWATCH_ELECTION_H

#include <listwatch/client.h>

LW_BEGIN_DECLS

#define LW_ERROR_LEASE_LOST "LeaseLost"

typedef struct lw_election_options {
    size_t size;

    /* No two candidates may have the same. By default, the host's name and a random suffix. */
    const char *identity;

    /* How long the others wait after they last saw a renewal; by default 15 s. */
    int64_t lease_ms;
    /* How long a leader goes on without one; by default two thirds of the lease. It must be at
     * least a second less than the lease, since client-go sees renewals only to the second. */
    int64_t renew_deadline_ms;
    /* The time between tries, to lead or to renew; by default a fifth of that deadline. */
    int64_t retry_ms;

    /* Hears of each failure that is then retried, on any thread. `err` is borrowed. */
    void (*on_error)(const lw_error *err, void *argument);
} lw_election_options;

/* The leader's work. It should return soon after `ctx` ends. */
typedef lw_error *lw_lead_function(lw_context *ctx, void *argument);

/* Waits until it holds the Lease with that key, which is made if need be, and then calls `lead` on
 * this thread. The context of that call ends when `ctx` does, or when the lease is lost. The lease
 * is renewed until `lead` has returned, and then given up, so that another can take over at once.
 *
 * Returns LW_ERROR_LEASE_LOST if it was, and otherwise what `lead` returned; NULL if `ctx` ended
 * before it led. Every callback gets `argument`. */
LW_API lw_error *lw_run_as_leader(lw_context *ctx, lw_client *client, const char *lease_key,
                                  lw_lead_function *lead, void *argument,
                                  const lw_election_options *options);

LW_END_DECLS

#endif
