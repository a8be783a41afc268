#include "store_target.h"

#include "alloc.h"
#include "cluster.h"
#include "errors.h"
#include "file.h"
#include "server.h"
#include "store/admin.h"

#include <errno.h>
#include <listwatch/rest.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROUTE "/listwatch/v1/store/"

enum {
    DATA_DIR_MODE = 0700,
    NOT_FOUND = 404,
    MOST_ANSWER_BYTES = 128 << 20,
};

/* One of the two is set. */
struct store_target {
    store *store;
    lw_client *client;
};

/* Through a server */

static lw_error *read_answer(json **out, arena *arena, lw_response *response) {
    buffer text = {0};
    bytes piece = {0};
    lw_error *err = NULL;
    do {
        err = lw_response_read(&piece.data, &piece.length, NULL, response);
        if (!err && text.length > MOST_ANSWER_BYTES)
            err = lw_error_new(LW_ERROR_BAD_INPUT, "the server's answer is too long");
        if (!err)
            buffer_append(&text, piece.data, piece.length);
    } while (!err && piece.length > 0);
    if (!err)
        err = json_parse(out, arena, buffer_bytes(&text));
    buffer_free(&text);
    return err;
}

static lw_error *ask_server(json **out, arena *arena, lw_client *client, const char *action,
                            const char *query, bytes body) {
    const lw_rest_options options = {
        .size = sizeof options,
        .content_type = body.data ? "application/octet-stream" : NULL,
        .body = body.data,
        .body_length = body.length,
    };
    const char *path = arena_printf(arena, ROUTE "%s%s%s", action, *query ? "?" : "", query);
    lw_response *response = NULL;
    lw_error *err = lw_rest(&response, NULL, client, store_admin_method(action), path, &options);
    if (!err)
        err = read_answer(out, arena, response);
    lw_response_free(response);
    return err;
}

/* Before anything else is sent, a backup above all. */
static lw_error *check_server(lw_client *client) {
    arena arena = {0};
    json *status = NULL;
    lw_error *err = ask_server(&status, &arena, client, "status", "", (bytes){0});
    bool is_foreign = err ? lw_error_code(err) == NOT_FOUND : !json_has(status, "revision");
    arena_free(&arena);
    if (!is_foreign)
        return err;
    lw_error_free(err);
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "this command needs a listwatch server, and %s is not one",
                        lw_client_server(client));
}

static lw_error *save_piece(int64_t *total, int descriptor, bytes piece) {
    *total += (int64_t)piece.length;
    int failure = file_write_all(descriptor, piece);
    return failure ? error_from_errno(failure, "cannot write the backup") : NULL;
}

static lw_error *download_backup(int64_t *total, lw_client *client, int descriptor) {
    lw_response *response = NULL;
    lw_error *err = lw_rest(&response, NULL, client, "GET", ROUTE "backup", NULL);
    for (bool is_at_end = false; !err && !is_at_end;) {
        bytes piece = {0};
        err = lw_response_read(&piece.data, &piece.length, NULL, response);
        if (!err)
            err = save_piece(total, descriptor, piece);
        is_at_end = piece.length == 0;
    }
    lw_response_free(response);
    return err;
}

/* In a folder */

static lw_error *copy_backup(int64_t *total, store *store, int descriptor) {
    embedded_backup *backup = NULL;
    buffer piece = {0};
    lw_error *err = embedded_backup_start(&backup, store);
    for (bool is_last = false; !err && !is_last; piece.length = 0) {
        err = embedded_backup_next(&piece, &is_last, backup);
        if (!err)
            err = save_piece(total, descriptor, buffer_bytes(&piece));
    }
    buffer_free(&piece);
    embedded_backup_end(backup);
    return err;
}

static lw_error *read_body(bytes *out, void *context) {
    bytes *rest = context;
    *out = *rest;
    *rest = (bytes){0};
    return NULL;
}

static lw_error *make_data_dir(arena *arena, const char *path) {
    if (mkdir(path, DATA_DIR_MODE) != 0)
        return errno == EEXIST ? NULL : error_from_errno(errno, "cannot create %s", path);
    /* Spelt so that a slash at the end of `path` makes no difference. */
    return file_sync_parent(arena_printf(arena, "%s/../.", path));
}

static lw_error *open_folder(store_target *self, arena *arena, const char *data_dir,
                             bool may_create) {
    const embedded_options options = {.folder = arena_printf(arena, "%s/store", data_dir)};
    if (!may_create && access(options.folder, F_OK) != 0)
        return error_from_errno(errno, "%s holds no store", data_dir);

    lw_error *err = may_create ? make_data_dir(arena, data_dir) : NULL;
    if (!err)
        err = embedded_open(&self->store, &options);
    if (may_create && lw_error_is(err, LW_ERROR_BAD_INPUT))
        return lw_error_wrap(err, "move %s aside to restore in its place", options.folder);

    const char *kubeconfig = arena_printf(arena, "%s/" SERVER_KUBECONFIG_NAME, data_dir);
    if (!lw_error_is(err, EMBEDDED_ERROR_LOCKED) || !file_exists(kubeconfig))
        return err;
    lw_error_free(err);
    const lw_client_options client_options = {sizeof client_options, .kubeconfig = kubeconfig};
    return lw_client_new(&self->client, &client_options);
}

/* Either way */

lw_error *store_target_open(store_target **out, const char *data_dir, bool may_create) {
    store_target *self = ALLOC(store_target);
    arena arena = {0};
    lw_error *err =
        data_dir ? open_folder(self, &arena, data_dir, may_create) : cluster_connect(&self->client);
    if (!err && self->client)
        err = check_server(self->client);
    arena_free(&arena);
    if (err)
        store_target_close(self);
    *out = err ? NULL : self;
    return err;
}

void store_target_close(store_target *self) {
    if (!self)
        return;
    store_close(self->store);
    lw_client_free(self->client);
    alloc_free(self);
}

static lw_error *ask(json **out, arena *arena, store_target *self, const char *action,
                     const char *query, bytes body) {
    if (self->client)
        return ask_server(out, arena, self->client, action, query, body);
    return store_admin_run(out, arena, self->store, action, query,
                           (backup_source){read_body, &body});
}

lw_error *store_target_ask(json **out, arena *arena, store_target *self, const char *action,
                           const char *query) {
    return ask(out, arena, self, action, query, (bytes){0});
}

lw_error *store_target_backup(int64_t *out, store_target *self, int descriptor) {
    *out = 0;
    return self->client ? download_backup(out, self->client, descriptor)
                        : copy_backup(out, self->store, descriptor);
}

lw_error *store_target_restore(json **out, arena *arena, store_target *self, bytes backup) {
    return ask(out, arena, self, "restore", "force=true", backup);
}
