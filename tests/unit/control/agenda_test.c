/* Drives the scheduler's agenda by hand, in the orders that a real cluster gives only by luck. */
#include "check.h"

#include "alloc.h"
#include "scheduler/agenda.h"

#include <stdio.h>

static agenda subject;
static int version;

static int set_up(void **state) {
    (void)state;
    assert_ok(agenda_init(&subject, "ours"));
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    agenda_destroy(&subject);
    return 0;
}

static void add_node(const char *name, int cpu) {
    lw_object *node = NULL;
    assert_ok(lw_object_build(&node,
                              "{metadata: {name: %s, labels: {host: %s}},"
                              " status: {allocatable: {cpu: %d, pods: 10000}}}",
                              name, name, cpu));
    assert_ok(agenda_note_node(&subject, name, node));
    lw_object_unref(node);
}

/* A new version of a pod that asks for one core. `changes` is a template to merge into it. */
static void show_pod_as(bool is_initial, const char *name, const char *changes) {
    char text[sizeof "2147483647"];
    snprintf(text, sizeof text, "%d", ++version);
    lw_draft *draft = lw_draft_new(NULL);
    lw_draft_merge(draft,
                   "{metadata: {name: %s, uid: %s, resourceVersion: %s}, spec: {schedulerName:"
                   " 'ours', containers: [{name: 'c', resources: {requests: {cpu: 1}}}]}}",
                   name, name, text);
    lw_draft_merge(draft, changes);
    lw_object *pod = NULL;
    assert_ok(lw_draft_finish(&pod, draft));
    assert_ok(agenda_note_pod(&subject, name, pod, is_initial));
    lw_object_unref(pod);
}

static void show_pod(const char *name, const char *changes) {
    show_pod_as(false, name, changes);
}

static void delete_pod(const char *name) {
    assert_ok(agenda_note_pod(&subject, name, NULL, false));
}

/* Returns how many. */
static size_t take_turns(void) {
    size_t count = 0;
    for (; agenda_may_take_turn(&subject) && lw_queue_length(subject.turns) > 0; count++) {
        const char *key = NULL;
        assert_ok(lw_queue_get(&key, NULL, subject.turns));
        assert_ok(agenda_take_turn(&subject, key));
        lw_queue_done(subject.turns, key);
    }
    return count;
}

/* The node that it is bound to or assumed on, or "". */
static const char *node_of(const char *name) {
    take_turns();
    const model_pod *pod = name_tree_find(&subject.cluster.pods, name);
    return pod->node ? pod->node->name : "";
}

/* Takes `outcome`. */
static void assert_write(const char *name, pod_write_kind expected, lw_error *outcome) {
    take_turns();
    pod_write write;
    assert_ok(agenda_begin_write(&write, &subject, name));
    assert_int_equal(write.kind, expected);
    assert_ok(agenda_end_write(&subject, &write, outcome));
    pod_write_release(&write);
    lw_error_free(outcome);
}

static lw_error *lost_connection(void) {
    return lw_error_new(LW_ERROR_CONNECTION, "it broke");
}

TEST(a_binding_of_unknown_outcome_keeps_its_room_until_another_version_shows) {
    add_node("a", 1);
    show_pod("first", "{}");
    assert_write("first", WRITE_BINDING, error_with_unknown_outcome(lost_connection()));
    show_pod("urgent", "{spec: {priority: 9}}");
    assert_write("first", WRITE_FENCE, lost_connection());
    assert_write("first", WRITE_FENCE, NULL);
    assert_string_equal(node_of("urgent"), "");

    show_pod("first", "{}");
    assert_string_equal(node_of("urgent"), "a");
    assert_string_equal(node_of("first"), "");
}

TEST(a_binding_that_surely_failed_frees_its_room) {
    add_node("a", 1);
    show_pod("first", "{}");
    show_pod("second", "{}");
    assert_write("first", WRITE_BINDING, lw_error_new(LW_ERROR_FORBIDDEN, "no"));
    assert_string_equal(node_of("second"), "a");
}

TEST(nothing_is_placed_until_every_inherited_pod_is_settled) {
    add_node("a", 2);
    show_pod_as(true, "landed", "{}");
    show_pod_as(true, "fenced", "{}");
    assert_write("fenced", WRITE_FENCE, NULL);
    show_pod("fenced", "{}");
    show_pod("new", "{}");
    assert_string_equal(node_of("fenced"), "");

    show_pod("landed", "{spec: {nodeName: 'a'}}");
    assert_string_equal(node_of("fenced"), "a");
    assert_string_equal(node_of("new"), "");
}

TEST(a_pod_that_someone_else_binds_counts_where_it_went) {
    add_node("a", 1);
    show_pod("taken", "{}");
    assert_string_equal(node_of("taken"), "a");
    show_pod("taken", "{spec: {nodeName: 'b'}}");
    add_node("b", 1);
    show_pod("second", "{}");
    show_pod("third", "{}");
    assert_string_equal(node_of("second"), "a");
    assert_string_equal(node_of("third"), "");
}

TEST(a_late_answer_is_not_taken_for_that_of_a_namesake) {
    add_node("a", 1);
    show_pod("pod", "{}");
    take_turns();
    pod_write old;
    assert_ok(agenda_begin_write(&old, &subject, "pod"));
    show_pod("pod", "{metadata: {uid: 'anew'}}");
    assert_write("pod", WRITE_BINDING, NULL);

    lw_error *refusal = lw_error_new(LW_ERROR_NOT_FOUND, "gone");
    assert_ok(agenda_end_write(&subject, &old, refusal));
    assert_string_equal(node_of("pod"), "a");
    lw_error_free(refusal);
    pod_write_release(&old);
}

TEST(a_node_that_returns_still_has_its_pods) {
    add_node("a", 1);
    show_pod("resident", "{spec: {nodeName: 'a'}}");
    assert_ok(agenda_note_node(&subject, "a", NULL));
    add_node("a", 1);
    show_pod("new", "{}");
    assert_string_equal(node_of("new"), "");
}

TEST(a_resized_pod_holds_the_larger_size_unless_the_node_refused) {
    add_node("a", 3);
    show_pod("resized", "{spec: {nodeName: 'a'}, status: {containerStatuses:"
                        " [{name: 'c', resources: {requests: {cpu: 3}}}]}}");
    show_pod("new", "{}");
    assert_string_equal(node_of("new"), "");
    show_pod("resized",
             "{spec: {nodeName: 'a', containers: [{name: 'c', resources: {requests: {cpu: 9}}}]},"
             " status: {containerStatuses: [{name: 'c', resources: {requests: {cpu: 2}}}],"
             " conditions: [{type: 'PodResizePending', reason: 'Infeasible'}]}}");
    assert_string_equal(node_of("new"), "a");
}

TEST(huge_requests_do_not_wrap_around) {
    const char *huge = "{spec: {nodeName: 'a', overhead: {cpu: '9E'}}}";
    add_node("a", 4);
    show_pod("one", huge);
    show_pod("two", huge);
    show_pod("new", "{}");
    assert_string_equal(node_of("new"), "");
    delete_pod("one");
    delete_pod("two");
    assert_string_equal(node_of("new"), "a");
}

TEST(a_pod_gets_in_when_its_last_opponent_leaves) {
    add_node("a", 4);
    show_pod("loner", "{spec: {nodeName: 'a', affinity: {podAntiAffinity:"
                      " {requiredDuringSchedulingIgnoredDuringExecution:"
                      " [{labelSelector: {}, topologyKey: 'host'}]}}}}");
    show_pod("new", "{}");
    assert_string_equal(node_of("new"), "");
    delete_pod("loner");
    assert_string_equal(node_of("new"), "a");
}

TEST(a_vacancy_costs_no_turn_for_each_pod_that_waits) {
    enum {
        CROWD = 1000,
        FEW = 5,
    };
    add_node("a", 1);
    char name[sizeof "2147483647"];
    for (int i = 0; i < CROWD; i++) {
        snprintf(name, sizeof name, "%d", i);
        show_pod(name, "{}");
    }
    assert_in_range(take_turns(), 1, FEW);
    assert_int_equal(subject.stage_counts[STAGE_REFUSED], CROWD - 1);
    delete_pod("0");
    assert_in_range(take_turns(), 1, FEW);
    assert_string_equal(node_of("1"), "a");
}

static lw_error *place_one(const lw_object *pod) {
    lw_error *err = agenda_note_pod(&subject, "pod", pod, false);
    const char *key = NULL;
    if (!err)
        err = lw_queue_get(&key, NULL, subject.turns);
    return err ? err : agenda_take_turn(&subject, key);
}

TEST(lack_of_memory_is_an_error_and_leaks_nothing) {
    lw_object *pod = NULL;
    assert_ok(lw_object_build(
        &pod, "{spec: {schedulerName: 'ours', topologySpreadConstraints: [{topologyKey: 'host',"
              " labelSelector: {matchLabels: {app: 'web'}}}]}}"));
    bool has_failed = true;
    for (long successes = 0; has_failed; successes++) {
        add_node("a", 1);
        alloc_fail_after(successes);
        lw_error *err = place_one(pod);
        has_failed = alloc_fail_after(-1) < 0;
        if (has_failed)
            assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
        else
            assert_string_equal(node_of("pod"), "a");
        tear_down(NULL);
        set_up(NULL);
    }
    lw_object_unref(pod);
}

#define WITH_AGENDA(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_AGENDA(a_binding_of_unknown_outcome_keeps_its_room_until_another_version_shows),
        WITH_AGENDA(a_binding_that_surely_failed_frees_its_room),
        WITH_AGENDA(nothing_is_placed_until_every_inherited_pod_is_settled),
        WITH_AGENDA(a_pod_that_someone_else_binds_counts_where_it_went),
        WITH_AGENDA(a_late_answer_is_not_taken_for_that_of_a_namesake),
        WITH_AGENDA(a_node_that_returns_still_has_its_pods),
        WITH_AGENDA(a_resized_pod_holds_the_larger_size_unless_the_node_refused),
        WITH_AGENDA(huge_requests_do_not_wrap_around),
        WITH_AGENDA(a_pod_gets_in_when_its_last_opponent_leaves),
        WITH_AGENDA(a_vacancy_costs_no_turn_for_each_pod_that_waits),
        WITH_AGENDA(lack_of_memory_is_an_error_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
