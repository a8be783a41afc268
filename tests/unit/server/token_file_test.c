#include "check.h"

#include "auth/token_file.h"
#include "file.h"

#include <stdio.h>

#define PLAIN "one,ann,1,\"a,b\"\ntwo,Zo\xc3\xab,\n"

static lw_error *load(token_file **out, bytes content) {
    FILE *file = tmpfile();
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    assert_int_equal(file_write_all(fileno(file), content), 0);
    lw_error *err = token_file_load(out, path);
    fclose(file);
    return err;
}

static void assert_reads_as_plain(bytes content) {
    token_file *tokens = NULL;
    assert_ok(load(&tokens, content));
    const user *ann = token_file_find(tokens, "one");
    assert_non_null(ann);
    assert_string_equal(ann->name, "ann");
    assert_string_equal(ann->uid, "1");
    assert_string_equal(ann->groups[0], "a");
    assert_string_equal(ann->groups[1], "b");
    assert_null(ann->groups[2]);
    const user *other = token_file_find(tokens, "two");
    assert_non_null(other);
    assert_string_equal(other->name, "Zo\xc3\xab");
    assert_null(other->uid);
    assert_null(other->groups[0]);
    for (const char *const *wrong = TEXT_LIST("", "on", "one ", "token", "#old"); *wrong; wrong++)
        assert_null(token_file_find(tokens, *wrong));
    token_file_free(tokens);
}

TEST(files_are_read_as_people_save_them) {
    const char *const *text =
        TEXT_LIST(PLAIN, "\xef\xbb\xbf" PLAIN, "token,user,uid,groups\n#old,bob,2\n" PLAIN,
                  "\r\none,ann,1,\"a,b\"\r\n,,,\r\n  \r\ntwo,Zo\xc3\xab,,,",
                  " one\xc2\xa0, ann ,\t1, \"a, b,\" \r\"two\",\"Zo\xc3\xab\",\"\",\"\"\r");
    for (; *text; text++)
        assert_reads_as_plain(bytes_of(*text));
}

TEST(utf16_is_read_in_either_order_with_or_without_a_mark) {
    for (int form = 0; form < 4; form++) {
        bool is_big_endian = form % 2 == 1;
        buffer wide = {0};
        if (form >= 2)
            buffer_append_text(&wide, is_big_endian ? "\xfe\xff" : "\xff\xfe");
        for (const char *at = "one,ann,1,\"a,b\"\r\ntwo,Zo\xeb,"; *at; at++)
            buffer_append(&wide, is_big_endian ? (char[]){0, *at} : (char[]){*at, 0}, 2);
        assert_reads_as_plain(buffer_bytes(&wide));
        buffer_free(&wide);
    }
}

TEST(what_is_unclear_is_refused_with_its_line) {
    static const char *const refused[][2] = {
        {PLAIN "t,u", "line 3: it has fewer"},
        {"t;u;1;a,b,c", "line 1: its fields are separated by semicolons"},
        {"t\tu\t1", "or tabs"},
        {"t,u,1,a,b", "line 1: it has more"},
        {"t,u,1,\"a\nb\"", "line 1: a quote is not closed"},
        {"t,u,1,a\"b\"", "line 1: a quote is in the middle"},
        {"t,u,1,'a'", "line 1: only plain double quotes"},
        {",u,1", "line 1: the token is empty"},
        {"t,,1", "line 1: the user's name is empty"},
        {"t t,u,1", "line 1: the token holds a space"},
        {"t,u\x1b,1", "line 1: a field holds a control"},
        {"user,token,uid", "line 1: it names the columns"},
        {PLAIN "\r\none,bob,2", "line 4: its token is already on line 1"},
        {PLAIN "t,Zo\xeb,1\n", "line 3: it is not text"},
    };
    token_file *tokens = NULL;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_error(load(&tokens, bytes_of(refused[i][0])), LW_ERROR_BAD_INPUT, refused[i][1]);
    assert_error(load(&tokens, (bytes){"tt,u,1\0x", 8}), LW_ERROR_BAD_INPUT, "not text");
}

TEST(an_empty_file_names_nobody) {
    token_file *tokens = NULL;
    assert_ok(load(&tokens, bytes_of("")));
    assert_null(token_file_find(tokens, "one"));
    token_file_free(tokens);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(utf16_is_read_in_either_order_with_or_without_a_mark),
        cmocka_unit_test(what_is_unclear_is_refused_with_its_line),
        cmocka_unit_test(an_empty_file_names_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
