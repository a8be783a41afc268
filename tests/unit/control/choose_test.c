#include "check.h"

#include "manager.h"

static const control_part offered[] = {{"a"}, {"b"}, {"c"}, {0}};

static void assert_chosen(const char *list, const char *expected) {
    manager_options options = {0};
    char chosen[COUNT_OF(offered)] = "";
    assert_ok(manager_choose(&options, offered, list));
    for (size_t i = 0; i < options.part_count; i++)
        chosen[i] = options.parts[i]->name[0];
    assert_string_equal(chosen, expected);
}

TEST(a_list_names_parts_or_leaves_them_out) {
    assert_chosen("all", "abc");
    assert_chosen("none", "");
    assert_chosen("c, a,a", "ac");
    assert_chosen("-b,all", "ac");
    assert_chosen("-b", "ac");
}

TEST(an_unknown_name_is_refused_with_the_known_ones) {
    manager_options options = {0};
    assert_error(manager_choose(&options, offered, "a,d"), LW_ERROR_BAD_INPUT,
                 "\"d\" is not one of: all, none, a, b, c");
    assert_error(manager_choose(&options, offered, "a,"), LW_ERROR_BAD_INPUT, "\"\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_names_parts_or_leaves_them_out),
        cmocka_unit_test(an_unknown_name_is_refused_with_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
