#include "informer/backlog.h"

#include "alloc.h"

lw_change *change_new(const change_facts *facts) {
    size_t size = strlen(facts->key) + 1;
    lw_change *change = alloc_bytes(sizeof *change + size);
    if (!change)
        return NULL;
    *change = (lw_change){.facts = *facts};
    change->facts.key = memcpy(change->key, facts->key, size);
    lw_object_ref(facts->object);
    lw_object_ref(facts->old_object);
    return change;
}

void change_free(lw_change *change) {
    if (!change)
        return;
    lw_object_unref((lw_object *)change->facts.object);
    lw_object_unref((lw_object *)change->facts.old_object);
    alloc_free(change);
}

lw_event_type lw_change_type(const lw_change *change) {
    return change->facts.type;
}

const char *lw_change_key(const lw_change *change) {
    return change->key;
}

const lw_object *lw_change_object(const lw_change *change) {
    return change->facts.object;
}

const lw_object *lw_change_old_object(const lw_change *change) {
    return change->facts.old_object;
}

bool lw_change_is_initial(const lw_change *change) {
    return change->facts.is_initial;
}

bool lw_change_is_resync(const lw_change *change) {
    return change->facts.is_resync;
}

bool lw_change_is_final_state_unknown(const lw_change *change) {
    return change->facts.is_final_state_unknown;
}

void backlog_init(backlog *self, bool merges) {
    *self = (backlog){.merges = merges};
    list_init(&self->changes);
}

void backlog_destroy(backlog *self) {
    while (self->count > 0)
        change_free(backlog_pop(self));
    hash_map_free(&self->newest);
}

bool backlog_is_full(const backlog *self) {
    return !self->merges && self->count - self->replay_count >= BACKLOG_LIMIT;
}

static bool is_replay(const change_facts *facts) {
    return facts->is_resync || (facts->is_initial && facts->type == LW_EVENT_ADDED);
}

static void take_out(backlog *self, lw_change *change) {
    list_remove(&change->link);
    if (hash_map_get(&self->newest, change->key) == change)
        hash_map_remove(&self->newest, change->key);
    self->count--;
    self->initial_count -= change->facts.is_initial;
    self->replay_count -= is_replay(&change->facts);
}

/* `earlier` is an addition or a modification, and keeps its place and its old object. */
static void merge(backlog *self, lw_change *earlier, lw_change *later) {
    change_facts *kept = &earlier->facts;
    if (kept->type == LW_EVENT_ADDED && later->facts.type == LW_EVENT_DELETED) {
        take_out(self, earlier);
        change_free(earlier);
    } else {
        self->replay_count -= is_replay(kept);
        const lw_object *superseded = kept->object;
        kept->object = later->facts.object;
        later->facts.object = superseded;
        if (kept->type == LW_EVENT_MODIFIED)
            kept->type = later->facts.type;
        kept->is_resync &= later->facts.is_resync;
        kept->is_final_state_unknown = later->facts.is_final_state_unknown;
        self->replay_count += is_replay(kept);
    }
    change_free(later);
}

void backlog_push(backlog *self, lw_change *change) {
    lw_change *earlier = hash_map_get(&self->newest, change->key);
    if (earlier && earlier->facts.type != LW_EVENT_DELETED) {
        merge(self, earlier, change);
        return;
    }
    if (self->merges)
        hash_map_put(&self->newest, change->key, change); /* failing only forgoes a merge */
    list_append(&self->changes, &change->link);
    self->count++;
    self->initial_count += change->facts.is_initial;
    self->replay_count += is_replay(&change->facts);
}

lw_change *backlog_pop(backlog *self) {
    if (self->count == 0)
        return NULL;
    lw_change *first = CONTAINER_OF(self->changes.next, lw_change, link);
    take_out(self, first);
    return first;
}
