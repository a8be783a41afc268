#include "cache_fixture.h"

#include <inttypes.h>

void cache_fixture_open(cache_fixture *self, store *store, size_t ring_bytes) {
    assert_ok(loop_start(&self->loops[0], "first"));
    assert_ok(loop_start(&self->loops[1], "second"));
    assert_ok(cache_open(&self->cache, store,
                         &(cache_options){self->loops, COUNT_OF(self->loops), ring_bytes}));
    self->pods = cache_fixture_add(self, PODS);
}

void cache_fixture_close(cache_fixture *self) {
    collection_unref(self->pods);
    cache_close(self->cache);
    loop_finish(self->loops[0]);
    loop_finish(self->loops[1]);
}

collection *cache_fixture_add(cache_fixture *self, const char *prefix) {
    const selectable_field node = {.name = "spec.nodeName"};
    collection *added = NULL;
    assert_ok(
        cache_add_collection(&added, self->cache, &(collection_spec){prefix, true, &node, 1}));
    return added;
}

const char *pod_value(arena *arena, const char *tier, const char *node, int mark) {
    return json_to_text(arena, json_build(arena,
                                          "{apiVersion: 'v1', kind: 'Pod', mark: %d,"
                                          " metadata: {labels: {tier: %s}}, spec: {nodeName: %s}}",
                                          mark, tier, node));
}

filter make_filter(arena *arena, const char *namespace, const char *labels, const char *fields) {
    filter made = {.namespace = namespace};
    assert_ok(selector_parse_labels(&made.labels, arena, labels));
    assert_ok(selector_parse_fields(&made.fields, arena, fields));
    filter_prepare(&made, arena);
    return made;
}

void describe_record(buffer *out, const record *subject) {
    arena arena = {0};
    const json *object = record_parse(subject, &arena);
    buffer_printf(out, "%s@%s#%" PRId64 " ", record_key(subject),
                  json_text_at(object, "metadata.resourceVersion"),
                  json_integer_at(object, "mark", -1));
    arena_free(&arena);
}

const char *describe_scan(arena *arena, const snapshot *source, const filter *filter,
                          const char *after) {
    buffer text = {0};
    scan walk = scan_begin(source, filter, after);
    for (const record *found; (found = scan_next(&walk));)
        describe_record(&text, found);
    const char *copy = arena_string(arena, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

typedef struct call {
    void (*body)(void *argument);
    void *argument;
    latch done;
} call;

static void run_call(void *argument) {
    call *self = argument;
    self->body(self->argument);
    latch_open(&self->done);
}

void call_on_loop(loop *target, void (*body)(void *argument), void *argument) {
    call pending = {body, argument};
    task_spawn(target, run_call, &pending);
    latch_wait(&pending.done);
}

static void ring_bell(void *context) {
    observer *self = context;
    if (self->step != WATCH_WAIT || self->bell.is_open)
        self->fault = "it was woken although it did not wait";
    self->wakes++;
    latch_open(&self->bell);
}

void observer_open(void *self) {
    observer *opened = self;
    opened->watcher = watcher_open(opened->source, &opened->filter, opened->after, ring_bell, self);
    opened->progress = opened->after;
}

watch_step observer_step(observer *self) {
    watch_event event;
    self->bell = (latch){0};
    self->step = watcher_next(self->watcher, &event);
    if (self->step == WATCH_EVENT) {
        self->last_revision = record_revision(event.record);
        if (self->last_revision <= self->progress)
            self->fault = "a bookmark came before an event that it covers";
        buffer_append_char(&self->events, "+~-"[event.type]);
        describe_record(&self->events, event.record);
    }
    int64_t progress = watcher_progress(self->watcher);
    if (progress < self->progress)
        self->fault = "its progress fell";
    self->progress = progress;
    return self->step;
}

void observer_close(void *self) {
    observer *closed = self;
    watcher_close(closed->watcher);
    buffer_free(&closed->events);
}

typedef struct reading {
    observer *observer;
    int64_t goal;
} reading;

static void read_to_goal(void *argument) {
    const reading *order = argument;
    observer *self = order->observer;
    if (!self->watcher)
        observer_open(self);
    while (!self->fault) {
        watch_step step = observer_step(self);
        if (step == WATCH_EVENT)
            continue;
        if (step != WATCH_WAIT || self->progress >= order->goal)
            return;
        if (!latch_wait_for(&self->bell, PATIENCE_MS))
            self->fault = "it was never woken";
    }
}

const char *observer_read(observer *self, arena *arena, int64_t goal) {
    self->events.length = 0;
    call_on_loop(self->loop, read_to_goal, &(reading){self, goal});
    if (self->fault)
        fail_msg("%s", self->fault);
    const char *const endings[] = {[WATCH_WAIT] = "", [WATCH_EXPIRED] = "expired", "ended"};
    return arena_printf(arena, "%s%s", buffer_text(&self->events), endings[self->step]);
}
