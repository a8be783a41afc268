/* controller_driver NAMESPACE: two controllers for test_controller.py, until SIGTERM. They keep no
 * memory of what they did and ask to be called again at once, so a stale cache makes them do it
 * twice. Each prints its actions. */
#include <listwatch/listwatch.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static lw_context *running;
static lw_client *client;
static lw_recorder *recorder;
static lw_informer *secrets;

static void check(lw_error *err) {
    if (err) {
        fprintf(stderr, "%s\n", lw_error_message(err));
        abort();
    }
}

static void print_error(const char *key, const lw_error *err, void *argument) {
    (void)argument;
    fprintf(stderr, "%s: %s\n", key, lw_error_message(err));
}

static void print_lost_event(const lw_error *err, void *argument) {
    print_error("recorder", err, argument);
}

static void announce(lw_request *request, const char *action) {
    printf("%s %s\n", lw_object_name(lw_request_object(request)), action);
    lw_request_requeue_after(request, 0);
}

static lw_error *create_secret(lw_context *ctx, const lw_object *owner) {
    lw_object *secret = NULL;
    lw_error *err = lw_object_build(
        &secret,
        "{metadata: {namespace: %s, generateName: 'part-', ownerReferences: [{apiVersion: 'v1',"
        " kind: 'ConfigMap', name: %s, uid: %s, controller: true}]}}",
        lw_object_namespace(owner), lw_object_name(owner), lw_object_uid(owner));
    if (!err)
        err = lw_create(NULL, ctx, client, "v1/secrets", secret, NULL);
    lw_object_unref(secret);
    return err;
}

/* A ConfigMap owns as many Secrets as it has keys. */
static lw_error *scale(lw_context *ctx, lw_request *request, void *argument) {
    (void)argument;
    const lw_object *owner = lw_request_object(request);
    size_t wanted = lw_object_count(lw_object_get(owner, "/data"));
    lw_snapshot *owned = NULL;
    lw_error *err = lw_informer_lookup(&owned, secrets, "owner", lw_object_uid(owner));
    if (!err && lw_snapshot_count(owned) < wanted) {
        announce(request, "create");
        err = create_secret(ctx, owner);
        lw_record(recorder, owner, LW_SEVERITY_NORMAL, "Created", "made a \"%s\"", "Secret");
    } else if (!err && lw_snapshot_count(owned) > wanted) {
        announce(request, "delete");
        err = lw_delete(NULL, ctx, client, "v1/secrets", lw_snapshot_key(owned, 0), NULL);
    }
    lw_snapshot_free(owned);
    return err;
}

static lw_error *patch(lw_context *ctx, lw_request *request, const char *action,
                       const char *subresource, const char *text) {
    announce(request, action);
    const lw_write_options options = {.size = sizeof options, .subresource = subresource};
    lw_object *body = NULL;
    lw_error *err = lw_object_build(&body, text);
    if (!err)
        err = lw_patch(NULL, ctx, client, "v1/pods", lw_request_key(request), LW_PATCH_MERGE, body,
                       &options);
    lw_object_unref(body);
    return err;
}

static lw_error *bind_pod(lw_context *ctx, lw_request *request) {
    announce(request, "bind");
    const lw_object *pod = lw_request_object(request);
    const lw_write_options options = {.size = sizeof options, .subresource = "binding"};
    lw_object *binding = NULL;
    lw_error *err = lw_object_build(&binding,
                                    "{apiVersion: 'v1', kind: 'Binding', target: {name: 'node'},"
                                    " metadata: {namespace: %s, name: %s}}",
                                    lw_object_namespace(pod), lw_object_name(pod));
    if (!err)
        err = lw_create(NULL, ctx, client, "v1/pods", binding, &options);
    lw_object_unref(binding);
    return err;
}

static lw_error *delete_pod(lw_context *ctx, lw_request *request, const char *action,
                            int64_t grace) {
    announce(request, action);
    const lw_delete_options options = {.size = sizeof options, .grace_period_seconds = grace};
    const lw_object *pod = lw_request_object(request);
    const char *selector = lw_object_string(pod, "/metadata/annotations/collection", NULL);
    if (!selector || grace == LW_GRACE_NONE)
        return lw_delete(NULL, ctx, client, "v1/pods", lw_request_key(request), &options);

    const lw_list_options which = {sizeof which, lw_object_namespace(pod), NULL, selector};
    return lw_delete_collection(ctx, client, "v1/pods", &which, &options);
}

/* Takes a pod through every kind of write, one a reconcile. */
static lw_error *advance(lw_context *ctx, lw_request *request, void *argument) {
    (void)argument;
    const lw_object *pod = lw_request_object(request);
    if (!pod)
        return NULL;
    if (!lw_object_has(pod, "/metadata/finalizers"))
        return patch(ctx, request, "hold", NULL, "{metadata: {finalizers: ['example.com/hold']}}");
    if (!lw_object_has(pod, "/spec/nodeName"))
        return bind_pod(ctx, request);
    if (!lw_object_has(pod, "/status/message"))
        return patch(ctx, request, "status", "status", "{status: {message: 'seen'}}");
    if (!lw_object_has(pod, "/metadata/deletionTimestamp"))
        return delete_pod(ctx, request, "delete", 30);
    if (lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", 0) > 0)
        return delete_pod(ctx, request, "kill", LW_GRACE_NONE);
    return patch(ctx, request, "release", NULL, "{metadata: {finalizers: null}}");
}

static lw_informer *inform(const char *resource, const char *namespace_name, const char *labels,
                           const char *fields) {
    const lw_informer_options options = {sizeof options, namespace_name, labels, fields};
    lw_informer *informer = NULL;
    check(lw_informer_new(&informer, running, client, resource, &options));
    return informer;
}

static void stop(int signal_number) {
    (void)signal_number;
    lw_context_cancel(running);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return EXIT_FAILURE;
    setvbuf(stdout, NULL, _IOLBF, 0);
    check(lw_context_new(&running, NULL));
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);
    const lw_recorder_options recording = {sizeof recording, "here", print_lost_event};
    check(lw_client_new(&client, NULL));
    check(lw_recorder_new(&recorder, client, "driver", &recording));

    lw_informer *informers[] = {
        inform("configmaps", argv[1], NULL, NULL),
        inform("pods", argv[1], NULL, NULL),
        secrets = inform("secrets", argv[1], NULL, NULL),
        /* These see some of the pods' writes, or none. */
        inform("pods", argv[1], NULL, "spec.nodeName=,spec.hostNetwork=false"),
        inform("pods", argv[1], "absent", NULL),
        inform("pods", "kube-public", NULL, NULL),
    };
    const size_t informer_count = sizeof informers / sizeof informers[0];
    check(lw_informer_add_index(secrets, "owner", lw_index_by_owner, NULL));

    const lw_controller_options options = {
        .size = sizeof options, .workers = 3, .on_error = print_error};
    lw_controller *controllers[2];
    check(lw_controller_new(&controllers[0], informers[0], scale, NULL, &options));
    check(lw_controller_new(&controllers[1], informers[1], advance, NULL, &options));
    check(lw_controller_owns(controllers[0], secrets, NULL));
    for (size_t i = 3; i < informer_count; i++)
        check(lw_controller_watches(controllers[1], informers[i], NULL, NULL));
    check(lw_controller_run_all(running, controllers, 2));
    check(lw_recorder_flush(NULL, recorder));

    lw_controller_free(controllers[0]);
    lw_controller_free(controllers[1]);
    for (size_t i = 0; i < informer_count; i++)
        lw_informer_unref(informers[i]);
    lw_recorder_free(recorder);
    lw_client_free(client);
    lw_context_free(running);
    return EXIT_SUCCESS;
}
