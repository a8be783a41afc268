/* Turns deltas into changes of the cache. A list is applied as it arrives, and an object that it
 * finds unchanged is dropped at once, so listing again needs no second copy of the cache.
 *
 * A step that returns false could not go on, and has left nothing half done: the same delta can be
 * applied again. */
#include "errors.h"
#include "informer/handlers.h"
#include "informer/informer.h"
#include "informer/keys.h"

/* `last_state` is NULL if nobody saw it go. */
static bool remove_entry(lw_informer *self, indexer_entry *entry, const lw_object *last_state) {
    if (!handlers_wait_for_room(self))
        return false;
    bool ok = handlers_prepare(self, (change_facts){
                                         .type = LW_EVENT_DELETED,
                                         .key = entry->key,
                                         .object = last_state ? last_state : entry->object,
                                         .old_object = entry->object,
                                         .is_final_state_unknown = !last_state,
                                     });
    if (ok) {
        departures_add(&self->departures, lw_object_uid(entry->object));
        indexer_remove(&self->indexer, entry);
    }
    handlers_finish(self, ok);
    return ok;
}

static bool has_same_uid(const lw_object *a, const lw_object *b) {
    return text_equal(lw_object_uid(a), lw_object_uid(b));
}

/* After a restore, a version may have been used twice. */
static bool is_unchanged(const lw_object *a, const lw_object *b) {
    return text_equal(lw_object_resource_version(a), lw_object_resource_version(b)) &&
           lw_object_equal(a, b);
}

static bool store(lw_informer *self, const char *key, const lw_object *object) {
    indexer_entry *entry = indexer_find(&self->indexer, key);
    if (entry && is_unchanged(entry->object, object)) {
        indexer_confirm(&self->indexer, entry);
        return true;
    }
    if (entry && !has_same_uid(entry->object, object)) {
        if (!remove_entry(self, entry, NULL))
            return false;
        entry = NULL;
    }

    if (!handlers_wait_for_room(self))
        return false;
    const change_facts facts = {
        .type = entry ? LW_EVENT_MODIFIED : LW_EVENT_ADDED,
        .key = key,
        .object = object,
        .old_object = entry ? entry->object : NULL,
    };
    bool ok = handlers_prepare(self, facts) && indexer_put(&self->indexer, key, object);
    handlers_finish(self, ok);
    return ok;
}

static bool discard(lw_informer *self, const char *key, const lw_object *object) {
    indexer_entry *entry = indexer_find(&self->indexer, key);
    return !entry || remove_entry(self, entry, has_same_uid(entry->object, object) ? object : NULL);
}

static bool apply_item(lw_informer *self, const delta *next) {
    self->key.length = 0;
    key_write(&self->key, lw_object_namespace(next->object), lw_object_name(next->object));
    if (self->key.failed) {
        buffer_free(&self->key);
        return false;
    }
    const char *key = buffer_text(&self->key);
    return next->type == DELTA_DELETED ? discard(self, key, next->object)
                                       : store(self, key, next->object);
}

static bool end_list(lw_informer *self, uint64_t number) {
    for (indexer_entry *gone; (gone = indexer_first_doubted(&self->indexer));) {
        if (!remove_entry(self, gone, NULL))
            return false;
    }
    departures_note_gap(&self->departures);
    self->complete_list = number;
    self->has_synced = true;
    condition_broadcast(&self->sync_changed);
    return true;
}

static bool apply(lw_informer *self, const delta *next) {
    bool ok = true;
    switch (next->type) {
    case DELTA_LIST_BEGAN:
        indexer_doubt_all(&self->indexer);
        break;
    case DELTA_LISTED:
        return apply_item(self, next);
    case DELTA_LIST_ENDED:
        ok = end_list(self, next->list_number);
        break;
    case DELTA_STORED:
    case DELTA_DELETED:
        ok = apply_item(self, next);
        break;
    case DELTA_BOOKMARK:
        break;
    }
    if (ok) {
        lw_object_unref(self->position);
        self->position = lw_object_ref(next->object);
    }
    return ok;
}

static void apply_patiently(lw_informer *self, const delta *next) {
    while (!lw_context_is_done(self->ctx) && !apply(self, next)) {
        handlers_unlock_and_wake(self);
        if (lw_context_sleep(self->ctx, MEMORY_RETRY_MS))
            informer_report(self, error_out_of_memory());
        pthread_mutex_lock(&self->mutex);
    }
}

void informer_apply_deltas(delta_fifo *fifo) {
    lw_informer *self = CONTAINER_OF(fifo, lw_informer, fifo);
    pthread_mutex_lock(&self->mutex);
    for (size_t i = 0; i < fifo->count; i++)
        apply_patiently(self, &fifo->deltas[i]);
    informer_announce_progress(self);
    handlers_unlock_and_wake(self);
}
