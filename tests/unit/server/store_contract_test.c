/* What store.h promises, whatever the back end.
 *
 * With no arguments it runs on the embedded stores. On etcd, each test needs a new one, so
 * tests/outside/test_etcd.py gets their names with `--list` and runs `NAME URL` for each. */
/* Runs under ThreadSanitizer. */
#include "clock.h"
#include "store/etcd.h"
#include "store_fixture.h"

#include <stdio.h>

static lw_error *try_write(store_fixture *fixture, const char *value, int64_t expected) {
    int64_t revision = 0;
    return store_write(&revision, fixture->store, &(store_change){"/k", bytes_of(value), expected});
}

static lw_error *try_read(store_fixture *fixture, int64_t revision) {
    store_page page;
    return store_read(&page, fixture->store, &fixture->arena, &(store_range){"", NULL, revision});
}

static lw_error *try_history(store_fixture *fixture, int64_t after) {
    store_events batch;
    return store_history(&batch, fixture->store, &fixture->arena, "", after);
}

static int64_t current_revision(store_fixture *fixture) {
    int64_t revision = 0;
    assert_ok(store_revision(&revision, fixture->store));
    return revision;
}

STORE_TEST(writes_compare_and_swap) {
    assert_int_equal(current_revision(fixture), 1);
    assert_error(try_write(fixture, "x", 1), LW_ERROR_CONFLICT, "/k");
    assert_error(try_write(fixture, NULL, 0), LW_ERROR_CONFLICT, "/k");
    assert_int_equal(fixture_write(fixture, "/k", "one", 0), 2);
    assert_error(try_write(fixture, "x", 0), LW_ERROR_CONFLICT, "/k");
    assert_int_equal(fixture_write(fixture, "/k", "two", 2), 3);
    assert_error(try_write(fixture, NULL, 2), LW_ERROR_CONFLICT, "/k");
    assert_int_equal(fixture_write(fixture, "/k", NULL, 3), 4);
    assert_error(try_write(fixture, "x", 4), LW_ERROR_CONFLICT, "/k");
    assert_int_equal(fixture_write(fixture, "/k", "", 0), 5);
    assert_int_equal(current_revision(fixture), 5);
    assert_string_equal(fixture_history(fixture, "", 1),
                        "2:/k=one<-@0 3:/k=two<one@2 4:/k=-<two@3 5:/k=<-@0 ");
}

STORE_TEST(guards_are_compared_too) {
    fixture_write(fixture, "/guard", "1", 0);
    store_guard guards[] = {{"/absent", 0}, {"/guard", 0}};
    const store_change change = {"/k", bytes_of("v"), .guards = guards, .guard_count = 2};
    int64_t revision = 0;
    assert_error(store_write(&revision, fixture->store, &change), LW_ERROR_CONFLICT, "changed");
    fixture_write(fixture, "/guard", "2", 2);
    guards[1].revision = 2;
    assert_error(store_write(&revision, fixture->store, &change), LW_ERROR_CONFLICT, "changed");
    guards[1].revision = 3;
    assert_ok(store_write(&revision, fixture->store, &change));
    assert_string_equal(fixture_contents(fixture, "", 0), "/guard=2 /k=v ");
}

STORE_TEST(reads_see_any_revision) {
    fixture_write(fixture, "/r/pods/b", "1", 0);
    fixture_write(fixture, "/r/pods/a", "2", 0);
    fixture_write(fixture, "/r/podsx/a", "3", 0);
    fixture_write(fixture, "/r/pods/b", NULL, 2);
    assert_string_equal(fixture_contents(fixture, "/r/pods/", 1), "");
    assert_string_equal(fixture_contents(fixture, "/r/pods/", 4), "/r/pods/a=2 /r/pods/b=1 ");
    assert_string_equal(fixture_contents(fixture, "/r/pods", 0), "/r/pods/a=2 /r/podsx/a=3 ");
    assert_error(try_read(fixture, 6), STORE_ERROR_FUTURE, "6");
}

STORE_TEST(pages_end_exactly) {
    fixture_write(fixture, "/p/a", "1", 0);
    fixture_write(fixture, "/p/b", "2", 0);
    fixture_write(fixture, "/p/c", NULL, fixture_write(fixture, "/p/c", "3", 0));
    fixture_write(fixture, "/q", "4", 0);

    store_page page;
    store_range range = {.prefix = "/p/", .after = "/a", .most = 1};
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &range));
    assert_int_equal(page.count, 1);
    assert_true(page.has_more);
    range.after = page.entries[0].key;
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &range));
    assert_string_equal(page.entries[0].key, "/p/b");
    assert_int_equal(page.entries[0].revision, 3);
    assert_false(page.has_more);
}

STORE_TEST(batches_are_bounded) {
    const char *value = fixture_filler(fixture, 'v', 700000);
    for (int i = 0; i < 8; i++)
        fixture_write(fixture, arena_printf(&fixture->arena, "/%d", i), value, 0);
    store_page page;
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &(store_range){.prefix = "/"}));
    assert_true(page.has_more);
    assert_int_equal(strlen(fixture_contents(fixture, "/", 0)), 8 * (700000 + strlen("/0= ")));

    store_events batch;
    assert_ok(store_history(&batch, fixture->store, &fixture->arena, "/", 1));
    assert_true(batch.has_more);
    assert_int_equal(batch.revision, 1 + batch.count);
}

STORE_TEST(long_keys_and_binary_values_are_kept) {
    const char *key = fixture_filler(fixture, 'k', 3000);
    const bytes value = {"a\0b\xff", 4};
    int64_t revision = 0;
    assert_ok(store_write(&revision, fixture->store, &(store_change){key, value}));
    store_page page;
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &(store_range){.prefix = key}));
    assert_string_equal(page.entries[0].key, key);
    assert_true(bytes_equal(page.entries[0].value, value));
    assert_error(store_write(&revision, fixture->store, &(store_change){"", value}),
                 LW_ERROR_BAD_INPUT, "empty");
}

STORE_TEST(a_deletion_keeps_its_origin) {
    int64_t start_us = clock_unix_us();
    int64_t revision = fixture_write(fixture, "/k", "v", 0);
    const store_change change = {"/k", .expected_revision = revision, .user = "u", .manager = "m"};
    assert_ok(store_write(&revision, fixture->store, &change));

    store_events batch;
    assert_ok(store_history(&batch, fixture->store, &fixture->arena, "/k", 1));
    assert_string_equal(batch.events[0].entry.origin.user, "");
    const store_origin *origin = &batch.events[1].entry.origin;
    assert_string_equal(origin->user, "u");
    assert_string_equal(origin->manager, "m");
    assert_in_range(origin->unix_us, start_us, clock_unix_us());
}

STORE_TEST(history_keeps_to_its_prefix) {
    fixture_write(fixture, "/r/pods/a", "1", 0);
    fixture_write(fixture, "/r/x.io/cats/a", "2", 0);
    fixture_write(fixture, "/r/x.io/dogs/a", "3", 0);
    fixture_write(fixture, "/r/pods/b", "4", 0);
    assert_string_equal(fixture_history(fixture, "/r/pods/", 2), "5:/r/pods/b=4<-@0 ");
    assert_string_equal(fixture_history(fixture, "/r/pods/a", 1), "2:/r/pods/a=1<-@0 ");
    assert_string_equal(fixture_history(fixture, "/r/x.io/cats/", 1), "3:/r/x.io/cats/a=2<-@0 ");
    assert_string_equal(fixture_history(fixture, "/r/x.io/", 3), "4:/r/x.io/dogs/a=3<-@0 ");

    store_events batch;
    assert_ok(store_history(&batch, fixture->store, &fixture->arena, "/r/quiet/", 1));
    assert_int_equal(batch.count, 0);
    assert_int_equal(batch.revision, 5);
}

STORE_TEST(a_watch_joins_history_to_the_present) {
    fixture_write(fixture, "/a", "1", 0);
    fixture_write(fixture, "/a", "2", 2);
    store_recorder recorder;
    assert_ok(store_recorder_start(&recorder, fixture->store, 2));
    fixture_write(fixture, "/a", NULL, 3);
    assert_eventually(store_recorder_revision(&recorder) == 4);
    assert_string_equal(store_recorder_stop(&recorder, &fixture->arena), "3:/a=2<1@2 4:/a=-<2@3 ");
    fixture_write(fixture, "/a", "3", 0);
    assert_int_equal(store_recorder_revision(&recorder), 4);
}

STORE_TEST(compaction_gives_up_only_the_past) {
    fixture_write(fixture, "/a", "1", 0);
    fixture_write(fixture, "/b", "2", 0);
    fixture_write(fixture, "/a", NULL, 2);
    fixture_write(fixture, "/b", NULL, 3);
    assert_error(store_compact(fixture->store, 6), STORE_ERROR_FUTURE, "6");
    assert_ok(store_compact(fixture->store, 4));
    assert_ok(store_compact(fixture->store, 2));
    assert_int_equal(store_compacted_revision(fixture->store), 4);

    assert_error(try_read(fixture, 3), LW_ERROR_EXPIRED, "compacted");
    assert_string_equal(fixture_contents(fixture, "", 4), "/b=2 ");
    assert_string_equal(fixture_history(fixture, "", 4), "5:/b=-<2@3 ");

    /* Whoever has not seen the deletion at the compacted revision is told so. */
    assert_error(try_history(fixture, 3), LW_ERROR_EXPIRED, "compacted");
    store_recorder recorder;
    assert_error(store_recorder_start(&recorder, fixture->store, 3), LW_ERROR_EXPIRED, "compacted");
}

STORE_TEST(keys_expire_unless_rewritten) {
    int64_t revision = 0;
    store_change change = {"/kept", bytes_of("1"), .lifetime_seconds = 1};
    assert_ok(store_write(&revision, fixture->store, &change));
    fixture_write(fixture, "/kept", "2", revision);
    change.key = "/brief";
    assert_ok(store_write(&revision, fixture->store, &change));

    store_recorder recorder;
    assert_ok(store_recorder_start(&recorder, fixture->store, revision));
    assert_eventually(store_recorder_revision(&recorder) > revision);
    assert_string_equal(store_recorder_stop(&recorder, &fixture->arena), "5:/brief=-<1@4 ");
    assert_string_equal(fixture_contents(fixture, "", 0), "/kept=2 ");
}

static const char *etcd_url;

static int store_fixture_on_etcd(void **state) {
    store_fixture_in_memory(state);
    store_fixture *fixture = *state;
    store_close(fixture->store);
    assert_ok(etcd_open(&fixture->store, &(etcd_options){.urls = etcd_url}));
    assert_eventually(etcd_get_counters(fixture->store).is_connected);
    return 0;
}

#define ON_ETCD(test) {#test, test, store_fixture_on_etcd, store_fixture_end, NULL},
#define ON_EMBEDDED(test) ON_EVERY_STORE(test),
#define CONTRACT(on)                                                                               \
    on(writes_compare_and_swap) on(guards_are_compared_too) on(reads_see_any_revision)             \
        on(pages_end_exactly) on(batches_are_bounded) on(long_keys_and_binary_values_are_kept)     \
            on(history_keeps_to_its_prefix) on(a_watch_joins_history_to_the_present)               \
                on(compaction_gives_up_only_the_past) on(keys_expire_unless_rewritten)

int main(int argc, char **argv) {
    const struct CMUnitTest on_embedded[] = {CONTRACT(ON_EMBEDDED)
                                                 ON_EMBEDDED(a_deletion_keeps_its_origin)};
    const struct CMUnitTest on_etcd[] = {CONTRACT(ON_ETCD)};
    if (argc == 1)
        return cmocka_run_group_tests(on_embedded, NULL, NULL);
    if (argc == 2) {
        for (size_t i = 0; i < COUNT_OF(on_etcd); i++)
            puts(on_etcd[i].name);
        return 0;
    }
    etcd_url = argv[2];
    cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(on_etcd, NULL, NULL);
}
