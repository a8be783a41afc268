/* One resource's objects and events. The lock order is in internal.h. */
#include "alloc.h"
#include "cache/internal.h"
#include "cache/preview.h"
#include "clock.h"

/* A change whose record has been made, but which nobody can see yet. */
typedef struct staged_change {
    list link;
    position position;
    record *after;
    int64_t unix_us;
    int64_t traced_unix_us; /* as the cache's */
    char key[];             /* without the prefix */
} staged_change;

static collection_spec copy_spec(arena *arena, const collection_spec *spec) {
    selectable_field *fields = arena_zeroed(arena, spec->field_count, sizeof *fields);
    for (size_t i = 0; i < spec->field_count; i++) {
        fields[i] = (selectable_field){
            .name = arena_string(arena, spec->fields[i].name),
            .path = arena_string(arena, spec->fields[i].path),
            .absent = arena_string(arena, spec->fields[i].absent),
            .compute = spec->fields[i].compute,
        };
    }
    collection_spec copy = *spec;
    copy.key_prefix = arena_string(arena, spec->key_prefix);
    copy.fields = fields;
    return copy;
}

collection *collection_new(cache *owner, const collection_spec *spec) {
    collection *self = ALLOC(collection);
    self->cache = owner;
    self->spec = copy_spec(&self->spec_arena, spec);
    self->references = 1;
    self->is_loading = true;
    self->ring.budget = &owner->ring_bytes;
    list_init(&self->staged);
    list_init(&self->previews);
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

collection *collection_ref(collection *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

static void free_staged(staged_change *change) {
    record_unref(change->after);
    alloc_free(change);
}

void collection_unref(collection *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    for (list *link; (link = list_pop(&self->staged));)
        free_staged(CONTAINER_OF(link, staged_change, link));
    snapshots_forget(self, INT64_MAX);
    ring_reset(&self->ring, self->ring.floor);
    record_tree_unref(self->tree);
    watcher_index_free(&self->watchers);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->spec_arena);
    alloc_free(self);
}

/* Its own revision is ahead of the cache's within a batch, and just after it was loaded. */
int64_t collection_revision(const collection *self) {
    int64_t common = self->is_removed ? 0 : self->cache->revision;
    return self->revision > common ? self->revision : common;
}

position collection_ring_end(const collection *self) {
    return position_after_revision(collection_revision(self));
}

void collection_replace(collection *self, collection_content *content, list *wakers) {
    pthread_mutex_lock(&self->lock);
    watcher_index_wake_all(&self->watchers, collection_ring_end(self), wakers);
    const collection_content old = {self->tree, self->tree_bytes, self->revision};
    self->tree = content->tree;
    self->tree_bytes = content->bytes;
    self->revision = content->revision;
    self->last_change = content->revision;
    self->generation++;
    ring_reset(&self->ring, position_after_revision(content->revision));
    pthread_mutex_unlock(&self->lock);
    snapshots_forget(self, INT64_MAX);
    self->is_loading = false;
    *content = old;
}

void collection_stage(collection *self, const store_event *change) {
    const store_entry *entry = &change->entry;
    const char *key = entry->key + strlen(self->spec.key_prefix);
    size_t key_size = strlen(key) + 1;
    staged_change *staged = alloc_bytes(sizeof *staged + key_size);
    staged->position = (position){entry->revision, change->ordinal};
    staged->after = preview_make_record(self, key, entry->value, entry->revision);
    if (!staged->after)
        staged->after = record_new(&self->spec, entry->key, entry->value, entry->revision);
    staged->unix_us = entry->origin.unix_us > 0 ? entry->origin.unix_us : clock_unix_us();
    staged->traced_unix_us = self->cache->traced_unix_us;
    memcpy(staged->key, key, key_size);
    list_append(&self->staged, &staged->link);
}

static void trace_change(const staged_change *change, const ring_event *event) {
    tracer *tracer = event->owner->cache->tracer;
    trace_note note = {
        .hop = HOP_COMMITTED,
        .unix_us = change->traced_unix_us,
        .revision = change->position.revision,
        .prefix = event->owner->spec.key_prefix,
        .key = change->key,
        .type = event_type_name(!event->after   ? EVENT_DELETED
                                : event->before ? EVENT_MODIFIED
                                                : EVENT_ADDED),
    };
    int64_t now_us = clock_unix_us();
    tracer_note(tracer, &note);
    note.hop = HOP_CACHED;
    note.unix_us = now_us;
    note.before = event->before;
    note.after = event->after;
    tracer_note(tracer, &note);
}

static void apply(collection *self, const staged_change *change, list *wakers) {
    record *before = change->after ? record_tree_put(&self->tree, record_ref(change->after))
                                   : record_tree_remove(&self->tree, change->key);
    if (!before && !change->after)
        return;
    self->tree_bytes += record_footprint(change->after) - record_footprint(before);
    self->revision = change->position.revision;
    self->last_change = change->position.revision;
    self->events++;

    ring_event *event = ring_event_new(self, change->position, before, record_ref(change->after));
    event->unix_us = change->unix_us;
    ring_append(&self->ring, event);
    if (change->traced_unix_us)
        trace_change(change, event);
    watcher_index_wake(&self->watchers, event, wakers);
}

void collection_apply_staged(collection *self, list *wakers) {
    pthread_mutex_lock(&self->lock);
    int64_t known = self->revision; /* a load may have seen what the feed brings only now */
    for (list *link; (link = list_pop(&self->staged));) {
        staged_change *change = CONTAINER_OF(link, staged_change, link);
        if (change->position.revision > known)
            apply(self, change, wakers);
        free_staged(change);
    }
    pthread_mutex_unlock(&self->lock);
}

void collection_retire(collection *self, list *wakers) {
    pthread_mutex_lock(&self->lock);
    self->revision = collection_revision(self);
    self->is_removed = true;
    ring_leave_budget(&self->ring);
    watcher_index_wake_all(&self->watchers, collection_ring_end(self), wakers);
    pthread_mutex_unlock(&self->lock);
}

void collection_wake_watchers(collection *self) {
    list wakers;
    list_init(&wakers);
    pthread_mutex_lock(&self->lock);
    watcher_index_wake_all(&self->watchers, collection_ring_end(self), &wakers);
    pthread_mutex_unlock(&self->lock);
    wakers_post(&wakers);
}

record *collection_get(collection *self, const char *key) {
    pthread_mutex_lock(&self->lock);
    record *found = record_ref(record_tree_get(self->tree, key));
    pthread_mutex_unlock(&self->lock);
    return found;
}

record *collection_make_record(collection *self, const char *key, bytes value, int64_t revision) {
    return record_new(&self->spec, key, value, revision);
}

int64_t collection_last_change(collection *self) {
    return self->last_change;
}

collection_stats collection_get_stats(collection *self) {
    pthread_mutex_lock(&self->lock);
    const collection_stats stats = {
        .objects = record_tree_count(self->tree),
        .object_bytes = self->tree_bytes,
        .ring_events = self->ring.count,
        .ring_bytes = self->ring.bytes,
        .watchers = self->watchers.count,
        .events = self->events,
        .catch_ups = self->catch_ups,
    };
    pthread_mutex_unlock(&self->lock);
    return stats;
}
