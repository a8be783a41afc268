/* Makes the client's calls for the outside tests: one JSON command a line on standard input, one
 * JSON answer a line on standard output. harness/library.py is the other end. */
#include "alloc.h"
#include "context.h"
#include "rest/client.h"
#include "rest/discovery.h"

#include <listwatch/rest.h>
#include <listwatch/watch.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_WATCHES = 64,
    MOST_PAIRS = 16,
};

static lw_client *client;
static lw_list *open_list;
static lw_watch *watches[MOST_WATCHES];

typedef struct job {
    const lw_object *command;
    lw_context *ctx;
    lw_object *notes; /* {warnings: [...], writes: [...]} */
    lw_object *answer;
    pthread_t thread;
} job;

static _Thread_local job *current;

static const char *text(const char *pointer) {
    return lw_object_string(current->command, pointer, NULL);
}

static int64_t number(const char *pointer) {
    return lw_object_integer(current->command, pointer, 0);
}

static bool is_set(const char *pointer) {
    return lw_object_boolean(current->command, pointer, false);
}

static lw_error *append(lw_object **whole, const char *pointer, const lw_object *item) {
    lw_object *longer = NULL;
    lw_error *err = lw_object_set(&longer, *whole, pointer, "%o", item);
    if (!err) {
        lw_object_unref(*whole);
        *whole = longer;
    }
    return err;
}

static void note(const char *pointer, lw_error *err, lw_object *const *item) {
    lw_error_free(err ? err : append(&current->notes, pointer, *item));
    lw_object_unref(*item);
}

static void note_warning(const char *warning, void *argument) {
    (void)argument;
    lw_object *item = NULL;
    note("/warnings/-", lw_object_build(&item, "%s", warning), &item);
}

static void note_write(const write_report *report, void *argument) {
    static const char *const outcomes[] = {"stored", "deleted", "unknown", "collected"};
    (void)argument;
    lw_object *item = NULL;
    lw_error *err = lw_object_build(
        &item, "{resource: %s, outcome: %s, key: %s, uid: %s, version: %s}", report->resource->name,
        outcomes[report->outcome], report->key, report->uid, report->resource_version);
    note("/writes/-", err, &item);
}

static lw_error *connect_client(void) {
    const lw_client_options options = {
        .size = sizeof options,
        .kubeconfig = text("/kubeconfig"),
        .context = text("/context"),
        .retries = (int)number("/retries"),
        .uses_protobuf = is_set("/protobuf"),
        .health_check_ms = number("/health_check_ms"),
        .requests_per_second = lw_object_real(current->command, "/requests_per_second", 0),
        .burst = (int)number("/burst"),
        .on_warning = note_warning,
    };
    lw_client_free(client);
    if (text("/account_folder"))
        return client_new(&client, &options, text("/account_folder"));
    return lw_client_new(&client, &options);
}

static lw_list_options list_options(void) {
    return (lw_list_options){
        .size = sizeof(lw_list_options),
        .namespace_name = text("/namespace"),
        .label_selector = text("/labels"),
        .field_selector = text("/fields"),
        .resource_version = text("/version"),
        .resource_version_match = text("/match"),
        .metadata_only = is_set("/metadata_only"),
        .bookmarks = is_set("/bookmarks"),
        .send_initial_events = is_set("/initial_events"),
        .page_size = number("/page_size"),
        .timeout_seconds = number("/timeout_seconds"),
    };
}

static void read_pairs(const char **out, const char *pointer) {
    const lw_object *map = lw_object_get(current->command, pointer);
    for (size_t i = 0; i < lw_object_count(map) && i < MOST_PAIRS; i++) {
        out[2 * i] = lw_object_item_key(map, i);
        out[2 * i + 1] = lw_object_string(lw_object_item(map, i), "", "");
    }
}

static lw_error *call_rest(lw_object **out, lw_context *ctx) {
    const char *query[2 * MOST_PAIRS + 1] = {0};
    const char *headers[2 * MOST_PAIRS + 1] = {0};
    read_pairs(query, "/query");
    read_pairs(headers, "/headers");
    bytes body = bytes_of(text("/body"));
    const lw_rest_options options = {.size = sizeof options,
                                     .query = query,
                                     .headers = headers,
                                     .body = body.data,
                                     .body_length = body.length};
    lw_response *response = NULL;
    lw_error *err = lw_rest(&response, ctx, client, text("/method"), text("/path"), &options);

    char *received = NULL;
    size_t total = 0;
    FILE *sink = open_memstream(&received, &total);
    const char *data = NULL;
    size_t length = 0;
    while (!err && !(err = lw_response_read(&data, &length, ctx, response)) && length > 0)
        fwrite(data, 1, length, sink);
    fclose(sink);
    if (!err)
        err = lw_object_build(out, "{code: %d, type: %s, text: %s}", lw_response_code(response),
                              lw_response_header(response, "Content-Type"), received);
    free(received);
    lw_response_free(response);
    return err;
}

static lw_error *call_stream(lw_object **out, lw_context *ctx, const char *verb) {
    const lw_list_options options = list_options();
    lw_watch **watch = &watches[number("/id") % MOST_WATCHES];
    if (text_equal(verb, "list_open")) {
        lw_list_free(open_list);
        return lw_list_open(&open_list, ctx, client, text("/resource"), &options);
    }
    if (text_equal(verb, "list_next"))
        return lw_list_next(out, ctx, open_list);
    if (text_equal(verb, "list_version"))
        return lw_object_build(out, "%s", lw_list_resource_version(open_list));
    if (text_is_one_of(verb, TEXT_LIST("watch_open", "watch_free"))) {
        lw_watch_free(*watch);
        *watch = NULL;
        return text("/resource") ? lw_watch_open(watch, ctx, client, text("/resource"), &options)
                                 : NULL;
    }
    if (!text_equal(verb, "watch_next"))
        return lw_error_new("Driver", "there is no verb %s", verb);

    lw_object *object = NULL;
    lw_event_type type = LW_EVENT_ADDED;
    lw_error *err = lw_watch_next(&object, &type, ctx, *watch);
    if (object)
        err = lw_object_build(out, "{type: %s, object: %o}", lw_event_type_name(type), object);
    lw_object_unref(object);
    return err;
}

static lw_error *call(lw_object **out, lw_context *ctx) {
    const char *verb = text("/verb");
    const char *resource = text("/resource");
    const char *key = text("/key");
    const lw_object *object = lw_object_get(current->command, "/object");
    const lw_list_options which = list_options();
    const lw_get_options get = {sizeof get, is_set("/metadata_only"), text("/subresource"),
                                text("/version")};
    const lw_write_options write = {sizeof write,         is_set("/dry_run"), is_set("/force"),
                                    text("/subresource"), text("/manager"),   text("/validation")};
    const lw_delete_options delete = {sizeof delete,        is_set("/dry_run"), number("/grace"),
                                      text("/propagation"), text("/uid"),       text("/version")};

    if (text_equal(verb, "connect"))
        return connect_client();
    if (text_equal(verb, "describe"))
        return lw_object_build(out, "[%s, %s]", lw_client_server(client),
                               lw_client_namespace(client));
    if (text_equal(verb, "rest"))
        return call_rest(out, ctx);
    if (text_equal(verb, "discover"))
        return lw_discover(out, ctx, client, resource);
    if (text_equal(verb, "discover_all"))
        return lw_discover_all(out, ctx, client);
    if (text_equal(verb, "get"))
        return lw_get(out, ctx, client, resource, key, &get);
    if (text_equal(verb, "create"))
        return lw_create(out, ctx, client, resource, object, &write);
    if (text_equal(verb, "update"))
        return lw_update(out, ctx, client, resource, object, &write);
    if (text_equal(verb, "patch"))
        return lw_patch(out, ctx, client, resource, key, (lw_patch_type)number("/type"), object,
                        &write);
    if (text_equal(verb, "delete"))
        return lw_delete(out, ctx, client, resource, key, &delete);
    if (text_equal(verb, "delete_collection"))
        return lw_delete_collection(ctx, client, resource, &which, &delete);
    return call_stream(out, ctx, verb);
}

static lw_object *describe_error(const lw_error *err) {
    lw_object *status = NULL;
    lw_object *description = NULL;
    lw_error_free(lw_error_status(&status, err));
    if (err)
        lw_error_free(lw_object_build(
            &description,
            "{reason: %s, message: %s, code: %d, retry_after_ms: %I, is_unknown: %b, "
            "is_too_large: %b, status: %o}",
            lw_error_reason(err), lw_error_message(err), lw_error_code(err),
            lw_error_retry_after_ms(err), lw_error_outcome_is_unknown(err),
            lw_error_has_cause(err, LW_CAUSE_RESOURCE_VERSION_TOO_LARGE), status));
    lw_object_unref(status);
    return description;
}

/* With `fail_after`, the allocation of that number fails, on whichever thread makes it. */
static void *run_job(void *argument) {
    job *self = current = argument;
    int64_t timeout = lw_object_integer(self->command, "/timeout_ms", LW_FOREVER);
    lw_error_free(lw_context_with_timeout(&self->ctx, NULL, timeout));
    lw_error_free(lw_object_build(&self->notes, "{warnings: [], writes: []}"));
    context_observe_writes(self->ctx, note_write, NULL);

    bool injects = lw_object_has(self->command, "/fail_after");
    if (injects)
        alloc_fail_after(number("/fail_after"));
    lw_object *result = NULL;
    lw_error *err = call(&result, self->ctx);
    bool has_injected = injects && alloc_fail_after(-1) < 0;

    lw_object *error = describe_error(err);
    lw_error_free(lw_object_merge(&self->answer, self->notes, "{has_injected: %b}", has_injected));
    if (result || error)
        lw_error_free(append(&self->answer, error ? "/error" : "/result", error ? error : result));
    lw_object_unref(error);
    lw_object_unref(result);
    lw_object_unref(self->notes);
    lw_error_free(err);
    lw_context_free(self->ctx);
    return NULL;
}

/* A line is an array of commands, which run side by side. */
static void run_line(const char *line, size_t length) {
    lw_object *commands = NULL;
    lw_error_free(lw_object_from_json(&commands, line, length));
    size_t count = lw_object_count(commands);
    job *jobs = calloc(count + 1, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        jobs[i].command = lw_object_item(commands, i);
        if (i + 1 < count)
            pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]);
        else
            run_job(&jobs[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count)
            pthread_join(jobs[i].thread, NULL);
        char *answer = NULL;
        lw_error_free(lw_object_to_json(&answer, jobs[i].answer));
        puts(answer);
        lw_string_free(answer);
        lw_object_unref(jobs[i].answer);
    }
    fflush(stdout);
    free(jobs);
    lw_object_unref(commands);
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;)
        run_line(line, (size_t)length);
    free(line);

    lw_client_free(client); /* first, because what was made from it must keep it alive */
    lw_list_free(open_list);
    for (size_t i = 0; i < MOST_WATCHES; i++)
        lw_watch_free(watches[i]);
    return 0;
}
