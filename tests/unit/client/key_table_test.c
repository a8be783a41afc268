/* Runs under ThreadSanitizer. */
#include "check.h"

#include "object/key_table.h"
#include "object/object.h"
#include "thread.h"

#include <stdio.h>

#define PADDING "\"~\":\"so that the keys before this are far from the end\""

enum {
    THREADS = 3
};

static size_t pack(lw_object **out, const char *text) {
    return object_from_compact_json(out, bytes_of(text), NULL);
}

TEST(a_known_key_lets_no_bad_text_pass) {
    lw_object *object = NULL;
    assert_ok(lw_object_build(&object, "{%s: 1, %s: 2, %s: 3}", "a\\", "a\n", "a\\n"));
    lw_object_unref(object);
    assert_int_equal(pack(&object, "{\"a\\\":1," PADDING "}"), 0);
    assert_int_equal(pack(&object, "{\"a\n\":1," PADDING "}"), 0);
    assert_int_not_equal(pack(&object, "{\"a\\n\":1," PADDING "}"), 0);
    assert_string_equal(lw_object_item_key(object, 0), "a\n");
    lw_object_unref(object);
}

static bool gets_number(const char *key) {
    char padded[KEY_SIZE] = {0};
    snprintf(padded, sizeof padded, "%s", key);
    return key_number((bytes){padded, strlen(key)}) != NO_KEY_NUMBER;
}

TEST(the_keys_of_data_leave_room_for_the_names_of_fields) {
    static const char *const prefixes[] = {"key", "f:user", "FILE_", "example.com/"};
    for (size_t i = 0; i < 4 * KEY_NUMBERS; i++) {
        char key[KEY_SIZE];
        snprintf(key, sizeof key, "%s%zu", prefixes[i % COUNT_OF(prefixes)], i);
        gets_number(key);
    }
    assert_true(gets_number("containerPort"));
    assert_true(gets_number("f:containerPort"));
    assert_true(gets_number("fieldsV1"));
    assert_true(gets_number("."));
}

static void pack_many_keys(void *mistakes) {
    for (int i = 0; i < 2 * KEY_NUMBERS; i++) {
        char key[KEY_SIZE * 2];
        char text[KEY_SIZE * 5];
        snprintf(key, sizeof key, "%0*d", i % (KEY_SIZE + 2), i);
        for (char *digit = key; *digit; digit++)
            *digit += 'a' - '0';
        snprintf(text, sizeof text, "{\"%s\":%d," PADDING "}", key, i);
        lw_object *object = NULL;
        pack(&object, text);
        *(atomic_int *)mistakes += lw_object_integer(lw_object_member(object, key), "", -1) != i;
        lw_object_unref(object);
    }
}

TEST(threads_share_the_table_and_carry_on_when_it_is_full) {
    atomic_int mistakes = 0;
    thread threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_ok(thread_start(&threads[i], "packer", pack_many_keys, &mistakes));
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    assert_int_equal(mistakes, 0);
    assert_true(known_keys.count >= KEY_NUMBERS);
}

/* The table is full, and has only the key in the middle. */
TEST(keys_with_and_without_numbers_sort_and_compare_alike) {
    assert_false(gets_number("containerPor") || gets_number("containerPorts"));
    lw_object *packed = NULL;
    lw_object *built = NULL;
    pack(&packed, "{\"containerPorts\":3,\"containerPort\":2,\"containerPor\":1," PADDING "}");
    assert_ok(lw_object_build(
        &built, "{containerPor: 1, containerPort: 2, containerPorts: 3," PADDING "}"));
    assert_true(lw_object_equal(packed, built));
    assert_int_equal(lw_object_integer(packed, "/containerPor", 0), 1);
    lw_object_unref(packed);
    lw_object_unref(built);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_key_lets_no_bad_text_pass),
        cmocka_unit_test(the_keys_of_data_leave_room_for_the_names_of_fields),
        cmocka_unit_test(threads_share_the_table_and_carry_on_when_it_is_full),
        cmocka_unit_test(keys_with_and_without_numbers_sort_and_compare_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
