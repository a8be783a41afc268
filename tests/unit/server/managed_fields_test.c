/* What the outside tests cannot compare with the reference: times, limits and large inputs. */
#include "check.h"

#include "clock.h"
#include "fields/field_set.h"
#include "fields/managed_fields.h"
#include "schema/builtin.h"

enum {
    MANY = 20000
};

static arena scratch;

#define JSON(...) json_build(&scratch, __VA_ARGS__)

static int free_scratch(void **state __attribute__((unused))) {
    arena_free(&scratch);
    return 0;
}

static field_manager manager_at(const char *name, int64_t second) {
    return (field_manager){.name = name,
                           .api_version = "v1",
                           .subresource = "",
                           .schema = builtin_schema("v1", "ConfigMap"),
                           .now_unix_us = second * MICROSECONDS_PER_SECOND};
}

static json *config_map(json *data) {
    return JSON("{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a', uid: 'u'}, data: %j}",
                data);
}

static json *nothing_yet(void) {
    return JSON("{apiVersion: 'v1', kind: 'ConfigMap', metadata: {}}");
}

static json *updated(field_manager manager, const json *live, json *object) {
    managed_fields_record_update(&manager, live, object);
    return object;
}

static json *applied(field_manager manager, const json *live, json *configuration) {
    json *result = NULL;
    assert_ok(managed_fields_apply(&result, &manager, live, configuration, false));
    return result;
}

static json *entry(const json *object, size_t index) {
    return json_item(json_at(object, "metadata.managedFields"), index);
}

static json *numbered_keys(int first, int count, const char *value) {
    json *data = JSON("{}");
    for (int i = first; i < first + count; i++)
        json_set_text(data, arena_printf(&scratch, "k%06d", i), value);
    return data;
}

TEST(entries_are_in_order_of_time_with_appliers_first) {
    json *object = updated(manager_at("z", 1), nothing_yet(), config_map(JSON("{a: ''}")));
    object = updated(manager_at("b", 2), object, config_map(JSON("{a: '', b: ''}")));
    object = applied(manager_at("y", 3), object, config_map(JSON("{c: ''}")));
    assert_json(entry(object, 0),
                "{manager: 'y', operation: 'Apply', apiVersion: 'v1', fieldsType: 'FieldsV1',"
                " time: '1970-01-01T00:00:03Z', fieldsV1: {'f:data': {'f:c': {}}}}");
    assert_json(json_get(entry(object, 1), "fieldsV1"), "{'f:data': {'.': {}, 'f:a': {}}}");
    assert_json(json_get(entry(object, 2), "manager"), "'b'");
}

TEST(a_time_moves_only_when_its_manager_changes_something) {
    json *first = applied(manager_at("m", 1), nothing_yet(), config_map(JSON("{a: '1'}")));
    assert_true(
        json_equals(first, applied(manager_at("m", 2), first, config_map(JSON("{a: '1'}")))));
    json *changed = applied(manager_at("m", 3), first, config_map(JSON("{a: '2'}")));
    assert_string_equal(json_text_at(entry(changed, 0), "time"), "1970-01-01T00:00:03Z");

    managed_fields_keep_times(first, changed);
    assert_string_equal(json_text_at(entry(changed, 0), "time"), "1970-01-01T00:00:03Z");
    json_set_text(json_get(changed, "data"), "a", "1");
    managed_fields_keep_times(first, changed);
    assert_true(json_equals(first, changed));
}

TEST(any_number_of_updaters_folds_into_ten) {
    json *live = updated(manager_at("m", 1), nothing_yet(), config_map(numbered_keys(0, MANY, "")));
    json *object = json_clone(&scratch, live);
    json *entries = json_set(json_get(object, "metadata"), "managedFields", JSON("[]"));
    JSON_EACH_MEMBER(member, json_get(live, "data"))
        json_append(entries, JSON("{manager: %s, operation: 'Update', apiVersion: 'v1',"
                                  " fieldsType: 'FieldsV1', fieldsV1: {'f:data': {%s: {}}}}",
                                  member->key, field_set_step(&scratch, member->key)));
    updated(manager_at("m", 2), live, object);

    assert_int_equal(json_count(json_at(object, "metadata.managedFields")), 10);
    assert_string_equal(json_text_at(entry(object, 0), "manager"), "ancient-changes");
    assert_int_equal(json_count(json_at(entry(object, 0), "fieldsV1.f:data")), MANY - 9);
}

TEST(a_large_apply_prunes_and_conflicts) {
    json *live = applied(manager_at("m", 1), nothing_yet(), config_map(numbered_keys(0, MANY, "")));
    live = applied(manager_at("m", 2), live, config_map(numbered_keys(MANY / 2, MANY, "")));
    assert_true(json_equals(json_get(live, "data"), numbered_keys(MANY / 2, MANY, "")));

    field_manager rival = manager_at("rival", 3);
    json *result = NULL;
    assert_error(managed_fields_apply(&result, &rival, live,
                                      config_map(numbered_keys(0, MANY, "mine")), false),
                 "Conflict", "Apply failed with 10000 conflicts");
}

TEST(the_deepest_object_can_still_be_read_back) {
    json *data = JSON("{leaf: 1}");
    for (int depth = 2; depth < JSON_MAX_DEPTH; depth++)
        data = JSON("{a: %j}", data);
    field_manager manager = manager_at("m", 1);
    manager.schema = &(schema){.type = SCHEMA_ANY};

    json *results[] = {updated(manager, nothing_yet(), config_map(data)),
                       applied(manager, nothing_yet(), config_map(data))};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        json *read = NULL;
        assert_ok(json_parse(&read, &scratch, bytes_of(json_to_text(&scratch, results[i]))));
        assert_non_null(json_at(entry(read, 0), "fieldsV1.f:data.f:a.f:a"));
    }
}

/* Paths of one to three steps, each "a" or "b", are the bits of a mask. */
static const char *const paths[] = {"a",     "b",     "a.a",   "a.b",   "b.a",   "b.b",   "a.a.a",
                                    "a.a.b", "a.b.a", "a.b.b", "b.a.a", "b.a.b", "b.b.a", "b.b.b"};

static field_set *set_of(uint64_t mask) {
    field_set *singles[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        singles[i] = mask >> i & 1 ? field_set_of_path(&scratch, paths[i]) : NULL;
    return field_set_union_all(&scratch, singles, COUNT_OF(paths));
}

TEST(field_sets_agree_with_bit_masks) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint64_t a = random_below(&seed, 1 << COUNT_OF(paths));
        uint64_t b = random_below(&seed, 1 << COUNT_OF(paths));
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            assert_int_equal(field_set_has_path(&scratch, set_of(a), paths[i]), a >> i & 1);
        assert_true(json_equals(field_set_union(&scratch, set_of(a), set_of(b)), set_of(a | b)));
        assert_true(
            json_equals(field_set_intersection(&scratch, set_of(a), set_of(b)), set_of(a & b)));
        assert_true(
            json_equals(field_set_difference(&scratch, set_of(a), set_of(b)), set_of(a & ~b)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_in_order_of_time_with_appliers_first),
        cmocka_unit_test(a_time_moves_only_when_its_manager_changes_something),
        cmocka_unit_test(any_number_of_updaters_folds_into_ten),
        cmocka_unit_test(a_large_apply_prunes_and_conflicts),
        cmocka_unit_test(the_deepest_object_can_still_be_read_back),
        cmocka_unit_test(field_sets_agree_with_bit_masks),
    };
    return cmocka_run_group_tests(tests, NULL, free_scratch);
}
