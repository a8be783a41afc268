/* What a log shipper needs: every pod's labels, in a program that has its own event loop.
 *
 * It answers each line of its input, "namespace/name", with that pod's labels, and reports on its
 * standard error when labels change. It stops at the end of the input. */
#include <listwatch/listwatch.h>

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHANGES_A_TURN = 100, /* so that a burst of changes cannot starve the input */
    READ_SIZE = 4096,
    KEY_SIZE = 512, /* more than any pod's key, so a line that is cut short finds nothing */
};

typedef struct input {
    char line[KEY_SIZE];
    size_t length;
    bool has_ended;
} input;

static const lw_object *labels_of(const lw_object *pod) {
    return lw_object_get(pod, "/metadata/labels");
}

static lw_error *keep_labels(lw_object **out, const lw_object *pod, void *unused) {
    (void)unused;
    return lw_object_build(
        out, "{metadata: {namespace: %s, name: %s, uid: %s, resourceVersion: %s, labels: %o}}",
        lw_object_namespace(pod), lw_object_name(pod), lw_object_uid(pod),
        lw_object_resource_version(pod), labels_of(pod));
}

static void print_error(const lw_error *err, void *unused) {
    (void)unused;
    fprintf(stderr, "%s\n", lw_error_message(err));
}

/* Runs on the loop's thread, so whatever it shares with the loop needs no lock. */
static void on_change(const lw_change *change, void *unused) {
    (void)unused;
    const lw_object *before = labels_of(lw_change_old_object(change));
    const lw_object *after = labels_of(lw_change_object(change));
    if (lw_change_type(change) == LW_EVENT_DELETED)
        fprintf(stderr, "%s is gone\n", lw_change_key(change));
    else if (!lw_change_is_initial(change) && !lw_object_equal(before, after))
        fprintf(stderr, "%s has new labels\n", lw_change_key(change));
}

static void answer(lw_informer *pods, const char *key) {
    lw_object *pod = NULL;
    if (!lw_informer_get(&pod, pods, key)) {
        puts("no such pod");
        return;
    }
    const lw_object *labels = labels_of(pod);
    for (size_t i = 0; i < lw_object_count(labels); i++)
        printf("%s%s=%s", i > 0 ? "," : "", lw_object_item_key(labels, i),
               lw_object_string(lw_object_item(labels, i), "", ""));
    putchar('\n');
    lw_object_unref(pod);
}

static lw_error *read_questions(input *self, lw_informer *pods) {
    char data[READ_SIZE];
    ssize_t count = read(STDIN_FILENO, data, sizeof data);
    if (count < 0)
        return lw_error_new(LW_ERROR_SYSTEM, "cannot read the input: %s", strerror(errno));
    self->has_ended = count == 0;
    if (self->has_ended && self->length > 0)
        data[count++] = '\n';

    for (ssize_t i = 0; i < count; i++) {
        if (data[i] == '\n') {
            self->line[self->length] = '\0';
            self->length = 0;
            answer(pods, self->line);
        } else if (self->length < sizeof self->line - 1) {
            self->line[self->length++] = data[i];
        }
    }
    fflush(stdout);
    return NULL;
}

static lw_error *run_loop(lw_informer *pods, lw_handler *handler) {
    input questions = {0};
    lw_error *err = NULL;
    while (!err && !questions.has_ended) {
        /* Questions wait until the cache is full. */
        struct pollfd sources[] = {
            {.fd = lw_handler_descriptor(handler), .events = POLLIN},
            {.fd = lw_handler_has_synced(handler) ? STDIN_FILENO : -1, .events = POLLIN},
        };
        if (poll(sources, 2, -1) < 0 && errno != EINTR)
            return lw_error_new(LW_ERROR_SYSTEM, "cannot poll: %s", strerror(errno));
        if (sources[0].revents)
            lw_handler_dispatch(handler, CHANGES_A_TURN);
        if (sources[1].revents)
            err = read_questions(&questions, pods);
    }
    return err;
}

int main(void) {
    const lw_informer_options lean = {
        .size = sizeof lean,
        .metadata_only = true,
        .transform = keep_labels,
        .on_error = print_error,
    };
    const lw_handler_options polled = {.size = sizeof polled, .is_polled = true};
    lw_client *client = NULL;
    lw_informer *pods = NULL;
    lw_handler *handler = NULL;

    lw_error *err = lw_client_new(&client, NULL);
    if (!err)
        err = lw_informer_new(&pods, NULL, client, "v1/pods", &lean);
    if (!err)
        err = lw_handler_new(&handler, pods, on_change, NULL, &polled);
    if (!err)
        err = run_loop(pods, handler);

    int status = err ? EXIT_FAILURE : EXIT_SUCCESS;
    if (err)
        print_error(err, NULL);
    lw_error_free(err);
    lw_handler_free(handler);
    lw_informer_unref(pods);
    lw_client_free(client);
    return status;
}
