/* recorder_driver NAMESPACE SCENE: records events for test_recorder.py, with the library's clock
 * running fast. It prints each error that it hears of. */
#include "alloc.h"
#include "context.h"
#include "thread.h"

#include <listwatch/listwatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TICK_US = 2000,
    TICK_MS = 20,
    FLOOD = 4100,
};

static lw_client *client;
static lw_recorder *recorder;
static lw_object *subject;

static void check(lw_error *err) {
    if (err) {
        fprintf(stderr, "%s\n", lw_error_message(err));
        abort();
    }
}

static void print_error(const lw_error *err, void *argument) {
    (void)argument;
    puts(lw_error_message(err));
}

static void hurry(void *ctx) {
    while (!lw_context_is_done(ctx)) {
        usleep(TICK_US);
        virtual_clock_advance(TICK_MS);
    }
}

static void record(long number) {
    lw_record(recorder, subject, LW_SEVERITY_WARNING, "Tested", "number %ld", number);
}

/* Five events, twice each. */
static void repeat(bool deletes_in_between) {
    for (int round = 0; round < 2; round++) {
        const lw_list_options all = {sizeof all, lw_object_namespace(subject)};
        if (deletes_in_between)
            check(lw_delete_collection(NULL, client, "v1/events", &all, NULL));
        for (long number = 0; number < 5; number++)
            record(number);
        check(lw_recorder_flush(NULL, recorder));
    }
}

/* One event a round, each with another allocation failing. Prints the number of rounds last. */
static void starve(void) {
    long rounds = 0;
    for (long left = -1; left < 0; rounds++) {
        alloc_fail_after(rounds);
        record(rounds);
        for (lw_error *err; (err = lw_recorder_flush(NULL, recorder));)
            lw_error_free(err);
        left = alloc_fail_after(-1);
    }
    printf("%ld\n", rounds);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    const char *scene = argv[2];
    const lw_recorder_options options = {.size = sizeof options, .on_error = print_error};
    lw_context *running = NULL;
    thread clock = {0};
    virtual_clock_enable(true);
    check(lw_context_new(&running, NULL));
    check(lw_client_new(&client, NULL));
    check(lw_recorder_new(&recorder, client, "driver", &options));
    check(lw_object_build(&subject,
                          "{apiVersion: 'v1', kind: 'Pod', metadata: {namespace: %s, name: 'web'}}",
                          argv[1]));

    if (text_equal(scene, "flood")) {
        for (long number = 0; number < FLOOD; number++)
            record(number);
    } else {
        check(thread_start(&clock, "clock", hurry, running));
        if (text_equal(scene, "starve"))
            starve();
        else
            repeat(text_equal(scene, "expire"));
    }

    lw_context_cancel(running);
    thread_join(&clock);
    lw_recorder_free(recorder);
    lw_object_unref(subject);
    lw_client_free(client);
    lw_context_free(running);
    return EXIT_SUCCESS;
}
