/* Events, and what is made once for all who watch one. Two loops may make the same thing at the
 * same moment, rather than wait for each other; the second then throws its own away. */
#include "alloc.h"
#include "cache/internal.h"

typedef struct encoding {
    struct encoding *next;
    const record *source; /* the event's new record, or its departed one */
    uint64_t id;
    size_t length;
    char data[];
} encoding;

ring_event *ring_event_new(collection *owner, position at, record *before, record *after) {
    ring_event *self = alloc_bytes(sizeof *self);
    *self = (ring_event){at, before, after, owner, .references = 1};
    return self;
}

ring_event *ring_event_ref(ring_event *self) {
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void ring_event_unref(ring_event *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    for (encoding *made = self->encodings, *next; made; made = next) {
        next = made->next;
        alloc_free(made);
    }
    record_unref(self->before);
    record_unref(self->after);
    record_unref(self->departed);
    alloc_free(self);
}

size_t ring_event_weight(const ring_event *self) {
    return record_footprint(self->before) + record_footprint(self->after);
}

bool ring_event_concerns(const ring_event *self, const filter *filter, event_type *type) {
    bool was_in = self->before && filter_matches(filter, self->before);
    bool is_in = self->after && filter_matches(filter, self->after);
    if (is_in)
        *type = was_in ? EVENT_MODIFIED : EVENT_ADDED;
    else
        *type = EVENT_DELETED;
    return was_in || is_in;
}

static void charge_if_in_ring(ring_event *self, size_t size) {
    if (self->charge > 0)
        ring_charge(&self->owner->ring, self, size);
}

record *ring_event_departed(ring_event *self) {
    if (self->departed)
        return self->departed;

    record *made = record_restamp(self->before, self->position.revision);
    pthread_mutex_lock(&self->owner->lock);
    if (!self->departed) {
        self->departed = record_ref(made);
        /* Whoever wanted the original in protobuf is about to want this one too. */
        charge_if_in_ring(self, record_footprint(made) + record_rendition_footprint(self->before));
    }
    pthread_mutex_unlock(&self->owner->lock);
    record_unref(made);
    feed_try_to_trim(self->owner->cache);
    return self->departed;
}

static const encoding *find_encoding(const watch_event *event, uint64_t id) {
    const encoding *made = event->source->encodings;
    while (made && (made->id != id || made->source != event->record))
        made = made->next;
    return made;
}

static void keep_encoding(const watch_event *event, uint64_t id, bytes content) {
    ring_event *self = event->source;
    encoding *made = alloc_bytes(sizeof *made + content.length);
    *made = (encoding){.source = event->record, .id = id, .length = content.length};
    memcpy(made->data, content.data, content.length);

    pthread_mutex_lock(&self->owner->lock);
    if (!find_encoding(event, id)) {
        made->next = self->encodings;
        self->encodings = made;
        charge_if_in_ring(self, sizeof *made + made->length);
        made = NULL;
    }
    pthread_mutex_unlock(&self->owner->lock);
    alloc_free(made);
    feed_try_to_trim(self->owner->cache);
}

void watch_event_encode(buffer *out, const watch_event *event, uint64_t encoding_id,
                        record_encoder *encode, const void *context) {
    const encoding *made = find_encoding(event, encoding_id);
    if (made) {
        buffer_append(out, made->data, made->length);
        return;
    }
    size_t start = out->length;
    encode(out, event->record, context);
    if (out->length > start)
        keep_encoding(event, encoding_id, (bytes){out->data + start, out->length - start});
}
