/* A reconcile makes a plan, stores the status that goes with it, and only then touches pods. The
 * status write is guarded by the Job's version, so a plan from a stale Job goes no further.
 * tally.h tells how each pod comes to be counted once. */
#include "workloads/job/job.h"

#include "workloads/dependents.h"
#include "workloads/job/finalizers.h"
#include "workloads/job/plan.h"
#include "workloads/pod_writes.h"

#define TRACKED_BY_JOB "tracked by job"

typedef struct jobs {
    ownership pods;
    failure_log failures;
} jobs;

static bool has_become(const lw_object *job, const lw_object *old, const char *type,
                       lw_condition_status status) {
    return lw_object_condition_status(job, type) == status &&
           lw_object_condition_status(old, type) != status;
}

static void record_changes(lw_recorder *recorder, const lw_object *job, const lw_object *old) {
    if (has_become(job, old, "Suspended", LW_CONDITION_TRUE))
        lw_record(recorder, job, LW_SEVERITY_NORMAL, "Suspended", "Job suspended");
    if (has_become(job, old, "Suspended", LW_CONDITION_FALSE))
        lw_record(recorder, job, LW_SEVERITY_NORMAL, "Resumed", "Job resumed");
    if (has_become(job, old, job_success.final, LW_CONDITION_TRUE))
        lw_record(recorder, job, LW_SEVERITY_NORMAL, "Completed", "Job completed");
    if (has_become(job, old, job_failure.final, LW_CONDITION_TRUE)) {
        const lw_object *failure = job_final_condition(job);
        lw_record(recorder, job, LW_SEVERITY_WARNING,
                  lw_object_string(failure, "/reason", "Failed"), "%s",
                  lw_object_string(failure, "/message", ""));
    }
}

static lw_error *store_status(lw_context *ctx, const control *self, const lw_object *job,
                              const lw_object *old) {
    if (job == old)
        return NULL;
    const lw_write_options options = control_write_options(self, "status");
    lw_error *err = lw_update(NULL, ctx, self->client, JOBS, job, &options);
    if (!err)
        record_changes(self->recorder, job, old);
    return err;
}

static lw_error *create_pods(lw_context *ctx, const control *self, const job_plan *plan) {
    lw_object *pods[MOST_CREATIONS];
    size_t count = 0;
    lw_error *err = NULL;
    while (!err && count < plan->opening_count) {
        job_opening opening = plan->openings[count];
        err = job_pod_new(&pods[count], plan->job, opening.index, opening.predecessor);
        count += !err;
    }
    if (!err)
        err = pods_create(ctx, self, plan->job, (const lw_object *const *)pods, count);
    while (count > 0)
        lw_object_unref(pods[--count]);
    return err;
}

static lw_error *carry_out(lw_context *ctx, const control *self, const job_plan *plan) {
    lw_error *err = job_finalizers_edit(ctx, self, plan->releases, FINALIZER_REMOVE);
    if (!err)
        err = job_finalizers_edit(ctx, self, plan->withdrawals, FINALIZER_REMOVE_IF_UNCHANGED);
    if (!err)
        err = pods_delete(ctx, self, plan->job, plan->deletions.items, plan->deletions.count);
    if (!err)
        err = job_finalizers_edit(ctx, self, plan->enrolments, FINALIZER_ADD_IF_UNCHANGED);
    return err ? err : create_pods(ctx, self, plan);
}

static lw_error *manage(lw_context *ctx, jobs *self, lw_request *request, pod_list pods) {
    const lw_object *job = lw_request_object(request);
    int64_t now_ms = lw_now_ms();
    job_plan plan;
    lw_error *err =
        job_plan_make(&plan, job, pods, failure_log_get(&self->failures, job, "", now_ms), now_ms);
    requeue_at(request, plan.wake_ms);
    if (!err)
        err = store_status(ctx, self->pods.control, plan.job, job);
    if (!err)
        err = failure_log_put(&self->failures, job, "", plan.streak, now_ms);
    if (!err)
        err = carry_out(ctx, self->pods.control, &plan);
    dependents_pace(request, pods.count);
    job_plan_clear(&plan);
    return err;
}

static lw_error *advance(lw_context *ctx, jobs *self, lw_request *request) {
    lw_snapshot *owned = NULL;
    pod_list pods = {0};
    lw_error *err = dependents_claim(&owned, ctx, &self->pods, lw_request_object(request));
    if (owned)
        err = pod_list_of(&pods, owned);
    if (owned && !err)
        err = manage(ctx, self, request, pods);
    pod_list_clear(&pods);
    lw_snapshot_free(owned);
    return err;
}

static lw_error *expire(lw_context *ctx, const control *self, lw_request *request) {
    const lw_object *job = lw_request_object(request);
    int64_t seconds = lw_object_integer(job, "/spec/ttlSecondsAfterFinished", -1);
    int64_t finished_ms = lw_object_time_ms(job_final_condition(job), "/lastTransitionTime", -1);
    if (seconds < 0 || finished_ms < 0 || lw_object_is_being_deleted(job))
        return NULL;
    int64_t expiry_ms = finished_ms + seconds * MILLISECONDS_PER_SECOND;
    if (expiry_ms <= lw_now_ms())
        return delete_unchanged(ctx, self, JOBS, job, "Foreground");
    requeue_at(request, expiry_ms);
    return NULL;
}

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    jobs *self = argument;
    const char *key = lw_request_key(request);
    const lw_object *job = lw_request_object(request);

    lw_snapshot *tracked = NULL;
    lw_error *err = lw_informer_lookup(&tracked, self->pods.dependents, TRACKED_BY_JOB, key);
    if (!err)
        err = job_finalizers_sweep(ctx, self->pods.control, key, job, tracked);
    lw_snapshot_free(tracked);

    if (job_final_condition(job))
        return first_error(err, expire(ctx, self->pods.control, request));
    if (job && job_is_managed_here(job))
        return first_error(err, advance(ctx, self, request));
    return err;
}

lw_error *job_run(lw_context *ctx, const control *shared) {
    jobs self = {.pods = {shared, JOBS, PODS}, .failures = FAILURE_LOG_INITIALIZER};
    lw_controller *controller = NULL;
    lw_error *err = ownership_open(&self.pods, ctx);
    if (!err)
        err = lw_informer_add_index(self.pods.dependents, TRACKED_BY_JOB, job_finalizers_key, NULL);
    if (!err)
        err = ownership_controller_new(&controller, &self.pods, reconcile);
    if (!err)
        err = lw_controller_watches(controller, self.pods.dependents, job_finalizers_key, NULL);
    if (!err)
        err = lw_controller_run(ctx, controller);
    lw_controller_free(controller);
    ownership_close(&self.pods);
    failure_log_destroy(&self.failures);
    return err;
}
