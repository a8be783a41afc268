#include "check.h"

#include "alloc.h"
#include "selector.h"

static void assert_written(const selector *parsed, const char *expected) {
    buffer text = {0};
    selector_write(&text, parsed);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

TEST(label_selectors_are_read_and_written) {
    static const char *const cases[][2] = {
        {" \t", ""},
        {"b == 2 , a=1", "a=1,b=2"},
        {"a=,b!=", "a=,b!="},
        {"! a,example.com/b", "!a,example.com/b"},
        {"a in(z,y),b notin (x)", "a in (y,z),b notin (x)"},
        {"a in ()", "a in ()"},
        {"a in (,x)", "a in (,x)"},
        {"a in (x,)", "a in (,x)"},
        {"a in (x,,y)", "a in (,x,y)"},
        {"a in (x,,,)", "a in (,x)"},
        {"in in (in,notin),notin", "in in (in,notin),notin"},
        {"a>1,a<007", "a>1,a<007"},
    };
    arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        selector parsed;
        assert_ok(selector_parse_labels(&parsed, &arena, cases[i][0]));
        assert_written(&parsed, cases[i][1]);
    }
    arena_free(&arena);
}

TEST(bad_label_selectors_are_refused_with_the_cause) {
    static const char *const cases[][2] = {
        {"a=b,", "a label's key, but the selector ends"},
        {",a", "found \",\""},
        {"!a=b", "found \"=\""},
        {"a b", "one of in, notin"},
        {"a===b", "expected a value"},
        {"a>=1", "expected a value"},
        {"a in x", "expected \"(\""},
        {"a in (x", "the selector ends"},
        {"a in (x y)", "found \"y\""},
        {"a in (x,,)", "expected a value"},
        {"a>", "must be an integer"},
        {"a>9223372036854775808", "must be an integer"},
        {"a>-1", "invalid value \"-1\""},
        {"a/b/c", "invalid label key"},
        {"a=x/y", "invalid value"},
    };
    arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        selector parsed;
        assert_error(selector_parse_labels(&parsed, &arena, cases[i][0]), LW_ERROR_BAD_INPUT,
                     cases[i][1]);
    }
    arena_free(&arena);
}

TEST(selectors_match_labels) {
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {
        {"", true},          {"app=web", true}, {"app=web,n=6", false}, {"app!=web", false},
        {"gone!=web", true}, {"gone=", false},  {"empty in ()", true},  {"app in ()", false},
        {"empty", true},     {"!empty", false}, {"!gone", true},        {"n>4,n<10", true},
        {"n>5", false},      {"app>1", false},  {"gone<1", false},      {"app in (db,web)", true},
    };
    arena arena = {0};
    json *labels = json_build(&arena, "{app: 'web', empty: '', n: '5'}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        selector parsed;
        assert_ok(selector_parse_labels(&parsed, &arena, cases[i].text));
        if (selector_matches_labels(&parsed, labels) != cases[i].matches)
            fail_msg("%s", cases[i].text);
    }
    arena_free(&arena);
}

TEST(field_selectors_have_escapes) {
    arena arena = {0};
    selector parsed;
    assert_ok(selector_parse_fields(&parsed, &arena, ",a==x\\,\\=\\\\,b!=,=, c = !,"));
    assert_int_equal(parsed.count, 3);
    assert_string_equal(selector_required_value(&parsed, "a"), "x,=\\");
    assert_null(selector_required_value(&parsed, "b"));
    assert_string_equal(selector_required_value(&parsed, " c "), " !");

    assert_error(selector_parse_fields(&parsed, &arena, "a"), LW_ERROR_BAD_INPUT, "none of");
    assert_error(selector_parse_fields(&parsed, &arena, "a!==b"), LW_ERROR_BAD_INPUT, "escaped");
    assert_error(selector_parse_fields(&parsed, &arena, "a=\\n"), LW_ERROR_BAD_INPUT, "backslash");
    assert_error(selector_parse_fields(&parsed, &arena, "a=b\\"), LW_ERROR_BAD_INPUT, "backslash");
    arena_free(&arena);
}

TEST(selectors_come_from_objects) {
    static const char *const refused[][2] = {
        {"{matchExpressions: [{key: 'a', operator: 'In'}]}", "needs values"},
        {"{matchExpressions: [{key: 'a', operator: 'Exists', values: ['x']}]}", "takes no values"},
        {"{matchExpressions: [{key: 'a', operator: 'Gt', values: ['1']}]}", "\"Gt\""},
        {"{matchLabels: {'a b': 'x'}}", "invalid label key"},
    };
    arena arena = {0};
    selector parsed;
    json *object = json_build(&arena, "{matchLabels: {b: 'x'}, matchExpressions: ["
                                      "{key: 'c', operator: 'DoesNotExist'},"
                                      "{key: 'a', operator: 'In', values: ['y']}]}");
    assert_ok(selector_from_json(&parsed, &arena, object));
    assert_written(&parsed, "a in (y),b=x,!c");
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_error(selector_from_json(&parsed, &arena, json_build(&arena, refused[i][0])),
                     LW_ERROR_BAD_INPUT, refused[i][1]);
    }
    arena_free(&arena);
}

TEST(running_out_of_memory_is_an_error) {
    arena arena = {0};
    selector parsed;
    alloc_fail_after(0);
    assert_error(selector_parse_labels(&parsed, &arena, "a=b"), LW_ERROR_OUT_OF_MEMORY, "");
    arena_free(&arena);
    alloc_fail_after(0);
    assert_error(selector_parse_fields(&parsed, &arena, "a=b"), LW_ERROR_OUT_OF_MEMORY, "");
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_selectors_are_read_and_written),
        cmocka_unit_test(bad_label_selectors_are_refused_with_the_cause),
        cmocka_unit_test(selectors_match_labels),
        cmocka_unit_test(field_selectors_have_escapes),
        cmocka_unit_test(selectors_come_from_objects),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
