/* A v2 document in the messages of gnostic's OpenAPIv2.proto, as far as our documents need them.
 * The numbers here are that file's. Where it wraps a value in a message with one field or with a
 * choice of fields, the writer of the value opens that message too. */
#include "openapi/openapi.h"
#include "schema/wire.h"

enum {
    FIRST_CHOICE = 1,
    SECOND_CHOICE = 2,
    ENTRY_NAME = 1,
    ENTRY_VALUE = 2,
    ANY_AS_YAML = 2,
    SCHEMA_EXTENSIONS = 31,
    OPERATION_EXTENSIONS = 13,
    PATHS_ENTRY = 2,
    QUERY_PARAMETER = 3,
    PATH_PARAMETER = 4,
    NO_EXTENSIONS = 0,
};

typedef void writer(buffer *out, uint32_t number, const json *value);

/* A member that is an array is a repeated field. A list of these ends with a NULL key. */
typedef struct member_rule {
    const char *key;
    uint32_t number;
    writer *write;
} member_rule;

static writer write_schema;

static void write_text(buffer *out, uint32_t number, const json *value) {
    size_t start = wire_open(out, number);
    json_text_to_bytes(out, json_text(value));
    wire_close(out, start);
}

static void write_boolean(buffer *out, uint32_t number, const json *value) {
    wire_write_varint(out, number, json_true_at(value, ""));
}

static void write_integer(buffer *out, uint32_t number, const json *value) {
    wire_write_varint(out, number, (uint64_t)json_integer_at(value, "", 0));
}

static void write_real(buffer *out, uint32_t number, const json *value) {
    double real = json_is(value, JSON_REAL) ? value->real : (double)json_integer_at(value, "", 0);
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    wire_write_fixed64(out, number, bits);
}

/* JSON is YAML too. */
static void write_any(buffer *out, uint32_t number, const json *value) {
    size_t any = wire_open(out, number);
    size_t text = wire_open(out, ANY_AS_YAML);
    json_write(out, value);
    wire_close(out, text);
    wire_close(out, any);
}

static void write_wrapped(buffer *out, uint32_t number, uint32_t inner_number, writer *write,
                          const json *value) {
    size_t start = wire_open(out, number);
    write(out, inner_number, value);
    wire_close(out, start);
}

static void write_entry(buffer *out, uint32_t number, writer *write, const json_member *member) {
    size_t start = wire_open(out, number);
    wire_write_bytes(out, ENTRY_NAME, bytes_of(member->key));
    write(out, ENTRY_VALUE, member->value);
    wire_close(out, start);
}

static void write_map(buffer *out, uint32_t number, uint32_t entry_number, writer *write,
                      const json *map) {
    size_t start = wire_open(out, number);
    JSON_EACH_MEMBER(member, map)
        write_entry(out, entry_number, write, member);
    wire_close(out, start);
}

static void write_members(buffer *out, const member_rule *rules, const json *object) {
    for (const member_rule *rule = rules; rule->key; rule++) {
        const json *value = json_get(object, rule->key);
        JSON_EACH_ITEM(item, value)
            rule->write(out, rule->number, item);
        if (value && value->type != JSON_ARRAY)
            rule->write(out, rule->number, value);
    }
}

static void write_message(buffer *out, uint32_t number, const member_rule *rules,
                          uint32_t extensions_number, const json *object) {
    size_t start = wire_open(out, number);
    write_members(out, rules, object);
    JSON_EACH_MEMBER(member, object) {
        if (extensions_number != NO_EXTENSIONS && text_starts_with(member->key, "x-"))
            write_entry(out, extensions_number, write_any, member);
    }
    wire_close(out, start);
}

static void write_type(buffer *out, uint32_t number, const json *value) {
    write_wrapped(out, number, FIRST_CHOICE, write_text, value);
}

static void write_wrapped_schema(buffer *out, uint32_t number, const json *value) {
    write_wrapped(out, number, FIRST_CHOICE, write_schema, value);
}

static void write_schema_or_boolean(buffer *out, uint32_t number, const json *value) {
    if (json_is(value, JSON_BOOLEAN))
        write_wrapped(out, number, SECOND_CHOICE, write_boolean, value);
    else
        write_wrapped_schema(out, number, value);
}

static void write_named_schemas(buffer *out, uint32_t number, const json *value) {
    write_map(out, number, FIRST_CHOICE, write_schema, value);
}

static void write_schema(buffer *out, uint32_t number, const json *value) {
    static const member_rule rules[] = {
        {"$ref", 1, write_text},
        {"format", 2, write_text},
        {"title", 3, write_text},
        {"description", 4, write_text},
        {"multipleOf", 6, write_real},
        {"maximum", 7, write_real},
        {"exclusiveMaximum", 8, write_boolean},
        {"minimum", 9, write_real},
        {"exclusiveMinimum", 10, write_boolean},
        {"maxLength", 11, write_integer},
        {"minLength", 12, write_integer},
        {"pattern", 13, write_text},
        {"maxItems", 14, write_integer},
        {"minItems", 15, write_integer},
        {"uniqueItems", 16, write_boolean},
        {"maxProperties", 17, write_integer},
        {"minProperties", 18, write_integer},
        {"required", 19, write_text},
        {"enum", 20, write_any},
        {"additionalProperties", 21, write_schema_or_boolean},
        {"type", 22, write_type},
        {"items", 23, write_wrapped_schema},
        {"properties", 25, write_named_schemas},
        {NULL},
    };
    write_message(out, number, rules, SCHEMA_EXTENSIONS, value);
}

static void write_plain_parameter(buffer *out, uint32_t number, const json *value) {
    bool is_in_path = text_equal(json_text_at(value, "in"), "path");
    const member_rule rules[] = {
        {"required", 1, write_boolean},
        {"in", 2, write_text},
        {"name", 4, write_text},
        {"type", is_in_path ? 5 : 6, write_text},
        {NULL},
    };
    size_t start = wire_open(out, number);
    write_message(out, is_in_path ? PATH_PARAMETER : QUERY_PARAMETER, rules, NO_EXTENSIONS, value);
    wire_close(out, start);
}

static void write_parameter(buffer *out, uint32_t number, const json *value) {
    static const member_rule body_rules[] = {
        {"name", 2, write_text},
        {"in", 3, write_text},
        {"required", 4, write_boolean},
        {"schema", 5, write_schema},
        {NULL},
    };
    size_t item = wire_open(out, number);
    size_t parameter = wire_open(out, FIRST_CHOICE);
    if (json_has(value, "schema"))
        write_message(out, FIRST_CHOICE, body_rules, NO_EXTENSIONS, value);
    else
        write_plain_parameter(out, SECOND_CHOICE, value);
    wire_close(out, parameter);
    wire_close(out, item);
}

static void write_response(buffer *out, uint32_t number, const json *value) {
    static const member_rule rules[] = {
        {"description", 1, write_text},
        {"schema", 2, write_wrapped_schema},
        {NULL},
    };
    size_t start = wire_open(out, number);
    write_message(out, FIRST_CHOICE, rules, NO_EXTENSIONS, value);
    wire_close(out, start);
}

static void write_responses(buffer *out, uint32_t number, const json *value) {
    write_map(out, number, FIRST_CHOICE, write_response, value);
}

static void write_operation(buffer *out, uint32_t number, const json *value) {
    static const member_rule rules[] = {
        {"tags", 1, write_text},
        {"operationId", 5, write_text},
        {"produces", 6, write_text},
        {"consumes", 7, write_text},
        {"parameters", 8, write_parameter},
        {"responses", 9, write_responses},
        {NULL},
    };
    write_message(out, number, rules, OPERATION_EXTENSIONS, value);
}

static void write_path_item(buffer *out, uint32_t number, const json *value) {
    static const member_rule rules[] = {
        {"get", 2, write_operation},
        {"put", 3, write_operation},
        {"post", 4, write_operation},
        {"delete", 5, write_operation},
        {"patch", 8, write_operation},
        {"parameters", 9, write_parameter},
        {NULL},
    };
    write_message(out, number, rules, NO_EXTENSIONS, value);
}

static void write_paths(buffer *out, uint32_t number, const json *value) {
    write_map(out, number, PATHS_ENTRY, write_path_item, value);
}

static void write_info(buffer *out, uint32_t number, const json *value) {
    static const member_rule rules[] = {
        {"title", 1, write_text},
        {"version", 2, write_text},
        {NULL},
    };
    write_message(out, number, rules, NO_EXTENSIONS, value);
}

void openapi_write_protobuf(buffer *out, const json *document) {
    static const member_rule rules[] = {
        {"swagger", 1, write_text},
        {"info", 2, write_info},
        {"paths", 8, write_paths},
        {"definitions", 9, write_named_schemas},
        {NULL},
    };
    write_members(out, rules, document);
}
