#include "fields/shape.h"

/* A field set is stored a few levels down in the object that it mirrors, and has one level more.
 * What lies deeper than this is owned whole, so that the object still fits JSON_MAX_DEPTH. */
enum {
    DEEPEST_OWNED = JSON_MAX_DEPTH - 20
};

static const schema untyped = {.type = SCHEMA_ANY};

static shape_kind kind_of(const schema *schema) {
    /* A built-in type that holds any JSON, such as RawExtension, is opaque. */
    if (schema->is_atomic || (schema->type == SCHEMA_ANY && schema->name))
        return SHAPE_WHOLE;
    if (schema->type == SCHEMA_LIST)
        return schema->list_type == SCHEMA_LIST_ATOMIC ? SHAPE_WHOLE : SHAPE_LIST;
    bool is_object =
        schema->type == SCHEMA_STRUCT || schema->type == SCHEMA_MAP || schema->type == SCHEMA_ANY;
    return is_object ? SHAPE_OBJECT : SHAPE_WHOLE;
}

static shape below(shape parent, const schema *schema) {
    schema = schema ? schema : &untyped;
    return (shape){
        .schema = schema,
        .kind = parent.depth < DEEPEST_OWNED ? kind_of(schema) : SHAPE_WHOLE,
        .depth = parent.depth + 1,
        /* As in the reference, openness reaches down through a CRD's schema to its metadata. */
        .is_open = schema->keeps_unknown_fields || (parent.is_open && !schema->name),
    };
}

shape shape_of(const schema *schema) {
    return below((shape){0}, schema);
}

shape shape_of_member(shape parent, json_key name) {
    const schema_field *field = schema_find_keyed(parent.schema, name);
    if (!field)
        return below(parent, parent.schema->type == SCHEMA_MAP ? parent.schema->element : NULL);

    shape member = below(parent, field->schema);
    member.is_declared = true;
    if (field->is_atomic)
        member.kind = SHAPE_WHOLE;
    if (field->is_granular)
        member.kind = SHAPE_OBJECT;
    return member;
}

shape shape_of_pair(shape parent, const json_pairs *pair) {
    if (json_count(pair->left) > 0 || json_count(pair->right) > 0)
        return shape_of_member(parent, (json_key){pair->tag, pair->key});
    return (shape){&untyped, SHAPE_WHOLE, parent.depth + 1};
}

shape shape_of_item(shape list) {
    return below(list, list.schema->type == SCHEMA_LIST ? list.schema->element : NULL);
}

shape shape_of_step(shape parent, const char *step) {
    const char *name = field_set_step_name(step);
    return name ? shape_of_member(parent, json_key_of(name)) : shape_of_item(parent);
}

void write_json_like_go(buffer *out, const json *value) {
    static const char line_separator[] = "\u2028";
    static const char paragraph_separator[] = "\u2029";
    size_t start = out->length;
    json_write(out, value);
    if (!strpbrk(buffer_text(out) + start, "<>&\xe2"))
        return;

    buffer plain = {0};
    buffer_append_text(&plain, buffer_text(out) + start);
    out->length = start;
    for (const char *at = buffer_text(&plain); *at; at++) {
        bool ends_line = text_starts_with(at, line_separator);
        if (ends_line || text_starts_with(at, paragraph_separator)) {
            buffer_append_text(out, ends_line ? "\\u2028" : "\\u2029");
            at += strlen(line_separator) - 1;
        } else if (strchr("<>&", *at)) {
            buffer_printf(out, "\\u%04x", (unsigned)*at);
        } else {
            buffer_append_char(out, *at);
        }
    }
    buffer_free(&plain);
}

/* An item's key fields. One that it omits has its default, if there is one. */
static json *keys_of(arena *arena, const schema *list, const json *item) {
    json *keys = json_new_object(arena);
    for (const char *const *name = list->list_keys; *name; name++) {
        json *value = json_get(item, *name);
        const schema_field *field = value ? NULL : schema_find_field(list->element, *name);
        if (field && field->default_json)
            lw_error_free(json_parse(&value, arena, bytes_of(field->default_json)));
        if (value)
            json_append_member(keys, *name, value);
    }
    json_sort_members(keys);
    return keys->length > 0 ? keys : NULL;
}

static const char *item_step(arena *arena, buffer *scratch, const schema *list, const json *item) {
    bool has_keys = list->list_type == SCHEMA_LIST_MAP;
    if (item->type == JSON_NULL || item->type == JSON_ARRAY ||
        has_keys != (item->type == JSON_OBJECT))
        return NULL;
    const json *identity = has_keys ? keys_of(arena, list, item) : item;
    if (!identity)
        return NULL;

    scratch->length = 0;
    buffer_append_text(scratch, has_keys ? "k:" : "v:");
    write_json_like_go(scratch, identity);
    return arena_copy(arena, scratch->data, scratch->length);
}

const char *shape_item_step(arena *arena, shape list, const json *item) {
    buffer scratch = {0};
    const char *step = item_step(arena, &scratch, list.schema, item);
    buffer_free(&scratch);
    return step;
}

/* Sorting kept the last item of each step; this brings back the others. */
static void gather_duplicates(arena *arena, json *index, shape list, const json *items) {
    JSON_EACH_MEMBER(member, index)
        member->value = json_new_array(arena);
    JSON_EACH_ITEM(item, items)
        json_append(json_get(index, shape_item_step(arena, list, item)), item);
    JSON_EACH_MEMBER(member, index) {
        if (member->value->length == 1)
            member->value = member->value->items[0];
    }
}

json *shape_index_items(arena *arena, shape list, const json *items) {
    json *index = json_new_object(arena);
    buffer scratch = {0};
    size_t count = 0;
    for (json *item; index && (item = json_item(items, count)); count++) {
        const char *step = item_step(arena, &scratch, list.schema, item);
        if (step)
            json_append_member(index, step, item);
        else
            index = NULL;
    }
    buffer_free(&scratch);

    json_sort_members(index);
    if (index && index->length < count)
        gather_duplicates(arena, index, list, items);
    return index;
}

void write_step(buffer *out, arena *scratch, const char *step) {
    const char *rest = step + STEP_PREFIX_LENGTH;
    if (field_set_step_name(step)) {
        buffer_printf(out, ".%s", rest);
        return;
    }
    json *identity = NULL;
    lw_error_free(json_parse(&identity, scratch, bytes_of(rest)));
    buffer_append_text(out, step[0] == 'v' ? "[=" : "[");
    if (step[0] != 'k')
        json_write(out, identity);
    JSON_EACH_MEMBER(member, step[0] == 'k' ? identity : NULL) {
        buffer_printf(out, "%s%s=", member == identity->members ? "" : ",", member->key);
        json_write(out, member->value);
    }
    buffer_append_char(out, ']');
}
