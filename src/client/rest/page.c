#include "rest/page.h"

#include "schema/builtin.h"
#include "schema/protobuf.h"
#include "schema/wire.h"

enum {
    MAGIC_SIZE = 4,
    MOST_TRAILING_BYTES = 1024,
    ENVELOPE_MESSAGE = 2,
    LIST_METADATA = 1,
    LIST_ITEMS = 2,
};

static lw_error *not_a_list(void) {
    return lw_error_new(LW_ERROR_BAD_INPUT, "the server's answer is not a list");
}

/* JSON. */

static lw_error *expect(page *self, int found, char wanted, page_step next) {
    if (found != wanted)
        return not_a_list();
    self->stream.response.consumed++;
    self->step = next;
    return NULL;
}

static lw_error *read_into(json **out, arena *arena, lw_context *ctx, page *self, page_step next) {
    lw_error *err = stream_read_json(out, arena, ctx, &self->stream);
    if (!err)
        self->step = next;
    return err;
}

static lw_error *read_member(lw_context *ctx, page *self, int first) {
    const char *key = json_text(self->key);
    if (text_equal(key, "items") && first != 'n')
        return expect(self, first, '[', PAGE_FIRST_ITEM);
    if (text_equal(key, "metadata"))
        return read_into(&self->metadata, &self->arena, ctx, self, PAGE_AFTER_VALUE);

    arena scratch = {0};
    json *value = NULL;
    lw_error *err = read_into(&value, &scratch, ctx, self, PAGE_AFTER_VALUE);
    bool is_other_kind =
        text_equal(key, "kind") && text_is_one_of(json_text(value), TEXT_LIST("Status", "Table"));
    arena_free(&scratch);
    return !err && is_other_kind ? not_a_list() : err;
}

static lw_error *read_item(lw_object **out, lw_context *ctx, page *self, const page_items *items) {
    lw_error *err = stream_read_object(out, ctx, &self->stream, &items->kind);
    if (!err)
        self->step = PAGE_AFTER_ITEM;
    return err;
}

static lw_error *step_through_json(lw_object **out, lw_context *ctx, page *self,
                                   const page_items *items) {
    int next = 0;
    lw_error *err = stream_peek(&next, ctx, &self->stream);
    if (err || next < 0)
        return err ? err : stream_await(&self->stream, ctx, 1);

    switch (self->step) {
    case PAGE_START:
        return expect(self, next, '{', PAGE_KEY);
    case PAGE_KEY:
        return next == '"' ? read_into(&self->key, &self->arena, ctx, self, PAGE_COLON)
                           : not_a_list();
    case PAGE_COLON:
        return expect(self, next, ':', PAGE_VALUE);
    case PAGE_VALUE:
        return read_member(ctx, self, next);
    case PAGE_AFTER_VALUE:
        return next == ',' ? expect(self, next, ',', PAGE_KEY) : expect(self, next, '}', PAGE_END);
    case PAGE_FIRST_ITEM:
    case PAGE_ITEM:
        if (next == '{')
            return read_item(out, ctx, self, items);
        return self->step == PAGE_ITEM ? not_a_list() : expect(self, next, ']', PAGE_AFTER_VALUE);
    default:
        return next == ',' ? expect(self, next, ',', PAGE_ITEM)
                           : expect(self, next, ']', PAGE_AFTER_VALUE);
    }
}

/* Protobuf. Every field of an envelope and of a list is a run of bytes. */

typedef struct heading {
    uint64_t number;
    uint64_t length; /* of what follows */
    size_t size;
} heading;

static lw_error *peek_heading(heading *out, lw_context *ctx, stream *source) {
    for (;;) {
        bytes unread = response_unread(&source->response);
        bytes rest = unread;
        uint64_t tag = 0;
        if (wire_read_varint(&tag, &rest) && wire_read_varint(&out->length, &rest)) {
            out->number = tag >> WIRE_TYPE_BITS;
            out->size = unread.length - rest.length;
            bool is_bytes = tag % (1 << WIRE_TYPE_BITS) == WIRE_BYTES;
            return is_bytes && out->length < SIZE_MAX / 2 ? NULL : not_a_list();
        }
        lw_error *err = unread.length < WIRE_LONGEST_HEADING
                            ? stream_await(source, ctx, unread.length + 1)
                            : not_a_list();
        if (err)
            return err;
    }
}

static lw_error *read_magic(lw_context *ctx, page *self) {
    lw_error *err = stream_await(&self->stream, ctx, MAGIC_SIZE);
    if (err || !protobuf_has_envelope(response_unread(&self->stream.response)))
        return err ? err : not_a_list();
    self->stream.response.consumed += MAGIC_SIZE;
    self->step = PAGE_KEY;
    return NULL;
}

/* PAGE_KEY is in the envelope, and PAGE_ITEM in the list. */
static lw_error *step_through_protobuf(lw_object **out, lw_context *ctx, page *self,
                                       const page_items *items) {
    if (self->step == PAGE_START)
        return items->type ? read_magic(ctx, self) : not_a_list();
    lw_response *response = &self->stream.response;
    heading field = {0};
    lw_error *err = peek_heading(&field, ctx, &self->stream);
    if (!err && self->step == PAGE_KEY && field.number == ENVELOPE_MESSAGE) {
        response->consumed += field.size;
        self->remaining = field.length;
        self->step = field.length > 0 ? PAGE_ITEM : PAGE_END;
        return NULL;
    }
    size_t size = field.size + field.length;
    if (err || (err = stream_await(&self->stream, ctx, size)))
        return err;
    bytes message = {response_unread(response).data + field.size, field.length};
    response->consumed += size;
    if (self->step == PAGE_KEY)
        return NULL;

    if (size > self->remaining)
        return not_a_list();
    self->remaining -= size;
    if (self->remaining == 0)
        self->step = PAGE_END;
    if (field.number == LIST_METADATA) {
        const schema *type = schema_find_field(builtin_schema("v1", "List"), "metadata")->schema;
        return protobuf_decode_message(&self->metadata, &self->arena, type, message);
    }
    return field.number == LIST_ITEMS
               ? object_from_protobuf(out, items->type, message, &items->kind)
               : NULL;
}

lw_error *page_next(lw_object **out, lw_context *ctx, page *self, const page_items *items) {
    lw_response *response = &self->stream.response;
    bool is_protobuf = response_is_protobuf(response);
    lw_error *err = NULL;
    while (!err && !*out && self->step != PAGE_END)
        err = is_protobuf ? step_through_protobuf(out, ctx, self, items)
                          : step_through_json(out, ctx, self, items);
    if (err || *out)
        return err;

    /* Reading the few bytes that are left keeps an HTTP/1.1 connection fit for the next page. */
    return self->metadata ? response_fill_all(response, ctx, MOST_TRAILING_BYTES) : not_a_list();
}

void page_close(page *self) {
    response_close(&self->stream.response);
    arena_free(&self->arena);
    *self = (page){0};
}
