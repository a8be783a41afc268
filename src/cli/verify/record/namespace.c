/* The scratch namespace. Where no controller would empty and finalize it, this does. */
#include "internal.h"

#include "clock.h"
#include "errors.h"

#define NAMESPACES "v1/namespaces"
#define ACCOUNTS "v1/serviceaccounts"

enum {
    FIRST_CONTACT_MS = 3000,     /* enough for a restart, and soon enough for a wrong address */
    CONTROLLER_DELAY_MS = 12000, /* kube-controller-manager waits five seconds before it begins */
};

static lw_context *request_context(lw_context *parent) {
    lw_context *ctx = NULL;
    lw_error_free(lw_context_with_timeout(&ctx, parent, REQUEST_TIMEOUT_MS));
    return ctx;
}

static bool is_refusal(const lw_error *err) {
    return http_is_client_error(lw_error_code(err)) && lw_error_code(err) != HTTP_TOO_MANY_REQUESTS;
}

static lw_error *create(const verify_plan *plan, lw_client *client) {
    lw_object *body = NULL;
    lw_context *ctx = request_context(plan->running);
    lw_error *err = lw_object_build(&body, "{metadata: {name: %s}}", plan->namespace_name);
    if (!err)
        err = lw_create(NULL, ctx, client, NAMESPACES, body, NULL);
    lw_context_free(ctx);
    lw_object_unref(body);
    return err;
}

lw_error *verify_make_namespace(bool *may_exist, const verify_plan *plan) {
    int64_t began = clock_monotonic_ms();
    bool has_contact = false;
    for (size_t attempt = 0;; attempt++) {
        lw_error *err = create(plan, plan->clients.items[attempt % plan->clients.count]);
        if (*may_exist)
            err = lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS);
        *may_exist |= !err || lw_error_outcome_is_unknown(err);
        has_contact |= *may_exist || lw_error_code(err) != 0;

        bool is_late =
            attempt + 1 >= plan->clients.count &&
            clock_monotonic_ms() - began > (has_contact ? plan->patience_ms : FIRST_CONTACT_MS);
        if (!err || is_refusal(err) || is_late ||
            !lw_context_sleep(plan->loading, PAUSE_AFTER_FAILURE_MS))
            return lw_error_wrap(err, "cannot create the namespace %s", plan->namespace_name);
        lw_error_free(err);
    }
}

static lw_error *sweep(lw_context *ctx, lw_client *client, const char *resource, const char *name) {
    const lw_list_options all = {.size = sizeof all, .namespace_name = name};
    return lw_delete_collection(ctx, client, resource, &all, NULL);
}

/* Controllers give every namespace a service account, and report on their work in conditions. */
static lw_error *expects_controller(bool *out, lw_context *ctx, lw_client *client,
                                    const lw_object *terminating, int64_t waited_ms) {
    *out = lw_object_count(lw_object_get(terminating, "/status/conditions")) > 0;
    if (*out || waited_ms > CONTROLLER_DELAY_MS)
        return NULL;
    buffer key = {0};
    buffer_printf(&key, "%s/default", lw_object_name(terminating));
    lw_error *err = lw_get(NULL, ctx, client, ACCOUNTS, buffer_text(&key), NULL);
    buffer_free(&key);
    *out = !err;
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

static lw_error *finalize(lw_context *ctx, lw_client *client, const lw_object *terminating) {
    const lw_write_options options = {.size = sizeof options, .subresource = "finalize"};
    lw_object *released = NULL;
    lw_error *err = sweep(ctx, client, CONFIGMAPS, lw_object_name(terminating));
    if (!err)
        err = sweep(ctx, client, ACCOUNTS, lw_object_name(terminating));
    if (!err)
        err = lw_object_remove(&released, terminating, "/spec/finalizers");
    if (!err)
        err = lw_update(NULL, ctx, client, NAMESPACES, released, &options);
    lw_object_unref(released);
    return err;
}

/* Does whatever is due next. */
static lw_error *advance_removal(bool *is_gone, const verify_plan *plan, lw_client *client,
                                 int64_t waited_ms) {
    lw_context *ctx = request_context(plan->running);
    lw_object *current = NULL;
    bool should_wait = false;
    lw_error *err = lw_get(&current, ctx, client, NAMESPACES, plan->namespace_name, NULL);
    *is_gone = lw_error_is(err, LW_ERROR_NOT_FOUND);
    if (!err && !lw_object_has(current, "/metadata/deletionTimestamp")) {
        err = lw_delete(NULL, ctx, client, NAMESPACES, plan->namespace_name, NULL);
    } else if (!err) {
        err = expects_controller(&should_wait, ctx, client, current, waited_ms);
        if (!err && !should_wait)
            err = finalize(ctx, client, current);
    }
    lw_object_unref(current);
    lw_context_free(ctx);
    return lw_error_ignore(err, LW_ERROR_NOT_FOUND);
}

/* Asks each server that answers, in case they turn out not to be one cluster. */
lw_error *verify_remove_namespace(const verify_plan *plan) {
    int64_t began = clock_monotonic_ms();
    for (;;) {
        int64_t waited_ms = clock_monotonic_ms() - began;
        lw_error *err = NULL;
        bool is_gone_somewhere = false;
        bool is_left_somewhere = false;
        ARRAY_EACH(lw_client *const, client, plan->clients) {
            bool is_gone = false;
            lw_error_free(err);
            err = advance_removal(&is_gone, plan, *client, waited_ms);
            is_gone_somewhere |= is_gone;
            is_left_somewhere |= !is_gone && !err;
        }
        if (is_gone_somewhere && !is_left_somewhere) {
            lw_error_free(err);
            return NULL;
        }
        if (waited_ms - CONTROLLER_DELAY_MS > plan->patience_ms ||
            !lw_context_sleep(plan->running, PAUSE_AFTER_FAILURE_MS))
            return lw_error_wrap(err ? err : lw_error_new(LW_ERROR_TIMEOUT, "it is not gone yet"),
                                 "the namespace %s is left", plan->namespace_name);
        lw_error_free(err);
    }
}
