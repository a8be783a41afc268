/* The life of a pod, as an informer sees it, and what that informer does when its watch breaks.
 *
 *     listwatch up --allow-faults -- demo
 *
 * Two clients play: the observer, whose watch gets broken, and the director, who makes things
 * happen. Every line with a time on it is printed by the observer's handler. */
#include <listwatch/listwatch.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PODS "v1/pods"
#define OBSERVER "demo-observer"

enum {
    PATIENCE_MS = 60 * 1000,
    READING_PAUSE_MS = 1200,
    POLL_MS = 100,
};

typedef struct demo {
    lw_context *ctx;
    lw_client *director;
    lw_informer *informer;
    lw_handler *handler;
    lw_object *pod; /* the last that the handler saw come or change */
    int pod_count;
    bool is_on_terminal;
    int64_t began_ms;
} demo;

static bool has_colour(const demo *self) {
    return self->is_on_terminal && !getenv("NO_COLOR");
}

static void narrate(demo *self, const char *text) {
    if (self->is_on_terminal)
        lw_context_sleep(self->ctx, READING_PAUSE_MS);
    printf(has_colour(self) ? "\n\033[1m%s\033[0m\n" : "\n%s\n", text);
    self->began_ms = lw_now_ms();
}

static bool is_running(const lw_object *pod) {
    return strcmp(lw_object_string(pod, "/status/phase", ""), "Running") == 0;
}

static bool is_labelled(const lw_object *pod) {
    return lw_object_label(pod, "colour") != NULL;
}

static void print_what_happened(const lw_change *change) {
    const lw_object *pod = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    if (lw_change_type(change) == LW_EVENT_DELETED)
        puts(lw_change_is_final_state_unknown(change) ? "missing from the new list" : "gone");
    else if (is_running(pod) && !is_running(old))
        printf("Running on %s, at %s\n", lw_object_string(pod, "/spec/nodeName", ""),
               lw_object_string(pod, "/status/podIP", ""));
    else if (!old)
        printf("made by the ReplicaSet %s\n",
               lw_object_string(lw_object_controller(pod), "/name", ""));
    else if (!lw_object_has(old, "/spec/nodeName"))
        printf("bound to %s by the scheduler\n", lw_object_string(pod, "/spec/nodeName", ""));
    else if (is_labelled(pod) && !is_labelled(old))
        printf("labelled colour=%s\n", lw_object_label(pod, "colour"));
    else
        puts("its status changed");
}

static void on_change(const lw_change *change, void *argument) {
    static const int colours[] = {
        [LW_EVENT_ADDED] = 32, [LW_EVENT_MODIFIED] = 33, [LW_EVENT_DELETED] = 31};
    demo *self = argument;
    const lw_object *pod = lw_change_object(change);
    lw_event_type type = lw_change_type(change);

    printf("  %+5d ms  ", (int)(lw_now_ms() - self->began_ms));
    if (has_colour(self))
        printf("\033[%dm%-8s\033[0m", colours[type], lw_event_type_name(type));
    else
        printf("%-8s", lw_event_type_name(type));
    printf("  %s  revision %s  ", lw_object_name(pod), lw_object_resource_version(pod));
    print_what_happened(change);

    self->pod_count += (type == LW_EVENT_ADDED) - (type == LW_EVENT_DELETED);
    if (type != LW_EVENT_DELETED) {
        lw_object_unref(self->pod);
        self->pod = lw_object_ref(pod);
    }
}

static bool is_running_unlabelled(const lw_object *pod) {
    return is_running(pod) && !is_labelled(pod);
}

static lw_error *observe_until(demo *self, bool (*is_reached)(const lw_object *pod)) {
    while (!(self->pod_count == 1 && is_reached(self->pod)) && !lw_context_is_done(self->ctx)) {
        poll(&(struct pollfd){lw_handler_descriptor(self->handler), POLLIN}, 1, POLL_MS);
        lw_handler_dispatch(self->handler, SIZE_MAX);
    }
    return lw_context_error(self->ctx);
}

/* The route is that of `listwatch fault`. */
static lw_error *strike_watch(demo *self, const char *type) {
    char body[128];
    int length =
        snprintf(body, sizeof body, "{\"type\": \"%s\", \"userAgent\": \"%s\", \"count\": 1}", type,
                 OBSERVER);
    const lw_rest_options options = {sizeof options, .body = body, .body_length = (size_t)length};
    return lw_rest(NULL, self->ctx, self->director, "POST", "/listwatch/v1/faults", &options);
}

static lw_error *a_pod_is_born(demo *self) {
    narrate(self,
            "1. We ask for a ReplicaSet of one pod. Nobody is told what to do: the ReplicaSet\n"
            "   controller, the scheduler and a simulated node each act on a watch event.");
    lw_object *set = NULL;
    lw_error *err = lw_object_build(
        &set, "{metadata: {name: 'web'}, spec: {replicas: 1, selector: {matchLabels: {app: 'web'}},"
              " template: {metadata: {labels: {app: 'web'}},"
              "            spec: {containers: [{name: 'web', image: 'nginx'}]}}}}");
    if (!err)
        err = lw_create(NULL, self->ctx, self->director, "apps/v1/replicasets", set, NULL);
    lw_object_unref(set);
    return err ? err : observe_until(self, is_running);
}

static lw_error *the_watch_resumes(demo *self) {
    narrate(self,
            "2. Our watch goes silent, the pod gets a label, and the watch is cut. The informer\n"
            "   watches again from the last revision that it saw, so the event is only late.");
    lw_object *patch = NULL;
    lw_error *err = strike_watch(self, "silence");
    if (!err)
        err = lw_object_build(&patch, "{metadata: {labels: {colour: 'blue'}}}");
    if (!err)
        err = lw_patch(NULL, self->ctx, self->director, PODS, lw_object_name(self->pod),
                       LW_PATCH_MERGE, patch, NULL);
    if (!err)
        err = strike_watch(self, "close");
    lw_object_unref(patch);
    return err ? err : observe_until(self, is_labelled);
}

/* By a watch of the director's own. */
static lw_error *replace_pod(demo *self) {
    const lw_delete_options at_once = {sizeof at_once, .grace_period_seconds = LW_GRACE_NONE};
    lw_watch *watch = NULL;
    lw_error *err =
        lw_delete(NULL, self->ctx, self->director, PODS, lw_object_name(self->pod), &at_once);
    if (!err)
        err = lw_watch_open(&watch, self->ctx, self->director, PODS, NULL);
    for (bool is_replaced = false; !err && !is_replaced;) {
        lw_object *pod = NULL;
        lw_event_type type;
        err = lw_watch_next(&pod, &type, self->ctx, watch);
        is_replaced = !pod || is_running_unlabelled(pod);
        lw_object_unref(pod);
    }
    lw_watch_free(watch);
    return err;
}

static lw_error *the_informer_lists_again(demo *self) {
    narrate(
        self,
        "3. Silence again. Meanwhile the pod is deleted and replaced, and this time the server\n"
        "   says that the history is gone. The informer lists, and works out the difference.");
    lw_error *err = strike_watch(self, "silence");
    if (!err)
        err = replace_pod(self);
    if (!err)
        err = strike_watch(self, "expire");
    return err ? err : observe_until(self, is_running_unlabelled);
}

static lw_error *compare_with_server(demo *self) {
    lw_object *truth = NULL;
    lw_snapshot *cached = NULL;
    lw_error *err =
        lw_get(&truth, self->ctx, self->director, PODS, lw_object_name(self->pod), NULL);
    if (!err)
        err = lw_informer_list(&cached, self->informer);
    if (!err &&
        (lw_snapshot_count(cached) != 1 || !lw_object_equal(lw_snapshot_item(cached, 0), truth)))
        err = lw_error_new("Mismatch", "the cache differs from the server");
    if (!err)
        narrate(self,
                "The cache equals the server again, though it never saw the new pod Pending.\n"
                "That is why a controller acts on the state, and not on the event.");
    lw_snapshot_free(cached);
    lw_object_unref(truth);
    return err;
}

static lw_error *play(demo *self, lw_client *observer) {
    static lw_error *(*const acts[])(demo *) = {a_pod_is_born, the_watch_resumes,
                                                the_informer_lists_again, compare_with_server};
    const lw_handler_options polled = {sizeof polled, .is_polled = true};
    lw_error *err = lw_informer_new(&self->informer, self->ctx, observer, PODS, NULL);
    if (!err)
        err = lw_handler_new(&self->handler, self->informer, on_change, self, &polled);
    if (!err)
        err = lw_informer_wait_for_sync(self->ctx, self->informer);
    if (!err)
        printf("A cluster is up at %s, and an informer is watching its pods.\n",
               lw_client_server(observer));
    for (size_t i = 0; !err && i < sizeof acts / sizeof *acts; i++)
        err = acts[i](self);
    lw_handler_free(self->handler);
    lw_informer_unref(self->informer);
    lw_object_unref(self->pod);
    return err;
}

int main(void) {
    const lw_client_options observing = {sizeof observing, .user_agent = OBSERVER};
    demo self = {.is_on_terminal = isatty(STDOUT_FILENO)};
    lw_client *observer = NULL;
    lw_error *err = lw_context_with_timeout(&self.ctx, NULL, PATIENCE_MS);
    if (!err)
        err = lw_client_new(&self.director, NULL);
    if (!err)
        err = lw_client_new(&observer, &observing);
    if (!err)
        err = play(&self, observer);

    int status = err ? EXIT_FAILURE : EXIT_SUCCESS;
    if (err)
        fprintf(stderr, "demo: %s\n", lw_error_message(err));
    lw_error_free(err);
    lw_client_free(observer);
    lw_client_free(self.director);
    lw_context_free(self.ctx);
    return status;
}
