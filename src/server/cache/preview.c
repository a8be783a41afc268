#include "cache/preview.h"

#include "cache/internal.h"

void preview_open(preview *self, collection *target, const char *key, const json *object) {
    *self = (preview){.target = target};
    self->record = record_from_tree(&self->value, &target->spec, key, object);
    pthread_mutex_lock(&target->lock);
    list_append(&target->previews, &self->link);
    pthread_mutex_unlock(&target->lock);
}

void preview_close(preview *self) {
    if (!self->target)
        return;
    pthread_mutex_lock(&self->target->lock);
    list_remove(&self->link);
    pthread_mutex_unlock(&self->target->lock);
    record_unref(self->record);
    buffer_free(&self->value);
    *self = (preview){0};
}

/* The embedded store hands back the writer's own bytes. */
static bool is_same_value(const preview *self, bytes value) {
    return self->value.length == value.length &&
           (self->value.data == value.data || bytes_equal(buffer_bytes(&self->value), value));
}

/* Events come nearly in the order of their previews, so the search is short. */
static record *take_match(collection *target, const char *key, bytes value) {
    LIST_EACH(link, &target->previews) {
        preview *candidate = CONTAINER_OF(link, preview, link);
        if (text_equal(record_key(candidate->record), key) && is_same_value(candidate, value)) {
            list_remove(link);
            return record_ref(candidate->record);
        }
    }
    return NULL;
}

record *preview_make_record(collection *target, const char *key, bytes value, int64_t revision) {
    if (!value.data)
        return NULL;
    pthread_mutex_lock(&target->lock);
    record *foretold = take_match(target, key, value);
    pthread_mutex_unlock(&target->lock);
    /* A copy, since lasting records would fragment the heap in which a loop serves its requests. */
    record *made = foretold ? record_restamp(foretold, revision) : NULL;
    record_unref(foretold);
    return made;
}
