#include "check.h"

#include "alloc.h"
#include "object/object.h"

#include <listwatch/draft.h>

static const char pod_text[] =
    "{\"metadata\":{\"labels\":{\"a/b\":\"slash\",\"m~n\":\"tilde\"},\"name\":\"web\"},"
    "\"spec\":{\"containers\":[{\"name\":\"app\",\"port\":80},{\"name\":\"log\"}],"
    "\"none\":null,\"paused\":true,\"weight\":0.5}}";

static lw_object *parse(const char *text) {
    lw_object *object = NULL;
    assert_ok(lw_object_from_json(&object, text, strlen(text)));
    return object;
}

/* Takes the object. */
static void assert_object(lw_object *object, const char *expected) {
    arena scratch = {0};
    assert_json(object_to_tree(&scratch, object), expected);
    arena_free(&scratch);
    lw_object_unref(object);
}

TEST(a_draft_gathers_edits) {
    lw_object *old = parse("{\"a\":1,\"b\":2}");
    lw_object *new = NULL;
    lw_draft *draft = lw_draft_new(old);
    lw_draft_set(draft, "/times/-", "%t", INT64_C(1500));
    lw_draft_set(draft, "/times/-", "%T", INT64_C(1500));
    lw_draft_remove(draft, "/a");
    lw_draft_merge(draft, "{b: null, c: %d}", 3);
    assert_ok(lw_draft_finish(&new, draft));
    assert_object(new,
                  "{\"c\":3,\"times\":[\"1970-01-01T00:00:01Z\",\"1970-01-01T00:00:01.500000Z\"]}");
    assert_object(old, "{\"a\":1,\"b\":2}");
}

TEST(a_draft_that_changes_nothing_gives_back_its_object) {
    lw_object *old = parse("{\"a\":1}");
    lw_object *new = NULL;
    lw_draft *draft = lw_draft_new(old);
    lw_draft_remove(draft, "/a");
    lw_draft_set(draft, "/a", "1");
    assert_ok(lw_draft_finish(&new, draft));
    assert_ptr_equal(new, old);
    lw_object_unref(new);
    lw_object_unref(old);
}

TEST(a_draft_keeps_its_first_error) {
    lw_object *new = NULL;
    lw_draft *draft = lw_draft_new(NULL);
    lw_draft_set(draft, "/a", "%t", INT64_MAX);
    lw_draft_remove(draft, "b");
    lw_draft_set(draft, "/c", "1");
    assert_error(lw_draft_finish(&new, draft), LW_ERROR_BAD_INPUT, "9999");
    assert_null(new);

    lw_draft_set(NULL, "/a", "1");
    assert_error(lw_draft_finish(&new, NULL), LW_ERROR_OUT_OF_MEMORY, "memory");
}

TEST(pointers_find_values_of_the_right_type) {
    lw_object *pod = parse(pod_text);
    assert_string_equal(lw_object_name(pod), "web");
    assert_string_equal(lw_object_namespace(pod), "");
    assert_string_equal(lw_object_string(pod, "/spec/containers/1/name", ""), "log");
    assert_string_equal(lw_object_string(pod, "/metadata/labels/a~1b", ""), "slash");
    assert_string_equal(lw_object_string(pod, "/metadata/labels/m~0n", ""), "tilde");
    assert_non_null(lw_object_member(lw_object_get(pod, "/metadata/labels"), "a/b"));
    assert_int_equal(lw_object_integer(pod, "/spec/containers/0/port", 0), 80);
    assert_int_equal(lw_object_integer(pod, "/spec/weight", 7), 7);
    assert_true(lw_object_real(pod, "/spec/weight", 0) == 0.5);
    assert_true(lw_object_real(pod, "/spec/containers/0/port", 0) == 80);
    assert_true(lw_object_boolean(pod, "/spec/paused", false));
    assert_int_equal(lw_object_type(lw_object_get(pod, "/spec/none")), LW_TYPE_NULL);

    const char *const absent[] = {"spec",
                                  "/spec/",
                                  "/spe",
                                  "/specs",
                                  "/spec/none",
                                  "/spec/paused/x",
                                  "/spec/containers/2",
                                  "/spec/containers/01",
                                  "/spec/containers/-"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_false(lw_object_has(pod, absent[i]));
    assert_null(lw_object_string(NULL, "/spec", NULL));
    lw_object_unref(pod);
}

TEST(a_part_keeps_the_whole_alive) {
    lw_object *pod = parse(pod_text);
    lw_object *port = lw_object_ref(lw_object_get(pod, "/spec/containers/0/port"));
    lw_object_unref(pod);
    assert_object(port, "80");
}

TEST(edits_make_new_objects) {
    lw_object *old = parse("{\"a\":{\"b\":1},\"list\":[1,2]}");
    lw_object *new = NULL;
    assert_ok(lw_object_build(&new, "{%s: %s, gone: %s, part: %o}", "k", "\"}", NULL,
                              lw_object_get(old, "/a")));
    assert_object(new, "{k: '\"}', part: {b: 1}}");
    assert_ok(lw_object_set(&new, old, "/x/y~1z", "%d", 3));
    assert_object(new, "{a: {b: 1}, list: [1, 2], x: {'y/z': 3}}");
    assert_ok(lw_object_set(&new, old, "/list/-", "3"));
    assert_object(new, "{a: {b: 1}, list: [1, 2, 3]}");
    assert_ok(lw_object_set(&new, NULL, "/list/-", "3"));
    assert_object(new, "{list: [3]}");
    assert_ok(lw_object_remove(&new, old, "/list/0"));
    assert_object(new, "{a: {b: 1}, list: [2]}");
    assert_ok(lw_object_remove(&new, old, "/not/there"));
    assert_object(new, "{a: {b: 1}, list: [1, 2]}");
    assert_ok(lw_object_merge(&new, old, "{a: {c: 2, b: null}, list: [9]}"));
    assert_object(new, "{a: {c: 2}, list: [9]}");

    assert_error(lw_object_set(&new, old, "/list/2", "0"), LW_ERROR_BAD_INPUT, "an array");
    assert_error(lw_object_set(&new, old, "/a/b/c/d", "0"), LW_ERROR_BAD_INPUT, "no place \"c\"");
    assert_error(lw_object_remove(&new, old, "a"), LW_ERROR_BAD_INPUT, "begin with '/'");
    assert_error(lw_object_build(&new, "%j", old), LW_ERROR_BAD_INPUT, "column 2");
    assert_object(old, "{a: {b: 1}, list: [1, 2]}");
}

TEST(yaml_goes_both_ways) {
    static const char documents[] = "a: [1, 'no']\n---\n---\nb: no\n";
    lw_object *object = NULL;
    assert_ok(lw_object_from_yaml_documents(&object, documents, strlen(documents)));
    char *text = NULL;
    assert_ok(lw_object_to_yaml(&text, object));
    assert_object(object, "[{a: [1, 'no']}, {b: false}]");
    assert_ok(lw_object_from_yaml(&object, text, strlen(text)));
    assert_object(object, "[{a: [1, 'no']}, {b: false}]");
    lw_string_free(text);
}

TEST(nesting_is_bounded) {
    lw_object *object = parse("1");
    lw_error *err = NULL;
    for (int depth = 0; !err; depth++) {
        assert_in_range(depth, 0, JSON_MAX_DEPTH);
        lw_object *inner = object;
        err = lw_object_build(&object, "[%o]", inner);
        lw_object_unref(inner);
    }
    assert_error(err, LW_ERROR_BAD_INPUT, "levels deep");
}

static json *random_tree(arena *arena, uint64_t *seed, int depth) {
    static const int64_t integers[] = {0, 1, -1, 64, INT64_MAX, INT64_MIN};
    static const int widths[] = {0, 3, 300, 70000};
    uint64_t kind = random_below(seed, depth > 0 ? 9 : 5);
    if (kind == 0)
        return json_new_null(arena);
    if (kind == 1)
        return json_new_boolean(arena, random_below(seed, 2));
    if (kind == 2)
        return json_new_integer(arena, integers[random_below(seed, COUNT_OF(integers))]);
    if (kind == 3)
        return json_new_real(arena, (double)random_below(seed, 4) / 2);
    if (kind == 4)
        return json_new_text(
            arena, arena_printf(arena, "%*s", widths[random_below(seed, COUNT_OF(widths))], ""));

    json *container = kind % 2 ? json_new_array(arena) : json_new_object(arena);
    for (uint64_t left = random_below(seed, 6); left > 0; left--) {
        json *child = random_tree(arena, seed, depth - 1);
        if (kind % 2)
            json_append(container, child);
        else
            json_set(container, &"abcdé"[random_below(seed, 5)], child);
    }
    return container;
}

TEST(objects_agree_with_the_trees_they_came_from) {
    for (uint64_t round = 0, seed = 1; round < 400; round++) {
        arena scratch = {0};
        json *trees[2];
        lw_object *objects[2];
        for (size_t i = 0; i < 2; i++) {
            trees[i] = random_tree(&scratch, &seed, (int)(round % 4));
            assert_ok(object_from_tree(&objects[i], trees[i]));
            assert_true(json_equals(object_to_tree(&scratch, objects[i]), trees[i]));
        }
        assert_int_equal(lw_object_equal(objects[0], objects[1]), json_equals(trees[0], trees[1]));
        lw_object_unref(objects[0]);
        lw_object_unref(objects[1]);
        arena_free(&scratch);
    }
}

/* Compact and valid, with keys in any order, and now and then the same one twice. */
static void write_random_text(buffer *out, uint64_t *seed, int depth) {
    static const char *const words[] = {"null",
                                        "true",
                                        "false",
                                        "0",
                                        "-0",
                                        "42",
                                        "-7",
                                        "0.5",
                                        "1E+3",
                                        "999999999999999999",
                                        "9223372036854775807",
                                        "9223372036854775808"};
    static const char *const pieces[] = {"a",
                                         "b",
                                         "kind",
                                         "apiVersion",
                                         "\\\"",
                                         "\\\\",
                                         "\\n",
                                         "\\/",
                                         "\\u0061",
                                         "\\u0000",
                                         "\\ud800",
                                         "é",
                                         "\xff",
                                         "thirty-one characters of text ..",
                                         "fifteen-letters",
                                         "fifteen-letters+",
                                         "thirty-one-characters-and-nogap",
                                         "thirty-two-characters-and-no-gap",
                                         "\x7f",
                                         "",
                                         "a!",
                                         "a\\\\"};
    uint64_t kind = depth == 0 ? 3 : random_below(seed, depth < 4 ? 4 : 2);
    if (kind == 0) {
        buffer_append_text(out, words[random_below(seed, COUNT_OF(words))]);
    } else if (kind == 1) {
        buffer_append_char(out, '"');
        for (uint64_t left = random_below(seed, 6); left > 0; left--)
            buffer_append_text(out, pieces[random_below(seed, COUNT_OF(pieces))]);
        buffer_append_char(out, '"');
    } else {
        buffer_append_char(out, kind == 2 ? '[' : '{');
        for (uint64_t left = random_below(seed, 5); left > 0; left--) {
            if (kind == 3)
                buffer_printf(out, "\"%s\":", pieces[random_below(seed, COUNT_OF(pieces))]);
            write_random_text(out, seed, depth + 1);
            buffer_append_text(out, left > 1 ? "," : "");
        }
        buffer_append_char(out, kind == 2 ? ']' : '}');
    }
}

/* Returns whether the short cut took the text. */
static bool check_short_cut(bytes given, const object_kind *assumed) {
    char *text = alloc_bytes(given.length); /* with no end mark */
    if (given.data)
        memcpy(text, given.data, given.length);
    lw_object *quick = NULL;
    size_t length = object_from_compact_json(&quick, (bytes){text, given.length}, assumed);
    alloc_free(text);
    if (length == 0)
        return false;

    arena scratch = {0};
    json *tree = NULL;
    lw_object *slow = NULL;
    assert_ok(json_parse(&tree, &scratch, (bytes){given.data, length}));
    object_assume_kind(tree, assumed);
    assert_ok(object_from_tree(&slow, tree));
    assert_true(lw_object_equal(quick, slow));
    lw_object_unref(quick);
    lw_object_unref(slow);
    arena_free(&scratch);
    return true;
}

TEST(the_short_cut_from_text_agrees_with_the_parser) {
    static const char damage[] = "{}[],:\"\\0-e \n";
    const uint64_t rounds = 5000;
    uint64_t taken = 0;
    for (uint64_t round = 0, seed = 1; round < rounds; round++) {
        buffer text = {0};
        write_random_text(&text, &seed, 0);
        taken += check_short_cut(buffer_bytes(&text), NULL);
        check_short_cut(buffer_bytes(&text), &(object_kind){"v1", "Pod"});
        assert_false(check_short_cut((bytes){text.data, random_below(&seed, text.length)}, NULL));
        text.data[random_below(&seed, text.length)] = damage[random_below(&seed, sizeof damage)];
        check_short_cut(buffer_bytes(&text), NULL);
        buffer_free(&text);
    }
    assert_in_range(taken, rounds / 2, rounds - 1);
}

TEST(an_escape_may_stand_anywhere_in_a_block) {
    const int places = 36;
    for (int i = 0; i < places * places; i++) {
        buffer text = {0};
        buffer_printf(&text, "{\"a\":\"%*s\\\\%*s\\\"\\n\",\"b\":\"%*s\"}", i / places, "",
                      i % places, "", places, "");
        assert_true(check_short_cut(buffer_bytes(&text), NULL));
        buffer_free(&text);
    }
}

/* Beyond the packer's first space, and beyond what a head's two bytes reach. */
TEST(a_large_text_is_packed_whatever_allocation_fails) {
    buffer text = {0};
    for (int i = 0; i < 3000; i++)
        buffer_printf(&text, "%c\"key \\\"%04d\":[\"%*s\",{\"a\":%d,\"b\":{}}]", i == 0 ? '{' : ',',
                      i, i % 50, "", i);
    buffer_append_char(&text, '}');
    assert_true(check_short_cut(buffer_bytes(&text), NULL));

    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_object *whole = NULL;
        alloc_fail_after(successes);
        size_t length = object_from_compact_json(&whole, buffer_bytes(&text), NULL);
        left = alloc_fail_after(-1);
        assert_int_equal(length, left < 0 ? 0 : text.length);
        lw_object *part = lw_object_ref(lw_object_get(whole, "/key \"2999/1"));
        lw_object_unref(whole);
        if (length > 0)
            assert_object(part, "{\"a\":2999,\"b\":{}}");
    }
    buffer_free(&text);
}

TEST(a_failed_allocation_is_an_error_and_never_a_wrong_object) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_object *steps[4] = {0};
        char *text = NULL;
        alloc_fail_after(successes);
        lw_error *err = lw_object_from_json(&steps[0], pod_text, strlen(pod_text));
        if (!err)
            err = lw_object_set(&steps[1], steps[0], "/x/y", "%o", steps[0]);
        if (!err)
            err = lw_object_merge(&steps[2], steps[1], "{x: {z: 1}}");
        if (!err)
            err = lw_object_remove(&steps[3], steps[2], "/x");
        if (!err)
            err = lw_object_to_json(&text, steps[3]);
        left = alloc_fail_after(-1);

        if (err)
            assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
        else
            assert_string_equal(text, pod_text);
        lw_string_free(text);
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            lw_object_unref(steps[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_draft_gathers_edits),
        cmocka_unit_test(a_draft_that_changes_nothing_gives_back_its_object),
        cmocka_unit_test(a_draft_keeps_its_first_error),
        cmocka_unit_test(pointers_find_values_of_the_right_type),
        cmocka_unit_test(a_part_keeps_the_whole_alive),
        cmocka_unit_test(edits_make_new_objects),
        cmocka_unit_test(yaml_goes_both_ways),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(objects_agree_with_the_trees_they_came_from),
        cmocka_unit_test(the_short_cut_from_text_agrees_with_the_parser),
        cmocka_unit_test(an_escape_may_stand_anywhere_in_a_block),
        cmocka_unit_test(a_large_text_is_packed_whatever_allocation_fails),
        cmocka_unit_test(a_failed_allocation_is_an_error_and_never_a_wrong_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
