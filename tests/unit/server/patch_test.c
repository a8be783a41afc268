/* What the outside tests cannot compare with the reference: limits, and inputs that are too large
 * for it. */
#include "check.h"

#include "patch/patch.h"
#include "schema/builtin.h"

enum {
    MANY = 50000
};

static arena scratch;

#define JSON(...) json_build(&scratch, __VA_ARGS__)

static int free_scratch(void **state __attribute__((unused))) {
    arena_free(&scratch);
    return 0;
}

static lw_error *patch_pod(json **pod, json *patch) {
    return patch_strategic(pod, patch, builtin_schema("v1", "Pod"));
}

static json *nested(int depth) {
    json *value = JSON("{}");
    for (int level = 1; level < depth; level++)
        value = JSON("{a: %j}", value);
    return value;
}

static const char *repeated(const char *text, int count) {
    buffer all = {0};
    for (int i = 0; i < count; i++)
        buffer_append_text(&all, text);
    const char *result = arena_string(&scratch, buffer_text(&all));
    buffer_free(&all);
    return result;
}

static json *variables(int first, int count, int stride) {
    json *list = JSON("[]");
    for (int i = 0; i < count; i++)
        json_append(list, JSON("{name: %s}", arena_printf(&scratch, "V%d", first + i * stride)));
    return list;
}

TEST(a_merge_patch_sets_removes_and_replaces) {
    json *object = JSON("{a: {b: 1, c: 2}, d: [1, 2], e: 3}");
    assert_ok(patch_merge(&object, JSON("{a: {b: null, x: {y: null}}, d: [{z: null}], f: null}")));
    assert_json(object, "{a: {c: 2, x: {}}, d: [{}], e: 3}");
    assert_error(patch_merge(&object, JSON("[]")), "BadRequest", "must be an object");
}

TEST(a_json_patch_runs_its_operations_in_order) {
    json *object = JSON("{list: [1, 2], 'a/b': {'~': 0}}");
    assert_ok(patch_json(&object, JSON("[{op: 'add', path: '/list/-', value: 3},"
                                       " {op: 'move', from: '/list/0', path: '/list/-1'},"
                                       " {op: 'copy', from: '/list', path: '/copy'},"
                                       " {op: 'remove', path: '/list/0'},"
                                       " {op: 'replace', path: '/a~1b/~0', value: 'x'},"
                                       " {op: 'test', path: '/absent', value: null}]")));
    assert_json(object, "{list: [3, 1], copy: [2, 3, 1], 'a/b': {'~': 'x'}}");
    assert_error(patch_json(&object, JSON("[{op: 'test', path: '/list', value: []}]")), "Invalid",
                 "the value differs");
}

TEST(a_json_patch_cannot_double_an_object_without_end) {
    json *object = JSON("{a: ['some text']}");
    json *operations = JSON("[]");
    for (int i = 0; i < 100; i++)
        json_append(operations, JSON("{op: 'copy', from: '/a', path: '/a/-'}"));
    assert_error(patch_json(&object, operations), "Invalid", "copies more than");
}

TEST(a_json_patch_cannot_nest_beyond_the_limit) {
    const char *bottom = repeated("/a", JSON_MAX_DEPTH);
    json *object = nested(JSON_MAX_DEPTH);
    assert_ok(patch_json(&object, JSON("[{op: 'add', path: %s, value: 1}]", bottom)));
    assert_error(patch_json(&object, JSON("[{op: 'add', path: %s, value: {}}]", bottom)), "Invalid",
                 "too deeply");

    object = nested(JSON_MAX_DEPTH);
    assert_error(patch_json(&object, JSON("[{op: 'add', path: %s, value: %j},"
                                          " {op: 'copy', from: '/a', path: '/b'}]",
                                          bottom, nested(JSON_MAX_DEPTH))),
                 "Invalid", "what it copies is nested too deeply");
}

TEST(a_strategic_patch_puts_new_items_first) {
    json *pod = JSON("{spec: {containers: [{name: 'a'}, {name: 'b'}, {name: 'c', image: 'old'}]}}");
    assert_ok(patch_pod(&pod, JSON("{spec: {containers: [{name: 'd'}, {name: 'c', tty: true}]}}")));
    assert_json(json_at(pod, "spec.containers"),
                "[{name: 'd'}, {name: 'a'}, {name: 'b'}, {name: 'c', image: 'old', tty: true}]");
}

TEST(a_strategic_patch_merges_and_orders_long_lists) {
    json *pod = JSON("{spec: {containers: [{name: 'a', env: %j}]}}", variables(0, MANY, 1));
    assert_ok(patch_pod(&pod, JSON("{spec: {containers: [{name: 'a', env: %j,"
                                   " '$setElementOrder/env': %j}]}}",
                                   variables(MANY + 9, MANY / 2, -1),
                                   variables(MANY + 9, MANY + 10, -1))));
    const json *env = json_get(json_item(json_at(pod, "spec.containers"), 0), "env");
    assert_true(json_equals(env, variables(MANY + 9, MANY + 10, -1)));
}

TEST(a_strategic_patch_cannot_merge_into_one_long_list_over_and_over) {
    json *pod = JSON("{spec: {containers: [{name: 'a', env: %j}]}}", variables(0, MANY / 10, 1));
    json *containers = JSON("[]");
    for (int i = 0; i < MANY / 10; i++)
        json_append(containers, JSON("{name: 'a', env: []}"));
    assert_error(patch_pod(&pod, JSON("{spec: {containers: %j}}", containers)),
                 "RequestEntityTooLarge", "too many times");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_merge_patch_sets_removes_and_replaces),
        cmocka_unit_test(a_json_patch_runs_its_operations_in_order),
        cmocka_unit_test(a_json_patch_cannot_double_an_object_without_end),
        cmocka_unit_test(a_json_patch_cannot_nest_beyond_the_limit),
        cmocka_unit_test(a_strategic_patch_puts_new_items_first),
        cmocka_unit_test(a_strategic_patch_merges_and_orders_long_lists),
        cmocka_unit_test(a_strategic_patch_cannot_merge_into_one_long_list_over_and_over),
    };
    return cmocka_run_group_tests(tests, NULL, free_scratch);
}
