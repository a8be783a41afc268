/* Seeded writers race on a few keys while watches open, readers look and maintenance runs. The
 * acknowledged writes, put in revision order, are the model that all of it is checked against. */
/* Runs under ThreadSanitizer. */
#include "alloc.h"
#include "store_fixture.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    WRITERS = 6,
    WRITES_EACH = 30,
    LAST_REVISION = 1 + (WRITERS * WRITES_EACH),
    LARGE_VALUE = 5000, /* more than a page */
};

static const char *const keys[] = {
    "/r/nodes/a",    "/r/nodes/b",       "/r/pods/one/a",    "/r/pods/one/b",
    "/r/pods/two/a", "/r/x.io/cats/one", "/r/x.io/dogs/one", "odd",
};

static const char *const prefixes[] = {"", "/r/pods/", "/r/pods/two/", "/r/x.io/", "/r/x.io/cats/"};

typedef struct acknowledged {
    const char *key;
    char *value; /* NULL for a deletion */
    int64_t expected_revision;
} acknowledged;

typedef struct model {
    store_fixture *fixture;
    acknowledged writes[LAST_REVISION + 1];
    atomic_int faults; /* cmocka can only fail on its own thread */
} model;

typedef struct writer {
    pthread_t thread;
    model *model;
    uint64_t seed;
} writer;

static bool succeeds(model *self, lw_error *err, const char *excused_reason) {
    if (err && !lw_error_is(err, excused_reason)) {
        fprintf(stderr, "%s\n", lw_error_message(err));
        self->faults++;
    }
    bool has_succeeded = !err;
    lw_error_free(err);
    return has_succeeded;
}

static bool try_write(writer *self, arena *arena) {
    store *store = self->model->fixture->store;
    store_change change = {.key = keys[random_below(&self->seed, COUNT_OF(keys))]};
    store_page page;
    if (!succeeds(self->model, store_read(&page, store, arena, &(store_range){change.key}), "-"))
        return true;
    change.expected_revision = page.count > 0 ? page.entries[0].revision : 0;
    int width = random_below(&self->seed, 16) == 0 ? LARGE_VALUE : 1;
    if (page.count == 0 || random_below(&self->seed, 3) > 0)
        change.value = bytes_of(arena_printf(arena, "%0*" PRIx64, width, self->seed));

    int64_t revision = 0;
    lw_error *err = store_write(&revision, store, &change);
    bool is_conflict = lw_error_is(err, LW_ERROR_CONFLICT);
    if (!succeeds(self->model, err, LW_ERROR_CONFLICT))
        return !is_conflict;
    int64_t current = 0;
    if (succeeds(self->model, store_revision(&current, store), "-") && current < revision)
        self->model->faults++;
    self->model->writes[revision] =
        (acknowledged){change.key, alloc_string(change.value.data), change.expected_revision};
    return true;
}

static void *write_away(void *argument) {
    for (int written = 0; written < WRITES_EACH;) {
        arena arena = {0};
        written += try_write(argument, &arena);
        arena_free(&arena);
    }
    return NULL;
}

static void start_writers(writer *writers, model *model, uint64_t seed) {
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (writer){.model = model, .seed = seed + (uint64_t)i};
        assert_int_equal(pthread_create(&writers[i].thread, NULL, write_away, &writers[i]), 0);
    }
}

/* The revision that gave `key` its value at `revision`, or 0. */
static int64_t model_find(const model *self, const char *key, int64_t revision) {
    while (revision > 1 && !text_equal(self->writes[revision].key, key))
        revision--;
    return self->writes[revision].value ? revision : 0;
}

static void join_writers(writer *writers, model *model) {
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    assert_int_equal(model->faults, 0);
    for (int64_t revision = 2; revision <= LAST_REVISION; revision++) {
        const acknowledged *write = &model->writes[revision];
        assert_non_null(write->key);
        assert_int_equal(write->expected_revision, model_find(model, write->key, revision - 1));
    }
}

static void assert_text(const char *actual, buffer *expected) {
    assert_string_equal(actual, buffer_text(expected));
    buffer_free(expected);
}

static void assert_contents(const char *actual, const model *self, const char *prefix,
                            int64_t revision) {
    buffer expected = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        int64_t found = model_find(self, keys[i], revision);
        if (found && text_starts_with(keys[i], prefix))
            buffer_printf(&expected, "%s=%s ", keys[i], self->writes[found].value);
    }
    assert_text(actual, &expected);
}

static void assert_events(const char *actual, const model *self, const char *prefix, int64_t after,
                          int64_t last) {
    buffer expected = {0};
    for (int64_t revision = after + 1; revision <= last; revision++) {
        const acknowledged *write = &self->writes[revision];
        store_event event = {
            .entry = {write->key, bytes_of(write->value), revision},
            .previous = bytes_of(self->writes[write->expected_revision].value),
            .previous_revision = write->expected_revision,
        };
        if (text_starts_with(write->key, prefix))
            describe_events(&expected, &(store_events){&event, 1});
    }
    assert_text(actual, &expected);
}

static void check_revision(const model *self, int64_t revision) {
    const char *prefix = prefixes[(size_t)revision % COUNT_OF(prefixes)];
    assert_contents(fixture_contents(self->fixture, "", revision), self, "", revision);
    assert_contents(fixture_contents(self->fixture, prefix, revision), self, prefix, revision);
    assert_events(fixture_history(self->fixture, prefix, revision), self, prefix, revision,
                  LAST_REVISION);
}

static void free_model(model *self) {
    for (size_t i = 0; i < COUNT_OF(self->writes); i++)
        alloc_free(self->writes[i].value);
}

static void wait_for_revision(store_fixture *fixture, int64_t revision) {
    assert_eventually(fixture_status(fixture).revision >= revision);
}

STORE_TEST(every_revision_matches_the_model) {
    model model = {fixture};
    writer writers[WRITERS];
    store_recorder watches[LAST_REVISION + 1];
    const char *seen[LAST_REVISION + 1];
    start_writers(writers, &model, 1);
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        wait_for_revision(fixture, revision);
        assert_ok(store_recorder_start(&watches[revision], fixture->store, revision));
        seen[revision] = fixture_contents(fixture, "", revision);
    }
    join_writers(writers, &model);

    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        assert_events(store_recorder_stop(&watches[revision], &fixture->arena), &model, "",
                      revision, LAST_REVISION);
        assert_contents(seen[revision], &model, "", revision);
    }
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        assert_ok(store_compact(fixture->store, revision));
        if (fixture->options.folder && revision % 10 == 0)
            fixture_reopen(fixture);
        check_revision(&model, revision);
        store_recorder late;
        assert_error(store_recorder_start(&late, fixture->store, revision - 1), LW_ERROR_EXPIRED,
                     "compacted");
    }
    assert_int_equal(fixture_status(fixture).history_bytes, 0);
    free_model(&model);
}

/* A watch that compaction overtakes is refused or lost. It never has a gap. */
STORE_TEST(maintenance_under_load_loses_nothing) {
    fixture->options.history_bytes = 2 * LARGE_VALUE;
    fixture_reopen(fixture);
    model model = {fixture};
    writer writers[WRITERS];
    store_recorder watches[LAST_REVISION + 1];
    start_writers(writers, &model, 100);
    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        wait_for_revision(fixture, revision);
        int64_t after = revision % 2 ? revision : store_compacted_revision(fixture->store);
        succeeds(&model, store_recorder_start(&watches[revision], fixture->store, after),
                 LW_ERROR_EXPIRED);
        assert_ok(store_compact(fixture->store, revision / 2));
        if (revision % 20 == 0)
            assert_ok(embedded_defragment(fixture->store));
    }
    join_writers(writers, &model);

    for (int64_t revision = 1; revision <= LAST_REVISION; revision++) {
        store_recorder *watch = &watches[revision];
        bool has_begun = watch->watch != NULL;
        const char *events = store_recorder_stop(watch, &fixture->arena);
        int64_t last = has_begun && !watch->is_lost ? LAST_REVISION : watch->revision;
        assert_events(events, &model, "", watch->after > 0 ? watch->after : 1, last);
    }
    if (fixture->options.folder)
        fixture_reopen(fixture);
    check_revision(&model, LAST_REVISION);
    free_model(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_STORE(every_revision_matches_the_model),
        ON_EVERY_STORE(maintenance_under_load_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
