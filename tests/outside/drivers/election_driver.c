/* election_driver LEASE IDENTITY: a candidate for test_election.py, until SIGTERM. It prints when
 * its work starts and stops, by the clock that all processes of a machine share.
 * election_driver LEASE: leads once for each allocation that can fail on the way. */
#include <listwatch/listwatch.h>

#include "alloc.h"
#include "clock.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

static lw_context *running;

static void stop(int signal_number) {
    (void)signal_number;
    lw_context_cancel(running); // NOLINT(bugprone-signal-handler,cert-sig30-c): made for this
}

static void print_error(const lw_error *err, void *argument) {
    (void)argument;
    printf("error %s\n", lw_error_message(err));
}

static lw_error *work(lw_context *ctx, void *argument) {
    (void)argument;
    printf("started %" PRId64 "\n", clock_unix_us());
    lw_context_sleep(ctx, LW_FOREVER);
    printf("stopped %" PRId64 "\n", clock_unix_us());
    return NULL;
}

static lw_error *do_nothing(lw_context *ctx, void *argument) {
    (void)ctx;
    (void)argument;
    return NULL;
}

static lw_error *fail_each_allocation(lw_client *client, const char *lease) {
    const lw_election_options options = {sizeof options, "only", .retry_ms = 1};
    for (long successes = 0;; successes++) {
        alloc_fail_after(successes);
        lw_error *err = lw_run_as_leader(running, client, lease, do_nothing, NULL, &options);
        if (alloc_fail_after(-1) >= 0 || (err && !lw_error_is(err, LW_ERROR_OUT_OF_MEMORY))) {
            printf("failed %ld allocations\n", successes);
            return err;
        }
        lw_error_free(err);
    }
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    lw_client *client = NULL;
    lw_error *err = lw_context_new(&running, NULL);
    signal(SIGTERM, stop);
    if (!err)
        err = lw_client_new(&client, NULL);

    const lw_election_options options = {sizeof options, argv[argc - 1], .lease_ms = 4000,
                                         .retry_ms = 200, .on_error = print_error};
    if (!err) {
        puts("candidate");
        err = argc > 2 ? lw_run_as_leader(running, client, argv[1], work, NULL, &options)
                       : fail_each_allocation(client, argv[1]);
    }
    printf("result %s\n", err ? lw_error_reason(err) : "ok");
    lw_error_free(err);
    lw_client_free(client);
    lw_context_free(running);
    return 0;
}
