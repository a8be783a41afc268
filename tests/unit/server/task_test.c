/* Runs under ThreadSanitizer. */
#include "check.h"

#include "loop/task.h"

enum {
    RUNNERS = 200
};

/* Each runner waits for the one before it, which is on the other loop. */
typedef struct runner {
    latch turn;
    int *baton;
    int saw;
} runner;

static void run_leg(void *argument) {
    runner *self = argument;
    latch_wait(&self->turn);
    task_yield();
    self->saw = (*self->baton)++;
    latch_open(&self[1].turn);
}

TEST(latches_order_tasks_across_loops) {
    static runner runners[RUNNERS + 1];
    loop *loops[2];
    int baton = 0;
    assert_ok(loop_start(&loops[0], "first"));
    assert_ok(loop_start(&loops[1], "second"));
    for (int i = RUNNERS - 1; i >= 0; i--) {
        runners[i].baton = &baton;
        task_spawn(loops[i % 2], run_leg, &runners[i]);
    }
    latch_open(&runners[0].turn);
    latch_wait(&runners[RUNNERS].turn);
    for (int i = 0; i < RUNNERS; i++)
        assert_int_equal(runners[i].saw, i);
    loop_finish(loops[0]);
    loop_finish(loops[1]);
}

typedef struct errand {
    job job;
    latch done;
    const struct errand *follows;
} errand;

static void run_errand(job *work) {
    errand *self = CONTAINER_OF(work, errand, job);
    assert_true(!self->follows || self->follows->done.is_open);
    latch_open(&self->done);
}

static void queue_bulk_first(void *argument) {
    errand *errands = argument;
    loop_last_in_turn(&errands[1].job);
    loop_at_turn_end(&errands[0].job);
}

TEST(bulk_work_comes_after_the_rest_of_its_turn) {
    errand errands[] = {{.job.run = run_errand}, {.job.run = run_errand, .follows = errands}};
    loop *only = NULL;
    assert_ok(loop_start(&only, "only"));
    task_spawn(only, queue_bulk_first, errands);
    latch_wait(&errands[1].done);
    loop_finish(only);
}

typedef struct napper {
    latch is_asleep;
    latch alarm;
    loop *woke_on;
} napper;

static void tell_asleep(void *argument) {
    latch_open(&((napper *)argument)->is_asleep);
}

static void nap(void *argument) {
    napper *self = argument;
    task_spawn(loop_current(), tell_asleep, self);
    latch_wait(&self->alarm);
    self->woke_on = loop_current();
}

TEST(tasks_that_are_woken_together_return_to_their_own_loops) {
    static napper nappers[RUNNERS];
    loop *loops[2];
    list tasks;
    list_init(&tasks);
    assert_ok(loop_start(&loops[0], "first"));
    assert_ok(loop_start(&loops[1], "second"));
    for (int i = 0; i < RUNNERS; i++) {
        task_spawn(loops[i % 2], nap, &nappers[i]);
        latch_wait(&nappers[i].is_asleep);
        latch_open_quietly(&nappers[i].alarm, &tasks);
    }
    assert_null(nappers[0].woke_on);

    const uintptr_t homes[] = {(uintptr_t)loops[0], (uintptr_t)loops[1]};
    tasks_wake(&tasks);
    loop_finish(loops[0]);
    loop_finish(loops[1]);
    for (int i = 0; i < RUNNERS; i++)
        assert_int_equal((uintptr_t)nappers[i].woke_on, homes[i % 2]);
}

static void wait_in_vain(void *timed_out) {
    latch never = {0};
    *(bool *)timed_out = !latch_wait_for(&never, 1);
}

TEST(a_wait_can_time_out_and_a_loop_outlasts_its_tasks) {
    bool thread_timed_out = false;
    wait_in_vain(&thread_timed_out);
    assert_true(thread_timed_out);

    loop *only = NULL;
    bool task_timed_out = false;
    assert_ok(loop_start(&only, "only"));
    task_spawn(only, wait_in_vain, &task_timed_out);
    loop_finish(only);
    assert_true(task_timed_out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(latches_order_tasks_across_loops),
        cmocka_unit_test(bulk_work_comes_after_the_rest_of_its_turn),
        cmocka_unit_test(tasks_that_are_woken_together_return_to_their_own_loops),
        cmocka_unit_test(a_wait_can_time_out_and_a_loop_outlasts_its_tasks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
