/* Whether a configuration fits its schema. Clients look for the phrases "field not declared in
 * schema" and "duplicate entries for key". */
#include "fields/shape.h"

typedef struct checker {
    arena *arena;
    const char *steps[JSON_MAX_DEPTH + 1]; /* to the value being checked, by depth */
    const char *fault;
} checker;

static bool fail(checker *self, shape at, const char *problem, const char *item_step) {
    buffer text = {0};
    for (size_t depth = 1; depth < at.depth; depth++)
        write_step(&text, self->arena, self->steps[depth]);
    buffer_printf(&text, ": %s", problem);
    if (item_step)
        write_step(&text, self->arena, item_step);
    self->fault = arena_string(self->arena, buffer_text(&text));
    buffer_free(&text);
    return false;
}

/* What the value should have been; NULL if it fits. Finer faults are for decoding to find. */
static const char *expected_type(schema_type type, const json *value) {
    switch (type) {
    case SCHEMA_ANY:
    case SCHEMA_INT_OR_STRING:
        return NULL;
    case SCHEMA_BOOLEAN:
        return value->type == JSON_BOOLEAN ? NULL : "a boolean";
    case SCHEMA_INT32:
    case SCHEMA_INT64:
    case SCHEMA_NUMBER:
        return value->type == JSON_INTEGER || value->type == JSON_REAL ? NULL : "a number";
    case SCHEMA_STRING:
    case SCHEMA_BYTES:
        return value->type == JSON_STRING ? NULL : "a string";
    case SCHEMA_TIME:
    case SCHEMA_MICRO_TIME:
    case SCHEMA_QUANTITY:
        return value->type != JSON_OBJECT && value->type != JSON_ARRAY ? NULL : "a scalar";
    case SCHEMA_STRUCT:
    case SCHEMA_MAP:
        return value->type == JSON_OBJECT ? NULL : "an object";
    case SCHEMA_LIST:
        return value->type == JSON_ARRAY ? NULL : "an array";
    }
    return NULL;
}

static bool check(checker *self, shape shape, const json *value);

static bool check_items(checker *self, shape list, const json *items) {
    if (list.schema->list_type == SCHEMA_LIST_ATOMIC) {
        JSON_EACH_ITEM(item, items) {
            self->steps[list.depth] = arena_printf(self->arena, "i:%zu", item_index);
            if (!check(self, shape_of_item(list), item))
                return false;
        }
        return true;
    }

    const json *index = shape_index_items(self->arena, list, items);
    if (!index)
        return fail(self, list,
                    list.schema->list_type == SCHEMA_LIST_MAP
                        ? "each item must be an object with the list's key fields"
                        : "each item of a set must be a scalar",
                    NULL);
    JSON_EACH_MEMBER(item, index) {
        if (item->value->type == JSON_ARRAY)
            return fail(self, list, "duplicate entries for key ", item->key);
        self->steps[list.depth] = item->key;
        if (!check(self, shape_of_item(list), item->value))
            return false;
    }
    return true;
}

static bool check_members(checker *self, shape parent, const json *object) {
    bool is_closed =
        parent.schema->type == SCHEMA_STRUCT && parent.schema->field_count > 0 && !parent.is_open;
    JSON_EACH_MEMBER(member, object) {
        shape child = shape_of_member(parent, json_member_key(member));
        self->steps[parent.depth] = field_set_step(self->arena, member->key);
        if (is_closed && !child.is_declared)
            return fail(self, child, "field not declared in schema", NULL);
        if (!check(self, child, member->value))
            return false;
    }
    return true;
}

static bool check(checker *self, shape shape, const json *value) {
    if (value->type == JSON_NULL)
        return true;
    schema_type type = shape.schema->type;
    const char *expected = expected_type(type, value);
    if (expected)
        return fail(
            self, shape,
            arena_printf(self->arena, "expected %s, got %s", expected, json_type_name(value)),
            NULL);
    if (type == SCHEMA_LIST)
        return check_items(self, shape, value);
    return (type != SCHEMA_STRUCT && type != SCHEMA_MAP) || check_members(self, shape, value);
}

const char *shape_find_fault(arena *arena, shape shape, const json *value) {
    checker *self = ARENA_NEW(arena, checker);
    self->arena = arena;
    check(self, shape, value);
    return self->fault;
}
