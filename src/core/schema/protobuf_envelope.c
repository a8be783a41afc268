/* What goes around a message: the envelope that names its kind, and the frames of a watch. */
#include "schema/protobuf.h"

#include "errors.h"
#include "schema/builtin.h"
#include "schema/wire.h"

enum {
    ENVELOPE_NAMES = 1,
    ENVELOPE_MESSAGE = 2,
    ENVELOPE_CONTENT_ENCODING = 3,
    ENVELOPE_CONTENT_TYPE = 4,
    NAMES_API_VERSION = 1,
    NAMES_KIND = 2,
    LIST_METADATA = 1,
    LIST_ITEMS = 2,
    EVENT_TYPE = 1,
    EVENT_OBJECT = 2,
    FRAME_HEADING_SIZE = 4,
};

static const char magic[] = "k8s"; /* with its NUL */

static const schema *find_type(const char *api_version, const char *kind) {
    const schema *type = builtin_schema(api_version, kind);
    return type && type->wire ? type : NULL;
}

static lw_error *unsupported(const char *api_version, const char *kind) {
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "the kind \"%.100s\" of version \"%.100s\" has no protobuf form", kind,
                        api_version);
}

static lw_error *malformed(const char *what) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "invalid protobuf: %s is malformed or cut short", what);
}

bool protobuf_supports(const char *api_version, const char *kind) {
    return find_type(api_version, kind) != NULL;
}

bool protobuf_has_envelope(bytes data) {
    return data.length >= sizeof magic && memcmp(data.data, magic, sizeof magic) == 0;
}

static void write_envelope_start(buffer *out, const char *api_version, const char *kind) {
    buffer_append(out, magic, sizeof magic);
    size_t start = wire_open(out, ENVELOPE_NAMES);
    wire_write_bytes(out, NAMES_API_VERSION, bytes_of(api_version));
    wire_write_bytes(out, NAMES_KIND, bytes_of(kind));
    wire_close(out, start);
}

void protobuf_write_end(buffer *out) {
    wire_write_heading(out, ENVELOPE_CONTENT_ENCODING, 0);
    wire_write_heading(out, ENVELOPE_CONTENT_TYPE, 0);
}

static void write_nested(buffer *out, uint32_t number, const schema *type, const json *value) {
    size_t start = wire_open(out, number);
    protobuf_encode_message(out, type, value);
    wire_close(out, start);
}

lw_error *protobuf_encode(buffer *out, const json *object) {
    const char *api_version = json_text_at(object, "apiVersion");
    const char *kind = json_text_at(object, "kind");
    const schema *type = find_type(api_version, kind);
    if (!type)
        return unsupported(api_version, kind);
    write_envelope_start(out, api_version, kind);
    write_nested(out, ENVELOPE_MESSAGE, type, object);
    protobuf_write_end(out);
    return out->failed ? error_out_of_memory() : NULL;
}

static const char *read_name(arena *arena, bytes name) {
    return name.length > 0 ? json_text(json_new_text_from_bytes(arena, name)) : "";
}

lw_error *protobuf_open_envelope(protobuf_envelope *out, arena *arena, bytes data) {
    *out = (protobuf_envelope){"", ""};
    if (!protobuf_has_envelope(data))
        return lw_error_new(LW_ERROR_BAD_INPUT, "invalid protobuf: it does not start with k8s\\0");
    wire_field parts[] = {
        {.type = WIRE_BYTES}, {.type = WIRE_BYTES}, {.type = WIRE_BYTES}, {.type = WIRE_BYTES}};
    wire_field names[] = {{.type = WIRE_BYTES}, {.type = WIRE_BYTES}};
    bytes envelope = {data.data + sizeof magic, data.length - sizeof magic};
    if (envelope.length == 0 || !wire_read_message(parts, COUNT_OF(parts), envelope) ||
        !wire_read_message(names, COUNT_OF(names), parts[ENVELOPE_NAMES - 1].data))
        return malformed("the envelope");

    out->api_version = read_name(arena, names[NAMES_API_VERSION - 1].data);
    out->kind = read_name(arena, names[NAMES_KIND - 1].data);
    out->message = parts[ENVELOPE_MESSAGE - 1].data;
    return arena->failed ? error_out_of_memory() : NULL;
}

lw_error *protobuf_decode_expecting(json **out, arena *arena, bytes data, const char *api_version,
                                    const char *kind) {
    *out = NULL;
    protobuf_envelope envelope;
    lw_error *err = protobuf_open_envelope(&envelope, arena, data);
    if (err)
        return err;
    api_version = *envelope.api_version ? envelope.api_version : api_version;
    kind = *envelope.kind ? envelope.kind : kind;
    const schema *type = find_type(api_version, kind);
    if (!type)
        return unsupported(api_version, kind);

    json *object = NULL;
    err = protobuf_decode_message(&object, arena, type, envelope.message);
    if (err)
        return err;
    json_set_text(object, "apiVersion", api_version);
    json_set_text(object, "kind", kind);
    if (arena->failed)
        return error_out_of_memory();
    *out = object;
    return NULL;
}

lw_error *protobuf_decode(json **out, arena *arena, bytes data) {
    return protobuf_decode_expecting(out, arena, data, "", "");
}

void protobuf_write_object_start(buffer *out, const char *api_version, const char *kind,
                                 size_t message_size) {
    write_envelope_start(out, api_version, kind);
    wire_write_heading(out, ENVELOPE_MESSAGE, message_size);
}

size_t protobuf_object_size(const char *api_version, const char *kind, size_t message_size) {
    size_t names = wire_bytes_size(NAMES_API_VERSION, strlen(api_version)) +
                   wire_bytes_size(NAMES_KIND, strlen(kind));
    return sizeof magic + wire_bytes_size(ENVELOPE_NAMES, names) +
           wire_bytes_size(ENVELOPE_MESSAGE, message_size) +
           wire_bytes_size(ENVELOPE_CONTENT_ENCODING, 0) +
           wire_bytes_size(ENVELOPE_CONTENT_TYPE, 0);
}

void protobuf_write_list_start(buffer *out, const char *api_version, const char *list_kind,
                               const json *list_metadata, size_t items_size) {
    const schema *type = schema_find_field(builtin_schema("v1", "List"), "metadata")->schema;
    buffer metadata = {0};
    write_nested(&metadata, LIST_METADATA, type, list_metadata);

    protobuf_write_object_start(out, api_version, list_kind, metadata.length + items_size);
    buffer_append(out, metadata.data, metadata.length);
    out->failed |= metadata.failed;
    buffer_free(&metadata);
}

void protobuf_write_list_item(buffer *out, const schema *item_type, const json *item) {
    write_nested(out, LIST_ITEMS, item_type, item);
}

void protobuf_write_item_start(buffer *out, size_t message_size) {
    wire_write_heading(out, LIST_ITEMS, message_size);
}

size_t protobuf_item_size(size_t message_size) {
    return wire_bytes_size(LIST_ITEMS, message_size);
}

void protobuf_write_event_start(buffer *out, const char *type, size_t object_size) {
    size_t raw_size = wire_bytes_size(WIRE_ONLY_FIELD, object_size);
    size_t length =
        wire_bytes_size(EVENT_TYPE, strlen(type)) + wire_bytes_size(EVENT_OBJECT, raw_size);
    char heading[FRAME_HEADING_SIZE];
    for (size_t i = FRAME_HEADING_SIZE; i > 0; i--, length >>= 8)
        heading[i - 1] = (char)length;
    buffer_append(out, heading, sizeof heading);
    wire_write_bytes(out, EVENT_TYPE, bytes_of(type));
    wire_write_heading(out, EVENT_OBJECT, raw_size);
    wire_write_heading(out, WIRE_ONLY_FIELD, object_size);
}

void protobuf_write_watch_event(buffer *out, const char *type, bytes object) {
    protobuf_write_event_start(out, type, object.length);
    buffer_append(out, object.data, object.length);
}

size_t protobuf_watch_frame_size(bytes stream) {
    if (stream.length < FRAME_HEADING_SIZE)
        return 0;
    size_t length = 0;
    for (size_t i = 0; i < FRAME_HEADING_SIZE; i++)
        length = length << 8 | (unsigned char)stream.data[i];
    return length > SIZE_MAX - FRAME_HEADING_SIZE ? SIZE_MAX : FRAME_HEADING_SIZE + length;
}

lw_error *protobuf_open_watch_event(protobuf_event *out, arena *arena, bytes frame) {
    *out = (protobuf_event){""};
    if (frame.length == 0 || protobuf_watch_frame_size(frame) != frame.length)
        return malformed("a watch frame");
    wire_field parts[] = {{.type = WIRE_BYTES}, {.type = WIRE_BYTES}};
    wire_field raw = {.type = WIRE_BYTES};
    bytes message = {frame.data + FRAME_HEADING_SIZE, frame.length - FRAME_HEADING_SIZE};
    if (!wire_read_message(parts, COUNT_OF(parts), message) ||
        !wire_read_message(&raw, 1, parts[EVENT_OBJECT - 1].data))
        return malformed("a watch event");

    out->type = read_name(arena, parts[EVENT_TYPE - 1].data);
    lw_error *err = protobuf_open_envelope(&out->object, arena, raw.data);
    if (err)
        return err;
    out->object_type = find_type(out->object.api_version, out->object.kind);
    return out->object_type ? NULL : unsupported(out->object.api_version, out->object.kind);
}
