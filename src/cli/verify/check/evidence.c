/* How facts are worded. */
#include "internal.h"

#include "clock.h"

#include <inttypes.h>

static const char *const promises[] = {
    [PROMISE_DURABLE] = "an acknowledged write is never missing",
    [PROMISE_ONE_HISTORY] = "each write happens at most once, in one history",
    [PROMISE_NO_LOST_UPDATE] = "no update is lost",
    [PROMISE_ORDERED] = "a watch is ordered",
    [PROMISE_UNIQUE] = "a watch repeats no event",
    [PROMISE_GAPLESS] = "a watch has no gap",
    [PROMISE_RESUMABLE] = "a watch resumes right after its version",
    [PROMISE_TRUE_EVENTS] = "an event says what happened",
    [PROMISE_BOOKMARKS] = "a bookmark is honest",
    [PROMISE_LISTS] = "a list is the replay of events up to its version",
    [PROMISE_PAGES] = "pages are one snapshot",
    [PROMISE_FRESH] = "a consistent read is never stale",
};

static double seconds(int64_t time) {
    return (double)time / MICROSECONDS_PER_SECOND;
}

static buffer *begin_call(checker *self, call call) {
    buffer_printf(self->evidence, "  %.4f-%.4fs %s: ", seconds(call.began), seconds(call.ended),
                  self->observed->servers.items[call.server]);
    return self->evidence;
}

static buffer *begin_moment(checker *self, int server, int64_t time) {
    buffer_printf(self->evidence, "  %.4fs %s: ", seconds(time),
                  self->observed->servers.items[server]);
    return self->evidence;
}

static bool end_fact(checker *self) {
    buffer_append_char(self->evidence, '\n');
    return false;
}

static void describe_state(buffer *out, const object_state *state) {
    const content *content = &state->content;
    buffer_printf(out, KEY_PREFIX "%d at version %" PRId64 " {write %d, birth %d, marks",
                  state->key, state->version, content->write, content->birth);
    for (int writer = 0; writer < WRITER_COUNT; writer++)
        buffer_printf(out, " %d", content->marks[writer]);
    buffer_append_text(out, content->is_selected ? ", selected}" : "}");
}

static void describe_scope(buffer *out, scope scope) {
    if (scope.is_by_label)
        buffer_append_text(out, " of " SELECTED_LABEL);
    if (scope.key != ANY_KEY)
        buffer_printf(out, " of metadata.name=" KEY_PREFIX "%d", scope.key);
}

bool evidence_of(checker *self, promise broken) {
    self->broken = broken;
    buffer_printf(self->evidence, "Broken: %s.", promises[broken]);
    return end_fact(self);
}

bool evidence_fact(checker *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_append_text(self->evidence, "  ");
    buffer_vprintf(self->evidence, format, arguments);
    va_end(arguments);
    return end_fact(self);
}

bool evidence_write(checker *self, const observed_write *write) {
    static const char *const verbs[] = {"a create", "an update", "a patch", "a delete"};
    static const char *const outcomes[] = {"had no clear answer", "was refused",
                                           "was acknowledged"};
    buffer *out = begin_call(self, write->call);
    buffer_printf(out, "write %td, %s of " KEY_PREFIX "%d",
                  write - self->observed->writes.items + 1, verbs[write->verb], write->key);
    if (write->base)
        buffer_printf(out, " if at version %" PRId64, write->base);
    buffer_printf(out, ", %s", outcomes[write->outcome]);
    if (write->outcome == OUTCOME_ACKNOWLEDGED && write->verb != VERB_DELETE) {
        buffer_append_text(out, ": ");
        describe_state(out, &write->result);
    }
    return end_fact(self);
}

bool evidence_sighting(checker *self, const sighting *seen) {
    static const char *const sources[] = {"a write's answer", "a watch", "a get", "a list"};
    buffer *out = begin_moment(self, seen->server, seen->time);
    buffer_printf(out, "%s showed %s", sources[seen->source],
                  seen->is_deletion ? "the deletion of " : "");
    describe_state(out, seen->state);
    return end_fact(self);
}

bool evidence_change(checker *self, const change *change) {
    if (change->seen.source == SOURCE_ANSWER)
        return evidence_write(self, change->write);
    if (change->write)
        evidence_write(self, change->write);
    return evidence_sighting(self, &change->seen);
}

bool evidence_get(checker *self, const observed_get *get) {
    buffer *out = begin_call(self, get->call);
    buffer_append_text(out, "a consistent get found ");
    if (get->is_found)
        describe_state(out, &get->state);
    else
        buffer_printf(out, "no " KEY_PREFIX "%d", get->state.key);
    return end_fact(self);
}

bool evidence_list(checker *self, const observed_list *list) {
    static const char *const asked[] = {"the newest version", "any version", "at least version",
                                        "exactly version"};
    buffer *out = begin_call(self, list->call);
    buffer_append_text(out, list->pages == 0 ? "a streamed list" : "a list");
    describe_scope(out, list->scope);
    if (list->pages > 1)
        buffer_printf(out, " in %d pages", list->pages);
    buffer_printf(out, ", asked for %s", asked[list->freshness]);
    if (list->asked_version)
        buffer_printf(out, " %" PRId64, list->asked_version);
    buffer_printf(out, ", had version %" PRId64, list->version);
    return end_fact(self);
}

bool evidence_entry(checker *self, const observed_watch *watch, const watch_entry *entry) {
    static const char *const types[] = {"got ADDED", "got MODIFIED", "got DELETED",
                                        "got a BOOKMARK at", "was opened after"};
    buffer *out = begin_moment(self, entry->server, entry->time);
    buffer_printf(out, "watch %td", watch - self->observed->watches.items + 1);
    describe_scope(out, watch->scope);
    buffer_printf(out, " %s ", types[entry->type]);
    if (entry->type == ENTRY_BOOKMARK || entry->type == ENTRY_OPENED)
        buffer_printf(out, "version %" PRId64, entry->state.version);
    else
        describe_state(out, &entry->state);
    return end_fact(self);
}
