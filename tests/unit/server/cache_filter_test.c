#include "check.h"

#include "cache/filter.h"
#include "cache/record_maker.h"

static const collection_spec spec = {"/things/", true};
static const char *const keys[] = {"a", "b", "c"};

static void add_requirement(buffer *text, uint64_t *seed) {
    static const char *const forms[] = {
        "",   "=1", "=2", "!=1", "!=2",       "!=3",         ">0",           ">1",
        ">2", "<2", "<3", "<4",  " in (1,2)", " in (2,2,3)", " notin (0,3)", " in (,1,3)",
    };
    const char *key = keys[random_below(seed, COUNT_OF(keys))];
    size_t form = random_below(seed, COUNT_OF(forms) + 2);
    if (text->length > 0)
        buffer_append_char(text, ',');
    if (form < COUNT_OF(forms))
        buffer_printf(text, "%s%s", key, forms[form]);
    else
        buffer_printf(text, "!%s", key);
}

static json *random_labels(arena *arena, uint64_t *seed) {
    static const char *const values[] = {NULL, NULL, "", "1", "2", "3"};
    json *labels = json_new_object(arena);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_set_text(labels, keys[i], values[random_below(seed, COUNT_OF(values))]);
    return labels;
}

TEST(a_prepared_filter_selects_what_its_selector_does) {
    uint64_t seed = 1;
    size_t matches = 0;
    for (int round = 0; round < 20000; round++) {
        arena arena = {0};
        buffer text = {0};
        for (uint64_t left = random_below(&seed, 6); left > 0; left--)
            add_requirement(&text, &seed);
        selector plain;
        filter prepared = {0};
        assert_ok(selector_parse_labels(&plain, &arena, buffer_text(&text)));
        assert_ok(selector_parse_labels(&prepared.labels, &arena, buffer_text(&text)));
        filter_prepare(&prepared, &arena);

        json *labels = random_labels(&arena, &seed);
        const char *value =
            json_to_text(&arena, json_build(&arena, "{metadata: {labels: %j}}", labels));
        record *subject = record_new(&spec, "/things/space/name", bytes_of(value), 1);
        bool expected = selector_matches_labels(&plain, labels);
        if (filter_matches(&prepared, subject) != expected)
            fail_msg("%s on %s", buffer_text(&text), value);
        matches += expected && plain.count > 2;
        record_unref(subject);
        buffer_free(&text);
        arena_free(&arena);
    }
    assert_true(matches > 100);
}

TEST(requirements_on_one_field_become_one) {
    arena arena = {0};
    filter prepared = {0};
    assert_ok(selector_parse_fields(&prepared.fields, &arena, "a!=3,b=1,a!=1,b=1,a!=2"));
    filter_prepare(&prepared, &arena);
    buffer text = {0};
    selector_write(&text, &prepared.fields);
    assert_string_equal(buffer_text(&text), "b=1,a notin (1,2,3)");
    buffer_free(&text);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prepared_filter_selects_what_its_selector_does),
        cmocka_unit_test(requirements_on_one_field_become_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
