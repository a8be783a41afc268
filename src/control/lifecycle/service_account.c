/* Keeps a service account named "default" in each namespace. */
#include "lifecycle/lifecycle.h"

#include "support.h"

#define SERVICE_ACCOUNTS "v1/serviceaccounts"
#define DEFAULT_NAME "default"

typedef struct account_keeper {
    const control *shared;
    lw_informer *accounts;
} account_keeper;

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const account_keeper *self = argument;
    const lw_object *namespace = lw_request_object(request);
    if (!namespace || lw_object_is_being_deleted(namespace))
        return NULL;

    const lw_write_options options = control_write_options(self->shared, NULL);
    char *key = NULL;
    lw_object *account = NULL;
    lw_error *err = lw_key_new(&key, lw_object_name(namespace), DEFAULT_NAME);
    if (!err && !lw_informer_get(&account, self->accounts, key)) {
        err = lw_object_build(&account, "{metadata: {namespace: %s, name: %s}}",
                              lw_object_name(namespace), DEFAULT_NAME);
        if (!err)
            err = lw_create(NULL, ctx, self->shared->client, SERVICE_ACCOUNTS, account, &options);
    }
    lw_object_unref(account);
    lw_string_free(key);
    return lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS);
}

static void add_namespace(lw_keys *keys, const lw_object *account, void *argument) {
    (void)argument;
    if (same_text(lw_object_name(account), DEFAULT_NAME))
        lw_keys_add(keys, NULL, lw_object_namespace(account));
}

lw_error *service_account_controller_run(lw_context *ctx, const control *shared) {
    account_keeper self = {.shared = shared};
    lw_controller *controller = NULL;
    lw_error *err = control_informer(&self.accounts, ctx, shared, SERVICE_ACCOUNTS);
    if (!err)
        err = control_controller_new(&controller, ctx, "v1/namespaces", reconcile, &self);
    if (!err)
        err = lw_controller_watches(controller, self.accounts, add_namespace, NULL);
    if (!err)
        err = lw_controller_run(ctx, controller);

    lw_controller_free(controller);
    lw_informer_unref(self.accounts);
    return err;
}
