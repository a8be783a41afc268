/* tests/outside/test_openapi.py compares whole documents with the reference's. */
#include "check.h"

#include "openapi/openapi.h"

static arena memory;

static json *widget_document(openapi_version version, const char *schema_template) {
    const api_resource widgets = {
        .group = "shop.example.com",
        .version = "v1",
        .api_version = "shop.example.com/v1",
        .kind = "Widget",
        .list_kind = "WidgetList",
        .plural = "widgets",
        .verbs = TEXT_LIST("get", "list", "patch"),
        .openapi_schema = json_build(&memory, schema_template),
    };
    return openapi_document(&memory, version, (const api_resource *[]){&widgets}, 1);
}

static json *widget_spec(openapi_version version, const char *schema_template) {
    const json *definitions = json_at(widget_document(version, schema_template),
                                      version == OPENAPI_V2 ? "definitions" : "components.schemas");
    return json_at(json_get(definitions, "com.example.shop.v1.Widget"), "properties.spec");
}

static size_t check_references(const json *value, const json *definitions) {
    size_t count = 0;
    const char *target = strrchr(json_text(json_get(value, "$ref")), '/');
    if (target) {
        assert_true(json_is(json_get(definitions, target + 1), JSON_OBJECT));
        count++;
    }
    JSON_EACH_ITEM(item, value)
        count += check_references(item, definitions);
    JSON_EACH_MEMBER(member, value)
        count += check_references(member->value, definitions);
    return count;
}

TEST(a_document_defines_all_that_it_refers_to) {
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const api_resource *resource = &builtin_resources[i];
        const json *document = openapi_document(&memory, OPENAPI_V3, &resource, 1);
        assert_true(check_references(document, json_at(document, "components.schemas")) > 0);
        arena_free(&memory);
    }
}

TEST(a_custom_resource_has_no_strategic_patch) {
    const json *paths = json_get(widget_document(OPENAPI_V3, "{type: 'object'}"), "paths");
    const json *item = json_get(paths, "/apis/shop.example.com/v1/widgets/{name}");
    const json *types = json_at(item, "patch.requestBody.content");
    assert_non_null(json_get(types, "application/merge-patch+json"));
    assert_null(json_get(types, "application/strategic-merge-patch+json"));
    assert_null(json_get(item, "delete"));
}

TEST(v2_says_nothing_that_would_refuse_a_valid_object) {
    const char *schema = "{type: 'object', properties: {spec: {required: ['a', 'b'], properties: {"
                         " a: {type: 'string', nullable: true, description: 'Maybe.'},"
                         " b: {type: 'integer', default: 1, oneOf: [{minimum: 1}]}}}}}";
    assert_json(
        widget_spec(OPENAPI_V2, schema),
        "{required: ['b'], properties: {a: {description: 'Maybe.'}, b: {type: 'integer'}}}");
    assert_true(json_equals(widget_spec(OPENAPI_V3, schema),
                            json_at(json_build(&memory, schema), "properties.spec")));
}

TEST(protobuf_follows_gnostic) {
    buffer out = {0};
    openapi_write_protobuf(
        &out, json_build(&memory, "{swagger: '2.0', definitions: {a: {type: 'array', x-b: [1]}}}"));
    static const char expected[] = "\x0a\x03"
                                   "2.0\x4a\x20\x0a\x1e\x0a\x01"
                                   "a\x12\x19\xb2\x01\x07\x0a\x05"
                                   "array\xfa\x01\x0c\x0a\x03x-b\x12\x05\x12\x03[1]";
    assert_int_equal(out.length, sizeof expected - 1);
    assert_memory_equal(out.data, expected, out.length);
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_defines_all_that_it_refers_to),
        cmocka_unit_test(a_custom_resource_has_no_strategic_patch),
        cmocka_unit_test(v2_says_nothing_that_would_refuse_a_valid_object),
        cmocka_unit_test(protobuf_follows_gnostic),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failures;
}
