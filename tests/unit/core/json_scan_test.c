/* Each text has an allocation of its exact size, so that ASan sees any read beyond it. */
#include "check.h"

#include "alloc.h"
#include "random.h"
#include "scan_oracle.h"
#include "json/outline.h"

static bytes exact_copy(bytes text) {
    char *copy = alloc_bytes(text.length);
    return (bytes){text.length > 0 ? memcpy(copy, text.data, text.length) : copy, text.length};
}

static void append_string(buffer *out, uint64_t *seed, size_t longest, size_t kinds) {
    static const char *const special[] = {"\\\"", "\\\\", "\\n", "\x1f", "\x7f", "\x80", "\xff"};
    uint64_t rarity = 1 + random_below(seed, 2 * longest);
    buffer_append_char(out, '"');
    for (uint64_t left = random_below(seed, longest); left > 0; left--) {
        if (random_below(seed, rarity) == 0)
            buffer_append_text(out, special[random_below(seed, kinds) % COUNT_OF(special)]);
        else
            buffer_append_char(out, " !#[]~"[random_below(seed, 6)]);
    }
    buffer_append_char(out, '"');
}

TEST(both_paths_find_the_strings_that_a_slow_reading_finds) {
    static const size_t longest[] = {1, 4, 30, 200, 3000};
    uint64_t seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        buffer text = {0};
        size_t length = random_below(&seed, (uint64_t)3 * JSON_SCAN_STRETCH);
        while (text.length < length) {
            append_string(&text, &seed, longest[round % COUNT_OF(longest)], 1 + round % 7);
            buffer_append(&text, ":{[", random_below(&seed, 1 + round % 4));
        }
        bytes copy = exact_copy((bytes){text.data, round % 3 ? text.length : length});
        assert_true(scan_agrees(copy));
        alloc_free((char *)copy.data);
        buffer_free(&text);
    }
}

static void append_container(buffer *out, uint64_t *seed, int levels) {
    bool is_array = random_below(seed, 2);
    buffer_append_char(out, is_array ? '[' : '{');
    for (uint64_t left = random_below(seed, 4); left > 0; left--) {
        if (!is_array) {
            append_string(out, seed, 20, 7);
            buffer_append_char(out, ':');
        }
        if (levels > 0 && random_below(seed, 4) > 0)
            append_container(out, seed, levels - 1);
        else
            append_string(out, seed, 100, 7);
        buffer_append(out, ",", left > 1);
    }
    buffer_append_char(out, is_array ? ']' : '}');
}

TEST(both_paths_find_the_end_of_a_container) {
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        buffer text = {0};
        append_container(&text, &seed, round % 10);
        size_t length = text.length;
        append_container(&text, &seed, 1);
        bytes copy = exact_copy((bytes){text.data, round % 3 ? text.length : length - round % 2});
        size_t expected = copy.length < length ? 0 : length;
        assert_int_equal(json_container_length(copy), expected);
        assert_int_equal(json_container_length_portably(copy), expected);
        alloc_free((char *)copy.data);
        buffer_free(&text);
    }
}

TEST(an_outline_takes_two_keys_only_in_their_order) {
    uint64_t seed = 2;
    for (size_t round = 0; round < 5000; round++) {
        buffer text = {0};
        for (int i = 0; i < 2; i++) {
            buffer_append_char(&text, i == 0 ? '{' : ',');
            size_t start = text.length;
            buffer_append(&text, "0123456789abcdefghij", round % 20);
            append_string(&text, &seed, 4, 3);
            text.data[start + round % 20] = text.data[start];
            text.data[start] = '"';
            buffer_append_text(&text, round % 2 ? ":1" : ":\"a longer value\"");
        }
        buffer_append_char(&text, '}');

        arena scratch = {0};
        json *object = NULL;
        buffer places = {0};
        bytes copy = exact_copy(buffer_bytes(&text));
        assert_ok(json_parse(&object, &scratch, copy));
        assert_int_equal(json_outline(&places, copy),
                         text_equal(json_to_text(&scratch, object), buffer_text(&text)));
        alloc_free((char *)copy.data);
        buffer_free(&places);
        buffer_free(&text);
        arena_free(&scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_paths_find_the_strings_that_a_slow_reading_finds),
        cmocka_unit_test(both_paths_find_the_end_of_a_container),
        cmocka_unit_test(an_outline_takes_two_keys_only_in_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
