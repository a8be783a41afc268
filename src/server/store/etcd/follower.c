#include "store/etcd/follower.h"

#include <inttypes.h>
#include <zlib.h>

/* An event, and where in the inbox its message begins. */
typedef struct sighting {
    etcd_event event;
    size_t offset;
} sighting;

typedef struct sightings {
    sighting *items;
    size_t count;
    bool is_cut; /* the last message is a fragment, so its last revision may not be whole */
} sightings;

void follower_open(follower *self) {
    etcd_write_watch(&self->request, self->position, self->wants_previous);
    self->stream = (grpc_call){ETCD_WATCH, buffer_bytes(&self->request), .is_stream = true};
    self->is_confirmed = self->fingerprint == 0;
    self->examined = 0;
    self->spent = 0;
    grpc_start(self->store->link.connection, &self->stream);
}

void follower_close(follower *self) {
    grpc_cancel(&self->stream, "");
    buffer_free(&self->stream.inbox);
    buffer_free(&self->request);
}

static lw_error *cancellation_error(follower *self, const etcd_answer *answer) {
    int64_t compacted = answer->watch.compacted_revision;
    bytes reason = answer->watch.cancel_reason.data ? answer->watch.cancel_reason : bytes_of("");
    if (!compacted)
        return lw_error_new(LW_ERROR_SYSTEM, "etcd refused a watch on all of its keys: %.*s",
                            (int)reason.length, reason.data);
    raise_to(&self->store->compacted_revision, compacted);
    return store_expired_error(self->position, compacted);
}

static lw_error *collect(sightings *out, follower *self, arena *arena) {
    const grpc_call *stream = &self->stream;
    buffer found = {0};
    lw_error *err = NULL;
    bytes rest = {stream->inbox.data, stream->whole};
    sighting next = {0};
    for (bytes message; !err && grpc_next_message(&message, &rest);) {
        etcd_answer answer;
        err = etcd_read_watch(&answer, message);
        if (!err && answer.watch.is_canceled)
            err = cancellation_error(self, &answer);
        while (!err && etcd_next_event(&next.event, &message)) {
            buffer_append(&found, &next, sizeof next);
            out->is_cut = answer.watch.is_fragment;
        }
        next.offset = stream->whole - rest.length;
    }
    out->count = found.length / sizeof next;
    out->items = arena_zeroed(arena, out->count, sizeof next);
    if (out->count > 0)
        memcpy(out->items, found.data, found.length);
    buffer_free(&found);
    return err;
}

static uint64_t fingerprint_of(const sighting *events, size_t count) {
    uLong sum = 0;
    for (size_t i = 0; i < count; i++) {
        const etcd_pair *pair = &events[i].event.pair;
        sum = crc32_z(sum, (const Bytef *)pair->key.data, pair->key.length);
        sum = crc32_z(sum, (const Bytef *)pair->value.data, pair->value.length);
    }
    return (uint64_t)count << 32 | sum;
}

static lw_error *translate(store_event *out, const follower *self, arena *arena, const char *key,
                           const etcd_event *event) {
    lw_error *err = NULL;
    if (event->is_deletion)
        out->entry = (store_entry){key, .revision = event->pair.revision, .origin = {0, "", ""}};
    else
        err = etcd_entry_of(&out->entry, self->store, arena, key, &event->pair);
    bool is_creation = !event->is_deletion && event->pair.create_revision == event->pair.revision;
    if (err || is_creation || !self->wants_previous)
        return err;

    if (!event->previous.revision) /* compaction overtook the event on its way out */
        return store_expired_error(event->pair.revision - 1, event->pair.revision);
    store_entry previous;
    err = etcd_entry_of(&previous, self->store, arena, key, &event->previous);
    out->previous = previous.value;
    out->previous_revision = previous.revision;
    return err;
}

static lw_error *add_revision(store_events *out, follower *self, arena *arena,
                              const sighting *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const etcd_event *event = &events[i].event;
        if (bytes_equal(event->pair.key, bytes_of(COMPACTION_KEY)))
            etcd_note_compaction(self->store, event->pair.value, event->pair.revision);
        if (bytes_equal(event->pair.key, bytes_of(self->store->epoch_key)))
            return lw_error_new(LW_ERROR_EXPIRED, "the store is being restored from a backup");
        const char *key = etcd_key_inward(self->store, arena, event->pair.key);
        if (!key)
            continue;
        store_event *added = &out->events[out->count++];
        added->ordinal = (uint32_t)i;
        lw_error *err = translate(added, self, arena, key, event);
        if (err)
            return err;
    }
    self->position++;
    return NULL;
}

static lw_error *take_revision(store_events *out, follower *self, arena *arena,
                               const sighting *events, size_t count) {
    int64_t revision = events->event.pair.revision;
    if (revision < self->position)
        return NULL;
    if (!self->is_confirmed &&
        (revision != self->position || fingerprint_of(events, count) != self->fingerprint))
        return lw_error_new(LW_ERROR_EXPIRED,
                            "revision %" PRId64
                            " is not what it was: etcd was restored or replaced",
                            self->position);
    self->is_confirmed = true;
    if (revision > self->position + 1)
        return lw_error_new(LW_ERROR_EXPIRED, "etcd's watch left out revision %" PRId64,
                            self->position + 1);
    return revision > self->position ? add_revision(out, self, arena, events, count) : NULL;
}

static void remember(follower *self, const sighting *events, size_t count) {
    self->fingerprint = fingerprint_of(events, count);
    self->ends_in_deletion = false;
    for (size_t i = 0; i < count; i++)
        self->ends_in_deletion |= events[i].event.is_deletion;
}

/* Fragments are joined where they lie: a revision that is not whole stays in the inbox. */
static lw_error *take_revisions(store_events *out, follower *self, arena *arena,
                                const sightings *seen) {
    out->events = arena_zeroed(arena, seen->count, sizeof *out->events);
    self->spent = self->stream.whole;
    const sighting *latest = NULL;
    size_t latest_count = 0;
    for (size_t start = 0, end = 0; start < seen->count; start = end) {
        const sighting *first = &seen->items[start];
        int64_t revision = first->event.pair.revision;
        while (end < seen->count && seen->items[end].event.pair.revision == revision)
            end++;
        if (end == seen->count && seen->is_cut) {
            self->spent = first->offset;
            break;
        }
        bool is_news = revision > self->position || !self->fingerprint;
        lw_error *err = take_revision(out, self, arena, first, end - start);
        if (err)
            return err;
        if (is_news && revision == self->position) {
            latest = first;
            latest_count = end - start;
        }
    }
    if (latest)
        remember(self, latest, latest_count);
    return NULL;
}

static lw_error *await_messages(follower *self, int64_t timeout_ms) {
    grpc_call *stream = &self->stream;
    grpc_consume(stream, self->spent);
    self->examined -= self->spent;
    self->spent = 0;
    stream->news = (latch){0};
    if (stream->whole == self->examined && !stream->is_over)
        latch_wait_for(&stream->news, timeout_ms);

    if (stream->whole > self->examined) {
        self->examined = stream->whole;
        return NULL;
    }
    return stream->is_over ? etcd_unavailable_error(stream->cause)
                           : lw_error_new(LW_ERROR_DEADLINE_EXCEEDED, "etcd's watch is silent");
}

lw_error *follower_next(store_events *out, follower *self, arena *arena, int64_t timeout_ms) {
    *out = (store_events){0};
    sightings seen = {0};
    lw_error *err = await_messages(self, timeout_ms);
    if (!err)
        err = collect(&seen, self, arena);
    if (!err)
        err = take_revisions(out, self, arena, &seen);
    out->revision = self->position;
    return err;
}
