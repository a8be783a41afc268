/* Runs under ThreadSanitizer. */
/* Two writers and a compactor work on a store while a watch is opened, and a list is taken, at
 * every revision. Afterwards each is compared with what the writers wrote down. The model knows
 * nothing of selectors, rings or trees. */
#include "cache_fixture.h"

#include "alloc.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    WRITERS = 2,
    KEYS = 12, /* the last two belong to no collection */
    POD_KEYS = 10,
    LAST_REVISION = 601,
    WRITERS_LEAD = 8, /* how far they may be ahead of the newest watch */
    WATCH_SPAN = 120,
    COMPACTION_PERIOD = 50,
};

static const char *const keys[KEYS] = {
    "a-b/p", "a/p", "a/p-1", "a/q", "a/r", "a0/p", "b/p", "b/q", "b/r", "c/p", "x", "y",
};
static const char *const tiers[] = {"web", "db", NULL};
static const char *const nodes[] = {"n1", "n2", NULL};

typedef struct version {
    int key;
    int64_t revision; /* 0 if the key does not exist */
    const char *tier;
    const char *node;
    int mark;
} version;

typedef struct interest {
    const char *namespace;
    const char *name;
    const char *tier;
    const char *node;
} interest;

static const interest interests[] = {
    {0},
    {.namespace = "a"},
    {.name = "p"},
    {.namespace = "b", .name = "q"},
    {.tier = "web"},
    {.node = "n1"},
    {.node = ""},
    {.namespace = "a", .tier = "db", .node = "n2"},
};

typedef struct model model;

typedef struct trial {
    model *model;
    const interest *interest;
    uint64_t seed;
    observer observer;
    int64_t stalls_until; /* a revision, or 0 */
    int64_t compacted_at_end;
    latch done;

    int64_t listed_revision;
    const char *listed; /* NULL if that had expired */
} trial;

struct model {
    store *store;
    cache_fixture cache;
    uint64_t seed;
    atomic_int writes_begun;
    atomic_int writers_begun;
    atomic_int failed_writes;
    _Atomic int64_t newest_watch;
    struct {
        version before;
        version after;
    } changes[LAST_REVISION + 1];
    trial trials[LAST_REVISION + 1];
};

static void write_once(model *self, version *current, uint64_t *seed, int mark) {
    version next = {current->key, 0, tiers[random_below(seed, COUNT_OF(tiers))],
                    nodes[random_below(seed, COUNT_OF(nodes))], mark};
    bool deletes = current->revision > 0 && random_below(seed, 4) == 0;
    arena arena = {0};
    const store_change change = {
        .key = arena_printf(&arena, "%s%s", next.key < POD_KEYS ? PODS : "/other/", keys[next.key]),
        .value = bytes_of(deletes ? NULL : pod_value(&arena, next.tier, next.node, mark)),
        .expected_revision = current->revision,
    };
    int64_t revision = 0;
    lw_error *err = store_write(&revision, self->store, &change);
    self->failed_writes += err != NULL;
    lw_error_free(err);
    arena_free(&arena);

    next.revision = deletes ? 0 : revision;
    self->changes[revision].before = *current;
    self->changes[revision].after = next;
    *current = next;
}

static void *run_writer(void *argument) {
    model *self = argument;
    int own = self->writers_begun++;
    uint64_t seed = self->seed + (uint64_t)own;
    version current[KEYS] = {0};
    for (int mark; (mark = ++self->writes_begun) < LAST_REVISION;) {
        while (mark > self->newest_watch + WRITERS_LEAD)
            sched_yield();
        int key = (int)random_below(&seed, KEYS / WRITERS) * WRITERS + own;
        current[key].key = key;
        write_once(self, &current[key], &seed, mark);
    }
    return NULL;
}

/* Some read eagerly, some dawdle, and some ask again without having been woken. */
static void run_watch(void *argument) {
    trial *self = argument;
    observer *watch = &self->observer;
    bool polls = random_below(&self->seed, 8) == 0;
    observer_open(watch);
    while (!watch->fault && watch->last_revision < watch->after + WATCH_SPAN) {
        watch_step step = observer_step(watch);
        if (step == WATCH_EXPIRED || step == WATCH_ENDED)
            break;
        if (self->stalls_until > 0 && random_below(&self->seed, 4) == 0)
            lw_error_free(cache_await(self->model->cache.cache, self->stalls_until, PATIENCE_MS));
        if (step == WATCH_WAIT && !latch_wait_for(&watch->bell, polls ? 2 : PATIENCE_MS) && !polls)
            watch->fault = "it was never woken";
        if (random_below(&self->seed, 16) == 0)
            task_yield();
    }
    self->compacted_at_end = store_compacted_revision(self->model->store);
    watcher_close(watch->watcher);
    latch_open(&self->done);
}

static filter filter_of(arena *arena, const interest *self) {
    const char *name = self->name ? arena_printf(arena, "metadata.name=%s", self->name) : "";
    const char *node = self->node ? arena_printf(arena, "spec.nodeName=%s", self->node) : "";
    return make_filter(arena, self->namespace,
                       self->tier ? arena_printf(arena, "tier=%s", self->tier) : NULL,
                       arena_printf(arena, "%s,%s", name, node));
}

static void take_list(trial *self, arena *arena) {
    snapshot *listed = NULL;
    lw_error *err = snapshot_at(&listed, self->model->cache.pods, self->listed_revision);
    if (self->listed_revision < store_compacted_revision(self->model->store)) {
        assert_error(err, LW_ERROR_EXPIRED, "too old");
        return;
    }
    assert_ok(err);
    assert_int_equal(snapshot_revision(listed), self->listed_revision);
    self->listed = describe_scan(arena, listed, &self->observer.filter, NULL);
    snapshot_free(listed);
}

/* One watch in four stalls on the way. */
static void start_trial(model *self, arena *arena, int64_t revision, uint64_t *seed) {
    trial *next = &self->trials[revision];
    *next = (trial){self, &interests[random_below(seed, COUNT_OF(interests))], *seed + 1};
    next->observer = (observer){
        .loop = self->cache.loops[random_below(seed, 2)],
        .source = self->cache.pods,
        .filter = filter_of(arena, next->interest),
        .after = revision,
    };
    if (random_below(seed, 4) == 0) {
        int64_t until = revision + (int64_t)random_below(seed, 2 * WATCH_SPAN);
        next->stalls_until = until < LAST_REVISION ? until : LAST_REVISION;
    }
    task_spawn(next->observer.loop, run_watch, next);
}

/* Half the watches start a little before their revision, and the others some way after it. */
static void run_trials(model *self, arena *arena) {
    enum {
        MOST_LAG = 70,
        MOST_LEAD = 3,
    };
    uint64_t seed = self->seed;
    int64_t due[LAST_REVISION + 1];
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        int64_t lag = random_below(&seed, 2) ? (int64_t)random_below(&seed, MOST_LAG) : -MOST_LEAD;
        due[revision] = revision + lag < 1 ? 1 : revision + lag;
    }
    for (int64_t now = 1; now <= LAST_REVISION + MOST_LAG; now++) {
        int64_t reached = now < LAST_REVISION ? now : LAST_REVISION;
        self->newest_watch = now;
        assert_ok(cache_await(self->cache.cache, reached, PATIENCE_MS));
        if (now % COMPACTION_PERIOD == 0 && now > MOST_LAG && now < LAST_REVISION)
            assert_ok(store_compact(self->store, now - (int64_t)random_below(&seed, MOST_LAG)));
        for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
            if (due[revision] == now)
                start_trial(self, arena, revision, &seed);
            if ((due[revision] > revision ? due[revision] : revision) == now) {
                self->trials[revision].listed_revision = revision;
                take_list(&self->trials[revision], arena);
            }
        }
    }
}

static bool is_of_interest(const interest *self, const version *pod) {
    if (pod->revision == 0 || pod->key >= POD_KEYS)
        return false;
    const char *key = keys[pod->key];
    const char *slash = strchr(key, '/');
    bytes namespace = {key, (size_t)(slash - key)};
    return (!self->namespace || bytes_equal(namespace, bytes_of(self->namespace))) &&
           (!self->name || text_equal(slash + 1, self->name)) &&
           (!self->tier || text_equal(pod->tier, self->tier)) &&
           (!self->node || text_equal(pod->node, self->node));
}

static void describe_version(buffer *out, const char *sign, const version *pod, int64_t revision) {
    buffer_printf(out, "%s%s@%" PRId64 "#%d ", sign, keys[pod->key], revision, pod->mark);
}

static void check_watch(const model *self, trial *done) {
    observer *watch = &done->observer;
    if (watch->fault)
        fail_msg("the watch from %" PRId64 ": %s", watch->after, watch->fault);
    if (watch->step == WATCH_EXPIRED)
        assert_true(watch->progress < done->compacted_at_end);
    if (watch->step == WATCH_ENDED)
        assert_int_equal(watch->progress, LAST_REVISION);
    assert_true(watch->progress >= watch->last_revision);

    buffer expected = {0};
    for (int64_t revision = watch->after + 1; revision <= watch->progress; revision++) {
        const version *before = &self->changes[revision].before;
        const version *after = &self->changes[revision].after;
        bool was_in = is_of_interest(done->interest, before);
        if (is_of_interest(done->interest, after))
            describe_version(&expected, was_in ? "~" : "+", after, revision);
        else if (was_in)
            describe_version(&expected, "-", before, revision);
    }
    assert_string_equal(buffer_text(&watch->events), buffer_text(&expected));
    buffer_free(&expected);
    buffer_free(&watch->events);
}

static void check_list(const trial *done, const version *state) {
    buffer expected = {0};
    for (int key = 0; key < KEYS; key++) {
        if (is_of_interest(done->interest, &state[key]))
            describe_version(&expected, "", &state[key], state[key].revision);
    }
    assert_string_equal(done->listed, buffer_text(&expected));
    buffer_free(&expected);
}

static void check_trials(model *self) {
    version state[KEYS] = {0};
    size_t expired = 0;
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        trial *done = &self->trials[revision];
        state[self->changes[revision].after.key] = self->changes[revision].after;
        check_watch(self, done);
        if (done->listed)
            check_list(done, state);
        expired += done->observer.step == WATCH_EXPIRED;
    }
    assert_in_range(expired, 1, LAST_REVISION - 1);
}

static void run_model(store_fixture *fixture, uint64_t seed, size_t ring_bytes) {
    model *self = ALLOC(model);
    self->store = fixture->store;
    self->seed = seed;
    cache_fixture_open(&self->cache, self->store, ring_bytes);
    assert_int_equal(cache_revision(self->cache.cache), 1);

    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i], NULL, run_writer, self), 0);
    run_trials(self, &fixture->arena);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    cache_remove_collection(self->cache.pods);
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++)
        latch_wait(&self->trials[revision].done);
    collection_stats stats = collection_get_stats(self->cache.pods);
    cache_fixture_close(&self->cache);

    assert_int_equal(self->failed_writes, 0);
    assert_int_equal(stats.catch_ups > 0, ring_bytes != LARGE_RING);
    check_trials(self);
    alloc_free(self);
}

STORE_TEST(with_no_room_in_the_ring) {
    run_model(fixture, 1, 0);
}

STORE_TEST(with_a_tiny_ring) {
    run_model(fixture, 1000, 4096);
}

STORE_TEST(with_a_ring_that_holds_everything) {
    run_model(fixture, 2000, LARGE_RING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_MEMORY(with_no_room_in_the_ring),
        ON_EVERY_STORE(with_a_tiny_ring),
        IN_MEMORY(with_a_ring_that_holds_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
