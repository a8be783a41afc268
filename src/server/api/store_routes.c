#include "api/store_routes.h"

#include "api/download.h"
#include "errors.h"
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

lw_error *store_routes_serve(exchange *exchange, registry *registry, const char *action) {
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
