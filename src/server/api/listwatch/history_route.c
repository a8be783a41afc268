/* One object's past, from the store's history: a line of JSON for each revision. */
#include "api/listwatch/download.h"
#include "api/listwatch/routes.h"
#include "api/reply.h"
#include "cache/watcher.h"
#include "clock.h"
#include "insight/attribution.h"

#include <inttypes.h>

enum {
    /* A read starts again if a compaction overtakes it. */
    MOST_ATTEMPTS = 8
};

typedef struct history {
    const resource *resource;
    store *store;
    const char *key;
    int64_t end;     /* the store's revision when it was asked for */
    int64_t reached; /* nothing up to this revision is still to be written */
    int64_t latest;  /* the revision of the latest line, or 0 if the object was then gone */
    int setbacks;    /* since the last progress */
} history;

/* NULL if there is no value. */
static json *read_object(arena *arena, const history *self, bytes value, int64_t revision) {
    record *stored = collection_make_record(self->resource->collection, self->key, value, revision);
    json *object = stored ? resource_read(self->resource, arena, stored) : NULL;
    record_unref(stored);
    return object;
}

/* Suspends. Its value has no data if the key did not exist then. */
static lw_error *read_entry(store_entry *out, arena *arena, const history *self, int64_t revision) {
    const store_range range = {.prefix = self->key, .revision = revision, .most = 1};
    store_page page = {0};
    lw_error *err = store_read(&page, self->store, arena, &range);
    bool exists = !err && page.count > 0 && text_equal(page.entries[0].key, self->key);
    *out = exists ? page.entries[0] : (store_entry){0};
    return err;
}

/* Suspends. For when a read has expired. Anybody may compact etcd without telling how far, so this
 * bisects for the first revision that can be read. Other errors show in the read that follows. */
static int64_t find_compacted_revision(const history *self) {
    int64_t low = store_compacted_revision(self->store);
    int64_t high = self->end;
    low = low > 0 ? low : 1;
    lw_error_free(store_revision(&high, self->store));
    for (int64_t guess = low; low < high; guess = low + (high - low) / 2) {
        arena scratch = {0};
        store_entry unused;
        lw_error *err = read_entry(&unused, &scratch, self, guess);
        if (lw_error_is(err, LW_ERROR_EXPIRED))
            low = guess + 1;
        else
            high = guess;
        lw_error_free(err);
        arena_free(&scratch);
    }
    return low;
}

static void add_writer(json *line, const store_origin *origin, const json *before,
                       const json *after) {
    if (origin->unix_us > 0) {
        json_set_text(line, "time", timestamp_microseconds(origin->unix_us).text);
        json_set_text(line, "user", text_or_null(origin->user));
        json_set_text(line, "manager", text_or_null(origin->manager));
        return;
    }
    const json *entry = attribution_find_entry(before, after);
    json_set(line, "time", json_get(entry, "time"));
    json_set(line, "manager", json_get(entry, "manager"));
    if (!entry && !before)
        json_set(line, "time", json_at(after, "metadata.creationTimestamp"));
}

/* As on a watch, a deletion carries the last state under its own revision. */
static void write_event(buffer *out, history *self, const store_event *event) {
    const store_entry *entry = &event->entry;
    arena scratch = {0};
    json *before = read_object(&scratch, self, event->previous, entry->revision);
    json *after = read_object(&scratch, self, entry->value, entry->revision);
    if (before || after) {
        event_type type = !after ? EVENT_DELETED : self->latest ? EVENT_MODIFIED : EVENT_ADDED;
        json *line = json_build(&scratch, "{type: %s, revision: %I, object: %j}",
                                event_type_name(type), entry->revision, after ? after : before);
        add_writer(line, &entry->origin, before, after);
        json_write_line(out, line);
    }
    self->latest = after ? entry->revision : 0;
    arena_free(&scratch);
}

/* Suspends. Says what is missing, and then how the object stood at the end of that. */
static lw_error *skip_compacted(buffer *out, arena *arena, history *self, int64_t compacted) {
    store_event first = {0};
    lw_error *err = read_entry(&first.entry, arena, self, compacted);
    if (err)
        return err;
    json_write_line(out, json_build(arena, "{type: 'COMPACTED', revision: %I}", compacted));
    if (first.entry.revision != self->latest)
        write_event(out, self, &first);
    self->reached = compacted;
    return NULL;
}

/* Suspends. */
static lw_error *write_batch(buffer *out, arena *arena, history *self) {
    store_events batch = {0};
    lw_error *err = store_history(&batch, self->store, arena, self->key, self->reached);
    if (err)
        return err;
    for (size_t i = 0; i < batch.count; i++) {
        const store_event *event = &batch.events[i];
        if (text_equal(event->entry.key, self->key) && event->entry.revision <= self->end)
            write_event(out, self, event);
    }
    self->reached = batch.revision;
    return NULL;
}

static lw_error *make_piece(buffer *out, bool *is_last, void *context) {
    history *self = context;
    arena scratch = {0};
    int64_t compacted =
        self->setbacks > 0 ? find_compacted_revision(self) : store_compacted_revision(self->store);
    lw_error *err = self->reached < compacted ? skip_compacted(out, &scratch, self, compacted)
                                              : write_batch(out, &scratch, self);
    self->setbacks = err ? self->setbacks + 1 : 0;
    if (self->setbacks < MOST_ATTEMPTS)
        err = lw_error_ignore(err, LW_ERROR_EXPIRED);
    if (err)
        json_write_line(out, json_build(&scratch, "{type: 'ERROR', object: %j}",
                                        error_to_status(&scratch, err)));
    *is_last = err || self->reached >= self->end;
    lw_error_free(err);
    arena_free(&scratch);
    return NULL;
}

/* Suspends. What has not changed since before a compaction is known for those revisions too. */
static lw_error *reply_object_at(request *request, const history *self, int64_t revision) {
    if (revision > self->end)
        return status_bad_request("revision %" PRId64 " is in the future: the store is at %" PRId64,
                                  revision, self->end);
    store_entry entry = {0};
    lw_error *err = read_entry(&entry, request->arena, self, revision);
    for (int attempt = 1; lw_error_is(err, LW_ERROR_EXPIRED) && attempt < MOST_ATTEMPTS;
         attempt++) {
        lw_error_free(err);
        int64_t compacted = find_compacted_revision(self);
        err = read_entry(&entry, request->arena, self, compacted);
        if (!err && (!entry.value.data || entry.revision > revision))
            return error_with_code(HTTP_GONE, LW_ERROR_EXPIRED,
                                   "revision %" PRId64 " has been compacted: history begins at "
                                   "%" PRId64,
                                   revision, compacted);
    }
    if (err)
        return err;

    const json *object = read_object(request->arena, self, entry.value, entry.revision);
    if (!object)
        return error_with_code(
            HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND, "%s \"%s\" did not exist at revision %" PRId64,
            self->resource->api->plural, request_text(request, "name"), revision);
    return reply_tree(request, HTTP_OK, object);
}

/* History shows nothing that a watch from an old version would not. */
static lw_error *authorize_watch(const request *self) {
    const access_request watch = {
        .user = &self->user,
        .verb = "watch",
        .group = request_text(self, "group"),
        .version = request_text(self, "version"),
        .resource = request_text(self, "resource"),
        .subresource = "",
        .namespace = request_text(self, "namespace"),
        .name = request_text(self, "name"),
    };
    return authorize(self->api->registry->policy, &watch);
}

/* Suspends. */
static lw_error *find_object(history *out, request *request) {
    lw_error *err = insight_find_resource(request);
    if (err)
        return err;
    const api_resource *api = request->resource->api;
    const char *namespace = request_text(request, "namespace");
    const char *name = request_text(request, "name");
    if (!*name || (api->is_namespaced && !*namespace))
        return status_bad_request("the parameter %s is required", *name ? "namespace" : "name");

    out->resource = request->resource;
    out->store = request->api->registry->options.store;
    out->key = arena_printf(request->arena, "%s%s", api->key_prefix,
                            object_key(request->arena, namespace, name));
    return store_revision(&out->end, out->store);
}

lw_error *serve_history(request *request) {
    history self = {0};
    int64_t revision = 0;
    lw_error *err = authorize_watch(request);
    if (!err)
        err = insight_check_request(
            request, PATH_HISTORY,
            TEXT_LIST("group", "version", "resource", "namespace", "name", "revision"));
    if (!err)
        err = request_integer(&revision, request, "revision");
    if (!err && request_parameter(request, "revision") && revision < 1)
        err = status_bad_request("a revision is at least 1");
    if (!err)
        err = find_object(&self, request);
    if (err)
        return err;
    if (revision > 0)
        return reply_object_at(request, &self, revision);

    request->status = HTTP_OK;
    download_send(request->exchange, MEDIA_JSON_LINES, make_piece, &self);
    return NULL;
}
