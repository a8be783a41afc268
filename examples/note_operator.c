/* An operator for the Notes of note_crd.yaml, in the kubeconfig's namespace. It keeps the text of
 * each in a file, and that file's path in a ConfigMap of the Note's name.
 *
 *     kubectl apply -f note_crd.yaml
 *     note_operator FOLDER
 *
 * The ConfigMap is owned, so the garbage collector deletes it. The file is outside the cluster, so
 * it needs a finalizer. Of several copies that share the folder, one leads. */
#include <listwatch/listwatch.h>

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME "note-operator"
#define NOTES "example.com/v1/notes"
#define CONFIG_MAPS "v1/configmaps"
#define FINALIZER "example.com/note-file"
#define DRAFT_SUFFIX ".draft"

enum {
    WORKERS = 4,
    RESYNC_MS = 10 * 60 * 1000, /* no watch tells of a lost file */
};

typedef struct note_operator {
    const char *folder;
    lw_client *client;
    lw_recorder *recorder;
    lw_informer *config_maps;
} note_operator;

static lw_error *file_error(const char *verb, const char *path) {
    return lw_error_new(LW_ERROR_SYSTEM, "cannot %s %s: %s", verb, path, strerror(errno));
}

/* By way of a draft, so that no reader sees half of it. */
static lw_error *write_file(const char *path, const char *text) {
    char draft[PATH_MAX + sizeof DRAFT_SUFFIX];
    snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, path);
    FILE *file = fopen(draft, "w");
    if (!file)
        return file_error("write", path);
    bool is_written = fputs(text, file) >= 0;
    if (fclose(file) == 0 && is_written && rename(draft, path) == 0)
        return NULL;
    lw_error *err = file_error("write", path);
    unlink(draft);
    return err;
}

static lw_error *apply_config_map(lw_context *ctx, note_operator *self, const char *key,
                                  const lw_object *note, const char *path) {
    const lw_write_options options = {.size = sizeof options, .force = true};
    lw_object *existing = NULL;
    lw_object *draft = NULL;
    lw_object *owned = NULL;
    lw_error *err = NULL;

    lw_informer_get(&existing, self->config_maps, key);
    if (existing && !lw_object_is_controlled_by(existing, note))
        err = lw_error_new(LW_ERROR_ALREADY_EXISTS, "the ConfigMap %s is someone else's", key);
    if (!err)
        err = lw_object_build(&draft, "{metadata: {namespace: %s, name: %s}, data: {path: %s}}",
                              lw_object_namespace(note), lw_object_name(note), path);
    if (!err)
        err = lw_object_set_controller(&owned, draft, note);
    if (!err && strcmp(lw_object_string(existing, "/data/path", ""), path) != 0)
        err = lw_patch(NULL, ctx, self->client, CONFIG_MAPS, key, LW_PATCH_APPLY, owned, &options);

    lw_object_unref(owned);
    lw_object_unref(draft);
    lw_object_unref(existing);
    return err;
}

/* Says in the status how it went. `failure` is borrowed, and NULL for success. */
static lw_error *report(lw_context *ctx, note_operator *self, const lw_object *note,
                        const lw_error *failure) {
    const lw_write_options status = {.size = sizeof status, .subresource = "status"};
    lw_object *edited = NULL;
    lw_error *err = lw_object_set_condition(
        &edited, note, "Ready", failure ? LW_CONDITION_FALSE : LW_CONDITION_TRUE,
        failure ? "Failed" : "Published", lw_error_message(failure));
    if (!err && edited != note)
        err = lw_update(NULL, ctx, self->client, NOTES, edited, &status);
    lw_object_unref(edited);
    return err;
}

static lw_error *publish(lw_context *ctx, note_operator *self, const char *key,
                         const lw_object *note, const char *path) {
    lw_error *failure = write_file(path, lw_object_string(note, "/spec/text", ""));
    if (!failure)
        failure = apply_config_map(ctx, self, key, note, path);
    if (failure)
        lw_record(self->recorder, note, LW_SEVERITY_WARNING, "Failed", "%s",
                  lw_error_message(failure));

    lw_error *err = report(ctx, self, note, failure);
    if (!failure)
        return err;
    lw_error_free(err);
    return failure;
}

/* The update comes back as a change, and that reconcile publishes. So no file is ever without its
 * finalizer. */
static lw_error *hold(lw_context *ctx, note_operator *self, const lw_object *note) {
    lw_object *edited = NULL;
    lw_error *err = lw_object_add_finalizer(&edited, note, FINALIZER);
    if (!err)
        err = lw_update(NULL, ctx, self->client, NOTES, edited, NULL);
    lw_object_unref(edited);
    return err;
}

static lw_error *release(lw_context *ctx, note_operator *self, const lw_object *note,
                         const char *path) {
    if (unlink(path) != 0 && errno != ENOENT)
        return file_error("remove", path);
    lw_object *edited = NULL;
    lw_error *err = lw_object_remove_finalizer(&edited, note, FINALIZER);
    if (!err && edited != note)
        err = lw_update(NULL, ctx, self->client, NOTES, edited, NULL);
    lw_object_unref(edited);
    return err;
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    note_operator *self = argument;
    const lw_object *note = lw_request_object(request);
    if (!note)
        return NULL;

    /* By uid, which the server chooses: a user's words make no path. */
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", self->folder, lw_object_uid(note)) >= PATH_MAX)
        return lw_error_new(LW_ERROR_BAD_INPUT, "the folder's path is too long");

    if (lw_object_is_being_deleted(note))
        return release(ctx, self, note, path);
    if (!lw_object_has_finalizer(note, FINALIZER))
        return hold(ctx, self, note);
    return publish(ctx, self, lw_request_key(request), note, path);
}

static void print_error(const lw_error *err, void *unused) {
    (void)unused;
    fprintf(stderr, "%s\n", lw_error_message(err));
}

static void print_retry(const char *key, const lw_error *err, void *unused) {
    (void)unused;
    fprintf(stderr, "%s: %s\n", key, lw_error_message(err));
}

/* `ctx` ends on a signal, or when the lease is lost. */
static lw_error *lead(lw_context *ctx, void *argument) {
    note_operator *self = argument;
    const lw_informer_options scope = {
        .size = sizeof scope,
        .namespace_name = lw_client_namespace(self->client),
        .on_error = print_error,
    };
    const lw_controller_options options = {
        .size = sizeof options,
        .workers = WORKERS,
        .resync_ms = RESYNC_MS,
        .on_error = print_retry,
    };
    lw_informer *notes = NULL;
    lw_controller *controller = NULL;

    fputs("leading\n", stderr);
    lw_error *err = lw_informer_new(&notes, ctx, self->client, NOTES, &scope);
    if (!err)
        err = lw_informer_new(&self->config_maps, ctx, self->client, CONFIG_MAPS, &scope);
    if (!err)
        err = lw_controller_new(&controller, notes, reconcile, self, &options);
    if (!err)
        err = lw_controller_owns(controller, self->config_maps, NULL);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    lw_informer_unref(self->config_maps);
    lw_informer_unref(notes);
    return err;
}

static lw_context *until_signal; /* never freed, since a signal may come at any time */

static void stop(int signal_number) {
    (void)signal_number;
    lw_context_cancel(until_signal);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: note_operator FOLDER\n", stderr);
        return 2;
    }
    const lw_election_options election = {.size = sizeof election, .on_error = print_error};
    note_operator self = {.folder = argv[1]};

    lw_error *err = lw_context_new(&until_signal, NULL);
    if (!err) {
        const struct sigaction action = {.sa_handler = stop};
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
        err = lw_client_new(&self.client, NULL);
    }
    if (!err)
        err = lw_recorder_new(&self.recorder, self.client, NAME, NULL);
    if (!err)
        err = lw_run_as_leader(until_signal, self.client, NAME, lead, &self, &election);

    int status = err ? EXIT_FAILURE : EXIT_SUCCESS;
    if (err)
        print_error(err, NULL);
    lw_error_free(err);
    lw_recorder_free(self.recorder);
    lw_client_free(self.client);
    return status;
}
