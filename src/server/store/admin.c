#include "store/admin.h"

#include "base64.h"
#include "clock.h"
#include "errors.h"
#include "net/url.h"
#include "store/etcd.h"

typedef struct request {
    arena *arena;
    store *store;
    const json *parameters;
    int64_t revision; /* the parameter, or 0 */
    backup_source body;
} request;

/* "" if it is absent. */
static const char *parameter(const request *self, const char *name) {
    return json_text(json_item(json_get(self->parameters, name), 0));
}

static const char *to_base64(arena *arena, bytes data, base64_style style) {
    buffer text = {0};
    base64_encode(&text, data, style);
    const char *kept = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

static lw_error *run_etcd_status(json **out, const request *self) {
    etcd_status status;
    lw_error *err = etcd_get_status(&status, self->store, self->arena);
    *out = json_build(self->arena,
                      "{revision: %I, compactedRevision: %I, keys: %I, fileBytes: %I,"
                      " etcd: {url: %s, version: %s}}",
                      status.revision, status.compacted_revision, status.key_count,
                      status.file_bytes, status.url, status.version);
    return err;
}

static lw_error *run_status(json **out, const request *self) {
    if (store_is_etcd(self->store))
        return run_etcd_status(out, self);
    embedded_status status = {0};
    lw_error *err = embedded_get_status(&status, self->store);
    *out = json_build(self->arena,
                      "{revision: %I, compactedRevision: %I, keys: %I, liveBytes: %I,"
                      " historyBytes: %I, fileBytes: %I, commits: %I, writes: %I,"
                      " commitMicroseconds: %I}",
                      status.revision, status.compacted_revision, status.key_count,
                      status.live_bytes, status.history_bytes, status.file_bytes, status.commits,
                      status.writes, status.commit_us);
    return err;
}

static json *describe(arena *arena, const store_entry *entry) {
    timestamp time = timestamp_microseconds(entry->origin.unix_us);
    return json_build(arena, "{key: %s, revision: %I, bytes: %I, time: %s, user: %s, manager: %s}",
                      entry->key, entry->revision, (int64_t)entry->value.length,
                      entry->origin.unix_us ? time.text : NULL, entry->origin.user,
                      entry->origin.manager);
}

static lw_error *read_keys(json **out, const request *self, const char *after) {
    const store_range range = {parameter(self, "prefix"), after, self->revision};
    store_page page;
    lw_error *err = store_read(&page, self->store, self->arena, &range);
    if (err)
        return err;

    json *keys = json_new_array(self->arena);
    for (size_t i = 0; i < page.count; i++)
        json_append(keys, describe(self->arena, &page.entries[i]));
    /* In base64, because JSON would alter a key that is not UTF-8. */
    const char *next = NULL;
    if (page.has_more)
        next = to_base64(self->arena, bytes_of(page.entries[page.count - 1].key), BASE64_URL);
    *out = json_build(self->arena, "{revision: %I, keys: %j, continue: %s}", page.revision, keys,
                      next);
    return NULL;
}

static lw_error *run_keys(json **out, const request *self) {
    buffer after = {0};
    lw_error *err = base64_decode(&after, bytes_of(parameter(self, "continue")), BASE64_URL)
                        ? read_keys(out, self, buffer_text(&after))
                        : lw_error_new(LW_ERROR_BAD_INPUT, "continue is not from an earlier page");
    buffer_free(&after);
    return err;
}

static lw_error *run_get(json **out, const request *self) {
    const char *key = parameter(self, "key");
    const store_range range = {.prefix = key, .revision = self->revision, .most = 1};
    store_page page;
    lw_error *err = store_read(&page, self->store, self->arena, &range);
    if (err)
        return err;
    if (page.count == 0 || !text_equal(page.entries[0].key, key))
        return lw_error_new(LW_ERROR_NOT_FOUND, "the store has no key \"%s\"", key);
    *out = describe(self->arena, &page.entries[0]);
    json_set_text(*out, "value", to_base64(self->arena, page.entries[0].value, BASE64_PADDED));
    return NULL;
}

static lw_error *run_compact(json **out, const request *self) {
    int64_t revision = self->revision;
    lw_error *err = revision == 0 ? store_revision(&revision, self->store) : NULL;
    if (!err)
        err = store_compact(self->store, revision);
    *out =
        json_build(self->arena, "{compactedRevision: %I}", store_compacted_revision(self->store));
    return err;
}

static lw_error *run_defrag(json **out, const request *self) {
    embedded_status before = {0};
    embedded_status after = {0};
    lw_error *err = embedded_get_status(&before, self->store);
    if (!err)
        err = embedded_defragment(self->store);
    if (!err)
        err = embedded_get_status(&after, self->store);
    *out = json_build(self->arena, "{fileBytesBefore: %I, fileBytes: %I}", before.file_bytes,
                      after.file_bytes);
    return err;
}

static lw_error *run_restore(json **out, const request *self) {
    embedded_status status = {0};
    lw_error *err = embedded_get_status(&status, self->store);
    if (!err && status.key_count > 0 && !text_equal(parameter(self, "force"), "true"))
        return lw_error_new(LW_ERROR_CONFLICT, "the store is not empty; it takes force=true to "
                                               "replace all that it holds");
    if (!err)
        err = embedded_restore(self->store, self->body);
    return err ? err : run_status(out, self);
}

typedef struct admin_action {
    const char *name;
    const char *method;
    lw_error *(*run)(json **out, const request *self);
    const char *const *parameters;
} admin_action;

static const admin_action actions[] = {
    {"status", "GET", run_status, TEXT_LIST(NULL)},
    {"keys", "GET", run_keys, TEXT_LIST("prefix", "revision", "continue")},
    {"get", "GET", run_get, TEXT_LIST("key", "revision")},
    {"compact", "POST", run_compact, TEXT_LIST("revision")},
    {"defrag", "POST", run_defrag, TEXT_LIST(NULL)},
    {"backup", "GET", NULL, TEXT_LIST(NULL)},
    {"restore", "POST", run_restore, TEXT_LIST("force")},
};

static const admin_action *find_action(const char *name) {
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (text_equal(actions[i].name, name))
            return &actions[i];
    }
    return NULL;
}

const char *store_admin_method(const char *action) {
    const admin_action *found = find_action(action);
    return found ? found->method : NULL;
}

/* A misspelt revision must not turn into a compaction of everything. kubectl may add a timeout. */
static lw_error *check_parameters(const json *parameters, const admin_action *action) {
    JSON_EACH_MEMBER(given, parameters) {
        if (!text_is_one_of(given->key, action->parameters) && !text_equal(given->key, "timeout"))
            return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                                   "%s takes no parameter \"%s\"", action->name, given->key);
    }
    return NULL;
}

lw_error *store_admin_check(arena *arena, store *store, const char *action, const char *query) {
    const admin_action *found = find_action(action);
    if (!found)
        return error_with_code(HTTP_NOT_FOUND, LW_ERROR_NOT_FOUND, "the store has no action \"%s\"",
                               action);
    if (store_is_etcd(store) && text_equal(action, "defrag"))
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "defrag is for the embedded store; for etcd, use etcdctl defrag");
    /* A server cannot serve while it restores, and so could not be asked to try again. */
    if (store_is_etcd(store) && text_equal(action, "restore"))
        return error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST,
                               "this server uses etcd, which is not restored through a server: "
                               "use listwatch store restore --etcd");
    return check_parameters(url_parse_query(arena, query), found);
}

static lw_error *read_revision(request *self) {
    const char *revision = parameter(self, "revision");
    if (json_has(self->parameters, "revision") &&
        (!text_to_int64(revision, &self->revision) || self->revision < 0))
        return lw_error_new(LW_ERROR_BAD_INPUT, "\"%s\" is not a revision", revision);
    return NULL;
}

static lw_error *with_http_status(lw_error *err) {
    if (lw_error_is(err, LW_ERROR_BAD_INPUT) || lw_error_is(err, STORE_ERROR_FUTURE)) {
        lw_error *bad = error_with_code(HTTP_BAD_REQUEST, LW_ERROR_BAD_REQUEST, "%s", err->message);
        lw_error_free(err);
        return bad;
    }
    if (lw_error_is(err, LW_ERROR_NOT_FOUND))
        err->code = HTTP_NOT_FOUND;
    else if (lw_error_is(err, LW_ERROR_CONFLICT))
        err->code = HTTP_CONFLICT;
    else if (lw_error_is(err, LW_ERROR_EXPIRED))
        err->code = HTTP_GONE;
    return err;
}

lw_error *store_admin_run(json **out, arena *arena, store *store, const char *action,
                          const char *query, backup_source body) {
    request asked = {arena, store, url_parse_query(arena, query), .body = body};
    lw_error *err = read_revision(&asked);
    return with_http_status(err ? err : find_action(action)->run(out, &asked));
}

lw_error *store_backup_start(store_backup *out, store *store) {
    *out = (store_backup){0};
    return store_is_etcd(store) ? etcd_backup_start(&out->of_etcd, store)
                                : embedded_backup_start(&out->of_embedded, store);
}

lw_error *store_backup_next(buffer *out, bool *is_last, store_backup *self) {
    return self->of_etcd ? etcd_backup_next(out, is_last, self->of_etcd)
                         : embedded_backup_next(out, is_last, self->of_embedded);
}

void store_backup_end(store_backup *self) {
    etcd_backup_end(self->of_etcd);
    embedded_backup_end(self->of_embedded);
}
