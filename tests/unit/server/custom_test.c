#include "check.h"

#include "registry/custom/json_path.h"
#include "registry/custom/pattern.h"

enum {
    RANDOM_TEXTS = 5000,
    LONGEST_RANDOM_TEXT = 12,
    LONG_TEXT = 200 * 1000,
};

static pattern_verdict search(const char *source, const char *text) {
    arena scratch = {0};
    const char *problem = NULL;
    const pattern *compiled = pattern_compile(&scratch, source, &problem);
    assert_non_null(compiled);
    pattern_verdict verdict = pattern_search(compiled, text);
    arena_free(&scratch);
    return verdict;
}

static const char *random_text(arena *arena, uint64_t *seed, const char *alphabet) {
    char *text = arena_zeroed(arena, LONGEST_RANDOM_TEXT + 1, 1);
    for (size_t i = random_below(seed, LONGEST_RANDOM_TEXT + 1); i-- > 0;)
        text[i] = alphabet[random_below(seed, strlen(alphabet))];
    return text;
}

TEST(patterns_are_read_as_go_reads_them) {
    assert_int_equal(search("^[\\w-.]+$", "a-."), PATTERN_MATCHES);
    assert_int_equal(search("^[:a]+$", ":a"), PATTERN_MATCHES);
    assert_int_equal(search("^a$", "a\n"), PATTERN_DIFFERS);
    assert_int_equal(search("\\v", "\n"), PATTERN_DIFFERS);
    assert_int_equal(search("x|\\Q(a", "b(a"), PATTERN_MATCHES);
    assert_int_equal(search("^$", ""), PATTERN_MATCHES);
}

TEST(long_texts_and_wild_patterns_get_a_verdict) {
    arena scratch = {0};
    char *text = memset(arena_zeroed(&scratch, LONG_TEXT + 1, 1), 'a', LONG_TEXT);
    assert_int_equal(search("^(a|b)*$", text), PATTERN_MATCHES);
    assert_int_equal(search("^(a*)*b", text), PATTERN_DIFFERS);
    assert_int_equal(search("[a-z]*[0-9]", text), PATTERN_DIFFERS);
    assert_int_equal(search("[a-z]+[0-9]", text), PATTERN_DIFFERS);
    arena_free(&scratch);
}

TEST(a_pattern_compiles_or_says_why_not) {
    uint64_t seed = 1;
    for (int i = 0; i < RANDOM_TEXTS; i++) {
        arena scratch = {0};
        const char *problem = NULL;
        const pattern *compiled = pattern_compile(
            &scratch, random_text(&scratch, &seed, "\\\\[]()?*+^:-{}<pQEw1"), &problem);
        assert_true(!compiled != !problem);
        if (compiled)
            assert_int_not_equal(pattern_search(compiled, "w1:-p"), PATTERN_TOO_COSTLY);
        arena_free(&scratch);
    }
}

TEST(a_path_selects_its_first_value) {
    static const char *const cases[][2] = {
        {".l[?(@.a<@.b)].a", "2"}, {".l[?(@.a >= 2)].b", "3"}, {".l[?(@.b)].a", "1"},
        {".l[7,-2].a", "1"},       {".l[1:].a", "2"},          {"..b", "0"},
        {".m['x.y']", "4"},        {".m.x\\.y", "4"},          {".m.*", "4"},
        {".l[-3]", "null"},        {".m[0]", "null"},          {".l[?(@.a=='1')]", "null"},
    };
    arena scratch = {0};
    const json *root = json_build(&scratch, "{l: [{a: 1, b: 0}, {a: 2, b: 3}], m: {'x.y': 4}}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const json_path *path = json_path_parse(&scratch, cases[i][0]);
        assert_non_null(path);
        assert_string_equal(json_to_text(&scratch, json_path_first(path, root, SIZE_MAX)),
                            cases[i][1]);
    }
    arena_free(&scratch);
}

TEST(malformed_paths_are_refused) {
    arena scratch = {0};
    for (const char *const *text = TEXT_LIST("", "a", ".a[", ".a[]", ".a[1,]", ".a['b]",
                                             ".a[?(@.b==)]", ".a[?(b)]", ".a b");
         *text; text++)
        assert_null(json_path_parse(&scratch, *text));
    arena_free(&scratch);
}

TEST(any_path_selects_a_part_of_the_value_or_nothing) {
    uint64_t seed = 1;
    for (int i = 0; i < RANDOM_TEXTS; i++) {
        arena scratch = {0};
        const json *root = json_build(&scratch, "{a: [{a: 1}, [1], 'a']}");
        const char *text =
            arena_printf(&scratch, ".%s", random_text(&scratch, &seed, "..a[[]]*,:-1?(@)='\\"));
        const json_path *path = json_path_parse(&scratch, text);
        const json *found = path ? json_path_first(path, root, SIZE_MAX) : root;
        if (found)
            assert_non_null(strstr(json_to_text(&scratch, root), json_to_text(&scratch, found)));
        arena_free(&scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_are_read_as_go_reads_them),
        cmocka_unit_test(long_texts_and_wild_patterns_get_a_verdict),
        cmocka_unit_test(a_pattern_compiles_or_says_why_not),
        cmocka_unit_test(a_path_selects_its_first_value),
        cmocka_unit_test(malformed_paths_are_refused),
        cmocka_unit_test(any_path_selects_a_part_of_the_value_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
