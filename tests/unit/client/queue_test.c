/* Runs under ThreadSanitizer. */
#include "check.h"
#include "fake_server.h"

#include "alloc.h"

#include <listwatch/queue.h>
#include <sched.h>

enum {
    KEY_COUNT = 6,
    WORKER_COUNT = 4,
};

static lw_queue *new_queue(void) {
    lw_queue *queue = NULL;
    assert_ok(lw_queue_new(&queue, NULL));
    return queue;
}

/* Keys are single letters. */
static void assert_hands_out(lw_queue *queue, const char *letters) {
    for (; *letters; letters++) {
        const char *key = NULL;
        assert_true(lw_queue_length(queue) > 0);
        assert_ok(lw_queue_get(&key, NULL, queue));
        assert_int_equal(key[0], *letters);
        lw_queue_done(queue, key);
    }
    assert_int_equal(lw_queue_length(queue), 0);
}

TEST(a_key_waits_once_and_by_priority) {
    lw_queue *queue = new_queue();
    for (const char *const *key = TEXT_LIST("a", "b", "a", "c", "d"); *key; key++)
        assert_ok(lw_queue_add(queue, *key));
    assert_ok(lw_queue_add_with_priority(queue, "e", INT32_MIN));
    assert_ok(lw_queue_add_with_priority(queue, "c", 1));
    assert_hands_out(queue, "cabde");
    lw_queue_free(queue);
}

TEST(a_key_added_while_worked_on_comes_round_afterwards) {
    lw_queue *queue = new_queue();
    const char *key = NULL;
    assert_ok(lw_queue_add(queue, "a"));
    assert_ok(lw_queue_get(&key, NULL, queue));
    assert_ok(lw_queue_add(queue, "a"));
    assert_ok(lw_queue_add(queue, "a"));
    assert_hands_out(queue, "");
    lw_queue_done(queue, key);
    assert_hands_out(queue, "a");
    lw_queue_free(queue);
}

TEST(the_earlier_of_two_delays_counts) {
    lw_queue *queue = new_queue();
    assert_ok(lw_queue_add_after(queue, "a", 300));
    assert_ok(lw_queue_add_after(queue, "b", 200));
    assert_ok(lw_queue_add_after(queue, "a", 100));
    assert_ok(lw_queue_add_after(queue, "b", LW_FOREVER));
    virtual_clock_advance(99);
    assert_hands_out(queue, "");
    virtual_clock_advance(101);
    assert_hands_out(queue, "ab");
    virtual_clock_advance(1000);
    assert_hands_out(queue, "");
    lw_queue_free(queue);
}

TEST(back_off_doubles_up_to_its_limit_until_the_key_is_forgotten) {
    lw_queue *queue = new_queue();
    assert_ok(lw_queue_add(queue, "a"));
    int64_t delay = 5;
    for (int failures = 1; failures <= 80; failures++) {
        const char *key = NULL;
        assert_ok(lw_queue_get(&key, NULL, queue));
        lw_queue_retry(queue, key);
        lw_queue_done(queue, key);
        assert_int_equal(lw_queue_failures(queue, "a"), failures);
        virtual_clock_advance(delay - 1);
        assert_int_equal(lw_queue_length(queue), 0);
        virtual_clock_advance(1);
        assert_int_equal(lw_queue_length(queue), 1);
        delay = delay * 2 < 300000 ? delay * 2 : 300000;
    }
    lw_queue_forget(queue, "a");
    assert_int_equal(lw_queue_failures(queue, "a"), 0);
    lw_queue_free(queue);
}

TEST(a_shutdown_leaves_only_what_was_ready) {
    lw_queue *queue = new_queue();
    lw_context *over = NULL;
    const char *key = "";
    assert_ok(lw_context_with_timeout(&over, NULL, 0));
    assert_ok(lw_queue_add(queue, "a"));
    assert_ok(lw_queue_add_after(queue, "b", 10));
    assert_error(lw_queue_get(&key, over, queue), LW_ERROR_DEADLINE_EXCEEDED, "");
    assert_error(lw_queue_drain(over, queue), LW_ERROR_DEADLINE_EXCEEDED, "");
    assert_ok(lw_queue_add(queue, "c"));
    virtual_clock_advance(10);
    assert_hands_out(queue, "a");
    assert_ok(lw_queue_get(&key, NULL, queue));
    assert_null(key);
    lw_context_free(over);
    lw_queue_free(queue);
}

TEST(a_failed_allocation_is_an_error_or_the_key_is_there) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_queue *queue = new_queue();
        char added[32] = "";
        alloc_fail_after(successes);
        for (char key[] = "a"; key[0] <= 'z'; key[0]++) {
            lw_error *err = lw_queue_add(queue, key);
            if (!err)
                added[strlen(added)] = key[0];
            lw_error_free(err);
        }
        left = alloc_fail_after(-1);
        assert_in_range(strlen(added), 25, 26);
        assert_hands_out(queue, added);
        lw_queue_free(queue);
    }
}

typedef struct workshop {
    lw_queue *queue;
    atomic_int wanted[KEY_COUNT]; /* rises before each addition */
    atomic_int served[KEY_COUNT];
    int visits[KEY_COUNT]; /* not atomic: two workers on one key would be a data race */
    atomic_int hands_on[KEY_COUNT];
    atomic_int overlaps;
} workshop;

typedef struct worker {
    thread thread;
    workshop *shop;
    lw_context *ctx;
    uint64_t seed;
} worker;

static void work(void *argument) {
    worker *self = argument;
    workshop *shop = self->shop;
    const char *key = NULL;
    lw_error *err = NULL;
    while (!(err = lw_queue_get(&key, self->ctx, shop->queue)) && key) {
        int slot = key[0] - 'a';
        shop->overlaps += shop->hands_on[slot]++;
        shop->visits[slot]++;
        shop->served[slot] = shop->wanted[slot];
        if (random_below(&self->seed, 2))
            sched_yield();
        if (random_below(&self->seed, 8) == 0)
            lw_queue_retry(shop->queue, key);
        else
            lw_queue_forget(shop->queue, key);
        shop->hands_on[slot]--;
        lw_queue_done(shop->queue, key);
    }
    lw_error_free(err);
}

static bool is_all_served(workshop *shop) {
    for (size_t slot = 0; slot < KEY_COUNT; slot++) {
        if (shop->served[slot] != shop->wanted[slot])
            return false;
    }
    return true;
}

static void add_at_random(workshop *shop, uint64_t *seed, uint64_t longest_delay) {
    for (uint64_t left = random_below(seed, 40); left > 0; left--) {
        uint64_t slot = random_below(seed, KEY_COUNT);
        shop->wanted[slot]++;
        assert_ok(lw_queue_add_after(shop->queue, (char[]){(char)('a' + slot), '\0'},
                                     (int64_t)random_below(seed, longest_delay + 1) * 100));
        if (random_below(seed, 4) == 0)
            sched_yield();
    }
}

TEST(no_addition_or_wake_up_is_lost_in_any_interleaving) {
    for (uint64_t round = 1; round <= 150; round++) {
        uint64_t seed = round;
        workshop shop = {.queue = new_queue()};
        worker workers[WORKER_COUNT];
        for (size_t i = 0; i < WORKER_COUNT; i++) {
            workers[i] = (worker){.shop = &shop, .seed = round * WORKER_COUNT + i};
            assert_ok(lw_context_new(&workers[i].ctx, NULL));
            assert_ok(thread_start(&workers[i].thread, "worker", work, &workers[i]));
        }

        /* A worker that leaves must not take a wake-up, or the only timer, with it. */
        for (size_t leaving = 1; leaving < WORKER_COUNT - round % 3; leaving++) {
            add_at_random(&shop, &seed, 2);
            lw_context_cancel(workers[leaving].ctx);
            EVENTUALLY_IN_TIME(is_all_served(&shop));
        }
        add_at_random(&shop, &seed, 0);
        assert_ok(lw_queue_drain(NULL, shop.queue));
        assert_true(is_all_served(&shop));
        assert_int_equal(shop.overlaps, 0);

        for (size_t i = 0; i < WORKER_COUNT; i++) {
            thread_join(&workers[i].thread);
            lw_context_free(workers[i].ctx);
        }
        lw_queue_free(shop.queue);
    }
}

int main(void) {
    virtual_clock_enable(true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_waits_once_and_by_priority),
        cmocka_unit_test(a_key_added_while_worked_on_comes_round_afterwards),
        cmocka_unit_test(the_earlier_of_two_delays_counts),
        cmocka_unit_test(back_off_doubles_up_to_its_limit_until_the_key_is_forgotten),
        cmocka_unit_test(a_shutdown_leaves_only_what_was_ready),
        cmocka_unit_test(a_failed_allocation_is_an_error_or_the_key_is_there),
        cmocka_unit_test(no_addition_or_wake_up_is_lost_in_any_interleaving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
