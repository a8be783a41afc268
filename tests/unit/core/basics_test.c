#include "check.h"

#include "base64.h"
#include "clock.h"
#include "hash_map.h"
#include "names.h"

#include <stdio.h>
#include <time.h>

TEST(a_hash_map_agrees_with_an_array) {
    enum {
        KEYS = 200
    };
    static char keys[KEYS][16];
    bool present[KEYS] = {0};
    hash_map map = {0};
    uint64_t seed = 7;
    for (int i = 0; i < KEYS; i++)
        snprintf(keys[i], sizeof keys[i], "key-%d", i);

    for (int step = 0; step < 20000; step++) {
        char *key = keys[random_below(&seed, KEYS)];
        bool *is_present = &present[(key - keys[0]) / (int)sizeof keys[0]];
        assert_ptr_equal(hash_map_get(&map, key), *is_present ? key : NULL);
        if (random_below(&seed, 2)) {
            assert_true(hash_map_put(&map, key, key));
            *is_present = true;
        } else {
            assert_ptr_equal(hash_map_remove(&map, key), *is_present ? key : NULL);
            *is_present = false;
        }
    }
    size_t walked = 0;
    HASH_MAP_EACH(entry, &map)
        walked++;
    assert_int_equal(walked, map.count);
    hash_map_free(&map);
}

TEST(base64_round_trips_and_refuses_the_malformed) {
    buffer text = {0};
    buffer data = {0};
    base64_encode(&text, bytes_of("\xfb\xff-!"), BASE64_PADDED);
    assert_string_equal(buffer_text(&text), "+/8tIQ==");
    assert_true(base64_decode(&data, bytes_of("-_8t\nIQ"), BASE64_URL));
    assert_string_equal(buffer_text(&data), "\xfb\xff-!");
    for (const char *const *bad = TEXT_LIST("A", "AB", "AB=", "AB==CD==", "A===", "AB C"); *bad;
         bad++)
        assert_false(base64_decode(&data, bytes_of(*bad), BASE64_PADDED));
    buffer_free(&text);
    buffer_free(&data);
}

TEST(timestamps_convert_to_utc) {
    int64_t unix_us = 0;
    assert_true(timestamp_parse("2024-02-29T01:02:03.1234567+02:30", &unix_us));
    assert_string_equal(timestamp_microseconds(unix_us).text, "2024-02-28T22:32:03.123456Z");
    assert_string_equal(timestamp_seconds(-1).text, "1969-12-31T23:59:59Z");
    for (const char *const *bad = TEXT_LIST("2023-02-29T00:00:00Z", "2024-01-01 00:00:00Z",
                                            "2024-01-01T00:00:00", "2024-01-01T24:00:00Z", "");
         *bad; bad++)
        assert_false(timestamp_parse(*bad, &unix_us));
}

TEST(the_calendar_is_that_of_the_c_library) {
    const int64_t year_1000 = -30610224000;
    const int64_t year_10000 = 253402300800;
    const int64_t over_a_week = 700001;
    for (time_t seconds = year_1000; seconds < year_10000; seconds += over_a_week) {
        struct tm date;
        timestamp expected;
        int64_t unix_us = 0;
        strftime(expected.text, sizeof expected.text, "%FT%TZ", gmtime_r(&seconds, &date));
        assert_true(timestamp_parse(expected.text, &unix_us));
        assert_int_equal(unix_us, seconds * MICROSECONDS_PER_SECOND);
        assert_string_equal(timestamp_seconds(unix_us).text, expected.text);
    }
}

TEST(names_follow_their_rules) {
    assert_null(name_check_dns_subdomain("a-1.example.com"));
    assert_non_null(name_check_dns_subdomain("a..b"));
    assert_non_null(name_check_dns_label("a.b"));
    assert_non_null(name_check_dns_1035_label("1a"));
    assert_null(name_check_qualified("example.com/My_name"));
    assert_non_null(name_check_qualified("a/b/c"));
    assert_null(name_check_label_value(""));
    assert_non_null(name_check_label_value("-a"));
}

TEST(control_characters_are_made_printable) {
    buffer line = {0};
    buffer_append_printable(&line, "é\x1b[2J\n\xc2\x9b");
    assert_string_equal(buffer_text(&line), "é\\x1b[2J\\x0a\\u009b");
    line.length = 0;
    buffer_append_printable(&line, "\xc0\x80 \x9b \xe2\x80\xa8 \xef\xbf\xbd \xe2\x80");
    assert_string_equal(buffer_text(&line), "\\x00 \\x9b \\u2028 \xef\xbf\xbd \\xe2\\x80");
    buffer_free(&line);
}

TEST(an_error_survives_as_a_status) {
    arena scratch = {0};
    lw_error *err = error_with_details(error_with_code(404, LW_ERROR_NOT_FOUND, "no %s", "pod"),
                                       json_build(&scratch, "{name: 'a'}"));
    lw_error *back = error_from_status(error_to_status(&scratch, err));
    assert_int_equal(lw_error_code(back), 404);
    assert_string_equal(back->details, "{\"name\":\"a\"}");
    assert_error(lw_error_wrap(back, "get"), LW_ERROR_NOT_FOUND, "get: no pod");
    lw_error_free(err);
    arena_free(&scratch);
}

static void only_the_named_reason_is_ignored(void **state) {
    (void)state;
    assert_null(lw_error_ignore(NULL, LW_ERROR_NOT_FOUND));
    assert_null(lw_error_ignore(lw_error_new(LW_ERROR_NOT_FOUND, "gone"), LW_ERROR_NOT_FOUND));
    assert_error(lw_error_ignore(lw_error_new(LW_ERROR_CONFLICT, "stale"), LW_ERROR_NOT_FOUND),
                 LW_ERROR_CONFLICT, "stale");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hash_map_agrees_with_an_array),
        cmocka_unit_test(base64_round_trips_and_refuses_the_malformed),
        cmocka_unit_test(timestamps_convert_to_utc),
        cmocka_unit_test(the_calendar_is_that_of_the_c_library),
        cmocka_unit_test(names_follow_their_rules),
        cmocka_unit_test(control_characters_are_made_printable),
        cmocka_unit_test(an_error_survives_as_a_status),
        cmocka_unit_test(only_the_named_reason_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
