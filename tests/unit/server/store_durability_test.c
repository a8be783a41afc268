/* The store on disk: restarts, crashes, a failing disk, and files that it must leave alone. */
#include "file.h"
#include "store_fixture.h"

#include <errno.h>
#include <inttypes.h>
#include <lmdb.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MEBIBYTE = 1 << 20,
    WRITERS = 8,
    CRASHES = 6,
    VALUE_SIZE = 6000,
};

static atomic_bool syncs_fail;

/* Stands in for the C library's, which is the one that LMDB calls. */
__attribute__((visibility("default"))) int fdatasync(int descriptor) {
    if (!syncs_fail)
        return (int)syscall(SYS_fdatasync, descriptor);
    errno = EIO;
    return -1;
}

static const char *path_of(store_fixture *fixture, const char *name) {
    return arena_printf(&fixture->arena, "%s/%s", fixture->options.folder, name);
}

static void close_store(store_fixture *fixture) {
    store_close(fixture->store);
    fixture->store = NULL;
}

static lw_error *try_create(store_fixture *fixture, const char *key, const char *value) {
    int64_t revision = 0;
    return store_write(&revision, fixture->store, &(store_change){key, bytes_of(value)});
}

STORE_TEST(a_restart_keeps_values_history_and_the_revision) {
    const char *large = fixture_filler(fixture, 'x', 3 * MEBIBYTE); /* outgrows the first map */
    fixture_write(fixture, "/large", large, 0);
    int64_t last = fixture_write(fixture, "/k", NULL, fixture_write(fixture, "/k", "1", 0));
    const char *history = fixture_history(fixture, "", 1);
    embedded_status before = fixture_status(fixture);
    fixture_reopen(fixture);
    assert_true(text_equal(fixture_history(fixture, "", 1), history));
    assert_int_equal(fixture_status(fixture).live_bytes, before.live_bytes);
    assert_int_equal(fixture_status(fixture).history_bytes, before.history_bytes);

    /* No record of the last revision is left, and yet it is not used again. */
    assert_ok(store_compact(fixture->store, last));
    fixture_reopen(fixture);
    assert_int_equal(fixture_write(fixture, "/k", "2", 0), last + 1);
}

STORE_TEST(lifetimes_outlast_a_restart) {
    int64_t revision = 0;
    for (int i = 0; i < 20; i++) {
        const char *key = arena_printf(&fixture->arena, "/%s/%d", i % 3 ? "brief" : "long", i);
        const store_change change = {key, bytes_of("v"), .lifetime_seconds = i % 3 ? 1 : 9999 - i};
        assert_ok(store_write(&revision, fixture->store, &change));
    }
    const char *lasting = fixture_contents(fixture, "/long/", 0);
    fixture_reopen(fixture);
    assert_eventually(text_equal(fixture_contents(fixture, "", 0), lasting));
}

STORE_TEST(the_folder_is_private_and_has_one_user) {
    struct stat status;
    assert_int_equal(stat(fixture->options.folder, &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0700);
    assert_int_equal(stat(path_of(fixture, "data.mdb"), &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0600);
    store *second = NULL;
    assert_error(embedded_open(&second, &fixture->options), EMBEDDED_ERROR_LOCKED, "in use");
}

STORE_TEST(a_draft_lasts_only_once_it_is_installed) {
    close_store(fixture);
    unlink(path_of(fixture, "data.mdb"));
    fixture->options.begins_as_draft = true;
    fixture_reopen(fixture);
    fixture_write(fixture, "/lost", "1", 0);
    syncs_fail = true;
    assert_error(embedded_install(fixture->store), LW_ERROR_SYSTEM, "Input/output error");
    syncs_fail = false;

    fixture_reopen(fixture);
    fixture_write(fixture, "/kept", "2", 0);
    assert_ok(embedded_install(fixture->store));
    syncs_fail = true;
    assert_error(try_create(fixture, "/unsynced", "3"), LW_ERROR_SYSTEM, "Input/output error");
    syncs_fail = false;

    fixture_reopen(fixture);
    assert_ok(embedded_install(fixture->store));
    assert_string_equal(fixture_contents(fixture, "", 0), "/kept=2 ");
}

STORE_TEST(a_failed_sync_acknowledges_nothing) {
    store_recorder watch;
    assert_ok(store_recorder_start(&watch, fixture->store, 1));
    syncs_fail = true;
    assert_error(try_create(fixture, "/lost", "1"), LW_ERROR_SYSTEM, "Input/output error");
    assert_error(embedded_defragment(fixture->store), LW_ERROR_SYSTEM, "Input/output error");
    syncs_fail = false;
    assert_false(file_exists(path_of(fixture, "draft.mdb")));
    assert_string_equal(fixture_contents(fixture, "", 0), "");

    fixture_write(fixture, "/kept", "2", 0);
    assert_string_equal(store_recorder_stop(&watch, &fixture->arena), "2:/kept=2<-@0 ");
    fixture_reopen(fixture);
    assert_string_equal(fixture_contents(fixture, "", 0), "/kept=2 ");
}

STORE_TEST(a_file_that_cannot_grow_fails_only_the_write) {
    const char *large = fixture_filler(fixture, 'x', 2 * MEBIBYTE);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MEBIBYTE, usual.rlim_max});
    lw_error *large_err = try_create(fixture, "/large", large);
    lw_error *small_err = try_create(fixture, "/small", "1");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_error(large_err, LW_ERROR_SYSTEM, "File too large");
    assert_ok(small_err);
    assert_int_equal(fixture_write(fixture, "/large", large, 0), 3);
}

static void assert_refused(store_fixture *fixture, const char *words) {
    buffer before = {0};
    buffer after = {0};
    assert_ok(file_read(&before, path_of(fixture, "data.mdb"), SIZE_MAX));
    assert_error(embedded_open(&fixture->store, &fixture->options), LW_ERROR_BAD_INPUT, words);
    assert_ok(file_read(&after, path_of(fixture, "data.mdb"), SIZE_MAX));
    assert_true(bytes_equal(buffer_bytes(&before), buffer_bytes(&after)));
    buffer_free(&before);
    buffer_free(&after);
}

static void put_with_lmdb(store_fixture *fixture, bytes key, bytes value) {
    MDB_env *environment = NULL;
    MDB_txn *transaction = NULL;
    MDB_dbi table = 0;
    assert_int_equal(mdb_env_create(&environment), 0);
    assert_int_equal(
        mdb_env_open(environment, path_of(fixture, "data.mdb"), MDB_NOSUBDIR | MDB_NOLOCK, 0600),
        0);
    assert_int_equal(mdb_txn_begin(environment, NULL, 0, &transaction), 0);
    assert_int_equal(mdb_dbi_open(transaction, NULL, 0, &table), 0);
    assert_int_equal(mdb_put(transaction, table, &(MDB_val){key.length, (char *)key.data},
                             &(MDB_val){value.length, (char *)value.data}, 0),
                     0);
    assert_int_equal(mdb_txn_commit(transaction), 0);
    mdb_env_close(environment);
}

STORE_TEST(newer_and_foreign_files_are_refused) {
    close_store(fixture);
    put_with_lmdb(fixture, (bytes){(char[9]){0}, 9},
                  (bytes){"listwatch store\0\0\0\0\0\0\0\0\2", 24});
    assert_refused(fixture, "data.mdb has format 2, from a newer listwatch");

    unlink(path_of(fixture, "data.mdb"));
    put_with_lmdb(fixture, bytes_of("another program's"), bytes_of("data"));
    assert_refused(fixture, "data.mdb is not a listwatch store");

    assert_ok(file_replace(path_of(fixture, "data.mdb"),
                           bytes_of(fixture_filler(fixture, 'x', 50000)), 0600));
    assert_refused(fixture, "data.mdb is not a listwatch store");
}

STORE_TEST(a_truncated_file_is_refused) {
    fixture_write(fixture, "/k", fixture_filler(fixture, 'x', MEBIBYTE), 0);
    close_store(fixture);
    const off_t sizes[] = {MEBIBYTE, 8192, 5000, 100, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(path_of(fixture, "data.mdb"), sizes[i]), 0);
        assert_refused(fixture, "truncated");
    }
}

/* In the child, each writer counts up in a key of its own, and reports every acknowledgement. */
typedef struct count {
    int64_t writer;
    int64_t value;
    int64_t revision;
} count;

static store *child_store;
static int child_reports;

static count read_count(store *store, int64_t writer) {
    arena arena = {0};
    store_page page = {0};
    const store_range range = {arena_printf(&arena, "/count/%" PRId64, writer)};
    assert_ok(store_read(&page, store, &arena, &range));
    count found = {writer};
    if (page.count > 0) {
        const store_entry *entry = &page.entries[0];
        assert_int_equal(entry->value.length, VALUE_SIZE);
        assert_true(text_to_int64(arena_copy(&arena, entry->value.data, VALUE_SIZE), &found.value));
        found.revision = entry->revision;
    }
    arena_free(&arena);
    return found;
}

static void *count_up(void *argument) {
    count last = read_count(child_store, (intptr_t)argument);
    for (;;) {
        arena arena = {0};
        const store_change change = {
            arena_printf(&arena, "/count/%" PRId64, last.writer),
            bytes_of(arena_printf(&arena, "%0*" PRId64, VALUE_SIZE, ++last.value)),
            last.revision,
        };
        if (store_write(&last.revision, child_store, &change) ||
            file_write_all(child_reports, (bytes){(char *)&last, sizeof last}) != 0)
            _exit(1);
        arena_free(&arena);
    }
}

static void run_child(const embedded_options *options, int reports) {
    child_reports = reports;
    if (embedded_open(&child_store, options))
        _exit(1);
    for (intptr_t writer = 0; writer < WRITERS; writer++)
        pthread_create(&(pthread_t){0}, NULL, count_up, (void *)writer);
    while (!embedded_defragment(child_store))
        continue;
    _exit(1);
}

static void crash_a_child(count *acknowledged, store_fixture *fixture, uint64_t after_writes) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        close(ends[0]);
        run_child(&fixture->options, ends[1]);
    }
    close(ends[1]);
    count report;
    for (uint64_t seen = 0; read(ends[0], &report, sizeof report) == sizeof report; seen++) {
        acknowledged[report.writer] = report;
        if (seen == after_writes)
            kill(child, SIGKILL);
    }
    close(ends[0]);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

STORE_TEST(being_killed_loses_no_acknowledged_write) {
    fixture->options.history_bytes = 10 * VALUE_SIZE;
    count known[WRITERS] = {0};
    uint64_t seed = 1;
    for (int crash = 0; crash < CRASHES; crash++) {
        close_store(fixture);
        crash_a_child(known, fixture, 10 + random_below(&seed, 150));
        fixture_reopen(fixture);
        assert_false(file_exists(path_of(fixture, "draft.mdb")));

        int64_t writes = 0;
        for (int writer = 0; writer < WRITERS; writer++) {
            count found = read_count(fixture->store, writer);
            assert_in_range(found.value, known[writer].value, known[writer].value + 1);
            known[writer] = found;
            writes += found.value;
        }
        assert_int_equal(fixture_status(fixture).revision, 1 + writes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DISK(a_restart_keeps_values_history_and_the_revision),
        ON_DISK(lifetimes_outlast_a_restart),
        ON_DISK(the_folder_is_private_and_has_one_user),
        ON_DISK(a_draft_lasts_only_once_it_is_installed),
        ON_DISK(a_failed_sync_acknowledges_nothing),
        ON_DISK(a_file_that_cannot_grow_fails_only_the_write),
        ON_DISK(newer_and_foreign_files_are_refused),
        ON_DISK(a_truncated_file_is_refused),
        ON_DISK(being_killed_loses_no_acknowledged_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
