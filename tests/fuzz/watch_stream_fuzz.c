/* The client's watches and list pages: a body gives the same objects and the same ending however it
 * is split, and however often the caller's context interrupts. Each input is read as both, in JSON
 * and in protobuf. This file stands in for the transport. */
#include "object/object.h"
#include "rest/page.h"
#include "rest/route.h"
#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "support.h"

#include <listwatch/watch.h>

enum {
    SMALL_PIECE = 24,
    ONE_IN_INTERRUPTED = 4,
};

static pieces body;
static http_header content_type = {.name = "content-type"};
static exchange answer = {.answer_headers = &content_type, .answer_header_count = 1};

lw_error *exchange_take(buffer *out, lw_context *ctx, exchange *self, int64_t deadline) {
    (void)ctx, (void)self, (void)deadline;
    if (body.most == SMALL_PIECE && next_random(&body.random, ONE_IN_INTERRUPTED) == 0)
        return lw_error_new(LW_ERROR_DEADLINE_EXCEEDED, "not yet");
    bytes piece = pieces_next(&body);
    buffer_append(out, piece.data, piece.length);
    return NULL;
}

void exchange_release(exchange *self) {
    (void)self;
    pieces_free(&body);
}

lw_error *request_send(lw_response *out, lw_context *ctx, lw_client *client,
                       const request *request) {
    (void)ctx, (void)client, (void)request;
    *out = (lw_response){.exchange = &answer};
    return NULL;
}

lw_error *discovery_resolve(const resource_info **out, lw_context *ctx, lw_client *client,
                            const char *spelling) {
    static const resource_info pods = {"", "v1", "v1", "pods", "Pod", "v1/pods"};
    (void)ctx, (void)client, (void)spelling;
    *out = &pods;
    return NULL;
}

lw_error *lw_context_error(const lw_context *ctx) {
    (void)ctx;
    return NULL;
}

void lw_client_free(lw_client *client) {
    (void)client;
}

int64_t library_deadline_after(int64_t milliseconds) {
    return milliseconds;
}

void query_add(buffer *path, const char *name, const char *value) {
    (void)path, (void)name, (void)value;
}

/* Of {"items": [...]}, a protobuf list; of an event, two frames. */
static void encode(buffer *out, json *tree) {
    json *object = json_has(tree, "items") ? tree : json_get(tree, "object");
    buffer encoded = {0};
    if (normalized(object))
        lw_error_free(protobuf_encode(object == tree ? out : &encoded, object));
    for (int i = 0; i < 2 && encoded.length > 0; i++)
        protobuf_write_watch_event(out, json_text_at(tree, "type"), buffer_bytes(&encoded));
    buffer_free(&encoded);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return mutate_tree(data, size, room, seed, encode);
}

/* Takes `err`. Returns whether to read on. */
static bool note_ending(buffer *story, lw_error *err) {
    bool is_interruption = err && text_equal(lw_error_message(err), "not yet");
    if (err && !is_interruption)
        buffer_append_text(story, lw_error_message(err));
    lw_error_free(err);
    return is_interruption;
}

static const char *read_watch(arena *scratch, pieces input) {
    static lw_client client;
    body = input;
    buffer story = {0};
    lw_watch *watch = NULL;
    REQUIRE_OK(lw_watch_open(&watch, NULL, &client, "pods", NULL));
    for (bool has_more = true; has_more;) {
        lw_object *object = NULL;
        lw_event_type type = LW_EVENT_ADDED;
        lw_error *err = lw_watch_next(&object, &type, NULL, watch);
        REQUIRE(!err || !object);
        has_more = note_ending(&story, err) || object;
        if (object) {
            buffer_append_text(&story, lw_event_type_name(type));
            object_write(&story, object);
        }
        lw_object_unref(object);
    }
    lw_watch_free(watch);
    return keep(scratch, &story).data;
}

static const char *read_page(arena *scratch, pieces input) {
    body = input;
    buffer story = {0};
    const page_items pods = {{"v1", "Pod"}, builtin_schema("v1", "Pod")};
    page list = {.stream.response.exchange = &answer};
    for (bool has_more = true; has_more;) {
        lw_object *item = NULL;
        lw_error *err = page_next(&item, NULL, &list, &pods);
        if (item)
            object_write(&story, item);
        has_more = err ? note_ending(&story, err) : item != NULL;
        lw_object_unref(item);
    }
    json_write(&story, list.metadata);
    page_close(&list);
    return keep(scratch, &story).data;
}

/* A body that is one event gives what the parser makes of it. */
static void check_single_event(arena *scratch, bytes input, const char *story) {
    const json *event = parsed(scratch, input);
    const json *object = json_get(event, "object");
    if (text_equal(json_text_at(event, "type"), "ADDED") && json_is(object, JSON_OBJECT))
        REQUIRE_SAME_TEXT(story, arena_printf(scratch, "ADDED%s", json_to_text(scratch, object)));
}

void fuzz(arena *scratch, bytes input) {
    const pieces whole = pieces_of(input, SIZE_MAX);
    const pieces split = pieces_of(input, SMALL_PIECE);
    EACH_TEXT(type, TEXT_LIST(JSON_MEDIA_TYPE, PROTOBUF_MEDIA_TYPE)) {
        content_type.value = *type;
        const char *story = read_watch(scratch, whole);
        REQUIRE_SAME_TEXT(story, read_watch(scratch, split));
        REQUIRE_SAME_TEXT(read_page(scratch, whole), read_page(scratch, split));
        if (text_equal(*type, JSON_MEDIA_TYPE))
            check_single_event(scratch, input, story);
    }
}
