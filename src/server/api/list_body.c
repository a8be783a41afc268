/* A list as a response body: its items are written from a snapshot as the connection has room. */
#include "api/list_body.h"

#include "api/encode.h"
#include "api/gzip.h"
#include "api/reply.h"
#include "api/table.h"
#include "loop/task.h"
#include "schema/protobuf.h"
#include "yaml/yaml.h"

enum {
    ITEMS_BETWEEN_YIELDS = 128,
    LONG_LIST = 1024,
};

/* It lives in the exchange's arena. */
typedef struct list_body {
    body_source source;
    exchange *exchange;
    resource *resource;
    representation as;
    page page; /* its snapshot is NULL once the client has stalled */
    json *head;
    size_t protobuf_size; /* of all items */
    size_t written;
    bool has_begun;
    timer stall;
} list_body;

static const char *items_key(const representation *as) {
    return as->view == VIEW_TABLE ? "rows" : "items";
}

/* The list without its items. */
static json *make_head(const request *self, json *metadata) {
    const representation *as = &self->representation;
    const api_resource *api = self->resource->api;
    if (as->view == VIEW_OBJECT && resource_is_custom(self->resource) &&
        !json_has(metadata, "continue"))
        json_set_text(metadata, "continue", "");
    return json_build(
        self->arena, "{kind: %s, apiVersion: %s, metadata: %j, columnDefinitions: %j}",
        as->view == VIEW_OBJECT  ? api->list_kind
        : as->view == VIEW_TABLE ? "Table"
                                 : "PartialObjectMetadataList",
        as->view == VIEW_OBJECT ? api->api_version : encode_view_version(as), metadata,
        as->view == VIEW_TABLE ? table_columns(self->arena, table_rules(self->resource, NULL))
                               : NULL);
}

static json *make_item(const representation *as, const resource *source, json *object) {
    if (as->view == VIEW_TABLE)
        return table_row(as, source, object);
    if (as->view == VIEW_OBJECT && !resource_is_custom(source)) {
        json_remove(object, "kind");
        json_remove(object, "apiVersion");
    }
    return encode_view(as, source, object, false);
}

static const schema *item_schema(const list_body *self) {
    return self->as.view == VIEW_OBJECT ? self->resource->api->schema
                                        : builtin_schema("meta.k8s.io/v1", "PartialObjectMetadata");
}

static void write_head(buffer *out, const list_body *self) {
    const json *head = self->head;
    if (self->as.encoding == ENCODING_PROTOBUF) {
        protobuf_write_list_start(out, json_text_at(head, "apiVersion"), json_text_at(head, "kind"),
                                  json_get(head, "metadata"), self->protobuf_size);
        return;
    }

    encode_tree(out, &self->as, head);
    if (self->as.encoding == ENCODING_YAML) {
        buffer_printf(out, "%s:", items_key(&self->as));
    } else {
        out->length -= strlen(self->as.is_pretty ? "\n}" : "}");
        buffer_printf(out, self->as.is_pretty ? ",\n  \"%s\": [" : ",\"%s\":[",
                      items_key(&self->as));
    }
}

static void write_tail(buffer *out, const list_body *self) {
    if (self->as.encoding == ENCODING_PROTOBUF)
        protobuf_write_end(out);
    else if (self->as.encoding == ENCODING_YAML)
        buffer_append_text(out, self->written > 0 ? "" : " []\n");
    else
        buffer_append_text(out, self->as.is_pretty ? "\n  ]\n}\n" : "]}\n");
}

/* At the depth that it has in the list. */
static void write_indented_item(buffer *out, const json *item) {
    buffer text = {0};
    json_write_indented(&text, item);
    for (char *rest = (char *)buffer_text(&text); rest;)
        buffer_printf(out, "\n    %s", strsep(&rest, "\n"));
    buffer_free(&text);
}

static void write_item(buffer *out, const list_body *self, const record *stored) {
    if (self->as.encoding == ENCODING_JSON && self->written > 0)
        buffer_append_char(out, ',');
    if (self->as.encoding == ENCODING_YAML && self->written == 0)
        buffer_append_char(out, '\n');

    if (encode_is_direct(&self->as, self->resource)) {
        if (resource_is_custom(self->resource))
            encode_record(out, &self->as, self->resource, stored);
        else
            buffer_append(out, record_json(stored).data, record_json(stored).length);
        return;
    }
    const rendition *message = encode_rendition(&self->as, self->resource, stored);
    if (message) {
        protobuf_write_item_start(out, rendition_length(message));
        rendition_write(out, message);
        return;
    }

    arena scratch = {0};
    json *item =
        make_item(&self->as, self->resource, resource_read(self->resource, &scratch, stored));
    if (self->as.encoding == ENCODING_PROTOBUF)
        protobuf_write_list_item(out, item_schema(self), item);
    else if (self->as.encoding == ENCODING_YAML)
        yaml_write(out, json_build(&scratch, "[%j]", item));
    else if (self->as.is_pretty)
        write_indented_item(out, item);
    else
        json_write(out, item);
    arena_free(&scratch);
}

static void drop_snapshot(list_body *self) {
    timer_cancel(&self->stall);
    if (self->page.snapshot)
        snapshot_free(self->page.snapshot);
    self->page.snapshot = NULL;
}

static void give_up(timer *stall) {
    list_body *self = CONTAINER_OF(stall, list_body, stall);
    drop_snapshot(self);
    exchange_resume(self->exchange);
}

static body_state fill(body_source *source, buffer *out, size_t enough) {
    list_body *self = CONTAINER_OF(source, list_body, source);
    if (!self->page.snapshot)
        return BODY_FAILED;
    if (!self->has_begun)
        write_head(out, self);
    self->has_begun = true;

    int64_t patience = SCAN_PATIENCE;
    for (const record *stored; (stored = scan_next_within(&self->page.items, &patience));) {
        write_item(out, self, stored);
        self->written++;
        if (out->length >= enough)
            break;
    }
    if (scan_remaining(&self->page.items) > 0) {
        timer_set(&self->stall, SNAPSHOT_STALL_PATIENCE_MS, give_up);
        return BODY_MORE;
    }
    write_tail(out, self);
    drop_snapshot(self);
    return BODY_DONE;
}

static void close_body(body_source *source) {
    list_body *self = CONTAINER_OF(source, list_body, source);
    drop_snapshot(self);
    resource_unref(self->resource);
}

static size_t measure_item(buffer *scratch, const list_body *self, const record *stored) {
    const rendition *message = encode_rendition(&self->as, self->resource, stored);
    if (message)
        return protobuf_item_size(rendition_length(message));
    scratch->length = 0;
    write_item(scratch, self, stored);
    return scratch->length;
}

/* A part of the items, and their size in protobuf. */
typedef struct share {
    const list_body *list;
    scan items;
    size_t size;
    latch measured;
} share;

/* Suspends. */
static void measure_share(void *argument) {
    share *self = argument;
    buffer scratch = {0};
    size_t count = 0;
    int64_t patience = SCAN_PATIENCE;
    for (const record *stored; (stored = scan_next_yielding(&self->items, &patience));) {
        self->size += measure_item(&scratch, self->list, stored);
        if (++count % ITEMS_BETWEEN_YIELDS == 0)
            task_yield();
    }
    buffer_free(&scratch);
    latch_open(&self->measured);
}

static loop *next_loop(const api *api) {
    for (size_t i = 1; i < api->loop_count; i++) {
        if (api->loops[i - 1] == loop_current())
            return api->loops[i];
    }
    return api->loops[0];
}

/* Suspends. A protobuf list begins with its length, so nothing can be sent until every item has
 * been encoded. Another loop takes half of a long one. */
static size_t measure_protobuf(const list_body *self, const api *api) {
    share first = {self, self->page.items};
    size_t count = scan_remaining(&first.items);
    if (count < LONG_LIST) {
        measure_share(&first);
        return first.size;
    }

    share second = first;
    first.items.end = first.items.next + count / 2;
    second.items.next = first.items.end;
    task_spawn(next_loop(api), measure_share, &second);
    measure_share(&first);
    latch_wait(&second.measured);
    return first.size + second.size;
}

/* Suspends. Counts no further than the decision to compress needs. */
static size_t estimate_size(scan items) {
    size_t size = 0;
    int64_t patience = SCAN_PATIENCE;
    for (const record *stored;
         size <= GZIP_THRESHOLD && (stored = scan_next_yielding(&items, &patience));)
        size += record_json(stored).length;
    return size;
}

lw_error *list_body_send(request *self, page content) {
    list_body *body = ARENA_NEW(self->arena, list_body);
    *body = (list_body){
        .source = {.fill = fill, .close = close_body},
        .exchange = self->exchange,
        .resource = resource_ref(self->resource),
        .as = self->representation,
        .page = content,
        .head = make_head(self, content.metadata),
    };
    if (body->as.encoding == ENCODING_PROTOBUF)
        body->protobuf_size = measure_protobuf(body, self->api);

    bool is_compressed =
        *request_header(self, "accept-encoding") && gzip_begin(self, estimate_size(content.items));
    timer_set(&body->stall, SNAPSHOT_STALL_PATIENCE_MS, give_up);
    self->status = HTTP_OK;
    exchange_stream(self->exchange, HTTP_OK, encoding_media_type(body->as.encoding),
                    is_compressed ? gzip_wrap(&body->source) : &body->source);
    return NULL;
}

lw_error *list_body_send_computed(request *self, json *objects) {
    json *list = make_head(self, json_new_object(self->arena));
    json *items = json_ensure_array(list, items_key(&self->representation));
    JSON_EACH_ITEM(object, objects)
        json_append(items, make_item(&self->representation, self->resource, object));
    return reply_tree(self, HTTP_OK, list);
}
