#include "store_target.h"

#include "../cluster.h"
#include "alloc.h"
#include "errors.h"
#include "file.h"
#include "log.h"
#include "progress.h"
#include "registry/kinds/kinds.h"
#include "server.h"
#include "store/admin.h"

#include <errno.h>
#include <inttypes.h>
#include <listwatch/rest.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROUTE "/listwatch/v1/store/"

enum {
    DATA_DIR_MODE = 0700,
    MOST_ANSWER_BYTES = 128 << 20,
    PIECE_BYTES = 256 << 10,
};

/* One of the two is set. */
struct store_target {
    store *store;
    lw_client *client;
};

static bool is_etcd(const store_target *self) {
    return self->store && store_is_etcd(self->store);
}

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
    bool is_foreign = err ? lw_error_code(err) == HTTP_NOT_FOUND : !json_has(status, "revision");
    arena_free(&arena);
    if (!is_foreign)
        return err;
    lw_error_free(err);
    return lw_error_new(LW_ERROR_BAD_INPUT,
                        "this command needs a listwatch server, and %s is not one",
                        lw_client_server(client));
}

static lw_error *save_piece(progress *saved, int descriptor, bytes piece) {
    progress_add(saved, (int64_t)piece.length);
    int failure = file_write_all(descriptor, piece);
    return failure ? error_from_errno(failure, "cannot write the backup") : NULL;
}

static lw_error *download_backup(progress *saved, lw_client *client, int descriptor) {
    lw_response *response = NULL;
    lw_error *err = lw_rest(&response, NULL, client, "GET", ROUTE "backup", NULL);
    for (bool is_at_end = false; !err && !is_at_end;) {
        bytes piece = {0};
        err = lw_response_read(&piece.data, &piece.length, NULL, response);
        if (!err)
            err = save_piece(saved, descriptor, piece);
        is_at_end = piece.length == 0;
    }
    lw_response_free(response);
    return err;
}

/* In a folder */

static lw_error *copy_backup(progress *saved, store *store, int descriptor) {
    store_backup backup;
    buffer piece = {0};
    lw_error *err = store_backup_start(&backup, store);
    for (bool is_last = false; !err && !is_last; piece.length = 0) {
        err = store_backup_next(&piece, &is_last, &backup);
        if (!err)
            err = save_piece(saved, descriptor, buffer_bytes(&piece));
    }
    buffer_free(&piece);
    store_backup_end(&backup);
    return err;
}

typedef struct upload {
    bytes whole;
    progress progress;
} upload;

static lw_error *read_upload(bytes *out, void *context) {
    upload *self = context;
    size_t done = (size_t)self->progress.done_bytes;
    size_t left = self->whole.length - done;
    *out = (bytes){self->whole.data + done, left < PIECE_BYTES ? left : PIECE_BYTES};
    progress_add(&self->progress, (int64_t)out->length);
    return NULL;
}

static backup_source rewind_upload(void *context, const char *phase) {
    upload *self = context;
    progress_end(&self->progress);
    self->progress = progress_begin(phase, (int64_t)self->whole.length, false);
    return (backup_source){read_upload, self};
}

static lw_error *restore_etcd(store *store, bytes backup, bool is_forced) {
    upload body = {backup};
    lw_error *err = etcd_restore(store, &(etcd_restore_options){rewind_upload, &body, is_forced});
    progress_end(&body.progress);
    return err;
}

static lw_error *open_etcd(store_target *self, etcd_options options) {
    log_configure(LOG_LEVEL_WARN, LOG_FORMAT_TEXT); /* it tells of what a backup leaves out */
    if (!options.prefix)
        options.prefix = ETCD_DEFAULT_PREFIX;
    options.set_defaults = builtin_set_defaults;
    return etcd_open(&self->store, &options);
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

lw_error *store_target_open(store_target **out, const store_place *place, bool may_create) {
    store_target *self = ALLOC(store_target);
    arena arena = {0};
    lw_error *err = NULL;
    if (place->etcd.urls)
        err = open_etcd(self, place->etcd);
    else if (place->data_dir)
        err = open_folder(self, &arena, place->data_dir, may_create);
    else
        err = cluster_connect(&self->client);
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
    upload source = {body, progress_begin("Restoring", (int64_t)body.length, true)};
    lw_error *err = store_admin_check(arena, self->store, action, query);
    if (!err)
        err = store_admin_run(out, arena, self->store, action, query,
                              (backup_source){read_upload, &source});
    progress_end(&source.progress);
    return err;
}

lw_error *store_target_ask(json **out, arena *arena, store_target *self, const char *action,
                           const char *query) {
    return ask(out, arena, self, action, query, (bytes){0});
}

lw_error *store_target_backup(int64_t *out, store_target *self, int descriptor) {
    progress saved = progress_begin("Saving", 0, !is_etcd(self));
    lw_error *err = self->client ? download_backup(&saved, self->client, descriptor)
                                 : copy_backup(&saved, self->store, descriptor);
    progress_end(&saved);
    *out = saved.done_bytes;
    return err;
}

lw_error *store_target_restore(json **out, arena *arena, store_target *self, bytes backup,
                               bool is_forced) {
    lw_error *err = is_etcd(self) ? restore_etcd(self->store, backup, is_forced) : NULL;
    if (!err)
        err = store_target_ask(out, arena, self, "status", "");
    if (err || is_etcd(self))
        return err;
    if (json_has(*out, "etcd")) /* its server says why not, and need not be sent the backup */
        return ask(out, arena, self, "restore", "", (bytes){0});
    int64_t keys = json_integer_at(*out, "keys", 0);
    if (keys > 0 && !is_forced)
        return lw_error_new(LW_ERROR_CONFLICT,
                            "the store holds %" PRId64 " keys; add --force to replace them", keys);
    return ask(out, arena, self, "restore", "force=true", backup);
}
