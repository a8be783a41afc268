/* Protobuf: whatever is decoded can be stored as JSON and read again, and whatever can be stored
 * can be served as protobuf. An input is either. */
#include "patch/internal.h"
#include "schema/protobuf.h"
#include "support.h"

static void encode(buffer *out, json *object) {
    if (normalized(object))
        lw_error_free(protobuf_encode(out, object));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, encode);
}

static json *round_trip(arena *scratch, const json *object) {
    buffer encoded = {0};
    json *decoded = NULL;
    REQUIRE_OK(protobuf_encode(&encoded, object));
    REQUIRE_OK(protobuf_decode(&decoded, scratch, keep(scratch, &encoded)));
    return decoded;
}

static json *take_object(arena *scratch, bytes input) {
    json *object = NULL;
    if (succeeded(protobuf_decode(&object, scratch, input)))
        return object;
    REQUIRE(!object);
    object = parsed(scratch, input);
    bool is_supported = normalized(object) && protobuf_supports(json_text_at(object, "apiVersion"),
                                                                json_text_at(object, "kind"));
    return is_supported ? round_trip(scratch, object) : NULL;
}

/* As in Go, a pointer to the zero time is written as null, and that reads as no pointer. */
static const json *without_nulls(arena *scratch, const json *object) {
    return patch_drop_null_members(json_clone(scratch, object));
}

void fuzz(arena *scratch, bytes input) {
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
