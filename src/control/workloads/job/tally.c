#include "workloads/job/tally.h"

#include <stdlib.h>

static int compare_uids(const void *a, const void *b) {
    return strcmp(((const job_member *)a)->uid, ((const job_member *)b)->uid);
}

static int compare_indexes(const void *a, const void *b) {
    int order = compare_integers(((const job_member *)a)->index, ((const job_member *)b)->index);
    return order != 0 ? order : compare_uids(a, b);
}

static pod_fate fate_of(const job_member *member, const lw_object *job) {
    if (member->is_active || (member->is_terminating && job_awaits_terminating_pods(job)))
        return FATE_NONE;
    if (job_is_indexed_mode(job) && member->index == NO_INDEX)
        return FATE_VOID;
    if (text_at_equals(member->pod, "/status/phase", "Succeeded"))
        return FATE_SUCCEEDED;
    return job_pod_ruling(member->pod, job).action == FAILURE_IGNORE ? FATE_EXCUSED : FATE_FAILED;
}

static void add_member(job_tally *self, const lw_object *pod) {
    bool is_tracked = lw_object_has_finalizer(pod, TRACKING_FINALIZER);
    bool has_ended = pod_has_ended(pod);
    if (has_ended && !is_tracked)
        return;
    bool is_leaving = lw_object_is_being_deleted(pod);
    job_member *member = &self->members[self->member_count++];
    *member = (job_member){
        .pod = pod,
        .uid = lw_object_uid(pod),
        .index = job_pod_index(pod, self->job),
        .is_tracked = is_tracked,
        .is_active = !has_ended && !is_leaving,
        .is_terminating = !has_ended && is_leaving,
    };
    member->fate = is_tracked ? fate_of(member, self->job) : FATE_NONE;
    self->active += member->is_active;
    self->ready += member->is_active && pod_is_ready(pod);
    self->terminating += member->is_terminating;
    self->tracked += is_tracked;
}

/* Returns how many of the listed pods have lost their finalizer. The rest keep the fate that they
 * were listed with, whatever became of them since. The members must be in the order of their uids.
 */
static int64_t read_list(job_tally *self, const char *pointer, pod_fate fate) {
    const lw_object *uids = lw_object_get(self->job, pointer);
    int64_t released = 0;
    for (size_t i = 0; i < lw_object_count(uids); i++) {
        const job_member wanted = {.uid = lw_object_string(lw_object_item(uids, i), "", "")};
        job_member *found =
            bsearch(&wanted, self->members, self->member_count, sizeof wanted, compare_uids);
        if (found && found->is_tracked) {
            found->is_listed = true;
            found->fate = fate;
        } else {
            released++;
        }
    }
    return released;
}

static void count_fates(job_tally *self) {
    qsort(self->members, self->member_count, sizeof *self->members, compare_uids);
    self->counted_successes =
        lw_object_integer(self->job, "/status/succeeded", 0) +
        read_list(self, "/status/uncountedTerminatedPods/succeeded", FATE_SUCCEEDED);
    self->counted_failures = lw_object_integer(self->job, "/status/failed", 0) +
                             read_list(self, "/status/uncountedTerminatedPods/failed", FATE_FAILED);

    self->successes = self->counted_successes;
    self->failures = self->counted_failures;
    for (size_t i = 0; i < self->member_count; i++) {
        self->successes += self->members[i].fate == FATE_SUCCEEDED;
        self->failures += self->members[i].fate == FATE_FAILED;
    }
}

static bool fails_its_index(const job_member *member, const lw_object *job) {
    return member->fate == FATE_FAILED && !member->is_listed && job_limits_each_index(job) &&
           (job_pod_ruling(member->pod, job).action == FAILURE_FAIL_INDEX ||
            job_pod_index_failures(member->pod, job).counted >
                lw_object_integer(job, "/spec/backoffLimitPerIndex", 0));
}

static lw_error *count_indexes_of(job_tally *self) {
    const lw_object *job = self->job;
    int64_t end = lw_object_integer(job, "/spec/completions", 0);
    qsort(self->members, self->member_count, sizeof *self->members, compare_indexes);

    lw_error *err = index_set_add_text(&self->completed_indexes,
                                       lw_object_string(job, "/status/completedIndexes", ""), end);
    if (!err)
        err = index_set_add_text(&self->failed_indexes,
                                 lw_object_string(job, "/status/failedIndexes", ""), end);
    for (size_t i = 0; !err && i < self->member_count; i++) {
        const job_member *each = &self->members[i];
        if (each->index == NO_INDEX || job_index_is_settled(self, each->index))
            continue;
        if (each->fate == FATE_SUCCEEDED)
            err = index_set_add(&self->completed_indexes, each->index);
        else if (fails_its_index(each, job))
            err = index_set_add(&self->failed_indexes, each->index);
    }
    self->successes = index_set_count(&self->completed_indexes);
    self->counted_successes = self->successes;
    return err;
}

lw_error *job_tally_make(job_tally *out, const lw_object *job, pod_list pods) {
    *out = (job_tally){.job = job, .members = calloc(pods.count + 1, sizeof(job_member))};
    if (!out->members)
        return out_of_memory();
    for (size_t i = 0; i < pods.count; i++)
        add_member(out, pods.items[i]);
    count_fates(out);
    return job_is_indexed_mode(job) ? count_indexes_of(out) : NULL;
}

void job_tally_clear(job_tally *tally) {
    index_set_clear(&tally->completed_indexes);
    index_set_clear(&tally->failed_indexes);
    free(tally->members);
}
