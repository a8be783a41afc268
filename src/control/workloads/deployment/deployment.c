/* A reconcile surveys the Deployment's ReplicaSets, plans one step, carries it out and reports. */
#include "workloads/deployment/deployment.h"

#include "workloads/dependents.h"
#include "workloads/deployment/sets.h"
#include "workloads/deployment/status.h"
#include "workloads/replica_set/replica_set.h"
#include "workloads/status.h"
#include "workloads/workload.h"

#include <stdio.h>

typedef struct deployment_controller {
    ownership sets;
    lw_informer *pods; /* a ReplicaSet's status leaves out those that are terminating */
} deployment_controller;

static lw_error *find_old_pod(bool *out, const deployment_controller *self, lw_request *request,
                              const rollout *plan) {
    lw_error *err = NULL;
    for (size_t i = 0; !err && !*out && i < plan->count; i++) {
        const lw_object *set = plan->sets[i].object;
        lw_snapshot *pods = NULL;
        if (&plan->sets[i] != plan->current)
            err = dependents_of(&pods, self->pods, lw_object_namespace(set), lw_object_uid(set));
        for (size_t j = 0; !*out && j < lw_snapshot_count(pods); j++)
            *out = !pod_has_ended(lw_snapshot_item(pods, j));
        dependents_pace(request, lw_snapshot_count(pods));
        lw_snapshot_free(pods);
    }
    return err;
}

static lw_error *report(lw_context *ctx, const control *self, lw_request *request,
                        const rollout *plan, set_creation creation) {
    lw_draft *draft = lw_draft_new(plan->deployment);
    requeue_at(request, rollout_report(draft, plan, creation, lw_now_ms()));
    return status_write(ctx, self, DEPLOYMENTS, plan->deployment, draft);
}

/* The count goes into the hash, so the next reconcile tries another name. */
static lw_error *count_collision(lw_context *ctx, const control *self,
                                 const lw_object *deployment) {
    lw_draft *draft = lw_draft_new(deployment);
    lw_draft_set(draft, "/status/collisionCount", "%I",
                 lw_object_integer(deployment, "/status/collisionCount", 0) + 1);
    return status_write(ctx, self, DEPLOYMENTS, deployment, draft);
}

static lw_error *begin_revision(lw_context *ctx, const control *self, lw_request *request,
                                const rollout *plan) {
    lw_object *created = NULL;
    lw_error *err = rollout_create_current(&created, ctx, self, plan);
    if (!err) {
        err = report(ctx, self, request, plan, (set_creation){.set = created});
    } else if (lw_error_is(err, LW_ERROR_ALREADY_EXISTS)) {
        lw_error_free(err);
        err = count_collision(ctx, self, plan->deployment);
    } else if (lw_error_has_cause(err, LW_CAUSE_NAMESPACE_TERMINATING)) {
        lw_error_free(err);
        err = NULL;
    } else if (is_refusal(err)) {
        lw_record(self->recorder, plan->deployment, LW_SEVERITY_WARNING, "ReplicaSetCreateError",
                  "Failed to create new replica set: %s", lw_error_message(err));
        lw_error_free(report(ctx, self, request, plan, (set_creation){.refusal = err}));
    }
    lw_object_unref(created);
    return err;
}

static lw_error *take_step(lw_context *ctx, const deployment_controller *self, lw_request *request,
                           rollout *plan) {
    const control *shared = self->sets.control;
    bool old_pods_remain = false;
    lw_error *err = NULL;
    if (deployment_recreates(plan->deployment) && rollout_old_sets_are_empty(plan))
        err = find_old_pod(&old_pods_remain, self, request, plan);
    if (err)
        return err;

    rollout_plan(plan, old_pods_remain);
    err = rollout_update_sets(ctx, shared, plan);
    if (err)
        return err;
    if (plan->current && !plan->current->object)
        return begin_revision(ctx, shared, request, plan);
    return report(ctx, shared, request, plan, (set_creation){0});
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    const deployment_controller *self = argument;
    const lw_object *deployment = lw_request_object(request);
    lw_snapshot *sets = NULL;
    lw_error *err = deployment ? dependents_claim(&sets, ctx, &self->sets, deployment) : NULL;
    if (!sets)
        return err;

    rollout plan;
    err = rollout_survey(&plan, deployment, sets);
    if (!err && lw_object_is_being_deleted(deployment))
        err = report(ctx, self->sets.control, request, &plan, (set_creation){0});
    else if (!err)
        err = take_step(ctx, self, request, &plan);
    rollout_release(&plan);
    lw_snapshot_free(sets);
    return err;
}

static bool has_stopped(const lw_change *change, void *unused) {
    (void)unused;
    const lw_object *pod = lw_change_object(change);
    const lw_object *old = lw_change_old_object(change);
    return lw_change_type(change) == LW_EVENT_DELETED || pod_has_ended(pod) ||
           (old && !lw_object_equal(lw_object_controller(pod), lw_object_controller(old)));
}

/* By name alone, since a needless reconcile does no harm. NULL if there is none. */
static lw_object *find_controller(lw_informer *owners, const lw_object *dependent) {
    object_key key;
    snprintf(key.text, sizeof key.text, "%s/%s", lw_object_namespace(dependent),
             lw_object_string(lw_object_controller(dependent), "/name", ""));
    lw_object *owner = NULL;
    lw_informer_get(&owner, owners, key.text);
    return owner;
}

static void map_to_recreating_deployment(lw_keys *keys, const lw_object *pod, void *argument) {
    const deployment_controller *self = argument;
    lw_object *set = find_controller(self->sets.dependents, pod);
    lw_object *deployment = find_controller(self->sets.owners, set);
    if (deployment_recreates(deployment))
        lw_keys_add(keys, lw_object_namespace(deployment), lw_object_name(deployment));
    lw_object_unref(deployment);
    lw_object_unref(set);
}

lw_error *deployment_run(lw_context *ctx, const control *shared) {
    deployment_controller self = {
        .sets = {.control = shared,
                 .owner_resource = DEPLOYMENTS,
                 .dependent_resource = REPLICA_SETS},
    };
    lw_controller *controller = NULL;
    lw_error *err = ownership_open(&self.sets, ctx);
    if (!err)
        err = control_informer(&self.pods, ctx, shared, PODS);
    if (!err)
        err = dependents_index(self.pods);
    if (!err)
        err = ownership_controller_new(&controller, &self.sets, reconcile);
    if (!err)
        err =
            lw_controller_watches(controller, self.pods, map_to_recreating_deployment, has_stopped);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    lw_informer_unref(self.pods);
    ownership_close(&self.sets);
    return err;
}
