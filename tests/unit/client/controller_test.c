/* Runs under ThreadSanitizer. */
/* A controller of widgets, which own parts. It has one worker, so once a key that was enqueued
 * later has been reconciled, an earlier one that has not been is being held back. */
#include "check.h"
#include "fake_server.h"

#include "alloc.h"
#include "object/object.h"

#include <listwatch/controller.h>

#define OWNED_BY(name)                                                                             \
    "{metadata: {ownerReferences: [{apiVersion: 'example.com/v2', kind: 'Widget', name: '" name    \
    "', controller: true}]}}"

typedef struct fixture fixture;
typedef lw_error *action(fixture *self, lw_context *ctx, lw_request *request);

struct fixture {
    fake_server *widgets;
    fake_server *parts;
    lw_informer *widget_informer;
    lw_informer *part_informer;
    lw_controller *controller;
    lw_context *ctx;
    thread running;

    action *_Atomic next_action; /* for the next reconcile of "ns/a" */
    atomic_int calls['z' + 1];   /* by the widget's name */
    atomic_int errors;
    atomic_bool saw_object;
};

static lw_error *reconcile(lw_context *ctx, lw_request *request, void *argument) {
    fixture *self = argument;
    int name = (unsigned char)lw_request_key(request)[strlen("ns/")];
    action *act = name == 'a' ? atomic_exchange(&self->next_action, NULL) : NULL;
    if (name == 'a')
        self->saw_object = lw_request_object(request) != NULL;
    lw_error *err = act ? act(self, ctx, request) : NULL;
    self->calls[name]++;
    return err;
}

static void count_error(const char *key, const lw_error *err, void *argument) {
    fixture *self = argument;
    self->errors += text_equal(key, "ns/a") && err;
}

static void run(void *argument) {
    fixture *self = argument;
    lw_error *err = NULL;
    do {
        lw_error_free(err);
        err = lw_controller_run_all(self->ctx, &self->controller, 1);
    } while (lw_error_is(err, LW_ERROR_OUT_OF_MEMORY));
    assert_ok(err);
}

static void prepare(fixture *self, lw_controller_options options, const char *part_selector) {
    *self = (fixture){.widgets = fake_server_new("widgets", "Widget"),
                      .parts = fake_server_new("parts", "Part")};
    fake_server_put(self->widgets, "a", "{metadata: {generation: 1}}");
    const lw_informer_options selection = {.size = sizeof selection,
                                           .label_selector = part_selector};
    options.size = sizeof options;
    options.on_error = count_error;
    assert_ok(fake_server_inform(&self->widget_informer, self->widgets, NULL));
    assert_ok(fake_server_inform(&self->part_informer, self->parts, &selection));
    assert_ok(
        lw_controller_new(&self->controller, self->widget_informer, reconcile, self, &options));
    assert_ok(lw_controller_owns(self->controller, self->part_informer, NULL));
}

static void start(fixture *self) {
    assert_ok(lw_context_new(&self->ctx, NULL));
    assert_ok(thread_start(&self->running, "controller", run, self));
}

static void stop(fixture *self) {
    lw_context_cancel(self->ctx);
    thread_join(&self->running);
    lw_context_free(self->ctx);
}

/* Leaves it running, with one reconcile of "a" behind it. */
static void set_up(fixture *self, lw_controller_options options, const char *part_selector) {
    prepare(self, options, part_selector);
    start(self);
    EVENTUALLY(self->calls['a'] == 1);
}

static void tear_down(fixture *self) {
    stop(self);
    lw_informer_unref(self->widget_informer);
    lw_informer_unref(self->part_informer);
    lw_controller_free(self->controller);
    fake_server_free(self->widgets);
    fake_server_free(self->parts);
}

static int64_t counter(fixture *self, const char *pointer) {
    lw_object *counters = NULL;
    assert_ok(lw_controller_counters(&counters, self->controller));
    int64_t value = lw_object_integer(counters, pointer, -1);
    lw_object_unref(counters);
    return value;
}

static int settled_calls(fixture *self) {
    int before = self->calls['z'];
    assert_ok(lw_controller_enqueue(self->controller, "ns/z"));
    EVENTUALLY(self->calls['z'] > before);
    return self->calls['a'];
}

static void act_now(fixture *self, action *act) {
    settled_calls(self); /* a key that is still being worked on would go to the back of the queue */
    self->next_action = act;
    assert_ok(lw_controller_enqueue(self->controller, "ns/a"));
    settled_calls(self);
}

TEST(work_begins_only_when_every_informer_has_synced) {
    fixture f;
    prepare(&f, (lw_controller_options){0}, NULL);
    fake_server *slow = fake_server_new("settings", "Setting");
    lw_informer *settings = NULL;
    fake_server_hold(slow, true);
    assert_ok(fake_server_inform(&settings, slow, NULL));
    assert_ok(lw_controller_watches(f.controller, settings, NULL, NULL));
    start(&f);
    EVENTUALLY(counter(&f, "/queue_length") == 1);
    assert_error(lw_controller_owns(f.controller, settings, NULL), LW_ERROR_BAD_INPUT, "running");
    assert_error(lw_controller_run(NULL, f.controller), LW_ERROR_BAD_INPUT, "already");
    assert_int_equal(f.calls['a'], 0);
    fake_server_hold(slow, false);
    EVENTUALLY(f.calls['a'] == 1);

    stop(&f);
    start(&f);
    EVENTUALLY(f.calls['a'] == 2);
    lw_informer_unref(settings);
    tear_down(&f);
    fake_server_free(slow);
}

TEST(a_filter_drops_changes_but_not_a_deletion_or_a_resync) {
    fixture f;
    set_up(&f, (lw_controller_options){.filter = lw_filter_generation_changed, .resync_ms = 900},
           NULL);
    fake_server_put(f.widgets, "a", "{status: 'fine'}");
    fake_server_put(f.widgets, "b", "{}");
    EVENTUALLY(f.calls['b'] == 1);
    assert_int_equal(f.calls['a'], 1);
    fake_server_put(f.widgets, "a", "{metadata: {generation: 2}}");
    EVENTUALLY(f.calls['a'] == 2);
    virtual_clock_advance(900);
    EVENTUALLY(f.calls['a'] == 3);
    assert_true(f.saw_object);
    fake_server_delete(f.widgets, "a");
    EVENTUALLY(f.calls['a'] == 4);
    assert_false(f.saw_object);
    tear_down(&f);
}

static void map_to_user(lw_keys *keys, const lw_object *object, void *argument) {
    (void)argument;
    lw_keys_add(keys, lw_object_namespace(object), lw_object_string(object, "/user", NULL));
}

TEST(other_objects_reconcile_their_old_and_new_keys) {
    fixture f;
    prepare(&f, (lw_controller_options){0}, NULL);
    assert_ok(lw_controller_watches(f.controller, f.part_informer, map_to_user, NULL));
    start(&f);
    fake_server_put(f.parts, "strange",
                    "{metadata: {ownerReferences: ["
                    "{apiVersion: 'v1', kind: 'Widget', name: 'x', controller: true},"
                    "{apiVersion: 'example.com/v1', kind: 'Gadget', name: 'x', controller: true},"
                    "{apiVersion: 'example.com/v1', kind: 'Widget', name: 'x'}]}}");
    fake_server_put(f.parts, "p", OWNED_BY("b"));
    EVENTUALLY(f.calls['b'] == 1);
    assert_int_equal(f.calls['x'], 0);
    fake_server_put(f.parts, "p", OWNED_BY("c"));
    EVENTUALLY(f.calls['b'] == 2 && f.calls['c'] == 1);

    fake_server_put(f.parts, "q", "{user: 'd'}");
    EVENTUALLY(f.calls['d'] == 1);
    fake_server_put(f.parts, "q", "{user: 'e'}");
    EVENTUALLY(f.calls['d'] == 2 && f.calls['e'] == 1);
    tear_down(&f);
}

static lw_error *fail_once(fixture *self, lw_context *ctx, lw_request *request) {
    (void)self, (void)ctx, (void)request;
    return lw_error_new("Stubborn", "not now");
}

static lw_error *come_back(fixture *self, lw_context *ctx, lw_request *request) {
    (void)self, (void)ctx;
    lw_request_requeue_after(request, 50);
    lw_request_requeue_after(request, 70);
    return NULL;
}

static void assert_next_call_is_after(fixture *self, int64_t milliseconds) {
    int before = settled_calls(self);
    virtual_clock_advance(milliseconds - 1);
    assert_int_equal(settled_calls(self), before);
    virtual_clock_advance(1);
    EVENTUALLY(self->calls['a'] == before + 1);
}

TEST(errors_and_requeues_bring_a_key_back_in_their_own_time) {
    fixture f;
    set_up(&f, (lw_controller_options){.first_retry_ms = 20}, NULL);
    for (int round = 0; round < 2; round++) {
        act_now(&f, fail_once);
        assert_next_call_is_after(&f, 20);
    }
    act_now(&f, come_back);
    assert_next_call_is_after(&f, 50);
    assert_int_equal(f.errors, 2);
    assert_int_equal(counter(&f, "/errors_total"), 2);
    assert_int_equal(counter(&f, "/requeues_total"), 1);
    tear_down(&f);
}

static lw_error *rest(fixture *self, lw_context *ctx, lw_request *request) {
    (void)ctx;
    lw_request_hold_for(request, 70);
    lw_request_hold_for(request, 50);
    return lw_controller_enqueue(self->controller, "ns/a");
}

TEST(a_held_key_waits_for_the_longest_hold) {
    fixture f;
    set_up(&f, (lw_controller_options){0}, NULL);
    act_now(&f, rest);
    assert_next_call_is_after(&f, 70);
    tear_down(&f);
}

static void report(fixture *self, lw_context *ctx, write_outcome outcome, const lw_object *part) {
    arena scratch = {0};
    const json *tree = object_to_tree(&scratch, part);
    context_report_write(ctx, &(write_report){
                                  .resource = fake_server_resource(self->parts),
                                  .outcome = scratch.failed ? WRITE_UNKNOWN : outcome,
                                  .key = "ns/p",
                                  .uid = lw_object_uid(part),
                                  .resource_version = lw_object_resource_version(part),
                                  .object = tree,
                              });
    arena_free(&scratch);
}

static lw_error *put_part(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    report(self, ctx, WRITE_STORED, fake_server_put(self->parts, "p", "{}"));
    return NULL;
}

static lw_error *delete_part(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    report(self, ctx, WRITE_DELETED, fake_server_delete(self->parts, "p"));
    return NULL;
}

static lw_error *put_and_delete_part(fixture *self, lw_context *ctx, lw_request *request) {
    lw_error *err = put_part(self, ctx, request);
    return err ? err : delete_part(self, ctx, request);
}

/* The answer bears a version that the cache has already. */
static lw_error *finalize_part(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    lw_object *answer = NULL;
    lw_error *err = lw_object_set(&answer, fake_server_get(self->parts, "p"),
                                  "/metadata/deletionTimestamp", "'2020-01-01T00:00:00Z'");
    fake_server_delete(self->parts, "p");
    report(self, ctx, WRITE_STORED, answer);
    lw_object_unref(answer);
    return err;
}

static lw_error *lose_the_answer(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    report(self, ctx, WRITE_UNKNOWN, NULL);
    return NULL;
}

/* With the parts' watch held, acts and enqueues again. True if that reconcile is held back. */
static bool waits_after(fixture *self, action *act) {
    fake_server_hold(self->parts, true);
    act_now(self, act);
    int before = self->calls['a'];
    assert_ok(lw_controller_enqueue(self->controller, "ns/a"));
    return settled_calls(self) == before;
}

static void assert_waits_for_the_watch(fixture *self, action *act) {
    assert_true(waits_after(self, act));
    assert_int_equal(counter(self, "/keys_awaiting_writes"), 1);
    int before = self->calls['a'];
    fake_server_hold(self->parts, false);
    EVENTUALLY(self->calls['a'] == before + 1);

    lw_object *cached = NULL;
    lw_informer_get(&cached, self->part_informer, "ns/p");
    assert_ptr_equal(cached, fake_server_get(self->parts, "p"));
    lw_object_unref(cached);
}

TEST(a_reconcile_sees_the_writes_of_the_last) {
    fixture f;
    set_up(&f, (lw_controller_options){0}, NULL);
    action *const actions[] = {put_part, put_part,     delete_part, put_and_delete_part,
                               put_part, finalize_part};
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        assert_waits_for_the_watch(&f, actions[i]);
    assert_int_equal(f.errors, 0);
    tear_down(&f);
}

/* Until then the part is absent from the cache, but only because it has yet to arrive. */
static lw_error *delete_a_strangers_part(fixture *self, lw_context *ctx, lw_request *request) {
    fake_server_put(self->parts, "p", "{}");
    return delete_part(self, ctx, request);
}

TEST(deleting_what_the_cache_has_yet_to_see_waits_for_the_deletion) {
    fixture f;
    set_up(&f, (lw_controller_options){0}, NULL);
    assert_waits_for_the_watch(&f, delete_a_strangers_part);
    tear_down(&f);
}

/* The answer comes only after the informer has seen the deletion, and `later` others. */
static void delete_slowly(fixture *self, lw_context *ctx, int later) {
    fake_server_hold(self->parts, false);
    fake_server_put(self->parts, "p", "{}");
    const lw_object *part = fake_server_delete(self->parts, "p");
    for (int i = 0; i < later; i++) {
        fake_server_put(self->parts, "other", "{}");
        fake_server_delete(self->parts, "other");
    }
    fake_server_put(self->parts, "last", "{}");
    lw_object *last = NULL;
    EVENTUALLY(lw_informer_get(&last, self->part_informer, "ns/last"));
    lw_object_unref(last);
    report(self, ctx, WRITE_DELETED, part);
}

static lw_error *delete_alone(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    delete_slowly(self, ctx, 0);
    return NULL;
}

static lw_error *delete_among_many(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    delete_slowly(self, ctx, 1000);
    return NULL;
}

TEST(a_deletion_that_the_cache_saw_first_holds_nothing_up) {
    action *const actions[] = {delete_alone, delete_among_many};
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        fixture f;
        set_up(&f, (lw_controller_options){0}, NULL);
        assert_false(waits_after(&f, actions[i]));
        tear_down(&f);
    }
}

TEST(a_write_that_an_informer_will_never_see_holds_nothing_up) {
    fixture f;
    set_up(&f, (lw_controller_options){0}, "chosen");
    assert_false(waits_after(&f, put_part));
    assert_false(waits_after(&f, delete_part));
    tear_down(&f);
}

TEST(an_unknown_outcome_holds_the_key_for_a_second) {
    fixture f;
    set_up(&f, (lw_controller_options){0}, NULL);
    assert_true(waits_after(&f, lose_the_answer));
    assert_next_call_is_after(&f, 1000);
    assert_int_equal(f.errors, 0);
    tear_down(&f);
}

TEST(an_informer_that_stays_behind_is_given_up_on_aloud) {
    fixture f;
    set_up(&f, (lw_controller_options){.write_wait_ms = 4000}, NULL);
    assert_true(waits_after(&f, put_part));
    assert_next_call_is_after(&f, 4000);
    assert_int_equal(f.errors, 1);
    assert_int_equal(counter(&f, "/write_wait_timeouts_total"), 1);
    assert_true(waits_after(&f, put_part));
    tear_down(&f);
}

static lw_error *write_what_a_restore_undoes(fixture *self, lw_context *ctx, lw_request *request) {
    (void)request;
    lw_object *answer = NULL;
    lw_error *err = lw_object_build(&answer, "{metadata: {resourceVersion: '9000'}}");
    report(self, ctx, WRITE_STORED, answer);
    lw_object_unref(answer);
    return err;
}

TEST(a_later_list_settles_a_write_that_will_never_come) {
    fixture f;
    set_up(&f, (lw_controller_options){.write_wait_ms = LW_FOREVER}, NULL);
    assert_true(waits_after(&f, write_what_a_restore_undoes));
    fake_server_put(f.parts, "other", "{}");
    fake_server_cut(f.parts, true);
    fake_server_hold(f.parts, false);
    EVENTUALLY_IN_TIME(f.calls['a'] == 3);
    tear_down(&f);
}

TEST(a_failed_allocation_loses_no_key) {
    for (long successes = 0, left = -1; left < 0; successes++) {
        fixture f;
        prepare(&f, (lw_controller_options){.workers = 2}, NULL);
        f.next_action = put_part;
        assert_ok(lw_context_new(&f.ctx, NULL));
        alloc_fail_after(successes);
        assert_ok(thread_start(&f.running, "controller", run, &f));
        EVENTUALLY_IN_TIME(f.calls['a'] > 0);
        fake_server_put(f.parts, "q", OWNED_BY("b"));
        EVENTUALLY_IN_TIME(f.calls['b'] > 0);
        left = alloc_fail_after(-1);
        tear_down(&f);
    }
}

int main(void) {
    virtual_clock_enable(true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_begins_only_when_every_informer_has_synced),
        cmocka_unit_test(a_filter_drops_changes_but_not_a_deletion_or_a_resync),
        cmocka_unit_test(other_objects_reconcile_their_old_and_new_keys),
        cmocka_unit_test(errors_and_requeues_bring_a_key_back_in_their_own_time),
        cmocka_unit_test(a_held_key_waits_for_the_longest_hold),
        cmocka_unit_test(a_reconcile_sees_the_writes_of_the_last),
        cmocka_unit_test(deleting_what_the_cache_has_yet_to_see_waits_for_the_deletion),
        cmocka_unit_test(a_deletion_that_the_cache_saw_first_holds_nothing_up),
        cmocka_unit_test(a_write_that_an_informer_will_never_see_holds_nothing_up),
        cmocka_unit_test(an_unknown_outcome_holds_the_key_for_a_second),
        cmocka_unit_test(an_informer_that_stays_behind_is_given_up_on_aloud),
        cmocka_unit_test(a_later_list_settles_a_write_that_will_never_come),
        cmocka_unit_test(a_failed_allocation_loses_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
