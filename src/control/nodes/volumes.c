/* Gives a volume, which stores nothing, to each claim that does not care where it comes from, and
 * deletes the volume when the claim has gone. A reconcile takes one step, and its write brings the
 * next: make the volume, mark it Bound, name it in the claim, mark the claim Bound. */
#include "nodes/nodes.h"

#include <stdio.h>

#define DRIVER "simulated.listwatch"
#define BY_CLAIM "simulated volumes by claim"

enum {
    NAME_SIZE = 64
};

typedef struct provisioner {
    const control *shared;
    lw_informer *volumes;
} provisioner;

static void add_claim(lw_keys *keys, const lw_object *volume, void *unused) {
    (void)unused;
    if (same_text(lw_object_string(volume, "/spec/csi/driver", ""), DRIVER))
        lw_keys_add(keys, lw_object_string(volume, "/spec/claimRef/namespace", NULL),
                    lw_object_string(volume, "/spec/claimRef/name", NULL));
}

static bool takes_any_volume(const lw_object *claim) {
    return claim && !lw_object_is_being_deleted(claim) &&
           !lw_object_has(claim, "/spec/storageClassName") &&
           !lw_object_annotation(claim, "volume.beta.kubernetes.io/storage-class") &&
           !lw_object_has(claim, "/spec/volumeName") && !lw_object_has(claim, "/spec/selector");
}

static lw_error *provision(lw_context *ctx, const control *shared, const lw_object *claim) {
    const lw_write_options options = control_write_options(shared, NULL);
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "pvc-%s", lw_object_uid(claim));
    lw_object *volume = NULL;
    lw_error *err = lw_object_build(
        &volume,
        "{metadata: {name: %s, labels: {%s: 'true'}},"
        " spec: {capacity: {storage: %o}, accessModes: %o, volumeMode: %o,"
        "  persistentVolumeReclaimPolicy: 'Delete', csi: {driver: %s, volumeHandle: %s},"
        "  claimRef: {apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: %s, name: %s,"
        "   uid: %s}}}",
        name, SIMULATED_LABEL, lw_object_get(claim, "/spec/resources/requests/storage"),
        lw_object_get(claim, "/spec/accessModes"), lw_object_get(claim, "/spec/volumeMode"), DRIVER,
        name, lw_object_namespace(claim), lw_object_name(claim), lw_object_uid(claim));
    if (!err)
        err = lw_create(NULL, ctx, shared->client, VOLUMES, volume, &options);
    lw_object_unref(volume);
    return lw_error_ignore(err, LW_ERROR_ALREADY_EXISTS);
}

static bool is_in_phase(const lw_object *object, const char *phase) {
    return same_text(lw_object_string(object, "/status/phase", ""), phase);
}

static lw_error *set_phase(lw_context *ctx, const control *shared, const lw_object *volume,
                           const char *phase) {
    lw_draft *draft = lw_draft_new(volume);
    lw_draft_set(draft, "/status/phase", "%s", phase);
    return status_write(ctx, shared, VOLUMES, volume, draft);
}

static lw_error *bind_claim(lw_context *ctx, const control *shared, const lw_object *claim,
                            const lw_object *volume) {
    if (!is_in_phase(volume, "Bound"))
        return set_phase(ctx, shared, volume, "Bound");
    if (is_in_phase(claim, "Bound"))
        return NULL;

    lw_draft *draft = lw_draft_new(claim);
    if (!lw_object_has(claim, "/spec/volumeName")) {
        lw_draft_merge(draft,
                       "{metadata: {annotations: {'pv.kubernetes.io/bind-completed': 'yes'}},"
                       " spec: {volumeName: %s}}",
                       lw_object_name(volume));
        return control_update(ctx, shared, CLAIMS, claim, draft);
    }
    lw_draft_merge(draft, "{status: {phase: 'Bound', capacity: %o, accessModes: %o}}",
                   lw_object_get(volume, "/spec/capacity"),
                   lw_object_get(volume, "/spec/accessModes"));
    return status_write(ctx, shared, CLAIMS, claim, draft);
}

static lw_error *release(lw_context *ctx, const control *shared, const lw_object *volume) {
    if (!is_in_phase(volume, "Released"))
        return set_phase(ctx, shared, volume, "Released");
    if (lw_object_is_being_deleted(volume) ||
        !same_text(lw_object_string(volume, "/spec/persistentVolumeReclaimPolicy", ""), "Delete"))
        return NULL;
    const lw_delete_options options = {.size = sizeof options, .uid = lw_object_uid(volume)};
    return lw_delete(NULL, ctx, shared->client, VOLUMES, lw_object_name(volume), &options);
}

/* Somebody else may have bound the claim first. */
static bool serves(const lw_object *volume, const lw_object *claim) {
    const char *name = lw_object_name(volume);
    return claim &&
           same_text(lw_object_string(volume, "/spec/claimRef/uid", ""), lw_object_uid(claim)) &&
           same_text(lw_object_string(claim, "/spec/volumeName", name), name);
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const provisioner *self = argument;
    const lw_object *claim = lw_request_object(request);
    bool has_volume = false;
    lw_snapshot *volumes = NULL;
    lw_error *err = lw_informer_lookup(&volumes, self->volumes, BY_CLAIM, lw_request_key(request));
    for (size_t i = 0; !err && i < lw_snapshot_count(volumes); i++) {
        const lw_object *volume = lw_snapshot_item(volumes, i);
        has_volume |= serves(volume, claim);
        err = serves(volume, claim) ? bind_claim(ctx, self->shared, claim, volume)
                                    : release(ctx, self->shared, volume);
    }
    if (!err && !has_volume && takes_any_volume(claim))
        err = provision(ctx, self->shared, claim);
    lw_snapshot_free(volumes);
    return err;
}

lw_error *simulated_volumes_run(lw_context *ctx, const control *shared) {
    if (shared->node_count == 0)
        return NULL;
    provisioner self = {.shared = shared};
    lw_controller *controller = NULL;
    lw_error *err = control_informer(&self.volumes, ctx, shared, VOLUMES);
    if (!err)
        err = lw_informer_add_index(self.volumes, BY_CLAIM, add_claim, NULL);
    if (!err)
        err = control_controller_new(&controller, ctx, CLAIMS, reconcile, &self);
    if (!err)
        err = lw_controller_watches(controller, self.volumes, add_claim, NULL);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    lw_informer_unref(self.volumes);
    return err;
}
