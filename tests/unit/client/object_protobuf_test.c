/* The short cut from protobuf to an object, held to the decoder. */
#include "check.h"

#include "alloc.h"
#include "object/object.h"
#include "random.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"

enum {
    DEEPEST = 12
};

static json *random_choice(arena *arena, uint64_t *seed, const char *choices) {
    const json *all = json_build(arena, choices);
    return json_item(all, random_below(seed, json_count(all)));
}

static json *random_value(arena *arena, uint64_t *seed, const schema *type, int depth);

static json *random_container(arena *arena, uint64_t *seed, const schema *type, int depth) {
    json *value = type->type == SCHEMA_LIST ? json_new_array(arena) : json_new_object(arena);
    for (size_t i = 0; i < type->field_count; i++) {
        if (random_below(seed, DEEPEST) >= (uint64_t)depth)
            json_set(value, type->fields[i].name,
                     random_value(arena, seed, type->fields[i].schema, depth + 1));
    }
    for (uint64_t left = type->element ? random_below(seed, 3) : 0; left > 0; left--) {
        json *item = random_value(arena, seed, type->element, depth + 1);
        const json *key =
            random_choice(arena, seed, "['', 'a', 'ab', 'example.com/a-key-of-some-length']");
        if (!json_append(value, item))
            json_set(value, key->text, item);
    }
    return value;
}

static json *random_value(arena *arena, uint64_t *seed, const schema *type, int depth) {
    static const char *const choices[SCHEMA_LIST + 1] = {
        [SCHEMA_BOOLEAN] = "[false, true]",
        [SCHEMA_INT32] = "[0, 1, -1, 300, 2147483647]",
        [SCHEMA_INT64] = "[0, 1, -1, 4294967296]",
        [SCHEMA_NUMBER] = "[0, 1.5]",
        [SCHEMA_STRING] = "['', 'a', 'a longer one, with spaces', \"\\u00e9\\n\\u0000\"]",
        [SCHEMA_BYTES] = "['', 'QUJD']",
        [SCHEMA_TIME] = "[null, '2024-01-01T00:00:00Z']",
        [SCHEMA_MICRO_TIME] = "[null, '2024-01-01T00:00:00.000001Z']",
        [SCHEMA_QUANTITY] = "['0', '250m', '1536Mi']",
        [SCHEMA_INT_OR_STRING] = "[0, 80, '', 'http']",
        [SCHEMA_ANY] = "[null, {}, {'f:a': {'.': {}}, b: [1.5]}]",
    };
    if (type->alternatives)
        return json_new_null(arena);
    return choices[type->type] ? random_choice(arena, seed, choices[type->type])
                               : random_container(arena, seed, type, depth);
}

/* Returns whether the short cut took the message. */
static bool check_short_cut(const builtin_kind *kind, bytes given) {
    const object_kind names = {kind->api_version, kind->kind};
    char *exact = alloc_bytes(given.length);
    bytes message = {given.length ? memcpy(exact, given.data, given.length) : exact, given.length};
    lw_object *quick = NULL;
    bool is_taken = object_from_usual_protobuf(&quick, kind->schema, message, &names);
    if (is_taken) {
        arena scratch = {0};
        json *tree = NULL;
        assert_ok(protobuf_decode_message(&tree, &scratch, kind->schema, message));
        object_assume_kind(tree, &names);
        buffer text = {0};
        object_write(&text, quick);
        assert_string_equal(buffer_text(&text), json_to_text(&scratch, tree));
        lw_object *slow = NULL;
        assert_ok(object_from_tree(&slow, tree));
        assert_true(lw_object_equal(quick, slow));
        lw_object_unref(slow);
        buffer_free(&text);
        arena_free(&scratch);
    }
    lw_object_unref(quick);
    alloc_free(exact);
    return is_taken;
}

static void encode_random(buffer *out, uint64_t *seed, const schema *type) {
    arena scratch = {0};
    json *object = random_value(&scratch, seed, type, 0);
    assert_ok(schema_normalize(type, object, NULL));
    protobuf_encode_message(out, type, object);
    arena_free(&scratch);
}

TEST(the_short_cut_agrees_with_the_decoder_on_every_kind) {
    uint64_t seed = 1;
    size_t tried = 0;
    size_t taken = 0;
    for (size_t i = 0; i < builtin_kind_count; i++) {
        const builtin_kind *kind = &builtin_kinds[i];
        for (int round = 0; kind->schema->wire && round < 6; round++, tried++) {
            buffer message = {0};
            encode_random(&message, &seed, kind->schema);
            taken += check_short_cut(kind, buffer_bytes(&message));
            check_short_cut(kind, (bytes){message.data, 0});
            for (int damage = 0; damage < 5 && message.length > 0; damage++) {
                char *place = &message.data[random_below(&seed, message.length)];
                char sound = *place;
                *place = (char)(sound ^ 1 << random_below(&seed, 8));
                check_short_cut(kind, buffer_bytes(&message));
                *place = sound;
            }
            buffer_free(&message);
        }
    }
    assert_in_range(taken, tried * 95 / 100, tried);
}

TEST(fields_out_of_order_are_left_to_the_decoder) {
    static const char message[] = "\x0a\x06\x1a\x01n\x0a\x01p"; /* the namespace, then the name */
    const bytes given = {message, sizeof message - 1};
    const builtin_kind kind = {"v1", "ConfigMap", builtin_schema("v1", "ConfigMap")};
    assert_false(check_short_cut(&kind, given));
    lw_object *object = NULL;
    assert_ok(object_from_protobuf(&object, kind.schema, given, &(object_kind){"v1", "ConfigMap"}));
    assert_string_equal(lw_object_string(object, "/kind", ""), "ConfigMap");
    assert_string_equal(lw_object_string(object, "/metadata/name", ""), "p");
    assert_string_equal(lw_object_string(object, "/metadata/namespace", ""), "n");
    lw_object_unref(object);
}

TEST(a_failed_allocation_is_an_error_and_never_a_wrong_object) {
    const object_kind names = {"v1", "PodList"};
    const schema *type = builtin_schema(names.api_version, names.kind);
    buffer message = {0};
    for (uint64_t seed = 1; message.length < 40000;) { /* the packer has to grow */
        buffer pod = {0};
        encode_random(&pod, &seed, builtin_schema("v1", "Pod"));
        protobuf_write_item_start(&message, pod.length);
        buffer_append(&message, pod.data, pod.length);
        buffer_free(&pod);
    }
    lw_object *expected = NULL;
    assert_true(object_from_usual_protobuf(&expected, type, buffer_bytes(&message), &names));
    for (long successes = 0, left = -1; left < 0; successes++) {
        lw_object *object = NULL;
        alloc_fail_after(successes);
        lw_error *err = object_from_protobuf(&object, type, buffer_bytes(&message), &names);
        left = alloc_fail_after(-1);
        if (err)
            assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
        else
            assert_true(lw_object_equal(object, expected));
        lw_object_unref(object);
    }
    lw_object_unref(expected);
    buffer_free(&message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_short_cut_agrees_with_the_decoder_on_every_kind),
        cmocka_unit_test(fields_out_of_order_are_left_to_the_decoder),
        cmocka_unit_test(a_failed_allocation_is_an_error_and_never_a_wrong_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
