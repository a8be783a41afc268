/* Builds a tree from libyaml's events. */
#include "yaml/yaml.h"

#include "base64.h"
#include "errors.h"
#include "hash_map.h"
#include "yaml/scalar.h"
#include "json/internal.h"

#include <math.h>
#include <stdio.h>
#include <yaml.h>

#define MERGE_TAG "tag:yaml.org,2002:merge"
#define BINARY_TAG "tag:yaml.org,2002:binary"

/* Aliases may add this much to a tree, and as much again as the text is long. */
enum {
    ALIAS_ALLOWANCE = 16 * 1024 * 1024,
    FLOAT_DIGITS = 9,
};

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    bytes text;
    arena *arena;
    json *duplicates;
    hash_map anchors; /* name -> json */
    int64_t alias_budget;
    int depth;
    lw_error *err;
} reader;

static void *fail_at(reader *self, size_t line, const char *problem) {
    if (!self->err)
        self->err =
            lw_error_new(LW_ERROR_BAD_INPUT, "invalid YAML at line %zu: %s", line + 1, problem);
    return NULL;
}

static void *fail(reader *self, const char *problem) {
    return fail_at(self, self->event.start_mark.line, problem);
}

/* A fault in the encoding has an offset, but no line. */
static size_t line_of_problem(const reader *self) {
    if (self->parser.error != YAML_READER_ERROR)
        return self->parser.problem_mark.line;
    size_t line = 0;
    for (size_t i = 0; i < self->parser.problem_offset && i < self->text.length; i++)
        line += self->text.data[i] == '\n';
    return line;
}

static bool advance(reader *self) {
    yaml_event_delete(&self->event);
    if (yaml_parser_parse(&self->parser, &self->event))
        return true;
    if (self->parser.error == YAML_MEMORY_ERROR)
        self->arena->failed = true;
    else
        fail_at(self, line_of_problem(self), self->parser.problem);
    return false;
}

static json *read_binary(reader *self, bytes text) {
    buffer data = {0};
    json *value =
        base64_decode(&data, text, BASE64_PADDED)
            ? json_new_text_from_bytes(self->arena, (bytes){buffer_text(&data), data.length})
            : fail(self, "a !!binary value is not base64");
    self->arena->failed |= data.failed;
    buffer_free(&data);
    return value;
}

static bool fits_tag(const json *value, const char *tag) {
    return text_equal(tag, YAML_NULL_TAG)   ? value->type == JSON_NULL
           : text_equal(tag, YAML_BOOL_TAG) ? value->type == JSON_BOOLEAN
           : text_equal(tag, YAML_INT_TAG)
               ? value->type == JSON_INTEGER
               : value->type == JSON_INTEGER || value->type == JSON_REAL;
}

static json *read_scalar(reader *self) {
    bytes text = {(const char *)self->event.data.scalar.value, self->event.data.scalar.length};
    const char *tag = (const char *)self->event.data.scalar.tag;
    if (!tag && self->event.data.scalar.plain_implicit)
        return yaml_resolve_scalar(self->arena, text);
    if (text_equal(tag, BINARY_TAG))
        return read_binary(self, text);
    if (!text_is_one_of(tag, TEXT_LIST(YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG)))
        return json_new_text_from_bytes(self->arena, text);

    json *value = yaml_resolve_scalar(self->arena, text);
    return !value || fits_tag(value, tag) ? value : fail(self, "a value does not fit its tag");
}

/* Charges for a copy of `value` at `depth`, and stops as soon as that is too much. */
static bool afford_copy(reader *self, const json *value, int depth) {
    self->alias_budget -= (int64_t)sizeof *value + (value->type == JSON_STRING ? value->length : 0);
    if (self->alias_budget < 0 || (value->type >= JSON_ARRAY && depth == JSON_MAX_DEPTH))
        return false;
    JSON_EACH_ITEM(item, value) {
        if (!afford_copy(self, item, depth + 1))
            return false;
    }
    JSON_EACH_MEMBER(member, value) {
        self->alias_budget -= (int64_t)strlen(member->key);
        if (!afford_copy(self, member->value, depth + 1))
            return false;
    }
    return true;
}

/* A copy, because trees are edited in place. */
static json *read_alias(reader *self) {
    const json *value = hash_map_get(&self->anchors, (const char *)self->event.data.alias.anchor);
    if (!value)
        return fail(self, "an alias names no anchor that is complete before it");
    if (!afford_copy(self, value, self->depth))
        return fail(self, "aliases make the document too large or too deep");
    return json_clone(self->arena, value);
}

static json *read_node(reader *self, const field_path *path);

/* Kubernetes goes through JSON text, which has no infinity and in which 1.0 is 1. */
static json *read_value(reader *self, const field_path *path) {
    json *value = read_node(self, path);
    if (!json_is(value, JSON_REAL))
        return value;
    if (!isfinite(value->real))
        return fail(self, "JSON cannot hold .inf or .nan");
    bool is_integer = value->real == trunc(value->real) && fabs(value->real) < 0x1p63;
    return is_integer ? json_new_integer(self->arena, (int64_t)value->real) : value;
}

/* Go's shortest %g of a 32-bit float. */
static const char *real_as_key(arena *arena, float real) {
    if (!isfinite(real))
        return isnan(real) ? ".nan" : real < 0 ? "-.inf" : ".inf";
    char text[32];
    for (int digits = 1; digits <= FLOAT_DIGITS; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        char *comma = strchr(text, ','); /* of the program's locale */
        if (comma)
            *comma = '.';
        bool is_needless_exponent = strchr(text, '+') && fabsf(real) < 1e6F;
        if ((float)json_read_real(text) == real && !is_needless_exponent)
            break;
    }
    return arena_string(arena, text);
}

static const char *read_key(reader *self, const field_path *path) {
    const json *key = read_node(self, path);
    if (!key || key->type == JSON_STRING)
        return key ? key->text : NULL;
    if (key->type == JSON_REAL)
        return real_as_key(self->arena, (float)key->real);
    if (key->type == JSON_INTEGER || key->type == JSON_BOOLEAN)
        return json_to_text(self->arena, key);
    return fail(self, "a key must be a string, a number or a boolean");
}

static bool is_merge_key(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT &&
           text_equal((const char *)event->data.scalar.value, "<<") &&
           (event->data.scalar.plain_implicit ||
            text_equal((const char *)event->data.scalar.tag, MERGE_TAG));
}

/* Later members win, so the first of a list of maps goes last. As in Go, and unlike the YAML
 * specification, a merge also wins over the keys that stand above it. */
static bool merge(reader *self, json *object, const json *source) {
    size_t count = source->type == JSON_ARRAY ? json_count(source) : 1;
    while (count-- > 0) {
        const json *map = source->type == JSON_ARRAY ? json_item(source, count) : source;
        if (!json_is(map, JSON_OBJECT))
            return fail(self, "<< takes a map or a list of maps");
        JSON_EACH_MEMBER(member, map)
            json_append_member(object, member->key, member->value);
    }
    return true;
}

static json *read_mapping(reader *self, const field_path *path) {
    json *object = json_new_object(self->arena);
    while (object && advance(self)) {
        if (self->event.type == YAML_MAPPING_END_EVENT) {
            json_sort_members_noting_duplicates(object, path, self->duplicates);
            return object;
        }
        bool is_merge = is_merge_key(&self->event);
        const char *key = read_key(self, path);
        json *value = key && advance(self) ? read_value(self, PATH_FIELD(path, key)) : NULL;
        if (!value || (is_merge && !merge(self, object, value)))
            return NULL;
        if (!is_merge)
            json_append_member(object, key, value);
    }
    return NULL;
}

static json *read_sequence(reader *self, const field_path *path) {
    json *array = json_new_array(self->arena);
    while (array && advance(self)) {
        if (self->event.type == YAML_SEQUENCE_END_EVENT)
            return array;
        if (!json_append(array, read_value(self, PATH_INDEX(path, array->length))))
            return NULL;
    }
    return NULL;
}

static json *read_container(reader *self, const field_path *path) {
    if (self->depth == JSON_MAX_DEPTH)
        return fail(self, "nested more than 500 deep");
    self->depth++;
    json *value = self->event.type == YAML_MAPPING_START_EVENT ? read_mapping(self, path)
                                                               : read_sequence(self, path);
    self->depth--;
    return value;
}

/* Starts at the node's first event and stops at its last. */
static json *read_node(reader *self, const field_path *path) {
    const yaml_event_t *event = &self->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(self);

    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    const yaml_char_t *name = is_scalar ? event->data.scalar.anchor
                              : event->type == YAML_MAPPING_START_EVENT
                                  ? event->data.mapping_start.anchor
                                  : event->data.sequence_start.anchor;
    const char *anchor = arena_string(self->arena, (const char *)name);
    json *value = is_scalar ? read_scalar(self) : read_container(self, path);
    if (value && anchor && !hash_map_put(&self->anchors, anchor, value))
        self->arena->failed = true;
    return self->arena->failed ? NULL : value;
}

/* NULL after the last. */
static json *read_document(reader *self) {
    hash_map_free(&self->anchors);
    while (advance(self) && self->event.type != YAML_STREAM_END_EVENT) {
        if (self->event.type == YAML_DOCUMENT_START_EVENT) {
            json *value = advance(self) ? read_value(self, NULL) : NULL;
            return value && advance(self) ? value : NULL;
        }
    }
    return NULL;
}

static lw_error *read_yaml(json *documents, bytes text, json *duplicates, bool stops_at_first) {
    reader self = {.text = text, .arena = documents->arena, .duplicates = duplicates};
    self.alias_budget = ALIAS_ALLOWANCE + (int64_t)text.length;
    if (!yaml_parser_initialize(&self.parser))
        return error_out_of_memory();
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)text.data, text.length);

    for (json *document = read_document(&self); document; document = read_document(&self)) {
        if (document->type != JSON_NULL)
            json_append(documents, document);
        if (stops_at_first)
            break;
    }
    hash_map_free(&self.anchors);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return self.err;
}

/* Not all JSON is YAML to libyaml, which refuses surrogate pairs and long keys. */
static bool read_json(json *documents, bytes text, json *duplicates) {
    static const bytes mark = {"\xef\xbb\xbf", 3};
    size_t start = text.length >= mark.length && bytes_equal(mark, (bytes){text.data, mark.length})
                       ? mark.length
                       : 0;
    while (start < text.length && text.data[start] && strchr(" \t\r\n", text.data[start]))
        start++;
    if (start == text.length || (text.data[start] != '{' && text.data[start] != '['))
        return false;

    json *value = NULL;
    bytes rest = {text.data + start, text.length - start};
    lw_error_free(json_parse_noting_duplicates(&value, documents->arena, rest, duplicates));
    return json_append(documents, value) != NULL;
}

static lw_error *parse(json **out, arena *arena, bytes text, json *duplicates,
                       bool stops_at_first) {
    *out = NULL;
    json *documents = json_new_array(arena);
    lw_error *err = NULL;
    if (documents && text.length > 0 && !read_json(documents, text, duplicates))
        err = read_yaml(documents, text, duplicates, stops_at_first);

    json *result = !stops_at_first              ? documents
                   : json_count(documents) == 0 ? json_new_null(arena)
                                                : json_item(documents, 0);
    if (arena->failed) {
        lw_error_free(err);
        return error_out_of_memory();
    }
    if (!err)
        *out = result;
    return err;
}

lw_error *yaml_parse_documents(json **out, arena *arena, bytes text, json *duplicates) {
    return parse(out, arena, text, duplicates, false);
}

lw_error *yaml_parse_noting_duplicates(json **out, arena *arena, bytes text, json *duplicates) {
    return parse(out, arena, text, duplicates, true);
}

lw_error *yaml_parse(json **out, arena *arena, bytes text) {
    return parse(out, arena, text, NULL, true);
}
