#include "rest/route.h"

#include "alloc.h"
#include "errors.h"
#include "object/object.h"
#include "options.h"
#include "rest/page.h"
#include "schema/builtin.h"

enum {
    DEFAULT_PAGE_SIZE = 500
};

struct lw_list {
    lw_client *client;
    const resource_info *resource;
    page_items items;
    const char *accept;
    buffer path;
    size_t common_length; /* of the start of `path` that all pages share */

    page page; /* closed between pages */
    char *resource_version;
    char *continuation; /* what asked for this page, or will ask for the next */
    bool is_at_end;
    lw_error *failure;
};

static lw_error *open_page(lw_list *self, lw_context *ctx) {
    if (self->continuation) {
        self->path.length = self->common_length;
        route_add_text(&self->path, "continue", self->continuation);
    }
    const request request = {
        .method = "GET", .path = route_text(&self->path), .accept = self->accept};
    self->page.stream.deadline = LW_FOREVER;
    return request.path ? request_send(&self->page.stream.response, ctx, self->client, &request)
                        : error_out_of_memory();
}

static lw_error *end_page(lw_list *self) {
    const char *continuation = json_text_at(self->page.metadata, "continue");
    if (*continuation && text_equal(continuation, self->continuation))
        return lw_error_new(LW_ERROR_BAD_INPUT, "the server gives the same page again and again");
    self->is_at_end = !*continuation;
    alloc_free(self->continuation);
    self->continuation = alloc_string(continuation);
    if (!self->resource_version)
        self->resource_version = alloc_string(json_text_at(self->page.metadata, "resourceVersion"));
    page_close(&self->page);
    return self->continuation && self->resource_version ? NULL : error_out_of_memory();
}

static lw_error *start(lw_list *self, lw_context *ctx, const lw_list_options *options) {
    if (options->send_initial_events)
        return lw_error_new(LW_ERROR_BAD_INPUT, "send_initial_events is only for a watch");
    self->accept = route_accept(self->client, self->resource,
                                options->metadata_only ? ROUTE_METADATA_LIST : ROUTE_WHOLE);
    self->items.kind = (object_kind){self->resource->api_version, self->resource->kind};
    if (!options->metadata_only && route_uses_protobuf(self->client, self->resource))
        self->items.type = builtin_schema(self->resource->api_version, self->resource->kind);

    /* With a limit, a version alone would mean "exactly". Paging must not change what is asked. */
    const char *match = options->resource_version_match;
    if (text_is_empty(match) && !text_is_one_of(options->resource_version, TEXT_LIST("", "0")))
        match = "NotOlderThan";

    lw_error *err = route_collection(&self->path, self->resource, options);
    route_add_number(&self->path, "limit",
                     options->page_size ? options->page_size : DEFAULT_PAGE_SIZE);
    self->common_length = self->path.length;
    route_add_text(&self->path, "resourceVersion", options->resource_version);
    route_add_text(&self->path, "resourceVersionMatch", match);
    return err ? err : open_page(self, ctx);
}

lw_error *lw_list_open(lw_list **out, lw_context *ctx, lw_client *client, const char *resource,
                       const lw_list_options *options) {
    *out = NULL;
    lw_list *self = ALLOC(lw_list);
    if (!self)
        return error_out_of_memory();
    self->client = client_ref(client);

    lw_list_options given;
    lw_error *err = OPTIONS_READ(&given, options);
    if (!err)
        err = discovery_resolve(&self->resource, ctx, client, resource);
    if (!err)
        err = start(self, ctx, &given);
    if (err)
        lw_list_free(self);
    else
        *out = self;
    return err;
}

static lw_error *read_item(lw_object **out, lw_context *ctx, lw_list *self) {
    lw_error *err = NULL;
    while (!err && !*out && !self->is_at_end) {
        if (!self->page.stream.response.exchange)
            err = open_page(self, ctx);
        if (!err)
            err = page_next(out, ctx, &self->page, &self->items);
        if (!err && !*out)
            err = end_page(self);
    }
    return err;
}

lw_error *lw_list_next(lw_object **out, lw_context *ctx, lw_list *list) {
    *out = NULL;
    lw_error *err = list->failure ? error_copy(list->failure) : lw_context_error(ctx);
    if (err)
        return err;

    err = read_item(out, ctx, list);
    if (err && !error_is_interruption(err)) {
        list->failure = error_copy(err);
        page_close(&list->page);
    }
    return err;
}

const char *lw_list_resource_version(const lw_list *list) {
    return list->resource_version ? list->resource_version : "";
}

void lw_list_free(lw_list *list) {
    if (!list)
        return;
    page_close(&list->page);
    buffer_free(&list->path);
    alloc_free(list->resource_version);
    alloc_free(list->continuation);
    lw_error_free(list->failure);
    lw_client_free(list->client);
    alloc_free(list);
}
