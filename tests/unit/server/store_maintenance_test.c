/* Compaction by itself, defragmentation, backup and restore. */
/* Runs under ThreadSanitizer. */
#include "clock.h"
#include "store_fixture.h"

enum {
    MEBIBYTE = 1 << 20,
    PIECE_SIZE = 4093, /* so that pieces end in the middle of things */
};

static const char *numbered(store_fixture *fixture, int number) {
    return arena_printf(&fixture->arena, "/r/pods/%03d", number);
}

static bytes finish_backup(store_fixture *fixture, embedded_backup *backup) {
    buffer whole = {0};
    for (bool is_last = false; !is_last;)
        assert_ok(embedded_backup_next(&whole, &is_last, backup));
    embedded_backup_end(backup);
    bytes kept = {arena_copy(&fixture->arena, whole.data, whole.length), whole.length};
    buffer_free(&whole);
    return kept;
}

static bytes take_backup(store_fixture *fixture) {
    embedded_backup *backup = NULL;
    assert_ok(embedded_backup_start(&backup, fixture->store));
    return finish_backup(fixture, backup);
}

static lw_error *read_piece(bytes *out, void *context) {
    bytes *rest = context;
    *out = (bytes){rest->data, rest->length < PIECE_SIZE ? rest->length : PIECE_SIZE};
    *rest = (bytes){rest->data + out->length, rest->length - out->length};
    return NULL;
}

static lw_error *restore(store_fixture *fixture, bytes backup) {
    return embedded_restore(fixture->store, (backup_source){read_piece, &backup});
}

static void reopen_if_on_disk(store_fixture *fixture) {
    if (fixture->options.folder)
        fixture_reopen(fixture);
}

STORE_TEST(the_file_stops_growing_under_churn) {
    fixture->options.history_bytes = MEBIBYTE;
    fixture_reopen(fixture);
    const char *filler = fixture_filler(fixture, 'x', 100000);
    uint64_t seed = 1;
    int64_t revision = 0;
    for (int i = 0; i < 500; i++) /* some 35 MB */
        revision = fixture_write(fixture, "/k", filler + random_below(&seed, 60000), revision);
    assert_eventually(fixture_status(fixture).history_bytes <= MEBIBYTE);
    assert_in_range(fixture_status(fixture).history_bytes, MEBIBYTE / 2, MEBIBYTE);
    assert_in_range(fixture_status(fixture).file_bytes, MEBIBYTE, 4 * MEBIBYTE);
}

STORE_TEST(history_ages_across_a_restart) {
    int64_t revision = fixture_write(fixture, "/k", "2", fixture_write(fixture, "/k", "1", 0));
    fixture->options.history_age_ms = 3600 * MILLISECONDS_PER_SECOND;
    fixture_reopen(fixture);
    assert_int_equal(store_compacted_revision(fixture->store), 0);
    fixture->options.history_age_ms = 20;
    fixture_reopen(fixture);
    assert_eventually(fixture_status(fixture).history_bytes == 0);
    assert_int_equal(store_compacted_revision(fixture->store), revision);
    assert_string_equal(fixture_contents(fixture, "", 0), "/k=2 ");
}

/* Writes `count` large values, and leaves no trace of all but the first `kept`. */
static void fill_and_thin_out(store_fixture *fixture, int count, int kept) {
    const char *filler = fixture_filler(fixture, 'x', MEBIBYTE / 2);
    for (int i = 0; i < count; i++)
        fixture_write(fixture, numbered(fixture, i), filler, 0);
    for (int i = kept; i < count; i++)
        fixture_write(fixture, numbered(fixture, i), NULL, 2 + i);
    assert_ok(store_compact(fixture->store, fixture_status(fixture).revision));
}

STORE_TEST(defragmenting_gives_space_back_and_keeps_history) {
    fill_and_thin_out(fixture, 30, 10);
    int64_t compacted = store_compacted_revision(fixture->store);
    fixture_write(fixture, "/k", NULL, fixture_write(fixture, "/k", "1", 0));
    const char *contents = fixture_contents(fixture, "", 0);
    const char *history = fixture_history(fixture, "", compacted);
    embedded_status before = fixture_status(fixture);

    assert_ok(embedded_defragment(fixture->store));
    reopen_if_on_disk(fixture);
    assert_true(fixture_status(fixture).file_bytes < before.file_bytes / 2);
    assert_int_equal(store_compacted_revision(fixture->store), compacted);
    assert_true(text_equal(fixture_contents(fixture, "", 0), contents));
    assert_string_equal(fixture_history(fixture, "", compacted), history);
    assert_int_equal(fixture_write(fixture, "/k", "2", 0), before.revision + 1);
}

STORE_TEST(a_store_in_memory_shrinks_by_itself) {
    fill_and_thin_out(fixture, 50, 1);
    assert_eventually(fixture_status(fixture).file_bytes <= 2 * MEBIBYTE);
    assert_int_equal(strlen(fixture_contents(fixture, "", 0)),
                     strlen("/r/pods/000= ") + (MEBIBYTE / 2));
}

STORE_TEST(a_backup_is_of_one_revision_and_holds_compaction_off) {
    fixture->options.history_bytes = 1;
    fixture_reopen(fixture);
    fill_and_thin_out(fixture, 12, 12);
    const char *contents = fixture_contents(fixture, "", 0);
    embedded_backup *backup = NULL;
    assert_ok(embedded_backup_start(&backup, fixture->store));
    for (int i = 0; i < 12; i++)
        fixture_write(fixture, numbered(fixture, i), i % 2 ? "later" : NULL, 2 + i);
    bytes saved = finish_backup(fixture, backup);
    assert_eventually(fixture_status(fixture).history_bytes == 0);

    assert_ok(restore(fixture, saved));
    assert_true(text_equal(fixture_contents(fixture, "", 0), contents));
}

STORE_TEST(a_backup_that_is_overtaken_fails) {
    embedded_backup *backup = NULL;
    assert_ok(embedded_backup_start(&backup, fixture->store));
    assert_ok(store_compact(fixture->store, fixture_write(fixture, "/k", "1", 0)));
    buffer piece = {0};
    assert_error(embedded_backup_next(&piece, &(bool){false}, backup), LW_ERROR_EXPIRED, "backup");
    embedded_backup_end(backup);
    buffer_free(&piece);
}

STORE_TEST(no_old_revision_means_anything_after_a_restore) {
    int64_t old = 0;
    assert_ok(store_write(&old, fixture->store, &(store_change){"/a", bytes_of("1"), .user = "u"}));
    bytes backup = take_backup(fixture);
    int64_t last = fixture_write(fixture, "/b", "2", 0);
    store_recorder watch;
    assert_ok(store_recorder_start(&watch, fixture->store, last));

    int64_t start_us = clock_unix_us();
    assert_ok(restore(fixture, backup));
    assert_true(store_recorder_is_lost(&watch));
    fixture_write(fixture, "/c", "3", 0);
    assert_string_equal(store_recorder_stop(&watch, &fixture->arena), "");

    reopen_if_on_disk(fixture);
    assert_string_equal(fixture_contents(fixture, "", 0), "/a=1 /c=3 ");
    assert_error(store_recorder_start(&watch, fixture->store, last), LW_ERROR_EXPIRED, "compacted");
    assert_error(store_write(&last, fixture->store, &(store_change){"/a", bytes_of("x"), old}),
                 LW_ERROR_CONFLICT, "/a");
    store_page page;
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &(store_range){"/a"}));
    assert_in_range(page.entries[0].revision, start_us, store_compacted_revision(fixture->store));
    assert_string_equal(page.entries[0].origin.user, "u");
}

typedef struct slow_upload {
    store_fixture *fixture;
    bytes backup;
    bytes rest;
} slow_upload;

/* Uses the store just before the upload ends. */
static lw_error *read_and_meddle(bytes *out, void *context) {
    slow_upload *self = context;
    if (self->rest.length == 0) {
        fixture_write(self->fixture, "/meanwhile", "1", 0);
        assert_error(restore(self->fixture, self->backup), LW_ERROR_CONFLICT, "being restored");
        assert_error(embedded_defragment(self->fixture->store), LW_ERROR_CONFLICT,
                     "being restored");
        assert_string_equal(fixture_contents(self->fixture, "", 0), "/a=2 /meanwhile=1 ");
    }
    return read_piece(out, &self->rest);
}

STORE_TEST(the_store_serves_during_a_restore) {
    int64_t revision = fixture_write(fixture, "/a", "1", 0);
    bytes backup = take_backup(fixture);
    fixture_write(fixture, "/a", "2", revision);
    slow_upload upload = {fixture, backup, backup};
    assert_ok(embedded_restore(fixture->store, (backup_source){read_and_meddle, &upload}));
    assert_string_equal(fixture_contents(fixture, "", 0), "/a=1 ");
}

static bool is_vouched_for(store_fixture *fixture, const char *key) {
    store_page page = {0};
    assert_ok(store_read(&page, fixture->store, &fixture->arena, &(store_range){key}));
    assert_int_equal(page.count, 1);
    return page.entries[0].is_vouched_for;
}

STORE_TEST(a_writers_word_outlasts_all_but_a_restore) {
    const store_change change = {"/vouched", bytes_of("{}"), .is_vouched_for = true};
    assert_ok(store_write(&(int64_t){0}, fixture->store, &change));
    fixture_write(fixture, "/other", "{}", 0);
    assert_ok(embedded_defragment(fixture->store));
    reopen_if_on_disk(fixture);
    assert_true(is_vouched_for(fixture, "/vouched"));
    assert_false(is_vouched_for(fixture, "/other"));

    assert_ok(restore(fixture, take_backup(fixture)));
    assert_false(is_vouched_for(fixture, "/vouched"));
}

STORE_TEST(an_empty_backup_empties_the_store) {
    bytes backup = take_backup(fixture);
    fixture_write(fixture, "/a", "1", 0);
    assert_ok(restore(fixture, backup));
    int64_t revision = fixture_status(fixture).revision;
    reopen_if_on_disk(fixture);
    assert_string_equal(fixture_contents(fixture, "", 0), "");
    assert_int_equal(fixture_write(fixture, "/a", "1", 0), revision + 1);
}

STORE_TEST(any_damage_to_a_backup_changes_nothing) {
    fixture_write(fixture, "/a", "1", 0);
    fixture_write(fixture, "/b", "2", 0);
    bytes backup = take_backup(fixture);
    int64_t revision = fixture_write(fixture, "/c", "3", 0);

    char *copy = arena_copy(&fixture->arena, backup.data, backup.length);
    for (size_t i = 0; i < backup.length; i++) {
        assert_error(restore(fixture, (bytes){copy, i}), LW_ERROR_BAD_INPUT, "backup");
        copy[i] ^= 2;
        assert_error(restore(fixture, (bytes){copy, backup.length}), LW_ERROR_BAD_INPUT, "backup");
        copy[i] ^= 2;
    }
    assert_error(restore(fixture, (bytes){copy, backup.length + 1}), LW_ERROR_BAD_INPUT, "follows");
    copy[strlen("listwatch backup\n") + 7] = 2;
    assert_error(restore(fixture, (bytes){copy, backup.length}), LW_ERROR_BAD_INPUT, "newer");
    assert_int_equal(fixture_status(fixture).revision, revision);
    assert_string_equal(fixture_contents(fixture, "", 0), "/a=1 /b=2 /c=3 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_STORE(the_file_stops_growing_under_churn),
        ON_DISK(history_ages_across_a_restart),
        ON_EVERY_STORE(defragmenting_gives_space_back_and_keeps_history),
        IN_MEMORY(a_store_in_memory_shrinks_by_itself),
        ON_EVERY_STORE(a_backup_is_of_one_revision_and_holds_compaction_off),
        IN_MEMORY(a_backup_that_is_overtaken_fails),
        ON_EVERY_STORE(no_old_revision_means_anything_after_a_restore),
        ON_EVERY_STORE(the_store_serves_during_a_restore),
        ON_DISK(a_writers_word_outlasts_all_but_a_restore),
        ON_EVERY_STORE(an_empty_backup_empties_the_store),
        IN_MEMORY(any_damage_to_a_backup_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
