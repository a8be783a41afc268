/* Runs under ThreadSanitizer. */
/* A script is the requests that the reflector must make, each with the server's answer:
 *
 *     "stream: +a@1 end@2 ~a@3 -a@4 mark@5 close"
 *
 * The requests are stream, list, list-whole, "watch VERSION" and check. `+`, `~` and `-` are
 * events, `end` and `mark` bookmarks; `close`, `cut`, `silence`, `garbage` or `!CODE` end the
 * stream, and `refuse` or `=CODE` answer in place of one. `idle` lets a minute pass. */
#include "check.h"

#include "informer/reflector.h"
#include "thread.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_REQUESTS = 24
};

typedef struct scene {
    source base;
    reflector reflector;
    delta_fifo fifo;
    const char *const *script;
    const char *answer; /* what is left of the current one */
    size_t request_count;
    int64_t request_times[MOST_REQUESTS];
    buffer requests;
    buffer reports;
    buffer deltas;
    size_t drains;
    bool has_waited_with_deltas;
    atomic_bool is_over;
} scene;

static scene played;
static resource_info resource = {.plural = "pods"};

static lw_error *wait_in_silence(lw_context *ctx) {
    lw_context_sleep(ctx, LW_FOREVER);
    return lw_context_error(ctx);
}

static lw_error *status(int code) {
    arena scratch = {0};
    const char *details = code == 429   ? "{retryAfterSeconds: 7}"
                          : code == 504 ? "{causes: [{reason: 'ResourceVersionTooLarge'}]}"
                                        : "{}";
    lw_error *err = error_with_details(error_with_code(code, "Scripted", "%d", code),
                                       json_build(&scratch, details));
    arena_free(&scratch);
    return err;
}

static lw_error *ask(lw_context *ctx, const char *request, const char *version) {
    played.has_waited_with_deltas |= played.fifo.count > 0;
    const char *line = played.script[played.request_count];
    if (!line) {
        played.is_over = true;
        return wait_in_silence(ctx);
    }
    played.request_times[played.request_count++] = library_now_ms();
    buffer_printf(&played.requests, "%s%s%s\n", request, version ? " " : "",
                  version ? version : "");
    played.answer = strchr(line, ':') + 1;
    if (text_equal(played.answer, " refuse"))
        return lw_error_new(LW_ERROR_CONNECTION, "refused");
    return played.answer[1] == '=' ? status((int)strtol(played.answer + 2, NULL, 10)) : NULL;
}

static lw_error *open_list(source *self, lw_context *ctx, const lw_list_options *options) {
    (void)self;
    return ask(ctx, options->page_size < 0 ? "list-whole" : "list", options->resource_version);
}

static lw_error *open_watch(source *self, lw_context *ctx, const lw_list_options *options) {
    (void)self;
    bool is_proper = options->bookmarks && options->timeout_seconds >= 300;
    return ask(ctx,
               !is_proper                     ? "improper"
               : options->send_initial_events ? "stream"
                                              : "watch",
               options->resource_version);
}

static lw_error *next(lw_object **out, lw_event_type *type, lw_context *ctx, source *self) {
    char word[32] = "";
    int length = 0;
    sscanf(played.answer, "%31s%n", word, &length);
    played.answer += length;
    *out = NULL;

    char *version = strchr(word, '@');
    if (version) {
        *version++ = '\0';
        const char *signs = "+~-";
        const char *sign = strchr(signs, word[0]);
        *type = sign ? (lw_event_type)(sign - signs) : LW_EVENT_BOOKMARK;
        return lw_object_build(out,
                               "{metadata: {name: %s, resourceVersion: %s, annotations: {%s: %s}}}",
                               sign ? word + 1 : NULL, version, INITIAL_EVENTS_END,
                               text_equal(word, "end") ? "true" : NULL);
    }
    if (text_equal(word, "idle")) {
        played.has_waited_with_deltas |= played.fifo.count > 0;
        virtual_clock_advance(60 * 1000);
        return next(out, type, ctx, self);
    }
    if (word[0] == '!')
        return status((int)strtol(word + 1, NULL, 10));
    if (text_equal(word, "silence"))
        return wait_in_silence(ctx);
    if (text_equal(word, "close"))
        return NULL;
    return lw_error_new(text_equal(word, "cut") ? LW_ERROR_CONNECTION : LW_ERROR_BAD_INPUT, "%s",
                        word);
}

static lw_error *poll_watch(lw_object **out, lw_event_type *type, source *self) {
    *out = NULL;
    bool would_wait = text_starts_with(played.answer, " idle") ||
                      text_starts_with(played.answer, " silence") ||
                      text_starts_with(played.answer, " close");
    return would_wait ? NULL : next(out, type, NULL, self);
}

static void close_stream(source *self) {
    (void)self;
}

static lw_error *read_version(lw_object **out, lw_context *ctx, source *self,
                              const lw_list_options *options) {
    lw_event_type ignored;
    lw_error *err = ask(ctx, "check", options->resource_version);
    return err ? err : next(out, &ignored, ctx, self);
}

static void note_report(reflector *self, lw_error *err) {
    (void)self;
    played.has_waited_with_deltas |= played.fifo.count > 0;
    buffer_printf(&played.reports, "%s;", lw_error_message(err));
    lw_error_free(err);
}

static void reflect(void *argument) {
    reflector_run(argument);
}

/* A list is in brackets, and closes with its version. */
static void write_deltas(delta_fifo *fifo) {
    static const char *const signs[] = {
        [DELTA_LIST_BEGAN] = "[", [DELTA_LISTED] = "",   [DELTA_LIST_ENDED] = "]",
        [DELTA_STORED] = "+",     [DELTA_DELETED] = "-", [DELTA_BOOKMARK] = "mark"};
    buffer *out = &played.deltas;
    played.drains++;
    for (size_t i = 0; i < fifo->count; i++) {
        const delta *each = &fifo->deltas[i];
        buffer_printf(out, "%s%s%s%s", out->length > 0 ? " " : "", signs[each->type],
                      lw_object_name(each->object), lw_object_resource_version(each->object));
    }
}

static void play(const char *const *script, const char *deltas, const char *reports) {
    static const source_methods methods = {open_list,  open_watch,   next,
                                           poll_watch, close_stream, read_version};
    static const lw_informer_options options = {0};
    played = (scene){.base = {&methods, &resource}, .fifo = {write_deltas}, .script = script};
    played.reflector = (reflector){&played.base, &played.fifo, NULL, &options, note_report};
    assert_ok(lw_context_new(&played.reflector.ctx, NULL));

    thread reflecting;
    assert_ok(thread_start(&reflecting, "reflector", reflect, &played.reflector));
    for (int64_t pause; pause = virtual_clock_await_sleepers(1), !played.is_over;)
        virtual_clock_advance(pause);
    lw_context_cancel(played.reflector.ctx);
    thread_join(&reflecting);

    buffer text = {0};
    for (; *script; script++)
        buffer_printf(&text, "%.*s\n", (int)strcspn(*script, ":"), *script);
    assert_string_equal(buffer_text(&played.requests), buffer_text(&text));
    assert_string_equal(buffer_text(&played.deltas), deltas);
    assert_false(played.has_waited_with_deltas);
    if (reports)
        assert_string_equal(buffer_text(&played.reports), reports);

    buffer_free(&text);
    buffer_free(&played.requests);
    buffer_free(&played.reports);
    buffer_free(&played.deltas);
    lw_context_free(played.reflector.ctx);
}

static int64_t pause_before(size_t request) {
    return played.request_times[request] - played.request_times[request - 1];
}

TEST(a_streamed_list_goes_on_as_the_watch) {
    play(TEXT_LIST("stream: +b@2 +a@1 end@3 ~a@4 -b@5 close", "watch 5: +c@6 close"),
         "[ b2 a1 ]3 +a4 -b5 +c6", "");
    assert_int_equal(pause_before(1), 0);
}

TEST(changes_that_come_together_are_applied_together_and_before_any_wait) {
    play(TEXT_LIST("stream: +a@1 end@2 ~a@3 ~a@4 idle ~a@5 ~a@6 cut"), "[ a1 ]2 +a3 +a4 +a5 +a6",
         "watch: cut;");
    assert_int_equal(played.drains, 3);
}

TEST(bookmarks_move_the_resume_point_but_never_back) {
    play(TEXT_LIST("stream: end@3 mark@10 mark@9 close", "watch 10: close"), "[ ]3 mark10", "");
}

TEST(a_list_that_breaks_off_is_not_resumed_from) {
    play(TEXT_LIST("stream: +b@9 cut", "list: +a@1 cut", "list: +a@1 +b@9 end@9", "watch 9: close"),
         "[ b9 [ a1 [ a1 b9 ]9", "list: cut;list: cut;");
}

TEST(a_stream_may_be_cut_at_every_event) {
    play(TEXT_LIST("stream: cut", "list: end@3", "watch 3: close"), "[ [ ]3", NULL);
    play(TEXT_LIST("stream: +b@2 cut", "list: end@3", "watch 3: close"), "[ b2 [ ]3", NULL);
    play(TEXT_LIST("stream: +b@2 +a@1 cut", "list: end@3", "watch 3: close"), "[ b2 a1 [ ]3", NULL);
    play(TEXT_LIST("stream: +b@2 +a@1 end@3 cut", "check: mark@9", "watch 3: ~a@4 cut",
                   "check: mark@9", "watch 4: -b@5 cut", "check: mark@9", "watch 5: mark@7 cut",
                   "check: mark@9", "watch 7: cut", "check: mark@9", "watch 7: +c@8 close"),
         "[ b2 a1 ]3 +a4 -b5 mark7 +c8", NULL);
}

TEST(events_that_expire_in_one_revision_survive_a_cut_between_them) {
    resource.plural = "events";
    play(TEXT_LIST("stream: end@3 -a@5 cut", "check: mark@9", "watch 3: mark@4 -a@5 -b@5 cut",
                   "check: mark@9", "watch 3: -a@5 -b@5 -c@5 -d@6 close",
                   "watch 5: -d@6 mark@7 close", "watch 7: close"),
         "[ ]3 -a5 -a5 -b5 -a5 -b5 -c5 -d6 -d6 mark7", NULL);
    resource.plural = "pods";
}

TEST(a_server_that_refuses_streaming_is_not_asked_again) {
    play(TEXT_LIST("stream: =422", "list: end@1", "watch 1: !410", "list: end@2"), "[ ]1 [ ]2", "");
    play(TEXT_LIST("stream: =500", "list: end@1", "watch 1: !410", "stream: end@2 close"),
         "[ ]1 [ ]2", "");
}

TEST(a_server_that_ignores_streaming_is_found_out) {
    play(TEXT_LIST("stream: +a@1 silence", "list: +a@1 end@2"), "[ a1 [ a1 ]2", "");
    play(TEXT_LIST("stream: +a@1 mark@2", "list: +a@1 end@2"), "[ a1 [ a1 ]2", "");
    play(TEXT_LIST("stream: +a@1 -a@2", "list: end@2"), "[ a1 [ ]2", "");
    play(TEXT_LIST("stream: +a@1 close", "list: +a@1 end@2"), "[ a1 [ a1 ]2", "");
}

TEST(a_version_that_cannot_be_watched_from_brings_a_new_list) {
    const char *const answers[] = {"watch 2: !410", "watch 2: =410", "watch 2: !504",
                                   "watch 2: =504", "watch 2: =422", "watch 2: garbage",
                                   "watch 2: ~a@1", "watch 2: +@3",  "watch 2: +a@"};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        play(TEXT_LIST("stream: end@1 +a@2 close", answers[i], "stream: end@7 close"),
             "[ ]1 +a2 [ ]7", NULL);
        assert_in_range(pause_before(2), 100, 200);
    }
}

TEST(an_expired_continue_token_brings_a_list_in_one_page) {
    play(TEXT_LIST("stream: =400", "list: +a@1 !410", "list-whole: +a@1 end@5", "watch 5: !410",
                   "list: end@6"),
         "[ a1 [ a1 ]5 [ ]6", "list: 410;");
}

TEST(a_broken_watch_resumes_without_a_list) {
    play(TEXT_LIST("stream: end@1 +a@2 cut", "check: refuse", "check: =503", "check: mark@9",
                   "watch 2: =500", "check: =403", "watch 2: silence", "check: mark@2",
                   "watch 2: +b@3 close"),
         "[ ]1 +a2 +b3", "watch: cut;resume: refused;resume: 503;watch: 500;");
}

TEST(only_a_consistent_read_can_take_it_back_in_time) {
    play(TEXT_LIST("stream: +a@90 end@100 cut", "check: mark@99", "stream: +a@50 end@99 close"),
         "[ a90 ]100 [ a50 ]99",
         "watch: cut;the server went back from version 100 to 99, as after a restore from a "
         "backup;");
    play(TEXT_LIST("stream: end@100 idle close", "check: mark@7", "stream: end@7 close"),
         "[ ]100 [ ]7", NULL);
}

TEST(versions_that_are_no_numbers_are_never_compared) {
    play(TEXT_LIST("stream: end@z +a@b cut", "check: mark@a", "watch b: close"), "[ ]z +ab", NULL);
}

TEST(pauses_double_with_jitter_up_to_a_limit) {
    const char *script[MOST_REQUESTS] = {0};
    for (size_t i = 0; i < 14; i++)
        script[i] = "stream: refuse";
    play(script, "", NULL);
    int64_t longest = 200;
    for (size_t i = 1; i < 14; i++) {
        assert_in_range(pause_before(i), longest / 2, longest);
        longest = longest * 2 < 30000 ? longest * 2 : 30000;
    }
    assert_false(pause_before(11) == pause_before(12) && pause_before(12) == pause_before(13));
}

TEST(only_a_watch_that_gets_somewhere_shortens_the_pauses) {
    play(TEXT_LIST("stream: end@1 !410", "stream: end@1 +a@2 !410", "stream: end@2 close",
                   "check: mark@2", "watch 2: mark@2 close", "check: mark@2", "watch 2: +b@3 cut",
                   "check: mark@3"),
         "[ ]1 [ ]1 +a2 [ ]2 mark2 +b3", NULL);
    assert_in_range(pause_before(2), 200, 400);
    assert_in_range(pause_before(3), 400, 800);
    assert_in_range(pause_before(5), 800, 1600);
    assert_in_range(pause_before(7), 100, 200);
}

TEST(an_overloaded_server_is_given_the_time_it_asks_for) {
    play(TEXT_LIST("stream: =429", "stream: end@1 +a@2 close", "watch 2: =429", "watch 2: close"),
         "[ ]1 +a2", "list: 429;watch: 429;");
    assert_in_range(pause_before(1), 7000, 7100);
    assert_in_range(pause_before(3), 7000, 7100);
}

int main(void) {
    virtual_clock_enable(true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_streamed_list_goes_on_as_the_watch),
        cmocka_unit_test(changes_that_come_together_are_applied_together_and_before_any_wait),
        cmocka_unit_test(bookmarks_move_the_resume_point_but_never_back),
        cmocka_unit_test(a_list_that_breaks_off_is_not_resumed_from),
        cmocka_unit_test(a_stream_may_be_cut_at_every_event),
        cmocka_unit_test(events_that_expire_in_one_revision_survive_a_cut_between_them),
        cmocka_unit_test(a_server_that_refuses_streaming_is_not_asked_again),
        cmocka_unit_test(a_server_that_ignores_streaming_is_found_out),
        cmocka_unit_test(a_version_that_cannot_be_watched_from_brings_a_new_list),
        cmocka_unit_test(an_expired_continue_token_brings_a_list_in_one_page),
        cmocka_unit_test(a_broken_watch_resumes_without_a_list),
        cmocka_unit_test(only_a_consistent_read_can_take_it_back_in_time),
        cmocka_unit_test(versions_that_are_no_numbers_are_never_compared),
        cmocka_unit_test(pauses_double_with_jitter_up_to_a_limit),
        cmocka_unit_test(only_a_watch_that_gets_somewhere_shortens_the_pauses),
        cmocka_unit_test(an_overloaded_server_is_given_the_time_it_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
