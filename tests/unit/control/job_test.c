#include "check.h"

#include "workloads/job/plan.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    START_MS = 1000 * 1000,
    MANY = 600,
};

static lw_object *ended_pod(int number, const char *phase, int64_t ended_ms) {
    char uid[16];
    snprintf(uid, sizeof uid, "%d", number);
    lw_object *pod = NULL;
    assert_ok(lw_object_build(&pod,
                              "{metadata: {uid: %s, finalizers: [%s]}, status: {phase: %s,"
                              " containerStatuses: [{state: {terminated: {finishedAt: %t}}}]}}",
                              uid, TRACKING_FINALIZER, phase, ended_ms));
    return pod;
}

/* Plans for one pod that ends at `now_ms`, and returns how long its replacement must wait. */
static int64_t wait_after(const char *phase, failure_streak *streak, int64_t now_ms) {
    lw_object *job = NULL;
    assert_ok(lw_object_build(&job, "{spec: {completions: 5, backoffLimit: 100}}"));
    lw_object *pod = ended_pod(1, phase, now_ms);
    job_plan plan;
    assert_ok(
        job_plan_make(&plan, job, (pod_list){(const lw_object *[]){pod}, 1}, *streak, now_ms));
    *streak = plan.streak;
    int64_t due_ms = plan.opening_count == 1 ? now_ms : plan.wake_ms;

    /* The pod has gone by then, and is remembered all the same. */
    for (int early = due_ms > now_ms; early >= 0; early--) {
        job_plan later;
        assert_ok(job_plan_make(&later, plan.job, (pod_list){0}, *streak, due_ms - early));
        assert_int_equal(later.opening_count, !early);
        job_plan_clear(&later);
    }
    job_plan_clear(&plan);
    lw_object_unref(pod);
    lw_object_unref(job);
    return due_ms - now_ms;
}

TEST(the_back_off_doubles_to_its_limit_and_ends_with_a_success) {
    static const int64_t seconds[] = {10, 20, 40, 80, 160, 320, 600, 600};
    failure_streak streak = {0};
    int64_t now_ms = START_MS;
    for (size_t i = 0; i < COUNT_OF(seconds); i++, now_ms += START_MS)
        assert_int_equal(wait_after("Failed", &streak, now_ms), seconds[i] * 1000);
    assert_int_equal(wait_after("Succeeded", &streak, now_ms), 0);
    assert_int_equal(wait_after("Failed", &streak, now_ms + START_MS), 10 * 1000);
}

TEST(only_listed_pods_are_released_and_a_repeat_changes_nothing) {
    lw_object *job = NULL;
    assert_ok(lw_object_build(&job, "{spec: {completions: %d}}", MANY));
    const lw_object *pods[MANY];
    for (int i = 0; i < MANY; i++)
        pods[i] = ended_pod(i, "Succeeded", START_MS);

    job_plan first;
    assert_ok(job_plan_make(&first, job, (pod_list){pods, MANY}, (failure_streak){0}, START_MS));
    const lw_object *listed = lw_object_get(first.job, "/status/uncountedTerminatedPods/succeeded");
    assert_int_equal(lw_object_count(listed), 500);
    assert_int_equal(first.releases.count, 500);
    for (size_t i = 0; i < first.releases.count; i++)
        assert_string_equal(lw_object_uid(first.releases.items[i]),
                            lw_object_string(lw_object_item(listed, i), "", ""));
    assert_null(job_final_condition(first.job));

    job_plan again;
    assert_ok(job_plan_make(&again, first.job, (pod_list){pods, MANY}, first.streak, 2 * START_MS));
    assert_ptr_equal(again.job, first.job);
    assert_int_equal(again.releases.count, 500);

    job_plan_clear(&again);
    job_plan_clear(&first);
    for (int i = 0; i < MANY; i++)
        lw_object_unref((lw_object *)pods[i]);
    lw_object_unref(job);
}

static void assert_holds(const index_set *set, uint64_t bits) {
    assert_int_equal(index_set_count(set), __builtin_popcountll(bits));
    for (int index = 0; index < 64; index++)
        assert_int_equal(index_set_has(set, index), bits >> index & 1);
}

TEST(an_index_set_agrees_with_a_bit_mask_and_with_its_text) {
    uint64_t seed = 1;
    index_set evens = {0};
    for (int index = 0; index < 64; index += 2)
        assert_ok(index_set_add(&evens, index));
    index_set set = {0};
    for (uint64_t bits = 0; bits != UINT64_MAX;) {
        int64_t index = (int64_t)random_below(&seed, 64);
        bits |= UINT64_C(1) << index;
        assert_ok(index_set_add(&set, index));
        assert_holds(&set, bits);
        assert_int_equal(index_set_count_common(&set, &evens),
                         __builtin_popcountll(bits & UINT64_C(0x5555555555555555)));

        char *text = NULL;
        index_set below = {0};
        assert_ok(index_set_to_text(&text, &set));
        assert_ok(index_set_add_text(&below, text, 40));
        assert_holds(&below, bits & ((UINT64_C(1) << 40) - 1));
        index_set_clear(&below);
        free(text);
    }
    assert_int_equal(set.range_count, 1);
    index_set_clear(&set);
    index_set_clear(&evens);
}

TEST(the_failure_log_keeps_streaks_apart_and_forgets_old_ones) {
    failure_log log = FAILURE_LOG_INITIALIZER;
    lw_object *owners[100];
    for (int i = 0; i < (int)COUNT_OF(owners); i++) {
        owners[i] = ended_pod(i, "", 0);
        assert_ok(failure_log_put(&log, owners[i], "a", (failure_streak){i, START_MS}, START_MS));
    }
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        assert_int_equal(failure_log_get(&log, owners[i], "a", START_MS).count, i);
        assert_int_equal(failure_log_get(&log, owners[i], "b", START_MS).count, 0);
        assert_int_equal(failure_log_get(&log, owners[i], "a", 10 * START_MS).count, 0);
        lw_object_unref(owners[i]);
    }
    failure_log_destroy(&log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_back_off_doubles_to_its_limit_and_ends_with_a_success),
        cmocka_unit_test(only_listed_pods_are_released_and_a_repeat_changes_nothing),
        cmocka_unit_test(an_index_set_agrees_with_a_bit_mask_and_with_its_text),
        cmocka_unit_test(the_failure_log_keeps_streaks_apart_and_forgets_old_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
