#include "patch/internal.h"

#include "json/pairs.h"

json *patch_drop_null_members(json *value) {
    JSON_EACH_ITEM(item, value)
        patch_drop_null_members(item);
    if (value->type != JSON_OBJECT)
        return value;

    uint32_t kept = 0;
    JSON_EACH_MEMBER(member, value) {
        if (member->value->type == JSON_NULL)
            continue;
        patch_drop_null_members(member->value);
        value->members[kept++] = *member;
    }
    value->length = kept;
    return value;
}

static json *merge(json *target, json *patch) {
    /* Unlike the RFC, the reference drops null members inside the items of a new list too. */
    if (!json_is(target, JSON_OBJECT))
        return patch_drop_null_members(patch);
    if (patch->type != JSON_OBJECT)
        return patch;

    json *merged = json_new_object(target->arena);
    for (json_pairs pair = json_pairs_of(target, patch); json_pairs_next(&pair);) {
        if (!pair.right)
            json_append_member(merged, pair.key, pair.left);
        else if (pair.right->type != JSON_NULL)
            json_append_member(merged, pair.key, merge(pair.left, pair.right));
    }
    return merged;
}

lw_error *patch_merge(json **object, json *patch) {
    if (!json_is(patch, JSON_OBJECT))
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "a merge patch must be an object, not %s", json_type_name(patch));
    *object = merge(*object, patch);
    return NULL;
}
