#include "api/store_routes.h"

#include "errors.h"
#include "log.h"
#include "loop/task.h"
#include "registry/custom/serving.h"
#include "store/admin.h"

enum {
    OK = 200,
    METHOD_NOT_ALLOWED = 405,
};

/* The handler's task makes a piece, and waits until the loop has taken all of it. Both run on one
 * thread. It lives on the task's stack, so the task stays until the source is closed. */
typedef struct download {
    body_source source;
    buffer piece;
    size_t sent;
    body_state after_piece;
    bool is_closed;
    latch wanted;
} download;

static body_state fill_download(body_source *source, buffer *out, size_t enough) {
    download *self = CONTAINER_OF(source, download, source);
    size_t left = self->piece.length - self->sent;
    if (left > 0) {
        size_t part = enough > 0 && enough < left ? enough : left;
        buffer_append(out, self->piece.data + self->sent, part);
        self->sent += part;
        if (part < left)
            return BODY_MORE;
    }
    if (self->after_piece == BODY_WAIT)
        latch_open(&self->wanted);
    return self->after_piece;
}

static void close_download(body_source *source) {
    download *self = CONTAINER_OF(source, download, source);
    self->is_closed = true;
    latch_open(&self->wanted);
}

static void offer_piece(download *self, embedded_backup *backup) {
    buffer piece = {0};
    bool is_last = false;
    lw_error *err = embedded_backup_next(&piece, &is_last, backup);
    buffer_free(&self->piece);
    self->piece = piece;
    self->sent = 0;
    if (err) {
        log_warn("a backup failed", LOG_CAUSE(err));
        self->after_piece = BODY_FAILED;
    } else if (is_last) {
        self->after_piece = BODY_DONE;
    }
    lw_error_free(err);
}

static lw_error *send_backup(exchange *exchange, store *store) {
    embedded_backup *backup = NULL;
    lw_error *err = embedded_backup_start(&backup, store);
    if (err)
        return err;

    download self = {
        .source = {.fill = fill_download, .close = close_download},
        .after_piece = BODY_WAIT,
    };
    exchange_stream(exchange, OK, "application/octet-stream", &self.source);
    while (!self.is_closed) {
        offer_piece(&self, backup);
        if (self.is_closed)
            break;
        self.wanted = (latch){0};
        exchange_resume(exchange);
        latch_wait(&self.wanted);
    }
    buffer_free(&self.piece);
    embedded_backup_end(backup);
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
        return error_with_code(METHOD_NOT_ALLOWED, "MethodNotAllowed", "%s takes a %s request",
                               action, method);
    }
    if (text_equal(action, "backup"))
        return send_backup(exchange, store);

    json *answer = NULL;
    lw_error *err = store_admin_run(&answer, exchange_arena(exchange), store, action,
                                    request->query, (backup_source){read_upload, exchange});
    if (!err && text_equal(action, "restore"))
        err = lw_error_wrap(serve_restored(registry), "the store is restored, but not yet served");
    if (err)
        return err;
    buffer body = {0};
    json_write(&body, answer);
    buffer_append_char(&body, '\n');
    exchange_respond(exchange, OK, "application/json", &body);
    return NULL;
}
