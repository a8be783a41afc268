/* Runs under ThreadSanitizer. */
#include "check.h"
#include "fake_server.h"

#include "alloc.h"
#include "informer/backlog.h"
#include "informer/resource_version.h"

#include <poll.h>
#include <stdio.h>

enum {
    NAME_COUNT = 8
};

static const char *const names[NAME_COUNT] = {"a", "b", "c", "d", "e", "f", "g", "h"};
static const char *const colours[] = {"{colour: 'red'}", "{colour: 'blue'}", "{colour: null}"};
static const lw_handler_options polled = {.size = sizeof polled, .is_polled = true};
static const lw_handler_options merging = {
    .size = sizeof merging, .is_polled = true, .merges_changes = true};

/* What a handler has been told, and whether it could have been true. */
typedef struct witness {
    lw_handler *handler;
    const lw_object *_Atomic objects[NAME_COUNT]; /* the server keeps them alive */
    atomic_int count;
    atomic_int resyncs;
    atomic_int illegal;
    lw_event_type last_type;
    bool was_last_unknown;
} witness;

static bool is_legal(const lw_change *change, const lw_object *known) {
    const lw_object *object = lw_change_object(change);
    if (lw_change_old_object(change) != known)
        return false;
    if (lw_change_type(change) == LW_EVENT_ADDED)
        return !known;
    if (!known || !text_equal(lw_object_uid(known), lw_object_uid(object)))
        return false;
    return version_is_older(lw_object_resource_version(known),
                            lw_object_resource_version(object)) ||
           (known == object &&
            (lw_change_is_resync(change) || lw_change_is_final_state_unknown(change)));
}

static void observe(const lw_change *change, void *argument) {
    witness *self = argument;
    size_t slot = (size_t)(lw_change_key(change)[strlen("ns/")] - 'a');
    self->illegal += !is_legal(change, self->objects[slot]);
    self->last_type = lw_change_type(change);
    self->was_last_unknown = lw_change_is_final_state_unknown(change);
    self->resyncs += lw_change_is_resync(change);
    self->objects[slot] = self->last_type == LW_EVENT_DELETED ? NULL : lw_change_object(change);
    self->count++;
}

static bool agrees(witness *self, fake_server *server) {
    lw_handler_dispatch(self->handler, SIZE_MAX);
    assert_int_equal(self->illegal, 0);
    for (size_t i = 0; i < NAME_COUNT; i++) {
        if (self->objects[i] != fake_server_get(server, names[i]))
            return false;
    }
    return lw_handler_has_synced(self->handler);
}

static bool holds(lw_informer *informer, const char *key, const lw_object *object) {
    lw_object *cached = NULL;
    lw_informer_get(&cached, informer, key);
    bool is_same = cached == object;
    lw_object_unref(cached);
    return is_same;
}

static bool is_readable(const lw_handler *handler) {
    return poll(&(struct pollfd){lw_handler_descriptor(handler), POLLIN, 0}, 1, 0) == 1;
}

static void index_by_colour_twice(lw_keys *keys, const lw_object *object, void *argument) {
    (void)argument;
    lw_keys_add(keys, NULL, lw_object_string(object, "/colour", ""));
    lw_keys_add(keys, NULL, lw_object_string(object, "/colour", NULL));
}

/* With a NULL `index`, of the whole cache. */
static void assert_lookup(lw_informer *informer, fake_server *server, const char *index,
                          const char *colour) {
    lw_snapshot *found = NULL;
    assert_ok(index ? lw_informer_lookup(&found, informer, index, colour)
                    : lw_informer_list(&found, informer));
    size_t count = 0;
    for (size_t i = 0; i < NAME_COUNT; i++) {
        const lw_object *object = fake_server_get(server, names[i]);
        if (object && (!index || text_equal(lw_object_string(object, "/colour", ""), colour))) {
            assert_string_equal(lw_snapshot_key(found, count) + strlen("ns/"), names[i]);
            assert_ptr_equal(lw_snapshot_item(found, count++), object);
        }
    }
    assert_int_equal(lw_snapshot_count(found), count);
    lw_snapshot_free(found);
}

static void assert_cache(lw_informer *informer, fake_server *server) {
    assert_lookup(informer, server, NULL, NULL);
    for (const char *const *colour = TEXT_LIST("red", "blue", ""); *colour; colour++) {
        assert_lookup(informer, server, "/colour", *colour);
        assert_lookup(informer, server, "twice", *colour);
    }
}

static void write_at_random(fake_server *server, uint64_t *seed) {
    const char *name = names[random_below(seed, NAME_COUNT)];
    if (random_below(seed, 3) == 0)
        fake_server_delete(server, name);
    else
        fake_server_put(server, name, colours[random_below(seed, COUNT_OF(colours))]);
}

static void run_model(uint64_t seed) {
    const lw_handler_options resyncing = {
        .size = sizeof resyncing, .resync_ms = 300, .merges_changes = seed % 2};
    const lw_handler_options *const kinds[] = {NULL, &polled, &merging, &resyncing};
    const lw_informer_options options = {.size = sizeof options, .uses_paged_list = seed % 3 == 0};
    fake_server *server = fake_server_new("widgets", "Widget");
    lw_informer *informer = NULL;
    assert_ok(fake_server_inform(&informer, server, &options));
    assert_ok(lw_informer_add_index(informer, "/colour", NULL, NULL));

    witness witnesses[COUNT_OF(kinds) * 2] = {0};
    for (size_t i = 0; i < COUNT_OF(witnesses); i++) {
        witness *added = &witnesses[i];
        assert_ok(
            lw_handler_new(&added->handler, informer, observe, added, kinds[i % COUNT_OF(kinds)]));
        for (int step = 0; step < 40; step++) {
            uint64_t choice = random_below(&seed, 20);
            if (choice < 2)
                fake_server_cut(server, choice);
            else if (choice < 4)
                fake_server_hold(server, choice == 2);
            else if (choice < 6)
                lw_handler_dispatch(witnesses[random_below(&seed, i + 1)].handler, 3);
            else if (choice < 10)
                pause_for_others(0, 500, "", __FILE__, __LINE__);
            else
                write_at_random(server, &seed);
        }
        if (i >= 2)
            assert_ok(lw_informer_add_index(informer, "twice", index_by_colour_twice, NULL));
    }

    fake_server_hold(server, false);
    fake_server_put(server, "a", "{}");
    for (size_t i = 0; i < COUNT_OF(witnesses); i++)
        EVENTUALLY_IN_TIME(agrees(&witnesses[i], server));
    assert_cache(informer, server);
    for (size_t i = 0; i < COUNT_OF(witnesses); i++)
        lw_handler_free(witnesses[i].handler);
    lw_informer_unref(informer);
    fake_server_free(server);
}

TEST(cache_indexes_and_handlers_follow_the_server_through_any_faults) {
    for (uint64_t seed = 1; seed <= 30; seed++)
        run_model(seed);
}

typedef struct fixture {
    fake_server *server;
    lw_informer *informer;
    witness seen;
} fixture;

/* Begins with the objects a and b, synced, and a handler that has yet to be dispatched. */
static void set_up(fixture *self, const lw_handler_options *options) {
    *self = (fixture){.server = fake_server_new("widgets", "Widget")};
    fake_server_put(self->server, "a", "{}");
    fake_server_put(self->server, "b", "{}");
    assert_ok(fake_server_inform(&self->informer, self->server, NULL));
    assert_ok(lw_informer_wait_for_sync(NULL, self->informer));
    assert_ok(lw_handler_new(&self->seen.handler, self->informer, observe, &self->seen, options));
}

static void tear_down(fixture *self) {
    lw_informer_unref(self->informer);
    lw_handler_free(self->seen.handler);
    fake_server_free(self->server);
}

TEST(a_handler_syncs_with_its_last_initial_change) {
    fixture f;
    set_up(&f, &polled);
    assert_int_equal(lw_handler_dispatch(f.seen.handler, 1), 1);
    assert_false(lw_handler_has_synced(f.seen.handler));
    assert_true(is_readable(f.seen.handler));
    assert_int_equal(lw_handler_dispatch(f.seen.handler, 1), 1);
    assert_true(lw_handler_has_synced(f.seen.handler));
    assert_false(is_readable(f.seen.handler));
    fake_server_delete(f.server, "a");
    EVENTUALLY(is_readable(f.seen.handler));
    tear_down(&f);
}

TEST(a_new_list_tells_only_what_changed) {
    fixture f;
    set_up(&f, &polled);
    EVENTUALLY(agrees(&f.seen, f.server));
    fake_server_hold(f.server, true);
    fake_server_delete(f.server, "a");
    const lw_object *again = fake_server_put(f.server, "a", "{}");
    fake_server_cut(f.server, true);
    fake_server_hold(f.server, false);
    EVENTUALLY_IN_TIME(holds(f.informer, "ns/a", again));
    const lw_object *later = fake_server_put(f.server, "c", "{}");
    EVENTUALLY_IN_TIME(holds(f.informer, "ns/c", later));

    lw_handler_dispatch(f.seen.handler, 1);
    assert_int_equal(f.seen.last_type, LW_EVENT_DELETED);
    assert_true(f.seen.was_last_unknown);
    assert_int_equal(lw_handler_dispatch(f.seen.handler, SIZE_MAX), 2);
    assert_true(agrees(&f.seen, f.server));
    tear_down(&f);
}

static bool is_held_back(lw_informer *informer) {
    pthread_mutex_lock(&informer->mutex);
    bool is_waiting = !list_is_empty(&informer->has_room.sleepers);
    pthread_mutex_unlock(&informer->mutex);
    return is_waiting;
}

TEST(a_slow_handler_holds_the_informer_back_and_misses_nothing) {
    fixture f;
    set_up(&f, &polled);
    for (int i = 0; i < 3 * BACKLOG_LIMIT; i++)
        fake_server_put(f.server, "a", "{}");
    EVENTUALLY(is_held_back(f.informer));
    assert_false(holds(f.informer, "ns/a", fake_server_get(f.server, "a")));
    EVENTUALLY(agrees(&f.seen, f.server));
    assert_int_equal(f.seen.count, 2 + 3 * BACKLOG_LIMIT);

    for (int i = 0; i < 2 * BACKLOG_LIMIT; i++)
        fake_server_put(f.server, "a", "{}");
    EVENTUALLY(is_held_back(f.informer));
    tear_down(&f);
}

TEST(a_slow_handler_that_merges_holds_up_nobody) {
    fixture f;
    set_up(&f, &merging);
    EVENTUALLY(agrees(&f.seen, f.server));
    const lw_object *last = NULL;
    for (int i = 0; i < BACKLOG_LIMIT; i++) {
        fake_server_put(f.server, "b", "{}");
        fake_server_delete(f.server, "a");
        last = fake_server_put(f.server, "a", "{}");
    }
    EVENTUALLY(holds(f.informer, "ns/a", last));
    assert_int_equal(lw_handler_dispatch(f.seen.handler, SIZE_MAX), 3);
    assert_true(agrees(&f.seen, f.server));
    tear_down(&f);
}

TEST(a_resync_shows_every_object_again) {
    fixture f;
    set_up(&f, &(lw_handler_options){.size = sizeof(lw_handler_options), .resync_ms = 5000});
    assert_ok(lw_handler_wait_for_sync(NULL, f.seen.handler));
    assert_int_equal(virtual_clock_await_sleepers(2), 5000);
    assert_int_equal(f.seen.resyncs, 0);
    virtual_clock_advance(5000);
    EVENTUALLY(f.seen.resyncs == 2);
    assert_true(agrees(&f.seen, f.server));
    tear_down(&f);
}

static lw_error *drop_the_name(lw_object **out, const lw_object *object, void *argument) {
    (void)argument;
    return lw_object_remove(out, object, "/metadata/name");
}

static void count_error(const lw_error *err, void *argument) {
    (void)err;
    ++*(atomic_int *)argument;
}

TEST(a_transform_shapes_what_is_kept_but_not_which_object_it_is) {
    fake_server *server = fake_server_new("widgets", "Widget");
    fake_server_put(server, "a", "{metadata: {managedFields: [{}]}}");
    lw_informer_options options = {.size = sizeof options,
                                   .transform = lw_transform_drop_managed_fields};
    lw_informer *informer = NULL;
    lw_object *kept = NULL;
    assert_ok(fake_server_inform(&informer, server, &options));
    assert_ok(lw_informer_wait_for_sync(NULL, informer));
    assert_true(lw_informer_get(&kept, informer, "ns/a"));
    assert_false(lw_object_has(kept, "/metadata/managedFields"));
    lw_object_unref(kept);
    lw_informer_unref(informer);

    atomic_int errors = 0;
    options.transform = drop_the_name;
    options.on_error = count_error;
    options.argument = &errors;
    assert_ok(fake_server_inform(&informer, server, &options));
    EVENTUALLY_IN_TIME(errors >= 2);
    lw_context *over = NULL;
    assert_ok(lw_context_with_timeout(&over, NULL, 0));
    assert_error(lw_informer_wait_for_sync(over, informer), LW_ERROR_DEADLINE_EXCEEDED,
                 "transform of a: it changed the name");
    lw_context_free(over);
    lw_informer_unref(informer);
    fake_server_free(server);
}

static void hang(const lw_change *change, void *ctx) {
    (void)change;
    lw_context_sleep(ctx, LW_FOREVER);
}

TEST(a_handler_that_hangs_is_reported) {
    atomic_int errors = 0;
    const lw_informer_options options = {
        .size = sizeof options, .on_error = count_error, .argument = &errors};
    fake_server *server = fake_server_new("widgets", "Widget");
    lw_context *hanging = NULL;
    lw_informer *informer = NULL;
    lw_handler *handler = NULL;
    assert_ok(lw_context_new(&hanging, NULL));
    assert_ok(fake_server_inform(&informer, server, &options));
    assert_ok(lw_handler_new(&handler, informer, hang, hanging, NULL));
    assert_ok(lw_handler_wait_for_sync(NULL, handler));
    for (int i = 0; i < 2 * BACKLOG_LIMIT; i++)
        fake_server_put(server, "a", "{}");
    EVENTUALLY(is_held_back(informer));
    assert_int_equal(errors, 0);
    EVENTUALLY_IN_TIME(errors > 0);

    lw_context_cancel(hanging);
    EVENTUALLY_IN_TIME(holds(informer, "ns/a", fake_server_get(server, "a")));
    lw_handler_free(handler);
    lw_informer_unref(informer);
    lw_context_free(hanging);
    fake_server_free(server);
}

TEST(mistakes_are_refused_by_name) {
    fixture f;
    set_up(&f, NULL);
    lw_informer *informer = NULL;
    lw_handler *handler = NULL;
    lw_snapshot *found = NULL;
    const lw_informer_options elsewhere = {.size = sizeof elsewhere, .namespace_name = "../x"};
    const lw_handler_options both = {.size = sizeof both, .is_polled = true, .resync_ms = 1};
    assert_error(fake_server_inform(&informer, f.server, &elsewhere), LW_ERROR_BAD_INPUT, "../x");
    assert_error(lw_handler_new(&handler, f.informer, observe, NULL, &both), LW_ERROR_BAD_INPUT,
                 "resync_ms");
    assert_error(lw_informer_lookup(&found, f.informer, "x", ""), LW_ERROR_BAD_INPUT, "\"x\"");
    assert_error(lw_informer_add_index(f.informer, "x", NULL, NULL), LW_ERROR_BAD_INPUT, "Pointer");
    assert_ok(lw_informer_add_index(f.informer, "x", lw_index_by_owner, NULL));
    assert_error(lw_informer_add_index(f.informer, "x", index_by_colour_twice, NULL),
                 LW_ERROR_BAD_INPUT, "another index");
    tear_down(&f);
}

/* Whether the call ran out of memory, and must be made again. */
static bool ran_out(lw_error *err) {
    if (err)
        assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
    return err != NULL;
}

TEST(a_failed_allocation_loses_nothing) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        fake_server *server = fake_server_new("widgets", "Widget");
        fake_server_put(server, "a", colours[0]);
        fake_server_put(server, "b", colours[1]);
        lw_informer *informer = NULL;
        witness early = {0};
        witness late = {0};

        alloc_fail_after(successes);
        while (ran_out(fake_server_inform(&informer, server, NULL)))
            continue;
        while (ran_out(lw_informer_add_index(informer, "/colour", NULL, NULL)) ||
               ran_out(lw_handler_new(&early.handler, informer, observe, &early, NULL)))
            continue;
        EVENTUALLY_IN_TIME(agrees(&early, server));
        while (ran_out(lw_informer_add_index(informer, "twice", index_by_colour_twice, NULL)) ||
               ran_out(lw_handler_new(&late.handler, informer, observe, &late, &merging)))
            continue;
        fake_server_put(server, "a", colours[1]);
        fake_server_put(server, "c", colours[0]);
        fake_server_delete(server, "c");
        fake_server_put(server, "d", colours[0]);
        EVENTUALLY_IN_TIME(agrees(&early, server));
        assert_int_equal(early.count, 6);

        fake_server_hold(server, true);
        fake_server_delete(server, "b");
        fake_server_cut(server, true);
        fake_server_hold(server, false);
        EVENTUALLY_IN_TIME(agrees(&early, server) && agrees(&late, server));
        lw_snapshot *all = NULL;
        ran_out(lw_informer_list(&all, informer));
        left = alloc_fail_after(-1);

        assert_cache(informer, server);
        lw_snapshot_free(all);
        lw_handler_free(early.handler);
        lw_handler_free(late.handler);
        lw_informer_unref(informer);
        fake_server_free(server);
    }
}

int main(void) {
    virtual_clock_enable(true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cache_indexes_and_handlers_follow_the_server_through_any_faults),
        cmocka_unit_test(a_handler_syncs_with_its_last_initial_change),
        cmocka_unit_test(a_new_list_tells_only_what_changed),
        cmocka_unit_test(a_slow_handler_holds_the_informer_back_and_misses_nothing),
        cmocka_unit_test(a_slow_handler_that_merges_holds_up_nobody),
        cmocka_unit_test(a_resync_shows_every_object_again),
        cmocka_unit_test(a_transform_shapes_what_is_kept_but_not_which_object_it_is),
        cmocka_unit_test(a_handler_that_hangs_is_reported),
        cmocka_unit_test(mistakes_are_refused_by_name),
        cmocka_unit_test(a_failed_allocation_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
