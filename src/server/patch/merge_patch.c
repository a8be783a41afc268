#include "patch/patch.h"

/* Unlike the RFC, the reference drops null members inside the items of a new list too. */
static json *without_null_members(json *value) {
    JSON_EACH_ITEM(item, value)
        without_null_members(item);
    if (value->type != JSON_OBJECT)
        return value;

    uint32_t kept = 0;
    JSON_EACH_MEMBER(member, value) {
        if (member->value->type == JSON_NULL)
            continue;
        without_null_members(member->value);
        value->members[kept++] = *member;
    }
    value->length = kept;
    return value;
}

static json *merge(json *target, json *patch) {
    if (!json_is(target, JSON_OBJECT))
        return without_null_members(patch);
    if (patch->type != JSON_OBJECT)
        return patch;

    json *merged = json_new_object(target->arena);
    JSON_EACH_MEMBER(member, target) {
        if (!json_get(patch, member->key))
            json_append_member(merged, member->key, member->value);
    }
    JSON_EACH_MEMBER(member, patch) {
        if (member->value->type != JSON_NULL)
            json_append_member(merged, member->key,
                               merge(json_get(target, member->key), member->value));
    }
    json_sort_members(merged);
    return merged;
}

lw_error *patch_merge(json **object, json *patch) {
    if (!json_is(patch, JSON_OBJECT))
        return error_with_code(400, "BadRequest", "a merge patch must be an object, not %s",
                               json_type_name(patch));
    *object = merge(*object, patch);
    return NULL;
}
