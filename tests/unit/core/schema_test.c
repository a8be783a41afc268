/* The table, the normaliser and the protobuf codec. tests/outside/test_schema.py compares them with
 * Go; here are the errors, the limits and the failed allocations. */
#include "check.h"

#include "alloc.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "schema/wire.h"

#define BYTES(literal) ((bytes){literal, sizeof(literal) - 1})

static const char *const samples[] = {
    "{apiVersion: 'v1', kind: 'Pod', extra: 1,"
    " metadata: {name: 'web', labels: {a: \"nul\\u0000\", b: null},"
    "  creationTimestamp: '2024-01-01T01:00:00+01:00', managedFields: [{fieldsV1: {'f:a': {}}}]},"
    " spec: {volumes: [{name: 'v', configMap: {name: 'c'}}],"
    "  securityContext: {supplementalGroups: [-1, 2]},"
    "  containers: [{resources: {limits: {cpu: 0.5}}, livenessProbe: {httpGet: {port: 'http'}}}]}}",
    "{apiVersion: 'v1', kind: 'Secret', data: {a: 'QUJD', b: [1, 2]}}",
    "{apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview',"
    " spec: {extra: {a: ['b']}}}",
    "{apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition',"
    " spec: {versions: [{schema: {openAPIV3Schema: {maximum: 1.5, default: [],"
    "  additionalProperties: {additionalProperties: false}, items: [{type: 'string'}]}}}]}}",
};

static arena memory;

static const schema *type_of(const json *object) {
    return builtin_schema(json_text_at(object, "apiVersion"), json_text_at(object, "kind"));
}

static json *normalized(const char *text) {
    json *object = json_build(&memory, text);
    assert_ok(schema_normalize(type_of(object), object, NULL));
    return object;
}

static lw_error *normalize_pod(const char *text) {
    return schema_normalize(builtin_schema("v1", "Pod"), json_build(&memory, text), NULL);
}

TEST(every_resource_has_its_kinds) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const api_resource *resource = &builtin_resources[i];
        assert_ptr_equal(builtin_schema(resource->api_version, resource->kind), resource->schema);
        assert_ptr_equal(schema_find_field(resource->schema, "metadata")->schema,
                         builtin_metadata_schema());
        if (!text_is_one_of("list", resource->verbs))
            continue;
        const schema *list = builtin_schema(resource->api_version, resource->list_kind);
        assert_ptr_equal(schema_find_field(list, "items")->schema->element, resource->schema);
    }
    assert_non_null(builtin_schema("shop.example.com/v1", "DeleteOptions"));
    assert_null(builtin_schema("apps/v1", "Pod"));
    assert_false(protobuf_supports("meta.k8s.io/v1", "Table"));
}

/* Not through the schema of a CRD's schema, which holds itself. */
static void assert_fields_are_found(const schema *type) {
    if (type->element)
        assert_fields_are_found(type->element);
    for (size_t i = 0; i < type->field_count; i++) {
        const schema_field *field = &type->fields[i];
        assert_ptr_equal(schema_find_field(type, field->name), field);
        if (!text_equal(field->name, "openAPIV3Schema"))
            assert_fields_are_found(field->schema);
    }
}

TEST(every_field_is_found_by_its_name) {
    for (size_t i = 0; i < builtin_kind_count; i++)
        assert_fields_are_found(builtin_kinds[i].schema);
}

TEST(unknown_fields_go_and_empty_ones_are_canonical) {
    json *pod = json_build(&memory, "{Kind: 'Pod', metadata: {name: '', labels: {}},"
                                    " spec: {priority: 0, containers: [{imge: 'a'}]}}");
    json *unknown = json_new_array(&memory);
    assert_ok(schema_normalize(builtin_schema("v1", "Pod"), pod, unknown));
    assert_json(pod, "{metadata: {}, status: {},"
                     " spec: {priority: 0, containers: [{name: '', resources: {}}]}}");
    assert_json(unknown, "['Kind', 'spec.containers[0].imge']");
}

TEST(an_error_names_the_path_and_the_type) {
    static const char *const cases[][2] = {
        {"[]", "expected an object, found an array"},
        {"{spec: {priority: 2147483648}}", "spec.priority: expected a 32-bit integer, found 2147"},
        {"{spec: {priority: 1.0}}", "expected a 32-bit integer, found a floating-point number"},
        {"{metadata: {labels: {on: true}}}", "metadata.labels.on: expected a string, found true"},
        {"{spec: {containers: [{}, {args: 'a'}]}}", "spec.containers[1].args: expected an array"},
        {"{spec: {overhead: {memory: '1GB'}}}", "spec.overhead.memory: expected a quantity"},
        {"{status: {startTime: '2024-01-01'}}", "status.startTime: expected a time"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(normalize_pod(cases[i][0]), LW_ERROR_BAD_INPUT, cases[i][1]);

    json *secret = json_build(&memory, "{data: {key: 'not for logs'}}");
    assert_error(schema_normalize(builtin_schema("v1", "Secret"), secret, NULL), LW_ERROR_BAD_INPUT,
                 "data.key: expected base64, found a string");
}

/* Whatever is accepted must be a normalised object. The copy lets a read past the end show. */
static void decode_damaged(bytes data) {
    char *exact = memcpy(alloc_bytes(data.length + (data.length == 0)), data.data, data.length);
    arena scratch = {0};
    json *object = NULL;
    lw_error *err = protobuf_decode(&object, &scratch, (bytes){exact, data.length});
    alloc_free(exact);
    if (err) {
        assert_null(object);
        assert_error(err, LW_ERROR_BAD_INPUT, "protobuf");
    } else {
        assert_ok(schema_normalize(type_of(object), object, NULL));
    }
    arena_free(&scratch);
}

TEST(damage_at_any_byte_is_survived) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        buffer data = {0};
        assert_ok(protobuf_encode(&data, normalized(samples[i])));
        for (size_t at = 0; at < data.length; at++) {
            decode_damaged((bytes){data.data, at});
            char original = data.data[at];
            for (int bit = 0; bit <= 8; bit++) {
                data.data[at] = (char)(bit < 8 ? original ^ 1 << bit : 0xff);
                decode_damaged(buffer_bytes(&data));
            }
            data.data[at] = original;
        }
        buffer_free(&data);
    }
}

/* As a value that another program has stored: it is valid JSON, but was never normalised. */
static json *serve_unchecked(const json *object) {
    buffer encoded = {0};
    json *decoded = NULL;
    assert_ok(protobuf_encode(&encoded, object));
    assert_ok(protobuf_decode(&decoded, &memory, buffer_bytes(&encoded)));
    buffer_free(&encoded);
    return decoded;
}

static void serve_with_each_value_replaced(const json *object, json *container,
                                           const json *others) {
    for (size_t i = 0; i < json_count(container); i++) {
        json **place =
            container->type == JSON_ARRAY ? &container->items[i] : &container->members[i].value;
        json *original = *place;
        if (container == object && original->type == JSON_STRING)
            continue; /* it names the kind */
        JSON_EACH_ITEM(other, others) {
            *place = other;
            serve_unchecked(object);
        }
        *place = original;
        serve_with_each_value_replaced(object, original, others);
    }
}

TEST(a_value_of_any_type_in_any_place_gives_a_sound_message) {
    const json *others = json_build(&memory, "[null, true, -7, 1.5, '1', [], [[{}], ']', null],"
                                             " {}, {'\"}': '1', name: [1], type: {items: 1}}]");
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        json *object = json_build(&memory, samples[i]);
        serve_with_each_value_replaced(object, object, others);
    }
}

TEST(a_quantity_may_be_stored_as_a_number_and_bad_base64_counts_as_empty) {
    json *node = serve_unchecked(json_build(
        &memory, "{apiVersion: 'v1', kind: 'Node', status: {capacity: {cpu: 0.5, pods: 110}}}"));
    assert_string_equal(json_text_at(node, "status.capacity.cpu"), "500m");
    assert_string_equal(json_text_at(node, "status.capacity.pods"), "110");
    json *secret = serve_unchecked(
        json_build(&memory, "{apiVersion: 'v1', kind: 'Secret', data: {a: 'QUJD*QUJD'}}"));
    assert_string_equal(json_text_at(secret, "data.a"), "");
}

TEST(what_other_encoders_write_is_read) {
    const schema *spec = schema_find_field(builtin_schema("v1", "Pod"), "spec")->schema;
    const schema *context = schema_find_field(spec, "securityContext")->schema;
    json *value = NULL;
    /* Out of order, a packed list, an unknown field, an unknown group, and a scalar twice. */
    assert_ok(protobuf_decode_message(
        &value, &memory, context,
        BYTES("\x22\x02\x07\x08\x10\x01\xf8\x07\x01\xfb\x07\x08\x01\xfc\x07\x20\x09\x10\x05")));
    assert_json(value, "{runAsUser: 5, supplementalGroups: [7, 8, 9]}");

    assert_error(protobuf_decode_message(&value, &memory, context, BYTES("\x12\x00")),
                 LW_ERROR_BAD_INPUT, "at runAsUser: wrong wire type");
    assert_error(protobuf_decode_message(&value, &memory, context, BYTES("\x0a\x00\x0a\x00")),
                 LW_ERROR_BAD_INPUT, "at seLinuxOptions: the field appears twice");

    bytes nameless = BYTES("k8s\0\x12\x02\x08\x1e");
    assert_ok(protobuf_decode_expecting(&value, &memory, nameless, "v1", "DeleteOptions"));
    assert_json(value, "{apiVersion: 'v1', kind: 'DeleteOptions', gracePeriodSeconds: 30}");
}

static lw_error *decode_nested(size_t depth) {
    const schema *type = type_of(normalized(samples[COUNT_OF(samples) - 1]));
    for (const char *const *name = TEXT_LIST("spec", "versions", "schema", "openAPIV3Schema");
         *name; name++)
        type = schema_find_field(type->element ? type->element : type, *name)->schema;

    size_t *starts = arena_zeroed(&memory, depth, sizeof *starts);
    buffer data = {0};
    for (size_t i = 1; i < depth; i++)
        starts[i] = wire_open(&data, schema_find_field(type, "not")->number);
    for (size_t i = depth - 1; i > 0; i--)
        wire_close(&data, starts[i]);
    json *value = NULL;
    lw_error *err = protobuf_decode_message(&value, &memory, type, buffer_bytes(&data));
    if (!err) {
        json *again = NULL;
        data.length = 0;
        protobuf_encode_message(&data, type, value);
        assert_ok(protobuf_decode_message(&again, &memory, type, buffer_bytes(&data)));
        assert_true(json_equals(again, value));
    }
    buffer_free(&data);
    return err ? err : json_parse(&value, &memory, bytes_of(json_to_text(&memory, value)));
}

TEST(depth_is_bounded_as_in_json) {
    assert_ok(decode_nested(JSON_MAX_DEPTH));
    assert_error(decode_nested(JSON_MAX_DEPTH + 1), LW_ERROR_BAD_INPUT, "nested too deeply");
}

TEST(a_watch_frame_is_read_once_it_is_whole) {
    buffer object = {0};
    buffer stream = {0};
    assert_ok(protobuf_encode(&object, normalized(samples[0])));
    protobuf_write_watch_event(&stream, "ADDED", buffer_bytes(&object));
    protobuf_event event;
    for (bytes part = {stream.data, 0}; part.length < stream.length; part.length++) {
        assert_int_equal(protobuf_watch_frame_size(part), part.length < 4 ? 0 : stream.length);
        assert_error(protobuf_open_watch_event(&event, &memory, part), LW_ERROR_BAD_INPUT, "cut");
    }
    assert_ok(protobuf_open_watch_event(&event, &memory, buffer_bytes(&stream)));
    assert_string_equal(event.type, "ADDED");
    assert_string_equal(event.object.kind, "Pod");
    assert_ptr_equal(event.object_type, builtin_schema("v1", "Pod"));
    object.length = 0;
    protobuf_encode_message(&object, event.object_type, normalized(samples[0]));
    assert_true(bytes_equal(event.object.message, buffer_bytes(&object)));
    buffer_free(&object);
    buffer_free(&stream);
}

static lw_error *round_trip(json **out, arena *arena, json *object, json *unknown) {
    buffer data = {0};
    lw_error *err = schema_normalize(type_of(object), object, unknown);
    if (!err)
        err = protobuf_encode(&data, object);
    if (!err)
        err = protobuf_decode(out, arena, buffer_bytes(&data));
    buffer_free(&data);
    return err;
}

/* An arena that is nearly full fails at a different piece for each amount of room. */
static void fail_each_allocation(const char *sample, const json *expected, size_t room) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        arena scratch = {0};
        json *object = json_build(&scratch, sample);
        json *unknown = json_new_array(&scratch);
        scratch.room = scratch.room < room ? scratch.room : room;

        json *result = NULL;
        alloc_fail_after(successes);
        lw_error *err = round_trip(&result, &scratch, object, unknown);
        left = alloc_fail_after(-1);
        if (left < 0)
            assert_error(err, LW_ERROR_OUT_OF_MEMORY, "");
        else
            assert_true(!err && json_equals(result, expected));
        arena_free(&scratch);
    }
}

TEST(failed_allocations_are_reported) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const json *expected = normalized(samples[i]);
        for (size_t room = 0; room < 4096; room += 16)
            fail_each_allocation(samples[i], expected, room);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_resource_has_its_kinds),
        cmocka_unit_test(every_field_is_found_by_its_name),
        cmocka_unit_test(unknown_fields_go_and_empty_ones_are_canonical),
        cmocka_unit_test(an_error_names_the_path_and_the_type),
        cmocka_unit_test(damage_at_any_byte_is_survived),
        cmocka_unit_test(a_value_of_any_type_in_any_place_gives_a_sound_message),
        cmocka_unit_test(a_quantity_may_be_stored_as_a_number_and_bad_base64_counts_as_empty),
        cmocka_unit_test(what_other_encoders_write_is_read),
        cmocka_unit_test(depth_is_bounded_as_in_json),
        cmocka_unit_test(a_watch_frame_is_read_once_it_is_whole),
        cmocka_unit_test(failed_allocations_are_reported),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failures;
}
