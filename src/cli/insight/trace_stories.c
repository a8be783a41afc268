#include "trace_stories.h"

#include "../terminal.h"
#include "alloc.h"
#include "clock.h"
#include "insight_client.h"

#include <inttypes.h>

enum {
    MOST_STORIES = 4096,
    MOST_NAMED_WATCHERS = 8,
    LINGER_MS = 100,    /* for the other watchers, once the hops that must come have come */
    PATIENCE_MS = 1000, /* for those; a write through another replica never has its first two */
    BAR_WIDTH = 24,
    HOP_WIDTH = sizeof "submitted" - 1,
};

typedef enum stage {
    RECEIVED,
    SUBMITTED,
    COMMITTED,
    CACHED,
    WRITTEN, /* to the command's own watch */
    REFLECTOR,
    FIFO,
    HANDLER,
    STAGE_COUNT,
} stage;

static const struct {
    const char *hop;
    const char *meaning;
} stages[STAGE_COUNT] = {
    {"received", ""},
    {"submitted", "checked, and handed to the store"},
    {"committed", "durable"},
    {"cached", "in the watch cache"},
    {"written", "to this command"},
    {"reflector", "decoded, and queued in the delta FIFO"},
    {"fifo", "taken out, and put in the indexer"},
    {"handler", "called"},
};

typedef struct hop {
    int64_t unix_us; /* 0 until it has come */
    char *remark;    /* in place of the stage's meaning, or NULL */
    bool is_told;
} hop;

typedef struct story {
    list link;
    arena arena;
    const char *key;
    const char *resource;
    const char *object;
    const char *type;
    int64_t revision;
    int64_t untold_since_ms; /* or 0 */
    bool is_begun;           /* a part has been printed */

    hop hops[STAGE_COUNT];
    hop watchers[MOST_NAMED_WATCHERS]; /* the others' that are still to be printed */
    size_t watcher_count;              /* with those that found no room there */
    int64_t last_watcher_us;
} story;

static story *story_at(list *link) {
    return CONTAINER_OF(link, story, link);
}

static void forget_watchers(story *self) {
    for (size_t i = 0; i < MOST_NAMED_WATCHERS; i++) {
        alloc_free(self->watchers[i].remark);
        self->watchers[i] = (hop){0};
    }
    self->watcher_count = 0;
}

static void forget(trace_stories *self, story *old) {
    hash_map_remove(&self->by_event, old->key);
    list_remove(&old->link);
    forget_watchers(old);
    for (size_t i = 0; i < STAGE_COUNT; i++)
        alloc_free(old->hops[i].remark);
    arena_free(&old->arena);
    alloc_free(old);
}

void trace_stories_init(trace_stories *self, const char *own_address) {
    *self = (trace_stories){.own_address = own_address};
    list_init(&self->untold);
    list_init(&self->told);
}

void trace_stories_destroy(trace_stories *self) {
    list_append_all(&self->told, &self->untold);
    LIST_EACH(link, &self->told)
        forget(self, story_at(link));
    hash_map_free(&self->by_event);
}

/* Drawing */

typedef struct span {
    int64_t from_us;
    int64_t to_us;
} span;

static void stretch(span *self, int64_t unix_us) {
    if (unix_us && (!self->from_us || unix_us < self->from_us))
        self->from_us = unix_us;
    if (unix_us > self->to_us)
        self->to_us = unix_us;
}

static int column_of(span whole, int64_t unix_us) {
    double length = (double)whole.to_us - (double)whole.from_us;
    return length > 0 ? (int)(((double)unix_us - (double)whole.from_us) / length * BAR_WIDTH) : 0;
}

/* The bar runs from the hop that led to this one. */
static void draw_hop(buffer *out, stage which, span whole, span own, const char *remark) {
    terminal_printf(out, STYLE_PLAIN, "  %-*s %9.3f ms  ", HOP_WIDTH, stages[which].hop,
                    ((double)own.to_us - (double)whole.from_us) / MICROSECONDS_PER_MILLISECOND);
    int end = column_of(whole, own.to_us);
    int start = own.from_us && own.from_us < own.to_us ? column_of(whole, own.from_us) : end;
    buffer bar = {0};
    for (int column = start; column < end; column++)
        buffer_append_text(&bar, "━");
    buffer_append_text(&bar, "●");
    buffer_printf(out, "%*s", start, "");
    terminal_cell(out,
                  which <= CACHED    ? STYLE_CYAN
                  : which == WRITTEN ? STYLE_GREEN
                                     : STYLE_MAGENTA,
                  buffer_text(&bar), (size_t)(BAR_WIDTH + 1 - start));
    terminal_write(out, remark ? STYLE_PLAIN : STYLE_FAINT,
                   remark ? remark : stages[which].meaning);
    terminal_end_line(out);
    buffer_free(&bar);
}

static void draw_watchers(buffer *out, story *self, span whole, int64_t cached_us) {
    for (size_t i = 0; i < self->watcher_count && i < MOST_NAMED_WATCHERS; i++)
        draw_hop(out, WRITTEN, whole, (span){cached_us, self->watchers[i].unix_us},
                 self->watchers[i].remark);
    if (self->watcher_count > MOST_NAMED_WATCHERS) {
        buffer remark = {0};
        buffer_printf(&remark, "to the last of %zu more",
                      self->watcher_count - MOST_NAMED_WATCHERS);
        draw_hop(out, WRITTEN, whole, (span){cached_us, self->last_watcher_us},
                 buffer_text(&remark));
        buffer_free(&remark);
    }
    forget_watchers(self);
}

static void draw_heading(buffer *out, const story *self, span whole) {
    arena scratch = {0};
    const time_form form = {.has_milliseconds = true};
    buffer_append_char(out, '\n');
    terminal_cell(out, STYLE_FAINT, terminal_time(&scratch, whole.from_us, form), 0);
    terminal_cell(out, style_of_event(self->type), self->type, EVENT_TYPE_WIDTH);
    terminal_printf(out, STYLE_PLAIN, "%s ", self->resource);
    terminal_cell(out, STYLE_BOLD, self->object, 0);
    terminal_printf(out, STYLE_PLAIN, "revision %" PRId64, self->revision);
    if (self->is_begun || !self->hops[COMMITTED].unix_us)
        terminal_write(out, STYLE_YELLOW, "  (continued)");
    else if (!self->hops[SUBMITTED].unix_us)
        terminal_write(out, STYLE_FAINT, "  (no request seen: another replica's, or an expiry)");
    terminal_end_line(out);
    arena_free(&scratch);
}

static void tell(buffer *out, trace_stories *stories, story *self) {
    span whole = {0};
    for (size_t i = 0; i < STAGE_COUNT; i++)
        stretch(&whole, self->hops[i].unix_us);
    for (size_t i = 0; i < MOST_NAMED_WATCHERS; i++)
        stretch(&whole, self->watchers[i].unix_us);
    stretch(&whole, self->last_watcher_us);
    draw_heading(out, self, whole);

    int64_t previous_us = 0;
    for (stage which = RECEIVED; which < STAGE_COUNT; which++) {
        hop *next = &self->hops[which];
        if (which == WRITTEN)
            draw_watchers(out, self, whole, previous_us);
        if (!next->unix_us)
            continue;
        if (!next->is_told)
            draw_hop(out, which, whole, (span){previous_us, next->unix_us}, next->remark);
        next->is_told = true;
        previous_us = next->unix_us;
    }
    self->is_begun = true;
    self->untold_since_ms = 0;
    list_remove(&self->link);
    list_append(&stories->told, &self->link);
}

void trace_stories_tell(buffer *out, trace_stories *self, int64_t now_ms) {
    LIST_EACH(link, &self->untold) {
        story *first = story_at(link);
        bool is_complete =
            first->is_begun || (first->hops[SUBMITTED].unix_us &&
                                (first->hops[HANDLER].unix_us || !self->own_address));
        if (now_ms - first->untold_since_ms < (is_complete ? LINGER_MS : PATIENCE_MS))
            return;
        tell(out, self, first);
    }
}

/* Gathering */

/* The resource is no part of the key: Events have two groups, and are one thing. */
static story *story_of(trace_stories *self, const json *line) {
    const char *namespace_name = json_text_at(line, "namespace");
    int64_t revision = json_integer_at(line, "revision", 0);
    const char *object = arena_printf(line->arena, "%s%s%s", namespace_name,
                                      *namespace_name ? "/" : "", json_text_at(line, "name"));
    const char *key = arena_printf(line->arena, "%" PRId64 " %s", revision, object);
    story *found = hash_map_get(&self->by_event, key);
    if (found)
        return found;

    found = ALLOC(story);
    found->key = arena_string(&found->arena, key);
    found->object = arena_string(&found->arena, object);
    found->resource = arena_string(&found->arena, insight_resource_name(line->arena, line));
    found->type = "";
    found->revision = revision;
    hash_map_put(&self->by_event, found->key, found);
    return found;
}

/* A field manager is worth naming if it is more than the agent's own name. */
static const char *describe_client(const json *line) {
    const char *agent = json_text_at(line, "userAgent");
    const char *manager = json_text_at(line, "manager");
    bool is_news = *manager && strncmp(manager, agent, strcspn(agent, "/")) != 0;
    return arena_printf(line->arena, "%s%s, as %s", insight_short_agent(line->arena, agent),
                        is_news ? arena_printf(line->arena, " (%s)", manager) : "",
                        json_text_at(line, "user"));
}

static const char *describe_request(const json *line) {
    const char *part = json_text_at(line, "subresource");
    return arena_printf(line->arena, "%s%s%s from %s", json_text_at(line, "verb"), *part ? " " : "",
                        part, describe_client(line));
}

/* A selector may make an event of another type of it. */
static void add_watcher(story *self, const json *line) {
    const char *type = json_text_at(line, "type");
    bool is_other_type = *self->type && !text_equal(type, self->type);
    int64_t unix_us = json_integer_at(line, "atMicroseconds", 0);
    if (self->watcher_count < MOST_NAMED_WATCHERS)
        self->watchers[self->watcher_count] = (hop){
            unix_us,
            alloc_string(arena_printf(line->arena, "to %s%s%s", describe_client(line),
                                      is_other_type ? ", for whom it is " : "",
                                      is_other_type ? type : "")),
        };
    else if (unix_us > self->last_watcher_us)
        self->last_watcher_us = unix_us;
    self->watcher_count++;
}

static void add_hop(story *self, stage which, const json *line) {
    hop *added = &self->hops[which];
    if (added->unix_us) /* an informer that resumes may be sent an event twice */
        return;
    added->unix_us = json_integer_at(line, "atMicroseconds", 0);
    if (which == RECEIVED)
        added->remark = alloc_string(describe_request(line));
    else if (which == SUBMITTED && !json_has(line, "verb"))
        added->remark = alloc_string("by the server itself");
}

void trace_stories_add(buffer *out, trace_stories *self, const json *line, int64_t now_ms) {
    stage which = RECEIVED;
    while (which < STAGE_COUNT && !text_equal(stages[which].hop, json_text_at(line, "hop")))
        which++;
    if (which == STAGE_COUNT)
        return;
    if (self->by_event.count >= MOST_STORIES) {
        if (list_is_empty(&self->told))
            tell(out, self, story_at(self->untold.next));
        forget(self, story_at(self->told.next));
    }

    story *target = story_of(self, line);
    if (!*target->type && json_has(line, "type"))
        target->type = arena_string(&target->arena, json_text_at(line, "type"));
    if (which == WRITTEN && !text_equal(json_text_at(line, "address"), self->own_address))
        add_watcher(target, line);
    else
        add_hop(target, which, line);

    if (!target->untold_since_ms) {
        target->untold_since_ms = now_ms;
        list_remove(&target->link);
        list_append(&self->untold, &target->link);
    }
}
