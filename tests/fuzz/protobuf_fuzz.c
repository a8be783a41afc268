/* Protobuf: whatever is decoded can be stored as JSON and read again, and whatever can be stored
 * can be served as protobuf. An input is either. The library's short cut takes only what the
 * decoder does, and makes the same of it. */
#include "object/object.h"
#include "patch/internal.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "support.h"

static void encode(buffer *out, json *object) {
    if (normalized(object))
        lw_error_free(protobuf_encode(out, object));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, encode);
}

static void check_short_cut(arena *scratch, bytes data) {
    protobuf_envelope envelope;
    if (!succeeded(protobuf_open_envelope(&envelope, scratch, data)) ||
        !protobuf_supports(envelope.api_version, envelope.kind))
        return;
    lw_object *quick = NULL;
    if (!object_from_usual_protobuf(&quick, builtin_schema(envelope.api_version, envelope.kind),
                                    envelope.message,
                                    &(object_kind){envelope.api_version, envelope.kind}))
        return;
    json *tree = NULL;
    lw_object *slow = NULL;
    REQUIRE_OK(protobuf_decode(&tree, scratch, data));
    REQUIRE_OK(object_from_tree(&slow, tree));
    REQUIRE_SAME_JSON(scratch, object_to_tree(scratch, quick), tree);
    REQUIRE(lw_object_equal(quick, slow));
    lw_object_unref(quick);
    lw_object_unref(slow);
}

static json *round_trip(arena *scratch, const json *object) {
    buffer encoded = {0};
    json *decoded = NULL;
    REQUIRE_OK(protobuf_encode(&encoded, object));
    check_short_cut(scratch, buffer_bytes(&encoded));
    REQUIRE_OK(protobuf_decode(&decoded, scratch, keep(scratch, &encoded)));
    return decoded;
}

static json *take_object(arena *scratch, bytes input) {
    json *object = NULL;
    if (succeeded(protobuf_decode(&object, scratch, input)))
        return object;
    REQUIRE(!object);
    object = parsed(scratch, input);
    if (object) { /* another program may have stored it as it is */
        buffer unchecked = {0};
        lw_error_free(protobuf_encode(&unchecked, object));
        buffer_free(&unchecked);
    }
    bool is_supported = normalized(object) && protobuf_supports(json_text_at(object, "apiVersion"),
                                                                json_text_at(object, "kind"));
    return is_supported ? round_trip(scratch, object) : NULL;
}

/* As in Go, a pointer to the zero time is written as null, and that reads as no pointer. */
static const json *without_nulls(arena *scratch, const json *object) {
    return patch_drop_null_members(json_clone(scratch, object));
}

void fuzz(arena *scratch, bytes input) {
    check_short_cut(scratch, input);
    json *object = take_object(scratch, input);
    if (!object)
        return;
    require_sound(scratch, object);
    const json *expected = without_nulls(scratch, object);
    REQUIRE_SAME_JSON(scratch, without_nulls(scratch, round_trip(scratch, object)), expected);

    json *stored = parsed(scratch, bytes_of(json_to_text(scratch, object)));
    REQUIRE(normalized(stored));
    REQUIRE_SAME_JSON(scratch, without_nulls(scratch, stored), expected);
}
