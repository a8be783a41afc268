/* There are three stages: fill the wanted ordinals from the lowest, remove the others from the
 * highest, and update from the highest. Under OrderedReady the first pod that needs work or is not
 * available ends the plan. An update goes one pod at a time under either policy. */
#include "workloads/stateful_set/plan.h"

#include "workloads/revisions.h"
#include "workloads/stateful_set/pod.h"
#include "workloads/status.h"

#include <stdlib.h>

typedef struct member {
    const lw_object *pod;
    int64_t ordinal;
    bool is_leaving;
    bool is_sound; /* available, and not leaving */
} member;

typedef struct planner {
    stateful_set_plan *plan;
    const lw_object *set;
    const char *update_revision;
    ordinal_range wanted;
    bool is_ordered;
    member *members; /* by ordinal */
    size_t count;
} planner;

static int compare_members(const void *a, const void *b) {
    return compare_integers(((const member *)a)->ordinal, ((const member *)b)->ordinal);
}

static const member *find_member(const planner *self, int64_t ordinal) {
    return bsearch(&(member){.ordinal = ordinal}, self->members, self->count, sizeof(member),
                   compare_members);
}

static void add_member(planner *self, const lw_object *pod, int64_t now_ms) {
    stateful_set_plan *plan = self->plan;
    bool is_ready = pod_is_ready(pod) && text_at_equals(pod, "/status/phase", "Running");
    bool is_leaving = lw_object_is_being_deleted(pod);
    int64_t available_ms = is_ready ? pod_available_at(pod, self->set) : LW_FOREVER;

    plan->ready += is_ready;
    plan->available += available_ms <= now_ms;
    plan->current += !is_leaving && pod_has_revision(pod, plan->current_revision);
    plan->updated += !is_leaving && pod_has_revision(pod, self->update_revision);
    if (available_ms > now_ms)
        plan->next_available_ms = least(plan->next_available_ms, available_ms);

    self->members[self->count++] = (member){
        .pod = pod,
        .ordinal = stateful_set_ordinal_of(pod, self->set),
        .is_leaving = is_leaving,
        .is_sound = available_ms <= now_ms && !is_leaving,
    };
}

/* These two return whether the next stage may begin. */

static bool fill_ordinals(const planner *self) {
    stateful_set_plan *plan = self->plan;
    for (int64_t ordinal = self->wanted.start; ordinal < self->wanted.end; ordinal++) {
        const member *each = find_member(self, ordinal);
        if (!each)
            plan->missing[plan->missing_count++] = ordinal;
        else if (pod_has_ended(each->pod) && !each->is_leaving)
            pod_list_add(&plan->ended, each->pod);
        if (plan->missing_count == MOST_CREATIONS ||
            (self->is_ordered && !(each && each->is_sound)))
            return false;
    }
    return true;
}

static bool remove_surplus(const planner *self) {
    const member *highest = NULL;
    size_t unsound_count = 0;
    for (size_t i = 0; i < self->count; i++) {
        const member *each = &self->members[i];
        if (ordinal_range_has(self->wanted, each->ordinal))
            continue;
        if (!self->is_ordered && !each->is_leaving)
            pod_list_add(&self->plan->deletions, each->pod);
        highest = each;
        unsound_count += !each->is_sound;
    }
    if (!self->is_ordered || !highest)
        return true;
    /* An unsound pod may be waiting for a lower one to recover, so it goes only if none is down. */
    if (!highest->is_leaving && (highest->is_sound || unsound_count == 1))
        pod_list_add(&self->plan->deletions, highest->pod);
    return false;
}

static void update_one(const planner *self) {
    for (int64_t ordinal = self->wanted.end - 1; ordinal >= self->wanted.first_updated; ordinal--) {
        const member *each = find_member(self, ordinal);
        if (!each || each->is_leaving || pod_has_ended(each->pod))
            return;
        if (!pod_has_revision(each->pod, self->update_revision)) {
            pod_list_add(&self->plan->deletions, each->pod);
            return;
        }
        if (!each->is_sound)
            return;
    }
}

static void conclude_update(const planner *self) {
    stateful_set_plan *plan = self->plan;
    int64_t replicas = self->wanted.end - self->wanted.start;
    if ((int64_t)self->count == replicas && plan->updated == replicas && plan->ready == replicas) {
        plan->current_revision = self->update_revision;
        plan->current = plan->updated;
    }
}

lw_error *stateful_set_plan_make(stateful_set_plan *out, const lw_object *set, pod_list pods,
                                 const char *current_revision, const char *update_revision,
                                 int64_t now_ms) {
    *out = (stateful_set_plan){
        .current_revision = current_revision,
        .next_available_ms = LW_FOREVER,
    };
    if (!pod_list_reserve(&out->ended, pods.count) ||
        !pod_list_reserve(&out->deletions, pods.count))
        return out_of_memory();
    planner self = {
        .plan = out,
        .set = set,
        .update_revision = update_revision,
        .wanted = stateful_set_ordinals(set),
        .is_ordered = !text_at_equals(set, "/spec/podManagementPolicy", "Parallel"),
        .members = calloc(pods.count + 1, sizeof(member)),
    };
    if (!self.members)
        return out_of_memory();
    for (size_t i = 0; i < pods.count; i++)
        add_member(&self, pods.items[i], now_ms);
    qsort(self.members, self.count, sizeof(member), compare_members);

    bool is_rolling = !text_at_equals(set, "/spec/updateStrategy/type", "OnDelete");
    if (!lw_object_is_being_deleted(set) && fill_ordinals(&self) && remove_surplus(&self) &&
        is_rolling)
        update_one(&self);
    if (is_rolling)
        conclude_update(&self);
    free(self.members);
    return NULL;
}

void stateful_set_plan_clear(stateful_set_plan *plan) {
    pod_list_clear(&plan->ended);
    pod_list_clear(&plan->deletions);
}
