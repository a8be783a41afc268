/* Runs under ThreadSanitizer. */
#include "check.h"

#include "context.h"
#include "options.h"
#include "rest/client.h"
#include "thread.h"

#include <signal.h>

static void sleep_for_ever(void *ctx) {
    lw_context_sleep(ctx, LW_FOREVER);
}

static void sleep_for_an_hour(void *ctx) {
    lw_context_sleep(ctx, 3600 * 1000);
}

TEST(canceling_reaches_descendants_but_not_ancestors) {
    lw_context *root = NULL;
    lw_context *child = NULL;
    lw_context *grandchild = NULL;
    assert_ok(lw_context_new(&root, NULL));
    assert_ok(lw_context_new(&child, root));
    assert_ok(lw_context_new(&grandchild, child));
    thread sleeper = {0};
    assert_ok(thread_start(&sleeper, "sleeper", sleep_for_ever, grandchild));

    assert_null(lw_context_error(grandchild));
    lw_context_cancel(child);
    lw_context_free(child);
    thread_join(&sleeper);
    assert_error(lw_context_error(grandchild), LW_ERROR_CANCELED, "canceled");
    assert_false(lw_context_is_done(root));
    assert_false(lw_context_is_done(NULL));
    lw_context_free(root);
    lw_context_free(grandchild);
}

TEST(the_earliest_deadline_ends_a_sleep) {
    virtual_clock_enable(true);
    lw_context *parent = NULL;
    lw_context *child = NULL;
    assert_ok(lw_context_with_timeout(&parent, NULL, 500));
    assert_ok(lw_context_with_timeout(&child, parent, 9000));
    thread sleeper = {0};
    assert_ok(thread_start(&sleeper, "sleeper", sleep_for_an_hour, child));

    assert_int_equal(virtual_clock_await_sleepers(1), 500);
    virtual_clock_advance(499);
    assert_false(lw_context_is_done(child));
    virtual_clock_advance(1);
    thread_join(&sleeper);
    assert_error(lw_context_error(child), LW_ERROR_DEADLINE_EXCEEDED, "time");
    lw_context_free(child);
    lw_context_free(parent);
    virtual_clock_enable(false);
}

typedef struct meeting {
    pthread_mutex_t mutex;
    condition changed;
    lw_context *ctx;
    bool was_signalled;
} meeting;

static void wait_for_an_hour(void *argument) {
    meeting *self = argument;
    pthread_mutex_lock(&self->mutex);
    self->was_signalled = condition_wait(&self->changed, &self->mutex, self->ctx,
                                         library_deadline_after(3600 * 1000));
    pthread_mutex_unlock(&self->mutex);
}

TEST(a_late_signal_may_meet_a_sleeper_that_has_woken) {
    virtual_clock_enable(true);
    for (int round = 0; round < 100; round++) {
        meeting both = {.mutex = PTHREAD_MUTEX_INITIALIZER};
        condition_init(&both.changed);
        assert_ok(lw_context_new(&both.ctx, NULL));
        thread sleeper = {0};
        assert_ok(thread_start(&sleeper, "sleeper", wait_for_an_hour, &both));
        int64_t remaining = virtual_clock_await_sleepers(1);

        list due;
        list_init(&due);
        pthread_mutex_lock(&both.mutex);
        condition_signal_later(&both.changed, &due);
        if (round % 2)
            lw_context_cancel(both.ctx);
        else
            virtual_clock_advance(remaining);
        unlock_and_wake(&both.mutex, &due);
        thread_join(&sleeper);
        assert_true(both.was_signalled);
        lw_context_free(both.ctx);
    }
    virtual_clock_enable(false);
}

static lw_context *_Atomic signalled;

static void cancel_on_signal(int number) {
    (void)number;
    lw_context_cancel(signalled); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe */
}

static void send_signal(void *target) {
    pthread_kill(*(pthread_t *)target, SIGUSR1);
}

/* The handler interrupts the very thread that is adding and removing children. */
TEST(a_signal_handler_may_cancel_at_any_moment) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = cancel_on_signal}, NULL);
    pthread_t self = pthread_self();
    for (int round = 0; round < 100; round++) {
        lw_context *ctx = NULL;
        assert_ok(lw_context_new(&ctx, NULL));
        signalled = ctx;
        thread sleeper = {0};
        thread sender = {0};
        assert_ok(thread_start(&sleeper, "sleeper", sleep_for_ever, ctx));
        assert_ok(thread_start(&sender, "sender", send_signal, &self));
        for (bool is_alive = true; is_alive;) {
            lw_context *child = NULL;
            assert_ok(lw_context_new(&child, ctx));
            is_alive = !lw_context_is_done(child);
            lw_context_free(child);
        }
        thread_join(&sender);
        thread_join(&sleeper);
        lw_context_free(ctx);
    }
}

static void take_turn(void *client) {
    lw_error_free(client_await_turn(client, NULL));
}

TEST(the_rate_limit_lets_a_burst_through_and_then_spaces_requests) {
    const lw_client_options options = {
        .size = sizeof options,
        .kubeconfig_text = "{current-context: c, contexts: [{name: c, context: {cluster: c}}], "
                           "clusters: [{name: c, cluster: {server: 'http://cluster.test'}}]}",
        .requests_per_second = 4,
        .burst = 3,
    };
    lw_client *client = NULL;
    lw_context *over = NULL;
    virtual_clock_enable(true);
    assert_ok(lw_client_new(&client, &options));
    assert_ok(lw_context_with_timeout(&over, NULL, 0));

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < options.burst; i++)
            assert_ok(client_await_turn(client, over));
        assert_error(client_await_turn(client, over), LW_ERROR_DEADLINE_EXCEEDED, "rate limit");
        thread waiter = {0};
        assert_ok(thread_start(&waiter, "waiter", take_turn, client));
        assert_int_equal(virtual_clock_await_sleepers(1), 250);
        virtual_clock_advance(60 * 1000);
        thread_join(&waiter);
    }
    lw_context_free(over);
    lw_client_free(client);
    virtual_clock_enable(false);
}

TEST(options_may_be_older_or_newer_than_the_library) {
    typedef struct {
        size_t size;
        int64_t first;
        int64_t second;
    } known_options;
    known_options read;
    struct {
        known_options known;
        int64_t third;
    } given = {{offsetof(known_options, second), 1, 2}};

    assert_ok(OPTIONS_READ(&read, &given.known));
    assert_true(read.first == 1 && read.second == 0);
    given.known.size = sizeof given;
    assert_ok(OPTIONS_READ(&read, &given.known));
    assert_int_equal(read.second, 2);
    given.third = 3;
    assert_error(OPTIONS_READ(&read, &given.known), LW_ERROR_BAD_INPUT, "newer");
    given.known.size = sizeof(void *);
    assert_error(OPTIONS_READ(&read, &given.known), LW_ERROR_BAD_INPUT, "size");
    given.known.size = 0;
    assert_error(OPTIONS_READ(&read, &given.known), LW_ERROR_BAD_INPUT, "size");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(canceling_reaches_descendants_but_not_ancestors),
        cmocka_unit_test(the_earliest_deadline_ends_a_sleep),
        cmocka_unit_test(a_late_signal_may_meet_a_sleeper_that_has_woken),
        cmocka_unit_test(a_signal_handler_may_cancel_at_any_moment),
        cmocka_unit_test(the_rate_limit_lets_a_burst_through_and_then_spaces_requests),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
