/* Strategic merge patch: objects and their directives. Lists are in strategic_list.c. */
#include "patch/internal.h"

#include "json/pairs.h"

#define RETAIN_KEYS "$retainKeys"
#define SET_ELEMENT_ORDER "$setElementOrder"
#define DELETE_FROM_LIST "$deleteFromPrimitiveList"

enum {
    MOST_STEPS = 100000
};

lw_error *strategic_spend(strategic_merge *self, size_t steps) {
    self->steps += self->repeats > 0 ? steps : 0;
    if (self->steps <= MOST_STEPS)
        return NULL;
    return error_with_code(HTTP_TOO_LARGE, "RequestEntityTooLarge",
                           "the patch merges into the same list items too many times");
}

json *strategic_drop_directives(json *value) {
    if (json_get(value, PATCH_DIRECTIVE))
        return NULL;
    if (json_count(value) == 0)
        return value;

    uint32_t kept = 0;
    JSON_EACH_ITEM(item, value) {
        if (strategic_drop_directives(item))
            value->items[kept++] = item;
    }
    JSON_EACH_MEMBER(member, value) {
        if (strategic_drop_directives(member->value))
            value->members[kept++] = *member;
    }
    value->length = kept;
    return value;
}

static bool is_list_directive(const char *key) {
    return text_starts_with(key, SET_ELEMENT_ORDER) || text_starts_with(key, DELETE_FROM_LIST);
}

/* The name after "DIRECTIVE/". */
static lw_error *read_list_name(const char **name, const char *key, const char *directive) {
    *name = key + strlen(directive);
    if (*(*name)++ == '/')
        return NULL;
    return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                           "%s must be followed by a slash and a list's name", directive);
}

/* Like the reference, this knows the fields of structs only, not the values of maps. */
static lw_error *find_field(const schema_field **field, const schema *parent, const char *name) {
    *field = schema_find_field(parent, name);
    if (*field)
        return NULL;
    return strategic_fault("cannot merge into \"%.200s\", which is no field of a known struct",
                           name);
}

/* `object` with the members of `changes`, where null removes one. */
static json *overlay(json *object, const json *changes) {
    if (json_count(changes) == 0)
        return object;
    json *result = json_new_object(changes->arena);
    for (json_pairs pair = json_pairs_of(object, changes); json_pairs_next(&pair);) {
        if (!json_is(pair.right, JSON_NULL))
            json_append_member(result, pair.key, pair.right ? pair.right : pair.left);
    }
    return result;
}

static lw_error *obey_patch_directive(json **object, json *patch) {
    const char *directive = json_text(json_remove(patch, PATCH_DIRECTIVE));
    if (text_equal(directive, "replace"))
        *object = patch;
    else if (text_equal(directive, "delete"))
        *object = json_new_object(patch->arena);
    else
        return strategic_fault("$patch in an object must be \"replace\" or \"delete\"");
    return NULL;
}

static lw_error *retain_keys(strategic_merge *self, json **object, json *patch) {
    const json *keys = json_remove(patch, RETAIN_KEYS);
    if (!keys)
        return NULL;
    if (keys->type != JSON_ARRAY)
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               RETAIN_KEYS " must be an array of field names");

    json *retained = json_new_object(self->arena);
    JSON_EACH_ITEM(key, keys) {
        if (key->type == JSON_STRING)
            json_append_member(retained, key->text, key);
    }
    json_sort_members(retained);

    json *result = json_new_object(self->arena);
    JSON_EACH_MEMBER(member, *object) {
        if (json_get(retained, member->key))
            json_append_member(result, member->key, member->value);
    }
    *object = result;

    JSON_EACH_MEMBER(member, patch) {
        if (member->value->type != JSON_NULL && !is_list_directive(member->key) &&
            !json_get(retained, member->key))
            return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                   "the patch sets \"%.200s\", which " RETAIN_KEYS " leaves out",
                                   member->key);
    }
    return NULL;
}

static lw_error *order_list(strategic_merge *self, json *ordered, const json *object,
                            const json *patch, const json_member *directive, const schema *schema) {
    if (directive->value->type != JSON_ARRAY)
        return strategic_fault(SET_ELEMENT_ORDER " must be an array");
    const char *name = NULL;
    const schema_field *field = NULL;
    lw_error *err = read_list_name(&name, directive->key, SET_ELEMENT_ORDER);
    if (!err)
        err = find_field(&field, schema, name);
    if (err)
        return err;

    json *list = json_get(object, name);
    json *items = json_get(patch, name);
    if (field->schema->type != SCHEMA_LIST || (list && list->type != JSON_ARRAY) ||
        (items && items->type != JSON_ARRAY))
        return strategic_fault("cannot order %s, which is not a list", name);
    if (!list && !items)
        return NULL;
    err = strategic_merge_list_in_order(self, &list, items, directive->value, field);
    json_append_member(ordered, name, list);
    return err;
}

/* Gathers in `ordered` the lists that $setElementOrder names, merged with their part of `patch`. */
static lw_error *order_lists(strategic_merge *self, json *ordered, const json *object,
                             const json *patch, const schema *schema) {
    JSON_EACH_MEMBER(member, patch) {
        if (!text_starts_with(member->key, SET_ELEMENT_ORDER))
            continue;
        lw_error *err = order_list(self, ordered, object, patch, member, schema);
        if (err)
            return err;
    }
    return NULL;
}

static lw_error *delete_from_lists(strategic_merge *self, json **object, const json *patch,
                                   const schema *schema) {
    json *changes = json_new_object(self->arena);
    JSON_EACH_MEMBER(member, patch) {
        if (!text_starts_with(member->key, DELETE_FROM_LIST))
            continue;
        const char *name = NULL;
        lw_error *err = read_list_name(&name, member->key, DELETE_FROM_LIST);
        if (err)
            return err;

        json *list = json_get(*object, name);
        if (member->value->type == JSON_NULL) {
            json_append_member(changes, name, member->value);
        } else if (json_is(list, JSON_ARRAY) && member->value->type == JSON_ARRAY) {
            const schema_field *field = NULL;
            err = find_field(&field, schema, name);
            if (!err)
                err = strategic_delete_from_list(self, &list, member->value, field);
            if (err)
                return err;
            json_append_member(changes, name, list);
        }
    }
    *object = overlay(*object, changes);
    return NULL;
}

/* Leaves null in *value if the member is to go. */
static lw_error *merge_member(strategic_merge *self, json **value, const json_member *member,
                              const schema *schema) {
    json *patch = member->value;
    bool is_container = patch->type == JSON_OBJECT || patch->type == JSON_ARRAY;
    if (!is_container || !json_is(*value, patch->type)) {
        json *plain = strategic_drop_directives(patch_drop_null_members(patch));
        *value = plain ? plain : json_new_null(self->arena);
        return NULL;
    }

    const schema_field *field = NULL;
    lw_error *err = find_field(&field, schema, member->key);
    if (err)
        return err;
    if (patch->type == JSON_OBJECT && !field->replaces)
        return strategic_merge_object(self, value, patch, field->schema);
    if (patch->type == JSON_ARRAY && field->merges)
        return strategic_merge_list(self, value, patch, field);
    *value = patch;
    return NULL;
}

static lw_error *merge_members(strategic_merge *self, json **object, const json *patch,
                               const json *ordered, const schema *schema) {
    json *changes = json_new_object(self->arena);
    JSON_EACH_MEMBER(member, patch) {
        if (is_list_directive(member->key) || json_get(ordered, member->key))
            continue;
        json *value = json_get(*object, member->key);
        lw_error *err = merge_member(self, &value, member, schema);
        if (err)
            return err;
        json_append_member(changes, member->key, value);
    }
    *object = overlay(*object, changes);
    return NULL;
}

lw_error *strategic_merge_object(strategic_merge *self, json **object, json *patch,
                                 const schema *schema) {
    if (json_get(patch, PATCH_DIRECTIVE))
        return obey_patch_directive(object, patch);

    json *ordered = json_new_object(self->arena);
    lw_error *err = strategic_spend(self, json_count(*object));
    if (!err)
        err = retain_keys(self, object, patch);
    if (!err)
        err = order_lists(self, ordered, *object, patch, schema);
    if (err)
        return err;

    *object = overlay(*object, ordered);
    err = delete_from_lists(self, object, patch, schema);
    return err ? err : merge_members(self, object, patch, ordered, schema);
}

lw_error *patch_strategic(json **object, json *patch, const schema *schema) {
    if (json_is_absent(patch))
        return NULL;
    if (patch->type != JSON_OBJECT)
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "a strategic merge patch must be an object, not %s",
                               json_type_name(patch));
    strategic_merge self = {.arena = patch->arena};
    return strategic_merge_object(&self, object, patch, schema);
}
