/* listwatch watch: an informer with a polled handler that prints. A reader that stalls holds the
 * watch back, so nothing is merged or dropped on the way. */
#include "../cluster.h"
#include "../commands.h"
#include "../foreground.h"
#include "errors.h"
#include "watch_lines.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    CHANGES_PER_WRITE = 64,
    FIT_PATIENCE_MS = 1000,
};

typedef struct watch {
    const char *resource;
    const char *name;
    const char *namespace_name;
    const char *label_selector;
    const char *field_selector;
    const char *format;
    bool all_namespaces;

    lw_context *ctx;
    lw_informer *informer;
    watch_lines lines;
    buffer output;
    atomic_bool has_synced;
    _Atomic(lw_error *) fatal_error;
} watch;

/* What the server refuses from the start, it would refuse for ever. */
static bool is_hopeless(const lw_error *err) {
    int code = lw_error_code(err);
    return (http_is_client_error(code) && code != HTTP_REQUEST_TIMEOUT && code != HTTP_GONE &&
            code != HTTP_TOO_MANY_REQUESTS) ||
           lw_error_is(err, LW_ERROR_BAD_INPUT);
}

static void on_error(const lw_error *err, void *argument) {
    watch *self = argument;
    if (self->has_synced || !is_hopeless(err)) {
        exit_status_of(lw_error_new(lw_error_reason(err), "%s; retrying", lw_error_message(err)));
        return;
    }
    lw_error_free(atomic_exchange(&self->fatal_error, error_copy(err)));
    foreground_stop();
}

/* Waits a moment for the first list, so that its lines are aligned with each other. */
static void fit_columns(watch *self) {
    lw_context *ctx = NULL;
    lw_snapshot *objects = NULL;
    lw_error_free(lw_context_with_timeout(&ctx, self->ctx, FIT_PATIENCE_MS));
    lw_error_free(lw_informer_wait_for_sync(ctx, self->informer));
    lw_error_free(lw_informer_list(&objects, self->informer));
    for (size_t i = 0; i < lw_snapshot_count(objects); i++)
        watch_lines_fit(&self->lines, lw_snapshot_item(objects, i));
    lw_snapshot_free(objects);
    lw_context_free(ctx);
}

static void on_change(const lw_change *change, void *argument) {
    watch *self = argument;
    if (self->format) {
        char *text = NULL;
        lw_error_free(lw_object_to_json(&text, lw_change_object(change)));
        buffer_printf(&self->output,
                      "{\"type\":\"%s\",\"object\":", lw_event_type_name(lw_change_type(change)));
        buffer_append_text(&self->output, text);
        buffer_append_text(&self->output, "}\n");
        lw_string_free(text);
        return;
    }
    if (!self->lines.has_heading) {
        self->lines.shows_namespace =
            self->all_namespaces && *lw_object_namespace(lw_change_object(change));
        fit_columns(self);
    }
    watch_lines_write(&self->output, &self->lines, change);
}

static lw_error *print_changes(watch *self, lw_handler *handler) {
    struct pollfd sources[] = {
        {.fd = STDOUT_FILENO}, /* hears only that the reader has gone */
        {.fd = foreground_stop_descriptor(), .events = POLLIN},
        {.fd = lw_handler_descriptor(handler), .events = POLLIN},
    };
    lw_error *err = NULL;
    while (!err && !lw_context_is_done(self->ctx) && !sources[0].revents) {
        if (poll(sources, COUNT_OF(sources), -1) < 0 && errno != EINTR)
            return error_from_errno(errno, "cannot wait for changes");
        lw_handler_dispatch(handler, CHANGES_PER_WRITE);
        self->has_synced = lw_informer_has_synced(self->informer);
        err = foreground_flush(&self->output);
    }
    return err;
}

static void write_field_selector(buffer *out, const watch *self) {
    cluster_select_name(out, self->name);
    if (!text_is_empty(self->field_selector))
        buffer_printf(out, "%s%s", self->name ? "," : "", self->field_selector);
}

static lw_error *start_informer(watch *self, lw_client *client) {
    buffer fields = {0};
    write_field_selector(&fields, self);
    const lw_informer_options options = {
        .size = sizeof options,
        .namespace_name =
            self->all_namespaces ? NULL : cluster_namespace(client, self->namespace_name),
        .label_selector = self->label_selector,
        .field_selector = buffer_text(&fields),
        .on_error = on_error,
        .argument = self,
    };
    lw_error *err = lw_informer_new(&self->informer, self->ctx, client, self->resource, &options);
    buffer_free(&fields);
    return err;
}

static lw_error *run(lw_context *ctx, void *argument) {
    watch *self = argument;
    self->ctx = ctx;
    lw_client *client = NULL;
    lw_handler *handler = NULL;
    const lw_handler_options polled = {.size = sizeof polled, .is_polled = true};
    lw_error *err = cluster_connect(&client);
    if (!err)
        err = start_informer(self, client);
    if (!err)
        err = lw_handler_new(&handler, self->informer, on_change, self, &polled);
    if (!err)
        err = print_changes(self, handler);
    lw_handler_free(handler);
    lw_informer_unref(self->informer);
    lw_client_free(client);
    buffer_free(&self->output);
    return err;
}

int command_watch(int argc, char **argv) {
    watch self = {0};
    const flag flags[] = {
        {"namespace", 'n', "NAME", "the namespace; by default the context's",
         .text = &self.namespace_name},
        {"all-namespaces", 'A', NULL, "every namespace", .on = &self.all_namespaces},
        {"selector", 'l', "SELECTOR", "by labels, such as app=web,tier!=cache",
         .text = &self.label_selector},
        {"field-selector", 0, "SELECTOR", "by fields, such as spec.nodeName=node-1",
         .text = &self.field_selector},
        {"output", 'o', "FORMAT", "json: one event a line, with the whole object",
         .text = &self.format, .only_text = "json"},
        {"diff", 0, NULL, "show each change's old and new values", .on = &self.lines.shows_diffs},
        {"show-secrets", 0, NULL, "do not mask a Secret's values in diffs",
         .on = &self.lines.shows_secrets},
        {0},
    };
    command_line line = {
        .command = "watch",
        .arguments = "RESOURCE [NAME]",
        .about = "Print the objects of a resource, then each change to them. After a break it "
                 "resumes\nwhere it was, or else lists again and prints the difference.",
        .flags = flags,
        .more_flags = cluster_flags,
        .least_words = 1,
        .most_words = 2,
    };
    int status = flags_parse(&line, argc, argv);
    if (status == FLAGS_PARSED)
        status = cluster_parse_object(&self.resource, &self.name, &line);
    if (status != FLAGS_PARSED)
        return status;
    if (self.format && self.lines.shows_diffs)
        return usage_error("watch", "--diff cannot go with -o json");
    if (self.lines.shows_secrets && !self.lines.shows_diffs)
        return usage_error("watch", "--show-secrets needs --diff");

    lw_error *err = foreground_run(run, &self);
    return exit_status_of(err ? err : self.fatal_error);
}
