/* JSON, merge and strategic patches. An input is {"object": ..., "patch": ...}, and the patch is
 * tried as each of the three. */
#include "patch/patch.h"
#include "support.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, NULL);
}

typedef enum format {
    JSON_PATCH,
    MERGE_PATCH,
    STRATEGIC_PATCH,
} format;

/* NULL if it is refused. `type` is for a strategic patch. */
static json *patched(format format, const json *object, const json *patch, const schema *type) {
    arena *scratch = object->arena;
    json *result = json_clone(scratch, object);
    json *own = json_clone(scratch, patch);
    lw_error *err = format == JSON_PATCH    ? patch_json(&result, own)
                    : format == MERGE_PATCH ? patch_merge(&result, own)
                                            : patch_strategic(&result, own, type);
    REQUIRE(!err || lw_error_code(err) >= 400);
    if (!succeeded(err))
        return NULL;
    require_sound(scratch, result);
    return result;
}

/* Operations do together what they do one by one, so none leaves two places sharing a value. */
static void check_json_patch(arena *scratch, const json *object, const json *operations) {
    const json *together = patched(JSON_PATCH, object, operations, NULL);
    if (!together)
        return;
    JSON_EACH_ITEM(operation, operations) {
        object = patched(JSON_PATCH, object, json_build(scratch, "[%j]", operation), NULL);
        REQUIRE(object);
    }
    REQUIRE_SAME_JSON(scratch, object, together);
}

/* What a patch of maps and scalars names is as it says, and everything else is as it was. */
static void require_merged(const json *result, const json *object, const json *patch) {
    JSON_EACH_MEMBER(member, patch) {
        const json *found = json_get(result, member->key);
        if (json_is(member->value, JSON_OBJECT))
            require_merged(found, json_get(object, member->key), member->value);
        else if (json_is(member->value, JSON_ARRAY))
            REQUIRE(json_is(found, JSON_ARRAY) && found->length == member->value->length);
        else
            REQUIRE(json_equals(found, json_is_absent(member->value) ? NULL : member->value));
    }
    JSON_EACH_MEMBER(member, object)
        REQUIRE(json_get(patch, member->key) ||
                json_equals(json_get(result, member->key), member->value));
    JSON_EACH_MEMBER(member, result)
        REQUIRE(json_get(patch, member->key) || json_get(object, member->key));
}

/* Without directives, a strategic patch leaves alone the members that it does not name. */
static void check_strategic_patch(arena *scratch, json *object, const json *patch) {
    const schema *type = normalized(object);
    json *result = type ? patched(STRATEGIC_PATCH, object, patch, type) : NULL;
    if (!result)
        return;
    if (!strchr(json_to_text(scratch, patch), '$')) {
        JSON_EACH_MEMBER(member, object)
            REQUIRE(json_get(patch, member->key) ||
                    json_equals(json_get(result, member->key), member->value));
    }
    if (succeeded(schema_normalize(type, result, NULL)))
        REQUIRE_SAME_JSON(scratch, patched(STRATEGIC_PATCH, result, json_new_object(scratch), type),
                          result);
}

void fuzz(arena *scratch, bytes input) {
    const json *both = parsed(scratch, input);
    json *object = json_get(both, "object");
    const json *patch = json_get(both, "patch");
    if (!json_is(object, JSON_OBJECT) || !patch)
        return;

    check_json_patch(scratch, object, patch);
    const json *merged = patched(MERGE_PATCH, object, patch, NULL);
    REQUIRE((merged != NULL) == json_is(patch, JSON_OBJECT));
    if (merged)
        require_merged(merged, object, patch);
    check_strategic_patch(scratch, object, patch);
}
