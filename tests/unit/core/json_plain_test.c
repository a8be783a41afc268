/* The vector code, against one character at a time. */
#include "check.h"

#include "alloc.h"
#include "json/plain.h"

enum {
    LONGEST = 50 /* three blocks and a tail */
};

static void check_every_byte_at(char *text, char *copy, size_t length, size_t place) {
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        memset(text, 'a', length);
        memset(copy, 'b', length);
        text[place] = (char)byte;
        bool is_plain = json_is_plain(text[place]);
        assert_int_equal(json_plain_prefix(text, length), is_plain ? length : place);
        assert_int_equal(json_copy_if_plain(copy, (bytes){text, length}), is_plain);
        assert_memory_equal(copy, text, length);
    }
}

/* Each text is an allocation of its own length, so that a sanitizer sees any step beyond it. */
TEST(every_byte_is_judged_alike_in_every_place) {
    for (size_t length = 1; length <= LONGEST; length++) {
        char *text = alloc_bytes(length);
        char *copy = alloc_bytes(length);
        for (size_t place = 0; place < length; place++)
            check_every_byte_at(text, copy, length, place);
        alloc_free(copy);
        alloc_free(text);
    }
}

TEST(the_first_of_several_special_characters_ends_the_prefix) {
    char text[LONGEST];
    for (size_t place = 0; place < LONGEST; place++) {
        memset(text, '"', LONGEST);
        memset(text, 'a', place);
        assert_int_equal(json_plain_prefix(text, LONGEST), place);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_judged_alike_in_every_place),
        cmocka_unit_test(the_first_of_several_special_characters_ends_the_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
