/* The server gives each claim, volume and attributes class a finalizer, so that it is not deleted
 * while in use. This removes the finalizer when it no longer is. */
#include "lifecycle/lifecycle.h"

#include "support.h"

#include <stdio.h>

#define CLASSES "storage.k8s.io/v1/volumeattributesclasses"
#define BY_USED "protected objects in use"

enum {
    KIND_COUNT = 3,
    MOST_USERS = 2,
    NAME_SIZE = 512,
};

typedef struct protected_kind {
    const char *resource;
    const char *finalizer;
    const char *users[MOST_USERS]; /* the resources whose objects can keep one in use */
    lw_key_function *add_used;     /* gives the keys of what one of those does */
} protected_kind;

typedef struct protector {
    const control *shared;
    const protected_kind *kind;
    lw_informer *users[MOST_USERS];
} protector;

/* The claim that a pod keeps in use through its volume at `index`, or NULL. */
static const char *claim_in_use(char generated[NAME_SIZE], const lw_object *pod, size_t index) {
    const lw_object *volume = lw_object_item(lw_object_get(pod, "/spec/volumes"), index);
    if (!lw_object_has(pod, "/spec/nodeName"))
        return NULL;
    if (!lw_object_has(volume, "/ephemeral"))
        return lw_object_string(volume, "/persistentVolumeClaim/claimName", NULL);

    /* The pod owns this one, and may be waiting for it to go. */
    if (lw_object_integer(pod, "/metadata/deletionGracePeriodSeconds", -1) == 0)
        return NULL;
    snprintf(generated, NAME_SIZE, "%s-%s", lw_object_name(pod),
             lw_object_string(volume, "/name", ""));
    return generated;
}

static size_t count_volumes(const lw_object *pod) {
    return lw_object_count(lw_object_get(pod, "/spec/volumes"));
}

static void add_claims(lw_keys *keys, const lw_object *pod, void *argument) {
    (void)argument;
    char generated[NAME_SIZE];
    for (size_t i = 0; i < count_volumes(pod); i++)
        lw_keys_add(keys, lw_object_namespace(pod), claim_in_use(generated, pod, i));
}

/* The cache may not show a pod that was scheduled a moment ago. */
static lw_error *ask_server(bool *is_used, lw_context *ctx, lw_client *client,
                            const lw_object *claim) {
    const lw_list_options options = {
        .size = sizeof options,
        .namespace_name = lw_object_namespace(claim),
    };
    lw_list *pods = NULL;
    lw_object *pod = NULL;
    lw_error *err = lw_list_open(&pods, ctx, client, PODS, &options);
    while (!err && !*is_used && !(err = lw_list_next(&pod, ctx, pods)) && pod) {
        for (size_t i = 0; i < count_volumes(pod); i++) {
            char generated[NAME_SIZE];
            const char *name = claim_in_use(generated, pod, i);
            *is_used |= name && same_text(name, lw_object_name(claim));
        }
        lw_object_unref(pod);
    }
    lw_list_free(pods);
    return err;
}

static void add_classes(lw_keys *keys, const lw_object *user, void *argument) {
    (void)argument;
    static const char *const pointers[] = {
        "/spec/volumeAttributesClassName",
        "/status/currentVolumeAttributesClassName",
        "/status/modifyVolumeStatus/targetVolumeAttributesClassName",
    };
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++)
        lw_keys_add(keys, NULL, lw_object_string(user, pointers[i], NULL));
}

static const protected_kind kinds[KIND_COUNT] = {
    {CLAIMS, "kubernetes.io/pvc-protection", {PODS}, add_claims},
    {VOLUMES, "kubernetes.io/pv-protection", {NULL}, NULL},
    {CLASSES, "kubernetes.io/vac-protection", {CLAIMS, VOLUMES}, add_classes},
};

static lw_error *check_use(bool *is_used, const protector *self, const char *key,
                           const lw_object *object) {
    *is_used = same_text(self->kind->resource, VOLUMES) &&
               same_text(lw_object_string(object, "/status/phase", ""), "Bound");
    lw_error *err = NULL;
    for (size_t i = 0; !err && i < MOST_USERS && self->users[i]; i++) {
        lw_snapshot *users = NULL;
        err = lw_informer_lookup(&users, self->users[i], BY_USED, key);
        *is_used |= !err && lw_snapshot_count(users) > 0;
        lw_snapshot_free(users);
    }
    return err;
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const protector *self = argument;
    const lw_object *object = lw_request_object(request);
    if (!lw_object_is_being_deleted(object) ||
        !lw_object_has_finalizer(object, self->kind->finalizer))
        return NULL;

    bool is_used = false;
    lw_object *edited = NULL;
    lw_error *err = check_use(&is_used, self, lw_request_key(request), object);
    if (!err && !is_used && same_text(self->kind->resource, CLAIMS))
        err = ask_server(&is_used, ctx, self->shared->client, object);
    if (!err && !is_used)
        err = lw_object_remove_finalizer(&edited, object, self->kind->finalizer);
    if (edited)
        err = control_patch_metadata(ctx, self->shared, self->kind->resource, object, "finalizers",
                                     lw_object_get(edited, "/metadata/finalizers"));
    lw_object_unref(edited);
    return err;
}

static lw_error *make_controller(lw_controller **out, lw_context *ctx, protector *self) {
    const protected_kind *kind = self->kind;
    lw_error *err = control_controller_new(out, ctx, kind->resource, reconcile, self);
    for (size_t i = 0; !err && i < MOST_USERS && kind->users[i]; i++) {
        err = control_informer(&self->users[i], ctx, self->shared, kind->users[i]);
        if (!err)
            err = lw_informer_add_index(self->users[i], BY_USED, kind->add_used, NULL);
        if (!err)
            err = lw_controller_watches(*out, self->users[i], kind->add_used, NULL);
    }
    return err;
}

lw_error *volume_protection_run(lw_context *ctx, const control *shared) {
    /* Before Kubernetes 1.34 there are no classes. */
    lw_error *err = lw_discover(NULL, ctx, shared->client, CLASSES);
    size_t count = lw_error_is(err, LW_ERROR_NO_SUCH_RESOURCE) ? KIND_COUNT - 1 : KIND_COUNT;
    err = lw_error_ignore(err, LW_ERROR_NO_SUCH_RESOURCE);

    protector protectors[KIND_COUNT] = {0};
    lw_controller *controllers[KIND_COUNT] = {0};
    for (size_t i = 0; !err && i < count; i++) {
        protectors[i] = (protector){.shared = shared, .kind = &kinds[i]};
        err = make_controller(&controllers[i], ctx, &protectors[i]);
    }
    if (!err)
        err = lw_controller_run_all(ctx, controllers, count);

    for (size_t i = 0; i < count; i++) {
        lw_controller_free(controllers[i]);
        for (size_t user = 0; user < MOST_USERS; user++)
            lw_informer_unref(protectors[i].users[user]);
    }
    return err;
}
