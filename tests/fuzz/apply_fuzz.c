/* Server-side apply and managedFields. An input is {"apiVersion", "kind", "writes": [...]}, and
 * each write has a "manager" and an "apply" or an "update". A kind that is not built in takes any
 * field. */
#include "fields/managed_fields.h"
#include "schema/builtin.h"
#include "support.h"
#include "json/fold.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, NULL);
}

/* NULL for anything but an object. */
static json *of_same_kind(const json *live, const json *content) {
    json *object = json_is(content, JSON_OBJECT) ? json_clone(live->arena, content) : NULL;
    json_copy_at(object, live, "apiVersion");
    json_copy_at(object, live, "kind");
    return object;
}

/* What the registry does to every object before it is stored. */
static bool conforms(const field_manager *manager, json *object) {
    if (manager->schema->name)
        return succeeded(schema_normalize(manager->schema, object, NULL));
    json *metadata = json_ensure_object(object, "metadata");
    return succeeded(schema_normalize(builtin_metadata_schema(), metadata, NULL));
}

/* Returns the status code, or 0. */
static int try_apply(json **out, const field_manager *manager, const json *live,
                     const json *configuration, bool force) {
    lw_error *err =
        managed_fields_apply(out, manager, live, of_same_kind(live, configuration), force);
    int code = lw_error_code(err);
    REQUIRE(succeeded(err) == (code == 0));
    *out = json_clone(live->arena, *out);
    return code;
}

static void require_scalars(const json *result, const json *configuration) {
    JSON_EACH_MEMBER(member, configuration) {
        const json *found = json_get(result, member->key);
        if (text_equal(member->key, "managedFields") || text_starts_with(member->key, "kubectl."))
            continue; /* the server writes these */
        if (json_is(member->value, JSON_OBJECT))
            require_scalars(found, member->value);
        else if (!json_is(member->value, JSON_ARRAY) && !json_is_absent(member->value))
            REQUIRE(json_equals(found, member->value));
    }
}

/* Force settles conflicts and changes nothing else, and what was applied is in the result. A repeat
 * need not be a no-op: as in the reference, it conflicts where pruning has left null for {}. */
static json *apply(const field_manager *manager, const json *live, const json *configuration) {
    json *polite = NULL;
    json *forced = NULL;
    int polite_code = try_apply(&polite, manager, live, configuration, false);
    int forced_code = try_apply(&forced, manager, live, configuration, true);
    REQUIRE(forced_code == (polite_code == 409 ? 0 : polite_code));
    if (polite)
        REQUIRE_SAME_JSON(live->arena, polite, forced);
    if (!forced)
        return NULL;
    require_scalars(forced, of_same_kind(live, configuration));
    return conforms(manager, forced) ? forced : NULL;
}

/* Recording an update changes only managedFields. */
static json *update(const field_manager *manager, const json *live, const json *content) {
    json *object = of_same_kind(live, content);
    if (!object || !conforms(manager, object))
        return NULL;
    json *expected = json_clone(live->arena, object);
    managed_fields_record_update(manager, live, object);
    json_copy_at(expected, object, "metadata.managedFields");
    REQUIRE_SAME_JSON(live->arena, object, expected);
    return object;
}

/* NULL if it is refused. */
static json *carry_out(const field_manager *manager, const json *live, const json *write) {
    const json *configuration = json_get(write, "apply");
    return json_unfold(json_is(configuration, JSON_OBJECT)
                           ? apply(manager, live, configuration)
                           : update(manager, live, json_get(write, "update")));
}

/* As the registry reads it, which must make no difference. */
static const json *folded(const json *object) {
    json *copy = NULL;
    bytes text = bytes_of(json_to_text(object->arena, object));
    REQUIRE(succeeded(json_parse_folding(&copy, object->arena, text, MANAGED_FIELDS_FOLDS)));
    return copy;
}

void fuzz(arena *scratch, bytes input) {
    const schema_field field = {"metadata", json_key_of("metadata").tag, builtin_metadata_schema()};
    const schema custom = {SCHEMA_STRUCT, .fields = &field, .field_count = 1,
                           .keeps_unknown_fields = true};
    const json *story = parsed(scratch, input);
    const char *api_version = json_text_at(story, "apiVersion");
    const char *kind = json_text_at(story, "kind");
    const schema *type = builtin_schema(api_version, kind);
    const schema_field *metadata = schema_find_field(type, "metadata");
    if (!*api_version || (type && (!metadata || metadata->schema != builtin_metadata_schema())))
        return;

    field_manager manager = {
        .api_version = api_version, .subresource = "", .schema = type ? type : &custom};
    json *live = json_build(scratch, "{apiVersion: %s, kind: %s}", api_version, kind);
    REQUIRE(conforms(&manager, live));
    JSON_EACH_ITEM(write, json_get(story, "writes")) {
        manager.name = json_text_at(write, "manager");
        const json *before = json_clone(scratch, live);
        json *next = carry_out(&manager, live, write);
        REQUIRE_SAME_JSON(scratch, carry_out(&manager, folded(live), write), next);
        REQUIRE(json_equals(live, before));
        if (next)
            require_sound(scratch, live = next);
    }
}
