/* A watch must be the part of the timeline that its selector lets through. */
#include "internal.h"

typedef struct replay {
    checker *checker;
    const observed_watch *watch;
    size_t next;                          /* the first change that it has not passed */
    const watch_entry *opened;            /* the current request */
    const watch_entry *latest[KEY_COUNT]; /* the last event of each key */
} replay;

/* False if the watch has no event for the change. */
static bool expected_event(entry_type *type, const change *change, scope scope) {
    bool is_deletion = change->seen.is_deletion;
    bool is_in = !is_deletion && scope_includes(scope, change->seen.state);
    bool was_in = false;
    if (is_deletion || change->write->verb == VERB_PATCH)
        was_in = scope_includes(scope, change->seen.state);
    else if (change->write->verb == VERB_UPDATE)
        was_in = scope_includes(scope, change->previous->seen.state);
    *type = !was_in ? ENTRY_ADDED : is_in ? ENTRY_MODIFIED : ENTRY_DELETED;
    return was_in || is_in;
}

static const watch_entry *find_event(const watch_entry *from, const watch_entry *end,
                                     int64_t version) {
    for (; from < end; from++) {
        if (from->state.version == version && from->type != ENTRY_OPENED &&
            from->type != ENTRY_BOOKMARK)
            return from;
    }
    return NULL;
}

static bool follows_resumption(const replay *self, const watch_entry *entry) {
    return entry - 1 == self->opened && self->opened != self->watch->entries.items;
}

static bool report_skip(const replay *self, const watch_entry *entry, const change *skipped) {
    const watch_entry *end = self->watch->entries.items + self->watch->entries.count;
    const watch_entry *late = find_event(entry, end, skipped->version);
    evidence_of(self->checker, !skipped->is_confirmed            ? PROMISE_DURABLE
                               : entry->type == ENTRY_BOOKMARK   ? PROMISE_BOOKMARKS
                               : late                            ? PROMISE_ORDERED
                               : follows_resumption(self, entry) ? PROMISE_RESUMABLE
                                                                 : PROMISE_GAPLESS);
    if (late) {
        evidence_entry(self->checker, self->watch, entry);
        return evidence_entry(self->checker, self->watch, late);
    }
    evidence_change(self->checker, skipped);
    evidence_entry(self->checker, self->watch, entry - 1);
    return evidence_entry(self->checker, self->watch, entry);
}

/* The entry before stands at the watch's position, whatever its type. */
static bool check_advance(const replay *self, const watch_entry *entry) {
    int64_t version = entry->state.version;
    int64_t position = entry[-1].state.version;
    if (version > position || (version == position && entry->type == ENTRY_BOOKMARK))
        return true;
    evidence_of(self->checker, entry->type == ENTRY_BOOKMARK            ? PROMISE_BOOKMARKS
                               : version <= self->opened->state.version ? PROMISE_RESUMABLE
                                                                        : PROMISE_UNIQUE);
    const watch_entry *first = find_event(self->opened, entry, version);
    evidence_entry(self->checker, self->watch, first ? first : entry - 1);
    return evidence_entry(self->checker, self->watch, entry);
}

/* Passes the changes that `entry` says are over. None of them may have been due. */
static bool pass_changes(replay *self, const watch_entry *entry) {
    int64_t last = entry->state.version - (entry->type != ENTRY_BOOKMARK);
    for (; self->next < self->checker->changes.count; self->next++) {
        const change *each = &self->checker->changes.items[self->next];
        entry_type type;
        if (each->version > last)
            break;
        if (expected_event(&type, each, self->watch->scope))
            return report_skip(self, entry, each);
    }
    return true;
}

static bool is_true(const replay *self, const watch_entry *event, const change *subject) {
    scope scope = self->watch->scope;
    if (!subject || !scope_includes(scope, &event->state))
        return false;

    /* Only a DELETED through a label selector can be at a version that the timeline lacks. */
    if (subject->version != event->state.version)
        return !subject->seen.is_deletion && timeline_may_vanish(subject, scope, event->time) &&
               content_equal(&subject->seen.state->content, &event->state.content);

    entry_type type;
    if (!expected_event(&type, subject, scope) || type != event->type)
        return false;
    const change *shown = type == ENTRY_DELETED ? subject->previous : subject;
    return content_equal(&shown->seen.state->content, &event->state.content);
}

static bool check_event(replay *self, const watch_entry *event) {
    const change *subject = timeline_at(self->checker, event->state.key, event->state.version);
    if (!is_true(self, event, subject)) {
        evidence_of(self->checker, PROMISE_TRUE_EVENTS);
        if (subject)
            evidence_change(self->checker, subject);
        return evidence_entry(self->checker, self->watch, event);
    }
    self->next += subject->version == event->state.version;

    /* This finds the gap that every watch has, where the timeline has it too. */
    const watch_entry *before = self->latest[event->state.key];
    self->latest[event->state.key] = event;
    if (!before || (before->type == ENTRY_DELETED) == (event->type == ENTRY_ADDED))
        return true;
    evidence_of(self->checker, PROMISE_GAPLESS);
    evidence_entry(self->checker, self->watch, before);
    evidence_entry(self->checker, self->watch, event);
    return evidence_fact(self->checker, "it had no event for the object between them");
}

static bool check_watch(checker *checker, const observed_watch *watch) {
    replay self = {.checker = checker, .watch = watch, .opened = watch->entries.items};
    self.next = timeline_after(checker, self.opened->state.version);
    for (size_t i = 1; i < watch->entries.count; i++) {
        const watch_entry *entry = &watch->entries.items[i];
        if (entry->type == ENTRY_OPENED)
            self.opened = entry;
        else if (!check_advance(&self, entry) || !pass_changes(&self, entry) ||
                 (entry->type != ENTRY_BOOKMARK && !check_event(&self, entry)))
            return false;
    }
    return true;
}

bool verify_watches(checker *self) {
    ARRAY_EACH(const observed_watch, watch, self->observed->watches) {
        if (!check_watch(self, watch))
            return false;
    }
    return true;
}
