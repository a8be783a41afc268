/* Which objects a list is about, and at which revision. */
#include "api/continue_token.h"
#include "api/faults.h"
#include "api/list_body.h"
#include "api/list_options.h"
#include "api/reply.h"
#include "api/write_options.h"
#include "registry/rules.h"

#include <inttypes.h>

/* Where a list reads. */
typedef struct list_start {
    int64_t version;
    bool is_exact;
    const char *after; /* a key, or NULL */
} list_start;

static lw_error *choose_start(list_start *out, list_options *options, const request *self) {
    arena *arena = self->arena;
    *out = (list_start){0};
    if (text_equal(options->version, "0"))
        options->limit = 0;
    if (options->continue_token) {
        continue_point point;
        lw_error *err = continue_token_parse(&point, arena, options->continue_token);
        if (err)
            return err;
        if (!text_is_one_of(options->version, TEXT_LIST("", "0")))
            return status_bad_request("a resourceVersion cannot go with continue");
        out->is_exact = point.revision != CONTINUE_AT_LATEST;
        out->version = out->is_exact ? point.revision : VERSION_UNSET;
        out->after = object_key(arena, options->filter.namespace, point.after);
        return NULL;
    }

    lw_error *err = status_as_bad_request(version_parse(&out->version, options->version));
    /* kube-apiserver deletes a collection page by page, so there a version is always exact. */
    bool is_paged = options->limit > 0 || text_equal(self->method, "DELETE");
    out->is_exact =
        out->version > 0 && (options->match ? text_equal(options->match, "Exact") : is_paged);
    return err;
}

static const char *token_after(arena *arena, const filter *filter, int64_t revision,
                               const char *key) {
    size_t namespace_length = *filter->namespace ? strlen(filter->namespace) + 1 : 0;
    return continue_token_write(arena, (continue_point){revision, key + namespace_length});
}

/* The client may go on at the latest revision, if it can do without consistency. */
static lw_error *reply_expired_page(request *self, const list_options *options, const char *after) {
    lw_error *err = error_with_code(HTTP_GONE, LW_ERROR_EXPIRED,
                                    "the continue token is too old: list again from the start, or "
                                    "go on inconsistently with the token in this answer");
    json *status = error_to_status(self->arena, err);
    lw_error_free(err);
    json_set_text(json_get(status, "metadata"), "continue",
                  token_after(self->arena, &options->filter, CONTINUE_AT_LATEST, after));
    return reply_tree(self, HTTP_GONE, status);
}

/* Suspends. Ends the page after `limit` matches, and says in its metadata how to go on. */
static void cut_page(page *self, const list_options *options) {
    scan ahead = self->items;
    const record *last = NULL;
    int64_t patience = SCAN_PATIENCE;
    for (int64_t count = 0; count < options->limit; count++) {
        last = scan_next_yielding(&ahead, &patience);
        if (!last)
            return;
    }
    size_t remaining = scan_remaining(&ahead);
    if (remaining == 0)
        return;

    self->items.end = ahead.next;
    json_set_text(self->metadata, "continue",
                  token_after(self->metadata->arena, &options->filter,
                              snapshot_revision(self->snapshot), record_key(last)));
    if (options->filter.labels.count == 0 && options->filter.fields.count == 0)
        json_set_integer(self->metadata, "remainingItemCount", (int64_t)remaining);
}

/* Suspends. If there is neither an error nor a snapshot, it has answered. */
static lw_error *open_page(page *out, request *self) {
    list_options *options = ARENA_NEW(self->arena, list_options);
    list_start start;
    lw_error *err = list_options_read(options, self);
    if (!err)
        err = choose_start(&start, options, self);
    if (!err)
        err = version_await(self->api->registry, start.version);
    if (err)
        return err;

    if (start.is_exact)
        err = snapshot_at(&out->snapshot, self->resource->collection, start.version);
    else
        out->snapshot = text_equal(self->method, "GET") ? fault_snapshot(self, start.version)
                                                        : snapshot_now(self->resource->collection);
    if (lw_error_is(err, LW_ERROR_EXPIRED)) {
        lw_error_free(err);
        return start.after ? reply_expired_page(self, options, start.after)
                           : status_expired(start.version);
    }
    if (err)
        return err;

    out->items = scan_begin(out->snapshot, &options->filter, start.after);
    out->metadata =
        json_build(self->arena, "{resourceVersion: %s}",
                   arena_printf(self->arena, "%" PRId64, snapshot_revision(out->snapshot)));
    if (options->limit > 0)
        cut_page(out, options);
    return NULL;
}

static const char *computed_field(const void *object, const char *key) {
    return json_text_at(object, key);
}

static lw_error *list_computed(request *self) {
    list_options options;
    json *objects = json_new_array(self->arena);
    lw_error *err = list_options_read(&options, self);
    if (!err)
        err = self->resource->rules->compute_items(objects, self->api->registry);
    if (err)
        return err;

    json *matching = json_new_array(self->arena);
    JSON_EACH_ITEM(object, objects) {
        if (selector_matches_labels(&options.filter.labels, json_at(object, "metadata.labels")) &&
            selector_matches(&options.filter.fields, computed_field, object))
            json_append(matching, object);
    }
    return list_body_send_computed(self, matching);
}

lw_error *serve_list(request *self) {
    if (!self->resource->collection)
        return list_computed(self);
    page content = {0};
    lw_error *err = open_page(&content, self);
    return content.snapshot ? list_body_send(self, content) : err;
}

/* It answers with the objects as they were. */
lw_error *serve_delete_collection(request *self) {
    operation op = request_operation(self);
    json *options = NULL;
    page content = {0};
    lw_error *err = delete_options_read(&options, &op, self);
    if (!err)
        err = open_page(&content, self);
    if (!content.snapshot)
        return err;

    err = registry_delete_all(&op, content.items, options);
    reply_add_warnings(self, op.warnings);
    if (!err)
        err = fault_after_commit(self);
    if (!err)
        return list_body_send(self, content);
    snapshot_free(content.snapshot);
    return err;
}
