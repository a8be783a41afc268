#include "workloads/job/plan.h"

#include "workloads/job/status.h"
#include "workloads/replica_set/victims.h"

enum {
    MOST_LISTED = 500, /* keeps the status to about 20 KB */
    FIRST_RETRY_MS = 10 * 1000,
    LONGEST_RETRY_MS = 10 * 60 * 1000,
};

typedef struct planner {
    job_plan *plan;
    job_tally tally;
    job_verdict verdict;
    bool is_ending; /* it has a verdict, or is being deleted */
    int64_t now_ms;
} planner;

/* The members that share an index. */
typedef struct index_group {
    const job_member *members;
    size_t count;
} index_group;

static index_group group_at(const job_tally *tally, int64_t index) {
    size_t low = 0;
    for (size_t high = tally->member_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tally->members[middle].index < index)
            low = middle + 1;
        else
            high = middle;
    }
    index_group group = {&tally->members[low], 0};
    while (low + group.count < tally->member_count && group.members[group.count].index == index)
        group.count++;
    return group;
}

static bool is_occupied(index_group group, const lw_object *job) {
    for (size_t i = 0; i < group.count; i++) {
        if (group.members[i].is_active ||
            (group.members[i].is_terminating && job_awaits_terminating_pods(job)))
            return true;
    }
    return false;
}

static failure_streak index_streak(const lw_object *pod, const lw_object *job) {
    index_failures failures = job_pod_index_failures(pod, job);
    return (failure_streak){failures.counted + failures.ignored, pod ? job_pod_ended_at(pod) : 0};
}

/* Under backoffLimitPerIndex, the latest failed pod of an index that awaits another; or NULL. */
static const lw_object *predecessor_at(const planner *self, int64_t index) {
    const lw_object *job = self->tally.job;
    if (!job_limits_each_index(job) || self->is_ending || job_index_is_settled(&self->tally, index))
        return NULL;
    index_group group = group_at(&self->tally, index);
    const lw_object *latest = NULL;
    for (size_t i = 0; i < group.count; i++) {
        const job_member *each = &group.members[i];
        if (job_member_has_failed(each) &&
            index_streak(each->pod, job).count > index_streak(latest, job).count)
            latest = each->pod;
    }
    return is_occupied(group, job) ? NULL : latest;
}

/* A success ends the streak, and the failures after it begin another. */
static void extend_streak(const planner *self) {
    const job_tally *tally = &self->tally;
    failure_streak *streak = &self->plan->streak;
    int64_t success_ms = INT64_MIN;
    for (size_t i = 0; i < tally->member_count; i++) {
        const job_member *each = &tally->members[i];
        if (each->fate == FATE_SUCCEEDED && !each->is_listed) {
            success_ms = greatest(success_ms, job_pod_ended_at(each->pod));
            *streak = (failure_streak){0};
        }
    }
    for (size_t i = 0; i < tally->member_count; i++) {
        const job_member *each = &tally->members[i];
        if (!job_member_has_failed(each) || each->is_listed)
            continue;
        int64_t ended_ms = least(job_pod_ended_at(each->pod), self->now_ms);
        if (ended_ms > success_ms)
            *streak = (failure_streak){streak->count + 1, greatest(streak->latest_ms, ended_ms)};
    }
}

/* The pods that a failure cuts short count as failed. */
static void end_members(planner *self) {
    for (size_t i = 0; i < self->tally.member_count; i++) {
        job_member *each = &self->tally.members[i];
        if (each->is_tracked && each->fate == FATE_NONE)
            each->fate = self->verdict.ending == &job_failure ? FATE_FAILED : FATE_VOID;
        if (each->is_active && self->verdict.ending)
            pod_list_add(&self->plan->deletions, each->pod);
    }
}

static void list_and_release(planner *self) {
    bool is_indexed = job_is_indexed_mode(self->tally.job);
    size_t listed = 0;
    for (size_t i = 0; i < self->tally.member_count; i++)
        listed += self->tally.members[i].is_listed;

    for (size_t i = 0; i < self->tally.member_count; i++) {
        job_member *each = &self->tally.members[i];
        if (each->fate == FATE_NONE ||
            (job_member_has_failed(each) && each->pod == predecessor_at(self, each->index)))
            continue;
        bool needs_list =
            each->fate == FATE_FAILED || (each->fate == FATE_SUCCEEDED && !is_indexed);
        if (needs_list && !each->is_listed && listed++ < MOST_LISTED)
            each->is_listed = true;
        if (each->is_listed || !needs_list)
            pod_list_add(&self->plan->releases, each->pod);
    }
}

static int64_t wanted_active(const job_tally *tally) {
    const lw_object *job = tally->job;
    int64_t parallelism = lw_object_integer(job, "/spec/parallelism", 1);
    if (job_is_suspended(job))
        return 0;
    if (!lw_object_has(job, "/spec/completions"))
        return tally->successes > 0 ? tally->active : parallelism;
    return least(parallelism, lw_object_integer(job, "/spec/completions", 0) - tally->successes);
}

/* Adds the active pods that have no index, or no use at theirs, to the deletions, and the others to
 * `rest`. Of two with one index, a ready one stays. */
static void sort_out_indexes(const planner *self, pod_list *rest) {
    const job_tally *tally = &self->tally;
    bool is_indexed = job_is_indexed_mode(tally->job);
    int64_t taken = NO_INDEX;
    for (size_t i = 0; i < tally->member_count; i++) {
        const job_member *each = &tally->members[i];
        if (!each->is_active)
            continue;
        bool is_useless =
            is_indexed && (each->index == NO_INDEX || job_index_is_settled(tally, each->index));
        if (!is_useless && (!is_indexed || each->index != taken)) {
            pod_list_add(rest, each->pod);
            taken = each->index;
        } else if (!is_useless && pod_is_ready(each->pod)) {
            pod_list_add(&self->plan->deletions, rest->items[rest->count - 1]);
            rest->items[rest->count - 1] = each->pod;
        } else {
            pod_list_add(&self->plan->deletions, each->pod);
        }
    }
}

/* A pod that the Job itself takes back is no failure, so it loses the finalizer first. */
static lw_error *remove_surplus(const planner *self) {
    job_plan *plan = self->plan;
    pod_list rest = {0};
    if (!pod_list_reserve(&rest, self->tally.member_count))
        return out_of_memory();
    sort_out_indexes(self, &rest);

    int64_t surplus = (int64_t)rest.count - wanted_active(&self->tally);
    lw_error *err =
        surplus > 0 ? victims_sort(rest, (pod_list){0}, self->tally.job, self->now_ms) : NULL;
    for (size_t i = 0; i < rest.count; i++) {
        if ((int64_t)i < surplus)
            pod_list_add(&plan->deletions, rest.items[i]);
        else if (!lw_object_has_finalizer(rest.items[i], TRACKING_FINALIZER))
            pod_list_add(&plan->enrolments, rest.items[i]);
    }
    for (size_t i = 0; i < plan->deletions.count; i++) {
        if (lw_object_has_finalizer(plan->deletions.items[i], TRACKING_FINALIZER))
            pod_list_add(&plan->withdrawals, plan->deletions.items[i]);
    }
    pod_list_clear(&rest);
    return err;
}

static void open_when_due(const planner *self, job_opening opening) {
    job_plan *plan = self->plan;
    const lw_object *job = self->tally.job;
    failure_streak streak =
        job_limits_each_index(job) ? index_streak(opening.predecessor, job) : plan->streak;
    int64_t due_ms = failure_streak_retry_ms(streak, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    if (due_ms > self->now_ms)
        plan->wake_ms = least(plan->wake_ms, due_ms);
    else
        plan->openings[plan->opening_count++] = opening;
}

/* The lowest index from `index` on that is neither settled nor being worked on. */
static int64_t next_open_index(const job_tally *tally, int64_t index) {
    for (;; index++) {
        index = index_set_skip(&tally->completed_indexes, index);
        if (index_set_has(&tally->failed_indexes, index))
            index = index_set_skip(&tally->failed_indexes, index) - 1;
        else if (!is_occupied(group_at(tally, index), tally->job))
            return index;
    }
}

static void fill_openings(const planner *self) {
    const job_tally *tally = &self->tally;
    int64_t lack = wanted_active(tally) - tally->active -
                   (job_awaits_terminating_pods(tally->job) ? tally->terminating : 0);
    int64_t completions = lw_object_integer(tally->job, "/spec/completions", 0);
    int64_t index = NO_INDEX;
    for (; lack > 0 && self->plan->opening_count < MOST_CREATIONS; lack--) {
        if (job_is_indexed_mode(tally->job)) {
            index = next_open_index(tally, index + 1);
            if (index >= completions)
                return;
        }
        size_t before = self->plan->opening_count;
        open_when_due(self, (job_opening){index, predecessor_at(self, index)});
        if (self->plan->opening_count == before && !job_limits_each_index(tally->job))
            return; /* all wait alike */
    }
}

static lw_error *decide(planner *self) {
    lw_error *err = job_verdict_reach(&self->verdict, &self->tally, self->now_ms);
    if (err)
        return err;
    self->is_ending = self->verdict.ending || lw_object_is_being_deleted(self->tally.job);
    if (self->is_ending) {
        end_members(self);
    } else {
        if (!job_limits_each_index(self->tally.job))
            extend_streak(self);
        self->plan->wake_ms = job_deadline_ms(self->tally.job, self->now_ms);
        err = remove_surplus(self);
        if (self->plan->deletions.count == 0)
            fill_openings(self);
    }
    list_and_release(self);
    return err ? err
               : job_with_status(&self->plan->job, &self->tally, &self->verdict, self->now_ms);
}

lw_error *job_plan_make(job_plan *out, const lw_object *job, pod_list pods, failure_streak streak,
                        int64_t now_ms) {
    *out = (job_plan){.streak = streak, .wake_ms = LW_FOREVER};
    if (!pod_list_reserve(&out->releases, pods.count) ||
        !pod_list_reserve(&out->withdrawals, pods.count) ||
        !pod_list_reserve(&out->deletions, pods.count) ||
        !pod_list_reserve(&out->enrolments, pods.count))
        return out_of_memory();
    planner self = {.plan = out, .now_ms = now_ms};
    lw_error *err = job_tally_make(&self.tally, job, pods);
    if (!err)
        err = decide(&self);
    job_tally_clear(&self.tally);
    return err;
}

void job_plan_clear(job_plan *plan) {
    lw_object_unref(plan->job);
    pod_list_clear(&plan->releases);
    pod_list_clear(&plan->withdrawals);
    pod_list_clear(&plan->deletions);
    pod_list_clear(&plan->enrolments);
}
