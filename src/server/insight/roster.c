#include "insight/roster.h"

#include "alloc.h"
#include "clock.h"
#include "loop/task.h"

enum {
    WORK_PER_TURN_US = 5000
};

/* One loop's watches. Only that loop touches the list. Shares are added, and never removed. */
typedef struct share {
    struct share *next;
    loop *loop;
    list entries;
} share;

struct roster {
    _Atomic(share *) shares;
    _Atomic int64_t last_number;
};

roster *roster_new(void) {
    return ALLOC(roster);
}

void roster_free(roster *self) {
    for (share *each = self ? self->shares : NULL, *next; each; each = next) {
        next = each->next;
        alloc_free(each);
    }
    alloc_free(self);
}

static share *own_share(roster *self) {
    for (share *each = self->shares; each; each = each->next) {
        if (each->loop == loop_current())
            return each;
    }
    share *added = ALLOC(share);
    added->loop = loop_current();
    list_init(&added->entries);
    while (!atomic_compare_exchange_weak(&self->shares, &added->next, added))
        continue;
    return added;
}

void roster_enter(roster *self, roster_entry *entry) {
    entry->number = ++self->last_number;
    entry->opened_ms = clock_monotonic_ms();
    list_append(&own_share(self)->entries, &entry->link);
}

void roster_leave(roster_entry *entry) {
    list_remove(&entry->link);
}

void roster_trace_event(const roster_entry *entry, tracer *tracer, const watch_event *event) {
    const trace_note note = {
        .hop = HOP_WRITTEN,
        .unix_us = clock_unix_us(),
        .revision = record_revision(event->record),
        .prefix = entry->interest.resource->key_prefix,
        .key = record_key(event->record),
        .type = event_type_name(event->type),
        .user = entry->interest.user,
        .agent = entry->interest.agent,
        .address = entry->interest.address,
        .number = entry->number,
    };
    tracer_note(tracer, &note);
}

static void write_entry(roster_entry *entry, void *context) {
    buffer *out = context;
    const watcher_lag lag = watcher_measure_lag(entry->watcher);
    int64_t waited_us = lag.oldest_unix_us ? clock_unix_us() - lag.oldest_unix_us : 0;
    arena scratch = {0};
    json *shown = client_interest_to_json(&scratch, &entry->interest);
    json_set_integer(shown, "id", entry->number);
    json_set_integer(shown, "ageMilliseconds", clock_monotonic_ms() - entry->opened_ms);
    json_set_integer(shown, "sent", entry->sent);
    json_set_integer(shown, "revision", watcher_progress(entry->watcher));
    json_set_integer(shown, "behindEvents", (int64_t)lag.events);
    json_set_integer(shown, "behindMicroseconds", waited_us > 0 ? waited_us : 0);
    json_set_boolean(shown, "behindIsLowerBound", lag.is_lower_bound);
    json_set_text(shown, "state",
                  entry->is_listing                      ? "listing"
                  : lag.events > 0 || lag.is_lower_bound ? "behind"
                                                         : "current");
    json_write(out, shown);
    buffer_append_char(out, ',');
    arena_free(&scratch);
}

typedef struct visit {
    share *share;
    roster_visitor *visitor;
    void *context;
    latch done;
} visit;

/* Watches come and go while it yields, so it keeps its place with an entry that has no watcher. */
static void visit_share(void *argument) {
    visit *self = argument;
    list *entries = &self->share->entries;
    roster_entry place = {0};
    int64_t turn_ends_us = clock_monotonic_us() + WORK_PER_TURN_US;
    for (list *link = entries->next; link != entries;) {
        roster_entry *entry = CONTAINER_OF(link, roster_entry, link);
        if (entry->watcher)
            self->visitor(entry, self->context);
        link = link->next;
        if (clock_monotonic_us() < turn_ends_us)
            continue;
        list_append(link, &place.link); /* which puts it just before `link` */
        task_yield();
        link = place.link.next;
        list_remove(&place.link);
        turn_ends_us = clock_monotonic_us() + WORK_PER_TURN_US;
    }
    latch_open(&self->done);
}

void roster_visit(roster *self, roster_visitor *visitor, void *context) {
    for (share *each = self->shares; each; each = each->next) {
        visit next = {each, visitor, context};
        task_spawn(each->loop, visit_share, &next);
        latch_wait(&next.done);
    }
}

void roster_write(buffer *out, roster *self) {
    buffer_append_char(out, '[');
    roster_visit(self, write_entry, out);
    if (out->data[out->length - 1] == ',')
        out->length--;
    buffer_append_char(out, ']');
}
