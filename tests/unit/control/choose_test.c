#include "check.h"

#include "manager.h"

static bool has_part(const manager_options *options, const char *name) {
    for (size_t i = 0; i < options->part_count; i++) {
        if (text_equal(options->parts[i]->name, name))
            return true;
    }
    return false;
}

static manager_options choose(const char *list) {
    manager_options options = {0};
    bool has_scheduler = false;
    assert_ok(manager_choose(&options, &has_scheduler, list));
    assert_int_equal(has_scheduler, strstr(list, "scheduler") != NULL);
    return options;
}

TEST(a_list_names_parts_or_leaves_them_out) {
    size_t all = choose("all").part_count;
    assert_int_equal(choose("none").part_count, 0);
    assert_int_equal(choose("scheduler").part_count, 0);

    manager_options two = choose("job, Replica-Sets,job-controller");
    assert_int_equal(two.part_count, 2);
    assert_true(has_part(&two, "job") && has_part(&two, "replicaset"));

    EACH_TEXT(list, TEXT_LIST("-job,all", "-job")) {
        manager_options rest = choose(*list);
        assert_int_equal(rest.part_count, all - 1);
        assert_false(has_part(&rest, "job"));
    }
}

TEST(an_unknown_name_is_refused_with_the_known_ones) {
    manager_options options = {0};
    bool has_scheduler = false;
    assert_error(manager_choose(&options, &has_scheduler, "job,d"), LW_ERROR_BAD_INPUT,
                 "\"d\" is not one of: all, none, scheduler, ");
    assert_error(manager_choose(&options, &has_scheduler, "job,"), LW_ERROR_BAD_INPUT, "\"\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_names_parts_or_leaves_them_out),
        cmocka_unit_test(an_unknown_name_is_refused_with_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
