#include "check.h"

#include "alloc.h"
#include "cache/record_maker.h"
#include "cache/record_tree.h"
#include "log.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"

#include <stdio.h>

static const char *phase_or_pending(const json *object) {
    return json_has(object, "status.phase") ? json_text_at(object, "status.phase") : "Pending";
}

static const selectable_field fields[] = {
    {.name = "spec.replicas"},
    {.name = "paused", .path = "spec.paused"},
    {.name = "spec.hostNetwork", .absent = "false"},
    {.name = "spec.nodeName"},
    {.name = "phase", .compute = phase_or_pending},
};
static const collection_spec spec = {"/things/", true, fields, COUNT_OF(fields)};

static void assert_text(const record *subject, const char *expected) {
    assert_int_equal(record_json(subject).length, strlen(expected));
    assert_memory_equal(record_json(subject).data, expected, strlen(expected));
}

TEST(a_record_has_a_version_and_no_kind) {
    static const char *const cases[][2] = {
        {"{}", "{\"metadata\":{\"resourceVersion\":\"7\"}}"},
        {"{\"apiVersion\":\"v1\",\"data\":{\"kind\":\"}\\\"\"},\"kind\":\"K\",\"metadata\":{"
         "\"name\":\"n\",\"uid\":\"u\"},\"z\":[1.5,null]}",
         "{\"data\":{\"kind\":\"}\\\"\"},\"metadata\":{\"name\":\"n\",\"resourceVersion\":\"7\","
         "\"uid\":\"u\"},\"z\":[1.5,null]}"},
        {" {\"metadata\": {\"resourceVersion\": \"1\"}, \"a\": 1, \"kind\": \"K\"}",
         "{\"a\":1,\"metadata\":{\"resourceVersion\":\"7\"}}"},
        {"{\"kind\":\"K\",\"metadata\":{}}", "{\"metadata\":{\"resourceVersion\":\"7\"}}"},
        {"{\"metadata\":{\"uid\":\"u\"}}",
         "{\"metadata\":{\"resourceVersion\":\"7\",\"uid\":\"u\"}}"},
        {"{\"a\\\"\":\"\\\\\",\"b\":[{\"metadata\":{}}],\"metadata\":{\"name\":\"\\\\\\\",}\"}}",
         "{\"a\\\"\":\"\\\\\",\"b\":[{\"metadata\":{}}],\"metadata\":{\"name\":\"\\\\\\\",}\","
         "\"resourceVersion\":\"7\"}}"},
        {"{\"metadata\":{\"name\":\"n\"},\"kind\":\"K\"}",
         "{\"metadata\":{\"name\":\"n\",\"resourceVersion\":\"7\"}}"},
        {"{\"metadata\":{},\"metadata\":{\"name\":\"n\"}}",
         "{\"metadata\":{\"name\":\"n\",\"resourceVersion\":\"7\"}}"},
        {"{\"metadata\":{},\"z\":\n1}", "{\"metadata\":{\"resourceVersion\":\"7\"},\"z\":1}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        record *made = record_new(&spec, "/things/a/n", bytes_of(cases[i][0]), 7);
        assert_text(made, cases[i][1]);
        record_unref(made);
    }
}

TEST(a_tree_makes_the_same_record_as_its_text) {
    static const char *const objects[] = {
        "{metadata: {}}",
        "{kind: 'K', metadata: {uid: 'u'}}",
        "{apiVersion: 'v1', metadata: {name: ','}, spec: {nodeName: 'n', replicas: 3}}",
        "{a: {kind: 'K', metadata: {}}, kind: 'K', metadata: {labels: {b: 'c'}, uid: 'u'}, z: []}",
    };
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        arena scratch = {0};
        buffer value = {0};
        const json *object = json_build(&scratch, objects[i]);
        record *unstamped = record_from_tree(&value, &spec, "a/n", object);
        assert_string_equal(buffer_text(&value), json_to_text(&scratch, object));

        record *made = record_restamp(unstamped, 70);
        record_unref(unstamped);
        record *parsed = record_new(&spec, "/things/a/n", buffer_bytes(&value), 70);
        assert_int_equal(record_footprint(made), record_footprint(parsed));
        assert_memory_equal(made, parsed, record_footprint(parsed));
        record_unref(parsed);
        record_unref(made);
        buffer_free(&value);
        arena_free(&scratch);
    }
}

static json *random_tree(arena *arena, uint64_t *seed, int depth) {
    static const char *const keys[] = {"metadata",
                                       "metadata",
                                       "labels",
                                       "spec",
                                       "nodeName",
                                       "kind",
                                       "a",
                                       "a\"",
                                       "a-",
                                       "a.b",
                                       "b",
                                       "",
                                       "resource",
                                       "resourceVersion",
                                       "resourceVersions",
                                       "uid"};
    static const char *const leaves[] = {"null",      "true",   "7",  "-1.5",       "'text'",
                                         "'\\n\\\\'", "'é\\t'", "[]", "[1, {a: 2}]"};
    if (depth > 0 && random_below(seed, 4) < (uint64_t)depth)
        return json_build(arena, leaves[random_below(seed, COUNT_OF(leaves))]);
    json *object = json_new_object(arena);
    for (uint64_t left = random_below(seed, 8); left > 0; left--) {
        const char *key = keys[random_below(seed, COUNT_OF(keys))];
        json_set(object, key, random_tree(arena, seed, depth + 1));
    }
    return object;
}

static void assert_same_attributes(const record *a, const record *b) {
    assert_int_equal(record_footprint(a) - record_json(a).length,
                     record_footprint(b) - record_json(b).length);
    assert_memory_equal(record_key(a), record_key(b),
                        (size_t)(record_json(a).data - record_key(a)));
}

TEST(a_value_that_is_vouched_for_makes_the_same_record_as_a_checked_one) {
    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        arena scratch = {0};
        const char *text = json_to_text(&scratch, random_tree(&scratch, &seed, 0));
        const store_entry entry = {"/things/a/n", bytes_of(text), 7, .is_vouched_for = true};
        record *trusted = record_from_entry(&spec, &entry);
        record *checked = record_new(&spec, entry.key, entry.value, entry.revision);
        assert_int_equal(record_footprint(trusted), record_footprint(checked));
        if (checked)
            assert_memory_equal(trusted, checked, record_footprint(checked));
        record_unref(checked);
        record_unref(trusted);
        arena_free(&scratch);
    }
}

/* White space before a value makes it go through the parser. */
TEST(a_spliced_value_makes_the_same_record_as_a_parsed_one) {
    log_configure(LOG_LEVEL_OFF, LOG_FORMAT_TEXT);
    static const char damage[] = "{}[],:\"\\0-a";
    static const selectable_field paths[] = {{"spec.nodeName"}, {"a"}, {"a.b"}, {"spec.a\".b"}};
    const collection_spec plain = {"/things/", true, paths, COUNT_OF(paths)};
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        arena scratch = {0};
        char *text =
            arena_printf(&scratch, " %s", json_to_text(&scratch, random_tree(&scratch, &seed, 0)));
        bool is_damaged = round % 2;
        if (is_damaged)
            text[1 + random_below(&seed, strlen(text) - 1)] =
                damage[random_below(&seed, strlen(damage))];
        record *spliced = record_new(&plain, "/things/a/n", bytes_of(text + 1), 7);
        record *parsed = record_new(&plain, "/things/a/n", bytes_of(text), 7);
        assert_int_equal(spliced != NULL, parsed != NULL);
        if (parsed) {
            assert_same_attributes(spliced, parsed);
            assert_true(
                json_equals(record_parse(spliced, &scratch), record_parse(parsed, &scratch)));
            assert_true(is_damaged || bytes_equal(record_json(spliced), record_json(parsed)));
        }
        record_unref(spliced);
        record_unref(parsed);
        arena_free(&scratch);
    }
}

TEST(what_is_no_object_makes_no_record) {
    static const char *const values[] = {"", "k8s", "[]", "{\"metadata\":1}", "{\"a\":{]}", "{}x"};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_null(record_new(&spec, "/things/a/n", bytes_of(values[i]), 7));
}

TEST(labels_and_fields_are_extracted_and_survive_a_new_version) {
    const char *value = "{\"metadata\":{\"labels\":{\"a\":\"1\",\"b\":\"\",\"c\":\"3\"}},"
                        "\"spec\":{\"paused\":true,\"replicas\":3}}";
    record *original = record_new(&spec, "/things/space/name", bytes_of(value), 9);
    record *made = record_restamp(original, 1000);
    record_unref(original);

    assert_text(made, "{\"metadata\":{\"labels\":{\"a\":\"1\",\"b\":\"\",\"c\":\"3\"},"
                      "\"resourceVersion\":\"1000\"},\"spec\":{\"paused\":true,\"replicas\":3}}");
    assert_int_equal(record_revision(made), 1000);
    assert_string_equal(record_key(made), "space/name");
    assert_string_equal(record_label(made, "a"), "1");
    assert_string_equal(record_label(made, "b"), "");
    assert_string_equal(record_label(made, "c"), "3");
    assert_null(record_label(made, "bb"));
    static const char *const expected[][2] = {
        {"metadata.name", "name"}, {"metadata.namespace", "space"}, {"spec.replicas", "3"},
        {"paused", "true"},        {"spec.hostNetwork", "false"},   {"spec.nodeName", ""},
        {"phase", "Pending"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(record_field(made, expected[i][0]), expected[i][1]);
    record_unref(made);
}

TEST(a_rendition_is_the_whole_message_and_holds_no_long_run_of_the_text) {
    const schema *type = builtin_schema("v1", "ConfigMap");
    arena scratch = {0};
    for (int length = 0; length < 20000; length += 1 + length / 16) {
        const char *run = arena_printf(&scratch, "%*s", length, "");
        json *object = json_build(&scratch,
                                  "{data: {a: %s, b: 'line\\n', c: %s}, metadata: {annotations: "
                                  "{%s: ''}, managedFields: [{fieldsV1: {%s: {}}}]}}",
                                  run, run, run, run);
        record *made =
            record_new(&spec, "/things/a/n", bytes_of(json_to_text(&scratch, object)), 7);
        buffer expected = {0};
        buffer written = {0};
        protobuf_encode_message(&expected, type, record_parse(made, &scratch));
        const rendition *message = record_rendition(made, type);
        rendition_write(&written, message);

        assert_true(bytes_equal(buffer_bytes(&written), buffer_bytes(&expected)));
        assert_int_equal(rendition_length(message), expected.length);
        assert_ptr_equal(record_rendition(made, type), message);
        assert_true(record_rendition_footprint(made) < 6 * PROTOBUF_LONG_COPY);
        buffer_free(&expected);
        buffer_free(&written);
        record_unref(made);
    }
    arena_free(&scratch);
}

enum {
    TREE_KEYS = 300,
    TREE_COPIES = 6,
};

/* A tree, and the sorted array that it must equal: a key's revision, or 0. */
typedef struct twin {
    record_tree *tree;
    int64_t revisions[TREE_KEYS];
} twin;

typedef struct key_text {
    char text[32];
} key_text;

/* Keys rise with the index only if their bytes are unsigned. */
static key_text key_of(size_t index) {
    key_text key;
    snprintf(key.text, sizeof key.text, "/things/%c%03zu", index < TREE_KEYS / 2 ? 'a' : '\xc3',
             index);
    return key;
}

static void check_twin(const twin *self) {
    size_t rank = 0;
    for (size_t i = 0; i < TREE_KEYS; i++) {
        key_text whole = key_of(i);
        const char *key = whole.text + strlen(spec.key_prefix);
        const record *found = record_tree_get(self->tree, key);
        assert_int_equal(found ? record_revision(found) : 0, self->revisions[i]);
        assert_int_equal(record_tree_rank(self->tree, key), rank);
        record *at_rank = NULL;
        if (found)
            record_tree_slice(&at_rank, self->tree, rank++, 1);
        assert_ptr_equal(at_rank, found);
    }
    assert_int_equal(record_tree_count(self->tree), rank);
}

TEST(trees_that_share_nodes_equal_sorted_arrays) {
    static twin twins[TREE_COPIES];
    uint64_t seed = 1;
    for (int64_t step = 1; step <= 20000; step++) {
        twin *edited = &twins[random_below(&seed, TREE_COPIES)];
        size_t index = random_below(&seed, TREE_KEYS);
        key_text key = key_of(index);
        bool puts = random_below(&seed, 10) < (step / 4000 % 2 ? 1U : 8U); /* grow, then shrink */
        record *old =
            puts ? record_tree_put(&edited->tree, record_new(&spec, key.text, bytes_of("{}"), step))
                 : record_tree_remove(&edited->tree, key.text + strlen(spec.key_prefix));
        assert_int_equal(old ? record_revision(old) : 0, edited->revisions[index]);
        edited->revisions[index] = puts ? step : 0;
        record_unref(old);

        if (step % 50 == 0) {
            twin *replaced = &twins[random_below(&seed, TREE_COPIES)];
            check_twin(replaced);
            record_tree_ref(edited->tree);
            record_tree_unref(replaced->tree);
            *replaced = *edited;
        }
    }
    for (size_t i = 0; i < TREE_COPIES; i++) {
        check_twin(&twins[i]);
        record_tree_unref(twins[i].tree);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_has_a_version_and_no_kind),
        cmocka_unit_test(a_tree_makes_the_same_record_as_its_text),
        cmocka_unit_test(a_value_that_is_vouched_for_makes_the_same_record_as_a_checked_one),
        cmocka_unit_test(a_spliced_value_makes_the_same_record_as_a_parsed_one),
        cmocka_unit_test(what_is_no_object_makes_no_record),
        cmocka_unit_test(labels_and_fields_are_extracted_and_survive_a_new_version),
        cmocka_unit_test(a_rendition_is_the_whole_message_and_holds_no_long_run_of_the_text),
        cmocka_unit_test(trees_that_share_nodes_equal_sorted_arrays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
