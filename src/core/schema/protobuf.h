/* Kubernetes' protobuf encoding of the built-in kinds, to and from JSON.
 *
 * Encoding takes a normalised object and gives the very bytes that Go gives; a value of the wrong
 * type counts as empty. A failed allocation shows in `out->failed`. Decoding takes any bytes and
 * gives a normalised tree that does not point into them, or an LW_ERROR_BAD_INPUT. */
#pragma once

#include "schema/schema.h"

#define PROTOBUF_MEDIA_TYPE "application/vnd.kubernetes.protobuf"
#define PROTOBUF_WATCH_MEDIA_TYPE PROTOBUF_MEDIA_TYPE ";stream=watch"

/* Bare messages, which have no kind or apiVersion. `type->wire` must not be NULL. */

enum {
    PROTOBUF_LONG_COPY = 128
};

/* A run of a message that is in the JSON text too, byte for byte: raw JSON, or a plain string. */
typedef struct protobuf_copy {
    size_t at; /* in the output */
    bytes source;
} protobuf_copy;

/* `text` must be valid, and as json_write() lays it out. Unless `copies` is NULL, the long ones are
 * appended to it, in order. */
void protobuf_encode_text(buffer *out, buffer *copies, const schema *type, bytes text);

void protobuf_encode_message(buffer *out, const schema *type, const json *value);
lw_error *protobuf_decode_message(json **out, arena *arena, const schema *type, bytes message);

/* Appends to the array `unknown` the place and number of each field that is skipped: spec.#42. */
lw_error *protobuf_decode_noting_unknown(json **out, arena *arena, const schema *type,
                                         bytes message, json *unknown);

/* Whole objects, as HTTP bodies and etcd hold them: "k8s\0" and an envelope that names the kind. */

/* False for custom kinds, and for Table. */
bool protobuf_supports(const char *api_version, const char *kind);

bool protobuf_has_envelope(bytes data);

typedef struct protobuf_envelope {
    const char *api_version; /* these two are "" if it gives none */
    const char *kind;
    bytes message; /* within the data */
} protobuf_envelope;

lw_error *protobuf_open_envelope(protobuf_envelope *out, arena *arena, bytes data);

/* Goes by the object's own apiVersion and kind, and fails unless they are supported. */
lw_error *protobuf_encode(buffer *out, const json *object);

/* Sets apiVersion and kind on the result, but not on the items of a list. */
lw_error *protobuf_decode(json **out, arena *arena, bytes data);

/* Likewise, with the names to assume where the envelope gives none. */
lw_error *protobuf_decode_expecting(json **out, arena *arena, bytes data, const char *api_version,
                                    const char *kind);

/* An object in pieces: the start, its bare message, the end. */
void protobuf_write_object_start(buffer *out, const char *api_version, const char *kind,
                                 size_t message_size);
void protobuf_write_end(buffer *out);
size_t protobuf_object_size(const char *api_version, const char *kind, size_t message_size);

/* A list in pieces: the start, which holds the size of all items together; each item; the same end.
 * An item is written from a tree, or as its start and its bare message. */
void protobuf_write_list_start(buffer *out, const char *api_version, const char *list_kind,
                               const json *list_metadata, size_t items_size);
void protobuf_write_list_item(buffer *out, const schema *item_type, const json *item);
void protobuf_write_item_start(buffer *out, size_t message_size);
size_t protobuf_item_size(size_t message_size);

/* Watch streams, in which each event is a frame that starts with its length. */

/* All of a frame that comes before its object, which is the rest. */
void protobuf_write_event_start(buffer *out, const char *type, size_t object_size);

/* `object` is what protobuf_encode() wrote. */
void protobuf_write_watch_event(buffer *out, const char *type, bytes object);

/* The size of the first frame of `stream`, which may not all be there yet. 0 if it is too early to
 * tell. */
size_t protobuf_watch_frame_size(bytes stream);

typedef struct protobuf_event {
    const char *type;
    protobuf_envelope object;
    const schema *object_type;
} protobuf_event;

/* Takes one whole frame apart. It fails if the object's kind is not supported. */
lw_error *protobuf_open_watch_event(protobuf_event *out, arena *arena, bytes frame);
