/* Runs under ThreadSanitizer. */
#include "cache_fixture.h"
#include "check.h"
#include "insight/habits.h"
#include "insight/tracer.h"

enum {
    SECOND_MS = 1000,
    FLOOD = 20000,
    WRITERS = 2,
    NOTES_PER_WRITER = 20000,
};

static const api_resource pods = {.group = "", .version = "v1", .plural = "pods"};

static void list_as(habits *self, const char *agent, int64_t now_ms) {
    const client_interest interest = {"alice", agent, "127.0.0.1:1", &pods, "", "", "", ""};
    habits_note(self, &interest, READING_LIST, now_ms);
}

TEST(a_habit_takes_enough_requests_within_the_window_and_is_forgotten_after_it) {
    arena arena = {0};
    habits *self = habits_new();
    int64_t now_ms = 0;
    for (int i = 0; i < 4 * HABIT_LISTS; i++)
        list_as(self, "patient", now_ms += HABIT_WINDOW_MS / 3);
    for (int i = 1; i < HABIT_LISTS; i++)
        list_as(self, "eager", now_ms += SECOND_MS);
    assert_json(habits_to_json(&arena, self, now_ms), "[]");

    list_as(self, "eager", now_ms += SECOND_MS);
    assert_json(
        habits_to_json(&arena, self, now_ms + 7),
        "[{user: 'alice', userAgent: 'eager', address: '127.0.0.1', group: '', version: 'v1',"
        " resource: 'pods', namespace: '', name: '', labelSelector: '', fieldSelector: '',"
        " verb: 'list', habit: 'polls', requests: 5, intervalMilliseconds: 1000,"
        " idleMilliseconds: 7}]");
    assert_json(habits_to_json(&arena, self, now_ms + HABIT_WINDOW_MS), "[]");
    habits_free(self);
    arena_free(&arena);
}

TEST(a_flood_of_user_agents_neither_grows_the_table_nor_hides_a_poller) {
    arena arena = {0};
    habits *self = habits_new();
    for (int i = 0; i < 2 * HABIT_LISTS; i++)
        list_as(self, "poller", 1);
    for (int i = 0; i < FLOOD; i++) {
        for (int repeat = 0; repeat < (i % 4 ? 1 : HABIT_LISTS); repeat++)
            list_as(self, arena_printf(&arena, "agent-%d", i), 2);
    }

    const json *found = habits_to_json(&arena, self, 3);
    assert_in_range(json_count(found), 1, FLOOD / 4 / 10);
    bool has_poller = false;
    JSON_EACH_ITEM(habit, found)
        has_poller = has_poller || text_equal(json_text_at(habit, "userAgent"), "poller");
    assert_true(has_poller);
    habits_free(self);
    arena_free(&arena);
}

typedef struct reader {
    tracer *tracer;
    trace_subscriber *subscriber;
    int64_t last_revisions[WRITERS];
    int64_t accounted; /* notes read, or said to be dropped */
    int64_t dropped;
    bool is_out_of_order;
    bool is_paused;
    latch done;
} reader;

static void read_notes(void *argument) {
    reader *self = argument;
    for (const trace_note *note; !self->is_paused && (note = trace_next(self->subscriber));) {
        if (note->hop == HOP_DROPPED) {
            self->dropped += note->number;
            self->accounted += note->number;
            continue;
        }
        self->is_out_of_order |= note->revision <= self->last_revisions[note->number];
        self->last_revisions[note->number] = note->revision;
        self->accounted++;
    }
    if (self->accounted == (int64_t)WRITERS * NOTES_PER_WRITER)
        latch_open(&self->done);
}

static void subscribe(void *argument) {
    reader *self = argument;
    self->subscriber = trace_subscribe(self->tracer, (trace_scope){PODS, "", ""}, read_notes, self);
}

static void resume(void *argument) {
    reader *self = argument;
    self->is_paused = false;
    read_notes(self);
}

/* A note comes first, so that the subscriber goes while its wake-up is due. */
static void unsubscribe(void *argument) {
    reader *self = argument;
    tracer_note(self->tracer, &(trace_note){HOP_CACHED, 1, INT64_MAX, PODS, "a/b"});
    trace_unsubscribe(self->subscriber);
}

typedef struct writer {
    pthread_t thread;
    tracer *tracer;
    int64_t number;
} writer;

static void *write_notes(void *argument) {
    const writer *self = argument;
    for (int64_t revision = 1; revision <= NOTES_PER_WRITER; revision++)
        tracer_note(self->tracer,
                    &(trace_note){HOP_WRITTEN, 1, revision, PODS, "a/b", .number = self->number});
    return NULL;
}

TEST(each_note_is_either_read_in_order_or_counted_as_dropped) {
    loop *only = NULL;
    assert_ok(loop_start(&only, "tracing"));
    tracer *source = tracer_new();
    reader eager = {source};
    reader stalled = {source, .is_paused = true};
    assert_false(tracer_is_on(source));
    call_on_loop(only, subscribe, &eager);
    call_on_loop(only, subscribe, &stalled);

    writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (writer){.tracer = source, .number = i};
        assert_int_equal(pthread_create(&writers[i].thread, NULL, write_notes, &writers[i]), 0);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    call_on_loop(only, resume, &stalled);
    assert_true(latch_wait_for(&eager.done, PATIENCE_MS));
    assert_true(latch_wait_for(&stalled.done, PATIENCE_MS));

    call_on_loop(only, unsubscribe, &eager);
    assert_true(tracer_is_on(source));
    call_on_loop(only, unsubscribe, &stalled);
    assert_false(tracer_is_on(source));
    loop_finish(only);
    assert_false(eager.is_out_of_order || stalled.is_out_of_order);
    assert_true(stalled.dropped > 0);
    tracer_free(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_habit_takes_enough_requests_within_the_window_and_is_forgotten_after_it),
        cmocka_unit_test(a_flood_of_user_agents_neither_grows_the_table_nor_hides_a_poller),
        cmocka_unit_test(each_note_is_either_read_in_order_or_counted_as_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
