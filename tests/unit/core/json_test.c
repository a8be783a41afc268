#include "check.h"

#include "alloc.h"
#include "json_oracle.h"
#include "random.h"
#include "json/fold.h"
#include "json/fork.h"

static arena scratch;

static const char sample[] =
    "{\"z\":[1,-2,3.5,1e-7,true,false,null,{}],\"a\":{\"long key with "
    "spaces\":\"\\u00e9\\n\\\"\\\\\","
    "\"b\":[[],[0.001]]},\"m\":\"\\ud83d\\ude00 plain text beyond eight bytes\"}";

static int free_scratch(void **state) {
    (void)state;
    arena_free(&scratch);
    return 0;
}

static json *parse(const char *text) {
    json *value = NULL;
    assert_ok(json_parse(&value, &scratch, bytes_of(text)));
    return value;
}

static const char *rewrite(const char *text) {
    return json_to_text(&scratch, parse(text));
}

TEST(members_come_out_sorted_and_the_last_duplicate_wins) {
    json *value = NULL;
    json *duplicates = json_new_array(&scratch);
    const char *text = "{\"b\":1,\"a\":[{\"x\":1,\"x\":2}],\"b\":3}";
    assert_ok(json_parse_noting_duplicates(&value, &scratch, bytes_of(text), duplicates));
    assert_string_equal(json_to_text(&scratch, value), "{\"a\":[{\"x\":2}],\"b\":3}");
    assert_json(duplicates, "['a[0].x', 'b']");
}

TEST(numbers_keep_their_value) {
    assert_string_equal(rewrite("[9223372036854775807,-9223372036854775808]"),
                        "[9223372036854775807,-9223372036854775808]");
    assert_int_equal(parse("9223372036854775808")->type, JSON_REAL);
    assert_string_equal(rewrite("[1.0,0.1,1e21,1e20,1.5e-7,0.000001,-12.50]"),
                        "[1,0.1,1e+21,100000000000000000000,1.5e-7,0.000001,-12.5]");
}

TEST(a_large_real_equals_what_it_reads_back_as) {
    const char *text = "8.547548739260773e16";
    assert_string_equal(rewrite(text), "85475487392607730");
    assert_true(json_equals(parse(text), parse("85475487392607730")));
    assert_true(json_equals(parse(text), parse("85475487392607728")));
    assert_false(json_equals(parse(text), parse("85475487392607729")));
}

TEST(a_nul_does_not_cut_a_string_short) {
    json *value = parse("\"a\\u0000b\"");
    assert_string_not_equal(value->text, "a");
    assert_string_equal(json_to_text(&scratch, json_new_text(&scratch, value->text)),
                        "\"a\\u0000b\"");

    buffer real = {0};
    json_text_to_bytes(&real, value->text);
    assert_true(bytes_equal(buffer_bytes(&real), (bytes){"a\0b", 3}));
    assert_true(json_equals(json_new_text_from_bytes(&scratch, buffer_bytes(&real)), value));
    buffer_free(&real);
}

TEST(broken_characters_become_the_replacement_character) {
    assert_string_equal(parse("\"\xff\\ud800x\xc0\x80\"")->text, "\ufffd\ufffdx\ufffd\ufffd");
    assert_string_equal(json_new_text(&scratch, "a\xe2\x82")->text, "a\ufffd\ufffd");
}

TEST(errors_say_where_and_what) {
    json *value = NULL;
    assert_error(json_parse(&value, &scratch, bytes_of("{\n  \"a\" 1}")), LW_ERROR_BAD_INPUT,
                 "line 2, column 7: expected ':'");
    assert_error(json_parse(&value, &scratch, (bytes){"1\0", 2}), LW_ERROR_BAD_INPUT,
                 "after the value");

    char deep[JSON_MAX_DEPTH + 1];
    memset(deep, '[', sizeof deep);
    assert_error(json_parse(&value, &scratch, (bytes){deep, sizeof deep}), LW_ERROR_BAD_INPUT,
                 "nested");
}

TEST(damaged_text_is_judged_as_jansson_judges_it) {
    static const char alphabet[] = "{}[]\",:\\ 019-+.eEtn/\n";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char *text = arena_string(&scratch, sample);
        for (uint64_t edits = random_below(&seed, 3); edits > 0; edits--)
            text[random_below(&seed, strlen(sample))] =
                alphabet[random_below(&seed, strlen(alphabet))];
        if (!strstr(text, "\\ud83d\\ude00") || strstr(text, "\\u0000"))
            continue; /* Jansson refuses half a surrogate pair, which Go and we accept */

        json *value = NULL;
        lw_error_free(json_parse(&value, &scratch, bytes_of(text)));
        assert_int_equal(value != NULL, oracle_accepts(text, strlen(text)));
        if (value)
            assert_true(oracle_finds_equal(text, json_to_text(&scratch, value)));
        arena_free(&scratch);
    }
}

TEST(a_large_object_in_any_order_can_be_searched) {
    enum {
        COUNT = 1000,
        STRIDE = 617
    };
    json *object = json_new_object(&scratch);
    for (int i = 0; i < 2 * COUNT; i++)
        json_append_member(object, arena_printf(&scratch, "%d", i * STRIDE % COUNT),
                           json_new_integer(&scratch, i));
    json_sort_members(object);
    assert_int_equal(json_count(object), COUNT);
    for (int i = COUNT; i < 2 * COUNT; i++)
        assert_int_equal(
            json_get(object, arena_printf(&scratch, "%d", i * STRIDE % COUNT))->integer, i);
}

/* Lengths on both sides of each bound of a tag, and characters that differ in one place only. */
static const char *alike_key(uint64_t *seed) {
    static const size_t starts[] = {0, 4, 12, 20, 251};
    size_t length = starts[random_below(seed, COUNT_OF(starts))] + random_below(seed, 8);
    static const char *const odd[] = {"a", "m", "z", "\x01", "\"", "\xc3\xa9", "\xc0\x80"};
    const char *character = odd[random_below(seed, COUNT_OF(odd))];
    char *key = memset(arena_zeroed(&scratch, length + 1, 1), 'm', length);
    if (length >= strlen(character)) {
        size_t last = length - strlen(character);
        char *place = key + (random_below(seed, 2) ? last : random_below(seed, last + 1));
        while (*character)
            *place++ = *character++;
    }
    return key;
}

TEST(keys_that_are_nearly_alike_are_kept_apart_and_in_order) {
    uint64_t seed = 1;
    for (size_t size = 1; size < 100; size++) {
        json *object = json_new_object(&scratch);
        for (size_t i = 0; i < size; i++) {
            const char *key = alike_key(&seed);
            json_set_text(json_ensure_object(object, "in"), key, key);
        }
        json *inner = json_get(object, "in");
        for (size_t i = 1; i < inner->length; i++)
            assert_true(strcmp(inner->members[i - 1].key, inner->members[i].key) < 0);
        assert_true(json_equals(parse(json_to_text(&scratch, object)), object));

        for (int probe = 0; probe < 50; probe++) {
            const char *key = alike_key(&seed);
            json *expected = NULL;
            JSON_EACH_MEMBER(member, inner)
                expected = text_equal(member->value->text, key) ? member->value : expected;
            assert_ptr_equal(json_get(inner, key), expected);
            assert_ptr_equal(json_at(object, arena_printf(&scratch, "in.%s.", key)), expected);
        }
    }
}

TEST(editing_makes_what_is_missing_and_leaves_clones_alone) {
    json *object = parse("{\"spec\":{\"b\":1}}");
    json *before = json_clone(&scratch, object);
    json_set_text(json_ensure_object(object, "spec.a.deep"), "x.y", "text");
    json_append(json_ensure_array(object, "list"), json_remove(json_get(object, "spec"), "b"));
    assert_json(object, "{list: [1], spec: {a: {deep: {x.y: 'text'}}}}");
    assert_json(before, "{spec: {b: 1}}");
    assert_string_equal(json_text_at(object, "spec.missing.name"), "");
}

TEST(a_fork_is_edited_alone_and_needs_no_other_arena) {
    arena other = {0};
    json *original = parse("{\"a\":[{\"b\":1}],\"c\":{}}");
    json_set(original, "d", json_build(&other, "{e: 'far'}"));
    json *fork = json_fork(&scratch, original);
    assert_true(json_equals(fork, original));

    json_set_integer(json_item(json_get(fork, "a"), 0), "b", 2);
    json_append(json_get(fork, "a"), json_new_null(&scratch));
    json_set_boolean(json_get(fork, "c"), "new", true);
    assert_json(original, "{a: [{b: 1}], c: {}, d: {e: 'far'}}");
    arena_free(&other);
    assert_json(fork, "{a: [{b: 2}, null], c: {new: true}, d: {e: 'far'}}");
}

TEST(a_path_tells_a_key_from_those_that_begin_alike) {
    json *object = parse("{\"\":0,\"a\":{\"b\":1},\"a-\":{\"b\":2},\"a.b\":3,\"ab\":4}");
    assert_int_equal(json_integer_at(object, "a.b", -1), 1);
    assert_int_equal(json_integer_at(object, "a-.b", -1), 2);
    assert_int_equal(json_get(object, "a.b")->integer, 3);
    assert_int_equal(json_integer_at(object, "ab", -1), 4);
    assert_int_equal(json_get(object, "")->integer, 0);
    assert_null(json_at(object, "abc"));
}

TEST(template_arguments_stay_values) {
    json *value = json_build(&scratch, "{a: %s, %s: [%d, %I, %b, %s], gone: %j}", "\", b: 1", "k",
                             1, INT64_MAX, true, NULL, NULL);
    assert_string_equal(json_to_text(&scratch, value),
                        "{\"a\":\"\\\", b: 1\",\"k\":[1,9223372036854775807,true]}");
    assert_null(json_build(&scratch, "{a: word}"));
    assert_null(json_build(&scratch, "{a: %"));
}

TEST(running_out_of_memory_is_an_error) {
    buffer text = {0};
    for (int i = 0; i < 200; i++)
        buffer_printf(&text, "%c%s", i ? ',' : '[', sample);
    buffer_append_char(&text, ']');

    for (long successes = 0;; successes++) {
        json *value = NULL;
        arena_free(&scratch);
        alloc_fail_after(successes);
        lw_error *err = json_parse(&value, &scratch, buffer_bytes(&text));
        if (alloc_fail_after(-1) >= 0) {
            assert_ok(err);
            break;
        }
        assert_error(err, LW_ERROR_OUT_OF_MEMORY, "memory");
    }
    buffer_free(&text);
}

TEST(a_folded_object_stands_for_its_members) {
    const char *text = "{\"a\":[{\"b\":{\"k:{\\\"}\":{\"c\":[{}]}}},{\"b\":{}},{\"b\":1}],"
                       "\"d\":[{\"b\":{\"e\":\"<\"}}]}";
    json *value = NULL;
    assert_ok(json_parse_folding(&value, &scratch, bytes_of(text), TEXT_LIST("a", "*", "b")));
    const json *folded = json_get(json_item(json_get(value, "a"), 0), "b");
    assert_true(json_is(json_get(json_item(json_get(value, "d"), 0), "b"), JSON_OBJECT));
    assert_string_equal(json_to_text(&scratch, json_clone(&scratch, value)), text);
    assert_true(json_equals(value, parse(text)) && json_equals(parse(text), value));
    assert_true(json_is(folded, JSON_FOLDED));

    assert_true(json_equals(json_unfold(value), parse(text)));
    assert_non_null(json_get(folded, "k:{\"}"));
}

TEST(a_folded_object_is_compared_by_what_it_means) {
    const bytes text = bytes_of("{\"e\":\"\\u003c\"}");
    assert_true(json_equals(json_new_folded(&scratch, text), parse("{\"e\":\"<\"}")));
    assert_false(json_equals(json_new_folded(&scratch, text), parse("{\"e\":\">\"}")));
    assert_false(json_equals(parse("1"), json_new_folded(&scratch, text)));
}

TEST(folding_and_writing_tell_when_memory_runs_out) {
    buffer text = {0};
    for (int i = 0; i < 500; i++)
        buffer_printf(&text, "%c\"%03d\":{\"a\":[\"\\n\",{}]}", i ? ',' : '{', i);
    buffer_append_char(&text, '}');

    bool has_run_out = true;
    for (long successes = 0; has_run_out; successes++) {
        json *value = NULL;
        buffer written = {0};
        arena_free(&scratch);
        alloc_fail_after(successes);
        lw_error_free(json_parse_folding(&value, &scratch, buffer_bytes(&text), TEXT_LIST("*")));
        json_write(&written, json_unfold(json_clone(&scratch, value)));
        has_run_out = alloc_fail_after(-1) < 0;
        assert_int_equal(scratch.failed || written.failed, has_run_out);
        assert_true(has_run_out || bytes_equal(buffer_bytes(&written), buffer_bytes(&text)));
        buffer_free(&written);
    }
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_come_out_sorted_and_the_last_duplicate_wins),
        cmocka_unit_test(numbers_keep_their_value),
        cmocka_unit_test(a_large_real_equals_what_it_reads_back_as),
        cmocka_unit_test(a_nul_does_not_cut_a_string_short),
        cmocka_unit_test(broken_characters_become_the_replacement_character),
        cmocka_unit_test(errors_say_where_and_what),
        cmocka_unit_test(damaged_text_is_judged_as_jansson_judges_it),
        cmocka_unit_test(a_large_object_in_any_order_can_be_searched),
        cmocka_unit_test(keys_that_are_nearly_alike_are_kept_apart_and_in_order),
        cmocka_unit_test(editing_makes_what_is_missing_and_leaves_clones_alone),
        cmocka_unit_test(a_fork_is_edited_alone_and_needs_no_other_arena),
        cmocka_unit_test(a_path_tells_a_key_from_those_that_begin_alike),
        cmocka_unit_test(a_folded_object_stands_for_its_members),
        cmocka_unit_test(a_folded_object_is_compared_by_what_it_means),
        cmocka_unit_test(template_arguments_stay_values),
        cmocka_unit_test(running_out_of_memory_is_an_error),
        cmocka_unit_test(folding_and_writing_tell_when_memory_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, free_scratch);
}
