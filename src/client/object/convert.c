/* Objects as trees and as text. */
#include "object/object.h"

#include "alloc.h"
#include "errors.h"
#include "schema/protobuf.h"
#include "yaml/yaml.h"

static json *array_to_tree(arena *arena, const lw_object *array) {
    json *tree = json_new_array(arena);
    for (size_t i = 0, count = lw_object_count(array); i < count; i++)
        json_append(tree, object_to_tree(arena, lw_object_item(array, i)));
    return tree;
}

static json *map_to_tree(arena *arena, const lw_object *map) {
    json *tree = json_new_object(arena);
    for (size_t i = 0, count = lw_object_count(map); i < count; i++)
        json_set(tree, lw_object_item_key(map, i), object_to_tree(arena, lw_object_item(map, i)));
    return tree;
}

json *object_to_tree(arena *arena, const lw_object *object) {
    switch (lw_object_type(object)) {
    case LW_TYPE_ABSENT:
        break;
    case LW_TYPE_NULL:
        return json_new_null(arena);
    case LW_TYPE_BOOLEAN:
        return json_new_boolean(arena, lw_object_boolean(object, "", false));
    case LW_TYPE_INTEGER:
        return json_new_integer(arena, lw_object_integer(object, "", 0));
    case LW_TYPE_REAL:
        return json_new_real(arena, lw_object_real(object, "", 0));
    case LW_TYPE_STRING:
        return json_new_text(arena, lw_object_string(object, "", ""));
    case LW_TYPE_ARRAY:
        return array_to_tree(arena, object);
    case LW_TYPE_MAP:
        return map_to_tree(arena, object);
    }
    return NULL;
}

static void write_with(buffer *out, const lw_object *object,
                       void (*write)(buffer *, const json *)) {
    arena scratch = {0};
    const json *tree = object ? object_to_tree(&scratch, object) : json_new_null(&scratch);
    if (!scratch.failed)
        write(out, tree);
    out->failed |= scratch.failed;
    arena_free(&scratch);
}

void object_write(buffer *out, const lw_object *object) {
    write_with(out, object, json_write);
}

static lw_error *to_text(char **out, const lw_object *object,
                         void (*write)(buffer *, const json *)) {
    buffer text = {0};
    write_with(&text, object, write);
    *out = buffer_take(&text);
    return *out ? NULL : error_out_of_memory();
}

void object_assume_kind(json *tree, const object_kind *assumed) {
    if (assumed && !json_get(tree, "kind")) {
        json_set_text(tree, "apiVersion", assumed->api_version);
        json_set_text(tree, "kind", assumed->kind);
    }
}

static bytes given_text(const char *text, size_t length) {
    return text ? (bytes){text, length} : bytes_of("");
}

static lw_error *from_text(lw_object **out, bytes text, const object_kind *assumed,
                           lw_error *(*parse)(json **, arena *, bytes)) {
    *out = NULL;
    arena scratch = {0};
    json *tree = NULL;
    lw_error *err = parse(&tree, &scratch, text);
    object_assume_kind(tree, assumed);
    if (!err)
        err = object_from_tree(out, tree);
    arena_free(&scratch);
    return err;
}

static lw_error *parse_documents(json **out, arena *arena, bytes text) {
    return yaml_parse_documents(out, arena, text, NULL);
}

lw_error *object_from_json(lw_object **out, bytes text, const object_kind *assumed) {
    if (object_from_compact_json(out, text, assumed) == text.length && *out)
        return NULL;
    lw_object_unref(*out);
    return from_text(out, text, assumed, json_parse);
}

lw_error *object_from_protobuf(lw_object **out, const schema *type, bytes message,
                               const object_kind *kind) {
    if (object_from_usual_protobuf(out, type, message, kind))
        return NULL;
    arena scratch = {0};
    json *tree = NULL;
    lw_error *err = protobuf_decode_message(&tree, &scratch, type, message);
    object_assume_kind(tree, kind);
    if (!err)
        err = object_from_tree(out, tree);
    arena_free(&scratch);
    return err;
}

lw_error *lw_object_from_json(lw_object **out, const char *text, size_t length) {
    return object_from_json(out, given_text(text, length), NULL);
}

lw_error *lw_object_from_yaml(lw_object **out, const char *text, size_t length) {
    return from_text(out, given_text(text, length), NULL, yaml_parse);
}

lw_error *lw_object_from_yaml_documents(lw_object **out, const char *text, size_t length) {
    return from_text(out, given_text(text, length), NULL, parse_documents);
}

lw_error *lw_object_to_json(char **out, const lw_object *object) {
    return to_text(out, object, json_write);
}

lw_error *lw_object_to_yaml(char **out, const lw_object *object) {
    return to_text(out, object, yaml_write);
}

void lw_string_free(char *string) {
    alloc_free(string);
}
