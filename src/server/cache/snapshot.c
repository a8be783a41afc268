/* A past snapshot is a later one with the events in between undone. A few are remembered, so that
 * the pages of one list pay for that once and share the result. The lock order is in internal.h. */
#include "alloc.h"
#include "cache/internal.h"
#include "clock.h"

#include <inttypes.h>

enum {
    /* How many events are taken from the ring at a time. */
    UNDO_BATCH = 512
};

/* With the collection's lock. */
static snapshot *new_snapshot(collection *source, record_tree *tree, int64_t revision) {
    snapshot *self = alloc_bytes(sizeof *self);
    *self = (snapshot){collection_ref(source), record_tree_ref(tree), revision};
    return self;
}

snapshot *snapshot_now(collection *source) {
    pthread_mutex_lock(&source->lock);
    snapshot *self = new_snapshot(source, source->tree, collection_revision(source));
    pthread_mutex_unlock(&source->lock);
    return self;
}

void snapshot_free(snapshot *self) {
    if (!self)
        return;
    record_tree_unref(self->tree);
    collection_unref(self->source);
    alloc_free(self);
}

int64_t snapshot_revision(const snapshot *self) {
    return self->revision;
}

void snapshot_visit_difference(const snapshot *self, const snapshot *other, record_visitor *visit,
                               void *context) {
    record_tree_visit_difference(self ? self->tree : NULL, other ? other->tree : NULL, visit,
                                 context);
}

/* The earliest at hand that is not before `revision`, or NULL if that has not been reached. */
static snapshot *nearest_snapshot(collection *source, int64_t revision) {
    pthread_mutex_lock(&source->lock);
    remembered_snapshot current = {source->tree, source->last_change};
    if (current.revision < revision)
        current.revision = revision;
    remembered_snapshot *nearest = &current;
    for (size_t i = 0; i < REMEMBERED_SNAPSHOTS; i++) {
        remembered_snapshot *slot = &source->remembered[i];
        if (slot->revision >= revision && slot->revision < nearest->revision)
            nearest = slot;
    }
    if (nearest->revision == revision)
        nearest->used_ms = clock_monotonic_ms();
    snapshot *found = revision <= collection_revision(source)
                          ? new_snapshot(source, nearest->tree, nearest->revision)
                          : NULL;
    pthread_mutex_unlock(&source->lock);
    return found;
}

/* If another reader has been quicker, `self` takes that one's tree. */
static void remember(snapshot *self) {
    collection *source = self->source;
    pthread_mutex_lock(&source->lock);
    remembered_snapshot *slot = &source->remembered[0];
    for (size_t i = 1; i < REMEMBERED_SNAPSHOTS && slot->revision != self->revision; i++) {
        remembered_snapshot *other = &source->remembered[i];
        if (other->revision == self->revision || other->used_ms < slot->used_ms)
            slot = other;
    }
    record_tree *dropped = slot->tree;
    if (slot->revision == self->revision) {
        dropped = self->tree;
        self->tree = record_tree_ref(slot->tree);
    } else {
        slot->tree = record_tree_ref(self->tree);
        slot->revision = self->revision;
    }
    slot->used_ms = clock_monotonic_ms();
    pthread_mutex_unlock(&source->lock);
    record_tree_unref(dropped);
}

void snapshots_forget(collection *source, int64_t used_before_ms) {
    record_tree *dropped[REMEMBERED_SNAPSHOTS] = {0};
    pthread_mutex_lock(&source->lock);
    for (size_t i = 0; i < REMEMBERED_SNAPSHOTS; i++) {
        if (source->remembered[i].used_ms < used_before_ms) {
            dropped[i] = source->remembered[i].tree;
            source->remembered[i] = (remembered_snapshot){0};
        }
    }
    pthread_mutex_unlock(&source->lock);
    for (size_t i = 0; i < REMEMBERED_SNAPSHOTS; i++)
        record_tree_unref(dropped[i]);
}

/* Undoes one event above the snapshot's revision. Of a key's events only the first can have
 * replaced a record that is old enough, and that one is put back; any newer record is removed. So
 * events may be undone in any order, and the store's history can be read forwards. */
static void undo(snapshot *self, const char *key, record *before) {
    if (before && record_revision(before) <= self->revision) {
        record_unref(record_tree_put(&self->tree, record_ref(before)));
        return;
    }
    const record *held = record_tree_get(self->tree, key);
    if (held && record_revision(held) > self->revision)
        record_unref(record_tree_remove(&self->tree, key));
}

/* Undoes a batch of the events from `next` up to `end`. False if the ring does not have them. */
static bool undo_from_ring(snapshot *self, position *next, position end) {
    const ring *recent = &self->source->ring;
    ring_event *events[UNDO_BATCH];
    size_t count = 0;
    pthread_mutex_lock(&self->source->lock);
    bool is_on_ring = !position_is_before(*next, recent->floor);
    if (is_on_ring) {
        size_t index = ring_seek(recent, *next);
        size_t stop = ring_seek(recent, end);
        while (index < stop && count < UNDO_BATCH)
            events[count++] = ring_event_ref(ring_at(recent, index++));
        *next = index < stop ? ring_at(recent, index)->position : end;
    }
    pthread_mutex_unlock(&self->source->lock);

    for (size_t i = 0; i < count; i++) {
        record *before = events[i]->before;
        undo(self, record_key(before ? before : events[i]->after), before);
        ring_event_unref(events[i]);
    }
    if (count == UNDO_BATCH)
        task_yield();
    return is_on_ring;
}

static lw_error *undo_from_store(snapshot *self, position *next, position end) {
    const collection_spec *spec = &self->source->spec;
    arena arena = {0};
    store_events batch = {0};
    lw_error *err = store_history(&batch, self->source->cache->store, &arena, spec->key_prefix,
                                  next->revision - 1);
    for (size_t i = 0; !err && i < batch.count; i++) {
        const store_event *change = &batch.events[i];
        const char *key = change->entry.key;
        if (change->entry.revision >= end.revision)
            break;
        record *before = change->previous_revision <= self->revision
                             ? record_new(spec, key, change->previous, change->previous_revision)
                             : NULL;
        undo(self, key + strlen(spec->key_prefix), before);
        record_unref(before);
    }
    *next = batch.has_more ? position_after_revision(batch.revision) : end;
    arena_free(&arena);
    return err;
}

static lw_error *rewind_to(snapshot *self, int64_t revision) {
    position next = position_after_revision(revision);
    position end = position_after_revision(self->revision);
    self->revision = revision;
    while (position_is_before(next, end)) {
        lw_error *err = undo_from_ring(self, &next, end) ? NULL : undo_from_store(self, &next, end);
        if (err)
            return err;
    }
    remember(self);
    return NULL;
}

lw_error *snapshot_at(snapshot **out, collection *source, int64_t revision) {
    *out = NULL;
    int64_t compacted = cache_oldest_revision(source->cache);
    if (revision < compacted || revision < 1)
        return lw_error_new(LW_ERROR_EXPIRED,
                            "revision %" PRId64 " is too old: history is compacted to %" PRId64,
                            revision, compacted);

    snapshot *self = nearest_snapshot(source, revision);
    if (!self)
        return lw_error_new(CACHE_ERROR_BEHIND, "the watch cache has not reached revision %" PRId64,
                            revision);
    lw_error *err = self->revision > revision ? rewind_to(self, revision) : NULL;
    if (err)
        snapshot_free(self);
    else
        *out = self;
    return err;
}
