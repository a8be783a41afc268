/* What comes from etcd. An input is taken both as a stored value and as a stream of gRPC messages.
 * A value is passed on as it is, refused by its key, or made JSON of the kind that its key is for.
 * Every answer can be read as any other. A watch gives whole revisions in order, however its stream
 * is cut into pieces. */
#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "store/etcd/follower.h"
#include "store/etcd/value.h"
#include "support.h"

enum {
    LARGEST_PIECE = 200
};

/* Stand-ins for the connection. */

void grpc_start(grpc_connection *self, grpc_call *call) {
    (void)self;
    (void)call;
}

void grpc_cancel(grpc_call *call, const char *cause) {
    (void)cause;
    call->is_over = true;
}

bool latch_wait_for(latch *self, int64_t timeout_ms) {
    (void)self;
    (void)timeout_ms;
    return false;
}

lw_error *etcd_unavailable_error(const char *cause) {
    return lw_error_new(ETCD_ERROR_UNAVAILABLE, "%s", cause);
}

void etcd_note_compaction(etcd_store *self, bytes value, int64_t written_at) {
    (void)self;
    (void)value;
    (void)written_at;
}

/* As kube-apiserver would store it: in protobuf if it can, or else as JSON that has its kind first.
 */
static void encode(buffer *out, json *object) {
    if (normalized(object) && succeeded(protobuf_encode(out, object)))
        return;
    out->length = 0;
    buffer_append_text(out, "{\"kind\":");
    json_write_text(out, json_text_at(object, "kind"));
    size_t brace = out->length;
    json_write(out, object);
    out->data[brace] = ',';
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, encode);
}

/* The resource whose kind a value names, or else any. */
static const api_resource *choose_resource(arena *scratch, bytes value) {
    protobuf_envelope envelope;
    const char *kind = succeeded(protobuf_open_envelope(&envelope, scratch, value))
                           ? envelope.kind
                           : json_text_at(parsed(scratch, value), "kind");
    const api_resource *any = NULL;
    for (size_t i = 0; i < builtin_resource_count; i++) {
        const api_resource *api = &builtin_resources[i];
        if (api->key_prefix && text_equal(api->kind, kind))
            return api;
        any = api->key_prefix ? api : any;
    }
    return any;
}

static void check_value(arena *scratch, bytes stored) {
    const api_resource *api = choose_resource(scratch, stored);
    const char *key = arena_printf(scratch, "%sa", api->key_prefix);
    bytes value = {0};
    lw_error *err = etcd_value_decode(&value, scratch, key, stored, NULL);
    REQUIRE(!err || strstr(lw_error_message(err), key));
    if (!succeeded(err))
        return;
    REQUIRE(!protobuf_has_envelope(value));
    if (value.data == stored.data)
        return;
    const json *object = parsed(scratch, value);
    REQUIRE_SAME_TEXT(json_text_at(object, "kind"), api->kind);
    REQUIRE_SAME_TEXT(json_text_at(object, "apiVersion"), api->api_version);
    require_sound(scratch, object);
}

static void check_answer(arena *scratch, bytes message) {
    etcd_answer answer;
    succeeded(etcd_read_swap(&answer, message));
    succeeded(etcd_read_lease_grant(&answer, message));
    succeeded(etcd_read_lease_time(&answer, message));
    succeeded(etcd_read_status(&answer, message));
    if (!succeeded(etcd_read_range(&answer, message)))
        return;
    for (etcd_pair pair; etcd_next_pair(&pair, &message);)
        check_value(scratch, pair.value);
    REQUIRE(message.length == 0);
}

static void receive(grpc_call *stream, bytes piece) {
    buffer_append(&stream->inbox, piece.data, piece.length);
    bytes rest = buffer_bytes(&stream->inbox);
    for (bytes message; grpc_next_message(&message, &rest);)
        stream->whole = stream->inbox.length - rest.length;
}

static void check_watch(arena *scratch, bytes input) {
    etcd_store store = {.root = "/registry/", .etcd_root = "/registry/", .epoch_key = EPOCH_KEY};
    follower source = {&store, 1, .wants_previous = input.length % 2};
    follower_open(&source);
    pieces stream = pieces_of(input, LARGEST_PIECE);
    for (bytes piece; (piece = pieces_next(&stream)).length > 0;) {
        receive(&source.stream, piece);
        int64_t before = source.position;
        store_events batch;
        if (!succeeded(lw_error_ignore(follower_next(&batch, &source, scratch, 0),
                                       LW_ERROR_DEADLINE_EXCEEDED)))
            break;
        int64_t least = before + 1;
        for (size_t i = 0; i < batch.count; i++) {
            const store_entry *entry = &batch.events[i].entry;
            REQUIRE(entry->revision >= least && entry->revision <= batch.revision);
            REQUIRE(text_starts_with(entry->key, store.root));
            least = entry->revision;
        }
        REQUIRE(batch.revision >= before);
    }
    pieces_free(&stream);
    follower_close(&source);
}

void fuzz(arena *scratch, bytes input) {
    check_value(scratch, input);
    check_watch(scratch, input);
    for (bytes message; grpc_next_message(&message, &input);)
        check_answer(scratch, message);
}
