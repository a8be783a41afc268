/* Notes on each pod of the kubeconfig's namespace which node it runs on. docs/library.md explains
 * it. */
#include <listwatch/listwatch.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ANNOTATION "example.com/node"

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *client) {
    const lw_object *pod = lw_request_object(request); /* NULL once deleted */
    const char *node = lw_object_string(pod, "/spec/nodeName", NULL);
    const char *noted = lw_object_annotation(pod, ANNOTATION);
    if (!node || (noted && strcmp(noted, node) == 0))
        return NULL;

    lw_object *patch = NULL;
    lw_error *err =
        lw_object_build(&patch, "{metadata: {annotations: {%s: %s}}}", ANNOTATION, node);
    if (!err)
        err = lw_patch(NULL, ctx, client, "v1/pods", lw_request_key(request), LW_PATCH_MERGE, patch,
                       NULL);
    lw_object_unref(patch);
    return err;
}

static void print_error(const lw_error *err, void *unused) {
    (void)unused;
    fprintf(stderr, "%s\n", lw_error_message(err));
}

static void print_retry(const char *key, const lw_error *err, void *unused) {
    (void)unused;
    fprintf(stderr, "%s: %s\n", key, lw_error_message(err));
}

static lw_error *run(lw_context *ctx, lw_client *client) {
    const lw_informer_options scope = {
        .size = sizeof scope,
        .namespace_name = lw_client_namespace(client),
        .on_error = print_error,
    };
    const lw_controller_options options = {.size = sizeof options, .on_error = print_retry};
    lw_informer *pods = NULL;
    lw_controller *controller = NULL;

    lw_error *err = lw_informer_new(&pods, ctx, client, "v1/pods", &scope);
    if (!err)
        err = lw_controller_new(&controller, pods, reconcile, client, &options);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    lw_informer_unref(pods);
    return err;
}

static lw_context *until_signal; /* never freed, since a signal may come at any time */

static void stop(int signal_number) {
    (void)signal_number;
    lw_context_cancel(until_signal);
}

int main(void) {
    lw_client *client = NULL;
    lw_error *err = lw_context_new(&until_signal, NULL);
    if (!err) {
        const struct sigaction action = {.sa_handler = stop};
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
        err = lw_client_new(&client, NULL);
    }
    if (!err)
        err = run(until_signal, client);

    int status = err ? EXIT_FAILURE : EXIT_SUCCESS;
    if (err)
        print_error(err, NULL);
    lw_error_free(err);
    lw_client_free(client);
    return status;
}
