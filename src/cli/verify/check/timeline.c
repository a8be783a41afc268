/* Merges all sightings into changes, which they must agree on. */
#include "internal.h"

#include "alloc.h"

#include <stdlib.h>

typedef ARRAY_OF(sighting) sightings;

static void collect_events(sightings *out, const observed_watch *watch) {
    ARRAY_EACH(const watch_entry, entry, watch->entries) {
        /* Through a label selector, DELETED may only mean that the label has gone. */
        bool is_deletion = entry->type == ENTRY_DELETED && !watch->scope.is_by_label;
        if (is_deletion || entry->type == ENTRY_ADDED || entry->type == ENTRY_MODIFIED)
            ARRAY_ADD(*out, (sighting){&entry->state, is_deletion, SOURCE_WATCH, entry->server,
                                       entry->time});
    }
}

static void collect_answer(sightings *out, const object_state *state, source source, call call) {
    ARRAY_ADD(*out, (sighting){state, false, source, call.server, call.ended});
}

static void collect(sightings *out, const observed *observed) {
    ARRAY_EACH(const observed_write, write, observed->writes) {
        if (write->outcome == OUTCOME_ACKNOWLEDGED && write->verb != VERB_DELETE)
            collect_answer(out, &write->result, SOURCE_ANSWER, write->call);
    }
    ARRAY_EACH(const observed_get, get, observed->gets) {
        if (get->is_found)
            collect_answer(out, &get->state, SOURCE_GET, get->call);
    }
    ARRAY_EACH(const observed_list, list, observed->lists) {
        ARRAY_EACH(const object_state, item, list->items)
            collect_answer(out, item, SOURCE_LIST, list->call);
    }
    ARRAY_EACH(const observed_watch, watch, observed->watches)
        collect_events(out, watch);
}

static int compare_sightings(const void *left, const void *right) {
    const sighting *a = left;
    const sighting *b = right;
    if (a->state->version != b->state->version)
        return a->state->version < b->state->version ? -1 : 1;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static bool merge(checker *self, const sighting *seen) {
    const object_state *state = seen->state;
    change *last = self->changes.count ? &self->changes.items[self->changes.count - 1] : NULL;
    if (!last || last->version != state->version) {
        ARRAY_ADD(self->changes, (change){
                                     .seen = *seen,
                                     .version = state->version,
                                     .key = state->key,
                                     .is_confirmed = seen->source != SOURCE_ANSWER,
                                     .known_at = seen->time,
                                     .deletable_at = NEVER,
                                     .replaceable_at = NEVER,
                                 });
        return true;
    }
    if (last->key == state->key && last->seen.is_deletion == seen->is_deletion &&
        content_equal(&last->seen.state->content, &state->content)) {
        last->is_confirmed |= seen->source != SOURCE_ANSWER;
        last->known_at = earlier(last->known_at, seen->time);
        return true;
    }

    /* A server that forgets a write gives its version to another. */
    evidence_of(self, seen->source == SOURCE_ANSWER ? PROMISE_DURABLE : PROMISE_ONE_HISTORY);
    evidence_sighting(self, &last->seen);
    return evidence_sighting(self, seen);
}

static bool could_have_made(const observed_write *write, const object_state *state) {
    if (write->key != state->key || write->verb == VERB_DELETE || write->outcome == OUTCOME_REFUSED)
        return false;
    return write->verb == VERB_PATCH ? state->content.marks[write->writer] == state->content.write
                                     : content_equal(&write->sent, &state->content);
}

static bool attribute(checker *self, change *made) {
    int32_t number = made->seen.state->content.write;
    const observed_write *write = observed_write_numbered(self->observed, number);
    if (!write || !could_have_made(write, made->seen.state)) {
        evidence_of(self, PROMISE_ONE_HISTORY);
        evidence_sighting(self, &made->seen);
        return write ? evidence_write(self, write) : evidence_fact(self, "no such write was sent");
    }
    if (self->by_write[number]) {
        evidence_of(self, PROMISE_ONE_HISTORY);
        evidence_sighting(self, &self->by_write[number]->seen);
        return evidence_sighting(self, &made->seen);
    }
    made->write = write;
    self->by_write[number] = made;
    return true;
}

static void link_to_key(checker *self, change *each) {
    each->previous = timeline_at(self, each->key, each->version);
    if (each->previous)
        each->previous->next = each;
    ARRAY_ADD(self->by_key[each->key], each);
}

/* Tells the version that a write names what may have become of it. */
static bool note_ending(checker *self, const observed_write *write, const change *made) {
    change *base = timeline_at(self, write->key, write->base);
    if (!base || write->outcome == OUTCOME_REFUSED)
        return true;
    if (write->verb == VERB_UPDATE && !made)
        base->replaceable_at = earlier(base->replaceable_at, write->call.began);
    if (write->verb != VERB_DELETE)
        return true;

    base->deletable_at = earlier(base->deletable_at, write->call.began);
    if (write->outcome != OUTCOME_ACKNOWLEDGED)
        return true;
    if (base->deletion) {
        evidence_of(self, PROMISE_NO_LOST_UPDATE);
        evidence_write(self, base->deletion);
        return evidence_write(self, write);
    }
    base->deletion = write;
    if (base->next && base->next->seen.is_deletion) {
        base->next->write = write;
        base->next->known_at = earlier(base->next->known_at, write->call.ended);
    }
    return true;
}

static void find_earliest(checker *self) {
    const change *earliest = NULL;
    for (size_t i = self->changes.count; i-- > 0;) {
        change *each = &self->changes.items[i];
        if (!earliest || each->known_at < earliest->known_at)
            earliest = each;
        each->earliest = earliest;
    }
}

bool timeline_build(checker *self) {
    const observed *observed = self->observed;
    sightings all = {0};
    collect(&all, observed);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof *all.items, compare_sightings);
    bool holds = true;
    for (size_t i = 0; holds && i < all.count; i++)
        holds = merge(self, &all.items[i]);
    alloc_free(all.items);

    self->by_write = alloc_zeroed(observed->writes.count + 1, sizeof *self->by_write);
    ARRAY_EACH(change, each, self->changes) {
        link_to_key(self, each);
        holds = holds && (each->seen.is_deletion || attribute(self, each));
    }
    for (size_t i = 0; holds && i < observed->writes.count; i++)
        holds = note_ending(self, &observed->writes.items[i], self->by_write[i + 1]);
    find_earliest(self);
    return holds;
}

void timeline_free(checker *self) {
    alloc_free(self->changes.items);
    for (int key = 0; key < KEY_COUNT; key++)
        alloc_free(self->by_key[key].items);
    alloc_free(self->by_write);
}

/* How many of the first `count` indexes are before `bound`. They come first. */
static size_t count_before(const void *items, size_t count, int64_t bound,
                           bool (*is_before)(const void *items, size_t index, int64_t bound)) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_before(items, middle, bound))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_up_to(const void *changes, size_t index, int64_t version) {
    return ((const change *)changes)[index].version <= version;
}

static bool points_up_to(const void *pointers, size_t index, int64_t version) {
    return is_up_to(((change *const *)pointers)[index], 0, version);
}

static bool is_implied_before(const void *changes, size_t index, int64_t time) {
    return ((const change *)changes)[index].earliest->known_at < time;
}

size_t timeline_after(const checker *self, int64_t version) {
    return count_before(self->changes.items, self->changes.count, version, is_up_to);
}

change *timeline_at(const checker *self, int key, int64_t version) {
    change **changes = self->by_key[key].items;
    size_t count = count_before(changes, self->by_key[key].count, version, points_up_to);
    return count > 0 ? changes[count - 1] : NULL;
}

const change *timeline_known_before(const checker *self, int64_t time) {
    size_t count = count_before(self->changes.items, self->changes.count, time, is_implied_before);
    return count > 0 ? &self->changes.items[count - 1] : NULL;
}

bool timeline_may_vanish(const change *last, scope scope, int64_t time) {
    const change *next = last->next;
    if (next && (next->seen.is_deletion || next->write->verb == VERB_UPDATE))
        return false; /* that one names `last`, so nothing came between */
    return last->deletable_at <= time || (scope.is_by_label && last->replaceable_at <= time);
}
