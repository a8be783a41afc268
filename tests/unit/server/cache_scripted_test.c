/* Runs under ThreadSanitizer. */
/* What the embedded store never does on demand: several events in one revision, failed reads, and
 * a watch that is lost in the middle of a load. The test's thread plays the store's. */
#include "cache_fixture.h"

#include "store/backend.h"

#include <inttypes.h>
#include <stdatomic.h>

#define LETTERS "/letters/"

enum {
    WIDE =
        40, /* events in a revision: more than a watcher takes from the ring or history at once */
    NODE_NAME_SIZE = 20000,
};

/* Its keys all come from its history, so a read finds none but under LETTERS. */
typedef struct script {
    store base;
    store_watch watch;
    store_listener listener;
    latch watched;
    store_event events[WIDE + 1];
    size_t count;
    _Atomic int64_t revision;
    atomic_int reads_to_fail;
    atomic_bool loses_watch_in_read;
    char expires_at_letter; /* once */
    arena arena;
} script;

static script *script_of(store *base) {
    return CONTAINER_OF(base, script, base);
}

static lw_error *fail_if_told(script *self) {
    if (self->reads_to_fail == 0)
        return NULL;
    self->reads_to_fail--;
    return lw_error_new(LW_ERROR_CONNECTION, "the store is away");
}

static lw_error *tell_revision(int64_t *out, store *base) {
    *out = script_of(base)->revision;
    return NULL;
}

/* A page for each letter, with a pod whose mark is the revision that was read. */
static lw_error *read_letter(store_page *out, script *self, arena *arena, const char *after) {
    char letter = (char)(after ? after[strlen(LETTERS "a/")] + 1 : 'a');
    if (letter == self->expires_at_letter) {
        self->expires_at_letter = 0;
        self->revision++;
        return lw_error_new(LW_ERROR_EXPIRED, "it is compacted");
    }
    out->entries = ARENA_NEW(arena, store_entry);
    *out->entries = (store_entry){arena_printf(arena, LETTERS "a/%c", letter),
                                  bytes_of(pod_value(arena, NULL, "n", (int)out->revision)), 1};
    out->count = 1;
    out->has_more = letter < 'g';
    return NULL;
}

static lw_error *read_page(store_page *out, store *base, arena *arena, const store_range *range) {
    script *self = script_of(base);
    *out = (store_page){.revision = range->revision > 0 ? range->revision : self->revision};
    if (text_equal(range->prefix, LETTERS))
        return read_letter(out, self, arena, range->after);
    if (atomic_exchange(&self->loses_watch_in_read, false)) {
        self->revision += 100;
        self->listener.on_lost(self->listener.context);
    }
    return fail_if_told(self);
}

static lw_error *read_history(store_events *out, store *base, arena *arena, const char *prefix,
                              int64_t after) {
    (void)arena;
    (void)prefix;
    script *self = script_of(base);
    size_t first = 0;
    while (first < self->count && self->events[first].entry.revision <= after)
        first++;
    *out = (store_events){self->events + first, self->count - first, self->revision};
    return fail_if_told(self);
}

static lw_error *start_watch(store_watch **out, store *base, int64_t after,
                             store_listener listener) {
    (void)after;
    script *self = script_of(base);
    self->listener = listener;
    *out = &self->watch;
    latch_open(&self->watched);
    return NULL;
}

static void stop_watch(store_watch *watch) {
    (void)watch;
}

static int64_t never_compacted(store *base) {
    (void)base;
    return 0;
}

static void begin(script *self, cache_fixture *cache, size_t ring_bytes) {
    static const store_operations operations = {
        .revision = tell_revision,
        .read = read_page,
        .history = read_history,
        .watch_start = start_watch,
        .watch_stop = stop_watch,
        .compacted_revision = never_compacted,
    };
    *self = (script){.base = {&operations}, .watch = {&self->base}, .revision = 1};
    cache_fixture_open(cache, &self->base, ring_bytes);
    self->watched = (latch){0};
}

/* One revision that creates `count` pods. Appends what a watcher should see. */
static void create_pods(script *self, buffer *expected, uint32_t count) {
    char *node = arena_zeroed(&self->arena, NODE_NAME_SIZE + 1, 1);
    memset(node, 'n', NODE_NAME_SIZE);
    int64_t revision = ++self->revision;
    store_event *events = self->events + self->count;
    for (uint32_t i = 0; i < count; i++) {
        size_t number = self->count++;
        const store_entry entry = {arena_printf(&self->arena, PODS "a/%zu", number),
                                   bytes_of(pod_value(&self->arena, NULL, node, 0)), revision};
        events[i] = (store_event){entry, i};
        buffer_printf(expected, "+a/%zu@%" PRId64 "#0 ", number, revision);
    }
    self->listener.on_events(self->listener.context, &(store_events){events, count, revision});
}

static void take_one_event(void *watch) {
    observer_open(watch);
    observer_step(watch);
}

/* The smaller rings drop all or a part of the wide revision while a watcher is inside it. */
TEST(a_watcher_can_stand_inside_a_revision) {
    static const size_t ring_sizes[] = {0, 1500, LARGE_RING};
    for (size_t i = 0; i < COUNT_OF(ring_sizes); i++) {
        script store;
        cache_fixture cache;
        buffer expected = {0};
        begin(&store, &cache, ring_sizes[i]);
        create_pods(&store, &expected, WIDE);
        observer watch = {cache.loops[1], cache.pods, .after = 1};
        call_on_loop(watch.loop, take_one_event, &watch);
        assert_string_equal(buffer_text(&watch.events), "+a/0@2#0 ");
        assert_int_equal(watch.progress, 1);

        create_pods(&store, &expected, 1);
        assert_string_equal(observer_read(&watch, &store.arena, 3),
                            buffer_text(&expected) + strlen("+a/0@2#0 "));
        assert_int_equal(collection_get_stats(cache.pods).catch_ups > 0,
                         ring_sizes[i] < LARGE_RING);

        snapshot *empty = NULL;
        assert_ok(snapshot_at(&empty, cache.pods, 1));
        assert_string_equal(describe_scan(&store.arena, empty, &watch.filter, NULL), "");
        snapshot_free(empty);
        call_on_loop(watch.loop, observer_close, &watch);
        cache_fixture_close(&cache);
        buffer_free(&expected);
        arena_free(&store.arena);
    }
}

TEST(a_failed_read_is_reported) {
    script store;
    cache_fixture cache;
    begin(&store, &cache, LARGE_RING);
    store.reads_to_fail = 2;
    collection *added = NULL;
    assert_error(cache_add_collection(&added, cache.cache, &(collection_spec){"/things/"}),
                 LW_ERROR_CONNECTION, "cannot load /things/");
    observer watch = {cache.loops[1], cache.pods, .after = 0};
    assert_string_equal(observer_read(&watch, &store.arena, 1), "ended");
    collection_unref(cache_fixture_add(&cache, "/things/"));
    call_on_loop(watch.loop, observer_close, &watch);
    cache_fixture_close(&cache);
    arena_free(&store.arena);
}

TEST(a_rebuild_is_tried_until_it_succeeds) {
    script store;
    cache_fixture cache;
    begin(&store, &cache, LARGE_RING);
    store.revision = 50;
    store.reads_to_fail = 2;
    store.listener.on_lost(store.listener.context);
    assert_ok(cache_await(cache.cache, 50, PATIENCE_MS));
    assert_int_equal(store.reads_to_fail, 0);
    assert_true(latch_wait_for(&store.watched, PATIENCE_MS));
    cache_fixture_close(&cache);
}

TEST(a_load_that_a_loss_overtakes_starts_again) {
    script store;
    cache_fixture cache;
    begin(&store, &cache, LARGE_RING);
    store.loses_watch_in_read = true;
    collection *added = cache_fixture_add(&cache, "/things/");
    assert_int_equal(collection_last_change(added), 101);
    collection_unref(added);
    cache_fixture_close(&cache);
}

TEST(a_load_that_a_compaction_overtakes_keeps_none_of_its_pages) {
    script store;
    cache_fixture cache;
    begin(&store, &cache, LARGE_RING);
    store.expires_at_letter = 'f';
    collection *added = cache_fixture_add(&cache, LETTERS);
    snapshot *loaded = NULL;
    assert_ok(snapshot_at(&loaded, added, 2));
    assert_string_equal(describe_scan(&store.arena, loaded, &(filter){0}, NULL),
                        "a/a@1#2 a/b@1#2 a/c@1#2 a/d@1#2 a/e@1#2 a/f@1#2 a/g@1#2 ");
    snapshot_free(loaded);
    collection_unref(added);
    cache_fixture_close(&cache);
    arena_free(&store.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_watcher_can_stand_inside_a_revision),
        cmocka_unit_test(a_failed_read_is_reported),
        cmocka_unit_test(a_rebuild_is_tried_until_it_succeeds),
        cmocka_unit_test(a_load_that_a_loss_overtakes_starts_again),
        cmocka_unit_test(a_load_that_a_compaction_overtakes_keeps_none_of_its_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
