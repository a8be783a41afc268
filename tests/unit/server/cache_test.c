/* Runs under ThreadSanitizer. */
#include "cache_fixture.h"

#include "cache/preview.h"
#include "cache/record_maker.h"
#include "schema/builtin.h"

#include <inttypes.h>
#include <stdatomic.h>

/* Each test's store starts at revision 1, so its first write is revision 2. */
typedef struct scene {
    store_fixture *store;
    arena *arena;
    cache_fixture cache;
} scene;

static scene begin(store_fixture *fixture, size_t ring_bytes) {
    scene self = {fixture, &fixture->arena};
    cache_fixture_open(&self.cache, fixture->store, ring_bytes);
    return self;
}

static int64_t write_value(scene *self, const char *key, const char *value, int64_t expected) {
    int64_t revision = fixture_write(self->store, key, value, expected);
    assert_ok(cache_await(self->cache.cache, revision, PATIENCE_MS));
    return revision;
}

static int64_t write_pod(scene *self, const char *key, const char *node, int mark) {
    record *current = collection_get(self->cache.pods, key);
    int64_t expected = current ? record_revision(current) : 0;
    record_unref(current);
    return write_value(self, arena_printf(self->arena, PODS "%s", key),
                       pod_value(self->arena, "web", node, mark), expected);
}

static observer watch_pods(scene *self, int64_t after, const char *fields) {
    return (observer){self->cache.loops[1], self->cache.pods,
                      make_filter(self->arena, NULL, NULL, fields), after};
}

static void assert_reads(scene *self, observer *watch, const char *expected) {
    assert_string_equal(observer_read(watch, self->arena, cache_revision(self->cache.cache)),
                        expected);
}

static void stop(observer *watch) {
    call_on_loop(watch->loop, observer_close, watch);
}

static const char *list_now(scene *self, collection *source) {
    snapshot *now = snapshot_now(source);
    const char *text = describe_scan(self->arena, now, &(filter){0}, NULL);
    snapshot_free(now);
    return text;
}

STORE_TEST(a_watch_resumes_across_a_restart) {
    scene self = begin(fixture, LARGE_RING);
    int64_t seen = write_pod(&self, "a/p", "n1", 1);
    write_pod(&self, "a/p", "n2", 2);
    write_pod(&self, "a/q", "n1", 3);
    cache_fixture_close(&self.cache);
    fixture_reopen(fixture);

    self = begin(fixture, LARGE_RING);
    assert_string_equal(list_now(&self, self.cache.pods), "a/p@3#2 a/q@4#3 ");
    write_pod(&self, "a/q", "n1", 4);
    observer watch = watch_pods(&self, seen, "spec.nodeName=n1");
    assert_reads(&self, &watch, "-a/p@3#1 +a/q@4#3 ~a/q@5#4 ");
    stop(&watch);
    cache_fixture_close(&self.cache);
}

STORE_TEST(a_waiting_watcher_is_neither_woken_nor_expired_by_what_it_skips) {
    scene self = begin(fixture, 0);
    observer watch = watch_pods(&self, 1, "spec.nodeName=mine");
    assert_reads(&self, &watch, "");
    for (int i = 0; i < 50; i++)
        write_pod(&self, "a/p", "theirs", i);
    assert_ok(store_compact(fixture->store, write_value(&self, "/other/key", "x", 0)));

    write_pod(&self, "a/q", "mine", 7);
    assert_reads(&self, &watch, "+a/q@53#7 ");
    assert_int_equal(watch.wakes, 1);
    write_pod(&self, "a/p", "theirs", 8);
    assert_reads(&self, &watch, "");
    assert_int_equal(watch.progress, 54);
    assert_int_equal(watch.wakes, 1);
    assert_int_equal(collection_get_stats(self.cache.pods).catch_ups, 0);
    stop(&watch);
    cache_fixture_close(&self.cache);
}

STORE_TEST(a_preview_counts_only_for_its_own_key_and_bytes) {
    scene self = begin(fixture, LARGE_RING);
    observer watch = watch_pods(&self, 1, "spec.nodeName=n1");
    const char *format = "{mark: %d, metadata: {}, spec: {nodeName: 'n1'}}";
    preview lost;
    preview won;
    preview_open(&lost, self.cache.pods, "a/p", json_build(self.arena, format, 1));
    preview_open(&won, self.cache.pods, "a/p", json_build(self.arena, format, 2));

    write_value(&self, PODS "a/q", buffer_text(&lost.value), 0);
    write_value(&self, PODS "a/p", buffer_text(&won.value), 0);
    assert_true(list_is_linked(&lost.link));
    assert_false(list_is_linked(&won.link));
    preview_close(&won);
    preview_close(&lost);
    assert_reads(&self, &watch, "+a/q@2#1 +a/p@3#2 ");
    stop(&watch);
    cache_fixture_close(&self.cache);
}

STORE_TEST(compaction_shows_although_the_ring_remembers) {
    scene self = begin(fixture, LARGE_RING);
    write_pod(&self, "a/p", NULL, 1);
    assert_ok(store_compact(fixture->store, write_pod(&self, "a/p", NULL, 2)));
    write_pod(&self, "a/p", NULL, 3);

    observer too_old = watch_pods(&self, 2, NULL);
    observer oldest = watch_pods(&self, 3, NULL);
    assert_reads(&self, &too_old, "expired");
    assert_reads(&self, &oldest, "~a/p@4#3 ");
    snapshot *none = NULL;
    assert_error(snapshot_at(&none, self.cache.pods, 2), LW_ERROR_EXPIRED, "compacted to 3");
    assert_error(snapshot_at(&none, self.cache.pods, 5), CACHE_ERROR_BEHIND, "revision 5");
    assert_error(cache_await(self.cache.cache, 5, 1), CACHE_ERROR_BEHIND, "is at revision 4");
    stop(&too_old);
    stop(&oldest);
    cache_fixture_close(&self.cache);
}

STORE_TEST(a_busy_collection_pays_for_the_budget) {
    enum {
        BUDGET = 8192
    };
    scene self = begin(fixture, BUDGET);
    collection *quiet = cache_fixture_add(&self.cache, "/quiet/");
    write_value(&self, "/quiet/a/q", "{\"mark\":1}", 0);
    for (int i = 0; i < 200; i++)
        write_pod(&self, "a/p", NULL, i);

    observer watch = {self.cache.loops[0], quiet, .after = 1};
    assert_reads(&self, &watch, "+a/q@2#1 ");
    assert_int_equal(collection_get_stats(quiet).catch_ups, 0);
    assert_int_equal(collection_last_change(quiet), 2);
    collection_stats busy = collection_get_stats(self.cache.pods);
    assert_int_equal(busy.events, 200);
    assert_in_range(busy.ring_bytes + collection_get_stats(quiet).ring_bytes, BUDGET / 2, BUDGET);
    stop(&watch);
    collection_unref(quiet);
    cache_fixture_close(&self.cache);
}

STORE_TEST(a_long_way_is_caught_up_in_several_batches) {
    scene self = begin(fixture, 0);
    buffer expected = {0};
    const char *value = pod_value(self.arena, "web", fixture_filler(fixture, 'n', 30000), 1);
    for (int64_t revision = 0; revision < 40;) {
        const char *sign = revision == 0 ? "+" : "~";
        revision = write_value(&self, PODS "a/p", value, revision);
        buffer_printf(&expected, "%sa/p@%" PRId64 "#1 ", sign, revision);
    }
    observer watch = watch_pods(&self, 1, NULL);
    assert_reads(&self, &watch, buffer_text(&expected));
    assert_true(collection_get_stats(self.cache.pods).catch_ups > 1);
    buffer_free(&expected);
    stop(&watch);
    cache_fixture_close(&self.cache);
}

/* Two of these fill a page of the store. */
STORE_TEST(a_load_finds_everything_however_many_pages_it_takes) {
    const char *padding = arena_printf(&fixture->arena, "%600000s", "");
    const char *expected = "";
    for (int i = 0; i < 17; i++) {
        const char *key = arena_printf(&fixture->arena, PODS "a/%02d", i);
        int64_t revision =
            fixture_write(fixture, key, pod_value(&fixture->arena, "web", padding, i), 0);
        expected =
            arena_printf(&fixture->arena, "%sa/%02d@%" PRId64 "#%d ", expected, i, revision, i);

        scene self = begin(fixture, LARGE_RING);
        assert_string_equal(list_now(&self, self.cache.pods), expected);
        cache_fixture_close(&self.cache);
    }
}

STORE_TEST(a_value_that_cannot_be_read_counts_as_absent) {
    for (size_t ring_bytes = 0; ring_bytes <= LARGE_RING; ring_bytes += LARGE_RING) {
        fixture_reopen(fixture);
        scene self = begin(fixture, ring_bytes);
        write_value(&self, PODS "a/p", "{\"mark\":", write_pod(&self, "a/p", NULL, 1));
        write_value(&self, PODS "a/q", "[]", 0);
        assert_string_equal(list_now(&self, self.cache.pods), "");
        write_value(&self, PODS "a/p", "{\"mark\":2}", 3);

        observer watch = watch_pods(&self, 1, NULL);
        assert_reads(&self, &watch, "+a/p@2#1 -a/p@3#1 +a/p@5#2 ");
        stop(&watch);
        cache_fixture_close(&self.cache);
    }
}

typedef struct encoding_check {
    collection *source;
    int calls;
    buffer out;
} encoding_check;

static void encode_counting(buffer *out, const record *source, const void *context) {
    ((encoding_check *)context)->calls++;
    describe_record(out, source);
}

static void never_woken(void *context) {
    buffer_append_text(&((encoding_check *)context)->out, "woken");
}

static void encode_for_three_watchers(void *argument) {
    encoding_check *self = argument;
    const char *const selections[] = {"", "spec.nodeName=n2", "spec.nodeName=n1"};
    arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(selections); i++) {
        filter selected = make_filter(&arena, NULL, NULL, selections[i]);
        watcher *watch = watcher_open(self->source, &selected, 2, never_woken, self);
        for (watch_event event; watcher_next(watch, &event) == WATCH_EVENT;)
            watch_event_encode(&self->out, &event, 1, encode_counting, self);
        watcher_close(watch);
    }
    arena_free(&arena);
}

STORE_TEST(an_encoding_is_made_once_and_counted) {
    scene self = begin(fixture, LARGE_RING);
    write_pod(&self, "a/p", "n1", 1);
    write_pod(&self, "a/p", "n2", 2);
    size_t bare = collection_get_stats(self.cache.pods).ring_bytes;

    encoding_check check = {self.cache.pods};
    call_on_loop(self.cache.loops[0], encode_for_three_watchers, &check);
    call_on_loop(self.cache.loops[1], encode_for_three_watchers, &check);
    assert_string_equal(buffer_text(&check.out),
                        "a/p@3#2 a/p@3#2 a/p@3#1 a/p@3#2 a/p@3#2 a/p@3#1 ");
    assert_int_equal(check.calls, 2);
    assert_true(collection_get_stats(self.cache.pods).ring_bytes > bare);
    buffer_free(&check.out);
    cache_fixture_close(&self.cache);
}

STORE_TEST(a_departed_record_is_counted_with_a_rendition_like_that_of_its_original) {
    scene self = begin(fixture, LARGE_RING);
    int64_t revision = write_pod(&self, "a/p", NULL, 1);
    record *original = collection_get(self.cache.pods, "a/p");
    const rendition *message = record_rendition(original, builtin_schema("v1", "Pod"));
    write_value(&self, PODS "a/p", NULL, revision);
    size_t bare = collection_get_stats(self.cache.pods).ring_bytes;

    observer watch = watch_pods(&self, revision, NULL);
    assert_reads(&self, &watch, "-a/p@3#1 ");
    assert_int_equal(collection_get_stats(self.cache.pods).ring_bytes - bare,
                     record_footprint(original) + rendition_footprint(message));
    stop(&watch);
    record_unref(original);
    cache_fixture_close(&self.cache);
}

STORE_TEST(pages_share_one_past_snapshot) {
    scene self = begin(fixture, 0);
    write_pod(&self, "a/p", NULL, 1);
    int64_t revision = write_pod(&self, "a/q", NULL, 2);
    const filter all = {0};
    snapshot *pages[2];
    const record *firsts[2];
    for (int i = 0; i < 2; i++) {
        write_pod(&self, "a/p", NULL, 3);
        write_pod(&self, "a/r", NULL, 4);
        assert_ok(snapshot_at(&pages[i], self.cache.pods, revision));
        scan walk = scan_begin(pages[i], &all, NULL);
        firsts[i] = scan_next(&walk);
        assert_int_equal(scan_remaining(&walk), 1);
    }
    assert_ptr_equal(firsts[0], firsts[1]);
    assert_string_equal(describe_scan(self.arena, pages[1], &all, "a/o"), "a/p@2#1 a/q@3#2 ");
    assert_string_equal(describe_scan(self.arena, pages[1], &all, "a/p"), "a/q@3#2 ");
    assert_string_equal(describe_scan(self.arena, pages[1], &(filter){"a"}, "b/"), "");
    snapshot_free(pages[0]);
    snapshot_free(pages[1]);
    cache_fixture_close(&self.cache);
}

/* Writes /churn/a/N for N = 0, 1, 2, 0, ..., so the revision alone says what the collection holds.
 */
typedef struct churn {
    store *store;
    atomic_bool is_over;
    lw_error *err;
} churn;

enum {
    CHURN_KEYS = 3
};

static void *run_churn(void *argument) {
    churn *self = argument;
    int64_t revisions[CHURN_KEYS] = {0};
    for (int64_t next = 2; !self->is_over && !self->err; next++) {
        char key[] = "/churn/a/N";
        int64_t *revision = &revisions[next % CHURN_KEYS];
        key[strlen(key) - 1] = (char)('0' + next % CHURN_KEYS);
        const store_change change = {key, bytes_of("{\"mark\":0}"), *revision};
        self->err = store_write(revision, self->store, &change);
    }
    return NULL;
}

static void check_churned(scene *self, collection *added) {
    snapshot *now = snapshot_now(added);
    int64_t start = snapshot_revision(now);
    buffer expected = {0};
    for (int key = 0; key < CHURN_KEYS; key++)
        buffer_printf(&expected, "a/%d@%" PRId64 "#0 ", key, start - (start - key) % CHURN_KEYS);
    assert_string_equal(describe_scan(self->arena, now, &(filter){0}, NULL),
                        buffer_text(&expected));
    snapshot_free(now);

    assert_ok(cache_await(self->cache.cache, start + 2, PATIENCE_MS));
    cache_remove_collection(added);
    observer watch = {self->cache.loops[1], added, .after = start - 1};
    const char *events = observer_read(&watch, self->arena, INT64_MAX);
    expected.length = 0;
    for (int64_t revision = start; revision <= watch.progress; revision++)
        buffer_printf(&expected, "~a/%d@%" PRId64 "#0 ", (int)(revision % CHURN_KEYS), revision);
    buffer_append_text(&expected, "ended");
    assert_string_equal(events, buffer_text(&expected));
    assert_true(watch.progress >= start + 2);
    buffer_free(&expected);
    stop(&watch);
}

STORE_TEST(collections_come_and_go_under_writes) {
    scene self = begin(fixture, LARGE_RING);
    collection *twin = NULL;
    assert_error(cache_add_collection(&twin, self.cache.cache, &(collection_spec){PODS}),
                 LW_ERROR_ALREADY_EXISTS, PODS);

    churn load = {fixture->store};
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, run_churn, &load), 0);
    assert_ok(cache_await(self.cache.cache, 2 + CHURN_KEYS, PATIENCE_MS));
    for (int i = 0; i < 100; i++) {
        collection *added = cache_fixture_add(&self.cache, "/churn/");
        check_churned(&self, added);
        collection_unref(added);
    }
    load.is_over = true;
    pthread_join(writer, NULL);
    assert_ok(load.err);
    cache_fixture_close(&self.cache);
}

static lw_error *read_all_at_once(bytes *out, void *context) {
    *out = *(bytes *)context;
    *(bytes *)context = (bytes){0};
    return NULL;
}

STORE_TEST(a_restore_rebuilds_everything) {
    scene self = begin(fixture, LARGE_RING);
    write_pod(&self, "a/p", NULL, 1);
    buffer backup = {0};
    embedded_backup *maker = NULL;
    assert_ok(embedded_backup_start(&maker, fixture->store));
    for (bool is_last = false; !is_last;)
        assert_ok(embedded_backup_next(&backup, &is_last, maker));
    embedded_backup_end(maker);

    for (int round = 0; round < 3; round++) {
        observer old = watch_pods(&self, write_pod(&self, "a/q", NULL, 2), NULL);
        assert_reads(&self, &old, "");
        bytes content = buffer_bytes(&backup);
        assert_ok(embedded_restore(fixture->store, (backup_source){read_all_at_once, &content}));
        collection *late = cache_fixture_add(&self.cache, arena_printf(self.arena, "/%d/", round));
        assert_ok(cache_catch_up(self.cache.cache, PATIENCE_MS));
        assert_reads(&self, &old, "expired");

        int64_t restored = cache_revision(self.cache.cache);
        record *pod = collection_get(self.cache.pods, "a/p");
        assert_in_range(record_revision(pod), old.after + 1, restored);
        assert_string_equal(list_now(&self, self.cache.pods),
                            arena_printf(self.arena, "a/p@%" PRId64 "#1 ", record_revision(pod)));
        record_unref(pod);
        observer fresh = {self.cache.loops[0], late, .after = restored};
        write_value(&self, arena_printf(self.arena, "/%d/a/k", round), "{\"mark\":3}", 0);
        assert_reads(&self, &fresh, arena_printf(self.arena, "+a/k@%" PRId64 "#3 ", restored + 1));
        stop(&old);
        stop(&fresh);
        collection_unref(late);
    }
    buffer_free(&backup);
    cache_fixture_close(&self.cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DISK(a_watch_resumes_across_a_restart),
        IN_MEMORY(a_waiting_watcher_is_neither_woken_nor_expired_by_what_it_skips),
        IN_MEMORY(a_preview_counts_only_for_its_own_key_and_bytes),
        IN_MEMORY(compaction_shows_although_the_ring_remembers),
        IN_MEMORY(a_busy_collection_pays_for_the_budget),
        IN_MEMORY(a_long_way_is_caught_up_in_several_batches),
        IN_MEMORY(a_load_finds_everything_however_many_pages_it_takes),
        IN_MEMORY(a_value_that_cannot_be_read_counts_as_absent),
        IN_MEMORY(an_encoding_is_made_once_and_counted),
        IN_MEMORY(a_departed_record_is_counted_with_a_rendition_like_that_of_its_original),
        IN_MEMORY(pages_share_one_past_snapshot),
        IN_MEMORY(collections_come_and_go_under_writes),
        ON_EVERY_STORE(a_restore_rebuilds_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
