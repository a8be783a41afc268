/* informer_driver NAMESPACE WORD...: an informer of ConfigMaps, for test_informer.py.
 *
 * It prints each change. SIGUSR1 prints the cache and an index, and SIGTERM ends it. The words are
 * paged, metadata, protobuf, hurried (the library's clock runs fast) and starved (in place of all
 * that, each allocation fails in turn). */
#include "alloc.h"
#include "context.h"

#include <listwatch/listwatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TICK_NS = 2 * 1000 * 1000,
    HURRIED_TICK_MS = 100,
    HEALTH_CHECK_MS = 500,
};

static const char colour_index[] = "/metadata/labels/colour";
static const char *const *words;

static void check(lw_error *err) {
    if (err) {
        fprintf(stderr, "%s\n", lw_error_message(err));
        abort();
    }
}

static void print_error(const lw_error *err, void *argument) {
    (void)argument;
    fprintf(stderr, "%s\n", lw_error_message(err));
}

static void print_line(lw_object *line) {
    char *text = NULL;
    check(lw_object_to_json(&text, line));
    puts(text);
    lw_string_free(text);
    lw_object_unref(line);
}

static void print_change(const lw_change *change, void *argument) {
    (void)argument;
    lw_object *line = NULL;
    check(lw_object_build(&line, "{type: %s, key: %s, object: %o, old: %o, unknown: %b}",
                          lw_event_type_name(lw_change_type(change)), lw_change_key(change),
                          lw_change_object(change), lw_change_old_object(change),
                          lw_change_is_final_state_unknown(change)));
    print_line(line);
}

/* Takes the snapshot. */
static lw_object *as_array(lw_snapshot *snapshot) {
    lw_object *array = NULL;
    check(lw_object_build(&array, "{items: []}"));
    for (size_t i = 0; i < lw_snapshot_count(snapshot); i++) {
        lw_object *shorter = array;
        check(lw_object_set(&array, shorter, "/items/-", "%o", lw_snapshot_item(snapshot, i)));
        lw_object_unref(shorter);
    }
    lw_snapshot_free(snapshot);
    return array;
}

static void print_cache(lw_informer *informer) {
    lw_snapshot *found = NULL;
    check(lw_informer_list(&found, informer));
    lw_object *all = as_array(found);
    check(lw_informer_lookup(&found, informer, colour_index, "red"));
    lw_object *red = as_array(found);
    lw_object *line = NULL;
    check(lw_object_build(&line, "{type: 'CACHE', all: %o, red: %o}", lw_object_item(all, 0),
                          lw_object_item(red, 0)));
    print_line(line);
    lw_object_unref(all);
    lw_object_unref(red);
}

/* Returns the signal that came, or -1. */
static int tick(const sigset_t *signals) {
    virtual_clock_advance(HURRIED_TICK_MS);
    return sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = TICK_NS});
}

static void follow(lw_client *client, const lw_informer_options *options, const sigset_t *signals) {
    lw_informer_factory *factory = NULL;
    lw_informer *informer = NULL;
    lw_informer *again = NULL;
    lw_handler *handler = NULL;
    check(lw_informer_factory_new(&factory, client, options));
    check(lw_informer_factory_get(&informer, NULL, factory, "v1/configmaps", NULL));
    check(lw_informer_factory_get(&again, NULL, factory, "v1/configmaps", options));
    lw_informer_factory_free(factory);

    /* Unless the two are one, the index is missing where it is looked up. */
    check(lw_informer_add_index(again, colour_index, NULL, NULL));
    check(lw_handler_new(&handler, informer, print_change, NULL, NULL));
    for (int caught; (caught = tick(signals)) != SIGTERM;) {
        if (caught == SIGUSR1)
            print_cache(informer);
    }
    lw_handler_free(handler);
    lw_informer_unref(informer);
    lw_informer_unref(again);
}

/* Prints, for each round, how many objects the informer came to hold. */
static void starve(lw_client *client, const lw_informer_options *options, const sigset_t *signals) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_informer_factory *factory = NULL;
        lw_informer *informer = NULL;
        lw_snapshot *all = NULL;
        alloc_fail_after(successes);
        lw_error *err = lw_informer_factory_new(&factory, client, options);
        if (!err)
            err = lw_informer_factory_get(&informer, NULL, factory, "v1/configmaps", NULL);
        while (!err && !lw_informer_has_synced(informer))
            tick(signals);
        left = alloc_fail_after(-1);

        if (!lw_error_is(err, LW_ERROR_OUT_OF_MEMORY)) {
            check(err ? err : lw_informer_list(&all, informer));
            printf("%zu\n", lw_snapshot_count(all));
        }
        lw_error_free(err);
        lw_snapshot_free(all);
        lw_informer_unref(informer);
        lw_informer_factory_free(factory);
    }
}

int main(int argc, char **argv) {
    if (argc < 2)
        return EXIT_FAILURE;
    words = (const char *const *)argv + 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    virtual_clock_enable(text_is_one_of("hurried", words));

    const lw_client_options connecting = {
        .size = sizeof connecting,
        .uses_protobuf = text_is_one_of("protobuf", words),
        .health_check_ms = text_is_one_of("hurried", words) ? HEALTH_CHECK_MS : 0,
    };
    const lw_informer_options options = {
        .size = sizeof options,
        .namespace_name = argv[1],
        .label_selector = "colour!=hidden",
        .metadata_only = text_is_one_of("metadata", words),
        .uses_paged_list = text_is_one_of("paged", words),
        .on_error = print_error,
    };
    lw_client *client = NULL;
    check(lw_client_new(&client, &connecting));
    (text_is_one_of("starved", words) ? starve : follow)(client, &options, &signals);
    lw_client_free(client);
    return EXIT_SUCCESS;
}
