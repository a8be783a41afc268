/* Prints each change to each pod, through broken connections and restarts of the server. */
#include <listwatch/listwatch.h>
#include <listwatch/typed.h>
#include <stdio.h>

static void print_change(const lw_change *change, void *out) {
    lw_Pod pod = lw_as_Pod(lw_change_object(change));
    fprintf(out, "%s %s %s\n", lw_event_type_name(lw_change_type(change)), lw_change_key(change),
            lw_PodStatus_phase(lw_Pod_status(pod)));
    fflush(out);
}

static void print_error(const lw_error *err, void *out) {
    fprintf(out, "%s\n", lw_error_message(err));
}

int main(void) {
    lw_informer_options options = {sizeof options, .on_error = print_error, .argument = stderr};
    lw_client *client = NULL;
    lw_informer *pods = NULL;
    lw_handler *handler = NULL;
    lw_error *err = lw_client_new(&client, NULL);
    if (!err)
        err = lw_informer_new(&pods, NULL, client, "v1/pods", &options);
    if (!err)
        err = lw_handler_new(&handler, pods, print_change, stdout, NULL);
    if (!err)
        lw_context_sleep(NULL, LW_FOREVER);

    print_error(err, stderr);
    lw_error_free(err);
    lw_informer_unref(pods);
    lw_client_free(client);
    return 1;
}
