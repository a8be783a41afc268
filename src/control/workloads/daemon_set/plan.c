/* The pods are sorted by node and walked beside the nodes, once. Most of what is to be done follows
 * from one node alone. What is left are the available pods of an older revision, which a rolling
 * update replaces as far as its budget goes. */
#include "workloads/daemon_set/plan.h"

#include "placement.h"
#include "workloads/daemon_set/pod.h"
#include "workloads/revisions.h"
#include "workloads/status.h"

#include <stdlib.h>

#define MAX_SURGE "/spec/updateStrategy/rollingUpdate/maxSurge"
#define MAX_UNAVAILABLE "/spec/updateStrategy/rollingUpdate/maxUnavailable"

typedef struct daemon_pod {
    const lw_object *pod;
    const char *node_name;
    bool is_leaving;
    bool is_updated;
    bool is_available;
} daemon_pod;

/* A node and its pods, of which the one with the best claim to stay is first. */
typedef struct post {
    const lw_object *node;
    const daemon_pod *daemons;
    size_t count;
    bool wants_pod;  /* a new one may be placed */
    bool allows_pod; /* one that is there may stay */
} post;

typedef struct planner {
    daemon_set_plan *plan;
    const lw_object *spec; /* of a pod */
    bool is_rolling;
    bool surges;

    int64_t desired;
    pod_list outdated;    /* what an update may take next: pods, or their nodes if it surges */
    int64_t budget_spent; /* nodes without an available pod, or with two pods if it surges */
} planner;

static int compare_daemons(const void *left, const void *right) {
    const daemon_pod *a = left;
    const daemon_pod *b = right;
    int order = strcmp(a->node_name, b->node_name);
    if (order == 0)
        order = lw_object_has(b->pod, "/spec/nodeName") - lw_object_has(a->pod, "/spec/nodeName");
    if (order == 0)
        order = b->is_available - a->is_available;
    if (order == 0)
        order = compare_integers(lw_object_time_ms(a->pod, "/metadata/creationTimestamp", 0),
                                 lw_object_time_ms(b->pod, "/metadata/creationTimestamp", 0));
    if (order == 0)
        order = a->is_updated - b->is_updated; /* times are in whole seconds */
    return order != 0 ? order : strcmp(lw_object_name(a->pod), lw_object_name(b->pod));
}

static void judge_node(post *place, const lw_object *spec) {
    const char *only = lw_object_string(spec, "/nodeName", NULL);
    place->allows_pod = (!only || same_text(only, lw_object_name(place->node))) &&
                        placement_selects_node(spec, place->node) &&
                        !placement_untolerated_taint(spec, place->node, TAINT_NO_EXECUTE);
    place->wants_pod =
        place->allows_pod && !placement_untolerated_taint(spec, place->node, TAINT_NO_SCHEDULE);
}

static bool is_settled(const post *place) {
    if (place->count == 0)
        return !place->wants_pod;
    const daemon_pod *only = &place->daemons[0];
    return place->count == 1 && place->allows_pod && only->is_available && !only->is_leaving &&
           !pod_has_ended(only->pod);
}

static node_marks mark_node(const post *place) {
    node_marks marks = is_settled(place) ? 0 : NODE_UNSETTLED;
    if (!place->wants_pod)
        return marks | (place->count > 0 ? NODE_MISSCHEDULED : 0);
    if (place->count == 0)
        return marks | NODE_DESIRED;
    const daemon_pod *first = &place->daemons[0];
    return marks | NODE_DESIRED | NODE_SCHEDULED | (pod_is_ready(first->pod) ? NODE_READY : 0) |
           (first->is_available ? NODE_AVAILABLE : 0) | (first->is_updated ? NODE_UPDATED : 0);
}

static void add_vacancy(daemon_set_plan *plan, const lw_object *node) {
    if (plan->vacancy_count < MOST_CREATIONS)
        plan->vacancies[plan->vacancy_count++] = node;
}

/* The pods that a node keeps. It has both only in a surge. */
typedef struct keepers {
    const daemon_pod *old;
    const daemon_pod *updated;
} keepers;

static keepers remove_extras(const planner *self, const post *place) {
    keepers kept = {0};
    for (size_t i = 0; i < place->count; i++) {
        const daemon_pod *each = &place->daemons[i];
        const daemon_pod **seat = each->is_updated ? &kept.updated : &kept.old;
        bool is_taken = self->surges ? *seat != NULL : kept.old || kept.updated;
        if (each->is_leaving)
            continue;
        if (place->allows_pod && pod_has_ended(each->pod))
            pod_list_add(&self->plan->ended, each->pod);
        else if (!place->allows_pod || is_taken)
            pod_list_add(&self->plan->deletions, each->pod);
        else
            *seat = each;
    }
    return kept;
}

/* The old pod goes first, and the new one waits until it has gone. */
static void plan_in_place(planner *self, const post *place, keepers kept) {
    const daemon_pod *only = kept.old ? kept.old : kept.updated;
    if (place->wants_pod && place->count == 0)
        add_vacancy(self->plan, place->node);
    if (only ? !only->is_available : place->wants_pod)
        self->budget_spent++;
    if (kept.old && self->is_rolling)
        pod_list_add(kept.old->is_available ? &self->outdated : &self->plan->deletions,
                     kept.old->pod);
}

static bool has_ended_pod(const post *place) {
    for (size_t i = 0; i < place->count; i++) {
        if (pod_has_ended(place->daemons[i].pod))
            return true;
    }
    return false;
}

/* The new pod comes first, and the old one goes once that is available. */
static void plan_surge(planner *self, const post *place, keepers kept) {
    if (kept.old && kept.updated) {
        if (kept.updated->is_available || !pod_is_ready(kept.old->pod))
            pod_list_add(&self->plan->deletions, kept.old->pod);
        else
            self->budget_spent++;
    } else if (kept.updated || !place->wants_pod) {
        return;
    } else if (has_ended_pod(place)) {
        self->budget_spent += kept.old != NULL; /* its replacement is backing off */
    } else if (kept.old && kept.old->is_available) {
        pod_list_add(&self->outdated, place->node);
    } else {
        add_vacancy(self->plan, place->node);
    }
}

static node_marks plan_node(planner *self, post *place) {
    size_t outdated_before = self->outdated.count;
    judge_node(place, self->spec);
    self->desired += place->wants_pod;
    keepers kept = remove_extras(self, place);
    if (self->surges)
        plan_surge(self, place, kept);
    else
        plan_in_place(self, place, kept);
    return mark_node(place) | (self->outdated.count > outdated_before ? NODE_OUTDATED : 0);
}

/* One that is bound to its missing node is left to the pod garbage collector. */
static void plan_stray(const planner *self, const daemon_pod *stray) {
    if (!stray->is_leaving && *stray->node_name && !lw_object_has(stray->pod, "/spec/nodeName"))
        pod_list_add(&self->plan->deletions, stray->pod);
}

static void walk_nodes(planner *self, node_list nodes, const daemon_pod *daemons, size_t count) {
    size_t next = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        const char *name = lw_object_name(nodes.items[i]);
        while (next < count && strcmp(daemons[next].node_name, name) < 0)
            plan_stray(self, &daemons[next++]);
        post place = {.node = nodes.items[i], .daemons = &daemons[next]};
        for (; next < count && same_text(daemons[next].node_name, name); next++)
            place.count++;
        self->plan->marks[i] = plan_node(self, &place);
    }
    while (next < count)
        plan_stray(self, &daemons[next++]);
}

static void spend_budget(const planner *self, const lw_object *set) {
    const lw_object *limit = lw_object_get(set, self->surges ? MAX_SURGE : MAX_UNAVAILABLE);
    self->plan->budget = greatest(share_of(limit, self->desired, true), 1);
    int64_t count = least(self->plan->budget - self->budget_spent, (int64_t)self->outdated.count);
    node_marks *marks = self->plan->marks;
    for (int64_t i = 0; i < count; i++) {
        while (!(*marks & NODE_OUTDATED))
            marks++;
        *marks++ |= NODE_UNSETTLED; /* the next step must see this one's writes */
        if (self->surges)
            add_vacancy(self->plan, self->outdated.items[i]);
        else
            pod_list_add(&self->plan->deletions, self->outdated.items[i]);
    }
}

/* Returns how many. A pod that has ended and is being deleted is as good as gone. */
static size_t list_daemons(daemon_pod *daemons, daemon_set_plan *plan, const lw_object *set,
                           const char *hash, pod_list pods, int64_t now_ms) {
    size_t count = 0;
    for (size_t i = 0; i < pods.count; i++) {
        const lw_object *pod = pods.items[i];
        bool is_leaving = lw_object_is_being_deleted(pod);
        if (is_leaving && pod_has_ended(pod))
            continue;
        int64_t available_ms = pod_available_at(pod, set);
        if (available_ms > now_ms)
            plan->next_available_ms = least(plan->next_available_ms, available_ms);
        daemons[count++] = (daemon_pod){
            .pod = pod,
            .node_name = daemon_set_node_of(pod),
            .is_leaving = is_leaving,
            .is_updated = pod_has_revision(pod, hash),
            .is_available = available_ms <= now_ms,
        };
    }
    qsort(daemons, count, sizeof *daemons, compare_daemons);
    return count;
}

lw_error *daemon_set_plan_make(daemon_set_plan *out, const daemon_set_reading *reading,
                               int64_t now_ms) {
    const lw_object *set = reading->set;
    pod_list pods = reading->pods;
    *out = (daemon_set_plan){
        .marks = calloc(reading->nodes.count + 1, sizeof(node_marks)),
        .next_available_ms = LW_FOREVER,
    };
    bool is_rolling = !text_at_equals(set, "/spec/updateStrategy/type", "OnDelete");
    planner self = {
        .plan = out,
        .spec = lw_object_get(reading->prototype, "/spec"),
        .desired = reading->desired_elsewhere,
        .is_rolling = is_rolling,
        .surges = is_rolling && share_of(lw_object_get(set, MAX_SURGE), 1, true) > 0,
    };
    daemon_pod *daemons = calloc(pods.count + 1, sizeof *daemons);
    bool has_memory = daemons && out->marks && pod_list_reserve(&self.outdated, pods.count) &&
                      pod_list_reserve(&out->ended, pods.count) &&
                      pod_list_reserve(&out->deletions, pods.count);
    if (has_memory) {
        const char *hash = lw_object_label(reading->prototype, REVISION_LABEL);
        walk_nodes(&self, reading->nodes, daemons,
                   list_daemons(daemons, out, set, hash, pods, now_ms));
        spend_budget(&self, set);
    }
    pod_list_clear(&self.outdated);
    free(daemons);
    return has_memory ? NULL : out_of_memory();
}

void daemon_set_plan_clear(daemon_set_plan *plan) {
    free(plan->marks);
    pod_list_clear(&plan->ended);
    pod_list_clear(&plan->deletions);
}
