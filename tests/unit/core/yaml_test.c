#include "check.h"

#include "alloc.h"
#include "yaml/yaml.h"

static void check_reading(bytes text, const char *expected) {
    arena scratch = {0};
    json *value = NULL;
    assert_ok(yaml_parse(&value, &scratch, text));
    assert_json(value, expected);
    arena_free(&scratch);
}

static void check_refusal(const char *text, const char *words) {
    arena scratch = {0};
    json *value = NULL;
    assert_error(yaml_parse(&value, &scratch, bytes_of(text)), LW_ERROR_BAD_INPUT, words);
    arena_free(&scratch);
}

TEST(scalars_resolve_as_in_kubernetes) {
    static const char *const cases[][2] = {
        {"[yes, No, ON, off, y, n, yEs, 'yes']",
         "[true, false, true, false, true, false, 'yEs', 'yes']"},
        {"[~, null, NULL, nULL, '']", "[null, null, null, 'nULL', '']"},
        {"[0755, 0o17, 0x1F, -0b11, 1_000, +7, 089, 0x, 0x0x1]",
         "[493, 15, 31, -3, 1000, 7, 89, '0x', '0x0x1']"},
        {"[1e3, .5, 1., -1.5E-1, 1e, 1e999, 1.2.3, ., -]",
         "[1000, 0.5, 1, -0.15, '1e', '1e999', '1.2.3', '.', '-']"},
        {"[-9223372036854775808, 2001-12-14, '1:30', 100m]",
         "[-9223372036854775808, '2001-12-14', '1:30', '100m']"},
        {"[!!str 1, !!int '2', !!float 3, !!binary aGk=, !mine 4]", "['1', 2, 3, 'hi', '4']"},
        {"{1: a, yes: b, 1.50: c, 0x10: d, 1e3: e, 1e7: f}",
         "{'1': 'a', 'true': 'b', '1.5': 'c', '16': 'd', '1000': 'e', '1e+07': 'f'}"},
        {"# nothing\n", "null"},
        {"a: 1\n---\nb: 2\n", "{a: 1}"},
        {"\xef\xbb\xbf{\"a\": \"\\ud83d\\ude00\"}", "{a: '\xf0\x9f\x98\x80'}"},
        {"a: &a {x: 1, z: 1}\nb: {<<: [*a, {x: 2, w: 2}], z: 3, '<<': 4}",
         "{a: {x: 1, z: 1}, b: {x: 1, w: 2, z: 3, '<<': 4}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_reading(bytes_of(cases[i][0]), cases[i][1]);
    check_reading((bytes){"\xff\xfek\0:\0 \0\xe9\0", 10}, "{k: '\xc3\xa9'}");
}

TEST(faults_are_named_with_their_line) {
    check_refusal("a: 1\n\tb: 2\n", "line 2");
    check_refusal("a: 1\nb: \xff\n", "line 2");
    check_refusal("a: .inf", ".inf");
    check_refusal("a: !!int x", "tag");
    check_refusal("[1]: a", "key");
    check_refusal("~: a", "key");
    check_refusal("a: &a [*a]", "alias");
    check_refusal("<<: 1", "<<");
}

TEST(aliases_and_depth_are_bounded) {
    buffer text = {0};
    buffer_append_text(&text, "a0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        buffer_printf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    check_refusal(buffer_text(&text), "too large");

    text.length = 0;
    buffer_append_text(&text, "a0: &a0 []\n");
    for (int i = 1; i < JSON_MAX_DEPTH + 1; i++)
        buffer_printf(&text, "a%d: &a%d [*a%d]\n", i, i, i - 1);
    check_refusal(buffer_text(&text), "too deep");

    text.length = 0;
    for (int i = 0; i < 100000; i++)
        buffer_append_char(&text, '[');
    check_refusal(buffer_text(&text), "deep");
    buffer_free(&text);
}

TEST(streams_skip_empty_documents_and_note_duplicates) {
    arena scratch = {0};
    json *documents = NULL;
    json *duplicates = json_new_array(&scratch);
    bytes text = bytes_of("---\n---\na: {b: 1, b: 2}\n---\n# none\n---\nc: 3\n");
    assert_ok(yaml_parse_documents(&documents, &scratch, text, duplicates));
    assert_json(documents, "[{a: {b: 2}}, {c: 3}]");
    assert_json(duplicates, "['a.b']");
    arena_free(&scratch);
}

static json *random_text(arena *arena, uint64_t *seed) {
    static const char *const pieces[] = {"a",
                                         " ",
                                         "\n",
                                         "\r",
                                         "\t",
                                         ":",
                                         "#",
                                         "-",
                                         "---",
                                         "...",
                                         "0",
                                         "1",
                                         "e",
                                         ".",
                                         "_",
                                         "x",
                                         "yes",
                                         "~",
                                         "<<",
                                         "'",
                                         "\"",
                                         "\\",
                                         "[",
                                         "{",
                                         "&",
                                         "*",
                                         "!",
                                         "|",
                                         "%",
                                         ",",
                                         "?",
                                         "\x1b",
                                         "\x7f",
                                         "\xc2\x85",
                                         "\xc2\xa0",
                                         "\xe2\x80\xa8",
                                         "\xef\xbb\xbf",
                                         "\xf0\x9f\x98\x80",
                                         ""};
    buffer text = {0};
    for (uint64_t count = random_below(seed, 5); count > 0; count--) {
        const char *piece = pieces[random_below(seed, COUNT_OF(pieces))];
        buffer_append(&text, piece, *piece ? strlen(piece) : 1);
    }
    json *value = json_new_text_from_bytes(arena, (bytes){buffer_text(&text), text.length});
    buffer_free(&text);
    return value;
}

static json *random_value(arena *arena, uint64_t *seed, int depth) {
    uint64_t choice = random_below(seed, depth < 3 ? 6 : 4);
    if (choice == 0)
        return json_item(json_build(arena, "[null, true, -7, 0.25, 1e300, 1e-9]"),
                         random_below(seed, 6));
    if (choice < 4)
        return random_text(arena, seed);
    json *value = choice == 4 ? json_new_array(arena) : json_new_object(arena);
    for (uint64_t count = random_below(seed, 4); count > 0; count--) {
        json *child = random_value(arena, seed, depth + 1);
        if (choice == 4)
            json_append(value, child);
        else
            json_set(value, random_text(arena, seed)->text, child);
    }
    return value;
}

TEST(what_is_written_reads_back_the_same) {
    for (uint64_t round = 1, seed = 1; round <= 5000; round++) {
        arena scratch = {0};
        buffer text = {0};
        json *value = random_value(&scratch, &seed, 0);
        json *again = NULL;
        yaml_write(&text, value);
        assert_false(text.failed);
        assert_ok(yaml_parse(&again, &scratch, buffer_bytes(&text)));
        if (!json_equals(value, again))
            fail_msg("%s became\n%s", json_to_text(&scratch, value), buffer_text(&text));
        buffer_free(&text);
        arena_free(&scratch);
    }
}

TEST(the_layout_is_kubectl_s) {
    arena scratch = {0};
    buffer text = {0};
    yaml_write(
        &text,
        json_build(&scratch, "{a: [{b: %s, c: {}}], d: '2024-01-02T03:04:05Z', e: '1'}", "x\ny\n"));
    assert_string_equal(buffer_text(&text), "a:\n- b: |\n    x\n    y\n  c: {}\n"
                                            "d: \"2024-01-02T03:04:05Z\"\ne: \"1\"\n");
    buffer_free(&text);
    arena_free(&scratch);
}

TEST(each_allocation_may_fail) {
    bytes source = bytes_of("a: &a {b: [1, !!binary aGk=], 2.5: x}\nc: {<<: *a}\n");
    for (long successes = 0, left = -1; left < 0; successes++) {
        arena scratch = {0};
        buffer text = {0};
        json *value = NULL;
        alloc_fail_after(successes);
        lw_error *err = yaml_parse(&value, &scratch, source);
        if (!err)
            yaml_write(&text, value);
        left = alloc_fail_after(-1);
        assert_int_equal(left < 0, lw_error_is(err, LW_ERROR_OUT_OF_MEMORY) || text.failed);
        lw_error_free(err);
        buffer_free(&text);
        arena_free(&scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_resolve_as_in_kubernetes),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(aliases_and_depth_are_bounded),
        cmocka_unit_test(streams_skip_empty_documents_and_note_duplicates),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(the_layout_is_kubectl_s),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
