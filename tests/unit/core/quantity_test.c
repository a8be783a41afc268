#include "check.h"

#include "quantity.h"

#include <stdio.h>

static quantity parsed(const char *text) {
    quantity amount;
    assert_true(quantity_parse(&amount, text));
    return amount;
}

TEST(text_is_canonical) {
    static const char *const cases[][2] = {
        {"0.5", "500m"},
        {"1000m", "1"},
        {"1.5Gi", "1536Mi"},
        {"1024Ki", "1Mi"},
        {"0.5Ki", "512"},
        {"12e7", "120e6"},
        {"-0", "0"},
        {"1e-20", "1e-9"},
        {"-0.1n", "-1n"},
        {"1500000", "1500k"},
        {"9Ei", "9223372036854775807"},
        {"1000E", "1e21"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        quantity amount = parsed(cases[i][0]);
        assert_string_equal(quantity_to_text(&amount).text, cases[i][1]);
    }
}

TEST(a_simple_quantity_is_canonical) {
    size_t simple = 0;
    EACH_TEXT(suffix, TEXT_LIST("", "m", "k", "K", "M", "G", "Ki", "ki", "Mi", "Gi", "Ei", ".0")) {
        for (int number = 0; number <= 1024; number++) {
            char text[16];
            snprintf(text, sizeof text, "%d%s", number, *suffix);
            if (!quantity_is_simple(bytes_of(text)))
                continue;
            quantity amount = parsed(text);
            assert_string_equal(quantity_to_text(&amount).text, text);
            simple++;
        }
    }
    assert_int_equal(simple, 8 * 999);
    assert_false(quantity_is_simple(bytes_of("01")));
}

TEST(malformed_text_is_refused) {
    const char *const *cases =
        TEXT_LIST("", "1K", "1 Mi", "1.2.3", "1e", "1e1.5", "Ei", "one", "1e9999999999");
    for (quantity amount; *cases; cases++)
        assert_false(quantity_parse(&amount, *cases));

    char endless[200] = {0};
    memset(endless, '7', sizeof endless - 1);
    assert_false(quantity_parse(&(quantity){0}, endless));
}

TEST(sums_are_exact_and_keep_the_first_format) {
    quantity sum = {0};
    for (const char *const *text = TEXT_LIST("1Gi", "-512Mi", "1048576"); *text; text++) {
        quantity part = parsed(*text);
        assert_true(quantity_add(&sum, &part));
    }
    assert_string_equal(quantity_to_text(&sum).text, "513Mi");
    quantity same = quantity_from_integer(INT64_C(513) << 20, QUANTITY_DECIMAL);
    assert_int_equal(quantity_compare(&sum, &same), 0);
}

TEST(huge_exponents_cost_nothing) {
    quantity huge = parsed("1e999999999");
    quantity tiny = parsed("-1e-999999999");
    assert_true(quantity_compare(&tiny, &huge) < 0);
    assert_false(quantity_add(&huge, &tiny));
    assert_string_equal(quantity_to_text(&huge).text, "1e999999999");
    assert_int_equal(quantity_thousandths(&huge), INT64_MAX);
    assert_int_equal(quantity_value(&tiny), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_canonical),
        cmocka_unit_test(a_simple_quantity_is_canonical),
        cmocka_unit_test(malformed_text_is_refused),
        cmocka_unit_test(sums_are_exact_and_keep_the_first_format),
        cmocka_unit_test(huge_exponents_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
