#include "check.h"

#include "net/url.h"

TEST(every_byte_survives_encoding) {
    char text[256] = {0};
    for (int i = 1; i < 256; i++)
        text[i - 1] = (char)i;
    buffer encoded = {0};
    buffer decoded = {0};
    url_encode(&encoded, text);
    assert_null(strpbrk(buffer_text(&encoded), "/?#&=+; \r\n"));
    assert_true(url_decode(&decoded, buffer_bytes(&encoded), true));
    assert_string_equal(buffer_text(&decoded), text);
    buffer_free(&encoded);
    buffer_free(&decoded);
}

TEST(a_name_of_dots_does_not_climb_the_path) {
    buffer out = {0};
    url_encode(&out, "..");
    url_encode(&out, "a.b");
    assert_string_equal(buffer_text(&out), "%2E%2Ea.b");
    buffer_free(&out);
}

TEST(bad_escapes_are_refused) {
    buffer out = {0};
    for (const char *const *text = TEXT_LIST("%", "%4", "%4g", "%g4", "a%"); *text; text++)
        assert_false(url_decode(&out, bytes_of(*text), false));
    buffer_free(&out);
}

TEST(queries_are_read_as_go_reads_them) {
    arena memory = {0};
    assert_json(url_parse_query(&memory, "b=1&a=x+y%3D&&b=2=3&flag&bad=%zz&c=1;d=2&=e&b="),
                "{'': ['e'], a: ['x y='], b: ['1', '2=3', ''], flag: ['']}");
    assert_json(url_parse_query(&memory, ""), "{}");
    arena_free(&memory);
}

TEST(addresses_split) {
    host_port address;
    assert_ok(url_split_address(&address, "[::1]:6443", URL_PORT_REQUIRED));
    assert_string_equal(address.host, "::1");
    assert_int_equal(address.port, 6443);
    assert_ok(url_split_address(&address, ":0", URL_PORT_REQUIRED));
    assert_string_equal(address.host, "");
    assert_ok(url_split_address(&address, "example.com", 443));
    assert_int_equal(address.port, 443);

    static const char *const refused[][2] = {
        {"host", "missing"},   {"::1:80", "brackets"}, {"[::1:80", "not closed"},
        {"a:65536", "number"}, {"a:-1", "number"},     {"a:", "number"},
        {"[::1]80", "number"}, {"a b:1", "character"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_error(url_split_address(&address, refused[i][0], URL_PORT_REQUIRED),
                     LW_ERROR_BAD_INPUT, refused[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_survives_encoding),
        cmocka_unit_test(a_name_of_dots_does_not_climb_the_path),
        cmocka_unit_test(bad_escapes_are_refused),
        cmocka_unit_test(queries_are_read_as_go_reads_them),
        cmocka_unit_test(addresses_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
