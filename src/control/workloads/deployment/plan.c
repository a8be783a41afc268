/* A set's status lags behind its pods, so a rolling step relies on two bounds. Once a set has
 * observed its spec, it will have no more pods than the greater of its size and its count, and it
 * will keep as many available as the lesser of its size and that count. A step waits for them. */
#include "workloads/deployment/plan.h"

#include "workloads/workload.h"

static bool has_observed_spec(const rollout_set *set) {
    return set->object && lw_object_integer(set->object, "/status/observedGeneration", 0) >=
                              lw_object_integer(set->object, "/metadata/generation", 0);
}

static int64_t most_pods(const rollout_set *set) {
    return greatest(lw_object_integer(set->object, "/spec/replicas", 0),
                    lw_object_integer(set->object, "/status/replicas", 0));
}

static int64_t staying_available(const rollout_set *set) {
    return least(set->size, lw_object_integer(set->object, "/status/availableReplicas", 0));
}

static bool is_empty(const rollout_set *set) {
    return has_observed_spec(set) && most_pods(set) == 0;
}

static bool all_old_sets(const rollout *self, bool (*test)(const rollout_set *set)) {
    for (size_t i = 0; i < self->count; i++) {
        if (&self->sets[i] != self->current && !test(&self->sets[i]))
            return false;
    }
    return true;
}

bool rollout_old_sets_are_empty(const rollout *self) {
    return all_old_sets(self, is_empty);
}

static void ensure_current(rollout *self) {
    if (!self->current)
        self->current = &self->sets[self->count++];
}

static void empty_old_sets(rollout *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (&self->sets[i] != self->current)
            self->sets[i].size = 0;
    }
}

static void recreate(rollout *self, bool old_pods_remain) {
    empty_old_sets(self);
    if (old_pods_remain || !rollout_old_sets_are_empty(self))
        return;
    ensure_current(self);
    self->current->size = self->wanted;
}

static void grow_current(rollout *self) {
    int64_t room = self->wanted + self->surge;
    for (size_t i = 0; i < self->count; i++) {
        if (&self->sets[i] != self->current)
            room -= most_pods(&self->sets[i]);
    }
    self->current->size = least(self->wanted, greatest(self->current->size, room));
}

/* Unavailable pods go first, or a broken revision would block its own repair. Enough of them stay
 * to reach the minimum if they recover, in case the current revision is no better. */
static void shrink_old_sets(rollout *self) {
    int64_t spare = staying_available(self->current) - self->least_available;
    for (size_t i = 0; i < self->count; i++) {
        if (&self->sets[i] != self->current)
            spare += self->sets[i].size;
    }
    for (int takes_available = 0; takes_available <= 1; takes_available++) {
        for (size_t i = 0; i < self->count && spare > 0; i++) {
            rollout_set *set = &self->sets[i];
            if (set == self->current)
                continue;
            int64_t cut = least(spare, set->size - (takes_available ? 0 : staying_available(set)));
            set->size -= cut;
            spare -= cut;
        }
    }
}

static void roll(rollout *self) {
    ensure_current(self);
    if (!all_old_sets(self, has_observed_spec))
        return;
    if (has_observed_spec(self->current))
        shrink_old_sets(self);
    grow_current(self);
}

/* Of the sets with a size, the largest. A tie goes to the newer when growing, else to the older. */
static rollout_set *largest_set(rollout *self, bool is_growing) {
    rollout_set *largest = NULL;
    for (size_t i = 0; i < self->count; i++) {
        rollout_set *set = &self->sets[i];
        if (set->size > 0 && (!largest || set->size + is_growing > largest->size))
            largest = set;
    }
    return largest;
}

/* Each set keeps its share of the total that it was last sized for, rounded to the nearest. */
static int64_t proportional_size(const rollout *self, const rollout_set *set, int64_t total) {
    int64_t before = annotated_number(set->object, MAX_REPLICAS_ANNOTATION);
    if (before == 0)
        before = lw_object_integer(self->deployment, "/status/replicas", 0);
    return before > 0 ? (set->size * total + before / 2) / before : set->size;
}

static void resize_in_proportion(rollout *self) {
    int64_t total = self->wanted > 0 ? least(self->wanted + self->surge, INT32_MAX) : 0;
    int64_t rest = total - rollout_total(self, "/spec/replicas");
    bool is_growing = rest > 0;
    rollout_set *largest = largest_set(self, is_growing);
    if (rest == 0)
        return;
    for (size_t i = 0; i < self->count; i++) {
        rollout_set *set = &self->sets[i];
        if (set == largest)
            continue;
        int64_t change = proportional_size(self, set, total) - set->size;
        change = is_growing ? greatest(0, least(change, rest)) : least(0, greatest(change, rest));
        set->size += change;
        rest -= change;
    }
    /* The largest takes what is left, and others help only if it runs out. */
    for (; rest != 0 && largest; largest = largest_set(self, is_growing)) {
        int64_t change = greatest(rest, -largest->size);
        largest->size += change;
        rest -= change;
    }
}

static bool replicas_have_changed(const rollout *self) {
    for (size_t i = 0; i < self->count; i++) {
        const lw_object *set = self->sets[i].object;
        if (self->sets[i].size > 0 && lw_object_annotation(set, DESIRED_REPLICAS_ANNOTATION) &&
            annotated_number(set, DESIRED_REPLICAS_ANNOTATION) != self->wanted)
            return true;
    }
    return false;
}

/* Follows spec.replicas without advancing the rollout. */
static void resize(rollout *self) {
    size_t active_count = 0;
    for (size_t i = 0; i < self->count; i++)
        active_count += self->sets[i].size > 0;

    rollout_set *current = self->current;
    if (active_count == 1)
        largest_set(self, false)->size = self->wanted;
    else if (active_count == 0 && self->count > 0)
        (current ? current : &self->sets[self->count - 1])->size = self->wanted;
    else if (current && current->size == self->wanted && staying_available(current) == self->wanted)
        empty_old_sets(self);
    else if (self->has_resized)
        resize_in_proportion(self);
}

static bool is_history(const rollout *self, const rollout_set *set) {
    return set != self->current && !lw_object_is_being_deleted(set->object);
}

static void expire_history(rollout *self) {
    int64_t limit = lw_object_integer(self->deployment, "/spec/revisionHistoryLimit", INT32_MAX);
    for (size_t i = 0; (int64_t)self->count > limit && i < self->count; i++) {
        rollout_set *set = &self->sets[i];
        if (!is_history(self, set) || !is_empty(set) || set->size > 0)
            continue;
        int64_t revision = annotated_number(set->object, REVISION_ANNOTATION);
        int64_t later = 0;
        for (size_t j = 0; j < self->count && later < limit; j++) {
            int64_t other = annotated_number(self->sets[j].object, REVISION_ANNOTATION);
            later += is_history(self, &self->sets[j]) &&
                     (other > revision || (other == revision && j > i));
        }
        set->is_expired = later >= limit;
    }
}

void rollout_plan(rollout *self, bool old_pods_remain) {
    bool is_paused = deployment_is_paused(self->deployment);
    self->has_resized = replicas_have_changed(self);
    if (!is_paused && deployment_recreates(self->deployment))
        recreate(self, old_pods_remain);
    else if (is_paused || self->has_resized)
        resize(self);
    else
        roll(self);
    if (is_paused || rollout_is_complete(self))
        expire_history(self);
}
