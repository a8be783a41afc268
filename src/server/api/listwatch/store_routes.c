/* What `listwatch store` asks of a running server. */
#include "api/listwatch/download.h"
#include "api/listwatch/routes.h"
#include "api/reply.h"
#include "registry/custom/serving.h"
#include "store/admin.h"

static lw_error *make_backup_piece(buffer *out, bool *is_last, void *backup) {
    return store_backup_next(out, is_last, backup);
}

static lw_error *send_backup(exchange *exchange, store *store) {
    store_backup backup;
    lw_error *err = store_backup_start(&backup, store);
    if (err)
        return err;
    download_send(exchange, "application/octet-stream", make_backup_piece, &backup);
    store_backup_end(&backup);
    return NULL;
}

static lw_error *read_upload(bytes *out, void *exchange) {
    return exchange_read_piece(out, exchange);
}

/* Like any write, a restore is in force for the very next request: its roles and its CRDs too. */
static lw_error *serve_restored(registry *registry) {
    lw_error *err = registry_catch_up(registry);
    return err ? err : serving_sync(registry);
}

static lw_error *serve_action(exchange *exchange, registry *registry, const char *action) {
    store *store = registry->options.store;
    const http_request *request = exchange_request(exchange);
    const char *method = store_admin_method(action);
    if (method && !text_equal(request->method, method)) {
        exchange_add_header(exchange, "allow", method);
        return error_with_code(HTTP_METHOD_NOT_ALLOWED, "MethodNotAllowed", "%s takes a %s request",
                               action, method);
    }
    lw_error *err = store_admin_check(exchange_arena(exchange), store, action, request->query);
    if (err || text_equal(action, "backup"))
        return err ? err : send_backup(exchange, store);

    json *answer = NULL;
    err = store_admin_run(&answer, exchange_arena(exchange), store, action, request->query,
                          (backup_source){read_upload, exchange});
    if (!err && text_equal(action, "restore"))
        err = lw_error_wrap(serve_restored(registry), "the store is restored, but not yet served");
    if (err)
        return err;
    buffer body = {0};
    json_write_line(&body, answer);
    exchange_respond(exchange, HTTP_OK, "application/json", &body);
    return NULL;
}

lw_error *serve_store(request *self) {
    if (!text_starts_with(self->path, PATH_STORE "/"))
        return reply_no_such_page(self);
    /* Whatever roles say, since it holds every secret. */
    if (!text_is_one_of(GROUP_MASTERS, self->user.groups))
        return status_forbidden((subject){0}, "only the group " GROUP_MASTERS " may use the store");
    self->status = HTTP_OK;
    return serve_action(self->exchange, self->api->registry, self->path + strlen(PATH_STORE "/"));
}
