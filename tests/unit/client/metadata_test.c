/* The helpers of metadata.h, selector.h and units.h. */
#include "check.h"

#include "alloc.h"
#include "clock.h"
#include "object/object.h"

#include <listwatch/listwatch.h>

enum {
    MOST_OBJECTS = 64
};

/* The objects of the running test, which release_objects() frees. */
static lw_object *objects[MOST_OBJECTS];
static size_t object_count;

static lw_object **slot(void) {
    assert_true(object_count < MOST_OBJECTS);
    return &objects[object_count++];
}

static int release_objects(void **state) {
    (void)state;
    while (object_count > 0)
        lw_object_unref(objects[--object_count]);
    return 0;
}

static const lw_object *newest(lw_error *err) {
    assert_ok(err);
    return objects[object_count - 1];
}

#define MAKE(function, ...) newest(function(slot(), __VA_ARGS__))
#define BUILD(...) MAKE(lw_object_build, __VA_ARGS__)

static void assert_part(const lw_object *object, const char *pointer, const char *expected) {
    arena scratch = {0};
    assert_json(object_to_tree(&scratch, lw_object_get(object, pointer)), expected);
    arena_free(&scratch);
}

static const lw_object *new_owner(const char *namespace_name, const char *uid) {
    return BUILD("{apiVersion: 'a/v1', kind: 'A', metadata: {namespace: %s, name: 'n', uid: %s}}",
                 namespace_name, uid);
}

TEST(labels_and_annotations_have_plain_keys) {
    const lw_object *bare = BUILD("{}");
    const lw_object *labeled = MAKE(lw_object_set_label, bare, "a.io/b~1", "");
    const lw_object *both = MAKE(lw_object_set_annotation, labeled, "note", "\"}");
    assert_part(both, "/metadata", "{labels: {'a.io/b~1': ''}, annotations: {note: '\"}'}}");
    assert_string_equal(lw_object_label(both, "a.io/b~1"), "");
    assert_string_equal(lw_object_annotation(both, "note"), "\"}");
    assert_null(lw_object_label(both, "note"));
    assert_null(lw_object_label(NULL, NULL));

    assert_ptr_equal(MAKE(lw_object_set_label, both, "a.io/b~1", ""), both);
    assert_ptr_equal(MAKE(lw_object_set_label, bare, "absent", NULL), bare);
    assert_part(MAKE(lw_object_set_label, both, "a.io/b~1", NULL), "/metadata/labels", "{}");
    assert_error(lw_object_set_label(slot(), bare, NULL, "x"), LW_ERROR_BAD_INPUT, "empty key");
}

TEST(finalizers_are_added_once_and_removed_wholly) {
    const lw_object *held = BUILD("{metadata: {finalizers: ['a', 'b', 'a']}}");
    assert_true(lw_object_has_finalizer(held, "b"));
    assert_false(lw_object_has_finalizer(held, "c"));
    assert_ptr_equal(MAKE(lw_object_add_finalizer, held, "a"), held);
    assert_ptr_equal(MAKE(lw_object_remove_finalizer, held, "c"), held);
    assert_part(MAKE(lw_object_add_finalizer, held, "c"), "/metadata/finalizers",
                "['a', 'b', 'a', 'c']");

    const lw_object *fewer = MAKE(lw_object_remove_finalizer, held, "a");
    assert_part(fewer, "/metadata/finalizers", "['b']");
    assert_part(MAKE(lw_object_remove_finalizer, fewer, "b"), "/metadata/finalizers", "[]");

    const lw_object *odd = BUILD("{metadata: {finalizers: {x: 'a'}, deletionTimestamp: null}}");
    assert_error(lw_object_add_finalizer(slot(), odd, "a"), LW_ERROR_BAD_INPUT, "not an array");
    assert_error(lw_object_add_finalizer(slot(), held, ""), LW_ERROR_BAD_INPUT, "needs a name");
    assert_false(lw_object_is_being_deleted(odd));
    assert_true(lw_object_is_being_deleted(BUILD("{metadata: {deletionTimestamp: 'now'}}")));
}

TEST(an_object_has_many_owners_and_one_controller) {
    const lw_object *first = new_owner("here", "1");
    const lw_object *second = new_owner(NULL, "2");
    const lw_object *child = BUILD("{metadata: {namespace: 'here'}}");
    child = MAKE(lw_object_add_owner, child, first);
    child = MAKE(lw_object_add_owner, child, second);
    assert_null(lw_object_controller(child));

    child = MAKE(lw_object_set_controller, child, first);
    assert_part(
        child, "/metadata/ownerReferences",
        "[{apiVersion: 'a/v1', kind: 'A', name: 'n', uid: '1', controller: true,"
        "  blockOwnerDeletion: true}, {apiVersion: 'a/v1', kind: 'A', name: 'n', uid: '2'}]");
    assert_true(lw_object_is_controlled_by(child, first));
    assert_true(lw_object_is_owned_by(child, second));
    assert_false(lw_object_is_controlled_by(child, second));
    assert_ptr_equal(MAKE(lw_object_add_owner, child, first), child);
    assert_ptr_equal(MAKE(lw_object_set_controller, child, first), child);
    assert_error(lw_object_set_controller(slot(), child, second), LW_ERROR_CONFLICT, "the A \"n\"");

    child = MAKE(lw_object_remove_owner, child, first);
    assert_false(lw_object_is_owned_by(child, first));
    assert_true(lw_object_is_controlled_by(MAKE(lw_object_set_controller, child, second), second));
}

TEST(a_reference_that_would_lead_nowhere_is_refused) {
    const lw_object *child = BUILD("{metadata: {namespace: 'here', ownerReferences: [{}]}}");
    const lw_object *elsewhere = new_owner("there", "1");
    const lw_object *unsaved = new_owner("here", NULL);
    const lw_object *whole = new_owner("here", "1");
    const lw_object *partial = MAKE(lw_object_merge, whole, "{kind: 'PartialObjectMetadata'}");
    assert_error(lw_object_add_owner(slot(), child, elsewhere), LW_ERROR_BAD_INPUT, "\"there\"");
    assert_error(lw_object_add_owner(slot(), child, unsaved), LW_ERROR_BAD_INPUT, "uid");
    assert_error(lw_object_set_controller(slot(), child, partial), LW_ERROR_BAD_INPUT, "Partial");
    assert_false(lw_object_is_owned_by(child, unsaved));
}

TEST(a_condition_keeps_its_time_until_its_status_changes) {
    const lw_object *old = BUILD("{metadata: {generation: 3}, status: {conditions: [{type: 'Ready',"
                                 "status: 'True', lastTransitionTime: '2001-01-01T00:00:00Z'}]}}");
    const lw_object *same = MAKE(lw_object_set_condition, old, "Ready", LW_CONDITION_TRUE, "R", "");
    assert_part(same, "/status/conditions",
                "[{type: 'Ready', status: 'True', reason: 'R', observedGeneration: 3,"
                "  lastTransitionTime: '2001-01-01T00:00:00Z'}]");
    assert_ptr_equal(MAKE(lw_object_set_condition, same, "Ready", LW_CONDITION_TRUE, "R", ""),
                     same);

    int64_t start_ms = clock_unix_us() / MICROSECONDS_PER_SECOND * MILLISECONDS_PER_SECOND;
    const lw_object *down =
        MAKE(lw_object_set_condition, same, "Ready", LW_CONDITION_FALSE, "Broken", "why");
    assert_true(lw_object_time_ms(down, "/status/conditions/0/lastTransitionTime", 0) >= start_ms);
    assert_int_equal(lw_object_condition_status(same, "Ready"), LW_CONDITION_TRUE);
    assert_int_equal(lw_object_condition_status(down, "Ready"), LW_CONDITION_FALSE);
    assert_int_equal(lw_object_condition_status(down, "New"), LW_CONDITION_UNKNOWN);
    assert_part(MAKE(lw_object_set_condition, down, "Ready", LW_CONDITION_FALSE, "Broken", NULL),
                "/status/conditions/0/message", "''");

    const lw_object *two =
        MAKE(lw_object_set_condition, down, "New", LW_CONDITION_UNKNOWN, "R", "");
    assert_part(lw_object_condition(two, "New"), "/message", "''");
    assert_true(lw_object_has(lw_object_condition(two, "New"), "/lastTransitionTime"));
    assert_true(lw_object_equal(MAKE(lw_object_remove_condition, two, "New"), down));

    assert_error(lw_object_set_condition(slot(), old, "Ready", LW_CONDITION_TRUE, NULL, NULL),
                 LW_ERROR_BAD_INPUT, "a reason");
    assert_error(lw_object_set_condition(slot(), old, "Ready", LW_CONDITION_TRUE + 1, "R", NULL),
                 LW_ERROR_BAD_INPUT, "3 is not");
}

TEST(a_selector_and_its_text_match_the_same_objects) {
    lw_selector *selectors[2] = {0};
    assert_ok(lw_selector_from_object(
        &selectors[0], BUILD("{matchLabels: {app: 'web'}, matchExpressions: "
                             "[{key: 'tier', operator: 'NotIn', values: ['b', 'a']}]}")));
    assert_string_equal(lw_selector_text(selectors[0]), "app=web,tier notin (a,b)");
    assert_ok(lw_selector_parse(&selectors[1], lw_selector_text(selectors[0])));
    for (size_t i = 0; i < COUNT_OF(selectors); i++) {
        const char *format = "{metadata: {labels: {app: %s, tier: %s}}}";
        assert_true(lw_selector_matches(selectors[i], BUILD(format, "web", NULL)));
        assert_false(lw_selector_matches(selectors[i], BUILD(format, "web", "a")));
        assert_false(lw_selector_matches(selectors[i], BUILD(format, NULL, "c")));
        lw_selector_free(selectors[i]);
    }

    lw_selector *all = NULL;
    assert_ok(lw_selector_parse(&all, NULL));
    assert_string_equal(lw_selector_text(all), "");
    assert_true(lw_selector_matches(all, BUILD("{}")));
    assert_false(lw_selector_matches(all, NULL));
    lw_selector_free(all);
}

TEST(a_malformed_selector_is_an_error_and_never_matches_everything) {
    static const char *const cases[][2] = {
        {"null", "absent"},
        {"'app=web'", "expected an object"},
        {"{app: 'web'}", "unknown field \"app\""},
        {"{matchLabels: ['web']}", "matchLabels"},
        {"{matchLabels: {app: 1}}", "matchLabels"},
        {"{matchLabels: {app: 'a,b=c'}}", "a,b=c"},
        {"{matchExpressions: [{key: 'a', operator: 'Is'}]}", "\"Is\""},
    };
    lw_selector *selector = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(lw_selector_from_object(&selector, BUILD(cases[i][0])), LW_ERROR_BAD_INPUT,
                     cases[i][1]);
    assert_error(lw_selector_parse(&selector, "a in b"), LW_ERROR_BAD_INPUT, "label selector");
    assert_false(lw_selector_matches(selector, BUILD("{}")));
}

TEST(quantities_and_times_become_integers) {
    const lw_object *values = BUILD("['250m', '64Mi', 2, 0.1, -1.5, '1e30', 'much', true]");
    const int64_t ones[] = {1, 67108864, 2, 1, -2, INT64_MAX, -7, -7};
    const int64_t thousandths[] = {250, 67108864000, 2000, 100, -1500, INT64_MAX, -7, -7};
    for (size_t i = 0; i < COUNT_OF(ones); i++) {
        const lw_object *value = lw_object_item(values, i);
        assert_int_equal(lw_object_quantity(value, "", LW_SCALE_ONES, -7), ones[i]);
        assert_int_equal(lw_object_quantity(value, "", LW_SCALE_THOUSANDTHS, -7), thousandths[i]);
    }
    int64_t amount = 0;
    assert_ok(lw_quantity_parse(&amount, "1.5Ki", LW_SCALE_ONES));
    assert_int_equal(amount, 1536);
    assert_error(lw_quantity_parse(&amount, "1 GB", LW_SCALE_ONES), LW_ERROR_BAD_INPUT, "1 GB");

    assert_int_equal(lw_object_time_ms(BUILD("'1970-01-01T01:00:01.5+01:00'"), "", -7), 1500);
    assert_int_equal(lw_object_time_ms(values, "/6", -7), -7);
}

TEST(a_failed_allocation_is_an_error_and_never_a_wrong_answer) {
    const lw_object *owner = new_owner(NULL, "1");
    const lw_object *start = BUILD("{metadata: {finalizers: ['a']}}");
    const lw_object *wanted = BUILD("{matchLabels: {app: 'web'}}");
    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_object *steps[4] = {0};
        lw_selector *selector = NULL;
        alloc_fail_after(successes);
        lw_error *err = lw_object_set_label(&steps[0], start, "app", "web");
        if (!err)
            err = lw_object_add_finalizer(&steps[1], steps[0], "b");
        if (!err)
            err = lw_object_set_controller(&steps[2], steps[1], owner);
        if (!err)
            err = lw_object_set_condition(&steps[3], steps[2], "Up", LW_CONDITION_TRUE, "R", NULL);
        if (!err)
            err = lw_selector_from_object(&selector, wanted);
        left = alloc_fail_after(-1);

        if (err) {
            assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
        } else {
            assert_part(steps[3], "/metadata/finalizers", "['a', 'b']");
            assert_true(lw_object_is_controlled_by(steps[3], owner));
            assert_int_equal(lw_object_condition_status(steps[3], "Up"), LW_CONDITION_TRUE);
            assert_string_equal(lw_selector_text(selector), "app=web");
            assert_true(lw_selector_matches(selector, steps[3]));
        }
        lw_selector_free(selector);
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            lw_object_unref(steps[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
#define RELEASING(test) cmocka_unit_test_teardown(test, release_objects)
        RELEASING(labels_and_annotations_have_plain_keys),
        RELEASING(finalizers_are_added_once_and_removed_wholly),
        RELEASING(an_object_has_many_owners_and_one_controller),
        RELEASING(a_reference_that_would_lead_nowhere_is_refused),
        RELEASING(a_condition_keeps_its_time_until_its_status_changes),
        RELEASING(a_selector_and_its_text_match_the_same_objects),
        RELEASING(a_malformed_selector_is_an_error_and_never_matches_everything),
        RELEASING(quantities_and_times_become_integers),
        RELEASING(a_failed_allocation_is_an_error_and_never_a_wrong_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
